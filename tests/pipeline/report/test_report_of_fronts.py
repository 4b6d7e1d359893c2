"""The report with several objectives."""

import numpy as np
import pytest
import xarray as xr
from report_helpers import has_line, pasted_figures_are_the_same, reported
from support import quick
from user_code_helpers import OF_BITS, project

from pipeline.analysis.fronts import LastPopulation

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("error::RuntimeWarning")]
THREE = """
def f(x):
    return float(x[:2].sum()), float(x[2:].sum()), float(4 - x.sum())

def front():
    return [(a, b, 4 - a - b) for a in range(3) for b in range(3)]
"""


def drawn_vectors(axes):
    return {line.get_label(): sorted(map(tuple, line.get_xydata().tolist())) for line in axes.lines}


def test_the_time_to_cover_the_front_stands_beside_its_bound_and_the_share_covered():
    ds = quick("algorithm=gsemo", "problem=oneminmax", "n=[4,8]", "runs=9")
    report, n = reported(ds), ds.n.values
    figure = report.axes["oneminmax runtime"]
    assert figure.get_ylabel() == "mean evaluations to cover the front"
    assert has_line(figure, ds.runtime.mean("run").squeeze())
    assert has_line(figure, 1 + 2 * np.e * n * (n + 1) * [sum(1 / np.arange(1, size + 1)) for size in n])
    share = report.axes["oneminmax covered"].lines[0].get_ydata()
    assert (share[0], share[-1]) == (1 / 9, 1)
    assert drawn_vectors(report.axes["oneminmax gsemo population"]) == {
        "front, covered": [(u, 8 - u) for u in range(9)]
    }
    assert "covering the Pareto front" in report.terminal
    assert "population" in pasted_figures_are_the_same(ds)


def test_a_large_front_is_drawn_without_markers_that_hide_each_other():
    report = reported(quick("algorithm=gsemo", "problem=oneminmax", "n=10000", "runs=1"))
    first = np.array(drawn_vectors(report.axes["oneminmax gsemo population"])["front, covered"])[:, 0]
    assert len(first) <= 4001 and (first[0], first[-1]) == (0, 10_000) and np.diff(first).max() <= 5
    assert "10,001 of the front's 10,001 vectors" in report.text


def test_four_objectives_are_drawn_over_two_that_tell_the_vectors_apart(interpreter):
    ds = quick("algorithm=gsemo", "problem=oneminmax", "objectives=4", "n=8", "budget=30", "runs=5")
    report, covered = reported(ds), int(ds.best.median())
    figure = report.axes["oneminmax gsemo population"]
    vectors = drawn_vectors(figure)
    assert (figure.get_xlabel(), figure.get_ylabel()) == ("objective 1", "objective 3")
    assert sorted(vectors["front, covered"] + vectors["front, missing"]) == list(np.ndindex(5, 5))
    run = ds.best.values.ravel().tolist().index(covered)
    stored = xr.open_zarr(report.folder / f"populations/{ds.cell.item()}.zarr").vectors[run].dropna("member")
    assert vectors["front, covered"] == sorted(map(tuple, stored.values[:, [0, 2]].tolist()))
    assert f"{covered} of the front's 25 vectors" in report.text and "No run covered the front" in report.text
    assert f"{ds.best.mean().item() / 25:.0%}" in report.terminal


@pytest.mark.parametrize(
    ("key", "progress", "words"),
    [
        ("reference: -1", "hypervolume", "The Pareto front is unknown, so no run counts as solved"),
        ("front: mine.front", "share of the front covered", "9 of the front's 9 vectors"),
    ],
)
def test_a_users_function_with_what_is_known_of_its_front(key, progress, words, interpreter):
    project(THREE, f"{OF_BITS}objectives: 3\n{key}")
    report = reported(quick("algorithm=gsemo", "problem=mine", "n=4", "budget=2000", "runs=3"))
    assert words in report.text and progress in {axes.get_ylabel() for axes in report.axes.values()}
    in_parallel = report.axes["mine gsemo population"].get_xlabel() == "objective"
    assert in_parallel == (key != "front: mine.front")


TWO_LEVELS = """
def f(x):
    ones = x[2:].sum()
    if x[0] == x[1]:
        return ones + x[0], len(x) - ones + x[0]
    return -1, -1
"""


@pytest.mark.parametrize("is_searched", [True, False])
def test_runs_that_end_on_different_fronts_are_pointed_out(is_searched, monkeypatch, interpreter):
    """SEMO cannot leave the lower level, and no single flip shows that there is a higher one."""
    if not is_searched:
        monkeypatch.setattr("rsh.front_search.FrontSearch._search_before_runs", lambda *_: np.zeros((0, 2)))
    project(TWO_LEVELS, f"{OF_BITS}objectives: 2\nfront_size: 3")
    report = reported(quick("algorithm=semo", "problem=mine", "n=4", "budget=500", "runs=12"))
    for text in (report.text, report.terminal):
        assert ("solved runs end on different vectors" in " ".join(text.split())) != is_searched


def test_members_match_the_front_up_to_rounding():
    front, vectors = np.array([[0.3, 0], [0, 1e9]]), np.array([[0.1 + 0.2, 0], [0, 1e9 - 5], [np.inf, 0]])
    population = LastPopulation(0, vectors, 3, front)
    assert population.is_on_front.tolist() == [True, False, False]
    assert population.missing.tolist() == [[0, 1e9]]
