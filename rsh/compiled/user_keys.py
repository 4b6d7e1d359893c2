"""The key under which machine code with users' code in it is kept on disk.

It is a digest of the code's `Constants`, its signature, all sources of this package, and the compiler.
Code gets no key if it uses an object whose effect does not follow from these.
"""

import builtins
import cmath
import functools
import hashlib
import heapq
import math
import operator
import random
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import extending
from numba.core import compiler, event
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from numba.core.typing.templates import builtin_registry

from rsh.compiled import cache
from rsh.compiled.constants import Constants
from rsh.libraries import is_library, is_users

_NEVER_CONSTANT = list, set, np.random.Generator
"""numba has types for these, but refuses a function in which one is a constant."""


def key_of(name: str, signature: tuple[Any, ...], constants: Sequence[Constants]) -> str | None:
    context = cpu_target.target_context
    context.refresh()  # Only now does numba know all the functions that it can compile.
    others = [value for each in constants for value in each.others]
    jitted = [function for each in constants for function in each.functions if extending.is_jitted(function)]
    names = [_name_of(value) for value in others]
    if None in names or not all(map(_is_up_to_date, jitted)) or _has_foreign_overloads(others):
        return None
    declared = [None if each._can_compile else each.nopython_signatures for each in jitted]
    users = name, signature, [each.description for each in constants], names, declared
    ours = cache.package_digest(), cache.compiler_description(), context.codegen().magic_tuple()
    return hashlib.sha256(repr((users, ours)).encode()).hexdigest()[:40]


def _name_of(value: Any) -> str | None:
    """What tells this object from others of its type in compiled code. It is None if that is unknown."""
    if id(value) in _library_names():
        return _library_names()[id(value)][0]
    if isinstance(value, _NEVER_CONSTANT):
        return ""
    try:
        cpu_target.typing_context.resolve_value_type(value)
    except (ValueError, NumbaError):  # No code that uses it can be compiled, whatever it holds.
        return ""
    return None


@functools.cache
def _library_names() -> dict[int, tuple[str, Any]]:
    """The functions and classes for which numba brings its own code, by their ids."""
    return {
        id(value): (f"{module.__name__}.{getattr(value, '__name__', name)}", value)
        for module in (builtins, math, cmath, operator, functools, heapq, random, np, np.random, np.linalg)
        for name, value in vars(module).items()
        if callable(value) and not name.startswith("_") and not is_users(value)
    } | {id(numba.prange): ("numba.prange", numba.prange)}


def _has_foreign_overloads(used: list[Any]) -> bool:
    """Whether someone else has taught numba a function or method that the code may use."""
    for template in (*builtin_registry.functions, *builtin_registry.attributes):
        overload = getattr(template, "_overload_func", None)
        if not hasattr(overload, "__globals__") or _is_ours_or_numbas(overload):
            continue
        if any(template.key is value for value in used):
            return True
        # Libraries add operators and methods only for their own types, but a user may do so for any.
        if not is_library(Path(overload.__code__.co_filename)) and not is_users(template.key):  # type: ignore[union-attr]
            return True
    return False


def _is_ours_or_numbas(function: Any) -> bool:
    return str(function.__globals__.get("__name__")).partition(".")[0] in ("rsh", "numba")


# A function that the user has decorated with `numba.njit` keeps the values that its variables had when it was
# compiled, which may have been long ago, or in another process. Its callers get a copy of that code.

_compiled_from: weakref.WeakKeyDictionary[Any, dict[tuple[Any, ...], Any]] = weakref.WeakKeyDictionary()


def _is_up_to_date(dispatcher: Any) -> bool:
    """Whether all its machine code follows from its present constants."""
    if (
        dispatcher.targetoptions.get("parallel")
        or dispatcher._compiler.pipeline_class is not compiler.Compiler
    ):
        return False
    known, now = _compiled_from.get(dispatcher, {}), _state(Constants([dispatcher]))
    return all(known.get(signature) == now for signature in dispatcher.signatures)


def note_compilation(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """Its code for `signature` has just been made from its present constants and its callees' code."""
    constants = Constants([dispatcher])
    callees = filter(extending.is_jitted, constants.functions[1:])
    state = _state(constants) if all(map(_is_up_to_date, callees)) else None
    _compiled_from.setdefault(dispatcher, {})[signature] = state


def _state(constants: Constants) -> Any:
    return constants.description, [id(value) for value in constants.others if callable(value)]


class _CompilationListener(event.Listener):
    def on_start(self, compilation: event.Event) -> None:
        pass

    def on_end(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        if extending.is_jitted(dispatcher):
            function = dispatcher.py_func
            if not _is_ours_or_numbas(function) and not hasattr(function, "is_checked"):
                note_compilation(dispatcher, tuple(compilation.data["args"]))


event.register("numba:compile", _CompilationListener())
