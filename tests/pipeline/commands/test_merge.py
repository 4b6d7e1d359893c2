"""`merge` gives the folder that one would have had from doing all runs in one place."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from folder_helpers import (
    assert_same_runs,
    every_file,
    merge,
    remove,
    save_manifest,
    states_on_the_way,
    whole_runs,
)
from support import DATA, assert_same, quick, quick_without_zarr, stored, write
from user_code_helpers import project, sweep

from pipeline import BadInput
from pipeline.cli import main
from pipeline.commands.replay import replay
from pipeline.ioh.export import export
from pipeline.store import attributes, ragged
from pipeline.store.manifest_file import load_manifest
from pipeline.store.record import Appender, Record
from pipeline.store.writer import read_ledger
from rsh.recording.rows import Rows, Status

pytestmark = pytest.mark.usefixtures("here")
RLS = ("algorithm=rls", "problem=onemax", "n=30")


def runtimes(ds):
    return ds.runtime.values.ravel().tolist()


def ledger_of(folder):
    return read_ledger(Path(folder), load_manifest(Path(folder)))


def test_overlapping_folders_and_other_axes(monkeypatch):
    monkeypatch.setattr(ragged, "_BATCH_ENTRIES", 200)
    first = "algorithm=[rls,one_plus_one]", "problem=onemax", "n=[10,20]", "runs=5"
    second = "algorithm=one_plus_one", "problem=onemax", "n=[20,30]", "rate=[1/n,2/n]", "runs=7"
    for words, folder in ((first, "a"), (second, "b"), (first, "both"), (second, "both")):
        quick(*words, f"out={folder}")
    before = every_file("a"), every_file("b")
    assert_same(merge("a", "b", "x"), stored("both"))
    assert_same_runs("x", "both")
    assert len(Record("x").column("run")) == 3 * 5 + 4 * 7 and before == (every_file("a"), every_file("b"))
    assert len(attributes.commands(stored("x"))) == 3


@pytest.mark.usefixtures("interpreter")
def test_each_run_keeps_the_best_that_any_folder_has_of_it():
    words = "algorithm=success_rule", "problem=onemax", "n=12", "runs=8"
    quick(*words, "trace=full", "observe=fitness", "out=a")
    quick_without_zarr(*words, "trace=none", "observe=rate", "out=b")
    assert 0 < np.isinf(quick_without_zarr(*words, "budget=50", "out=c").runtime).sum() < 8
    quick(*words, "trace=full", "observe=[fitness,rate]", "out=all")
    for order in ("abc", "cba"):
        assert_same(merge(*order, order), stored("all"))
        assert_same_runs(order, "all")


def test_other_seeds_are_further_runs_and_no_stream_is_repeated():
    a, b = (
        runtimes(quick_without_zarr(*RLS, "runs=8", f"seed={seed}", f"out=long{seed}")) for seed in (0, 1)
    )
    quick(*RLS, "runs=3", "out=a")
    quick_without_zarr(*RLS, "runs=4", "seed=1", "out=b")
    assert runtimes(merge("a", "b", "x")) == a[:3] + b[:4]
    assert runtimes(merge("a", "x", "b", "again")) == a[:3] + b[:4]
    assert runtimes(merge("b", "x", "turned")) == b[:4] + a[:3]
    assert runtimes(quick_without_zarr(*RLS, "runs=9", "out=x")) == a[:3] + b[:4] + a[3:5]
    assert runtimes(quick_without_zarr(*RLS, "runs=10", "seed=1", "out=x")) == a[:3] + b[:4] + a[3:5] + b[4:5]
    ds = merge("x", "long0", "long1", "all")
    assert runtimes(ds) == a[:3] + b[:4] + a[3:5] + b[4:5] + a[5:] + b[5:] and attributes.seeds(ds) == [0, 1]
    assert_same(quick("+sweep=all/config.yaml", "out=anew"), ds)
    assert_same(quick("+sweep=all/config.yaml"), ds)
    assert all(replay(Path("all"), ds.cell.item(), run) for run in range(16))
    with pytest.raises(BadInput, match="seed=1, not 2"):
        quick(*RLS, "seed=2", "out=x")


@pytest.mark.usefixtures("interpreter")
def test_merged_runs_keep_their_instances_under_a_higher_budget_and_in_an_export():
    words = "algorithm=rls", "problem=random_linear", "n=20", "runs=4", "trace=none"
    for seed in (0, 1):
        quick_without_zarr(*words, f"seed={seed}", "budget=30", f"out=low{seed}")
    high = [quick_without_zarr(*words, f"seed={seed}", f"out=high{seed}") for seed in (0, 1)]
    assert "same instance" in attributes.remarks(merge("low0", "low1", "x"))[-1]
    quick(*words, "out=x")
    for name in ("runtime", "run_optimum"):
        np.testing.assert_array_equal(stored("x")[name], xr.concat([ds[name] for ds in high], "run"))
    export(Path("x"), Path("files"))
    (scenario,) = json.loads(next(Path("files").rglob("*.json")).read_text())["scenarios"]
    assert [run["instance"] for run in scenario["runs"]] == [1, 2, 3, 4, 1, 2, 3, 4]


def test_a_gap_in_one_folder_hides_no_run_of_another():
    a = runtimes(quick_without_zarr(*RLS, "runs=5", "out=whole"))
    quick_without_zarr(*RLS, "runs=2", "out=a")
    manifest = load_manifest(Path("a"))
    manifest.requests = {id: request._replace(runs=5) for id, request in manifest.requests.items()}
    save_manifest(Path("a"), manifest)
    b = runtimes(quick_without_zarr(*RLS, "runs=3", "seed=1", "out=b"))
    assert runtimes(merge("a", "b", "x"))[:5] == a[:2] + b
    assert runtimes(quick_without_zarr(*RLS, "runs=8", "out=x")) == a[:2] + b + a[2:]


def test_a_result_beats_a_failure_and_a_contradiction_is_decided_without_bias(capsys):
    cell = quick(*RLS, "runs=3", "out=a").cell.item()
    shutil.copytree("a", "b")
    failure = {"note_length": 1, "note_name": ["error"], "note_text": ["lost"], "runtime": np.inf}
    Appender(Path("b")).append(Rows(1, cell=cell, run=0, status=Status.FAILED, **failure))
    Appender(Path("b")).append(Rows(1, cell=cell, run=1, status=Status.SOLVED, runtime=1, evaluations=1))
    a = runtimes(stored("a"))
    assert runtimes(merge("a", "b", "x")) == a and "1 run went differently" in capsys.readouterr().out
    assert runtimes(merge("b", "a", "y")) == [a[0], 1, a[2]] and not Path("y/failures.txt").exists()
    merge("b", "b", "z")
    assert f"replay z {cell} 0\nlost" in Path("z/failures.txt").read_text()


def test_the_longest_history_of_an_unfinished_run_comes_along():
    cell = quick_without_zarr(*RLS, "runs=2", "budget=5", "out=a").cell.item()
    quick_without_zarr(*RLS, "runs=2", "budget=5", "seed=1", "out=b")
    quick("algorithm=rls", "problem=onemax", "n=10", "runs=1", "seed=1", "out=b")
    shutil.copytree("b", "c")
    for folder, length in (("b", 2), ("c", 6), ("c", 4)):
        history = {"history_length": length, "history_numbers": np.arange(length)}
        Appender(Path(folder)).append(Rows(1, cell=cell, run=1, **history))
    merge("a", "b", "c", "x")
    remove("x", "n=10")
    assert ledger_of("x").history(cell, 3).tolist() == [0, 1, 2, 3, 4, 5] and ledger_of("x").done.sum() == 4


@pytest.mark.usefixtures("interpreter")
def test_last_populations_come_along():
    words = "algorithm=gsemo", "problem=oneminmax", "n=6", "runs=2", "engine=steps"
    cell = quick(*words, "out=a").cell.item()
    quick(*words, "seed=1", "out=b")
    merge("a", "b", "x")
    a, b, x = (xr.open_zarr(f"{name}/populations/{cell}.zarr", chunks=None).points for name in "abx")
    np.testing.assert_array_equal(x, np.concatenate([a, b]))


@pytest.mark.parametrize("word", ["tolerance=0.5", "until=budget"])
def test_other_rules_are_refused(capsys, word):
    quick_without_zarr(*RLS, "runs=1", "budget=9", "out=a")
    quick_without_zarr(*RLS, "runs=1", "budget=9", word, "out=b")
    assert main(["merge", "a", "b", "x"]) == 2
    assert word in capsys.readouterr().err and not Path("x").exists()


@pytest.mark.parametrize(
    ("name", "text", "difference"),
    [
        ("mine.py", "def f(x):\n    return 2", "the code of mine.f"),
        ("value.txt", "2", "the file value.txt"),
    ],
)
@pytest.mark.usefixtures("interpreter")
def test_other_code_is_refused(capsys, name, text, difference):
    write("value.txt", "1")
    project("def f(x):\n    return float(open('value.txt').read())")
    sweep(1, out="a")
    write(name, text)
    sweep(1, "seed=1", out="b")
    assert main(["merge", "a", "b", "x"]) == 2
    assert difference in capsys.readouterr().err and not Path("x").exists()


@pytest.mark.parametrize(
    ("line", "difference"), [("k: 3", "its YAML file"), ("k: 2\nrevision: 2", "revision 2")]
)
@pytest.mark.usefixtures("interpreter")
def test_another_definition_is_refused(capsys, line, difference):
    for folder, last_line in (("a", "k: 2"), ("b", line)):
        write("conf/problem/mine.yaml", "_target_: rsh.problems.unitation.jump\nn: ${n}\n" + last_line)
        sweep(1, out=folder)
    assert main(["merge", "a", "b", "x"]) == 2
    assert difference in capsys.readouterr().err and not Path("x").exists()


def test_the_destination_must_be_new(capsys):
    quick_without_zarr(*RLS, "runs=1", "out=a")
    shutil.copytree("a", "b")
    shutil.copytree("a", "c")
    write("mine/notes.txt", "")
    before = every_file(".")
    assert [main(["merge", "a", "b", last]) for last in ("a", "b/inner", "c", "mine")] == [2] * 4
    assert main(["merge", "a", "missing", "x"]) == main(["merge", "a", "b"]) == 2
    assert every_file(".") == before


def test_a_folder_of_format_1_is_only_read():
    shutil.unpack_archive(DATA / "format-1.zip", ".")
    quick_without_zarr(*RLS, "runs=2", "seed=5", "out=new")
    before, old = every_file("x"), whole_runs("x")
    merge("x", "new", "both")
    rows = whole_runs("both")
    is_old = np.isin(rows["cell"], old["cell"])
    assert every_file("x") == before and len(rows) == len(old) + 2
    for name, values in ragged.selected(rows.columns, np.flatnonzero(is_old)).items():
        np.testing.assert_array_equal(values, old[name])


def test_killed_anywhere_the_same_command_finishes(monkeypatch):
    quick_without_zarr(*RLS, "runs=2", "out=a")
    quick_without_zarr(*RLS, "runs=2", "seed=1", "out=b")
    whole = merge("a", "b", "whole")
    for _ in states_on_the_way("x", lambda: merge("a", "b", "x"), monkeypatch):
        assert not Path("x/runs.zarr").exists() or stored("x").equals(whole)
        assert merge("a", "b", "x").equals(whole) and not list(Path("x").glob(".*"))
    quick(*RLS, "runs=5", "out=x")
    assert merge("a", "b", "x").runtime.count() == 5
