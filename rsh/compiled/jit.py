"""How the rest of the package asks for machine code.

Users' code is compiled only as far as it provably does what Python would (see `rsh.compiled.checks`).
"""

import functools
import logging
import os
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import extending, types

from rsh.compiled import cache, cache_files, checks, parts, passes, user_cache
from rsh.compiled.constants import Constants
from rsh.compiled.parts import Part
from rsh.libraries import is_builtin

log = logging.getLogger(__name__)
_UNKNOWN_SIZE = 2**31
_called_by_address: list[Any] = []
"""Machine code lives only as long as its dispatcher."""


def inline(function: Any) -> Any:
    """Make a helper callable from compiled code too, where it is inlined."""
    return _helper(function, forceinline=True)


def outline(function: Any) -> Any:
    """Like `inline`, for rarely used code that should stay out of the hot loop."""
    return _helper(function, forceinline=False)


def with_literals(method: Any) -> Any:
    """Compile a part's method for each constant that it is called with, such as a name for `getattr`."""
    method.takes_literals = True
    return method


def _helper(function: Any, **options: Any) -> Any:
    function.jit_options = options  # Beside users' code it is compiled again, with bounds checks.
    return extending.register_jitable(**passes.OPTIONS | options)(function)


def cached(function: Any = None, **options: Any) -> Any:
    """Compile on first call, release the GIL, and keep the machine code on disk. Options go to numba."""
    if function is None:
        return functools.partial(cached, **options)
    dispatcher = numba.njit(nogil=True, **passes.OPTIONS | options)(function)
    cache.attach(dispatcher, [function.__module__])
    return dispatcher


def cached_or_helper(function: Any = None, **options: Any) -> Any:
    """`cached` where Python calls it, and a helper where compiled code does.

    A compiled caller would otherwise make it whole, and then optimise the finished code once more.
    """
    if function is None:
        return functools.partial(cached_or_helper, **options)
    dispatcher = cached(function, **options)
    dispatcher.as_helper = extending.register_jitable(**passes.OPTIONS | options)(function)
    return dispatcher


@functools.cache
def address_of(function: Any, dtype: np.dtype) -> int:
    """The address, for `rsh.machine.call`, of a function of an array of `dtype` and an integer.

    Its code is cached on disk, and unlike a helper's it is not compiled again into each caller. Only a
    pointer is passed, so the function must not ask for the array's size.
    """
    inline(function)

    def from_pointer(pointer: Any, integer: int) -> float:
        function(numba.carray(pointer, _UNKNOWN_SIZE), integer)
        return 0.0

    # Machine code is filed under these names, in the process and on disk.
    from_pointer.__module__, from_pointer.__qualname__ = (
        function.__module__,
        f"{function.__name__}_by_address",
    )
    dispatcher = cached(from_pointer, error_model="numpy", no_cfunc_wrapper=False)
    signature = types.CPointer(numba.from_dtype(dtype)), types.int64
    dispatcher.compile(signature)
    _called_by_address.append(dispatcher)
    return types.CompileResultWAP(dispatcher.overloads[signature]).address


def all_builtin(*components: Part) -> bool:
    """Whether these parts, and all that they hold, belong to this package."""
    return all(is_builtin(type(part)) for part in parts.walk(components))


def specialize(function: Any, *arguments: Any) -> Callable[..., Any]:
    """`function` compiled for the types of `arguments`, or as it is if a user's part cannot be compiled.

    Compiled code that has users' parts in it may raise `NeedsInterpreter`.
    """
    classes = frozenset(type(part) for part in parts.walk(arguments))
    if all(map(is_builtin, classes)):
        return _compile_builtin(function, parts.signature(arguments, checked=False), classes)
    names = ", ".join(sorted(cls.__name__ for cls in classes if not is_builtin(cls)))
    try:
        signature = parts.signature(arguments, checked=True)
    except Exception as error:  # numba raises many kinds
        warn_of_interpreter(names, checks.reason(error))
        return function
    return _compile_with_users_parts(function, signature, names)


def _without_reference_counts(function: Any) -> Any:
    """Counting references would take most of the time of an evaluation. Without it, code cannot allocate."""
    return numba.njit(nogil=True, _nrt=False, error_model="numpy", **passes.OPTIONS)(function)


@functools.cache
def _compile_builtin(function: Any, signature: tuple[types.Type, ...], classes: frozenset[type]) -> Any:
    dispatcher = _without_reference_counts(function)
    if any(map(parts.users_methods, classes)):  # On disk, a replaced method would pass for the built-in one.
        return dispatcher.compile(signature)
    modules = [function.__module__, *(base.__module__ for cls in classes for base in cls.__mro__[:-1])]
    folder = cache.attach(dispatcher, modules, str(signature))
    if not folder or os.path.isdir(folder):
        return dispatcher.compile(signature)
    with cache_files.one_at_a_time(folder):
        return dispatcher.compile(signature)


@functools.cache
def _compile_with_users_parts(function: Any, signature: tuple[types.Type, ...], names: str) -> Any:
    dispatchers = _without_reference_counts(function), numba.njit(nogil=True, **passes.OPTIONS)(function)
    constants = [Constants([function]), *parts.constants_in(signature)]
    try:
        return user_cache.compiled(dispatchers, signature, constants).entry_point
    except Exception as error:  # numba raises many kinds
        warn_of_interpreter(names, checks.reason(error))
        return function


@functools.cache
def warn_of_interpreter(name: str, reason: str) -> None:
    """Each warning is given once in a process."""
    log.warning("%s runs in the interpreter: %s.", name, reason)
