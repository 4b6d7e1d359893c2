"""Users' noisy objectives and drawn instances, from their files to the dataset."""

import numpy as np
import pytest
from support import assert_same, quick, stored
from user_code_helpers import OF_BITS, project

from pipeline import BadInput
from pipeline.experiment import repeatable
from pipeline.store.record import Record
from rsh.recording.rows import Status

pytestmark = pytest.mark.usefixtures("here")
NOISY = OF_BITS + "optimum: ${n}\nnoisy: true\ntrue_objective: mine.truth\n"
SOURCE = (
    "import numpy as np\ndef truth(x):\n    return x.sum()\ndef f(x):\n    return x.sum() + {}.normal()\n"
)


def sweep(*words, runs=8, out="x"):
    return quick("algorithm=rls", "problem=mine", "n=6", f"runs={runs}", f"out={out}", *words)


def test_a_higher_budget_gives_the_undisturbed_runs():
    project(SOURCE.format("np.random"), NOISY)
    assert (sweep("budget=10").status == Status.BUDGET).any()
    assert_same(sweep("budget=500"), sweep("budget=500", out="y"))


def test_a_higher_budget_is_refused_if_the_noise_does_not_repeat_but_more_runs_are_not():
    project(SOURCE.format("np.random.default_rng()"), NOISY)
    before = sweep("budget=3")
    with pytest.raises(BadInput, match="second try"):
        sweep("budget=500")
    assert_same(before, stored("x"))
    assert sweep("budget=3", runs=9).sizes["run"] == 9


def test_noise_that_is_not_declared_fails_every_run_and_the_mended_file_redoes_them(here, caplog):
    project(SOURCE.format("np.random"), OF_BITS + "optimum: ${n}\n")
    assert (sweep().status == Status.FAILED).all()
    assert "add `noisy: true`" in (here / "x/failures.txt").read_text()
    assert caplog.text.count("add `noisy: true`") == 1
    project(SOURCE.format("np.random"), NOISY)
    assert (sweep().status == Status.SOLVED).all()


def test_the_dataset_says_if_values_are_noisy():
    project(SOURCE.format("np.random"), OF_BITS + "noisy: true\n")
    ds = sweep("budget=9", "reevaluate=[always,never]")
    assert (ds.best_measure == "noisy_value").all() and len(np.unique(ds.cell)) == 2


DRAWN = """
def draw(rng, n):
    weights = rng.random(n)
    return {"weights": weights, "optimum": weights.sum()}

def f(x, weights):
    return (weights * x).sum()
"""


def test_all_algorithms_and_settings_meet_the_same_instances(monkeypatch, interpreter):
    monkeypatch.setattr(repeatable.ProcessComparison, "check", lambda self: None)
    project(DRAWN, OF_BITS + "draw: mine.draw\n")
    ds = sweep("flips=[1,3]", "start=[uniform,0]", "instance=[7,per_run]", "budget=20", "seed=5")
    optima = np.array([np.random.default_rng(instance).random(6).sum() for instance in range(1, 9)])
    assert (ds.run_optimum.sel(instance="per_run") == optima).all()
    assert (ds.run_optimum.sel(instance="7") == optima[6]).all()
    assert ds.optimum.sel(instance="per_run").isnull().all()


@pytest.mark.parametrize(
    "words",
    [("algorithm=rls", "problem=pbo"), ("algorithm=random_search", "problem=bbob")],
    ids=["pbo", "bbob"],
)
def test_run_r_of_a_suite_meets_instance_r_plus_one(words, interpreter):
    ioh = pytest.importorskip("ioh")
    ds = quick(*words, "function=1", "n=8", "instance=per_run", "runs=4", "budget=5", "out=x")
    rows = Record("x").rows(int(ds.cell.item()), range(4), "bits", "numbers")
    is_pbo = words[1] == "problem=pbo"
    for run, x in enumerate(rows.split("best_bits" if is_pbo else "best_numbers")):
        problem = ioh.get_problem(1, run + 1, 8, ioh.ProblemClass.PBO if is_pbo else ioh.ProblemClass.BBOB)
        problem(np.unpackbits(x, bitorder="little").tolist() if is_pbo else x)
        assert problem.state.current_internal.y == rows["best"][run]
    assert ds.optimum.item() == (8 if is_pbo else 0)
