"""The rule of `engine=auto`. Nothing here is compiled."""

import itertools
import math

import numpy as np
import pytest
from heuristics import build
from test_events_settings import described, fitted

from rsh.events.choice import assess
from rsh.events.stages import Stage, TableShape
from rsh.operators.mutation import HeavyTailed, KBit, Resampling, Shift, StandardBit
from rsh.problems.leading import BinVal, LeadingOnes
from rsh.problems.linear import Linear
from rsh.problems.local import IsingRing
from rsh.problems.unitation import Unitation, cliff, jump, needle, onemax, plateau, trap, twomax
from rsh.run_settings import RunSettings
from rsh.theory import exact_law

U = np.arange(1001)
UNEVEN_TWOMAX = Unitation(np.maximum(U, 999 - U))
TWIN_PEAKS = Unitation(
    np.select([U[:101] == 100, np.isin(U[:101], [70, 72]), U[:101] < 70], [200, 80, U[:101]])
)
RLS = KBit(1)


def assessed(problem, mutation=None, lam=None, **settings):
    mutation = mutation or StandardBit(1 / problem.n)
    return assess(fitted(mutation, problem, lam, RunSettings(**settings)), problem)


def case(problem, mutation=None, lam=None, **settings):
    return problem, mutation, lam, settings


