"""The runtime of each cell in a few numbers."""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from pipeline.analysis.cells import Sample, samples
from pipeline.analysis.quantiles import QUARTILES, quantiles
from pipeline.analysis.rows import as_dataset
from pipeline.store.attributes import name_beside_an_axis


class SummaryRow(NamedTuple):
    """Where some runs are unfinished, `mean` and `ci_high` are inf, and `std` is NaN."""

    runs: int = 0
    solved: int = 0
    mean: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    median: float = math.nan
    std: float = math.nan
    ert: float = math.nan
    """The evaluations of all runs over the number of successes."""
    mean_at_least: float = math.nan
    """The mean of the evaluations up to the optimum or the end of the run."""
    median_at_least: float = math.nan
    """Their median. Where `median` is inf, it is the budget, or inf for runs that are stuck."""
    generations: float = math.nan
    """The mean time in generations. With the next three it is NaN where that time is not known."""
    generations_ci_low: float = math.nan
    generations_ci_high: float = math.nan
    generations_at_least: float = math.nan
    q25: float = math.nan
    """The lower quartile of the runtime. Like `median`, a quartile is inf if it lies among unsolved runs."""
    q75: float = math.nan
    success_rate: float = math.nan


_YIELD_TO_PARAMETERS = ("generations", "q25", "q75", "success_rate")
"""As in `runs.zarr`, a user's parameter keeps such a name, and the variable gets another."""


def summary(ds: xr.Dataset) -> xr.Dataset:
    """The fields of `SummaryRow` and the `engine` of each distinct cell, along the dimension `cell`."""
    found = samples(ds)
    return summary_dataset(found, [summary_row(sample) for sample in found])


def summary_dataset(found: list[Sample], rows: list[SummaryRow]) -> xr.Dataset:
    table = as_dataset(SummaryRow, rows, [sample.cell for sample in found], dim="cell")
    for name in _YIELD_TO_PARAMETERS:
        if f"{name}_setting" in table.coords:
            table = table.rename({name: name_beside_an_axis(name), f"{name}_setting": name})
    return table.assign_coords(
        cell=np.array([sample.id for sample in found], np.int64),
        engine=("cell", np.array([sample.engine for sample in found], object)),
    )


def summary_row(sample: Sample) -> SummaryRow:
    row, counted = _in_evaluations(sample), sample.in_generations()
    if counted is None:
        return row
    mean, low, high = mean_interval(counted.spent, least=0.0)
    finished = row.solved == row.runs
    return row._replace(
        generations=mean if finished else math.inf,
        generations_ci_low=low,
        generations_ci_high=high if finished else math.inf,
        generations_at_least=mean,
    )


def _in_evaluations(sample: Sample) -> SummaryRow:
    runs, solved, spent = len(sample.run), sample.solved, sample.spent
    if not runs:
        return SummaryRow()
    mean, low, high = mean_interval(spent)
    q25, median, q75 = quantiles(sample.runtime, QUARTILES).tolist()
    row = SummaryRow(
        runs,
        solved,
        ci_low=low,
        median=median,
        ert=sample.ert,
        mean_at_least=mean,
        q25=q25,
        q75=q75,
        success_rate=solved / runs,
    )
    if solved < runs:
        return row._replace(mean=math.inf, ci_high=math.inf, median_at_least=sample.median_at_least)
    return row._replace(mean=mean, ci_high=high, std=mean_and_std(spent)[1], median_at_least=median)


def mean_and_std(values: np.ndarray) -> tuple[float, float]:
    """Of finite, non-negative `values` of any magnitude. The standard deviation of one value is NaN."""
    # Sums and squares of huge runtimes would overflow. Division by a power of two rounds nothing.
    scale = math.ldexp(0.5, math.frexp(values.max())[1])
    scaled = values / scale
    mean = float(scaled.sum()) / len(values)
    deviations = scaled - mean
    variance = deviations @ deviations / (len(values) - 1) if len(values) > 1 else math.nan
    return mean * scale, math.sqrt(variance) * scale


def mean_interval(values: np.ndarray, least: float = 1.0) -> tuple[float, float, float]:
    """The mean of the runtimes `values` and its 95% interval, which is NaN for a single value.

    Runtimes are skewed, so that Student's interval misses mostly on one side. Each side is corrected for
    that, and stays within twice Student's. Like the values, the lower limit is at least `least`.
    """
    runs, largest = len(values), float(values.max())
    if largest == math.inf or (runs > 1 and values.min() == largest):
        return largest, largest, largest
    mean, std = mean_and_std(values)
    if runs == 1:
        return mean, math.nan, math.nan
    standardized = (values - mean) / std
    skewness = float(standardized**2 @ standardized) / runs
    # A sample whose mean is too low has missed the long runs, so it also understates the skewness. The upper
    # limit therefore assumes at least the skewness of a gamma law with the sample's mean and variance.
    upper_skewness = max(skewness, 2 * (std / mean))

    quantile, error = float(stdtrit(runs - 1, 0.975)), std / math.sqrt(runs)
    low = mean - error * _skewed_quantile(quantile, skewness, runs)
    high = mean + error * _skewed_quantile(quantile, -upper_skewness, runs)
    return mean, max(low, min(least, mean)), high


def _skewed_quantile(quantile: float, skewness: float, runs: int) -> float:
    """An upper quantile of the t statistic from that of Student's law, by Hall's transformation (1992)."""
    a = skewness / (6 * math.sqrt(runs))
    root = math.cbrt(1 + 6 * a * (quantile - a))
    corrected = 3 * (quantile - a) / (root * root + root + 1)  # This is (root − 1) / 2a, also at a = 0.
    # The transformation is a cubic with a flat point, near which a slight skew would triple the quantile.
    return min(corrected, 2 * quantile)
