"""Each mutation as a law for the offspring's number of ones, given the parent's number u."""

import math

import numpy as np

from rsh.compiled.jit import Part, inline
from rsh.description import MutationDescription
from rsh.events.envelopes import GeometricEnvelope, build_tilted_envelope, count_flips, propose_tilted
from rsh.events.landscape import NOWHERE, Landscape
from rsh.rng import Rng

_NEGLIGIBLE = 1e-315
"""A move this improbable is left out: its waiting time would exceed the range of float64."""


class OffspringLaw(Part):
    """A *move* is an offspring whose number of ones is not u and whose fitness is at least `threshold`."""

    def draw(self, u: int, rng: Rng) -> int:
        """One offspring, move or not."""
        raise NotImplementedError

    def build_envelope(self, landscape: Landscape, u: int, threshold: float) -> float:
        """Set up an envelope of the moves (see `rsh.events.envelopes`), and return its mass."""
        raise NotImplementedError

    def propose(self, u: int, mass: float, rng: Rng) -> int:
        """A draw from the envelope: a move, or else an unfit state or NOWHERE."""
        raise NotImplementedError

    def tighten(self, landscape: Landscape, u: int, threshold: float, mass: float) -> float:
        """The mass of a better envelope, after a proposal has failed."""
        return mass

    def is_trapped(self, landscape: Landscape, u: int, effort: int, accepts_ties: bool) -> bool:
        """Whether a search of at most `effort` states proves that no moves lead to a fitter one."""
        return landscape.fitness(u) == landscape.optimum


class KBitLaw(OffspringLaw):
    """Exactly k flips, of which a hypergeometric number hit zeros. The envelope is the law itself."""

    def __init__(self, n: int, k: int) -> None:
        self.n, self.k = n, k
        self.moves, self.sums = np.zeros(k + 2, np.int64), np.zeros(k + 2)
        self.queue, self.seen = np.empty(n + 1, np.int64), np.zeros(n + 1, np.bool_)

    def draw(self, u: int, rng: Rng) -> int:
        """Picks the bits that flip, or those that do not if they are fewer."""
        picks, ones = min(self.k, self.n - self.k), u
        for j in range(picks):
            ones -= rng.below(self.n - j) < ones
        v = u + picks - 2 * (u - ones)
        return v if picks == self.k else self.n - v

    def build_envelope(self, landscape: Landscape, u: int, threshold: float) -> float:
        k, zeros = self.k, self.n - u
        mode = min(max(int((k + 1.0) * (zeros + 1.0) / (self.n + 2.0)), k - u), k, zeros)
        count, total = 0, 0.0
        gained, weight = mode, 1.0
        while weight > _NEGLIGIBLE:
            count, total = self._add_if_move(landscape, u, threshold, gained, weight, count), total + weight
            weight *= (zeros - gained) * (k - gained) / ((gained + 1) * (u - k + gained + 1))
            gained += 1
        weight = 1.0
        for gained in range(mode, max(0, k - u), -1):
            weight *= gained * (u - k + gained) / ((zeros - gained + 1) * (k - gained + 1))
            if weight <= _NEGLIGIBLE:
                break
            count, total = (
                self._add_if_move(landscape, u, threshold, gained - 1, weight, count),
                total + weight,
            )
        self.moves[0] = count
        return self.sums[count] / total

    def _add_if_move(
        self, landscape: Landscape, u: int, threshold: float, gained: int, weight: float, count: int
    ) -> int:
        v = u + 2 * gained - self.k
        if v == u or landscape.fitness(v) < threshold:
            return count
        self.moves[count + 1], self.sums[count + 1] = v, self.sums[count] + weight
        return count + 1

    def propose(self, u: int, mass: float, rng: Rng) -> int:
        i, count = 1, self.moves[0]
        point = rng.uniform() * self.sums[count]
        while i < count and self.sums[i] <= point:
            i += 1
        return self.moves[i]

    def is_trapped(self, landscape: Landscape, u: int, effort: int, accepts_ties: bool) -> bool:
        """Breadth-first search over the neutral moves."""
        queue, seen, fitness = self.queue, self.seen, landscape.fitness(u)
        queue[0], seen[u] = u, True
        done, found, way_out = 0, 1, False
        while done < min(found, effort) and not way_out:
            w = queue[done]
            for v in range(abs(w - self.k), self.n - abs(self.n - w - self.k) + 1, 2):
                way_out |= landscape.fitness(v) > fitness
                if accepts_ties and landscape.fitness(v) == fitness and not seen[v]:
                    queue[found], seen[v] = v, True
                    found += 1
            done += 1
        for i in range(found):
            seen[queue[i]] = False
        return done == found and not way_out


