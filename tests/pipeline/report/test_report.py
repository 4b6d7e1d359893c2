import csv
import functools
import math
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure as MatplotlibFigure
from report_helpers import HOSTILE, has_line, lasting, made, pasted_figures_are_the_same, program, text_of
from support import quick, write

import pipeline
from pipeline.analysis import bounds, guard
from pipeline.errors import BadInput
from pipeline.report import formatting, study
from pipeline.report.blocks import Figure
from pipeline.report.folder import write_report
from pipeline.report.plots import distribution, lines
from pipeline.report.plots.style import add_legend_entry
from pipeline.report.render import figures, page
from pipeline.report.sections import outline
from pipeline.report.study import Study
from rsh.recording.rows import Status

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
SWEEP = """# A conjecture that is false.
algorithm: [one_plus_one, rls]
problem: onemax
n: [10, 20, 40, 80, 120, 160]
rate: [1/n, 2/n]
runs: 60
conjectures: {linear: {formula: 2*n, kind: upper, algorithm: one_plus_one}}
"""


@pytest.fixture(scope="module", autouse=True)
def errors_propagate():
    """Otherwise the report would turn the errors that these tests look for into remarks."""
    with pytest.MonkeyPatch.context() as patch:
        caught = guard.CAUGHT
        patch.setattr(guard, "CAUGHT", ())
        yield caught


@pytest.fixture
def errors_are_caught(errors_propagate, monkeypatch):
    monkeypatch.setattr(guard, "CAUGHT", errors_propagate)


@pytest.fixture
def no_pictures(monkeypatch):
    """For tests of the text, since rendering takes most of a report's time."""
    monkeypatch.setattr(figures, "render", lambda figure: figures.Picture(b"", b"", (1, 1)))


@pytest.fixture
def no_files(monkeypatch):
    """Figures are drawn, which may raise, but neither laid out nor saved."""

    def render(figure):
        figure.draw(MatplotlibFigure().add_subplot())
        return figures.Picture(b"", b"", (1, 1))

    monkeypatch.setattr(figures, "render", render)


def drawn(folder, ds):
    """The axes of each figure, by name."""
    found = {}
    for block in outline.outline(Study(folder, ds)).walk():
        if isinstance(block, Figure):
            block.draw(found.setdefault(block.name, MatplotlibFigure().add_subplot()))
    return found


@pytest.fixture(scope="module")
def onemax(tmp_path_factory):
    home = tmp_path_factory.mktemp("onemax")
    write(home / "sweep" / "mine.yaml", SWEEP)
    ds = quick("--config-dir", str(home), "+sweep=mine", f"out={home / 'r'}")
    return home / "r", ds, write_report(home / "r", ds)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile") / "r"
    ds = made(folder, lambda **_: lasting([5, 9, 14]), algorithm=HOSTILE, problem=HOSTILE[2:4])
    ds.attrs |= {"remarks": HOSTILE[:1], "conjectures": {HOSTILE[2]: {"formula": "-n+11^2", "kind": "upper"}}}
    return folder, write_report(folder, ds)


def test_the_csv_files_have_their_columns_in_full_precision(onemax):
    folder, ds, _ = onemax
    cells = pd.read_csv(folder / "summary.csv")
    columns = "algorithm problem n rate runs solved mean ci_low ci_high median std ert"
    assert list(cells)[:12] == columns.split() and len(cells) == 18
    row = cells.query("n == 40 and rate == '2/n'").iloc[0]
    assert row["mean"] == pytest.approx(
        ds.runtime.sel(algorithm="one_plus_one", n=40, rate="2/n").values.mean(), 1e-14
    )
    judged = pd.read_csv(folder / "bounds.csv")
    assert list(judged)[4:10] == ["bound", "kind", "value", "mean", "ratio", "verdict"]
    assert set(judged.query("verdict == 'violated'").bound) == {"linear"}


def test_the_terminal_and_the_page_give_the_verdicts(onemax):
    folder, _, terminal = onemax
    assert re.search(
        r"one_plus_one +160 +1/n .* 1 \+ e n H_n +≤ 2,461 +0\.\d+ +0\.\d+ to .* consistent", terminal
    )
    assert re.search(r"linear +≤ 320.0 .* violated", terminal)
    assert terminal.endswith(str(folder / "report.html"))
    text = text_of(folder)
    answer = terminal.split("\n\n")[1].splitlines()
    assert answer[0].startswith("Refuted: Conjecture “linear”") and len(answer) > 5
    assert all(line.partition(": ")[2] in text for line in answer)
    order = [
        "Refuted: conjecture linear",
        "Witt 2013",
        "most probable growth law",
        "in detail",
        "+sweep=mine",
        "numba",
    ]
    places = [text.rindex(part) if part == "in detail" else text.index(part) for part in order]
    assert places == sorted(places)


