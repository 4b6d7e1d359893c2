"""`figures:` and `pipeline.plot`: the numbers, settings, unfinished runs, and the files."""

import json
import math
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image
from report_helpers import HOSTILE, has_line, lasting, made, pasted_figures_are_the_same
from scipy import stats

import pipeline
from pipeline.analysis import guard
from pipeline.analysis.summary import summary
from pipeline.config import formula
from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell
from pipeline.report import folder as report_folder
from pipeline.report.blocks import Math, Section, Table
from pipeline.report.names import DisplayNames
from pipeline.report.plots.array_formula import ArrayFormula
from pipeline.report.plots.charts import chart_of
from pipeline.report.render.latex import latex
from pipeline.report.render.ticks import set_plain_ticks
from pipeline.report.sections.own_figures import own_figures
from pipeline.report.study import Study
from rsh.recording.rows import Status

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
TIMES = np.array([3, 4, 6, 7, 9, 12, 15, 20, 41])


@pytest.fixture(autouse=True)
def errors_propagate(monkeypatch):
    monkeypatch.setattr(guard, "CAUGHT", ())
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def sparse(tmp_path_factory):
    """`ea` has run with mu = 2 and 4, `ga` with mu = 8 alone, and `rls` ignores mu."""

    def runs(algorithm, n, mu, **_):
        return lasting(TIMES * n * (1 if algorithm == "rls" else mu))

    ds = made(
        tmp_path_factory.mktemp("sparse"), runs, algorithm=["ea", "ga", "rls"], n=[10, 20], mu=[2, 4, 8]
    )
    specs, ids = ds.spec.values.astype(object), ds.cell.values.copy()
    for i, n in enumerate(ds.n.values.tolist()):
        cell = Cell("rls", "f", {}, {"n": n}, {}, {}, {"n": str(n)}, {})
        specs[2, 0, i], ids[2, 0, i] = cell.to_json(), cell.id
    ids[0, ..., 2] = ids[1, ..., :2] = 0
    ds["spec"], ds["cell"] = ds.spec.copy(data=specs.astype(str)), ds.cell.copy(data=ids)
    ds["status"] = ds.status.where(ds.cell != 0, Status.NOT_REQUESTED)
    return ds


@pytest.fixture(scope="module")
def cut_off(tmp_path_factory):
    """Within the budget of 100, the sizes 1, 6, 12 and 50 have 9, 7, 4 and 0 solved runs of 9."""
    folder = tmp_path_factory.mktemp("cut_off")
    return made(folder, lambda n, **_: lasting(TIMES * n, 100), budget=100.0, n=[1, 6, 12, 50])


def numbers(ds, **keys):
    return chart_of(Study(None, ds), keys).numbers()


def drawn(ds, **keys):
    return pipeline.plot(ds, ax=Figure().add_subplot(), **keys)


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def looks(axes):
    handles, labels = axes.get_legend_handles_labels()
    return {label: (line.get_color(), line.get_marker()) for line, label in zip(handles, labels, strict=True)}


def test_a_multiple_of_the_runtime_has_the_numbers_of_the_summary(sparse):
    table = numbers(sparse, x="n", y="runtime/(n*ln(n))", lines=["algorithm", "mu"])
    assert list(table) == ["n", "algorithm", "mu", "value", "low", "high"]
    assert table[["algorithm", "mu"]][::2].values.tolist() == [
        ["ea", "2"],
        ["ea", "4"],
        ["ga", "8"],
        ["rls", ""],
    ]
    cells = summary(sparse).to_dataframe().sort_values(["algorithm", "mu", "n"])
    expected = cells[["mean", "ci_low", "ci_high"]].div(cells.n * np.log(cells.n), axis=0)
    np.testing.assert_allclose(table[["value", "low", "high"]], expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"statistic": "median", "band": "quartiles"}, [90, 60, 150]),
        ({"statistic": "median"}, [90, 40, 200]),  # Of nine values the second and the eighth, with 96%.
        ({"statistic": "max", "band": "range"}, [410, 30, 410]),
        ({"band": "std"}, 130 + np.std(TIMES * 10, ddof=1) * np.array([0, -1, 1])),
        ({"y": "ln(runtime)", "band": "none"}, [np.log(TIMES * 10).mean(), math.nan, math.nan]),
        ({"y": "-runtime", "band": "quartiles"}, [-130, -150, -60]),
        ({"y": "(runtime-ert)^2", "band": "none"}, [np.var(TIMES * 10), math.nan, math.nan]),
        ({"y": "best"}, [10, 10, 10]),
        ({"y": "success_rate"}, [1, 0.025 ** (1 / 9), 1]),
    ],
)
def test_the_formula_is_taken_of_each_run_and_then_the_statistic(sparse, keys, expected):
    table = numbers(sparse, x="n", where={"algorithm": "rls", "n": 10}, **keys)
    np.testing.assert_allclose(table[["value", "low", "high"]].iloc[0], expected)


