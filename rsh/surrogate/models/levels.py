"""What a design says of the function between its levels, where many points share each level of a variable.

On a grid the likelihood mostly measures how little the variables interact, and leaving out a point tests the
same, since its neighbours on other lines predict it. Both can make a model sure of itself everywhere. But a
variable with three levels has been seen at three places, however many points there are.
"""

from collections.abc import Callable

import numpy as np

from rsh.surrogate.kernels import KERNELS
from rsh.surrogate.models.candidates import CandidateModel, Effort, Form, Modelled
from rsh.surrogate.models.model import predictions
from rsh.surrogate.numerics import Array
from rsh.surrogate.options import ModelOptions

LEVEL_WIDTH = 0.005
"""Coordinates in [0, 1] that lie this close count as one level, since settings are often measured."""
FEW_LEVELS = 8
"""Fewer levels say nothing about how rough the function is between them."""
LINES = 32


def shared_levels(U: Array) -> dict[int, Array]:
    """The levels of each variable that has several, with at least two points to a level on average."""
    found = {}
    for k, column in enumerate(np.sort(U, axis=0).T):
        groups = np.split(column, np.flatnonzero(np.diff(column) > LEVEL_WIDTH) + 1)
        if 1 < len(groups) <= len(U) / 2 and all(group[-1] - group[0] <= LEVEL_WIDTH for group in groups):
            found[k] = np.array([np.median(group) for group in groups])
    return found


class Profile:
    """Kriging in one variable, which sees each level once, on the line where the function varies most."""

    def __init__(
        self, U: Array, k: int, levels: Array, function: Callable[[Array], Array], rng: np.random.Generator
    ) -> None:
        lines = np.repeat(U[rng.permutation(len(U))[:LINES], None], len(levels), axis=1)
        lines[:, :, k] = levels
        values = function(lines.reshape(-1, U.shape[1])).reshape(-1, len(levels))
        self.k, self.levels, self.values = k, levels[None], values[values.std(axis=1).argmax()]
        if len(levels) == 2:  # They show no curvature, so it may be as large as any effect in the data.
            self.values = max(self.values.std(), values.std()) * np.array([-1.0, 1.0])
        options, modelled = ModelOptions(transform="none"), Modelled(np.zeros(1, bool))
        kernels = [KERNELS["matern52"]] if len(levels) < FEW_LEVELS else KERNELS.values()
        candidates = [CandidateModel(options, modelled, Form(kernel)) for kernel in kernels]
        for candidate in candidates:
            candidate.fit(self.levels, self.values, rng, Effort(restarts=3))
        self.best = max(candidates, key=lambda each: each.score)

    def variance(self, U: Array) -> Array:
        """That of the prediction at the rows' coordinates in this variable. It is 0 on the levels."""
        _, variance = predictions(self.best.model(self.levels, self.values), U[None, :, self.k].copy())
        return variance * len(self.values) / (len(self.values) - 1)  # σ² is biased for so few values.
