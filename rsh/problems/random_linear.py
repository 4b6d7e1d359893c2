"""A linear function with random weights."""

import math

import numpy as np

from rsh.bits import LANES, ONE, bit
from rsh.compiled.hints import rarely
from rsh.problems.random_instances import RandomProblem
from rsh.rng import Rng, word_at
from rsh.spaces import Bits

_TILT = 3.0
"""The parameter t of Chernoff's bound in `flips_worsen`. Any positive value is valid."""
_GROWTH = 2 * math.sinh(_TILT)


class RandomLinear(RandomProblem):
    """Σ w_i x_i, with independent weights that are uniform on (0, 1).

    Weights and states count in multiples of `unit`, a power of two at which float64 holds every sum exactly.
    So a string has one value, by whichever flips it was reached.
    """

    state_type = np.int64

    def __init__(self, n: int, instance: int | str) -> None:
        super().__init__(Bits(n), None)
        self.precision = 53 - n.bit_length()
        self.unit, self.key = 2.0**-self.precision, np.zeros(1, np.uint64)
        self.total, self.tilted_mean = np.zeros(1, np.int64), np.zeros(1)
        """The sum of the weights, and the mean of exp(−t w_i), which is 0 until it is needed."""
        self.choose_instance(instance)

    def weight(self, i: int) -> int:
        """At large n, computing a weight is quicker than fetching it from memory.

        It is odd, which makes it the middle of one of equal intervals, and never 0.
        """
        digits = word_at(self.key[0], i) >> np.uint64(64 - self.precision)
        return np.int64(digits | ONE)  # type: ignore[return-value]

    def draw(self, rng: Rng) -> float:
        self.key[0], total = rng.word(), 0
        for i in range(self.n):
            total += self.weight(i)
        self.total[0], self.tilted_mean[0] = total, 0.0
        return self.value(total)

    def state(self, x: np.ndarray) -> int:
        total = 0
        for w in range(x.size):
            for j in range(64):
                total += self.weight(64 * w + j) * np.int64((x[w] >> np.uint64(j)) & ONE)  # type: ignore[assignment]
        return total

    def value(self, state: int) -> float:
        return state * self.unit

    def state_after(self, x: np.ndarray, state: int, flips: np.ndarray, count: int) -> int:
        for j in range(LANES):
            state += self._gain(x, flips[j]) * (j < count)
        for j in range(LANES, count):
            state += self._gain(x, flips[np.uint64(j)])
        return state

    def prefers_flips(self) -> bool:
        return True

    def may_help(self, x: np.ndarray, state: int, i: int) -> bool:
        return not bit(x, i)

    def flips_worsen(self, state: int, count: int) -> bool:
        """By Chernoff's bound, the flips are no loss with probability at most q^count.

        Here q is at least the mean of exp(t · gain) over the positions. And ln q ≤ −2(1 − q)/(1 + q).
        """
        if rarely(self.tilted_mean[0] == 0.0):
            self._find_tilted_mean()
        q = self.tilted_mean[0] + _GROWTH * self.unit / self.n * (self.total[0] - state)
        return count * 2 * (1 - q) > 45 * (1 + q)

    def _find_tilted_mean(self) -> None:
        tilted = 0.0
        for i in range(self.n):
            tilted += math.exp(-_TILT * self.unit * self.weight(i))
        self.tilted_mean[0] = tilted / self.n

    def _gain(self, x: np.ndarray, i: int) -> int:
        return self.weight(i) * (1 - 2 * bit(x, i))
