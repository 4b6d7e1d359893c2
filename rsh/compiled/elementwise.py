"""A method of one number, as machine code that applies it to a whole array.

Callers reach it by its address, so they are compiled once, and cached, whoever wrote the method.
"""

import collections
import functools
from collections.abc import Hashable
from numbers import Real
from typing import Any

import numba
from numba import extending, types

from rsh.compiled import checks, user_functions
from rsh.compiled.jit import cached
from rsh.libraries import is_builtin

_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
_SIGNATURE = types.CPointer(types.float64), types.int64


def elementwise(owner: object, name: str) -> int:
    """The address, for `rsh.machine.call`, of code that replaces each x of an array with `owner.name(x)`.

    The method can read the numbers among the owner's attributes. The address holds only in this process.
    """
    method = getattr(type(owner), name)
    if address := _builtin_address(method):
        return address
    attributes = {key: getattr(owner, key) for key in dir(owner) if not key.startswith("_")}
    numbers: Any = tuple((key, value) for key, value in attributes.items() if isinstance(value, Real))
    try:
        return _compiled(method, numbers, user_functions.constants([method]))[0]
    except Exception as error:  # numba raises many kinds
        raise ValueError(f"{method.__qualname__} cannot be compiled: {checks.reason(error)}") from error


@functools.cache
def _builtin_address(method: Any) -> int | None:
    return _compiled(method, (), None)[0] if is_builtin(method) else None


@functools.cache
def _compiled(method: Any, numbers: tuple[tuple[str, Any], ...], constants: Hashable) -> tuple[int, Any]:
    """The address, and the dispatcher, without which the machine code would be freed."""
    owner = None
    if is_builtin(method):
        extending.register_jitable(forceinline=True, **_OPTIONS)(method)
    else:
        owner = collections.namedtuple("Attributes", dict(numbers))(**dict(numbers))  # type: ignore[misc]
        method = numba.njit(user_functions.checked_copy(method), error_model="numpy")

    def apply(pointer: Any, size: int) -> float:
        values = numba.carray(pointer, size)
        for i in range(size):
            values[i] = method(owner, values[i])
        return 0.0

    # Machine code is filed under these names, in the process and on disk.
    apply.__module__, apply.__qualname__ = method.__module__, f"{method.__qualname__}_elementwise"
    dispatcher = (
        cached(apply, no_cfunc_wrapper=False, **_OPTIONS)
        if owner is None
        else numba.njit(apply, error_model="numpy")
    )
    dispatcher.compile(_SIGNATURE)
    return types.CompileResultWAP(dispatcher.overloads[_SIGNATURE]).address, dispatcher
