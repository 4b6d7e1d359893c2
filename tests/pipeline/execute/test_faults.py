"""Workers and drivers that are killed or interrupted, through the command line with `cluster=local`."""

import os
import signal

import pytest
from cluster_helpers import (
    BOWL,
    TOUCHY,
    assert_same_results,
    calling_workers,
    command,
    failed_runs,
    is_alive,
    lines,
    press_ctrl_c,
    started,
    value_of,
    wait_for,
    write_objectives,
)
from support import write

from pipeline.execute import backlog

SWEEP = [*TOUCHY, "runs=100", "report=false", "cluster.workers=2"]
EGO = [*BOWL, "report=false"]


@pytest.fixture
def calls(here):
    write_objectives(here)
    return here / "calls"


@pytest.fixture
def calm(calls):
    """The folder of the undisturbed sweep."""
    command(*SWEEP, "cluster=serial", "out=calm")
    return "calm"


@pytest.fixture
def few_attempts(monkeypatch):
    """Each attempt at a deadly run takes a new worker."""
    monkeypatch.setattr(backlog, "CRASHES", 2)


def kill_worker_after(count, calls, number=signal.SIGKILL):
    wait_for(lambda: len(calling_workers(calls)) >= count)
    os.kill(calling_workers(calls)[-1], number)


def test_the_runs_of_a_killed_worker_are_redone(calm, calls):
    def kill_two_workers():
        kill_worker_after(15, calls)
        kill_worker_after(45, calls, signal.SIGTERM)

    command(*SWEEP, "out=killed", meanwhile=kill_two_workers, CALLS=calls, DELAY=0.04)
    assert_same_results("killed", calm)


def test_a_workers_heartbeats_leave_the_global_generator_to_the_run(here):
    write(
        "noisy.py",
        "import random, time\ndef f(x):\n    import os\n    time.sleep(1.2)\n    return random.random()\n",
    )
    problem = "_target_: rsh.problems.objective.of_bits\nobjective: noisy.f\nnoisy: true\nn: ${n}\n"
    write("conf/problem/noisy.yaml", problem)
    words = ["algorithm=random_search", "problem=noisy", "n=4", "budget=1", "runs=1", "report=false"]
    for cluster in ("serial", "local"):
        command(*words, f"cluster={cluster}", f"out={cluster}")
    assert_same_results("local", "serial")


def test_a_run_that_kills_its_worker_fails_alone_and_is_retried(calm, here, few_attempts):
    command(*SWEEP, "out=deadly", status=1, DIE_AT=value_of(calm, 37))
    assert failed_runs("deadly") == [37]
    assert "worker died" in (here / "deadly" / "failures.txt").read_text()
    command(*SWEEP, "out=deadly", "cluster=serial")
    assert_same_results("deadly", calm)


def test_a_run_that_goes_over_the_memory_limit_fails_alone_until_the_limit_is_raised(
    calm, here, few_attempts
):
    leak = {"LEAK_AT": value_of(calm, 0)}
    command(*SWEEP, "cluster.memory=500MB", "out=leaking", status=1, **leak)
    assert failed_runs("leaking") == [0]
    assert "memory limit; see cluster.memory" in (here / "leaking" / "failures.txt").read_text()
    command(*SWEEP, "cluster.memory=2GB", "out=leaking", **leak)
    assert_same_results("leaking", calm)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_driver_even_inside_a_hanging_objective(number, calm, calls):
    with started(*SWEEP, "out=ended", CALLS=calls, HANG_AT=value_of(calm, 9)) as driver:
        wait_for(lambda: len(lines(calls)) > 30)
        family = driver.children(recursive=True)
        assert len(family) == 3
        driver.send_signal(number)
        assert driver.wait(60) == (130 if number == signal.SIGTERM else -number)
    wait_for(lambda: not any(map(is_alive, family)), 60)
    command(*SWEEP, "out=ended", "cluster=serial")
    assert_same_results("ended", calm)


def test_a_slow_ego_run_goes_on_from_its_evaluations(calls):
    def kill_the_worker_and_later_interrupt():
        kill_worker_after(8, calls)
        wait_for(lambda: len(lines(calls)) >= 16)
        press_ctrl_c()

    command(*EGO, "cluster=serial", "out=calm")
    command(
        *EGO, "out=ego", status=130, meanwhile=kill_the_worker_and_later_interrupt, CALLS=calls, DELAY=0.2
    )
    command(*EGO, "out=ego", "cluster=serial", CALLS=calls)
    assert_same_results("ego", "calm")
    # Beginning anew at either break would repeat seven evaluations or more.
    assert len(lines(calls)) < 30 + 7
