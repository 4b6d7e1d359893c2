"""Cells with several objectives in a result folder, and their last populations."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from heuristics import build, runner_for
from support import QUICK, assert_same, quick, snapshot, stored

from pipeline.cli import main
from pipeline.commands.repair import repair
from pipeline.commands.replay import replay
from pipeline.experiment.cell import Cell
from pipeline.store import cube
from pipeline.store.populations import members_of
from pipeline.store.record import Record
from rsh.spaces import NotApplicable

pytestmark = pytest.mark.usefixtures("here", "interpreter")
GSEMO = ("algorithm=gsemo", "problem=oneminmax", "n=10")


def last_population(ds, run):
    """The vectors and the points of a run in the record of x."""
    rows = Record("x").rows(ds.cell.item(), [run], "vectors", "bits", "numbers")
    return members_of(rows, Cell.from_json(ds.spec.item()).n, 2)


def populations(folder, ds):
    with warnings.catch_warnings(action="error"):
        return xr.open_zarr(f"{folder}/populations/{ds.cell.item()}.zarr", chunks=None).load()


def test_the_dataset_says_what_best_counts():
    ds = quick("algorithm=[gsemo,rls]", "problem=[oneminmax,onemax]", "n=10", "runs=2", "out=x")
    several, one = ds.sel(algorithm="gsemo", problem="oneminmax"), ds.sel(algorithm="rls", problem="onemax")
    assert (several.n_objectives.item(), several.best_measure.item(), several.optimum.item()) == (
        2,
        "covered",
        11,
    )
    assert (one.n_objectives.item(), one.best_measure.item()) == (1, "value")
    assert ds.reason.sel(algorithm="rls", problem="oneminmax").item()
    assert [path.name for path in Path("x/populations").iterdir()] == [f"{several.cell.item()}.zarr"]


@pytest.mark.parametrize("chunk", [7, 300, 2**19])
def test_each_run_has_its_members_with_their_points_and_vectors(chunk, monkeypatch):
    monkeypatch.setattr(cube, "_CHUNK", chunk)
    ds = quick(*GSEMO, "budget=60", "runs=7", "engine=steps", "out=x")
    last = populations("x", ds)
    members = last.vectors.isel(objective=0).count("member")
    assert len(set(members.values)) > 1
    np.testing.assert_array_equal(members, ds.best.values.ravel())
    bits = last.points.where(last.points >= 0)
    xr.testing.assert_equal(bits.sum("variable", skipna=False), last.vectors.isel(objective=1))
    vectors, points = last_population(ds, run=5)
    np.testing.assert_array_equal(vectors, last.vectors.isel(run=5).dropna("member"))
    np.testing.assert_array_equal(points, bits.isel(run=5).dropna("member"))


def test_events_stores_vectors_and_says_where_to_get_strings():
    ds = quick(*GSEMO, "budget=60", "runs=7", "engine=events", "out=x")
    last = populations("x", ds)
    assert list(last) == ["vectors"] and "engine=steps" in last.attrs["note"]
    np.testing.assert_array_equal(last.vectors.isel(objective=0).count("member"), ds.best.values.ravel())
    vectors, points = last_population(ds, run=5)
    np.testing.assert_array_equal(vectors, last.vectors.isel(run=5).dropna("member"))
    assert points.shape == (0, 10) and (vectors.sum(axis=1) == 10).all()
    assert replay(Path("x"), ds.cell.item(), 5)


def test_a_folder_that_grows_has_the_populations_of_one_made_at_once(capsys):
    quick(*GSEMO, "budget=60", "runs=2", "trace=none", "out=grown")
    assert not list(Path("grown").glob("populations/*"))
    quick(*GSEMO, "budget=60", "runs=3", "out=grown")
    ds = quick(*GSEMO, "runs=3", "out=grown")
    quick(*GSEMO, "runs=3", "out=whole")
    assert_same(stored("grown"), stored("whole"))
    xr.testing.assert_equal(populations("grown", ds), populations("whole", ds))
    assert replay(Path("grown"), ds.cell.item(), 1)
    assert "11 members, with the vectors:\n  (0, 10)" in capsys.readouterr().out


def test_lost_populations_come_back():
    ds = quick(*GSEMO, "runs=3", "out=x")
    before = snapshot("x/populations")
    shutil.rmtree("x/populations")
    quick(*GSEMO, "runs=3", "out=x")
    assert snapshot("x/populations") == before
    expected = populations("x", ds)
    Path("x/record.zarr/population_vectors/c.0").unlink()
    repair(Path("x"))
    xr.testing.assert_equal(stored("x").runtime, ds.runtime)
    xr.testing.assert_equal(populations("x", quick(*GSEMO, "runs=3", "out=x")), expected)


def test_a_front_beyond_memory_is_refused_before_anything_is_written(capsys):
    assert main([*GSEMO[:2], "n=1000", "objectives=20", "out=x", *QUICK]) == 2
    assert "too large" in capsys.readouterr().err and not Path("x").exists()


def test_only_steps_needs_room_for_the_strings(capsys):
    large = ("algorithm=gsemo", "n=100000", "runs=1", "budget=100", "out=x")
    for others in (["problem=oneminmax", "engine=steps"], ["problem=lotz"]):
        assert main([*large, *others, *QUICK]) == 2
        assert "100,001 vectors is too large for memory" in capsys.readouterr().err
    algorithm, problem = build("gsemo", "oneminmax", n=10**5)
    with pytest.raises(NotApplicable, match="too large for memory"):
        runner_for(algorithm, problem).run(0, 1)
    assert quick(*large, "problem=oneminmax").evaluations.item() == 100
