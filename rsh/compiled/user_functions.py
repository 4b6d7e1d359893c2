"""Users' functions in compiled code.

numba treats global variables as constants, and compiles a function once. So what is compiled is a copy of the
user's function, which calls copies of its helpers. When a global variable has changed, new copies are made.
"""

import functools
import inspect
import random
from collections.abc import Hashable, Iterable
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import extending

from rsh.compiled import checks, passes
from rsh.compiled.constants import Constants
from rsh.compiled.rules import Unsupported
from rsh.libraries import is_builtin, is_library, is_users
from rsh.references import references

_copies: dict[Hashable, Any] = {}


def reachable_values(functions: Iterable[Any]) -> list[Any]:
    """These functions, and the global values and defaults that they use, directly or through helpers."""
    found = list(functions)
    waiting, seen = found.copy(), set(found)
    while waiting:
        function = waiting.pop()
        values = [*references(function).values(), function.__defaults__]
        found += values
        waiting += [value for value in values if is_users(value) and value not in seen]
        seen.update(waiting)
    return found


def draws_normal_from_random(functions: Iterable[Any]) -> bool:
    """Whether these use the functions for which numba computes other numbers from the same generator."""
    used = reachable_values(filter(is_users, functions))
    return any(value is random.gauss or value is random.normalvariate for value in used)


def constants_of_objective(function: functools.partial[Any]) -> Constants:
    """Among the further arguments even a list is compiled in."""
    values = [repr(value) if isinstance(value, list) else value for value in function.keywords.values()]
    is_function = inspect.isfunction(function.func) or extending.is_jitted(function.func)
    return Constants([function.func] if is_function else [], values)


def require_ordinary(value: Any) -> None:
    """Refuse values that numba would take for something else."""
    if isinstance(value, tuple):
        for item in value:
            require_ordinary(item)
    if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap):
        raise Unsupported(f"it uses an array of type {type(value).__name__}")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise Unsupported("it uses an integer of more than 64 bits")
    if isinstance(value, ModuleType) and (file := vars(value).get("__file__")) and not is_library(Path(file)):
        # `Constants` cannot tell which of its variables are read, and so would miss a change.
        raise Unsupported(f"it passes the module {value.__name__} around")


def jit_options(function: Any, has_lists: bool = False) -> dict[str, Any]:
    """How to compile `checked_copy(function)`."""
    if is_builtin(function):
        return passes.OPTIONS | {"boundscheck": True} | getattr(function, "jit_options", {})
    pipeline = checks.CompilerWithLists if has_lists else checks.Compiler
    return passes.OPTIONS | {"boundscheck": True, "pipeline_class": pipeline}


def checked_copy(function: Any, has_lists: bool = False, callers: tuple[Any, ...] = ()) -> Any:
    """A copy of `function` whose helpers, the user's and the built-in ones, are compiled with checks."""
    if function in callers:
        raise Unsupported(f"{function.__name__} calls itself")
    outer = inspect.getclosurevars(function).nonlocals
    namespace = function.__globals__ | outer
    for path, value in references(function).items():
        if is_users(value) or (is_builtin(value) and hasattr(value, "jit_options")):
            _substitute(namespace, path, helper(value, has_lists, (*callers, function)))
        elif not is_builtin(function) and not isinstance(value, int):  # The checks know large plain integers.
            require_ordinary(value)
    cells = tuple(CellType(namespace[name]) for name in function.__code__.co_freevars)
    copy = FunctionType(function.__code__, namespace, function.__name__, function.__defaults__, cells)
    copy.is_checked = True  # type: ignore[attr-defined]
    return copy


def helper(function: Any, has_lists: bool, callers: tuple[Any, ...] = ()) -> Any:
    """The checked copy of `function`, for other compiled code to call."""
    key = function if is_builtin(function) else (Constants([function]), has_lists)
    if key not in _copies:
        copy = checked_copy(function, has_lists, callers)
        _copies[key] = extending.register_jitable(**jit_options(function, has_lists))(copy)
    return _copies[key]


def _substitute(namespace: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    """Give a dotted name another value. The modules on the way are replaced with copies."""
    for name in path[:-1]:
        module = ModuleType(namespace[name].__name__)
        vars(module).update(vars(namespace[name]))
        namespace[name], namespace = module, vars(module)
    namespace[path[-1]] = value