class StandardBitLaw(OffspringLaw):
    """Standard bit mutation at a rate below 1. Where no bit flips, it may draw again or flip a single one."""

    def __init__(self, n: int, rate: float, resample: bool, shift: bool) -> None:
        self.n, self.rate, self.resample = n, rate, resample
        self.log_keep = math.log1p(-rate)
        self.changed = -math.expm1(n * self.log_keep)
        self.scale = 1 / self.changed if resample else 1.0
        self.shifted = math.exp(n * self.log_keep) / n if shift else 0.0
        """The probability that a given bit is the one flipped in place of none."""
        self.geometric, self.tilted = GeometricEnvelope(n, rate, self.scale), np.zeros((2, 4))
        self.is_tilted, self.shifts = np.zeros(1, np.bool_), np.zeros(2)

    def draw(self, u: int, rng: Rng) -> int:
        """Finds the first flip, with the ones put before the zeros, and then counts the later ones."""
        point = rng.uniform() * (self.changed if self.resample else 1.0)
        if point >= self.changed:
            return u if self.shifted == 0.0 else u + 1 - 2 * (rng.below(self.n) < u)
        first, odds = min(int(math.log1p(-point) / self.log_keep), self.n - 1), self.geometric.odds
        if first >= u:
            return u + 1 + count_flips(rng, self.n - first - 1, odds)
        return u - 1 - count_flips(rng, u - first - 1, odds) + count_flips(rng, self.n - u, odds)

    def build_envelope(self, landscape: Landscape, u: int, threshold: float) -> float:
        mass = self.geometric.build_envelope(landscape, u, threshold)
        self.is_tilted[0] = mass == math.inf
        if self.is_tilted[0]:
            mass = self.scale * build_tilted_envelope(
                self.tilted, landscape, u, threshold, self.rate, self.rate
            )
        if self.shifted > 0.0:
            up = self.n - u if u < self.n and landscape.fitness(u + 1) >= threshold else 0
            down = u if u > 0 and landscape.fitness(u - 1) >= threshold else 0
            self.shifts[0], self.shifts[1] = up * self.shifted, (up + down) * self.shifted
        return mass + self.shifts[1]

    def propose(self, u: int, mass: float, rng: Rng) -> int:
        if self.shifted > 0.0:
            point = rng.uniform() * mass
            if point < self.shifts[1]:
                return u + 1 if point < self.shifts[0] else u - 1
        if self.is_tilted[0]:
            return propose_tilted(self.tilted, self.n, u, self.rate, rng)
        return self.geometric.propose(u, rng)


