"""Helpers that take a function as an argument, and so are compiled anew for each caller."""

from typing import Any

import numba


def template(function: Any) -> Any:
    """The helper's code is copied into each compiled caller. The interpreter finds it as `py_func`.

    So the function that it is given is called directly, and never becomes a value in machine code.
    """
    return numba.njit(inline="always")(function)
