"""Envelopes for standard bit mutation: upper bounds on the probability of a move, with proposals to match.

An envelope of mass B proposes each state v that is fit enough with probability P(v) / B, where P is the law
of the offspring. Otherwise it proposes an unfit state or NOWHERE. Waiting for an event of probability B and
then asking for a proposal is therefore exact, however loose the bound is, and no tail is ever cut off.

Each side has its own envelope. Flipping one of the `ahead` bits leads towards that side, flipping one of the
`behind` bits away from it, and the nearest fit state lies at `distance`.
"""

import math

import numpy as np

from rsh.compiled.jit import Part, inline, outline
from rsh.events.landscape import DOWN, NOWHERE, UP, Landscape, direction
from rsh.operators.sampling import binomial
from rsh.rng import Rng

# An envelope is an array with a row for each side. Only a tilted envelope has the last two columns.
MASS, DISTANCE = 0, 1
_FACTOR, _LOG_MOMENT = 2, 3


@inline
def _ahead_and_behind(n: int, u: int, side: int) -> tuple[int, int]:
    return (n - u, u) if side == UP else (u, n - u)


@inline
def _choose_side(sides: np.ndarray, rng: Rng) -> int:
    return UP if rng.uniform() * (sides[UP, MASS] + sides[DOWN, MASS]) < sides[UP, MASS] else DOWN


@outline
def count_flips(rng: Rng, bits: int, odds: float) -> int:
    """How many of `bits` bits flip, if each does with these odds."""
    rare = min(odds, 1.0 / odds)
    if bits * rare > 30.0:
        count = binomial(rng, bits, rare / (1.0 + rare))
    else:
        count, term = 0, math.exp(-bits * math.log1p(rare))
        rest = rng.uniform() - term
        while rest >= 0.0 and count < bits and term > 1e-30:
            term *= (bits - count) * rare / (count + 1)
            count, rest = count + 1, rest - term
    return count if odds <= 1.0 else bits - count


class GeometricEnvelope(Part):
    """The fast envelope, for moves that mostly flip no more bits than they must.

    One more flip ahead multiplies an offspring's probability by at most `single`, and one more on each side
    by at most `pair`. The mass is that of the shortest move times these two geometric series.
    """

    def __init__(self, n: int, rate: float, scale: float) -> None:
        self.n, self.odds = n, rate / (1 - rate)
        self.unchanged = math.exp(n * math.log1p(-rate))
        self.scale = scale
        self.sides = np.zeros((2, 2))

    def build_envelope(self, landscape: Landscape, u: int, threshold: float) -> float:
        """Returns the mass, or inf where the two series converge too slowly to be of use."""
        if self.unchanged < 1e-20:
            return math.inf
        above, below = landscape.nearest(u + 1, UP, threshold), landscape.nearest(u - 1, DOWN, threshold)
        first = UP if below == NOWHERE or u < above < 2 * u - below else DOWN
        mass = 0.0
        for side in (first, 1 - first):
            target = above if side == UP else below
            self.sides[side, MASS] = (
                0.0 if target == NOWHERE else self.side_mass(u, side, abs(target - u), mass)
            )
            mass += self.sides[side, MASS]
        return mass

    def side_mass(self, u: int, side: int, distance: int, other: float) -> float:
        """Set up one side, and return its mass. `other` is that of the opposite side, if it came first."""
        ahead, behind = _ahead_and_behind(self.n, u, side)
        flips, shortest = 1, self.scale * self.odds * ahead * self.unchanged
        single, pair = self._bounds(ahead, behind, flips)
        # Bounding a shorter move is still valid, and loses little once it is small beside the other side.
        while flips < distance and shortest > other / 64:
            flips, shortest = flips + 1, shortest * single
            single, pair = self._bounds(ahead, behind, flips)
        self.sides[side, DISTANCE] = flips
        return shortest / ((1.0 - single) * (1.0 - pair)) if max(single, pair) < 0.7 else math.inf

    def _bounds(self, ahead: int, behind: int, flips: int) -> tuple[float, float]:
        """`single` and `pair`, for moves with at least that many flips ahead."""
        single = (ahead - flips) * self.odds / (flips + 1)
        return single, single * behind * self.odds

    def propose(self, u: int, rng: Rng) -> int:
        side = _choose_side(self.sides, rng)
        return self.propose_towards(side, u, int(self.sides[side, DISTANCE]), rng)

    def propose_towards(self, side: int, u: int, distance: int, rng: Rng) -> int:
        """Add pairs, then single flips. Each step goes on with its true ratio, and stops with 1 − bound."""
        ahead, behind = _ahead_and_behind(self.n, u, side)
        forth, back, odds = distance, 0, self.odds
        single, pair = self._bounds(ahead, behind, distance)
        while rng.uniform() < pair:
            if (
                rng.uniform() * pair * (forth + 1) * (back + 1)
                >= (ahead - forth) * odds * (behind - back) * odds
            ):
                return NOWHERE
            forth, back = forth + 1, back + 1
        while rng.uniform() < single:
            if rng.uniform() * single * (forth + 1) >= (ahead - forth) * odds:
                return NOWHERE
            forth += 1
        return u + direction(side) * (forth - back)


