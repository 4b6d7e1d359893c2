"""Algorithms and problems with settings of their own."""

import json

import numpy as np
import pytest
from support import assert_same, quick, stored, write

from pipeline.cli import main
from pipeline.config.settings import load
from pipeline.errors import BadInput
from pipeline.experiment.request import request
from rsh.recording.rows import Status

pytestmark = pytest.mark.usefixtures("here")
PAPER = """
algorithm:
  - one_plus_one: {rate: [0.5/n, 1/n]}
  - ga_uniform: {mu: [2, ceil(ln(n))], lam: 1, runs: 7}
  - rls
problem: onemax
n: [30, 60]
runs: 3
"""


def asked(*arguments):
    """For each part: its components, its axes and its runs."""
    return [
        (" ".join(key.partition("/")[2] for key in part.components), part.axes, part.runs)
        for part in load(arguments).parts
    ]


def sweep(text, *arguments):
    write("conf/sweep/mine.yaml", text)
    return asked("+sweep=mine", *arguments)


def test_own_settings_win_over_common_ones():
    n = {"n": ["30", "60"]}
    assert sweep(PAPER + "rate: 2/n\n") == [
        ("one_plus_one onemax", n | {"rate": ["0.5/n", "1/n"]}, 3),
        ("ga_uniform onemax", n | {"rate": ["2/n"], "mu": ["2", "ceil(ln(n))"], "lam": ["1"]}, 7),
        ("rls onemax", n, 3),
    ]


@pytest.mark.parametrize("in_file", [False, True])
def test_an_override_holds_for_all_and_a_name_keeps_its_settings(in_file):
    write("conf/sweep/paper.yaml", PAPER)
    changes = {"algorithm": "[ga_uniform,one_plus_one]", "rate": "2/n", "runs": 2, "n": 9}
    if in_file:
        found = sweep("defaults: [paper]\n" + "".join(f"{key}: {value}\n" for key, value in changes.items()))
    else:
        found = asked("+sweep=paper", *(f"{key}={value}" for key, value in changes.items()))
    common = {"n": ["9"], "rate": ["2/n"]}
    assert found == [
        ("ga_uniform onemax", common | {"mu": ["2", "ceil(ln(n))"], "lam": ["1"]}, 2),
        ("one_plus_one onemax", common, 2),
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        ["algorithm=[rls,one_plus_one]", "algorithm.rls.flips=range(1,3)", "algorithm.rls.n=8"],
        ["algorithm=[{rls: {flips: [1, 2], n: 8}}, one_plus_one]"],
        ["algorithm={rls: {flips: 'range(1,3)', n: 8}, one_plus_one: }"],
        ["algorithm=rls: {flips: [1, 2], n: 8}, one_plus_one"],
    ],
)
def test_forms_on_the_command_line(arguments):
    assert asked(*arguments, "problem=onemax", "n=5") == [
        ("rls onemax", {"flips": ["1", "2"], "n": ["8"]}, 100),
        ("one_plus_one onemax", {"n": ["5"]}, 100),
    ]


def test_an_algorithm_may_have_its_own_problems():
    text = """
algorithm:
  - rls: {problem: jump}
  - rls: {problem: {jump: {n: 7, k: 3}}, n: 99}
  - one_plus_one
problem: [onemax, jump: {k: 2}]
n: 10
"""
    assert [part[:2] for part in sweep(text)] == [
        ("rls jump", {"n": ["10"], "k": ["2"]}),
        ("rls jump", {"n": ["7"], "k": ["3"]}),
        ("one_plus_one onemax", {"n": ["10"]}),
        ("one_plus_one jump", {"n": ["10"], "k": ["2"]}),
    ]


def test_own_settings_that_an_override_leaves_unused_are_dropped():
    text = "algorithm: [one_plus_one: {rate: c/n, c: [1, 2], k: 2}]\nproblem: jump\nn: 9\n"
    assert sweep(text, "rate=1/n", "problem=onemax")[0][1] == {"n": ["9"], "rate": ["1/n"]}
    text = "algorithm: [rls: {noise: one_bit}, one_plus_one]\nproblem: onemax\nn: 9\nnoise_level: 0.1\n"
    assert sweep(text, "algorithm=one_plus_one")[0][1] == {"n": ["9"]}


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (
            "[one_plus_one: {rtae: 1/n}]",
            "'rtae' of the algorithm 'one_plus_one' in sweep 'mine'. Did you mean 'rate'",
        ),
        ("[rls: {rate: 1/n}, one_plus_one: {rate: 1/n}]", "'rate' of the algorithm 'rls'.* rls takes flips"),
        ("[one_plus_one: {rate: c/n, c: 2}, one_plus_one: {c: 2}]", "Nothing uses the setting 'c'"),
        (
            "[rls: {noise_level: 0.1}, one_plus_one: {noise: one_bit, noise_level: 0.1}]",
            "'rls' has no effect",
        ),
        ("[rls: {noise: one_bit}]", "needs the setting noise_level"),
        ("[ga_uniform: {mu: 2}, mu_plus_lambda: {mu: 2, lam: 2}]", "ga_uniform needs lam"),
        ("[rsl: {flips: 2}]", "Did you mean 'rls'"),
        ("[rls: {seed: 2}]", "cannot have its own seed"),
        ("[rls: {labels: {rls: x}}]", "Set it for the whole sweep"),
        ("[rls: {k: 3}]", "Both the algorithm 'rls' and the problem 'jump' have their own k"),
        ("[rls: {flips: 0}]", "at least 1"),
        ("[rls: {flips:2}]", "space after each colon"),
        ("[rls: {flips: 1, 2}]", "square brackets"),
        ("[rls: {runs: [1, 2]}]", "one value"),
        ("[rls: {max_runs: 500}, one_plus_one: {precision: 0.1}]", "no effect without precision"),
        ("\n  - rls:\n    flips: 2", "indent them further"),
        ("[rls: {n: 'range(1,601)'}, one_plus_one: {rate: 'range(0.001,0.6,0.001)'}]", "limit is 250,000"),
        ("[rls: {n: [3, 4, 5]}, one_plus_one: {runs: 5e7}]", "entries"),
    ],
)  # fmt: skip
def test_mistakes_are_refused(entries, message):
    write("conf/sweep/mine.yaml", f"algorithm: {entries}\nproblem: [jump: {{k: 2}}]\nn: 10\n")
    with pytest.raises(BadInput, match=message):
        request(load(["+sweep=mine"]))


