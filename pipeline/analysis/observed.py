"""The course and the drift of a quantity that a sweep has recorded with `observe=`.

Fitness has the problem's own sign. Cells that have not recorded the quantity are left out, and so are failed
runs. Memory holds a block of runs at a time.
"""

import contextlib
from collections.abc import Iterator

import numpy as np
import xarray as xr

from pipeline.analysis.cells import Sample
from pipeline.analysis.curves import Folder
from pipeline.analysis.described import Describer
from pipeline.analysis.drift_interval import DriftSums
from pipeline.analysis.exact_drift import exact_drift
from pipeline.analysis.observations import FITNESS, Bins, CellObservations, observed_names
from pipeline.analysis.quantiles import QUANTILES
from pipeline.analysis.stacked import Curve, groups_of, stacked
from pipeline.analysis.traces import record_of
from rsh.recording.grids import BUDGETS, bin_of
from rsh.recording.rows import DRIFT, OVER_FITNESS

MOST_VALUES = 2**25
"""For quantiles, at most this many values are in memory at a time: a few budgets of every run."""
_COUNTS = ("count", "runs")


def course(ds: xr.Dataset, name: str, over: str = "fitness", folder: Folder = None) -> xr.Dataset:
    """The quantity `name` by cell and `over`, which is "fitness" or "evaluations".

    Over fitness: its `mean` in the `count` generations that began there. Over evaluations: the `mean` and
    `quantiles` of `count` runs, of which `running` had not ended. A run that has ended keeps its last value.
    """
    if over == "fitness":
        curves = [(each.sample, fitness_curve(each)) for each in _observations(ds, name, folder)]
        return _on_common_points(curves, FITNESS)
    if over != "evaluations":
        raise ValueError(f"over must be 'fitness' or 'evaluations', not {over!r}.")
    end = max(each.end for each in _observations(ds, name, folder))
    curves = [(each.sample, evaluations_curve(each, end)) for each in _observations(ds, name, folder)]
    return stacked(curves, "evaluations", {"quantile": QUANTILES})


def drift(ds: xr.Dataset, name: str = FITNESS, folder: Folder = None) -> xr.Dataset:
    """By cell and value of a quantity: its `mean` change in the `count` generations that began there.

    `ci_low` and `ci_high` are a 95% interval, from the `runs` that were there. `exact` is the drift of the
    cell's Markov chain, or NaN.
    """
    with contextlib.closing(Describer(ds)) as describer:
        curves = [(each.sample, drift_curve(each, describer)) for each in _observations(ds, name, folder)]
    return _on_common_points(curves, name)


def _observations(ds: xr.Dataset, name: str, folder: Folder) -> Iterator[CellObservations]:
    record, samples = record_of(ds, folder), [sample for group in groups_of(ds) for sample in group]
    is_found = False
    for sample in samples:
        if len((observations := CellObservations(record, sample, name)).run):
            is_found = True
            yield observations
    if not is_found:
        names = sorted({each for sample in samples for each in observed_names(record, sample)})
        raise ValueError(
            f"No finished run of the selection has observed {name!r}. They have observed "
            f"{', '.join(names) or 'nothing'}. Run the sweep again with observe=[{name}]."
        )


def fitness_curve(observations: CellObservations) -> Curve:
    # The fitness has no table over itself, since that of its drift counts the generations too.
    table = DRIFT if observations.name == FITNESS else OVER_FITNESS
    bins = observations.bins(table)
    values, size = observations.fitness_of(bins.keys), len(bins.keys)
    generations, total = np.zeros((2, size))
    for block in observations.blocks(table):
        index = bins.index(block.key)
        generations += np.bincount(index, block.generations, size)
        total += np.bincount(index, block.sum, size)
    return {
        "value": values,
        "mean": values if observations.name == FITNESS else total / generations,
        "count": generations,
        "width": bins.widths,
        "relative": np.array(observations.sample.relative),
    }


