"""The recipe that needs Slurm is in test_slurm.py."""

import re
import signal
import subprocess
from pathlib import Path

import numpy as np
from cluster_helpers import wait_for
from recipes import SHELL, arguments_of, blocks, do, steps
from support import assert_same, quick, stored

from pipeline.cli import main


def test_a_slow_external_program(here):
    (tune,) = steps("A slow external program")
    with Path("simulator.py").open("a") as simulator:
        simulator.write("print(a, b, file=open('calls', 'a'))\n")
    saved = Path("evaluations.csv")
    with subprocess.Popen(tune, env=SHELL, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: saved.exists() and len(saved.read_text().splitlines()) > 3)
        process.send_signal(signal.SIGINT)
    before = saved.read_text()
    do(tune)
    after = np.loadtxt(saved, delimiter=",", skiprows=1, usecols=3)
    assert before.count("\n") <= len(after) == 25 and saved.read_text().startswith(before)
    assert len(np.loadtxt("calls")) <= 27 and after.min() < 1e-3


def test_one_file_for_a_paper(here):
    for _, command in blocks("One file for a paper", "recipes.md"):
        # Running it in this process, with only the last report, is quicker.
        words = arguments_of(command)
        assert main([*words, f"report={'out=reproduced' in words}"]) == 0
    assert_same(stored("reproduced"), stored("results/paper"))
    assert len(Path("reproduced/tables/main.csv").read_text().splitlines()) == 1 + 4 * 3 + 2


def test_which_rate_is_best(here, capsys):
    (_, sweep), (_, notebook) = blocks("Which rate is best for each n?", "recipes.md")
    quick(*arguments_of(sweep))
    exec(notebook, {})
    assert "20    1.5/n\n50    1.5/n" in capsys.readouterr().out


def test_how_lambda_moves(here, capsys, caplog):
    (_, sweep), (_, notebook) = blocks("How does λ move, and what is the drift?", "recipes.md")
    assert main([*arguments_of(sweep), "cluster=serial"]) == 0
    assert "interpreter" not in caplog.text + capsys.readouterr().err
    for figure in ("lam-over-fitness", "lam-over-time", "fitness-drift"):
        assert Path(f"watched/figures/onemax-{figure}.pdf").exists()
    exec(notebook, {})
    printed = capsys.readouterr().out
    lam, low, high = np.array(re.findall(r"λ = (\S+), drift (\S+) to (\S+)", printed), float).T
    # Near the optimum λ keeps up with the waiting time, so that many generations still succeed.
    assert lam[0] < 10 < lam[1] < 100 < lam[2] and (low > 0.1).all() and (high < 1).all()
