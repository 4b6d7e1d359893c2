"""What a cell's runs have stored of one observed quantity, read block by block."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.analysis.cells import Sample
from pipeline.store.record import Record
from rsh.recording.grids import MOST_KEYS, bin_of
from rsh.recording.rows import DRIFT, OVER_EVALUATIONS, OVER_FITNESS, Rows, Status

FITNESS = "fitness"
BLOCK = 2**20
"""About this many entries are read at a time."""
_TRIAL_RUNS = 256
_COLUMNS = ("level", "key", "count", "sum", "squares")
_ROUNDING = 1e-11


class Entries(NamedTuple):
    """One table of some consecutive runs. `run` gives each entry's run, counted from the first of these."""

    runs: slice
    run: np.ndarray
    level: np.ndarray
    key: np.ndarray
    generations: np.ndarray
    sum: np.ndarray
    squares: np.ndarray


class Bins:
    """The bins into which the tables of all runs fit, given the ascending keys that occur at `level`.

    A parameter that is multiplied and divided comes back to its values with rounding errors. So keys that
    differ by no more than these share a bin, which is named after the shortest. Whole numbers stay apart.
    """

    def __init__(self, found: np.ndarray, level: int) -> None:
        is_whole = found == np.floor(found)
        is_near = np.isclose(found[1:], found[:-1], rtol=_ROUNDING, atol=0) & ~(is_whole[1:] & is_whole[:-1])
        groups = np.split(found, np.flatnonzero(~is_near) + 1) if len(found) else []
        self.level, self._lowest = level, np.array([group[0] for group in groups])
        self.keys = np.array([min(group, key=lambda key: len(repr(key))) for group in groups])
        far_ends = (np.abs(self.keys).view(np.int64) + (1 << level)).view(np.float64)
        self.widths = np.where((level > 0) & (self.keys != 0), far_ends - np.abs(self.keys), 0.0)
        """How far each bin reaches from its key, away from zero; 0 if nothing is binned."""

    def index(self, keys: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._lowest, bin_of(keys, self.level), "right") - 1


def observed_names(record: Record, sample: Sample, runs: slice = slice(None)) -> list[str]:
    """The quantities that some of these runs have stored."""
    return list(dict.fromkeys(_quantities(record, sample, runs)["quantity_name"].tolist()))


def _quantities(record: Record, sample: Sample, runs: slice) -> Rows:
    """A failed run is left out, as nothing says from when on it went wrong."""
    return record.rows(sample.id, sample.run[sample.status != Status.FAILED][runs], "quantity")


class CellObservations:
    """The given runs of a cell, by default all, as far as they have stored the quantity `name`."""

    def __init__(self, record: Record, sample: Sample, name: str, runs: slice = slice(None)) -> None:
        self.record, self.sample, self.name = record, sample, name
        rows = _quantities(record, sample, runs)
        lengths = rows["quantity_length"]
        entries = np.flatnonzero(rows["quantity_name"] == name)
        chosen = np.repeat(np.arange(len(rows)), lengths)[entries]
        self.run, self.evaluations = rows["run"][chosen], rows["evaluations"][chosen]
        self.generations, self.runtime = rows["generations"][chosen], rows["runtime"][chosen]
        self.origins = rows["quantity_origin"][entries]
        """What each run counts its keys of fitness from."""
        self._quantity = entries - (np.cumsum(lengths) - lengths)[chosen]
        self._latest_block: tuple[slice, Rows] | None = None

    @property
    def end(self) -> float:
        """The evaluations of the longest run."""
        return float(self.evaluations.max(initial=1, where=self.evaluations < np.inf))

    @property
    def fitness_factor(self) -> float:
        """What turns a change of the value into a change of the fitness as it is given."""
        return -self.sample.sign if self.sample.relative else 1.0

    def fitness_of(self, keys: np.ndarray) -> np.ndarray:
        """The values that keys of fitness stand for, or their distances if the sample is `relative`."""
        return self.fitness_factor * keys + (0.0 if self.sample.relative else self.origins[0])

    def blocks(self, table: int) -> Iterator[Entries]:
        for start in range(0, len(self.run), self._runs_per_block):
            runs = slice(start, min(start + self._runs_per_block, len(self.run)))
            rows = self._rows(runs)
            run = np.repeat(np.arange(len(rows)), rows["observed_length"])
            wanted = np.flatnonzero(
                (rows["observed_table"] == table) & (rows["observed_quantity"] == self._quantity[runs][run])
            )
            level, key, *sums = (rows[f"observed_{name}"][wanted] for name in _COLUMNS)
            has_keys_of_fitness = table == OVER_FITNESS or (table == DRIFT and self.name == FITNESS)
            if has_keys_of_fitness and not self.sample.relative:
                # Origins differ if the optimum is known for only some of the instances.
                key += self.origins[runs][run[wanted]] - self.origins[0]
            yield Entries(runs, run[wanted], level, key, *sums)

    def bins(self, table: int) -> Bins:
        """The finest bins that each run's table allows, and of which there are at most `MOST_KEYS`."""
        keys, level = np.empty(0), 0
        for block in self.blocks(table):
            level = max(level, int(block.level.max(initial=0)))
            keys = np.unique(bin_of(np.append(keys, block.key), level))
            while len(keys) > MOST_KEYS:
                level += 1
                keys = np.unique(bin_of(keys, level))
        return Bins(keys, level)

    def values_at(self, budgets: np.ndarray) -> np.ndarray:
        """By run and budget: the latest value observed, or NaN. `budgets` ascend, and lie on the grid."""
        values = np.empty((len(self.run), len(budgets)))
        for block in self.blocks(OVER_EVALUATIONS):
            latest = np.full((block.runs.stop - block.runs.start, len(budgets) + 1), -1)
            np.maximum.at(latest, (block.run, np.searchsorted(budgets, block.key)), np.arange(len(block.key)))
            latest = np.maximum.accumulate(latest[:, :-1], axis=1)
            values[block.runs] = np.append(self._values_in(block), np.nan)[latest]
        return values

    def first_values(self) -> tuple[np.ndarray, np.ndarray]:
        """For each run, the evaluations before its first observation and the value then; or else NaN."""
        times, values = np.full((2, len(self.run)), np.nan)
        for block in self.blocks(OVER_EVALUATIONS):
            runs, first = np.unique(block.run, return_index=True)
            times[block.runs][runs] = block.key[first]
            values[block.runs][runs] = self._values_in(block)[first]
        return times, values

    def _values_in(self, block: Entries) -> np.ndarray:
        if self.sample.relative and self.name == FITNESS:
            return self.fitness_of(block.sum - self.origins[block.runs][block.run])
        return block.sum

    @functools.cached_property
    def _runs_per_block(self) -> int:
        """The runs of a cell are alike, so the first few tell how many entries a run has."""
        lengths = self._rows(slice(0, min(_TRIAL_RUNS, len(self.run))))["observed_length"]
        return max(_TRIAL_RUNS, int(BLOCK / (lengths.mean() + 16))) if len(lengths) else 1

    def _rows(self, runs: slice) -> Rows:
        """Most cells are a single block, which is then read only once."""
        if self._latest_block is None or self._latest_block[0] != runs:
            self._latest_block = runs, self.record.rows(self.sample.id, self.run[runs], "observed")
        return self._latest_block[1]
