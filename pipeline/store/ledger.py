"""The current result of every run, in memory: the record with later rows in place of earlier ones."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Set

import numpy as np

from pipeline.config.rules import Rules
from pipeline.experiment.manifest import CellRequest
from pipeline.store.record import Record
from rsh.recording.rows import PER_RUN, TRACE_LEVELS, Rows, Status, is_result, was_cut_off

VALUES = ("status", "runtime", "evaluations", "best", "seconds", "generations", "run_optimum")


class Ledger:
    """Run r of the i-th of the sorted `cells` has slot `starts[i] + r`. The last slot stays empty."""

    def __init__(
        self,
        requests: Mapping[int, CellRequest],
        rules: Rules,
        record: Record,
        ignored: Set[int] = frozenset(),
    ) -> None:
        """The stored runs of the `ignored` cells are about to go, and count as not done."""
        record.verify(quick=True)
        self.ignored = ignored
        self.cells = np.array(sorted(requests), np.int64)
        self.requests, self._record, self._run_on = requests, record, rules.until == "budget"
        by_cell = [requests[cell] for cell in self.cells.tolist()]
        self.starts = np.cumsum([0, *(request.runs for request in by_cell)])
        self._budgets = np.array([request.budget for request in by_cell], float)
        self._levels = np.array([TRACE_LEVELS.index(request.trace) for request in by_cell], np.int8)
        self._observed = np.array([len(request.observe) for request in by_cell], np.int64)
        size = self.starts[-1] + 1
        self.values = {
            name: np.full(size, 0 if name == "status" else np.nan, PER_RUN[name]) for name in VALUES
        }
        self.done = np.zeros(size, bool)
        """Whether a slot has what was requested. A failed run, or one with too low a budget, has not."""
        self._outdated = np.zeros(size, bool)
        """Whether a slot's run was cut off by a lower budget than its cell has now."""
        for read in record.row_chunks():
            self._enter(read)

    def slots(self, cell: int) -> slice:
        i = np.searchsorted(self.cells, cell)
        return slice(self.starts[i], self.starts[i + 1])

    def raise_requests(self, raised: Mapping[int, CellRequest]) -> None:
        """Add empty slots to some cells. Their new requests differ only in wanting more runs."""
        if not raised:
            return
        self.requests, old = {**self.requests, **raised}, np.diff(self.starts)
        self.starts = np.cumsum([0, *(self.requests[cell].runs for cell in self.cells.tolist())])
        lengths = np.column_stack([old, np.diff(self.starts) - old]).ravel()
        is_old = np.append(np.repeat(np.tile([True, False], len(old)), lengths), True)

        def widened(values: np.ndarray, empty: float) -> np.ndarray:
            wider = np.full(len(is_old), empty, values.dtype)
            wider[is_old] = values
            return wider

        self.done, self._outdated = widened(self.done, False), widened(self._outdated, False)
        for name, values in self.values.items():
            self.values[name] = widened(values, values[-1])

    def follow(self, record: Record) -> None:
        """Go on with a record that has the same runs, but no longer those of the `ignored` cells."""
        self._record, self.ignored = record, frozenset()
        vars(self).pop("_stored_histories", None)

    def add(self, rows: Rows) -> Rows:
        """Enter new rows, and return them as the record must store them.

        A failed rerun must not hide the solved run before it, so its row is stored without a status.
        """
        failed = rows["status"] == Status.FAILED
        if failed.any() and not self._run_on:
            solved = self.values["status"][self._place(rows["cell"], rows["run"])[1]] == Status.SOLVED
            rows = rows.replace(status=np.where(failed & solved, Status.PENDING, rows["status"]))
        self._enter(rows.__getitem__)
        return rows

    def missing(self, cell: int, runs: int) -> Iterator[tuple[int, int]]:
        """The ranges of runs to do: of the first `runs`, and later ones that a raised request has outdated.

        A run with a history begins a range.
        """
        todo = ~self.done[self.slots(cell)]
        todo[runs:] &= is_result(self.values["status"][self.slots(cell)][runs:])
        edges = np.flatnonzero(np.diff(todo, prepend=False, append=False)).tolist()
        resumable = sorted(self._stored_histories.get(cell, ()))
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            cuts = [start, *(run for run in resumable if start < run < stop), stop]
            yield from itertools.pairwise(cuts)

    def history(self, cell: int, run: int) -> np.ndarray | None:
        """The evaluations that a model-based run had made when the record was read, if any."""
        position = self._stored_histories.get(cell, {}).get(run)
        return (
            None
            if position is None
            else self._record.take(np.array([position]), "history")["history_numbers"]
        )

    def has_results(self, cell: int) -> bool:
        return cell in self._stored_histories or bool(
            is_result(self.values["status"][self.slots(cell)]).any()
        )

    def unbroken_runs(self) -> np.ndarray:
        """For each cell, the length of its unbroken sequence of finished runs from number 0.

        A run that was cut off at a lower budget than the cell has now is not finished.
        """
        pending = self.values["status"] == Status.PENDING
        pending |= self._outdated
        starts, stops = self.starts[:-1], self.starts[1:]
        # Only the slots at which a gap begins are listed, since most of a new sweep is one gap.
        gaps = np.append(np.flatnonzero(pending[1:] > pending[:-1]) + 1, len(pending))
        return np.where(pending[starts], 0, np.minimum(gaps[np.searchsorted(gaps, starts)], stops) - starts)

    @functools.cached_property
    def _stored_histories(self) -> dict[int, dict[int, int]]:
        """By cell and run, the position of the longest history in the record."""
        found: dict[int, dict[int, int]] = {}
        if self._record.arrays and self._record.arrays["history_numbers"].size:
            lengths, cells, runs = (self._record.column(name) for name in ("history_length", "cell", "run"))
            positions = np.flatnonzero((lengths > 0) & ~np.isin(cells, list(self.ignored)))
            for position in positions[np.argsort(lengths[positions], kind="stable")].tolist():
                found.setdefault(int(cells[position]), {})[int(runs[position])] = position
        return found

    def _place(self, cells: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cell number and slot. Rows that no request covers get the empty slot."""
        i = np.searchsorted(self.cells, cells).clip(max=len(self.cells) - 1)
        slots = self.starts[i] + runs
        slots[(self.cells[i] != cells) | (slots >= self.starts[i + 1])] = self.starts[-1]
        return i, slots

    def _enter(self, column: Callable[[str], np.ndarray]) -> None:
        """Enter the rows whose columns this function reads. Of two for one slot, NumPy assigns the last."""
        status = column("status")
        if not len(status) or not len(self.cells):
            return
        i, slots = self._place(column("cell"), column("run"))
        slots[status == Status.PENDING] = self.starts[-1]
        if self.ignored:
            slots[np.isin(column("cell"), list(self.ignored))] = self.starts[-1]
        budget = column("budget")
        budget_was_lower = budget < self._budgets[i]
        budget_was_lower &= was_cut_off(status, column("evaluations"), budget, self._run_on)
        lacks_trace = column("trace_level") < self._levels[i]
        if lacks_trace.any():
            lacks_trace &= column("trace_length") < column("improvements")
        is_complete = ~budget_was_lower & ~lacks_trace
        if self._observed.any():
            is_complete &= column("quantity_length") >= self._observed[i]
        self._outdated[slots] = budget_was_lower
        self.done[slots] = (status != Status.FAILED) & is_complete
        for name, values in self.values.items():
            values[slots] = column(name)
            values[-1] = 0 if name == "status" else np.nan