def test_arrays_have_the_values_of_single_numbers():
    cell = Cell("a", "f", {}, {"n": 100}, {}, {}, {}, {})
    for name in formula.FUNCTIONS:
        text = f"{name}(runtime{', 3' if name in ('min', 'max', 'binom') else ''})-ceil(0.07*n)^2"
        values = ArrayFormula(text, {"runtime": "runtime"}).for_cell(cell)({"runtime": np.array([1, 4.5, 9])})
        np.testing.assert_allclose(
            values, [formula.parse(text)({"runtime": t, "n": 100}) for t in (1, 4.5, 9)]
        )


@pytest.mark.parametrize(("y", "truth"), [("ln(runtime)", math.log(1000) - np.euler_gamma), ("ert", 1000)])
def test_intervals_cover_the_truth(tmp_path, y, truth):
    """Of 150 cells with 40 exponential times. At a coverage of 95%, 17 misses have a chance below 0.1%."""
    rng, budget = np.random.default_rng(0), 500 if y == "ert" else math.inf
    ds = made(
        tmp_path, lambda **_: lasting(1 + rng.exponential(1000, 40), budget), budget=budget, n=range(1, 151)
    )
    table = numbers(ds, x="n", y=y)
    assert ((table.low > truth) | (table.high < truth)).sum() < 17
    assert (table.high - table.low).median() < (1 if y != "ert" else 1500)


def test_a_mean_with_unfinished_runs_is_only_a_limit(cut_off):
    table, spent = numbers(cut_off, x="n"), [np.minimum(TIMES * n, 100).mean() for n in (6, 12, 50)]
    assert list(table) == ["n", "value", "low", "high", "at_least", "success_rate"]
    assert table.value.tolist() == [13, math.inf, math.inf, math.inf] and np.isinf(table.high[1:]).all()
    np.testing.assert_allclose(table.at_least, [math.nan, *spent])
    axes = drawn(cut_off, x="n")
    (hollow,) = (
        line for line in axes.lines if line.get_markerfacecolor() == "none" and len(line.get_xdata())
    )
    np.testing.assert_allclose(hollow.get_ydata(), spent)
    assert (hollow.get_color(), hollow.get_marker()) == looks(axes)["a"]
    assert has_line(axes.figure.axes[1], [1, 7 / 9, 4 / 9, 0])


def test_quantiles_are_known_as_far_as_they_lie_among_the_solved_runs(cut_off):
    table = numbers(cut_off, x="n", statistic="median", band="quartiles")
    assert table.value.tolist() == [9, 54, math.inf, math.inf] and table.at_least[2:].tolist() == [100, 100]
    assert table.low.tolist() == [6, 36, 72, math.inf] and table.high.tolist() == [15, 90, math.inf, math.inf]
    boxes = numbers(cut_off, x="n", kind="box")
    assert boxes[list(table)].equals(table) and boxes.whisker_high[1] == math.inf
    assert len(drawn(cut_off, x="n", kind="box").patches) == 4


def test_the_limit_follows_the_direction_of_the_formula(cut_off):
    falling = numbers(cut_off, x="n", y="1/runtime")
    assert (
        falling.value[1:].isna().all()
        and falling.at_most[3] == pytest.approx(0.01)
        and "at_least" not in falling
    )
    with pytest.warns(UserWarning, match="No value is known for 3 cells"):
        drawn(cut_off, x="n", y="(runtime-200)^2")
    ert = numbers(cut_off, x="n", y="ert")
    np.testing.assert_allclose(ert.value, summary(cut_off).ert)
    interval = stats.binomtest(4, 9).proportion_ci()
    np.testing.assert_allclose(
        numbers(cut_off, x="n", y="success_rate").iloc[2, 1:].astype(float), [4 / 9, *interval]
    )


