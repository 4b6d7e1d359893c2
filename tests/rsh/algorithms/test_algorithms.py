"""Runtime distributions against exact values and literal versions. For the false-alarm rate see `ALARM`."""

import csv
import math

import literal
import numpy as np
import pytest
from heuristics import assert_follows, assert_moments, assert_same_law, build, runs
from literal_samples import literal_runtimes, sample
from scipy import stats
from support import DATA

from rsh.runner import Runner
from rsh.spaces import NotApplicable

NAMES = {
    "(1+1) EA": "one_plus_one",
    "RLS": "rls",
    "(1+lambda) EA": "mu_plus_lambda",
    "(1,lambda) EA": "mu_comma_lambda",
    "fast (1+1) EA": "fast_one_plus_one",
}
with open(DATA / "reference_runtimes.csv") as file:
    REFERENCES = [row for row in csv.DictReader(file) if float(row["expected_evaluations"]) < 21_000]


@pytest.mark.parametrize("row", REFERENCES, ids=lambda row: " ".join(list(row.values())[:4]))
def test_mean_and_spread_are_the_exact_ones(row):
    values = dict(pair.split("=") for pair in row["params"].replace("lambda", "lam").split(";") if pair)
    mean, std = float(row["expected_evaluations"]), float(row["std_evaluations"])
    count = int(np.clip(3e6 / mean, 1500, 50_000))
    names = NAMES[row["algorithm"]], row["problem"].lower()
    rows = runs(*names, count, settings={"trace": "none"}, n=row["n"], mu=1, **values)
    assert_moments(rows["runtime"], mean, std)


def test_the_population_loop_with_one_parent_and_one_child_is_the_one_plus_one_ea():
    rows = runs("mu_plus_lambda", "needle", 50_000, n=5, mu=1, lam=1)
    assert_moments(rows["runtime"], 48.7089037818, 48.8656154748)


@pytest.mark.parametrize(("problem", "n", "chance"), [("onemax", 3, 1 / 8), ("sorting", 4, 1 / 24)])
def test_random_search_is_geometric(problem, n, chance):
    rows = runs("random_search", problem, 50_000, n=n)
    assert_moments(rows["runtime"], 1 / chance, math.sqrt(1 - chance) / chance)


def test_random_search_in_a_box_is_geometric():
    chance = math.pi * 2 / 100  # a disc of radius √2 in a square of side 10
    rows = runs("random_search", "sphere", 50_000, settings={"tolerance": 2}, n=2)
    assert_moments(rows["runtime"], 1 / chance, math.sqrt(1 - chance) / chance)


@pytest.mark.parametrize("algorithm", ["mu_plus_lambda", "mu_comma_lambda", "ga_uniform", "umda"])
def test_the_first_individuals_count_one_by_one(algorithm):
    rows = runs(algorithm, "onemax", 20_000, settings={"budget": 6}, n=2, mu=8, lam=8)
    outcomes = np.minimum(rows["runtime"], 7).astype(int) - 1
    assert_follows(outcomes, [0.25 * 0.75**t for t in range(6)] + [0.75**6])


# Small sizes show a miscount, plateaus show how ties go, and BinVal shows whether its finer order is used.
CASES = [
    ("one_plus_one", "binval", {"n": 7}),
    ("one_plus_one_resampling", "plateau", {"n": 5, "k": 3}),
    ("one_plus_one_shift", "plateau", {"n": 5, "k": 3}),
    ("rls", "needle", {"n": 4, "flips": 3}),
    ("fast_one_plus_one", "onemax", {"n": 12, "beta": 0.5}),
    ("mu_plus_lambda", "onemax", {"n": 7, "mu": 4, "lam": 1}),
    ("mu_plus_lambda", "needle", {"n": 4, "mu": 3, "lam": 2, "rate": 0.15}),
    ("mu_plus_lambda", "plateau", {"n": 6, "k": 3, "mu": 3, "lam": 7}),
    ("mu_plus_lambda", "binval", {"n": 7, "mu": 3, "lam": 4}),
    ("mu_comma_lambda", "onemax", {"n": 4, "mu": 2, "lam": 2}),
    ("mu_comma_lambda", "cliff", {"n": 6, "k": 2, "mu": 3, "lam": 7}),
    ("mu_comma_lambda", "binval", {"n": 7, "mu": 2, "lam": 6}),
    ("ga_uniform", "onemax", {"n": 10, "mu": 2, "lam": 1}),
    ("ga_uniform", "jump", {"n": 6, "k": 2, "mu": 5, "lam": 3, "pc": 0.5}),
    ("ga_uniform", "onemax", {"n": 9, "mu": 6, "lam": 6, "parents": 3, "rate": 0.05}),
    ("ga_k_point", "onemax", {"n": 8, "mu": 5, "lam": 2}),
    ("ga_k_point", "twomax", {"n": 8, "mu": 4, "lam": 5, "cuts": 3, "pc": 0.8}),
    ("ollga", "onemax", {"n": 10, "lam": 3}),
    ("ollga", "plateau", {"n": 5, "k": 3, "lam": 2}),
    ("ollga", "needle", {"n": 4, "lam": 3}),
    ("ollga", "binval", {"n": 8, "lam": 4}),
    ("ollga_self_adjusting", "onemax", {"n": 12}),
    ("ollga_self_adjusting", "needle", {"n": 5}),
    ("ollga_self_adjusting", "binval", {"n": 9}),
    ("cga", "onemax", {"n": 10, "mu": 5}),
    ("cga", "binval", {"n": 8, "mu": 3}),
    ("umda", "onemax", {"n": 10, "mu": 3, "lam": 7}),
    ("umda", "binval", {"n": 8, "mu": 2, "lam": 6}),
    ("fast_one_plus_one", "onemax", {"n": 3, "beta": 1.5}),
    ("mu_plus_lambda", "onemax", {"n": 3, "mu": 2, "lam": 3}),
    ("ga_uniform", "onemax", {"n": 3, "mu": 2, "lam": 2}),
    ("ga_k_point", "onemax", {"n": 3, "mu": 2, "lam": 1}),
    ("ollga_self_adjusting", "onemax", {"n": 3}),
    ("cga", "onemax", {"n": 3, "mu": 4}),
    ("umda", "onemax", {"n": 3, "mu": 2, "lam": 3}),
]


