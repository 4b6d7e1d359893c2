"""One writer to a folder, also where the writers are on different machines."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from cluster_helpers import is_alive, wait_for
from support import ENV, quick, snapshot

from pipeline import Aborted
from pipeline.cli import main
from pipeline.store import files, lock, owner

pytestmark = pytest.mark.usefixtures("here")
SWEEP = ("algorithm=rls", "problem=onemax", "n=10", "cluster=serial", "report=false", "out=x")
HOLDER = """
import socket, sys
from pathlib import Path
socket.gethostname = lambda: sys.argv[1]
from pipeline.store import files, lock
lock.HEARTBEAT = 0.02
with lock.locked(Path("x")):
    print("locked", flush=True)
    input()
    with files.writing(Path("x")):
        files.write_file(Path("x/late"), "")
"""


@pytest.fixture(autouse=True)
def short_lease(monkeypatch):
    monkeypatch.setattr(owner, "HEARTBEAT", 0.25)
    monkeypatch.setattr(lock, "LEASE", 1.5)


@contextmanager
def holder(host):
    quick(*SWEEP[:3], "runs=2", "out=x")
    line, pipe = [sys.executable, "-c", HOLDER, host], subprocess.PIPE
    options = {"env": ENV | {"SLURM_JOB_ID": "77"}, "text": True}
    with subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=pipe, **options) as process:
        try:
            assert process.stdout.readline() == "locked\n"
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("host", ["node2", socket.gethostname()])
def test_a_live_owner_is_named_and_respected_and_a_dead_one_replaced(host, capsys):
    with holder(host) as process:
        before, name = snapshot("x/record.zarr"), f"process {process.pid} on {host} (job 77)"
        assert (main([*SWEEP, "runs=3"]), main(["status", "x"])) == (2, 0)
        output = capsys.readouterr()
        assert name in output.err and name in output.out and snapshot("x/record.zarr") == before
        process.kill()  # It stays a zombie until the block ends.
        wait_for(lambda: not is_alive(psutil.Process(process.pid)))
        assert main(["status", "x"]) == main([*SWEEP, "runs=3"]) == 0
        assert "is running" not in capsys.readouterr().out.replace("No sweep is running", "")
    assert not list(Path("x").glob(".writer*"))


@pytest.mark.parametrize("skew", [-86400, 86400])
def test_the_machines_need_no_common_clock(skew, monkeypatch):
    now = time.time
    with holder("node2") as process:
        monkeypatch.setattr(time, "time", lambda: now() + skew)
        with pytest.raises(lock.InUse), lock.locked(Path("x"), patience=0):
            pass
        process.kill()
        with lock.locked(Path("x")):
            assert lock.owner_of(Path("x")).pid == os.getpid()


def test_a_suspended_owner_on_this_machine_is_respected():
    with holder(socket.gethostname()) as process:
        process.send_signal(signal.SIGSTOP)
        assert main([*SWEEP, "runs=3"]) == 2


def test_an_owner_that_was_taken_for_dead_writes_no_more():
    with holder("node2") as process:
        process.send_signal(signal.SIGSTOP)
        with lock.locked(Path("x")):
            process.send_signal(signal.SIGCONT)
            assert f"has lost {Path('x').absolute()} to process {os.getpid()}" in process.communicate("\n")[1]
            assert lock.owner_of(Path("x")).pid == os.getpid()
    assert not Path("x/late").exists()


def test_a_write_under_way_fails_when_the_lock_is_lost(here, monkeypatch):
    (here / "x").mkdir()
    with lock.locked(here / "x"):
        monkeypatch.setattr(os, "fsync", lambda _: shutil.rmtree(here / "x/.writer"))
        with pytest.raises(Aborted, match="has lost"), files.writing(here / "x"):
            files.write_file(here / "x/late", "")
    assert not list((here / "x").iterdir())


def test_a_copy_of_a_locked_folder_is_free():
    with holder(socket.gethostname()):
        shutil.copytree("x", "copy")
        assert main([*SWEEP[:-1], "out=copy", "runs=3"]) == 0


def test_of_several_successors_one_takes_over():
    with holder("node2"):
        pass

    def contend(_):
        try:
            with lock.locked(Path("x"), patience=0):
                time.sleep(2)
                return lock.own_folder(Path("x")) is not None
        except lock.InUse:
            return False

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(6) as pool:
        patch.setattr(lock, "HEARTBEAT", 0.02)
        assert sum(pool.map(contend, range(6))) == 1


def test_a_sweep_that_began_before_the_upgrade_is_respected(capsys):
    quick(*SWEEP[:3], "runs=2", "out=x")
    with open("x/.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert (main([*SWEEP, "runs=3"]), main(["status", "x"])) == (2, 0)
        assert all("version 0.1.0" in text for text in capsys.readouterr())
    assert main([*SWEEP, "runs=3"]) == 0