def test_a_setting_that_is_not_mentioned_gets_lines_of_its_own(sparse):
    assert numbers(sparse, x="n").equals(numbers(sparse, x="n", lines=["algorithm", "mu"]))
    assert legend(drawn(sparse, x="n", lines="algorithm")) == [
        "ea, mu = 2",
        "ea, mu = 4",
        "ga, mu = 8",
        "rls",
    ]
    assert list(numbers(sparse, x="mu", lines="algorithm"))[:3] == ["mu", "algorithm", "n"]


def test_where_keeps_a_series_that_ignores_the_setting(sparse):
    axes = drawn(sparse, x="n", lines="algorithm", where={"mu": 4})
    assert legend(axes) == ["ea", "rls"] and axes.get_title() == "f, mu = 4"
    own = {"algorithm": [{"ea": {"mu": 4.0}}, "ga"]}
    assert legend(drawn(sparse, x="n", lines="algorithm", where=own)) == ["ea, mu = 4", "ga, mu = 8"]
    assert list(numbers(sparse, x="n", lines="algorithm", where=own))[:3] == ["n", "algorithm", "value"]


def test_a_series_that_ignores_x_is_level_and_one_that_ignores_the_panels_is_in_each(sparse):
    assert has_line(drawn(sparse, x="mu", where={"n": 10}), [130, 130])
    panels = drawn(sparse, x="n", panels="mu").figure.axes
    assert [axes.get_title().splitlines()[-1] for axes in panels] == ["mu = 2", "mu = 4", "mu = 8"]
    assert all(has_line(axes, [130, 260]) for axes in panels)
    with pytest.warns(UserWarning, match="2 cells of rls, for lack of mu"):
        assert has_line(drawn(sparse, x="n", y="runtime/mu"), [130, 260])


def test_a_series_looks_the_same_in_every_figure_and_unlike_all_others(sparse):
    every = looks(drawn(sparse, x="n"))
    assert len({colour for colour, _ in every.values()}) == len({marker for _, marker in every.values()}) == 4
    alone = looks(drawn(sparse, x="n", kind="box", where={"mu": 4}))
    assert alone == {"ea": every["ea, mu = 4"], "rls": every["rls"]}
    assert looks(drawn(sparse, kind="distribution", where={"n": 20})) == every
    assert len(set(looks(drawn(sparse, kind="distribution")).values())) == 8


def test_instances_are_not_joined(tmp_path):
    ds = made(tmp_path, lambda **_: lasting([5, 9]), instance=[1, 2, 3], k=[1, 2])
    assert drawn(ds, x="instance").lines[0].get_linestyle() == "None"
    assert drawn(ds, x="k").lines[0].get_linestyle() == "-"


def test_bounds_and_marks_are_drawn_in_the_unit_of_y(sparse):
    ds = sparse.sel(algorithm="rls").assign_attrs(conjectures={"c": {"formula": "n^2", "kind": "upper"}})
    axes = drawn(
        ds, x="n", y="runtime/n", bounds=True, marks=["e", {"x": 15, "label": "here"}, {"half": "n/2"}]
    )
    assert legend(axes) == ["rls", "≤ n² (conjecture c)", "e", "here", "half"]
    assert has_line(axes, [10, 20]) and has_line(axes, [math.e] * 2) and has_line(axes, [5, 10])
    assert has_line(drawn(ds, x="n", y="runtime/bound"), [1.3, 0.65])
    assert legend(drawn(ds, x="n", y="1/runtime", bounds="c"))[1].startswith("expected time ≤")


def test_any_selection_is_drawn(sparse):
    assert has_line(drawn(sparse.sel(algorithm="ga", mu=8, problem="f", drop=True), x="n"), [1040, 2080])
    assert has_line(drawn(sparse.sel(algorithm="rls").isel(run=0).transpose("mu", ...), x="n"), [30, 60])
    assert has_line(drawn(sparse.sel(algorithm="rls"), x="n", where={"mu": 2, "n": sparse.n[:1]}), [130])
    assert has_line(drawn(sparse.where(sparse.n > 10), x="n"), [260])
    with pytest.raises(BadInput, match="would bias"):
        drawn(sparse.where(sparse.runtime < 100), x="n")
    axes = pipeline.plot(sparse, x="n", width="8.5cm", xscale="linear", yscale="linear", ylim=[0, 5000])
    assert (
        axes.figure.get_figwidth() == 8.5 / 2.54
        and axes.get_ylim() == (0, 5000)
        and axes.get_xscale() == "linear"
    )


