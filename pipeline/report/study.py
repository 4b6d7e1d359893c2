"""What every section of a report draws on."""

import contextlib
import functools
import itertools
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from pipeline.analysis.best_rate import BestRate, best_rate_rows
from pipeline.analysis.bounds import BoundsTable, Remark, bounds_table
from pipeline.analysis.cells import Sample, samples
from pipeline.analysis.compare import Comparison, Pair, comparisons, pairs
from pipeline.analysis.described import Describer
from pipeline.analysis.growth import GrowthRow, growth_rows
from pipeline.analysis.guard import guard
from pipeline.analysis.summary import SummaryRow, summary_row
from pipeline.analysis.traces import Traces, Untraced, folder_of
from pipeline.config.figure_spec import Where
from pipeline.config.formula import number_label
from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell
from pipeline.experiment.figure_check import Vocabulary
from pipeline.experiment.selection import is_selected
from pipeline.messages import count
from pipeline.report.formatting import listed, natural
from pipeline.report.names import DisplayNames
from pipeline.report.points import Point
from pipeline.report.problem_cells import ProblemCells
from pipeline.report.settings import SettingOrder
from pipeline.report.styles import Style, Styles
from pipeline.store import attributes
from pipeline.store.record import Record

if TYPE_CHECKING:
    from pipeline.report.observed_curves import ObservedCurves

MOST_PAIRS = 20_000
MOST_RUNS = 10_000
"""Of each cell, for the curves of progress and of observations."""
_LONGEST_EXTENT = 45


