"""Names that the compiler looks up, so that a loop which names things by text does not compare texts."""

from collections.abc import Iterable
from typing import Any

from numba import extending, types

from rsh.compiled import passes
from rsh.compiled.parts import Part

ABSENT = -1


class Names(Part):
    """A list of names that is part of the compiled type, since each is the name of an attribute."""

    def __init__(self, names: Iterable[str]) -> None:
        vars(self).update({name: position for position, name in enumerate(names)})


def position_of(names: Names, name: str) -> int:
    """The position of `name`, or `ABSENT`. Compiled code must give a literal, and gets a constant."""
    return vars(names).get(name, ABSENT)


@extending.overload(
    position_of, prefer_literal=True, strict=False, jit_options={"forceinline": True} | passes.OPTIONS
)
def _compiled_position_of(names: Any, name: types.Type) -> Any:
    if not isinstance(name, types.StringLiteral):
        return None
    position = position_of(Names(field for field, _ in names.fields), name.literal_value)
    return lambda names, name: position
