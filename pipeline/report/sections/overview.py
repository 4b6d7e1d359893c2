"""What the report opens with: for each problem, the runtime beside theory."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.analysis.bounds import GENERATIONS
from pipeline.experiment.figure_check import name_of_quantity
from pipeline.messages import count
from pipeline.report.blocks import Figure, Section
from pipeline.report.formatting import listed, settings
from pipeline.report.plots.charts import figure_of
from pipeline.report.plots.selection import lines_of, where_of
from pipeline.report.plots.setting_axis import RATE_TIMES_N
from pipeline.report.points import Point, distinct, main_result
from pipeline.report.problem_cells import Labels, ProblemCells, Series
from pipeline.report.sections import fits, notices, tables, verdicts
from pipeline.report.study import Study
from pipeline.report.terms import as_sentences

MOST_SERIES = 12
MOST_VARIANTS, MOST_PARAMETERS, MOST_REMARKS = 4, 3, 6
FEW_SERIES, FEW_SCALED_SERIES = 4, 6
"""Up to so many series, a figure shows every setting of the algorithms. Scaled ones lie further apart."""


def overview(study: Study, problem: ProblemCells, spare_figure: Figure | None) -> Section:
    """`spare_figure` stands beside the runtime's figure if that would be alone, or takes its place.

    With several objectives it shows the progress on the front, and is always added.
    """
    section = Section(problem.display_name)
    with study.guard(f"The summary of {problem.name}"):
        section.blocks += _summary(problem)
    figures: list[Figure] = []
    if any(point.measured.solved or point.results for point in problem.points):
        with study.guard(f"The choice of figures for {problem.name}"):
            figures += _figures(study, problem)
    if spare_figure and (len(figures) < 2 or problem.terms.has_front):
        figures.insert(1, spare_figure)
    section.blocks += figures
    with study.guard(f"The table of verdicts for {problem.name}"):
        section.blocks.append(verdicts.by_formula(problem))
    variants = len(problem.variants(len(problem.points)))
    if problem.size in problem.axes and variants > MOST_VARIANTS:
        section.blocks.append(
            f"Runtime against {study.names.setting(problem.size)} is drawn for {MOST_VARIANTS} of the "
            f"{variants:,} variants."
        )
    section.blocks += _remarks(study, problem)
    with study.guard(f"The table of growth laws for {problem.name}"):
        section.blocks += fits.growth(study, problem)
    with study.guard(f"The table of runtimes for {problem.name}"):
        points = distinct(point for series in problem.series_to_show(MOST_SERIES) for point in series.points)
        section.blocks.append(tables.runtimes(problem, points))
    return section


def _summary(problem: ProblemCells) -> Iterator[str]:
    points = distinct(problem.points)
    results = [result for point in points for result in point.results]
    yield from verdicts.alerts(results)
    sentences = [*verdicts.sentences(results), *_unfinished(problem, points)]
    yield (" ".join(sentences) + problem.runtime_note + as_sentences(problem.terms.remarks())).strip()


def _unfinished(problem: ProblemCells, points: list[Point]) -> Iterator[str]:
    unfinished, terms = sum(not point.finished for point in points), problem.terms
    if not any(point.sample.has_goal for point in points):
        goal, instead = ("Pareto front", "hypervolume") if terms.has_front else ("optimum", "best values")
        yield f"The {goal} is unknown, so no run counts as solved: see the {instead}."
    elif not any(point.measured.solved for point in points):
        yield f"No run {terms.reached}, so the runtime is only known to exceed what was spent."
    elif unfinished:
        yield (
            f"In {unfinished:,} of {count(len(points), 'cell')} some runs ended without "
            f"{terms.reaching}. Their means are lower estimates, marked ≥."
        )


def _remarks(study: Study, problem: ProblemCells) -> Iterator[str]:
    cells = {point.sample.id: point.cell for point in problem.points}
    groups = notices.by_text(remark for remark in study.bounds.remarks if remark.cell in cells)
    for text, remarks in list(groups.items())[:MOST_REMARKS]:
        concerned = [cells[remark.cell] for remark in remarks]
        which = problem.which(concerned) or f"{count(len(concerned), 'cell')}, listed in tables/remarks.csv"
        yield f"{listed(study.names.algorithm(cell.algorithm) for cell in concerned)} ({which}): {text}"
    if len(groups) > MOST_REMARKS:
        yield f"tables/remarks.csv has {count(len(groups) - MOST_REMARKS, 'further remark')}."


def _figures(study: Study, problem: ProblemCells) -> list[Figure]:
    """Those against the size come first, unless some parameter has over twice as many values."""
    against_n: list[Figure] = []
    if problem.size in problem.axes:
        variants = problem.variants(MOST_VARIANTS)
        for variant in variants:
            with_ratio = len(variants) == 1 or variant.items() <= problem.featured.items()
            against_n += _against_n(study, problem, variant, with_ratio)
        against_n += _scaled(study, problem)
    parameters = [name for name in problem.axes if name != problem.size]
    parameters.sort(key=lambda name: -len(problem.axes[name]))
    against_n += _generations(study, problem, parameters)
    others = [
        each for name in parameters[:MOST_PARAMETERS] for each in _against_parameter(study, problem, name)
    ]
    others += _heat_maps(study, problem, parameters)
    if not others:
        return against_n or [_side_by_side(study, problem)]
    if len(problem.axes[parameters[0]]) > 2 * len(problem.axes.get(problem.size, ())):
        return others + against_n
    return against_n + others


def statistic_figure(
    study: Study, problem: ProblemCells, name: str, all_series: Sequence[Series], along: str, **keys: Any
) -> Figure:
    """The first `MOST_SERIES` of these series against the setting `along`."""
    points = [point for series in all_series[:MOST_SERIES] for point in series.points]
    keys = {"x": _x(problem, along), "y": "runtime", "lines": lines_of(points, along)} | keys
    return figure_of(study, f"{problem.name} {name}", **keys, where=where_of(study, points))


def _x(problem: ProblemCells, along: str) -> str:
    return RATE_TIMES_N if along == "rate" and any("n" in label for label in problem.axes[along]) else along


def bounds_key(all_series: Sequence[Series]) -> bool | None:
    """The key `bounds`, which is left out if there are none."""
    return any(point.results for series in all_series for point in series.points) or None


def _side_by_side(study: Study, problem: ProblemCells) -> Figure:
    all_series = problem.series_to_show(0)
    return statistic_figure(
        study, problem, "runtime", all_series, "algorithm", lines=None, bounds=bounds_key(all_series)
    )


def _against_n(study: Study, problem: ProblemCells, variant: Labels, with_ratio: bool) -> Iterator[Figure]:
    size, name = problem.size, " ".join(settings(variant))
    all_series = problem.series_to_show(FEW_SERIES, size, variant)
    if not any(len(series.points) > 1 for series in all_series[:MOST_SERIES]):
        return
    yield statistic_figure(
        study, problem, f"{name} runtime".strip(), all_series, size, bounds=bounds_key(all_series)
    )
    with_formula = [
        series
        for series in problem.series_to_show(FEW_SCALED_SERIES, size, variant)
        if main_result(series.points) and any(point.measured.solved for point in series.points)
    ]
    if with_formula and with_ratio:
        y = f"runtime/{name_of_quantity('bound', study.vocabulary.settings)}"
        yield statistic_figure(study, problem, f"{name} ratio".strip(), with_formula, size, y=y, bounds=True)


def _scaled(study: Study, problem: ProblemCells) -> Iterator[Figure]:
    """Divided by their common growth, series that a logarithmic axis crowds together come apart."""
    if term := fits.most_common_law(study, problem):
        all_series = problem.series_to_show(FEW_SCALED_SERIES, problem.size)
        y, bounds = f"runtime/{_as_formula(term, problem.size)}", bounds_key(all_series) and "exact"
        figure = statistic_figure(study, problem, "scaled", all_series, problem.size, y=y, bounds=bounds)
        figure.caption += (
            " The divisor is the leading term of the fitted law. Terms of lower order keep the points away "
            "from its constant."
        )
        yield figure


def _as_formula(term: str, size: str) -> str:
    """A growth law such as n² ln n, in brackets if it is a product."""
    factors = term.replace("ln n", "ln(n)").replace("²", "^2").split()
    product = re.sub(r"\bn\b", size, "*".join(factors))
    return f"({product})" if len(factors) > 1 else product


def _generations(study: Study, problem: ProblemCells, parameters: list[str]) -> Iterator[Figure]:
    """For the series with a conjecture in generations: against the size, or else the first parameter."""
    along = next((name for name in (problem.size, *parameters) if name in problem.axes), None)
    if along is None or not any(result.unit == GENERATIONS for result in study.bounds.rows):
        return
    all_series = [
        series
        for series in problem.series_to_show(FEW_SERIES, along)
        if any(result.unit == GENERATIONS for point in series.points for result in point.results)
    ]
    if _any_has(all_series, along):
        y = name_of_quantity("generations", study.vocabulary.settings)
        yield statistic_figure(study, problem, "generations", all_series, along, y=y, bounds=True)


def _any_has(all_series: Sequence[Series], name: str) -> bool:
    return any(name in series.points[0].cell.labels for series in all_series)


def _against_parameter(study: Study, problem: ProblemCells, name: str) -> Iterator[Figure]:
    all_series = problem.series_to_show(FEW_SERIES, name)
    all_series.sort(key=lambda series: name not in series.points[0].cell.labels)
    # Where algorithms have settings of their own, each may have a single value of this one.
    if any(len(series.points) > 1 for series in all_series):
        yield statistic_figure(study, problem, name, all_series, name, bounds=bounds_key(all_series))


def _heat_maps(study: Study, problem: ProblemCells, parameters: list[str]) -> Iterator[Figure]:
    """For each algorithm its two parameters with the most values; or one with many, and the size."""
    size = problem.size
    for algorithm in problem.algorithms[:4]:
        cells = [point.cell for point in problem.points if point.cell.algorithm == algorithm]
        sizes = {name: len({cell.labels.get(name) for cell in cells} - {None}) for name in problem.axes}
        used = {*problem.featured, *problem.featured_of_algorithm[algorithm]}
        names = [name for name in (*parameters, size) if name in used and sizes[name] > 1][:2]
        if len(names) < 2 or (names[1] == size and (sizes[names[0]] < 6 or sizes[size] < 3)):
            continue
        points = [
            point
            for point in problem.select(names)
            if point.cell.algorithm == algorithm and point.cell.labels.keys() >= set(names)
        ]
        if len(points) > 3 and any(point.finished for point in points):
            yield figure_of(
                study,
                f"{problem.name} {algorithm} {' '.join(names)}",
                kind="heatmap",
                x=names[0],
                y="runtime",
                lines=names[1],
                relative=names[1] == size or None,
                where=where_of(study, points),
            )
