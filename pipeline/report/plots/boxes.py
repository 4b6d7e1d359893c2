"""The kind `box`: the spread of the runs in each cell."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from pipeline.config.figure_spec import FigureSpec
from pipeline.report.plots.estimates import Estimate
from pipeline.report.plots.layout import Line, Panel
from pipeline.report.plots.statistic import StatisticChart
from pipeline.report.plots.style import finite, legend_label, look, up_to_the_edges
from pipeline.report.points import Point
from pipeline.report.study import Study

_WHISKERS = (0.05, 0.95)
_PARTS_OF_A_BOX = ("med", "q1", "q3", "whislo", "whishi")
"""As matplotlib calls them."""


class BoxChart(StatisticChart):
    """A box or a whisker that ends among the unfinished runs goes on beyond the axis."""

    def __init__(self, study: Study, spec: FigureSpec) -> None:
        super().__init__(study, replace(spec, statistic="median", band="quartiles"), side_by_side=True)
        self._whiskers: dict[int, np.ndarray] = {}

    @property
    def caption(self) -> str:
        boxes = "Boxes show the median and the quartiles, and whiskers reach from 5% to 95% of the runs."
        if self.estimates and any(np.isinf(each).any() for each in self._whiskers.values()):
            boxes += " What runs off the axis ends among the unfinished runs."
        first = self.sentence(self.quantity_name, "for each")
        return f"{first} {boxes}{self.unfinished_note}{self.runtime_note}"

    def estimate(self, point: Point, theory: Mapping[str, float]) -> Estimate:
        if runs := self.estimator.run_values(point, theory):
            self._whiskers[id(point)] = runs.quantiles(_WHISKERS)
        return super().estimate(point, theory)

    def further_columns(self, point: Point) -> dict[str, float]:
        low, high = self._whiskers.get(id(point), (math.nan, math.nan))
        return {"whisker_low": low, "whisker_high": high}

    def draw_panel(self, panel: Panel, axes: Axes, strip: Axes | None) -> None:
        positions, step = self.placed(panel, axes, width=0.8)
        scale, limits = self._y_axis
        axes.set(yscale=scale, ylim=limits, ylabel=self.quantity_name)
        for line in panel.lines:
            self._draw_boxes(line, positions, min(0.8 * step, 0.5), axes)
        self.draw_marks(axes, panel.lines, positions)
        self.explain_limits(panel, axes)
        if strip:
            self.draw_success_rates(panel, positions, strip)

    @functools.cached_property
    def _y_axis(self) -> tuple[str, tuple[float, float]]:
        values = [end for each in self.estimates.values() for end in each[:3]]
        marks = [self.mark_values(mark, self.layout.points) for mark in self.spec.marks]
        return self.y_axis_for(
            np.concatenate([values, *self._whiskers.values()]), np.concatenate([[], *marks])
        )

    def _draw_boxes(self, line: Line, positions: Mapping[int, float], width: float, axes: Axes) -> None:
        colour, points = line.style.colour, [point for point in line.points if id(point) in self._whiskers]
        estimates = [self.estimates[id(point)] for point in points]
        x = np.array([positions[id(p)] for p in points])
        boxes = []
        for point, (value, low, high, relation) in zip(points, estimates, strict=True):
            ends = [math.nan if relation else value, low, high, *self._whiskers[id(point)]]
            boxes.append(dict(zip(_PARTS_OF_A_BOX, up_to_the_edges(ends, axes.get_ylim()), strict=True)))
        stroke = {"color": colour, "linewidth": 0.8}
        if boxes:
            axes.bxp(
                boxes,
                x,
                widths=width,
                patch_artist=True,
                showcaps=False,
                showfliers=False,
                manage_ticks=False,
                boxprops={"facecolor": to_rgba(colour, 0.2), "edgecolor": colour, "linewidth": 0.8},
                whiskerprops=stroke,
                medianprops=stroke,
            )
        y = finite([each.value for each in estimates])
        is_limit = np.array([bool(each.relation) for each in estimates], bool)
        label = "" if self.spec.x == "algorithm" and not self.layout.line_keys else legend_label(line.name)
        axes.plot(x[~is_limit], y[~is_limit], ls="none", ms=3.5, zorder=3, label=label, **look(line.style))
        if is_limit.any():
            axes.plot(
                x[is_limit], y[is_limit], ls="none", ms=5, mfc="none", mew=0.8, zorder=3, **look(line.style)
            )
