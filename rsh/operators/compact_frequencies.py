"""The frequencies of the compact GA, which are moved and sampled 64 at a time.

Skipping those at a border, as `rsh.operators.pheromones` does, would gain little. Even on a plateau, genetic
drift keeps a large share of them a few steps away.
"""

import math
from fractions import Fraction

import numpy as np

from rsh.bits import ONE, bit, last_word_mask, new_bits, toggle
from rsh.compiled import simd
from rsh.compiled.jit import Part
from rsh.machine import high_product
from rsh.operators.random_words import BYTE_VALUES, RandomWords
from rsh.operators.sampling import DiscreteSampler
from rsh.rng import Rng, step
from rsh.run import Run
from rsh.spaces import require

_SHORT_BITS = 13
"""A level is shortened to this many bits before it is multiplied, which leaves as many for the factor."""
_ROUNDING = 6
"""A level falls short of its exact value by less than this."""


def poisson_law(mean: float) -> tuple[int, np.ndarray]:
    """The least value and the weights, without tails below 2^−64."""
    mode, reach = int(mean), int(10 * math.sqrt(mean)) + 30
    up = (mean / np.arange(mode + 1, mode + reach)).cumprod()
    down = (np.arange(mode, max(0, mode - reach), -1) / mean).cumprod()
    return mode - len(down), np.concatenate([down[::-1], [1.0], up])


class CompactFrequencies(Part):
    """Frequencies that start at 1/2, move in steps of 1/μ, and are clipped to [1/n, 1 − 1/n].

    **Levels.** Each is thus whole steps away from 1/2 or from a border. It is held as a small integer, its
    *level*: the frequency times `scale`, rounded down. The level's last two bits tell from which of the three
    it stems, and so what the rounding has cut off. No error builds up.

    **Sampling.** A frequency p is split as p = (1 − δ) c/256 + δ r, with a whole *chance* c and a rest r from
    0 to 1. All bits are first drawn with the probability c/256, from one byte each. Then each is, with the
    probability δ ≈ 1/257, drawn again with the probability r.
    """

    def __init__(self, n: int, mu: float) -> None:
        require(n >= 2, "the borders 1/n and 1 − 1/n need n ≥ 2")
        require(0 < mu <= 2**60, f"mu = {mu:g} lies outside (0, 2^60]")
        self.n, self.random_words = n, RandomWords()
        self._choose_levels(Fraction(max(mu, 1)))  # A step of 1 already goes from border to border.
        self._choose_chances()
        self.is_certain = new_bits(n)
        self.chances = np.zeros(self.levels.size, np.uint8)
        """No byte holds the chance 256. That is 255 here, and a one in `is_certain`."""
        self.differing = np.zeros(self.is_certain.size, np.uint32)

    def _choose_levels(self, mu: Fraction) -> None:
        self.step = 4 * max(1, np.iinfo(np.int16).max // (4 * (mu + 1)))
        scale, border = self.step * mu, Fraction(1, self.n)
        origins = [divmod(scale * p, 4) for p in (border, Fraction(1, 2), 1 - border)]
        # With the last two bits in the order of the remainders, levels compare as their frequencies do.
        remainders = sorted(remainder for _, remainder in origins)
        levels = [4 * fours + remainders.index(remainder) - 2 for fours, remainder in origins]
        self.lowest, self.middle, self.highest = levels
        self.scale, self.cut_off = float(scale), np.zeros(4)
        for level, (fours, remainder) in zip(levels, origins, strict=True):
            self.cut_off[level & 3] = 4 * fours + remainder - level
        dtype = next(
            each for each in (np.int16, np.int32, np.int64) if scale + self.step <= np.iinfo(each).max
        )
        self.levels: np.ndarray = np.zeros(64 * new_bits(self.n).size, dtype)

    def _choose_chances(self) -> None:
        """The rest stays within [0, 1] if δ covers one unit of chance and the error of a shortened level."""
        self.shortening = max(0, int(self.scale).bit_length() - _SHORT_BITS)
        error = (_ROUNDING + 2**self.shortening) / self.scale
        unit_times_factor = 2.0 ** (16 + self.shortening) / self.scale
        self.factor = np.array([math.ceil(unit_times_factor * (BYTE_VALUES + 1) / (1 - error))], np.int16)
        self.unit = unit_times_factor / int(self.factor[0])
        """(1 − δ)/256, which is what each unit of chance adds to a frequency."""
        self.delta = 1 - BYTE_VALUES * self.unit
        # With a Poisson number of uniform positions, each is among them independently of the others.
        self.redraws = DiscreteSampler(*poisson_law(-self.n * math.log1p(-self.delta)))

    def reset(self, rng: Rng) -> None:
        self.random_words.seed(rng)
        for i in range(self.levels.size):
            self.levels[i] = self.middle
        for w in range(self.is_certain.size):
            self._update_chances(w)

    def frequency(self, i: int | np.uint64) -> float:
        level = np.int64(self.levels[i])
        return (level + self.cut_off[np.uint64(level & 3)]) * (1 / self.scale)

    def rest(self, i: int | np.uint64) -> float:
        """δ r, the part of the frequency that its chance leaves."""
        return self.frequency(i) - self.unit * (np.int64(self.chances[i]) + bit(self.is_certain, i))

    def sample(self, x: np.ndarray, rng: Rng) -> None:
        self.random_words.fill(x, self.chances, self.is_certain)
        x[x.size - 1] &= last_word_mask(self.n)
        count, state = self.redraws.draw(rng), rng.take()
        for _ in range(count):
            # Of n times a uniform fraction, the whole part is a position and what is left is uniform again.
            word, state = step(state)
            i, uniform = np.uint64(high_product(word, self.n)), np.int64(word * np.uint64(self.n) >> ONE)
            toggle(x, i, bit(x, i) != (uniform * (self.delta * 2.0**-63) < self.rest(i)))
        rng.put(state)

    def move(self, winner: np.ndarray, loser: np.ndarray) -> None:
        """Where the two strings differ, move one step towards the winner."""
        # The processor overlaps the rounds of short loops without branches, so the work is cut into three.
        count = 0
        for w in range(winner.size):
            self.differing[np.uint64(count)] = w
            count += winner[w] != loser[w]
        for j in range(count):
            self._move_word(self.differing[np.uint64(j)], winner, loser)
        for j in range(count):
            self._update_chances(self.differing[np.uint64(j)])

    def report(self, run: Run) -> None:
        """Between two generations: how many frequencies are at the lower border."""
        if run.observes("at_border"):
            count = 0
            for i in range(self.n):
                count += self.levels[np.uint64(i)] == self.lowest
            run.observe("at_border", count)

    def _move_word(self, w: int, winner: np.ndarray, loser: np.ndarray) -> None:
        directions = simd.converted(simd.unpacked(winner[w]) - simd.unpacked(loser[w]), self.levels.dtype)
        levels = simd.load(self.levels, 64 * w, 64) + directions * self.step
        simd.store(self.levels, 64 * w, simd.clipped(levels, self.lowest, self.highest))

    def _update_chances(self, w: int) -> None:
        short = simd.converted(simd.load(self.levels, 64 * w, 64) >> self.shortening, np.int16)
        # Since the factor is read from an array here, the compiler finds the one instruction for this line.
        chances = simd.converted((simd.converted(short, np.int32) * self.factor[0]) >> 16, np.int16)
        simd.store(self.chances, 64 * w, simd.converted(simd.clipped(chances, 0, BYTE_VALUES - 1), np.uint8))
        self.is_certain[w] = ~simd.less(chances, BYTE_VALUES)
