"""The cells as the page's scripts get them. All statistics are computed here; the scripts only show them."""

import base64
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from pipeline.config.entries import GROUPS
from pipeline.config.parameter import is_number
from pipeline.report.formatting import clipped
from pipeline.report.points import Point
from pipeline.report.problem_cells import ProblemCells
from pipeline.report.sections.verdicts import urgency
from pipeline.report.settings import NUMBERS_THAT_ARE_NAMES
from pipeline.report.study import Study
from pipeline.report.styles import PALETTE, Style
from pipeline.report.terms import best_name

MOST_POINTS, MOST_BYTES = 20_000, 3_500_000
_FEW_LINES, _LONGEST_NAME = 8, 80
_IGNORED = -1
_BOKEH_MARKERS = {
    **{"o": "circle", "s": "square", "D": "diamond", "v": "inverted_triangle", "^": "triangle"},
    **{"P": "plus", "X": "square_pin", "*": "star", "h": "hex"},
}
_OF_SUMMARY = (
    *("runs", "solved", "mean", "mean_at_least", "ci_low", "ci_high", "median", "q25", "q75"),
    *("ert", "success_rate", "generations_at_least", "generations_ci_low", "generations_ci_high"),
)


class Explorer(str):
    """The block of the interactive plot and table: their data, as JSON that is safe in a script element."""


class _Statistic(NamedTuple):
    """What the vertical axis can show. `value`, `known`, `low` and `high` name columns."""

    key: str
    name: str
    value: str
    known: str = ""
    """Where this is inf, the value is only a lower estimate."""
    low: str = ""
    high: str = ""
    band: str = ""
    """What `low` and `high` are."""
    is_time: bool = True


_STATISTICS = (
    _Statistic("mean", "mean runtime", "mean_at_least", "mean", "ci_low", "ci_high", "95% interval"),
    _Statistic("median", "median runtime", "median_or_limit", "median", "q25", "q75", "quartiles"),
    _Statistic("ert", "ERT", "ert"),
    _Statistic("success_rate", "success rate", "success_rate", is_time=False),
    _Statistic(
        *("generations", "mean generations", "generations_at_least", "mean"),
        *("generations_ci_low", "generations_ci_high", "95% interval"),
    ),
)


def explorer(study: Study) -> Explorer:
    """With as many cells as fit. No name can end the script element, since <, > and & are escaped."""
    most = min(len(study.points), MOST_POINTS)
    while most:
        text = htmlsafe_json_dumps(_cell_data(study, most), separators=(",", ":"))
        if len(text) <= MOST_BYTES:
            return Explorer(text)
        most = most * 3 // 4
    return Explorer("")


def _cell_data(study: Study, most: int) -> dict[str, Any]:
    """The first so many points, column by column. `render/web/data.js` reads it."""
    points = study.points[:most]
    columns = {name: [getattr(point.measured, name) for point in points] for name in _OF_SUMMARY}
    columns["n"] = [point.cell.n for point in points]
    columns["median_or_limit"] = list(map(_median_or_limit, points))
    statistics = list(_STATISTICS)
    if not all(point.finished and math.isclose(point.mean_best, point.sample.optimum) for point in points):
        measures, best = [best_name(point.sample) for point in points], [point.mean_best for point in points]
        for name in dict.fromkeys(measures):
            columns[name] = np.where(
                (np.array(measures) == name) & np.isfinite(best), best, math.nan
            ).tolist()
            statistics.append(_Statistic(name.replace(" ", "_"), f"mean {name}", name, is_time=False))
    statistics = [each for each in statistics if not np.isnan(columns[each.value]).all()]
    settings = list(_settings(study, points))
    x = _opening_view(study, settings)
    engines = [point.sample.engine for point in points]
    styles = [study.style(point.cell) for point in points]
    style_codes = {style: code for code, style in enumerate(dict.fromkeys(styles))}
    return {
        "rows": len(points),
        "all_rows": len(study.points),
        "columns": {name: _base64(values) for name, values in columns.items()},
        "settings": settings,
        "verdict": _verdicts(points),
        "engine": _coded("engine", "engine", engines, sorted(set(engines)), str),
        "statistics": [each._asdict() for each in statistics],
        "x": x,
        # Where few cells have a solved run, the best values say more than the runtime.
        "statistic": 0 if np.count_nonzero(columns["solved"]) > len(points) / 10 else len(statistics) - 1,
        "palette": PALETTE,
        "algorithm_styles": [_for_bokeh(study.styles.of_algorithm(name)) for name in settings[1]["labels"]],
        "styles": list(map(_for_bokeh, style_codes)),
        "style_codes": [style_codes[style] for style in styles],
    }


