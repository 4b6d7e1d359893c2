import errno
import functools
import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule
from support import (
    DATA,
    assert_has_old_dataset,
    assert_same,
    assert_same_traces,
    quick,
    quick_without_zarr,
    snapshot,
    stored,
)

from pipeline import Aborted, BadInput
from pipeline.cli import main
from pipeline.commands.report import main as report
from pipeline.config.rules import Rules
from pipeline.experiment.manifest import CellRequest
from pipeline.store import lock
from pipeline.store.cube import Cube
from pipeline.store.ledger import Ledger
from pipeline.store.manifest_file import load_manifest
from pipeline.store.record import Appender, Record
from pipeline.store.writer import Writer, read_ledger
from rsh.recording.rows import Rows, Status

pytestmark = pytest.mark.usefixtures("here")
BASE = ("algorithm=one_plus_one", "problem=onemax", "out=x")


def subsets(*values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=2, unique=True)


class Extending(RuleBasedStateMachine):
    """After any sequence of requests, each run is what a fresh folder gives, and was computed when needed."""

    def __init__(self):
        super().__init__()
        self.root, self.orders, self.before = Path(tempfile.mkdtemp()), {}, {}

    def teardown(self):
        shutil.rmtree(self.root)

    @rule(
        algorithms=subsets("rls", "one_plus_one"),
        sizes=subsets(10, 30, 20),
        rates=st.none() | subsets("1/n", "0.1", "2/n"),
        runs=st.integers(1, 6),
        budget=st.sampled_from([40, 100, 10**6]),
        trace=st.sampled_from(["none", "full"]),
    )
    def ask(self, algorithms, sizes, rates, runs, budget, trace):
        folder, words = (
            self.root / "x",
            [f"algorithm={algorithms}", "problem=onemax", f"n={sizes}", f"runs={runs}"],
        )
        words += [f"rate={rates}"] if rates and "one_plus_one" in algorithms else []
        before, known = self.before, len(Record(folder).column("run"))
        asked = quick(*words, f"budget={budget}", f"trace={trace}", f"out={folder}")
        for cell in set(asked.cell.values.ravel()):
            self.orders[cell] = max(budget, self.orders.get(cell, 0))
        after, wanted = self.results(stored(folder)), self.results(asked)
        self.before = after
        assert after.keys() == before.keys() | wanted.keys()
        assert all(after[key] == before[key] for key in before if key[0] not in asked.cell.values)
        assert all(after[key] == wanted[key] for key in wanted)
        for (cell, run), (runtime, evaluations, _) in wanted.items():
            truth, limit = self.all_at_once()[cell, run][0], self.orders[cell]
            assert (runtime, evaluations) == ((truth, truth) if truth <= limit else (np.inf, limit))
        record = Record(folder)
        cells, numbers = record.column("cell"), record.column("run")
        new = record.take(np.arange(known, len(cells)))
        for cell, run, level in zip(new["cell"], new["run"], new["trace_level"], strict=True):
            old = (cells == cell) & (numbers == run)
            if len(earlier := np.flatnonzero(old[:known])):  # a rerun needs a reason
                last = record.take(earlier[-1:])
                raised = last["status"][0] == Status.BUDGET and last["budget"][0] < self.orders[cell]
                assert raised or last["trace_level"][0] < level

    @staticmethod
    @functools.cache
    def all_at_once():
        words = "algorithm=[rls,one_plus_one]", "problem=onemax", "n=[10,20,30]", "rate=[1/n,0.1,2/n]"
        return Extending.results(quick(*words, "runs=6", "out=fresh"))

    @staticmethod
    def results(ds):
        table = (
            ds[["cell", "runtime", "evaluations", "seconds"]]
            .to_dataframe()
            .reset_index()
            .dropna(subset="runtime")
        )
        return {(r.cell, r.run): (r.runtime, r.evaluations, r.seconds) for r in table.itertuples()}


TestExtending = Extending.TestCase
TestExtending.settings = settings(
    max_examples=8, stateful_step_count=4, deadline=None, derandomize=True, database=None
)


def test_growing_a_folder_equals_asking_at_once():
    quick(*BASE, "n=[100,300]", "runs=5", "budget=1200", "trace=none")
    quick(*BASE, "n=200", "runs=3", "rate=2/n")
    between = stored("x").sel(algorithm="one_plus_one", problem="onemax")
    assert (between.status.sel(n=100, rate="2/n") == Status.NOT_REQUESTED).all()
    assert between.evaluations.sel(n=100, rate="1/n").notnull().all()
    full = (
        "algorithm=[rls,one_plus_one]",
        "problem=onemax",
        "n=[100,200,300]",
        "rate=[1/n,2/n]",
        "runs=8",
        "trace=full",
    )
    assert_same(quick(*full, "out=x"), quick(*full, "out=once"))
    assert_same(stored("x"), stored("once"))
    assert_same_traces("x", "once")


