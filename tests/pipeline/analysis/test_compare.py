import math

import numpy as np
import pytest
from report_helpers import lasting, made
from scipy import stats
from support import quick

from pipeline.analysis import compare as module
from pipeline.analysis.compare import compare
from pipeline.analysis.rank_test import rank_test


def duel(folder, first, second, budget=math.inf):
    runs = {"a": lasting(first, budget), "b": lasting(second, budget)}
    return made(folder, lambda algorithm, **_: runs[algorithm], budget=budget, algorithm=["a", "b"])


@pytest.mark.parametrize("sizes", [(5, 4), (40, 55)])
def test_the_numbers_are_scipys_and_the_definitions(tmp_path, sizes):
    rng = np.random.default_rng(1)
    a, b = 2 + rng.geometric(0.001, sizes[0]), 2 + rng.geometric(0.0003, sizes[1])
    row = compare(duel(tmp_path, a, b)).isel(row=0)
    assert row.p_value == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    assert row.effect == pytest.approx(np.mean((a[:, None] < b) + (a[:, None] == b) / 2))
    assert row.speedup == pytest.approx(b.mean() / a.mean())
    assert row.winner == ("a" if row.p_value <= 0.05 else "")


@pytest.mark.parametrize("values", [2, 12, 10**9])
def test_the_rank_test_is_scipys_with_and_without_ties(values):
    rng = np.random.default_rng(3)
    for sizes in (1, 1), (1, 8), (3, 5), (8, 8), (8, 9), (30, 2), (400, 300):
        for shift in 0, values // 3, values:
            a, b = rng.integers(values, size=sizes[0]), shift + rng.integers(values, size=sizes[1])
            a, b = (np.where(each >= 1.5 * values, np.inf, each) for each in (a, b))
            is_exact = max(sizes) <= 8 and len({*a, *b}) == sum(sizes)
            wanted = stats.mannwhitneyu(b, a, method="exact" if is_exact else "asymptotic")
            expected = wanted.statistic / math.prod(sizes), np.nan_to_num(wanted.pvalue, nan=1.0)
            assert rank_test(a, b) == pytest.approx(expected, rel=1e-10, abs=0)


def test_holm_corrects_over_all_pairs(tmp_path):
    times = {"a": range(2, 8), "b": range(12, 18), "c": [3.5, 9, 10, 13.5, 20, 30]}
    found = compare(made(tmp_path, lambda algorithm, **_: lasting(times[algorithm]), algorithm=list(times)))
    p = np.sort(found.p_value)
    np.testing.assert_allclose(np.sort(found.p_adjusted), np.maximum.accumulate(p * [3, 2, 1]))
    assert found.winner.values.tolist() == ["a", "", ""]


def test_unfinished_runs_lose_and_enter_the_ert(tmp_path):
    row = compare(duel(tmp_path / "some", [10, 5000], [20, 30], budget=1000.0)).isel(row=0)
    assert row.effect == 0.5 and row.speedup == pytest.approx(25 / 1010)
    row = compare(duel(tmp_path / "none", [5000] * 9, [5000] * 9, budget=1000.0)).isel(row=0)
    assert (row.effect, row.p_adjusted, row.winner) == (0.5, 1, "") and np.isnan(row.speedup)


def test_a_larger_budget_is_no_advantage(tmp_path):
    runs = {"a": lasting([500] * 20, 1000), "b": lasting([500] * 20, 100)}
    ds = made(tmp_path, lambda algorithm, **_: runs[algorithm], budget=100.0, algorithm=["a", "b"])
    ds["budget"].loc["a"] = 1000
    assert compare(ds).effect.item() == 0.5


def test_unsolved_runs_are_ranked_by_their_best_values(tmp_path):
    def runs(algorithm, **_):
        return [([(1, 20 + i + 50 * (algorithm == "a"))], 9) for i in range(10)]

    ds = made(tmp_path, runs, maximize=False, optimum=math.nan, budget=9.0, algorithm=["a", "b"])
    row = compare(ds).isel(row=0)
    assert (row.winner, row.better_best_value, row.effect, row.best_effect) == ("", "b", 0, 0)


@pytest.mark.parametrize("successes, winner", [(0, ""), (1, ""), (12, "b")])
def test_better_best_values_make_no_winner(tmp_path, successes, winner):
    """As on Trap: a ends close to the optimum's value but never reaches it, while b sometimes does."""
    runs = {"a": [([(1, 9)], 100)] * 40, "b": lasting([50] * successes + [500] * (40 - successes), 100)}
    ds = made(tmp_path, lambda algorithm, **_: runs[algorithm], budget=100.0, algorithm=["a", "b"])
    row = compare(ds).isel(row=0)
    assert (row.winner, row.better_best_value, row.any_success) == (winner, "a", successes > 0)


def test_a_pair_that_raises_costs_only_its_row(tmp_path, monkeypatch):
    def log_ert(sample, original=module._log_ert):
        return 1 / 0 if sample.cell.n == 2 else original(sample)

    monkeypatch.setattr(module, "_log_ert", log_ert)
    times = {"a": range(2, 12), "b": range(20, 30)}
    ds = made(tmp_path, lambda algorithm, **_: lasting(times[algorithm]), algorithm=["a", "b"], n=[1, 2, 3])
    found = compare(ds)
    assert found.winner.values.tolist() == ["a", "", "a"] and "ZeroDivisionError" in found.remark.values[1]


@pytest.mark.parametrize("budget", [math.inf, 2000.0])
def test_the_interval_covers_the_true_speedup(tmp_path, budget):
    """The ERT of a geometric law is its mean at any budget. A coverage of 94% to 95% fails with p < 1e-3."""
    rng = np.random.default_rng(2)

    def runs(algorithm, **_):
        return lasting(1 + rng.geometric(1e-3 if algorithm == "a" else 5e-4, 40), budget)

    found = compare(made(tmp_path, runs, budget=budget, algorithm=["a", "b"], n=range(1, 801)))
    assert 0.91 < ((found.speedup_low < 2) & (found.speedup_high > 2)).mean() < 0.98


def test_algorithms_meet_where_their_shared_settings_agree(here, interpreter):
    algorithms = "algorithm=[one_plus_one,one_plus_one_shift,rls]", "engine=steps", "budget=5"
    found = compare(quick(*algorithms, "problem=onemax", "n=[10,20]", "rate=[1/n,2/n,0.1]", "runs=3"))
    pairs = found.to_dataframe().groupby(["algorithm", "rival"]).size()
    assert pairs.tolist() == [4, 4, 4]  # 0.1 is 1/n at n = 10, and 2/n at n = 20


def test_algorithms_without_a_common_value_meet_at_all_values(tmp_path):
    axes = {"algorithm": ["a", "b"], "mu": [1, 2, 3], "lam": [1, 2]}
    ds = made(tmp_path, lambda mu, **_: lasting([10 * mu] * 3), **axes)
    ds.cell.loc[{"algorithm": "a", "mu": [2, 3]}] = ds.cell.loc[{"algorithm": "b", "mu": 1}] = 0
    found = compare(ds).to_dataframe().sort_values(["lam", "rival_settings"])
    assert found.lam.tolist() == [1, 1, 2, 2] and set(found.mu) == {1}
    assert found.rival_settings.tolist() == ["mu=2", "mu=3"] * 2
    assert found.speedup.tolist() == pytest.approx([2, 3, 2, 3])
