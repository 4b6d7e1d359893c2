"""SEMO and GSEMO under `engine=events`, against exact values and against `engine=steps`.

Each statistical check is two-sided at level 1e-6, or 1e-5 for the few against `steps`. There are fewer than
500, so a correct engine fails this file for under 0.1% of the seeds. To compile little, most tests give a
number as `start`, and take OneJumpZeroJump with k = 1 for OneMinMax, which it equals up to a constant.
"""

import functools
import math
from collections import Counter, defaultdict

import literal_multiobjective as literal
import numpy as np
import pytest
from heuristics import build, interpreted, runner_for, same_rows
from multiobjective_helpers import as_set, assert_same_frequencies, last_vectors
from scipy import stats
from test_events import LEVEL, assert_mean

from rsh.algorithms.base import MultiObjectiveAlgorithm, fit
from rsh.algorithms.semo import SEMO
from rsh.events.choice import assess
from rsh.events.simulate import simulate
from rsh.events.sum_tree import SumTree
from rsh.identify import describe_algorithm, describe_problem
from rsh.operators.mutation import HeavyTailed, KBit, Resampling, Shift, StandardBit
from rsh.problems.blocks import OneMinMax, ojzj
from rsh.recording.rows import RAGGED, Status
from rsh.run_settings import RunSettings
from rsh.theory import exact_law
from rsh.theory.flips import flip_law


def fitted(mutation, problem, **settings):
    algorithm = SEMO(mutation)
    fit(algorithm, problem, RunSettings(**settings))
    return algorithm


def runner(mutation, problem, start="uniform", target=None, budget=math.inf, **options):
    algorithm = simulate(fitted(mutation, problem, start=start, target=target), problem)
    return runner_for(algorithm, problem, budget=budget, **options)


def flips_of(mutation, n):
    return flip_law(describe_algorithm(SEMO(mutation)).mutation, n, n)


def assert_law(outcomes, law):
    """Pearson's test, with the rare outcomes pooled."""
    counts, runs = Counter(outcomes), len(outcomes)
    assert counts.keys() <= law.keys()
    common = [outcome for outcome, chance in law.items() if chance * runs >= 20]
    seen, expected = [counts[each] for each in common], [law[each] * runs for each in common]
    if runs - sum(expected) > 1e-6:
        seen, expected = [*seen, runs - sum(seen)], [*expected, runs - sum(expected)]
    assert len(seen) == 1 or stats.chisquare(seen, expected).pvalue > LEVEL


# Against exact values


def laws_of_populations(mutation, n, k, start):
    """The law of the held vectors after 1, 2, 3, ... evaluations, straight from the definitions."""
    vector = [literal.function("ojzj", k=k)([1] * u + [0] * (n - u)) for u in range(n + 1)]
    children = np.zeros((n + 1, n + 1))
    for flips, chance in enumerate(flips_of(mutation, n)):
        for u in range(n + 1):
            for lost in range(max(0, flips - n + u), min(u, flips) + 1):
                ways = math.comb(u, lost) * math.comb(n - u, flips - lost)
                children[u, u + flips - 2 * lost] += chance * ways / math.comb(n, flips)

    @functools.cache
    def successors(held):
        after = defaultdict(float)
        for v, chance in enumerate(children[[vector.index(each) for each in held]].mean(axis=0)):
            if chance > 0:
                after[frozenset(literal.undominated({*held, vector[v]}))] += chance
        return after

    law = {frozenset([vector[n - start]]): 1.0}
    while True:
        yield law
        before, law = law, defaultdict(float)
        for held, chance in before.items():
            for after, share in successors(held).items():
                law[after] += chance * share


MUTATIONS = [
    (KBit, 1),
    (KBit, 2),
    (KBit, 3),
    (StandardBit, 0.02),
    (StandardBit, 0.125),
    (StandardBit, 0.5),
    (StandardBit, 0.9),
    (StandardBit, 1.0),
    (Resampling, 0.05),
    (Shift, 0.1),
    (HeavyTailed, 1.5),
]


@pytest.mark.parametrize(("k", "start"), [(1, 4), (3, 3), (4, 1), (3, 8)])
@pytest.mark.parametrize(("kind", "parameter"), MUTATIONS)
def test_the_population_at_a_budget_has_the_exact_law(kind, parameter, k, start):
    laws, problem = laws_of_populations(kind(parameter), 8, k, start), ojzj(8, k)
    for budget, law in zip(range(1, 31), laws, strict=False):
        if budget in (2, 5, 30):
            rows = runner(kind(parameter), problem, start, budget=budget, until="budget").run(0, 3000)
            assert_law([frozenset(as_set(each)) for each in last_vectors(rows, 2)], law)
            assert (rows["evaluations"] == budget).all() and (rows["generations"] == budget - 1).all()


