"""Whole commands with default settings, so with the engine that `auto` picks, against the C baseline."""

from collections.abc import Iterator

from benchmarks._evaluations import per_evaluation, swept
from benchmarks.harness import Figure, c_baseline

# The runs make about 10^10 evaluations, or fewer where they are slower. The last entry is the target.
CASES = [
    ("one_plus_one", "onemax", 30_000, 12_000, "≤ 0.2"),
    ("one_plus_one", "linear", 30_000, 8000, "≤ 0.33"),
    ("gsemo", "oneminmax", 400, 20_000, "≤ 0.1"),
    ("one_plus_one", "onemax", 1000, 200_000, ""),
    ("one_plus_one", "onemax", 10**6, 200, ""),
    ("one_plus_one", "leadingones", 1000, 20_000, ""),
    ("one_plus_one", "binval", 30_000, 4000, ""),
    ("one_plus_one", "random_linear", 30_000, 4000, ""),
]


def measure() -> Iterator[Figure]:
    for algorithm, problem, n, runs, target in CASES:
        cell = f"algorithm={algorithm}", f"problem={problem}", f"n={n}"
        swept(*cell, "runs=1", "report=false")  # compiles
        cost = per_evaluation(*cell, f"runs={runs}")
        what = f"{algorithm} on {problem}, n={n:,}, {runs:,} runs"
        yield Figure(what, cost / c_baseline(n), "× the C baseline's time", target)
