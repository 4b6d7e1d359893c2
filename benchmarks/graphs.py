"""An evaluation on the graph problems, by the runs' own `seconds`, and the time to draw an instance."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks._evaluations import BARE, seconds_per_evaluation, swept
from benchmarks.harness import Figure, c_baseline
from rsh.problems.graphs.random_graphs import binomial_graph, connected_graph

EVALUATIONS = 10**7
CELLS = [
    *(f"one_plus_one vertex_cover n={n}" for n in (100, 100_000)),
    *(
        f"{name} max_coverage n={n} k=10 start=zeros"
        for name in ("one_plus_one", "gsemo")
        for n in (100, 100_000)
    ),
    *(f"one_plus_one mst vertices={vertices}" for vertices in (16, 200)),
    *(f"one_plus_one mst vertices={vertices} density=8/vertices" for vertices in (16, 800)),
]


def measure() -> Iterator[Figure]:
    for cell in CELLS:
        algorithm, problem, *parameters = cell.split()
        settings = f"algorithm={algorithm}", f"problem={problem}", *parameters
        _, ds = swept(*settings, "until=budget", f"budget={EVALUATIONS}", "runs=1", *BARE)
        cost = seconds_per_evaluation(ds)
        yield Figure(cell, cost / c_baseline(), "× the C baseline's time", "about the same at either size")
    _connected_graph(20, np.random.default_rng(0))  # imports SciPy
    for vertices in (10**4, 10**5):
        for what, draw in (("any", _any_graph), ("connected", _connected_graph)):
            start = time.process_time()
            edges = sum(draw(vertices, np.random.default_rng(number)) for number in range(5))
            cost = (time.process_time() - start) / edges
            yield Figure(f"drawing {what} graph, {vertices:,} vertices", cost * 1e9, "ns an edge", "constant")


def _any_graph(vertices: int, rng: np.random.Generator) -> int:
    return binomial_graph(vertices, 4 / vertices, rng).edges


def _connected_graph(vertices: int, rng: np.random.Generator) -> int:
    return connected_graph(vertices, 8 * vertices, vertices**2, rng).edges
