"""The kinds `course`, `over_fitness` and `drift`: what `observe=` has recorded of one quantity."""

import functools
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from matplotlib.axes import Axes

from pipeline.analysis.cells import Sample
from pipeline.analysis.observations import FITNESS
from pipeline.analysis.stacked import Curve
from pipeline.report.observed_curves import ObservedCurves
from pipeline.report.plots.curves import CellCurve, CurveChart
from pipeline.report.plots.layout import CannotDraw, Line, Panel
from pipeline.report.plots.progress import IS_QUARTILE
from pipeline.report.plots.style import finite, log_limits
from pipeline.report.terms import best_name, is_true_under_noise

FEWEST_RUNS = 10
_WIDE_RANGE = 50
"""Positive values that differ by more than this factor get a logarithmic axis."""


class ObservedChart(CurveChart):
    """Fitness is drawn as the distance to the optimum if it is real, or if each run has its own optimum."""

    LACK = "these observations"

    @functools.cached_property
    def observed(self) -> dict[Line, ObservedCurves]:
        """For the lines that have the quantity."""
        found = {
            line: self.study.observed(line.points[0].sample, self.spec.observed) for line in self.layout.lines
        }
        if not any(found.values()):
            raise CannotDraw(f"None of its cells has observed {self.spec.observed}.")
        return {line: curves for line, curves in found.items() if curves}

    @property
    def is_fitness(self) -> bool:
        return self.spec.observed == FITNESS

    @property
    def quantity(self) -> str:
        """In a sentence."""
        return (
            f"the current {self.fitness_name(self.observed)}"
            if self.is_fitness
            else self.names.observed(self.spec.observed)
        )

    def lacks_curve(self, line: Line) -> bool:
        return line not in self.observed

    def curves_of(self, panel: Panel) -> dict[Line, CellCurve]:
        lines = [line for line in panel.lines if line in self.observed]
        return {line: self.curve(self.observed[line], self.as_distance(lines)) for line in lines}

    @abstractmethod
    def curve(self, observed: ObservedCurves, as_distance: bool) -> CellCurve: ...

    def as_distance(self, lines: Iterable[Line]) -> bool:
        group = [self.observed[line] for line in lines]
        values = np.concatenate([each.over_fitness["value"] for each in group]) * 1024
        is_real = np.isfinite(group[0].sample.optimum) and (values != np.floor(values)).any()
        return group[0].sample.relative or bool(is_real)

    def fitness_name(self, lines: Iterable[Line]) -> str:
        lines = list(lines)
        return (
            "distance to the optimum" if self.as_distance(lines) else _fitness_name(lines[0].points[0].sample)
        )

    def values(self, sample: Sample, values: np.ndarray, as_distance: bool) -> np.ndarray:
        """Of the observed quantity."""
        return _fitness(sample, values, as_distance and self.is_fitness)

    def set_fitness_axis(self, curves: Mapping[Line, CellCurve], axes: Axes) -> None:
        """Runs proceed from left to right."""
        as_distance, x = self.as_distance(curves), np.concatenate([curve.x for curve in curves.values()])
        axes.set(xlabel=self.fitness_name(curves), **_scale("x", x) if as_distance else {})
        if as_distance or next(iter(curves)).points[0].sample.sign < 0:
            axes.invert_xaxis()


class CourseChart(ObservedChart):
    @property
    def caption(self) -> str:
        statistics = "median and quartiles" if self.has_bands else "median"
        caption = f"Course of {self.quantity}{self.on_what}: {statistics}."
        return f"{caption} A run that has ended keeps its last value."

    def curve(self, observed: ObservedCurves, as_distance: bool) -> CellCurve:
        curve = observed.over_evaluations
        one, median, other = self.values(observed.sample, curve["quantiles"][IS_QUARTILE], as_distance)
        return CellCurve(
            finite(curve["evaluations"]), median, (np.minimum(one, other), np.maximum(one, other))
        )

    def set_axes(self, curves: Mapping[Line, CellCurve], axes: Axes) -> None:
        times, shown = np.concatenate([curve[:2] for curve in curves.values()], axis=1)
        axes.set(xlim=log_limits(times[np.isfinite(shown)]), xscale="log", xlabel="evaluations")
        axes.set(ylabel=self.fitness_name(curves) if self.is_fitness else self.quantity, **_scale("y", shown))


