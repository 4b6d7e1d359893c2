"""What `observe=` costs: time beside the same runs without it, disk space, and memory for a million runs."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks._evaluations import BARE, compile_first, swept
from benchmarks.harness import PEAK_KILOBYTES, Figure, command, python

EA = ("algorithm=one_plus_one", "problem=onemax")
OBSERVE = "observe=[fitness]"

# Sweep, report and analysis in one process, which then notes its peak. It also does the runs.
_WHOLE_WAY = f"""
import sys
import pipeline
from pipeline.analysis.observed import course, drift

note, *arguments = sys.argv[1:]
ds = pipeline.run(*arguments)
assert drift(ds, "fitness")["count"].sum() == ds.generations.sum()
course(ds, "fitness", over="fitness"), course(ds, "fitness", over="evaluations")
open(note, "w").write({PEAK_KILOBYTES})
"""


def slowdown(*settings: str, runs: int) -> float:
    """The CPU time of a command beyond its start-up, with `OBSERVE` over that without: the best of three."""
    start_up = min(swept(*settings, "runs=1", "budget=1", *BARE)[0].cpu for _ in range(2))
    times = [
        [swept(*settings, f"runs={runs}", *extra, *BARE)[0].cpu for extra in ((), (OBSERVE,))]
        for _ in range(3)
    ]
    plain, observed = map(min, zip(*times, strict=True))
    return (observed - start_up) / (plain - start_up)


def bytes_per_run(*settings: str, runs: int) -> float:
    """On disk, of the observations alone."""
    with tempfile.TemporaryDirectory() as folder:
        command(*settings, OBSERVE, f"runs={runs}", *BARE, f"out={folder}/out")
        return sum(path.stat().st_size for path in Path(folder).glob("out/record.zarr/observed_*/c.*")) / runs


def peak_gigabytes(runs: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        note = Path(folder, "peak")
        settings = *EA, "n=20", OBSERVE, f"runs={runs}", "cluster=serial", f"out={folder}/out"
        python("-c", _WHOLE_WAY, str(note), *settings)
        return 1024 * int(note.read_text()) / 1e9


def measure() -> Iterator[Figure]:
    compile_first(*EA, "n=10")
    compile_first(*EA, "n=10", OBSERVE)
    for n, runs in (1000, 20_000), (100_000, 100):
        what = f"(1+1) EA on OneMax, n={n:,}, with {OBSERVE}"
        yield Figure(what, slowdown(*EA, f"n={n}", runs=runs), "× the time without", "≤ 1.5")
    for n in 1000, 100_000:
        what = f"Observations on disk, n={n:,}"
        yield Figure(what, bytes_per_run(*EA, f"n={n}", runs=100), "bytes per run", "bounded")
    yield Figure(
        "1 million observed runs, with report and analysis: memory", peak_gigabytes(10**6), "GB", "< 2"
    )
