"""Keeps machine code that has users' code in it on disk, and likewise the reason why there is none."""

import pickle
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from rsh.compiled import cache, checks
from rsh.compiled.constants import Constants
from rsh.compiled.portable import PortableCode, Signature
from rsh.compiled.rules import Unsupported
from rsh.compiled.user_keys import key_of

Places = list[tuple[str, int]]

_MOST_BYTES = 2**28
_REFUSALS = NumbaError, UnsupportedBytecodeError, Unsupported
"""Other errors, such as a lack of memory, need not happen again."""


class _Entry(NamedTuple):
    """With neither code nor a refusal, it says that each process has to compile, so that none waits."""

    places: Places
    """Where the user's instructions stood then."""
    code: PortableCode | None = None
    refusal: str = ""


@global_compiler_lock
def compiled(
    dispatchers: Sequence[Any], signature: Signature, constants: Sequence[Constants]
) -> CompileResult:
    """The code of the first of `dispatchers` that compiles. If none does, `checks.reason` explains the error.

    With this package's sources and the function's name, `signature` and `constants` must determine that code.
    It may read the arrays among the constants for as long as it is used.
    """
    name = dispatchers[0].py_func.__qualname__
    if not (key := key_of(name, signature, constants)) or not (root := cache.root()):
        return _compile(dispatchers, signature)
    file = root / "users" / f"{key}.nbc"
    places = [place for each in constants for place in each.places()]
    arrays = [array for each in constants for array in each.arrays]

    def store(entry: _Entry) -> None:
        # Compiling may have loaded old code of a user's `njit` from numba's own cache.
        if key_of(name, signature, constants) == key:
            cache.write_within_limit(file, pickle.dumps(entry), _MOST_BYTES)

    if not (entry := _read(file, places)):
        with cache.one_at_a_time(file):
            if not (entry := _read(file, places)):
                try:
                    result = _compile(dispatchers, signature)
                except _REFUSALS as error:
                    store(_Entry(places, refusal=checks.reason(error)))
                    raise
                store(_Entry(places, PortableCode.of(result, signature, arrays)))
                return result
    if entry.refusal:
        raise Unsupported(_with_present_line(entry, places))
    return (entry.code and entry.code.load(signature, arrays)) or _compile(dispatchers, signature)


def _read(file: Path, places: Places) -> _Entry | None:
    """Code that knows its file and lines, for the traceback of a `raise`, is outdated once it has moved."""
    if not (content := cache.read_intact(file)):
        return None
    entry = pickle.loads(content)
    files = {name for name, _ in entry.places}
    return None if entry.places != places and entry.code and any(map(entry.code.mentions, files)) else entry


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
