"""A user's plain Python function as a problem."""

import math
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rsh.problems.base import Problem
from rsh.problems.definition import Definition, check_direction, functions_of, name_of, takes_keyword
from rsh.problems.function_problem import FunctionProblem
from rsh.problems.named_variables import FunctionOfNumbers, Variables, numbers_of, read_variables
from rsh.problems.vector_objective import VectorObjective, has_several_objectives
from rsh.spaces import Bits, Box, Permutations, Space


class Objective(FunctionProblem):
    n_constraints = 0

    def __init__(
        self,
        definition: Definition,
        space: Space,
        optimum: float | None,
        maximize: bool,
        counts_ones: bool = False,
    ) -> None:
        check_direction(maximize)
        if isinstance(optimum, str):
            raise TypeError(f"optimum must be a number; write a formula as ${{{optimum}}}")
        definition.require_true_values(optimum=optimum)
        super().__init__(space, optimum, maximize)
        self.set_functions(definition, 1 + self.n_constraints, counts_ones)

    def describe_instance(self, drawn: Mapping[str, Any]) -> None:
        self.instances_share_optimum = "optimum" not in drawn
        if "optimum" in drawn:
            self.optimum = math.nan if drawn["optimum"] is None else float(drawn["optimum"])

    def state(self, x: np.ndarray) -> float:
        return self.functions.truth.evaluate(x) if self.has_true_values else math.nan

    def noisy_value(self, x: np.ndarray) -> float:
        return self.functions.seen.evaluate(x)


class Simulation(Objective):
    """A function on a box that has constraints or named variables. It is taken to be costly.

    Algorithms search `space`, which with `variables` is the unit cube. The functions are evaluated at the
    *numbers* that a point of it stands for (see `rsh.variables`), and those are stored. The objective gives
    `n_constraints` values beside its own, and `cheap` gives more without calling it. A point is feasible
    where none is above 0.
    """

    is_simulation = True

    def __init__(
        self,
        objective: Callable[..., Any],
        box: Box,
        variables: Variables | None,
        n_constraints: int,
        optimum: float | None,
        maximize: bool,
        keys: dict[str, Any],
    ) -> None:
        if type(n_constraints) is not int or n_constraints < 0:
            raise ValueError(f"n_constraints must be a whole number from 0 on, not {n_constraints!r}")
        if has_several_objectives(objective, keys):
            raise ValueError("a problem with constraints or `variables` has only one objective")
        for name in keys.keys() & (variables or {}).keys():
            raise ValueError(f"'{name}' is both a variable and a key of the problem's file")
        keys = dict(keys)
        self.variables, self.n_constraints = variables, n_constraints
        self.cheap: FunctionOfNumbers | None = None
        if callable(keys.get("cheap_constraints")):
            self.cheap = FunctionOfNumbers(keys.pop("cheap_constraints"), variables, needs_all=False)
        if callable(keys.get("true_objective")):
            keys["true_objective"] = FunctionOfNumbers(keys["true_objective"], variables, n_constraints)
        self.has_constraints = bool(n_constraints or self.cheap)
        function = FunctionOfNumbers(objective, variables, n_constraints)
        definition = Definition(function, box.n, keys, further=[self.cheap] if self.cheap else [])
        self._cheap_with_keys = definition.bound(self.cheap) if self.cheap else None
        super().__init__(definition, box, optimum, maximize)

    def describe_instance(self, drawn: Mapping[str, Any]) -> None:
        if self.cheap:
            self._drawn_for_cheap = self.definition.arguments_for(self.cheap, drawn)
        super().describe_instance(drawn)

    def numbers(self, x: np.ndarray | Mapping[str, Any]) -> np.ndarray:
        """What a point of `space` stands for. With `variables` it may also be their values, by name."""
        if not self.variables:
            return np.ascontiguousarray(x, float)
        if isinstance(x, Mapping):
            return numbers_of(self.variables, x)
        coordinates = zip(self.variables.values(), np.clip(x, 0.0, 1.0), strict=True)
        return np.array([variable.from_unit(u) for variable, u in coordinates], float)

    def cheap_values(self, numbers: np.ndarray) -> np.ndarray:
        if self._cheap_with_keys is None:
            return np.empty(0)
        returned = self._cheap_with_keys(numbers.copy(), **self._drawn_for_cheap)
        values = np.ravel(returned)
        if values.dtype.kind not in "iuf":  # A truth value would be read the wrong way round.
            raise ValueError(
                f"{name_of(self.cheap)} must return numbers that are at most 0 where the point is allowed, "
                f"not {reprlib.repr(returned)}"
            )
        return values.astype(float)

    def values(self, numbers: np.ndarray, true: bool) -> np.ndarray:
        """The value and then the constraints' values, be it the true ones or those that algorithms see."""
        function = self.functions.truth if true else self.functions.seen
        value = function.evaluate(numbers)
        return function.values.copy() if self.n_constraints else np.array([value])

    def state(self, x: np.ndarray) -> float:
        return super().state(self.numbers(x))

    def noisy_value(self, x: np.ndarray) -> float:
        return super().noisy_value(self.numbers(x))


def _on(
    space: Space, objective: Callable[..., Any], optimum: float | None, maximize: bool, keys: dict[str, Any]
) -> Problem:
    if has_several_objectives(objective, keys):
        return VectorObjective(objective, space, maximize, keys | {"optimum": optimum})
    return Objective(Definition(objective, space.n, keys), space, optimum, maximize)


def of_bits(
    objective: Callable[..., float],
    n: int,
    optimum: float | None = None,
    maximize: bool = True,
    **keys: Any,
) -> Problem:
    return _on(Bits(n), objective, optimum, maximize, keys)


def of_permutations(
    objective: Callable[..., float],
    n: int,
    optimum: float | None = None,
    maximize: bool = False,
    **keys: Any,
) -> Problem:
    return _on(Permutations(n), objective, optimum, maximize, keys)


def of_box(
    objective: Callable[..., Any],
    bounds: list[Any] | None = None,
    n: int | None = None,
    optimum: float | None = None,
    maximize: bool = False,
    **keys: Any,
) -> Problem:
    """`bounds` is a [lower, upper] pair for each variable, or with `n` one pair for all.

    The key `variables` may stand in its place. That key and `n_constraints` are mere arguments of a function
    that has `bounds` and takes them.
    """
    variables, n_constraints = None, 0
    if bounds is None:
        if "variables" not in keys:
            raise ValueError("a problem on a box needs `bounds` or `variables`")
        variables = read_variables(keys.pop("variables"))
        bounds = [[0, 1]] * len(variables)
    elif "variables" in keys and not _takes(objective, "variables", keys):
        raise ValueError("give `bounds` or `variables`, not both")
    if "n_constraints" in keys and (variables or not _takes(objective, "n_constraints", keys)):
        n_constraints = keys.pop("n_constraints")
    box = Box([bounds] * n if n and np.ndim(bounds) == 1 else bounds)
    if n not in (None, box.n):
        raise ValueError(f"n = {n}, but there are bounds for {box.n} variables")
    if variables or n_constraints != 0 or callable(keys.get("cheap_constraints")):
        return Simulation(objective, box, variables, n_constraints, optimum, maximize, keys)
    return _on(box, objective, optimum, maximize, keys)


def _takes(objective: Callable[..., Any], name: str, keys: Mapping[str, Any]) -> bool:
    """Whether one of the file's functions would receive the key `name`."""
    return any(takes_keyword(function, name) for function in functions_of(objective, keys))
