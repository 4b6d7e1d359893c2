"""The disk cache of machine code.

On its own, numba notices edits only in the file of the cached function, and runs whatever its files hold. It
also numbers a function's files in one index, so two machines that write at once can get each other's code.

Here each function has a folder named by a digest of every `rsh` module that it can reach. In it, each
processor and signature has one file (see `cache_files`).
"""

import contextlib
import functools
import hashlib
import itertools
import os
import pickle
import re
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache

from rsh.compiled import cache_files

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^\s*(?:from|import) (rsh[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
_configuring = threading.Lock()


def attach(dispatcher: Any, modules: Iterable[str], variant: str = "") -> Path | None:
    """Keep the code of `dispatcher` in the returned folder, until `modules` or their imports change."""
    function = dispatcher.py_func
    name = f"{function.__module__} {function.__qualname__} {variant}"
    digest = hashlib.sha256(f"{compiler_description()} {name}".encode())
    for module in sorted(_reachable(modules)):
        digest.update(_source(module))
    if not (parent := root()):
        return None
    folder = parent / f"{function.__name__}-{digest.hexdigest()[:20]}"
    # The setting is changed only briefly, so that users' own cached functions keep theirs.
    with _configuring:
        previous = numba.config.CACHE_LOCATOR_CLASSES
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{Locator.__name__}"
        Locator.next_folder = folder
        try:
            dispatcher._cache = _CacheWithoutIndex(function)
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = previous
    return folder


def compiler_description() -> str:
    """The versions, and those of numba's settings that may bear on the code."""
    settings = [
        (name, value)
        for name, value in vars(numba.config).items()
        if name.isupper() and "CACHE" not in name and "THREAD" not in name
    ]
    return f"{sys.version_info[:2]} {numba.__version__} {llvmlite.__version__} {np.__version__} {settings}"


@functools.cache
def package_digest() -> bytes:
    return hashlib.sha256(b"".join(_SOURCES)).digest()


def root() -> Path | None:
    """The first of the usual places that can be written to."""
    for place in (numba.config.CACHE_DIR, platformdirs.user_cache_dir("rsh"), _PACKAGE / "__pycache__"):
        with contextlib.suppress(OSError):
            if place:
                os.makedirs(place, exist_ok=True)
                if os.access(place, os.W_OK):
                    return Path(place).absolute()
    return None


class Locator:
    """Tells numba where a function's files lie. The methods are those that numba asks of a cache locator."""

    next_folder: Path

    def __init__(self) -> None:
        self.folder = self.next_folder

    @classmethod
    def from_function(cls, function: Any, file: str) -> "Locator":
        return cls()

    def get_cache_path(self) -> str:
        return str(self.folder)

    def ensure_cache_path(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return self.folder.name

    def get_disambiguator(self) -> str:
        return "code"


class _CacheWithoutIndex(FunctionCache):
    """A locator has no say in reading and writing, so this extends numba's private class.

    A cache that cannot be used, as on a full disk, only costs the time to compile.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Entries(Path(self.cache_path))

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


class _Entries:
    """Takes the place of numba's index and data files.

    numba's `key` holds the signature, the processor that it compiles for, and digests of the function.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def load(self, key: Any) -> Any:
        data = self._stored(key)
        if data is not None and numba.config.DEBUG_CACHE:
            print(f"[cache] data loaded from {self._file(key)}")
        return data

    def save(self, key: Any, data: Any) -> None:
        # Of many workers that have compiled at once, only the first need to write. On NFS, replacing the file
        # would also break off those that are reading it.
        if self._stored(key) is None:
            cache_files.write(self._file(key), serialize.dumps((key, data)))

    def _stored(self, key: Any) -> Any:
        if (content := cache_files.read_intact(self._file(key))) is None:
            return None
        stored_key, data = pickle.loads(content)
        return data if stored_key == key else None  # Two types may have the same name.

    def _file(self, key: Any) -> Path:
        _, (_, processor_name, _), _ = key
        return self.folder / f"{processor_name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:20]}.nbc"


def _reachable(modules: Iterable[str]) -> set[str]:
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += _imports(module)
    return found


@functools.cache
def _imports(module: str) -> list[str]:
    found = []
    for package, names in _IMPORT.findall(_source(module)):
        found += [package, *(package + b"." + name for name in re.findall(rb"\w+", names))]
    return [name.decode() for name in found if _source(name.decode())]


@functools.cache
def _source(module: str) -> bytes:
    base = _PACKAGE.parent.joinpath(*module.split("."))
    files = [file for file in (base.with_suffix(".py"), base / "__init__.py") if file.is_file()]
    return b"".join(file.read_bytes() for file in files)


def _number_functions_anew() -> None:
    """numba counts the functions that it compiles from 1, and tells their symbols apart by these numbers.

    So code from two processes could have one symbol for two versions of a function, and the first that is
    loaded would serve the callers of both.
    """
    FunctionIdentity._unique_ids = itertools.count(int.from_bytes(os.urandom(8)))


_number_functions_anew()
os.register_at_fork(after_in_child=_number_functions_anew)

# The sources are read at import. Otherwise a later edit would file the old code under the new digest.
_SOURCES = [
    _source(".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"))
    for file in sorted(_PACKAGE.rglob("*.py"))
]
