"""The law of a runtime, and two ways to its distribution function."""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg.blas import dtrmm

from rsh.theory.work import TooLarge, WorkLimit

# Every evaluation gets this extra chance of success, which keeps all times within float64. It changes
# no digit below LONGEST; a longer time is only a lower bound.
LEAK, LONGEST = 1e-300, 1e285


class Law(ABC):
    """The runtime T in evaluations. `mean` and `std` are inf if the optimum may never be reached.
    If `beyond_range`, some times are too long for float64, and the true mean is at least `mean`."""

    mean: float
    std: float
    beyond_range: bool = False

    @abstractmethod
    def log_mgf(self, theta: float) -> float:
        """ln E[exp(θT)]; inf where that diverges."""

    @abstractmethod
    def cdf(self, times: np.ndarray, work: WorkLimit | None = None) -> np.ndarray:
        """P(T ≤ t) at each finite time, to about 1e-8. Raises TooLarge where that costs more than `work`."""

    def in_generations(self, work: WorkLimit) -> "Law":
        """The law of the number of generations. Like T, it counts the initial one too."""
        return self


class StretchedLaw(Law):
    """The runtime 1 + factor · (T − 1), where each step after the first takes `factor` evaluations."""

    def __init__(self, steps: Law, factor: int) -> None:
        self.steps, self.factor, self.beyond_range = steps, factor, steps.beyond_range
        self.mean, self.std = 1 + factor * (steps.mean - 1), factor * steps.std
        if steps.beyond_range:  # The lower bound must not overflow, since inf means that runs never end.
            self.mean = steps.mean

    def log_mgf(self, theta: float) -> float:
        return self.steps.log_mgf(theta * self.factor) - theta * (self.factor - 1)

    def cdf(self, times: np.ndarray, work: WorkLimit | None = None) -> np.ndarray:
        return self.steps.cdf(1 + (np.floor(times) - 1) // self.factor, work)

    def in_generations(self, work: WorkLimit) -> Law:
        return self.steps.in_generations(work)


class EndlessLaw(Law):
    """No run ever ends."""

    mean = std = math.inf

    def log_mgf(self, theta: float) -> float:
        return math.copysign(math.inf, theta)

    def cdf(self, times: np.ndarray, work: WorkLimit | None = None) -> np.ndarray:
        return np.zeros(np.shape(times))


class GeometricLaw(Law):
    """The wait for a success of probability `chance`."""

    def __init__(self, chance: float) -> None:
        self.chance = min(1.0, chance + LEAK)
        self.mean, self.std = 1 / self.chance, math.sqrt(1 - self.chance) / self.chance
        self.beyond_range = self.mean > LONGEST

    def log_mgf(self, theta: float) -> float:
        excess = math.expm1(min(-theta, 700)) / self.chance
        return -math.log1p(excess) if excess > -1 else math.inf

    def cdf(self, times: np.ndarray, work: WorkLimit | None = None) -> np.ndarray:
        steps = np.floor(np.maximum(times, 0))
        return -np.expm1(steps * math.log1p(-self.chance)) if self.chance < 1 else np.minimum(steps, 1.0)


def squaring_cost(states: int, steps: np.ndarray) -> tuple[float, float]:
    """The operations and the bytes that `laws_after` and its matrix take."""
    squarings = math.log2(np.max(steps, initial=0) + 2)
    return squarings * states**2 * (10 + (states + len(steps)) / 10), 48 * states * (states + len(steps))


def laws_after(steps: np.ndarray, start: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The law of a chain's state after each number of `steps`, by repeated squaring of its dense matrix.

    The diagonal is made anew from the other entries each time, so rounding errors do not double with it.
    """
    laws, left, power = np.tile(start, (len(steps), 1)), np.array(steps, dtype=float), moves.copy()
    only_climbs = not np.tril(moves, -1).any()  # The product of triangular matrices takes half the time.
    while left.any():
        np.fill_diagonal(power, 0.0)
        np.fill_diagonal(power, np.maximum(1 - power.sum(axis=1), 0.0))
        power[power < 1e-30 / left.max()] = 0.0  # These cannot matter, and subnormal numbers are slow.
        odd = left % 2 == 1
        laws[odd] = laws[odd] @ power
        if (left := left // 2).any():
            power = dtrmm(1.0, power.T, power.T, lower=True).T if only_climbs else power @ power
    return laws


class SmoothLaw(Law):
    """A law with a characteristic function, which gives the distribution function where it is smooth."""

    @abstractmethod
    def characteristic(self, omega: float, work: WorkLimit) -> complex:
        """E[exp(iωT)]."""

    def fourier_cdf(self, times: np.ndarray, work: WorkLimit) -> np.ndarray:
        """Sum the Fourier series of the probabilities over a window that holds all but 1e-9 of them."""
        not_smooth = TooLarge("the law is not smooth enough for a chain of this size")
        if self.beyond_range or not 0 < self.std < math.inf:
            raise not_smooth
        thetas = np.array([0.25, 0.5, 0.7, 2, 6]) / self.std
        last = min((self.log_mgf(theta) + 21) / theta for theta in thetas)
        first = math.floor(max(0, *((self.log_mgf(-theta) + 21) / -theta for theta in thetas[-2:])))
        most = 200
        if not math.isfinite(last):
            raise not_smooth
        length = math.ceil(last) - first + 1
        if length <= 2 * most or abs(self.characteristic(2 * math.pi * most / length, work)) > 1e-9:
            raise not_smooth
        count = np.clip(np.floor(times) - first + 1, 0, length)
        total = count / length
        for k in range(1, most + 1):
            omega = 2 * math.pi * k / length
            phi = self.characteristic(omega, work)
            partial_sums = np.expm1(-1j * omega * count) / np.expm1(-1j * omega)
            total += 2 / length * (phi * np.exp(-1j * omega * first) * partial_sums).real
            if abs(phi) < 1e-9:
                break
        return np.clip(total, 0.0, 1.0)
