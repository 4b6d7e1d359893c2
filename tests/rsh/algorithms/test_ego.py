"""The model-based algorithms in sweeps, and their part of the report."""

import json
import subprocess
import sys

import numba
import numpy as np
import pytest
from scipy.optimize import direct
from scipy.stats import norm
from support import ENV, quick, stored, write

import pipeline
import rsh
from pipeline.analysis.cells import samples
from pipeline.analysis.ego import TABLE_1, evaluated, histories
from pipeline.store.record import Record
from rsh.algorithms.kushner import Kushner
from rsh.compiled import passes
from rsh.problems.box import Branin
from rsh.recording.rows import Status
from rsh.surrogate.models.distances import log_gaps

FOUR = "problem=[branin,goldstein_price,hartman3,hartman6]"


def points(folder, **labels):
    return evaluated(stored(folder).sel(**labels))


def test_ego_needs_far_fewer_evaluations_than_the_paper(here):
    """False alarms: under 0.1%, by resampling 100 runs. Hartman 6 has a slow mode, so it gets a quantile."""
    runtime = quick("algorithm=ego", FOUR, "runs=11").runtime
    assert 50 <= runtime.drop_sel(problem="hartman6").median("run").sum() <= 90
    assert 18 <= np.sort(runtime.sel(problem="hartman6").values.ravel())[2] <= 60


def test_ego_1998_has_the_papers_designs_and_transforms(here):
    ds = quick("algorithm=ego_1998", FOUR, "runs=5", "budget=66", "out=r")
    for sample in samples(ds):
        paper = TABLE_1[sample.cell.problem]
        for run in histories(Record("r"), sample):
            assert (int(run.notes["design"]), run.notes["transform"]) == (paper.design, paper.transform)
    np.testing.assert_allclose(
        ds.runtime.sel(problem=["branin", "hartman3"]).median("run"), [[28, 35]], atol=3
    )


def test_greedy_stalls_where_expected_improvement_does_not(here):
    ds = quick("algorithm=[ego,ego_greedy]", "problem=forrester", "runs=40", "budget=25", "design=3")
    solved = (ds.runtime < np.inf).sum(["run", "design"]).squeeze()
    assert solved.sel(algorithm="ego") == 40 and solved.sel(algorithm="ego_greedy") <= 30


def test_every_point_is_stored_and_a_higher_budget_extends_the_run(here):
    sweep = (
        "algorithm=[ego,ego_1998,ego_greedy,kushner,direct]",
        "problem=forrester",
        "runs=2",
        "until=budget",
    )
    quick(*sweep, "budget=40", "out=long")
    quick(*sweep, "budget=17", "out=short")
    folders = stored("long"), stored("short")
    for algorithm in folders[0].algorithm.values:
        long, short = (evaluated(ds.sel(algorithm=algorithm)) for ds in folders)
        assert long.x.shape == (2, 40, 1) and (long.x[:, :17] == short.x).all()
        x = long.x.values[..., 0]
        np.testing.assert_allclose(long.y, (6 * x - 2) ** 2 * np.sin(12 * x - 4))
        assert (long.y.min("evaluation") == folders[0].best.sel(algorithm=algorithm)).all()
        assert len(np.unique(x[0])) == 40


def test_the_rule_ends_the_run_and_is_noted(here):
    ds = quick("algorithm=ego_1998", "problem=branin", "runs=3", "until=budget", "stop=ei", "out=r").squeeze()
    found = points("r")
    assert (found.stops_at == ds.evaluations).all() and (ds.evaluations < 40).all()
    np.testing.assert_allclose(found.error_then, ds.best / Branin().optimum - 1)


def test_parameters_are_axes(here):
    axes = "kernel=[matern52,power_exponential]", "p=[1.5,fitted]", "design=3*n", "transform=auto"
    ds = quick("algorithm=ego", "problem=branin", "runs=1", "budget=9", *axes)
    assert (ds.status == Status.NOT_APPLICABLE).sum() == 1 and (ds.evaluations == 9).sum() == 3


