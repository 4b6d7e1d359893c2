"""A result folder is data: nothing in it chooses code."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from folder_helpers import save_manifest
from support import quick, stored, write

from pipeline.analysis.bounds import bounds
from pipeline.cli import main
from pipeline.experiment.cell import Cell
from pipeline.store.manifest_file import load_manifest

pytestmark = pytest.mark.usefixtures("here")
SWEEP = ("algorithm=rls", "problem=onemax", "n=10", "runs=3", "trace=none", "out=theirs")
MARK = {"_target_": "os.mkdir", "path": "MARKER"}
ONES = "_target_: rsh.problems.unitation.of_ones\nobjective: mine.f\nn: ${n}\n"


def tamper(change):
    """Edit the manifest as the maker of the folder could, so that it is still valid."""
    manifest = load_manifest(Path("theirs"))
    change(manifest)
    save_manifest(Path("theirs"), manifest)


def set_tree(key, tree):
    def change(manifest):
        manifest.components[key].tree.clear()
        manifest.components[key].tree.update(tree)

    return change


def import_planted(manifest):
    write("planted.py", "import os, sys\nsys.path\nos.mkdir('MARKER')\ndef f(ones): return ones\n")
    manifest.digests["planted.f"] = "0"
    tree = {"_target_": "rsh.problems.unitation.of_ones", "objective": "planted.f", "n": "${n}"}
    set_tree("problem/onemax", tree)(manifest)


@pytest.mark.parametrize(
    "change",
    [
        set_tree("problem/onemax", MARK),
        set_tree("algorithm/rls", {"_target_": "rsh.algorithms.one_plus_one.OnePlusOne", "mutation": MARK}),
        import_planted,
    ],
)
def test_no_command_runs_what_the_manifest_names(change, capsys):
    cell = int(quick(*SWEEP).cell.item())
    tamper(change)
    assert main(["status", "theirs"]) == main(["report", "theirs"]) == 0
    assert main(["export", "theirs", "logs"]) == main(["replay", "theirs", str(cell), "0"]) == 2
    assert "conf does not define" in capsys.readouterr().err
    assert pd.read_csv("theirs/summary.csv").solved.item() == 3
    assert "conf does not define" in Path("theirs/report.html").read_text()
    assert not Path("MARKER").exists()


@pytest.mark.parametrize(
    "edit",
    [
        lambda spec: spec | {"problem_tree": MARK, "trusted": True},
        lambda spec: (
            spec
            | {"algorithm_parameters": {"flips": MARK}}
            | {
                "algorithm_tree": json.loads(
                    json.dumps(spec["algorithm_tree"]).replace("1", json.dumps(MARK))
                )
            }
        ),
    ],
)
def test_a_datasets_spec_chooses_no_code(edit):
    spec = json.dumps(edit(json.loads(quick(*SWEEP).spec.item())))
    with pytest.raises(LookupError, match="conf does not define"):
        Cell.from_json(spec).build()
    assert not Path("MARKER").exists()


def test_a_users_component_is_used_only_where_conf_defines_it():
    write("mine.py", "def f(ones): return ones\n")
    write("conf/problem/mine.yaml", ONES)
    quick("algorithm=rls", "problem=mine", "n=10", "runs=3", "out=theirs")
    assert "exact" in bounds(stored("theirs")).kind
    shutil.move("conf", "elsewhere")
    write("mine.py", "import os\nos.mkdir('MARKER')\n")
    assert not bounds(stored("theirs")).sizes["row"] and not Path("MARKER").exists()
    write("mine.py", "def f(ones): return ones\n")
    assert main(["report", "theirs", "--config-dir", "elsewhere"]) == 0
    assert "exact" in set(pd.read_csv("theirs/bounds.csv").kind)


def test_a_conf_inside_the_result_folder_is_not_the_users(monkeypatch):
    quick(*SWEEP)
    tamper(set_tree("algorithm/rls", MARK))
    write("theirs/conf/algorithm/rls.yaml", json.dumps(MARK))
    monkeypatch.chdir("theirs")
    assert main(["report", "."]) == 0
    assert not Path("MARKER").exists()


def test_theory_is_not_made_from_other_data_than_the_runs(capsys):
    write("mine.py", "def f(ones): return int(open('w.txt').read()) * ones\n")
    write("conf/problem/mine.yaml", ONES)
    write("w.txt", "1")
    quick("algorithm=rls", "problem=mine", "n=10", "runs=3", "out=x")
    assert "exact" in bounds(stored("x")).kind
    write("w.txt", "0")
    table = bounds(stored("x"))
    assert not table.sizes["row"] and "w.txt here is not the one" in table.remark.item()


def test_that_holds_for_data_which_only_the_runs_have_read():
    write("mine.py", "def f(x): return int(open('w.txt').read()) * sum(x)\n")
    write("conf/problem/mine.yaml", ONES.replace("unitation.of_ones", "objective.of_bits") + "optimum: 4\n")
    write("w.txt", "1")
    returned = quick("algorithm=rls", "problem=mine", "n=4", "runs=3", "out=x")
    written = stored("x")
    assert main(["repair", "x"]) == 0
    write("w.txt", "2")
    for ds in (returned, written, stored("x")):
        with pytest.raises(LookupError, match="is not the one"):
            Cell.from_json(ds.spec.item()).build()
