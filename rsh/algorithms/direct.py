"""DIRECT (Jones, Perttunen and Stuckman, 1993), from SciPy. It is deterministic: all its runs are equal."""

import contextlib
import math
from typing import Any

import numpy as np

from rsh.algorithms.base import COSTLY_BUDGET, Algorithm
from rsh.model_based_run import MOST_EVALUATIONS
from rsh.spaces import Box

FAILURE = 1e100  # stands in for a value that is not finite


class _Over(Exception):
    """SciPy would finish its iteration, past the end of the run."""


class Direct(Algorithm):
    """The original method, not SciPy's default with a local bias, and without a stopping rule."""

    space = Box
    model_based = True
    default_budget = COSTLY_BUDGET

    def search(self, run: Any) -> None:
        from scipy.optimize import Bounds, direct

        def objective(x: np.ndarray) -> float:
            if not run.going():
                raise _Over
            value = -run.evaluate(x.copy())
            return value if math.isfinite(value) else FAILURE

        # SciPy allocates for all evaluations at the start.
        box, most = run.problem.space, math.ceil(min(run.counter.budget, MOST_EVALUATIONS))
        bounds = Bounds(box.lower, box.upper)
        with contextlib.suppress(_Over):
            direct(
                objective, bounds, maxfun=most, maxiter=most + 2, locally_biased=False, vol_tol=0, len_tol=0
            )