def test_direct_evaluates_scipys_points(here):
    quick("algorithm=direct", "problem=branin", "runs=1", "budget=90", "until=budget", "out=r")
    seen = []
    direct(lambda x: seen.append(x.copy()) or Branin().state(x), [(-5, 10), (0, 15)], locally_biased=False)
    assert (points("r").x[0] == np.array(seen[:90])).all()


def test_kushner_maximises_the_probability_of_improvement_of_a_brownian_bridge():
    rng = np.random.default_rng(0)
    for _ in range(10):
        x, y = np.sort(rng.random(6)), rng.normal(size=6)
        grid = np.linspace(x[0], x[-1], 100_001)[1:-1]
        right = np.searchsorted(x, grid)
        variance = (grid - x[right - 1]) * (x[right] - grid) / np.diff(x)[right - 1]
        chance = norm.logcdf((y.min() - 0.2 * np.ptp(y) - np.interp(grid, x, y)) / np.sqrt(variance))
        assert Kushner(0.2).next_point(x, y) == pytest.approx(grid[chance.argmax()], abs=1e-4)


def test_a_users_maximised_problem_with_a_hole(here):
    write("hill.py", "def hill(x):\n    return float('nan') if x[0] < 0.2 else 5 - (x[0] - 0.6) ** 2\n")
    problem = (
        "_target_: rsh.problems.objective.of_box\nobjective: hill.hill\nbounds: [[0, 1]]\nmaximize: true\n"
    )
    write("conf/problem/hill.yaml", problem)
    sweep = "algorithm=[ego,kushner,direct]", "problem=hill", "runs=2", "budget=30", "until=budget"
    ds = pipeline.run(*sweep, "cluster=serial", "out=r")
    assert (ds.evaluations == 30).all() and (ds.best > 4.99).all()
    assert points("r", algorithm="ego").y.isnull().any()
    page = (here / "r/report.html").read_text()
    assert "Cross-validation" in page and "the negated value" in page and "Table 1" not in page


def test_report(here):
    sweep = "+sweep=ego", "problem=[branin,forrester]", "algorithm=[ego_1998,ego_greedy]"
    ds = pipeline.run(*sweep, "runs=3", "budget=35", "cluster=serial", "out=r")
    figures = {path.stem for path in (here / "r/figures").glob("ego_*.png")}
    assert figures >= {"ego_runtime_spread", "ego_expected_improvement", "ego_greedy", "ego_surface_spline"}
    assert {"ego_validation_branin_qq", "ego_validation_forrester_actual"} <= figures
    row = next(
        line for line in (here / "r/tables/ego_runtimes.tex").read_text().splitlines() if "(1998) &" in line
    )
    assert float(row.split("&")[4]) == ds.runtime.sel(algorithm="ego_1998", problem="branin").median()
    assert "random search, exact" in (here / "r/report.html").read_text()


def test_another_process_proposes_the_same_points():
    """A run that is taken up again relies on it. This process may have compiled what the other one loads."""
    code = "import rsh; print(rsh.minimize(lambda x: abs(x).sum(), [(-1, 2)] * 3, 70, seed=0).X.tolist())"
    points_here = rsh.minimize(lambda x: abs(x).sum(), [(-1, 2)] * 3, 70, seed=0).X.tolist()
    assert json.loads(subprocess.check_output([sys.executable, "-c", code], env=ENV)) == points_here


def test_compiled_code_keeps_its_copies_of_helpers_to_itself():
    """Copies round differently. If callers shared one, points would depend on what was loaded first."""

    @numba.njit(fastmath=True, **passes.OPTIONS)
    def both(x, lower):
        return log_gaps(x, x, lower), log_gaps(x[1:], x, lower)  # It is too long to be inlined twice.

    both(np.ones(2), False)
    (result,) = both.overloads.values()
    copies = [each for each in result.library.get_defined_functions() if "log_gaps" in each.name]
    assert [each.linkage.name for each in copies] == ["internal"]
