"""Mutants that are drawn ahead give the very same runs as mutants that are drawn one by one."""

import itertools

import numba
import numpy as np
import pytest
from heuristics import build, interpreted, problem_named, runner_for, same_rows

from rsh import bits
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.comparison import loses_tie_to_parent
from rsh.machine import four_below
from rsh.operators.mutation import StandardBit
from rsh.problems.leading import LeadingOnes
from rsh.problems.unitation import Unitation

OF_ONES = ["onemax", "jump", "plateau", "cliff", "trap", "needle", "twomax"]
OTHERS = ["leadingones", "binval", "dlb", "linear", "random_linear"]


@numba.njit
def compiled_four_below(first, second, n, biased):
    return four_below(first, second, n, biased)


def runners(algorithm, problem, options, **values):
    """One with a queue, and one without that runs in the interpreter."""
    queued, plain = (runner_for(*build(algorithm, problem, **values), **options) for _ in range(2))
    assert queued.algorithm.parent.queue is not None
    plain.algorithm.parent.queue = None
    return queued, interpreted(plain)


@pytest.mark.parametrize("problem", OF_ONES + OTHERS)
def test_runs_are_the_same_on_every_problem(problem):
    queued, plain = runners("one_plus_one", problem, {"budget": 700, "trace": "full"}, n=20, k=3)
    assert same_rows(interpreted(queued).run(0, 3), plain.run(0, 3))


@pytest.mark.parametrize("algorithm", ["one_plus_one_resampling", "one_plus_one_shift"])
def test_runs_are_the_same_for_the_variants(algorithm):
    queued, plain = runners(algorithm, "leadingones", {"budget": 500}, n=20)
    assert same_rows(interpreted(queued).run(0, 3), plain.run(0, 3))


def test_observations_are_the_same():
    queued, plain = runners("one_plus_one", "jump", {"budget": 400, "observe": ("fitness",)}, n=16, k=2)
    assert same_rows(interpreted(queued).run(0, 6), plain.run(0, 6))


@pytest.mark.parametrize("problem", ["onemax", "leadingones"])
@pytest.mark.parametrize(
    ("n", "rate", "budget", "until"),
    [(1, 1, 9, "budget"), (3, 0.9, 50, "budget"), (36, 1, 1300, "budget"), (70, "4/n", 1500, "solved")]
    + [(64, "1/n", 2500, "budget"), (130, "0.01/n", 1500, "solved")]
    + [(20, "1/n", budget, "solved") for budget in (1, 2, 9, 10, 30.5)],
)
def test_compiled_runs_are_the_same_at_any_rate_and_budget(problem, n, rate, budget, until):
    queued, plain = runners("one_plus_one", problem, {"budget": budget, "until": until}, n=n, rate=rate)
    assert same_rows(queued.run(0, 2), plain.run(0, 2))


@pytest.mark.parametrize("n", [5, 1000, 3 * 2**30])
def test_the_vector_instruction_means_what_its_python_says(n):
    """At the least n positions often collide, and at the largest Lemire's method rejects every fourth."""
    words = np.random.default_rng(0).integers(2**64, size=(300, 2), dtype=np.uint64)
    for first, second in words:
        assert compiled_four_below(first, second, n, 2**32 % n) == four_below(first, second, n, 2**32 % n)


@pytest.mark.parametrize(
    "problem",
    [problem_named(name, n=6, k=2) for name in OF_ONES + OTHERS]
    + [Unitation(np.array([9.0, 7, 5, 4, 4, 1, 8]), maximize=False)],
)
@np.errstate(over="ignore")
def test_offspring_without_a_flip_that_may_help_are_worse_or_neutral(problem):
    sign, flips = 1 if problem.maximize else -1, bits.new_flips(6)
    for parent, changes in itertools.product(range(64), range(1, 64)):
        x, flipped = np.array([parent], np.uint64), [i for i in range(6) if changes >> i & 1]
        state, flips[: len(flipped)] = problem.state(x), flipped
        if any(problem.may_help(x, state, i) for i in flipped):
            continue
        child = problem.state(x ^ np.uint64(changes))
        if problem.has_many_ties() and all(problem.is_neutral(state, i) for i in flipped):
            assert child == state
        elif problem.value(child) == problem.value(state):
            assert loses_tie_to_parent(problem, x, flips, len(flipped))
        else:
            assert sign * problem.value(child) < sign * problem.value(state)


def test_users_subclasses_see_every_generation():
    def own(base):
        return type("Own", (base,), {"__module__": __name__})

    for loop, mutation, problem in [
        (own(OnePlusOne), StandardBit, LeadingOnes),
        (OnePlusOne, own(StandardBit), LeadingOnes),
        (OnePlusOne, StandardBit, own(LeadingOnes)),
    ]:
        algorithm = loop(mutation(0.1))
        algorithm.prepare(problem(10))
        assert algorithm.parent.queue is None