@pytest.mark.usefixtures("interpreter")
def test_a_cell_has_the_same_runs_however_it_is_asked_for(capsys):
    rls, ea = ["algorithm=rls", "n=8", "flips=1", "start=8"], ["algorithm=one_plus_one", "rate=[6/n,1/n]"]
    for arguments in ([*rls, "runs=4"], [*ea, "n=7", "runs=2", "budget=50*n"], [*ea, "n=5", "runs=2"]):
        quick(*arguments, "problem=onemax", "out=several")
    text = """
algorithm:
  - rls: {n: 8, flips: 1, start: 8, runs: 4, rate: null}
  - one_plus_one: {n: 7, budget: 50*n}
  - one_plus_one: {n: 5}
problem: onemax
rate: [6/n, 1/n]
runs: 2
"""
    write("conf/sweep/mine.yaml", text)
    ds = quick("+sweep=mine", "out=one").sel(problem="onemax")
    assert_same(stored("one"), stored("several"))
    assert_same(ds, stored("one").sel(problem="onemax"))
    assert len(np.unique(ds.cell)) - 1 == 4
    ea = ds.sel(algorithm="one_plus_one")
    assert (ea.status.sel(n=5, rate="6/n", start="uniform") == Status.NOT_APPLICABLE).all()
    assert (ea.status.sel(start="8", rate="1/n") == Status.NOT_REQUESTED).all()  # It is undefined at n=7.
    assert (ea.status.sel(run=[2, 3], n=7) == Status.NOT_REQUESTED).all()
    capsys.readouterr()
    assert main(["plan", "+sweep=mine", "out=one"]) == 0
    plan = capsys.readouterr().out
    assert "rls on onemax: n=8 flips=1 start=8 runs=4" in plan and "4 cells, 10 runs: 10 stored" in plan
    assert "not 1.2" in plan and "start is a number" not in plan


def test_the_returned_dataset_has_only_what_was_asked_for():
    quick("algorithm=[rls,one_plus_one]", "problem=onemax", "n=[5,6]", "runs=3", "out=x")
    own = ["algorithm.rls.n=5", "algorithm.rls.runs=1"]
    ds = quick("algorithm=[rls,one_plus_one]", *own, "problem=onemax", "n=6", "runs=2", "out=x")
    assert (ds.status == Status.SOLVED).sum("run").values.ravel().tolist() == [0, 2, 1, 0]


def test_a_users_name_is_the_users_in_all_parts():
    parameters = "mutation: {_target_: rsh.operators.mutation.KBit, flips: '${%s}'}"
    for name in ("start", "precision", "lam_max"):
        write(
            f"conf/algorithm/{name}.yaml",
            f"_target_: rsh.algorithms.one_plus_one.OnePlusOne\n{parameters % name}",
        )
    for name in ("start", "precision"):
        found = load([f"algorithm=[{name},rls]", "algorithm.rls.n=4", "problem=onemax", "n=5", f"{name}=2"])
        assert [(name in part.axes, part.precision) for part in found.parts] == [(True, None), (False, None)]

    def lam_max(*arguments):
        manifest = request(load(["algorithm=[lam_max,ollga_self_adjusting]", "problem=onemax", *arguments]))
        return [cell.parameters["lam_max"] for cell in manifest.cells.values()]

    assert lam_max("n=9", "lam_max=2") == [2, 9]
    assert lam_max("n=9", "lam_max=2", "algorithm.ollga_self_adjusting.lam_max=3") == [2, 3]


def test_labels_and_figures_that_an_override_leaves_unused_are_dropped(capsys):
    figures = "figures: {ga: {x: n, y: runtime, where: {algorithm: ga_uniform}}, each: {x: n, y: runtime}}\n"
    write("conf/sweep/mine.yaml", PAPER + "labels: {ga_uniform: GA, rls: Local}\n" + figures)
    ds = quick("+sweep=mine", "algorithm=rls", "n=5")
    assert (json.loads(ds.labels), list(json.loads(ds.figures))) == ({"rls": "Local"}, ["each"])
    assert "left out. Figure 'ga'" in capsys.readouterr().err
    ds = quick(
        "algorithm=rls",
        "problem=onemax",
        "n=5",
        "runs=3",
        "out=results/mine",
        "~figures.each",
        "labels.n=a,b",
    )
    assert (json.loads(ds.labels), ds.figures) == ({"rls": "Local", "n": "a,b"}, "{}")
    for mistake in ("labels.rsl=x", "figures.each.x=m"):
        assert main(["plan", "+sweep=mine", "algorithm=rls", mistake]) == 2
