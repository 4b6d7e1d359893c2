"""Algorithms that change λ or their mutation during a run. For the false-alarm rate see `heuristics.ALARM`.

The compiled cases use functions of the number of ones, which share one loop. The rest is interpreted.
"""

import math

import numpy as np
import pytest
from heuristics import assert_same_law, build, interpreted, runner_for, runs
from literal_samples import literal_runtimes
from scipy import stats

from rsh.identify import describe_algorithm, describe_problem
from rsh.observable import offered
from rsh.recording.rows import DRIFT, Status
from rsh.spaces import NotApplicable
from rsh.theory.catalogue.remarks import published_remarks

COMMA = "one_comma_lambda_self_adjusting"
PRACTICAL = {"counting": "practical"}
OBSERVED = {
    "ollga_heavy_tailed": ("fitness", "lam", "rate"),
    COMMA: ("fitness", "lam"),
    "two_rate": ("fitness", "rate"),
    "success_rule": ("fitness", "rate"),
    "stagnation_detection": ("fitness", "rate"),
    "stagnation_detection_rls": ("fitness", "flips", "radius", "rate"),
}

CASES = [
    ("ollga", "jump", {"n": 5, "k": 2, "lam": 7, "mutation_rate": 0.6, "bias": 0.5}),
    ("ollga", "onemax", {"n": 8, "lam": 3, **PRACTICAL}),
    ("ollga", "plateau", {"n": 5, "k": 3, "lam": 2, "mutation_rate": 0.5, "bias": 0.1, **PRACTICAL}),
    ("ollga_self_adjusting", "onemax", {"n": 10, **PRACTICAL}),
    ("ollga_self_adjusting", "needle", {"n": 4, "lam_max": 2.4}),
    ("ollga_heavy_tailed", "onemax", {"n": 8, "beta": 1}),
    ("ollga_heavy_tailed", "onemax", {"n": 8, "beta": 0, "lam_max": 3.9, **PRACTICAL}),
    (COMMA, "onemax", {"n": 8, "s": 3, "factor": 2}),
    (COMMA, "cliff", {"n": 6, "k": 2, "lam_max": 3.2}),
    ("two_rate", "onemax", {"n": 14, "lam": 3}),
    ("success_rule", "onemax", {"n": 8}),
    ("success_rule", "plateau", {"n": 5, "k": 3, "rate": 0.01, "s": 0.3, "factor": 2}),
    ("stagnation_detection", "jump", {"n": 5, "k": 3, "patience": 1}),
    ("stagnation_detection", "plateau", {"n": 6, "k": 3, "patience": 1}),
    ("stagnation_detection_rls", "trap", {"n": 5, "patience": 2}),
    ("stagnation_detection_rls", "plateau", {"n": 6, "k": 3, "patience": 2}),
]


@pytest.mark.parametrize(("algorithm", "problem", "values"), CASES, ids=str)
def test_runtimes_follow_the_literal_version(algorithm, problem, values):
    rows = runs(algorithm, problem, 20_000, settings={"budget": 100_000}, **values)
    assert_same_law(rows["runtime"], literal_runtimes(algorithm, problem, values))


@pytest.mark.parametrize(
    ("algorithm", "problem", "values", "mean", "error"),
    [
        (COMMA, "onemax", {"n": 100}, 1437, 4),
        ("stagnation_detection", "jump", {"n": 40, "k": 3}, 47_800, 1350),
        ("ollga", "onemax", {"n": 1024, "lam": 8, **PRACTICAL}, 8478, 85),
        ("ollga_self_adjusting", "onemax", {"n": 1024, **PRACTICAL}, 6589, 43),
        ("ollga_self_adjusting", "onemax", {"n": 1024, "lam_max": "2*ln(n+1)", **PRACTICAL}, 6722, 43),
    ],
    ids=str,
)
def test_means_agree_with_other_programs(algorithm, problem, values, mean, error):
    """Separate literal simulations, and Buzdalov's. Four standard errors give false alarms below 10^−4."""
    runtimes = runs(algorithm, problem, 1000, **values)["runtime"]
    assert abs(runtimes.mean() - mean) < 4 * math.hypot(error, stats.sem(runtimes))


def test_the_success_rule_nears_the_best_rates_on_leadingones():
    """They give e n²/4 = 0.680 n², and the best fixed rate 0.772 n². The standard error is 0.004 n²."""
    runtimes = runs("success_rule", "leadingones", 200, n=300, s="e-1", factor=1.05)["runtime"]
    assert runtimes.mean() / 300**2 == pytest.approx(math.e / 4, abs=0.02)


def course(algorithm, problem, name, budget, **values):
    """What one interpreted run reports under this name, in order."""
    runner, reported = interpreted(runner_for(*build(algorithm, problem, **values), budget=budget)), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rsh.run.Run.observe", lambda _, key, value: key == name and reported.append(value))
        runner.run(0, 1)
    return reported


def test_without_success_the_rls_form_goes_through_its_radii():
    flips = course("stagnation_detection_rls", "needle", "flips", 40, n=40, patience=1)
    assert flips[:10] == [1, 2, 1, 3, 2, 1, 4, 3, 2, 1]
    flips = course("stagnation_detection_rls", "jump", "flips", 100, n=12, k=6, start=6, patience=2)
    assert flips[:65] == [1] * 9 + [2] * 46 + [1] * 9 + [3]  # 12 ln 2 = 8.3 and 66 ln 2 = 45.7


