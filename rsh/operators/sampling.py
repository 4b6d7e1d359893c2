"""Fast exact samplers: how many bits flip and which, and normal variables."""

import math

import numpy as np

from rsh.bits import LANES, ONE
from rsh.compiled.hints import keep_apart, rarely
from rsh.compiled.jit import Part, inline, outline
from rsh.machine import four_below, high_product
from rsh.rng import Rng, State, step

_LOW = np.uint64(2**32 - 1)
_ROWS_PER_FLIP, _LARGEST_MEAN, _SLOTS = 32, 32, 256
"""The size of a `BinomialSampler`. With larger means, `_invert_from_zero` would start below its cut-off."""


def binomial_law(n: int, p: float) -> tuple[int, np.ndarray]:
    """The least value and the probabilities of Bin(n, p), without tails below 2^−64 of P(at least one)."""
    if p == 1:
        return n, np.ones(1)
    mode, reach = min(n, int((n + 1) * p)), int(10 * math.sqrt(n * p * (1 - p))) + 30
    above, below = np.arange(mode, min(n, mode + reach)), np.arange(mode, max(0, mode - reach), -1)
    up = ((n - above) / (above + 1) * (p / (1 - p))).cumprod()
    down = (below / (n - below + 1) * ((1 - p) / p)).cumprod()
    weights = np.concatenate([down[::-1], [1.0], up])
    return mode - len(down), weights / weights.sum()


class DiscreteSampler(Part):
    """Draws `least + i` with probability proportional to `weights[i]`, by inversion from a guide table."""

    def __init__(self, least: int, weights: np.ndarray) -> None:
        self.least = least
        # Summed from the far end, so that rare large values keep their relative accuracy.
        beyond = np.concatenate([weights[:0:-1].cumsum()[::-1], [0.0]]) / weights.sum()
        self.bounds = ~np.minimum(np.ldexp(beyond, 64), 2.0**64 - 2048).astype(np.uint64)
        width = min(max(len(weights).bit_length() + 2, 8), 20)
        self.shift = np.uint64(64 - width)
        slots = np.arange(2**width, dtype=np.uint64) << self.shift
        self.guide = self.bounds.searchsorted(slots).astype(np.uint32)

    def draw(self, rng: Rng) -> int:
        return self.value_at(rng.word())

    def value_at(self, word: np.uint64) -> int:
        """What these 64 random bits draw."""
        i = np.uint64(self.guide[word >> self.shift])
        while rarely(word > self.bounds[i]):
            i += np.uint64(1)
        return self.least + np.int64(i)  # type: ignore[return-value]

    def most(self) -> int:
        """The largest value that is ever drawn."""
        return self.least + int(self.bounds.argmax())


@inline
def binomial(rng: Rng, n: int, p: float) -> int:
    """Bin(n, p) for a p that changes from call to call, by inversion from 0 or from the mode."""
    if p >= 1.0:
        return n
    if n * p < 16.0 and p <= 0.5:
        return _invert_from_zero(rng.uniform(), n, p)
    mode, odds = int((n + 1) * p), p / (1.0 - p)
    return _invert(rng.uniform(), n, mode, odds, mode * math.log(p) + (n - mode) * math.log1p(-p))


@inline
def _invert_from_zero(u: float, n: int, p: float) -> int:
    count, mass, odds = 0, math.exp(n * math.log1p(-p)), p / (1.0 - p)
    while u >= mass > 1e-20 and count < n:
        u -= mass
        mass *= (n - count) / (count + 1) * odds
        count += 1
    return count


@outline
def _invert(u: float, n: int, mode: int, odds: float, log_power: float) -> int:
    up = down = math.exp(math.lgamma(n + 1) - math.lgamma(mode + 1) - math.lgamma(n - mode + 1) + log_power)
    u -= up
    high = low = mode
    while u >= 0.0 and up + down > 1e-20:
        up *= (n - high) / (high + 1) * odds
        high = min(high + 1, n)
        u -= up
        if u < 0.0:
            return high
        down *= low / ((n - low + 1) * odds)
        low = max(low - 1, 0)
        u -= down
        if u < 0.0:
            return low
    return mode


