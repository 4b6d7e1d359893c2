"""What the dispatcher needs of the place where batches are done, and the simplest such place."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.execute.backlog import Cause
from pipeline.execute.host import Host
from pipeline.execute.task import BatchTask, Update, do_batch
from pipeline.experiment.work import RunRange


@dataclass(frozen=True)
class Lost:
    """A batch will send no further update."""

    batch: int
    cause: Cause


class Pool:
    threads = 1  # that can do runs now
    note = ""  # for the progress bar: what is being waited for
    shares_compiling = False  # its workers wait for each other's machine code
    shares_python = True  # its workers use the driver's installation
    restart_cause = Cause.CANCELLED  # what it means when a batch begins again by itself

    # The dispatcher keeps these two up to date, for pools that start and end workers.
    demand = 0  # the workers that the runs left can keep busy
    is_window_full = True  # otherwise there is nothing left to hand out

    def __init__(self) -> None:
        self.inbox: queue.SimpleQueue[Update | Lost | list[RunRange] | Exception] = queue.SimpleQueue()

    def window(self) -> int:
        """The most batches that may be out at a time."""
        return 1

    def submit(self, batches: list[BatchTask]) -> None:
        raise NotImplementedError

    def release(self, batch: int) -> None:
        """Forget a batch. If it is under way, it breaks off and sends its last update."""
        raise NotImplementedError

    def in_background(self, work: Callable[[], None]) -> threading.Thread:
        """Call `work` in a thread. Its error ends the sweep."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self.inbox.put(error)

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread


class SerialPool(Pool):
    """`cluster=serial`, which does without Dask."""

    def __init__(self) -> None:
        super().__init__()
        self._host = Host()
        self._wanted: int | None = None

    def submit(self, batches: list[BatchTask]) -> None:
        (batch,) = batches
        self._wanted, send = batch.number, self.inbox.put

        def work() -> None:
            last = do_batch(batch, self._host, send, lambda: self._wanted != batch.number)
            if self._wanted == batch.number:
                send(last)

        self.in_background(work)

    def release(self, batch: int) -> None:
        self._wanted = None

    def close(self) -> None:
        self._host.release()
