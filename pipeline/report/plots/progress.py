"""The kinds `fixed_budget`, `fixed_target` and `ecdf`: progress within the runs, from their traces."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import ClassVar

import numpy as np
from matplotlib.axes import Axes

from pipeline.analysis.curves import budget_curve, target_curve
from pipeline.analysis.ecdf import ecdf_curve, known_until, log_spaced
from pipeline.analysis.exact_curves import exact_best_values, exact_hitting_times
from pipeline.analysis.quantiles import QUANTILES, QUARTILES
from pipeline.analysis.stacked import Curve, by_problem
from pipeline.analysis.traces import Traces, has_unaligned_steps, is_real, usual_budgets, usual_targets
from pipeline.messages import count
from pipeline.report.formatting import capitalized
from pipeline.report.plots.curves import CellCurve, CurveChart
from pipeline.report.plots.layout import CannotDraw, Line, Panel
from pipeline.report.plots.style import finite, log_limits
from pipeline.report.terms import best_name, is_true_under_noise

IS_QUARTILE = np.isin(QUANTILES, QUARTILES)
_WIDEST_LINEAR_AXIS = 1e5
"""Larger distances to the optimum would hide the last part of a run."""


class ProgressUnit:
    """What the progress of some cells on one axis is measured in."""

    def __init__(self, group: list[Traces]) -> None:
        self.sample = group[0].sample
        self.is_regret = is_real(group)
        """Whether it is the distance to the optimum, on a logarithmic scale."""
        self.is_share = self.sample.measure == "covered" and not self.sample.relative
        """Whether it is the share of a Pareto front that is covered."""
        self.name = "share of the front covered" if self.is_share else best_name(self.sample)
        if self.is_regret:
            self.name = "distance to the optimum"

    def of(self, traces: Traces, values: np.ndarray) -> np.ndarray:
        if self.is_regret:
            return finite(traces.optimum - traces.sign * values)
        return finite(values / traces.sample.optimum if self.is_share else values)

    def is_too_wide(self, distances: np.ndarray) -> bool:
        return self.sample.relative and not self.is_regret and bool(np.any(distances > _WIDEST_LINEAR_AXIS))


class TracedChart(CurveChart):
    @functools.cached_property
    def traces(self) -> dict[Line, Traces]:
        """For the lines that have them."""
        found = {}
        for line in self.layout.lines:
            if traces := self.study.traces(line.points[0].sample):
                found[line] = traces
        if not found:
            raise CannotDraw("None of its cells has traces. Run them again with trace=compact.")
        return found

    @property
    def runs_go_on(self) -> bool:
        return self.study.ds.attrs.get("until") == "budget"

    def lacks_curve(self, line: Line) -> bool:
        return line not in self.traces

    def traced(self, lines: Iterable[Line]) -> dict[Line, Traces]:
        return {line: self.traces[line] for line in lines if line in self.traces}

    def unit_of(self, lines: Iterable[Line]) -> ProgressUnit:
        return ProgressUnit(list(self.traced(lines).values()))

    def with_targets(self, panel: Panel, even: bool = False) -> Iterator[tuple[Line, Traces, np.ndarray]]:
        """Cells with the same problem and the same `target` have the same targets."""
        traced, targets = self.traced(panel.lines), dict[int, np.ndarray]()
        by_cell = {traces.sample.id: traces for traces in traced.values()}
        for samples in by_problem(traces.sample for traces in by_cell.values()):
            shared = usual_targets([by_cell[sample.id] for sample in samples], self.runs_go_on, even)
            targets |= {sample.id: shared for sample in samples}
        return ((line, traces, targets[traces.sample.id]) for line, traces in traced.items())

    @property
    def has_several_units(self) -> bool:
        """Whether the panels differ in what they plot, so that no caption can name it."""
        panels = (panel for panel in self.layout.panels if self.traced(panel.lines))
        return len({self.unit_of(panel.lines).name for panel in panels}) > 1

    def exact(self, traces: Traces, curve: Callable[[], np.ndarray | None]) -> dict[str, np.ndarray]:
        """The curve of theory, if it is asked for and known."""
        if self.spec.bounds:
            with self.study.guard(f"An exact curve of {traces.sample.cell}"):
                if (values := curve()) is not None:
                    return {"exact": finite(values)}
        return {}


class FixedBudgetChart(TracedChart):
    THEORY: ClassVar = {"exact": ("exact median", "exact")}

    @property
    def caption(self) -> str:
        unit = self.unit_of(self.layout.lines)
        statistics = "median and quartiles" if self.has_bands else "median"
        if self.has_several_units:
            return f"Progress{self.on_what} for a fixed budget: {statistics}."
        what = capitalized(unit.name)
        if unit.is_regret:
            value = "true value" if is_true_under_noise(unit.sample) else "value"
            what = f"Regret (the best {value}'s distance to the optimum)"
        caption = f"{what}{self.on_what} for a fixed budget: {statistics}."
        if unit.sample.objectives > 1:
            caption += " A run counts with its best population so far."
        if (unit.is_regret or unit.sample.target is not None) and not self.runs_go_on:
            caption += " Runs end once they are solved; until=budget lets them go on."
        return caption

    def curves_of(self, panel: Panel) -> dict[Line, CellCurve]:
        if not (traced := self.traced(panel.lines)):
            return {}
        unit, budgets = self.unit_of(traced), usual_budgets(list(traced.values()))
        quartiles = [
            unit.of(each, budget_curve(each, budgets)["quantiles"][IS_QUARTILE]) for each in traced.values()
        ]
        if unit.sample.is_about_front and not unit.sample.relative:
            # Traces begin with zeros, before there is a population. These would only take up room.
            first = int(np.argmax((np.array(quartiles) > 0).any(axis=(0, 1))))
            quartiles = [
                (each if unit.is_share else np.where(each > 0, each, np.nan))[:, first:] for each in quartiles
            ]
            budgets = budgets[first:]
        return {
            line: CellCurve(
                finite(budgets),
                median,
                (np.minimum(low, high), np.maximum(low, high)),  # Regret falls as the value rises.
                self.exact(traces, functools.partial(self._exact_median, traces, unit, budgets)),
            )
            for (line, traces), (low, median, high) in zip(traced.items(), quartiles, strict=True)
        }

    def _exact_median(self, traces: Traces, unit: ProgressUnit, budgets: np.ndarray) -> np.ndarray | None:
        law = exact_best_values(self.study.describer, traces.sample, budgets)
        return unit.of(traces, law.median) if law else None

    def set_axes(self, curves: Mapping[Line, CellCurve], axes: Axes) -> None:
        unit, budgets = self.unit_of(curves), next(iter(curves.values())).x
        shown = np.concatenate(
            [each for c in curves.values() for each in (c.y, *(c.band or () if self.has_bands else ()))]
        )
        if unit.is_share:
            axes.set_ylim(-0.02, 1.02)
        elif unit.is_regret and self.spec.yscale != "linear":
            # A logarithmic axis has no place for 0. With `clip`, a line that reaches it leaves at the bottom.
            axes.set_ylim(log_limits(shown))
            axes.set_yscale("log", nonpositive="clip")
        elif unit.is_too_wide(shown):
            axes.set_yscale("symlog", linthresh=1)
        if not (unit.is_regret and budgets[-1] <= 1000):
            axes.set(xlim=log_limits(budgets), xscale="log")
        axes.set(xlabel="evaluations", ylabel=unit.name)


class FixedTargetChart(TracedChart):
    X_COLUMN = "target"
    THEORY: ClassVar = {"exact": ("exact expectation", "exact")}

    @property
    def caption(self) -> str:
        return f"Expected running time (ERT){self.on_what} to reach a fixed target."

    def curves_of(self, panel: Panel) -> dict[Line, CellCurve]:
        curves = {}
        for line, traces, targets in self.with_targets(panel):
            is_regret = self.unit_of(panel.lines).is_regret
            targets = targets[targets < traces.optimum] if is_regret else targets
            values = traces.values_of(targets)
            exact = self.exact(
                traces, functools.partial(exact_hitting_times, self.study.describer, traces.sample, values)
            )
            x = finite(traces.optimum - targets if is_regret else values)
            curves[line] = CellCurve(x, target_curve(traces, targets)["ert"], theory=exact)
        return curves

    def set_axes(self, curves: Mapping[Line, CellCurve], axes: Axes) -> None:
        unit, x = self.unit_of(curves), np.concatenate([curve.x for curve in curves.values()])
        if unit.is_too_wide(x):
            axes.set_xscale("symlog", linthresh=1)
        if unit.is_regret:
            axes.set(xlim=log_limits(x)[::-1], xscale="log")
        elif self.traces[next(iter(curves))].sign < 0:
            axes.invert_xaxis()
        name = unit.name if unit.is_regret else best_name(unit.sample)
        axes.set_xlabel(name.replace("best", "target") if name.startswith("best") else f"target: {name}")
        erts = np.concatenate([curve.y for curve in curves.values()])
        axes.set(ylim=log_limits(erts), yscale="log", ylabel="ERT (evaluations)")


class EcdfChart(TracedChart):
    @property
    def caption(self) -> str:
        unit, spacing = self.unit_of(self.layout.lines), "in equal steps"
        if unit.is_regret or has_unaligned_steps(list(self.traces.values())):
            spacing = "at distances 1, 2, 5, … times a power of ten from the optimum"
        if unit.sample.target is not None and not self.runs_go_on:
            spacing += ", up to the one that solves a run"
        sizes = {
            len(targets)
            for panel in self.layout.panels
            for _, _, targets in self.with_targets(panel, even=True)
        }
        targets = count(sizes.pop(), "target") if len(sizes) == 1 else "targets"
        over = targets if self.has_several_units else f"{targets} {spacing}"
        return f"ECDF{self.on_what} over {over}."

    @functools.cached_property
    def ecdfs(self) -> dict[Line, Curve]:
        """As `ecdf_curve` gives them, and `area_end`. Each ends where its budget cut runs off.

        The areas of a panel all end at the first such budget, so that they can be compared.
        """
        found = {}
        for panel in self.layout.panels:
            if traced := self.traced(panel.lines):
                end = usual_budgets(list(traced.values()))[-1]
                limits = {line: min(end, known_until(each.sample)) for line, each in traced.items()}
                budgets = np.union1d(log_spaced(1, end), list(limits.values()))
                area_end = np.array(min(limits.values()))
                for line, traces, targets in self.with_targets(panel, even=True):
                    times = traces.hitting_times(targets)
                    shares = np.where(budgets <= limits[line], ecdf_curve(times, budgets)["ecdf"], np.nan)
                    areas = ecdf_curve(times, area_end[None]) | {"area_end": area_end}
                    found[line] = areas | {"budget": budgets, "ecdf": shares}
        return found

    def curves_of(self, panel: Panel) -> dict[Line, CellCurve]:
        ecdfs = {line: self.ecdfs[line] for line in self.traced(panel.lines)}
        return {line: CellCurve(finite(each["budget"]), each["ecdf"]) for line, each in ecdfs.items()}

    def set_axes(self, curves: Mapping[Line, CellCurve], axes: Axes) -> None:
        axes.set(xlim=log_limits(next(iter(curves.values())).x), xscale="log", xlabel="evaluations")
        axes.set(ylabel="share of (run, target) pairs hit", ylim=(-0.02, 1.02))
