"""What the tests of clusters and faults share."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import ROOT, assert_same, stored

from pipeline.cli import main
from pipeline.config import settings
from pipeline.experiment.request import request
from pipeline.experiment.work import RunRange
from rsh.recording.rows import COLUMNS, PER_RUN, Rows, Status

# The environment makes these misbehave, so that the same code also gives the undisturbed results.
OBJECTIVES = """
import os, signal, time

def trouble(value):
    if log := os.environ.get("CALLS"):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
    time.sleep(float(os.environ.get("DELAY", 0)))
    if str(value) == os.environ.get("DIE_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    if str(value) == os.environ.get("HANG_AT"):
        time.sleep(1000)
    if str(value) == os.environ.get("LEAK_AT"):
        leak = []
        while len(leak) < 100:
            leak.append(b"x" * 10**7)
            time.sleep(0.01)
    return value

def binary(x):
    import os  # numba gives up at once
    return trouble(int("".join(map(str, x)), 2))

def bowl(x):
    import os
    return trouble(float(((x - 0.3) ** 2).sum()))
"""
# One evaluation a run, whose value tells the runs apart.
TOUCHY = ["algorithm=random_search", "problem=touchy", "n=40", "budget=1"]
BOWL = ["algorithm=ego", "problem=bowl", "runs=1", "budget=30"]
ENDLESS = ["algorithm=one_plus_one", "problem=onemax", "n=1000", "rate=0.5", "budget=inf", "runs=1"]


def write_objectives(folder):
    (folder / "conf" / "problem").mkdir(parents=True)
    (folder / "troubled.py").write_text(OBJECTIVES)
    (folder / "conf" / "problem" / "touchy.yaml").write_text(
        "_target_: rsh.problems.objective.of_bits\nobjective: troubled.binary\nn: ${n}\n"
    )
    (folder / "conf" / "problem" / "bowl.yaml").write_text(
        "_target_: rsh.problems.objective.of_box\nobjective: troubled.bowl\nbounds: [[0, 1], [0, 1]]\n"
    )


def pieces_of(*overrides):
    asked = request(settings.load([*overrides, "engine=steps"]))
    cells = asked.cells
    return [
        RunRange(cells[id], asked.rules, each.budget, each.trace, 0, each.runs)
        for id, each in asked.requests.items()
    ]


class Collector:
    """A sink that keeps everything, and calls `on_tick`."""

    def __init__(self, on_tick=lambda: None):
        self.parts, self.on_tick, self.long_runs = [], on_tick, []

    def tick(self, long_runs):
        self.long_runs = long_runs
        self.on_tick()

    def add(self, rows):
        self.parts.append(rows)

    def results(self):
        """Everything but the seconds, by cell and run."""
        rows = Rows.concat(self.parts)
        columns = [
            rows[name] if name in PER_RUN else rows.split(name) for name in COLUMNS if name != "seconds"
        ]
        keys = list(zip(rows["cell"].tolist(), rows["run"].tolist(), strict=True))
        assert len(set(keys)) == len(keys), "a run was delivered twice"
        return {key: [repr(column[i].tolist()) for column in columns] for i, key in enumerate(keys)}


def wait_for(condition, seconds=120):
    """The first true value of `condition()`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def listening(processes):
    """The addresses that these processes listen on."""
    return [c.laddr for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN]


def lines(file):
    return file.read_text().split() if file.exists() else []


def calling_workers(calls):
    """The process id of the worker for each call in this log. The driver's own trial calls are left out."""
    return [pid for pid in map(int, lines(calls)) if pid != os.getpid()]


def output():
    """What the latest command has printed so far."""
    return Path("output").read_text()


def _variables(environment):
    return {name: str(value) for name, value in ({"PYTHONPATH": ROOT} | environment).items()}


@contextlib.contextmanager
def started(*arguments, **environment):
    """`python -m pipeline` as a process of its own, for tests of how that process ends."""
    with open("output", "w") as log:
        process = psutil.Popen(
            [sys.executable, "-m", "pipeline", *arguments],
            env=os.environ | _variables(environment),
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
            process.wait()


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def command(*arguments, status=0, meanwhile=lambda: None, **environment):
    """Run the command line in this process, check its exit status, and return its output.

    `meanwhile` is called in another thread. If it fails, the command is interrupted.
    """

    def interrupt_on_failure(future):
        if future.exception() and not has_ended.is_set():
            press_ctrl_c()

    has_ended = threading.Event()
    with (
        pytest.MonkeyPatch.context() as patch,
        open("output", "w", buffering=1) as log,
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
        ThreadPoolExecutor(1) as thread,
    ):
        for name, value in _variables(environment).items():
            patch.setenv(name, value)
        other_work = thread.submit(meanwhile)
        other_work.add_done_callback(interrupt_on_failure)
        try:
            actual = main(arguments)
        finally:
            has_ended.set()
    print(output())  # pytest shows it if the test fails.
    other_work.result()
    assert actual == status
    return output()


def value_of(out, run):
    return int(stored(out).best.sel(run=run).item())


def failed_runs(out):
    status = stored(out).status
    assert (status != Status.PENDING).all()
    return np.flatnonzero(status == Status.FAILED).tolist()


def assert_same_results(out, undisturbed):
    assert_same(stored(out), stored(undisturbed))
    assert stored(out).runtime.notnull().all()
