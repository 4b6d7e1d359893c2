"""Users are told what is going on: at the start, in the progress line, and by `status` and `replay`."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cluster_helpers import wait_for
from support import ENV, QUICK, quick, write

from pipeline.cli import main
from pipeline.commands.submit import driver_memory
from pipeline.config import settings
from pipeline.execute import dispatch, driver
from pipeline.experiment.request import request
from pipeline.store import writer

pytestmark = pytest.mark.usefixtures("here")
JUMP = ("algorithm=one_plus_one", "problem=jump", "n=100", "k=10", "runs=2", "engine=steps")


@pytest.mark.parametrize(
    ("arguments", "warning"),
    [
        ((*JUMP, "budget=inf"), "years of one core"),
        ((*JUMP, "budget=1000"), "Unlikely to finish within their budget:\n  one_plus_one on jump"),
        (("algorithm=rls", "problem=trap", "n=20", "budget=inf", "engine=steps"), "will never finish"),
        (("algorithm=rls", "problem=[onemax,jump]", "n=range(20,400)", "k=3"), "rls on jump"),
        (("algorithm=rls", "problem=leadingones", "n=range(10,201)", "budget=19900"), "n=200: expected"),
    ],
)
def test_a_sweep_that_cannot_finish_says_so_at_the_start_as_plan_does(
    arguments, warning, monkeypatch, capsys
):
    monkeypatch.setattr(driver, "execute", lambda *_: None)
    assert main(["plan", *arguments]) == 0 and warning in capsys.readouterr().out
    quick(*arguments)
    assert warning in capsys.readouterr().err


def test_a_sweep_that_will_finish_says_nothing_more(capsys):
    quick("algorithm=rls", "problem=onemax", "n=20", "runs=1", "out=compiled")
    capsys.readouterr()
    quick("algorithm=rls", "problem=onemax", "n=20", "runs=2")
    assert [line[:4] for line in capsys.readouterr().err.splitlines()] == ["1 ce", "100%"]


def test_a_run_that_drags_on_is_named(monkeypatch, capsys):
    """The third run waits until `status` has named it."""
    write(
        "mine.py",
        "import os, time\n"
        "def f(x):\n"
        "    with open('calls', 'a') as file:\n"
        "        file.write('x')\n"
        "    while os.path.getsize('calls') == 3 and not os.path.exists('go'):\n"
        "        time.sleep(0.01)\n"
        "    return 0\n",
    )
    write("conf/problem/f.yaml", "_target_: rsh.problems.objective.of_bits\nobjective: mine.f\nn: ${n}\n")
    for name in ("LONG_RUN", "LONG_WAIT", "SHORTEST_SLICE"):
        monkeypatch.setattr(dispatch, name, 0.2)
    tick, said = writer.Writer.tick, []

    def tick_and_ask(self, long_runs):
        tick(self, long_runs)
        if long_runs:
            main(["status", "x"])
            said.append(capsys.readouterr())
            if "Runs that drag on:\n  rls on f" in said[-1].out:
                Path("go").touch()

    monkeypatch.setattr(writer.Writer, "tick", tick_and_ask)
    quick("algorithm=rls", "problem=f", "n=8", "budget=1", "runs=20", "out=x")
    assert ", run 2 (" in said[-1].out
    assert any("still at rls on f" in each.err and ", run 2 (" in each.err for each in said)


def test_replay_says_whether_it_ends_as_stored(capsys):
    write("mine.py", "def f(ones): return ones\n")
    write("conf/problem/f.yaml", "_target_: rsh.problems.unitation.of_ones\nobjective: mine.f\nn: ${n}\n")
    cell = str(quick("algorithm=rls", "problem=f", "n=30", "runs=2", "out=x").cell.item())
    assert main(["replay", "x", cell, "1"]) == 0 and "as stored" in capsys.readouterr().out
    write("mine.py", "def f(ones): return 2 * ones\n")
    assert main(["replay", "x", cell, "1"]) == 1
    assert "differs from the stored run: solved after" in capsys.readouterr().out


def test_replay_obeys_ctrl_c_inside_compiled_code(monkeypatch):
    monkeypatch.setattr(driver, "execute", lambda *_: None)
    cell = str(quick(*JUMP, "budget=inf", "out=x").cell.item())
    script = (
        "import signal, sys, threading, time\n"
        "from rsh.runner import Runner\n"
        "from pipeline.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def announce(self, *arguments, run=Runner.run, **options):\n"
        "    def wait():\n"
        "        while not self.under_way(): time.sleep(0.01)\n"
        "        open('running', 'w').close()\n"
        "    threading.Thread(target=wait, daemon=True).start()\n"
        "    return run(self, *arguments, **options)\n"
        "Runner.run = announce\n"
        "sys.exit(main(sys.argv[1:]))\n"
    )
    with subprocess.Popen([sys.executable, "-c", script, "replay", "x", cell, "0"], env=ENV) as process:
        try:
            wait_for(Path("running").exists)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


def test_a_submitted_driver_asks_for_memory_by_the_size_of_its_folder():
    asked = request(settings.load(["algorithm=rls", "problem=onemax", "n=[8,9]", "runs=5e7", *QUICK]))
    assert driver_memory(asked, with_report=False) == 10**9 + 70 * 10**8
    assert driver_memory(asked, with_report=True) == 10**9 + 126 * 10**8 + 80 * 5 * 10**7
