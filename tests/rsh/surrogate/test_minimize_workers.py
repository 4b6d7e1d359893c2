"""Evaluations side by side."""

import importlib
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from cluster_helpers import is_alive, wait_for
from support import ENV

import rsh

BOX = [(-2, 2), (-1, 3)]


@pytest.mark.parametrize("workers", [lambda: 3, lambda: ThreadPoolExecutor(3)], ids=["number", "executor"])
def test_a_slow_evaluation_holds_up_no_other(workers):
    """The first lasts until the last has begun, and the others can only end in pairs."""
    numbers, last_began, pair = itertools.count(), threading.Event(), threading.Barrier(2, timeout=60)

    def fun(x):
        number = next(numbers)
        if number == 12:
            last_began.set()
        assert last_began.wait(60) if number == 0 else pair.wait() < 2
        return x @ x

    result = rsh.minimize(fun, BOX, 13, seed=0, workers=workers())
    assert next(numbers) == len(np.unique(result.X, axis=0)) == 13
    assert result.y.tolist() == [x @ x for x in result.X]


def test_a_lambda_runs_in_other_processes():
    result = rsh.minimize(
        lambda a, shift: (os.getpid(), a + shift), {"a": (0, 1)}, 4, args=1, n_constraints=1, workers=2
    )
    assert os.getpid() not in result.y and result.G[:, 0].tolist() == [x["a"] + 1 for x in result.X]
    assert not any(psutil.pid_exists(int(pid)) for pid in result.y)


@pytest.mark.parametrize("failure", [ZeroDivisionError, ValueError])
def test_after_an_error_the_others_are_kept(failure):
    numbers, all_began, failed = itertools.count(), threading.Barrier(3, timeout=60), threading.Event()

    def fun(x):
        number = next(numbers)
        all_began.wait()
        if number == 0:
            threading.Timer(0.05, failed.set).start()
            return 1 / 0 if failure is ZeroDivisionError else "no number"
        failed.wait(60)
        return x[0]

    with pytest.raises(failure) as caught:
        rsh.minimize(fun, BOX, 3, workers=3)
    assert caught.value.history.nfev == 2


def test_ctrl_c_keeps_what_has_ended():
    class Interrupted(Executor):
        def submit(self, function, x):
            futures.append(Future())
            if len(futures) == 4:
                raise KeyboardInterrupt
            if len(futures) != 2:
                futures[-1].set_result(function(x))
            return futures[-1]

    futures = []
    with pytest.raises(KeyboardInterrupt) as caught:
        rsh.minimize(sum, BOX, 9, workers=Interrupted(), concurrency=4)
    assert caught.value.history.nfev == 2 and futures[1].cancelled()


def test_the_callback_stops_further_evaluations():
    def stop(_):
        raise StopIteration

    with ThreadPoolExecutor(3) as executor:
        assert rsh.minimize(sum, BOX, 20, workers=executor, callback=stop).nfev == 3
        assert executor.submit(int).result() == 0


KILLED = """
import os, time, rsh

def fun(x):
    if len(open("log.csv").readlines()) > 5:
        print(os.getpid(), file=open("waiting", "a"), flush=True)
        time.sleep(600)
    return x @ x

rsh.minimize(fun, [(-2, 2), (-1, 3)], 12, seed=0, design=10, workers=2, log="log.csv")
"""


def test_a_killed_run_leaves_its_log_and_no_worker(tmp_path):
    waiting, log = tmp_path / "waiting", tmp_path / "log.csv"
    with subprocess.Popen(
        [sys.executable, "-c", KILLED], cwd=tmp_path, env=ENV, stderr=subprocess.DEVNULL
    ) as run:
        try:
            wait_for(lambda: waiting.exists() and len(waiting.read_text().split()) == 2)
            workers = [psutil.Process(int(pid)) for pid in waiting.read_text().split()]
        finally:
            run.send_signal(signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, workers)))
    saved, calls = len(log.read_text().splitlines()) - 1, []
    result = rsh.minimize(lambda x: calls.append(x) or x @ x, BOX, 12, seed=0, design=10, log=log)
    assert saved >= 5 and len(calls) == 12 - saved and len(np.unique(result.X, axis=0)) == 12


NOISE = """
import random
import numpy as np

np.random.seed(0)
random.seed(0)
rng, legacy = np.random.default_rng(0), np.random.RandomState(0)
legacy.normal()  # This leaves a spare one.

def draws(x, held):
    return held.random(), [rng.random(), legacy.normal(), np.random.random(), random.random()]
"""


@pytest.mark.parametrize("is_own", [True, False], ids=["number", "executor"])
def test_no_two_processes_draw_the_same_noise(is_own, tmp_path, monkeypatch, capfd):
    (tmp_path / "seeded_noise.py").write_text(NOISE)
    monkeypatch.syspath_prepend(tmp_path)
    draws, seeded = importlib.import_module("seeded_noise").draws, np.random.default_rng(1)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        workers = 2 if is_own else executor
        result = rsh.minimize(draws, BOX, 4, args=seeded, n_constraints=4, workers=workers)
    # Whichever process comes first, it would draw the first numbers of the seeds.
    first = [np.random.default_rng(1).random(), *draws(None, seeded)[1]]
    assert len(np.unique([first, *np.column_stack([result.y, result.G])])) == 25
    assert "Warning" not in capfd.readouterr().err


def test_a_change_that_stays_in_a_process_is_reported_once(capfd):
    calls = []
    rsh.minimize(lambda x: calls.append(x) or 0, BOX, 4, workers=2)
    assert capfd.readouterr().err.count("RuntimeWarning: The objective has changed") == 1
