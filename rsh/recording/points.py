"""The form in which points are stored."""

import numpy as np

from rsh.spaces import Bits, Space


def point_columns(space: Space, points: np.ndarray, counts: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of `Rows` for these points, of which each run has as many as `counts` says."""
    form = "bits" if isinstance(space, Bits) else "numbers"
    if form == "bits":
        points = points.view(np.uint8)[:, : (space.n + 7) // 8]
    return {f"{form}_length": counts * points.shape[1], f"best_{form}": points.ravel()}
