"""What a report may spend on theory, how its cells share that, and the progress lines while it is spent.

Built-in computations are counted in operations of about a nanosecond, so that a report is the same on every
machine. Users' code can only be counted in seconds. Each purpose has a fixed part of the budget, so none
depends on what ran before it. One computation runs at a time, within the memory of a `WorkLimit`.
"""

import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rsh.theory import WorkLimit

if TYPE_CHECKING:  # The child process for users' code, and a sweep without a report, do without xarray.
    from pipeline.analysis.cells import Sample

BOUNDS_OPERATIONS = 6e10
BEST_RATE_OPERATIONS = 2e10
DISTRIBUTION_OPERATIONS = 2e10
"""For the exact distributions in figures, and for random search beside EGO."""
CURVES_OPERATIONS, OPERATIONS_PER_CURVE = 1e10, 1e9
"""For the exact fixed-target and fixed-budget curves, and those of Witt's tail bound."""
DRIFT_OPERATIONS = 5e9
"""For the exact drift of one cell."""
USER_CODE_SECONDS = 30.0
"""For building users' components, and for evaluating objectives on all strings."""


class FairShare:
    """A total for computations that come one after another.

    Half of it is reserved for them in equal parts, so that costly ones never starve cheap ones. The other
    half, and whatever a computation leaves of its part, goes to the first that need it.
    """

    def __init__(self, total: float, computations: int) -> None:
        self.waiting = computations
        self.part = total / 2 / max(computations, 1)
        self.unreserved = total - computations * self.part

    @property
    def available(self) -> float:
        """To the next computation."""
        return (self.part if self.waiting else 0.0) + max(self.unreserved, 0.0)

    def charge(self, spent: float) -> None:
        """Note that the next computation is over."""
        if self.waiting:
            self.waiting -= 1
            self.unreserved += self.part
        self.unreserved -= spent


class TheoryProgress:
    """Prints `activity` to stderr now and then, once its `with` blocks have lasted 2 s in all."""

    def __init__(self) -> None:
        self.activity = ""
        self._seconds, self._next_line = 0.0, 2.0

    def __enter__(self) -> "TheoryProgress":
        self._origin, self._ended = time.monotonic() - self._seconds, threading.Event()
        self._thread = threading.Thread(target=self._print_lines, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._thread.join()
        self._seconds = time.monotonic() - self._origin

    def _print_lines(self) -> None:
        while not self._ended.wait(self._origin + self._next_line - time.monotonic()):
            seconds = time.monotonic() - self._origin
            print(f"Theory for the report, {seconds:.0f} s: {self.activity}", file=sys.stderr, flush=True)
            self._next_line = seconds + 5


def allowances(
    cell_samples: list["Sample"], total: float, purpose: str = "bounds"
) -> Iterator[tuple["Sample", WorkLimit]]:
    """The samples from the smallest n up, each with its share of `total`, to be spent before the next."""
    share = FairShare(total, len(cell_samples))
    in_order = sorted(cell_samples, key=lambda sample: (sample.cell.n, str(sample.cell.problem_tree)))
    with TheoryProgress() as progress:
        for number, sample in enumerate(in_order, 1):
            progress.activity = f"{purpose}, cell {number:,} of {len(in_order):,} ({sample.cell})"
            work = WorkLimit(share.available)
            yield sample, work
            share.charge(work.spent)
