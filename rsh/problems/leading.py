"""Functions in which the first bits matter most."""

import numpy as np

from rsh.bits import LANES, ONE, WordSet, bit, flip
from rsh.compiled.hints import rarely
from rsh.compiled.jit import inline
from rsh.machine import trailing_zeros
from rsh.problems.base import Problem
from rsh.spaces import Bits, require

_POWERS_OF_TWO = 2.0 ** np.arange(500)


@inline
def _leading_ones(x: np.ndarray, known: int) -> int:
    """The number of leading ones, which is at least `known`."""
    for w in range(known >> 6, x.size):
        if ~x[w]:
            return 64 * w + trailing_zeros(~x[w])
    return 64 * x.size


@inline
def _first_flip(flips: np.ndarray, count: int) -> int:
    """The least flipped position, or a number above every n."""
    first = np.int64(1 << 32)
    for j in range(LANES):
        first = min(first, np.int64(flips[j]) | np.int64(j >= count) << 32)
    if rarely(count > LANES):
        for j in range(LANES, count):
            first = min(first, np.int64(flips[np.uint64(j)]))
    return first  # type: ignore[return-value]


@inline
def _is_flipped(position: int, flips: np.ndarray, count: int) -> int:
    found = 0
    for j in range(LANES):
        found |= (flips[j] == position) & (j < count)
    if rarely(count > LANES):
        for j in range(LANES, count):
            found |= flips[np.uint64(j)] == position
    return found


class LeadingOnes(Problem):
    state_type = np.int64

    def __init__(self, n: int) -> None:
        super().__init__(Bits(n), n)

    def state(self, x: np.ndarray) -> int:
        return _leading_ones(x, 0)

    def state_after(self, x: np.ndarray, state: int, flips: np.ndarray, count: int) -> int:
        first = _first_flip(flips, count)
        if first != state:
            return min(first, state)
        flip(x, flips, count)
        state = _leading_ones(x, state)
        flip(x, flips, count)
        return state

    def may_help(self, x: np.ndarray, state: int, i: int) -> bool:
        return i == state

    def is_neutral(self, state: int, i: int) -> bool:
        return i > state

    def has_many_ties(self) -> bool:
        return not self.has_finer_order()

    def flips_worsen(self, state: int, count: int) -> bool:
        """All flips miss the leading ones with probability at most exp(−count·state/n)."""
        return count * state > 45 * self.n


class BinVal(LeadingOnes):
    """Σ 2^(n−1−i) x_i, compared exactly. The reported value is the number of leading ones."""

    def may_help(self, x: np.ndarray, state: int, i: int) -> bool:
        return not bit(x, i)

    def has_finer_order(self) -> bool:
        return True

    def finer(self, x: np.ndarray, y: np.ndarray) -> bool:
        # The processor cannot predict which word differs first, so 16 words are compared without a branch.
        for start in range(0, x.size, 16):
            differing = np.uint64(0)
            for j in range(min(16, x.size - start)):
                w = np.uint64(start + j)
                differing |= np.uint64(x[w] != y[w]) << np.uint64(j)
            if differing:
                w = np.uint64(start + trailing_zeros(differing))
                return (x[w] >> np.uint64(trailing_zeros(x[w] ^ y[w]))) & ONE != 0
        return False

    def finer_within(self, x: np.ndarray, y: np.ndarray, differing: WordSet) -> bool:
        if differing.is_dense():
            return self.finer(x, y)
        first = np.int64(x.size - 1)
        for w in differing.members[: differing.size[0]]:
            first = min(first, np.int64(w) if x[w] != y[w] else first)
        return self.finer(x[first : first + 1], y[first : first + 1])

    def finer_than_offspring(self, x: np.ndarray, flips: np.ndarray, count: int) -> bool:
        return (bit(x, min(_first_flip(flips, count), self.n - 1)) & (count > 0)) == 1

    def loss_by_flips(self, x: np.ndarray, flips: np.ndarray, count: int) -> float:
        """Weights beyond the range of float64 are scaled down together, which leaves them vast."""
        first, loss = _first_flip(flips, count), 0.0
        highest = min(self.n - 1 - first, _POWERS_OF_TWO.size - 1)
        for j in range(count):
            weight = _POWERS_OF_TWO[max(highest - (np.int64(flips[j]) - first), 0)]
            loss += weight * (2 * bit(x, flips[j]) - 1)
        return loss


class DeceptiveLeadingBlocks(Problem):
    """With m leading pairs 11, the value is 2m + 1 if the next pair is 00, and otherwise 2m."""

    state_type = np.int64

    def __init__(self, n: int) -> None:
        require(n % 2 == 0, f"n = {n} is odd")
        super().__init__(Bits(n), n)

    def state(self, x: np.ndarray) -> int:
        return self._state_given(x, 0)

    def state_after(self, x: np.ndarray, state: int, flips: np.ndarray, count: int) -> int:
        first = _first_flip(flips, count)
        if rarely(first >> 1 == state >> 1):
            flip(x, flips, count)
            state = self._state_given(x, state & ~1)
            flip(x, flips, count)
            return state
        # A first flip among the leading pairs makes 00 of its pair just if the other bit flips too.
        return min(state, (first & ~1) + _is_flipped(first ^ 1, flips, count))

    def may_help(self, x: np.ndarray, state: int, i: int) -> bool:
        return i >> 1 == state >> 1

    def is_neutral(self, state: int, i: int) -> bool:
        return i >> 1 > state >> 1

    def has_many_ties(self) -> bool:
        return True

    def flips_worsen(self, state: int, count: int) -> bool:
        """All flips miss the 2m leading ones with probability at most exp(−count·2m/n)."""
        return count * (state & ~1) > 45 * self.n

    def _state_given(self, x: np.ndarray, known: int) -> int:
        """The state of `x`, which has at least `known` leading ones."""
        leading = _leading_ones(x, known)
        return leading if leading == self.n else (leading & ~1) + 1 - bit(x, leading ^ 1)
