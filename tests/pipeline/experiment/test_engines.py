"""`engine=auto`: each cell has an engine of its own, and keeps it."""

import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from folder_helpers import assert_same_runs, every_file, merge, remove
from support import DATA, assert_same, quick, quick_without_zarr, stored, write

from pipeline import BadInput
from pipeline.cli import main
from pipeline.config.settings import load
from pipeline.execute import driver
from pipeline.experiment.request import request
from pipeline.store.attributes import variable
from pipeline.store.manifest_file import load_manifest

pytestmark = pytest.mark.usefixtures("here")
EA = "algorithm=one_plus_one"
ONEMAX = (EA, "problem=onemax", "n=300", "runs=3")


def asked(words):
    """The engine and the budget of each cell."""
    return [(each.engine, each.budget) for each in request(load(words.split())).requests.values()]


def engine_and_budget(ds):
    return ds.engine.item(), ds.budget.item()


@pytest.fixture
def without_runs(monkeypatch):
    """Sweeps enter their cells and do no run, as if they were interrupted at once."""
    monkeypatch.setattr(driver, "execute", lambda *_: None)


@pytest.mark.parametrize(
    ("words", "engine", "budget"),
    [
        (f"{EA} problem=jump n=200 k=8", "events", math.inf),
        (f"{EA} problem=jump n=200 k=8 precision=0.1 trace=full observe=fitness", "events", math.inf),
        (f"{EA} problem=jump n=200 k=8 engine=steps", "steps", 1e9),
        (f"{EA} problem=jump n=200 k=8 budget=50", "events", 50),
        (f"{EA} problem=jump n=200 k=8 until=budget", "events", 1e9),
        (f"{EA} problem=jump n=200 k=8 until=budget engine=events", "events", 1e9),
        (f"{EA} problem=jump n=200 k=8 noise=one_bit noise_level=0.1", "steps", 1e9),
        (f"{EA} problem=needle n=60", "steps", 1e9),
        (f"{EA} problem=needle n=60 engine=events", "events", 1e9),
        (f"{EA} problem=trap n=200 engine=events", "events", 1e9),
        ("algorithm=rls problem=jump n=200 k=8 engine=events", "events", 1e9),
        ("algorithm=mu_plus_lambda mu=1 lam=2 problem=jump n=200 k=8", "events", math.inf),
        ("algorithm=mu_plus_lambda mu=1 lam=2 problem=jump n=200 k=8 observe=diversity", "steps", 1e9),
        ("algorithm=ga_uniform mu=2 lam=1 problem=jump n=200 k=8", "steps", 1e9),
    ],
)
def test_the_engine_and_the_default_budget_of_a_cell(words, engine, budget):
    assert asked(words) == [(engine, budget)]


def test_a_cell_that_is_asked_for_twice_has_one_engine():
    twice = "algorithm: [one_plus_one: {runs: 5}, one_plus_one: {%s}]\nproblem: onemax\nn: 300\n"
    write("conf/sweep/twice.yaml", twice % "engine: steps")
    assert asked("+sweep=twice") == [("steps", 1e9)]
    assert asked("+sweep=twice engine=auto") == [("events", math.inf)]
    write("conf/sweep/twice.yaml", twice % "engine: steps" + "engine: events")
    with pytest.raises(BadInput, match="Choose one"):
        asked("+sweep=twice")


@pytest.mark.parametrize(("engine", "other"), [("steps", "events"), ("events", "steps")])
def test_a_cell_with_runs_keeps_its_engine(engine, other):
    quick(*ONEMAX[:3], "runs=2", "budget=900", "trace=none", f"engine={engine}", "out=x")
    before = every_file("x")
    with pytest.raises(BadInput, match=f"with engine={engine}, not {other}.*out="):
        quick(*ONEMAX, f"engine={other}", "out=x")
    assert every_file("x") == before
    more = "observe=fitness", "trace=full"
    at_once = quick(*ONEMAX, *more, f"engine={engine}", "out=y")
    assert_same(quick(*ONEMAX, *more, "out=x"), at_once)
    assert_same_runs("x", "y")
    assert at_once.attrs["engine"] == engine
    assert_same(quick_without_zarr("+sweep=x/config.yaml", "out=again"), at_once)


@pytest.mark.usefixtures("interpreter")
def test_an_observation_that_events_cannot_give_is_refused_where_it_made_the_runs():
    words = "algorithm=mu_plus_lambda", "mu=1", "lam=1", *ONEMAX[1:], "out=x"
    quick(*words, "engine=events", "budget=9")
    with pytest.raises(BadInput, match=r"engine=events, which can observe only fitness.*engine=steps"):
        quick(*words, "observe=diversity")


def test_a_cell_without_runs_changes_its_engine_only_if_it_must(without_runs):
    words = "algorithm=mu_plus_lambda", "mu=1", "lam=1", "problem=jump", "n=200", "k=8", "out=x"
    assert engine_and_budget(quick_without_zarr(*words)) == ("events", math.inf)
    assert engine_and_budget(quick_without_zarr(*words, "observe=diversity")) == ("steps", 1e9)
    assert engine_and_budget(quick_without_zarr(*words)) == ("steps", 1e9)
    ds = quick(*words, "engine=events")
    assert engine_and_budget(ds) == ("events", math.inf) and ds.observed_names.item() == ""


