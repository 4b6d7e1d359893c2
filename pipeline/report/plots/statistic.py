"""What the figures of a statistic against a setting share: estimates, their names, and success rates."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from pipeline.analysis.bounds import BoundRow
from pipeline.config.figure_spec import FigureSpec
from pipeline.messages import count
from pipeline.report.formatting import capitalized, listed
from pipeline.report.plots.chart import Chart, column_name
from pipeline.report.plots.estimates import CellEstimator, Estimate
from pipeline.report.plots.layout import CannotDraw, Line, Panel
from pipeline.report.plots.results import kind_name, result_label
from pipeline.report.plots.setting_axis import SettingAxis
from pipeline.report.plots.style import add_legend_entry, look, scale_and_limits
from pipeline.report.points import Point, is_computed, main_result
from pipeline.report.study import Study
from pipeline.report.terms import best_name

_COLUMNS = ("value", "low", "high", "whisker_low", "whisker_high", "at_least", "at_most", "success_rate")
_STATISTICS = {"min": "least", "max": "largest"}


class StatisticChart(Chart):
    def __init__(self, study: Study, spec: FigureSpec, side_by_side: bool = False) -> None:
        super().__init__(study, spec)
        self.estimator = CellEstimator(spec.y, study.vocabulary.settings, spec.statistic, spec.band)
        self.x_axis = SettingAxis(study, self.layout, spec.x, side_by_side)
        if not self.x_axis.is_numeric and (
            spec.xscale == "log" or any(mark.axis == "x" for mark in spec.marks)
        ):
            raise CannotDraw(f"The values of {spec.x} are names, so they have no scale and take no mark.")
        for line in self.layout.lines:
            line.points.sort(key=self.x_axis.order)
        self._lacking: dict[int, str] = {}
        """By the `id` of a point, a setting of y that its cell ignores."""

    @functools.cached_property
    def estimates(self) -> dict[int, Estimate]:
        """By the `id` of each point."""
        return {
            key: estimate for line in self.layout.lines for key, estimate in self.estimates_of(line).items()
        }

    def estimates_of(self, line: Line) -> dict[int, Estimate]:
        found = {}
        for point in line.points:
            try:
                found[id(point)] = self.estimate(point, self.theory_of(line, point))
            except KeyError as error:
                found[id(point)], self._lacking[id(point)] = Estimate(), error.args[0]
        return found

    def estimate(self, point: Point, theory: Mapping[str, float]) -> Estimate:
        return self.estimator.estimate(point, theory)

    def in_unit(self, point: Point) -> Point:
        """The point with the results that are in the unit of y."""
        return point.in_generations() if self.estimator.per_run == ["generations"] else point

    @functools.cached_property
    def main_results(self) -> dict[Line, BoundRow | None]:
        return {line: main_result(map(self.in_unit, line.points)) for line in self.layout.lines}

    def theory_of(self, line: Line, point: Point) -> dict[str, float]:
        if self.estimator.quantities.isdisjoint(("bound", "exact")):
            return {}
        return {
            "bound": np.float64(point.value(self.main_results[line])),
            "exact": np.float64(self.in_unit(point).exact),
        }

    @functools.cached_property
    def has_strip(self) -> bool:
        unsolved = (point for point in self.layout.points if not point.finished)
        return self.spec.y != "success_rate" and any(map(can_be_solved, unsolved))

    @property
    def shares_y(self) -> bool:
        return True

    @property
    def y_title(self) -> str:
        """With the statistic: mean runtime / (n ln n)."""
        statistic = _STATISTICS.get(self.estimator.statistic, self.estimator.statistic)
        if not self.estimator.per_run:
            return self.quantity_name
        is_product = self.estimator.is_linear and not re.search("[-+]", self.spec.y)
        return f"{statistic} {'' if is_product else 'of '}{self.quantity_name}"

    @property
    def quantity_name(self) -> str:
        if self.spec.y == "runtime":
            labels = {terms.runtime_label.removeprefix("mean ") for terms in self.terms.values()}
            return labels.pop() if len(labels) == 1 else "runtime (evaluations)"
        values = {best_name(p.sample) if not p.sample.relative else "best value" for p in self.layout.points}
        words = {
            "best": values.pop() if len(values) == 1 else "best value",
            "ert": "ERT (evaluations)" if self.spec.y == "ert" else "ERT",
            "success_rate": "success rate",
            "exact": "exact expectation",
            "bound": self.bound_name if "bound" in self.estimator.quantities else "",
        }
        used = {name: words.get(quantity, quantity) for name, quantity in self.estimator.names.items()}
        return re.sub(r"\w+", lambda word: used.get(word[0], word[0]), self.names.formula(self.spec.y))

    @property
    def bound_name(self) -> str:
        """What the lines' main results have in common."""
        kinds = {kind_name(result) for result in self.main_results.values() if result}
        return kinds.pop() if len(kinds) == 1 else "formula" if "conjecture" in kinds else "theory"

    def sentence(self, subject: str, preposition: str = "against") -> str:
        """The first sentence of the caption, and what `bound` stands for."""
        text = f"{capitalized(subject)}{self.on_what} {preposition} {self.x_words}."
        if "bound" not in self.estimator.quantities:
            return text
        names = defaultdict(list)
        for line, result in self.main_results.items():
            if result:
                label = result_label(result, line.points, self.names)
                label = f"that from the {label}" if is_computed(result) else label
                names["the exact expectation" if result.proven_exact else label].append(line.name)
        formulas = [
            name if len(names) == 1 else f"{name} for {listed(lines)}" for name, lines in names.items()
        ]
        noun = self.bound_name.replace("theory", "formula")
        return f"{text} The {noun} is {'; '.join(formulas)}." if formulas else text

    @property
    def x_words(self) -> str:
        return self.names.setting(self.spec.x) if self.spec.x.isidentifier() else f"the {self.x_axis.title}"

    @property
    def unfinished_note(self) -> str:
        """With a leading space."""
        has_limits = any(estimate.relation for estimate in self.estimates.values())
        note = " Where runs are unfinished, a hollow marker is only a limit." if has_limits else ""
        if any(math.isinf(estimate.value) for estimate in self.estimates.values()):
            note += " Infinite values are not drawn."
        return note + (" The strip above shows the share of solved runs." if self.has_strip else "")

    @property
    def left_out(self) -> str:
        unknown = [point for point in self.layout.points if math.isnan(self.estimates[id(point)].value)]
        if not unknown:
            return ""
        algorithms = listed(self.names.algorithm(point.cell.algorithm) for point in unknown)
        lacking = listed(map(self.names.setting, self._lacking.values()))
        reason = f", for lack of {lacking}" if len(self._lacking) == len(unknown) else ""
        return f" No value is known for {count(len(unknown), 'cell')} of {algorithms}{reason}."

    def numbers(self) -> pd.DataFrame:
        rows = {}
        for point in (point for line in self.layout.lines for point in line.points):
            row: dict[str, Any] = {column_name(self.spec.x, _COLUMNS): self.x_axis.label(point)}
            row |= self.key_columns(point, _COLUMNS)
            row |= self.estimates[id(point)].columns() | self.further_columns(point)
            rows[id(point)] = row | {"success_rate": point.measured.success_rate}
        table = pd.DataFrame(rows.values())
        if "best" in self.estimator.per_run and "at_least" in table:
            # The time of an unsolved run counts as infinite, but the best value of a failed one is unknown.
            table["value"] = table["value"].where(table["at_least"].isna())
        is_unfinished = self.spec.y != "success_rate" and not all(
            p.finished for p in self.layout.points if can_be_solved(p)
        )
        last = [name for name in _COLUMNS if name in table and (name != "success_rate" or is_unfinished)]
        return table[[*(name for name in table if name not in _COLUMNS), *last]]

    def further_columns(self, point: Point) -> dict[str, float]:
        return {}

    def placed(self, panel: Panel, axes: Axes, width: float) -> tuple[dict[int, float], float]:
        """Lay out x. Returns the points' positions by `id`, and the distance between the lines at a label.

        Where labels stand side by side, the lines at each are spread over this `width`.
        """
        points = [point for line in panel.lines for point in line.points if self.has_position(point)]
        positions = self.x_axis.set_up(axes, points, self.spec.xscale)
        axes.set_xlabel(self.x_axis.title)
        if self.x_axis.is_numeric:
            return positions, 0.0
        at_label = defaultdict(list)
        for point in points:
            at_label[positions[id(point)]].append(point)
        step = width / max(map(len, at_label.values()), default=1)
        for place, group in at_label.items():
            positions |= {id(p): place + step * (i - (len(group) - 1) / 2) for i, p in enumerate(group)}
        return positions, step

    def y_axis_for(
        self, values: ArrayLike, bands: ArrayLike, formulas: ArrayLike = ()
    ) -> tuple[str, tuple[float, float]]:
        """The scale and limits that the figure's keys give, or else ones that show all these."""
        reaches_zero = self.spec.ylim and min(self.spec.ylim) <= 0
        wanted = self.spec.yscale or ("linear" if reaches_zero else "")
        scale, limits = scale_and_limits(values, bands, formulas, wanted)
        return scale, self.spec.ylim or limits

    def has_position(self, point: Point) -> bool:
        return True

    def draw_success_rates(self, panel: Panel, positions: Mapping[int, float], strip: Axes) -> None:
        for line in panel.lines:
            points = list(filter(can_be_solved, line.points))
            rates = [point.measured.success_rate for point in points]
            style: dict[str, Any] = look(line.style) | {"ms": 3 if len(points) <= 25 else 1.5, "lw": 0.6}
            if points and id(points[0]) not in positions:
                strip.axhline(rates[0], 0.02, 0.98, **style)
            else:
                x = [positions[id(point)] for point in points]
                strip.plot(x, rates, ls="-" if self.x_axis.is_numeric else "none", **style)
        strip.set_yticks([0, 1], ["0%", "100%"])
        strip.set(ylim=(-0.12, 1.12), ylabel="solved")
        strip.spines["bottom"].set_visible(False)
        strip.tick_params(bottom=False, labelbottom=False)
        if not self.x_axis.is_numeric:
            strip.xaxis.grid(False)

    def explain_limits(self, panel: Panel, axes: Axes) -> None:
        """In the last panel, so that the legend ends with it."""
        if panel is not self.layout.panels[-1]:
            return
        for relation in sorted({estimate.relation for estimate in self.estimates.values()} - {""}):
            add_legend_entry(axes, f"hollow: {relation} (unfinished runs)", ls="none", marker="o", mfc="none")


def can_be_solved(point: Point) -> bool:
    """Without an optimum or a target no run counts as solved, so a success rate would say nothing."""
    return point.sample.has_goal or point.measured.solved > 0
