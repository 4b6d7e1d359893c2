"""A cell as the report sees it: what was measured, and the formulas that it is compared with."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pipeline.analysis.bounds import EVALUATIONS, GENERATIONS, BoundRow
from pipeline.analysis.cells import Sample
from pipeline.analysis.summary import SummaryRow
from pipeline.analysis.verdicts import ALARMS
from pipeline.experiment.cell import Cell
from rsh.theory.engine import CHAIN, COMPUTED_LEVELS, LEVEL_BASED, NEVER_COVERED, VISITED_LEVELS
from rsh.theory.result import FITNESS_LEVELS

RELATION = {"upper": "≤", "lower": "≥", "exact": "=", "asymptotic": "≈"}
"""How the expected runtime relates to a value of each kind."""
_BOX_PROBLEMS = (
    *("rsh.problems.box.", "rsh.problems.constrained."),
    *("rsh.problems.ioh_suites.bbob", "rsh.problems.objective.of_box"),
)


@dataclass
class Point:
    """A cell in a figure or table. One that goes by several labels has a point for each."""

    sample: Sample
    cell: Cell
    measured: SummaryRow
    results: list[BoundRow]
    unit: str = EVALUATIONS
    """What `measured` counts."""

    def in_generations(self) -> "Point":
        """The same cell with its mean, interval and ERT in generations. They are NaN where not known."""
        row, counted = self.measured, self.sample.in_generations()
        measured = SummaryRow(
            row.runs,
            row.solved,
            mean=row.generations,
            ci_low=row.generations_ci_low,
            ci_high=row.generations_ci_high,
            ert=counted.ert if counted else math.nan,
            mean_at_least=row.generations_at_least,
        )
        return replace(self, measured=measured, unit=GENERATIONS)

    @property
    def results_in_unit(self) -> list[BoundRow]:
        """Those that can share an axis with `measured`."""
        return [result for result in self.results if result.unit == self.unit]

    def result(self, like: BoundRow | None) -> BoundRow | None:
        """This cell's row for the result that `like` gives for some other cell."""
        return next((each for each in self.results if like and each.key == like.key), None)

    def value(self, like: BoundRow | None) -> float:
        return found.value if (found := self.result(like)) else math.nan

    @property
    def finished(self) -> bool:
        """Whether every run is solved."""
        return self.measured.solved == self.measured.runs

    @property
    def exact(self) -> float:
        return next((result.value for result in self.results_in_unit if result.proven_exact), math.nan)

    @property
    def mean_best(self) -> float:
        """Of the best values, or, where each run has its own optimum, of their distances to it."""
        best = -self.sample.best_fitness if self.sample.relative else self.sample.best
        best = best[~np.isnan(best)]  # A run may fail before its first value.
        with np.errstate(invalid="ignore", over="ignore"):
            return float(best.mean()) if len(best) else math.nan

    @property
    def mean_loss(self) -> float:
        """`mean_best`, turned so that smaller is better. A cell without any value comes last."""
        loss = self.mean_best if self.sample.relative else -self.sample.sign * self.mean_best
        return math.inf if math.isnan(loss) else loss

    @property
    def has_alarm(self) -> bool:
        return any(result.verdict in ALARMS for result in self.results)

    @property
    def has_tolerance(self) -> bool:
        """Whether a run counts as solved near the optimum, as it does on a box.

        A user's own class and imported runs show this only by solved runs that fall short of the optimum.
        """
        sample = self.sample
        if not sample.knows_optimum or sample.target is not None or sample.objectives > 1:
            return False
        if str(self.cell.problem_tree.get("_target_")).startswith(_BOX_PROBLEMS):
            return True
        best, optima = sample.best, sample.optima
        is_short = (sample.runtime < math.inf) & (sample.sign * best < sample.sign * optima)
        return bool(is_short.any()) and not np.allclose(best[is_short], optima[is_short], rtol=1e-9, atol=0)


def is_computed(result: BoundRow) -> bool:
    """Whether it comes from a computation, so that its name says more than its formula."""
    computed = CHAIN, COMPUTED_LEVELS, VISITED_LEVELS, LEVEL_BASED, NEVER_COVERED
    return result.bound in (each.name for each in computed) and not result.conjectured


def display_order(result: BoundRow) -> int:
    """0 for the fitness-level bounds in closed form; more for results that a reader looks for later."""
    if result.conjectured:
        return 3
    if result.kind != "upper":
        return {"exact": 4, "asymptotic": 5, "lower": 6}[result.kind]
    if is_computed(result):
        return 2
    return 0 if result.citation == FITNESS_LEVELS else 1


def main_result(points: Iterable[Point]) -> BoundRow | None:
    """The result to show first, among those that hold for most of these points."""
    results = [result for point in points for result in point.results_in_unit]
    cells_covered = Counter(result.key for result in results)
    half = max(cells_covered.values(), default=0) / 2
    return min((each for each in results if cells_covered[each.key] > half), key=display_order, default=None)


def distinct(points: Iterable[Point]) -> list[Point]:
    """The first point of each cell."""
    by_cell: dict[int, Point] = {}
    for point in points:
        by_cell.setdefault(point.sample.id, point)
    return list(by_cell.values())
