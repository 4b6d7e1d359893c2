"""Calls the loop over runs: as machine code where that does what Python would, else in the interpreter."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from rsh.algorithms.base import Algorithm
from rsh.compiled import generators, jit, parts, user_functions
from rsh.compiled.guards import NeedsInterpreter
from rsh.problems.base import Problem
from rsh.problems.draws import numpy_state
from rsh.problems.noise_check import UndeclaredNoise
from rsh.problems.run_watch import RunWatch
from rsh.problems.user_function import UserFunction


class RepeatRun(Exception):
    """The run just made is void. Set it up again: the next call of the loop will make it in another way."""


class _Before(NamedTuple):
    """The state of things when a run began."""

    of_numba: generators.States
    of_numpy: Hashable
    declined: int


class Loop:
    """`function`, with the arguments of `rsh.batch.fill`, which hold `algorithm` and `problem` or copies.

    With users' code a call must make just one run, with the global generators freshly seeded.
    """

    def __init__(self, function: Callable[..., None], algorithm: Algorithm, problem: Problem) -> None:
        self.function = function
        is_interpreted = algorithm.model_based or problem.is_simulation
        self.code: Callable[..., None] | None = function if is_interpreted else None
        self.objectives = [part for part in parts.walk([problem]) if isinstance(part, UserFunction)]
        self.watch = RunWatch(problem, has_users_algorithm=not jit.all_builtin(algorithm))
        classes = {type(part) for part in parts.walk([algorithm, problem])}
        self.users_classes = sorted((cls for cls in classes if not jit.is_builtin(cls)), key=repr)
        self.types_may_change = bool(self.users_classes) and problem.instance_per_run and not self.code
        """Each instance may give the attributes of users' parts other types."""
        self.constants: Hashable = None
        self.repeating = self.always_interpreted = self.drew_from_random = False

    def refresh(self) -> None:
        """Take account of global variables that the caller has changed since the last run."""
        self.repeating = False  # Time ran out before the repetition, and the next run may be another.
        for objective in self._compiled_objectives():
            objective.load()
        if self._has_compiled_parts() and self.constants != self._constants_of_parts():
            self.code = None

    def compile(self, *arguments: Any) -> None:
        """Get ready for arguments of these types."""
        if not self.code or self.types_may_change:
            self.code, self.constants = jit.specialize(self.function, *arguments), self._constants_of_parts()

    def __call__(
        self, algorithm: Algorithm, run: Any, batch: Any, key: np.ndarray, first: int, deadline: int
    ) -> None:
        make_runs = functools.partial(self._make_runs, (algorithm, run, batch, key, first, deadline))
        if verdict := self.watch.verdict():
            run.begin(key, first + batch.done[0])
            raise UndeclaredNoise(verdict)
        if not self.watch.wants_next_run():
            make_runs()
        elif self.watch.finds_noise(make_runs, run, is_interpreted=not self._has_compiled_parts()):
            raise RepeatRun

    def _make_runs(self, arguments: tuple[Any, ...]) -> None:
        if self.repeating or self.always_interpreted:
            self._interpret(arguments)
        elif self._has_compiled_parts() or self._compiled_objectives():
            self._call_and_verify(arguments)
        else:
            self._call(self.code or self.function, arguments)

    def _call(self, code: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        # Built-in parts overflow on purpose. If they are compiled, an overflow can only be the objective's.
        with np.errstate(over="ignore" if code is self.function else "warn"):
            code(*arguments)

    def _compiled_objectives(self) -> list[UserFunction]:
        return [objective for objective in self.objectives if objective.compiled]

    def _has_compiled_parts(self) -> bool:
        return bool(self.users_classes) and self.code not in (None, self.function)

    def _users_methods(self) -> list[Any]:
        return [method for cls in self.users_classes for method in parts.users_methods(cls)]

    def _constants_of_parts(self) -> Hashable:
        return tuple(map(parts.constants_of, self.users_classes))

    def _declined(self) -> int:
        return sum(int(objective.declined[0]) for objective in self.objectives)

    def _call_and_verify(self, arguments: tuple[Any, ...]) -> None:
        before = _Before(generators.states(), numpy_state(), self._declined())
        try:
            self._call(self.code or self.function, arguments)
        except NeedsInterpreter as error:
            self._repeat(str(error), before)
        except Exception:
            self._verify(before)
            raise
        self._verify(before)

    def _verify(self, before: _Before) -> None:
        """Compiled and interpreted code each have their own generators and global variables."""
        was_declined = self._declined() != before.declined
        for objective in self.objectives:
            if objective.declined[0] >= objective.most_declined:
                jit.warn_of_interpreter(objective.name(), "it often goes beyond machine arithmetic")
        has_interpreted_parts = self.users_classes and not self._has_compiled_parts()
        if not (was_declined or has_interpreted_parts or self._compiled_objectives() != self.objectives):
            return
        now = generators.states()
        if now.numpy != before.of_numba.numpy and numpy_state() != before.of_numpy:
            self._repeat("compiled and interpreted code both draw from numpy.random", before)
        if now.random != before.of_numba.random and was_declined:
            self._repeat("the objective draws random numbers, and compiled code gave no value", before)
        if self._constants_changed():
            self.always_interpreted = True
            self._repeat("a global variable changes during the run", before)

    def _constants_changed(self) -> bool:
        if self._has_compiled_parts() and self.constants != self._constants_of_parts():
            return True
        return any(each.constants != each.current_constants() for each in self._compiled_objectives())

    def _repeat(self, reason: str, before: _Before) -> None:
        names = [cls.__name__ for cls in self.users_classes]
        functions = self._users_methods()
        for objective in self._compiled_objectives():
            names.append(objective.name())
            functions.append(objective.function.func)
        self.drew_from_random = generators.states().random != before.of_numba.random
        if self.drew_from_random and user_functions.draws_normal_from_random(functions):
            # A repetition with other random numbers would favour the runs that do not get here.
            raise RuntimeError(
                f"{', '.join(names)}: {reason}. The interpreter cannot repeat this run, since it computes "
                "random.gauss and random.normalvariate differently. Use numpy.random.normal."
            )
        jit.warn_of_interpreter(", ".join(names), f"in some runs {reason}")
        self.repeating = True
        raise RepeatRun

    def _interpret(self, arguments: tuple[Any, ...]) -> None:
        """Run all users' code in the interpreter, with the random numbers of the first attempt."""
        self.repeating = False
        if self.drew_from_random:
            generators.copy_random_to_python()
        code = self.function if self.users_classes else self.code or self.function
        addresses = [objective.compiled for objective in self.objectives]
        for objective in self.objectives:
            objective.compiled = 0
        try:
            self._call(code, arguments)
        finally:
            for objective, address in zip(self.objectives, addresses, strict=True):
                objective.compiled = address
