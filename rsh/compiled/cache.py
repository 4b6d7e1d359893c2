"""The disk cache of machine code.

On its own, numba notices edits only in the file of the cached function, and runs whatever its files hold. It
also numbers a function's files in one index, so two machines that write at once can get each other's code.

Here each function has a folder named by a digest of every `rsh` module that it can reach. In it, each
processor and signature has one file, which holds its own checksum and appears in one rename. So no lock is
needed, which many cluster file systems would keep local to a node. `one_at_a_time` merely saves work.
"""

import contextlib
import fcntl
import functools
import hashlib
import itertools
import os
import pickle
import re
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache

from rsh.compiled import activity

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^\s*(?:from|import) (rsh[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
_configuring = threading.Lock()
_LONGEST_WAIT = 20.0
"""Seconds. A process that holds a lock for longer may have been suspended."""
_LEAST_BYTES = 2**16
"""Each file counts as at least so large, which limits their number too."""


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
            _write_with_checksum(self._file(key), serialize.dumps((key, data)))

    def _stored(self, key: Any) -> Any:
        if (content := read_intact(self._file(key))) is None:
            return None
        stored_key, data = pickle.loads(content)
        return data if stored_key == key else None  # Two types may have the same name.

    def _file(self, key: Any) -> Path:
        _, (_, processor_name, _), _ = key
        return self.folder / f"{processor_name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:20]}.nbc"


def _write_with_checksum(file: Path, content: bytes) -> None:
    draft = file.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        draft.write_bytes(_checksum(content) + b"\n" + content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def write_within_limit(file: Path, content: bytes, most_bytes: int) -> None:
    """Write the file if that is possible, and delete the oldest in its folder beyond `most_bytes` in all."""
    with contextlib.suppress(OSError):
        file.parent.mkdir(exist_ok=True)
        _write_with_checksum(file, content)
        total = 0
        for each in sorted(os.scandir(file.parent), key=lambda each: -each.stat().st_mtime_ns):
            total += max(each.stat().st_size, _LEAST_BYTES)
            if total > most_bytes:
                _delete(each)


@contextlib.contextmanager
def one_at_a_time(entry: Path) -> Iterator[None]:
    """Let the first process on this machine that wants an entry make it, while the others wait for a while.

    Those then go on all at once, so nobody waits twice. The lock lies apart from the cache, which may be on a
    shared file system, and ends with the process that holds it.
    """
    name = hashlib.sha256(repr((os.uname().nodename, os.getuid(), entry)).encode()).hexdigest()[:20]
    with contextlib.ExitStack() as cleanup:
        with contextlib.suppress(OSError):
            file = Path(tempfile.gettempdir(), f"rsh-compiling-{name}")
            descriptor = os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            cleanup.callback(os.close, descriptor)
            cleanup.callback(_delete, file)
            if not _lock(descriptor):
                deadline = time.monotonic() + _LONGEST_WAIT
                with activity.compiling():
                    while not _lock(descriptor) and time.monotonic() < deadline:
                        time.sleep(0.02)
                cleanup.close()
        yield


def _delete(file: os.PathLike[str]) -> None:
    with contextlib.suppress(OSError):
        os.unlink(file)


def _lock(descriptor: int) -> bool:
    """Unlike a lock of `flock`, this one is not inherited by a child, which could outlive its parent."""
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def read_intact(file: Path) -> bytes | None:
    """What was written to the file, or None if it is missing, unreadable or damaged."""
    try:
        checksum, _, content = file.read_bytes().partition(b"\n")
    except OSError:
        return None
    return content if checksum == _checksum(content) else None


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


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
