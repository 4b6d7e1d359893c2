"""How jobs are submitted, listed and cancelled, against stand-ins for Slurm's commands that start none."""

import os
import re
import time

import pytest
from cluster_helpers import Collector, pieces_of
from dask.system import CPU_COUNT

from pipeline.config.cluster import parse
from pipeline.errors import Aborted, BadInput
from pipeline.execute import job_pool, jobs
from pipeline.execute.driver import execute

SLURM = {"_target_": "dask_jobqueue.SLURMCluster", "host": "127.0.0.1"}
QUOTA = (
    "QOSMaxSubmitJobPerUserLimit: Job violates accounting/QOS policy "
    "(job submit limit, user s size and/or time limits)"
)
# `refuse` is a shell line of the test's, which sees the number of the `call` and the `size` of its array.
SBATCH = """
call=$(grep -c ^sbatch calls)
last=$(sed -n 's/^#SBATCH --array=0-//p' "$1")
size=$((${last:-0} + 1))
no() { echo "sbatch: error: $1" >&2; exit 1; }
%(refuse)s
cp "$1" script
env > environment
if [ "$last" ]; then seq -f "${call}_%%.0f" 0 "$last"; else echo "$call"; fi >> queue
echo "Welcome to rack 7"
echo "Submitted batch job $call%(suffix)s"
"""


class Site:
    def __init__(self, folder):
        self.folder = folder
        (folder / "queue").touch()
        self.sbatch()
        self.program("squeue", "sed 's/$/ PENDING Priority/' queue")
        self.program("scancel", 'printf "%s\\n" "$@" > ids; grep -vxFf ids queue > rest; mv rest queue')
        self.program("scontrol", "exit 1")

    def program(self, name, text):
        (self.folder / name).write_text(f'#!/bin/sh\ncd {self.folder}\necho {name} "$@" >> calls\n{text}\n')
        (self.folder / name).chmod(0o755)

    def sbatch(self, refuse="", suffix=""):
        self.program("sbatch", SBATCH % {"refuse": refuse, "suffix": suffix})

    def calls(self, name):
        calls = self.folder / "calls"
        return re.findall(rf"^{name} (.*)", calls.read_text() if calls.exists() else "", re.MULTILINE)

    def queue(self):
        return (self.folder / "queue").read_text().split()

    def sweep_until(self, condition, **settings):
        def stop():
            assert time.monotonic() < deadline, "waited in vain"
            if condition():
                raise Aborted("enough")

        pieces = pieces_of("algorithm=rls", "problem=onemax", "n=9", "runs=5000")
        deadline = time.monotonic() + 60
        with pytest.raises(Aborted, match="enough"):
            execute(pieces, parse(SLURM | settings), Collector(stop), self.folder / "out")
        assert not self.queue()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return Site(tmp_path)


@pytest.mark.parametrize(
    ("config", "workers", "calls"),
    [
        ("MaxArraySize = 1001", 1000, 1),
        ("MaxArraySize = 101", 1000, 10),
        ("MaxArraySize = 9999\nSchedulerParameters = max_array_tasks=250,defer", 1000, 4),
        ("MaxArraySize = 0", 12, 12),
    ],
)
def test_arrays_are_as_large_as_the_site_allows(site, config, workers, calls):
    site.program("scontrol", f"echo '{config}'")
    site.sweep_until(lambda: len(site.queue()) == workers and site.calls("squeue"), workers=workers)
    assert (len(site.calls("sbatch")), len(site.calls("scancel"))) == (calls, 1)


def test_a_site_that_refuses_arrays_without_saying_so_beforehand_gets_single_jobs(site):
    site.sbatch('[ "$last" ] && no "Invalid job array specification"')
    site.sweep_until(lambda: site.queue() == ["4", "5", "6", "7", "8", "9", "10", "11"], workers=8)


def test_the_last_job_has_only_the_workers_that_are_left(site):
    site.sweep_until(lambda: site.queue() == ["1_0", "1_1", "2"], workers=10, cores=4)
    assert "--workers=2 " in (site.folder / "script").read_text()


def test_a_quota_is_filled_with_few_calls(site, capsys):
    site.sbatch(f'[ $(($(wc -l < queue) + size)) -gt 50 ] && no "{QUOTA}"')
    site.sweep_until(lambda: len(site.queue()) == 50 and site.calls("squeue"), workers=1000)
    assert len(site.calls("sbatch")) < 25
    assert capsys.readouterr().err.count("QOSMaxSubmitJobPerUserLimit") == 1


