"""Growth laws and the best rate on plain arrays. `python -m benchmarks growth` has the full simulations."""

import math

import numpy as np
import pytest

from benchmarks._runtimes import described, ea
from benchmarks.growth import HELD_OUT_FAMILY, TUNING_FAMILY, coverage, growth_score
from pipeline.analysis.best_rate import bracket
from pipeline.analysis.cells import Sample
from pipeline.analysis.growth import _series_rows
from pipeline.analysis.growth_fit import fit_laws
from rsh.theory import Algorithm, Mutation, exact_law, of_ones, optimal_rate

SIZES = np.array([10, 20, 40, 80, 120, 160])


@pytest.mark.parametrize("runs", [100, 10_000])
@pytest.mark.parametrize("family", ["onemax", "leadingones"])
def test_intervals_cover_the_leading_constant(family, runs):
    """The intervals allow for second terms that these series lack, so they cover more often than 95%."""
    assert coverage(family, SIZES, runs, 100) >= 0.92


@pytest.mark.parametrize(
    ("family", "runs"), [(TUNING_FAMILY, 1000), (HELD_OUT_FAMILY, 100), (HELD_OUT_FAMILY, 1000)]
)
def test_laws_with_slowly_fading_second_terms(family, runs):
    """At true rates of 97%, 96.5% and 0.1%, 240 series miss one of these limits once in a hundred seeds."""
    score = growth_score(family, 240, runs)
    assert score.first_is_right >= 0.94 and score.covered >= 0.92 and score.wrong_without_remark < 0.01


def rows_of(n, mean, std, runs=500):
    """The rows of a series whose samples have these moments."""
    standardized, by_size = np.resize([-1.0, 1.0], runs), {}
    for size, centre, spread in np.broadcast(n, mean, std):
        times = centre + spread * standardized
        by_size[int(size)] = Sample(
            1, [], math.inf, 1, True, 0, np.arange(runs), np.ones(runs), times, times, times
        )
    return _series_rows(0, by_size)


def test_a_slow_approach_to_a_linear_runtime_is_no_logarithm():
    """The figures are those of 500 runs of the self-adjusting (1+(λ,λ)) GA on OneMax."""
    n = np.array([100, 300, 1000, 3000, 10_000, 30_000])
    mean, std = n * [9.658, 10.174, 10.516, 10.6, 10.73, 10.805], n * [1.66, 1.04, 0.7, 0.45, 0.28, 0.185]
    (first,) = rows_of(n, mean, std)
    assert (first.law, first.remark) == ("n", "") and 10.5 < first.constant_low < first.constant_high < 13


def exact_rows(problem_of_size, sizes, runs):
    laws = [exact_law(ea(n), problem_of_size(n)) for n in sizes]
    return rows_of(sizes, [law.mean for law in laws], [law.std for law in laws], runs)


def test_the_interval_on_onemax_is_narrow_enough_to_be_useful():
    first = exact_rows(
        lambda n: described("onemax", n), [50, 100, 200, 350, 500, 1000, 2000, 3500, 5000], 250
    )[0]
    assert (first.law, first.remark) == ("n ln n", "")
    assert 2.4 < first.constant_low < math.e < first.constant_high < 3.1


