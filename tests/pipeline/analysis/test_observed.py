"""`course` and `drift` on real sweeps. Each statistical check has a false-alarm rate below 1 in 1,000."""

import math
import re

import numpy as np
import pytest
import xarray as xr
from scipy.stats import binom
from support import ROOT, assert_same, quick, write

from pipeline.analysis import observations, observed
from pipeline.analysis.cells import samples
from pipeline.analysis.curves import fixed_budget
from pipeline.analysis.described import Describer
from pipeline.analysis.drift_theorem import drift_estimate
from pipeline.analysis.observed import course, drift, drift_curve
from pipeline.analysis.traces import record_of
from pipeline.errors import BadInput
from rsh.recording.rows import Status

EA = ("algorithm=one_plus_one", "problem=onemax")
WATCHED = (*EA, "observe=fitness")


def onemax_drift(n, ones):
    """Of the (1+1) EA, by its definition."""
    gained, lost = np.ogrid[: n - ones + 1, : ones + 1]
    chances = binom.pmf(gained, n - ones, 1 / n) * binom.pmf(lost, ones, 1 / n)
    return (chances * np.maximum(gained - lost, 0)).sum()


def estimate(ds):
    (sample,) = samples(ds)
    found = observations.CellObservations(record_of(ds), sample, "fitness")
    return drift_estimate(found, drift_curve(found, Describer(ds)))


def test_observing_changes_no_run_and_counts_every_generation(here):
    plain, ds = quick(*EA, "n=30", "out=plain"), quick(*WATCHED, "n=30", "out=watched")
    assert_same(plain[["runtime", "best", "seconds"]], ds[["runtime", "best", "seconds"]])
    result = drift(ds, "fitness")
    assert result["mean"].dims == ("cell", "fitness") and not result.width.any()
    assert result["count"].sum() == ds.generations.sum() == (ds.runtime - 1).sum()
    np.testing.assert_allclose(result.exact[0], [onemax_drift(30, int(ones)) for ones in result.fitness])
    # Each run leaves the last value once, in the generation that ends it.
    last = result.sel(fitness=29)
    assert (last["mean"] * last["count"]).item() == pytest.approx(last.runs.item())


def test_intervals_cover_the_exact_drift(here):
    """100 sweeps of 20 runs give over 1,000 intervals, for which 92% is four standard errors below 95%."""
    ds = quick(*WATCHED, "n=30", "runs=2000")
    (sample,), record, describer, covered = samples(ds), record_of(ds), Describer(ds), []
    for first in range(0, 2000, 20):
        curve = drift_curve(
            observations.CellObservations(record, sample, "fitness", slice(first, first + 20)), describer
        )
        covered += ((curve["ci_low"] <= curve["exact"]) & (curve["exact"] <= curve["ci_high"]))[
            curve["runs"] > 1
        ].tolist()
    assert len(covered) > 1000 and 0.92 < np.mean(covered) < 0.995


def test_bins_pool_exactly_in_blocks_of_any_size(here, monkeypatch):
    ds = quick(*WATCHED, "n=700", "runs=60")
    whole, over_time = drift(ds), course(ds, "fitness", over="evaluations")
    assert whole.sizes["fitness"] <= 256 and set(range(650, 700)) <= set(whole.fitness.values)
    assert whole["count"].sum() == ds.generations.sum()
    assert (whole["mean"] * whole["count"]).sum() == pytest.approx(60 * (700 - over_time["mean"][0, 0]))
    assert ((whole.ci_low <= whole.exact) & (whole.exact <= whole.ci_high)).mean() > 0.88
    monkeypatch.setattr(observations, "BLOCK", 1)
    monkeypatch.setattr(observations, "_TRIAL_RUNS", 7)
    monkeypatch.setattr(observed, "MOST_VALUES", 1000)
    xr.testing.assert_allclose(drift(ds), whole)
    xr.testing.assert_allclose(course(ds, "fitness", over="evaluations"), over_time)


def test_an_elitist_course_is_the_fixed_budget_curve(here):
    ds = quick(*WATCHED, "n=30", "budget=110")
    result = course(ds, "fitness", over="evaluations")
    expected = fixed_budget(ds, result.evaluations.values)
    assert result.evaluations[-1] == 110 and (result["count"] == 100).all()
    assert result.running[0, -1] == (ds.evaluations == 110).sum()
    np.testing.assert_allclose(result["mean"], expected["mean"])
    np.testing.assert_allclose(result.quantiles, expected.quantiles)
    assert drift(ds)["count"].sum() == ds.generations.sum()