def test_a_raised_budget_holds_for_the_whole_cell():
    quick(*BASE, "n=100", "runs=6", "budget=50")
    quick(*BASE, "n=100", "runs=2")
    assert (stored("x").status == Status.SOLVED).all()


@pytest.mark.parametrize("verb", [[], ["submit"]])
def test_a_request_that_the_batch_system_refuses_is_taken_back(verb, here, monkeypatch, capsys):
    line = [*verb, *BASE[:2], "out=deep/x", "n=[10,20]", "cluster=slurm", "cluster.host=127.0.0.1"]
    monkeypatch.setenv("PATH", str(here))
    assert main(line) == 2 and "sbatch" in capsys.readouterr().err
    assert not list(here.iterdir())
    before = quick(*BASE[:2], "out=deep/x", "n=10", "runs=2")
    assert main(line) == 2 and stored("deep/x").identical(before)


@pytest.mark.parametrize("change", ["seed=1", "tolerance=0.1", "until=budget"])
def test_incomparable_results_are_not_mixed(change):
    quick_without_zarr(*BASE, "n=10", "runs=2")
    before = snapshot("x")
    with pytest.raises(BadInput, match=f"{change.partition('=')[0]}=.*out="):
        quick(*BASE, "n=10", "runs=3", "budget=99", change)
    assert snapshot("x") == before


def edit_manifest(change):
    content = json.loads(Path("x/manifest.json").read_text())
    change(content)
    Appender(Path("x")).save_manifest(json.dumps(content).encode())


def test_a_newer_format_is_refused_by_name():
    quick_without_zarr(*BASE, "n=10", "runs=2")
    edit_manifest(lambda content: content.update(format=3))
    with pytest.raises(BadInput, match="store format 3"):
        quick(*BASE, "n=10", "runs=3")


def test_a_revised_builtin_refuses_more_runs_of_its_own_cells_only():
    first = quick(*BASE, "n=10", "runs=2")
    edit_manifest(lambda content: content["components"]["algorithm/one_plus_one"].update(revision=7))
    with pytest.raises(BadInput, match="revision 7"):
        quick(*BASE, "n=10", "runs=3")
    assert first.equals(quick(*BASE, "n=10", "runs=2"))
    assert quick("algorithm=rls", *BASE[1:], "n=10").runtime.notnull().all()


def test_a_builtin_rewritten_by_an_upgrade_is_accepted_whatever_ran_in_between():
    def rewritten(**change):
        edit_manifest(lambda content: content["components"]["algorithm/one_plus_one"].update(change))

    quick_without_zarr(*BASE, "n=10", "runs=2")
    rewritten(tree={"_target_": "rsh.old.Loop"})
    with pytest.raises(BadInput, match="was edited"):
        quick(*BASE, "n=10", "runs=3")
    rewritten(version="0.0.1")
    quick("algorithm=rls", *BASE[1:], "n=10", "runs=2")
    assert quick(*BASE, "n=10", "runs=3").runtime.notnull().all()


def test_a_second_driver_is_turned_away(here, capsys):
    quick_without_zarr(*BASE, "n=10", "runs=2")
    before = snapshot("x")
    with lock.locked(here / "x"):
        assert main([*BASE, "n=10", "runs=3"]) == 2
    assert "Another command is writing" in capsys.readouterr().err and snapshot("x") == before


def test_an_incomplete_cell_shows_only_its_unbroken_runs(here):
    ledger = Ledger(
        {5: CellRequest(4, 9, "none", 1, True), 7: CellRequest(2, 9, "none", 1, True)}, Rules(), Record(here)
    )
    ledger.add(Rows(5, cell=[5, 5, 5, 7, 7], run=[0, 2, 3, 1, 0], status=Status.SOLVED))
    assert ledger.unbroken_runs().tolist() == [1, 2] and list(ledger.missing(5, 4)) == [(1, 2)]


def test_runs_cut_off_by_an_older_budget_are_not_shown(here):
    ledger = Ledger({5: CellRequest(3, 1000, "none", 1, True)}, Rules(), Record(here))
    ledger.add(Rows(3, cell=5, run=range(3), status=[1, 2, 1], evaluations=[5, 9, 9], budget=9))
    assert ledger.unbroken_runs().tolist() == [1] and list(ledger.missing(5, 3)) == [(1, 2)]


