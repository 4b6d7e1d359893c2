"""The offspring that flip a zero of their parent, drawn without the others.

An offspring with k flips hits one of z zeros with probability at most k z/n. So the engine waits for a
*proposal*, which comes with that probability: it flips a uniform zero, and k − 1 uniform other bits. An
offspring that hits j zeros is proposed j times too often, and so counts only if the chosen zero is the first.
Where k z/n exceeds 1, a proposal is a plain offspring.
"""

import numpy as np

from rsh.bits import LANES, bit, next_one
from rsh.compiled.hints import rarely
from rsh.compiled.jit import Part, inline
from rsh.events.offspring import power_law
from rsh.operators.sampling import DiscreteSampler, Positions, binomial
from rsh.rng import Rng


class Zeros(Part):
    """The positions of a string's zeros, `positions[:count[0]]`. `places` has the index of each in there."""

    def __init__(self, n: int) -> None:
        self.n, self.count = n, np.zeros(1, np.int64)
        self.positions, self.places = np.zeros((2, n), np.uint32)
        self.others = Positions(max(n - 1, 1))

    def collect(self, x: np.ndarray) -> None:
        self.count[0] = 0
        for w in range(x.size):
            word = ~x[w]
            while word:
                position, word = next_one(w, word)
                if position < self.n:
                    self._add(position)

    def update(self, x: np.ndarray, flips: np.ndarray, count: int) -> None:
        """Take in that `flips[:count]` have just been flipped in `x`."""
        for j in range(count):
            if bit(x, flips[j]):
                self.count[0] -= 1
                last, place = self.positions[np.uint64(self.count[0])], self.places[flips[j]]
                self.positions[place], self.places[last] = last, place
            else:
                self._add(flips[j])

    def _add(self, position: np.unsignedinteger) -> None:
        self.positions[np.uint64(self.count[0])], self.places[position] = position, self.count[0]
        self.count[0] += 1

    def propose(self, x: np.ndarray, count: int, bound: int, rng: Rng, flips: np.ndarray) -> bool:
        """Write `count` flips, the first of them from the first `bound` places of the list.

        Returns False if that place is empty, or if the offspring also flips an earlier zero.
        """
        place = rng.below(bound)
        if rarely(place >= self.count[0]):
            return False
        first = flips[0] = self.positions[np.uint64(place)]
        if count == 1:
            return True
        self.others.draw(count - 1, rng, flips[1:])
        is_first = True
        for j in range(1, LANES):
            is_first &= self._place_beside(first, x, flips, j) | (j >= count)
        for j in range(LANES, count):
            is_first &= self._place_beside(first, x, flips, j)
        return is_first

    def _place_beside(self, first: np.uint32, x: np.ndarray, flips: np.ndarray, j: int) -> bool:
        """Move flip j, which is below n − 1, off `first`. Returns False if it hits a zero before `first`."""
        position = flips[np.uint64(j)]
        if rarely(position == first):
            position = flips[np.uint64(j)] = np.uint32(self.n - 1)
        return (position > first) | (bit(x, position) == 1)


class FlipCounts(Part):
    """The number of flips of a proposal, if at most a `share` of the bits are zeros."""

    def probability(self, share: float) -> float:
        """That an offspring is a proposal."""
        raise NotImplementedError

    def draw(self, share: float, rng: Rng) -> tuple[int, bool]:
        """The number, and whether one of these flips must hit a zero."""
        raise NotImplementedError


class TabulatedCounts(FlipCounts):
    """For a law that gives `least + i` flips with the weight `weights[i]`, and has no heavy tail."""

    def __init__(self, least: int, weights: np.ndarray) -> None:
        biased = weights * np.arange(least, least + len(weights))
        self.mean = float(biased.sum() / weights.sum())
        self.plain = DiscreteSampler(least, weights)
        self.biased = DiscreteSampler(max(least, 1), biased if least else biased[1:])

    def probability(self, share: float) -> float:
        return min(self.mean * share, 1.0)

    def draw(self, share: float, rng: Rng) -> tuple[int, bool]:
        return (self.biased.draw(rng), True) if self.mean * share < 1.0 else (self.plain.draw(rng), False)


class HeavyTailedCounts(FlipCounts):
    """At the rate α/n an offspring is a proposal with probability min(α · share, 1)."""

    def __init__(self, n: int, beta: float) -> None:
        weights = power_law(n, beta)
        self.n, self.moments = n, np.append(0.0, np.cumsum(weights * np.arange(1, n // 2 + 1)))
        """Entry j is the sum of α P(α) up to j."""
        self.tails = np.append(-np.cumsum(weights[::-1])[::-1], 0.0)
        """Entry j is −P(α > j), which ascends too."""

    def _last_aimed(self, share: float) -> int:
        return min(int(1.0 / share), self.n // 2)

    def probability(self, share: float) -> float:
        last = self._last_aimed(share)
        return self.moments[last] * share - self.tails[last]

    def draw(self, share: float, rng: Rng) -> tuple[int, bool]:
        last = self._last_aimed(share)
        point = rng.uniform() * self.probability(share) + self.tails[last]
        if point >= 0.0:
            alpha = _first_above(self.moments, point / share, 1, last)
            return 1 + binomial(rng, self.n - 1, alpha / self.n), True
        return binomial(rng, self.n, _first_above(self.tails, point, last + 1, self.n // 2) / self.n), False


@inline
def _first_above(ascending: np.ndarray, value: float, low: int, high: int) -> int:
    """The first index from `low` on with an entry above `value`, or else `high`. Small ones come quickest."""
    while low < high:
        middle = min(2 * low, (low + high) // 2)
        low, high = (low, middle) if ascending[middle] > value else (middle + 1, high)
    return low
