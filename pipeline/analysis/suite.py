"""Results over the functions of the BBOB suite, pooled as the COCO platform pools them.

A value is the excess over the instance's minimum, and so a regret.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from pipeline.analysis.cells import Sample, samples
from pipeline.analysis.curves import Folder
from pipeline.analysis.ecdf import ecdf_curve, log_spaced
from pipeline.analysis.stacked import sorted_points
from pipeline.analysis.traces import Traces, record_of
from pipeline.store.record import Record
from rsh.recording.grids import GAPS

COCO_TARGETS = 10.0 ** (np.arange(10, -41, -1) / 5)
"""51 regrets from 10² down to 10⁻⁸, five to a decade."""
COMPACT_TARGETS = GAPS[(GAPS >= 1e-8) & (GAPS <= 100)]
"""Those in the same range at which compact traces are exact."""


def function_of(sample: Sample) -> int | None:
    """The number of the cell's BBOB function, if it has one."""
    tree = sample.cell.problem_tree
    return tree.get("function") if tree.get("_target_") == "rsh.problems.ioh_suites.bbob" else None


class SuiteRuns:
    """The runs of one algorithm in one dimension, by function. The cells of a function are its instances."""

    def __init__(self, record: Record, found: Iterable[Sample]) -> None:
        self.by_function: dict[Any, list[Traces]] = defaultdict(list)
        for sample in sorted(found, key=lambda sample: function_of(sample) or 0):
            self.by_function[function_of(sample)].append(Traces(record, sample))
        self.traces = [each for group in self.by_function.values() for each in group]
        self.budget = min(each.sample.budget for each in self.traces)
        """Beyond this, some runs were cut off."""
        self.end = max(each.end for each in self.traces)

    def least_regret(self, attributes: dict[str, Any]) -> float:
        """The regret at which the runs were stopped as solved, so that they say nothing of lower ones."""
        if attributes.get("until") == "budget" or attributes.get("engine") == "imported":
            return max(0.0, *(-each.last_target for each in self.traces))
        return max(each.sample.target or attributes["tolerance"] for each in self.traces)

    def ecdf(self, targets: np.ndarray, budgets: np.ndarray) -> np.ndarray:
        """The share of pairs (run, target) that are hit within each budget. All functions weigh the same."""
        shares = []
        for group in self.by_function.values():
            times = np.concatenate([each.hitting_times(np.sort(-targets)).ravel() for each in group])
            shares.append(ecdf_curve(times, budgets)["ecdf"])
        return np.where(budgets <= self.budget, np.mean(shares, axis=0), math.nan)

    def median_regrets(self, budget: float) -> np.ndarray:
        """For each function, over its runs on all instances."""
        budgets = np.array([budget])
        return np.array(
            [
                np.median(np.concatenate([-each.best_fitness(budgets) for each in group]))
                for group in self.by_function.values()
            ]
        )


def known_targets(all_runs: list[SuiteRuns], attributes: dict[str, Any]) -> np.ndarray:
    """COCO's targets, or as many like them as the traces of all these runs can tell."""
    is_thinned = any(each.thinned.any() for runs in all_runs for each in runs.traces)
    targets = COMPACT_TARGETS if is_thinned else COCO_TARGETS
    least = max(runs.least_regret(attributes) for runs in all_runs)
    targets = np.where(np.isclose(targets, least, rtol=1e-12, atol=0), least, targets)
    return targets[targets >= least]


def ranks(values: np.ndarray) -> np.ndarray:
    """Within each column, from 1 for the least. Equal values share the mean of their ranks."""
    below, equal = (values[None] < values[:, None]).sum(axis=1), (values[None] == values[:, None]).sum(axis=1)
    return below + (equal + 1) / 2


def suite_ecdf(
    ds: xr.Dataset, targets: ArrayLike | None = None, budgets: ArrayLike | None = None, folder: Folder = None
) -> xr.DataArray:
    """By budget, the share of targets that are hit, over all functions and instances that `ds` selects.

    Select one algorithm with its settings, and one n. The targets are in the attribute `targets`.
    """
    found = [sample for sample in samples(ds) if len(sample.run) and function_of(sample)]
    cells = [sample.cell for sample in found]
    series = {repr((cell.algorithm, cell.algorithm_parameters, cell.settings, cell.n)) for cell in cells}
    if len(series) != 1:
        raise ValueError(
            f"Select runs on bbob of one algorithm with its settings and n, not of {len(series)}."
        )
    runs = SuiteRuns(record_of(ds, folder), found)
    regrets = known_targets([runs], ds.attrs) if targets is None else sorted_points(targets, "targets")
    points = log_spaced(1, runs.end) if budgets is None else sorted_points(budgets, "budgets")
    return xr.DataArray(
        runs.ecdf(regrets, points), {"budget": points}, name="ecdf", attrs={"targets": regrets}
    )
