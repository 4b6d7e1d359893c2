"""A method of one number, as machine code that applies it to a whole array.

Callers reach it by its address, so they are compiled once, and cached, whoever wrote the method.
"""

import collections
import functools
from numbers import Real
from typing import Any

import numba
from numba import extending, types

from rsh.compiled import checks, passes, user_cache, user_functions
from rsh.compiled.constants import Constants
from rsh.compiled.jit import cached
from rsh.libraries import is_builtin

_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
_SIGNATURE = types.CPointer(types.float64), types.int64


def elementwise(owner: object, name: str) -> int:
    """The address, for `rsh.machine.call`, of code that replaces each x of an array with `owner.name(x)`.

    The method can read the numbers among the owner's attributes. The address holds only in this process.
    """
    method = getattr(type(owner), name)
    if is_builtin(method):
        return _of_builtin(method).address
    attributes = {key: getattr(owner, key) for key in dir(owner) if not key.startswith("_")}
    numbers: Any = tuple((key, value) for key, value in attributes.items() if isinstance(value, Real))
    try:
        return _of_users(method, numbers, Constants([method], numbers)).address
    except Exception as error:  # numba raises many kinds
        raise ValueError(f"{method.__qualname__} cannot be compiled: {checks.reason(error)}") from error


@functools.cache
def _of_builtin(method: Any) -> types.CompileResultWAP:
    extending.register_jitable(forceinline=True, **_OPTIONS)(method)
    apply = _loop(method, None)
    # Machine code is filed under these names, in the process and on disk.
    apply.__module__, apply.__qualname__ = method.__module__, f"{method.__qualname__}_elementwise"
    dispatcher = cached(apply, no_cfunc_wrapper=False, **_OPTIONS)
    dispatcher.compile(_SIGNATURE)
    return types.CompileResultWAP(dispatcher.overloads[_SIGNATURE])


@functools.cache
def _of_users(method: Any, numbers: Any, constants: Constants) -> types.CompileResultWAP:
    owner = collections.namedtuple("Attributes", dict(numbers))(**dict(numbers))  # type: ignore[misc]
    apply = _loop(numba.njit(user_functions.checked_copy(method), error_model="numpy"), owner)
    dispatcher = numba.njit(apply, error_model="numpy", pipeline_class=passes.Pipeline)
    return types.CompileResultWAP(user_cache.compiled([dispatcher], _SIGNATURE, [constants]))


def _loop(method: Any, owner: Any) -> Any:
    def apply(pointer: Any, size: int) -> float:
        values = numba.carray(pointer, size)
        for i in range(size):
            values[i] = method(owner, values[i])
        return 0.0

    return apply