def test_a_failed_rerun_hides_no_solved_run_and_the_callers_rows_stay(here):
    ledger = Ledger({5: CellRequest(2, 9, "none", 1, True)}, Rules(), Record(here))
    ledger.add(Rows(1, cell=5, status=Status.SOLVED))
    rows = Rows(2, cell=5, run=[0, 1], status=Status.FAILED)
    assert ledger.add(rows)["status"].tolist() == [Status.PENDING, Status.FAILED]
    assert ledger.values["status"][:2].tolist() == [Status.SOLVED, Status.FAILED]
    assert (rows["status"] == Status.FAILED).all()


@pytest.mark.parametrize("failures", [2, 99])
def test_a_failed_refresh_of_the_dataset_does_not_end_the_sweep(failures, here, monkeypatch, capsys):
    shutil.unpack_archive(DATA / "format-1.zip", here)
    folder, real, calls = here / "x", Cube.write, itertools.count()

    def write(*arguments):
        if next(calls) < failures:
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        real(*arguments)

    monkeypatch.setattr(Cube, "write", write)
    for name, value in {"_FLUSH_SECONDS": 0, "_REFRESH_SECONDS": 0, "_REFRESH_SHARE": np.inf}.items():
        monkeypatch.setattr(f"pipeline.store.writer.{name}", value)
    manifest = load_manifest(folder)
    writer = Writer(folder, manifest, read_ledger(folder, manifest))
    writer.add(Record(folder).take(np.array([0])).replace(runtime=0.5))
    for _ in range(3):
        writer.tick([])
    writer.close()
    said = capsys.readouterr().err
    assert said.count("will try again") == 1 and Record(folder).column("runtime")[-1] == 0.5
    assert ("out of date" in said) == (failures == 99) == (stored(folder).runtime.min() > 0.5)


def test_ragged_slices_come_back_across_chunks_and_appends(here):
    rng, writer, traces = np.random.default_rng(0), Appender(here), []
    for first in (0, 4, 8):
        lengths = rng.integers(0, 150_000, 4)
        values = rng.integers(0, 99, lengths.sum())
        ragged = {"trace_length": lengths, "trace_value": values, "trace_evaluations": values}
        writer.append(rows := Rows(4, cell=1, run=np.arange(first, first + 4) % 10, status=1, **ragged))
        traces += rows.split("trace_value")
    found = Record(here).rows(1, [9, 0, 5, 1], "trace").split("trace_value")
    assert all(np.array_equal(a, traces[i]) for a, i in zip(found, [9, 10, 5, 11], strict=True))


@pytest.mark.parametrize("extending", [False, True])
def test_a_disk_that_fills_up_at_any_write_harms_nothing(extending, monkeypatch, capsys):
    """Every rename from some point on fails, which also leaves what a kill at that point would."""
    words = (*BASE[:2], "n=[10,20,30]", "runs=4")
    truth, real = quick(*words, "out=truth"), os.replace
    old = quick(*BASE[:2], "n=[10,30]", "runs=2", "out=old")
    for allowed in itertools.count(0, 11):
        shutil.rmtree("x", ignore_errors=True)
        if extending:
            shutil.copytree("old", "x")
        calls = itertools.count()

        def replace(*arguments, calls=calls, allowed=allowed):
            if next(calls) >= allowed:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", replace)
            try:
                quick(*words, "out=x")
                if "runs.zarr (No space left" not in capsys.readouterr().err:
                    break
            except Aborted as error:
                assert "No space left" in str(error)
        if extending:
            assert stored("x").runtime.sel(n=[10, 30], run=[0, 1]).equals(old.runtime)
        assert_same(quick(*words, "out=x"), truth)
        assert_same_traces("x", "truth")
    assert allowed > 50


def test_report_restores_the_dataset_from_the_record(here, monkeypatch):
    monkeypatch.setattr("pipeline.report.folder.write_report", lambda *_: "")
    ds = quick(*BASE, "n=10", "runs=3")
    shutil.rmtree("x/runs.zarr")
    report(here / "x")
    assert ds.equals(stored("x"))


@pytest.mark.parametrize("format", [1, 2])
def test_a_folder_of_each_format_opens_whole_and_grows(format, here):
    shutil.unpack_archive(DATA / f"format-{format}.zip", here)
    old = stored("x")
    report(here / "x")
    assert_has_old_dataset(stored("x"), old)
    assert old.runtime.count() == 33
    assert json.loads(Path("x/manifest.json").read_text())["format"] == format
    traces = Record("x").rows(
        old.cell.sel(algorithm="rls", problem="onemax", n=200, rate="1/n").item(), [2], "trace"
    )
    assert traces["trace_value"][-1] == 200
    assert len(Record("x").column("history_numbers")) == 3 * 20 * 3
    quick("algorithm=rls", "problem=onemax", "n=[20,50]", "runs=5", "out=x")
    assert stored("x").runtime.sel(n=old.n, run=old.run).equals(old.runtime)
    assert json.loads(Path("x/manifest.json").read_text())["format"] == 2
