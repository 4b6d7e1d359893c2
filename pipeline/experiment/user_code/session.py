"""The user's code in this process: which text it has, what it computed on import, which files it reads."""

import contextlib
import contextvars
import functools
import hashlib
import importlib
import os
import pkgutil
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

from pipeline.config.component import is_users_name
from pipeline.experiment.user_code import data_files, format1, imports, process, sources
from pipeline.experiment.user_code.sources import Reach, Source

if TYPE_CHECKING:
    from pipeline.experiment.user_code.values import ValueDigests

is_importing = contextvars.ContextVar("is_importing", default=False)

# Files that these modules open are not the user's data, even when the user's code calls them.
_NOT_FOR_THE_USER = {"importlib._bootstrap", "linecache", "numba", "rsh", __name__}


@dataclass(frozen=True)
class Snapshot:
    """The user's code as the driver has it, for another process to `adopt`."""

    root: Path
    reaches: dict[str, Reach]
    sources: dict[str, Source]
    files: dict[str, str]
    tables: dict[str, str]

    def local_modules(self) -> dict[Path, bytes]:
        """The modules in the driver's working directory, by their path from there."""
        local = (source for source in self.sources.values() if source.path.is_relative_to(self.root))
        return {source.path.relative_to(self.root): source.text for source in local}


class Session:
    """It lasts for one sweep, or until a file is found to be edited."""

    def __init__(self) -> None:
        self.reaches: dict[str, Reach] = {}
        self.verified: set[tuple[str, str]] = set()
        self.values: dict[str, ValueDigests] = {}
        """What each name could reach just after its import."""
        self.expected_tables: dict[str, str] = {}
        self.files = data_files.DataFiles(Path.cwd())
        self.importer = imports.Importer(self._note_module)
        self.running: list[frozenset[str]] = []
        """For each block of `running` that is under way, its modules."""
        self.folders: dict[str, str] = {}
        """Where the import of a module has changed to."""
        self.has_changed_folder = False
        self.noted_files: dict[str, str] = {}
        """See `edits.note_files`."""
        self.memory_checked: set[object] = set()
        """See `repeatable.check_memory`."""

    def load(self, names: Iterable[str]) -> None:
        """Import these, and note their values before any run can change them."""
        names = [name for name in names if name not in self.values]
        found = {name: self._import(name) for name in names}
        for name in names:
            self.values[name] = self._values_of(name, found[name])

    def values_now(self, name: str) -> "ValueDigests":
        return self._values_of(name, self._import(name))

    def changed_variables(self, name: str) -> list[str]:
        """Since the import. New ones, as of a module that a run imports, count if they may be random."""
        before, may_vary = self.values[name].digests, self.reaches[name].may_vary
        now = self.values_now(name).digests
        return [label for label in now if (before[label] != now[label] if label in before else may_vary)]

    @contextlib.contextmanager
    def imported_anew(self, names: Iterable[str]) -> Iterator[None]:
        with self.importer.anew():
            for name in names:
                self._import(name)
            yield

    def tables_digest(self, name: str) -> str:
        return hashlib.sha256(repr(sorted(self.values[name].tables.items())).encode()).hexdigest()[:24]

    def files_of(self, name: str) -> dict[str, str]:
        return self.files.read_by(self.reaches[name].modules)

    def return_to(self, folder: str) -> None:
        """Undo the code's `os.chdir`, if any. A system call before every run would slow down short ones."""
        if self.has_changed_folder:
            os.chdir(folder)
            self.has_changed_folder = False

    def suspect_files(self, name: str, arguments: Iterable[str]) -> None:
        """Watch the files that the code or its arguments name, if it may open them without Python."""
        if (reach := self.reaches[name]).leaves_python:
            for text in {*reach.strings, *arguments}:
                if os.path.splitext(text)[1] and os.path.isfile(text) and os.path.getsize(text):
                    self.files.suspect(os.path.abspath(text), {reach.home})

    def _values_of(self, name: str, found: Any) -> "ValueDigests":
        from pipeline.experiment.user_code.values import (
            ValueDigests,  # It imports NumPy, which quick commands do without.
        )

        return ValueDigests(self.reaches[name].bookkeeping).add(name, found)

    def _import(self, name: str) -> Any:
        """Errors are left to the building of a cell, which reports them."""
        reach, found = self.reaches[name], None
        with process.folder_and_generators_restored(), _watching(self, reach.modules), importing():
            before = os.getcwd()
            with contextlib.suppress(Exception, SystemExit):
                found = pkgutil.resolve_name(name)
            if os.getcwd() != before:
                self.folders[reach.home] = os.getcwd()
        return found

    def run_module(self, module: str, known: Mapping[str, Source]) -> None:
        """Import a module that changes `sys.path`, without keeping it: its imports are not yet known."""
        self.importer.displace(known)
        with (
            process.folder_and_generators_restored(),
            contextlib.suppress(Exception, SystemExit),
            importing(),
            self.importer.anew(),
        ):
            importlib.import_module(module)

    def _note_module(self, module: str, source: Source) -> None:
        if not any(module in reach.sources for reach in self.reaches.values()):
            readers = self.readers(sys._getframe(), skipped=set())
            if readers:
                self.files.add_module(source.path, source.text, readers)

    def readers(self, frame: FrameType | None, skipped: set[str] = _NOT_FOR_THE_USER) -> set[str]:
        """The user's modules on whose behalf the code in `frame` runs."""
        running, found = frozenset().union(*self.running), set[str]()
        while frame:
            module = str(frame.f_globals.get("__name__"))
            if not found and (module in skipped or module.partition(".")[0] in skipped):
                return set()
            if module in running or imports.is_users(frame.f_globals):
                found.add(module)
            elif (
                module == "pipeline.experiment.instantiate" and not found
            ):  # The `_target_` is a library's function.
                return set(running)
            frame = frame.f_back
        # A thread may have nothing on its stack but a module that was imported by a computed name.
        return set(running) if found and not found & running else found


