"""Whether a thread is held up by compiling, be it this package's code or a user's own `njit`."""

import atexit
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite.binding import ffi
from numba.core import event


class _Activity(threading.local):
    depth = 0
    """Compiling a function compiles its callees."""
    report: Callable[[bool], None] | None = None

    def begin(self) -> None:
        self.depth += 1
        if self.report and self.depth == 1:
            self.report(True)

    def end(self) -> None:
        self.depth -= 1
        if self.report and self.depth == 0:
            self.report(False)


_activity = _Activity()


@contextmanager
def reported_to(report: Callable[[bool], None]) -> Iterator[None]:
    """Call `report(True)` whenever this thread begins to compile, and `report(False)` when it has ended."""
    before, _activity.report = _activity.report, report
    try:
        yield
    finally:
        _activity.report = before


@contextmanager
def compiling() -> Iterator[None]:
    """For a thread that waits while another process compiles."""
    _activity.begin()
    try:
        yield
    finally:
        _activity.end()


class _Listener(event.Listener):
    """numba sends no such event for code that it loads from the cache."""

    def on_start(self, _: Any) -> None:
        _activity.begin()

    def on_end(self, _: Any) -> None:
        _activity.end()


event.register("numba:compile", _Listener())


@atexit.register
def _keep_other_threads_out_of_llvm() -> None:
    """An interrupted sweep may leave a thread compiling, which would crash as the exit takes LLVM apart."""
    ffi.lib._lock.__enter__()
