import math
import warnings

import numpy as np
import pytest
from scipy import stats
from support import quick

import pipeline
from benchmarks.verdicts import mean_coverage
from pipeline.analysis.bounds import bounds
from pipeline.analysis.cells import Sample
from pipeline.analysis.summary import mean_interval, summary, summary_row


def described(runtime, evaluations):
    arrays = (
        np.arange(len(runtime)),
        np.ones(len(runtime)),
        np.array(runtime, float),
        np.array(evaluations, float),
    )
    return summary_row(Sample(1, [], 1e3, 1, True, 0, *arrays, arrays[0]))._asdict()


def test_unfinished_runs_are_neither_dropped_nor_counted_as_finished():
    found = described([10, math.inf], [10, 1000])
    assert (found["solved"], found["ert"], found["mean_at_least"]) == (1, 1010, 505)
    assert found["mean"] == found["median"] == found["ci_high"] == math.inf
    assert described([10, 20, math.inf], [10, 20, 1000])["median"] == 20
    assert described([10, 20, math.inf], [10, 20, 5])["median"] == 20


def test_quartiles_are_numpys_unless_they_lie_among_unsolved_runs():
    for runs in range(1, 12):
        times = np.random.default_rng(runs).integers(1, 100, runs)
        found = described(times, times)
        assert [found["q25"], found["median"], found["q75"]] == np.quantile(times, [0.25, 0.5, 0.75]).tolist()
    found = described([10, 20, 30, 40, math.inf], [10, 20, 30, 40, 1000])
    assert (found["q25"], found["q75"], found["success_rate"]) == (20, 40, 0.8)
    found = described([10, 20, 30, math.inf], [10, 20, 30, 1000])
    assert (found["q25"], found["q75"], found["success_rate"]) == (17.5, math.inf, 0.75)
    assert described([math.inf] * 3, [1000] * 3)["q25"] == math.inf


def test_huge_runtimes_do_not_overflow():
    found = described([1e200, 3e200], [1e200, 3e200])
    assert found["std"] == pytest.approx(math.sqrt(2) * 1e200) and found["ci_high"] < math.inf


def test_the_interval_misses_a_skewed_mean_equally_on_both_sides():
    # Student's interval is too low in 4.2% of these samples. A true 2.5% leaves these limits once in 10^4.
    limits = np.array([mean_interval(x)[1:] for x in np.random.default_rng(0).exponential(1e3, (8000, 100))])
    assert 0.018 < np.mean(limits[:, 0] > 1e3) < 0.033
    assert 0.018 < np.mean(limits[:, 1] < 1e3) < 0.033


@pytest.mark.parametrize("runs", [3, 5, 10, 30])
@pytest.mark.parametrize("shape", ["geometric", "Gumbel", "normal", "lognormal", "left-skewed"])
def test_intervals_of_few_runs_cover_the_mean(shape, runs):
    """The true coverages lie between 92.5% and 97.3%, at least three standard errors inside these limits."""
    assert 0.9 < mean_coverage(shape, runs, 1200) < 0.988


def test_intervals_are_at_most_twice_as_wide_as_students():
    rng = np.random.default_rng(0)
    examples = [[20, 24, 25, 25, 26], [24, 25, 25, 26, 30], [20, 25, 25], [25] * 19 + [5], [1, 1, 1000]]
    examples += [25 + rng.standard_t(3, runs) for runs in rng.integers(3, 12, 100)]
    for times in map(np.asarray, examples):
        mean, low, high = mean_interval(times)
        limit = 2.000001 * stats.t.ppf(0.975, len(times) - 1) * times.std(ddof=1) / math.sqrt(len(times))
        assert max(mean - limit, 1) <= low < mean < high <= mean + limit


def test_intervals_of_degenerate_samples():
    assert mean_interval(np.array([7.0])) == pytest.approx((7, math.nan, math.nan), nan_ok=True)
    assert mean_interval(np.full(3, 0.1)) == (0.1, 0.1, 0.1)
    assert mean_interval(np.array([5, math.inf])) == (math.inf,) * 3
    assert mean_interval(np.array([10.0, 20])) == pytest.approx((15, 1, 81.6), abs=0.1)


def test_intervals_scale_up_to_the_largest_runtimes():
    times = np.array([20.0, 24, 25, 25, 26])
    assert mean_interval(5e306 * times) == pytest.approx(5e306 * np.array(mean_interval(times)))


def test_a_cell_counts_once_in_any_selection(here):
    ds = quick("+sweep=onemax", "n=100", "rate=[0.01,1/n,2/n]", "runs=10")
    assert summary(ds).rate.values.tolist() == ["0.01", "2/n", ""]
    one = ds.sel(algorithm="rls", problem="onemax", n=100, rate="2/n", run=slice(0, 4), drop=True)
    assert (summary(one).runs.item(), summary(one)["mean"].item()) == (5, one.runtime.mean())


def test_a_run_that_is_stuck_for_ever_makes_mean_and_ert_infinite(here):
    words = ("algorithm=[rls,one_plus_one]", "problem=cliff", "n=[8,12]", "k=4", "engine=events", "runs=200")
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        ds = pipeline.run(*words, "budget=inf", "cluster=serial", "out=x")
    rls = summary(ds.sel(algorithm="rls", n=12))
    assert rls.solved.item() > 0 and rls.ert.item() == rls.mean_at_least.item() == math.inf
    assert "(1+1) EA is fastest at n = 8 and 12" in (here / "x/report.html").read_text()


@pytest.mark.parametrize(("kind", "verdict"), [("upper", "consistent"), ("lower", "violated")])
def test_the_exact_value_settles_a_close_conjecture(here, kind, verdict):
    conjecture = ("conjectures.close.formula=n^2/2+1.001", f"conjectures.close.kind={kind}")
    table = bounds(quick("algorithm=rls", "problem=leadingones", "n=10", "runs=5", *conjecture))
    assert table.verdict.values[table.bound.values == "close"].tolist() == [verdict]
