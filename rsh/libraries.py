"""Which code belongs to this package, which to libraries, and which is the user's own."""

import csv
import functools
import inspect
import os
import site
import sysconfig
from pathlib import Path

_INSTALL_FOLDER_NAMES = ("site-packages", "dist-packages")


def is_builtin(thing: object) -> bool:
    """Whether a class or function belongs to this package."""
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "rsh"


def is_users(value: object) -> bool:
    """Whether `value` is a plain function from the user's own files."""
    return inspect.isfunction(value) and not is_builtin(value) and not _in_library(value.__code__.co_filename)


@functools.cache
def _in_library(file: str) -> bool:
    return is_library(Path(file))


def is_library(path: Path) -> bool:
    """Whether a source file belongs to the standard library or to an installed distribution.

    The sources of a project that is installed in editable mode are the user's own, and so is whatever lies
    beside the packages in a folder that `pip install --target` has filled.
    """
    if str(path).startswith("<frozen "):
        return True
    path = path.resolve()
    return any(_holds_only_libraries(each) or str(path) in _recorded_files(each) for each in path.parents)


@functools.cache
def _interpreter_folders() -> set[Path]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return {
        Path(folder).resolve() for folder in (*folders, *site.getsitepackages(), site.getusersitepackages())
    }


@functools.cache
def _holds_only_libraries(folder: Path) -> bool:
    if folder in _interpreter_folders():
        return True
    if folder.suffix == ".egg":
        return folder.is_file() or (folder / "EGG-INFO").is_dir()
    # This is another interpreter's folder. System packages come with metadata, but often without a RECORD.
    return folder.name in _INSTALL_FOLDER_NAMES and any(
        not (metadata / "RECORD").is_file()
        for pattern in ("*.dist-info", "*.egg-info")
        for metadata in folder.glob(pattern)
    )


@functools.cache
def _recorded_files(folder: Path) -> set[str]:
    """The files that an installer says it has put into `folder`. There are too many to make each a `Path`."""
    files: set[str] = set()
    try:
        for record in folder.glob("*.dist-info/RECORD"):
            lines = record.read_text("utf-8", "replace").splitlines()
            files.update(os.path.normpath(os.path.join(folder, row[0])) for row in csv.reader(lines) if row)
    except OSError:  # a folder on the way to the user's files need not be readable
        pass
    return files
