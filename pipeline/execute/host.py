"""Sets a worker's process up for one sweep at a time, and afterwards puts it back as it was."""

import contextlib
import importlib
import os
import pickle
import queue
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from pipeline.experiment import user_code
from pipeline.experiment.work import Control, RunRange
from pipeline.provenance import fingerprint

_IMPORT_ID = uuid.uuid4().hex


def _this_process() -> tuple[str, int]:
    """Process ids recur on other machines, and a forked process inherits `_IMPORT_ID`."""
    return _IMPORT_ID, os.getpid()


@dataclass(frozen=True)
class Sweep:
    """What a worker must know of the driver. It comes with every batch, so any worker can do any."""

    id: str
    process: tuple[str, int]
    fingerprint: str
    folder: str  # the working directory
    path: list[str]  # the import path, for workers that use the driver's Python
    code: bytes | None  # the user's, as a pickled `Snapshot`

    @staticmethod
    def of(pieces: Sequence[RunRange], shares_python: bool) -> "Sweep":
        path = [os.path.abspath(entry) for entry in sys.path] if shares_python else []
        snapshot = user_code.snapshot_for(pieces)
        code = pickle.dumps(snapshot) if snapshot else None
        return Sweep(uuid.uuid4().hex, _this_process(), fingerprint(), os.getcwd(), path, code)


class RunThread:
    """It lasts for many batches, because `perform` keeps what it has compiled by thread."""

    def __init__(self) -> None:
        self.control, self.is_halted = Control(), False
        self.is_compiling = False
        self._work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        # As a daemon, it does not keep the process alive while an objective hangs.
        threading.Thread(target=self._serve, name="runs", daemon=True).start()

    def start(self, work: Callable[[], None]) -> None:
        self._work.put(work)

    def halt(self) -> None:
        """Break off the current run, and end."""
        self.is_halted = True
        self.control.halt()
        self._work.put(None)

    def _serve(self) -> None:
        from rsh.compiled import activity

        threadpool_limits(1)  # This is for libraries that keep a limit for each thread, as OpenMP does.
        with activity.reported_to(self._note_compiling):
            while work := self._work.get():
                work()

    def _note_compiling(self, is_compiling: bool) -> None:
        self.is_compiling = is_compiling


class Host:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._sweep: str | None = None
        self._batches = 0  # under way
        self._idle: list[RunThread] = []
        self._undo = contextlib.ExitStack()

    @contextlib.contextmanager
    def run_thread(self, sweep: Sweep, timeout: float) -> Iterator[RunThread | None]:
        """A thread for one batch, or None if other batches occupy the process for `timeout` seconds.

        Users' code runs alone, because a process has one working directory and one set of global generators.
        """
        thread = None
        with self._changed:
            if self._changed.wait_for(
                lambda: not self._batches or (self._sweep == sweep.id and not sweep.code), timeout
            ):
                if self._sweep != sweep.id:
                    self._set_up(sweep)
                thread = self._idle.pop() if self._idle else RunThread()
                self._batches += 1
        try:
            yield thread
        finally:
            if thread:
                with self._changed:
                    self._batches -= 1
                    if not thread.is_halted:
                        self._idle.append(thread)
                    self._changed.notify_all()

    def release(self, sweep_id: str | None = None) -> None:
        """Put the process back as it was, unless a batch is under way or it now works for another sweep."""
        with self._changed:
            if sweep_id in (None, self._sweep) and not self._batches:
                while self._idle:
                    self._idle.pop().halt()
                self._undo.close()
                self._sweep = None

    def _set_up(self, sweep: Sweep) -> None:
        if fingerprint() != sweep.fingerprint:
            raise RuntimeError(
                f"its copy of this package ({__file__}) is other code than the driver's. Install the same "
                "version everywhere. After an edit, restart notebooks and long-lived workers."
            )
        self.release()
        self._undo.enter_context(_one_blas_thread())
        if sweep.code and sweep.process != _this_process():
            self._undo.enter_context(_installed(pickle.loads(sweep.code), sweep))
        self._sweep = sweep.id


@contextlib.contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Only the thread that has set a process's limit can lift it, so a thread is kept for both."""
    importlib.import_module("scipy.linalg")  # Only libraries that are loaded can be limited.
    with ThreadPoolExecutor(1, "blas-limit") as thread:
        limits = thread.submit(threadpool_limits, 1).result()
        yield
        thread.submit(limits.restore_original_limits).result()


@contextlib.contextmanager
def _installed(code: user_code.Snapshot, sweep: Sweep) -> Iterator[None]:
    """Take over the driver's modules, and make their folder the working directory, as on the driver."""
    with _folder_of(code.local_modules(), sweep.folder) as folder, user_code.leaving_no_trace():
        os.chdir(folder)
        sys.path[:] = [folder, *sys.path, *(entry for entry in sweep.path if entry not in sys.path)]
        user_code.adopt(code)
        yield


@contextlib.contextmanager
def _folder_of(modules: dict[Path, bytes], drivers_folder: str) -> Iterator[str]:
    """The driver's folder is better than copies, even if a module was edited since: it has the data files."""
    # Another machine may have a folder of the same name, but for something else.
    found = [os.path.exists(Path(drivers_folder, name)) for name in modules]
    if any(found) if found else os.path.isdir(drivers_folder):
        yield drivers_folder
        return
    with tempfile.TemporaryDirectory(prefix="rsh-") as folder:
        for name, text in modules.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text)
        yield folder
