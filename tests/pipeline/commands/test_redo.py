"""`redo=NAME` replaces the runs of an edited component, and no others."""

import os
from pathlib import Path

import pytest
from folder_helpers import every_file, states_on_the_way
from support import assert_same, quick, stored, write
from user_code_helpers import OF_BITS, WORDS, project, sweep

from pipeline import BadInput
from pipeline.cli import main
from pipeline.store.record import Record

pytestmark = pytest.mark.usefixtures("here")


def returning(value):
    project(f"def f(x):\n    return {value}")


def jump(k):
    """An edit that needs nothing compiled anew."""
    write("conf/problem/mine.yaml", f"_target_: rsh.problems.unitation.jump\nn: ${{n}}\nk: {k}")


def test_the_refusal_names_redo_which_replaces_only_those_runs(capsys):
    returning(1)
    sweep(3)
    onemax = quick("algorithm=rls", "problem=onemax", "n=8", "runs=3", "out=x")
    returning(2)
    with pytest.raises(BadInput, match="redo=mine"):
        sweep(3)
    before = every_file("x")
    assert main(["plan", *WORDS, "runs=3", "out=x", "redo=mine"]) == 0
    assert "0 stored in x, 3 to do" in capsys.readouterr().out and every_file("x") == before
    new = sweep(2, "redo=mine")
    assert new.best.values.ravel().tolist() == [2, 2, 2] and len(Record("x").column("run")) == 6
    assert stored("x").seconds.sel(problem=["onemax"]).equals(onemax.seconds)
    assert sweep(3, "redo=mine").seconds.equals(new.seconds)
    assert "so these stay" in capsys.readouterr().err


def test_cells_that_are_not_asked_for_are_named_and_pending(capsys):
    jump(1)
    words = "algorithm=rls", "problem=mine", "budget=12", "runs=2", "engine=steps"
    quick(*words, "n=[8,9]", "out=x")
    jump(2)
    quick(*words, "n=8", "redo=mine", "out=x")
    assert "pending, and x/config.yaml has them:\n  rls on mine flips=1 n=9" in capsys.readouterr().err
    assert stored("x").best.count("run").values.ravel().tolist() == [2, 0]
    assert_same(quick(*words, "n=[8,9]", "out=x"), quick(*words, "n=[8,9]", "out=y"))


def test_other_parameters_leave_no_trace_of_the_old_ones(capsys):
    jump("${a}")
    sweep(2, "a=[1,2]")
    jump("${b}")
    sweep(2, "b=3", "redo=mine")
    assert "they leave the folder:\n  rls on mine" in capsys.readouterr().err
    assert_same(stored("x"), sweep(2, "b=3", out="y"))


def test_edited_data_is_redone():
    write("value.txt", "1")
    returning("float(open('value.txt').read())")
    sweep(2)
    write("value.txt", "2")
    assert (sweep(2, "redo=mine").best == 2).all()


def test_a_raised_revision_is_redone():
    jump(1)
    sweep(2)
    jump("1\nrevision: 2")
    with pytest.raises(BadInput, match=r"revision 2.*redo=mine"):
        sweep(3)
    assert sweep(3, "redo=mine").best.count() == 3 == len(Record("x").column("run"))


def test_another_component_with_the_edited_code_is_not_mixed():
    returning(1)
    write("conf/problem/other.yaml", OF_BITS)
    both = "algorithm=rls", "problem=[mine,other]", "n=8", "budget=12", "runs=2", "out=x"
    quick(*both)
    returning(2)
    with pytest.raises(BadInput, match="runs of 'other'"):
        sweep(2, "redo=mine")
    assert (stored("x").best == 1).all() and (quick(*both, "redo=[mine,other]").best == 2).all()


@pytest.mark.parametrize(
    "words", [["submit", "cluster=serial"], ["cluster=remote", "cluster.scheduler_file=missing.json"]]
)
def test_a_command_that_is_refused_keeps_the_old_runs(words, capsys):
    jump(1)
    sweep(2)
    before = every_file("x")
    jump(2)
    assert main([*words, *WORDS, "runs=2", "out=x", "redo=mine"]) == 2
    assert "old runs of 1 cell" in capsys.readouterr().err and every_file("x") == before


def test_submit_leaves_the_old_runs_to_its_job(monkeypatch, capsys):
    for name, answer in (("sbatch", "Submitted batch job 7"), ("squeue", "PENDING (Priority)")):
        write(f"bin/{name}", f"#!/bin/sh\necho '{answer}'\n")
        Path(f"bin/{name}").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    jump(1)
    old = sweep(2)
    jump(2)
    assert main(["submit", *WORDS, "runs=2", "out=x", "redo=mine", "cluster=slurm"]) == 0
    assert main(["status", "x"]) == 0 and "job 7" in capsys.readouterr().out
    assert Record("x").column("seconds").tolist() == old.seconds.values.ravel().tolist()
    assert_same(sweep(2, "redo=mine"), sweep(2, out="y"))


def test_a_cell_gets_its_precision_again():
    words = "algorithm=rls", "problem=mine", "n=8", "runs=2"
    jump(1)
    quick(*words, "precision=0.1", "out=x")
    jump("1\nrevision: 2")
    assert_same(quick(*words, "redo=mine", "out=x"), quick(*words, "precision=0.1", "out=y"))


def test_killed_anywhere_the_same_command_finishes_and_keeps_the_new_runs(monkeypatch):
    jump(1)
    old = sweep(2)
    jump(2)
    new, kept = sweep(2, out="y"), 0
    for _ in states_on_the_way("x", lambda: sweep(2, "redo=mine"), monkeypatch):
        seen = stored("x").run_optimum
        assert seen.equals(old.run_optimum) or seen.fillna(new.run_optimum).equals(new.run_optimum)
        record = Record("x")
        seconds = record.column("seconds")[record.column("run_optimum") == new.optimum.item()]
        assert_same(sweep(2, "redo=mine"), new)
        assert Record("x").column("seconds")[: len(seconds)].tolist() == seconds.tolist()
        assert not list(Path("x").glob(".*"))
        kept += len(seconds)
    assert kept
