"""Which of the evaluated points to recommend when their values are noisy."""

from typing import NamedTuple

import numpy as np

from rsh.surrogate.models.model import predictions
from rsh.surrogate.models.surrogate import Fit
from rsh.surrogate.numerics import Array
from rsh.surrogate.observations import Observations

SAFE_MARGIN = 2.0
"""A noisy constraint is safely met where its prediction lies this many standard errors below 0."""
WIDENING = 1.25
"""Kriging's standard error takes the kernel and its parameters as known. Measured against the truth at
recommended points of smooth functions, it is too small by up to this factor."""


class Recommendation(NamedTuple):
    """The best row, and its values. Those of noisy functions are predictions."""

    row: int
    fun: float
    fun_std: float
    constraints: Array


def recommendation(data: Observations, fit: Fit, constraints: list[Fit]) -> Recommendation:
    """The row of least predicted value among those that are safely feasible, or else predicted to be."""
    y, y_std = expected_values(fit, data.y)
    G, G_std = data.G.copy(), np.zeros_like(data.G)
    for k, each in enumerate(constraints):
        G[:, k], G_std[:, k] = expected_values(each, data.G[:, k])
    cautious = data._replace(y=y, G=G + SAFE_MARGIN * G_std)
    row = (cautious if cautious.feasible.any() else data._replace(y=y, G=G)).best()
    return Recommendation(row, float(y[row]), float(y_std[row]), G[row])


def expected_values(fit: Fit, y: Array) -> tuple[Array, Array]:
    """The mean of all the values that each point could give, and its standard error, in the units of y."""
    if not fit.noisy or y.min() == y.max():
        return y, np.zeros(len(y))
    mean, variance = predictions(fit.model, fit.model.X)
    # A transform bends the noise, so the values' mean is not the value of the modelled mean. It is taken by
    # Gauss–Hermite quadrature with two nodes.
    std, noise_std, observed = np.sqrt(variance), fit.noise_std, fit.scale.modelled(y)

    def expected(z: Array) -> Array:
        below, above = (_value(fit, z + sign * noise_std, observed.min(), observed.max()) for sign in (-1, 1))
        return below / 2 + above / 2

    return expected(mean), WIDENING * (expected(mean + std) / 2 - expected(mean - std) / 2)


def _value(fit: Fit, z: Array, low: float, high: float) -> Array:
    """The inverse transform. Beyond the observed range, where it may have a pole, it goes on straight."""
    inside, step = z.clip(low, high), 1e-3 * (high - low) or 1e-3
    inward = np.where(z > high, -step, step)
    value = fit.scale.value(inside)
    return value + (z - inside) / inward * (fit.scale.value(inside + inward) - value)
