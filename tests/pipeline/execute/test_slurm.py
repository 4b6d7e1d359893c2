"""`cluster=slurm` and `submit` against a real, private Slurm on loopback."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile

import psutil
import pytest
from cluster_helpers import (
    BOWL,
    ROOT,
    TOUCHY,
    assert_same_results,
    calling_workers,
    command,
    failed_runs,
    is_alive,
    lines,
    listening,
    output,
    press_ctrl_c,
    started,
    value_of,
    wait_for,
    write_objectives,
)
from recipes import arguments_of, do, steps
from report_helpers import program
from slurm_nodes import cannot
from support import stored, write

from pipeline.execute import job_monitor

SLURM = ["cluster=slurm", "cluster.host=127.0.0.1"]
ONE_JOB = ["cluster.cores=2", "cluster.workers=2"]
SWEEP = [*TOUCHY, "runs=100", "report=false"]


@pytest.fixture(scope="module", autouse=True)
def slurm():
    if missing := [name for name in ("slurmctld", "slurmd", "sbatch", "munged") if not shutil.which(name)]:
        cannot(f"{', '.join(missing)} not installed (Debian: slurmctld slurmd slurm-client munge)")
    if os.geteuid():
        cannot("starting it takes root")
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = {"SLURMCTLD_PORT": str(one.getsockname()[1]), "SLURMD_PORT": str(other.getsockname()[1])}
    # munged refuses pytest's folders, which are private.
    with tempfile.TemporaryDirectory(dir="/tmp") as state, pytest.MonkeyPatch.context() as patch:
        up = subprocess.run(
            [ROOT / "cluster" / "slurm-up.sh", state], env=os.environ | ports, capture_output=True, text=True
        )
        if up.returncode:
            cannot(up.stderr)
        patch.setenv("SLURM_CONF", f"{state}/slurm.conf")
        yield
        subprocess.run([ROOT / "cluster" / "slurm-down.sh", state], check=True)


@pytest.fixture(autouse=True)
def no_job_is_left_behind(slurm):
    yield
    left = jobs("PENDING,RUNNING")
    if left:
        subprocess.run(["scancel", *left])
    assert not left


@pytest.fixture
def home(here, monkeypatch):
    """The working directory, whose name a job script must quote."""
    write_objectives(folder := here / "it's 100% $(odd)")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def calm(home):
    """The folder of the undisturbed sweep."""
    command(*SWEEP, "cluster=serial", "out=calm")
    return "calm"


def jobs(states):
    return subprocess.check_output(["squeue", "-h", "-r", "-o", "%i", "-t", states], text=True).split()


def test_a_cancelled_job_is_replaced_and_all_is_private(calm, home):
    def inspect_and_cancel():
        workers.update(wait_for(lambda: len(pids := set(calling_workers(calls))) == 2 and pids))
        ports = set(listening([psutil.Process(), *map(psutil.Process, workers)])) - before
        assert [port.ip for port in ports] == ["127.0.0.1"] * 5  # with the nannies' ports
        (key,) = (out / ".private").iterdir()
        assert (key.stat().st_mode & 0o777, key.parent.stat().st_mode & 0o777) == (0o600, 0o700)
        subprocess.run(["scancel", *jobs("RUNNING")], check=True)

    calls, out, workers = home / "calls", home / "it's 100%j", set()
    before = set(listening([psutil.Process()]))
    command(*SWEEP, *SLURM, *ONE_JOB, f"out={out}", meanwhile=inspect_and_cancel, CALLS=calls, DELAY=0.05)
    assert set(calling_workers(calls)) - workers
    assert not (out / ".private").exists()
    assert list((out / "logs").iterdir())
    assert_same_results(out, calm)


def test_a_quota_from_the_start_is_survived_and_idle_jobs_are_given_up(calm, tmp_path):
    def interrupt_when_one_job_is_left():
        wait_for(lambda: len(lines(calls)) >= 100)
        wait_for(lambda: len(jobs("PENDING,RUNNING")) == 1)
        press_ctrl_c()

    sbatch, calls = tmp_path / "sbatch", tmp_path / "calls"
    sbatch.write_text(
        f"#!/bin/sh\necho x >> {tmp_path}/count\n"
        f'[ "$(wc -l < {tmp_path}/count)" -le 2 ] && echo QOSMaxSubmitJobPerUserLimit >&2 && exit 1\n'
        f'exec {shutil.which("sbatch")} "$@"\n'
    )
    sbatch.chmod(0o755)
    trouble = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HANG_AT": value_of(calm, 0), "CALLS": calls}
    words = [*SWEEP, *SLURM, "cluster.workers=2"]
    command(*words, status=130, meanwhile=interrupt_when_one_job_is_left, **trouble)
    assert "QOSMaxSubmitJobPerUserLimit" in output()


def test_a_run_longer_than_the_wall_time_fails_alone(calm, home):
    short = ["cluster=slurm", "cluster.interface=lo", "cluster.walltime=15s", *ONE_JOB]
    command(*SWEEP, *short, "out=long", status=1, HANG_AT=value_of(calm, 0))
    assert failed_runs("long") == [0]
    assert "within a job's wall time" in (home / "long" / "failures.txt").read_text()


def test_a_submitted_driver_runs_ea_and_ego_and_resumes_after_its_end(home):
    sweep = [*BOWL[1:], "algorithm=[ego,one_plus_one_es]", "report=false"]
    calls = home / "calls"
    command(*sweep, "cluster=serial", "out=calm")

    def submit(**environment):
        said = command("submit", *sweep, *SLURM, *ONE_JOB, "out=ego", CALLS=calls, **environment)
        return re.search(r"\d+", said)[0]

    driver = submit(DELAY=0.2)
    wait_for(lambda: len(calling_workers(calls)) > 10)
    assert "pending" in command("status", "ego")
    subprocess.run(["scancel", driver], check=True)
    wait_for(lambda: not jobs("PENDING,RUNNING,COMPLETING"))
    submit()
    wait_for(lambda: not jobs("PENDING,RUNNING,COMPLETING"))
    assert_same_results("ego", "calm")


def test_a_wait_is_shown_and_a_killed_driver_leaves_no_job_and_no_key(home):
    with started(*SWEEP, *SLURM, "cluster.workers=3", "cluster.directives=[--hold]", "out=held") as driver:
        wait_for(lambda: "waiting in the queue" in output())
        assert len(jobs("PENDING")) == 3
        family = driver.children()
        driver.send_signal(signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, family)))
    assert not (home / "held" / ".private").exists()


def test_slurms_variables_neither_override_the_settings_nor_hide_the_jobs(home):
    def inspect_and_interrupt():
        wait_for(lambda: "waiting in the queue" in output())
        listed = subprocess.check_output(["squeue", "-h", "-r", "-o", "%P %l %m"], text=True, env=plain)
        assert listed.splitlines() == ["debug 1:00:00 500M"] * 2
        press_ctrl_c()

    words = [*SWEEP, *SLURM, "cluster.workers=2", "cluster.queue=debug"]
    words += ["cluster.directives=[--hold,--mem-per-cpu=500M]"]
    plain = os.environ.copy()
    variables = {"SBATCH_PARTITION": "none", "SBATCH_TIMELIMIT": 1, "SBATCH_MEM_PER_NODE": "1G"}
    variables |= {"SQUEUE_STATES": "RUNNING", "SCANCEL_STATE": "RUNNING"}
    command(*words, status=130, meanwhile=inspect_and_interrupt, **variables)


def test_unused_cores_are_warned_of_but_an_objective_that_holds_the_gil_is_not(here, monkeypatch):
    write("mine.py", "import ctypes\ndef f(x):\n    import os\n    return ctypes.PyDLL(None).sleep(3)\n")
    write("conf/problem/f.yaml", "_target_: rsh.problems.objective.of_bits\nobjective: mine.f\nn: ${n}\n")
    monkeypatch.setattr(job_monitor, "SILENCE", 0.5)
    monkeypatch.setattr(job_monitor, "ANSWER", 2.0)
    sweep = ["algorithm=random_search", "problem=f", "n=4", "budget=1", "runs=1", "report=false", "out=x"]
    said = command(*sweep, *SLURM, "cluster.workers=1", "cluster.directives=[--exclusive]")
    assert stored("x").best.item() == 0
    assert "was given 8 cores and uses 1" in said and "does not answer" not in said


def test_a_rejected_job_gives_slurms_message(home):
    said = command(*SWEEP, *SLURM, "cluster.queue=no such; queue", status=2)
    assert "invalid partition specified: no such; queue" in said
    assert "Traceback" not in said


def test_jobs_that_die_at_once_end_the_sweep_with_their_log(home):
    prologue = "cluster.prologue=['echo no such module >&2', 'exit 1']"
    assert "no such module" in command(*SWEEP, *SLURM, prologue, status=1)


def test_the_recipe_from_an_idea_to_a_paper(here):
    program("pdflatex")
    (*_, sweeps), latex = steps("From an idea to a paper")
    on_slurm, more_sizes = map(arguments_of, sweeps.splitlines())
    said = command(*on_slurm, "cluster.host=127.0.0.1", "cluster.cores=2", "report=false")
    said += command(*more_sizes, "cluster=serial")
    assert "my bound" in said and "consistent" in said
    (log,) = here.glob("results/idea/logs/*")
    assert "interpreter" not in said + log.read_text()
    assert "paper.pdf" in do(latex)
