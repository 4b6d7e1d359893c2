"""A user's plain Python function, callable from compiled loops.

A loop reaches it through a C function pointer: to machine code where that provably gives what Python would,
and else to the interpreter.
"""

import copy
import ctypes
import functools
import math
import traceback
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsh.bits import ones
from rsh.compiled import checks, generators, user_functions
from rsh.compiled.arguments import DrawnArguments
from rsh.compiled.jit import Part, is_builtin, warn_of_interpreter
from rsh.compiled.objectives import compile_objective
from rsh.machine import OBJECTIVE, call
from rsh.problems.definition import Definition, name_of
from rsh.problems.list_safe import only_reads
from rsh.problems.noise_check import NoiseCheck, UndeclaredNoise
from rsh.returned import as_float, as_floats
from rsh.rng import Rng, preserved_global_generators, seed_global_generators, stream_key
from rsh.spaces import Bits, Box, Space

_DECLINED_ENTRIES = 10**7
"""numba leaks the arrays of a call that gives up. So after such calls on this many entries, none is made."""


class CountedBits(Bits):
    """Bit strings, of which a function gets only the number of ones."""

    def unpack_into(self, x: np.ndarray, plain: np.ndarray) -> None:
        plain[0] = ones(x)


@dataclass
class LastError:
    """The traceback, if the last NaN of any of a problem's functions stands for an exception."""

    text: str = ""


@dataclass
class _Version:
    """How a function is called with the drawn arguments of one signature."""

    new_point: Callable[[], Any]
    code: Any = None


