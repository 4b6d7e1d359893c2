"""A child process for users' code, which may crash, hang or fill the memory there at no cost to the report.

It is a new interpreter that never imports the caller's `__main__`, so it works from any script or notebook.
"""

import gc
import importlib
import os
import resource
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any

MEMORY_BYTES = 2 * 10**9

# The watchdog's input ends when the parent does, even if the parent is killed. It is a process of its own
# because code that hangs may never let another thread run.
_WATCHDOG = "import os, signal, sys; sys.stdin.read(); os.killpg(0, signal.SIGKILL)"


class ChildFailed(Exception):
    """A call raised, crashed or ran out of time. The message says which, as a clause."""


class ChildProcess:
    """Starts with the first call, and again after `close` or a failure that ended it.

    It imports `modules` as it starts.
    """

    def __init__(self, *modules: str) -> None:
        self._modules = modules
        self._end: Callable[[], Any] | None = None

    @property
    def is_running(self) -> bool:
        return self._end is not None

    def call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(*arguments)`, if it returns within `seconds`. Otherwise raises `ChildFailed`."""
        try:
            if not self.is_running:
                self.start()
            self._connection.send((function, arguments))
            succeeded, result = self._receive(seconds)
        except (EOFError, OSError):
            self.close()
            raise ChildFailed(f"its process ended ({self._cause_of_death()})") from None
        except BaseException:
            self.close()
            raise
        if not succeeded:
            raise ChildFailed(result)
        return result

    def close(self) -> None:
        """End the child and every process that it has started."""
        if self._end is not None:
            self._end()
            self._end = None

    def start(self) -> None:
        """This does not wait until the child is ready."""
        silent: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        # Each thread of a numerical library would reserve a part of the memory limit.
        settings = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._connection, theirs = Pipe()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._end = weakref.finalize(self, _kill, self._processes, self._connection)
        with theirs:
            watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _WATCHDOG],
                stdin=subprocess.PIPE,
                process_group=0,
                **silent,
            )
            self._processes.append(watchdog)
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), *self._modules],
                stdin=subprocess.DEVNULL,
                env=os.environ | settings,
                pass_fds=[theirs.fileno()],
                process_group=watchdog.pid,
                **silent,
            )
            self._processes.append(child)

    def _receive(self, seconds: float) -> tuple[bool, Any]:
        deadline = time.monotonic() + seconds
        while not self._connection.poll(0.1):
            # A process that the child has forked keeps the connection open after the child's death.
            if self._processes[-1].poll() is not None and not self._connection.poll():
                raise EOFError
            if time.monotonic() > deadline:
                raise ChildFailed("it did not end in the time that was allotted to it")
        return self._connection.recv()

    def _cause_of_death(self) -> str:
        status = self._processes[-1].returncode if self._processes else 1
        return signal.strsignal(-status) or "killed" if status < 0 else f"exit status {status}"


def _kill(processes: list[subprocess.Popen[bytes]], connection: Connection) -> None:
    """The first process is the watchdog, which leads the process group."""
    if processes:
        os.killpg(processes[0].pid, signal.SIGKILL)
    for process in processes:
        process.kill()  # Users' code may have left the group.
        process.communicate()
    connection.close()


def _serve(connection: Connection, modules: list[str]) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    limit = MEMORY_BYTES if most == resource.RLIM_INFINITY else min(MEMORY_BYTES, most)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.disable()  # The libraries' objects live to the end, so searching them for garbage is time lost.
    for module in modules:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    directory = os.getcwd()
    while True:
        function, arguments = connection.recv()
        try:
            connection.send((True, function(*arguments)))
        except MemoryError:
            connection.send((False, f"it needs more than {limit / 1e9:.1f} GB"))
        except BaseException as error:
            connection.send((False, str(error) or repr(error)))
        os.chdir(directory)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), sys.argv[2:])
