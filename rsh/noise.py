"""What an algorithm sees of a point's value under noise, be it the problem's own or that of the settings.

Noise has a random stream of its own, so the numbers that the algorithm draws do not depend on it.
"""

import math
from typing import Any

import numpy as np

from rsh.bits import LANES, flip, new_flips
from rsh.comparison import has_digits, new_digits
from rsh.compiled.jit import Part, inline
from rsh.machine import reverse_bits
from rsh.operators.mutation import Mutation, StandardBit, prepared
from rsh.operators.sampling import standard_normal
from rsh.problems.base import Problem
from rsh.problems.unitation import Unitation
from rsh.recording.counter import EvaluationCounter
from rsh.rng import Rng
from rsh.run_settings import RunSettings

_STREAM_OFFSET = 2**62
"""The noise of run r has the stream of run r plus this, a number that no run reaches."""


def needs_noise_part(problem: Problem, settings: RunSettings) -> bool:
    """Whether the run needs a `Noise`, which also computes the digits of a dynamic problem."""
    return settings.noise != "none" or problem.is_noisy or has_digits(problem, settings)


class OneBitNoise(Mutation):
    """Flips one uniform bit with this probability."""

    def __init__(self, probability: float) -> None:
        self.probability = float(probability)

    def mutate(self, x: np.ndarray, rng: Rng, flips: np.ndarray) -> int:
        flips[0] = rng.below(self.n)
        return int(rng.uniform() < self.probability)


def bit_noise(settings: RunSettings, n: int) -> Mutation | None:
    """The mutation that makes the noisy copy of a string, if the settings ask for one."""
    if settings.noise not in ("one_bit", "bitwise"):
        return None
    level = settings.noise_level
    return prepared(StandardBit(level) if settings.noise == "bitwise" and level else OneBitNoise(level), n)


class TrueValues(Part):
    """The source of samples on a problem without noise of its own. They follow from the point's state."""

    def of_point(self, problem: Problem, x: np.ndarray, state: Any) -> float:
        return problem.value(state)

    def of_copy(self, problem: Problem, x: np.ndarray, state: Any, flips: np.ndarray, count: int) -> float:
        """The value of `x` with `flips[:count]` flipped."""
        # An incremental step costs less than a branch on a random count. A call of an objective costs more.
        if problem.incremental or count > 0:
            state = problem.state_after(x, state, flips, count)
        return problem.value(state)


class ValuesOfOnes(TrueValues):
    """On a function of the number of ones. As the flips are uniform, the ones may be taken to come first."""

    def of_copy(self, problem: Problem, x: np.ndarray, state: Any, flips: np.ndarray, count: int) -> float:
        lost = 0
        for j in range(LANES):
            lost += (flips[j] < state) & (j < count)
        for j in range(LANES, count):
            lost += flips[np.uint64(j)] < state
        return problem.value(state + count - 2 * lost)


class NoisyValues(TrueValues):
    """On a problem with noise of its own."""

    def of_point(self, problem: Problem, x: np.ndarray, state: Any) -> float:
        return problem.noisy_value(x)

    def of_copy(self, problem: Problem, x: np.ndarray, state: Any, flips: np.ndarray, count: int) -> float:
        flip(x, flips, count)
        value = problem.noisy_value(x)
        flip(x, flips, count)
        return value


class Noise(Part):
    """An evaluation is the mean of `samples` noisy values.

    On BinVal, whose values float64 cannot hold, `digits` receives it in full, times `digit_scale`.
    """

    def __init__(self, problem: Problem, settings: RunSettings) -> None:
        self.rng, self.samples, self.has_true_values = Rng(), settings.samples, problem.has_true_values
        self.mutation = bit_noise(settings, problem.n)
        self.flips = None if self.mutation is None else new_flips(problem.n)
        self.deviation = float(settings.noise_level) if settings.noise == "gaussian" else None
        self.averaging = 1 / math.sqrt(settings.samples)
        """The mean of the normal variables is drawn in one go, with a deviation smaller by this factor."""
        draws = settings.samples if self.mutation or problem.is_noisy else 1
        self.draws = draws if settings.samples > 1 else None
        """How many of the samples must be drawn one by one; None if there is no mean to take."""
        of_ones = type(problem) is Unitation
        self.values = NoisyValues() if problem.is_noisy else ValuesOfOnes() if of_ones else TrueValues()
        self.digits = new_digits(problem) if has_digits(problem, settings) else None
        self.digit_scale, self.order = draws * 2.0 ** (-problem.n & 63), problem.changing_order
        self.reads_points = reads_points(problem, settings)

    def begin(self, key: np.ndarray, number: int) -> None:
        self.rng.seed(key, number + _STREAM_OFFSET)

    def measure(self, problem: Problem, x: np.ndarray, state: Any, counter: EvaluationCounter) -> float:
        """A noisy value of `x`. This counts the samples after the first, and takes none after the end."""
        if self.digits is not None:
            for i in range(self.digits.size):
                self.digits[i] = 0.0
        if self.draws is None:
            value = self._sample(problem, x, state)
        else:
            value = self._mean(problem, x, state, counter)
        if self.deviation is None:
            return value
        error = self.averaging * self.normal_error()
        if self.digits is not None:
            # The digits spell the string with the unused bits of its last word, which scales the value.
            self.digits[self.digits.size - 1] += math.ldexp(error, -problem.n & 63)
        return value + error

    def normal_error(self) -> float:
        """What Gaussian noise adds to one sample."""
        return 0.0 if self.deviation is None else self.deviation * standard_normal(self.rng)

    def _mean(self, problem: Problem, x: np.ndarray, state: Any, counter: EvaluationCounter) -> float:
        total, drawn = 0.0, 0
        while True:
            total += self._sample(problem, x, state)
            drawn += 1
            if drawn == self.draws or not counter.has_more():
                break
            counter.add(1.0)
        counter.add(float(self.samples - drawn))
        return total / drawn

    def _sample(self, problem: Problem, x: np.ndarray, state: Any) -> float:
        if self.mutation is None:
            if self.digits is not None:
                self._add_to_digits(x)
            return self.values.of_point(problem, x, state)
        flips: Any = self.flips
        count = self.mutation.mutate(x, self.rng, flips)
        if self.digits is not None:
            flip(x, flips, count)
            self._add_to_digits(x)
            flip(x, flips, count)
        return self.values.of_copy(problem, x, state, flips, count)

    def _add_to_digits(self, x: np.ndarray) -> None:
        digits: Any = self.digits
        if self.order is None:
            _add_digits(x, digits)
        else:
            self.order.arrange(x)
            _add_digits(self.order.arranged, digits)


def reads_points(problem: Problem, settings: RunSettings) -> bool:
    """Whether a noisy value takes the point itself, and not just its state."""
    flips_bits = settings.noise in ("one_bit", "bitwise") and type(problem) is not Unitation
    return flips_bits or problem.is_noisy or problem.has_finer_order()


@inline
def _add_digits(x: np.ndarray, digits: np.ndarray) -> None:
    """Add the binary number that the words of `x` spell, with bit 0 as its highest."""
    for w in range(x.size):
        word = reverse_bits(x[w])
        digits[np.uint64(2 * w)] += np.int64(word >> np.uint64(32))
        digits[np.uint64(2 * w + 1)] += np.int64(word & np.uint64(2**32 - 1))
