"""What all kinds of figures share: panels, marks, the keys for the axes, and the words around them."""

import functools
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpec, GridSpecBase

from pipeline.config.figure_spec import WIDTH, FigureSpec, Mark
from pipeline.experiment.cell import Cell
from pipeline.experiment.selection import label_of, value_of
from pipeline.report.blocks import Figure
from pipeline.report.plots.layout import CannotDraw, Layout, Line, Panel
from pipeline.report.plots.style import GREY, add_legend_entry, finite
from pipeline.report.points import Point
from pipeline.report.study import Study
from pipeline.report.styles import MOST_STYLES
from pipeline.report.terms import Terms

_NARROWEST_PANEL = 1.6
"""In inches."""
STRIP = 0.2
"""The height of the success rates above a panel, as a share of the panel's."""
_MARK_DASHES = [(0, (8, 3)), (0, (2, 2)), (0, (8, 2, 3, 2)), (0, (1, 3)), (0, (12, 2)), (0, (2, 1, 2, 4))]


class Chart(ABC):
    """A figure's specification, applied to a study. Its numbers are worked out once, when they are needed."""

    def __init__(self, study: Study, spec: FigureSpec) -> None:
        self.study, self.spec, self.names = study, spec, study.names
        self.layout = Layout(study, spec, self.gets_panels)
        if spec.kind != "heatmap" and (most := max(len(p.lines) for p in self.layout.panels)) > MOST_STYLES:
            raise CannotDraw(
                f"It would have {most:,} lines, over {', '.join(self.layout.line_keys)}; the limit is "
                f"{MOST_STYLES}. Choose some with where."
            )

    def gets_panels(self, name: str, cell: Cell) -> bool:
        """Whether a setting that varies, and that the figure does not mention, gets panels and not lines."""
        return False

    @property
    @abstractmethod
    def caption(self) -> str: ...

    @abstractmethod
    def numbers(self) -> pd.DataFrame: ...

    @abstractmethod
    def draw_panel(self, panel: Panel, axes: Axes, strip: Axes | None) -> Any:
        """Returns the mesh, if there is one. `strip` is for the success rates."""

    @property
    def has_strip(self) -> bool:
        return False

    @property
    def shares_y(self) -> bool:
        """Whether all panels have the same vertical axis."""
        return False

    @property
    def left_out(self) -> str:
        """Sentences on the cells that are selected and yet not drawn, each with a leading space."""
        return ""

    @property
    def held(self) -> str:
        """For the line above the plot."""
        if self.spec.title is not None:
            return self.spec.title
        subject, settings = self._held_parts()
        return ", ".join([*filter(None, [subject]), *settings])

    @property
    def on_what(self) -> str:
        """For a caption, with a leading space: " of RLS on OneMax (n = 100)"."""
        subject, settings = self._held_parts()
        if not subject:
            return f" with {', '.join(settings)}" if settings else ""
        text = f" {'of' if 'algorithm' in self.layout.held else 'on'} {subject}"
        return f"{text} ({', '.join(settings)})" if settings else text

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of panels, with the last row as full as it can be."""
        count = len(self.layout.panels)
        rows = math.ceil(count / max(1, int(self.spec.width / _NARROWEST_PANEL)))
        return rows, math.ceil(count / rows)

    @functools.cached_property
    def terms(self) -> dict[str, Terms]:
        """By problem."""
        points, tolerance = defaultdict(list), self.study.ds.attrs.get("tolerance")
        for point in self.layout.points:
            points[point.cell.problem].append(point)
        return {problem: Terms(each, tolerance, self.names) for problem, each in points.items()}

    @property
    def runtime_note(self) -> str:
        """What a reader must know of the runtime, with a leading space."""
        concerned = defaultdict(list)
        for problem, terms in self.terms.items():
            concerned[terms.runtime_note].append(self.names.problem(problem))
        if len(concerned) == 1:
            return next(iter(concerned))
        return "".join(f" On {', '.join(names)}:{note}" for note, names in concerned.items() if note)

    def figure(self, name: str, **fields: Any) -> Figure:
        rows, columns = self.shape
        # Panels side by side are more nearly square than a lone one, and all leave room for their labels.
        share = float(np.clip(self.spec.width / columns / WIDTH * (1 if columns == 1 else 1.4), 0.55, 1.15))
        height = rows * share * (1 + STRIP * self.has_strip) + 0.25 * (rows - 1)
        block = Figure(name, self.caption + self.left_out, self.draw, height, self.numbers, self.held)
        return replace(block, width=self.spec.width, total_height=self.spec.height, **fields)

    def draw(self, axes: Axes) -> Any:
        """`axes` becomes the first panel. Further panels and success rates share the room that it had."""
        panels, mesh = self.layout.panels, None
        rows, columns = self.shape
        places = _divide(axes, len(panels), rows, columns, self.has_strip)
        for i, (panel, (main, strip)) in enumerate(zip(panels, places, strict=True)):
            mesh = self.draw_panel(panel, main, strip) or mesh
            self._apply_axis_keys(main)
            if len(panels) > 1 or (panel.title and panel.title not in self.held):
                (strip or main).set_title(panel.title)
            if i + columns < len(panels):
                main.set_xlabel("")
            if i % columns and self.shares_y:
                for each in filter(None, (main, strip)):
                    each.set_ylabel("")
                    each.tick_params(labelleft=False)
        return mesh

    def key_columns(self, point: Point, taken: Iterable[str]) -> dict[str, str]:
        """The labels that say which line and panel a row of the numbers is about."""
        keys = (name for name in (*self.layout.line_keys, *self.layout.panel_keys) if name != self.spec.x)
        return {column_name(name, taken): label_of(point.cell, name) or "" for name in keys}

    def mark_values(self, mark: Mark, points: Sequence[Point]) -> np.ndarray:
        """NaN for a cell that ignores one of its settings."""
        values = np.full(len(points), np.nan)
        for i, point in enumerate(points):
            try:
                values[i] = value_of(point.cell, mark.formula)
            except KeyError:
                continue
        return finite(values)

    def draw_marks(
        self, axes: Axes, lines: Sequence[Line], positions: dict[int, float] | None = None
    ) -> None:
        """A mark is grey if it is the same for all lines, and else in the colour of each.

        With the points' `positions` along x, a mark for y may be a curve.
        """
        for number, mark in enumerate(self.spec.marks):
            style: dict[str, Any] = {"ls": _MARK_DASHES[number % len(_MARK_DASHES)], "lw": 0.9, "zorder": 1.5}
            colours = defaultdict(list)
            for line in lines:
                values = self.mark_values(mark, line.points)
                places = [(positions or {}).get(id(point), math.nan) for point in line.points]
                curve = sorted((x, y) for x, y in zip(places, values, strict=True) if not math.isnan(x + y))
                if mark.axis == "y" and len({y for _, y in curve}) > 1:
                    colours[tuple(curve)].append(line.style.colour)
                else:
                    for value in set(values[~np.isnan(values)].tolist()):
                        colours[value].append(line.style.colour)
            label = mark.label or self.names.formula(mark.formula)
            for place, (colour, *others) in colours.items():
                style |= {"color": GREY if others or len(colours) == 1 else colour}
                if isinstance(place, tuple):
                    axes.plot(*np.array(place).T, **style)
                else:
                    (axes.axhline if mark.axis == "y" else axes.axvline)(place, **style)
            if colours:
                add_legend_entry(axes, label, **style | {"color": GREY})

    def _held_parts(self) -> tuple[str, list[str]]:
        held = dict(self.layout.held)
        components = [
            self.names.of(group, held.pop(group)) for group in ("algorithm", "problem") if group in held
        ]
        return " on ".join(components), self.names.settings(held)

    def _apply_axis_keys(self, axes: Axes) -> None:
        keys = ["xscale", "xlim", "xlabel", "ylabel"]
        if self.spec.kind != "heatmap":  # There, these two are about the colours.
            keys += ["yscale", "ylim"]
        for key in keys:
            value = getattr(self.spec, key)
            if key.endswith("scale") and value in ("", getattr(axes, f"get_{key}")()):
                continue  # Setting a scale again would undo the choice of ticks.
            if value is not None:
                axes.set(**{key: value})


def column_name(setting: str, taken: Iterable[str]) -> str:
    """As in the other CSV files, a setting yields its name to a column of ours."""
    return f"{setting}_setting" if setting in taken else setting


def _divide(
    axes: Axes, count: int, rows: int, columns: int, with_strips: bool
) -> list[tuple[Axes, Axes | None]]:
    """The axes of each panel, and those of the strip above it."""
    if count == 1 and not with_strips:
        return [(axes, None)]
    ratios = [STRIP, 1] if with_strips else [1]
    shape, heights = (rows * len(ratios), columns), ratios * rows
    grid: GridSpecBase
    if place := axes.get_subplotspec():
        grid = place.subgridspec(*shape, height_ratios=heights)
    else:
        left, bottom, right, top = axes.get_position().extents
        grid = GridSpec(*shape, left=left, bottom=bottom, right=right, top=top, height_ratios=heights)
    found: list[tuple[Axes, Axes | None]] = []
    for i in range(count):
        row, column = (i // columns + 1) * len(ratios) - 1, i % columns
        if i == 0:
            axes.set_subplotspec(grid[row, column])
        main = axes.figure.add_subplot(grid[row, column]) if i else axes
        found.append(
            (main, axes.figure.add_subplot(grid[row - 1, column], sharex=main) if with_strips else None)
        )
    return found
