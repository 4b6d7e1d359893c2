"""The kind `formulas`: every result and conjecture in a row of its own, as a multiple of the true runtime."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pipeline.analysis.bounds import BoundRow
from pipeline.config.entries import GROUPS
from pipeline.experiment.cell import Cell
from pipeline.report.blocks import Figure
from pipeline.report.formatting import percent
from pipeline.report.plots.chart import Chart
from pipeline.report.plots.estimates import AT_LEAST, AT_MOST, Estimate
from pipeline.report.plots.font import SMALL, drawable
from pipeline.report.plots.layout import CannotDraw, Line, Panel
from pipeline.report.plots.results import EXACT, related_label
from pipeline.report.plots.setting_axis import inches_of
from pipeline.report.plots.style import GREY, add_legend_entry, finite, legend_label, log_limits, look
from pipeline.report.points import Point, display_order

_MEASURED = "measured mean"
_COLUMNS = ("bound", "kind", "value", "low", "high", "at_least", "at_most")
_ROW_HEIGHT = 0.135
"""As a share of the usual height of a plot."""


class FormulasChart(Chart):
    """As curves, formulas that agree closely would hide each other.

    The unit is the exact expectation if all cells have one, and the measured mean then has a row: that of
    the result None. Otherwise that mean is the unit.
    """

    def gets_panels(self, name: str, cell: Cell) -> bool:
        return name in GROUPS

    @functools.cached_property
    def _unit(self) -> str:
        return EXACT if all(0 < point.exact < math.inf for point in self.layout.points) else _MEASURED

    @property
    def caption(self) -> str:
        return (
            f"Every formula for the runtime{self.on_what}, as a multiple of the {self._unit}. Bars are the "
            f"mean's 95% intervals.{self.runtime_note}"
        )

    def figure(self, name: str, **fields: Any) -> Figure:
        block = super().figure(name, **fields)
        rows = max(len(self._rows(panel)) for panel in self.layout.panels)
        if not any(point.results_in_unit for point in self.layout.points):
            raise CannotDraw("No theoretical result or conjecture applies to its cells.")
        block.height = self.shape[0] * (0.2 + _ROW_HEIGHT * rows)
        return block

    def numbers(self) -> pd.DataFrame:
        rows = []
        for panel in self.layout.panels:
            for result in self._rows(panel):
                for point in (line.points[0] for line in panel.lines):
                    row = {
                        "bound": result.bound if result else _MEASURED,
                        "kind": result.kind if result else "",
                    }
                    rows.append(
                        row | self.key_columns(point, _COLUMNS) | self._multiple(point, result).columns()
                    )
        return pd.DataFrame(rows)

    def draw_panel(self, panel: Panel, axes: Axes, strip: Axes | None) -> None:
        rows, shown = self._rows(panel), [1.0]
        for i, line in enumerate(panel.lines):
            estimates = [self._multiple(line.points[0], result) for result in rows]
            _draw_line(
                line, estimates, np.arange(len(rows)) + 0.52 + 0.36 * (i + 0.5) / len(panel.lines), axes
            )
            shown += [each.value for each in estimates]
            shown += [end for each in estimates if not each.relation for end in (each.low, each.high)]
        points = [line.points[0] for line in panel.lines]
        look_of_text: dict[str, Any] = {"va": "center", "fontsize": SMALL, "in_layout": False}
        look_of_text["bbox"] = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
        for row, result in enumerate(rows):
            label = related_label(result, points, self.names) if result else _MEASURED
            text = drawable(label, inches_of(axes.xaxis))
            axes.text(0.005, row + 0.26, text, transform=axes.get_yaxis_transform(), **look_of_text)
        axes.axvline(1, color=GREY, lw=0.6, zorder=1)
        axes.set(
            xlim=log_limits(shown), xscale="log", ylabel="formula", xlabel=f"multiple of the {self._unit}"
        )
        axes.set_yticks(range(1, len(rows)), [""] * max(len(rows) - 1, 0))
        axes.set_ylim(max(len(rows), 1), 0)
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)
        axes.xaxis.grid(False)
        if not all(point.finished for point in points):
            label = f"hollow: {AT_LEAST if self._unit == EXACT else AT_MOST} (unfinished runs)"
            add_legend_entry(axes, label, ls="none", marker="o", mfc="none")

    def _rows(self, panel: Panel) -> list[BoundRow | None]:
        results = {each.key: each for line in panel.lines for each in line.points[0].results_in_unit}
        ordered = sorted(results.values(), key=display_order)
        return (
            [None, *(each for each in ordered if not each.proven_exact)]
            if self._unit == EXACT
            else [*ordered]
        )

    def _multiple(self, point: Point, result: BoundRow | None) -> Estimate:
        row = point.measured
        mean, low, high = np.array([row.mean_at_least, row.ci_low, row.ci_high])
        if result is None:
            return Estimate(
                mean / point.exact, low / point.exact, high / point.exact, "" if point.finished else AT_LEAST
            )
        if self._unit == EXACT:
            return Estimate(point.value(result) / point.exact)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            value = point.value(result)
            return Estimate(value / mean, value / high, value / low, "" if point.finished else AT_MOST)


def _draw_line(line: Line, estimates: Sequence[Estimate], y: np.ndarray, axes: Axes) -> None:
    measured = line.points[0].measured
    solved = (
        "" if measured.solved == measured.runs else f" ({percent(measured.solved, measured.runs)} solved)"
    )
    x, low, high = finite([each[:3] for each in estimates]).reshape(-1, 3).T
    is_limit = np.array([bool(each.relation) for each in estimates], bool)
    style: dict[str, Any] = look(line.style) | {"ls": "none", "ms": 3.5, "zorder": 3}
    axes.plot(x[~is_limit], y[~is_limit], label=legend_label(line.name + solved), **style)
    axes.plot(x[is_limit], y[is_limit], mfc="none", **style)
    axes.hlines(y[~is_limit], low[~is_limit], high[~is_limit], line.style.colour, lw=1)
