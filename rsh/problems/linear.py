"""A linear function with distinct weights."""

import numpy as np

from rsh.bits import LANES, bit
from rsh.compiled.jit import inline
from rsh.machine import popcount
from rsh.problems.base import Problem
from rsh.spaces import Bits

# Mask d holds the positions in a word whose binary digit d is one.
_DIGITS = tuple(np.uint64(sum(1 << j for j in range(64) if j >> d & 1)) for d in range(6))


@inline
def _gain(x: np.ndarray, i: int) -> np.int64:
    return (np.int64(i) + 1) * (1 - 2 * bit(x, i))


class Linear(Problem):
    """Σ i·x_i, with the bits numbered from 1."""

    state_type = np.int64

    def __init__(self, n: int) -> None:
        super().__init__(Bits(n), n * (n + 1) // 2)

    def state(self, x: np.ndarray) -> int:
        total = 0
        for w in range(x.size):
            total += (64 * w + 1) * popcount(x[w])
            for d in range(6):
                total += popcount(x[w] & _DIGITS[d]) << d
        return total

    def state_after(self, x: np.ndarray, state: int, flips: np.ndarray, count: int) -> int:
        for j in range(LANES):
            state += _gain(x, flips[j]) * (j < count)
        for j in range(LANES, count):
            state += _gain(x, flips[np.uint64(j)])
        return state

    def may_help(self, x: np.ndarray, state: int, i: int) -> bool:
        return not bit(x, i)

    def flips_worsen(self, state: int, count: int) -> bool:
        """The flipped weights add up to more than twice those of all zeros."""
        return count * (count + 1) > 4 * (self.optimum - state)
