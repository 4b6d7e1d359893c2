"""Keeps machine code that has users' code in it on disk, and likewise the reason why there is none."""

import contextlib
import os
import pickle
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from rsh.compiled import cache, cache_files, checks
from rsh.compiled.constants import Constants
from rsh.compiled.portable import PortableCode, Signature
from rsh.compiled.rules import Unsupported
from rsh.compiled.user_keys import key_of

Places = list[tuple[str, int]]

_MOST_BYTES = 2**28
_REFUSALS = NumbaError, UnsupportedBytecodeError, Unsupported
"""Other errors, such as a lack of memory, need not happen again."""


def folder() -> Path | None:
    """Several users may share the cache, but not this part of it."""
    return root / f"code-of-user-{os.getuid()}" if (root := cache.root()) else None


class _Entry(NamedTuple):
    """With neither code nor a refusal, it says that each process has to compile, so that none waits."""

    places: Places
    """Where the user's instructions stood then."""
    code: PortableCode | None
    refusal: str


@dataclass
class EntryFile:
    """The place of one entry. Only its owner may read it, since the user's data is compiled in."""

    path: Path
    name: str
    signature: Signature
    constants: Sequence[Constants]

    @classmethod
    def of(cls, name: str, signature: Signature, constants: Sequence[Constants]) -> Self | None:
        """None if such code cannot be kept."""
        if not (key := key_of(name, signature, constants)) or not (parent := folder()):
            return None
        return cls(parent / f"{key}.nbc", name, signature, constants)

    def read(self) -> _Entry | None:
        """Code that knows its file and lines, for the traceback of a `raise`, is outdated once it moves."""
        if not (content := cache_files.read_intact(self.path)):
            return None
        entry = pickle.loads(content)
        knows_lines = entry.code and any(map(entry.code.mentions, {file for file, _ in entry.places}))
        return None if knows_lines and entry.places != self.places() else entry

    def write(self, code: PortableCode | None = None, refusal: str = "") -> None:
        if key_of(self.name, self.signature, self.constants) != self.path.stem:
            return  # Compiling has loaded code of a user's `njit` from numba's own cache, which may be old.
        with contextlib.suppress(OSError):
            self.path.parent.mkdir(0o700, exist_ok=True)
            cache_files.write(self.path, pickle.dumps(_Entry(self.places(), code, refusal)), 0o600)
            cache_files.prune(self.path.parent, _MOST_BYTES)

    def places(self) -> Places:
        return [place for each in self.constants for place in each.places()]


@global_compiler_lock
def compiled(
    dispatchers: Sequence[Any], signature: Signature, constants: Sequence[Constants]
) -> CompileResult:
    """The code of the first of `dispatchers` that compiles. If none does, `checks.reason` explains the error.

    With this package's sources and the function's name, `signature` and `constants` must determine that code.
    It may read the arrays among the constants for as long as it is used.
    """
    if not (file := EntryFile.of(dispatchers[0].py_func.__qualname__, signature, constants)):
        return _compile(dispatchers, signature)
    arrays = [array for each in constants for array in each.arrays]
    if not (entry := file.read()):
        with cache_files.one_at_a_time(file.path):
            if not (entry := file.read()):
                try:
                    result = _compile(dispatchers, signature)
                except _REFUSALS as error:
                    file.write(refusal=checks.reason(error))
                    raise
                file.write(PortableCode.of(result, signature, arrays))
                return result
    if entry.refusal:
        raise Unsupported(_with_present_line(entry, file.places()))
    return (entry.code and entry.code.load(signature, arrays)) or _compile(dispatchers, signature)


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
