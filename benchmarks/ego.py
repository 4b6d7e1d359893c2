"""EGO beside egobox at its fastest setting: CPU time per run, at equal design and budget, on one core."""

import functools
import math
import os
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from threadpoolctl import threadpool_limits

import rsh
from benchmarks.harness import Figure, empty_cache, python
from rsh.problems import box
from rsh.surrogate.models.transforms import TRANSFORMS
from rsh.surrogate.numerics import exp, log
from rsh.surrogate.options import paper_size

Objective = Callable[[np.ndarray], float]

EGO_1998 = {"design": "paper", "kernel": "power_exponential", "safeguards": False}
PAPER = {
    "Branin": (box.Branin(), "none", 50),
    "Goldstein-Price": (box.GoldsteinPrice(), "log", 60),
    "Hartman 3": (box.hartman3(), "none", 55),
    "Hartman 6": (box.hartman6(), "neglog", 130),
}


def bounds_of(problem: Any) -> np.ndarray:
    return np.column_stack([problem.space.lower, problem.space.upper])


def egobox(f: Objective, bounds: np.ndarray, design: int, budget: int, seed: int, matern: bool) -> np.ndarray:
    """The values of one run, without restarts of the likelihood and with SLSQP."""
    os.environ["RAYON_NUM_THREADS"] = "1"
    import egobox as peer

    kernel = peer.CorrelationSpec.MATERN52 if matern else peer.CorrelationSpec.SQUARED_EXPONENTIAL
    values: list[float] = []

    def rows(X: np.ndarray) -> np.ndarray:
        values.extend(map(f, X))
        return np.array(values[-len(X) :])[:, None]

    config = peer.GpConfig(theta_n_start=0, corr_spec=kernel)
    egor = peer.Egor(bounds.tolist(), config, n_doe=design, infill_optimizer=peer.InfillOptimizer.SLSQP)
    egor.minimize(rows, max_iters=budget - design, seed=seed)
    return np.array(values)


def _seconds(run: Callable[[int], np.ndarray], seeds: int, steps: int, design: int) -> float:
    """Per run. egobox may end early; its time then counts as if it had gone on at the same pace."""
    start = time.process_time()
    done = sum(len(run(seed)) - design for seed in range(seeds))
    return (time.process_time() - start) * steps / done


def egobox_seconds(problem: Any, transform: str, design: int, budget: int, seeds: int) -> float:
    def transformed(x: np.ndarray) -> float:
        return TRANSFORMS[transform].apply(problem.state(x))

    def run(seed: int) -> np.ndarray:
        return egobox(transformed, bounds_of(problem), design, budget, seed, False)

    return _seconds(run, seeds, budget - design, design)


def _compare(
    what: str, problem: Any, transform: str, design: int, budget: int, seeds: int, **variants: dict[str, Any]
) -> Iterator[Figure]:
    f, bounds, steps = problem.state, bounds_of(problem), budget - design
    theirs = egobox_seconds(problem, transform, design, budget, seeds)
    for name, options in variants.items():

        def run(seed: int, options: dict[str, Any] = options) -> np.ndarray:
            return rsh.minimize(f, bounds, budget, seed=seed, **{"design": design} | options).y

        ours = _seconds(run, 3 * seeds, steps, design)
        target = "≥ 10" if name in ("ego", "ego_1998") and what in PAPER else ""
        label = f"{what}, {design} + {steps} points, {name}: {ours:.3g} s against egobox's {theirs:.3g} s"
        yield Figure(label, theirs / ours, "× faster", target)


@numba.njit(fastmath={"reassoc", "contract"})
def _with_own_functions(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += exp(1.5 * log(values[i]))
    return total


@numba.njit(fastmath={"reassoc", "contract"})
def _with_the_librarys(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += math.exp(1.5 * math.log(values[i]))
    return total


def _exp_and_log() -> Figure:
    values = np.random.default_rng(0).random(10_000)
    own, library = (
        min(timeit.repeat(functools.partial(function, values), number=200, timer=time.process_time))
        for function in (_with_own_functions, _with_the_librarys)
    )
    return Figure("The kernels' own exp and log, against the C library's", library / own, "× faster", "> 1.5")


def measure() -> Iterator[Figure]:
    first = "import rsh; rsh.minimize(lambda x: x @ x, [(-1, 2)] * 2, 10)"
    with empty_cache():
        yield Figure("First rsh.minimize, with compiling", python("-c", first).cpu, "s", "≤ 20")
        yield Figure("The same in a new process", python("-c", first).cpu, "s", "")
    rsh.minimize(lambda x: x @ x, [(-1, 2)] * 2, 10)
    yield _exp_and_log()
    with threadpool_limits(1):
        for name, (problem, transform, budget) in PAPER.items():
            paper = EGO_1998 | {"transform": transform}
            variants = {"ego": {"design": "paper"}, "ego_1998": paper}
            if problem.n == 6 or name == "Branin":
                variants["ego_1998 p=fitted"] = paper | {"p": "fitted"}
                variants["ego_1998 kernel=matern52"] = paper | {"kernel": "matern52"}
            seeds = 2 if problem.n == 6 else 8
            yield from _compare(name, problem, transform, paper_size(problem.n), budget, seeds, **variants)
        variants = {"ego": {}, "ego p=fitted": {"p": "fitted"}}
        yield from _compare("Rastrigin 20", box.Rastrigin(20), "none", 24, 80, 1, **variants)
        yield from _compare("Late steps on Hartman 6", box.hartman6(), "none", 480, 500, 1, **variants)
        for name, problem in ("Forrester", box.Forrester()), ("Rastrigin 20", box.Rastrigin(20)):
            start = time.process_time()
            rsh.minimize(problem.state, bounds_of(problem), 500, seed=0)
            yield Figure(f"{name}, a whole run of 500 points, ego", time.process_time() - start, "s", "")
