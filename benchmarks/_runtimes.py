"""Distributions of the runtime whose mean is known, to try the statistics on."""

from collections.abc import Callable

import numpy as np

from rsh.theory import Algorithm, Mutation, Problem, exact_law, of_ones
from rsh.theory.law import Law

Sampler = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]

ONEMAX_SIZES = (50, 100, 200, 350, 500, 1000, 2000, 3500, 5000)
"""Those of `+sweep=onemax`."""

RUNTIME_SHAPES: dict[str, Sampler] = {  # Each has the mean 1,000.
    "geometric": lambda rng, shape: rng.geometric(1e-3, shape).astype(float),
    "Gumbel": lambda rng, shape: rng.gumbel(1000 - 250 * np.euler_gamma, 250, shape),
    "normal": lambda rng, shape: rng.normal(1000, 100, shape),
    "lognormal": lambda rng, shape: 1000 * rng.lognormal(-0.5, 1, shape),
    "left-skewed": lambda rng, shape: 1080 - rng.gamma(2, 40, shape),
    "two-point mixture": lambda rng, shape: (
        rng.choice([400, 3400], shape, p=[0.8, 0.2]) * rng.normal(1, 0.1, shape)
    ),
}


def ea(n: int, c: float = 1) -> Algorithm:
    return Algorithm("plus", Mutation("standard", c / n))


def described(family: str, n: int) -> Problem:
    u = np.arange(n + 1)
    if family == "leadingones":
        return Problem(n, "leadingones")
    return of_ones(u if family == "onemax" else np.where((u <= n - 3) | (u == n), 3 + u, n - u))


def law_and_sampler(family: str, n: int) -> tuple[Law, Sampler]:
    """The (1+1) EA's law, and a sampler that inverts its distribution function on a fine grid."""
    law = exact_law(ea(n), described(family, n))
    assert law is not None
    times = np.unique(np.floor(np.linspace(max(0, law.mean - 8 * law.std), law.mean + 20 * law.std, 6000)))
    cdf = np.maximum.accumulate(law.cdf(times))
    return law, lambda rng, shape: np.maximum(np.ceil(np.interp(rng.random(shape), cdf, times)), 1)
