"""What the pipeline costs beyond evaluations, how busy it keeps the cores, and what the driver can absorb."""

import contextlib
import io
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import xarray as xr
from dask.system import CPU_COUNT

from benchmarks.harness import PEAK_KILOBYTES, Cost, Figure, python
from pipeline import cli
from pipeline.commands.submit import driver_memory
from pipeline.config import settings
from pipeline.execute import backlog, dispatch
from pipeline.experiment.request import request
from pipeline.store.writer import Writer
from rsh.recording.rows import Rows

EA = ["algorithm=one_plus_one", "problem=onemax"]
SMALL = [*EA, "n=8"]

_WITH_PEAK = f"""
import runpy, sys
note = sys.argv.pop(1)
try:
    runpy.run_module("pipeline", run_name="__main__")
finally:
    kilobytes = {PEAK_KILOBYTES}
    open(note, "w").write(str(1024 * int(kilobytes)))
"""


class Sweep(NamedTuple):
    cost: Cost
    gigabytes: float  # the driver's peak
    files: int
    in_runs: float  # seconds


class Delivery(NamedTuple):
    wall: float
    driver_cpu: float
    runs: int
    seconds: float


def sweep(*arguments: str) -> Sweep:
    with tempfile.TemporaryDirectory() as folder:
        out, peak = Path(folder, "out"), Path(folder, "peak")
        cost = python("-c", _WITH_PEAK, str(peak), *arguments, f"out={out}")
        files = sum(path.is_file() for path in out.rglob("*"))
        in_runs = float(xr.open_zarr(out / "runs.zarr").seconds.sum())
        return Sweep(cost, int(peak.read_text()) / 1e9, files, in_runs)


def deliveries(*arguments: str) -> list[Delivery]:
    """Drive a sweep from this process, and note each arrival of rows at the store."""
    noted, add = [], Writer.add

    def note(writer: Writer, rows: Rows) -> None:
        noted.append(Delivery(time.perf_counter(), time.process_time(), rows.count, rows.seconds.sum()))
        add(writer, rows)

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(Writer, "add", note),
        contextlib.redirect_stderr(io.StringIO()) as messages,
    ):
        if cli.main([*arguments, "report=false", f"out={folder}/out"]):
            raise RuntimeError(messages.getvalue())
    return noted


def measure() -> Iterator[Figure]:
    sweep(*SMALL, "report=false")  # fills the compiler's cache
    start_up = sweep(*SMALL, "report=false").cost.cpu

    million = sweep(*SMALL, "runs=1e6", "trace=none", "report=false")
    many = sweep(*SMALL, "runs=1e7", "trace=none", "report=false")
    yield Figure("10 million runs, trace=none: driver memory", many.gigabytes, "GB", "< 2")
    yield Figure("10 million runs: files", many.files, "", "< 1,000")
    yield Figure("10 million runs: CPU time per run, with evaluations", many.cost.cpu / 10, "µs", "≤ 5")
    yield Figure("10 million runs: time, against 1 million", many.cost.wall / million.cost.wall, "×", "≤ 10")

    reported = [*SMALL, "runs=1e7", "trace=none"]
    share = (
        1e11 * sweep(*reported).gigabytes / driver_memory(request(settings.load(reported)), with_report=True)
    )
    yield Figure("10 million runs with report: driver memory, of the documented bound", share, "%", "≤ 100")

    rates = ",".join(f"{k / 100}/n" for k in range(51, 151))
    cells = sweep(*EA, "n=range(10,110)", f"rate=[{rates}]", "runs=10", "report=false")
    beyond = cells.cost.cpu - cells.in_runs - start_up
    yield Figure("10,000 cells: CPU time per cell beyond its runs", beyond / 10, "ms", "≤ 2")

    noted = deliveries(*EA, "n=[50,100,200,500,1000,2000,100000]", f"runs={1500 * CPU_COUNT}", "engine=steps")
    span = noted[-1].wall - min(each.wall - each.seconds for each in noted)
    busy = sum(each.seconds for each in noted) / span / CPU_COUNT
    yield Figure(f"Cores busy with runs for {span:.0f} s, most of it one cell", 100 * busy, "%", "≥ 90")

    with mock.patch.object(backlog, "MAX_RUNS", 1):
        noted = deliveries(*SMALL, "runs=1000")
    batches = (len(noted) - 1) / (noted[-1].driver_cpu - noted[0].driver_cpu)
    yield Figure("Driver: batches absorbed per CPU second", batches, "", f"≥ {dispatch.BATCHES_PER_SECOND}")
    yield Figure("Driver: workers fed with a batch every 5 s", 5 * batches, "", "≥ 1,000")

    noted = deliveries(*EA, "n=50", "runs=3e5")
    runs = sum(each.runs for each in noted[1:]) / (noted[-1].driver_cpu - noted[0].driver_cpu)
    yield Figure("Driver: runs with traces absorbed per CPU second", runs, "", "")
    yield Figure("Driver: workers fed with runs of 10 ms", runs / 100, "", "≥ 1,000")

    traced = sweep(*EA, "n=[50,100]", "runs=5e5")
    yield Figure("1 million runs with traces and report: driver memory", traced.gigabytes, "GB", "< 2")
