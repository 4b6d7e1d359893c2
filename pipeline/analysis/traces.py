"""A cell's traces, read off at targets and budgets. Inside, values are fitness: larger is better.

Where each run has an optimum of its own, fitness is counted from that, and values are distances to it.
"""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from pipeline.analysis.cells import Sample
from pipeline.store.record import Record
from rsh.recording.grids import BUDGETS, GAPS, LEVELS, level_step
from rsh.recording.rows import TRACE_LEVELS

BLOCK = 2**20
"""About this many improvements are in memory at a time."""
_COMPACT_LENGTH = 256
_EVERY_BUDGET = 300


class Untraced(ValueError):
    """The traces do not hold what is asked."""


def record_of(ds: xr.Dataset, folder: Path | str | None = None) -> Record:
    """The record beside the `runs.zarr` that `ds` was selected from, or that of `folder`."""
    return Record(folder_of(ds, folder))


def folder_of(ds: xr.Dataset, folder: Path | str | None = None) -> Path:
    if folder is None and "source" not in ds.encoding:
        raise ValueError("This dataset no longer knows its result folder. Pass folder=.")
    return Path(folder or Path(ds.encoding["source"]).parent)


class TraceBlock(NamedTuple):
    """The improvements of some runs, one run after the other. The arrays end with one spare entry."""

    runs: slice
    lengths: np.ndarray
    times: np.ndarray
    fitness: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def count_up_to(self, bins: np.ndarray, size: int) -> np.ndarray:
        """For each run and each k < `size`, how many of its improvements have a bin of at most k."""
        runs = len(self.lengths)
        places = np.repeat(np.arange(runs) * (size + 1), self.lengths) + bins[:-1]
        return np.bincount(places, minlength=runs * (size + 1)).reshape(runs, size + 1)[:, :-1].cumsum(axis=1)


class Traces:
    """Reads the given runs of a cell, by default all that are finished."""

    def __init__(self, record: Record, sample: Sample, runs: slice = slice(None)) -> None:
        self.record, self.sample, self.run = record, sample, sample.run[runs]
        self.relative = sample.relative
        self.sign = -1.0 if self.relative else sample.sign
        """The factor between fitness and the values that curves give."""
        self.optimum = 0.0 if self.relative else sample.sign * sample.optimum
        self._origins = sample.optima[runs] if self.relative else np.zeros(len(self.run))
        rows = record.rows(sample.id, self.run)
        if (rows["trace_level"] == TRACE_LEVELS.index("none")).any():
            raise Untraced(f"{sample.cell} has runs without a trace. Run it again with trace=compact.")
        self.evaluations, self.solved = rows["evaluations"], rows["runtime"] < np.inf
        self.target = np.nan if sample.target is None or self.relative else sample.sign * sample.target
        self.last_target = np.inf
        """Some runs were stopped as solved at this fitness, so they say nothing of higher ones."""
        full, improvements = rows["trace_level"] == TRACE_LEVELS.index("full"), rows["improvements"]
        stored = np.where(full, improvements, np.minimum(improvements, _COMPACT_LENGTH))
        block_numbers = np.cumsum(stored + LEVELS) // BLOCK
        self._edges = [0, *(np.flatnonzero(np.diff(block_numbers)) + 1).tolist(), len(rows)]
        self._block = functools.lru_cache(maxsize=1)(self._read)

        self.end = float(self.evaluations.max(initial=1, where=self.evaluations < np.inf))
        """The last time at which anything happens."""
        self.first, self.last = np.full((2, len(rows)), np.nan)
        """Each run's first and last finite fitness."""
        self.thinned = np.zeros(len(rows), bool)
        """Which traces lack some of their run's improvements."""
        self.whole = True
        """Whether all values are whole numbers."""
        self.real = False
        """Whether some value is no multiple of 1/1024, as with a continuous function."""
        for block in self._blocks():
            self.thinned[block.runs] = block.lengths < improvements[block.runs]
            self._note_ranges(block)
        self._note_last_target(rows["runtime"])

    def values_of(self, fitness: np.ndarray) -> np.ndarray:
        """In the problem's own sign, or as distances. Adding zero turns −0.0 into 0.0."""
        return self.sign * fitness + 0.0

    def _note_ranges(self, block: TraceBlock) -> None:
        self.end, finite = np.fmax.reduce(block.times, initial=self.end), np.isfinite(block.fitness)
        values, some = np.where(finite, block.fitness, np.nan), block.lengths > 0
        self.first[block.runs][some] = np.fmin.reduceat(values, block.starts[some])
        self.last[block.runs][some] = np.fmax.reduceat(values, block.starts[some])
        fractions = (values - np.floor(values))[finite] * 1024
        self.whole = self.whole and not fractions.any()
        self.real = self.real or bool((fractions != np.floor(fractions)).any())

    def _note_last_target(self, runtime: np.ndarray) -> None:
        """It is the cell's `target`, or else the worst value at which the `tolerance` has stopped a run."""
        sample = self.sample
        stopped = (runtime == self.evaluations) & (self.evaluations < sample.budget)
        if sample.target is not None:
            stopped_at = sample.sign * (sample.target - self._origins[stopped])
        elif (self.evaluations > runtime).any():  # Runs went on once they were solved.
            return
        else:
            stopped_at = self.last[stopped & (self.last < self.optimum)]
        self.last_target = float(stopped_at.min(initial=np.inf))

    def _read(self, start: int, stop: int) -> TraceBlock:
        rows = self.record.rows(self.sample.id, self.run[start:stop], "trace")
        lengths, values = rows["trace_length"], rows["trace_value"]
        if self.relative:
            values = values - np.repeat(self._origins[start:stop], lengths)
        times, fitness = (np.append(each, np.nan) for each in (rows["trace_evaluations"], values))
        return TraceBlock(slice(start, stop), lengths, times, self.sample.sign * fitness)

    def _blocks(self) -> Iterator[TraceBlock]:
        return map(self._block, self._edges[:-1], self._edges[1:])

    def hitting_times(self, targets: np.ndarray) -> np.ndarray:
        """By run and target: the first evaluation with at least that fitness, or inf. `targets` ascend.

        Beyond `last_target` it is NaN.
        """
        result = np.empty((len(self.run), len(targets)))
        unknown, kept = targets > self.last_target, np.isin(targets, [*self.optimum - GAPS, self.target])
        for block in self._blocks():
            below = block.count_up_to(np.searchsorted(targets, block.fitness, "right"), len(targets))
            hit, at = below < block.lengths[:, None], block.starts[:, None] + below
            result[block.runs] = np.where(hit, block.times[at], np.inf)
            if self.thinned[block.runs].any():
                # A compact trace keeps a run's first value, and the first hit of its target, of each of the
                # fixed distances from the optimum, and of each value that is a multiple of its step.
                ends = self.first[block.runs].tolist(), self.last[block.runs].tolist()
                in_steps = targets / np.array(list(map(level_step, *ends)))[:, None]
                on_grid = kept | ((in_steps == np.floor(in_steps)) & (not self.relative))
                exact = on_grid | unknown | (below == 0) | ~hit | (block.fitness[at] == targets)
                self._require_exact(block, exact, "target", self.values_of(targets))
        result[:, unknown] = np.nan
        return result

    def best_fitness(self, budgets: np.ndarray) -> np.ndarray:
        """By run and budget: the best fitness within that many evaluations, or −inf. `budgets` ascend."""
        result = np.empty((len(self.run), len(budgets)))
        for block in self._blocks():
            within = block.count_up_to(np.searchsorted(budgets, block.times, "left"), len(budgets))
            at = block.starts[:, None] + within - 1
            result[block.runs] = np.where(within > 0, block.fitness[at], -np.inf)
            if self.thinned[block.runs].any():
                outside = (within == 0) | (within == block.lengths[:, None])
                exact = np.isin(np.floor(budgets), BUDGETS) | outside | (block.times[at] == budgets)
                self._require_exact(block, exact, "budget", budgets)
        return result

    def _require_exact(self, block: TraceBlock, exact: np.ndarray, what: str, points: np.ndarray) -> None:
        lost = points[~exact[self.thinned[block.runs]].all(axis=0)]
        if len(lost):
            raise Untraced(
                f"The compact traces of {self.sample.cell} are not exact at the {what} {lost[0]:.10g}. "
                f"Leave out {what}s= for points where they are, or run it again with trace=full."
            )


