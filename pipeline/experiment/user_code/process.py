"""What the user's code may change in its process, and putting that back."""

import contextlib
import functools
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def folder_and_generators_restored() -> Iterator[None]:
    from rsh.rng import preserved_global_generators

    with contextlib.chdir("."), preserved_global_generators():
        yield


@contextlib.contextmanager
def path_and_environment_restored() -> Iterator[None]:
    path, entries, environment = sys.path, sys.path.copy(), os.environ.copy()
    try:
        yield
    finally:
        sys.path, path[:] = path, entries
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update({k: value for k, value in environment.items() if os.environ.get(k) != value})


@functools.cache
def reset_signals_in_children(is_users_fork: Callable[[], bool]) -> None:
    """Let a process that the user's code forks be ended by SIGTERM, as `multiprocessing.Pool` ends its own.

    It would inherit the driver's handler and live on, or tell the worker's event loop to end the worker.
    The signal is blocked during the fork, because it may come before the child has done anything.
    """
    fork = threading.local()

    def before() -> None:
        fork.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]) if is_users_fork() else None

    def unblock() -> None:
        if fork.mask is not None:
            signal.pthread_sigmask(signal.SIG_SETMASK, fork.mask)

    def in_child() -> None:
        if fork.mask is not None:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        unblock()

    os.register_at_fork(before=before, after_in_parent=unblock, after_in_child=in_child)
