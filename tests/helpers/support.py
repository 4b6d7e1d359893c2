"""Helpers for tests that go through the command line or `pipeline.run`."""

import os
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import xarray as xr

import pipeline
from pipeline.store.attributes import LATER_VARIABLES, variable
from pipeline.store.cube import Cube
from pipeline.store.record import Record

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
ENV = os.environ | {"PYTHONPATH": str(ROOT)}
QUICK = ("cluster=serial", "report=false")


def quick(*arguments):
    return pipeline.run(*arguments, *QUICK)


def quick_without_zarr(*arguments):
    """Writing runs.zarr takes half the time of a tiny sweep, and no command reads it."""
    with mock.patch.object(Cube, "write"):
        return quick(*arguments)


def command(*arguments, **options):
    line = [sys.executable, "-m", "pipeline", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, env=ENV, **options)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())


def stored(folder):
    with warnings.catch_warnings(action="error"):
        return xr.open_zarr(Path(folder) / "runs.zarr", chunks=None).load()


def assert_same(a, b):
    xr.testing.assert_equal(a.drop_vars("seconds"), b.drop_vars("seconds"))


def assert_has_old_dataset(ds, old):
    """`ds` is `old`, and the variables that have been added since are as readers of `old` take them to be."""
    added = {name: variable(old, name) for name in LATER_VARIABLES}
    xr.testing.assert_equal(ds, old.assign(added))


def assert_same_traces(first, second):
    ds = stored(first)
    one, other = Record(first), Record(second)
    for cell in set(ds.cell.values.ravel()) - {0}:
        runs = np.flatnonzero(np.isfinite(ds.evaluations.values[ds.cell.values == cell][0]))
        a, b = (record.rows(cell, runs, "trace", "bits") for record in (one, other))
        for name in ("trace_length", "trace_evaluations", "trace_value", "best_bits"):
            np.testing.assert_array_equal(a[name], b[name])


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}
