"""What follows the overview: for each problem, its variants, its distributions and its curves."""

from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.analysis.bounds import refutes_tail
from pipeline.analysis.tails import SHOWN_SHARE
from pipeline.messages import count
from pipeline.report.blocks import Block, Figure, Section, Table
from pipeline.report.formatting import brief, evenly_spaced, number, settings
from pipeline.report.plots.charts import chart_of, figure_of, with_yaml
from pipeline.report.plots.progress import EcdfChart, ProgressUnit
from pipeline.report.plots.selection import lines_of, where_of
from pipeline.report.problem_cells import Labels, ProblemCells, Series
from pipeline.report.sections import fits, tables
from pipeline.report.sections.overview import (
    FEW_SCALED_SERIES,
    FEW_SERIES,
    MOST_SERIES,
    bounds_key,
    statistic_figure,
)
from pipeline.report.study import MOST_RUNS, Study

_MOST_LAWS = 5
"""Beside more series than these, the curves of theory would crowd the figure."""


def details(study: Study, problem: ProblemCells, most_variants: int) -> Section:
    """Paragraphs first, then figures, then tables. Curves are drawn for up to `most_variants`."""
    blocks: list[Block] = []
    variants = problem.variants(most_variants)
    for variant in variants:
        with study.guard(f"A set of curves for {problem.name}"):
            blocks += _curves(study, problem, _with_size(problem, variant))
    if problem.size in problem.axes:
        with study.guard(f"A figure of runtimes for {problem.name}"):
            blocks += [*_other_settings(study, problem), *_all_results(study, problem)]
    with study.guard(f"The table of best rates for {problem.name}"):
        blocks.append(fits.best_rates(study, problem))
    with study.guard(f"The table of comparisons for {problem.name}"):
        blocks.append(tables.comparisons(study, problem))
    if (total := len(problem.variants(len(problem.points)))) > len(variants):
        blocks.append(
            f"Curves are drawn for {len(variants)} of the {total:,} variants of {problem.display_name}."
        )
    blocks.sort(key=lambda block: (isinstance(block, Table), isinstance(block, Figure)))
    return Section(f"{problem.display_name} in detail", blocks)


def _with_size(problem: ProblemCells, variant: Labels) -> Labels:
    """The variant at the featured size, or else at its largest."""
    if problem.select(problem.algorithm_axes, variant):
        return variant
    points = problem.select(problem.axes.keys() - variant, variant)
    return problem.labels(max(points, key=lambda point: point.cell.n).cell, problem.problem_axes)


def curve_keys(study: Study, all_series: Sequence[Series]) -> dict[str, Any]:
    """For a figure with a curve for each of these series, which have one cell each."""
    points = [series.points[0] for series in all_series]
    return {"lines": lines_of(points), "where": where_of(study, points)}


def _curves(study: Study, problem: ProblemCells, held: Labels) -> Iterator[Block]:
    all_series = problem.series_to_show(FEW_SERIES, held=held)[:MOST_SERIES]
    name, where = " ".join([problem.name, *settings(held)]), problem.description(held=held)
    traces = [study.traces(series.points[0].sample) for series in all_series]
    traced = [series for series, each in zip(all_series, traces, strict=True) if each]
    unit = ProgressUnit(list(filter(None, traces))) if traced else None
    blocks = list(_progress(study, traced, unit, name)) if unit else []
    if solving := [series for series in all_series if series.points[0].measured.solved]:
        keys, bounds = curve_keys(study, solving), _with_theory(solving)
        distribution = figure_of(study, f"{name} distribution", kind="distribution", **keys, bounds=bounds)
        # With real values the regret says more, and with several objectives the progress on the front.
        blocks.insert(1 if (unit and unit.is_regret) or problem.terms.has_front else 0, distribution)
    yield from blocks
    if untraced := len(all_series) - len(traced):
        yield f"No progress curves for {count(untraced, 'cell')} without traces on {where}."
    if any(series.points[0].measured.runs > MOST_RUNS for series in traced):
        yield f"Progress curves on {where} use the first {MOST_RUNS:,} runs of each cell."
    yield from _tails(study, all_series, name, where)


