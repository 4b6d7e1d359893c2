"""The report's part on the BBOB suite: one ECDF over all functions, then regret and ranks by function."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pipeline.analysis.cells import Sample
from pipeline.analysis.ecdf import log_spaced
from pipeline.analysis.suite import COMPACT_TARGETS, SuiteRuns, function_of, known_targets, ranks
from pipeline.analysis.traces import Untraced
from pipeline.messages import count
from pipeline.report.blocks import Block, Figure, Finding, Section, Table
from pipeline.report.formatting import brief, listed, number, with_power_of_ten
from pipeline.report.plots.style import finite, legend_label
from pipeline.report.sections.overview import MOST_SERIES
from pipeline.report.settings import own_labels, task_settings
from pipeline.report.study import Study

MOST_TASKS = 6
FUNCTIONS = (
    *("Sphere", "Ellipsoid", "Rastrigin", "Büche-Rastrigin", "Linear slope", "Attractive sector"),
    *("Step ellipsoid", "Rosenbrock", "Rotated Rosenbrock", "Rotated ellipsoid", "Discus", "Bent cigar"),
    *("Sharp ridge", "Different powers", "Rotated Rastrigin", "Weierstrass", "Schaffers 10"),
    *("Schaffers 1000", "Griewank Rosenbrock", "Schwefel", "Gallagher 101", "Gallagher 21", "Katsuura"),
    "Lunacek bi-Rastrigin",
)

Labels = tuple[tuple[str, str], ...]
Series = dict[Labels, list[Sample]]
"""By an algorithm with its own settings, its cells."""


def sections(study: Study, found: list[Sample]) -> Iterator[Section]:
    """One for each n and each noise or target, since runs that differ in these are never pooled."""
    tasks: dict[Labels, Series] = defaultdict(lambda: defaultdict(list))
    for sample in sorted(found, key=lambda sample: sample.cell.n):
        cell = sample.cell
        of_conditions = task_settings(cell) - cell.problem_parameters.keys()
        conditions = [(name, label) for name, label in cell.labels.items() if name in of_conditions]
        own = own_labels(cell).items()
        tasks[("n", str(cell.n)), *conditions][("algorithm", cell.algorithm), *own].append(sample)
    for position, (task, series) in enumerate(list(tasks.items())[:MOST_TASKS]):
        series = _on_common_problems(dict(list(series.items())[:MOST_SERIES]))
        if len({function_of(sample) for group in series.values() for sample in group}) < 2:
            continue
        where = ", ".join(study.names.settings(dict(task)))
        try:
            blocks = list(_Comparison(study, where, series).blocks(with_finding=position < 3))
        except Untraced as reason:
            blocks = [f"The functions are not pooled. {reason}"]
        if len(tasks[task]) > MOST_SERIES:
            blocks.append(f"Only {MOST_SERIES} of the {len(tasks[task])} algorithms and settings are shown.")
        if position == MOST_TASKS - 1 and len(tasks) > MOST_TASKS:
            blocks.append(f"This part is left out for {count(len(tasks) - MOST_TASKS, 'further task')}.")
        yield Section(f"The BBOB suite, {where}", blocks, opens=True)


def _on_common_problems(series: Series) -> Series:
    """Only the functions and instances that all have met, so that all are judged on the same."""

    def problem(sample: Sample) -> tuple[Any, Any]:
        return function_of(sample), sample.cell.problem_tree.get("instance")

    common = set.intersection(*({problem(sample) for sample in group} for group in series.values()))
    return {key: [each for each in group if problem(each) in common] for key, group in series.items()}


class _Comparison:
    """All series on one task. The arrays have a row for each series."""

    def __init__(self, study: Study, where: str, series: Series) -> None:
        self.where, self.keys = where, [dict(key) for key in series]
        self.names = [", ".join(study.names.settings(key)) for key in self.keys]
        self.styles = [study.style(*(sample.cell for sample in group)) for group in series.values()]
        runs = [SuiteRuns(study.record, group) for group in series.values()]
        self.functions = list(runs[0].by_function)
        self.targets = known_targets(runs, study.ds.attrs)
        if not len(self.targets):
            raise Untraced("The runs were stopped before the first of COCO's targets, a regret of 100.")
        end = max(each.end for each in runs)
        self.budget = min(end, *(each.budget for each in runs))
        """The highest that all series have had."""
        self.budgets = np.union1d(log_spaced(1, end), [self.budget])
        self.ecdf = np.array([each.ecdf(self.targets, self.budgets) for each in runs])
        self.regret = np.maximum([each.median_regrets(self.budget) for each in runs], self.targets[-1])
        self.ranks = ranks(self.regret)

    def blocks(self, with_finding: bool) -> Iterator[Block]:
        if with_finding:
            yield Finding("BBOB", self._answer())
        held, last = f"{len(self.functions)} BBOB functions, {self.where}", brief(self.targets[-1])
        caption = (
            f"The share of targets that are hit within a budget, over {len(self.functions)} functions and "
            f"all their runs and instances. The {len(self.targets)} targets are regrets from 100 to {last}, "
        )
        if np.isin(self.targets, COMPACT_TARGETS).all() and len(self.targets) > 1:
            caption += "three to a decade. With trace=full they would be COCO's, five to a decade."
        else:
            caption += "five to a decade, as in COCO. No restarts are simulated."
        yield Figure("bbob_ecdf", caption, self._draw_ecdf, numbers=self._ecdf_numbers, held=held)
        caption = f"The median regret after {brief(self.budget)} evaluations, counted down to {last}."
        yield Figure("bbob_regret", caption, self._draw_regret, numbers=self._regret_numbers, held=held)
        yield self._table(f"{caption} In brackets is its rank on that function; ties share their mean rank.")

    def _answer(self) -> str:
        shares = self.ecdf[:, np.searchsorted(self.budgets, self.budget)]
        first, *others = np.argsort(-shares, kind="stable")
        text = (
            f"On {len(self.functions)} BBOB functions ({self.where}), {self.names[first]} hit "
            f"{shares[first]:.1%} of the targets within {brief(self.budget)} evaluations"
        )
        if not others:
            return f"{text}."
        wins = (self.regret == self.regret.min(axis=0)).sum(axis=1)
        best = self.ranks.mean(axis=1).argmin()
        return (
            f"{text}, {listed((f'{self.names[i]} {shares[i]:.1%}' for i in others), 5)}. By median regret, "
            f"{self.names[best]} has the best mean rank, {self.ranks[best].mean():.2f}, and comes first on "
            f"{count(int(wins[best]), 'function')}."
        )

    def _draw_ecdf(self, axes: Axes) -> None:
        for name, (colour, marker), shares in zip(self.names, self.styles, self.ecdf, strict=True):
            last = np.flatnonzero(~np.isnan(shares))[-1:].tolist()
            style = {"color": colour, "marker": marker, "markevery": last, "label": legend_label(name)}
            axes.step(self.budgets, shares, where="post", **style)
        axes.set(xscale="log", xlabel="evaluations", ylabel="share of targets hit")
        axes.set_ylim(bottom=0)

    def _draw_regret(self, axes: Axes) -> None:
        places = np.arange(len(self.functions))
        for name, (colour, marker), regret in zip(self.names, self.styles, self.regret, strict=True):
            axes.plot(
                places, finite(regret), marker, ms=3.5, color=colour, alpha=0.85, label=legend_label(name)
            )
        axes.set_xticks(places, [str(function) for function in self.functions], fontsize=6)
        axes.set(yscale="log", xlabel="function", ylabel="median regret")

    def _ecdf_numbers(self) -> pd.DataFrame:
        return self._by_series("evaluations", self.budgets, value=self.ecdf)

    def _regret_numbers(self) -> pd.DataFrame:
        return self._by_series("function", self.functions, value=self.regret, rank=self.ranks)

    def _by_series(self, along: str, points: Any, **arrays: np.ndarray) -> pd.DataFrame:
        labels = pd.DataFrame(self.keys).fillna("").to_dict("records")
        tables = (
            pd.DataFrame({along: points, **key} | {name: array[i] for name, array in arrays.items()})
            for i, key in enumerate(labels)
        )
        return pd.concat(tables, ignore_index=True).dropna()

    def _table(self, caption: str) -> Table:
        rows = [
            [f"f{function} {FUNCTIONS[function - 1]}", *map(_regret_and_rank, regrets, places)]
            for function, regrets, places in zip(self.functions, self.regret.T, self.ranks.T, strict=True)
        ]
        rows.append(["mean rank", *(f"{rank:.2f}" for rank in self.ranks.mean(axis=1))])
        return Table("bbob_ranks", caption, ["function", *self.names], rows, "l" + "r" * len(self.names))


def _regret_and_rank(regret: float, rank: float) -> str:
    """Large regrets get a power of ten, so that several algorithms fit beside each other on paper."""
    text = with_power_of_ten(regret, 2) if 1e4 <= regret < math.inf else number(regret, 2)
    return f"{text} ({rank:g})"
