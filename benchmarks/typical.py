"""Typical experiments: the wall time of the whole command, beside the best peer's for as many evaluations.

A peer's time is its measured time per evaluation, multiplied up and divided by the number of cores. It has no
start-up, store or report in it.
"""

import functools
import subprocess
import tempfile
import venv
from collections.abc import Callable, Iterator
from pathlib import Path

import xarray as xr
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

from benchmarks import ego, multiobjective, objectives
from benchmarks._evaluations import swept
from benchmarks.harness import ROOT, Figure
from benchmarks.onemax import ioh_loop
from rsh.surrogate.options import paper_size

Pace = Callable[[int], tuple[float, str]]
"""For a size n, or 0 if the problem has its own, the best peer's seconds per evaluation, and its name."""


@functools.cache
def python_with_moptipy() -> Path:
    python = ROOT / ".venv-moptipy/bin/python"
    if not python.exists():
        venv.create(python.parents[1], with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "moptipy"], check=True)
    return python


def moptipy(algorithm: str, problem: str, n: int) -> tuple[float, str]:
    line = [python_with_moptipy(), ROOT / "benchmarks/_moptipy_run.py", algorithm, problem, str(n)]
    return float(subprocess.check_output(line)), "moptipy"


def on_onemax(n: int) -> tuple[float, str]:
    return min(moptipy("one_plus_one", "onemax", n), (ioh_loop(n, 5000), "ioh"))


def nsga2(n: int) -> tuple[float, str]:
    return multiobjective.pymoo("nsga2", multiobjective.oneminmax(2), n, 4 * (n + 1)), "pymoo"


def egobox(_: int) -> tuple[float, str]:
    problem, transform, budget = ego.PAPER["Hartman 6"]
    with threadpool_limits(1):
        seconds = ego.egobox_seconds(problem, transform, paper_size(problem.n), budget, seeds=2)
    return seconds / budget, "egobox"


CASES: dict[str, Pace] = {
    "+sweep=onemax": on_onemax,
    "algorithm=one_plus_one problem=onemax n=30000 runs=1000": on_onemax,
    "algorithm=one_plus_one problem=jump n=200 k=8 runs=1000": functools.partial(
        moptipy, "one_plus_one", "jump"
    ),
    "algorithm=ga_uniform mu=5 lam=1 problem=onemax n=1000 runs=10000": functools.partial(
        moptipy, "ga", "onemax"
    ),
    "algorithm=one_plus_one problem=compilable n=100 runs=1000 budget=1e5": functools.partial(
        moptipy, "one_plus_one", "own"
    ),
    "algorithm=nsga2 mu=404 problem=oneminmax n=100 runs=1000": nsga2,
    "algorithm=ego design=paper problem=hartman6 runs=200 budget=130 until=budget": egobox,
}


def best_peer(ds: xr.Dataset, pace: Pace) -> tuple[float, str]:
    """The seconds for the dataset's evaluations, and the peer that is best at the largest n."""
    positions = ds.cell.to_dataframe().assign(evaluations=ds.evaluations.sum("run").to_series())
    cells = positions.reset_index().drop_duplicates("cell")
    by_size = cells.groupby("n").evaluations.sum() if "n" in cells else {0: cells.evaluations.sum()}
    seconds, peer = 0.0, ""
    for n, evaluations in by_size.items():
        each, peer = pace(n)
        seconds += evaluations * each
    return seconds / CPU_COUNT, peer


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        objectives.write_problems(folder := Path(name))
        for settings, pace in CASES.items():
            swept(*settings.split(), "runs=1", "report=false", cwd=folder)  # compiles
            cost, ds = swept(*settings.split(), cwd=folder)
            theirs, peer = best_peer(ds, pace)
            what = f"`{settings}`: {cost.wall:.3g} s against {peer}'s {theirs:.3g} s"
            yield Figure(what, theirs / cost.wall, "× faster", "")