class UserFunction(Part):
    """Calls `function(x)` with a fresh array of n numbers: float64 in a box, else int64.

    In the interpreter, a function that merely reads whole-number entries gets them as a list.
    """

    def __init__(
        self,
        function: functools.partial[Any],
        space: Space,
        outputs: int,
        check: NoiseCheck | None,
        last_error: LastError,
        compiles: bool,
    ) -> None:
        self.function, self.space, self.check, self.last_error = function, space, check, last_error
        self.compiles = compiles and not is_builtin(function.func)
        size = 1 if isinstance(space, CountedBits) else space.n
        room = np.zeros(size + outputs + 1, float if isinstance(space, Box) else np.int64)
        self.plain, self.values = room[:size], room[size:-1].view(float)
        """The point, and behind it the values of a function that has several."""
        self.address_of_drawn = room[-1:].view(np.int64)
        self.compiled = self.interpreted = 0
        """The addresses of the compiled function and of the interpreter's callback."""
        self.declined = np.zeros(1, np.int64)
        """The number of calls that compiled code has left to the interpreter."""
        self.most_declined = max(10, _DECLINED_ENTRIES // space.n)
        self.constants: Hashable = None
        self.versions: dict[Hashable, _Version] = {}
        self.use({})

    def evaluate(self, x: np.ndarray) -> float:
        """The value, or the first of `values`. NaN is a failure."""
        if self.compiled and self.declined[0] < self.most_declined:
            self.space.unpack_into(x, self.plain)
            value = call(self.compiled, self.plain, self.plain.size)
            if value == value:
                return value
            self.declined[0] += 1
        self.space.unpack_into(x, self.plain)
        return call(self.interpreted, self.plain, self.plain.size)

    def name(self) -> str:
        return name_of(self.function.func)

    def current_constants(self) -> Hashable:
        return user_functions.constants_of_objective(self.function)

    def load(self) -> None:
        """Compile the function, unless that was done and no value that it uses has changed since."""
        if self.constants == (constants := self.current_constants()):
            return
        self.constants, self.versions, self.declined[0] = constants, {}, 0
        self.callback = OBJECTIVE(self._interpret)
        self.interpreted = ctypes.cast(self.callback, ctypes.c_void_p).value or 0
        self.use(self.drawn)

    def use(self, drawn: Mapping[str, Any]) -> None:
        """Pass these arguments of an instance from now on. Only new types make it compile again."""
        self.drawn, self.compiled = drawn, 0
        has_arguments = self.function.keywords or drawn
        self.in_python = functools.partial(self.function, **drawn) if has_arguments else self.function.func
        self.call = self._call_with_extras if self.check or self.values.size > 1 else self.in_python
        takes_number = isinstance(self.space, CountedBits)
        self.new_point: Callable[[], Any] = self.plain.item if takes_number else self.plain.copy
        if self.check:
            self.check.values.clear()
        if not (self.interpreted and self.compiles):
            return
        try:
            self.arguments = arguments = DrawnArguments(drawn)
        except Exception as error:  # numba raises many kinds
            return warn_of_interpreter(self.name(), checks.reason(error))
        self.address_of_drawn[0] = arguments.address
        if arguments.signature not in self.versions:
            self.versions[arguments.signature] = self._new_version(arguments)
        version = self.versions[arguments.signature]
        self.new_point = version.new_point
        if version.code:
            self.compiled = version.code.address

    # In the interpreter

    def result(self, point: Any) -> float | list[float]:
        """The value, or the values, that Python gives for a copy of `point`."""
        returned, count = self.in_python(copy.copy(point)), self.values.size
        function = self.function.func
        return as_float(returned, function) if count == 1 else as_floats(returned, function, count)

    def _interpret(self, data: int, n: int) -> float:
        self.last_error.text = ""
        try:
            try:
                value = self.call(self.new_point())
            except ZeroDivisionError:
                if type(self.new_point()) is not list:
                    raise
                value = self.call(self.plain.copy())  # NumPy's integers can be divided by zero.
            if type(value) is float or (type(value) is int and value.bit_length() < 1024):
                return value  # The commonest values are spared the time of a call.
            return as_float(value, self.function.func)
        except UndeclaredNoise as error:
            self.last_error.text = str(error)
        except BaseException:  # nothing can propagate through the C call
            self.last_error.text = traceback.format_exc()
        return math.nan

    def _call_with_extras(self, point: Any) -> float:
        """Stands in for the function as long as it is watched for noise, and if it has several values."""
        if self.check and self.check.wants_next_call():
            result = self.check.evaluate(lambda: self.result(point), hash(self.plain.tobytes()))
        else:
            result = self.result(point)
            if self.values.size == 1:
                self.call = self.in_python
        if isinstance(result, float):
            return result
        self.values[:] = result
        return math.nan if any(map(math.isnan, result)) else result[0]

    # Compiling

    def _new_version(self, arguments: DrawnArguments) -> _Version:
        takes_number = isinstance(self.space, CountedBits)
        keywords = self.function.keywords | dict(self.drawn)
        if not takes_number and self.plain.dtype != float and only_reads(self.function.func, keywords):
            self.new_point = self.plain.tolist
        try:
            code = compile_objective(
                self.function, self.plain.dtype, arguments, self.values.size, takes_number
            )
        except Exception as error:  # numba raises many kinds
            objection = checks.reason(error)
        else:
            objection = self._probe(code.address)
        if self.check and self.check.verdict:  # Each call in the interpreter now fails with it.
            return _Version(self.new_point)
        if objection:
            warn_of_interpreter(self.name(), objection)
            return _Version(self.new_point)
        return _Version(self.new_point, code)

    @preserved_global_generators()
    @np.errstate(all="ignore")
    def _probe(self, address: int) -> str:
        """Compare both forms on a few points, and say what speaks against the compiled one.

        This backs up the compiler's checks.
        """
        rng, x, declined = Rng(), self.space.new(), 0
        rng.seed(stream_key("probe"), 0)
        for trial in range(4):
            self.space.randomize(x, rng)
            self.space.unpack_into(x, self.plain)
            if isinstance(self.space, Bits) and trial < 2:
                self.plain[:] = trial
            expected = self._seeded_values(self.interpreted, trial)
            if self.check and self.check.verdict:
                break
            found = self._seeded_values(address, trial)
            if np.isnan(found[0]):
                declined += not np.isnan(expected[0])
            elif not np.allclose(found, expected, rtol=1e-9, atol=1e-12):
                if user_functions.draws_normal_from_random([self.function.func]):
                    return "compiled code has another random.gauss and random.normalvariate; use numpy.random"
                return "its compiled form gives other values"
        return "it goes beyond machine arithmetic, as with integers of over 64 bits" if declined > 2 else ""

    def _seeded_values(self, address: int, seed: int) -> list[float]:
        seed_global_generators(seed)
        generators.copy_random_to_python()
        return [call(address, self.plain, self.plain.size), *self.values[1:]]


class UserFunctions(Part):
    """The functions of a definition: the one that algorithms see, and the true one.

    They are one and the same unless the definition has a `true_objective`.
    """

    def __init__(self, definition: Definition, space: Space, outputs: int = 1, compiles: bool = True) -> None:
        self.definition, self.last_error = definition, LastError()
        self.each = [
            UserFunction(definition.bound(function), space, outputs, check, self.last_error, compiles)
            for function, check in definition.watched_objectives()
        ]
        self.seen, self.truth = self.each[0], self.each[-1]

    def load(self) -> None:
        for function in self.each:
            function.load()

    def use(self, drawn: Mapping[str, Any]) -> None:
        """Take the arguments of an instance, as `Definition.drawn` gives them."""
        for function, source in zip(self.each, self.definition.objectives, strict=True):
            function.use(self.definition.arguments_for(source, drawn))
