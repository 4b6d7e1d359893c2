"""Users' functions that return several values, and users' own algorithms for them."""

import logging

import moocore
import numpy as np
import pytest
from heuristics import build, runner_for, same_rows
from multiobjective_helpers import as_set, interpreted, last_strings, last_vectors

from rsh.algorithms.base import MultiObjectiveAlgorithm, fit
from rsh.algorithms.nsga import NSGA2, NSGA3
from rsh.algorithms.semo import SEMO
from rsh.algorithms.sms_emoa import SMSEMOA
from rsh.bits import copy, toggle
from rsh.observable import offered
from rsh.operators.mutation import StandardBit
from rsh.pareto.vectors import dominates, weakly_dominates
from rsh.problems.objective import Objective, of_bits, of_box
from rsh.recording.rows import Status
from rsh.run_settings import DEFAULTS, RunSettings
from rsh.spaces import Box

N = 6
WEIGHTS = np.random.default_rng(1).random((3, N))
ALGORITHMS = {
    "gsemo": lambda: SEMO(StandardBit(1 / N)),
    "nsga2": lambda: NSGA2(8, StandardBit(1 / N)),
    "nsga3": lambda: NSGA3(8, StandardBit(1 / N)),
    "sms_emoa": lambda: SMSEMOA(8, StandardBit(1 / N)),
}


def zeros_and_ones(x):
    return len(x) - x.sum(), x.sum()


def tenths(x):
    return sum([0.1 * bit for bit in x]), float(x.sum())


def tenths_front(n):
    return [(u / 10, u) for u in range(n + 1)]


def profits_and_weight(x):
    return (WEIGHTS * x).sum(axis=1)


def runs_on(algorithm, problem, count=2, settings=DEFAULTS, make=interpreted, **options):
    algorithm = ALGORITHMS[algorithm]() if isinstance(algorithm, str) else algorithm
    fit(algorithm, problem, settings)
    return make(algorithm, problem, **{"budget": 150, "trace": "full"} | options).run(0, count)


@pytest.mark.parametrize("algorithm", ["gsemo", "nsga2", "sms_emoa"])
@pytest.mark.parametrize("known", [{"front_size": N + 1}, {"front": [[N - u, u] for u in range(N + 1)]}])
def test_oneminmax_as_a_function_gives_the_runs_of_the_built_in_one(algorithm, known):
    problem = of_bits(zeros_and_ones, N, objectives=2, reference=-1, **known)
    built_in = build("gsemo", "oneminmax", n=N)[1]
    assert same_rows(runs_on(algorithm, problem), runs_on(algorithm, built_in))


@pytest.mark.parametrize("algorithm", ["gsemo", "nsga3", "sms_emoa"])
@pytest.mark.usefixtures("interpreted_objectives")
def test_a_front_of_real_values_is_covered_in_spite_of_rounding(algorithm):
    problem = of_bits(tenths, N, maximize=[False, True], objectives=2, front=tenths_front)
    rows = runs_on(algorithm, problem, count=1, budget=5000)
    assert rows["status"][0] == Status.SOLVED and rows["best"][0] == N + 1
    assert as_set(last_vectors(rows, 2)[0].round(9)) == set(tenths_front(N))
    assert "hypervolume" not in offered(build("gsemo", "lotz", n=2)[0], problem)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_without_a_front_the_best_value_is_the_hypervolume(algorithm):
    maximize, reference = [True, True, False], [0, 0, N]
    problem = of_bits(profits_and_weight, N, maximize=maximize, objectives=3, reference=reference)
    make = runner_for if algorithm == "sms_emoa" else interpreted
    volumes = []
    for budget in (8, 16, 24, 32, 40):
        rows = runs_on(algorithm, problem, count=1, make=make, budget=budget)
        (vectors,), (strings,) = last_vectors(rows, 3), last_strings(rows, N)
        assert np.allclose(vectors, [profits_and_weight(x) for x in strings])
        volumes.append(moocore.hypervolume(vectors, reference, maximise=maximize))
    assert rows["best"][0] == pytest.approx(max(volumes)) and rows["status"][0] == Status.BUDGET
    reaching = runs_on(
        algorithm, problem, count=1, settings=RunSettings(target=volumes[0] * 0.999), make=make
    )
    assert reaching["runtime"][0] <= 8


