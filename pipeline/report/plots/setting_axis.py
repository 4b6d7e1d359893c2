"""An axis along which a setting, or a formula in settings, varies."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis

from pipeline.config.entries import GROUPS
from pipeline.config.formula import number_label
from pipeline.experiment.selection import label_of, value_of
from pipeline.report.formatting import brief
from pipeline.report.plots.font import drawable, text_width
from pipeline.report.plots.layout import Layout, ignores
from pipeline.report.points import Point
from pipeline.report.settings import NUMBERS_THAT_ARE_NAMES
from pipeline.report.study import Study

RATE_TIMES_N = "rate*n"
_GAP, _LINE_HEIGHT = 0.08, 0.15
"""In inches, what the labels of ticks need between them, and what each takes if they are turned."""


class SettingAxis:
    """Numbers where the setting has them, or else its labels side by side."""

    def __init__(self, study: Study, layout: Layout, x: str, side_by_side: bool = False) -> None:
        self.x, self._study, self._layout = x, study, layout
        points = [point for point in layout.points if not self.is_ignored_by(point)]
        self._values = {id(point): self._value(point) for point in points}
        are_names = x in NUMBERS_THAT_ARE_NAMES or (
            x.isidentifier() and np.isnan([*self._values.values()]).any()
        )
        self.is_numeric = not (side_by_side or are_names)

    @property
    def title(self) -> str:
        names = self._study.names
        if self.x == RATE_TIMES_N and names.axis("rate") != names.setting("rate"):
            return f"mutation rate × {names.setting('n')}"
        return names.axis(self.x) if self.x.isidentifier() else names.formula(self.x)

    def is_ignored_by(self, point: Point) -> bool:
        return ignores(point.cell, self.x)

    def label(self, point: Point) -> str:
        """As in summary.csv; empty if the cell ignores x."""
        if self.x.isidentifier():
            return label_of(point.cell, self.x) or ""
        value = self._values.get(id(point), math.nan)
        return "" if math.isnan(value) else number_label(value)

    def order(self, point: Point) -> tuple[float, float]:
        """A key that sorts points from left to right."""
        value = self._values.get(id(point), math.nan)
        position = 0 if self.is_numeric else self._study.order.position(self.x, self.label(point))
        return position, math.inf if math.isnan(value) else value

    def set_up(self, axes: Axes, points: Sequence[Point], scale: str = "") -> dict[int, float]:
        """Lay out the axis for these points, and return their positions by `id`."""
        points = sorted(points, key=self.order)
        if not self.is_numeric:
            names = {self.label(point): self._tick_label(point) for point in points}
            label_positions(axes.xaxis, list(names.values()), may_turn=True)
            axes.set_xlim(-0.5, max(len(names), 1) - 0.5)
            axes.xaxis.grid(False)
            places = {label: float(i) for i, label in enumerate(names)}
            return {id(point): places[self.label(point)] for point in points}
        positions = {id(point): self._values[id(point)] for point in points}
        x = np.unique([value for value in positions.values() if math.isfinite(value)])
        if len(x):
            is_size = any(self.x in ("n", *point.cell.derives_n_from) for point in points)
            _set_numbers(axes, x, scale or _usual_scale(x, is_size))
        return positions

    def _value(self, point: Point) -> float:
        value = math.nan if self.x in GROUPS else value_of(point.cell, self.x)
        # A parameter is stored as a float, so that rate*n may miss a round number.
        return value if self.x.isidentifier() else float(f"{value:.14g}")

    def _tick_label(self, point: Point) -> str:
        names = self._study.names
        name = names.of(self.x, self.label(point)) or "any"
        return ", ".join([name, *names.settings(self._layout.beside_x(point))])


def _usual_scale(x: np.ndarray, is_size: bool) -> str:
    """Logarithmic for sizes, and for values that are spaced more evenly that way."""
    if not 0 < 3 * x[0] <= x[-1]:
        return "linear"
    linear_gap, logarithmic_gap = (np.diff(each).max() / np.ptp(each) for each in (x, np.log(x)))
    return "log" if is_size or logarithmic_gap < linear_gap else "linear"


def _set_numbers(axes: Axes, x: np.ndarray, scale: str) -> None:
    """The ticks are at the values themselves if their labels have room."""
    x = x[x > 0] if scale == "log" else x
    if not len(x):
        return
    axes.set_xscale(scale)
    on_paper = np.log(x) if scale == "log" else x
    labels = [brief(float(f"{value:.4g}" if value % 1 else value)) for value in x]
    widths = np.array([text_width(label) + _GAP for label in labels])
    room = np.diff(on_paper) * 0.9 * inches_of(axes.xaxis) / (np.ptp(on_paper) or 1)
    if np.all(room > (widths[1:] + widths[:-1]) / 2):
        axes.set_xticks(x, labels)
    elif scale == "linear" and np.all(x % 1 == 0):
        axes.locator_params("x", integer=True)


def inches_of(axis: Axis) -> float:
    """About the length of the axis, also before the figure is laid out."""
    box = axis.axes.bbox
    return float(box.width if isinstance(axis, XAxis) else box.height) / axis.figure.dpi


def label_positions(axis: Axis, labels: Sequence[str], may_turn: bool = False) -> None:
    """Label the positions 0, 1, ..., or as many of them as have room."""
    labels = [drawable(label, 1.6) for label in labels]
    room = inches_of(axis) / max(len(labels), 1)
    needed = max(map(text_width, labels), default=0) + _GAP if isinstance(axis, XAxis) else _LINE_HEIGHT
    turned: dict[str, Any] = {}
    if may_turn and needed > room and max(map(len, labels)) > 4:
        needed, turned = 1.3 * _LINE_HEIGHT, {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    positions = range(0, len(labels), max(math.ceil(needed / room), 1))
    axis.set_ticks(positions, [labels[i] for i in positions], **turned)
