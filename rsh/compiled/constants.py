"""All that numba freezes into the machine code of users' functions.

That is their bytecode and defaults, every variable that they read, and the same for each function that they
call. Comments, docstrings, line numbers and file names are no part of it.
"""

import dis
import enum
import functools
import hashlib
import inspect
from collections.abc import Hashable, Iterable
from types import CodeType, EllipsisType, ModuleType, NoneType
from typing import Any

import numba
import numpy as np
from numba import extending

from rsh.libraries import is_builtin, is_users
from rsh.references import instructions, references

_IGNORED_FLAGS = getattr(inspect, "CO_HAS_DOCSTRING", 0) | inspect.CO_OPTIMIZED
"""numba clears the second in a compiled function's code when Python calls it."""
_TOLD_BY_IDENTITY = ModuleType, enum.Enum, int, float, complex, str, bytes
"""Plain numbers and texts are data. Of these only subclasses are left."""


class Constants:
    """The present state of `functions`, and of further `values` that are compiled in.

    Two are equal if the same objects have the same contents, so that code in this process is still right.
    The `description` has only the contents, for other processes. It is complete but for `others`.
    """

    def __init__(self, functions: Iterable[Any], values: Iterable[Any] = ()) -> None:
        self.functions: list[Any] = []
        """Those that were met, plain or compiled by the user, except this package's own."""
        self.others: list[Any] = []
        """The objects that are neither data nor among `functions`, such as `math.sqrt`, or a dict."""
        self.arrays: list[np.ndarray] = []
        self._objects: list[Any] = []  # They are kept, so that no other object gets the id of one.
        self.description = tuple(map(self._function, functions)), tuple(map(self._value, values))
        self._key = self.description, tuple(map(id, self.arrays + self._objects))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constants) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def places(self) -> list[tuple[str, int]]:
        """The file and line of each instruction. Equal descriptions have the same instructions."""
        codes = [getattr(function, "py_func", function).__code__ for function in self.functions]
        return [
            (code.co_filename, getattr(instruction.positions, "lineno", 0))
            for code in codes
            for instruction in instructions(code)
        ]

    def _function(self, function: Any) -> Hashable:
        is_jitted = extending.is_jitted(function)
        source = function.py_func if is_jitted else function
        if name := _builtin_name(source):
            return name
        if function in self.functions:
            return self.functions.index(function)
        self.functions.append(function)
        self._objects += function, source.__code__
        variables = tuple(
            (path, self._function(value) if not is_jitted and _is_copied(value) else self._value(value))
            for path, value in references(source).items()
        )
        defaults = self._value((source.__defaults__, *(source.__kwdefaults__ or {}).items()))
        return _code_digest(source.__code__), variables, defaults, _options(function) if is_jitted else None

    def _value(self, value: Any) -> Hashable:
        if (plain := _plain(value)) is not None:
            return plain
        if type(value) is tuple:
            return "tuple", *map(self._value, value)
        if isinstance(value, tuple):
            methods = [
                (name, self._function(each)) for name, each in inspect.getmembers(type(value), is_users)
            ]
            return _name(type(value)), getattr(value, "_fields", None), *methods, self._value(tuple(value))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays.append(value)  # A large array is not copied into the code, but read where it lies.
            content = hashlib.sha256(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data).digest()
            layout = value.shape, value.strides, value.flags.writeable, value.flags.aligned
            return _name(type(value)), repr(value.dtype), layout, content
        if extending.is_jitted(value) or _builtin_name(value):
            return self._function(value)
        self.others.append(value)
        if callable(value) or isinstance(value, _TOLD_BY_IDENTITY):
            self._objects.append(value)
        return "other", _name(type(value))


def _is_copied(value: Any) -> bool:
    """Whether `user_functions.checked_copy` compiles this helper from its own code."""
    return inspect.isfunction(value) and (is_users(value) or is_builtin(value))


def _name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _builtin_name(value: Any) -> str | None:
    """The name of a function or class, if this package's sources say all about it."""
    if inspect.isfunction(value):  # `functools.wraps` forges the function's own attributes.
        name = f"{value.__globals__.get('__name__')}.{value.__code__.co_qualname}"
    else:
        name = _name(value) if inspect.isclass(value) else ""
    return name if name.startswith("rsh.") and "<" not in name else None


def _plain(value: Any) -> Hashable:
    """The exact description of a single number, text or type of number, or else None."""
    kind = type(value)
    if kind in (NoneType, EllipsisType, bool, str, bytes, slice):
        return repr(value)
    if kind is int:
        return hex(value)  # Decimal digits are limited.
    if kind in (float, complex) or (isinstance(value, np.generic) and not value.dtype.hasobject):
        array = np.asarray(value)
        return _name(kind), repr(array.dtype), array.tobytes()
    return (_name(kind), repr(value)) if isinstance(value, np.dtype | numba.types.Number) else None


def _options(dispatcher: Any) -> str:
    """The options that the user has given to `numba.njit`."""
    options = dispatcher.targetoptions | {"locals": dispatcher.locals}
    return repr([(name, sorted(each) if type(each) is set else each) for name, each in options.items()])


@functools.cache
def _code_digest(code: CodeType) -> bytes:
    # Constants are spelt out, since a docstring shifts their numbers.
    steps = [
        (each.opname, _literal(code.co_consts[each.arg or 0]) if each.opcode in dis.hasconst else each.arg)
        for each in dis.get_instructions(code)
    ]
    names = code.co_name, code.co_names, code.co_varnames, code.co_cellvars, code.co_freevars
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    flags = code.co_flags & ~_IGNORED_FLAGS
    return hashlib.sha256(repr((steps, names, arguments, flags, code.co_exceptiontable)).encode()).digest()


def _literal(value: Any) -> Any:
    if isinstance(value, CodeType):
        return _code_digest(value)
    if isinstance(value, frozenset):  # The order of a set of texts differs between processes.
        return "set", sorted(repr(_literal(member)) for member in value)
    return ("tuple", *map(_literal, value)) if isinstance(value, tuple) else _plain(value)