class HeavyTailedLaw(OffspringLaw):
    """The rate α/n, with α drawn by `weights`.

    A block of neighbouring α shares one envelope. After a rejected proposal the heaviest block is split in
    two, which makes the bound tighter.
    """

    def __init__(self, n: int, weights: np.ndarray) -> None:
        self.n = n
        self.tails = np.append(np.cumsum(weights[::-1])[::-1], 0.0)
        """Entry j is P(α > j)."""
        blocks = 64
        self.count, self.edges = np.zeros(1, np.int64), np.zeros((blocks, 2), np.int64)
        self.masses, self.tilted = np.zeros(blocks), np.zeros((blocks, 2, 4))

    def _rate(self, after: int, last: int, rng: Rng) -> float:
        """α/n, given that after < α ≤ last."""
        point = self.tails[last] + rng.uniform() * (self.tails[after] - self.tails[last])
        while last - after > 1:
            middle = _middle(after, last)
            after, last = (middle, last) if point < self.tails[middle] else (after, middle)
        return last / self.n

    def draw(self, u: int, rng: Rng) -> int:
        rate = self._rate(0, self.n // 2, rng)
        odds = rate / (1.0 - rate)
        return u - count_flips(rng, u, odds) + count_flips(rng, self.n - u, odds)

    def _set_block(
        self, i: int, after: int, last: int, landscape: Landscape, u: int, threshold: float
    ) -> None:
        mass = build_tilted_envelope(
            self.tilted[i], landscape, u, threshold, (after + 1) / self.n, last / self.n
        )
        self.edges[i, 0], self.edges[i, 1] = after, last
        self.masses[i] = mass * (self.tails[after] - self.tails[last])

    def build_envelope(self, landscape: Landscape, u: int, threshold: float) -> float:
        """Begin without an envelope: where moves are frequent, a few plain offspring cost less.

        While `count` is negative, it counts these offspring up to 0. From then on it is the number of blocks.
        """
        self.count[0] = -3
        return 1.0

    def tighten(self, landscape: Landscape, u: int, threshold: float, mass: float) -> float:
        if self.count[0] < 0:
            self.count[0] += 1
            return 1.0
        if self.count[0] == 0:
            self.count[0] = 1
            self._set_block(0, 0, self.n // 2, landscape, u, threshold)
            return self.masses[0]
        return self._split(landscape, u, threshold, mass)

    def _split(self, landscape: Landscape, u: int, threshold: float, mass: float) -> float:
        count, worst, share = self.count[0], NOWHERE, mass / 16
        for i in range(count):
            if self.masses[i] > share and self.edges[i, 1] - self.edges[i, 0] > 1:
                worst, share = i, self.masses[i]
        if worst == NOWHERE or count == self.masses.size:
            return mass
        after, last = self.edges[worst, 0], self.edges[worst, 1]
        self._set_block(worst, after, _middle(after, last), landscape, u, threshold)
        self._set_block(count, _middle(after, last), last, landscape, u, threshold)
        self.count[0], mass = count + 1, 0.0
        for i in range(count + 1):
            mass += self.masses[i]
        return mass

    def propose(self, u: int, mass: float, rng: Rng) -> int:
        i, point = 0, rng.uniform() * mass
        while i < self.count[0] - 1 and point >= self.masses[i]:
            i, point = i + 1, point - self.masses[i]
        return propose_tilted(
            self.tilted[i], self.n, u, self._rate(self.edges[i, 0], self.edges[i, 1], rng), rng
        )


@inline
def _middle(after: int, last: int) -> int:
    """The geometric middle of a block with at least two members."""
    return int(math.sqrt((after + 1) * last))


def offspring_law(mutation: MutationDescription, n: int) -> OffspringLaw:
    kind, parameter = mutation.kind, mutation.parameter
    if kind == "heavy_tailed":
        return HeavyTailedLaw(n, power_law(n, parameter))
    if kind == "k_bit":
        return KBitLaw(n, int(parameter))
    if parameter == 1:
        return KBitLaw(n, n)
    return StandardBitLaw(n, parameter, kind == "resampling", kind == "shift")


def power_law(n: int, beta: float) -> np.ndarray:
    """The probabilities of α = 1, ..., ⌊n/2⌋ in heavy-tailed mutation."""
    weights = np.arange(1.0, n // 2 + 1) ** -beta
    return weights / weights.sum()
