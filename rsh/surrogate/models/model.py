"""The kriging equations at given θ and p. R = L L' is the correlation matrix of the data, plus any noise."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from rsh.surrogate.kernels import correlate, differentiate
from rsh.surrogate.models.distances import CATEGORY, distances, lower_row
from rsh.surrogate.numerics import Array, backward, cholesky, dot, exp, forward, forward_columns, log, numeric

SAME_POINT = 1e-7
"""Points of the unit cube that are closer than this count as one."""
NUGGET = 1e-13
"""This is added to the diagonal of R against rounding errors, and is raised until R can be factored."""


class Model(NamedTuple):
    """The kernel's addresses hold only in this process, so they must be looked up again after unpickling."""

    X: Array  # one point to a column
    theta: Array
    p: Array
    correlation: int  # the addresses of the kernel's methods
    slope: int
    additive: bool  # The correlation is the mean of those that each variable alone would give.
    noise: Array  # the variance of each value's noise, over σ²
    L: Array
    ones: Array  # L⁻¹ 1
    residuals: Array  # L⁻¹ (y − 1μ)
    alpha: Array  # R⁻¹ (y − 1μ)
    mu: float
    sigma2: float
    nugget: float


def build(X: Array, y: Array, theta: Array, p: Array, kernel: tuple[int, int, bool], noise: Array) -> Model:
    """`kernel` has the fields `correlation`, `slope` and `additive`."""
    n = len(y)
    q, L = np.empty(n * (n - 1) // 2), np.empty((n, n))
    ones, residuals, alpha = np.empty(n), np.empty(n), np.empty(n)
    estimates = factor(X, y, theta, p, kernel[0], kernel[2], noise, q, L, ones, residuals, alpha)
    return Model(X, theta, p, *kernel, noise, L, ones, residuals, alpha, *estimates)


def predictions(model: Model, points: Array) -> tuple[Array, Array]:
    """The mean and the variance at these columns."""
    mean, variance = np.empty(points.shape[1]), np.empty(points.shape[1])
    predict(model, points, mean, variance)
    return mean, variance


def believing(model: Model, points: Array) -> Model:
    """The model that has also seen its own predictions at these columns: ŷ is the same, and s is 0 there."""
    believed = predictions(model, points)[0]
    y = np.concatenate([model.mu + model.L @ model.residuals, believed])
    noise = np.concatenate([model.noise, np.zeros(len(believed))])
    kernel = model.correlation, model.slope, model.additive
    extended = build(np.hstack([model.X, points]), y, model.theta, model.p, kernel, noise)
    return extended._replace(sigma2=model.sigma2)


def leave_one_out(model: Model) -> tuple[Array, Array]:
    """y_i − ŷ_−i and s_−i, for each point predicted from the others (Dubrule, 1983). Only μ is refitted."""
    inverse = solve_triangular(model.L, np.eye(len(model.L)), lower=True)
    precision = (inverse**2).sum(axis=0) - (model.ones @ inverse) ** 2 / (model.ones @ model.ones)
    return model.alpha / precision, np.sqrt(model.sigma2 / precision)


@numeric
def _additive_correlations(
    A: Array, B: Array, theta: Array, p: Array, correlation: int, lower: bool, r: Array
) -> None:
    d, term = len(theta), np.empty(len(r))
    for pair in range(len(r)):
        r[pair] = 0.0
    for k in range(d):
        one = slice(k, k + 1)
        distances(A[one], B[one], theta[one], p[one], lower, term)
        correlate(correlation, term)
        for pair in range(len(r)):
            r[pair] += term[pair] / d


@numeric
def factor(
    X: Array,
    y: Array,
    theta: Array,
    p: Array,
    correlation: int,
    additive: bool,
    noise: Array,
    q: Array,
    L: Array,
    ones: Array,
    residuals: Array,
    alpha: Array,
) -> tuple[float, float, float]:
    """Fill in a `Model`'s arrays and, unless additive, the distances q. Return μ, σ² and the nugget."""
    n, nugget, r = len(y), NUGGET, np.empty(len(q))
    if additive:
        _additive_correlations(X, X, theta, p, correlation, np.bool_(True), r)
    else:
        distances(X, X, theta, p, np.bool_(True), q)
        for pair in range(len(r)):
            r[pair] = q[pair]
        correlate(correlation, r)
    while True:
        for i in range(n):
            row = lower_row(r, i)
            for j in range(n):
                L[i, j] = 0.0
            for j in range(i):
                L[i, j] = row[j]
            L[i, i] = 1 + nugget + noise[i]
        if cholesky(L) or nugget > 1:
            break
        nugget *= 10
    for i in range(n):
        ones[i], residuals[i] = 1.0, y[i]
    forward(L, ones)
    forward(L, residuals)
    mu = dot(ones, residuals) / dot(ones, ones)  # 1'R⁻¹y / 1'R⁻¹1
    for i in range(n):
        residuals[i] -= mu * ones[i]
        alpha[i] = residuals[i]
    backward(L, alpha)
    return mu, max(dot(residuals, residuals) / n, 1e-100), nugget


@numeric
def predict(model: Model, points: Array, mean: Array, variance: Array) -> None:
    """ŷ = μ + r'R⁻¹(y − 1μ) and s² = σ² [1 − r'R⁻¹r + (1 − 1'R⁻¹r)² / 1'R⁻¹1], one point to a column.

    Both are those of the function itself, without noise.
    """
    n, m = len(model.L), len(mean)
    v, unexplained = np.empty((n, m)), np.empty(m)
    r = v.reshape(n * m)
    if model.additive:
        _additive_correlations(model.X, points, model.theta, model.p, model.correlation, np.bool_(False), r)
    else:
        distances(model.X, points, model.theta, model.p, np.bool_(False), r)
        correlate(model.correlation, r)
    forward_columns(model.L, v)  # L⁻¹ r
    for j in range(m):
        mean[j], variance[j], unexplained[j] = 0.0, 0.0, 0.0
    for i in range(n):
        residual, one = model.residuals[i], model.ones[i]
        for j in range(m):
            mean[j] += residual * v[i, j]
            variance[j] += v[i, j] ** 2
            unexplained[j] += one * v[i, j]
    total = dot(model.ones, model.ones)
    for j in range(m):
        mean[j] += model.mu
        variance[j] = model.sigma2 * max(1 - variance[j] + (1 - unexplained[j]) ** 2 / total, 0.0)


@numeric
def predict_with_gradients(model: Model, x: Array, d_mean: Array, d_variance: Array) -> tuple[float, float]:
    """ŷ and s² at one point, with their gradients."""
    X, n = model.X, len(model.L)
    # The correlation is the mean of so many terms, each of which takes `width` variables.
    terms = len(x) if model.additive else 1
    width, column = len(x) // terms, x.reshape((len(x), 1))
    slope, r, v = np.empty((terms, n)), np.empty(n), np.empty(n)
    for i in range(n):
        v[i] = 0.0
    for t in range(terms):
        group = slice(t * width, (t + 1) * width)
        distances(column[group], X[group], model.theta[group], model.p[group], np.bool_(False), r)
        for i in range(n):
            slope[t, i] = r[i]
        correlate(model.correlation, r)
        differentiate(model.slope, slope[t])
        for i in range(n):
            v[i] += r[i] / terms
    forward(model.L, v)
    total, unexplained = dot(model.ones, model.ones), 1 - dot(model.ones, v)
    mean = model.mu + dot(model.residuals, v)
    variance = model.sigma2 * max(1 - dot(v, v) + unexplained**2 / total, 0.0)

    for i in range(n):
        v[i] = -2 * model.sigma2 * (v[i] + unexplained / total * model.ones[i])
    backward(model.L, v)  # ds²/dr
    dr = r  # Its memory is free again.
    for k in range(len(x)):
        x_k, p_k, t = x[k], model.p[k], k // width
        if p_k == 2:
            for i in range(n):
                dr[i] = slope[t, i] * (x_k - X[k, i])
        elif p_k == CATEGORY:
            d_mean[k] = d_variance[k] = 0.0
            continue
        else:
            for i in range(n):
                delta = x_k - X[k, i]
                dr[i] = slope[t, i] * np.sign(delta) * exp((p_k - 1) * log(abs(delta)))
        d_mean[k] = model.theta[k] / terms * p_k * dot(model.alpha, dr)
        d_variance[k] = model.theta[k] / terms * p_k * dot(v, dr)
    return mean, variance
