"""The keys of a problem's file that name the user's functions, and which of them gets which argument."""

import functools
import inspect
import numbers
import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from rsh.compiled.jit import is_builtin
from rsh.problems.base import PER_RUN, instance_generator
from rsh.problems.noise_check import NoiseCheck, SeedCheck
from rsh.returned import FOR_SEVERAL_OBJECTIVES
from rsh.rng import preserved_global_generators, seed_global_generators
from rsh.spaces import NotApplicable

Function = Callable[..., Any]
FRONT_KEYS = ("front", "front_size", "reference")

_DECLARE = (
    "If it is noisy, add `noisy: true` to the problem's file. Then name its true values with "
    "`true_objective: module.function`, or leave out `optimum`."
)
_RENAME = " The function has a parameter `noisy`, which now receives that key: rename the parameter."
_HINTS = {
    "noisy": "; write `noisy: true` or `noisy: false`",
    "true_objective": "; write `true_objective: module.function`",
    "draw": "; write `draw: module.function`",
    "instance": "; for random instances, add `draw: module.function`",
    **dict.fromkeys(("n_constraints", "cheap_constraints"), "; only `of_box` takes constraints"),
    **dict.fromkeys(FRONT_KEYS, FOR_SEVERAL_OBJECTIVES),
}


def check_direction(maximize: Any) -> None:
    if not isinstance(maximize, bool):
        raise TypeError(f"maximize must be true or false, not {maximize!r}")


