"""Different algorithms on the same problem, pair by pair."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from pipeline.analysis.cells import CONDITIONS, Sample, samples
from pipeline.analysis.guard import guard
from pipeline.analysis.rank_test import RankTest, rank_test
from pipeline.analysis.rows import as_dataset
from pipeline.analysis.stacked import by_problem
from pipeline.analysis.verdicts import holm
from pipeline.experiment.cell import Cell

LEVEL = 0.05


class Pair(NamedTuple):
    first: Sample
    second: Sample
    cell: Cell
    """The first cell, with the labels of both."""
    rival_labels: tuple[tuple[str, str], ...] = ()
    """The second cell's, for the settings in which the two differ."""


class Comparison(NamedTuple):
    cell: int
    rival_cell: int
    rival: str
    effect: float = math.nan
    """Vargha and Delaney's A: the chance that a run beats a run of the rival, with ties counted half."""
    speedup: float = math.nan
    """The rival's ERT over this one's; the ratio of the means where all runs finished."""
    speedup_low: float = math.nan
    speedup_high: float = math.nan
    p_value: float = math.nan
    p_adjusted: float = math.nan
    winner: str = ""
    """The significantly faster algorithm. It has at least one success."""
    any_success: bool = False
    """Whether a run is solved within both budgets. If not, there is no speed-up and there are no runtimes to
    rank, and `effect` and `p_value` are those of the best values."""
    best_effect: float = math.nan
    """This and the next three compare the best values, where some runs are unsolved."""
    best_p_value: float = math.nan
    best_p_adjusted: float = math.nan
    better_best_value: str = ""
    remark: str = ""
    rival_settings: str = ""
    """Those in which it differs from the row's, as in `lam=1 mu=4`."""


def compare(ds: xr.Dataset) -> xr.Dataset:
    """The fields of `Comparison` along `row`. Holm's correction goes over all rows.

    Two algorithms are compared under the same noise, start and target, wherever the other settings that both
    use agree. If they have no value of a setting in common, each value meets each. The test is Mann and
    Whitney's.
    """
    all_pairs = list(pairs(samples(ds)))
    return comparisons_dataset(all_pairs, comparisons(all_pairs))


def comparisons_dataset(all_pairs: list[Pair], rows: list[Comparison]) -> xr.Dataset:
    return as_dataset(Comparison, rows, [pair.cell for pair in all_pairs])


def pairs(cell_samples: Iterable[Sample]) -> Iterator[Pair]:
    for group in by_problem(cell_samples, CONDITIONS):
        by_algorithm: dict[str, list[tuple[Sample, Cell]]] = defaultdict(list)
        for sample in group:
            by_algorithm[sample.cell.algorithm] += [(sample, cell) for cell in sample.aliases]
        for ours, theirs in itertools.combinations(by_algorithm.values(), 2):
            shared = _settings_to_agree(_labels_used(ours), _labels_used(theirs))
            partners, seen = defaultdict(list), set()
            for sample, cell in theirs:
                partners[tuple(cell.labels[name] for name in shared)].append((sample, cell))
            for first, cell in ours:
                for second, other in partners[tuple(cell.labels[name] for name in shared)]:
                    if (first.id, second.id) not in seen:
                        seen.add((first.id, second.id))
                        both = replace(cell, labels=other.labels | cell.labels)
                        yield Pair(
                            first, second, both, tuple(sorted(other.labels.items() - both.labels.items()))
                        )


def _labels_used(entries: list[tuple[Sample, Cell]]) -> dict[str, set[str]]:
    """For each setting that all these cells have."""
    names = set.intersection(*(set(cell.labels) for _, cell in entries))
    return {name: {cell.labels[name] for _, cell in entries} for name in names}


def _settings_to_agree(ours: dict[str, set[str]], theirs: dict[str, set[str]]) -> list[str]:
    return [name for name in ours if ours[name] & theirs.get(name, set())]