@pytest.mark.parametrize(("n", "k", "start"), [(3, 1, 1), (10, 1, "zeros"), (9, 2, 4), (10, 4, 2)])
@pytest.mark.parametrize(
    ("kind", "parameter"), [(StandardBit, 0.1), (StandardBit, 0.6), (Shift, 0.2), (HeavyTailed, 2)]
)
def test_traces_reach_each_number_of_vectors_at_the_exact_time(kind, parameter, n, k, start):
    problem = ojzj(n, k)
    rows = runner(kind(parameter), problem, start).run(0, 10_000)
    assert set(rows["status"]) == {Status.SOLVED} and set(rows["best"]) == {problem.optimum}
    for target in (2, problem.optimum - 1, problem.optimum):
        times = rows["trace_evaluations"][rows["trace_value"] == target]
        algorithm = fitted(kind(parameter), problem, start=start, target=target)
        law = exact_law(describe_algorithm(algorithm), describe_problem(problem))
        assert len(times) == len(rows)
        assert_mean(times, law.mean, law.std)
    np.testing.assert_array_equal(times, rows["runtime"])


@pytest.mark.parametrize(("n", "mean", "runs"), [(10, 223.18651, 200_000), (100, 42_393.513, 5000)])
def test_the_known_means_of_semo(n, mean, runs):
    runtime = runner(KBit(1), ojzj(n, 1), start=3, trace="none").run(0, runs)["runtime"]
    assert_mean(runtime, mean, runtime.std())


def test_the_known_mean_of_gsemo():
    runtime = runner(StandardBit(0.1), OneMinMax(10), trace="none").run(0, 30_000)["runtime"]
    assert_mean(runtime, 444.57186, runtime.std())


