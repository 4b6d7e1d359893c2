"""How likely a mutation is to make a step, in closed form. These numbers only serve to choose an engine."""

import math
from collections.abc import Callable

from rsh.description import MutationDescription
from rsh.events.envelopes import chernoff_bound
from rsh.events.stages import log_binomial


class MutationModel:
    """A step needs `gap` more flips among the `ahead` bits than among the others."""

    def __init__(self, mutation: MutationDescription, n: int) -> None:
        self.n, self.kind, self.parameter = n, mutation.kind, mutation.parameter
        self.has_rate = mutation.has_rate
        self.fixed_flips = 0
        """The number of flips if that is always the same, else 0."""
        self.scale, self.shifted = 1.0, 0.0
        if self.kind == "heavy_tailed":
            self.scale = 1 / _power_sum(self.parameter, n // 2)
            self.mean_flips = self.scale * _power_sum(self.parameter - 1, n // 2)
        elif self.kind == "k_bit" or self.parameter == 1:
            self.mean_flips = self.fixed_flips = int(self.parameter) if self.kind == "k_bit" else n
        else:
            log_unchanged = n * math.log1p(-self.parameter)
            self.shifted = math.exp(log_unchanged) if self.kind == "shift" else 0.0
            self.scale = -1 / math.expm1(log_unchanged) if self.kind == "resampling" else 1.0
            self.mean_flips = min(self.scale * n * self.parameter + self.shifted, n)

    def step_lower_bound(self, ahead: int, gap: int) -> float:
        """The probability of flipping `gap` of the bits ahead and no other."""
        ways = log_binomial(ahead, gap)
        if self.fixed_flips:
            return math.exp(ways - log_binomial(self.n, gap)) if gap == self.fixed_flips else 0.0
        return self._mixed(ahead, gap, lambda rate: self._only(ways, gap, rate))

    def step_probability(self, ahead: int, gap: int) -> float:
        """The probability of such a step or a longer one. Chernoff's bound is about e times too large."""
        n, k = self.n, self.fixed_flips
        if k:
            hits = max((k + gap + 1) // 2, k * ahead // n)
            return math.exp(
                log_binomial(ahead, hits) + log_binomial(n - ahead, k - hits) - log_binomial(n, k)
            )
        ways = log_binomial(ahead, gap)

        def at_rate(rate: float) -> float:
            if n * rate < 1.25:
                return self._only(ways, gap, rate)
            return chernoff_bound(ahead, n - ahead, gap, rate) / math.e

        return min(self._mixed(ahead, gap, at_rate), 1.0)

    def hit_upper_bound(self, bits: int) -> float:
        """A bound on the probability of flipping any of that many bits."""
        share = bits / self.n
        if self.kind != "heavy_tailed":
            return min(self.mean_flips * share, 1.0)
        last = min(self.n // bits, self.n // 2)
        return 1 - self.scale * (
            _power_sum(self.parameter, last) - share * _power_sum(self.parameter - 1, last)
        )

    def prefix_probability(self, length: int) -> float:
        """The probability of flipping a given bit, and none of `length` others."""
        n, k = self.n, self.fixed_flips
        if k:
            return math.exp(log_binomial(n - length - 1, k - 1) - log_binomial(n, k))
        return self._mixed(1, 1, lambda rate: rate * math.exp(length * math.log1p(-rate)))

    def _only(self, log_ways: float, flips: int, rate: float) -> float:
        return math.exp(log_ways + flips * math.log(rate) + (self.n - flips) * math.log1p(-rate))

    def _mixed(self, ahead: int, gap: int, at_rate: Callable[[float], float]) -> float:
        """`at_rate` is the probability at one rate. Of a heavy tail, only four rates count."""
        if self.kind != "heavy_tailed":
            return self.scale * at_rate(self.parameter) + self.shifted * ahead / self.n * (gap == 1)
        alphas = {min(alpha, self.n // 2) for alpha in (1, 2, 3, gap)}
        return self.scale * math.fsum(alpha**-self.parameter * at_rate(alpha / self.n) for alpha in alphas)


def _power_sum(exponent: float, last: int) -> float:
    """The sum of α^−exponent up to `last`, with an integral for all terms but the first."""
    if abs(exponent - 1) < 1e-6:
        return 1 + math.log((last + 0.5) / 1.5)
    return 1 + ((last + 0.5) ** (1 - exponent) - 1.5 ** (1 - exponent)) / (1 - exponent)
