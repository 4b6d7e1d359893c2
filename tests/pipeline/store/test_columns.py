"""The record and the manifest take additions, and keep those that this version does not know."""

import contextlib
import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from folder_helpers import save_manifest
from support import DATA

from pipeline.commands.repair import repair
from pipeline.store.column import Column
from pipeline.store.manifest_file import load_manifest
from pipeline.store.record import Appender, Record
from rsh.recording import rows as schema
from rsh.recording.rows import Rows, Status

X, OLD_ROWS = Path("x"), 18


@pytest.fixture(autouse=True)
def released(here):
    shutil.unpack_archive(DATA / "format-1.zip", here)


@contextlib.contextmanager
def later_version():
    """It has one more column for each run, one more array along `trace`, and one more ragged dimension."""
    per_run = {"extra": np.float64, "watch_length": np.int64}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(schema.RAGGED, "watch", {"watch_value": np.float32})
        patch.setitem(schema.RAGGED["trace"], "trace_extra", np.float64)
        for name, dtype in per_run.items():
            patch.setitem(schema.PER_RUN, name, dtype)
        for name, dtype in (per_run | {"watch_value": np.float32, "trace_extra": np.float64}).items():
            patch.setitem(schema.COLUMNS, name, dtype)
        yield


def one_run(number, **more):
    trace = {"trace_length": 2, "trace_evaluations": [1, 5], "trace_value": [3, 4]}
    return Rows(1, cell=7, run=number, status=Status.FAILED, **trace, **more)


def test_columns_are_gained_and_kept_aligned_through_appends_and_repair():
    with later_version():
        old = Record(X).take(np.arange(OLD_ROWS), "trace", "watch")
        assert np.isnan(old["extra"]).all() and not old["watch_length"].any()
        assert np.isnan(old["trace_extra"]).sum() == len(old["trace_value"]) > 0
        Appender(X).append(one_run(0, extra=1, watch_length=1, watch_value=[10], trace_extra=[1, 2]))
    Appender(X).append(one_run(1))
    (X / "record.zarr/trace_value/zarr.json").unlink()
    repair(X)
    with later_version():
        Appender(X).append(one_run(2, extra=3, watch_length=2, watch_value=[30, 31]))
        found = Record(X).rows(7, [2, 1, 0], "trace", "watch")
        np.testing.assert_array_equal(found["extra"], [3, np.nan, 1])
        np.testing.assert_array_equal(found["trace_extra"], [np.nan] * 4 + [1, 2])
        assert [part.tolist() for part in found.split("watch_value")] == [[30, 31], [], [10]]
    with warnings.catch_warnings(action="error"):
        plain = xr.open_zarr(X / "record.zarr").load()
    np.testing.assert_array_equal(plain.extra, [np.nan] * OLD_ROWS + [1, np.nan, 3])


def test_a_column_from_a_record_with_other_chunks_takes_those_of_its_dimension():
    foreign = Column.new("extra", np.float64, "row", 5, 3, None)
    shutil.rmtree(X)
    X.mkdir()
    Appender(X).append_columns(one_run(0).columns | {"extra": np.array([2.5])}, [foreign])
    assert Record(X).column("extra").tolist() == [2.5]


def test_rows_refuse_a_misspelt_column_and_the_record_refuses_wrong_lengths():
    with pytest.raises(TypeError, match="no column 'run_time'"):
        Rows(1, run_time=3)
    with pytest.raises(ValueError, match="best_bits has 1 entries"):
        Appender(X).append(Rows(1, cell=7, bits_length=2, best_bits=[1]))
    assert len(Record(X).column("run")) == OLD_ROWS


def test_the_manifest_keeps_keys_that_it_does_not_know():
    content = json.loads((X / "manifest.json").read_text())
    rls = content["components"]["algorithm/rls"]
    content["posters"], content["rules"]["more"] = {"main": [1]}, 2
    rls["more"], rls["parameters"]["flips"]["more"] = 3, 4
    (X / "manifest.json").write_text(json.dumps(content))
    save_manifest(X, load_manifest(X))
    assert json.loads((X / "manifest.json").read_text()) == content | {"format": 2, "checksums": True}
