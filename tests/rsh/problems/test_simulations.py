"""Problems with constraints or named variables, and what runs on them record."""

import math

import numpy as np
import pytest
from heuristics import problem_named, same_rows
from scipy.optimize import minimize

from rsh.algorithms.base import Algorithm, fit
from rsh.algorithms.cma_es import CMAES
from rsh.algorithms.direct import Direct
from rsh.algorithms.ego import EGO
from rsh.algorithms.kushner import Kushner
from rsh.algorithms.one_plus_one_es import OnePlusOneES
from rsh.algorithms.random_search import RandomSearch
from rsh.problems.objective import of_bits, of_box
from rsh.recording import history
from rsh.recording.rows import Status
from rsh.run_settings import DEFAULTS, RunSettings
from rsh.runner import Runner
from rsh.spaces import Box, NotApplicable

WITH_CONSTRAINTS = [RandomSearch, OnePlusOneES, CMAES, EGO]
VARIABLES = {
    "rate": {"real": [1e-4, 1], "log": True},
    "depth": {"integer": [1, 6]},
    "kind": {"choice": ["b", "a", None]},
    "width": {"real": [0.1, 0.5], "step": 0.1},
}
calls = []


def train(rate, depth, kind, width):
    return math.log10(100 * rate) ** 2 + (kind != "a") - depth - width, [depth - 4.5]


def watched_train(**values):
    calls.append(values)
    return train(**values)


def noisy_train(**values):
    value, (g,) = watched_train(**values)
    return value + np.random.normal(), [g + np.random.normal()]


def fits_in_memory(depth, width):
    return depth * width - 1.7


def runner(kind, problem, budget, settings=DEFAULTS, **rules):
    fit(algorithm := kind(), problem, settings)
    return Runner(algorithm, problem, "simulations", budget, settings=settings, trace="full", **rules)


def table(rows, n, n_constraints):
    return history.read(rows["history_numbers"], n, "noisy" in rows["note_name"], n_constraints)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("g24", [2.3, 3.1]),
        ("g6", [14.1, 0.85]),
        ("gomez3", [0.11, -0.62]),
        ("vessel", [0.78, 0.39, 40, 199]),
        ("spring", [0.052, 0.36, 11]),
    ],
)
def test_the_stated_optimum_is_a_local_one_and_no_sample_is_better(name, start):
    problem, scale = problem_named(name), np.abs(start)
    values, box = problem.definition.objective, problem.space
    found = minimize(
        lambda u: values(u * scale)[0] / abs(problem.optimum),
        start / scale,
        bounds=np.column_stack([box.lower, box.upper]) / scale[:, None],
        constraints={"type": "ineq", "fun": lambda u: -np.array(values(u * scale)[1:])},
        options={"ftol": 1e-14},
    )
    assert values(found.x * scale)[0] == pytest.approx(problem.optimum, rel=1e-8)
    sample = np.array(
        [values(x) for x in np.random.default_rng(0).uniform(box.lower, box.upper, (3000, box.n))]
    )
    assert (sample[(sample[:, 1:] <= 0).all(axis=1), 0] > problem.optimum).all()


@pytest.mark.parametrize("kind", WITH_CONSTRAINTS)
@pytest.mark.parametrize("settings", [DEFAULTS, RunSettings(noise="gaussian", noise_level=1)])
def test_only_feasible_points_are_progress(kind, settings):
    problem = problem_named("g24")
    rows = runner(kind, problem, 30, settings, until="budget", tolerance=0.3).run(0, 1)
    points, true, seen = table(rows, 2, 2)
    assert np.array_equal(true, [problem.definition.objective(x) for x in points]) and len(points) == 30
    assert np.array_equal(true[:, 1:], seen[:, 1:]) and (true[:, 0] != seen[:, 0]).all() == (
        settings != DEFAULTS
    )
    values = np.where((true[:, 1:] <= 0).all(axis=1), true[:, 0], np.inf)
    assert true[:, 0].min() < values.min()  # So it matters that infeasible points are passed over.
    improving = np.flatnonzero(values < np.minimum.accumulate([np.inf, *values])[:-1])
    assert np.array_equal(rows["trace_evaluations"], improving + 1)
    assert np.array_equal(rows["trace_value"], values[improving]) and rows["best"] == [values.min()]
    assert np.array_equal(rows["best_numbers"], points[values.argmin()])
    assert rows["runtime"] == [min(1 + np.flatnonzero(values <= 0.7 * problem.optimum), default=np.inf)]


