"""`remove` leaves the folder that the remaining cells alone would have made."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from folder_helpers import assert_same_runs, every_file, remove, states_on_the_way
from support import DATA, assert_same, quick, quick_without_zarr, stored, write
from user_code_helpers import OF_BITS, project, sweep

from pipeline.cli import main
from pipeline.store import lock
from pipeline.store.manifest_file import load_manifest
from pipeline.store.record import Appender
from pipeline.store.writer import read_ledger
from rsh.recording.rows import Status

pytestmark = pytest.mark.usefixtures("here")
COMMON = ("problem=onemax", "runs=4")
GRID = (*COMMON, "algorithm=[rls,one_plus_one]", "n=[10,20]", "rate=[0.1,1/n]")


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    quick(*GRID, f"out={(folder := tmp_path_factory.mktemp('grid') / 'x')}")
    return folder


@pytest.fixture
def x(grid, here):
    shutil.copytree(grid, "x")


@pytest.mark.parametrize(
    ("words", "rest"),
    [
        (["algorithm=one_plus_one"], ["algorithm=rls", "n=[10,20]"]),
        (["n=1e1"], ["algorithm=[rls,one_plus_one]", "n=20", "rate=[0.1,1/n]"]),
        # RLS ignores the rate, and at n=10 the cell with 1/n is also that with 0.1.
        (["rate=1 / n"], ["algorithm=[rls,one_plus_one]", "n=[10,20]", "rate=0.1"]),
        (["rate=0.10"], ["algorithm=[rls,one_plus_one]", "n=[10,20]", "rate=1/n"]),
        (["rate=[0.1,1/n]"], ["algorithm=rls", "n=[10,20]"]),
    ],
)
def test_what_remains_is_as_if_nothing_else_had_run(x, words, rest):
    remove("x", *words)
    assert_same(stored("x"), quick(*COMMON, *rest, "out=y"))
    assert_same_runs("x", "y")
    assert_same(quick_without_zarr("+sweep=x/config.yaml", "out=again"), stored("y"))


def test_a_cell_can_go_while_its_labels_stay_and_can_come_back(x, grid):
    remove("x", "algorithm=one_plus_one", "n=20", "rate=0.1")
    gone = stored("x").status.isel(run=0) == Status.NOT_REQUESTED
    assert gone.sum() == 1 and gone.sel(algorithm="one_plus_one", n=20, rate="0.1")
    assert_same(quick(*GRID, "out=x"), stored(grid))


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        (["algorithm=rls"], 0, "2 of the 5 cells in x, with 8 runs"),
        (["rate=0.1", "n=10", "--yes"], 0, "rate=0.1 n=10 is also one_plus_one on onemax"),
        (["algorithm=rls", "rate=1/n", "--yes"], 0, "Nothing is to be removed"),
        (["algorithm=rsl", "--yes"], 2, "Did you mean 'rls'?"),
        (["rates=1/n", "--yes"], 2, "Did you mean 'rate'?"),
        (["rate=0.05", "--yes"], 2, "x has no rate=0.05"),
        (["n=[10,30]", "--yes"], 2, "x has no n=30"),
        (["n=[]", "--yes"], 2, "empty list"),
        (["--yes"], 2, "Usage"),
    ],
)
def test_these_change_nothing(x, capsys, words, status, text):
    before = every_file("x")
    assert main(["remove", "x", *words]) == status
    assert text in "".join(capsys.readouterr()) and every_file("x") == before


def test_it_is_refused_beside_a_writer_but_can_list(x, capsys):
    with lock.locked(Path("x")):
        assert main(["remove", "x", "n=10"]) == 0
        assert main(["remove", "x", "n=10", "--yes"]) == 2
    assert "Another command is writing" in capsys.readouterr().err and stored("x").sizes["n"] == 2


def test_the_old_report_goes_and_the_users_files_stay(x):
    for name in ("report.html", "summary.csv", "figures/old.pdf", "figures/mine.pdf", "notes.txt"):
        write(f"x/{name}", "")
    write("x/.report-files", "figures/old.pdf")
    remove("x", "n=10")
    assert not any(Path("x", name).exists() for name in ("report.html", "summary.csv", "figures/old.pdf"))
    remove("x", "problem=onemax")
    assert sorted(map(str, every_file("x"))) == ["x/figures", "x/figures/mine.pdf", "x/notes.txt"]


def test_the_name_is_free_for_an_edited_component_and_its_failures_go():
    project("def f(x):\n    raise ValueError")
    sweep(2, "conjectures.c={formula: n, kind: upper, problem: mine}")
    quick("algorithm=rls", "problem=onemax", "n=8", "runs=2", "out=x")
    remove("x", "problem=mine")
    manifest = load_manifest(Path("x"))
    assert not (manifest.digests or manifest.conjectures or Path("x/failures.txt").exists())
    project("def f(x):\n    return 7")
    assert (sweep(2).best == 7).all()


@pytest.mark.usefixtures("interpreter")
def test_a_graph_is_selected_by_its_file_and_goes_with_its_runs():
    write("a.txt", "1 2\n2 3")
    write("b.txt", "1 2\n2 3\n3 4")
    words = "algorithm=rls", "problem=vertex_cover", "runs=2", "budget=50"
    quick(*words, "graph=[a.txt,b.txt]", "out=x")
    remove("x", "graph=./a.txt")
    assert_same(stored("x"), quick(*words, "graph=b.txt", "out=y"))
    assert len(load_manifest(Path("x")).components["problem/vertex_cover"].graphs) == 1
    assert [path.name for path in Path("x/graphs").glob("*/*")] == ["b.txt"]


def test_a_folder_of_format_1_keeps_its_other_runs():
    shutil.unpack_archive(DATA / "format-1.zip", ".")
    old = stored("x")
    remove("x", f"algorithm={old.algorithm.values[0]}")
    new = stored("x")
    kept = old.runtime.isel(algorithm=slice(1, None)).values
    assert new.sizes["algorithm"] == old.sizes["algorithm"] - 1
    assert set(new.runtime.values[~np.isnan(new.runtime.values)]) == set(kept[~np.isnan(kept)])


@pytest.mark.parametrize("word", ["n=10", "problem=onemax"])
def test_killed_anywhere_it_leaves_the_old_or_the_new_folder(x, grid, monkeypatch, word):
    remove(str(shutil.copytree("x", "new")), word)
    old, new, seen = stored(grid), stored("new") if word == "n=10" else None, set()
    for _ in states_on_the_way("x", lambda: remove("x", word), monkeypatch):
        if new is not None:
            assert any(stored("x").equals(each) for each in (old, new))
            seen.add(int(read_ledger(Path("x"), load_manifest(Path("x"))).done.sum()))
        remove("x", word)
        assert [path.relative_to("x") for path in sorted(every_file("x"))] == [
            path.relative_to("new") for path in sorted(every_file("new"))
        ]
        assert new is None or stored("x").equals(new)
    assert new is None or seen == {20, 12}


def test_asking_for_the_settings_removes_nothing(x):
    before = every_file("x")
    assert main(["remove", "x", "n=10", "--yes", "--cfg", "job"]) == 2 and every_file("x") == before


def with_infinite_default(default):
    """Sweeps into x, and returns the runtimes on the problem that has such a parameter."""
    keys = f"cap: ${{cap}}\noptimum: ${{n}}\nparameters:\n  cap: {default}\n"
    project("def f(x, cap):\n    return x.sum()", OF_BITS + keys)
    ds = quick("algorithm=rls", "problem=[mine,onemax]", "n=8", "runs=3", "out=x")
    return ds.runtime.sel(problem="mine").values.ravel().tolist()


@pytest.mark.parametrize("default", [".inf", "-.inf"])
def test_a_problem_with_an_infinite_default_keeps_its_runs(default, interpreter):
    runtimes = with_infinite_default(default)
    remove("x", "problem=onemax")
    assert stored("x").runtime.values.ravel().tolist() == runtimes


@pytest.mark.parametrize("default", [".inf", "-.inf"])
def test_an_infinite_default_that_format_1_left_out_costs_no_runs(default, interpreter):
    runtimes = with_infinite_default(default)
    content = json.loads(Path("x/manifest.json").read_text())
    del content["components"]["problem/mine"]["parameters"]["cap"]["default"]
    Appender(Path("x")).save_manifest(json.dumps(content).encode())
    if default == "-.inf":
        assert main(["remove", "x", "problem=onemax", "--yes"]) == 2
        with_infinite_default(default)
    remove("x", "problem=onemax")
    assert stored("x").runtime.values.ravel().tolist() == runtimes
