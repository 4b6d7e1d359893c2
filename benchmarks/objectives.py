"""A user's plain Python objective through the command line, against DEAP on the same function."""

import random
import runpy
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from deap import base, creator, tools

from benchmarks._evaluations import BARE, per_evaluation
from benchmarks.harness import Figure

N = 100
MODULE = """
import itertools

def compilable(x):
    total = 0
    for i in range(1, len(x)):
        total += x[i - 1] == x[i]
    return total

def not_compilable(x):
    return sum(a == b for a, b in itertools.pairwise(x))

def only_a_sum(x):
    return sum(iter(x), start=0)
"""
PROBLEM = "_target_: rsh.problems.objective.of_bits\nobjective: objectives_to_time.{}\nn: ${{n}}\n"
BUDGETS = {"compilable": 1e8, "not_compilable": 2e6, "only_a_sum": 4e6}


def write_problems(folder: Path) -> Path:
    """Makes a problem of each objective, for commands in that folder, and returns the module."""
    (folder / "conf/problem").mkdir(parents=True)
    for objective in BUDGETS:
        (folder / f"conf/problem/{objective}.yaml").write_text(PROBLEM.format(objective))
    (module := folder / "objectives_to_time.py").write_text(MODULE)
    return module


def deap_loop(function: Callable[[list[int]], float], clone: Callable, evaluations: int = 20_000) -> float:
    """Seconds per evaluation of the (1+1) EA from DEAP's parts."""
    start = time.process_time()
    parent = creator.Individual(random.getrandbits(1) for _ in range(N))
    parent.fitness.values = (function(parent),)
    for _ in range(evaluations):
        (child,) = tools.mutFlipBit(clone(parent), 1 / N)
        child.fitness.values = (function(child),)
        if child.fitness >= parent.fitness:
            parent = child
    return (time.process_time() - start) / evaluations


def list_against_array(function: Callable[..., float]) -> float:
    """How much faster the interpreter evaluates a fresh list than a fresh array."""
    x = np.random.default_rng(0).integers(2, size=N)
    as_list, as_array = (
        min(timeit.repeat(lambda new=new: function(new()), number=5000, timer=time.process_time))
        for new in (x.tolist, x.copy)
    )
    return as_array / as_list


def measure() -> Iterator[Figure]:
    creator.create("Fitness", base.Fitness, weights=(1.0,))
    creator.create("Individual", list, fitness=creator.Fitness)
    with tempfile.TemporaryDirectory() as name:
        module = write_problems(folder := Path(name))
        for objective, budget in BUDGETS.items():
            settings = "algorithm=one_plus_one", f"problem={objective}", f"n={N}", "runs=2", *BARE
            per_evaluation(*settings, "budget=1", cwd=folder)  # compiles the loop
            ours = per_evaluation(*settings, f"budget={budget}", cwd=folder)
            function, what = runpy.run_path(str(module))[objective], f"(1+1) EA on {objective}(x), n={N}"
            stock, tuned = deap_loop(function, base.Toolbox().clone), deap_loop(function, creator.Individual)
            yield Figure(what, stock / ours, "× as fast as DEAP", "≥ 2")
            yield Figure(what, tuned / ours, "× as fast as DEAP with a shallow clone", "")
            if objective != "compilable":
                gain = list_against_array(function)
                yield Figure(
                    f"{objective}(x) in the interpreter", gain, "× as fast on a list as on an array", ""
                )