def _with_theory(all_series: Sequence[Series]) -> bool | None:
    return bounds_key(all_series) if len(all_series) <= _MOST_LAWS else None


def _tails(study: Study, all_series: list[Series], name: str, where: str) -> Iterator[Table]:
    by_cell = {tail.cell: tail for tail in study.bounds.tails}
    rows: list[tables.Entries] = [
        {
            "algorithm": series.label,
            "evaluations": number(tail.time),
            "longer runs": f"{tail.longer:,} of {tail.runs:,}",
            "verdict": "violated" if refutes_tail(tail, study.bounds) else "not refuted",
        }
        for series in all_series
        if (tail := by_cell.get(series.points[0].sample.id))
    ]
    if rows:
        caption = (
            f"Witt's tail bound on {where}: a run takes more than these evaluations with a probability of at "
            f"most {SHOWN_SHARE:.0%}."
        )
        yield tables.table(f"{name} tail bound", caption, rows)


def _progress(study: Study, all_series: list[Series], unit: ProgressUnit, name: str) -> Iterator[Block]:
    keys, bounds = curve_keys(study, all_series), _with_theory(all_series)
    subject = "regret" if unit.is_regret else "covered" if unit.is_share else "fixed budget"
    yield figure_of(study, f"{name} {subject}", kind="fixed_budget", **keys, bounds=bounds)
    yield figure_of(study, f"{name} fixed target", kind="fixed_target", **keys, bounds=bounds)
    chart = chart_of(study, keys := {"kind": "ecdf"} | keys)
    assert isinstance(chart, EcdfChart)
    yield with_yaml(chart, f"{name} ecdf", keys)
    yield _areas(chart, all_series, name)


def _areas(chart: EcdfChart, all_series: list[Series], name: str) -> Table:
    curves = {line.points[0].sample.id: curve for line, curve in chart.ecdfs.items()}
    rows: list[tables.Entries] = [
        {
            "algorithm": series.label,
            "logarithmic": f"{curve['area']:.4f}",
            "linear": f"{curve['linear_area']:.4f}",
        }
        for series in all_series
        if (curve := curves.get(series.points[0].sample.id))
    ]
    end = brief(max(float(curve["area_end"]) for curve in chart.ecdfs.values()))
    caption = f"Area under the ECDF over targets{chart.on_what}, from 1 to {end} evaluations; 1 is ideal."
    return tables.table(f"{name} area", caption, rows)


def _other_settings(study: Study, problem: ProblemCells) -> Iterator[Figure]:
    """A figure for each algorithm, if the overview shows only its featured settings."""
    size = problem.size
    all_series = problem.series(problem.select([size, *problem.algorithm_axes]), size)
    few = FEW_SCALED_SERIES if fits.most_common_law(study, problem) else FEW_SERIES
    if len(problem.series_to_show(few, size)) >= len(all_series):
        return
    for algorithm in problem.algorithms[:3]:
        variants = [
            series for series in all_series if series.algorithm == algorithm and len(series.points) > 1
        ]
        if len(variants) > 1:
            shown = evenly_spaced(variants, 5)
            figure = statistic_figure(
                study, problem, f"{algorithm} runtime", shown, size, bounds=bounds_key(shown)
            )
            if len(shown) < len(variants):
                figure.caption += f" Shown are {len(shown)} of its {len(variants):,} settings."
            yield figure


def _all_results(study: Study, problem: ProblemCells) -> Iterator[Figure]:
    """The series with the most results, if it has more than the overview shows, at up to three sizes."""
    candidates = [
        series
        for series in problem.series_to_show(0, problem.size)
        if len(series.points) > 2
        and len({each.key for point in series.points for each in point.results_in_unit}) > 2
    ]
    if not candidates:
        return
    series = max(candidates, key=lambda series: len(series.points[-1].results))
    conjectured = any(result.conjectured for point in series.points for result in point.results_in_unit)
    name = f"{problem.name} {series.algorithm} {'formulas' if conjectured else 'theory'}"
    points = evenly_spaced([point for point in series.points if point.results_in_unit], 3)
    yield figure_of(study, name, kind="formulas", lines=problem.size, where=where_of(study, points))
