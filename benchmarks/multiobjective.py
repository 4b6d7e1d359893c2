"""Time per evaluation with several objectives, through the command line, against the C baseline and pymoo.

Each command is one run of a few seconds. Its time is the one that is stored with it, without the start-up and
the compiler, so the machine must be idle. pymoo gets the same population size and mutation, no crossover, no
removal of duplicates, and a function that evaluates a whole generation in NumPy.
"""

import itertools
import math
import runpy
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.util.ref_dirs import get_reference_directions

from benchmarks._evaluations import BARE, seconds_per_evaluation, swept
from benchmarks.harness import ROOT, Figure, c_baseline

# Algorithm, problem, settings, evaluations, and the most that one may cost in units of the C baseline.
AGAINST_C = [
    ("gsemo", "oneminmax", "n=100", 1e8, 3),
    ("gsemo", "oneminmax", "n=1000", 1e8, 3),
    ("gsemo", "oneminmax", "n=10000", 5e7, 3),
    ("gsemo", "lotz", "n=1000", 1e8, 3),
    *[
        (algorithm, problem, sizes, 2e7, 12)
        for algorithm in ("nsga2", "sms_emoa")
        for problem, sizes in (
            ("oneminmax", "n=100 mu=10"),
            ("oneminmax", "n=100 mu=404"),
            ("oneminmax", "n=2499 mu=10000"),
            ("lotz", "n=100 mu=10000"),
        )
    ],
    ("nsga2", "oneminmax", "n=100 mu=404 crowding=current", 1e7, 12),
    ("nsga2", "oneminmax", "n=2499 mu=10000 crowding=current", 1e7, 12),
]
MODULE = """
import numpy as np

WEIGHTS = np.random.default_rng(1).random((2, 100)) * [[1], [-1]]

def knapsack(x):
    profit = weight = 0.0
    for i in range(len(x)):
        profit += WEIGHTS[0, i] * x[i]
        weight += WEIGHTS[1, i] * x[i]
    return profit, weight
"""
PROBLEM = """
_target_: rsh.problems.objective.of_bits
objective: values_to_time.knapsack
n: ${n}
objectives: 2
reference: [0, -100]
"""
DIVISIONS = 20
PYMOO_SECONDS = 1.5
Values = Callable[[np.ndarray], np.ndarray]


def ours(algorithm: str, problem: str, settings: str, budget: float, cwd: Path = ROOT) -> float:
    words = f"algorithm={algorithm}", f"problem={problem}", *settings.split(), "runs=1", "until=budget", *BARE
    _, ds = swept(*words, f"budget={budget}", cwd=cwd)
    return seconds_per_evaluation(ds)


def oneminmax(objectives: int) -> Values:
    def values(strings: np.ndarray) -> np.ndarray:
        blocks = strings.reshape(len(strings), objectives // 2, -1)
        return np.hstack([blocks.sum(axis=2), (~blocks).sum(axis=2)])

    return values


def pymoo(algorithm: str, values: Values, n: int, mu: int) -> float:
    """CPU seconds per evaluation after the first population. SMS-EMOA makes one offspring at a time."""
    objectives = values(np.zeros((1, n), bool)).shape[1]

    class Negated(Problem):
        def _evaluate(self, x: np.ndarray, out: dict, *arguments: object, **options: object) -> None:
            out["F"] = -values(x).astype(float)

    options = {
        "pop_size": mu,
        "sampling": BinaryRandomSampling(),
        "crossover": UniformCrossover(prob=0.0),
        "mutation": BitflipMutation(prob=1.0, prob_var=1 / n),
        "eliminate_duplicates": False,
    }
    if algorithm == "nsga3":
        method = NSGA3(get_reference_directions("das-dennis", objectives, n_partitions=DIVISIONS), **options)
    elif algorithm == "sms_emoa":
        method = SMSEMOA(n_offsprings=1, **options)
    else:
        method = NSGA2(**options)
    method.setup(Negated(n, objectives, xl=0, xu=1, vtype=bool), termination=("n_eval", 10**9), seed=1)
    method.next()
    start = time.process_time()
    while (seconds := time.process_time() - start) < PYMOO_SECONDS:
        method.next()
    return seconds / (method.evaluator.n_eval - mu)


def measure() -> Iterator[Figure]:
    for algorithm, problem, settings, budget, target in AGAINST_C:
        cost, what = ours(algorithm, problem, settings, budget), f"{algorithm} on {problem}, {settings}"
        yield Figure(what, cost / c_baseline(), "× the C baseline's time", f"≤ {target}")
        if (algorithm, settings) == ("nsga2", "n=100 mu=404"):
            yield Figure(
                what, pymoo(algorithm, oneminmax(2), 100, 404) / cost, "× as fast as pymoo", "goal 1,000"
            )
    mu = math.comb(DIVISIONS + 3, 3)  # One member for each reference point: about four times the front.
    for algorithm, own in (("nsga2", ""), ("nsga3", f" divisions={DIVISIONS}"), ("sms_emoa", "")):
        settings = f"n=40 objectives=4 mu={mu}{own}"
        gain = pymoo(algorithm, oneminmax(4), 40, mu) / ours(algorithm, "oneminmax", settings, 1e7)
        yield Figure(f"{algorithm} on oneminmax, {settings}", gain, "× as fast as pymoo", "≥ 100")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "conf/problem").mkdir(parents=True)
        (folder / "conf/problem/knapsack.yaml").write_text(PROBLEM)
        (module := folder / "values_to_time.py").write_text(MODULE)
        weights = runpy.run_path(str(module))["WEIGHTS"]
        for algorithm, mu in itertools.product(("nsga2", "sms_emoa"), (100, 10_000)):
            cost = ours(algorithm, "knapsack", f"n=100 mu={mu}", 4e6, folder)
            gain = pymoo(algorithm, lambda strings: strings @ weights.T, 100, mu) / cost
            yield Figure(
                f"{algorithm} on two real values, n=100 mu={mu}", gain, "× as fast as pymoo", "≥ 100"
            )
