"""Stored runs with all their improvements. Where the trace was thinned, the run is done again."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeline.config.rules import Rules
from pipeline.errors import BadInput
from pipeline.experiment import changed_streams
from pipeline.experiment.cell import Cell
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.rerun import first_difference, run_interruptibly
from pipeline.experiment.seeds import Stretch
from pipeline.experiment.work import make_runner
from pipeline.ioh import INSTANCE_NOTE
from pipeline.store.record import Record
from rsh.recording.rows import PER_RUN, Rows

_BATCH = 2**21
"""About this many numbers are in memory at a time."""


class FullTrace(NamedTuple):
    times: np.ndarray
    values: np.ndarray
    point: np.ndarray
    """The best one; empty if there is none."""
    evaluations: float
    runtime: float
    optimum: float
    """That of the run's instance; NaN if it is unknown or was not stored."""
    imported_instance: int
    imported_key: int


class Replayer:
    def __init__(self, record: Record, manifest: Manifest) -> None:
        self.record, self.manifest, self.replayed = record, manifest, 0

    def runs(self, cell: Cell, stretch: Stretch) -> Iterator[FullTrace]:
        numbers, rules = (
            np.arange(stretch.start, stretch.stop),
            replace(self.manifest.rules, seed=stretch.seed),
        )
        batches = np.cumsum(self.record.rows(cell.id, numbers)["improvements"] + cell.n) // _BATCH
        for batch in np.split(numbers, np.flatnonzero(np.diff(batches)) + 1):
            stored = self.record.rows(cell.id, batch, "trace", "bits", "numbers", "history", "note")
            stored["run"][:] -= stretch.offset
            runs = _unpack(stored, cell.n)
            thinned = np.flatnonzero(stored["trace_length"] < stored["improvements"])
            for i, run in zip(thinned, self._replay(cell, rules, stored, thinned), strict=True):
                runs[i] = run
            self.replayed += len(thinned)
            yield from runs

    def _replay(self, cell: Cell, rules: Rules, stored: Rows, chosen: np.ndarray) -> Iterator[FullTrace]:
        """A model-based run gets its stored history, so that a costly objective is not called again."""
        histories = stored.split("history_numbers") if len(stored["history_numbers"]) else None
        for budget, same_budget in itertools.groupby(chosen.tolist(), stored["budget"].__getitem__):
            try:
                runner = make_runner(
                    cell, rules, self.manifest.requests[cell.id].engine, float(budget), "full"
                )
            except (Exception, SystemExit) as error:
                raise BadInput(_refusal(cell, f"it cannot be set up. {error}")) from error
            places = np.array(list(same_budget))
            apart = (np.diff(places) > 1) | bool(histories)
            for span in np.split(places, np.flatnonzero(apart) + 1):
                first, known = int(stored["run"][span[0]]), histories[span[0]] if histories else None
                before = Rows(len(span), **{name: stored[name][span] for name in PER_RUN})
                if reason := changed_streams.obstacle(cell, before, runner.algorithm.stream_version):
                    raise BadInput(_refusal(cell, reason))
                rows = run_interruptibly(runner, first, first + len(span), known)
                if difference := first_difference(rows, before):
                    raise BadInput(_refusal(cell, difference))
                yield from _unpack(rows, cell.n)


def replay_seconds(record: Record) -> float:
    """An estimate, which also counts runs that were since done again."""
    return record.column("seconds")[record.column("trace_length") < record.column("improvements")].sum()


def _unpack(rows: Rows, n: int) -> list[FullTrace]:
    points = [
        np.unpackbits(bits, count=n, bitorder="little") if len(bits) else numbers
        for bits, numbers in zip(rows.split("best_bits"), rows.split("best_numbers"), strict=True)
    ]
    traces = rows.split("trace_evaluations"), rows.split("trace_value")
    numbers = (rows[name].tolist() for name in ("evaluations", "runtime", "run_optimum"))
    return list(
        map(FullTrace, *traces, points, *numbers, _imported_instances(rows), rows["run_key"].tolist())
    )


def _imported_instances(rows: Rows) -> list[int]:
    """An import notes only the numbers other than 1."""
    is_instance = rows["note_name"] == INSTANCE_NOTE
    owners = np.repeat(np.arange(len(rows)), rows["note_length"])[is_instance]
    found = dict(zip(owners.tolist(), map(int, rows["note_text"][is_instance]), strict=True))
    return [found.get(i, 1) for i in range(len(rows))]


def _refusal(cell: Cell, reason: str) -> str:
    return (
        f"Cannot export {cell}. The format needs every improvement, so its runs must be replayed, but "
        f"{reason.rstrip('.')}. Export with the code and versions that made them, "
        "or run the sweep anew with trace=full."
    )