class BinomialSampler(Part):
    """`binomial` for one n, in nearly all draws without its logarithm, exponential and loop.

    The rows of `at_most` are the distribution functions for a grid of means. Inversion is monotone in p, so
    where the rows below and above p give the same count, that is the count for p as well. For each row and
    each of `_SLOTS` equal parts of [0, 1), `guide` has the least count that inversion gives there.
    """

    def __init__(self, n: int) -> None:
        self.n, self.rows_per_rate = n, float(_ROWS_PER_FLIP * n)
        self.last_row = int(_ROWS_PER_FLIP * min(n / 2, _LARGEST_MEAN))
        rows, k = np.arange(self.last_row + 1)[:, None], np.arange(2 * _LARGEST_MEAN)
        p = rows / self.rows_per_rate
        factors = np.hstack([np.exp(n * np.log1p(-p)), np.maximum(n - k, 0) / (k + 1) * (p / (1 - p))])
        self.at_most = np.cumsum(np.cumprod(factors, axis=1), axis=1)
        steps = np.zeros((len(rows), _SLOTS + 2), np.uint8)
        np.add.at(steps, (rows, np.ceil(self.at_most * _SLOTS).astype(np.int64)), np.uint8(1))
        self.guide = np.cumsum(steps[:, :_SLOTS], axis=1, dtype=np.uint8)

    def draw(self, rng: Rng, p: float) -> int:
        below = np.int64(p * self.rows_per_rate)
        if rarely(below >= self.last_row):
            return binomial(rng, self.n, p)
        u, row = rng.uniform(), np.uint64(below)
        count = np.uint64(self.guide[row, np.uint64(np.int64(u * _SLOTS))])
        count += np.uint64(u >= self.at_most[row, count])
        if rarely(u >= self.at_most[row + ONE, count]):
            return _invert_from_zero(u, self.n, p)
        return np.int64(count)  # type: ignore[return-value]


class PowerLaw(Part):
    """Draws k from 1..`most` with weight k^−β, in memory that grows only like log `most`.

    The range is cut into blocks that grow by 3%. A block is drawn as if all its values had the weight of
    its first, and a uniform value in it is accepted with the share of that weight that it really has.
    """

    def __init__(self, most: int, beta: float) -> None:
        starts = np.geomspace(1, most + 1, 2 + int(32 * math.log(most + 1))).astype(np.int64)
        self.beta, self.starts = float(beta), np.union1d(starts, [most + 1])
        self.blocks = DiscreteSampler(0, np.diff(self.starts) * self.starts[:-1] ** -self.beta)

    def draw(self, rng: Rng) -> int:
        while True:
            block = self.blocks.draw(rng)
            first = self.starts[block]
            k = first + rng.below(self.starts[block + 1] - first)
            if k == first or rng.uniform() < (first / k) ** self.beta:
                return k


@inline
def random_subset(rng: Rng, bits: np.uint64, share: np.uint64) -> np.uint64:
    """Keeps each of `bits` with probability share / 2^64: compares a uniform number to it, digit by digit."""
    kept = np.uint64(0)
    for digit in range(64):
        # Few words are decided within seven digits, so testing earlier would cost more than it saves.
        if digit >= 7 and not bits:
            break
        differing = bits & rng.word()
        kept |= differing * (share >> np.uint64(63))
        bits, share = bits ^ differing, share << np.uint64(1)
    return kept


