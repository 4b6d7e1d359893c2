"""Results are attached by what a component is, and agree with what the samplers do."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import qmc

from pipeline.analysis.verdicts import weigh
from rsh.algorithms.base import fit
from rsh.algorithms.generational import EA, GA
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.algorithms.random_search import RandomSearch
from rsh.enumeration import fitness_ranks
from rsh.identify import describe_algorithm, describe_problem
from rsh.operators.crossover import KPointCrossover, UniformCrossover
from rsh.operators.mutation import HeavyTailed, KBit, Resampling, Shift, StandardBit
from rsh.operators.selection import Comma, Plus, UniformSelection
from rsh.problems import box, unitation
from rsh.problems.ioh_suites import pbo
from rsh.problems.leading import BinVal, LeadingOnes
from rsh.problems.linear import Linear
from rsh.problems.local import IsingRing, RoyalRoad
from rsh.problems.objective import of_bits
from rsh.problems.sorting import Sorting
from rsh.runner import Runner
from rsh.theory import Mutation, TooLarge, exact_law, expected_runtime, fitness_level_bound, theory_of


def results(algorithm, problem):
    described = describe_problem(problem)
    if described.family == "bit_strings":
        described = replace(described, values=fitness_ranks(problem))
    return {
        result.name: result.value for result in theory_of(describe_algorithm(algorithm), described).results
    }


def test_other_ways_to_write_the_one_plus_one_ea():
    m = StandardBit(0.1)
    for algorithm in (EA(1, 1, m, Plus()), GA(1, 1, m, Plus(), KPointCrossover())):
        assert describe_algorithm(algorithm) == describe_algorithm(OnePlusOne(m))
    assert describe_algorithm(GA(3, 1, m, Plus(), UniformCrossover(), pc=0)) == describe_algorithm(
        EA(3, 1, m, Plus())
    )
    assert describe_algorithm(GA(3, 1, m, Plus(), UniformCrossover())).scheme == "uniform_ga"
    assert describe_algorithm(OnePlusOne(Shift(0.1))).mutation == Mutation("shift", 0.1)


def test_subclasses_and_variants_are_not_the_built_in():
    def own(base):
        return type(base.__name__, (base,), {})

    m = StandardBit(0.1)
    for algorithm in (
        own(OnePlusOne)(m),
        OnePlusOne(own(StandardBit)(0.1)),
        EA(1, 1, m, own(Plus)()),
        EA(2, 1, m, Plus(), own(UniformSelection)()),
        GA(1, 1, m, Plus(), own(UniformCrossover)()),
        GA(2, 1, m, Plus(), UniformCrossover(3)),
        GA(2, 1, m, Plus(), UniformCrossover(), pc=0.5),
    ):
        assert describe_algorithm(algorithm) is None
    for problem in (own(LeadingOnes)(6), own(unitation.Unitation)(np.arange(7))):
        assert set(results(OnePlusOne(m), problem)) == {"computed fitness levels"}
    assert expected_runtime(RandomSearch(), own(box.Sphere)(2)) is None
    assert expected_runtime(RandomSearch(), box.Hartman([[1] * 3] * 4, [[1] * 3] * 4, -8), work=1e10) is None


def test_a_function_of_ones_is_known_by_its_values():
    def family(objective, **options):
        return describe_problem(unitation.of_ones(objective, 10, **options)).family

    assert family(lambda u, n: u) == family(lambda u, n: -u, maximize=False) == "onemax"
    assert family(lambda u, n: u, maximize=False) == family(lambda u, n: u - 2 * (u == 9)) == "ones"
    assert family(lambda u, n: 1 / (u - 3)) == "other"
    assert (describe_problem(unitation.jump(10, 3)).k, describe_problem(RoyalRoad(6, 6)).family) == (
        3,
        "needle",
    )


@pytest.mark.parametrize(
    "problem, f",
    [
        (Linear(8), lambda x: x @ np.arange(1, 9)),
        (BinVal(8), lambda x: x @ 2 ** np.arange(7, -1, -1)),
        (IsingRing(8), lambda x: np.sum(x == np.roll(x, 1))),
        (RoyalRoad(8, 2), lambda x: np.sum(x[::2] & x[1::2])),
        (
            of_bits(lambda x: abs(x[:5].sum() - 2), 8, optimum=0, maximize=False),
            lambda x: -abs(x[:5].sum() - 2),
        ),
    ],
)
def test_fitness_levels_of_any_function(problem, f):
    found = results(OnePlusOne(StandardBit(1 / 8)), problem)["computed fitness levels"]
    assert found == pytest.approx(fitness_level_bound(f, 8).bound)


def test_many_strings_are_listed_by_compiled_code(monkeypatch):
    monkeypatch.setattr("rsh.enumeration._SECONDS_TO_COMPILE", 0)
    n, p = 18, 1 / 18
    blocks = (np.arange(2**n)[:, None] >> np.arange(0, n, 3) & 7 == 7).sum(axis=1)
    assert np.array_equal(fitness_ranks(RoyalRoad(n, 3)), blocks)
    found = results(OnePlusOne(StandardBit(p)), RoyalRoad(n, 3))["computed fitness levels"]
    assert found == pytest.approx(fitness_level_bound(blocks, n).bound)


@pytest.mark.parametrize(
    "objective, optimum",
    [
        (lambda x: min(x.sum() + random.random(), 6), 6),
        (lambda x: 1 // int(x.sum()), 1),
        (sum, 7),
        (sum, None),
    ],
    ids=["noise", "raises", "wrong optimum", "unknown optimum"],
)
def test_no_levels_for_what_is_no_sound_function(objective, optimum):
    assert not results(OnePlusOne(StandardBit(0.1)), of_bits(lambda x: objective(x), 6, optimum))


@pytest.mark.parametrize("function", [1, 2, 3])
def test_pbo_instances_are_the_plain_functions(function):
    pytest.importorskip("ioh")
    problem, algorithm = pbo(6, function, instance=52), OnePlusOne(StandardBit(0.2))
    problem.load()
    listed = fitness_level_bound(problem.functions.truth.in_python, 6, Mutation("standard", 0.2))
    assert results(algorithm, problem)["computed fitness levels"] == pytest.approx(listed.bound)
    assert describe_problem(problem).family == ("onemax", "leadingones", "linear")[function - 1]


def test_too_many_levels_are_noticed_before_listing():
    with pytest.raises(TooLarge):
        fitness_ranks(Linear(26))


@pytest.mark.parametrize(
    "algorithm, problem",
    [
        (OnePlusOne(Resampling(0.1)), unitation.plateau(6, 2)),
        (OnePlusOne(HeavyTailed(1.5)), LeadingOnes(6)),
        (EA(1, 4, StandardBit(0.2), Comma()), unitation.cliff(5, 2)),
        (EA(1, 3, StandardBit(0.2), Plus()), unitation.twomax(9)),
    ],
)
def test_samplers_meet_the_exact_law(algorithm, problem):
    """Two-sided, with a false-alarm rate of 1e-5 each; an error of one evaluation fails."""
    law = exact_law(describe_algorithm(algorithm), describe_problem(problem))
    fit(algorithm, problem)
    times = Runner(algorithm, problem, trace="none").run(0, int(150 * law.std**2))["runtime"]
    assert weigh(times, True, "exact", law.mean, law).p_value > 1e-5
    assert weigh(times + 1, True, "exact", law.mean, law).p_value < 1e-5


@pytest.mark.parametrize(
    "problem, tolerance, centre, reach",
    [
        (box.Forrester(), 0.5, None, None),
        (box.Branin(), 0.5, None, None),
        (box.Sphere(3), 20, None, None),
        (box.Rastrigin(2), 0.25, [0, 0], 0.04),
        (box.GoldsteinPrice(), 0.5, [0, -1], 0.12),
        (box.hartman3(), 0.03, [0.3, 0.55, 0.85], [0.3, 0.1, 0.05]),
    ],
)
def test_the_solved_share_of_a_box(problem, tolerance, centre, reach):
    """Against quasi-random points, in a part of the box that holds all solved ones."""
    lower, upper = problem.space.lower, problem.space.upper
    low, high = (lower, upper) if centre is None else (np.subtract(centre, reach), np.add(centre, reach))
    points = qmc.scale(qmc.Sobol(problem.n, rng=0).random(2**15), low, high)
    target = problem.optimum + tolerance * (abs(problem.optimum) or 1)
    share = np.mean([problem.state(x) <= target for x in points]) * np.prod((high - low) / (upper - lower))
    assert expected_runtime(RandomSearch(), problem, tolerance, 1e10) == pytest.approx(1 / share, rel=0.03)


def test_expected_runtime():
    def ea(n):
        return OnePlusOne(StandardBit(1 / n))

    assert expected_runtime(ea(100), unitation.onemax(100)) == pytest.approx(1070.53849726)
    assert expected_runtime(ea(10**6), unitation.onemax(10**6)) == pytest.approx(35661929.887)
    assert expected_runtime(ea(10**5), unitation.jump(10**5, 4)) == pytest.approx(math.e * 1e20, rel=1e-3)
    assert 1e299 < expected_runtime(ea(150), unitation.trap(150)) < math.inf
    assert expected_runtime(OnePlusOne(KBit(1)), unitation.jump(20, 2)) == math.inf
    assert expected_runtime(RandomSearch(), IsingRing(10)) == 512
    assert expected_runtime(RandomSearch(), Sorting(5)) == pytest.approx(120)
    assert expected_runtime(RandomSearch(), of_bits(lambda x: pytest.fail("evaluated"), 4, 4)) is None
    assert expected_runtime(EA(5, 5, StandardBit(0.1), Plus()), unitation.onemax(10)) is None
