"""`execute` does a sweep's missing runs on a cluster and hands their rows to a sink."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pipeline.config.cluster import ClusterSettings
from pipeline.execute.dispatch import TICK, Dispatcher, Outbox
from pipeline.execute.local import local_pool
from pipeline.execute.pieces import runs
from pipeline.execute.pool import Pool, SerialPool
from pipeline.execute.progress import Progress
from pipeline.experiment.edits import check_noted_files
from pipeline.experiment.work import RunRange
from rsh.recording.rows import Rows

if TYPE_CHECKING:
    from distributed import Client

_FURTHER_SHARE = 0.1
"""While workers are busy, asking for further runs takes at most this share of the driver's time."""


class Sink(Protocol):
    def add(self, rows: Rows) -> None: ...

    def tick(self, long_runs: list[str]) -> None: ...


def execute(
    pieces: Sequence[RunRange],
    cluster: ClusterSettings,
    sink: Sink,
    folder: Path,
    client: "Client | None" = None,
    further: Callable[[], list[RunRange]] | None = None,
    meanwhile: Callable[[], object] | None = None,
) -> None:
    """Give the sink one finished row for each run of `pieces`. Only the calling thread calls the sink.

    Whenever the work runs short, `further` is asked for more runs, of the same cells. `meanwhile` is called
    once, while the workers start.

    On Ctrl-C or SIGTERM the sink gets what has finished, and KeyboardInterrupt is raised.
    Whatever happens, no worker, job or key file of ours is left when this returns.
    """
    total, interrupted = runs(pieces), threading.Event()
    if not total:
        return
    with (
        _on_signals(interrupted.set),
        _open(cluster, client, folder.absolute(), total, bool(further)) as pool,
    ):
        if meanwhile:
            meanwhile()
        _drive(pieces, further, pool, sink, interrupted)
    if interrupted.is_set():
        raise KeyboardInterrupt


def _drive(
    pieces: Sequence[RunRange],
    further: Callable[[], list[RunRange]] | None,
    pool: Pool,
    sink: Sink,
    interrupted: threading.Event,
) -> None:
    """The dispatcher has a thread of its own, so that the workers get batches while the sink is busy."""
    total, saved, outbox, sink_has_ended = runs(pieces), 0, Outbox(), threading.Event()
    dispatcher, progress = Dispatcher(pieces, pool, outbox), Progress(total)
    with ThreadPoolExecutor(1, "dispatch") as thread:
        dispatching = thread.submit(dispatcher.run, lambda: interrupted.is_set() or sink_has_ended.is_set())
        try:
            ticked = further_due = time.monotonic()
            while saved < total and not (dispatching.done() and outbox.is_empty()):
                if (rows := outbox.take(TICK / 4)) is not None:
                    check_noted_files(rows)
                    sink.add(rows)
                    saved += rows.count
                now = time.monotonic()
                is_short_of_work = saved == total or (dispatcher.has_room() and now >= further_due)
                if further and is_short_of_work and not interrupted.is_set():
                    dispatcher.add(added := further())
                    progress.add(runs(added))
                    total += runs(added)
                    further_due = now + max(TICK, (time.monotonic() - now) / _FURTHER_SHARE)
                if time.monotonic() - ticked >= TICK:
                    sink.tick(dispatcher.long_runs)
                    progress.show(
                        saved, pool.threads, pool.note, dispatcher.long_runs, dispatcher.is_compiling
                    )
                    ticked = time.monotonic()
        finally:
            sink_has_ended.set()
            dispatcher.add([])
            with suppress(OSError):  # The terminal may be gone.
                progress.show(saved, 0, "", dispatcher.long_runs, last=True)
    dispatching.result()


def _open(
    cluster: ClusterSettings, client: "Client | None", folder: Path, runs: int, may_grow: bool
) -> AbstractContextManager[Pool]:
    """Dask is imported late: `serial` needs none, and local workers can load their libraries meanwhile."""
    if client is not None or cluster.kind == "remote":
        from pipeline.execute.remote import remote_pool

        return remote_pool(cluster, client)
    if cluster.kind == "batch":
        from pipeline.execute.job_pool import job_pool

        return job_pool(cluster, folder, runs)
    if cluster.kind == "local":
        return local_pool(cluster, sys.maxsize if may_grow else runs)
    return closing(SerialPool())


@contextmanager
def _on_signals(action: Callable[[], None]) -> Iterator[None]:
    """Turn requests to end into calls of `action`, so that none strikes in the middle of a write."""
    numbers: list[int] = []
    if threading.current_thread() is threading.main_thread():
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
            numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: action()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