def infeasible_beyond_three(x):
    return (float(x.sum()) if x.sum() <= 3 else -np.inf), -float(x.sum())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.usefixtures("interpreted_objectives")
def test_a_value_may_be_infinitely_bad(algorithm):
    problem = of_bits(infeasible_beyond_three, N, objectives=2, front=[[u, -u] for u in range(4)])
    assert (runs_on(algorithm, problem, budget=3000)["status"] == Status.SOLVED).all()


def draw_scale(rng):
    scale = float(rng.integers(2, 100))
    return {"scale": scale, "reference": -scale}


def scaled(x, scale):
    return scale * x.sum(), scale * (len(x) - x.sum())


def scaled_front(n, scale):
    return [(scale * u, scale * (n - u)) for u in range(n + 1)]


def test_each_run_meets_its_own_instance_with_its_own_front():
    problem = of_bits(scaled, N, objectives=2, draw=draw_scale, front=scaled_front)
    rows = runs_on("sms_emoa", problem, count=3, budget=5000)
    assert (rows["status"] == Status.SOLVED).all()
    for run, vectors in enumerate(last_vectors(rows, 2)):
        assert as_set(vectors) == set(scaled_front(N, draw_scale(np.random.default_rng(run + 1))["scale"]))


def blurred(x):
    return len(x) - x.sum() + np.random.normal(), x.sum() + np.random.normal()


def test_a_noisy_function_is_judged_by_its_true_values():
    problem = of_bits(blurred, N, objectives=2, noisy=True, true_objective=zeros_and_ones, front_size=N + 1)
    rows = runs_on("nsga2", problem)
    assert (np.concatenate(last_vectors(rows, 2)).sum(axis=1) == N).all()
    assert (rows["generations"] <= 9).all()  # Parents are evaluated again.
    unknown = runs_on("nsga2", of_bits(blurred, N, objectives=2, noisy=True, reference=-5))
    assert (unknown["status"] == Status.BUDGET).all() and (unknown["population_vectors"] % 1).all()


@pytest.mark.parametrize(
    ("function", "keys", "message"),
    [
        (zeros_and_ones, {"objectives": 3, "reference": 0}, "must return 3 real numbers"),
        (lambda x: 1.0, {"reference": 0}, "must return 2 real numbers"),
        (lambda x: (1.0, np.nan), {"reference": 0}, "NaN"),
        (lambda x: (1.0, np.inf), {"reference": 0}, "infinitely good"),
        (blurred, {"reference": 0}, "noisy: true"),
        (zeros_and_ones, {"front_size": 3}, "but front_size is 3"),
        (zeros_and_ones, {"front": [[0, N], [N, 0]]}, "No vector of the problem's stated front"),
    ],
)
def test_a_run_that_cannot_be_trusted_fails_with_the_reason(function, keys, message):
    rows = runs_on("gsemo", of_bits(function, N, **{"objectives": 2} | keys), count=1, until="budget")
    assert rows["status"][0] == Status.FAILED and message in rows["note_text"][0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "needs `front` or `front_size`, or else a `reference`"),
        ({"objectives": 1, "reference": 0}, "at least 2"),
        ({"reference": [0, 0, 0]}, "a list of 2"),
        ({"front": [[1, 2, 3]]}, "each of 2 finite numbers"),
        ({"front": [[0, 1], [1, 1]]}, "dominates"),
        ({"front": [[0, 1]], "front_size": 2}, "front has 1 different"),
        ({"front": lambda size: []}, "may take, by name"),
        ({"front_size": "n+1"}, "write a formula"),
        ({"front_size": 10**9}, "too large for memory"),
        ({"front_size": 2, "optimum": 3}, "has no `optimum`"),
        ({"front_size": 2, "maximize": [True]}, "a list of 2"),
        ({"front_size": 2, "noisy": True}, "true_objective"),
    ],
)
def test_a_wrong_definition_is_refused(keys, message):
    with pytest.raises((TypeError, ValueError), match=message):
        of_bits(zeros_and_ones, N, **{"objectives": 2} | keys)


