"""The part of the report on observed quantities."""

from pathlib import Path

import numpy as np
from report_helpers import pasted_figures_are_the_same
from support import quick, write

from pipeline.analysis.observed import course, drift
from pipeline.report.blocks import Figure, Table
from pipeline.report.render import figures
from pipeline.report.sections.observed import observed
from pipeline.report.study import Study

INSTANCES = """
def draw(rng, n):
    offset = int(rng.integers(1, 50))
    return {"offset": offset, "optimum": offset if offset <= KNOWN_UP_TO else None}

def zeros(x, offset):
    return offset + len(x) - x.sum()
"""
SLOW_RLS = """
from rsh.algorithms.base import Algorithm
from rsh.bits import toggle

class Slow(Algorithm):
    def search(self, run):
        x = run.problem.space.new()
        fitness = run.evaluate(x)
        run.observe("fitness", fitness)
        while run.going():
            toggle(x, i := run.rng.below(run.problem.n), True)
            child = run.evaluate(x)
            toggle(x, i, child < fitness)
            fitness = max(fitness, child)
            run.observe("fitness", fitness)
            run.observe("nothing", float("nan"))
"""


def section_of(ds, folder="out"):
    """Its figures' captions, its table's rows and its paragraphs, once all figures have been drawn."""
    study = Study(Path(folder), ds)
    blocks = observed(study, study.problems[0]).blocks
    with figures.styled():
        captions = [block.caption for block in blocks if isinstance(block, Figure) and figures.render(block)]
    assert not study.errors
    (table,) = (block for block in blocks if isinstance(block, Table))
    assert "an estimate, not a proof" in table.caption
    return captions, table.rows, [block for block in blocks if isinstance(block, str)]


def on_instances(known_up_to):
    write("instances.py", f"KNOWN_UP_TO = {known_up_to}\n{INSTANCES}")
    write("slow.py", SLOW_RLS)
    write("conf/algorithm/slow.yaml", "_target_: slow.Slow")
    problem = "_target_: rsh.problems.objective.of_bits\nobjective: instances.zeros\ndraw: instances.draw\n"
    write("conf/problem/shifted.yaml", problem + "maximize: false\nn: ${n}")
    words = "algorithm=slow problem=shifted n=4 runs=20 budget=99 observe=fitness,nothing out=out"
    return quick(*words.split())


def test_the_largest_observed_size_is_shown_beside_the_exact_drift(here):
    quick("algorithm=one_plus_one", "problem=onemax", "n=20", "observe=fitness", "out=out")
    ds = quick("algorithm=one_plus_one", "problem=onemax", "n=20,40", "out=out")
    captions, rows, _ = section_of(ds)
    assert len(captions) == 3 and all("n = 20" in caption for caption in captions)
    assert "exact Markov chain" in captions[2] and len(rows) == 1
    assert {"course", "over_fitness", "drift"} <= {*pasted_figures_are_the_same(ds)}


def test_instances_pool_by_their_distance_to_the_optimum(here, interpreter):
    ds = on_instances(known_up_to=50)
    result = drift(ds).squeeze("cell")
    assert result.relative and list(result.fitness) == [1, 2, 3, 4]
    np.testing.assert_allclose(result["mean"] * result["count"], -20)
    assert course(ds, "fitness", over="evaluations")["mean"][0, [0, -1]].values.tolist() == [4, 0]
    captions, ((_, estimate, *_),), paragraphs = section_of(ds)
    assert "distance to the optimum" in captions[0] and 6 < float(estimate) < 11  # 4 H(4) is 8.3.
    assert paragraphs[0].endswith("has reported a finite value of nothing.")


def test_without_every_optimum_values_are_pooled_and_the_theorem_is_withheld(here, interpreter):
    ds = on_instances(known_up_to=25)
    result = drift(ds).squeeze("cell")
    assert not result.relative and result.fitness.max() == ds.best.max() + 4 and result.fitness.min() > 0
    assert section_of(ds)[1][0][-1] == "No estimate: the optimum is unknown."