def test_the_figures_show_the_data_and_the_fitness_level_bound(onemax):
    folder, ds, _ = onemax
    figures, n = drawn(folder, ds), ds.n.values
    means = ds.runtime.sel(algorithm="one_plus_one", problem="onemax").mean("run")
    bound = 1 + math.e * n * np.array([sum(1 / np.arange(1, size + 1)) for size in n])
    assert has_line(figures["onemax runtime"], means.sel(rate="1/n"))
    assert has_line(figures["onemax runtime"], bound)
    assert has_line(figures["onemax ratio"], means.sel(rate="1/n") / bound)
    assert has_line(figures["onemax rate"], means.sel(n=160))
    assert all(axes.get_xlabel() and axes.get_ylabel() for axes in figures.values())
    colours = {
        line.get_color() for axes in figures.values() for line in axes.lines if line.get_label() == "RLS"
    }
    assert len(colours) == 1


def test_the_yaml_of_each_figure_makes_that_figure(onemax):
    assert len(pasted_figures_are_the_same(onemax[1])) >= 9


def test_figures_are_vector_graphics_with_embedded_fonts(onemax):
    figures = list((onemax[0] / "figures").glob("*.pdf"))
    assert len(figures) >= 8
    for path in figures:
        content = path.read_bytes()
        assert b"/FontFile2" in content and b"/Type3" not in content and b"/Subtype /Image" not in content
        assert path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_the_tables_compile(onemax, hostile, tmp_path):
    for folder in (onemax[0], hostile[0]):
        line = [program("pdflatex"), "-interaction=nonstopmode", f"-output-directory={tmp_path}", "all.tex"]
        done = subprocess.run(line, cwd=folder / "tables", capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout
        log = (tmp_path / "all.log").read_text(errors="replace")
        assert not re.search("Missing character|Overfull|too large", log), log


def test_names_stay_text(hostile):
    folder, terminal = hostile
    assert not re.search("<script>document|<img src=x", (folder / "report.html").read_text())
    assert all(name in text_of(folder) for name in HOSTILE[:4])
    assert "\x1b" not in terminal
    for path in folder.rglob("*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            assert not any(entry.startswith(("=", "@", "-n")) for row in csv.reader(file) for entry in row)
    assert set(pd.read_csv(folder / "summary.csv").algorithm.str.lstrip("'")) == set(HOSTILE)
    assert [path.name for path in folder.parent.iterdir()] == ["r"]
    assert all(re.fullmatch(r"[a-z0-9_-]+\.\w+", path.name) for path in folder.glob("[ft]*/*"))


def test_names_in_figures_are_neither_math_nor_hidden():
    def draw(axes):
        made_figures.append(axes.figure)
        for name in HOSTILE[2:4]:
            add_legend_entry(axes, name)

    made_figures = []
    with figures.styled():
        figures.render(Figure("", "", draw))
    assert [text.get_text().strip() for text in made_figures[0].axes[0].get_legend().get_texts()] == HOSTILE[
        2:4
    ]


def test_a_long_legend_takes_no_room_from_the_plot():
    def draw(entries, axes):
        plots.append(axes)
        for i in range(entries):
            axes.plot([1, 2], label=f"{i} {HOSTILE[-1]}")

    plots = []
    with figures.styled():
        for entries in (1, 24):
            figures.render(Figure("", "", functools.partial(draw, entries)))
        legend, whole = plots[1].get_legend().get_window_extent(), plots[1].figure.bbox
        assert legend.y1 <= plots[1].xaxis.get_tightbbox().y0 and legend.x0 >= 0 and legend.x1 <= whole.x1
    assert plots[1].bbox.height == pytest.approx(plots[0].bbox.height, rel=0.02)


def test_stale_files_go_and_the_users_stay(tmp_path, no_pictures):
    ds = made(tmp_path, lambda **_: lasting([5, 9]), problem=["old", "new"])
    write_report(tmp_path, ds.sel(problem=["old"]))
    assert list(tmp_path.glob("figures/old*"))
    write(tmp_path / "figures" / "old-mine.pdf", "mine")
    write_report(tmp_path, ds.sel(problem=["new"]))
    assert [path.name for path in tmp_path.glob("*/old*")] == ["old-mine.pdf"]


def test_unfinished_runs_show_as_lower_estimates(tmp_path, no_files):
    runs = {"some": lasting([10, 5000], 1000), "none": lasting([5000, 5000], 1000)}
    ds = made(tmp_path, lambda problem, **_: runs[problem], budget=1000.0, problem=list(runs))
    terminal = write_report(tmp_path, ds)
    assert re.search(r"some .* ≥ 505.0 .* 50% +1,010", terminal) and re.search(
        r"none .* ≥ 1,000 .* 0% +∞", terminal
    )
    assert "No run reached the optimum" in text_of(tmp_path)


def test_a_sweep_that_has_only_begun(tmp_path, no_files):
    ds = made(tmp_path, lambda n, **_: lasting([7] * (n == 5)), n=[5, 6])
    ds["status"] = ds.status.where(ds.status != Status.NOT_REQUESTED, Status.PENDING)
    assert "not complete: 1 run in 1 cell" in write_report(tmp_path, ds)
    assert "0 runs in 0 cells" in write_report(tmp_path, ds.sel(n=[6]))
    assert "not complete" in text_of(tmp_path)


def test_failed_runs_are_announced(tmp_path, no_files):
    ds = made(tmp_path, lambda **_: [*lasting([7]), ([], 0)])
    ds.status[..., 1] = Status.FAILED
    assert "Failed: 1 run" in write_report(tmp_path, ds) and "failures.txt" in text_of(tmp_path)


def test_two_parameters_give_a_heat_map_and_many_cells_a_short_report(tmp_path):
    axes = {"mu": list(range(1, 41)), "lam": list(range(1, 31))}
    ds = made(tmp_path, lambda mu, lam, **_: lasting([100 * mu + lam, 100 * mu + lam + 2]), **axes)
    (mesh,) = drawn(tmp_path, ds)["f a mu lam"].collections
    np.testing.assert_array_equal(mesh.get_array(), ds.runtime.mean("run").squeeze().T)
    table, answer, _ = write_report(tmp_path, ds).split("\n\n")
    assert len(table.splitlines()) < 24 and len(answer) < 400
    assert "of 1,200 rows" in text_of(tmp_path) and len(pd.read_csv(tmp_path / "summary.csv")) == 1200


def test_what_is_left_out_is_said(tmp_path, monkeypatch):
    monkeypatch.setattr(outline, "MOST_FIGURES", 2)
    monkeypatch.setattr(outline, "MOST_PROBLEMS", 2)
    monkeypatch.setattr(
        page, "MOST_BYTES", most := sum(len(script.code.encode()) for script in page._scripts()) + 30_000
    )
    write_report(tmp_path, made(tmp_path, lambda **_: lasting([5, 9]), problem=list("fgh")))
    assert sorted(path.stem for path in tmp_path.glob("figures/*.pdf")) == ["f-runtime", "g-runtime"]
    assert "2 of 3 problems" in text_of(tmp_path) and "beyond the first 2" in text_of(tmp_path)
    assert "keep the page small" in text_of(tmp_path) and (tmp_path / "report.html").stat().st_size < most


def test_long_tables_are_cut_to_keep_the_page_small(tmp_path, monkeypatch, no_pictures):
    ds = made(tmp_path, lambda **_: lasting([5, 9]), n=range(1, 101))
    write_report(tmp_path, ds)
    monkeypatch.setattr(page, "MOST_BYTES", (tmp_path / "report.html").stat().st_size - 5000)
    write_report(tmp_path, ds)
    assert "Further rows are left out" in text_of(tmp_path)
    assert (tmp_path / "report.html").stat().st_size <= page.MOST_BYTES


def test_the_default_command_reports_even_without_traces(here, capsys, no_files):
    pipeline.run(
        "algorithm=rls", "problem=trap", "n=8", "budget=200", "trace=none", "cluster=serial", "out=r"
    )
    assert "may never be reached" in capsys.readouterr().out
    assert "may never be reached" in text_of(here / "r") and "without traces" in text_of(here / "r")


def test_regret_is_drawn_on_a_logarithmic_scale(tmp_path):
    runs = [([(1, 3.7), (2, 3 + 0.1**i)], 3) for i in (1, 3, 5)]
    ds = made(tmp_path, lambda **_: runs, maximize=False, optimum=3.0, budget=3.0)
    axes = drawn(tmp_path, ds)["f regret"]
    assert axes.get_yscale() == "log" and has_line(axes, [0.7, 1e-3, 1e-3])


def test_doubt_is_as_visible_as_a_violation_and_a_conjecture_is_not_theory(tmp_path, no_files):
    ds = made(tmp_path, lambda n, **_: lasting(range(104 * n, 104 * n + 30)), n=range(10, 60))
    ds.attrs["conjectures"] = {"mine": {"formula": "100*n", "kind": "upper"}}
    terminal = write_report(tmp_path, ds)
    assert "Verdicts on conjectures: 50 doubtful." in terminal and "theory" not in terminal
    assert set(pd.read_csv(tmp_path / "bounds.csv").verdict) == {"doubtful"}
    source = (tmp_path / "report.html").read_text()
    assert 'class="alert">In doubt: conjecture mine' in source and "<strong>doubtful" in source
    assert r"\textbf{doubtful" in (tmp_path / "tables/f-verdicts.tex").read_text()
    assert "theory" not in text_of(tmp_path).lower()
    assert drawn(tmp_path, ds)["f ratio"].get_ylabel() == "mean runtime / conjecture"


def test_without_a_success_the_page_names_no_winner_and_no_median(tmp_path, no_pictures):
    runs = {"a": [([(1, 9)], 2000)] * 20, "b": [([(1, 5)], 2000)] * 20}
    write_report(
        tmp_path, made(tmp_path, lambda algorithm, **_: runs[algorithm], budget=2e3, algorithm=list(runs))
    )
    assert re.search(
        r"winner +better best value .* none: no success +a ", " ".join(text_of(tmp_path).split())
    )
    row = pd.read_csv(tmp_path / "tables/comparisons.csv", keep_default_na=False).iloc[0]
    assert (row.winner, row.better_best_value) == ("", "a")
    assert "> budget (2,000)" in text_of(tmp_path)
    assert r"\textgreater{} budget (2,000)" in (tmp_path / "tables/f-runtime.tex").read_text()


def test_a_median_among_failed_runs_is_not_said_to_exceed_the_budget(tmp_path, no_pictures):
    write_report(tmp_path, made(tmp_path, lambda **_: [([(1, 0)], 7)] * 3, budget=2e3))
    assert "> 7 " in text_of(tmp_path) and "> budget" not in text_of(tmp_path)


def test_the_terminal_shows_or_names_every_cell_with_unfinished_runs(tmp_path, no_pictures):
    def runs(mu, n, **_):
        return lasting([5, 500 if mu == 7 and n > 10 else 9], 100)

    ds = made(tmp_path, runs, budget=100.0, n=range(1, 41), mu=range(1, 9))
    ds.status.loc[{"n": 39, "mu": 7, "run": 1}] = Status.FAILED
    terminal = write_report(tmp_path, ds)
    shown = re.findall(r"^a +(\d+) +7 +≥", terminal, re.MULTILINE)
    assert shown == ["39", *map(str, range(11, 20))]
    assert "in 20 further cells" in terminal and re.search(
        r"a on f \(.*n = 20, .*mu = 7\): 20 cells", terminal
    )


def test_on_a_box_runtime_means_reaching_the_tolerance(here, onemax, no_pictures, interpreter):
    ds = quick("algorithm=random_search", "problem=forrester", "tolerance=0.05", "runs=3", "out=r")
    terminal = write_report(here / "r", ds)
    tables = [(here / "r/tables" / name).read_text() for name in ("forrester-runtime.tex", "summary.tex")]
    for text in (terminal, text_of(here / "r"), *tables):
        assert "reaching the tolerance: a relative error of at most 0.05" in text
    assert "reaching the tolerance" not in text_of(onemax[0])


@pytest.mark.parametrize("selection", [{}, {"rate": ["1/n"], "n": [10, 20]}])
def test_only_exact_values_look_exact(onemax, selection):
    """The conjecture holds at one size only, so that it is a lone mark."""
    conjectures = {"lone": {"formula": "sqrt(10-n)+50", "kind": "exact"}}
    looks = set()
    for axes in drawn(onemax[0], onemax[1].sel(selection).assign_attrs(conjectures=conjectures)).values():
        for line in axes.lines:
            if line.get_label().startswith(("≤ ", "≈ ", "= ", "≥ by")):
                assert line.get_linestyle() != "-" and line.get_marker() != "_"
                looks.add(line.get_marker())
    assert "+" in looks


def failing_at_n_20(function, size_of):
    def wrapped(*arguments, **keywords):
        assert size_of(*arguments) != 20, "broken on purpose"
        return function(*arguments, **keywords)

    return wrapped


@pytest.mark.parametrize(
    "module, name, size_of, lost",
    [
        (bounds, "theory_of", lambda algorithm, problem, work: problem.n, "Theory is left out"),
        (bounds, "_conjectured", lambda cell, *_: cell.n, "Conjecture 'linear' is left out"),
        (
            distribution,
            "exact_distribution",
            lambda describer, sample, budgets: sample.cell.n,
            "The exact distribution",
        ),
        (lines, "draw_results", lambda *_: 20, "The figure 'onemax ratio' is left out"),
        (study, "growth_rows", lambda cells: 20, "growth law of one_plus_one on onemax is left out"),
    ],
)
def test_an_error_costs_only_its_own_part(
    onemax, tmp_path, monkeypatch, errors_are_caught, no_files, module, name, size_of, lost
):
    shutil.copytree(
        onemax[0], tmp_path, ignore=shutil.ignore_patterns("figures", "tables"), dirs_exist_ok=True
    )
    monkeypatch.setattr(module, name, failing_at_n_20(getattr(module, name), size_of))
    terminal = write_report(tmp_path, onemax[1].sel(algorithm=["one_plus_one"], n=[10, 20], rate=["1/n"]))
    for text in (terminal, text_of(tmp_path), (tmp_path / "tables/remarks.csv").read_text()):
        assert lost in text and "AssertionError: broken on purpose" in text
    sizes = pd.read_csv(tmp_path / "bounds.csv").groupby("bound").n.agg(set)
    assert sizes["Markov chain"] == ({10} if name == "theory_of" else {10, 20})
    assert sizes["linear"] == ({10} if name == "_conjectured" else {10, 20})
    assert (tmp_path / "figures/onemax-distribution.pdf").exists()


def test_a_folder_that_cannot_be_read_still_ends_the_report(tmp_path, errors_are_caught):
    ds = made(tmp_path, lambda **_: lasting([5, 9]))
    (tmp_path / "record.zarr").rename(tmp_path / "runs.zarr")
    with pytest.raises(BadInput, match=r"record\.zarr"):
        write_report(tmp_path, ds)


EXTREMES = {
    "one run": lasting([7]),
    "no evaluation": [([], 0)] * 2,
    "huge": lasting([1e300, 3e299, 5]),
    "stuck": [([(1, 0)], math.inf), *lasting([4])],
    "infinite values": [([(1, -math.inf)], 5), ([(1, -1e308), (2, math.inf)], 2)],
}


@pytest.mark.parametrize("names", [["no evaluation"], list(EXTREMES)], ids=["nothing", "all"])
def test_extreme_values_raise_no_error(tmp_path, names):
    ds = made(tmp_path, lambda algorithm, **_: EXTREMES[algorithm], algorithm=names, n=[1, 2, 3])
    kinds = {"upper": "n-1", "lower": "1e300*n", "exact": "1e-300"}
    ds.attrs["conjectures"] = {kind: {"formula": text, "kind": kind} for kind, text in kinds.items()}
    write_report(tmp_path, ds)
    assert len(pd.read_csv(tmp_path / "bounds.csv")) == 9 * len(names)


def test_numbers_are_spelt_for_readers():
    spelt = [formatting.number(x) for x in (1010, 9999.96, 0.99996, -0.5, 1.2346e19, 0, math.inf)]
    assert spelt == ["1,010", "10,000", "1.000", "−0.5000", "1.235×10¹⁹", "0", "∞"]
    assert [formatting.brief(x) for x in (100, 0.25, 1e9, 2.5e-7)] == ["100", "0.25", "10⁹", "2.5×10⁻⁷"]
    assert [formatting.percent(part, 1000) for part in (0, 1, 999, 1000)] == ["0%", "<1%", ">99%", "100%"]
