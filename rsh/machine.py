"""Machine instructions that numba lacks, each with its meaning in plain Python."""

import ctypes
import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

_I32, _I64, _I128 = ir.IntType(32), ir.IntType(64), ir.IntType(128)
_FOUR_I32, _FOUR_I64 = ir.VectorType(_I32, 4), ir.VectorType(_I64, 4)
OBJECTIVE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_int64)


def _instruction(result: types.Type, generate: Callable[..., Any]) -> Callable[[Any], Any]:
    """In compiled code, replace calls with `generate(builder, *arguments)`; arrays arrive as pointers."""

    def replace(function: Any) -> Any:
        @functools.wraps(function)
        def result_type(*kinds: types.Type) -> types.Type:
            return result

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            typed = zip(signature.args, arguments, strict=True)
            return generate(builder, *(_operand(context, builder, *each) for each in typed))

        extending.type_callable(function)(lambda context: result_type)
        extending.lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return replace


def _operand(context: Any, builder: Any, kind: types.Type, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return cgutils.create_struct_proxy(kind)(context, builder, value).data
    return context.cast(builder, value, kind, types.int64)


def _high_product(builder: Any, x: Any, y: Any) -> Any:
    return builder.trunc(
        builder.lshr(builder.mul(builder.zext(x, _I128), builder.zext(y, _I128)), _I128(64)), _I64
    )


@_instruction(types.int64, _high_product)
def high_product(word: Any, n: Any) -> int:
    """⌊word · n / 2^64⌋."""
    return int(word) * int(n) >> 64


def _lanes(builder: Any, vector: Any, *lanes: int) -> Any:
    return builder.shuffle_vector(vector, vector, _FOUR_I32(lanes))


def _in_every_lane(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(_FOUR_I32(None), builder.trunc(number, _I32), _I32(0))
    return _lanes(builder, vector, 0, 0, 0, 0)


def _four_below(builder: Any, first: Any, second: Any, n: Any, biased: Any) -> Any:
    words = builder.insert_element(ir.VectorType(_I64, 2)(None), first, _I32(0))
    halves = builder.bitcast(builder.insert_element(words, second, _I32(1)), _FOUR_I32)
    factors = _in_every_lane(builder, n)
    products = builder.mul(builder.zext(halves, _FOUR_I64), builder.zext(factors, _FOUR_I64))
    numbers = builder.trunc(builder.lshr(products, _FOUR_I64(32)), _FOUR_I32)
    fails = builder.icmp_unsigned("<", builder.mul(halves, factors), _in_every_lane(builder, biased))
    for others in (1, 2, 3, 0), (2, 3, 0, 1):
        fails = builder.or_(fails, builder.icmp_unsigned("==", numbers, _lanes(builder, numbers, *others)))
    any_fails = builder.icmp_unsigned("!=", builder.bitcast(fails, ir.IntType(4)), ir.IntType(4)(0))
    each = [builder.extract_element(numbers, _I32(lane)) for lane in range(4)]
    return cgutils.make_anonymous_struct(builder, [cgutils.pack_array(builder, each), any_fails])


@_instruction(types.Tuple([types.UniTuple(types.uint32, 4), types.boolean]), _four_below)
def four_below(first: Any, second: Any, n: int, biased: int) -> tuple[tuple[int, ...], bool]:
    """Four numbers below n, from the halves of two random words by Lemire's method, in one vector register.

    Also returns whether the draw has failed: two are equal, or a remainder is below `biased` = 2^32 mod n.
    """
    products = [half * int(n) for word in (first, second) for half in reversed(divmod(int(word), 2**32))]
    numbers = tuple(product >> 32 for product in products)
    return numbers, len(set(numbers)) < 4 or any(product % 2**32 < biased for product in products)


@_instruction(types.int64, lambda builder, word: builder.ctpop(word))
def popcount(word: Any) -> int:
    return int(word).bit_count()


@_instruction(types.int64, lambda builder, word: builder.cttz(word, cgutils.false_bit))
def trailing_zeros(word: Any) -> int:
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


@_instruction(types.uint64, lambda builder, word: builder.bitreverse(word))
def reverse_bits(word: Any) -> np.uint64:
    return np.uint64(int(f"{int(word):064b}"[::-1], 2))


@_instruction(types.int64, lambda builder, flag: builder.load_atomic(flag, "monotonic", 8))
def load_anew(flag: np.ndarray) -> int:
    """`flag[0]`, read anew each time, since another thread may set it."""
    return int(flag[0])


def _prefetch(builder: Any, data: Any, offset: Any) -> Any:
    address = builder.inttoptr(builder.add(builder.ptrtoint(data, _I64), offset), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    to_read, into_every_cache, is_data = _I32(0), _I32(3), _I32(1)
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, to_read, into_every_cache, is_data])
    return offset


@_instruction(types.int64, _prefetch)
def prefetch(array: np.ndarray, offset: int) -> int:
    """Have the processor begin to load the byte at this offset of `array`. This changes no result."""
    return offset


def _opaque(builder: Any, value: Any) -> Any:
    return builder.asm(ir.FunctionType(_I64, [_I64]), "", "=r,0", [value], side_effect=False)


@_instruction(types.int64, _opaque)
def opaque(value: Any) -> int:
    """`value`, with its origin hidden from the optimiser.

    A branch on `a & b` may be easy to predict although `a` and `b` are random. The optimiser would test the
    two one after the other, and the processor would often guess wrong.
    """
    return int(value)


def _now(builder: Any) -> Any:
    clock = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_I32, [_I32, _I64.as_pointer()]), "clock_gettime"
    )
    timespec = cgutils.alloca_once(builder, _I64, size=2)
    builder.call(clock, [_I32(time.CLOCK_MONOTONIC), timespec])
    return builder.add(
        builder.mul(builder.load(timespec), _I64(10**9)), builder.load(builder.gep(timespec, [_I32(1)]))
    )


@_instruction(types.int64, _now)
def nanoseconds() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


def _call(builder: Any, address: Any, data: Any, size: Any) -> Any:
    function = ir.FunctionType(ir.DoubleType(), [data.type, _I64])
    return builder.call(builder.inttoptr(address, function.as_pointer()), [data, size])


@_instruction(types.float64, _call)
def call(address: int, x: np.ndarray, size: int) -> float:
    """Call the C function of type `OBJECTIVE` at `address`."""
    return OBJECTIVE(address)(x.ctypes.data, size)