class Positions(Part):
    """Draws sets of distinct positions in 0..n−1, uniformly."""

    def __init__(self, n: int) -> None:
        self.n = n
        self.biased = np.uint64(2**32 % n)
        # A position is taken if it bears the number of the current draw, which is kept in the last entry.
        self.stamps = np.zeros(n + 1, np.uint16)

    def draw(self, count: int, rng: Rng, flips: np.ndarray) -> None:
        # Four positions from two words, whatever the count: no branch depends on it. They are uniform given
        # that they are distinct and that none falls in the range that Lemire's method rejects.
        if count <= LANES:
            n, half = np.uint64(self.n), np.uint64(32)
            first, second = rng.word(), rng.word()
            a, b, c, d = (first & _LOW) * n, (first >> half) * n, (second & _LOW) * n, (second >> half) * n
            fair = min(min(a & _LOW, b & _LOW), min(c & _LOW, d & _LOW)) >= self.biased
            a, b, c, d = a >> half, b >> half, c >> half, d >> half
            flips[0], flips[1], flips[2], flips[3] = a, b, c, d
            if fair and a != b and a != c and a != d and b != c and b != d and c != d:
                return
        rng.put(self._draw_singly(count, rng.take(), flips, np.uint64(0)))

    def draw_ahead(self, count: int, state: State, flips: np.ndarray, start: np.uint64) -> State:
        """`draw` into `flips[start:]`, from the state of a generator. Returns its next state.

        In a vector register that takes fewer instructions, but the positions arrive later. So it pays only
        where nothing waits for them.
        """
        if not rarely(count > LANES):
            first, state = step(state)
            second, state = step(state)
            positions, has_failed = four_below(first, second, self.n, self.biased)
            for j in range(LANES):
                flips[start + np.uint64(j)] = positions[j]
            if not rarely(has_failed):
                return state
        return self._draw_singly_apart(count, state, flips, start)

    @outline
    def _draw_singly_apart(self, count: int, state: State, flips: np.ndarray, start: np.uint64) -> State:
        keep_apart()  # Inlined, it would take registers from the usual case.
        return self._draw_singly(count, state, flips, start)

    def _draw_singly(self, count: int, state: State, flips: np.ndarray, start: np.uint64) -> State:
        """Floyd's algorithm."""
        stamps = self.stamps
        if stamps[self.n] == 2**16 - 1:
            for i in range(stamps.size):
                stamps[i] = 0
        stamp = stamps[self.n] = np.uint16(stamps[self.n] + 1)
        for j in range(count):
            top = self.n - count + j
            word, state = step(state)
            position = np.uint64(high_product(word, top + 1))
            position = np.uint64(top) if stamps[position] == stamp else position
            stamps[position], flips[start + np.uint64(j)] = stamp, position
        return state


_LAYERS, _TAIL = 256, 3.6541528853610088


def _ziggurat() -> tuple[np.ndarray, np.ndarray]:
    """The widths of layers of equal area that cover exp(−x²/2), and the curve's heights there.

    The first is the lowest. It is as wide as it takes to stand for the tail beyond `_TAIL` as well.
    """
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    widths = [area / height, _TAIL]
    while len(widths) < _LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    edges = np.array([*widths, 0.0])
    return edges, np.exp(-(edges**2) / 2)


_WIDTHS, _HEIGHTS = _ziggurat()


@inline
def standard_normal(rng: Rng) -> float:
    """By the ziggurat method. In 98.5% of the calls that takes one word and one multiplication."""
    while True:
        word = rng.word()
        layer = word & np.uint64(_LAYERS - 1)
        x = (np.int64(word >> np.uint64(11)) * 2.0**-52 - 1.0) * _WIDTHS[layer]
        if not rarely(abs(x) >= _WIDTHS[layer + np.uint64(1)]):
            return x
        if layer == 0:
            return math.copysign(_normal_tail(rng), x)
        low, high = _HEIGHTS[layer], _HEIGHTS[layer + np.uint64(1)]
        if low + rng.uniform() * (high - low) < math.exp(-0.5 * x * x):
            return x


@outline
def _normal_tail(rng: Rng) -> float:
    while True:
        excess = rng.exponential() / _TAIL
        if 2.0 * rng.exponential() > excess * excess:
            return _TAIL + excess
