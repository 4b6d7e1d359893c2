"""Keeps machine code that has users' code in it on disk, and likewise the reason why there is none.

An entry names none of the user's classes or modules, so loading it imports nothing.
"""

import hashlib
import io
import pickle
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from numba import types
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.registry import cpu_target

from rsh.compiled import cache, checks
from rsh.compiled.constants import Constants
from rsh.compiled.rules import Unsupported
from rsh.compiled.user_keys import key_of

Signature = tuple[types.Type, ...]
Places = list[tuple[str, int]]

_MOST_BYTES = 2**28
_REFUSALS = NumbaError, UnsupportedBytecodeError, Unsupported
"""Other errors, such as a lack of memory, need not happen again."""

_loaded: dict[bytes, CompileResult] = {}


class _Entry(NamedTuple):
    """With neither code nor a refusal, it says that the code holds addresses, and cannot be kept."""

    places: Places
    refusal: str = ""
    code: bytes = b""
    names_lines: bool = False
    """Whether the code knows its file and lines, as it does for the traceback of a `raise`."""


@global_compiler_lock
def compiled(
    dispatchers: Sequence[Any], signature: Signature, constants: Sequence[Constants]
) -> CompileResult:
    """The code of the first of `dispatchers` that compiles. If none does, `checks.reason` explains the error.

    With this package's sources and the function's name, `signature` and `constants` must determine that code.
    """
    name = dispatchers[0].py_func.__qualname__
    if not (key := key_of(name, signature, constants)) or not (root := cache.root()):
        return _compile(dispatchers, signature)
    file, places = root / "users" / f"{key}.nbc", [place for each in constants for place in each.places()]

    def stored() -> _Entry | None:
        content = cache.read_intact(file)
        entry = pickle.loads(content) if content else None
        return None if entry and entry.names_lines and entry.places != places else entry

    def store(entry: _Entry) -> None:
        if (
            key_of(name, signature, constants) == key
        ):  # Compiling may have loaded old code of a user's `njit`.
            cache.write_within_limit(file, pickle.dumps(entry), _MOST_BYTES)

    if not (entry := stored()):
        with cache.one_at_a_time(file):
            if not (entry := stored()):
                try:
                    result = _compile(dispatchers, signature)
                except _REFUSALS as error:
                    store(_Entry(places, refusal=checks.reason(error)))
                    raise
                store(_entry_of(result, signature, places))
                return result
    if entry.refusal:
        raise Unsupported(_with_present_line(entry, places))
    return _load(entry.code, signature) if entry.code else _compile(dispatchers, signature)


def _compile(dispatchers: Sequence[Any], signature: Signature) -> CompileResult:
    first, *rest = dispatchers
    try:
        with warnings.catch_warnings(action="ignore"):
            first.compile(signature)
    except Exception:  # numba raises many kinds
        if not rest:
            raise
        return _compile(rest, signature)
    return first.overloads[signature]


def _with_present_line(entry: _Entry, places: Places) -> str:
    for then, now in zip(entry.places, places, strict=True):
        if entry.refusal.endswith(checks.place(*then)):
            return entry.refusal.removesuffix(checks.place(*then)) + checks.place(*now)
    return entry.refusal


def _entry_of(result: CompileResult, signature: Signature, places: Places) -> _Entry:
    # Functions that call each other in a circle do so through addresses too.
    names = [variable.name for variable in result.library._final_module.global_variables]
    if result.library.has_dynamic_globals or any(name.startswith(".numba.unresolved") for name in names):
        return _Entry(places)
    _Pickler(buffer := io.BytesIO(), signature).dump(reduced := result._reduce())
    code = buffer.getvalue()
    _loaded[hashlib.sha256(code).digest()] = result
    library = pickle.dumps(reduced[0])
    files = {file.encode(errors="surrogatepass") for file, _ in places}
    return _Entry(places, code=code, names_lines=any(file in library for file in files))


def _load(code: bytes, signature: Signature) -> CompileResult:
    """Machine code is never freed, so each is loaded only once."""
    if (digest := hashlib.sha256(code).digest()) not in _loaded:
        reduced = _Unpickler(io.BytesIO(code), signature).load()
        _loaded[digest] = CompileResult._rebuild(cpu_target.target_context, *reduced)
    return _loaded[digest]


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
