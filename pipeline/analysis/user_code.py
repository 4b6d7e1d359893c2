"""What the theory learns by running users' code. That happens in a child process, within a budget of time."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pipeline.analysis.child_process import ChildFailed, ChildProcess
from pipeline.analysis.theory_budget import USER_CODE_SECONDS, FairShare
from pipeline.experiment import user_code
from pipeline.experiment.cell import Cell
from pipeline.experiment.instantiate import instantiate
from rsh.description import AlgorithmDescription, ProblemDescription
from rsh.theory.values import LARGEST_TABLE

_SECONDS_TO_START = 60
_LEAST_SECONDS = 3.0
"""Importing a module or compiling a function can take this long, however small a call's share is."""
_MODULES = __name__, "rsh.identify", "rsh.enumeration"

_started_ahead: list[ChildProcess] = []


@contextlib.contextmanager
def child_started_ahead() -> Iterator[None]:
    """For a report within this block. Its child loads the libraries while this process does other things."""
    with contextlib.closing(ChildProcess(*_MODULES)) as child:
        with contextlib.suppress(OSError):  # The report then tries again, and says what is wrong.
            child.start()
            _started_ahead.append(child)
        try:
            yield
        finally:
            _started_ahead.clear()


class UserCodeRunner:
    def __init__(self, calls: int) -> None:
        self.seconds = FairShare(USER_CODE_SECONDS, calls)
        self.child = _started_ahead.pop() if _started_ahead else ChildProcess(*_MODULES)
        self._has_overrun: set[frozenset[str]] = set()

    def run(self, function: Callable[..., Any], cell: Cell, group: str, most_seconds: float = np.inf) -> Any:
        """`function(cell)`, where the cell holds only its component of `group`.

        Raises `LookupError` unless the user's `conf` defines that component, and else `ChildFailed`.
        """
        cell = cell.checked(group)
        names, available = frozenset(cell.code_digests), self.seconds.available
        # Code that has taken more than its part before may not also take the time reserved for other code.
        overdraft = -self.seconds.unreserved
        if overdraft > USER_CODE_SECONDS or (overdraft >= 0 and names in self._has_overrun):
            raise ChildFailed(f"the report's {USER_CODE_SECONDS:.0f} s for users' code are used up")
        start = time.monotonic()
        try:
            self.child.call(_SECONDS_TO_START, _be_ready)
            self.seconds.unreserved -= time.monotonic() - start
            start = time.monotonic()
            # A slow import is no sign of a hanging objective, so `most_seconds` does not cover it.
            self.child.call(max(available, _LEAST_SECONDS), _import_users_code, cell)
            left = available - (time.monotonic() - start)
            return self.child.call(max(min(left, most_seconds), _LEAST_SECONDS), function, cell)
        finally:
            spent = time.monotonic() - start
            self.seconds.charge(spent)
            if spent > self.seconds.part or not self.child.is_running:
                self._has_overrun.add(names)


# These functions run in the child.


def _be_ready() -> None:
    """The child answers once it has started."""


def _import_users_code(cell: Cell) -> None:
    user_code.require(cell.code_digests)
    for name in cell.code_digests:
        instantiate({"objective": name})  # This looks the name up, and calls nothing.


def built_algorithm(cell: Cell) -> AlgorithmDescription | None:
    from rsh.identify import describe_algorithm

    return describe_algorithm(instantiate(cell.algorithm_tree))


def built_problem(cell: Cell) -> ProblemDescription:
    from rsh.identify import describe_problem

    problem = describe_problem(cell.build_problem())
    return replace(problem, table=None) if problem.n > LARGEST_TABLE else problem


def ranks_of_all_strings(cell: Cell) -> np.ndarray | None:
    from rsh.enumeration import fitness_ranks

    return fitness_ranks(cell.build_problem())