@pytest.mark.parametrize("kind", WITH_CONSTRAINTS)
@pytest.mark.parametrize("maximize", [False, True])
def test_a_run_without_a_feasible_point_has_no_best_one(kind, maximize):
    problem = of_box(
        lambda x: (x[0], [1 + x[1]]), [[0, 1]] * 2, optimum=0.5, maximize=maximize, n_constraints=1
    )
    rows = runner(kind, problem, 10).run(0, 1)
    assert rows["status"] == [Status.BUDGET] and rows["best"] == [-np.inf if maximize else np.inf]
    assert not rows["trace_length"] and not rows["numbers_length"]


@pytest.mark.parametrize("kind", [OnePlusOneES, CMAES])
def test_the_violation_leads_to_a_feasible_region_that_chance_would_miss(kind):
    """Three uniform points in a million lie in the disc, and the values lead away from it."""
    problem = of_box(lambda x: (x[0], [np.hypot(*(x - 0.7)) - 1e-3]), [[0, 1]] * 2, n_constraints=1)
    assert np.isfinite(runner(kind, problem, 300).run(0, 3)["best"]).all()


@pytest.mark.parametrize("kind", WITH_CONSTRAINTS)
@pytest.mark.parametrize(
    "noise", [{}, {"noisy": True}, {"noisy": True, "true_objective": train}], ids=["none", "noisy", "true"]
)
def test_all_at_once_and_taken_up_again(kind, noise):
    def run(budget, **known):
        keys = {"variables": VARIABLES, "n_constraints": 1, "cheap_constraints": fits_in_memory} | noise
        problem = of_box(noisy_train if noise else watched_train, **keys)
        calls.clear()
        return runner(kind, problem, budget, RunSettings(samples=2 if noise else 1)).run(0, 1, **known)

    begun, whole = run(11), run(24)
    assert whole["status"] == [Status.BUDGET] and len(calls) == 24
    for values in calls:
        assert type(values["depth"]) is int and 1 <= values["depth"] <= 6 and 1e-4 <= values["rate"] <= 1
        assert values["width"] in (0.1, 0.2, 0.3, 0.4, 0.5) and values["depth"] * values["width"] <= 1.7
    numbers = [[v["depth"], ["b", "a", None].index(v["kind"]), v["rate"], v["width"]] for v in calls]
    assert np.array_equal(table(whole, 4, 1).points, numbers) and whole["best_numbers"].tolist() in numbers
    assert same_rows(run(24, known=begun["history_numbers"]), whole) and len(calls) == 13


def test_random_search_follows_each_variables_law():
    """False alarms: under 0.1%."""
    problem = of_box(watched_train, variables=VARIABLES, n_constraints=1)
    depth, kind, rate, _ = table(runner(RandomSearch, problem, 1200).run(0, 1), 4, 1).points.T
    assert np.abs(np.bincount(depth.astype(int))[1:] - 200).max() < 55
    assert np.abs(np.bincount(kind.astype(int)) - 400).max() < 70 and abs((rate < 1e-2).sum() - 600) < 70


@pytest.mark.parametrize("kind", [Direct, Kushner])
def test_methods_without_constraints_take_named_variables_alone(kind):
    problem = of_box(lambda depth: (depth - 7) ** 2, variables={"depth": {"integer": [1, 20]}}, optimum=0)
    assert runner(kind, problem, 60).run(0, 1)["best_numbers"] == [7]
    for keys in ({"n_constraints": 1}, {"cheap_constraints": lambda x: x[0]}):
        with pytest.raises(NotApplicable, match="does not handle constraints"):
            fit(kind(), of_box(lambda x: x[0], [[0, 1]], **keys))


def test_ego_ends_when_it_has_seen_a_whole_space():
    problem = of_box(lambda a, b: a * b, variables={"a": {"integer": [1, 3]}, "b": {"choice": [2, 5, 7]}})
    rows = runner(lambda: EGO(batch=4), problem, 50).run(0, 1)
    assert (rows["status"], rows["evaluations"], rows["best"]) == ([Status.STOPPED], [9], [2])


