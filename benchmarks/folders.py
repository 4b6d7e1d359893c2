"""`merge` and `remove` on a million runs, with their compact traces."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import PEAK_KILOBYTES, Figure, command, python

SWEEP = ("algorithm=rls", "problem=onemax", "n=[8,10,12,14]", "cluster=serial", "report=false")
MEASURED = f"""
import sys
from pathlib import Path
from pipeline.cli import main
assert main([*sys.argv[2:], "report=false"]) == 0
Path(sys.argv[1]).write_text({PEAK_KILOBYTES})
"""


def _costs(root: Path, runs: int) -> dict[str, tuple[float, float]]:
    """CPU seconds and peak megabytes of each command, on a folder of so many runs."""
    a, b, merged, again, peak = (str(root / f"{name}-{runs}") for name in ("a", "b", "ab", "aba", "peak"))
    for seed, folder in enumerate((a, b)):
        command(*SWEEP, f"runs={runs // 8}", f"seed={seed}", f"out={folder}")
    commands = {
        "merge of two seeds": ("merge", a, b, merged),
        "merge in which half the runs come twice": ("merge", merged, a, again),
        "remove of a quarter": ("remove", merged, "n=8", "--yes"),
    }
    return {
        what: (python("-c", MEASURED, peak, *words).cpu, int(Path(peak).read_text()) / 1024)
        for what, words in commands.items()
    }


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = _costs(Path(scratch), 250_000), _costs(Path(scratch), 1_000_000)
    for what, (seconds, megabytes) in large.items():
        yield Figure(f"{what}, a million runs", seconds, "s of CPU", "")
        yield Figure(f"{what}, peak memory", megabytes, "MB", "")
        yield Figure(
            f"{what}, time for a million runs over 250,000", seconds / small[what][0], "×", "at most 4"
        )