class OverFitnessChart(ObservedChart):
    """For the fitness itself, this shows where runs spend their generations."""

    X_COLUMN = "fitness"

    @property
    def caption(self) -> str:
        subject = "Generations per run" if self.is_fitness else f"Mean of {self.quantity} in the generations"
        binning = _binning(each.over_fitness for each in self.observed.values())
        fitness = self.fitness_name(self.observed)
        return f"{subject} that begin at each {fitness}, in the runs{self.on_what}.{binning}"

    def curve(self, observed: ObservedCurves, as_distance: bool) -> CellCurve:
        curve, runs = observed.over_fitness, observed.over_evaluations["running"][0]
        # The generations are those at each whole value, also where a bin holds several.
        y = curve["count"] / np.maximum(curve["width"], 1) / runs if self.is_fitness else curve["mean"]
        return CellCurve(_fitness(observed.sample, curve["value"], as_distance), finite(y))

    def set_axes(self, curves: Mapping[Line, CellCurve], axes: Axes) -> None:
        self.set_fitness_axis(curves, axes)
        label = "generations per run" if self.is_fitness else f"mean of {self.quantity}"
        axes.set(ylabel=label, **_scale("y", np.concatenate([curve.y for curve in curves.values()])))


class DriftChart(ObservedChart):
    X_COLUMN = "from"
    THEORY: ClassVar = {"exact": ("exact drift", "exact")}

    @functools.cached_property
    def _is_relative(self) -> bool:
        """A quantity that spans orders of magnitude changes by factors, so its drift is divided by it."""
        starts = np.concatenate([each.drift["value"] for each in self.observed.values()])
        return not self.is_fitness and bool(_scale("x", starts)) and bool(starts.all())

    @property
    def _change(self) -> str:
        return "progress" if self.is_fitness else "relative change" if self._is_relative else "change"

    @property
    def caption(self) -> str:
        drifts = [each.drift for each in self.observed.values()]
        caption = f"Drift of {self.quantity}{self.on_what}: the mean {self._change} in one generation"
        caption += ", with its 95% interval" if self.has_bands else ""
        if self.spec.bounds and any(np.isfinite(drift["exact"]).any() for drift in drifts):
            caption += ", beside that of the exact Markov chain"
        return f"{caption}. Values that few runs have met are left out.{_binning(drifts)}"

    def curve(self, observed: ObservedCurves, as_distance: bool) -> CellCurve:
        drift, sample = observed.drift, observed.sample
        factor: Any = 1 / (drift["value"] + drift["width"] / 2) if self._is_relative else 1.0
        if self.is_fitness:  # Progress is drawn as positive.
            factor = -1.0 if sample.relative else sample.sign
        # What only a few runs have seen is too noisy to be worth the room on the axis.
        shown = drift["runs"] >= min(FEWEST_RUNS, drift["runs"].max(initial=0) / 2)
        mean, one, other, exact = (
            finite(factor * drift[key])[shown] for key in ("mean", "ci_low", "ci_high", "exact")
        )
        x = self.values(sample, drift["value"], as_distance)[shown]
        band = (np.minimum(one, other), np.maximum(one, other))
        return CellCurve(x, mean, band, {"exact": exact} if self.spec.bounds else {})

    def set_axes(self, curves: Mapping[Line, CellCurve], axes: Axes) -> None:
        x, means = np.concatenate([curve[:2] for curve in curves.values()], axis=1)
        if self.is_fitness:
            self.set_fitness_axis(curves, axes)
        else:
            axes.set(xlabel=self.quantity, **_scale("x", x))
        axes.set_ylabel(f"{self._change} per generation")
        means = means[np.isfinite(means)]
        if len(means) and (means > 0).all() and _scale("y", means):
            axes.set(ylim=log_limits([means.min() / 1.5, means.max() * 1.5]), yscale="log")
            return
        axes.axhline(0, color="black", lw=0.4, zorder=1)
        low, high = means.min(initial=0), means.max(initial=0)
        if high > low:
            axes.set_ylim(low - 0.1 * (high - low), high + 0.25 * (high - low))


def _fitness(sample: Sample, values: np.ndarray, as_distance: bool) -> np.ndarray:
    return finite(sample.sign * (sample.optimum - values) if as_distance and not sample.relative else values)


def _fitness_name(sample: Sample) -> str:
    if sample.is_about_front:
        return "number of vectors covered" if sample.measure == "covered" else best_name(sample)
    if sample.measure == "noisy_value":
        return "noisy fitness"
    return "true fitness" if is_true_under_noise(sample) else "fitness"


def _binning(curves: Iterable[Curve]) -> str:
    """Bins that only absorb rounding errors are not worth a mention."""
    is_binned = any(
        len(each["value"]) and each["width"].max() > 1e-9 * np.ptp(each["value"]) for each in curves
    )
    return " A point may stand for a bin of neighbouring values." if is_binned else ""


def _scale(axis: str, values: np.ndarray) -> dict[str, Any]:
    """Arguments for `Axes.set` that make the axis logarithmic, if that suits the values."""
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    if not len(positive) or (values < 0).any():
        return {}
    # A value of 0 has no place on such an axis, so only a much wider range makes up for losing it.
    factor = _WIDE_RANGE if len(positive) == len(values) else _WIDE_RANGE**2
    is_wide = positive.max() > factor * positive.min()
    return {f"{axis}lim": log_limits(positive), f"{axis}scale": "log"} if is_wide else {}