class Study:
    """A dataset with its analyses, each computed once."""

    def __init__(self, folder: Path | str | None, ds: xr.Dataset) -> None:
        """Without a `folder`, traces are read from the one that the dataset was opened in."""
        self._folder, self.ds = folder, ds
        self.requested = samples(ds)
        self.samples = [sample for sample in self.requested if len(sample.run)]
        """The cells that have a finished run."""
        self.cells = [cell for sample in self.requested for cell in sample.aliases]
        """Those that were requested. One that goes by several sets of labels is listed under each."""
        self.order = SettingOrder(ds, self.cells)
        self.algorithms = self.order.labels.get("algorithm", [])
        self.names = DisplayNames(ds, self.cells)
        self.describer = Describer(ds)
        """All parts of the report share it, and with it one budget for theory."""
        self.errors: list[str] = []
        """What the report had to leave out. See also `bounds.errors` and `comparison_errors`."""
        self._traces: dict[int, Traces | None] = {}
        self._observed: dict[tuple[int, str], ObservedCurves | None] = {}

    def guard(self, what: str) -> contextlib.AbstractContextManager[None]:
        """An error in this block costs only `what` it makes, and the report says so.

        A result folder that cannot be read is no trouble of one part, so that still ends the command.
        """
        return guard(what, self.errors, fatal=(BadInput,))

    @functools.cached_property
    def styles(self) -> Styles:
        return Styles(self.cells, self.order)

    def style(self, *cells: Cell) -> Style:
        """That of the series through these cells, in every figure."""
        return self.styles.of(*cells)

    @property
    def folder(self) -> Path:
        return folder_of(self.ds, self._folder)

    @functools.cached_property
    def record(self) -> Record:
        return Record(self.folder)

    def traces(self, sample: Sample) -> Traces | None:
        """Of its first `MOST_RUNS` runs. None if they have no traces, or no value in them."""
        if sample.id not in self._traces:
            record, self._traces[sample.id] = self.record, None
            with self.guard(f"The progress curve of {sample.cell}"), contextlib.suppress(Untraced):
                traces = Traces(record, sample, slice(MOST_RUNS))
                self._traces[sample.id] = None if np.isnan(traces.first).all() else traces
        return self._traces[sample.id]

    def observed(self, sample: Sample, name: str) -> "ObservedCurves | None":
        """From its first `MOST_RUNS` runs. None if they have not observed the quantity."""
        from pipeline.analysis.observations import CellObservations, observed_names
        from pipeline.report.observed_curves import ObservedCurves  # Most reports need none of its imports.

        if (key := (sample.id, name)) not in self._observed:
            self._observed[key] = None
            if name in observed_names(self.record, sample, slice(1)):
                with self.guard(f"The course of {name} for {sample.cell}"):
                    observations = CellObservations(self.record, sample, name, slice(MOST_RUNS))
                    self._observed[key] = ObservedCurves.of(observations, self.describer)
        return self._observed[key]

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        """What a figure may name."""
        axes = {
            str(name): list(map(_as_label, coordinate.values.ravel().tolist()))
            for name, coordinate in self.ds.coords.items()
            if name != "run" and not (str(name).endswith("_value") and str(name)[:-6] in self.ds.coords)
        }
        lists = np.unique(attributes.variable(self.ds, "observed_names").values.astype(str))
        observed = sorted({name for names in lists for name in names.split(",") if name})
        return Vocabulary(self.cells, axes, attributes.conjectures(self.ds), observed)

    def which_cells(self, cells: list[Cell]) -> str:
        """Their number, and what they have in common if that is quickly said."""
        if len(cells) == len(self.samples):
            return "every cell"
        text = count(len(cells), "cell")
        algorithms = dict.fromkeys(cell.algorithm for cell in cells)
        concerned = {cell.problem for cell in cells}
        problems = [problem for problem in self.problems if problem.name in concerned]
        if len(algorithms) <= 2 and len(algorithms) < len(self.algorithms):
            text += f" of {listed(map(self.names.algorithm, algorithms))}"
        if len(problems) <= 2 and len(problems) < len(self.problems):
            text += f" on {listed(problem.display_name for problem in problems)}"
        if len(problems) == 1 and 0 < len(extent := problems[0].extent(cells)) <= _LONGEST_EXTENT:
            text += f" with {extent}"
        return text

    def restrict(self, where: Where, with_theory: bool) -> None:
        """Spare the analysis of all that one figure does not show. Names and styles stay as they are."""
        self.requested = [
            sample for sample in self.requested if any(is_selected(cell, where) for cell in sample.aliases)
        ]
        self.samples = [sample for sample in self.requested if len(sample.run)]
        if not with_theory:
            self.bounds = BoundsTable({}, [], [], [], [])

    @functools.cached_property
    def summary(self) -> dict[int, SummaryRow]:
        """By the id of each requested cell."""
        return {sample.id: summary_row(sample) for sample in self.requested}

    @functools.cached_property
    def bounds(self) -> BoundsTable:
        with self.guard("The comparison with formulas"):
            return bounds_table(self.describer, self.samples)
        return BoundsTable({}, [], [], [], [])

    @functools.cached_property
    def growth(self) -> list[tuple[Cell, GrowthRow]]:
        """Each algorithm on each problem is fitted apart, so that an error costs only its own laws."""
        groups = defaultdict(list)
        for sample in self.requested:
            groups[sample.cell.algorithm, sample.cell.problem].append(sample)
        laws: list[tuple[Cell, GrowthRow]] = []
        for (algorithm, problem), group in groups.items():
            first_series = laws[-1][1].series + 1 if laws else 0
            with self.guard(f"The growth law of {algorithm} on {problem}"):
                laws += [
                    (cell, law._replace(series=first_series + law.series)) for cell, law in growth_rows(group)
                ]
        return laws

    @functools.cached_property
    def best_rates(self) -> list[tuple[Cell, BestRate]]:
        with self.guard("The table of best rates"):
            return best_rate_rows(self.describer, self.requested)
        return []

    @functools.cached_property
    def pairs(self) -> list[Pair]:
        """The cells to compare. None are compared if there are over `MOST_PAIRS`."""
        return [] if self.too_many_pairs else self._first_pairs

    @property
    def too_many_pairs(self) -> bool:
        return len(self._first_pairs) > MOST_PAIRS

    @functools.cached_property
    def _first_pairs(self) -> list[Pair]:
        return list(itertools.islice(pairs(self.samples), MOST_PAIRS + 1))

    @functools.cached_property
    def comparisons(self) -> list[Comparison]:
        """One for each of `pairs`."""
        return comparisons(self.pairs)

    @property
    def comparison_errors(self) -> list[Remark]:
        return [
            Remark(row.cell, f"{pair.cell} against {row.rival}", row.remark)
            for pair, row in zip(self.pairs, self.comparisons, strict=True)
            if row.remark
        ]

    @functools.cached_property
    def points(self) -> list[Point]:
        results = defaultdict(list)
        for result in self.bounds.rows:
            results[result.cell].append(result)
        return [
            Point(sample, cell, self.summary[sample.id], results[sample.id])
            for sample in self.samples
            for cell in sample.aliases
        ]

    @functools.cached_property
    def problems(self) -> list[ProblemCells]:
        by_problem = defaultdict(list)
        for point in self.points:
            by_problem[point.cell.problem].append(point)
        return [self.cells_of(by_problem[name]) for name in sorted(by_problem, key=natural)]

    def cells_of(self, points: list[Point]) -> ProblemCells:
        """For points on one problem."""
        return ProblemCells(points, self.order, self.names, self.ds.attrs.get("tolerance"))


def _as_label(coordinate: str | float) -> str:
    return coordinate if isinstance(coordinate, str) else number_label(coordinate)
