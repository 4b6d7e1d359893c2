"""Tournaments, ranking, Metropolis and MMAS. For the false-alarm rate see `heuristics.ALARM`."""

import math
import random
from types import SimpleNamespace

import literal
import numpy as np
import pytest
from heuristics import (
    assert_follows,
    assert_same_law,
    build,
    interpreted,
    problem_named,
    runner_for,
    runs,
    runs_of,
    same_rows,
    seeded,
    spelled,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from literal_samples import literal_runtimes
from scipy import stats

from rsh import bits
from rsh.algorithms.base import fit
from rsh.algorithms.generational import EA
from rsh.algorithms.metropolis import MetropolisAlgorithm
from rsh.noise import Noise
from rsh.observable import offered
from rsh.offspring import Offspring
from rsh.operators.individual import Individual
from rsh.operators.mutation import KBit, StandardBit
from rsh.operators.pheromones import Pheromones
from rsh.operators.population import Population
from rsh.operators.selection import RankingSelection, Replacement, TournamentSelection
from rsh.problems.base import Problem
from rsh.problems.unitation import Unitation
from rsh.recording.counter import EvaluationCounter
from rsh.run_settings import RunSettings
from rsh.spaces import Bits, NotApplicable

VALUES = {"lam": 3, "alpha": 9, "rho": 0.3}
NAMES = ["tournament_ea", "ranking_ea", "metropolis", "mmas"]
ONE_BIT = {"noise": "one_bit", "noise_level": 0.6}

CASES = [
    ("tournament_ea", "onemax", {"n": 3, "lam": 2}, {}),
    ("tournament_ea", "plateau", {"n": 6, "k": 3, "lam": 5, "tournament": 3}, {}),
    ("ranking_ea", "onemax", {"n": 6, "lam": 6, "eta": 1.6, "rate": 0.1}, {}),
    ("metropolis", "onemax", {"n": 3, "alpha": 1}, {}),
    ("metropolis", "cliff", {"n": 6, "k": 2, "alpha": 5}, {}),
    ("metropolis", "binval", {"n": 6, "alpha": 1.1}, {}),
    ("metropolis", "onemax", {"n": 5, "alpha": 4}, ONE_BIT | {"start": "zeros"}),
    ("mmas", "onemax", {"n": 3, "rho": 0.2}, {}),
    ("mmas", "onemax", {"n": 12, "rho": 0.1}, {}),
    ("mmas", "plateau", {"n": 7, "k": 3, "rho": 0.4}, {}),
    ("mmas", "onemax", {"n": 6, "rho": 0.3}, ONE_BIT | {"ties": "parent", "start": 5}),
]


@pytest.mark.parametrize(("algorithm", "problem", "values", "chosen"), CASES, ids=str)
def test_runtimes_follow_the_literal_version(algorithm, problem, values, chosen):
    rows = runs(algorithm, problem, 30_000, settings={"budget": 10_000}, **values, **chosen)
    assert_same_law(rows["runtime"], literal_runtimes(algorithm, problem, values | chosen, 3000))


@pytest.mark.parametrize(("alpha", "count", "mean"), [(100, 20_000, 574.9716), (20, 5000, 3779.590)])
def test_metropolis_has_the_mean_of_its_chain(alpha, count, mean):
    """Four standard errors give false alarms below 10^−4."""
    runtimes = runs("metropolis", "onemax", count, n=100, alpha=alpha)["runtime"]
    assert abs(runtimes.mean() - mean) < 4 * stats.sem(runtimes)


def test_mmas_at_rho_one_is_the_one_plus_one_ea_run_for_run():
    rows = [
        runner_for(*build(name, "jump", n=20, k=2, rho=1)).run(0, 50) for name in ("mmas", "one_plus_one")
    ]
    assert same_rows(*rows)


@pytest.mark.parametrize("name", NAMES)
def test_minimising_the_negative_gives_the_same_runs(name):
    rows = [
        runs_of(build(name, "onemax", n=8, **VALUES)[0], Unitation(sign * np.arange(9.0), sign > 0), 50)
        for sign in (1, -1)
    ]
    assert np.array_equal(rows[0]["runtime"], rows[1]["runtime"]) and (rows[1]["best"] == -8).all()


@pytest.mark.parametrize(
    ("selection", "among_best"),
    [
        (TournamentSelection(1), lambda share: share),
        (TournamentSelection(3), lambda share: 1 - (1 - share) ** 3),
        (RankingSelection(1.4), lambda share: share * (1.4 * (1 - share) + share)),
        (RankingSelection(2), lambda share: share * (2 * (1 - share) + share)),
    ],
)
@np.errstate(over="ignore")
def test_parents_are_selected_by_their_exact_rank_and_ties_share_evenly(selection, among_best):
    """The strings have no leading ones, and differ only where float64 would not show it."""
    problem, numbers = problem_named("binval", n=70), np.array([1, 3, 0, 3, 2, 1, 1])
    population = Population(problem, 7, 7, Replacement())
    population.pool.clear()
    for row, number in enumerate(numbers.tolist()):
        population.parents[row] = row
        population.genomes[row] = bits.pack([int(bit) for bit in f"{2**68 + number:070b}"])
    run = SimpleNamespace(problem=problem, rng=seeded())
    chances = [
        (among_best(np.mean(numbers >= own)) - among_best(np.mean(numbers > own))) / np.sum(numbers == own)
        for own in numbers
    ]
    assert_follows(np.array([selection.draw_parent(run, population) for _ in range(4000)]), chances)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(n=st.sampled_from([5, 64, 70, 1100]), noisy=st.booleans(), data=st.data())
@np.errstate(over="ignore")
def test_a_loss_on_binval_is_the_difference_of_the_exact_values(n, noisy, data):
    number = data.draw(st.integers(0, 2**n - 1))
    positions = data.draw(
        st.lists(st.integers(0, n - 1) | st.integers(n - 5, n - 1), max_size=6, unique=True)
    )
    other = number ^ sum(1 << (n - 1 - i) for i in positions)
    problem, flips = problem_named("binval", n=n), bits.new_flips(n)
    parent, run = Individual(problem), SimpleNamespace(problem=problem, noise=None)
    parent.x, y = (bits.pack([int(bit) for bit in f"{value:0{n}b}"]) for value in (number, other))
    flips[: len(positions)], digits = positions, None
    if noisy:
        run.noise = Noise(problem, RunSettings(noise="one_bit", noise_level=0, samples=3))
        (counter := EvaluationCounter(100, np.zeros(1, np.int64))).begin()
        run.noise.measure(problem, parent.x, problem.state(parent.x), counter)
        parent.digits, digits = run.noise.digits.copy(), run.noise.digits
        run.noise.measure(problem, y, problem.state(y), counter)
    loss = parent.loss_of(run, Offspring(flips, len(positions), 0, 0.0, digits))
    vast = 2**400
    assert max(-vast, min(float(loss), vast)) == pytest.approx(
        max(-vast, min(number - other, vast)), rel=1e-12
    )


@pytest.mark.parametrize(("n", "rho"), [(2, 0.5), (9, 0.15), (9, 0.8), (9, 1.0), (70, 0.4)])
@np.errstate(over="ignore")
def test_pheromones_are_the_frequencies_of_the_definition(n, rho):
    r, rng, observed = random.Random(n), seeded(), {}
    run = SimpleNamespace(observes=lambda name: True, observe=observed.__setitem__)
    model, p, x, flips = Pheromones(n), [0.5] * n, bits.pack(literal.uniform(r, n)), bits.new_flips(n)
    model.reset()
    for _ in range(150):
        count = model.mutate(x, rng, flips)
        assert len(set(flips[:count])) == count
        if r.random() < 0.3:
            bits.flip(x, flips, count)
            model.follow(Offspring(flips, count, 0, 0.0))
        model.reinforce(rho)
        model.report(run, x)
        string = spelled(x, n)
        p = literal.within_borders(
            [(1 - rho) * value + rho * bit for value, bit in zip(p, string, strict=True)]
        )
        rates = [model._rate(place) if place >= 0 else 1 / n for place in model.places]
        assert np.allclose(rates, np.abs(np.subtract(p, string)), rtol=1e-9)
        assert observed["at_border"] == p.count(1 / n)


@np.errstate(over="ignore")
def test_frequencies_at_rest_leave_the_list():
    model = Pheromones(100)
    model.reset()
    for _ in range(math.ceil(math.log(4 * 50) / 0.1)):
        model.reinforce(0.1)
    assert model.listed[0] == 0


@pytest.mark.parametrize(
    ("name", "first", "again", "quantities"),
    [
        ("tournament_ea", 3, 0, ("diversity", "fitness")),
        ("ranking_ea", 3, 0, ("diversity", "fitness")),
        ("metropolis", 1, 1, ("fitness",)),
        ("mmas", 1, 1, ("at_border", "fitness")),
    ],
)
def test_generations_are_marked_and_observed(name, first, again, quantities):
    for chosen, cost in [({}, first), (ONE_BIT, first + again), (ONE_BIT | {"reevaluate": "never"}, first)]:
        parts = build(name, "binval", n=40, **VALUES, **chosen)
        assert offered(*parts) == quantities
        for budget, begun in [(first, 0), (first + 2 * cost, 2), (first + 2 * cost + 1, 3)]:
            rows = interpreted(runner_for(*parts, budget=budget, observe=quantities)).run(0, 1)
            assert rows["generations"] == [begun] and rows["quantity_length"] == [len(quantities)]


@pytest.mark.parametrize("name", ["tournament_ea", "ranking_ea", "metropolis"])
def test_a_rule_for_ties_needs_plus_selection(name):
    with pytest.raises(NotApplicable, match="needs plus selection"):
        build(name, "onemax", n=9, ties="parent", **VALUES)


def test_senseless_parts_are_not_applicable():
    class OnlyRanked(Problem):
        def has_finer_order(self):
            return True

    with pytest.raises(NotApplicable, match="not by how much"):
        fit(MetropolisAlgorithm(2, KBit(1)), OnlyRanked(Bits(5), 5))
    with pytest.raises(NotApplicable, match="needs mu = lam"):
        fit(EA(2, 3, StandardBit(0.1), Replacement()), problem_named("onemax", n=5))
    with pytest.raises(NotApplicable, match="n ≥ 2"):
        build("mmas", "onemax", n=1, rho=0.5)
