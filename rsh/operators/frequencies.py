"""The frequencies of the UMDA, which each generation estimates anew."""

import numpy as np

from rsh.bits import ONE
from rsh.compiled.jit import Part, inline
from rsh.machine import trailing_zeros
from rsh.rng import Rng
from rsh.run import Run
from rsh.spaces import require

_LOWEST, _HIGHEST = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


@inline
def _highest_bits(word: np.uint64) -> np.uint64:
    """The highest bit of each of the eight bytes, side by side."""
    return ((word & _HIGHEST) * np.uint64(0x0002040810204081)) >> np.uint64(56)


class Frequencies(Part):
    """Bit i is one with probability `p[i]`, which stays within the borders 1/n and 1 − 1/n."""

    def __init__(self, n: int) -> None:
        require(n >= 2, "the borders 1/n and 1 − 1/n need n ≥ 2")
        self.n, self.border, padded = n, 1 / n, -(-n // 64) * 64
        self.p, self.digits = np.zeros(padded), np.zeros(padded, np.uint8)  # the first 7 binary digits of p

    def reset(self) -> None:
        for i in range(self.n):
            self.set(i, 0.5)

    def set(self, i: int, p: float) -> None:
        p = min(max(p, self.border), 1.0 - self.border)
        self.p[np.uint64(i)], self.digits[np.uint64(i)] = p, int(128.0 * p)

    def sample(self, x: np.ndarray, rng: Rng) -> None:
        """Compares eight bits at a time with 7 random digits each, and draws further ones only on a tie."""
        digits = self.digits.view(np.uint64)
        for w in range(x.size):
            below = at_most = np.uint64(0)
            for byte in range(8):
                excess = (digits[np.uint64(8 * w + byte)] | _HIGHEST) - (rng.word() & ~_HIGHEST)
                at_most |= _highest_bits(excess) << np.uint64(8 * byte)
                below |= _highest_bits(excess - _LOWEST) << np.uint64(8 * byte)
            ties = at_most ^ below
            while ties:
                j = trailing_zeros(ties)
                i = np.uint64(64 * w + j)
                below |= np.uint64(rng.uniform() < 128.0 * self.p[i] - self.digits[i]) << np.uint64(j)
                ties &= ties - ONE
            x[w] = below

    def report(self, run: Run) -> None:
        """Between two generations: how many frequencies are at the lower border."""
        if run.observes("at_border"):
            count = 0
            for i in range(self.n):
                count += self.p[np.uint64(i)] <= self.border
            run.observe("at_border", count)

    def estimate(self, genomes: np.ndarray, rows: np.ndarray) -> None:
        """Become the share of ones among these rows."""
        p = self.p
        for i in range(p.size):
            p[i] = 0.0
        for row in rows:
            for w in range(genomes.shape[1]):
                word, first = genomes[row, w], np.uint64(64 * w)
                for j in range(64):
                    p[first + np.uint64(j)] += np.int64((word >> np.uint64(j)) & ONE)
        for i in range(self.n):
            self.set(i, p[i] / rows.size)
