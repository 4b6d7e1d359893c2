"""The best mutation rate among cells that differ only in their rate, beside the exact optimum."""

import contextlib
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from pipeline.analysis.cells import Sample, samples
from pipeline.analysis.described import Describer
from pipeline.analysis.rows import as_dataset
from pipeline.analysis.theory_budget import BEST_RATE_OPERATIONS, allowances
from pipeline.experiment.cell import Cell
from rsh.theory import TooLarge, WorkLimit
from rsh.theory.tuning import RateSearch, can_search_rates

UNFINISHED_MAY_BE_BETTER = "A rate with unfinished runs may be better."


class BestRate(NamedTuple):
    """All rates are probabilities: multiply by n for the c of c/n."""

    cell: int
    """That of the best rate."""
    rates: int
    best: float
    """The rate with the least mean among those whose runs all finished; NaN if there is none."""
    low: float
    high: float
    """With 95% confidence the optimum lies between these two; 0 and 1 where the data leave a side open."""
    mean: float
    exact: float = math.nan
    """The optimum over all rates, tried or not; 0 or 1 if the runtime keeps falling towards that end.
    It is NaN unless the search has covered all rates."""
    exact_mean: float = math.nan
    remark: str = ""


def best_rate(ds: xr.Dataset, work: float = BEST_RATE_OPERATIONS) -> xr.Dataset:
    """The fields of `BestRate` along `row`, for each group of several rates. `rate` labels the best."""
    with contextlib.closing(Describer(ds)) as describer:
        return best_rates_dataset(best_rate_rows(describer, samples(ds), work))


def best_rate_rows(
    describer: Describer, cells: list[Sample], work: float = BEST_RATE_OPERATIONS
) -> list[tuple[Cell, BestRate]]:
    """For each group of several rates, the cell of the best and its row."""
    groups: dict[object, list[Sample]] = defaultdict(list)
    for sample in cells:
        others = dict(sample.cell.parameters)
        if len(sample.run) and isinstance(others.pop("rate", None), int | float):
            groups[sample.cell.algorithm, sample.cell.problem, frozenset(others.items())].append(sample)
    winners = [_measured(sorted(group, key=_rate)) for group in groups.values() if len(group) > 1]
    rows = {sample.id: row for sample, row in winners}
    for sample, allowance in allowances([sample for sample, _ in winners], work, "best rates"):
        rows[sample.id] = _with_optimum(rows[sample.id], sample, describer, allowance)
    return [(sample.cell, rows[sample.id]) for sample, _ in winners]


def best_rates_dataset(rows: list[tuple[Cell, BestRate]]) -> xr.Dataset:
    table = as_dataset(BestRate, [row for _, row in rows], [cell for cell, _ in rows])
    if "rate" in table.coords:
        table["rate"] = table["rate"].where(table["best"].notnull(), "")
    return table


def bracket(rates: np.ndarray, times: list[np.ndarray], finished: np.ndarray) -> tuple[float, float]:
    """A 95% interval for the optimum of a runtime that falls and then rises over the ascending `rates`.

    A rate that is significantly slower than a higher one lies below the optimum, and the other way round.
    The tests are Welch's, on the logarithms of the means, corrected for the number of pairs.
    """
    runs = np.array([len(each) for each in times])
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log([each.mean() for each in times])
        variance = np.array([np.var(each / each.mean()) for each in times]) / (runs - 1)
        # Runs that were cut off may all be equal, and then hide a spread like that of the others.
        variance = np.where(finished, variance, np.fmax(variance, np.fmax.reduce(variance * runs) / runs))
        welch_terms = variance**2 / (runs - 1)
        level = 1 - 0.05 / (len(rates) * (len(rates) - 1))

        def is_slower(i: int, others: slice) -> bool:
            both = variance[i] + variance[others]
            critical = stdtrit(both**2 / (welch_terms[i] + welch_terms[others]), level)
            return bool(((logs[i] - logs[others] > critical * np.sqrt(both)) & finished[others]).any())

        best = int(np.argmin(np.where(finished, logs, np.inf)))
        low = next((rates[i] for i in reversed(range(best)) if is_slower(i, slice(i, None))), 0)
        high = next((rates[i] for i in range(best + 1, len(rates)) if is_slower(i, slice(i))), 1)
    return low, high


def _rate(sample: Sample) -> float:
    return float(sample.cell.parameters["rate"])


def _measured(group: list[Sample]) -> tuple[Sample, BestRate]:
    rates, times = np.array([_rate(sample) for sample in group]), [sample.spent for sample in group]
    means = np.array([each.mean() for each in times])
    finished = np.array([sample.solved == len(sample.run) for sample in group])
    if not finished.any():
        unknown = BestRate(group[0].id, len(group), math.nan, 0, 1, math.nan)
        return group[0], unknown._replace(remark="Every rate has unfinished runs.")
    best = int(np.argmin(np.where(finished, means, np.inf)))
    remark = UNFINISHED_MAY_BE_BETTER if means.min() < means[best] else ""
    low, high = bracket(rates, times, finished)
    return group[best], BestRate(
        group[best].id, len(group), rates[best], low, high, means[best], remark=remark
    )


def _with_optimum(row: BestRate, sample: Sample, describer: Describer, work: WorkLimit) -> BestRate:
    described = describer(sample.cell)
    if isinstance(described, str):
        return row
    mutation = described.algorithm.mutation
    if mutation is None or mutation.parameter != _rate(sample):  # the setting is not this mutation's rate
        return row
    if not can_search_rates(*described):
        return row
    partial = ""
    try:
        search = RateSearch(*described, work)
        rate, mean = search.best_up_to_half()
        partial = (
            f" Of the rates up to 1/2, {rate * sample.cell.n:.3g}/n has the least exact mean, {mean:.5g}."
        )
        rate, mean = search.best_of_all()
    except TooLarge as error:
        remark = f"The search for the exact optimum is too large: {error}.{partial}"
    except Exception as error:  # The measured part of the row still holds.
        remark = f"The search for the exact optimum failed: {error!r}."
    else:
        return row._replace(exact=rate, exact_mean=mean)
    return row._replace(remark=f"{row.remark} {remark}".strip())