@pytest.mark.parametrize("has_runs", [True, False])
def test_an_edited_component_gets_its_engine_and_budget_anew(has_runs, monkeypatch):
    """With the infinite budget of OneMax, no run on this Needle would end."""
    words = EA, "problem=mine", "n=300", "runs=2", "out=x"
    write("conf/problem/mine.yaml", "_target_: rsh.problems.unitation.onemax\nn: ${n}")
    if has_runs:
        quick(*words)
    monkeypatch.setattr(driver, "execute", lambda *_: None)
    assert engine_and_budget(quick_without_zarr(*words)) == ("events", math.inf)
    write("conf/problem/mine.yaml", "_target_: rsh.problems.unitation.needle\nn: ${n}")
    if has_runs:
        with pytest.raises(BadInput, match="redo=mine"):
            quick(*words, "engine=steps")
    assert engine_and_budget(quick_without_zarr(*words, *["redo=mine"] * has_runs)) == ("steps", 1e9)


def test_no_cell_of_an_edited_component_keeps_an_infinite_default(without_runs):
    """One cell has observed more than the next command asks for, and that command leaves the other out."""
    words = EA, "problem=mine", "out=x"
    write("conf/problem/mine.yaml", "_target_: rsh.problems.unitation.onemax\nn: ${n}")
    assert np.isinf(quick(*words, "n=[300,400]", "observe=fitness").budget).all()
    write("conf/problem/mine.yaml", "_target_: rsh.problems.unitation.needle\nn: ${n}")
    ds = quick(*words, "n=300")
    assert engine_and_budget(ds) == ("steps", 1e9) and ds.observed_names.item() == "fitness"
    assert stored("x").budget.values.ravel().tolist() == [1e9, 1e9]


def test_a_budget_that_yields_to_the_infinite_default_is_pointed_out(without_runs, capsys):
    quick(*ONEMAX, "out=x")
    assert main(["plan", *ONEMAX, "out=x"]) == 0 and "higher budget" not in capsys.readouterr().err
    assert main(["plan", *ONEMAX, "budget=50", "out=x"]) == 0
    assert "n=300: budget inf" in capsys.readouterr().err


def test_submit_enters_each_cell_with_its_engine(monkeypatch):
    write("bin/sbatch", "#!/bin/sh\necho 'Submitted batch job 7'\n")
    Path("bin/sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    assert main(["submit", EA, "problem=[jump,needle]", "n=60", "k=8", "cluster=slurm", "out=x"]) == 0
    found = [engine_and_budget(stored("x").sel(problem=name)) for name in ("jump", "needle")]
    assert found == [("events", math.inf), ("steps", 1e9)]


@pytest.mark.parametrize("format", [1, 2])
def test_an_old_folder_goes_on_with_steps_and_its_new_cells_follow_the_rule(format):
    shutil.unpack_archive(DATA / f"format-{format}.zip", ".")
    old, words = stored("x"), (EA, "problem=onemax", "runs=6")
    assert {*variable(old, "engine").values.ravel()} == {"steps", ""}
    grown = quick(*words, "n=[20,200,300]", "out=x")
    assert grown.engine.values.ravel().tolist() == ["steps", "steps", "events"]
    assert grown.budget.values.ravel().tolist() == [1e9, 1e9, math.inf] and grown.attrs["engine"] == "mixed"
    with_steps = quick(*words, "n=[20,200]", "engine=steps", "out=y").runtime
    assert grown.runtime.sel(n=[20, 200]).equals(with_steps)
    released = old.runtime.sel(algorithm="one_plus_one", problem="onemax", n=20, rate="1/n").values
    assert released.tolist() == grown.runtime.sel(n=20).values.ravel()[:3].tolist()


def test_the_commands_work_on_a_folder_with_both_engines(capsys):
    quick(*ONEMAX[:2], "runs=3", "n=200", "engine=steps", "out=a")
    quick(*ONEMAX, "out=b")
    both = merge("a", "b", "x")
    assert both.engine.values.ravel().tolist() == ["steps", "events"] and both.engine.dtype.kind == "U"
    assert_same(quick_without_zarr("+sweep=x/config.yaml", "out=again"), both)
    for cell in both.cell.values.ravel():
        assert main(["replay", "x", str(cell), "2"]) == 0
    assert main(["export", "x", "ioh"]) == main(["status", "x"]) == 0
    assert "6 runs were replayed" in capsys.readouterr().out
    assert main(["plan", *ONEMAX[:2], "n=[200,300,400]", "out=x"]) == 0
    engines = (
        "engine=events:\n  one_plus_one on onemax: 2 cells\nengine=steps:\n  one_plus_one on onemax: 1 cell\n"
    )
    assert engines in capsys.readouterr().out
    Path("x/manifest.json").write_text("")
    assert main(["repair", "x"]) == 0
    assert_same(stored("x"), both)
    remove("x", "n=200")
    assert_same(stored("x"), stored("b"))
    assert stored("x").attrs["engine"] == "events"


def test_merge_refuses_a_cell_with_two_engines(capsys):
    quick(*ONEMAX, "engine=steps", "out=a")
    quick(*ONEMAX, "seed=1", "out=b")
    assert main(["merge", "a", "b", "x"]) == 2 and not Path("x").exists()
    assert "n=300 with engine=steps, and b with engine=events" in capsys.readouterr().err


def test_positions_without_a_cell_have_no_engine(without_runs):
    ds = quick(EA, "problem=jump", "n=[4,200]", "k=8", "out=x")
    assert ds.engine.values.ravel().tolist() == ["", "events"] and ds.attrs["engine"] == "events"
    assert [each.engine for each in load_manifest(Path("x")).requests.values()] == ["events"]


def test_plan_forecasts_with_the_engine(capsys):
    words = "plan", EA, "problem=jump", "n=200", "k=8", "budget=inf"
    assert main([*words]) == 0
    said = capsys.readouterr().out
    assert "engine: events" in said and " s of one core" in said
    assert main([*words, "engine=steps"]) == 0 and "years of one core" in capsys.readouterr().out
