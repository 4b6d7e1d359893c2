"""Empirical distribution functions: of the runtime, and of the hitting times of many targets."""

import contextlib
import math

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from pipeline.analysis.cells import Sample
from pipeline.analysis.curves import Folder, targets_of, traces_by_problem
from pipeline.analysis.described import Describer
from pipeline.analysis.exact_curves import exact_distribution
from pipeline.analysis.stacked import Curve, groups_of, sorted_points, stacked

POINTS = 200


def runtime_ecdf(ds: xr.Dataset, budgets: ArrayLike | None = None, theory: bool = False) -> xr.Dataset:
    """By cell and budget: `ecdf`, the share of all runs solved by then; by cell, the areas of `ecdf_curve`.

    With `theory` also the `exact` probability, and two proven upper bounds on 1 − `exact`: `tail_bound` and
    `level_tail_bound`. They are NaN where there is none. This needs no traces.
    """
    curves = []
    with contextlib.closing(Describer(ds)) as describer:
        for group in groups_of(ds):
            end = min(max(sample.finite_spent.max() for sample in group), *map(known_until, group))
            points = log_spaced(1, end) if budgets is None else sorted_points(budgets, "budgets")
            for sample in group:
                known = exact_distribution(describer, sample, points) if theory else {}
                curves.append((sample, ecdf_curve(sample.runtime, points) | known))
    return stacked(curves, "budget", {})


def target_ecdf(
    ds: xr.Dataset, targets: ArrayLike | None = None, budgets: ArrayLike | None = None, folder: Folder = None
) -> xr.Dataset:
    """By cell and budget: `ecdf`, the share of pairs (run, target) hit by then; by cell, its areas."""
    curves = []
    for group in traces_by_problem(ds, folder):
        fitness_targets = targets_of(group, ds, targets, even=True)
        end = min(max(traces.end for traces in group), *(known_until(traces.sample) for traces in group))
        points = log_spaced(1, end) if budgets is None else sorted_points(budgets, "budgets")
        curves += [
            (traces.sample, ecdf_curve(traces.hitting_times(fitness_targets), points)) for traces in group
        ]
    return stacked(curves, "budget", {})


def known_until(sample: Sample) -> float:
    """Beyond this budget the cell's ECDF is only a lower limit. Imported runs are taken to have given up."""
    return math.inf if sample.engine == "imported" else sample.cut_off_at


def ecdf_curve(times: np.ndarray, budgets: np.ndarray) -> Curve:
    """The share of `times` within each budget, and its mean over the budgets from 1 to the last.

    `area` weighs budgets as a logarithmic axis does, and `linear_area` weighs all whole numbers alike. Both
    come from the times themselves, so the budgets in between do not matter. One unknown time, a NaN, makes
    all unknown.
    """
    ordered, end = np.sort(times, axis=None), float(budgets[-1])
    hits = ordered[: np.searchsorted(ordered, end, "right")]
    size = math.nan if np.isnan(ordered).any() or not ordered.size else ordered.size
    return {
        "budget": budgets,
        "ecdf": np.searchsorted(hits, budgets, "right") / size,
        "area": np.asarray((np.sum(1 - np.log(hits) / math.log(end)) if end > 1 else len(hits)) / size),
        "linear_area": np.asarray(np.sum(1 - (hits - 1) / math.floor(end)) / size),
    }


def log_spaced(first: float, last: float) -> np.ndarray:
    """Whole budgets, evenly spaced on a logarithmic axis."""
    return np.unique(np.round(np.geomspace(max(first, 1), max(last, 1), POINTS)))