@pytest.mark.parametrize(("algorithm", "problem", "values"), CASES, ids=str)
def test_runtimes_follow_the_literal_version(algorithm, problem, values):
    rows = runs(algorithm, problem, 40_000, settings={"budget": 10_000}, **values)  # a fault must not hang
    assert_same_law(rows["runtime"], literal_runtimes(algorithm, problem, values, 4000))


def test_the_ollga_crosses_plateaus_by_preferring_a_child_that_differs():
    """At this rate and bias most children are copies. Without the preference runs are much longer."""
    values = {"n": 3, "lam": 3, "mutation_rate": 0.1, "bias": 0.2}
    rows = runs("ollga", "needle", 20_000, **values)
    assert_same_law(rows["runtime"], literal_runtimes("ollga", "needle", values))


def test_swaps_follow_the_literal_version():
    def runtime(r):
        return literal.runtime(literal.one_plus_one_swap(r, 5), lambda x: -literal.inversions(x), 0)

    expected = sample("one_plus_one_swap sorting", runtime, 4000)
    assert_same_law(runs("one_plus_one_swap", "sorting", 40_000, n=5)["runtime"], expected)


def test_the_evolution_strategy_follows_the_literal_version():
    def runtime(r):
        return literal.runtime(literal.one_plus_one_es(r, 3), lambda x: -sum(v * v for v in x), -0.01)

    expected = sample("one_plus_one_es sphere", runtime, 4000)
    assert_same_law(runs("one_plus_one_es", "sphere", 40_000, n=3)["runtime"], expected)


@pytest.mark.parametrize(
    ("name", "n"), [("onemax", 400), ("cliff", 40), ("leadingones", 150), ("linear", 60)]
)
def test_skipping_hopeless_offspring_changes_no_runtime(name, n):
    samples = []
    for skips in (True, False):
        algorithm, problem = build("fast_one_plus_one", name, n=n, k=2, beta=1.1)
        problem.builtin = skips
        samples.append(Runner(algorithm, problem, f"{name} {skips}").run(0, 1000)["runtime"])
    assert_same_law(*samples)


@pytest.mark.parametrize(
    ("algorithm", "problem", "values", "reason"),
    [
        ("mu_comma_lambda", "onemax", {"n": 9, "mu": 3, "lam": 2}, "mu ≤ lam"),
        ("umda", "onemax", {"n": 9, "mu": 3, "lam": 2}, "mu ≤ lam"),
        ("cga", "onemax", {"n": 1, "mu": 3}, "n ≥ 2"),
        ("ollga", "onemax", {"n": 3, "lam": 4}, "lam = 4 exceeds n = 3"),
        ("ga_k_point", "onemax", {"n": 3, "mu": 2, "lam": 1, "cuts": 3}, "cuts = 3"),
        ("rls", "onemax", {"n": 3, "flips": 4}, "flips = 4"),
        ("rls", "jump", {"n": 3, "k": 4}, "k = 4 exceeds n = 3"),
        ("rls", "royal_road", {"n": 10, "k": 4}, "does not divide"),
        ("rls", "sphere", {"n": 3}, "searches bit strings, not boxes"),
        ("one_plus_one_es", "sorting", {"n": 3}, "searches boxes, not permutations"),
        ("one_plus_one_swap", "onemax", {"n": 3}, "searches permutations, not bit strings"),
        ("mu_plus_lambda", "leadingones", {"n": 10**7, "mu": 10**7, "lam": 1}, "the limit is 1 GiB"),
    ],
)
def test_senseless_combinations_are_not_applicable(algorithm, problem, values, reason):
    with pytest.raises(NotApplicable, match=reason):
        build(algorithm, problem, **values)


def test_a_rate_of_one_only_ever_sees_two_strings():
    solved = runs("one_plus_one", "onemax", 4000, settings={"budget": 50}, n=2, rate=1)["runtime"] < math.inf
    assert_follows(solved.astype(int), [0.5, 0.5])


@pytest.mark.parametrize(
    ("algorithm", "mean", "error"), [("ollga", 2846, 56), ("ollga_self_adjusting", 7001, 383)]
)
def test_the_ollga_has_the_literal_means_on_royal_road(algorithm, mean, error):
    """The means and their standard errors come from a separate literal simulation.

    Without the preference they are 4,007 and 26,820. Four standard errors give false alarms below 10^−4.
    """
    runtimes = runs(algorithm, "royal_road", 2000, n=60, k=5, lam=8)["runtime"]
    assert abs(runtimes.mean() - mean) < 4 * math.hypot(error, stats.sem(runtimes))
