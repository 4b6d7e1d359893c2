"""The further arguments of a user's function, as compiled code gets them.

Most are compiled in as constants. Those that are drawn with an instance are read from memory at each call, so
that the same machine code serves all instances whose arguments have the same types.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from rsh.compiled.jit import cached
from rsh.compiled.rules import Unsupported

_WORDS = 256
"""Room for one argument. An array takes 5 words, and 2 more for each of at most 64 dimensions."""


def as_array(values: Sequence[Any]) -> np.ndarray:
    """numba has no constant lists. The checks allow on this array only what means the same for the list."""
    entries = np.array(values, object)
    if set(map(type, entries.flat)) <= {bool, int, float, np.int64, np.float64}:
        array = np.array(values)
        if array.dtype in (bool, np.int64, float) and array.tolist() == entries.tolist():
            array.flags.writeable = False
            return array
    raise Unsupported("an argument is a list that no array of numbers can stand for")


class DrawnArguments:
    """Arguments of one instance, in the form for compiled code. Raises `Unsupported` if one has none."""

    def __init__(self, drawn: Mapping[str, Any]) -> None:
        self.values = {name: _as_data(name, value) for name, value in sorted(drawn.items())}
        self.types = {name: numba.typeof(value) for name, value in self.values.items()}
        self.has_lists = any(type(value) in (list, tuple) for value in drawn.values())
        self.signature = tuple(self.types.items()), self.has_lists
        """Instances with equal signatures can share machine code."""
        self._slots = np.zeros((len(self.values), _WORDS), np.int64)
        for slot, value in zip(self._slots, self.values.values(), strict=True):
            _store(slot, value)
        self.address = self._slots.ctypes.data
        """Where compiled code finds them, for as long as this object lives."""

    def reader(self, names: Sequence[str]) -> Any:
        """For compiled code: a function that puts the drawn arguments into a tuple with entries `names`.

        It finds their address in `words[position]`, since machine code on disk must hold none.
        """
        kinds = {i: self.types[name] for i, name in enumerate(names) if name in self.types}
        offsets = {i: list(self.values).index(names[i]) * self._slots.strides[0] for i in kinds}

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            constants, words, position = arguments
            entries, word = cgutils.unpack_tuple(builder, constants, len(names)), ir.IntType(64)
            for i, kind in kinds.items():
                start = builder.load(builder.gep(builder.bitcast(words, word.as_pointer()), [position]))
                address = builder.add(start, word(offsets[i]))
                entries[i] = builder.load(
                    builder.inttoptr(address, context.get_value_type(kind).as_pointer())
                )
            return context.make_tuple(builder, signature.return_type, entries)

        @extending.intrinsic
        def with_drawn(typing_context: Any, constants: types.BaseTuple, words: Any, position: Any) -> Any:
            result = types.Tuple([kinds.get(i, kind) for i, kind in enumerate(constants)])
            return result(constants, words, position), generate

        return with_drawn


def _as_data(name: str, value: Any) -> Any:
    if type(value) in (list, tuple):  # The length of a tuple would be part of its type.
        return as_array(value)
    is_numeric = (type(value) is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biuf"
    if is_numeric or type(value) in (bool, float) or (type(value) is int and value.bit_length() < 64):
        return value
    raise Unsupported(f"its argument '{name}' is neither a number of up to 64 bits nor an array or list")


@extending.intrinsic
def _write(typing_context: Any, slot: types.Array, value: types.Type) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = cgutils.create_struct_proxy(slot)(context, builder, arguments[0]).data
        builder.store(arguments[1], builder.bitcast(start, arguments[1].type.as_pointer()))
        return context.get_dummy_value()

    return types.none(slot, value), generate


@cached(_nrt=False)
def _store(slot: np.ndarray, value: Any) -> None:
    """Without reference counts an array is just an address and a shape, which stay valid after this call."""
    _write(slot, value)
