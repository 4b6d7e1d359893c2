"""The cost of an evaluation, as the command line delivers it."""

import tempfile
from pathlib import Path

import xarray as xr

from benchmarks.harness import ROOT, Cost, command

BARE = ("engine=steps", "cluster=serial", "report=false")
"""Every evaluation is simulated, in one process, and nothing else is done."""


def swept(*settings: str, cwd: Path = ROOT) -> tuple[Cost, xr.Dataset]:
    """The cost of a whole command into a new folder, and its results. Later settings win."""
    latest = {setting.partition("=")[0]: setting for setting in settings}
    with tempfile.TemporaryDirectory() as folder:
        cost = command(*latest.values(), f"out={folder}/out", cwd=cwd)
        return cost, xr.open_zarr(f"{folder}/out/runs.zarr", chunks=None).load()


def per_evaluation(*settings: str, cwd: Path = ROOT) -> float:
    """CPU seconds, start-up included, for settings that make one cell."""
    cost, ds = swept(*settings, cwd=cwd)
    return cost.cpu / float(ds.evaluations.sum())


def seconds_per_evaluation(ds: xr.Dataset) -> float:
    """By the runs' own clocks."""
    return float(ds.seconds.sum() / ds.evaluations.sum())


def compile_first(*settings: str) -> None:
    swept(*settings, "runs=1", "budget=1", *BARE)