def test_cells_share_one_axis_and_unknown_names_are_explained(here):
    ds = quick(*WATCHED, "n=10,30", "runs=20")
    result = drift(ds)
    assert list(result.n) == [10, 30] and result["count"].sel(fitness=29)[0] == 0
    with pytest.raises(ValueError, match="They have observed fitness"):
        course(ds, "lam")
    with pytest.raises(ValueError, match="'fitness' or 'evaluations'"):
        course(ds, "fitness", over="time")
    with pytest.raises(BadInput, match="They offer fitness"):
        quick(*EA, "n=10", "observe=lam")


def test_a_minimised_problem_and_a_step_size_over_many_orders_of_magnitude(here):
    ds = quick(
        "algorithm=one_plus_one_es",
        "problem=sphere",
        "n=3",
        "until=budget",
        "budget=3000",
        "observe=fitness,sigma",
    )
    progress = drift(ds).squeeze("cell")
    assert (progress["mean"] <= 0).all()
    middle = progress.sel(fitness=slice(1e-40, 1e-2))
    np.testing.assert_array_equal((middle.fitness + middle.width)[:-1], middle.fitness[1:])
    sigma = course(ds, "sigma").squeeze("cell").sel(fitness=slice(1e-40, 1e-2))
    slope = np.polyfit(np.log(sigma.fitness), np.log(sigma["mean"]), 1)[0]
    assert sigma.sizes["fitness"] > 30 and slope == pytest.approx(0.5, abs=0.02)


def test_the_drift_theorem_is_tight_for_rls(here):
    ds = quick("algorithm=rls", "problem=onemax", "n=40", "start=zeros", "runs=2000", "observe=fitness")
    found = estimate(ds)
    assert found.generations == pytest.approx(40 * sum(1 / i for i in range(1, 41)), rel=0.03)
    assert found.evaluations == pytest.approx(found.generations + 1)


def test_the_drift_theorem_is_withheld_with_its_reason(here):
    none_solved = estimate(quick(*WATCHED, "n=100", "budget=50", "out=short"))
    assert math.isnan(none_solved.generations) and "no run was solved" in none_solved.withheld
    stuck = quick("algorithm=rls", "problem=jump", "n=6", "k=2", "runs=500", "budget=200", "observe=fitness")
    assert estimate(stuck).withheld == "the drift is not positive at the distance 2"
    constrained = "algorithm=random_search", "problem=g24", "target=-3", "runs=9", "budget=30"
    assert "infeasible point" in estimate(quick(*constrained, "observe=fitness", "out=g24")).withheld


def test_a_users_quantity_in_the_interpreter_with_failed_runs(here, interpreter):
    write("conf/algorithm/ticking.yaml", "_target_: ticking.Ticking")
    write(
        "ticking.py",
        """
from rsh.algorithms.base import Algorithm

class Ticking(Algorithm):
    def search(self, run):
        x, ticks, fails = run.problem.space.new(), 0, run.rng.below(2)
        while run.going():
            run.evaluate(x)
            ticks += 1
            run.observe("count", ticks * (1 + fails))
        assert not fails
""",
    )
    ds = quick("algorithm=ticking", "problem=onemax", "n=5", "budget=6", "runs=12", "observe=count")
    result, good = drift(ds, "count"), int((ds.status != Status.FAILED).sum())
    assert 0 < good < 12 and list(result.count_value) == [1, 2, 3, 4, 5]
    assert (result["mean"] == 1).all() and (result["count"] == good).all()
    assert course(ds, "count")["mean"].sel(fitness=0) == 3


def test_the_docs_read_the_record_with_xarray_alone(here):
    ds = quick(*WATCHED, "n=30", "runs=3", "out=watched")
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/observing.md").read_text(), re.DOTALL)[-1], names)
    expected = drift(ds.isel(run=[0]), folder="watched")["mean"][0]
    np.testing.assert_array_equal(names["fitness"], expected.fitness)
    np.testing.assert_array_equal(names["table"].observed_sum / names["table"].observed_count, expected)