@pytest.mark.parametrize(
    ("problem", "mutation", "lam", "settings"),
    [
        case(onemax(100)),
        case(onemax(10**6), RLS),
        case(onemax(1000), lam=10**4),
        case(onemax(500), StandardBit(0.5)),
        case(Unitation(-U, maximize=False)),
        case(Unitation(U // 2)),
        case(jump(200, 8)),
        case(jump(200, 8), HeavyTailed(1.5)),
        case(jump(1000, 3), RLS, target=1000),
        case(trap(100)),
        case(cliff(300, 100)),
        case(twomax(10**4), RLS),
        case(plateau(100, 4)),
        case(needle(100), ties="parent"),
        case(LeadingOnes(10**6)),
        case(LeadingOnes(10**4), KBit(3), target=9998),
        case(Linear(30_000)),
        case(BinVal(30_000), start="zeros"),
    ],
)
def test_events_without_a_budget(problem, mutation, lam, settings):
    found = assessed(problem, mutation, lam, **settings)
    assert found.is_faster and found.ends_soon and 0 < found.seconds < 60


@pytest.mark.parametrize(
    ("problem", "mutation", "lam", "settings"),
    [
        case(jump(100, 3), RLS),
        case(UNEVEN_TWOMAX, RLS),
        case(UNEVEN_TWOMAX),
        case(onemax(1000), KBit(2)),
        case(onemax(1000), StandardBit(1)),
        case(onemax(1000), StandardBit(1e-305)),
        case(onemax(2000), StandardBit(0.5)),
        case(trap(140)),
        case(plateau(1000, 5)),
        case(LeadingOnes(1100), StandardBit(0.5)),
        case(LeadingOnes(100), KBit(2)),
        case(Linear(1000), KBit(2)),
        case(needle(12), KBit(2)),
        case(needle(12), StandardBit(1)),
    ],
)
def test_events_with_a_budget(problem, mutation, lam, settings):
    found = assessed(problem, mutation, lam, **settings)
    assert found.is_faster and not found.ends_soon


@pytest.mark.parametrize(
    ("problem", "mutation", "lam", "settings"),
    [
        *[case(needle(n), mutation) for n in (16, 500) for mutation in (None, RLS, HeavyTailed(1.5))],
        case(needle(12), KBit(5)),
        case(plateau(100, 45)),
        case(Unitation(np.where(U < 700, 0, np.where(U % 3, 0, U)))),
        case(onemax(5)),
        case(onemax(100), HeavyTailed(1.5)),
        case(onemax(10**5), target=50_100),
        case(onemax(1000), start=0),
        case(Linear(10**4), target=0.55 * 10**8 / 2),
        case(Linear(200), StandardBit(0.5)),
        case(LeadingOnes(3)),
    ],
)
def test_steps(problem, mutation, lam, settings):
    found = assessed(problem, mutation, lam, **settings)
    assert not found.objection and not found.is_faster


@pytest.mark.parametrize(
    ("problem", "mutation"),
    [
        (needle(60), None),
        (TWIN_PEAKS, None),
        (twomax(50), StandardBit(1 - 1e-12)),
        (Linear(1000), StandardBit(0.03)),
    ],
)
def test_runs_with_endless_moves_do_not_end_soon(problem, mutation):
    found = assessed(problem, mutation)
    assert not found.ends_soon and math.isnan(found.seconds)


@pytest.mark.parametrize(
    ("problem", "mutation", "settings"),
    [
        (Unitation([0, 0, 0, -1, 5]), KBit(2), {"start": 3}),
        (Unitation([0, 0, -1, 5]), KBit(3), {"start": 2, "ties": "parent"}),
        (needle(700), StandardBit(0.9), {"ties": "parent"}),
    ],
)
def test_a_way_out_from_the_edge_of_a_plateau_is_not_enough(problem, mutation, settings):
    """Further in, the parent is stuck, or waits for longer than float64 can count."""
    assert not assessed(problem, mutation, **settings).ends_soon


TYPICAL_SIZES = (10, 20, 30, 50, 100, 200, 500, 1000, 10_000)


@pytest.mark.parametrize(
    ("algorithm", "problem", "values", "first_with_events"),
    [
        ("one_plus_one", "onemax", {}, 20),
        ("one_plus_one", "onemax", {"rate": "2/n"}, 10),
        ("one_plus_one_resampling", "onemax", {}, 20),
        ("one_plus_one_shift", "onemax", {}, 20),
        ("rls", "onemax", {}, 30),
        ("fast_one_plus_one", "onemax", {}, 1000),
        ("mu_plus_lambda", "onemax", {"mu": 1, "lam": 10}, 10),
        ("one_plus_one", "leadingones", {}, 10),
        ("one_plus_one", "linear", {}, 20),
        ("one_plus_one", "binval", {}, 20),
        ("rls", "random_linear", {}, 30),
        ("fast_one_plus_one", "linear", {}, math.inf),
        ("one_plus_one", "jump", {"k": 2}, 10),
        ("fast_one_plus_one", "jump", {"k": 4}, 10),
        ("one_plus_one", "plateau", {"k": 3}, 20),
        ("one_plus_one", "twomax", {}, 10),
        ("one_plus_one", "needle", {}, math.inf),
        ("semo", "oneminmax", {}, 10),
        ("gsemo", "oneminmax", {}, 10),
        ("gsemo", "oneminmax", {"rate": "3/n"}, 10),
        ("gsemo", "ojzj", {"k": 2}, 10),
        ("fast_gsemo", "oneminmax", {}, 50),
    ],
)
def test_typical_cells_keep_their_engine(algorithm, problem, values, first_with_events):
    """If this table changes, the same command and seed give other runs, and the changelog must say so."""
    chosen = [n for n in TYPICAL_SIZES if assess(*build(algorithm, problem, n=n, **values)).is_faster]
    assert chosen == [n for n in TYPICAL_SIZES if n >= first_with_events]


def test_an_objection_rules_out_the_rest():
    assert assessed(IsingRing(100))[1:3] == assessed(onemax(100), noise="gaussian")[1:3] == (False, False)
    assert "noise" in assessed(onemax(100), noise="gaussian").objection


def test_the_stages_of_a_table():
    shape = TableShape(Unitation([9, 1, 2, 3, 0, 0, 4, 4, 9]))
    assert shape.stages(2, 9, accepts_ties=False) == [
        (Stage(6), 1),
        (Stage(5, 3), 1),
        (Stage(2, 2), 1),
        (Stage(1), 1),
    ]


def test_runs_that_are_said_to_end_have_a_finite_mean():
    """And at rates below 1 all runs on such small tables are said to end."""
    rng = np.random.default_rng(0)
    for _ in range(150):
        n = int(rng.integers(2, 8))
        problem = Unitation(rng.integers(0, rng.integers(2, 12), n + 1), maximize=bool(rng.integers(2)))
        settings = RunSettings(
            start=["uniform", int(rng.integers(n + 1))][rng.integers(2)],
            target=[None, float(rng.choice(problem.table))][rng.integers(2)],
            ties=["offspring", "parent"][rng.integers(2)],
        )
        for mutation in (KBit(1), KBit(2), StandardBit(1), StandardBit(0.3), HeavyTailed(2)):
            ends = assess(fitted(mutation, problem, None, settings), problem).ends_soon
            assert ends or type(mutation) is KBit or getattr(mutation, "rate", 0) == 1
            assert not ends or exact_law(*described(mutation, problem, None, settings)).mean < math.inf


def test_extreme_cells_get_an_answer():
    mutations = [
        kind(rate) for kind in (StandardBit, Resampling, Shift) for rate in (1e-300, 0.5, 1 - 1e-16, 1)
    ]
    mutations += [KBit(1), KBit(2), *map(HeavyTailed, (0, 1, 2, 1e4))]
    for n in (2, 3, 2000):
        tables = [np.zeros(n + 1), np.where(np.arange(n + 1) % 2, math.inf, -math.inf)]
        problems = [onemax(n), needle(n), trap(n), twomax(n), LeadingOnes(n), Linear(n), BinVal(n)]
        for problem, mutation in itertools.product(
            [*problems, *map(Unitation, tables)], mutations[:: 1 + 4 * (n > 3)]
        ):
            for settings in ({}, {"target": -1}, {"start": 0}, {"start": "zeros"}):
                found = assessed(problem, mutation, **settings)
                assert found.seconds < 60 or not found.ends_soon
