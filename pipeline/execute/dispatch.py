"""Keeps a pool's window full of batches, and passes on the rows that come back, until each run has one."""

import itertools
import math
import queue
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.execute.backlog import Backlog, Cause, Loss
from pipeline.execute.host import Sweep
from pipeline.execute.pieces import runs
from pipeline.execute.pool import Lost, Pool
from pipeline.execute.task import BatchTask, Update
from pipeline.experiment.work import RunRange, failed
from pipeline.messages import duration
from rsh.recording.rows import Rows

BATCHES_PER_SECOND = 200  # from all workers together; batches last longer where there would be more
SHORTEST_SLICE = 1.0  # seconds
LONG_WAIT = 10.0  # seconds between the updates of a batch that is inside one long run
SLOW_EVALUATION = 0.05  # seconds; a model-based run's faster ones are saved once a slice
LONG_RUN = 10.0  # seconds after which a run is named, if that is also five times the mean of its cell
STOP_WAIT = 1.0  # seconds that a stopped sweep waits for a further update
TICK = 0.2  # seconds between two looks at the state of the sweep
MAX_UNSAVED = 2**27  # bytes of rows that may wait to be saved, before no further batch is handed out


class Outbox:
    """Rows on their way from the dispatcher's thread to the thread that saves them."""

    def __init__(self) -> None:
        self._rows: queue.SimpleQueue[Rows] = queue.SimpleQueue()
        self._bytes_put = self._bytes_taken = 0  # Each thread changes only its own count.

    def put(self, rows: Rows) -> None:
        self._bytes_put += rows.nbytes
        self._rows.put(rows)

    def take(self, timeout: float) -> Rows | None:
        try:
            rows = self._rows.get(timeout=timeout)
        except queue.Empty:
            return None
        self._bytes_taken += rows.nbytes
        return rows

    def is_empty(self) -> bool:
        return self._rows.empty()

    def is_full(self) -> bool:
        return self._bytes_put - self._bytes_taken > MAX_UNSAVED


@dataclass
class _Out:
    """What is known of a batch that is out. Most send only one update, when they end."""

    held: list[RunRange]
    latest: Update | None = None
    deadline: float = math.inf  # of its worker's job
    long_run: tuple[int, float] | None = None  # the number of a run that outlasted the slice, and its start
    evaluations: Rows | None = None  # the latest that it has sent of an unfinished model-based run


