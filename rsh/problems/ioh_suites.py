"""The PBO and BBOB suites of the `ioh` package. Values are untransformed: IOHprofiler's `raw_y`."""

import importlib.util
import math
from typing import Any

import numpy as np

from rsh.problems.definition import Definition
from rsh.problems.objective import Objective
from rsh.spaces import Bits, Box, Space, require

MAX_BBOB = 640
"""`ioh` takes time n³ to build an instance."""

_ISING_TRIANGULAR, _QUEENS, _CONCATENATED_TRAP = 21, 23, 24


class IohProblem(Objective):
    def __init__(
        self, suite: str, number: int, instance: int | str, space: Space, optimum: float | None
    ) -> None:
        super().__init__(Definition(self._raw_value, space.n, {}), space, optimum, maximize=suite == "PBO")
        self.recipe = suite, number, 1, space.n
        self.problem: Any = None
        self.choose_instance(instance)

    def load(self) -> None:
        self.problem = _build(*self.recipe)
        super().load()

    def load_instance(self, number: int) -> None:
        suite, function, _, n = self.recipe
        self.recipe = suite, function, number, n
        if self.problem is not None:  # Before `load`, nothing is evaluated, and building may take long.
            self.problem = _build(*self.recipe)

    def _raw_value(self, x: np.ndarray) -> float:
        self.problem(x)
        return self.problem.state.current_internal.y


def _require_ioh() -> None:
    if importlib.util.find_spec("ioh") is None:
        raise ValueError(
            "The problems pbo and bbob need the optional package ioh. Install it: pip install ioh"
        )


def _build(suite: str, number: int, instance: int, n: int) -> Any:
    import ioh

    return ioh.get_problem(number, instance, n, getattr(ioh.ProblemClass, suite))


def _pbo_optimum(function: int, n: int) -> float | None:
    """What `ioh` states for the untransformed instance, except at sizes where that is not the maximum."""
    if function == _QUEENS and n in (4, 9):  # these boards hold one queen fewer than they have rows
        return math.isqrt(n) - 1
    if function == _CONCATENATED_TRAP and n % 5:
        return None
    optimum = _build("PBO", function, 1, n).optimum.y
    return optimum if math.isfinite(optimum) else None


def pbo(n: int, function: int, instance: int | str = 1) -> IohProblem:
    _require_ioh()
    square = function not in (_ISING_TRIANGULAR, _QUEENS) or math.isqrt(n) ** 2 == n
    require(square, f"PBO function {function} needs a square number of bits, not n = {n}")
    return IohProblem("PBO", function, instance, Bits(n), _pbo_optimum(function, n))


def bbob(n: int, function: int, instance: int | str = 1) -> IohProblem:
    """The value is the excess over the instance's minimum."""
    _require_ioh()
    require(2 <= n <= MAX_BBOB, f"BBOB needs 2 ≤ n ≤ {MAX_BBOB}, not n = {n}")
    return IohProblem("BBOB", function, instance, Box([[-5, 5]] * n), 0.0)