def evaluations_curve(observations: CellObservations, end: float) -> Curve:
    """At the budgets of the grid up to `end`, at which all runs have ended."""
    grid = BUDGETS[: np.searchsorted(BUDGETS, end) + 1]
    budgets = np.minimum(grid, end)
    is_cut_off = (observations.evaluations >= observations.sample.budget).any()
    known = np.count_nonzero(budgets <= observations.sample.budget) if is_cut_off else len(grid)
    count, mean = np.zeros(len(grid)), np.full(len(grid), np.nan)
    quantiles = np.full((len(QUANTILES), len(grid)), np.nan)
    step = max(1, MOST_VALUES // len(observations.run))
    for start in range(0, known, step):
        for i, values in enumerate(observations.values_at(grid[start : min(start + step, known)]).T, start):
            if len(values := values[np.isfinite(values)]):
                count[i], mean[i] = len(values), values.mean()
                quantiles[:, i] = np.quantile(values, QUANTILES)
    ended = np.searchsorted(np.sort(observations.evaluations), budgets, "left")
    return {
        "evaluations": budgets,
        "mean": mean,
        "quantiles": quantiles,
        "count": count,
        "running": len(observations.run) - ended,
        "relative": np.array(observations.sample.relative),
    }


def drift_curve(observations: CellObservations, describer: Describer) -> Curve:
    bins = observations.bins(DRIFT)
    sums = DriftSums(len(bins.keys))
    for block in observations.blocks(DRIFT):
        sums.add(block.run, bins.index(block.key), block.generations, block.sum, block.squares)
    if observations.name == FITNESS:
        values, mean = observations.fitness_of(bins.keys), observations.fitness_factor * sums.mean + 0.0
        # From a value that no run has left, the next step may lead as far as the optimum.
        margin = sums.margin(unseen_step=np.abs(bins.keys) if observations.sample.knows_optimum else 0.0)
        exact = _exact_by_bin(observations, describer, bins)
    else:
        values, mean, margin, exact = bins.keys, sums.mean, sums.margin(), np.full(len(bins.keys), np.nan)
    return {
        "value": values,
        "mean": mean,
        "ci_low": mean - margin,
        "ci_high": mean + margin,
        "count": sums.generations,
        "runs": sums.runs,
        "exact": exact,
        "width": bins.widths,
        "relative": np.array(observations.sample.relative),
    }


def _exact_by_bin(observations: CellObservations, describer: Describer, bins: Bins) -> np.ndarray:
    """Where a bin holds several values, each weighs as much as the generations that are expected there."""
    exact = np.full(len(bins.keys), np.nan)
    chain = {} if observations.sample.relative else exact_drift(describer, observations.sample)
    if chain:
        keys = bin_of(np.array(list(chain)) - observations.origins[0], bins.level)
        drifts, visits = np.array(list(chain.values())).T
        for i, key in enumerate(bins.keys):
            inside = np.flatnonzero(keys == key)
            if len(inside) == 1:
                exact[i] = drifts[inside[0]]
            elif visits[inside].sum() > 0:
                exact[i] = np.average(drifts[inside], weights=visits[inside])
    return exact


def _on_common_points(curves: list[tuple[Sample, Curve]], name: str) -> xr.Dataset:
    """Along all values that some cell has. Where a cell has never been, its counts are 0 and the rest NaN."""
    points = np.unique(np.concatenate([curve["value"] for _, curve in curves]))
    dimension = f"{name}_value" if name in {*curves[0][1], "cell"} - {"value"} else name

    def spread(curve: Curve) -> Curve:
        result = {dimension: points, "relative": curve["relative"]}
        for variable in [each for each in curve if each not in ("value", "relative")]:
            result[variable] = np.full(len(points), 0.0 if variable in _COUNTS else np.nan)
            result[variable][np.searchsorted(points, curve["value"])] = curve[variable]
        return result

    return stacked([(sample, spread(curve)) for sample, curve in curves], dimension, {})
