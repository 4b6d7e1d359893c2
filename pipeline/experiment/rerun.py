"""Doing stored runs again in this process, and comparing them with what is stored."""

import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING

import numpy as np

from rsh.recording.rows import OUTCOME, Rows, are_equal

if TYPE_CHECKING:
    from rsh.runner import Runner


def run_interruptibly(runner: "Runner", first: int, stop: int, history: np.ndarray | None = None) -> Rows:
    """Compiled code does not see Ctrl-C, so the runs go to another thread, which this one waits for.

    That is a daemon thread, since an objective that never returns must not keep the process alive.
    """
    halt, result = np.zeros(1, np.int64), Future[Rows]()

    def work() -> None:
        try:
            result.set_result(runner.run(first, stop, halt=halt, known=history))
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=work, name="runs", daemon=True)
    thread.start()
    try:
        return result.result()
    finally:
        halt[0] = 1
        thread.join(0.5)


def first_difference(new: Rows, stored: Rows) -> str:
    """How the first run that ended otherwise than stored differs; empty if there is none."""
    for name in OUTCOME:
        now, before = new[name], stored[name]
        for i in np.flatnonzero(~are_equal(now, before)):
            return f"run {new['run'][i]} now has {name} {now[i]:.17g}, not {before[i]:.17g}"
    return ""
