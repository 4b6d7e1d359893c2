"""Machine code with users' code in it, in a form for another process.

It names none of the user's classes or modules, so loading it imports nothing.

numba does not copy a large or strided array into the code, but keeps its address in a variable there. Loading
sets each such variable to the address of the same array in this process. Code with other addresses has no
portable form.
"""

import ctypes
import io
import pickle
import re
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numba import types
from numba.core.compiler import CompileResult
from numba.core.environment import Environment
from numba.core.registry import cpu_target

Signature = tuple[types.Type, ...]

_OWN_ADDRESS = re.compile(r"numba\.dynamic\.globals\.(\w+)\..+")
"""The suffix is from `linking`. Without one, other code may share the variable."""
_ANY_ADDRESS = "numba.dynamic.globals", ".numba.unresolved"

_loaded: dict[uuid.UUID, tuple[CompileResult, dict[str, set[int]]]] = {}
"""The code in this process, with the values of its variables. No second copy could have other values."""


class PortableCode(NamedTuple):
    identity: uuid.UUID
    library: bytes
    rest: bytes
    variables: dict[str, list[int]]
    """For each variable that holds an address, where that stands in `_addresses`."""

    @classmethod
    def of(cls, result: CompileResult, signature: Signature, arrays: Sequence[np.ndarray]) -> Self | None:
        """None if the code holds an address that is not that of one of `arrays`."""
        addresses, variables = _addresses(arrays), {}
        for name in (variable.name for variable in result.library._final_module.global_variables):
            if name.startswith(_ANY_ADDRESS):
                if not (own := _OWN_ADDRESS.fullmatch(name)) or int(own[1], 16) not in addresses:
                    return None
                variables[name] = [i for i, address in enumerate(addresses) if address == int(own[1], 16)]
        library, *rest = result._reduce()
        _Pickler(buffer := io.BytesIO(), signature).dump(rest)
        code = cls(uuid.uuid4(), pickle.dumps(library), buffer.getvalue(), variables)
        _loaded[code.identity] = result, code._values(arrays)
        return code

    def mentions(self, file: str) -> bool:
        return file.encode(errors="surrogatepass") in self.library

    def load(self, signature: Signature, arrays: Sequence[np.ndarray]) -> CompileResult | None:
        """None if the code cannot be made to read these arrays."""
        values = self._values(arrays)
        if any(len(addresses) > 1 for addresses in values.values()):  # They shared their memory then.
            return None
        if self.identity not in _loaded:
            result = self.rebuild(signature)
            for name, (address,) in values.items():
                variable = result.codegen._engine.get_global_value_address(name)
                ctypes.c_void_p.from_address(variable).value = address
            _loaded[self.identity] = result, values
        result, present_values = _loaded[self.identity]
        return result if present_values == values else None

    def rebuild(self, signature: Signature) -> CompileResult:
        """A new result, whose `variables` still hold the addresses of the process that has compiled it."""
        rest = _Unpickler(io.BytesIO(self.rest), signature).load()
        return CompileResult._rebuild(cpu_target.target_context, pickle.loads(self.library), *rest)

    def _values(self, arrays: Sequence[np.ndarray]) -> dict[str, set[int]]:
        addresses = _addresses(arrays)
        return {name: {addresses[i] for i in positions} for name, positions in self.variables.items()}


def _addresses(arrays: Sequence[np.ndarray]) -> list[int]:
    """Those of each array's entries and of its Python object."""
    return [address for array in arrays for address in (array.ctypes.data, id(array))]


class _Pickler(pickle.Pickler):
    """Leaves out what refers to the user's modules: the types of arguments, and global variables."""

    def __init__(self, file: io.BytesIO, signature: Signature) -> None:
        super().__init__(file)
        self.signature = signature

    def persistent_id(self, value: Any) -> int | None:
        is_argument = isinstance(value, types.Type) and value in self.signature
        return self.signature.index(value) if is_argument else None

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Environment):
            return NotImplemented
        rebuild, (_, *arguments) = value.__reduce__()
        return rebuild, (__name__, *arguments)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, signature: Signature) -> None:
        super().__init__(file)
        self.signature = signature

    def persistent_load(self, position: int) -> types.Type:
        return self.signature[position]
