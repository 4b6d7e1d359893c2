"""Each published result, held against exact values over its range and kept out of other cells."""

import math
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser
from test_theory_chains import literal_chain, table

from rsh.run_settings import RunSettings
from rsh.theory import Algorithm, Mutation, Problem, WorkLimit, exact_law, of_ones, tail_bound, theory_of
from rsh.theory.catalogue import CATALOGUE, published
from rsh.theory.engine import (
    CHAIN,
    COMPUTED_LEVELS,
    LEVEL_BASED,
    NEVER_COVERED,
    RANDOM_SEARCH,
    SAMPLED_RANDOM_SEARCH,
    VISITED_LEVELS,
)

RLS = Algorithm("plus", Mutation("k_bit", 1))


def ea(p, scheme="plus", mu=1, lam=1):
    return Algorithm(scheme, Mutation("standard", p), mu, lam)


def ga(p, mu):
    return replace(ea(p, "uniform_ga", mu), settings=RunSettings(ties="uniform"))


def onemax(n):
    return of_ones(table("OneMax", n))


def names(algorithm, problem):
    return {result.name for result in theory_of(algorithm, problem).results}


def assert_holds(results, mean):
    for result in results:
        assert result.kind not in ("upper", "exact") or mean <= result.value * (1 + 1e-11), result
        assert result.kind not in ("lower", "exact") or mean >= result.value * (1 - 1e-11), result


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 6, 9, 16, 40, 100])
def test_bounds_hold_for_the_exact_mean(n):
    rates = {p for p in (1e-3 / n, 0.5 / n, 1 / n, 1.3 / n, 4 / n, 0.3, 0.5, 0.9, 1) if p <= 1}
    algorithms = [RLS, *map(ea, rates), ea(1 / n, lam=2), ea(1 / n, lam=200), ea(1 / n, "comma", lam=20)]
    algorithms += [
        Algorithm("plus", Mutation(kind, 1 / n)) for kind in ("shift", "resampling", "heavy_tailed")
    ]
    problems = [onemax(n), Problem(n, "leadingones"), of_ones(table("Needle", n))]
    problems += [of_ones(table("Jump", n, k)) for k in {2, 3, n // 2, n // 2 + 1} if 2 <= k <= n]
    for algorithm in algorithms:
        for problem in problems:
            theory = theory_of(algorithm, problem)
            if theory.law and not theory.law.beyond_range:
                assert_holds(theory.results, theory.law.mean)


@pytest.mark.parametrize("weights", [[1, 2, 3, 4, 5, 6], [32, 16, 8, 4, 2, 1]])
@pytest.mark.parametrize("algorithm", [RLS, ea(0.01), ea(1 / 6), ea(0.6)])
def test_linear_functions(weights, algorithm):
    values = (np.arange(64)[:, None] >> np.arange(6) & 1) @ weights
    start, step = literal_chain(values, algorithm.mutation, 1, True)
    results = theory_of(algorithm, Problem(6, "linear", values=values)).results
    assert len(results) >= 2
    assert_holds(results, 1 + start @ np.linalg.solve(np.eye(63) - step, np.ones(63)))


@pytest.mark.parametrize("algorithm, n", [(RLS, 2000), (RLS, 2001), (ea(1 / 2000), 2000)])
def test_expansions_count_evaluations(algorithm, n):
    theory = theory_of(algorithm, onemax(n))
    (expansion,) = (result for result in theory.results if result.name == "asymptotic expansion")
    assert expansion.value == pytest.approx(theory.law.mean, abs=0.02)


def test_results_stay_within_their_conditions():
    assert "mutation-only algorithms" in names(ea(1 / 91), onemax(91)) - names(ea(1 / 90), onemax(90))
    assert "mutation-only algorithms" not in names(ea(1e-3, "uniform_ga", 2), onemax(1000))
    assert "asymptotic expansion" not in names(ea(0.02), onemax(100))
    computed = {"Markov chain", "computed fitness levels", "visited fitness levels"}
    assert names(ea(0.1), of_ones(table("Jump", 10, 5))) > computed
    assert names(ea(0.1), of_ones(table("Jump", 10, 6))) == computed
    assert names(ea(0.6), of_ones(table("Jump", 10, 3))) == computed
    assert names(ea(0.1), of_ones([0, 1, 2, 3, 4, 5, 6, 7, 9, 8, 10])) == computed
    assert names(ea(0.1, "comma"), onemax(10)) == {"Markov chain"}
    assert names(ea(0.1, mu=3), onemax(10)) == {"(μ+1) EA"}
    assert names(ea(0.2, mu=3), onemax(10)) == names(ea(0.1, mu=3, lam=2), onemax(10)) == set()
    assert published(ga(0.014, 2), onemax(100))
    assert not published(ga(0.015, 2), onemax(100))


def test_every_formula_renders():
    computed = CHAIN, COMPUTED_LEVELS, RANDOM_SEARCH, SAMPLED_RANDOM_SEARCH, NEVER_COVERED
    computed += LEVEL_BASED, VISITED_LEVELS
    for result in [*(result for result, _ in CATALOGUE), *computed]:
        assert MathTextParser("path").parse(f"${result.latex}$").width > 0


@pytest.mark.parametrize("algorithm", [RLS, ea(1 / 30), ea(0.1), Algorithm("plus", Mutation("shift", 0.02))])
def test_the_tail_bound_holds(algorithm):
    law = exact_law(algorithm, onemax(30))
    times = np.arange(0, 8 * law.mean, 7)
    bound = tail_bound(algorithm, onemax(30), times)
    assert np.all(1 - law.cdf(times) <= bound + 1e-12) and bound[-1] < 1e-3
    assert tail_bound(algorithm, Problem(30, "leadingones"), times) is None


def test_random_search_counts_every_optimum():
    law = exact_law(Algorithm("random_search"), of_ones([5, 0, 5, 1, 2]))
    assert (law.mean, law.std**2) == pytest.approx((16 / 7, 9 / 16 * (16 / 7) ** 2))
    assert law.cdf(np.array([0, 1, 2.5])) == pytest.approx([0, 7 / 16, 1 - (9 / 16) ** 2])
    assert law.log_mgf(0.1) == pytest.approx(math.log(7 / 16 / (math.exp(-0.1) - 9 / 16)))


def test_what_is_left_out_is_said():
    theory = theory_of(ea(1e-4), onemax(10**4), WorkLimit(1000))
    assert theory.law is None and "Markov chain is too large" in theory.remarks[0]
    assert "fitness levels" in {result.name for result in theory.results}


@pytest.mark.parametrize(
    "n, lam, words",
    [
        (100, 3, "exponential"),
        (100, 10, "too close"),
        (100, 11, "polynomial"),
        (800, 12, "too close"),
        (10, 2, "too close"),
        (10**8, 5, "exponential"),
        (10**8, 38, "too close"),
    ],
)
def test_the_comma_threshold_says_only_what_holds_at_this_distance(n, lam, words):
    (remark,) = (
        text
        for text in theory_of(ea(1 / n, "comma", lam=lam), Problem(n, "onemax")).remarks
        if "Rowe" in text
    )
    assert {each for each in ("exponential", "too close", "polynomial") if each in remark} == {words}


@pytest.mark.parametrize(
    "algorithm, n, is_constant, shown",
    [
        (ga(0.01, 3), 100, {}, True),
        (ga(0.01, 100), 100, {"mu": True}, False),
        (ga(0.001, 5), 1000, {"mu": True}, True),
        (ga(0.001, 6), 1000, {"mu": False}, False),
        (ga(0.001, 3), 1000, {"mu": False}, True),
        (ea(math.log(100) / 100), 100, {}, False),
        (ea(math.log(100) / 100, lam=5), 100, {}, False),
        (ga(math.log(100) / 100, 3), 100, {}, False),
        (ea(1e-4), 100, {}, False),
        (ga(1e-4, 2), 100, {}, False),
        (ea(0.02), 100, {}, True),
        (ea(0.02), 100, {"c": False}, False),
        (ea(0.04), 100, {"c": True}, True),
        (ea(0.2), 100, {"c": True}, False),
        (ea(0.1, lam=100), 10, {}, True),
        (ea(0.1, lam=10_000), 10, {}, False),
    ],
)
def test_leading_terms_need_their_constants(algorithm, n, is_constant, shown):
    found = published(replace(algorithm, is_constant=is_constant), onemax(n))
    assert any(result.name.startswith("leading term") for result in found) == shown