class Definition:
    """`objective`, and the further `keys` of its file. `draw` may also give the problem's own keys `results`.

    `noisy`, `true_objective`, `draw` and `instance` are arguments like any other where the file shows that
    they are meant so: by a value of another kind, or by a parameter `noisy` of the objective. `further`
    functions of a point get their arguments as the objective does.
    """

    def __init__(
        self,
        objective: Function,
        n: int,
        keys: Mapping[str, Any],
        results: Collection[str] = ("optimum",),
        further: Collection[Function] = (),
    ) -> None:
        self.objective, self.n, self.results, self.keys = objective, n, results, dict(keys)
        self.true_objective: Function | None = self._take("true_objective", callable)
        self.draw: Function | None = self._take("draw", callable)
        self.instance: int | str | None = self.keys.pop("instance", PER_RUN) if self.draw else None
        self.objectives = [each for each in (objective, self.true_objective) if each is not None]
        self._of_points = [*self.objectives, *further]
        functions = (each for each in (*self._of_points, self.draw) if each is not None)
        self._signatures = [(each, inspect.signature(each)) for each in functions]
        self._owns_noisy = "noisy" in self._parameters(objective)
        self._noisy = self._stated_noise()
        self.is_noisy = bool(self._noisy)
        self.has_true_values = not self.is_noisy or self.true_objective is not None
        self._drawn_names: set[str] | None = None
        self._check_keys()

    def _take(self, name: str, is_ours: Callable[[Any], bool]) -> Any:
        return self.keys.pop(name) if is_ours(self.keys.get(name)) else None

    def _stated_noise(self) -> bool | None:
        """None if the file does not say."""
        if self._owns_noisy:
            return True if self.true_objective is not None and self.keys.get("noisy") is True else None
        return self._take("noisy", lambda value: type(value) is bool)

    def _check_keys(self) -> None:
        if self.true_objective is not None and not self.is_noisy:
            raise ValueError("true_objective is for a noisy objective; add `noisy: true`")
        is_numbered = isinstance(self.instance, numbers.Integral) and self.instance >= 1
        if self.draw and not (is_numbered or self.instance == PER_RUN):
            raise ValueError(f"instance must be per_run or a whole number from 1 on, not {self.instance!r}")
        if self.draw is None and self.keys.get("instance") == PER_RUN:
            raise ValueError("instance=per_run needs `draw: module.function` in the problem's file")
        for name in self.keys:
            if not any(self._accepts(each, name) for each, _ in self._signatures):
                raise TypeError(
                    f"{name_of(self.objective)} got an unexpected keyword argument '{name}'"
                    + _HINTS.get(name, "")
                )
        if self.draw is None:
            self._check_drawn_names(())

    def require_true_values(self, **given: Any) -> None:
        """Refuse keys such as `optimum` where only noisy values are known."""
        for name, value in given.items():
            if value is not None and not self.has_true_values:
                raise ValueError(
                    f"a noisy objective without true values has no `{name}`, since no run could be known to "
                    f"have found it. Add `true_objective: module.function`, or leave out `{name}` and give a "
                    "budget"
                )

    def watched_objectives(self) -> list[tuple[Function, NoiseCheck | None]]:
        """The objective and the true one, each with the check that watches it."""
        check: NoiseCheck | None = None
        if self.is_noisy:
            check = SeedCheck(name_of(self.objective))
        elif self._noisy is None and not is_builtin(self.objective):
            check = NoiseCheck(name_of(self.objective), _DECLARE + (_RENAME if self._owns_noisy else ""))
        found = [(self.objective, check)]
        if (truth := self.true_objective) is not None:
            advice = "As the `true_objective`, it must be free of noise."
            found.append((truth, NoiseCheck(name_of(truth), advice, trusts_draws=True)))
        return found

    # Who gets what

    def _parameters(self, function: Function) -> Mapping[str, inspect.Parameter]:
        return next(signature for each, signature in self._signatures if each is function).parameters

    def _accepts(self, function: Function, name: str) -> bool:
        """Whether `function` takes an argument of this name, after its first."""
        parameters = self._parameters(function)
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        return takes_any or name in list(parameters)[1:]

    def _accepted(self, function: Function, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in arguments.items() if self._accepts(function, name)}

    def bound(self, function: Function) -> functools.partial[Any]:
        """A function of a point with the keys that it takes, and with `n` if it has such a parameter."""
        size = {"n": self.n} if "n" in self._parameters(function) else {}
        return functools.partial(function, **self._accepted(function, self.keys), **size)

    def arguments_for(self, function: Function, drawn: Mapping[str, Any]) -> dict[str, Any]:
        """What a function of a point gets of an instance. It gets `results` only if it names them."""
        named = self._parameters(function)
        accepted = self._accepted(function, drawn)
        return {name: value for name, value in accepted.items() if name in named or name not in self.results}

    # Instances

    def drawn(self, number: int) -> dict[str, Any]:
        """What `draw` gives for that instance. Arrays are read-only, so that no run can change them."""
        name, drawn = name_of(self.draw), self._call_draw(number)
        if not (isinstance(drawn, Mapping) and all(isinstance(key, str) for key in drawn)):
            raise TypeError(
                f"{name} must return a dict of keyword arguments for {name_of(self.objective)}, "
                f"not {reprlib.repr(drawn)}"
            )
        drawn = {key: _read_only(value) for key, value in drawn.items()}
        if self._drawn_names is None:
            self._check_drawn_names(drawn.keys())
            self._check_repeatable(number, drawn)
        elif drawn.keys() != self._drawn_names:
            raise TypeError(
                f"{name} must return the same keys for every instance, but gave {sorted(self._drawn_names)} "
                f"at first and {sorted(drawn)} for instance {number}"
            )
        if not isinstance(optimum := drawn.get("optimum"), numbers.Real | None):
            raise TypeError(f"the optimum that {name} returns must be a number, not {reprlib.repr(optimum)}")
        self.require_true_values(**{key: drawn.get(key) for key in self.results})
        return drawn

    def _call_draw(self, number: int) -> Any:
        draw = self._bound_draw
        with preserved_global_generators():
            seed_global_generators(number)
            try:
                return draw(instance_generator(number))
            except NotApplicable:
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise RuntimeError(f"{name_of(self.draw)} cannot draw instance {number} ({cause})") from error

    @functools.cached_property
    def _bound_draw(self) -> functools.partial[Any]:
        assert self.draw is not None
        arguments = self._accepted(self.draw, self.keys | {"n": self.n})
        try:
            inspect.signature(self.draw).bind(None, **arguments)
        except TypeError as error:
            raise TypeError(
                f"{name_of(self.draw)} must take a NumPy generator, and then by name any of "
                f"{', '.join(['n', *self.keys])} ({error})"
            ) from None
        return functools.partial(self.draw, **arguments)

    def _check_drawn_names(self, names: Collection[str]) -> None:
        """Each drawn argument must have a function that takes it, and each parameter a value."""
        for name in names:
            if name not in self.results and not any(self._accepts(each, name) for each in self._of_points):
                raise TypeError(
                    f"{name_of(self.draw)} returns '{name}', but {name_of(self.objective)} has no such "
                    "parameter"
                )
        for function in self._of_points:
            arguments = self.bound(function).keywords | self.arguments_for(function, dict.fromkeys(names))
            try:
                inspect.signature(function).bind(None, **arguments)
            except TypeError as error:
                origin = f", which neither the file nor {name_of(self.draw)} gives" if self.draw else ""
                raise TypeError(f"{name_of(function)}: {error}{origin}") from None
        self._drawn_names = set(names)

    def _check_repeatable(self, number: int, drawn: Mapping[str, Any]) -> None:
        again = self._call_draw(number)
        for key, value in drawn.items():
            if _is_data(value) and not _is_same(value, again.get(key)):
                raise ValueError(
                    f"{name_of(self.draw)} gives another '{key}' each time, so algorithms would not meet the "
                    "same instances. Draw only from the generator that it receives, and keep nothing between "
                    "calls"
                )


def name_of(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


def functions_of(objective: Function, keys: Mapping[str, Any]) -> list[Function]:
    """The functions of a problem's file that get its other keys as arguments."""
    return [objective, *(keys[name] for name in ("true_objective", "draw") if callable(keys.get(name)))]


def takes_keyword(function: Function, name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def _read_only(value: Any) -> Any:
    if type(value) is not np.ndarray:
        return value
    copy = value.copy()
    copy.flags.writeable = False
    return copy


def _is_data(value: Any) -> bool:
    """Whether `_is_same` can judge it. Other objects may be equal only to themselves."""
    if type(value) in (list, tuple):
        return all(map(_is_data, value))
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    return isinstance(value, numbers.Number | str)


def _is_same(first: Any, second: Any) -> bool:
    if type(first) in (list, tuple):
        return type(second) is type(first) and len(first) == len(second) and all(map(_is_same, first, second))
    return np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f")
