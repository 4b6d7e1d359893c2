"""Points that were evaluated more than once, and what they say about noise."""

import numpy as np

from rsh.surrogate.models.model import SAME_POINT
from rsh.surrogate.numerics import Array, numeric
from rsh.surrogate.observations import Observations

NEGLIGIBLE = 1e-5
"""Values at one point count as equal within this share of the gap between the median value and the least."""
FEWEST_DIGITS = 5
"""They also do if one is the other, rounded to so many digits or more, as a file may have done."""


class Repeats:
    """The rows of the observations that are at the same point as an earlier one."""

    def __init__(self, data: Observations) -> None:
        self.data, self.first = data, first_rows(data.U)
        self.rows = [row for row, first in enumerate(self.first.tolist()) if first != row]

    def differ(self) -> list[bool]:
        """For the objective and each constraint, whether it gave two values at one point."""
        if not self.rows:
            return [False] * (1 + self.data.G.shape[1])
        return [self._differ(values) for values in (self.data.y.tolist(), *self.data.G.T.tolist())]

    def _differ(self, values: list[float]) -> bool:
        # Later values are left out of the gap, so that the verdict on a pair never changes.
        earlier = sorted(values[: self.rows[0] + 1])
        tolerance = NEGLIGIBLE * earlier[len(earlier) // 2] - NEGLIGIBLE * earlier[0]
        pairs = ((values[self.first[row]], values[row]) for row in self.rows)
        return any(
            abs(first - later) > tolerance and not _equal_if_rounded(first, later) for first, later in pairs
        )

    def merged(self) -> Observations:
        """Each point once, with the mean of its values."""
        data = self.data
        if not self.rows:
            return data
        counts = np.bincount(self.first)
        kept, shares = counts.nonzero()[0], counts[self.first]
        y, G = np.bincount(self.first, data.y / shares)[kept], np.empty((len(kept), data.G.shape[1]))
        for k in range(G.shape[1]):
            G[:, k] = np.bincount(self.first, data.G[:, k] / shares)[kept]
        return Observations(data.U.take(kept, axis=0), y, G, data.failed, data.pending)


def merge_duplicates(U: Array, y: Array) -> tuple[Array, Array]:
    """Rows that count as one point become one, with the mean of their values."""
    merged = Repeats(Observations(U, y, np.empty((len(y), 0)), U[:0], U[:0])).merged()
    return merged.U, merged.y


def first_rows(U: Array) -> Array:
    """For each row, the first that counts as the same point."""
    first = np.arange(len(U))
    _find_first_rows(np.ascontiguousarray(U), first)
    return first


@numeric
def _find_first_rows(U: Array, first: Array) -> None:
    for i in range(len(U)):
        for j in range(i):
            square = 0.0
            for k in range(U.shape[1]):
                square += (U[i, k] - U[j, k]) ** 2
            if square < (SAME_POINT / 2) ** 2:
                first[i] = first[j]
                break


def _equal_if_rounded(a: float, b: float) -> bool:
    """Whether either is the other with fewer digits."""
    formats = (f".{digits}g" for digits in range(FEWEST_DIGITS, 17))
    return any(float(format(a, each)) == b or float(format(b, each)) == a for each in formats)
