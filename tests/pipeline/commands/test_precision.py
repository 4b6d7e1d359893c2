import math

import numpy as np
import pytest
from folder_helpers import merge
from support import assert_same, quick, quick_without_zarr, stored

import pipeline
from benchmarks._runtimes import RUNTIME_SHAPES
from benchmarks.precision import coverage, false_alarms
from pipeline.analysis.precision import COUNTS, relative_error, runs_needed
from pipeline.analysis.summary import summary
from pipeline.cli import main
from pipeline.config import limits
from pipeline.store.writer import Writer

SWEEP = ("algorithm=[rls,one_plus_one]", "problem=onemax", "n=[10,30]", "runs=5")


def needed(times, precision, runs=2):
    while (more := runs_needed(times[:runs], precision)) > runs:
        runs = more
    return runs


def test_remembered_errors_change_no_decision():
    times, errors = 1 + np.random.default_rng(0).lognormal(3, 1, 20_000), []
    for runs in (2, 32, 33, 100, 777, 2000, 5000, 20_000):
        assert runs_needed(times[:runs], 0.04, errors) == runs_needed(times[:runs], 0.04)
    assert errors == [relative_error(times[:count]) for count in COUNTS if count <= 20_000]


def test_each_cell_gets_about_the_runs_that_its_spread_calls_for(here, capsys):
    table = summary(quick(*SWEEP, "precision=0.03", "out=x"))
    assert (np.maximum(table.ci_high / table["mean"] - 1, 1 - table.ci_low / table["mean"]) <= 0.03).all()
    by_the_normal_law = (1.96 * table["std"] / table["mean"] / 0.03) ** 2
    assert (table.runs < 1.35 * by_the_normal_law).all() and len(set(table.runs.values)) > 1
    assert summary(stored("x")).runs.values.tolist() == table.runs.values.tolist()
    assert "The precision is reached in 4 of 4 cells" in capsys.readouterr().err


def test_the_runs_depend_on_the_seed_and_the_cell_alone(here, monkeypatch):
    at_once = quick(*SWEEP, "precision=0.03", "out=once")
    quick(*SWEEP[:2], "n=10", "runs=50", "precision=0.1", "out=steps")
    add = Writer.add

    def add_until_interrupted(writer, rows):
        add(writer, rows)
        if writer.finished > 1000:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Writer, "add", add_until_interrupted)
        quick(*SWEEP, "precision=0.03", "out=steps")
    assert_same(quick_without_zarr(*SWEEP, "precision=0.03", "out=steps"), at_once)
    assert_same(pipeline.run(*SWEEP, "precision=0.03", "report=false", "out=local"), at_once)


def test_a_finished_folder_needs_no_more_runs_and_a_smaller_precision_does(here, capsys):
    quick(*SWEEP, "precision=0.1", "out=x")
    for precision, is_finished in ((0.1, True), (0.2, True), (0.05, False)):
        assert main(["plan", *SWEEP, f"precision={precision}", "out=x"]) == 0
        assert (", 0 to do." in capsys.readouterr().out) == is_finished


def test_status_counts_the_runs_that_an_interrupted_sweep_had_yet_to_add(here, capsys, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Writer, "save_requests", interrupt)
    with pytest.raises(KeyboardInterrupt):
        quick("algorithm=rls", "problem=onemax", "n=10", "runs=5", "precision=0.03", "out=x")
    assert main(["status", "x"]) == 0
    said = capsys.readouterr().out
    assert "pending 95" in said and "may call for more" in said and "Repeat its command" in said


def test_the_sweep_file_reproduces_a_cell_that_an_unsolved_run_has_ended(here):
    words = "algorithm=rls", "problem=onemax", "n=8", "budget=35"
    ended = quick(*words, "runs=2", "precision=0.03", "out=x")
    assert ended.sizes["run"] == 100 and np.isinf(ended.runtime[..., :90]).any()
    quick_without_zarr(*words, "runs=90", "out=y")
    assert_same(merge("x", "y", "both"), ended)
    quick(*words, "runs=90", "out=x")
    for folder in ("x", "both"):
        assert_same(quick_without_zarr(f"+sweep={folder}/config.yaml", f"out={folder}_again"), ended)


def test_cells_that_fall_short_are_named_with_the_reason(here, capsys, monkeypatch):
    words = ("algorithm=rls", "problem=onemax", "runs=20", "precision=0.01")
    ds = quick(*words, "n=[10,1000]", "budget=500", "max_runs=123", "out=x")
    assert summary(ds).runs.values.tolist() == [123, 20]
    said = capsys.readouterr().err
    assert "reached in 0 of 2 cells" in said and "within max_runs" in said and "unsolved runs" in said
    monkeypatch.setattr(limits, "MAX_ENTRIES", 500)
    assert summary(quick_without_zarr(*words, "n=[10,11]", "out=y")).runs.values.tolist() == [250, 250]
    assert "a folder's limit" in capsys.readouterr().err


def test_the_count_never_falls_with_the_precision_nor_depends_on_a_small_start():
    for times in np.random.default_rng(0).lognormal(5, 0.7, (10, 5000)):
        counts = [needed(times, precision) for precision in np.geomspace(0.5, 0.05, 12)]
        assert counts == sorted(counts) and set(counts) <= set(COUNTS)
        assert needed(times, 0.05, runs=77) == counts[-1] and relative_error(times[: counts[-1]]) <= 0.05


def test_runs_that_happen_to_agree_do_not_end_a_cell():
    assert needed(np.full(1000, 7.0), 0.5) == 32
    assert needed(np.full(1000, 7.0), 0.01) == 320
    assert needed(np.full(1000, 7.0), 0.01, runs=333) == 333
    assert needed(np.array([5, math.inf]), 0.01) == 2


@pytest.mark.parametrize("shape", ["geometric", "Gumbel"])
def test_intervals_keep_their_coverage(shape):
    """A true 94.5% leaves these limits once in 10^4. Without a least count, Gumbel's falls to 89%."""
    assert 0.915 < coverage(RUNTIME_SHAPES[shape], 1000, 0.15, 1000) < 0.975


def test_verdicts_keep_their_level():
    """A true 1% exceeds this limit once in 10^3."""
    assert false_alarms("onemax", 100, 0.1, 600) <= 0.025
