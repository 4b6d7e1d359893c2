"""Methods of named tuples in compiled code.

Python hands a named tuple to compiled code in about a microsecond, and a `Part` in many times that. So small
objects that are handed over again and again are named tuples.
"""

import functools
from typing import Any

from numba import extending, types

from rsh.compiled import passes


def compile_method(prototype: Any) -> None:
    """Let compiled code call any named tuple's method of the same name and arguments as `prototype`.

    The tuple must have a field, since numba drops an empty one from a method's arguments.
    """
    name = prototype.__name__

    @functools.wraps(prototype)
    def implementation(owner: Any, *argument_types: Any) -> Any:
        return getattr(owner.instance_class, name, None)

    options = passes.OPTIONS | {"error_model": "numpy"}
    extending.overload_method(types.BaseNamedTuple, name, strict=False, jit_options=options)(implementation)