class Dispatcher:
    """While `run` is at work, other threads may call `add` and `has_room`, and read the public attributes."""

    def __init__(self, pieces: Sequence[RunRange], pool: Pool, outbox: Outbox) -> None:
        self._pool, self._outbox = pool, outbox
        self._backlog = Backlog(pieces)
        if pool.shares_compiling:
            self._backlog.begin_with_each_pair()
        self._sweep = Sweep.of(pieces, pool.shares_python)
        self._out: dict[int, _Out] = {}
        self._histories: dict[tuple[int, int], np.ndarray] = {}  # of lost runs, by cell and run
        self._numbers = itertools.count()
        self._threads = 0  # when the window was last filled
        self._unfinished = self._backlog.waiting
        self.long_runs: list[str] = []
        self.is_compiling = False  # on any worker

    def run(self, is_stopped: Callable[[], bool]) -> None:
        """Hand out runs until stopped. Then break off all batches, and collect their rows."""
        try:
            ticked = time.monotonic()
            while not is_stopped():
                if not self._outbox.is_full():
                    self._fill_window()
                if self._receive(TICK / 4):
                    for _ in range(self._pool.inbox.qsize()):
                        self._receive(0)
                if time.monotonic() - ticked >= TICK:
                    self._pool.demand, self.long_runs = self._demand(), self._describe_long_runs()
                    self.is_compiling = self._is_any_compiling()
                    ticked = time.monotonic()
        finally:
            self.long_runs = self._describe_long_runs()
            for number in self._out:
                self._pool.release(number)
        while self._out and self._receive(STOP_WAIT, is_stopping=True):
            pass

    def add(self, pieces: list[RunRange]) -> None:
        """Queue further runs. This wakes `run`, also if there are none."""
        self._pool.inbox.put(pieces)

    def has_room(self) -> bool:
        """Whether all runs are handed out, so that workers will soon be idle."""
        return not self._backlog.waiting

    def _demand(self) -> int:
        """The workers that the runs left can keep busy. A batch that drags on needs only its own."""
        return self._unfinished - sum(runs(out.held) - 1 for out in self._out.values() if out.long_run)

    def _is_any_compiling(self) -> bool:
        """A batch whose worker is gone keeps its latest update until another worker begins it again."""
        updates = [out.latest for out in self._out.values() if out.latest]
        return self._pool.threads > 0 and any(update.is_compiling for update in updates)

    def _describe_long_runs(self) -> list[str]:
        """A description of each run that drags on, the longest first."""
        found, now = [], time.monotonic()
        for out in self._out.values():
            if out.held and out.long_run:
                cell, (run, start) = out.held[0].cell, out.long_run
                if now - start > max(LONG_RUN, 5 * self._backlog.usual_seconds(cell.id)):
                    found.append((start, f"{cell}, run {run} ({duration(now - start)})"))
        return [text for _, text in sorted(found)]

    def _slice(self) -> float:
        return max(SHORTEST_SLICE, self._threads / BATCHES_PER_SECOND)

    def _fill_window(self) -> None:
        before, self._threads, window = self._threads, self._pool.threads, self._pool.window()
        seconds, batches = self._slice(), list[BatchTask]()
        slow = max(SLOW_EVALUATION, self._threads / BATCHES_PER_SECOND)
        # Queued behind another, a first run would be compiled after it, and not beside it.
        while len(self._out) < (self._threads if self._backlog.has_first_runs() else window):
            lost = self._backlog.retry(for_new_worker=len(batches) < self._threads - before)
            retried = [self._with_latest_history(piece) for piece in lost]
            if not (pieces := retried or self._backlog.take(seconds, window)):
                break
            number, usual = next(self._numbers), self._backlog.usual_seconds(pieces[0].cell.id)
            wait = max(LONG_WAIT, seconds)
            batches.append(BatchTask(number, self._sweep, pieces, seconds, usual, wait, slow, bool(retried)))
            self._out[number] = _Out(pieces)
        self._pool.is_window_full = len(self._out) >= window
        if batches:
            self._pool.submit(batches)

    def _with_latest_history(self, piece: RunRange) -> RunRange:
        return replace(piece, history=self._histories.pop((piece.cell.id, piece.start), piece.history))

    def _receive(self, timeout: float, is_stopping: bool = False) -> bool:
        """Deal with one message, if one comes in time."""
        try:
            message = self._pool.inbox.get(timeout=timeout)
        except queue.Empty:
            return False
        if isinstance(message, Exception):
            raise message
        if isinstance(message, list):
            self._backlog.put(message)
            self._unfinished += runs(message)
        elif out := self._out.get(message.batch):
            if isinstance(message, Lost):
                cause = message.cause
            elif out.latest and out.latest.attempt != message.attempt:
                cause = self._pool.restart_cause  # Dask began it again, so it repeats runs that we have.
            else:
                self._accept(message, out)
                if not message.is_last:
                    return True
                cause = Cause.CANCELLED
            del self._out[message.batch]
            self._pool.release(message.batch)
            if out.held and not is_stopping:
                self._lose(out, cause)
        return True

    def _accept(self, update: Update, out: _Out) -> None:
        now = time.monotonic()
        out.latest, out.held, out.deadline = update, update.held, now + update.deadline_in
        # A run that is younger than the slice may give way to the next without an update.
        run, age = update.under_way or (0, 0.0)
        out.long_run = (run, now - age) if age >= self._slice() else None
        for timing in update.timings:
            self._backlog.learn(*timing)
        self._backlog.put(update.returned)
        if update.rows is not None:
            self._deliver(update.rows)
        if update.evaluations is not None:
            self._deliver(update.evaluations)
            out.evaluations = update.evaluations
        if update.error:
            raise update.error

    def _lose(self, out: _Out, cause: Cause) -> None:
        if (row := out.evaluations) is not None:
            self._histories[int(row["cell"][0]), int(row["run"][0])] = row["history_numbers"]
        loss = Loss(
            Cause.WALL_TIME if time.monotonic() >= out.deadline else cause,
            had_begun=out.latest is not None,
            run=out.long_run[0] if out.long_run else None,
            had_whole_job=out.latest is not None and out.latest.has_whole_job,
            advanced=out.evaluations is not None,
        )
        if run := self._backlog.lose(out.held, loss):
            self._deliver(failed(run, loss.cause.value))

    def _deliver(self, rows: Rows) -> None:
        self._outbox.put(rows)
        self._unfinished -= rows.count