def test_axes_that_are_shared_go_on_showing_both_plots(sparse):
    left, right = Figure().subplots(1, 2, sharey=True)
    pipeline.plot(sparse, x="n", where={"algorithm": "ga"}, ax=left)
    pipeline.plot(sparse, x="n", where={"algorithm": "rls"}, ax=right)
    assert left.get_ylim()[0] < 130 and left.get_ylim()[1] > 2080


def test_names_stay_text_on_the_users_axes(sparse):
    labels = {"ea": HOSTILE[2], "ga": "_same", "rls": "_same", "n": "$\\bad{$", "f": "$\\worse{$"}
    axes = drawn(sparse, x="n", labels=labels)
    assert [text.strip() for text in legend(axes)[2:]] == ["_same (ga), mu = 8", "_same (rls)"]
    axes.figure.draw_without_rendering()
    drawn(sparse, x="algorithm", labels=labels).figure.draw_without_rendering()


def test_a_dataset_without_display_names_gets_those_of_the_built_ins(sparse):
    tree = {"_target_": "rsh.algorithms.eda.CompactGA"}
    cells = [Cell(name, "onemax", {"mu": 2}, {"n": 5}, tree, {}, {}, {}) for name in ("cga", "rls")]
    names = DisplayNames(sparse, cells)
    assert (names.series("cga", {"mu": "2*mu"}), names.algorithm("rls")) == ("cGA, μ = 2*μ", "rls")
    assert names.formula("runtime/(mu*n^2*ln(n))-1e-05") == "runtime / (μ n² ln n) − 1e-05"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("runtime/n*ln(n)", "runtime / n · ln n"),
        ("e/2*n^2", "e / 2 · n²"),
        ("1/(2*ln(n))*n", "1 / (2 ln n) · n"),
        ("n^2^3", "n^2³"),
        ("2*mu", "2 mu"),
    ],
)
def test_a_formula_is_shown_with_its_meaning(sparse, text, shown):
    cell = Cell("a", "f", {"mu": 2}, {"n": 5}, {}, {}, {}, {})
    assert DisplayNames(sparse, [cell], {"mu": "pop-size"}).formula(text) == shown


