"""What it takes to repeat a command."""

import datetime
import functools
import hashlib
import platform
import shlex
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

NAME = "rsh-pipeline"
VERSION = "0.2.0"
_LIBRARIES = ("numpy", "scipy", "numba", "dask", "distributed", "zarr", "xarray", "hydra-core")


@functools.cache
def fingerprint() -> str:
    """A digest of the part of this package that makes results."""
    root = Path(__file__).resolve().parents[1]
    files = [path for part in ("rsh", "pipeline/experiment") for path in sorted((root / part).rglob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def command_line(arguments: Sequence[object]) -> str:
    return shlex.join(["python", "-m", "pipeline", *map(str, arguments)])


@functools.cache
def _versions() -> dict[str, str]:
    versions = {NAME: VERSION, "code": fingerprint(), "python": platform.python_version()}
    versions |= {"platform": f"{platform.system()} {platform.machine()}"}
    return versions | {name: metadata.version(name) for name in _LIBRARIES}


def entry(arguments: Sequence[object]) -> dict[str, Any]:
    return {
        "command": command_line(arguments),
        "started": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": _versions().copy(),
    }
