"""A user's objective as a C function, which any compiled loop can call without being compiled again."""

import functools
import inspect
import math
from typing import Any

import numba
import numpy as np
from numba import extending, types

from rsh.compiled import passes, user_cache
from rsh.compiled.arguments import DrawnArguments, as_array
from rsh.compiled.constants import Constants
from rsh.compiled.rules import Unsupported
from rsh.compiled.user_functions import helper, require_ordinary


def compile_objective(
    function: functools.partial[Any],
    dtype: np.dtype,
    drawn: DrawnArguments | None = None,
    outputs: int = 1,
    takes_number: bool = False,
) -> Any:
    """A C function of the type `machine.OBJECTIVE`. It gives NaN wherever the interpreter must be asked.

    `function` gets the point, or with `takes_number` its only entry, and arguments of the types of `drawn`.
    If it has several `outputs`, they are written as floats behind the point, and the first is returned.
    Behind the room for these lies the address of the drawn arguments, if there are any.
    """
    drawn = drawn or DrawnArguments({})
    keywords = function.keywords | dict.fromkeys(drawn.values)
    call = inspect.signature(function.func).bind(None, **keywords)
    call.apply_defaults()
    if call.kwargs:
        raise Unsupported("it has keyword-only arguments")
    has_lists = drawn.has_lists or any(isinstance(value, list) for value in call.args[1:])
    fixed = tuple(as_array(value) if isinstance(value, list) else value for value in call.args[1:])
    require_ordinary(fixed)
    if extending.is_jitted(function.func):
        target = function.func
    elif inspect.isfunction(function.func):
        target = helper(function.func, has_lists)
    else:
        raise Unsupported("it is not a plain function")
    names = tuple(call.arguments)[1 : len(call.args)]
    for name, value in zip(names, fixed, strict=True):
        try:
            numba.typeof(value)
        except ValueError:
            raise Unsupported(f"its argument '{name}' is a {type(value).__name__}") from None
    with_drawn = drawn.reader(names)
    point, result = _first_entry if takes_number else _whole, _one_value if outputs == 1 else _several_values

    @numba.njit(no_cpython_wrapper=True, **passes.OPTIONS)
    def evaluate(data: Any, n: int) -> float:
        returned = target(point(numba.carray(data, n)), *with_drawn(fixed, data, n + outputs))
        return result(returned, numba.carray(data, n + outputs)[n:])

    def guarded(data: Any, n: int) -> float:
        try:
            return evaluate(data, n)
        except Exception:
            return math.nan

    signature = types.CPointer(numba.from_dtype(dtype)), types.int64
    variant = outputs, takes_number, has_lists, names, repr(drawn.signature)
    constants = Constants([function.func], [fixed, variant])
    dispatcher = numba.njit(guarded, pipeline_class=passes.Pipeline)
    code = types.CompileResultWAP(user_cache.compiled([dispatcher], signature, [constants]))
    code.constants = constants  # The code may read the arrays among them.
    return code


@extending.register_jitable(inline="always")
def _whole(x: np.ndarray) -> np.ndarray:
    return x


@extending.register_jitable(inline="always")
def _first_entry(x: np.ndarray) -> Any:
    return x[0]


@extending.register_jitable(inline="always")
def _one_value(returned: Any, room: np.ndarray) -> float:
    return _only_number(returned)


@extending.register_jitable
def _several_values(returned: Any, room: np.ndarray) -> float:
    values, entries = room.view(np.float64), _indexable(returned)
    if len(entries) != values.size:
        return math.nan
    for i in range(values.size):
        values[i] = _only_number(entries[i])
        if values[i] != values[i]:
            return math.nan
    return values[0]


def _indexable(values: Any) -> Any:
    """In compiled code, `values` with entries of one type, so that a loop can read them."""
    raise NotImplementedError


@extending.overload(_indexable, strict=False)
def _choose_indexable(kind: types.Type) -> Any:
    if isinstance(kind, types.BaseTuple) and len(kind):
        return lambda values: (_only_number(values[0]),) + _indexable(values[1:])  # noqa: RUF005
    return (lambda values: values) if isinstance(kind, types.Array | types.List | types.BaseTuple) else None


def _only_number(value: Any) -> float:
    """In compiled code, `rsh.returned.as_float` for the commonest kinds of value."""
    raise NotImplementedError


@extending.overload(_only_number, strict=False)
def _choose_conversion(kind: types.Type) -> Any:
    if isinstance(kind, types.Array):
        return lambda value: _only_number(value.item())
    if isinstance(kind, types.UniTuple | types.List):
        return lambda value: _only_number(value[0]) if len(value) == 1 else math.nan
    if isinstance(kind, types.Optional):
        return lambda value: math.nan if value is None else _only_number(value * 1.0)
    if isinstance(kind, types.Integer | types.Float | types.Boolean):
        return lambda value: np.float64(value)
    return None
