"""How often the fit of growth laws is right on simulated series."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from benchmarks._runtimes import ONEMAX_SIZES, law_and_sampler
from benchmarks.harness import Figure
from pipeline.analysis.growth import DECISIVE
from pipeline.analysis.growth_fit import EXPONENTS, LAWS, TERMS, OfSize, fit_laws

T = TypeVar("T")


def coverage(family: str, sizes: Sequence[int], runs: int, samples: int, seed: int = 0) -> float:
    """How often the true law is listed with an interval that covers its leading constant."""
    name, truth = {"onemax": ("n ln n", math.e), "leadingones": ("n²", (math.e - 1) / 2)}[family]
    rng, hits = np.random.default_rng(seed), 0
    draws = (law_and_sampler(family, n)[1](rng, (samples, runs)) for n in sizes)
    moments = np.array([(times.mean(axis=1), times.std(axis=1, ddof=1)) for times in draws])
    for mean, std in moments.transpose(2, 1, 0):
        fits = fit_laws(np.array(sizes), mean, std, np.full(len(sizes), runs))
        fit = next(fit for fit in fits if fit.law == name)
        hits += fit.fits and fit.constant.low <= truth <= fit.constant.high
    return hits / samples


class SeriesFamily(NamedTuple):
    """Simulated series have the means a · law(n) · (1 + b · second term), with parts drawn from these."""

    second_terms: dict[str, OfSize]
    sizes: Sequence[Sequence[int]]
    exponential_sizes: Sequence[int]
    exponents: Sequence[float]
    """Those of n^k."""
    variations: Sequence[OfSize]
    """The runtime's standard deviation over its mean."""


# The priors in `growth_fit` were chosen on the first family. Keep the second for judging them.
TUNING_FAMILY = SeriesFamily(
    {
        "0": np.zeros_like,
        "1/ln n": lambda n: 1 / np.log(n),
        "ln ln n/ln n": lambda n: np.log(np.log(n)) / np.log(n),
        "n^(-1/3)": lambda n: n ** (-1 / 3),
        "ln n/√n": lambda n: np.log(n) / np.sqrt(n),
        "1/√n": lambda n: n**-0.5,
        "1/ln² n": lambda n: np.log(n) ** -2,
        "n^(-1/5)": lambda n: n**-0.2,
        "n^(-2/5)": lambda n: n**-0.4,
        "ln² n/n": lambda n: np.log(n) ** 2 / n,
        "1/ln n − 1/(2√n)": lambda n: 1 / np.log(n) - 0.5 / np.sqrt(n),
    },
    [
        (100, 300, 1000, 3000, 10_000, 30_000),
        (50, 100, 200, 350, 500, 1000, 2000, 3500, 5000),
        (25, 35, 50, 75, 100, 150, 200, 300, 400),
        (10, 20, 50, 100, 200, 500, 1000, 2000),
        [2**i for i in range(4, 11)],
        [2**i for i in range(6, 17)],
        range(100, 2001, 100),
    ],
    (6, 10, 16, 24, 40, 64, 100),
    (1.5, 2.5, 3, 4),
    (np.ones_like, lambda n: np.full_like(n, 0.3), lambda n: 1.4 / np.log(n), lambda n: 1.7 / np.sqrt(n)),
)
HELD_OUT_FAMILY = SeriesFamily(
    {
        "(ln n)^(-3/4)": lambda n: np.log(n) ** -0.75,
        "(ln n)^(-3/2)": lambda n: np.log(n) ** -1.5,
        "1/ln(10 n)": lambda n: 1 / np.log(10 * n),
        "n^(-0.15)": lambda n: n**-0.15,
        "n^(-3/5)": lambda n: n**-0.6,
        "√(ln n/n)": lambda n: np.sqrt(np.log(n) / n),
        "ln n/n^(2/3)": lambda n: np.log(n) / n ** (2 / 3),
        "n^(-1/3) + 5/n": lambda n: n ** (-1 / 3) + 5 / n,
    },
    [
        (30, 60, 120, 250, 500, 1000),
        (12, 25, 50, 100, 200, 400, 800, 1600, 3200),
        (200, 500, 1000, 2000, 5000, 10_000, 20_000),
        (32, 100, 316, 1000, 3162, 10_000, 31_623, 100_000),
        range(50, 1001, 50),
    ],
    (4, 8, 12, 18, 27, 40, 55, 70),
    (0.5, 1.6, 2.7, 3.5, 5),
    (lambda n: np.full_like(n, 0.8), lambda n: np.full_like(n, 0.15), lambda n: n**-0.3),
)