def test_without_success_the_rate_rises_after_the_threshold():
    rates = course("stagnation_detection", "jump", "rate", 200, n=16, k=8, start=8, patience=2)
    failures = math.floor(16 * (16 / 15) ** 15 * math.log(math.e * 16 * 2)) + 1
    assert rates[: failures + 1] == [1 / 16] * failures + [2 / 16]


def test_thresholds_beyond_the_range_of_floats_are_never_nan():
    assert build("stagnation_detection_rls", "onemax", n=5000)[0].threshold(2500) == math.inf
    assert build("stagnation_detection_rls", "onemax", n=5000, patience=1)[0].threshold(2500) == 0


def test_a_failure_at_the_cap_resets_lam():
    assert course(COMMA, "needle", "lam", 13, n=40, factor=2, lam_max=5) == [1, 2, 4, 5, 1]


def test_a_lam_of_one_and_a_half_is_rounded_up_despite_rounding_errors():
    runner = interpreted(runner_for(*build(COMMA, "needle", n=40, s=2), budget=5))
    assert runner.run(0, 1)["generations"] == [3]  # of sizes 1, 1 and 2


@pytest.mark.parametrize("ties", ["offspring", "parent"])
def test_for_the_success_rule_a_tie_is_a_success_whoever_stays(ties):
    rates = course("success_rule", "needle", "rate", 5, n=64, s=1, factor=4, ties=ties)
    assert rates == [1 / 64, 1 / 16, 1 / 4, 1 / 2, 1 / 2]


def test_the_success_rule_sees_the_exact_order_of_binval():
    """Were it to go by the leading ones alone, most failures would pass for ties and keep the rate high."""
    rows = interpreted(runner_for(*build("success_rule", "binval", n=7))).run(0, 400)
    assert_same_law(rows["runtime"], literal_runtimes("success_rule", "binval", {"n": 7}))


def test_the_two_rate_ea_breaks_ties_between_its_halves_uniformly():
    """On a plateau r then rises as often as it falls. If the first half won, it would fall 3 times in 4."""
    rates = np.array(course("two_rate", "needle", "rate", 4001, n=64, lam=2))
    is_free = (rates[:-1] > 2 / 64) & (rates[:-1] < 0.25)
    rises = np.diff(rates)[is_free] > 0
    assert set(rates * 64) == {2, 4, 8, 16}
    assert stats.binomtest(int(rises.sum()), len(rises)).pvalue > 1e-5


@pytest.mark.parametrize(
    ("algorithm", "values"),
    [
        (COMMA, {"s": 1e-9}),
        (COMMA, {"factor": 1e300}),
        ("success_rule", {"s": 1e9}),
        ("ollga", {"lam": 2, "mutation_rate": 1e-300, "bias": 1e-300, **PRACTICAL}),
        ("ollga", {"lam": 2, "mutation_rate": 1, "bias": 1, **PRACTICAL}),
        ("ollga_heavy_tailed", {"beta": 1e9}),
        ("stagnation_detection_rls", {"patience": 1}),
    ],
    ids=str,
)
def test_extreme_values_end_at_the_budget(algorithm, values):
    rows = runs(algorithm, "needle", 3, settings={"budget": 5000}, n=50, **values)
    assert (rows["status"] == Status.BUDGET).all() and (rows["evaluations"] == 5000).all()


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("algorithm", OBSERVED)
def test_tiny_sizes_are_solved(algorithm, n):
    assert (runs(algorithm, "onemax", 50, n=n, lam=2)["status"] == Status.SOLVED).all()


@pytest.mark.parametrize("problem", ["onemax", "binval", "dynamic_binval"])
@pytest.mark.parametrize(("algorithm", "names"), OBSERVED.items())
def test_under_noise_every_generation_is_observed(algorithm, names, problem):
    pair = build(algorithm, problem, n=6, lam=3, start="zeros", noise="one_bit", noise_level=0.2)
    assert offered(*pair) == names
    rows = interpreted(runner_for(*pair, observe=names)).run(0, 3)
    assert (rows["best"] == 6).all() and (rows["evaluations"] > 2 * rows["generations"]).all()
    for index in range(len(names)):
        entries = (rows["observed_quantity"] == index) & (rows["observed_table"] == DRIFT)
        assert rows["observed_count"][entries].sum() == rows["generations"].sum()


@pytest.mark.parametrize(
    ("algorithm", "values", "reason"),
    [
        ("ollga", {"lam": 2, "mutation_rate": "10/n"}, "mutation_rate = 1.11111 lies outside"),
        ("two_rate", {"lam": 1}, "lam ≥ 2"),
        (COMMA, {"ties": "parent"}, "needs plus selection"),
    ],
)
def test_senseless_values_are_not_applicable(algorithm, values, reason):
    with pytest.raises(NotApplicable, match=reason):
        build(algorithm, "onemax", n=9, **values)


@pytest.mark.parametrize(
    ("values", "is_proven"),
    [({}, True), ({"lam_max": "none"}, True), ({"lam_max": 3}, False), (PRACTICAL, False)],
)
def test_the_linear_runtime_is_claimed_only_where_it_is_proven(values, is_proven):
    algorithm, problem = build("ollga_self_adjusting", "onemax", n=50, **values)
    described = describe_algorithm(algorithm)
    texts = published_remarks(described, describe_problem(problem), None) if described else []
    assert any("linear" in text for text in texts) == is_proven
