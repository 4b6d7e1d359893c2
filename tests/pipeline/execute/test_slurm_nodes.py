"""The command line on a real Slurm of several hosts, used by an ordinary user who names no address."""

import os
import re
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import pytest
from cluster_helpers import command, wait_for
from slurm_nodes import slurm_nodes
from support import assert_same, stored, write

# Runs are slow until the test makes the file `hurry`, so that the sweep lasts as long as the test needs it.
OBJECTIVE = """
import os, socket, time

def value(x):
    import os  # numba gives up at once
    if not os.path.exists("hurry"):
        array, task, job = (os.environ.get(f"SLURM_{name}_ID") for name in ("ARRAY_JOB", "ARRAY_TASK", "JOB"))
        with open("calls", "a") as file:
            print(socket.gethostname(), f"{array}_{task}" if array else job, file=file)
        time.sleep(0.3)
    return int("".join(map(str, x)), 2)
"""
PROBLEM = "_target_: rsh.problems.objective.of_bits\nobjective: slow.value\nn: ${n}\n"
SWEEP = ["algorithm=random_search", "problem=slow", "n=40", "budget=1", "runs=1000", "report=false"]


def write_problem(home):
    write(home / "slow.py", OBJECTIVE)
    write(home / "conf/problem/slow.yaml", PROBLEM)


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    """The results under `cluster=serial`."""
    write_problem(home := tmp_path_factory.mktemp("serial"))
    (home / "hurry").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setattr(sys, "path", list(sys.path))
        command(*SWEEP, "cluster=serial", "out=serial")
    sys.modules.pop("slow", None)
    return stored(home / "serial")


