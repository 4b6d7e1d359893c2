import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import ENV, assert_same, assert_same_traces, command, quick, stored

import pipeline
from pipeline.cli import main
from rsh.recording.rows import Status

pytestmark = pytest.mark.usefixtures("here")
SMALL = ("+sweep=onemax", "n=[20,100]", "runs=30")


def test_the_main_job(here):
    done = command("+sweep=onemax")
    assert done.returncode == 0 and "1 + e n H_n" in done.stdout, done.stderr
    folder = here / "results/onemax"
    assert {"report.html", "summary.csv", "bounds.csv", "figures", "config.yaml"} <= {
        p.name for p in folder.iterdir()
    }
    ds, table = stored(folder), pd.read_csv(folder / "summary.csv")
    assert ds.runtime.dims == ("algorithm", "problem", "n", "rate", "run")
    assert table.solved.sum() == table.runs.sum() >= 10_000
    means = ds.runtime.sel(algorithm="one_plus_one", problem="onemax", rate="1/n").mean("run", skipna=False)
    assert list(table.query("rate == '1/n'")["mean"]) == pytest.approx(means.values, rel=1e-15)
    assert "violated" not in set(pd.read_csv(folder / "bounds.csv").verdict)


def test_a_second_call_computes_nothing(capsys):
    first, again = quick(*SMALL), quick(*SMALL)
    assert ", 0 to do" in capsys.readouterr().err
    assert first.equals(again) and first.equals(stored("results/onemax"))
    assert len(again.attrs["commands"]) == 2 and again.attrs["format"] == 2


def test_results_depend_on_seed_cell_and_run_alone():
    serial = quick(*SMALL, "out=serial")
    assert_same(serial, pipeline.run(*SMALL, "out=local", "cluster.workers=3", "report=false"))
    assert_same_traces("serial", "local")
    alone = ("algorithm=one_plus_one", "problem=onemax", "n=100", "runs=7", "trace=none", "budget=1e6")
    inside = serial.runtime.sel(algorithm="one_plus_one", n=100, rate="1/n").values.ravel()[:7]
    assert (quick(*alone).runtime.values.ravel() == inside).all()
    assert (quick(*alone, "rate=0.01", "out=number").runtime.values.ravel() == inside).all()
    assert (quick(*alone, "seed=1", "out=other").runtime.values.ravel() != inside).any()


def test_axes_and_statuses():
    ds = quick(
        "algorithm=[rls,one_plus_one]", "problem=onemax", "n=[100,2]", "rate=[2.5/n,0.01,1/n]", "budget=500"
    )
    assert list(ds.n.values) == [2, 100] and list(ds.rate.values) == ["0.01", "1/n", "2.5/n"]
    assert ds.rate_value.values.tolist() == [[0.01, 0.5, 1.25], [0.01, 0.01, 0.025]]
    ea, rls = (ds.sel(algorithm=name, problem="onemax") for name in ("one_plus_one", "rls"))
    assert len(set(rls.cell.sel(n=100).values)) == 1 and len(set(ea.cell.sel(n=100).values)) == 2
    void = ea.sel(n=2, rate="2.5/n")
    assert (void.status == Status.NOT_APPLICABLE).all() and void.runtime.isnull().all()
    assert "at most 1" in void.reason.item()
    cut = ds.status == Status.BUDGET
    assert cut.any() and (np.isinf(ds.runtime) == cut).all() and (ds.evaluations.values[cut] == 500).all()
    meanings = dict(zip(ds.status.flag_meanings.split(), ds.status.flag_values, strict=True))
    assert (meanings["pending"], meanings["budget"]) == (0, Status.BUDGET)


def test_counts_round_halves_up_and_budgets_take_formulas():
    ds = quick("algorithm=rls", "problem=jump", "n=[25,50]", "k=0.29*n", "budget=2*n+k", "runs=2")
    assert ds.k_value.values.ravel().tolist() == [7, 15]
    assert ds.evaluations.values.ravel().tolist() == [57, 57, 115, 115]


def test_everyday_xarray_works_on_the_text_axes():
    quick(*SMALL)
    ds = stored("results/onemax")
    assert set(ds.runtime.mean("run").idxmin("rate").values.ravel()) <= set(ds.rate.values)
    assert ds.where(ds.runtime < 100).runtime.max() < 100


def test_plan_status_and_list(here, capsys):
    assert main(["plan", "algorithm=rls", "problem=[onemax,trap]", "n=50", "out=x"]) == 0
    plan = capsys.readouterr().out
    assert "200 to do" in plan and "rls on trap" in plan.partition("within their budget")[2]
    assert not list(here.iterdir())
    quick(*SMALL)
    assert main(["status", "results/onemax"]) == main(["list"]) == 0
    out = capsys.readouterr().out
    assert "done 300 (solved 300), failed 0, pending 0" in out and "[flips=1]" in out and "broken" not in out


@pytest.mark.parametrize("arguments", ["--help", "list", "status results/onemax", "+sweep=onemax n=0"])
def test_light_commands_import_nothing_heavy(arguments):
    if arguments.startswith("status"):
        quick(*SMALL)
    line = [sys.executable, "-X", "importtime", "-m", "pipeline", *arguments.split()]
    log = subprocess.run(line, capture_output=True, text=True, env=ENV).stderr
    imported = {row.rpartition("|")[2].strip() for row in log.splitlines()}
    assert "pipeline.cli" in imported
    assert not imported & {"numba", "dask", "distributed", "matplotlib", "xarray"}
