"""Each feature through each interface: CPU seconds at a large size, and their growth from a quarter of it.

All is done in this process, with the libraries loaded and the code compiled; `startup` has those fixed costs.
A growth beyond 4 is superlinear. `python -m benchmarks.features [FEATURE...]` prints the whole table.
"""

import contextlib
import gc
import io
import math
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import matplotlib.figure
import numpy as np

import pipeline
import rsh
from benchmarks.harness import Figure
from pipeline.analysis.bounds import bounds
from pipeline.analysis.curves import fixed_budget, fixed_target
from pipeline.analysis.summary import summary
from pipeline.cli import main

SMALL, LARGE = 1, 4
TWO = "algorithm=[rls,one_plus_one]"
BARE = "cluster=serial", "report=false"


def _graph_file(vertices: int) -> str:
    """A cycle with random chords."""
    ends = np.arange(vertices)
    chords = (ends + np.random.default_rng(0).integers(2, vertices // 2, vertices)) % vertices
    np.savetxt("graph.txt", np.c_[np.r_[ends, ends], np.r_[(ends + 1) % vertices, chords]], "%d")
    return "graph.txt"


# For a size, the settings of a sweep. Its runs are short, so that the time is that of all around them.
FEATURES: dict[str, Callable[[int], str]] = {
    "runs": lambda size: f"{TWO} problem=onemax n=[8,12] runs={3000 * size}",
    "cells": lambda size: f"{TWO} problem=onemax n=range(10,{10 + 15 * size}) rate=[0.5/n,1/n,2/n] runs=5",
    "n": lambda size: f"{TWO} problem=onemax n=[{5000 * size},{10_000 * size}] runs=3",
    "noise": lambda size: f"{TWO} problem=onemax n={20 * size} noise=one_bit noise_level=0.2/n runs=20",
    "observe": lambda size: f"{TWO} problem=onemax n=12 observe=[fitness] runs={2500 * size}",
    "precision": lambda size: f"{TWO} problem=onemax n=12 precision={0.03 / size**0.5} max_runs=1000000",
    "front": lambda size: f"algorithm=[semo,gsemo] problem=oneminmax n={100 * size} runs=20",
    "graph": lambda size: f"{TWO} problem=vertex_cover graph={_graph_file(10_000 * size)} runs=3 budget=1e4",
    "instances": lambda size: f"{TWO} problem=random_linear n=12 runs={1000 * size}",
    "own settings and figures": lambda size: (
        f"{TWO} problem=onemax algorithm.rls.n=[10,20] algorithm.one_plus_one.n=[15,30] "
        + " ".join(f"figures.f{i}.x=n" for i in range(2 * size))
    ),
}


def _cpu(task: Callable[[], object]) -> float:
    """NaN for a command that is refused, such as the export of several objectives."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        start = time.process_time()
        result = task()
        is_refused = isinstance(result, int) and result != 0
        return math.nan if is_refused else time.process_time() - start


def _interfaces(settings: list[str]) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each task may use what those before it have made."""
    sweep, results = [*settings, *BARE, "out=a"], []
    yield "plan", lambda: main(["plan", *sweep])
    yield "pipeline.run", lambda: results.append(pipeline.run(*sweep))
    (ds,) = results
    first, x = ds.algorithm.values[0], "n" if ds.sizes.get("n", 1) > 1 else "algorithm"
    yield "analysis", lambda: [analyse(ds) for analyse in (summary, bounds, fixed_target, fixed_budget)]
    yield "pipeline.plot", lambda: pipeline.plot(ds, ax=matplotlib.figure.Figure().add_subplot(), x=x)
    yield "report", lambda: main(["report", "a"])
    yield "resume", lambda: main(sweep)
    yield "export", lambda: main(["export", "a", "files"])
    yield "import", lambda: main(["import", "files", "imported"])
    yield "merge", lambda: main(["merge", "a", "a", "merged", "report=false"])
    yield "remove", lambda: main(["remove", "merged", f"algorithm={first}", "--yes", "report=false"])


def _costs(feature: str, size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        settings = FEATURES[feature](size).split()
        if size == SMALL:
            _cpu(lambda: pipeline.run(*settings, *BARE, "out=compiling"))
        return {interface: _cpu(task) for interface, task in _interfaces(settings)}


def _minimize(size: int) -> float:
    def rugged(x: np.ndarray) -> float:
        return float(np.sum(x**2 + np.sin(5 * x)))

    return _cpu(lambda: rsh.minimize(rugged, [(-2, 2)] * 3, budget=40 * size, seed=0))


def table(features: list[str]) -> Iterator[tuple[str, dict[str, tuple[float, float]]]]:
    """For each feature and interface, the seconds at the large size, and their growth."""
    gc.set_threshold(50_000)  # as on the command line
    _costs("cells", SMALL)  # loads the libraries
    for feature in features:
        small, large = _costs(feature, SMALL), _costs(feature, LARGE)
        yield feature, {name: (seconds, seconds / small[name]) for name, seconds in large.items()}


def measure() -> Iterator[Figure]:
    for feature, costs in table(list(FEATURES)):
        name = max(costs, key=lambda name: np.nan_to_num(costs[name][0]))
        seconds, growth = costs[name]
        yield Figure(f"{feature}: growth of the slowest, `{name}` ({seconds:.1f} s)", growth, "×", "≤ 4")
    _minimize(SMALL)  # compiles
    small, large = _minimize(SMALL), _minimize(LARGE)
    yield Figure(f"`rsh.minimize`: growth from 40 to 160 evaluations ({large:.1f} s)", large / small, "×", "")


if __name__ == "__main__":
    for number, (feature, costs) in enumerate(table(sys.argv[1:] or list(FEATURES))):
        if not number:
            print("| Feature |", " | ".join(costs), "|\n|" + "---|" * (len(costs) + 1))
        entries = ("" if math.isnan(each) else f"{each:.2f} (×{by:.1f})" for each, by in costs.values())
        print(f"| {feature} |", " | ".join(entries), "|", flush=True)
