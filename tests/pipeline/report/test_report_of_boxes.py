"""The report's parts on the BBOB suite and on constraints."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from support import quick, stored, write

from pipeline.analysis.ego import evaluated
from pipeline.analysis.suite import COCO_TARGETS, ranks, suite_ecdf
from pipeline.report.blocks import Figure, Finding, Table
from pipeline.report.sections.special import special_sections
from pipeline.report.study import Study


def blocks(folder, kind):
    sections = special_sections(study := Study(folder, stored(folder)), [])[0]
    assert not study.errors
    return [block for section in sections for block in section.walk() if isinstance(block, kind)]


def test_the_ecdf_and_the_ranks_follow_from_the_stored_points(here):
    pytest.importorskip("ioh")
    algorithms, functions = ["cma_es", "direct"], [1, 5, 21]
    quick(
        "+sweep=bbob", "algorithm=[cma_es,direct]", "function=[1,5,21]", "n=2", "runs=3", "budget=60", "out=r"
    )
    ds = stored("r")
    values = [[evaluated(ds.sel(algorithm=a, function=f)).y for f in functions] for a in algorithms]
    regret = np.array([[y.min("evaluation") for y in row] for row in values])
    early = np.array([y[:, :7].min("evaluation") for y in values[0]])
    assert len(COCO_TARGETS) == 51 and COCO_TARGETS[[0, -1]] == pytest.approx([100, 1e-8], rel=1e-12)
    shares = (regret[..., None] <= COCO_TARGETS).mean(axis=(1, 2, 3))
    expected = [(early[..., None] <= COCO_TARGETS).mean(), shares[0], np.nan]
    np.testing.assert_allclose(suite_ecdf(ds.sel(algorithm="cma_es"), budgets=[7, 60, 61]), expected)

    ecdf, by_function = (figure.numbers() for figure in blocks(here / "r", Figure))
    np.testing.assert_allclose(ecdf[ecdf.evaluations == 60].value, shares)
    medians = np.maximum(np.median(regret, axis=2), 1e-8)
    np.testing.assert_allclose(
        by_function[["value", "rank"]].T, [medians.ravel(), rankdata(medians, axis=0).ravel()]
    )
    (finding,) = blocks(here / "r", Finding)
    assert f"hit {shares.max():.1%} of the targets within 60 evaluations" in finding.text


def test_targets_end_where_runs_were_stopped(here):
    pytest.importorskip("ioh")
    ds = quick("algorithm=direct", "problem=bbob", "function=[1,2]", "n=2", "runs=1", "budget=9")
    np.testing.assert_allclose(suite_ecdf(ds).targets, COCO_TARGETS[:21])


def test_equal_values_share_their_rank():
    values = np.random.default_rng(0).choice([0, 1, 2, np.inf], (5, 20))
    assert np.array_equal(ranks(values), rankdata(values, axis=0))


def test_runs_without_a_feasible_point_are_named_and_the_pictures_left_out(here):
    ds = quick("algorithm=[ego,random_search]", "problem=[g24,g6]", "runs=3", "budget=7", "design=7", "out=r")
    assert np.isinf(ds.best.sel(problem="g6")).all() and np.isfinite(ds.best.sel(problem="g24")).all()
    text = "No feasible point was found in 3 of 6 runs of EGO, design = 7 and 3 of 6 runs of random search."
    assert [each.text for each in blocks(here / "r", Finding)][-1] == text
    (table,) = blocks(here / "r", Table)
    rows = pd.DataFrame(table.rows, columns=table.header)
    assert (
        list(rows.feasible) == ["0 of 3", "0 of 3", "3 of 3", "3 of 3"]
        and list(rows.best[:2]) == ["none"] * 2
    )
    first = 1 + evaluated(ds.sel(algorithm="random_search", problem="g24")).feasible.argmax("evaluation")
    assert rows["first after"][3] == f"{first.median():g}" and not blocks(here / "r", Figure)


def test_runs_that_cannot_be_solved_are_not_counted_as_unsolved(here, interpreter):
    write("mine.py", "def f(x):\n    return 1.0, [-1.0]\n")
    file = "_target_: rsh.problems.objective.of_box\nobjective: mine.f\nbounds: [[0, 1]]\nn_constraints: 1\n"
    write("conf/problem/unknown.yaml", file)
    write("conf/problem/known.yaml", file + "optimum: 1\n")
    quick(
        "algorithm=[random_search,one_plus_one_es]", "problem=[known,unknown]", "runs=2", "budget=3", "out=r"
    )
    text = (
        "On 1 problem with costly constraints, (1+1) ES solved 2 of 2 runs, against random search (2 of 2)."
    )
    assert blocks(here / "r", Finding)[0].text.startswith(text)
