"""The examples of docs/extending.md and docs/objectives.md, taken from the pages themselves."""

import importlib

import numpy as np
import pytest
from recipes import arguments_of, blocks, sections
from support import quick, write

from rsh.bits import flip, pack
from rsh.recording.rows import Status

EXAMPLES = [
    (page, title)
    for page in ("extending.md", "objectives.md")
    for title, text in sections(page).items()
    if "```sh" in text
]


@pytest.mark.parametrize(("page", "title"), EXAMPLES)
def test_the_example_runs(here, interpreter, page, title):
    """Compiling each loop would take seconds, so the same source runs in the interpreter."""
    if "import optuna" in sections(page)[title]:
        pytest.importorskip("optuna")
    ((_, command),) = blocks(title, page)
    ds = quick(*[word for word in arguments_of(command) if not word.startswith("runs=")], "runs=2")
    assert ds.status.isin([Status.SOLVED, Status.BUDGET] if "budget=" in command else [Status.SOLVED]).all()


def test_the_operators_and_a_problem_compile_together(here, caplog):
    for title in ("A mutation", "A crossover", "A parent selection", "A survivor selection"):
        blocks(title, "extending.md")
    blocks("Incremental evaluation", "extending.md")
    write(
        "conf/algorithm/all_mine.yaml",
        """
        _target_: rsh.algorithms.generational.GA
        mu: 5
        lam: 3
        mutation: {_target_: segment.Segment, longest: 2}
        crossover: {_target_: majority.Majority}
        selection: {_target_: roulette.FitnessProportional}
        survival: {_target_: challenge.Challenge}
        """,
    )
    ds = quick("algorithm=all_mine", "problem=squares", "n=100", "runs=5", "budget=1e5")
    assert (ds.best == sum(i * i for i in range(101))).all() and "interpreter" not in caplog.text


@pytest.mark.parametrize("name", ["Squares", "Quarter"])
def test_incremental_evaluation_agrees_with_the_state(here, monkeypatch, name):
    blocks("Incremental evaluation", "extending.md")
    monkeypatch.syspath_prepend(here)
    problem, rng = getattr(importlib.import_module("incremental"), name)(70), np.random.default_rng(0)
    for count in range(8):
        x, flips = pack(rng.integers(0, 2, 70)), rng.permutation(70).astype(np.uint32)
        state = problem.state_after(x, problem.state(x), flips, count)
        flip(x, flips, count)
        assert state == problem.state(x)