def _median_or_limit(point: Point) -> float:
    """The limit counts a run that ended early with what it spent, so it may lie below a known median."""
    row = point.measured
    return row.median if row.median < math.inf else row.median_at_least


def _base64(values: list[float]) -> str:
    """JSON has neither inf nor NaN, and its digits take more room than these bytes."""
    return base64.b64encode(np.array(values, "<f8").tobytes()).decode()


def _for_bokeh(style: Style) -> tuple[str, str]:
    return style.colour, _BOKEH_MARKERS.get(style.marker, "circle_cross")


def _settings(study: Study, points: list[Point]) -> Iterator[dict[str, Any]]:
    """The problem and the algorithm come first, since they decide which other settings there are."""
    cells = [point.cell for point in points]
    parameters = study.order.in_order({key for cell in cells for key in cell.labels})
    for key in ("problem", "algorithm", *parameters):
        labels = [getattr(cell, key) if key in GROUPS else cell.labels.get(key) for cell in cells]
        axis = sorted(filter(None, set(labels)), key=partial(study.order.position, key))
        is_word = key in GROUPS or any(isinstance(cell.parameters.get(key), str | bool) for cell in cells)
        is_numeric = not is_word and all(is_number(label) and math.isfinite(float(label)) for label in axis)
        yield _coded(key, study.names.setting(key), labels, axis, partial(study.names.of, key)) | {
            "is_component": key in GROUPS,
            "is_ordered": not is_word and key not in NUMBERS_THAT_ARE_NAMES,
            "numbers": list(map(float, axis)) if is_numeric else [],
        }


def _coded(
    key: str, name: str, labels: Iterable[str | None], axis: Iterable[str], show: Callable[[str], str]
) -> dict[str, Any]:
    """Each point's label as its position on the axis."""
    codes: dict[str | None, int] = {label: code for code, label in enumerate(axis)}
    return {
        "key": key,
        "name": clipped(name, _LONGEST_NAME),
        "labels": list(codes),
        "shown": [clipped(show(str(label)), _LONGEST_NAME) for label in codes],
        "codes": [codes.get(label, _IGNORED) for label in labels],
    }


def _verdicts(points: list[Point]) -> dict[str, Any]:
    """The most urgent of each point."""
    worst = [min(point.results, key=urgency, default=None) for point in points]
    axis = dict.fromkeys(result.verdict for result in sorted(filter(None, worst), key=urgency))
    return _coded("verdict", "verdict", [result.verdict if result else None for result in worst], axis, str)


def _opening_view(study: Study, settings: list[dict[str, Any]]) -> int:
    """Note in `settings` which values are held at first. Returns the position of the horizontal axis.

    The view is of the first problem, along its size unless a parameter has over twice as many values. It
    holds the problem's settings as the report's figures do, and the algorithms' too if lines would be many.
    """
    problem = next(each for each in study.problems if each.name == settings[0]["labels"][0])
    without_axes = "problem" if len(study.problems) > 1 else "algorithm"
    longest = max(problem.axes, key=lambda name: len(problem.axes[name]), default=without_axes)
    sizes = len(problem.axes.get(problem.size, ()))
    along = problem.size if sizes and 2 * sizes >= len(problem.axes[longest]) else longest
    held = {"problem": problem.name, **problem.featured}
    lines = problem.series(problem.select([along, *problem.algorithm_axes]), along if problem.axes else "")
    if len(lines) > _FEW_LINES:
        for name in problem.algorithm_axes:
            if label := _common_label(problem, name):
                held[name] = label
    for setting in settings:
        if held.get(setting["key"]) in setting["labels"]:
            setting["held"] = setting["labels"].index(held[setting["key"]])
    return next((i for i, setting in enumerate(settings) if setting["key"] == along), 1)


def _common_label(problem: ProblemCells, name: str) -> str | None:
    """A featured value that every algorithm with this setting has run with, so that holding it hides none."""
    used = problem.labels_by_algorithm(name)
    featured = (labels.get(name) for labels in problem.featured_of_algorithm.values())
    return next((label for label in featured if all(label in labels for labels in used.values())), None)
