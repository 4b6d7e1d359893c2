"""Users' code can neither crash, hang nor bloat the process that writes the report."""

import ctypes
import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from cluster_helpers import is_alive, wait_for
from support import ENV, quick, write

from pipeline.analysis import user_code
from pipeline.analysis.bounds import bounds
from pipeline.analysis.cells import samples
from pipeline.analysis.child_process import ChildFailed, ChildProcess
from pipeline.analysis.described import Describer

CODE = """
import ctypes, os
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.operators.mutation import KBit

def note():
    with open("calls", "a") as file:
        print(os.getpid(), file=file)

def crashes(x):
    if os.path.exists("reporting"):
        ctypes.string_at(0)
    return sum(x)

def sound(x):
    note()
    return sum(x)

def ones(u):
    note()
    return u

def search():
    note()
    return OnePlusOne(KBit(1))
"""


def ended(processes):
    return wait_for(lambda: not any(map(is_alive, processes)), seconds=60)


def test_a_child_survives_or_is_replaced_and_leaves_nothing_behind():
    child = ChildProcess()
    first = child.call(60, os.getpid)
    with pytest.raises(ChildFailed, match="GB"):
        child.call(60, bytearray, 3 * 10**9)
    with pytest.raises(ChildFailed, match="SystemExit"):
        child.call(60, sys.exit)
    assert child.call(60, os.getpid) == first
    with pytest.raises(ChildFailed, match="Segmentation"):
        child.call(60, ctypes.string_at, 0)
    child.call(60, os.system, "sleep 1000 &")
    group = child.call(60, os.getpgrp)
    members = [p for p in psutil.process_iter() if _group(p) == group]
    with pytest.raises(ChildFailed, match="time"):
        child.call(0.1, time.sleep, 1000)
    assert len(members) == 3 and ended(members)


def _group(process):
    try:
        return os.getpgid(process.pid)
    except ProcessLookupError:
        return None


def test_a_hanging_child_ends_with_a_killed_script_that_has_no_main_guard(here):
    script = """
import os
from pipeline.analysis.child_process import ChildProcess
child = ChildProcess()
print(child.call(60, os.getpid), flush=True)
child.call(1000, sum, range(10**18))
"""
    write("script.py", script)
    with subprocess.Popen([sys.executable, "script.py"], env=ENV, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.kill()
    assert len(children) == 2 and ended(children)


def test_users_code_runs_elsewhere_and_costs_only_its_own_rows(here, monkeypatch, interpreter):
    monkeypatch.setattr(user_code, "USER_CODE_SECONDS", 1000)
    write("troubled.py", CODE)
    for name in ("crashes", "sound"):
        entry = f"_target_: rsh.problems.objective.of_bits\nobjective: troubled.{name}\n"
        write(f"conf/problem/{name}.yaml", entry + "n: ${n}\noptimum: ${n}\n")
    write(
        "conf/problem/ones.yaml",
        "_target_: rsh.problems.unitation.of_ones\nobjective: troubled.ones\nn: ${n}\n",
    )
    write("conf/algorithm/mine.yaml", "_target_: troubled.search\n")
    ds = quick("algorithm=mine", "problem=[crashes,sound,ones]", "n=4", "runs=2").load()
    write("reporting", "")
    os.remove("calls")
    before = set(psutil.Process().children())

    table = bounds(ds)
    levels = table.drop_dims("note").to_dataframe().query("bound == 'computed fitness levels'")
    assert sorted(levels["problem"]) == ["ones", "sound"]
    assert levels["value"].values == pytest.approx(1 + 4 * (1 + 1 / 2 + 1 / 3 + 1 / 4))
    assert "Segmentation fault" in table["remark"].item() and "crashes" in table["remark_about"].item()
    assert os.getpid() not in np.loadtxt("calls") and set(psutil.Process().children()) == before

    os.remove("calls")
    costly = ds.sel(problem=["sound"])
    costly = costly.assign(seconds=1000 * costly["evaluations"])
    describer, (sample,) = Describer(costly), samples(costly)
    assert "pace of the runs" in describer.describe_sample(sample).problem.remark
    describer(sample.cell)
    describer.close()
    assert np.loadtxt("calls").size == 1  # The algorithm was built once, and the objective never called.
