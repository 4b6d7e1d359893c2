"""What the compiler cannot know about a hot loop."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils


def rarely(condition: Any) -> bool:
    """`condition`, with the hint that it is seldom true, at least where every nanosecond counts.

    The compiler then keeps in registers what the other branch needs. Without a hint it favours whichever
    branch has the deepest loops.
    """
    return bool(condition)


@extending.type_callable(rarely)
def _type_of_rarely(context: Any) -> Any:
    return lambda condition: types.boolean


@extending.lower_builtin(rarely, types.Any)
def _expect_false(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bit = ir.IntType(1)
    expect = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(bit, [bit, bit]), "llvm.expect.i1"
    )
    condition = context.cast(builder, arguments[0], signature.args[0], types.boolean)
    return builder.call(expect, [condition, bit(0)])


def keep_apart() -> None:
    """The `outline` function that calls this is never inlined, and so has all registers to itself."""


@extending.type_callable(keep_apart)
def _type_of_keep_apart(context: Any) -> Any:
    return lambda: types.none


@extending.lower_builtin(keep_apart)
def _forbid_inlining(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.function.attributes.add("noinline")
    return context.get_dummy_value()
