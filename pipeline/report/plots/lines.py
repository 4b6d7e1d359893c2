"""The kind `line`: a statistic against a setting, beside theory and conjectures."""

import functools
import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pipeline.analysis.bounds import BoundRow
from pipeline.config.figure_spec import names_in
from pipeline.report.plots.layout import Line, Panel
from pipeline.report.plots.results import EXACT, ResultLine, chosen_results, draw_results, related_label
from pipeline.report.plots.statistic import StatisticChart
from pipeline.report.plots.style import finite, line_label, look, up_to_the_edges
from pipeline.report.plots.thresholds import mark_error_thresholds
from pipeline.report.points import Point

_BANDS = {
    "ci": " with 95% intervals",
    "quartiles": " with quartiles",
    "std": " with one standard deviation to each side",
    "range": " with the range of the runs",
    "none": "",
}
_PLURALS = {"mean": "means", "median": "medians", "min": "minima", "max": "maxima"}


class LineChart(StatisticChart):
    """A series that ignores x is a level line."""

    @property
    def caption(self) -> str:
        points = _PLURALS[self.estimator.statistic] if self.estimator.per_run else "estimates"
        has_bands = any(not math.isnan(each.low) for each in self.estimates.values())
        band = _BANDS[self.estimator.band] if has_bands else ""
        notes = self.unfinished_note + self.runtime_note
        return f"{self.sentence(self.y_title)} Points are {points}{band}.{notes}"

    def has_position(self, point: Point) -> bool:
        return not self.x_axis.is_ignored_by(point)

    def draw_panel(self, panel: Panel, axes: Axes, strip: Axes | None) -> None:
        positions, _ = self.placed(panel, axes, width=0.6)
        scale, limits = self._y_axis
        axes.set(yscale=scale, ylim=limits, ylabel=self.y_title)
        results = []
        for line in panel.lines:
            if not self.has_position(line.points[0]):
                self._draw_level(line, axes)
                continue
            x = np.array([positions[id(point)] for point in line.points])
            self._draw_line(line, x, axes)
            results += [
                ResultLine(label, result, x, y, line.style.colour) for label, result, y in self._results[line]
            ]
        draw_results(axes, results, self.x_axis.is_numeric)
        if "main" in self.spec.bounds and "rate" in names_in(self.spec.x) and self.x_axis.is_numeric:
            mark_error_thresholds(self.study, panel.lines, self.spec.x, axes)
        self.draw_marks(axes, panel.lines, positions)
        self.explain_limits(panel, axes)
        if strip:
            self.draw_success_rates(panel, positions, strip)

    @functools.cached_property
    def _results(self) -> dict[Line, list[tuple[str, BoundRow | None, np.ndarray]]]:
        """For each line, the results to draw, with their labels and their values in the unit of y."""
        found: dict[Line, list] = {line: [] for line in self.layout.lines}
        for line in filter(lambda line: self.spec.bounds and self.has_position(line.points[0]), found):
            points = list(map(self.in_unit, line.points))
            for result in chosen_results(points, self.main_results[line], self.spec.bounds):
                times = [point.value(result) if result else point.exact for point in points]
                y = finite([self._at_time(line, *pair) for pair in zip(line.points, times, strict=True)])
                if not np.isnan(y).all():
                    found[line].append((self._label(line, result), result, y))
        return found

    def _at_time(self, line: Line, point: Point, time: float) -> float:
        try:
            return self.estimator.at_time(point, self.theory_of(line, point), time)
        except KeyError:
            return math.nan

    def _label(self, line: Line, result: BoundRow | None) -> str:
        if result is None:
            return EXACT
        if "bound" in self.estimator.quantities and result is self.main_results[line]:
            return self.bound_name  # All lines have it at the same height.
        label = related_label(result, line.points, self.names)
        # The sign is about the expected time, and holds for y only if that grows in proportion to the mean.
        point = line.points[-1]
        rises = not self._at_time(line, point, 2.0) < self._at_time(line, point, 1.0)
        is_mean = self.estimator.statistic == "mean" and self.estimator.is_linear and rises
        return label if is_mean else f"expected time {label}"

    @functools.cached_property
    def _y_axis(self) -> tuple[str, tuple[float, float]]:
        if self.spec.y == "success_rate" and self.spec.yscale != "log":
            return "linear", self.spec.ylim or (-0.04, 1.04)
        estimates = list(self.estimates.values())
        bands = [
            end for each in estimates if not each.relation and math.isfinite(each.value) for end in each[1:3]
        ]
        marks = [self.mark_values(mark, self.layout.points) for mark in self.spec.marks if mark.axis == "y"]
        formulas = [y for results in self._results.values() for _, _, y in results]
        values = [each.value for each in estimates]
        return self.y_axis_for(values, np.concatenate([bands, *marks]), np.concatenate([[], *formulas]))

    def _draw_level(self, line: Line, axes: Axes) -> None:
        value, low, high, relation = self.estimates[id(line.points[0])]
        style = look(line.style) | {"lw": 0.8} | ({"mfc": "none", "ls": (0, (1, 3))} if relation else {})
        axes.axhline(float(finite(value)), 0.02, 0.98, label=line_label(line.name, value), **style)
        if not (relation or math.isnan(finite(value) + low + high)):
            low, high = up_to_the_edges([low, high], axes.get_ylim())
            axes.axhspan(low, high, color=line.style.colour, alpha=0.15, lw=0)

    def _draw_line(self, line: Line, x: np.ndarray, axes: Axes) -> None:
        estimates = [self.estimates[id(point)] for point in line.points]
        y = finite([each.value for each in estimates])
        is_limit = np.array([bool(each.relation) for each in estimates])
        is_known = ~is_limit & ~np.isnan(y)
        size, weight = (2, 0.5) if len(x) > 25 else (4, 1)
        style: dict[str, Any] = look(line.style) | {"ms": size, "lw": 0.8, "zorder": 3}
        is_joined = self.x_axis.is_numeric and not self._follows_exact_line(line)
        label = "" if self.spec.x == "algorithm" and not self.layout.line_keys else line_label(line.name, y)
        axes.plot(x, np.where(is_known, y, np.nan), ls="-" if is_joined else "none", label=label, **style)
        if is_limit.any():
            style |= {"ls": "none", "mfc": "none", "mew": 0.8, "ms": size + 1.5}
            axes.plot(x[is_limit], y[is_limit], **style)
        low, high = np.where(
            is_known, up_to_the_edges([each[1:3] for each in estimates], axes.get_ylim()).T, np.nan
        )
        if self.estimator.band != "ci" and self.x_axis.is_numeric and is_known.sum() > 1:
            axes.fill_between(x, low, high, color=line.style.colour, alpha=0.18, lw=0)
            has_neighbour = np.pad(is_known, 1)[:-2] | np.pad(is_known, 1)[2:]
            is_known &= ~has_neighbour
        if is_known.any() and self.estimator.band != "none":
            # All intervals are one line with gaps, which is drawn much faster than error bars.
            gaps = np.full(len(x), np.nan)
            bars = (np.array(each).T[is_known].ravel() for each in ([x, x, gaps], [low, high, gaps]))
            axes.plot(*bars, color=line.style.colour, lw=weight, alpha=weight, solid_capstyle="butt")

    def _follows_exact_line(self, line: Line) -> bool:
        """Where the line of the exact value passes through most points, a second line would only blur it."""
        is_mean = self.estimator.statistic == "mean" and self.estimator.is_linear
        return is_mean and any(
            result is None and np.isnan(y).mean() <= 0.5 for _, result, y in self._results[line]
        )
