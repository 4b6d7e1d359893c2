"""`engine=events` and `engine=steps` under the settings of a run, against the exact chains and each other.

Each statistical check is two-sided at level 1e-6, so a correct engine fails for under 0.1% of the seeds.
"""

import math

import numpy as np
import pytest
from test_events import RUGGED, VALLEY, assert_alike, assert_mean, features, fitted

from rsh.events.simulate import simulate
from rsh.identify import describe_algorithm, describe_problem
from rsh.operators.mutation import KBit, Shift, StandardBit
from rsh.problems.leading import LeadingOnes
from rsh.problems.unitation import jump, needle, onemax, plateau
from rsh.recording.rows import DRIFT, Status
from rsh.run_settings import RunSettings
from rsh.runner import Runner
from rsh.theory import WorkLimit, exact_drift, exact_law


def runs(engine, mutation, problem, lam, settings, count, budget=math.inf, observe=(), **options):
    algorithm = fitted(mutation, problem, lam, settings)
    if engine == "events":
        algorithm = simulate(algorithm, problem, settings, observe)
    runner = Runner(algorithm, problem, engine, budget, settings=settings, observe=observe, **options)
    return runner.run(0, count)


def described(mutation, problem, lam, settings):
    return describe_algorithm(fitted(mutation, problem, lam, settings), settings), describe_problem(problem)


def general_mutation(rate, lam):
    """It has no quick way up a slope. So tests with and without λ share their compiled code."""
    return Shift(rate) if lam is None else StandardBit(rate)


def assert_exact_means(engine, case, count):
    law, rows = exact_law(*described(*case)), runs(engine, *case, count, trace="none")
    assert_mean(rows["runtime"], law.mean, law.std)
    generations = law.in_generations(WorkLimit())
    assert_mean(rows["generations"] + 1, generations.mean, generations.std)


@pytest.mark.parametrize("ties", ["offspring", "parent", "uniform", "duplicates_first"])
@pytest.mark.parametrize(
    ("problem", "lam", "changes"),
    [
        (plateau(8, 3), None, {"start": "zeros"}),
        (plateau(8, 3), 4, {"start": 3}),
        (RUGGED, 3, {"target": 3}),
        (VALLEY, None, {"start": 9, "target": 2}),
        (jump(100, 6), 5, {"start": 2}),
        (LeadingOnes(12), None, {"target": 7.5}),
    ],
)
def test_events_meets_the_chains(problem, lam, changes, ties):
    case = general_mutation(1.5 / problem.n, lam), problem, lam, RunSettings(ties=ties, **changes)
    if exact_law(*described(*case)) is None:
        with pytest.raises(ValueError, match="duplicates"):
            runs("events", *case, 1)
    else:
        assert_exact_means("events", case, 20_000)


@pytest.mark.parametrize(
    "changes",
    [
        {"noise": "one_bit", "samples": 2, "ties": "parent"},
        {"noise": "one_bit", "reevaluate": "never", "samples": 3, "ties": "uniform"},
        {"noise": "bitwise", "start": "zeros"},
        {"noise": "bitwise", "reevaluate": "never", "start": 4, "target": 5},
        {"noise": "gaussian", "samples": 2},
    ],
    ids=str,
)
def test_steps_meets_the_noisy_chains(changes):
    case = StandardBit(0.2), plateau(6, 2), None, RunSettings(noise_level=0.4, **changes)
    assert_exact_means("steps", case, 20_000)


@pytest.mark.parametrize("ties", ["parent", "uniform"])
def test_traces_and_best_points_are_those_of_steps(ties):
    case = StandardBit(0.1), RUGGED, 5, RunSettings(target=3, ties=ties)
    events, steps = (runs(engine, *case, 10_000, 103, trace="full") for engine in ("events", "steps"))
    for pair in zip(*(features(rows, RUGGED.n, 5) for rows in (events, steps)), strict=True):
        assert_alike(*pair)
    for rows in (events, steps):
        assert np.array_equal(rows["generations"], np.ceil((rows["evaluations"] - 1) / 5))


def test_a_parent_that_wins_ties_is_trapped_on_a_plateau(interpreter):
    rows = runs("events", KBit(1), needle(8), None, RunSettings(start=4, ties="parent"), 3)
    assert set(rows["status"]) == {Status.STOPPED} and set(rows["generations"]) == {math.inf}


def drift_table(rows):
    """For each run and value: the value, its generations, and the sum of their changes."""
    chosen = rows["observed_table"] == DRIFT
    value = rows["observed_key"][chosen] + rows["quantity_origin"][0]
    return value, rows["observed_count"][chosen], rows["observed_sum"][chosen]


@pytest.mark.parametrize(
    ("problem", "lam", "target"), [(VALLEY, None, None), (onemax(8), 4, 7), (LeadingOnes(6), None, 5)]
)
def test_the_observed_drift_is_the_exact_one(problem, lam, target):
    case, count = (general_mutation(0.2, lam), problem, lam, RunSettings(target=target)), 40_000
    exact = exact_drift(*described(*case))
    value, generations, change = drift_table(runs("events", *case, count, observe=("fitness",)))
    assert set(value) == set(exact.value)
    for each in set(value):
        visits, drift = exact.visits[exact.value == each], exact.drift[exact.value == each]
        for observed, expected in ((generations, visits.sum()), (change, visits @ drift)):
            by_run = np.pad(observed[value == each], (0, count - np.count_nonzero(value == each)))
            assert_mean(by_run, expected, by_run.std() * np.sign(expected))


@pytest.mark.parametrize(
    ("mutation", "problem", "lam"),
    [
        (StandardBit(0.1), RUGGED, 5),
        (KBit(1), jump(9, 2), None),
        (StandardBit(0.1), onemax(9), None),
        (StandardBit(0.1), LeadingOnes(9), None),
    ],
)
@pytest.mark.parametrize("budget", [1, 41, 43])
def test_every_whole_generation_within_the_budget_is_observed(mutation, problem, lam, budget, interpreter):
    case = mutation, problem, lam, RunSettings()
    rows = runs("events", *case, 40, budget, observe=("fitness",), until="budget")
    assert drift_table(rows)[1].sum() == 40 * ((budget - 1) // (lam or 1))
    assert np.array_equal(rows["runtime"], runs("events", *case, 40, budget, until="budget")["runtime"])


@pytest.mark.parametrize(
    ("problem", "changes", "observe", "reason"),
    [
        (onemax(8), {"noise": "gaussian", "noise_level": 1}, (), "noise"),
        (onemax(8), {}, ("diversity", "fitness"), "not diversity"),
        (LeadingOnes(8), {"start": "zeros"}, (), "uniform start"),
    ],
)
def test_a_refusal_names_the_other_engine(problem, changes, observe, reason):
    with pytest.raises(ValueError, match=f"{reason}.*engine=steps"):
        runs("events", KBit(1), problem, None, RunSettings(**changes), 1, observe=observe)
