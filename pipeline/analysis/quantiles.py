"""Quantiles of values among which unsolved runs are infinite."""

import numpy as np
from numpy.typing import ArrayLike

QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
QUARTILES = (0.25, 0.5, 0.75)


def quantiles(values: np.ndarray, levels: ArrayLike = QUANTILES) -> np.ndarray:
    """NumPy's quantiles along the first axis, but infinite rather than NaN next to an infinite value."""
    ordered, places = np.sort(values, axis=0), np.multiply(levels, len(values) - 1)
    low, high = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    weight = (places % 1).reshape(-1, *[1] * (values.ndim - 1))
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, low * (1 - weight) + high * weight)
