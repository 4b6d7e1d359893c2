"""The one writer of a result folder. It buffers rows, and keeps `record.zarr` and `runs.zarr` fresh."""

import time
from collections.abc import Collection
from pathlib import Path

import numpy as np

from pipeline.experiment.manifest import Manifest
from pipeline.messages import say
from pipeline.provenance import command_line
from pipeline.store import cube, sweep_file
from pipeline.store.activity import Activity
from pipeline.store.column import ignore_specification_warnings
from pipeline.store.cube import Cube
from pipeline.store.files import writing
from pipeline.store.ledger import Ledger
from pipeline.store.manifest_file import load_manifest, to_json, with_noted_files
from pipeline.store.record import Appender, Record
from pipeline.store.rewriting import keep_runs
from rsh.recording.rows import Rows, Status

_FLUSH_SECONDS, _FLUSH_BYTES = 2.0, 2**26
_REFRESH_SECONDS, _REFRESH_SHARE = 5.0, 0.05
# To spare a shared file system, both intervals grow in proportion to the sweep's age between these two ages.
# A flush then comes after 5% of the age, and at least once a minute.
_YOUNG_SECONDS, _OLD_SECONDS = 40.0, 1200.0


def read_ledger(folder: Path, manifest: Manifest) -> Ledger:
    return Ledger(manifest.requests, manifest.rules, Record(folder))


class Writer:
    """Saves `manifest` and takes rows for its cells. Hold the folder's lock, and call `close` at the end.

    If the ledger ignores some cells, their stored runs are to be replaced. Then nothing is written before the
    first row comes in or `begin` is called, so that a command which gets no further costs no runs.
    """

    def __init__(self, folder: Path, manifest: Manifest, ledger: Ledger) -> None:
        self.folder, self.ledger, self.cube = folder, ledger, Cube(manifest, ledger)
        self.received = self.finished = self.failed = self._reported = 0
        self._buffer: list[Rows] = []
        self._buffered = 0
        self._work = 0.0
        self._started = time.monotonic()
        self._flush_due = self._refresh_due = self._started + _FLUSH_SECONDS
        self._stale, self._warned, self._activity = True, False, Activity()
        self.has_begun = False
        ignore_specification_warnings()  # A thread that compiles would undo it if it came only later.
        with writing(folder):
            self._record = Appender(folder)
        if not ledger.ignored:
            self.begin()

    def begin(self) -> None:
        """Give the folder the manifest, and take out the runs that are to be replaced."""
        if self.has_begun:
            return
        folder, manifest = self.folder, self.cube.manifest
        if self.ledger.ignored:
            keep_runs(folder, manifest, manifest.requests.keys() - self.ledger.ignored)
            self.ledger.follow(Record(folder))
        with writing(folder):
            self._record.save_manifest(to_json(manifest))
            sweep_file.write(folder, manifest)
        self.has_begun = True

    def save_commands(self) -> None:
        """In place of `begin`: the folder learns of the manifest's commands, and of nothing else."""
        stored = load_manifest(self.folder)
        stored.commands = self.cube.manifest.commands
        with writing(self.folder):
            self._record.save_manifest(to_json(stored))

    def add(self, rows: Rows) -> None:
        self.begin()
        self.received += len(rows)
        self.finished += rows.count
        self.failed += int(np.count_nonzero(rows["status"] == Status.FAILED))
        self._work += rows.seconds.sum()
        self._buffer.append(self.ledger.add(rows))
        self._buffered += rows.nbytes
        if self._buffered > _FLUSH_BYTES:
            self.flush()

    def save_requests(self, cells: Collection[int]) -> None:
        """Call this when the ledger's requests for these cells were raised, before their new runs come in."""
        self.begin()
        manifest = self.cube.manifest
        manifest.requests |= {id: self.ledger.requests[id] for id in cells}
        with writing(self.folder):
            self._record.save_manifest(to_json(manifest))
        self.cube, self._stale = Cube(manifest, self.ledger), True

    def tick(self, long_runs: list[str]) -> None:
        """Call this often while the sweep runs. `long_runs` describes the runs that drag on."""
        with writing(self.folder):  # This also notices a lost lock when there is nothing to write.
            has_news = self.received > self._reported or long_runs != self._activity.long_runs
            if has_news and time.monotonic() >= self._flush_due:
                self.flush()
                self._report_activity(long_runs)
                self._flush_due = time.monotonic() + _FLUSH_SECONDS * self._slowdown()
        # The dataset must not show runs that a crash would take from the record.
        if self.has_begun and self._stale and not self._buffer and time.monotonic() >= self._refresh_due:
            failure = self._refresh()
            if failure and not self._warned:
                say(f"Warning: {failure}. The sweep goes on and stores its runs, and will try again.")
                self._warned = True

    def flush(self) -> None:
        if self._buffer:
            with writing(self.folder):
                self._record.append(Rows.concat(self._buffer))
                self._buffer, self._buffered, self._stale = [], 0, True

    def close(self) -> None:
        if not self.has_begun:
            return
        self.flush()
        manifest = with_noted_files(self.folder, self.cube.manifest)
        # The cells must name the files that runs have read.
        if manifest.digests != self.cube.manifest.digests:
            self.cube, self._stale = Cube(manifest, self.ledger), True
        if self._stale and (failure := self._refresh()):
            command = command_line(["report", self.folder])
            say(
                f"Warning: {failure}, so it is out of date. The runs are stored. Bring it up to date with: "
                f"{command}"
            )

    def _slowdown(self) -> float:
        """How many times longer the intervals are now than at the start."""
        age = time.monotonic() - self._started
        return min(max(age, _YOUNG_SECONDS), _OLD_SECONDS) / _YOUNG_SECONDS

    def _report_activity(self, long_runs: list[str]) -> None:
        age = time.monotonic() - self._started
        self._activity = Activity(self.finished / age, float(self._work / age), long_runs)
        self._activity.save(self.folder)
        self._reported = self.received

    def _refresh(self) -> str:
        """Bring `runs.zarr` up to the record. Returns why that failed, which costs no runs, or else ''."""
        start, failure = time.monotonic(), ""
        with writing(self.folder):
            try:
                self.cube.write(self.folder)
                self._stale = False
            except (OSError, MemoryError) as error:
                reason = getattr(error, "strerror", None) or type(error).__name__
                failure = f"Cannot write {self.folder / cube.NAME} ({reason})"
        now = time.monotonic()
        self._refresh_due = now + max(_REFRESH_SECONDS * self._slowdown(), (now - start) / _REFRESH_SHARE)
        return failure
