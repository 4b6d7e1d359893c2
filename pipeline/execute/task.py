"""The task that Dask schedules: one batch of runs, and what it tells the driver."""

import functools
import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.errors import Aborted, BadInput
from pipeline.execute.host import Host, RunThread, Sweep
from pipeline.execute.pieces import groups, runs, tail
from pipeline.experiment.work import RunRange, failed, perform
from rsh.recording.rows import Rows

POLL = 0.1  # seconds between looks at whether the task is cancelled
HALT_WAIT = 0.5  # seconds that a halted run gets to end, before the batch's last update is made without it
ABANDON = 60.0  # seconds after which a halted run counts as hanging, and the process is used beside it


@dataclass(frozen=True)
class BatchTask:
    number: int
    sweep: Sweep
    pieces: list[RunRange]
    seconds: float  # after which it begins no further run
    usual_seconds: float  # that a run of its first cell takes; 0 if unknown
    update_seconds: float  # between updates while a run drags on
    slow_evaluation: float  # seconds; a model-based run sends a slower one at once
    is_retry: bool


class PieceTiming(NamedTuple):
    cell: int
    runs: int
    seconds: float  # of these runs together
    overhead: float  # seconds besides, mostly for setting the cell up


@dataclass
class Update:
    """What happened since the previous update. Each run that was held is in `rows`, `returned` or `held`."""

    batch: int
    attempt: str  # Dask may begin a task again on another worker
    has_whole_job: bool  # the batch began when its worker's job did
    deadline_in: float = math.inf  # seconds until that job's wall time ends
    rows: Rows | None = None
    timings: list[PieceTiming] = field(default_factory=list)
    evaluations: Rows | None = None  # all those so far of an unfinished model-based run
    returned: list[RunRange] = field(default_factory=list)  # not begun
    held: list[RunRange] = field(default_factory=list)  # under way or, in the last update, broken off
    under_way: tuple[int, float] | None = None  # the number of the current run, and its seconds so far
    is_compiling: bool = False
    error: Exception | None = None  # ends the sweep
    is_last: bool = False


@dataclass
class Lifetime:
    """Of this worker, by `time.monotonic`. Only workers in our own batch jobs have an end."""

    start: float = 0.0
    end: float = math.inf
    is_replacement: bool = False  # of a worker that died within the same job
    is_told_to_end: bool = False

    def used_share(self) -> float:
        return (time.monotonic() - self.start) / (self.end - self.start)

    def has_whole_job(self) -> bool:
        """Whether no worker would have noticeably more time for a run that begins now."""
        return not self.is_replacement and (self.used_share() < 0.05 or time.monotonic() < self.start + 2)

    def is_over(self) -> bool:
        return self.is_told_to_end or time.monotonic() >= self.end


lifetime = Lifetime()


def do_batch(
    batch: BatchTask, host: Host, send: Callable[[Update], None], is_cancelled: Callable[[], bool]
) -> Update:
    """Do a batch and return its last update. If it lasts too long, earlier ones go to `send`."""
    attempt, now = _Attempt(batch), time.monotonic()
    if now + batch.usual_seconds > lifetime.end and not lifetime.has_whole_job():
        lifetime.end = now  # The run would be cut off, so this worker makes way for a new job.
    with host.run_thread(batch.sweep, timeout=batch.seconds) as thread:
        if thread and not lifetime.is_over():
            attempt.carry_out(thread, send, lambda: is_cancelled() or lifetime.is_over())
        last = attempt.update(is_last=True)
        if is_cancelled():
            send(last)  # Dask discards the result of a cancelled task.
            # Until the user's function returns, it shares the working directory and the global generators.
            attempt.join(ABANDON)
    if is_cancelled():
        host.release(batch.sweep.id)
    return last


