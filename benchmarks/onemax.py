"""The (1+1) EA step by step, as whole commands, against the C baseline and an `ioh` loop."""

import time
from collections.abc import Iterator

import ioh
import numpy as np

from benchmarks._evaluations import compile_first, per_evaluation
from benchmarks.harness import Figure, c_baseline

# About 3·10^9 evaluations each.
CASES = [("onemax", 1000, 180_000), ("onemax", 10**6, 84), ("leadingones", 1000, 3500)]


def ioh_loop(n: int, evaluations: int = 50_000) -> float:
    """Seconds per evaluation of a Python loop that draws its random numbers in bulk and flips in place."""
    problem, rng = ioh.get_problem(1, 1, n, ioh.ProblemClass.PBO), np.random.default_rng(0)
    start = time.process_time()
    x, best = rng.integers(2, size=n).tolist(), -1.0
    positions = iter(rng.integers(n, size=2 * evaluations).tolist())
    for count in rng.binomial(n, 1 / n, evaluations).tolist():
        flips = {next(positions) for _ in range(count)}
        for i in flips:
            x[i] ^= 1
        if (value := problem(x)) >= best:
            best = value
        else:
            for i in flips:
                x[i] ^= 1
    return (time.process_time() - start) / evaluations


def measure() -> Iterator[Figure]:
    compile_first("algorithm=one_plus_one", "problem=[onemax,leadingones]", "n=10")
    yield Figure("The C baseline on OneMax, n=1,000", c_baseline() * 1e9, "ns per evaluation", "")
    for problem, n, runs in CASES:
        cost = per_evaluation(
            "algorithm=one_plus_one", "engine=steps", f"problem={problem}", f"n={n}", f"runs={runs}"
        )
        what = f"(1+1) EA on {problem}, n={n:,}, whole command"
        yield Figure(what, cost / c_baseline(n), "× the C baseline's time", "≤ 1.3")
        if (problem, n) == ("onemax", 1000):
            yield Figure(what, ioh_loop(n) / cost, "× as fast as a tuned ioh loop", "about 300")