_session: Session | None = None
_lock = threading.RLock()
_thread = threading.local()


def current() -> Session:
    global _session
    _session = _session or Session()
    return _session


def forget() -> None:
    """Have users' modules imported anew, as workers will: they or their data files may have changed."""
    global _session
    if _session:
        _session.importer.give_back()
        _session.files.close()
    _session = None


def digests(names: Iterable[str]) -> dict[str, str]:
    """A digest of each user's class or function among the dotted `names`, from the files as they are now."""
    with _lock:
        return {name: _scan(name).digest for name in names if is_users_name(name)}


def matches(name: str, digest: str) -> bool:
    """Whether a stored digest is that of the code which `digests` has last read under this name."""
    if len(digest) == format1.LENGTH:
        return format1.digest(name) == digest
    return current().reaches[name].digest == digest


def require(expected: Mapping[str, str]) -> None:
    """Import these names, and make sure that their code has these digests, or raise `LookupError`."""
    if not expected:
        return
    with _lock:
        # Finding one name's code edited makes the session forget the others.
        while unverified := sorted(expected.items() - current().verified):
            name, digest = unverified[0]
            _scan(name)
            if not matches(name, digest):
                raise LookupError(
                    f"The code of {name} here is not the code that this experiment was made with."
                )
            current().verified.add((name, digest))
        session = current()
        if session.reaches.keys() - session.values.keys():
            session.load(sorted(session.reaches))


def _scan(name: str) -> Reach:
    importlib.invalidate_caches()
    reach = sources.scan(name, current().run_module)
    if not current().importer.agrees_with(reach.sources):
        forget()  # Other modules may hold on to parts of the edited one.
    _enter(name, reach)
    return reach


def _enter(name: str, reach: Reach) -> None:
    session = current()
    session.reaches[name] = reach
    session.verified.add((name, reach.digest))
    session.importer.add(reach.sources)
    if reach.imports_by_name:
        session.importer.displace(imports.users_loaded_modules())


def snapshot_for(ranges: Iterable[Any]) -> Snapshot | None:
    """What workers need of the user's code for these ranges of runs; None if they have no such code."""
    return snapshot() if any(runs.cell.code_digests for runs in ranges) else None


def snapshot() -> Snapshot:
    session = current()
    files = {path: digest for name in session.reaches for path, digest in session.files_of(name).items()}
    tables = {name: session.tables_digest(name) for name in session.values}
    modules = session.importer.sources.copy()
    return Snapshot(
        session.files.root, session.reaches.copy(), modules, session.files.expected | files, tables
    )


def adopt(code: Snapshot) -> None:
    """Take the driver's code for that of this process, whatever the files hold."""
    with _lock:
        forget()
        session = current()
        session.importer.add(code.sources)
        session.files.expected, session.expected_tables = dict(code.files), code.tables
        for name, reach in code.reaches.items():
            _enter(name, reach)


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Marks the time in which users' modules are imported, and so must not start a sweep."""
    token = is_importing.set(True)
    try:
        yield
    finally:
        is_importing.reset(token)


@contextlib.contextmanager
def running(names: Iterable[str]) -> Iterator[None]:
    """The block in which the user's code of these names is built or run, after `require`.

    Its imports and files are watched, and the working directory and the global generators are put back.
    """
    session = _session
    reaches = [session.reaches[name] for name in names if name in session.reaches] if session else []
    if not session or not reaches or getattr(_thread, "is_running", False):
        yield
        return
    modules = frozenset().union(*(reach.modules for reach in reaches))
    with process.folder_and_generators_restored(), _watching(session, modules):
        for reach in reaches:
            os.chdir(session.folders.get(reach.home, "."))
        _thread.is_running = True
        try:
            yield
        finally:
            _thread.is_running = False


@contextlib.contextmanager
def leaving_no_trace() -> Iterator[None]:
    """Give the caller's process back as it was, whatever the user's code does to it within this block."""
    with process.folder_and_generators_restored(), process.path_and_environment_restored():
        try:
            yield
        finally:
            if not is_importing.get():
                forget()


@contextlib.contextmanager
def _watching(session: Session, modules: frozenset[str]) -> Iterator[None]:
    _install_hooks()
    session.files.wait_for_clock()
    with _lock:
        if not session.running:
            sys.meta_path.insert(0, session.importer)
        session.running.append(modules)
    try:
        yield
    finally:
        with _lock:
            session.running.remove(modules)
            if not session.running:
                sys.meta_path.remove(session.importer)
            if session is _session:
                session.files.read_journal()


@functools.cache
def _install_hooks() -> None:
    """Python cannot remove these again. They do nothing unless the user's code is running."""
    events = data_files.EVENTS | {"os.chdir"}

    def on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in events or not (session := _session) or not session.running:
            return
        if event == "os.chdir":
            session.has_changed_folder = True
        elif readers := session.readers(sys._getframe().f_back):
            for path, how in data_files.accesses(event, arguments):
                session.files.add(path, how, readers)

    def is_users_fork() -> bool:
        if not (session := _session) or not session.running:
            return False
        session.files.before_fork()
        return True

    sys.addaudithook(on_audit_event)
    process.reset_signals_in_children(is_users_fork)
