"""How few evaluations EGO needs, on seeds and functions that played no part in choosing its defaults.

This takes about a quarter of an hour, most of it egobox's.
"""

import tempfile
from collections.abc import Iterator

import ioh
import numpy as np
from threadpoolctl import threadpool_limits

import pipeline
import rsh
from benchmarks.ego import egobox
from benchmarks.ego_problems import michalewicz
from benchmarks.harness import Figure
from pipeline.analysis.cells import samples
from pipeline.analysis.ego import TABLE_1, histories, stops
from pipeline.store.record import Record

EGO_1998_TARGETS = dict(zip(TABLE_1, (29, 38, 36, 121), strict=True))
HELD_OUT = range(2, 25, 2)  # the defaults were chosen on the odd BBOB functions
BUDGETS = {2: 60, 5: 100, 10: 100}
INSTANCES = range(1, 6)
SOLVED = 1e-8  # BBOB's final target: regrets below it count as equal


def _on_the_papers_problems() -> Iterator[Figure]:
    """The runs of `+sweep=ego`."""
    with tempfile.TemporaryDirectory() as folder:
        sweep = "+sweep=ego", "algorithm=[ego,ego_1998]", f"problem=[{','.join(TABLE_1)}]"
        ds = pipeline.run(*sweep, "report=false", "cluster=serial", f"out={folder}/runs")
        for sample in samples(ds):
            algorithm, problem = sample.cell.algorithm, sample.cell.problem
            paper, what, old = TABLE_1[problem], f"{algorithm} on {problem}", algorithm == "ego_1998"
            target = f"≤ {EGO_1998_TARGETS[problem]}; " * old + f"the paper: {paper.to_one_percent}"
            yield Figure(f"{what}, median to 1%", np.median(sample.runtime), "evaluations", target)
            target = "" if old else "≥ 85" if problem == "hartman6" else "≥ 98"
            yield Figure(f"{what}, solved", 100 * sample.solved / len(sample.run), "%", target)
            times, errors = stops(histories(Record(f"{folder}/runs"), sample))
            yield Figure(
                f"{what}, median stop", np.median(times), "evaluations", f"the paper: {paper.stops_at}"
            )
            target = f"the paper: {100 * paper.error_then:g}"
            yield Figure(f"{what}, median error then", 100 * np.nanmedian(errors), "%", target)
        total = float(ds.runtime.sel(algorithm="ego").median("run").sum())
        yield Figure("ego, sum of the four medians", total, "evaluations", "≤ 110; the paper: 216")


def _regrets(function: int, d: int, instance: int) -> tuple[float, float]:
    """Ours and egobox's, each with its default design. egobox does better here with Matérn than without."""
    problem, bounds = ioh.get_problem(function, instance, d), np.tile([-5.0, 5.0], (d, 1))
    ours = rsh.minimize(problem, bounds, BUDGETS[d], seed=1000 + instance).fun
    theirs = egobox(problem, bounds, max(d + 1, 5), BUDGETS[d], 1000 + instance, matern=True).min()
    return max(ours - problem.optimum.y, SOLVED), max(theirs - problem.optimum.y, SOLVED)


def _against_egobox() -> Iterator[Figure]:
    for d, budget in BUDGETS.items():
        medians = np.median([[_regrets(f, d, i) for i in INSTANCES] for f in HELD_OUT], axis=1)
        ratios, what = medians[:, 0] / medians[:, 1], f"BBOB, {d} variables, {budget} evaluations"
        yield Figure(f"{what}: median regret ≤ egobox's", (ratios <= 1).sum(), f"of {len(ratios)}", "most")
        yield Figure(f"{what}: ours over theirs, geometric mean", np.exp(np.log(ratios).mean()), "×", "")
        yield Figure(f"{what}: worst, f{HELD_OUT[ratios.argmax()]}", ratios.max(), "×", "never far behind")


def _out_of_the_first_basin() -> Iterator[Figure]:
    """Functions with many deep local minima."""
    centres = np.array(
        [[4, 4, 4, 4], [1, 1, 1, 1], [8, 8, 8, 8], [6, 6, 6, 6], [3, 7, 3, 7],
         [2, 9, 2, 9], [5, 5, 3, 3], [8, 1, 8, 1], [6, 2, 6, 2], [7, 3.6, 7, 3.6]]
    )  # fmt: skip
    widths = np.array([1, 2, 2, 4, 4, 6, 3, 7, 5, 5]) / 10

    def shekel(x: np.ndarray) -> float:
        return -np.sum(1 / (np.sum((x - centres) ** 2, axis=1) + widths))

    def schwefel(x: np.ndarray) -> float:
        return -np.sum(x * np.sin(np.sqrt(abs(x))))

    for name, f, bounds, optimum in (
        ("Shekel 10", shekel, [(0, 10)] * 4, -10.5364),
        ("Michalewicz 2", michalewicz, [(0, np.pi)] * 2, -1.8013),
        ("Schwefel 2", schwefel, [(-500, 500)] * 2, -837.9658),
    ):
        found = [rsh.minimize(f, bounds, 200, seed=seed).fun < 0.99 * optimum for seed in range(1000, 1050)]
        yield Figure(f"{name}: runs within 1% after 200 evaluations", 100 * np.mean(found), "%", "")


def measure() -> Iterator[Figure]:
    with threadpool_limits(1):
        yield from _on_the_papers_problems()
        yield from _out_of_the_first_basin()
        yield from _against_egobox()