def test_a_function_of_one_value_may_have_an_argument_named_objectives():
    assert type(of_bits(lambda x, objectives: x.sum() * objectives, N, objectives=3)) is Objective


class PlainSEMO(MultiObjectiveAlgorithm):
    """SEMO without the parts for populations, by `run.evaluate` and `run.hold` alone."""

    def prepare(self, problem):
        self.points = np.array([problem.space.new() for _ in range(1000)])
        self.fitness = np.zeros((1000, problem.objectives))

    def search(self, run):
        points, fitness, size = self.points, self.fitness, 1
        run.start(points[0])
        run.evaluate(points[0], fitness[0])
        run.hold(points[:1], fitness[:1])
        while run.next_generation():
            copy(points[run.rng.below(size)], points[size])
            toggle(points[size], run.rng.below(run.problem.n), True)
            run.evaluate(points[size], fitness[size])
            is_dominated = False
            for i in range(size):
                is_dominated |= dominates(fitness[i], fitness[size])
            if not is_dominated:
                kept = 0
                for i in range(size + 1):
                    if i == size or not weakly_dominates(fitness[size], fitness[i]):
                        copy(points[i], points[kept])
                        copy(fitness[i], fitness[kept])
                        kept += 1
                size = kept
            run.hold(points[:size], fitness[:size])


def test_a_users_algorithm_needs_only_evaluate_and_hold(caplog):
    with caplog.at_level(logging.WARNING):
        rows = runs_on(PlainSEMO(), build("semo", "lotz", n=N)[1], count=3, make=runner_for, budget=10**4)
    assert (rows["status"] == Status.SOLVED).all() and np.array_equal(
        rows["runtime"], rows["generations"] + 1
    )
    assert all(as_set(each) == {(u, N - u) for u in range(N + 1)} for each in last_vectors(rows, 2))
    assert "PlainSEMO" not in caplog.text


@pytest.mark.usefixtures("interpreted_objectives")
def test_the_hypervolume_follows_the_population_of_a_users_algorithm():
    problem = of_bits(profits_and_weight, N, maximize=[True, False, False], objectives=3, reference=[0, N, N])
    rows = runs_on(PlainSEMO(), problem, count=1)
    expected = moocore.hypervolume(last_vectors(rows, 3)[0], [0, N, N], maximise=[True, False, False])
    assert rows["best"][0] == pytest.approx(expected)


def test_under_noise_a_users_algorithm_is_judged_by_true_vectors():
    settings = RunSettings(noise="gaussian", noise_level=0.3, reevaluate="never")
    rows = runs_on(PlainSEMO(), build("semo", "oneminmax", n=N)[1], settings=settings, budget=50)
    assert (np.concatenate(last_vectors(rows, 2)).sum(axis=1) == N).all()


class Sampling(MultiObjectiveAlgorithm):
    space = Box

    def __init__(self, holds):
        self.holds = holds

    def search(self, run):
        points, fitness = np.zeros((5, 1)), np.zeros((5, 2))
        for x, vector in zip(points, fitness, strict=True):
            run.start(x)
            run.evaluate(x, vector)
        if self.holds:
            run.hold(points, fitness)


@pytest.mark.usefixtures("interpreted_objectives")
def test_a_box_is_minimised_and_an_algorithm_must_name_its_population():
    problem = of_box(lambda x: (x[0] ** 2, (x[0] - 2) ** 2), [[0, 2]], objectives=2, reference=[4, 4])
    rows = runs_on(Sampling(holds=True), problem, count=1)
    x, (vectors,) = rows["best_numbers"], last_vectors(rows, 2)
    assert np.allclose(vectors, np.column_stack([x**2, (x - 2) ** 2]))
    assert rows["best"][0] == pytest.approx(moocore.hypervolume(vectors, [4, 4]))
    assert "run.hold" in runs_on(Sampling(holds=False), problem, count=1)["note_text"][0]
