"""The cost of the exact chains and bounds."""

import time
from collections.abc import Iterator, Sequence

from benchmarks._runtimes import ONEMAX_SIZES, described, ea
from benchmarks.harness import Figure, c_baseline
from rsh.theory import Algorithm, Mutation, Problem, theory_of


def _seconds(cells: Sequence[tuple[Algorithm, Problem]]) -> float:
    start = time.process_time()
    for algorithm, problem in cells:
        theory_of(algorithm, problem)
    return time.process_time() - start


def measure() -> Iterator[Figure]:
    sweep = [(ea(n, c), described("onemax", n)) for n in ONEMAX_SIZES for c in (0.5, 1, 1.5, 2, 3)]
    yield Figure("All theory for 45 OneMax cells up to n = 5,000", _seconds(sweep), "s", "< 1")
    small, large = (
        min(_seconds([(ea(n), described("onemax", n))]) for _ in range(3)) for n in (10**5, 10**6)
    )
    yield Figure("All theory for OneMax at n = 10^6", large / c_baseline(), "C evaluations", "")
    yield Figure("The same, against n = 10^5", large / small, "times", "about 10")
    fast = Algorithm("plus", Mutation("heavy_tailed", 1.5))
    yield Figure(
        "All theory for the fast EA on Jump, n = 1,000", _seconds([(fast, described("jump", 1000))]), "s", ""
    )