@pytest.mark.parametrize(
    "error", [QUOTA, "Socket timed out on send/recv operation", "Unexpected message received"]
)
def test_a_refusal_that_may_pass_is_waited_out_from_the_first_job(site, error, monkeypatch):
    site.sbatch(f'[ $((call % 2)) = 1 ] && no "{error}"')
    site.sweep_until(lambda: site.queue() == ["2"], workers=1)
    monkeypatch.setattr(jobs, "SUBMIT_PAUSES", [0])
    assert jobs.submit(["n=5"], parse(SLURM), site.folder / "out", 10**9) == "4"


def test_a_job_that_asks_for_too_much_is_refused_at_once(site):
    site.sbatch(f'no "{QUOTA.replace("SubmitJobPerUser", "WallDurationPerJob")}"')
    with pytest.raises(BadInput, match="QOSMaxWallDurationPerJobLimit"):
        site.sweep_until(lambda: False, workers=100)
    assert len(site.calls("sbatch")) == 1


def test_jobs_on_another_cluster_are_listed_and_cancelled_there(site):
    site.sbatch(suffix=" on cluster far")
    site.sweep_until(lambda: len(site.calls("squeue")) == 2, workers=2, directives=["--clusters=near,far"])
    assert site.calls("squeue")[0].startswith("--clusters=far -h -a -r")
    assert (len(site.calls("sbatch")), site.calls("scancel")) == (1, ["--clusters=far 1_0 1_1"])
    assert jobs.submit(["n=5"], parse(SLURM), site.folder / "out", 10**9) == "2;far"


def test_variables_give_only_what_the_script_leaves_open(site, monkeypatch):
    for name in ["PARTITION", "ACCOUNT", "TIMELIMIT", "QOS", "RESERVATION", "WAIT", "MEM_PER_CPU"]:
        monkeypatch.setenv(f"SBATCH_{name}", "1")
    jobs.submit(["n=5"], parse(SLURM | {"queue": "a", "directives": ["--qos=b"]}), site.folder / "out", 10**9)
    kept = re.findall(r"^SBATCH_(\w+)", (site.folder / "environment").read_text(), re.MULTILINE)
    assert sorted(kept) == ["ACCOUNT", "RESERVATION"]


def test_a_submitted_driver_is_told_the_cores_of_the_machine_that_submits_it(site):
    jobs.submit(["n=5"], parse(SLURM), site.folder / "out", 10**9)
    assert f"n=5 cluster.workers={CPU_COUNT}" in (site.folder / "script").read_text()


def test_a_list_command_may_give_an_array_one_line(site):
    site.program("mine", "echo '1_[1-2] PD'; echo '2_0 R'")
    system = jobs.batch_system(parse(SLURM | {"list_command": "mine"}), site.folder)
    assert system.states(["1_1", "2_0", "2_1", "3"]) == {"1_1": "PD", "2_0": "R"}


def test_a_job_that_is_suspended_before_it_connects_is_named_and_replaced(site, capsys):
    site.program("squeue", "sed 's/^1_1$/& SUSPENDED None/' queue")
    site.sweep_until(lambda: site.queue() == ["1_0", "2"], workers=2)
    assert "Job 1_1 is suspended" in capsys.readouterr().err


def test_the_queue_is_listed_once_in_30_seconds_after_the_first_moments(site, monkeypatch):
    class Clock:
        """It goes 50 times as fast."""

        @staticmethod
        def monotonic():
            return 50 * time.monotonic()

    monkeypatch.setattr(job_pool, "time", Clock)
    start = Clock.monotonic()
    site.sweep_until(lambda: len(site.calls("squeue")) >= 10, workers=2)
    assert Clock.monotonic() - start > 5 * 30


def test_empty_logs_go_once_their_job_is_over(tmp_path):
    system = jobs.batch_system(parse({"_target_": "dask_jobqueue.SGECluster"}), tmp_path)
    system.logs.mkdir()
    for name, text, age in [("1", "", 3 * 3600), ("2", "trouble", 3 * 3600), ("3", "", 1800)]:
        (system.logs / f"rsh-worker.o{name}").write_text(text)
        os.utime(system.logs / f"rsh-worker.o{name}", (time.time() - age,) * 2)
    system.remove_empty_logs()
    assert sorted(file.suffix for file in system.logs.iterdir()) == [".o2", ".o3"]