@pytest.fixture(scope="module")
def folder():
    """Holds the user's home, and so her compiled code, from one test to the next."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture
def site(folder):
    with slurm_nodes(folder) as site:
        write_problem(site.home)
        (site.home / "hurry").unlink(missing_ok=True)
        site.run("alice@login", "truncate", "--size=0", "calls")
        yield site


def hurry(site):
    (site.home / "hurry").touch()


def jobs_at_work(site, count, driver_job=None):
    """The host of each worker job that has called the objective, once there are `count` such jobs."""

    def hosts():
        calls = re.findall(r"(node\d) (\S+)\n", (site.home / "calls").read_text())
        return {job: host for host, job in calls if job != driver_job}

    wait_for(lambda: len(hosts()) >= count)
    return hosts()


def assert_finished_and_tidy(site, name, serial):
    out = site.home / name
    assert_same(stored(out), serial)
    assert (out / "runs.zarr").stat().st_uid != 0
    assert not site.jobs()
    assert not (out / ".private").exists() and not (out / ".writer").exists()


def test_the_nodes_cannot_reach_the_address_of_the_login_nodes_default_route(site):
    assert "src 192.0.2.2" in site.run("root@login", "ip", "route", "get", "198.51.100.1")

    def connect(host, address):
        """Nothing listens on the port, so a host that is reached refuses."""
        return site.start(f"alice@{host}", "timeout", "2", "bash", "-c", f": < /dev/tcp/{address}/9")

    assert "refused" in connect("node1", "10.0.0.2").finish(status=1)
    assert "unreachable" in connect("node1", "192.0.2.2").finish(status=1)
    connect("node2", "192.0.2.2").finish(status=124)


def test_a_sweep_from_the_login_node_uses_both_nodes_and_names_silent_jobs_which_cost_no_other(site, serial):
    shutil.rmtree(site.home / ".cache", ignore_errors=True)
    driver = site.pipeline("login", *SWEEP, "cluster=slurm", "cluster.workers=3", "out=sweep")
    hosts = jobs_at_work(site, 3)
    assert set(hosts.values()) == {"node1", "node2"}
    assert "compiling" in driver.output

    # A node has room for two jobs.
    cut_off, suspended, other = sorted(hosts, key=lambda job: list(hosts.values()).count(hosts[job]))
    site.run("root@switch", "ip", "link", "set", hosts[cut_off], "nomaster")
    site.run("root@controller", "scontrol", "suspend", suspended)
    wait_for(lambda: all(re.search(rf"[Jj]ob {job}\b", driver.output) for job in (cut_off, suspended)))
    wait_for(lambda: {cut_off, suspended}.isdisjoint(site.jobs()))
    assert other in site.jobs("RUNNING")
    hurry(site)
    driver.finish()
    assert_finished_and_tidy(site, "sweep", serial)


def test_a_submitted_sweep_uses_both_nodes(site, serial):
    site.pipeline("login", "submit", *SWEEP, "cluster=slurm", "cluster.workers=2", "out=submitted").finish()
    assert set(jobs_at_work(site, 2, driver_job="1").values()) == {"node1", "node2"}
    status = site.pipeline("login", "status", "submitted").finish()
    assert re.search(r"A sweep is running: process \d+ on node\d \(job 1\)", status)
    hurry(site)
    wait_for(lambda: not site.jobs())
    assert_finished_and_tidy(site, "submitted", serial)
    assert site.pipeline("login", "status", "submitted").finish().endswith("No sweep is running.\n")


def test_a_node_that_the_driver_cannot_connect_to_is_named_and_avoided(site, serial):
    one_job_a_node = ["cluster=slurm", "cluster.workers=2", "cluster.directives=[--exclusive]"]
    wait = "cluster.prologue=['until test -e go; do sleep 0.1; done']"
    driver = site.pipeline("login", *SWEEP, *one_job_a_node, wait, "out=one_way")
    wait_for(site.jobs)
    # The scheduler has its ports by now. Connections that it opens get lower ones, with no way to node2.
    site.run("root@login", "sh", "-c", "echo 20000 30000 > /proc/sys/net/ipv4/ip_local_port_range")
    node2 = site.run("root@node2", "ip", "route", "get", "10.0.0.2").partition("src ")[2].split()[0]
    site.run("root@login", "ip", "rule", "add", "to", node2, "sport", "20000-30000", "prohibit")
    (site.home / "go").touch()
    message = r"Job (\S+) on node2 runs, but the driver cannot connect to it"
    lost = wait_for(lambda: re.search(message, driver.output))[1]
    wait_for(lambda: lost not in site.jobs() and site.jobs("PENDING"))
    assert set(jobs_at_work(site, 1).values()) == {"node1"}
    hurry(site)
    driver.finish()
    assert_finished_and_tidy(site, "one_way", serial)


def test_a_folder_has_one_writer_among_all_hosts(site, serial):
    sweep = [*SWEEP, "cluster=serial", "out=locked"]
    first = site.pipeline("login", *sweep)
    wait_for(lambda: list(site.home.glob("locked/.writer/*/activity.json")))
    status = site.pipeline("node1", "status", "locked").finish()
    pid = re.search(r"running: process (\d+) on login", status)[1]
    assert f"process {pid} on login" in site.pipeline("node2", *sweep).finish(status=2)

    # The first writer is frozen, and its last heartbeat is dated back to spare the wait for its lease.
    site.run("alice@login", "sh", "-c", f"kill -STOP {pid}")
    (heartbeat,) = site.home.glob("locked/.writer/*/owner.json")
    os.utime(heartbeat, (time.time() - 60,) * 2)
    hurry(site)
    site.pipeline("node2", *sweep).finish()
    first.process.send_signal(signal.SIGCONT)
    assert "has lost" in first.finish(status=1)
    assert_finished_and_tidy(site, "locked", serial)


def test_status_follows_a_driver_that_is_cancelled_in_the_queue_of_a_hidden_partition(site):
    held = ["cluster=slurm", "cluster.queue=hidden", "cluster.directives=[--hold]"]
    site.pipeline("login", "submit", *SWEEP, *held, "out=held").finish()
    (job,) = site.jobs()

    def status():
        filters = {"SQUEUE_STATES": "RUNNING", "SQUEUE_PARTITION": "debug", "SQUEUE_USERS": "root"}
        return site.pipeline("login", "status", "held", **filters).finish()

    assert re.search(rf"job {job},.* is in the queue: PENDING \(JobHeldUser\)", status())
    site.run("alice@login", "scancel", job)
    assert re.search(rf"No sweep is running\. The driver, job {job},.*: it was cancelled\.", status())
