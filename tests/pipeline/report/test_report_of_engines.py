"""One cell at 10^19 evaluations, beside one that has run out of its budget."""

import math

import numpy as np
import pandas as pd
import pytest
from report_helpers import lasting, made, reported

from pipeline.analysis.compare import compare
from pipeline.analysis.ecdf import runtime_ecdf, target_ecdf
from pipeline.report.answer.winners import winners
from pipeline.report.study import Study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
HUGE = np.linspace(1e19, 2e19, 20)


def sweep(folder, ea_times, ga_times, budget=1000.0):
    runs = {"ea": lasting(ea_times), "ga": lasting(ga_times, budget)}
    ds = made(folder, lambda algorithm, **_: runs[algorithm], budget=budget, algorithm=["ea", "ga"])
    ds["budget"].loc["ea"] = math.inf
    engines = np.reshape(["events", "steps"], ds.cell.shape)
    return ds.assign(engine=(ds.cell.dims, engines)).assign_attrs(engine="mixed", seed=0)


def test_the_report_says_which_cells_used_which_engine_and_names_no_winner(tmp_path):
    report = reported(sweep(tmp_path, HUGE, HUGE))
    assert "Every evaluation was simulated in 1 cell of ga (engine=steps)." in report.text
    assert "Only the moves were simulated in 1 cell of ea, exactly" in report.text
    assert pd.read_csv(tmp_path / "summary.csv").engine.tolist() == ["events", "steps"]
    assert "cannot tell which" in report.terminal and "no success within the lower budget" in report.text
    assert "only successes within the lower one of 1,000 evaluations count" in report.text

    ecdf = pd.read_csv(tmp_path / "tables/f-ecdf.csv").dropna(subset="value")
    assert ecdf.groupby("algorithm").evaluations.max().to_dict() == pytest.approx({"ea": 2e19, "ga": 1000})
    assert "from 1 to 1,000 evaluations" in report.text


def test_nothing_is_compared_beyond_the_budget_that_cut_runs_off(tmp_path):
    ds = sweep(tmp_path, HUGE, HUGE)
    row = compare(ds).isel(row=0)
    assert np.isnan([row.speedup, row.best_effect]).all() and row.winner == ""
    for curves in (runtime_ecdf(ds), target_ecdf(ds)):
        assert curves.budget.max() == 1000 and curves.area[0] == curves.area[1]


def test_successes_within_the_lower_budget_decide(tmp_path):
    assert compare(sweep(tmp_path / "ga", HUGE, [500] * 15 + [5000] * 5)).winner.item() == "ga"
    row = compare(sweep(tmp_path / "ea", range(100, 120), HUGE)).isel(row=0)
    assert (row.winner, row.better_best_value, row.speedup) == ("ea", "ea", math.inf)


def test_a_rival_with_too_low_a_budget_does_not_hide_the_winner_among_the_others(tmp_path):
    runs = {"ea": lasting(HUGE), "fast": lasting(HUGE / 100), "ga": lasting(HUGE, 1000.0)}
    ds = made(tmp_path, lambda algorithm, **_: runs[algorithm], budget=1000.0, algorithm=list(runs))
    ds["budget"].loc[["ea", "fast"]] = math.inf
    (finding,) = winners(Study(tmp_path, ds))
    assert "fast is fastest of those with enough budget (100 times as fast as ea)" in finding.text
    assert "before any rival's first success: ga." in finding.text
