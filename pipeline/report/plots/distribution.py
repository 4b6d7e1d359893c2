"""The kind `distribution`: the runtime's ECDF, the exact law, and what the tail bounds guarantee."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from matplotlib.axes import Axes

from pipeline.analysis.ecdf import ecdf_curve, log_spaced
from pipeline.analysis.exact_curves import exact_distribution
from pipeline.experiment.cell import Cell
from pipeline.report.formatting import evenly_spaced
from pipeline.report.plots.curves import CellCurve, CurveChart
from pipeline.report.plots.layout import Line, Panel
from pipeline.report.plots.style import finite, legend_label, log_limits, look
from pipeline.report.points import Point

_MARGIN = 1.15
_MOST_STEPS = 500


class DistributionChart(CurveChart):
    THEORY: ClassVar = {
        "exact": ("exact distribution", "exact"),
        "by_tail_bound": ("≥ by the tail bound (Doerr and Goldberg 2013)", "upper"),
        "by_fitness_levels": ("≥ by fitness levels (Witt 2014)", "lower"),
    }

    def gets_panels(self, name: str, cell: Cell) -> bool:
        return name == "problem"

    @property
    def caption(self) -> str:
        return f"Distribution of the runtime{self.on_what}.{self.runtime_note}"

    def curves_of(self, panel: Panel) -> dict[Line, CellCurve]:
        ends = _range([line.points[0] for line in panel.lines])
        return {line: self._curve(line.points[0], *ends) for line in panel.lines}

    def _curve(self, point: Point, left: float, right: float) -> CellCurve:
        sample = point.sample
        spent = np.sort(sample.finite_spent)
        # The grid is fine where this cell's runs end, and coarse over the rest of the axis.
        grid = np.union1d(
            log_spaced(spent[0] / _MARGIN, spent[-1] * _MARGIN)[::2], log_spaced(left, right)[::4]
        )
        # Beyond the longest run the ECDF is known only if every run was solved, or is stuck for good.
        end = right if sample.spent.max() == np.inf else spent[-1] * (_MARGIN if point.finished else 1)
        x = np.union1d([*grid, end], evenly_spaced(spent.tolist(), _MOST_STEPS))
        shares = np.where(x <= end, ecdf_curve(sample.runtime, x)["ecdf"], np.nan)
        theory = {name: np.full(len(x), np.nan) for name in self.THEORY}
        if self.spec.bounds:
            with self.study.guard(f"The exact distribution of {sample.cell}"):
                known = exact_distribution(self.study.describer, sample, grid)
                on_grid = np.searchsorted(x, grid)
                theory["exact"][on_grid] = known["exact"]
                theory["by_tail_bound"][on_grid] = 1 - known["tail_bound"]
                theory["by_fitness_levels"][on_grid] = 1 - known["level_tail_bound"]
        return CellCurve(finite(x), shares, theory=theory)

    def draw_curve(self, line: Line, curve: CellCurve, offset: float, axes: Axes) -> None:
        """With a marker half-way up. A curve that stays at 0 has it at a place of its own."""
        shares = curve.y[~np.isnan(curve.y)]
        middle = int(np.searchsorted(shares, shares[-1] / 2) if shares[-1] else offset * len(shares))
        style: dict[str, Any] = look(line.style) | {"drawstyle": "steps-post", "markevery": [middle]}
        axes.plot(curve.x, curve.y, label=legend_label(line.name), **style)

    def set_axes(self, curves: Mapping[Line, CellCurve], axes: Axes) -> None:
        axes.set(
            xscale="log", xlabel="evaluations", xlim=log_limits(_range([line.points[0] for line in curves]))
        )
        axes.set(ylabel="share of runs solved", ylim=(-0.02, 1.02))


def _range(points: list[Point]) -> tuple[float, float]:
    times = np.concatenate([point.sample.finite_spent for point in points])
    return times.min() / _MARGIN, times.max() * _MARGIN
