"""The settings of a run and `observe` in result folders: new ones, old ones, and ones that grow."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from support import DATA, QUICK, assert_same, quick, snapshot, stored, write

from pipeline import BadInput
from pipeline.cli import main
from pipeline.commands.repair import repair
from pipeline.commands.replay import replay
from pipeline.experiment.cell import Cell
from pipeline.store.attributes import variable
from pipeline.store.record import Record

pytestmark = pytest.mark.usefixtures("here")
RLS = ("algorithm=rls", "problem=onemax", "n=20")
NOISE = ("noise=[none,one_bit]", "noise_level=[0.01,1/n]")
MINE = """
from rsh.algorithms.base import Algorithm
from rsh.problems.unitation import of_ones

class Guess(Algorithm):
    def prepare(self, problem):
        self.x = problem.space.new()

    def search(self, run):
        while run.going():
            run.problem.space.randomize(self.x, run.rng)
            run.evaluate(self.x)

def ones(u):
    return u

def complete_graph(vertices):
    return of_ones(ones, vertices * (vertices - 1) // 2)
"""


@pytest.mark.parametrize("archive", ["format-1.zip", "format-2.zip"])
@pytest.mark.usefixtures("interpreter")
def test_an_old_folder_takes_the_new_axes_with_its_runs_at_the_defaults(archive):
    shutil.unpack_archive(DATA / archive, ".")
    before = stored("x")
    assert variable(before, "generations").isnull().all()
    quick(*RLS, *NOISE, "start=5", "runs=2", "out=x")
    after = stored("x")
    old = after.sel(noise="none", noise_level="1/n", start="uniform").sel(before.indexes)
    for name in ("cell", "status", "runtime", "evaluations", "best"):
        np.testing.assert_array_equal(old[name].transpose(*before[name].dims), before[name])
    assert old.generations.isnull().all() and old.run_optimum.isnull().all()
    new = after.sel(algorithm="rls", problem="onemax", n=20, noise="one_bit", start="5", run=[0, 1])
    assert (new.runtime == 1 + 2 * new.generations).all() and (new.run_optimum == 20).all()


@pytest.mark.usefixtures("interpreter")
def test_a_folder_that_grows_equals_one_made_at_once(capsys):
    quick(*RLS, "runs=3", "out=grown")
    quick(*RLS, "noise=one_bit", "noise_level=0.01", "runs=2", "out=grown")
    capsys.readouterr()
    quick(*RLS, *NOISE, "runs=3", "out=grown")
    assert "3 cells, 9 runs: 5 stored" in capsys.readouterr().err
    whole = quick(*RLS, *NOISE, "runs=3", "out=whole")
    assert_same(stored("grown"), stored("whole"))
    assert whole.noise_level_value.values.tolist() == [[0.01, 0.05]]
    assert replay(Path("grown"), whole.cell.sel(noise="one_bit", noise_level="1/n").item(), 2)
    assert "noise=one_bit noise_level=1/n" in capsys.readouterr().out


@pytest.mark.usefixtures("interpreter")
def test_the_stored_settings_repeat_the_command(capsys):
    quick(*RLS, *NOISE, "start=[zeros,n/2]", "target=n-1", "observe=fitness", "runs=2", "out=x")
    write("conf/sweep/again.yaml", Path("x/config.yaml").read_text())
    capsys.readouterr()
    assert main(["plan", "+sweep=again"]) == 0
    lines = capsys.readouterr().out
    assert "start: zeros, n/2" in lines and "observe: fitness" in lines and "12 stored in x, 0 to do" in lines


def test_the_forecast_knows_the_noise(capsys):
    arguments = ["plan", "algorithm=one_plus_one", "problem=onemax", "n=100", "noise=[none,one_bit]"]
    assert main([*arguments, "noise_level=0.1", "budget=1e5"]) == 0
    warned = capsys.readouterr().out.partition("Unlikely to finish")[2]
    assert "noise=one_bit noise_level=0.1: expected runtime 2.73e+05" in warned and "none" not in warned


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.usefixtures("interpreter")
def test_an_axis_has_one_meaning_in_a_folder(order):
    first, second = [("start=5",), ("flips=start", "start=1")][::order]
    quick(*RLS, *first, "runs=2", "out=x")
    before = snapshot("x")
    with pytest.raises(BadInput, match="'start' cannot be both"):
        quick(*RLS, *second, "runs=2", "out=x")
    assert snapshot("x") == before


def test_a_users_axis_called_generations_keeps_its_name():
    ds = quick(*RLS, "flips=generations", "generations=[1]", "runs=2", "out=x")
    for each in (ds, stored("x"), ds.sel(generations=1), ds.sel(generations=1, drop=True)):
        assert (variable(each, "generations") == each.runtime - 1).all()
    assert stored("x").generations.values.tolist() == [1]


@pytest.mark.usefixtures("interpreter")
def test_an_algorithm_without_parents_runs_under_noise_and_is_never_said_to_reevaluate(capsys):
    write("mine.py", MINE)
    write("conf/algorithm/guess.yaml", "_target_: mine.Guess\n")
    arguments = (
        "algorithm=guess",
        "problem=onemax",
        "n=4",
        "noise=gaussian",
        "noise_level=1",
        "runs=2",
        "out=x",
    )
    first = quick(*arguments)
    assert Cell.from_json(first.spec.item()).settings["reevaluate"] == "never"
    quick(*arguments[:3], "runs=2", "out=x")
    capsys.readouterr()
    ds = quick(*arguments, "reevaluate=[always,never]")
    assert "2 runs: 2 stored" in capsys.readouterr().err
    assert ds.cell.sel(reevaluate="never").item() == first.cell.item()
    assert "set reevaluate=never" in ds.reason.sel(reevaluate="always").item()


@pytest.mark.usefixtures("interpreter")
def test_a_size_that_is_known_only_once_the_problem_is_built_is_stored():
    write("mine.py", MINE)
    write("conf/problem/graph.yaml", "_target_: mine.complete_graph\nvertices: ${vertices}\nsize: auto\n")
    for vertices in (4, 5):
        quick("algorithm=rls", "problem=graph", f"vertices={vertices}", "start=n/2", "runs=2", "out=x")
    ds = stored("x")
    assert ds.n_value.values.tolist() == ds.optimum.values.ravel().tolist() == [6, 10]
    assert ds.start_value.values.ravel().tolist() == [3, 5]
    assert replay(Path("x"), int(ds.cell.values.flat[0]), 1)


def observed_names(folder, cell, runs):
    rows = Record(folder).rows(cell, range(runs), "quantity")
    return [sorted(names) for names in rows.split("quantity_name")]


@pytest.mark.usefixtures("interpreter")
def test_a_further_observed_name_redoes_only_the_runs_that_lack_it(capsys):
    arguments = ("algorithm=[rls,ollga_self_adjusting]", *RLS[1:], "runs=3", "out=x")
    first = quick(*arguments, "observe=fitness")
    capsys.readouterr()
    ds = quick(*arguments, "observe=lam")
    assert "6 runs: 3 stored" in capsys.readouterr().err
    assert ds.observed_names.values.ravel().tolist() == ["fitness,lam", "fitness"]
    xr.testing.assert_equal(ds.runtime, first.runtime)
    quick(*arguments[:3], "runs=4", "out=x")
    assert "8 runs: 6 stored" in capsys.readouterr().err
    assert observed_names("x", int(ds.cell.values.flat[0]), 4) == [["fitness", "lam"]] * 4


def test_a_name_that_no_algorithm_offers_is_refused_before_anything_is_written(capsys):
    assert main([*RLS, "observe=[fitness,fitnes]", "out=x", *QUICK]) == 2
    assert "Did you mean 'fitness'" in capsys.readouterr().err and not Path("x").exists()


@pytest.mark.parametrize("column", ["observed_sum", "quantity_name", "quantity_length"])
def test_runs_that_have_lost_their_observations_keep_their_results_and_are_observed_again(column):
    arguments = (*RLS, "observe=fitness", "runs=3", "out=x")
    ds = quick(*arguments)
    expected = Record("x").rows(ds.cell.item(), range(3), "observed")["observed_sum"]
    Path(f"x/record.zarr/{column}/c.0").unlink()
    assert "0 of its 3 runs complete" in repair(Path("x"))
    xr.testing.assert_equal(stored("x").runtime, ds.runtime)
    quick(*arguments)
    np.testing.assert_array_equal(
        Record("x").rows(ds.cell.item(), range(3), "observed")["observed_sum"], expected
    )


OBSERVING = """
from rsh.algorithms.base import Algorithm

class Mine(Algorithm):
    def search(self, run):
        x = run.problem.space.new()
        while run.next_generation():
            run.evaluate(x)
            run.observe("NAME", 1.0)
"""


def test_redo_forgets_the_names_that_the_old_code_offered(interpreter):
    write("conf/algorithm/mine.yaml", "_target_: mine.Mine")
    for name, redo in ("old", []), ("newer", ["redo=mine"]):
        write("mine.py", OBSERVING.replace("NAME", name))
        ds = quick("algorithm=mine", *RLS[1:], "runs=2", "budget=5", f"observe={name}", "out=x", *redo)
        assert ds.observed_names.item() == name
