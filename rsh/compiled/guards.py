"""Tests that run inside users' compiled code, wherever machine arithmetic could part from Python's.

A guard never changes a value. It only gives up, and the interpreter then computes the result or the error.
"""

import math
from typing import Any

import numpy as np
from numba import extending, types

from rsh.compiled import passes

guard = extending.register_jitable(forceinline=True, boundscheck=False, **passes.OPTIONS)

_OVERFLOW = "an integer does not fit into its machine type"


class NeedsInterpreter(Exception):
    """Compiled code has reached a point from which it might not do what Python would."""


@extending.intrinsic
def _overflows(typing_context: Any, instruction: Any, a: Any, b: Any) -> Any:
    if not isinstance(instruction, types.StringLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        outcome = getattr(builder, f"{instruction.literal_value}_with_overflow")(*arguments[1:])
        return builder.extract_value(outcome, 1)

    return types.boolean(instruction, types.int64, types.int64), generate


@guard
def assigned(flag: bool) -> None:
    if not flag:
        raise NeedsInterpreter("a variable is read before it has a value")


@guard
def sum_fits(a: Any, b: Any) -> None:
    if _overflows("sadd", np.int64(a), np.int64(b)):
        raise NeedsInterpreter(_OVERFLOW)


@guard
def difference_fits(a: int, b: int) -> None:
    if _overflows("ssub", np.int64(a), np.int64(b)):
        raise NeedsInterpreter(_OVERFLOW)


@guard
def product_fits(a: int, b: int) -> None:
    if _overflows("smul", np.int64(a), np.int64(b)):
        raise NeedsInterpreter(_OVERFLOW)


@guard
def quotient_fits(a: int, b: int) -> None:
    if b == 0:
        raise NeedsInterpreter("it divides by zero")
    if np.int64(b) == -1:
        difference_fits(0, a)


@guard
def power_fits(base: int, exponent: int) -> None:
    if exponent < 0:
        raise NeedsInterpreter("an integer has a negative power")
    # numba 0.62 rounds an integer power to a float, which beyond 2^53 leaves only powers of two exact.
    if abs(np.float64(base)) ** np.int64(exponent) >= (2.0**63 if base == 2 else 2.0**53):
        raise NeedsInterpreter(_OVERFLOW)


@guard
def shift_fits(a: int, distance: int) -> None:
    within(distance, 0, 63)
    if np.int64(a) << np.int64(distance) >> np.int64(distance) != np.int64(a):
        raise NeedsInterpreter(_OVERFLOW)


@guard
def total_fits(values: Any) -> None:
    total = np.int64(0)
    for value in values:
        sum_fits(total, value)
        total += np.int64(value)


@guard
def within(value: int, low: int, high: int) -> None:
    """An unsigned value of 2^63 or more counts as negative."""
    if not low <= np.int64(value) <= high:
        raise NeedsInterpreter(_OVERFLOW)


@guard
def all_within(values: np.ndarray, low: int, high: int) -> None:
    for value in values.flat:
        within(value, low, high)


@guard
def exact_as_float(value: int) -> None:
    if abs(np.float64(value)) >= 2.0**53:
        raise NeedsInterpreter("an integer is too large to be exact as a float")


@guard
def truncates_within(value: float, low: int, high: int) -> None:
    if not np.float64(low) - 1 < value < np.float64(high) + 1:
        raise NeedsInterpreter(_OVERFLOW)


@guard
def nonzero(divisor: float) -> None:
    if divisor == 0:
        raise NeedsInterpreter("it divides by zero")


@guard
def finite(result: float) -> None:
    if not abs(result) < math.inf:
        raise NeedsInterpreter("a power or a function of `math` has no finite value")


@guard
def not_nan(value: float) -> None:
    if value != value:
        raise NeedsInterpreter("NaN is compared")


@guard
def none_nan(values: Any) -> None:
    for value in values:
        not_nan(value)


@guard
def rounds_clearly(value: float, digits: int) -> None:
    """Python rounds the exact decimal value, and numba the product with a power of ten."""
    scaled = abs(value) * 10.0**digits
    if not (0 <= digits <= 15 and scaled < 2.0**50 and abs(scaled % 1.0 - 0.5) > scaled * 2.0**-50):
        raise NeedsInterpreter("round() meets a tie")


@guard
def valid_position(sequence: Any, index: int) -> None:
    if not -len(sequence) <= np.int64(index) < len(sequence):
        raise NeedsInterpreter("an index is out of range")


@guard
def valid_positions(array: np.ndarray, axis: int, indices: np.ndarray) -> None:
    for index in indices.flat:
        if not -array.shape[axis] <= np.int64(index) < array.shape[axis]:
            raise NeedsInterpreter("an index is out of range")


@guard
def valid_mask(array: np.ndarray, axis: int, mask: np.ndarray) -> None:
    if len(mask) != array.shape[axis]:
        raise NeedsInterpreter("a mask has the wrong length")


@guard
def separate(a: np.ndarray, b: np.ndarray) -> None:
    """NumPy reads all of `b` before it writes to `a`, while numba goes entry by entry."""
    (a_first, a_end), (b_first, b_end) = _extent(a), _extent(b)
    if a_first < b_end and b_first < a_end:
        raise NeedsInterpreter("an array is changed in place by a part of itself")


@guard
def _extent(array: np.ndarray) -> tuple[Any, Any]:
    first = last = np.int64(array.ctypes.data)
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        first, last = first + min(reach, 0), last + max(reach, 0)
    return first, last + array.itemsize
