"""Components in compiled code.

A component is a plain class derived from `Part`. Compiled code sees it as a struct of its numeric, array and
`Part` attributes, and its methods are compiled on demand and inlined, so a loop composed of parts is as fast
as one fused by hand. The same source also runs in the interpreter.

An attribute that is None stands for an absent part (see `optional`).
"""

import functools
import hashlib
import inspect
from collections.abc import Hashable, Iterable
from types import NoneType
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate

from rsh.compiled import layout, optional, passes, user_functions  # noqa: F401  (`optional` registers itself.)
from rsh.compiled.constants import Constants
from rsh.compiled.rules import Unsupported
from rsh.libraries import is_builtin

Fields = tuple[tuple[str, types.Type], ...]


class Part:
    """Base class of components. Compiled methods may change the contents of arrays, but not attributes."""


def walk(values: Iterable[Any]) -> list[Part]:
    """The parts among `values`, and all parts that they hold."""
    found: dict[int, Part] = {}
    waiting = [value for value in values if isinstance(value, Part)]
    while waiting:
        if id(part := waiting.pop()) not in found:
            found[id(part)] = part
            waiting += [value for value in vars(part).values() if isinstance(value, Part)]
    return list(found.values())


def _methods(cls: type) -> dict[str, Any]:
    members = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    names = (name for name in sorted(members) if not name.startswith("__"))
    return {name: members[name] for name in names if inspect.isfunction(members[name])}


def users_methods(cls: type) -> list[Any]:
    return [method for method in _methods(cls).values() if not is_builtin(method)]


def constants_of(cls: type) -> Constants:
    methods = _methods(cls)
    return Constants(methods.values(), methods.keys())


def constants_in(kinds: Iterable[types.Type]) -> list[Constants]:
    """Those of the checked parts among these types, and of all parts that they hold."""
    found = []
    for kind in kinds:
        if isinstance(kind, _PartType):
            found += [kind.constants, *constants_in(member for _, member in kind.fields)]
    return found


def signature(values: Iterable[Any], checked: bool) -> tuple[types.Type, ...]:
    """numba's types of `values`.

    Wherever users' code takes part, all parts must be `checked`: built-in methods then test their indices
    too, since users' code may hand them anything.
    """
    return tuple(
        _type_of(value, checked) if isinstance(value, Part) else _type_of_value(value) for value in values
    )


_known_types: dict[Hashable, types.Type] = {}


def _type_of_value(value: Any) -> types.Type:
    """`numba.typeof` with a cache. Without one it takes a third of the time of a small cell."""
    key: Any
    if type(value) is np.ndarray:
        flags = value.flags
        key = value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable, flags.aligned
    elif type(value) in (bool, float, NoneType) or (type(value) is int and value.bit_length() < 64):
        key = type(value)
    else:
        return numba.typeof(value)
    if key not in _known_types:
        _known_types[key] = numba.typeof(value)
    return _known_types[key]


def _type_of(part: Part, checked: bool) -> "_PartType":
    cls: type = type(part)
    visible = (Part, int, float, np.number, np.bool_, np.ndarray, NoneType)
    attributes = {name: value for name, value in vars(part).items() if isinstance(value, visible)}
    constants = None
    if checked:
        constants = constants_of(cls)
        if replaced := vars(part).keys() & _methods(cls).keys():
            raise Unsupported(f"an attribute of {cls.__name__} replaces its method {min(replaced)}")
        for value in attributes.values():
            user_functions.require_ordinary(value)
    fields = tuple(zip(attributes, signature(attributes.values(), checked), strict=True))
    return _part_type(cls, fields, constants)


@extending.typeof_impl.register(Part)
def _typeof(part: Part, context: Any) -> "_PartType":
    return _type_of(part, checked=not all(is_builtin(type(each)) for each in walk([part])))


class _PartType(types.Type):
    """`constants` is None for unchecked parts. Else it makes a new type when a global variable changes."""

    def __init__(self, part_class: type, fields: Fields, constants: Any) -> None:
        self.part_class, self.fields, self.constants = part_class, fields, constants
        self._hash = hash(self.key)  # Computed each time, it would go through all nested parts again.
        members = ", ".join(f"{name}: {kind}" for name, kind in fields)
        variant = "" if constants is None else " checked"
        super().__init__(f"{part_class.__module__}.{part_class.__qualname__}({members}){variant}")

    def __hash__(self) -> int:
        return self._hash

    @property
    def key(self) -> Any:
        return self.part_class, self.fields, self.constants

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.part_class.__name__ + hashlib.sha256(self.name.encode()).hexdigest()[:12], ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _part_type, self.key


@functools.cache
def _part_type(cls: type, fields: Fields, constants: Hashable) -> _PartType:
    # numba attaches attributes and methods to a class of types, so each type needs a class of its own.
    kind = type("PartType", (_PartType,), {})

    extending.register_model(kind)(layout.PartModel)
    extending.unbox(kind)(layout.unbox)
    for name, method in _methods(cls).items():
        if name not in dict(fields):
            _add_method(kind, name, method, checked=constants is not None)
    return kind(cls, fields, constants)


def _add_method(kind: type, name: str, method: Any, checked: bool) -> None:
    @functools.wraps(method)
    def implementation(*argument_types: Any) -> Any:
        return user_functions.checked_copy(method) if checked else method

    own_options = user_functions.jit_options(method) if checked else getattr(method, "jit_options", {})
    extending.overload_method(
        kind,
        name,
        jit_options={"forceinline": True} | passes.OPTIONS | own_options,
        strict=False,
        prefer_literal=hasattr(method, "takes_literals"),
    )(implementation)


@extending.infer_getattr
class _Fields(AttributeTemplate):
    key = _PartType

    def generic_resolve(self, kind: _PartType, name: str) -> types.Type | None:
        return dict(kind.fields).get(name)


extending.lower_getattr_generic(_PartType)(layout.read_field)