class Sampler(Algorithm):
    space, compares_parents = Box, False

    def search(self, run):
        x = run.problem.space.new()
        while run.going():
            run.start(x)
            calls.append(run.evaluate(x))


class CarefulSampler(Sampler):
    handles_constraints = True


class Counter(CarefulSampler):
    def search(self, run):
        run.count(0.0)


def test_a_users_algorithm_meets_constraints_only_if_it_says_so():
    problem = problem_named("g24")
    with pytest.raises(NotApplicable, match="handles_constraints = True"):
        fit(Sampler(), problem)
    with pytest.raises(NotApplicable, match=r"run\.count"):
        fit(Counter(), problem)
    calls.clear()
    true = table(runner(CarefulSampler, problem, 20).run(0, 1), 2, 2).true
    assert calls == np.where((true[:, 1:] <= 0).all(axis=1), -true[:, 0], -np.inf).tolist()


def test_keys_and_drawn_arguments_reach_the_functions_that_name_them():
    def draw(rng):
        return {"limit": rng.uniform(), "optimum": None}

    keys = {
        "variables": {"a": [0, 1]},
        "slope": -2,
        "draw": draw,
        "cheap_constraints": lambda a, limit: a - limit,
    }
    rows = runner(RandomSearch, of_box(lambda a, slope: slope * a, **keys), 200).run(0, 2)
    limits = [np.random.default_rng(instance).uniform() for instance in (1, 2)]
    assert (rows["best_numbers"] <= limits).all() and np.allclose(
        rows["best"], -2 * np.array(limits), rtol=0.05
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "needs `bounds` or `variables`"),
        ({"variables": {"a": [0, 1]}, "bounds": [[0, 1]]}, "not both"),
        ({"variables": {"a": {"choice": []}}}, "variable 'a': .*empty"),
        ({"variables": {"a": {"integer": [0, 1.5]}}}, "whole numbers"),
        ({"variables": {"a": {"real": [0, 1], "log": True}}}, "positive"),
        ({"variables": {"a": {"real": [0, 1], "logs": True}}}, "is no range"),
        ({"variables": {"a": ["u", "v", "w"]}}, "choice"),
        ({"variables": {"b": [0, 1]}}, "no parameter 'b'"),
        ({"variables": {"a": [0, 1]}, "a": 3}, "both a variable and a key"),
        ({"variables": {"a": [0, 1]}, "n_constraints": -1}, "whole number"),
        ({"variables": {"a": [0, 1]}, "objectives": 2}, "only one objective"),
    ],
)
def test_a_bad_file_is_refused(keys, message):
    with pytest.raises((ValueError, TypeError), match=message):
        of_box(lambda a: a, **keys)


def test_n_constraints_and_variables_stay_arguments_of_a_function_that_takes_them():
    problem = of_box(lambda x, n_constraints, variables: x[0], [[0, 1]], n_constraints=2, variables="all")
    assert not problem.is_simulation
    with pytest.raises(TypeError, match="only `of_box` takes constraints"):
        of_bits(lambda x: x[0], 3, n_constraints=1)


@pytest.mark.parametrize(
    ("objective", "keys", "message"),
    [
        (lambda x: (0.0, [0.0] * (1 + (x[0] > 0.5))), {"n_constraints": 1}, "1 constraint value"),
        (lambda x: (0.0, [np.random.normal()]), {"n_constraints": 1}, "noisy: true"),
        (lambda x: 0.0, {"cheap_constraints": lambda x: x[0] < 0.5}, "at most 0"),
        (lambda x: 0.0, {"cheap_constraints": lambda x: 1.0}, "met the cheap constraints"),
    ],
)
def test_a_bad_function_fails_its_run(objective, keys, message, monkeypatch):
    monkeypatch.setattr("rsh.model_based_run.MOST_REJECTIONS", 50)
    rows = runner(RandomSearch, of_box(objective, [[0, 1]], **keys), 20).run(0, 1)
    assert rows["status"] == [Status.FAILED] and message in rows["note_text"][-1]