def test_the_exponents_of_jump_and_needle():
    (jump,) = exact_rows(lambda n: described("jump", n), SIZES.tolist(), 1000)
    assert jump.law == "n^k" and 2.6 < jump.exponent_low < 3 < jump.exponent_high < 3.3
    (needle,) = exact_rows(lambda n: of_ones(np.arange(n + 1) // n), [4, 8, 16, 24, 32, 48, 64], 1000)
    assert needle.law == "exp(k n)" and 0.68 < needle.exponent_low < math.log(2) < needle.exponent_high < 0.71
    assert needle.constant_low < 1 / (1 - 1 / math.e) < needle.constant_high


def test_laws_that_the_runs_cannot_tell_apart_are_called_undecided():
    mean = SIZES * (np.log(SIZES) + 2)
    first, second, *_ = rows_of(SIZES, mean, 0.5 * mean, runs=20)
    assert {first.law, second.law} == {"n", "n ln n"}
    assert first.remark.startswith(f"Undecided: the runs cannot tell {first.law} from {second.law}")


def test_a_leading_term_that_does_not_dominate_gives_no_law():
    mean = SIZES**2 + 400 * SIZES
    (row,) = rows_of(SIZES, mean, 0.01 * mean)
    assert (row.law, row.text) == ("", "The leading term of n², which fits best, does not dominate yet.")


def test_a_noisy_constant_runtime_is_not_linear():
    (row,) = rows_of(SIZES, [9, 12, 8, 11, 12, 13], 10, runs=10)
    assert (row.law, row.text) == ("", "The mean runtime does not grow significantly with n.")


def test_extreme_series_raise_no_warning():
    n = np.array([1, 2, 5, 10, 100, 500, 1000])
    with np.errstate(all="raise", under="ignore"):
        (doubling,), constant, linear = rows_of(n, 2.0**n, 0), rows_of(n, 5, 0), rows_of(n, n + 1, 0)
    assert (doubling.law, doubling.n_min) == ("exp(k n)", 2) and "size 1 is left out" in doubling.remark
    assert [row.law for row in constant] == [""]
    assert linear[0].law == "n" and linear[0].constant == pytest.approx(1, rel=0.01)


def fitting(mean, spread=0.2):
    return {fit.law: fit for fit in fit_laws(SIZES, mean, spread * mean, np.full(6, 1000)) if fit.fits}


def test_the_true_law_comes_first():
    assert next(iter(fitting(10.0 * SIZES + 30))) == "n"
    assert next(iter(fitting(SIZES * np.log(SIZES) + 2 * SIZES))) == "n ln n"
    assert next(iter(fitting(SIZES**2 / 2 + 1))) == "n²"


def test_laws_with_an_exponent():
    (cubic,), (doubling,) = fitting(3.0 * SIZES**3, spread=1).values(), fitting(5 * 2.0**SIZES).values()
    assert (cubic.law, doubling.law) == ("n^k", "exp(k n)")
    assert (cubic.exponent.value, cubic.constant.value) == pytest.approx((3, 3), rel=1e-3)
    assert (doubling.exponent.value, doubling.constant.value) == pytest.approx((math.log(2), 5), rel=1e-3)


def test_no_law_may_fit():
    assert not fitting(SIZES * np.array([9.0, 30, 9, 30, 9, 30]))
    assert not fitting(np.ones(6), spread=0)


def test_noise_does_not_excuse_a_miss_by_orders_of_magnitude():
    mean = np.exp(SIZES * np.log(SIZES) / 2)
    assert not any(fit.fits for fit in fit_laws(SIZES, mean, 3 * mean, np.full(6, 10)))


@pytest.mark.parametrize("flat", [False, True])
def test_the_bracket_holds_the_best_rate(flat):
    """At the 5% that is allowed, over 28 misses in 300 have probability 1e-3."""
    rng, c = np.random.default_rng(0), np.array([0.25, 0.5, 1, 1.5, 2, 3, 5])
    means = np.ones(7) if flat else np.expm1(c) / c**2
    found = np.array(
        [bracket(c / 100, [rng.exponential(m, 300) for m in means], np.ones(7, bool)) for _ in range(300)]
    )
    assert np.sum((found[:, 0] > 0.0159) | (found[:, 1] < 0.0159)) <= 28
    assert flat or np.all((found[:, 0] > 0) & (found[:, 1] < 1))


def test_a_rate_with_unfinished_runs_can_only_lose():
    times = [np.full(50, 2.0), np.arange(100.0, 150), np.full(50, 900.0)]
    assert bracket(np.array([0.1, 0.2, 0.3]), times, np.array([False, True, False])) == (0, 0.3)


def test_exact_optima():
    assert 1e4 * optimal_rate(ea(10**4), described("leadingones", 10**4))[0] == pytest.approx(
        1.5936, abs=1e-3
    )
    assert 100 * optimal_rate(ea(100, 8), described("onemax", 100))[0] == pytest.approx(1.17, abs=1e-3)
    assert 100 * optimal_rate(ea(100, 0.1), described("jump", 100))[0] == pytest.approx(3, abs=0.01)
    rate, mean = optimal_rate(Algorithm("plus", Mutation("resampling", 0.01)), described("leadingones", 100))
    assert (rate, mean) == pytest.approx((0, 5001), rel=1e-5)
    assert optimal_rate(Algorithm("plus", Mutation("standard", 0.1), mu=2), described("onemax", 10)) is None
