"""Noise, starts, targets, ties and generations. For the false-alarm rate see `heuristics.ALARM`.

Few combinations are compiled: most differences between the cases are values, not types.
"""

import numpy as np
import pytest
from heuristics import (
    assert_follows,
    assert_same_law,
    best_points,
    build,
    interpreted,
    problem_named,
    runner_for,
    runs,
    same_rows,
    spelled,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from literal_samples import literal_runtimes
from scipy import stats

from rsh import bits
from rsh.algorithms.base import fit
from rsh.comparison import compare_digits
from rsh.noise import Noise
from rsh.recording.counter import EvaluationCounter
from rsh.recording.rows import Rows, Status
from rsh.rng import stream_key
from rsh.run_settings import RunSettings
from rsh.runner import Runner
from rsh.spaces import NotApplicable


def noise(kind, level, **others):
    return {"noise": kind, "noise_level": level, **others}


def assert_mean(sample, mean):
    """Four standard errors give false alarms below 10^−4."""
    assert abs(sample.mean() - mean) < 4 * stats.sem(sample)


@pytest.mark.parametrize(("level", "count", "mean"), [(0.01, 5000, 2767.272), (0.1, 200, 272_914.6)])
def test_the_one_plus_one_ea_under_one_bit_noise_has_the_chains_mean(level, count, mean):
    rows = runs("one_plus_one", "onemax", count, n=100, **noise("one_bit", level))
    assert_mean(rows["runtime"], mean)
    assert np.array_equal(rows["runtime"], 1 + 2 * rows["generations"])


def test_the_two_plus_one_ga_is_slower_on_plateaus_with_uniform_ties():
    """The mean and its standard error come from a separate literal simulation. By default it is 3,072."""
    runtimes = runs("ga_uniform", "royal_road", 1000, n=60, k=5, mu=2, lam=1, ties="uniform")["runtime"]
    assert abs(runtimes.mean() - 3617) < 4 * np.hypot(37, stats.sem(runtimes))


PLATEAU = {"n": 5, "k": 3}
CASES = [
    ("one_plus_one", "onemax", {"n": 5}, noise("one_bit", 0.8)),
    ("one_plus_one", "onemax", {"n": 5}, noise("one_bit", 0.3, reevaluate="never")),
    ("one_plus_one", "leadingones", {"n": 4}, noise("bitwise", 0.25, samples=2)),
    ("one_plus_one", "plateau", PLATEAU, {"ties": "uniform", "start": 3}),
    ("one_plus_one", "plateau", PLATEAU, {"ties": "parent", "start": 2}),
    ("one_plus_one", "plateau", PLATEAU, {"ties": "duplicates_first", "start": "zeros"}),
    ("fast_one_plus_one", "onemax", {"n": 6, "beta": 0.5}, noise("gaussian", 3, samples=3)),
    ("mu_plus_lambda", "onemax", {"n": 5, "mu": 3, "lam": 2}, noise("bitwise", 0.2)),
    ("mu_plus_lambda", "onemax", {"n": 5, "mu": 2, "lam": 3}, noise("bitwise", 0.1, reevaluate="never")),
    ("mu_plus_lambda", "binval", {"n": 5, "mu": 2, "lam": 3}, noise("one_bit", 0.7, ties="uniform")),
    ("mu_plus_lambda", "needle", {"n": 3, "mu": 1, "lam": 3, "rate": 0.1}, {"ties": "uniform", "start": 3}),
    ("mu_plus_lambda", "plateau", PLATEAU | {"mu": 3, "lam": 4}, {"ties": "uniform", "start": 3}),
    ("mu_plus_lambda", "plateau", PLATEAU | {"mu": 3, "lam": 4}, {"ties": "parent", "start": 4}),
    ("ga_uniform", "jump", {"n": 6, "k": 2, "mu": 3, "lam": 1}, {"ties": "duplicates_first"}),
    ("ga_uniform", "jump", {"n": 6, "k": 2, "mu": 4, "lam": 3}, {"ties": "duplicates_first"}),
    ("ollga", "binval", {"n": 6, "lam": 2}, noise("gaussian", 6)),
]


@pytest.mark.parametrize(("algorithm", "problem", "values", "chosen"), CASES, ids=str)
def test_runtimes_follow_the_literal_version(algorithm, problem, values, chosen):
    rows = runs(algorithm, problem, 20_000, settings={"budget": 100_000}, **values, **chosen)
    assert_same_law(rows["runtime"], literal_runtimes(algorithm, problem, values | chosen))


ON_BITS = [
    "one_plus_one",
    "fast_one_plus_one",
    "mu_plus_lambda",
    "mu_comma_lambda",
    "ga_uniform",
    "ollga",
    "cga",
    "umda",
]
NOISY_PAIRS = [
    *((name, "linear", noise("one_bit", 0.5)) for name in ON_BITS),
    *((name, "binval", noise("bitwise", 0.1, samples=2)) for name in ON_BITS),
    ("random_search", "onemax", noise("gaussian", 5, samples=3)),
    ("one_plus_one_swap", "sorting", noise("gaussian", 2)),
    ("one_plus_one_es", "sphere", noise("gaussian", 20, samples=2)),
    ("direct", "sphere", noise("gaussian", 20, samples=2)),
]


@pytest.mark.parametrize(("algorithm", "problem", "chosen"), NOISY_PAIRS, ids=str)
@np.errstate(over="ignore")
def test_results_under_noise_are_true_and_repeatable_and_a_budget_cuts_them_short(algorithm, problem, chosen):
    def runner(budget):
        parts = build(algorithm, problem, n=5, mu=2, lam=3, **chosen)
        return interpreted(runner_for(*parts, budget=budget, trace="full"))

    made = runner(41)
    rows, short = made.run(0, 4), runner(18).run(0, 4)
    values = [made.problem.value(made.problem.state(x)) for x in best_points(rows, made.problem)]
    assert values == rows["best"].tolist() == [trace[-1] for trace in rows.split("trace_value")]
    assert np.array_equal(rows["status"] == Status.SOLVED, abs(rows["best"] - rows["run_optimum"]) <= 0.01)
    assert np.array_equal(rows["evaluations"], np.minimum(rows["runtime"], 41))
    assert np.array_equal(short["evaluations"], np.minimum(rows["runtime"], 18))
    assert np.array_equal(short["trace_value"], rows["trace_value"][rows["trace_evaluations"] <= 18])
    assert same_rows(rows, Rows.concat([made.run(i, i + 1) for i in range(4)]))


@pytest.mark.parametrize(
    ("algorithm", "problem", "first", "each", "again"),
    [
        ("rls", "needle", 1, 1, 1),
        ("mu_plus_lambda", "needle", 2, 3, 2),
        ("mu_comma_lambda", "needle", 2, 3, 0),
        ("ollga", "needle", 1, 6, 1),
        ("cga", "needle", 2, 2, 0),
        ("umda", "needle", 3, 3, 0),
        ("random_search", "needle", 1, 1, 0),
        ("one_plus_one_swap", "sorting", 1, 1, 1),
        ("one_plus_one_es", "sphere", 1, 1, 1),
    ],
)
def test_generations_are_those_begun_after_the_initial_one(algorithm, problem, first, each, again):
    gaussian = noise("gaussian", 1, samples=2)
    for chosen, initial, cost in [
        ({}, first, each),
        (gaussian, 2 * first, 2 * (each + again)),
        (gaussian | {"reevaluate": "never"}, 2 * first, 2 * each),
    ]:
        parts = build(algorithm, problem, n=40, mu=2, lam=3, **chosen)
        for budget, begun in [(1, 0), (initial, 0), (initial + 2 * cost, 2), (initial + 2 * cost + 1, 3)]:
            assert interpreted(runner_for(*parts, budget=budget)).run(0, 1)["generations"] == [begun]


def test_a_model_based_algorithm_marks_no_generations():
    assert np.isnan(runs("kushner", "forrester", 1, settings={"budget": 5})["generations"]).all()


@settings(max_examples=100, deadline=None, derandomize=True)
@given(number=st.integers(0, 2**130 - 1), position=st.integers(0, 129), seed=st.integers(0, 99))
@np.errstate(over="ignore")
def test_noisy_values_of_binval_compare_as_exact_sums_do(number, position, seed):
    problem = problem_named("binval", n=130)
    made = Noise(problem, RunSettings(noise="one_bit", noise_level=0.5, samples=3))
    made.begin(stream_key("test"), seed)
    counter, sums, digits = EvaluationCounter(100, np.zeros(1, np.int64)), [], []
    counter.begin()
    for value in (number, number ^ (1 << position)):
        x, before = bits.pack([int(bit) for bit in f"{value:0130b}"]), made.rng.take()
        counts = (made.mutation.mutate(x, made.rng, made.flips) for _ in range(3))
        sums.append(sum(value ^ (count << (129 - int(made.flips[0]))) for count in counts))
        made.rng.put(before)
        made.measure(problem, x, problem.state(x), counter)
        digits.append(made.digits.copy())
    assert compare_digits(*digits) == (sums[0] > sums[1]) - (sums[0] < sums[1])


def test_each_initial_individual_has_its_zeros_at_uniform_positions():
    rows = runs("one_plus_one", "plateau", 6000, settings={"budget": 1}, n=4, k=1, start=2, ties="uniform")
    assert_follows(rows["best_bits"], [(number.bit_count() == 2) / 6 for number in range(16)])
    algorithm, problem = build("mu_plus_lambda", "onemax", n=70, mu=5, lam=1, start=60)
    interpreted(runner_for(algorithm, problem, budget=5)).run(0, 1)
    strings = [spelled(algorithm.population.genomes[row], 70) for row in algorithm.population.parents]
    assert [sum(x) for x in strings] == [10] * 5 and len(set(map(tuple, strings))) == 5


def test_a_target_ends_the_run_where_it_is_first_reached():
    parts = build("one_plus_one", "onemax", n=50, target=40.5)
    rows = runner_for(*parts).run(0, 20)
    whole = Runner(*build("one_plus_one", "onemax", n=50), "test", trace="full").run(0, 20)
    traces = zip(whole.split("trace_evaluations"), whole.split("trace_value"), strict=True)
    assert rows["runtime"].tolist() == [times[values >= 41][0] for times, values in traces]
    assert (rows["status"] == Status.SOLVED).all() and (rows["run_optimum"] == 50).all()


@pytest.mark.parametrize(
    ("algorithm", "problem", "chosen", "reason"),
    [
        ("rls", "onemax", {"start": 10}, "exceeds n = 9"),
        ("rls", "onemax", {"target": 9.5}, "beyond the optimum"),
        ("one_plus_one_es", "sphere", {"target": -1}, "beyond the optimum"),
        ("one_plus_one_es", "sphere", noise("one_bit", 0.1), "needs bit strings, not boxes"),
        ("one_plus_one_swap", "sorting", {"start": "zeros"}, "needs bit strings, not permutations"),
        ("cga", "onemax", {"start": "zeros"}, "needs initial points"),
        ("random_search", "onemax", {"start": 3}, "needs initial points"),
        ("mu_comma_lambda", "onemax", {"ties": "uniform"}, "needs plus selection"),
        ("umda", "onemax", {"ties": "parent"}, "needs plus selection"),
    ],
)
def test_senseless_settings_are_not_applicable(algorithm, problem, chosen, reason):
    with pytest.raises(NotApplicable, match=reason):
        fit(*build(algorithm, problem, n=9, mu=2, lam=3), RunSettings(**chosen))


def test_a_runner_refuses_settings_that_the_algorithm_was_not_fitted_for():
    with pytest.raises(ValueError, match="other settings"):
        Runner(*build("rls", "onemax", n=9), settings=RunSettings(ties="parent"))
