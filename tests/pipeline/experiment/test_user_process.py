"""Ordinary Python works in the user's code, and the caller's process is left as it was."""

import importlib
import os
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, command, quick, stored, write
from user_code_helpers import WORDS, project, sweep

from rsh.recording.rows import Status

pytestmark = pytest.mark.usefixtures("here")

POOLS = """
import concurrent.futures, multiprocessing
def part(bit):
    return int(bit)
def f(x):
    with multiprocessing.Pool(2) as pool, concurrent.futures.ProcessPoolExecutor(1) as executor:
        return sum(pool.map(part, x[1:])) + executor.submit(part, x[0]).result()
"""


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_process_pools_work_on_serial_and_local_clusters():
    project(POOLS)
    result = command(*WORDS, "runs=1", "report=false", "cluster=local", "out=local", timeout=300)
    assert result.returncode == 0 and "Worker" not in result.stderr, result.stderr
    assert_same(sweep(1), stored("local"))


# The first call edits the module and ends its worker, with the status that means a bad configuration.
EDITED = """
import os, pathlib
def f(x):
    if not os.path.exists("edited"):
        os.mkdir("edited")
        pathlib.Path(__file__).write_text("def f(x):\\n    return -1")
        os._exit(78)
    import helper
    return helper.W
"""


def test_a_new_worker_gets_the_code_that_the_sweep_began_with():
    project(EDITED)
    write("helper.py", "W = int(open('w.txt').read())")
    write("w.txt", "7")
    result = command(*WORDS, "runs=3", "report=false", "cluster.workers=1", "out=x", timeout=300)
    assert result.returncode == 0 and "status 78" in result.stderr, result.stderr
    assert (stored("x").best == 7).all()


MEDDLING = """
import os, random, sys
import numpy as np
random.seed(1), np.random.seed(1)
os.environ["SIMULATOR"] = "on"
os.environ.pop("PRESENT", None)
sys.path.insert(0, os.path.abspath("lib"))
os.chdir("lib")

def f(x):
    import far
    starts_at_home = os.path.exists("far.py")
    os.chdir("..")
    return far.K if starts_at_home and os.environ["SIMULATOR"] else -1
"""


def state():
    numpy_state = np.random.get_state()
    return (
        os.getcwd(),
        sys.path.copy(),
        dict(os.environ),
        random.getstate(),
        numpy_state[1].tolist(),
        numpy_state[2:],
    )


def test_each_run_starts_in_the_same_folder_and_the_caller_is_left_as_found(here, monkeypatch):
    project(MEDDLING)
    write("lib/far.py", "K = 5")
    monkeypatch.setenv("PRESENT", "yes")
    before = state()
    ds = quick(*WORDS[:-1], "budget=1", "runs=3", f"out={here / 'x'}")
    assert state() == before
    assert (ds.best == 5).all() and (ds.status == Status.BUDGET).all()
    assert sorted(path.name for path in Path("lib").iterdir() if path.name != "__pycache__") == ["far.py"]


def test_the_callers_own_import_is_neither_used_nor_replaced(here):
    project("def f(x):\n    return 1")
    sys.path.append(str(here))
    mine = importlib.import_module("mine")
    write("mine.py", "def f(x):\n    return 2")
    assert (sweep(1).best == 2).all()
    assert sys.modules["mine"] is mine and mine.f(0) == 1