class GrowthScore(NamedTuple):
    """Shares of the simulated series."""

    first_is_right: float
    covered: float
    """The true law is listed, and its intervals hold the constant and the exponent."""
    wrong_without_remark: float
    """A wrong law comes first, and the series is not called undecided."""


def growth_score(
    family: SeriesFamily,
    series: int,
    runs: int,
    laws: Sequence[str] = LAWS,
    second_terms: Sequence[str] = (),
    seed: int = 0,
) -> GrowthScore:
    """The second term has either sign, and is 15% to 50% of the leading term at the smallest size."""
    rng, outcomes = np.random.default_rng(seed), []

    def any_of(options: Sequence[T]) -> T:
        return options[rng.integers(len(options))]

    for law in itertools.islice(itertools.cycle(laws), series):
        if law == "exp(k n)":
            n, k = np.array(family.exponential_sizes, float), rng.uniform(0.2, 1)
        else:
            n, k = np.array(any_of(family.sizes), float), any_of(family.exponents)
        leading = TERMS[law](n) if law in TERMS else np.exp(k * EXPONENTS[law](n))
        second = family.second_terms[any_of(second_terms or list(family.second_terms))](n)
        a, b = rng.uniform(0.5, 10), any_of((-1, 1)) * rng.uniform(0.15, 0.5) / (second[0] or 1)
        moments = _gamma_moments(rng, a * leading * (1 + b * second), any_of(family.variations)(n), runs)

        listed = [fit for fit in fit_laws(n, *moments, np.full(len(n), runs)) if fit.fits]
        covered = any(
            fit.constant.low <= a <= fit.constant.high
            and (law in TERMS or fit.exponent.low <= k <= fit.exponent.high)
            for fit in listed
            if fit.law == law
        )
        right = bool(listed) and listed[0].law == law
        outcomes.append((right, covered, bool(listed) and not right and listed[0].probability >= DECISIVE))
    return GrowthScore(*np.mean(outcomes, axis=0).tolist())


def _gamma_moments(
    rng: np.random.Generator, mean: np.ndarray, variation: np.ndarray, runs: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of gamma runtimes. To save time, the latter is that of 200 at most."""
    shape, drawn = variation**-2, min(runs, 200)
    times = rng.gamma(shape, size=(drawn, len(mean)))
    total = times.sum(axis=0) + rng.gamma(shape * (runs - drawn))
    return mean * total / (runs * shape), mean * times.std(axis=0, ddof=1) / shape


def measure() -> Iterator[Figure]:
    for family, ns in (("onemax", ONEMAX_SIZES), ("leadingones", (25, 35, 50, 75, 100, 150, 200, 300, 400))):
        for runs in (100, 10_000):
            covered = 100 * coverage(family, ns, runs, 1000)
            yield Figure(
                f"Intervals that cover the leading constant, {family}, {runs} runs", covered, "%", "≥ 90"
            )
    for name, family in (("tuning", TUNING_FAMILY), ("held-out", HELD_OUT_FAMILY)):
        for runs in (100, 500, 1000, 10_000):
            score, which = growth_score(family, 1200, runs), f"{name} series, {runs} runs"
            yield Figure(f"The first growth law is right, {which}", 100 * score.first_is_right, "%", "≥ 95")
            yield Figure(f"The growth law's intervals cover, {which}", 100 * score.covered, "%", "≥ 90")
    slowest = growth_score(TUNING_FAMILY, 600, 1000, ("n ln n", "n² ln n"), ("ln ln n/ln n",))
    what = "The same for laws with ln n and a second term with ln ln n in its place, 1000 runs"
    yield Figure(what, 100 * slowest.covered, "%", "")