@pytest.mark.parametrize("mutation", [StandardBit(1 / 120), StandardBit(0.08), HeavyTailed(1.5)])
def test_runtimes_beyond_any_integer_type(mutation):
    """Nearly all time goes to the two jumps, each of which any member in the middle may make."""
    n, k = 120, 12
    chance = sum(flips_of(mutation, n)[k : n - k + 1] / [float(math.comb(n, j)) for j in range(k, n - k + 1)])
    first, second = (n - 2 * k + 1) / (2 * chance), (n - 2 * k + 2) / chance
    rows = runner(mutation, ojzj(n, k), start=n // 2, trace="full").run(0, 400)
    assert first > 1e18
    assert_mean(rows["runtime"], first + second, math.hypot(first, second))
    assert_mean(rows["trace_evaluations"][rows["trace_value"] == n - 2 * k + 2], first, first)


# Against engine=steps


@pytest.mark.parametrize("rate", [1 / 40, 0.15])
def test_traces_and_populations_are_those_of_steps(rate):
    problem = OneMinMax(40)
    steps = runner_for(fitted(StandardBit(rate), problem), problem, budget=1000).run(0, 4000)
    events = runner(StandardBit(rate), problem, budget=1000).run(0, 4000)

    def outcomes(rows):
        """The time of the second vector and of the tenth, `best`, and the most ones."""
        second, tenth = (rows["trace_evaluations"][rows["trace_value"] == count] for count in (2, 10))
        most = [each[:, 1].max() for each in last_vectors(rows, 2)]
        return second.tolist(), (tenth // 3).tolist(), rows["best"].tolist(), most

    for first, second in zip(outcomes(steps), outcomes(events), strict=True):
        assert_same_frequencies(first, second)


class Replay(MultiObjectiveAlgorithm):
    """Holds one of the given populations after each evaluation."""

    def __init__(self, populations):
        self.populations = populations

    def search(self, run):
        for vectors in self.populations:
            run.counter.add(1.0)
            run.hold(np.zeros((len(vectors), 1), np.uint64), vectors)
            if not run.next_generation():
                return


@pytest.mark.parametrize("until", ["solved", "budget"])
@pytest.mark.parametrize(("start", "target"), [(1, None), ("zeros", 3)])
def test_a_run_is_recorded_as_if_it_were_made_step_by_step(start, target, until):
    problem, observe = ojzj(7, 2), ("fitness", "covered", "hypervolume", "population_size")

    def rows_of(budget, **options):
        return interpreted(runner(StandardBit(0.2), problem, start, target, budget, **options)).run(0, 1)

    populations = [last_vectors(rows_of(budget, until="budget"), 2)[0] for budget in range(1, 41)]
    assert len(populations[-1]) > 3
    for budget in range(1, 41, 3):
        options = {"until": until, "observe": observe}
        fit(replay := Replay(populations), problem, RunSettings(target=target))
        steps = interpreted(runner_for(replay, problem, budget=budget, **options)).run(0, 1)
        events = rows_of(budget, **options)
        for name in ("status", "runtime", "evaluations", "generations", "best", "population_vectors"):
            np.testing.assert_array_equal(events[name], steps[name], name)
        for name in (*RAGGED["trace"], *RAGGED["observed"]):
            np.testing.assert_array_equal(events[name], steps[name], name)


# How runs end


@pytest.mark.parametrize(("flips", "k", "covered"), [(1, 3, 25), (2, 1, 16), (30, 1, 2)])
def test_a_stuck_run_stops_or_uses_up_its_budget(flips, k, covered):
    for budget, status in ((math.inf, Status.STOPPED), (1e30, Status.BUDGET)):
        rows = runner(KBit(flips), ojzj(30, k), start=10, budget=budget).run(0, 20)
        assert set(rows["status"]) == {status} and set(rows["evaluations"]) == {budget}
        assert set(rows["best"]) == {covered} and set(rows["vectors_length"]) == {2 * covered}


@pytest.mark.parametrize(
    ("mutation", "problem"), [(StandardBit(1 / 400), ojzj(400, 150)), (KBit(601), ojzj(1202, 601))]
)
def test_a_wait_beyond_float64_fails_the_run_or_meets_the_budget(mutation, problem):
    rows = runner(mutation, problem, start=problem.n // 2).run(0, 2)
    assert set(rows["status"]) == {Status.FAILED} and "float64" in rows["note_text"][0]
    rows = runner(mutation, problem, start=problem.n // 2, budget=1e300).run(0, 2)
    assert set(rows["status"]) == {Status.BUDGET} and set(rows["evaluations"]) == {1e300}


def test_a_halted_run_ends_at_once_and_leaves_no_result(monkeypatch):
    halt, draws, draw = np.zeros(1, np.int64), [], SumTree.draw

    def draw_and_halt(tree, rng):
        draws.append(draw(tree, rng))
        halt[0] = len(draws) >= 20
        return draws[-1]

    monkeypatch.setattr(SumTree, "draw", draw_and_halt)
    rows = interpreted(runner(StandardBit(0.01), OneMinMax(100))).run(0, 5, halt=halt)
    assert (len(rows), len(draws)) == (0, 20)


@pytest.mark.parametrize(("kind", "parameter"), [(Shift, 0.02), (KBit, 3), (HeavyTailed, 1.5)])
def test_a_run_depends_on_its_stream_alone(kind, parameter):
    def runs(first):
        return runner(kind(parameter), ojzj(40, 3), start=1).run(first, 6)

    together, alone = runs(0), runs(5)
    assert same_rows(together, runs(0)) and together["runtime"][5] == alone["runtime"][0]
    np.testing.assert_array_equal(together.split("trace_evaluations")[5], alone["trace_evaluations"])


# The choice of the engine


@pytest.mark.parametrize(
    ("algorithm", "problem", "values", "is_faster", "ends_soon"),
    [
        ("gsemo", "oneminmax", {"n": 400}, True, True),
        ("gsemo", "oneminmax", {"n": 4, "rate": 0.5}, False, True),
        ("gsemo", "oneminmax", {"n": 1, "rate": 0.5}, True, True),
        ("gsemo", "oneminmax", {"n": 100, "rate": 0.5}, True, True),
        ("gsemo", "oneminmax", {"n": 2000, "rate": 0.5}, True, False),
        ("gsemo", "oneminmax", {"n": 100, "rate": 1}, True, False),
        ("gsemo", "oneminmax", {"n": 400, "rate": 0.05, "target": 40}, False, True),
        ("gsemo", "ojzj", {"n": 200, "k": 8}, True, True),
        ("gsemo", "ojzj", {"n": 400, "k": 150}, True, False),
        ("fast_gsemo", "ojzj", {"n": 400, "k": 150}, True, True),
        ("fast_gsemo", "oneminmax", {"n": 10}, False, True),
        ("fast_gsemo", "oneminmax", {"n": 2}, False, True),
        ("semo", "oneminmax", {"n": 100}, True, True),
        ("semo", "ojzj", {"n": 100, "k": 2}, True, False),
        ("semo", "ojzj", {"n": 100, "k": 2, "target": 97}, True, True),
    ],
)
def test_what_the_default_engine_is_told(algorithm, problem, values, is_faster, ends_soon):
    assessment = assess(*build(algorithm, problem, **values), observe=["hypervolume"])
    assert (assessment.objection, assessment.is_faster, assessment.ends_soon) == ("", is_faster, ends_soon)


class OwnOneMinMax(OneMinMax):
    pass


def test_all_else_is_refused():
    for algorithm, problem in (
        build("gsemo", "lotz", n=8),
        build("gsemo", "cocz", n=8),
        build("gsemo", "oneminmax", n=8, objectives=4),
        build("gsemo", "oneminmax", n=8, noise="one_bit", noise_level=0.1),
        build("gsemo", "max_coverage", n=8, k=2),
        build("sms_emoa", "oneminmax", n=8, mu=1),
        (fitted(KBit(1), OwnOneMinMax(8)), OwnOneMinMax(8)),
    ):
        with pytest.raises(ValueError, match="Use engine=steps"):
            simulate(algorithm, problem)
