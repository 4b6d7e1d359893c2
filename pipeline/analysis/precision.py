"""How many runs a cell needs until the 95% interval of its mean runtime is narrow enough.

The runs are judged in the order of their numbers, and only at fixed counts. So the answer does not depend on
when they finished, and a smaller `precision` never needs fewer.
"""

import bisect
import math

import numpy as np

from pipeline.analysis.summary import mean_interval

COUNTS = [int(float(f"{10 ** (step / 20):.2g}")) for step in range(30, 161)]
"""32, 35, 40, 45, 50, 56, ... up to 10^8. Fewer runs say too little about their own spread."""
UNSEEN = 3
"""A kind of run with a share of 3/N is absent from N runs once in twenty samples."""
AHEAD, MOST_GROWTH = 0.6, 4
"""A cell gets this share of the runs that its interval calls for at once, within this factor of its runs."""


def relative_error(runtimes: np.ndarray) -> float:
    """How far the interval reaches from the mean, as a share of it. It is inf if a run is unsolved."""
    mean, low, high = mean_interval(runtimes)
    return max(high - mean, mean - low) / mean if mean < math.inf and len(runtimes) > 1 else math.inf


def runs_needed(runtimes: np.ndarray, precision: float, errors: list[float] | None = None) -> int:
    """The number of these `runtimes` if they suffice, or else the number at which to ask again.

    No number of runs gives an interval to a cell with an unsolved run, so such a cell gets no more.

    `errors` gains the relative error at each of the `COUNTS` that is judged. Pass the same list again when
    the cell has more runs, and those counts are not judged again.
    """
    runs, errors = len(runtimes), [] if errors is None else errors
    if runtimes.max() == math.inf:
        return runs
    # A sample that has missed the rare long runs looks precise. With this many runs, those that it is likely
    # to miss must take over twice the mean to move the mean by `precision`.
    least = UNSEEN / precision
    judged = bisect.bisect(COUNTS, runs)
    errors += [relative_error(runtimes[:count]) for count in COUNTS[len(errors) : judged]]
    for count, error in zip(COUNTS[:judged], errors, strict=False):
        if error > precision:
            least = max(least, count * min(AHEAD * (error / precision) ** 2, MOST_GROWTH))
        elif count >= least and (count == runs or relative_error(runtimes) <= precision):
            return runs
    return next((count for count in COUNTS[judged:] if count >= least), max(runs, COUNTS[-1]))
