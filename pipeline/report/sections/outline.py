"""The report from top to bottom, and what has to be left out of it."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from pipeline.messages import count
from pipeline.report.blocks import Code, Figure, Section
from pipeline.report.formatting import listed, natural, settings
from pipeline.report.problem_cells import ProblemCells
from pipeline.report.sections import tables, verdicts
from pipeline.report.sections.details import details
from pipeline.report.sections.explorer import explorer
from pipeline.report.sections.overview import MOST_SERIES, overview
from pipeline.report.sections.own_figures import own_figures
from pipeline.report.sections.special import special_sections
from pipeline.report.study import MOST_PAIRS, Study
from pipeline.report.terms import is_true_under_noise
from pipeline.store.attributes import commands as stored_commands
from pipeline.store.attributes import remarks, seeds

MOST_PROBLEMS, MOST_FIGURES, MOST_COMMANDS = 30, 60, 20
_ENGINES = {
    "steps": "Every evaluation was simulated{} (engine=steps).",
    "events": "Only the moves were simulated{}, exactly in distribution (engine=events).",
}


def outline(study: Study) -> Section:
    """Without the answer, since that also names the figures that fail to be drawn."""
    problems = sorted(
        study.problems, key=lambda problem: not any(point.has_alarm for point in problem.points)
    )
    # The user's figures come first, and so have the first claim on the budget for theory.
    own, overviews, in_detail = own_figures(study), [], []
    for problem in problems[:MOST_PROBLEMS]:
        detail = details(study, problem, _variants_with_curves(problem, len(problems)))
        spare_figure = next((block for block in detail.blocks if isinstance(block, Figure)), None)
        overviews.append(overview(study, problem, spare_figure))
        detail.remove(overviews[-1].blocks)
        in_detail.append(detail)
    special = special_sections(study, problems[:MOST_PROBLEMS])
    opening = [section for kind in special for section in kind if section.opens]
    special = [[section for section in kind if not section.opens] for kind in special]
    surplus = _surplus_figures([opening, overviews, *special, in_detail])
    explore, all_cells = Section("Explore"), Section("All cells")
    with study.guard("The interactive plot"):
        explore.blocks.append(explorer(study))
    with study.guard("A table of all cells"):
        all_cells.blocks.append(tables.all_cells(study))
        all_cells.blocks.append(verdicts.by_cell(study))

    report = Section(_title(study))
    report.blocks = [
        *tables.runtime_notes(study),
        *remarks(study.ds),
        own,
        *opening,
        *overviews,
        explore,
        *itertools.chain(*special),
        *in_detail,
        all_cells,
        Section("What is left out", list(_omissions(study, len(surplus)))),
        Section("How to read this", [*_method(study), verdicts.conditions(study)]),
        Section("To reproduce", list(_commands(study))),
    ]
    report.remove(surplus)
    return report


def _variants_with_curves(problem: ProblemCells, problems: int) -> int:
    """Up to six if the problem has many of its own, as a suite has; two if noise, start or target vary."""
    own_axes = [name for name in problem.problem_axes if name not in (problem.size, *problem.conditions)]
    if len(problem.grouped(problem.points, own_axes)) > 3:
        return max(1, 6 // problems)
    return 2 if problem.conditions & problem.axes.keys() else 1


def _title(study: Study) -> str:
    algorithms = list(map(study.names.algorithm, study.algorithms))
    problems = list(map(study.names.problem, study.ds["problem"].values.ravel().tolist()))
    return f"{_names_or_count(algorithms, 'algorithm')} on {_names_or_count(problems, 'problem')}"


def _names_or_count(names: list[str], noun: str) -> str:
    return listed(sorted(names, key=natural)) if len(names) <= 4 else count(len(names), noun)


def _surplus_figures(tiers: list[list[Section]]) -> list[Figure]:
    """Those beyond `MOST_FIGURES`. Earlier tiers come first, and within a tier each section's first."""
    ranked = [
        ((tier, position), figure)
        for tier, sections in enumerate(tiers)
        for section in sections
        for position, figure in enumerate(block for block in section.walk() if isinstance(block, Figure))
    ]
    ranked.sort(key=lambda entry: entry[0])
    return [figure for _, figure in ranked[MOST_FIGURES:]]