def comparisons(all_pairs: list[Pair]) -> list[Comparison]:
    """A row for each pair. One that cannot be compared has no numbers, and a `remark` that says why."""
    rows = list(map(_guarded_row, all_pairs))
    adjusted = holm(np.array([row.p_value for row in rows])).tolist()
    best_adjusted = holm(np.array([row.best_p_value for row in rows])).tolist()
    return [
        row._replace(
            p_adjusted=p,
            winner=_better(pair, row.effect, p) if row.any_success else "",
            best_p_adjusted=best_p,
            better_best_value=_better(pair, row.best_effect, best_p),
            rival_settings=" ".join(map("=".join, pair.rival_labels)),
        )
        for pair, row, p, best_p in zip(all_pairs, rows, adjusted, best_adjusted, strict=True)
    ]


def _better(pair: Pair, effect: float, p_adjusted: float) -> str:
    if p_adjusted <= LEVEL:
        return (pair.first if effect > 0.5 else pair.second).cell.algorithm
    return ""


def _guarded_row(pair: Pair) -> Comparison:
    errors: list[str] = []
    with guard("The comparison", errors):
        return _row(pair.first, pair.second)
    return Comparison(pair.first.id, pair.second.id, pair.second.cell.algorithm, remark=errors[0])


def _row(a: Sample, b: Sample) -> Comparison:
    runtimes, best_test = _comparable_runtimes(a, b), RankTest(math.nan, math.nan)
    any_success = any(times.min() < math.inf for times in runtimes)
    if best_values_matter := _best_values_matter(a, b):
        best_test = rank_test(_losses(a), _losses(b))
    test = best_test if best_values_matter and not any_success else rank_test(*runtimes)
    speedup, low, high = _speedup(_log_ert(a), _log_ert(b)) if any_success else [math.nan] * 3
    return Comparison(
        cell=a.id,
        rival_cell=b.id,
        rival=b.cell.algorithm,
        effect=test.effect,
        speedup=speedup,
        speedup_low=low,
        speedup_high=high,
        p_value=test.p_value,
        any_success=any_success,
        best_effect=best_test.effect,
        best_p_value=best_test.p_value,
    )


def _comparable_runtimes(a: Sample, b: Sample) -> tuple[np.ndarray, np.ndarray]:
    """If the budgets differ and one of them cut runs off, only successes within that one count."""
    if a.budget == b.budget:
        return a.runtime, b.runtime
    limit = min(a.cut_off_at, b.cut_off_at)
    return np.where(a.runtime <= limit, a.runtime, np.inf), np.where(b.runtime <= limit, b.runtime, np.inf)


def _best_values_matter(a: Sample, b: Sample) -> bool:
    """Best values say nothing new if every run is solved, and nothing fair if some had more evaluations."""
    longest = max(each.evaluations.max(initial=0) for each in (a, b))
    is_fair = a.budget == b.budget or longest <= min(a.budget, b.budget)
    return is_fair and a.solved + b.solved < len(a.run) + len(b.run)


def _losses(sample: Sample) -> np.ndarray:
    """The best values, turned so that smaller is better. Solved runs tie; a run without a value is last."""
    losses = -sample.best_fitness
    return np.select([sample.runtime < math.inf, np.isnan(losses)], [-np.inf, np.inf], losses)


class _LogErt(NamedTuple):
    value: float
    variance: float
    runs: int


def _log_ert(sample: Sample) -> _LogErt:
    """By the delta method: the ERT is the mean of the evaluations spent over the mean of the successes."""
    ert, runs = sample.ert, len(sample.run)
    if ert == math.inf or runs == 1:
        return _LogErt(math.log(ert), math.nan, runs)
    spent, solved = sample.spent, sample.runtime < math.inf
    influence = spent / spent.mean() - solved / solved.mean()
    return _LogErt(math.log(ert), float(influence @ influence) / (runs * (runs - 1)), runs)


def _speedup(a: _LogErt, b: _LogErt) -> list[float]:
    """The ratio of the ERTs and the ends of its 95% interval, which is Welch's on the logarithms."""
    margin = variance = a.variance + b.variance
    if variance > 0:
        freedom = variance**2 / sum(each.variance**2 / (each.runs - 1) for each in (a, b))
        margin = stdtrit(freedom, 0.975) * math.sqrt(variance)
    with np.errstate(over="ignore"):
        return np.exp(b.value - a.value + np.array([0, -margin, margin])).tolist()
