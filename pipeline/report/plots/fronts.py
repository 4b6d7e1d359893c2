"""The kind `population`: a last population beside the Pareto front, in the space of the objectives."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pipeline.analysis.cells import Sample
from pipeline.analysis.fronts import LARGEST_FRONT, LastPopulation, median_population
from pipeline.config.figure_spec import FigureSpec
from pipeline.experiment.cell import Cell
from pipeline.messages import count
from pipeline.report.formatting import evenly_spaced
from pipeline.report.plots.chart import Chart
from pipeline.report.plots.layout import CannotDraw, Line, Panel
from pipeline.report.plots.setting_axis import label_positions
from pipeline.report.plots.style import GREY, finite, look
from pipeline.report.study import Study
from pipeline.report.styles import Style

MOST_LINES = 300
"""Of each kind of vector, in parallel coordinates."""
_MOST_OBJECTIVES_IN_A_PLANE = 8
_RESOLUTION = 2000
Pair = tuple[int, int]


class _Vectors(NamedTuple):
    """Vectors of one kind, with the look of their markers."""

    label: str
    rows: np.ndarray
    style: dict[str, Any]


class PopulationChart(Chart):
    """Each cell has a panel, since populations would hide each other. Its run has the median best value."""

    def __init__(self, study: Study, spec: FigureSpec) -> None:
        super().__init__(study, replace(spec, lines=(), panels=(*spec.panels, *spec.lines)))

    def gets_panels(self, name: str, cell: Cell) -> bool:
        return True

    @functools.cached_property
    def populations(self) -> dict[Line, LastPopulation]:
        """For the cells that have stored one."""
        found = {
            line: median_population(self.study.record, self.study.describer, sample)
            for line in self.layout.lines
            if (sample := line.points[0].sample).objectives > 1
        }
        return {line: population for line, population in found.items() if population}

    @property
    def caption(self) -> str:
        if not self.populations:
            raise CannotDraw("None of its cells has stored a last population.")
        if len(self.layout.lines) > 1:
            return f"Last populations{self.on_what}, each of a run with the median best value."
        ((line, population),) = self.populations.items()
        caption = (
            f"Last population of run {population.run}{self.on_what}: {count(population.members, 'member')} "
            f"with {_contents(line.points[0].sample, population)}."
        )
        if _telling_pair(population) is None:
            caption += f" Each line is a vector; at most {MOST_LINES} of a kind are drawn."
        elif population.vectors.shape[1] > 2:
            caption += " On the front, these two objectives determine the others."
        return caption

    def numbers(self) -> pd.DataFrame:
        parts = []
        for line, population in self.populations.items():
            keys = self.key_columns(line.points[0], ["vector"])
            for label, rows, _ in _by_kind(population, line.style):
                objectives = {f"objective_{j}": values for j, values in enumerate(rows.T, 1)}
                parts.append(pd.DataFrame({**keys, "vector": label, **objectives}))
        return pd.concat(parts, ignore_index=True)

    def draw_panel(self, panel: Panel, axes: Axes, strip: Axes | None) -> None:
        """Over two objectives if these suffice, or else in parallel coordinates."""
        (line,) = panel.lines
        if population := self.populations.get(line):
            # The legend serves all panels, so these look alike if there are several.
            kinds = list(_by_kind(population, self.layout.lines[0].style))
            if pair := _telling_pair(population):
                _in_a_plane(kinds, pair, axes)
            else:
                _in_parallel_coordinates(kinds, axes)


def _contents(sample: Sample, population: LastPopulation) -> str:
    if (front := population.front) is not None:
        return f"{len(front) - len(population.missing):,} of the front's {count(len(front), 'vector')}"
    vectors = count(len(population.vectors), "distinct vector")
    if sample.measure != "covered":
        return f"{vectors}. The front is unknown"
    if sample.optimum > LARGEST_FRONT:
        return f"{vectors}. The front is too large to draw"
    return f"{vectors}. Of the front only the size is known here"


def _telling_pair(population: LastPopulation) -> Pair | None:
    """Two objectives that suffice to tell the vectors of the front apart, if there are such."""
    front, objectives = population.front, population.vectors.shape[1]
    if objectives == 2:
        return 0, 1
    if front is None or objectives > _MOST_OBJECTIVES_IN_A_PLANE:
        return None
    pairs = itertools.combinations(range(objectives), 2)
    return next((pair for pair in pairs if len(np.unique(front[:, pair], axis=0)) == len(front)), None)


def _in_a_plane(kinds: list[_Vectors], pair: Pair, axes: Axes) -> None:
    columns = len(np.unique(np.concatenate([kind.rows[:, pair[0]] for kind in kinds])))
    size = float(np.clip(180 / columns, 2, 4.5))
    for label, rows, style in kinds:
        x, y = _distinguishable(finite(rows[:, pair])).T
        axes.plot(x, y, ls="none", label=label, ms=size, mew=size / 6, **style)
    axes.set(xlabel=f"objective {pair[0] + 1}", ylabel=f"objective {pair[1] + 1}")
    if all((kind.rows == np.round(kind.rows)).all() for kind in kinds):
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(6, integer=True))


def _distinguishable(points: np.ndarray) -> np.ndarray:
    """Of many points, one in each square of a grid that is much finer than a marker. Each costs time."""
    if len(points) <= _RESOLUTION:
        return points
    low, high = np.fmin.reduce(points), np.fmax.reduce(points)
    squares = np.floor(_RESOLUTION * (points - low) / np.where(high > low, high - low, 1))
    return points[np.unique(squares, axis=0, return_index=True)[1]]


def _in_parallel_coordinates(kinds: list[_Vectors], axes: Axes) -> None:
    """A line for each vector. Each objective is scaled to the range of the values."""
    values = finite(np.concatenate([kind.rows for kind in kinds]))
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    for label, rows, style in kinds:
        shown = finite(evenly_spaced(rows.tolist(), MOST_LINES))
        # All vectors are one line with gaps, which is drawn much faster than a line for each.
        y = np.column_stack(
            [(shown - low) / np.where(high > low, high - low, 1), np.full(len(shown), np.nan)]
        )
        x = np.broadcast_to(np.arange(y.shape[1]), y.shape)
        dashes = ":" if style.get("mfc") == "none" else "-"
        axes.plot(x.ravel(), y.ravel(), label=label, color=style["color"], ls=dashes, lw=0.5, alpha=0.6)
    label_positions(axes.xaxis, [str(j + 1) for j in range(len(low))])
    axes.set(xlabel="objective", ylabel="value, scaled to its range", ylim=(-0.02, 1.02))


def _by_kind(population: LastPopulation, style: Style) -> Iterator[_Vectors]:
    member = look(style)
    if population.front is None:
        kinds = [_Vectors("members", population.vectors, member)]
    else:
        is_on_front = population.is_on_front
        kinds = [
            _Vectors("front, missing", population.missing, {"marker": "x", "color": GREY}),
            _Vectors("front, covered", population.vectors[is_on_front], member),
            _Vectors("members off the front", population.vectors[~is_on_front], member | {"mfc": "none"}),
        ]
    return (kind for kind in kinds if len(kind.rows))
