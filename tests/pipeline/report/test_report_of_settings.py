"""The report under the settings of a run, and in generations."""

import re

import numpy as np
import pandas as pd
import pytest
from report_helpers import has_line, reported
from support import quick, write
from user_code_helpers import OF_BITS, project

from pipeline.report.render.page import _mathml
from pipeline.report.typesetting import typeset

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("error::RuntimeWarning")]
RLS = ("algorithm=rls", "problem=onemax")
TWO = ("algorithm=[rls,one_plus_one]", "problem=onemax")


@pytest.mark.parametrize("levels", [["noise_level=[0.1,0.2]"], ["noise_level=c/10", "c=[1,2]"]])
def test_all_algorithms_in_a_figure_have_the_same_noise(levels, interpreter):
    ds = quick(*TWO, "n=[6,8]", "noise=[none,one_bit]", *levels, "samples=[1,2]", "runs=5")
    report, (axis, label) = reported(ds), ("c", "2") if "c" in ds.dims else ("noise_level", "0.2")
    means = ds.runtime.mean("run").isel({axis: -1}).squeeze()
    figure = next(
        axes
        for name, axes in report.axes.items()
        if re.search(f"= {label} .*one_bit|one_bit.*= {label} runtime", name)
    )
    for algorithm in ds.algorithm.values:
        assert has_line(figure, means.sel(algorithm=algorithm, noise="one_bit", samples=1))
    assert not re.search(r"\([^()]*noise = none, (noise_level|samples)", report.text)
    assert "results under noise are about true values" in report.terminal
    assert "best true value" in {axes.get_ylabel() for axes in report.axes.values()}


def test_a_target_is_what_solves_a_run():
    report = reported(quick(*RLS, "n=[20,40]", "target=0.9*n", "budget=60", "runs=20"))
    assert "ended without reaching the target" in report.text and "target = 0.9*n" in report.text
    assert "reaching the tolerance" not in report.text + report.terminal
    assert report.axes["onemax fixed target"].lines[0].get_xdata()[-1] == 36
    assert report.axes["onemax runtime"].get_ylabel() == "mean evaluations to the target"


def test_a_noisy_objective_without_a_true_one_is_said_to_have_noisy_values(interpreter):
    project("import random\ndef f(x):\n    return x.sum() + random.random()", OF_BITS + "noisy: true")
    report = reported(quick("algorithm=rls", "problem=mine", "n=8", "budget=30", "runs=3"))
    assert "best noisy values seen" in report.terminal and "mean best noisy value" in report.terminal
    assert report.axes["mine fixed budget"].get_ylabel() == "best noisy value"
    assert "about true values" not in report.text


def test_figures_use_the_size_that_was_swept():
    write("mine.py", "def f(u):\n    return u")
    write(
        "conf/problem/grid.yaml", "_target_: rsh.problems.unitation.of_ones\nobjective: mine.f\nn: ${side^2}"
    )
    report = reported(quick("algorithm=rls", "problem=grid", "side=[4,7,12,20,36,64]", "runs=100"))
    figure = report.axes["grid runtime"]
    assert figure.get_xlabel() == "side" and list(figure.lines[0].get_xdata()) == [4, 7, 12, 20, 36, 64]
    assert report.axes["grid scaled"].get_ylabel() == "mean runtime / (side² ln side)"
    assert "grid (side = 64)" in report.text and "n = 16" not in report.text
    assert r"\mathrm{side}^2 \ln \mathrm{side}" in (report.folder / "tables/grid-growth.tex").read_text()


def test_a_conjecture_in_generations_is_shown_beside_generations_only(interpreter):
    conjecture = [
        f"conjectures.few.{entry}" for entry in ("formula=9*n*H(n)", "kind=upper", "unit=generations")
    ]
    ds = quick(*RLS, "n=[5,10,20]", "noise=one_bit", "noise_level=0.01", "runs=9", *conjecture)
    report, means = reported(ds), ds.generations.mean("run").squeeze().values
    bound = [9 * n * sum(1 / np.arange(1, n + 1)) for n in ds.n.values]
    assert [name for name, axes in report.axes.items() if has_line(axes, bound)] == ["onemax generations"]
    assert has_line(report.axes["onemax generations"], means)
    assert re.search(rf"{means[-1]:.4g}0* +generations +conjecture few", report.terminal)
    np.testing.assert_allclose(pd.read_csv(report.folder / "summary.csv").generations, means)
    assert r"$9\,n\,H_{n}$" in (report.folder / "tables/onemax-verdicts.tex").read_text()
    assert "mean generations" in report.text


def test_noisy_runs_of_ego_are_not_compared_with_the_paper():
    noise = ("noise=[none,gaussian]", "noise_level=1", "samples=2")
    report = reported(quick("algorithm=ego", "problem=branin", "budget=44", "until=budget", "runs=1", *noise))
    assert "gaussian" not in (report.folder / "tables/ego_runtimes.tex").read_text()
    assert "gaussian" in (report.folder / "tables/ego_stopping.tex").read_text()
    assert "not compared with the paper's" in report.text


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("e*n*H(n+1)", r"e\,n\,H_{n + 1}"),
        ("binom(n,k)^2/mu", r"\frac{{\binom{n}{k}}^{2}}{\mu}"),
        ("n-(k-1)*2", r"n - \left(k - 1\right)\cdot 2"),
        ("(-n)^k-(1-n)", r"{\left(-n\right)}^{k} - \left(1 - n\right)"),
        ("max(noise_level,1e-7)", r"\max\left(\mathrm{noise\_level}, 1\cdot 10^{-7}\right)"),
        ("ceil(sqrt(n))*log2(n)", r"\left\lceil \sqrt{n} \right\rceil\,\log_2\left(n\right)"),
        ("2*größe", ""),
    ],
)
def test_formulas_are_typeset_with_the_brackets_that_they_need(text, latex):
    assert typeset(text) == latex
    assert not latex or "\\" not in _mathml(latex)


def test_a_fixed_input_of_the_noise_belongs_to_the_task(interpreter):
    report = reported(quick(*RLS, "n=8", "noise=one_bit", "noise_level=c/n", "c=1", "runs=3"))
    assert "OneMax (n = 8, c = 1," in report.text and "with c = 1" not in report.text


def test_each_graph_file_is_named_with_its_own_size(interpreter):
    write("a.txt", "1 2\n2 3\n3 4\n")
    write("b.txt", "".join(f"{v} {v + 1}\n" for v in range(1, 8)))
    words = ("algorithm=[rls,one_plus_one]", "problem=vertex_cover", "graph=[a.txt,b.txt]", "budget=50")
    text = reported(quick(*words, "runs=3")).text
    named = set(re.findall(r"\(n = (\d+)(?:, graph = (\w))?", text))
    assert ("8", "b") in named and named <= {("4", "a"), ("8", "b")}
