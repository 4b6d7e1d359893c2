"""What every benchmark shares: the figure it reports, the C baseline and the command line."""

import contextlib
import functools
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

ROOT = Path(__file__).parent.parent
PEAK_KILOBYTES = 'open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]'
"""An expression for a measured program. `ru_maxrss` would start at the size of its parent."""


class Figure(NamedTuple):
    what: str
    value: float
    unit: str
    target: str


class Cost(NamedTuple):
    wall: float
    cpu: float


@functools.cache
def c_baseline(n: int = 1000) -> float:
    """Seconds per evaluation of the hand-tuned C loop on OneMax, over about 2e8 evaluations."""
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/floor"
        source = ROOT / "benchmarks" / "onemax_floor.c"
        subprocess.run(["cc", "-O3", "-march=native", source, "-lm", "-o", program], check=True)
        output = subprocess.check_output([program, str(n), str(max(1, 10**7 // n))], text=True)
    return float(output.split()[1]) * 1e-9


@contextlib.contextmanager
def empty_cache() -> Iterator[None]:
    """The processes that start meanwhile share a cache of machine code that is empty at first."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        yield


def python(*arguments: str, cwd: Path = ROOT) -> Cost:
    """Run Python in a new process. CPU time includes every process that it started."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def command(*arguments: str, cwd: Path = ROOT) -> Cost:
    """Run `python -m pipeline`."""
    return python("-m", "pipeline", *arguments, cwd=cwd)
