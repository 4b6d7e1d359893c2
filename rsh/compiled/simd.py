"""Short vectors of integers, on which the processor works many entries at a time.

In the interpreter a vector is a NumPy array. Compiled code keeps it in vector registers, and has only the
functions below and the operators + - * ^ | << >>. A number on the right of an operator stands for each entry,
and must fit the vector's type. No index is checked. A *mask* is a word whose bit j belongs to entry j of 64.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

_WORD = ir.IntType(64)


class _VectorType(types.Type):
    def __init__(self, dtype: types.Integer, size: int) -> None:
        self.dtype, self.size = dtype, size
        super().__init__(f"Vector({dtype}, {size})")

    def in_llvm(self) -> ir.VectorType:
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), self.size)


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, kind.in_llvm())


class _Call:
    """One call in compiled code: the types `kinds` and `values` of its arguments, and its `result` type."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type

    def vector(self, i: int) -> Any:
        """Argument i. A number becomes a vector like the first argument."""
        if isinstance(self.kinds[i], _VectorType):
            return self.values[i]
        kind = self.kinds[0]
        number = self.context.cast(self.builder, self.values[i], self.kinds[i], kind.dtype)
        first = self.builder.insert_element(kind.in_llvm()(None), number, _WORD(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.size)(None))

    def address(self, kind: _VectorType) -> Any:
        """That of a vector in the array that is the first argument, at the index that is the second."""
        data = cgutils.create_struct_proxy(self.kinds[0])(self.context, self.builder, self.values[0]).data
        start = self.context.cast(self.builder, self.values[1], self.kinds[1], types.int64)
        return self.builder.bitcast(self.builder.gep(data, [start]), kind.in_llvm().as_pointer())

    def is_less(self, a: Any, b: Any) -> Any:
        compare = self.builder.icmp_signed if self.kinds[0].dtype.signed else self.builder.icmp_unsigned
        return compare("<", a, b)


def _compiled_as(
    result: Callable[..., types.Type], generate: Callable[[_Call], Any], first: type = _VectorType
) -> Callable[[Any], Any]:
    """Where the first argument is a `first`, a call has the type `result(*types)` and the code `generate`."""

    def register(function: Any) -> Any:
        class Typing(templates.AbstractTemplate):
            key, prefer_literal = function, True

            def generic(self, kinds: Any, keywords: Any) -> Any:
                return result(*kinds)(*kinds) if isinstance(kinds[0], first) else None

        templates.infer_global(function, types.Function(Typing))

        @extending.lower_builtin(function, first, types.VarArg(types.Any))
        def lower(*arguments: Any) -> Any:
            return generate(_Call(*arguments))

        return function

    return register


def _like_the_first(first: _VectorType, *others: types.Type) -> _VectorType:
    return first


def _add_operator(function: Any, instruction: str, if_signed: str = "") -> None:
    def generate(call: _Call) -> Any:
        name = if_signed if if_signed and call.result.dtype.signed else instruction
        return getattr(call.builder, name)(call.vector(0), call.vector(1))

    _compiled_as(_like_the_first, generate)(function)


_add_operator(operator.add, "add")
_add_operator(operator.sub, "sub")
_add_operator(operator.mul, "mul")
_add_operator(operator.xor, "xor")
_add_operator(operator.or_, "or_")
_add_operator(operator.lshift, "shl")
_add_operator(operator.rshift, "lshr", if_signed="ashr")


def _load(call: _Call) -> Any:
    return call.builder.load(call.address(call.result), align=1)


@_compiled_as(lambda array, start, size: _VectorType(array.dtype, size.literal_value), _load, types.Array)
def load(array: np.ndarray, start: int, size: int) -> np.ndarray:
    """`size` must be a constant."""
    return array[start : start + size].copy()


def _store(call: _Call) -> Any:
    call.builder.store(call.values[2], call.address(call.kinds[2]), align=1)
    return call.context.get_dummy_value()


@_compiled_as(lambda *kinds: types.none, _store, types.Array)
def store(array: np.ndarray, start: int, vector: np.ndarray) -> None:
    """The array and the vector must have one type."""
    array[start : start + vector.size] = vector


def _convert(call: _Call) -> Any:
    source, builder = call.kinds[0].dtype, call.builder
    widen = builder.sext if source.signed else builder.zext
    resize = builder.trunc if call.result.dtype.bitwidth < source.bitwidth else widen
    return resize(call.values[0], call.result.in_llvm())


@_compiled_as(lambda vector, dtype: _VectorType(dtype.dtype, vector.size), _convert)
def converted(vector: np.ndarray, dtype: type) -> np.ndarray:
    return vector.astype(dtype)


def _reinterpret(call: _Call) -> Any:
    return call.builder.bitcast(call.values[0], call.result.in_llvm())


@_compiled_as(lambda words: _VectorType(types.uint8, 8 * words.size), _reinterpret)
def as_bytes(words: np.ndarray) -> np.ndarray:
    return words.view(np.uint8)


def _clip(call: _Call) -> Any:
    vector, least, most = map(call.vector, range(3))
    vector = call.builder.select(call.is_less(vector, least), least, vector)
    return call.builder.select(call.is_less(most, vector), most, vector)


@_compiled_as(_like_the_first, _clip)
def clipped(vector: np.ndarray, least: int, most: int) -> np.ndarray:
    return np.minimum(np.maximum(vector, least), most)


def _compare(call: _Call) -> Any:
    return call.builder.bitcast(call.is_less(call.vector(0), call.vector(1)), _WORD)


@_compiled_as(lambda *kinds: types.uint64, _compare)
def less(vector: np.ndarray, other: np.ndarray | int) -> np.uint64:
    """The mask of the entries that are less than the other's."""
    return np.packbits(vector < other, bitorder="little").view(np.uint64)[0]


def _unpack(call: _Call) -> Any:
    bits = call.builder.bitcast(call.values[0], ir.VectorType(ir.IntType(1), 64))
    return call.builder.zext(bits, call.result.in_llvm())


@_compiled_as(lambda mask: _VectorType(types.int8, 64), _unpack, types.Integer)
def unpacked(mask: np.uint64) -> np.ndarray:
    """A vector of int8 with the 64 bits."""
    return np.unpackbits(np.array([mask]).view(np.uint8), bitorder="little").view(np.int8)