# The general envelope is Chernoff's bound. With D the progress of an offspring, and any factor x ≥ 1,
# P(D ≥ d) ≤ E[x^D] / x^d. The law weighted by x^D is again a difference of two binomial laws, and the best x
# centres it on d, so that its samples hit even the most remote target within a few tries.


@outline
def build_tilted_envelope(
    sides: np.ndarray, landscape: Landscape, u: int, threshold: float, low: float, high: float
) -> float:
    """Write into `sides` an envelope that holds for every rate from `low` to `high`, and return its mass."""
    n = landscape.n
    centre = min(max(math.ceil(u + low * (n - 2 * u)), 0), n)
    for side in range(2):
        target = landscape.nearest(centre - side, side, threshold)
        if target == u:
            target = landscape.nearest(u + direction(side), side, threshold)
        sides[side, MASS] = 0.0
        if target != NOWHERE:
            ahead, behind = _ahead_and_behind(n, u, side)
            distance = direction(side) * (target - u)
            likeliest = abs(distance) / (abs(distance) + abs(ahead - behind - distance))
            x = _best_factor(ahead, behind, min(distance, ahead - 0.5), min(max(likeliest, low), high))
            # E[x^D] is log-concave in the rate, so on an interval it is largest nearest to its peak.
            peak = (ahead * x - behind) / (n * (x - 1.0)) if x > 1.0 else low
            moment = _log_moment(ahead, behind, x, min(max(peak, low), high))
            sides[side, DISTANCE], sides[side, _FACTOR], sides[side, _LOG_MOMENT] = distance, x, moment
            sides[side, MASS] = math.exp(moment - distance * math.log(x))
    return sides[UP, MASS] + sides[DOWN, MASS]


@outline
def propose_tilted(sides: np.ndarray, n: int, u: int, rate: float, rng: Rng) -> int:
    side = _choose_side(sides, rng)
    ahead, behind = _ahead_and_behind(n, u, side)
    x, odds = sides[side, _FACTOR], rate / (1.0 - rate)
    progress = count_flips(rng, ahead, odds * x) - count_flips(rng, behind, odds / x)
    surplus = progress - sides[side, DISTANCE]
    if surplus < 0.0:
        return NOWHERE
    slack = surplus * math.log(x) + sides[side, _LOG_MOMENT] - _log_moment(ahead, behind, x, rate)
    return u + direction(side) * progress if rng.exponential() >= slack else NOWHERE


def chernoff_bound(ahead: int, behind: int, distance: int, rate: float) -> float:
    """The bound on P(D ≥ distance) at one rate."""
    x = _best_factor(ahead, behind, min(distance, ahead - 0.5), rate)
    return math.exp(_log_moment(ahead, behind, x, rate) - distance * math.log(x))


@inline
def _best_factor(ahead: int, behind: int, mean: float, rate: float) -> float:
    """The x ≥ 1 that brings the weighted mean of D nearest to `mean`: the root of a x² + b x − c."""
    odds = rate / (1.0 - rate)
    a, b, c = ahead - mean, odds * (ahead - behind - mean) - mean / odds, behind + mean
    if c <= 0.0:
        return 1.0
    root = math.sqrt(b * b + 4.0 * a * c)
    return max(1.0, (root - b) / (2.0 * a) if b < 0.0 else 2.0 * c / (root + b))


@inline
def _log_moment(ahead: int, behind: int, x: float, rate: float) -> float:
    """ln E[x^D]."""
    back = math.log1p(rate * (1.0 / x - 1.0)) if rate <= 0.5 else math.log(1.0 - rate + rate / x)
    return ahead * math.log1p(rate * (x - 1.0)) + behind * back