def _omissions(study: Study, figures: int) -> Iterator[str]:
    reasons = Counter(np.ravel(study.ds["reason"].values).tolist())
    del reasons[""]
    for reason, size in reasons.most_common(8):
        yield f"Not applicable, at {count(size, 'combination')} of the settings: {reason}"
    if len(reasons) > 8:
        yield f"The dataset's variable reason has {count(len(reasons) - 8, 'further reason')}."
    if len(study.problems) > MOST_PROBLEMS:
        yield f"Only {MOST_PROBLEMS} of {len(study.problems):,} problems are shown. The CSV files have all."
    if len(study.algorithms) > MOST_SERIES:
        yield f"A figure shows at most {MOST_SERIES} of the {len(study.algorithms):,} algorithms."
    if figures:
        yield f"Not drawn: {count(figures, 'figure')} beyond the first {MOST_FIGURES}."
    if study.too_many_pairs:
        yield f"Algorithms are not compared, since there are over {MOST_PAIRS:,} pairs of cells."
    if any(problem.axes for problem in study.problems):
        has_conditions = any(problem.conditions for problem in study.problems)
        same_task = " Its algorithms share their noise, start and target." if has_conditions else ""
        yield (
            "A figure holds fixed what it does not vary, as its caption and legend say: the largest size at "
            "which the most algorithms succeed, the rate 1/n if it was tried, and otherwise an algorithm's "
            f"best settings there.{same_task} Tables that say so show only some rows; the CSV files in this "
            "folder and in tables/ have all. For other slices, pipeline.analysis takes any selection of "
            "runs.zarr."
        )


def _method(study: Study) -> Iterator[str]:
    has_target = any(problem.terms.some_target for problem in study.problems)
    with_target = "; with a target, the first at least as good as that" if has_target else ""
    yield (
        "The runtime is the number of evaluations up to and including the first optimal one; on a box of "
        f"real numbers, the first within the tolerance{with_target}. A run that ended without it counts with "
        "the evaluations it spent, which makes the mean a lower estimate (≥). The ERT is all evaluations "
        "spent over the number of successes. Intervals of means have 95% confidence and are corrected for "
        "skewness. They cannot allow for rare long runs that the sample lacks."
    )
    if any(problem.terms.has_front for problem in study.problems):
        yield (
            "With several objectives, the runtime ends when a population, at the start or after a selection, "
            "holds every vector of the Pareto front. The best value is the most of them held at once, or, if "
            "the front is unknown, the largest hypervolume from the problem's reference point."
        )
    if any(map(is_true_under_noise, study.samples)):
        yield (
            "Under noise an algorithm sees noisy values. Runtimes, best values and curves are about the true "
            "values of the points that it evaluated, whether or not it kept them. Every sample counts as an "
            "evaluation, and so does every new evaluation of a parent."
        )
    if any(not math.isnan(row.generations) for row in study.summary.values()):
        yield "A run's generations are those that it began after the initial one."
    if study.bounds.rows:
        yield (
            "A formula is violated if the runs contradict it at the 1% level, after Holm's correction over "
            "the whole report. It is doubtful if only a test that rests on an approximation says so. "
            "Otherwise it is consistent, or inconclusive if unfinished runs could have changed that; a mean "
            "above an upper bound may be chance. An asymptotic formula is only a reference. bounds.csv names "
            "the test for each verdict."
        )


def _engines(study: Study) -> Iterator[str]:
    cells = {engine: [each.cell for each in study.samples if each.engine == engine] for engine in _ENGINES}
    is_mixed = all(cells.values())
    for engine, sentence in _ENGINES.items():
        if cells[engine]:
            yield sentence.format(f" in {study.which_cells(cells[engine])}" if is_mixed else "")
    if is_mixed:
        yield "summary.csv has the engine of each cell."


def _commands(study: Study) -> Iterator[str]:
    attributes, commands = study.ds.attrs, stored_commands(study.ds)
    lines = list(dict.fromkeys(entry["command"] for entry in commands))
    if len(lines) > MOST_COMMANDS:
        yield f"The last {MOST_COMMANDS} of {len(lines):,} commands; the dataset's attributes have all."
    yield Code("\n".join(lines[-MOST_COMMANDS:]))
    is_imported = attributes["engine"] == "imported"
    names = ("tolerance",) if is_imported else ("until", "tolerance")
    yield f"All runs have {listed(settings({name: attributes[name] for name in names}))}."
    if not is_imported:
        used = list(map(str, seeds(study.ds)))
        yield f"The {'seed is' if len(used) == 1 else 'seeds are'} {listed(used, MOST_COMMANDS)}."
    yield " ".join(_engines(study))
    first_use = {tuple(entry["versions"].items()): entry["started"] for entry in reversed(commands)}
    for versions, started in sorted(first_use.items(), key=lambda item: item[1])[-MOST_COMMANDS:]:
        yield f"From {started[:16].replace('T', ' ')} UTC: {', '.join(map(' '.join, versions))}."