def test_the_quartiles_of_regret_are_in_order_when_maximising(tmp_path):
    runs = [([(1, 0.3 * k), (50, 10.0)], 50) for k in range(1, 6)]
    first = numbers(made(tmp_path, lambda **_: runs), kind="fixed_budget").iloc[0]
    assert (first.low, first.value, first.high) == pytest.approx((8.8, 9.1, 9.4))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"x": "m"}, "no setting 'm'. Did you mean 'mu'"),
        ({"y": "runtme/n"}, "Did you mean 'runtime'"),
        ({"line": "mu"}, "Did you mean 'lines'"),
        ({"panels": ["algoritm"]}, "Did you mean 'algorithm'"),
        ({"where": {"algorithm": "rsl"}}, "no algorithm 'rsl'. Did you mean 'rls'"),
        ({"where": {"mu": 3}}, "mu has no value '3'. Choose from 2, 4, 8"),
        ({"where": {"algorithm": "ga", "mu": 2}}, "no cell has this combination"),
        ({"x": "mu", "where": {"algorithm": "rls"}}, "none of its cells has the setting mu"),
        ({"statistic": "medain"}, "Did you mean 'median'"),
        ({"y": "ert", "band": "quartiles"}, "one number for each cell"),
        ({"y": "best", "bounds": True}, "bounds are about the expected time"),
        ({"kind": "box", "band": "ci"}, "does not apply to the kind box"),
        ({"width": "3.33 inches"}, "such as 3.33in"),
        ({"kind": "drift", "x": None}, "Add observe=fitness"),
        ({"labels": {"rsl": "RLS"}}, "Did you mean 'rls'"),
    ],
)
def test_what_is_unknown_is_refused(sparse, keys, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        pipeline.plot(sparse, **{"x": "n"} | keys)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("figures={main: {x: n, where: {rate: 2/n}}}", "Figure 'main': where: rate has no value '2/n'"),
        ("figures={../up: {x: n}}", "becomes a file name"),
        ("figures={Bounds: {x: n}}", "the report has a table of this name"),
        ("figures={a: {x: n}, A: {x: n}}", "the same files as 'a'"),
        ("labels.one_plus_on=EA", "Did you mean 'one_plus_one'"),
    ],
)
def test_a_sweep_is_refused_before_any_run(here, entry, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        pipeline.run("algorithm=one_plus_one", "problem=onemax", "n=10", "cluster=serial", "out=r", entry)
    assert not (here / "r" / "record.zarr").exists()


def test_too_many_panels_are_refused_before_any_run(here):
    figure = "figures={main: {x: algorithm, panels: n}}"
    with pytest.raises(BadInput, match="Figure 'main': It would have 25 panels, over n"):
        pipeline.run("algorithm=rls", "problem=onemax", "n=range(1,26)", "cluster=serial", "out=r", figure)
    assert not (here / "r" / "record.zarr").exists()


def test_the_check_needs_no_plotting_library():
    code = "import sys, pipeline.experiment.figure_check; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_files_of_a_users_figure(cut_off, tmp_path, monkeypatch):
    def outline(study):
        return Section("", [own_figures(study), Table("main", "Of the report.", ["a"], [["b"]])])

    monkeypatch.setattr(report_folder, "outline", outline)
    specs = {
        "Main": {"x": "n", "lines": "algorithm", "width": "3.33in"},
        "../up": {"x": "n"},
        "gone": {"x": "k"},
    }
    ds = cut_off.assign_attrs(figures=json.dumps(specs), labels=json.dumps({"a": "50% μ"}))
    terminal = report_folder.write_report(tmp_path, ds)
    assert "'../up' is left out" in terminal and "'gone' is left out" in terminal
    assert sorted(path.name for path in tmp_path.glob("figures/*")) == ["Main.pdf", "Main.png"]
    assert re.search(rb"/MediaBox \[ 0 0 239\.76 ", (tmp_path / "figures/Main.pdf").read_bytes())
    assert Image.open(tmp_path / "figures/Main.png").width == 666
    assert pd.read_csv(tmp_path / "tables/Main.csv").algorithm.tolist() == ["a"] * 4
    assert (
        r"50 & 50\% $\mu$ & $\geq$ 100.0 & 100.0 & $\infty$ & 0\%"
        in (tmp_path / "tables/Main.tex").read_text()
    )
    assert "Of the report." in (tmp_path / "tables/main-table.tex").read_text()


def test_the_yaml_of_the_report_suits_settings_of_their_own(tmp_path):
    """The best mu differs between the algorithms, and there are too many series to show all."""

    def runs(algorithm, mu, **_):
        return lasting([10 + abs(mu - {"a": 1, "b": 6}[algorithm]), 30])

    ds = made(tmp_path, runs, algorithm=["a", "b"], n=[4, 5, 6], mu=range(1, 7))
    assert {"line", "heatmap", "ecdf"} <= {*pasted_figures_are_the_same(ds)}


def test_a_wide_table_gets_headings_and_keeps_its_type_size():
    row = ["self-adjusting (1+(λ,λ)) GA", "1000", Math("a+b", "a+b"), *["123,456,789"] * 5]
    text = latex(Table("", "", ["algorithm", "n", *"fabcde"], [row] * 2, "lrlrrrrr", labels=2), "wide")
    assert text.count("self-{}adjusting") == 1 and r"\multicolumn{7}" in text
    assert "resizebox" not in text and "scriptsize" not in text


def test_the_best_value_of_failed_runs_is_unknown_and_not_infinite(tmp_path):
    ds = made(tmp_path, lambda **_: [*lasting([5]), ([(1, 4)], 2)])
    ds.status.loc[{"run": 1}] = Status.FAILED
    (row,) = numbers(ds, x="n", y="best").itertuples()
    assert math.isnan(row.value) and row.at_least == 7


def test_the_legend_says_when_a_curve_has_no_point(tmp_path):
    runs = {"a": lasting([5, 6, 7]), "b": [*lasting([5]), ([], 7), ([], 7)]}
    ds = made(tmp_path, lambda algorithm, **_: runs[algorithm], algorithm=list(runs))
    assert legend(pipeline.plot(ds, kind="fixed_budget")) == ["a", "b (no finite value)"]


def test_an_axis_of_distances_from_zero_has_few_short_labels():
    axes = Figure().add_subplot(xlim=(2e8, -0.2))
    axes.set_xscale("symlog", linthresh=1)
    set_plain_ticks(axes.xaxis, 6)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "10²", "10⁴", "10⁶", "10⁸"]