class _Attempt:
    """The runs are done in a second thread, so that the task can answer whatever they do."""

    def __init__(self, batch: BatchTask) -> None:
        self._batch = batch
        self._blank_update = functools.partial(
            Update, batch.number, uuid.uuid4().hex, lifetime.has_whole_job()
        )
        self._waiting = deque(batch.pieces)  # not begun
        self._held: list[RunRange] = []
        self._rows: list[Rows] = []
        self._next = self._blank_update()  # filled in until it is sent
        self._lock, self._finished = threading.Lock(), threading.Event()
        self._wake = threading.Event()  # set at the end, and after a slow evaluation
        self._thread: RunThread | None = None
        self._last_evaluation = time.monotonic()

    def carry_out(self, thread: RunThread, send: Callable[[Update], None], stop: Callable[[], bool]) -> None:
        batch, self._thread = self._batch, thread
        if batch.is_retry:  # A crash counts against these runs only if the driver knows that they began.
            send(self._blank_update(lifetime.end - time.monotonic(), held=batch.pieces))
            time.sleep(0.05)  # Dask sends it within milliseconds, from another thread.
        self._held = [self._waiting.popleft()]
        thread.control.report = self._note_evaluations
        thread.start(lambda: self._work(thread))
        first_pause = 1.25 * batch.seconds
        sent, pause, was_compiling = time.monotonic(), first_pause, False
        while not stop():
            is_urgent = self._wake.wait(POLL)
            self._wake.clear()
            if self._finished.is_set():
                return
            silence = time.monotonic() - sent
            is_due = silence > (pause if self._next.evaluations is None else batch.seconds)
            if is_urgent or is_due or thread.is_compiling != was_compiling:
                send(update := self.update())
                # The slice begins anew after compiling, so that a run which then drags on is reported early.
                sent, pause = time.monotonic(), first_pause if was_compiling else batch.update_seconds
                was_compiling = update.is_compiling
        thread.halt()
        self._finished.wait(HALT_WAIT)

    def join(self, timeout: float) -> None:
        if self._thread:
            self._finished.wait(timeout)

    def update(self, is_last: bool = False) -> Update:
        """Hand over what has finished, and give back what has not begun."""
        with self._lock:
            update, self._next = self._next, self._blank_update()
            update.returned, update.held, update.is_last = list(self._waiting), self._held, is_last
            update.rows = Rows.concat(self._rows) if self._rows else None
            self._waiting, self._rows = deque(), []
            update.under_way = self._thread.control.under_way() if self._thread else None
            update.is_compiling = bool(self._thread and self._thread.is_compiling)
            update.deadline_in = lifetime.end - time.monotonic()
            return update

    def _work(self, thread: RunThread) -> None:
        deadline = time.monotonic() + self._batch.seconds
        while self._held and not thread.is_halted:
            (piece,), began = self._held, time.monotonic()
            rows, rest, error = _perform(piece, max(0.0, deadline - began), thread)
            with self._lock:
                self._next.error = error
                if rows is not None and rows.count:
                    self._rows.append(rows)
                    seconds = float(rows.seconds.sum())
                    overhead = time.monotonic() - began - seconds
                    self._next.timings.append(PieceTiming(piece.cell.id, rows.count, seconds, overhead))
                if thread.is_halted and rest:
                    self._held = rest
                else:
                    self._next.evaluations = None
                    self._waiting.extendleft(reversed(rest))
                    goes_on = not (error or thread.is_halted) and time.monotonic() < deadline
                    self._held = [self._waiting.popleft()] if goes_on and self._waiting else []
        self._finished.set()
        self._wake.set()

    def _note_evaluations(self, rows: Rows) -> None:
        with self._lock:
            self._next.evaluations = rows
        before, self._last_evaluation = self._last_evaluation, time.monotonic()
        if self._last_evaluation - before > self._batch.slow_evaluation:
            self._wake.set()


def _perform(
    piece: RunRange, seconds: float, thread: RunThread
) -> tuple[Rows | None, list[RunRange], Exception | None]:
    """The runs that finished, the rest, and an error that ends the sweep."""
    try:
        rows = perform(piece, seconds, thread.control)
    except (Aborted, BadInput) as error:
        return None, [piece], error
    except BaseException as error:  # such as MemoryError
        if runs([piece]) > 1:
            return None, [half for (half,) in groups([piece], (runs([piece]) + 1) // 2)], None
        rows = failed(piece, f"{type(error).__name__}: {error}")
    return rows, tail(piece, rows.count), None
