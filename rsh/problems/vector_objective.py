"""A user's plain Python function that returns several values, as a problem."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from rsh.pareto.vectors import copy_vector
from rsh.problems.definition import FRONT_KEYS, Definition, Function, functions_of, name_of, takes_keyword
from rsh.problems.function_problem import FunctionProblem
from rsh.problems.multiobjective import MultiObjectiveProblem
from rsh.problems.user_function import UserFunction
from rsh.spaces import Space


def has_several_objectives(objective: Function, keys: Mapping[str, Any]) -> bool:
    """Whether the key `objectives` is about the problem, and not just an argument of its function."""
    if "objectives" not in keys:
        return False
    parameters = inspect.signature(objective).parameters
    states_front = any(key in keys and key not in parameters for key in FRONT_KEYS)
    return states_front or not takes_keyword(objective, "objectives")


def _named_by(function: Function, arguments: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in arguments.items() if name in parameters}


class VectorObjective(FunctionProblem, MultiObjectiveProblem):
    """`keys` are those of the problem's file."""

    def __init__(
        self,
        objective: Function,
        space: Space,
        maximize: Any,
        keys: Mapping[str, Any],
        counts_ones: bool = False,
    ) -> None:
        if keys.get("optimum") is not None:
            raise ValueError(
                "a problem with several objectives has no `optimum`; state `front` or `front_size`"
            )
        own = {name: keys[name] for name in ("objectives", *FRONT_KEYS) if name in keys}
        arguments = {name: value for name, value in keys.items() if name not in (*own, "optimum")}
        for function in functions_of(objective, keys):
            arguments |= _named_by(function, own)
        definition, self.stated = Definition(objective, space.n, arguments, FRONT_KEYS), own
        definition.require_true_values(front=own.get("front"), front_size=own.get("front_size"))
        # What is really known of the front may depend on the instance, so `describe_instance` fills it in.
        super().__init__(space, own["objectives"], maximize, reference=0)
        self.set_functions(definition, self.objectives, counts_ones)

    def values(self, x: np.ndarray, vector: np.ndarray) -> None:
        self._call(self.functions.truth, x, vector)

    def noisy_values(self, x: np.ndarray, vector: np.ndarray) -> None:
        self._call(self.functions.seen, x, vector)

    def _call(self, function: UserFunction, x: np.ndarray, vector: np.ndarray) -> None:
        first = function.evaluate(x)
        copy_vector(function.values, vector)
        vector[0] = first  # It is NaN if the call has failed.

    def describe_instance(self, drawn: Mapping[str, Any]) -> None:
        is_drawn = "front" in drawn or "front_size" in drawn or callable(self.stated.get("front"))
        self.instances_share_optimum = not is_drawn
        known = {"n": self.n} | self.definition.keys | self.stated | dict(drawn)
        front = known.get("front")
        if callable(front):
            arguments = _named_by(front, known)
            try:
                inspect.signature(front).bind(**arguments)
            except TypeError as error:
                names = ", ".join(name for name in known if name != "front")
                raise TypeError(f"{name_of(front)} may take, by name, any of {names} ({error})") from None
            front = front(**arguments)
            if front is None:
                raise ValueError(f"{name_of(known['front'])} must return the vectors of the front")
        self.describe_front(front, known.get("front_size"), known.get("reference"))
