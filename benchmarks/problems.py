"""The random, deceptive and dynamic problems: an evaluation at small and large n, and drawing an instance.

Times are the runs' own `seconds`, which include drawing the instance. The first call compiles for minutes.
"""

import time
from collections.abc import Iterator

from benchmarks._evaluations import BARE, compile_first, swept
from benchmarks.families import slowest
from benchmarks.harness import Figure, c_baseline
from rsh.problems.hot_topic import HotTopic
from rsh.problems.max_sat import PlantedMax3Sat
from rsh.problems.random_linear import RandomLinear

SINGLE_PARENT = "algorithm=[one_plus_one,rls,one_plus_one_resampling,one_plus_one_shift]"
SIZES = ((100, 3000), (1000, 300), (100_000, 3))
"""n, and the number of runs. Each run has a budget of 30n evaluations."""


def against_c() -> Iterator[Figure]:
    for problem in ("dlb", "random_linear", "dynamic_binval"):
        for algorithms, target in ((SINGLE_PARENT, "≤ 3"), ("algorithm=fast_one_plus_one", "")):
            for n, runs in SIZES:
                _, ds = swept(
                    algorithms, f"problem={problem}", f"n={n}", "budget=30*n", f"runs={runs}", *BARE
                )
                cost, cell = slowest(ds)
                yield Figure(cell, cost / c_baseline(n), "× the C baseline's time", target)


def by_size() -> Iterator[Figure]:
    cells = (
        "algorithm=[one_plus_one,mu_plus_lambda,ga_uniform]",
        "problem=[max_3sat,hot_topic]",
        "mu=10",
        "lam=1",
    )
    for n, runs in ((1000, 30), (100_000, 1)):
        _, ds = swept(*cells, f"n={n}", "budget=20*n", f"runs={runs}", "instance=1", *BARE)
        costs = (ds.seconds.sum("run") / ds.evaluations.sum("run")).squeeze(drop=True).to_series()
        for names, cost in costs.items():
            yield Figure(f"{' on '.join(names)}, n={n:,}", cost * 1e9, "ns an evaluation", "")


def drawing() -> Iterator[Figure]:
    for n in (1000, 100_000):
        for problem, size, unit in (
            (RandomLinear(n, 1), n, "weight"),
            (HotTopic(n, 100, 0.25, 0.05, 0.05, 1), 25 * n, "member of a topic"),
            (formula := PlantedMax3Sat(n, 1), len(formula.clauses), "clause"),
        ):
            problem.load_instance(1)  # The first call loads compiled code.
            numbers, start = range(1, 1 + 300_000 // n), time.process_time()
            for number in numbers:
                problem.load_instance(number)
            cost = (time.process_time() - start) / len(numbers) / size
            yield Figure(f"drawing a {type(problem).__name__}, n={n:,}", cost * 1e9, f"ns a {unit}", "")


def small_instances() -> Iterator[Figure]:
    cell = "algorithm=one_plus_one", "problem=random_linear", "n=20"
    costs = []
    for instance in ("per_run", "1"):
        compile_first(*cell, f"instance={instance}")
        costs.append(swept(*cell, f"instance={instance}", "runs=500000", *BARE)[0].cpu)
    yield Figure(
        "500,000 runs on random_linear, n=20, per_run", costs[0] / costs[1], "× one instance's time", ""
    )


def measure() -> Iterator[Figure]:
    for figures in (against_c, by_size, drawing, small_instances):
        yield from figures()
