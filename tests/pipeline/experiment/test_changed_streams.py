"""Runs that were stored before their algorithm's random streams changed."""

from pathlib import Path

import numpy as np
import pytest
from support import quick, snapshot, stored, write

from pipeline.commands import merge
from pipeline.commands.replay import replay
from pipeline.errors import BadInput
from pipeline.experiment import work
from pipeline.ioh.export import export
from pipeline.store.record import Record
from rsh.algorithms.eda import CompactGA

CAUSE = "the random streams of '(cga|mine)' have changed"
SWEEP = ("problem=onemax", "n=30", "mu=10")


def old(*arguments):
    """A sweep whose runs have the version 0, and go otherwise than they would now."""
    make_runner = work.make_runner

    def with_other_streams(cell, *setup):
        runner = make_runner(cell, *setup)
        runner.key = ~runner.key
        return runner

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CompactGA, "stream_version", 0)
        patch.setattr(work, "make_runner", with_other_streams)
        patch.setattr(work, "_thread", type(work._thread)())
        return quick(*SWEEP, *arguments)


def runtimes(ds):
    return ds.runtime.values.ravel()


@pytest.mark.parametrize("name", ["cga", "mine"])
def test_old_cells_take_more_runs_and_only_the_old_ones_cannot_be_replayed(here, name):
    write("conf/algorithm/mine.yaml", "_target_: rsh.algorithms.eda.CompactGA\nmu: ${mu}\n")
    before = old(f"algorithm={name}", "runs=5", "trace=none", "out=x")
    after = quick(*SWEEP, f"algorithm={name}", "runs=8", "trace=none", "budget=1e10", "out=x")
    assert np.array_equal(runtimes(after)[:5], runtimes(before)) and np.isfinite(runtimes(after)).all()
    cell = after.cell.item()
    assert Record("x").rows(cell, range(8))["stream_version"].tolist() == [0] * 5 + [1] * 3
    assert replay(Path("x"), cell, 5)
    with pytest.raises(BadInput, match=CAUSE):
        replay(Path("x"), cell, 4)
    with pytest.raises(BadInput, match=CAUSE):
        export(Path("x"), Path("logs"))


def test_old_runs_with_complete_traces_are_exported(here):
    old("algorithm=cga", "runs=3", "trace=full", "out=x")
    assert "Wrote 3 runs" in export(Path("x"), Path("logs"))


@pytest.mark.parametrize("change", [{"budget": 1000}, {"trace": "full"}, {"observe": "at_border"}], ids=str)
def test_nothing_redoes_an_old_run(here, change):
    settings = {"algorithm": "cga", "runs": 20, "budget": 200, "trace": "none"}
    first, second = (
        [f"{key}={value}" for key, value in each.items()] for each in (settings, settings | change)
    )
    assert 0 < np.isinf(runtimes(old(*first, "out=old"))).sum() < 20
    files = snapshot("old")
    with pytest.raises(BadInput, match=CAUSE):
        quick(*SWEEP, *second, "out=old")
    assert snapshot("old") == files
    quick(*SWEEP, *first, "out=new")
    quick(*SWEEP, *second, "out=new")


@pytest.mark.parametrize("order", [("old", "new"), ("new", "old")])
def test_a_merge_takes_the_newer_run_whichever_was_solved(here, capsys, order):
    before = runtimes(old("algorithm=cga", "runs=30", "budget=200", "out=old"))
    after = runtimes(quick(*SWEEP, "algorithm=cga", "runs=20", "budget=200", "out=new"))
    assert (np.isinf(after) & np.isfinite(before[:20])).any()
    merge.main(list(map(Path, order)), Path("all"), False, ["merge"])
    assert np.array_equal(runtimes(stored("all")), np.append(after, before[20:]))
    printed = capsys.readouterr().out
    assert "20 runs from both before and after" in printed and "Warning" not in printed