def is_real(group: list[Traces]) -> bool:
    """Whether progress is best seen as the distance to the optimum, on a logarithmic scale."""
    return bool(np.isfinite(group[0].optimum)) and any(traces.real for traces in group)


def has_unaligned_steps(group: list[Traces]) -> bool:
    """Whether the steps that thinned traces keep lie at other distances from the optimum in each run."""
    return group[0].relative and any(traces.thinned.any() for traces in group)


def usual_targets(group: list[Traces], run_on: bool, even: bool = False) -> np.ndarray:
    """Ascending fitness values at which all traces of these cells, on one problem, are exact.

    They are equal steps and distances 1, 2, 5, 10, ... from the optimum; if `even`, only one of the two.
    Unless runs go on after they are solved, the targets end where the solved runs do. The cells' own
    `target` is among them.
    """
    targets = _targets_over_the_range(group, run_on, even)
    if len(targets) and all(traces.target == group[0].target for traces in group):
        targets = np.union1d(targets, [group[0].target])
    wanted = targets <= min(traces.last_target for traces in group)
    if group[0].sample.is_about_front:
        wanted &= targets > 0  # Every trace begins with 0, before there is a population.
    return targets[wanted] if wanted.any() else targets[:1]


def _targets_over_the_range(group: list[Traces], run_on: bool, even: bool) -> np.ndarray:
    first, last = np.concatenate([(traces.first, traces.last) for traces in group], axis=1)
    solved = np.concatenate([traces.solved for traces in group])
    if np.isnan(first).all():
        return np.empty(0)
    low, high, optimum = float(np.nanmin(first)), float(np.nanmax(last)), group[0].optimum
    near = optimum - GAPS
    if is_real(group):
        top = high if run_on or not solved.any() else np.nanmin(last[solved])
        targets = near[(near >= low) & (near <= top)]
        return np.unique(targets) if len(targets) else np.array([low])
    if has_unaligned_steps(group):
        return np.unique([*near[(near >= low) & (GAPS >= 1)], high, optimum])
    whole = all(traces.whole for traces in group)
    step = max(level_step(low, high), 1.0 if whole else 0.0)
    levels = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    near = near[(near >= low) & (near <= high) & (GAPS >= 1) & (step > GAPS) & (not even)]
    aims_at_optimum = np.isfinite(optimum) and group[0].sample.target is None
    return np.unique([*levels, *near, high, *([optimum] if aims_at_optimum else [])])


def usual_budgets(group: list[Traces]) -> np.ndarray:
    """Budgets at which all traces of these cells are exact, up to the end of the longest run."""
    end = max(traces.end for traces in group)
    if end <= _EVERY_BUDGET and not any(traces.thinned.any() for traces in group):
        return np.arange(1.0, end + 1)
    return np.append(BUDGETS[: np.searchsorted(BUDGETS, end)], end)
