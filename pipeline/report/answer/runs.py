"""How the runs ended, and how much they can tell."""

import math
from collections.abc import Iterator

import numpy as np

from pipeline.analysis.bounds import RARE_LONG_RUNS
from pipeline.analysis.cells import Sample
from pipeline.analysis.growth import LEAST_RUNS
from pipeline.messages import count
from pipeline.report.answer.phrases import MOST_PER_TOPIC, estimate, task, with_settings
from pipeline.report.blocks import Finding
from pipeline.report.formatting import brief, listed, number
from pipeline.report.points import Point, distinct
from pipeline.report.study import Study
from pipeline.report.terms import best_name
from rsh.recording.rows import Status

_WIDE = 0.25
"""A mean says little if its interval reaches further from it than this share."""
_NOTABLE = 0.1
"""The answer mentions such means if this share of the cells has them."""


def lone_runtimes(study: Study) -> Iterator[Finding]:
    """Where a problem has nothing to compare, the runtime itself is the answer."""
    if len(study.problems) > MOST_PER_TOPIC:
        return
    for problem in study.problems:
        if len(points := distinct(problem.select(problem.algorithm_axes))) == 1:
            cell = points[0].cell
            subject = f"On {task(problem, cell)}, {with_settings(problem, cell)}"
            yield Finding("Result", f"{subject} {_runtime(points[0])}.")


def _runtime(point: Point) -> str:
    row = point.measured
    if point.finished and row.runs == 1:
        return f"needed {brief(row.mean)} evaluations in its one run"
    if point.finished:
        return f"needs a mean of {estimate(row.mean, row.ci_low, row.ci_high, ' evaluations', 4)}"
    text = f"solved {row.solved:,} of {count(row.runs, 'run')}"
    if row.solved:
        return f"{text}, and spent {number(row.ert)} evaluations for each success"
    if not math.isfinite(point.mean_best):
        return text
    return f"{text}; its {best_name(point.sample)} came to {number(point.mean_best)} on average"


def endings(study: Study) -> Iterator[Finding]:
    """Whether all runs finished, and under what budget."""
    if not study.samples:
        return
    runs = sum(len(sample.run) for sample in study.samples)
    unfinished = [sample for sample in study.samples if sample.solved < len(sample.run)]
    goals = {problem.terms.reached for problem in study.problems}
    reached = goals.pop() if len(goals) == 1 else "reached their goal"
    cells = count(len(study.samples), "cell")
    so_far = " so far" if any(sample.pending for sample in study.requested) else ""
    if not unfinished:
        subject = f"All {runs:,} runs{so_far} in {cells}" if runs > 1 else f"The one run{so_far}"
        budget = _budget(study, study.samples)
        yield Finding("Runs", f"{subject} {reached}{f', with {budget}' if budget else ''}.")
        return
    solved = sum(sample.solved for sample in study.samples)
    outcomes = listed([f"{solved:,} {reached}" if solved else f"none {reached}", *_unsolved(study)])
    text = f"Of {count(runs, 'run')}{so_far} in {cells}, {outcomes}."
    if (budget := _budget(study, study.samples)) and not any(_ending_as(study, Status.BUDGET)):
        text += f" They had {budget}."
    if goalless := sum(not sample.has_goal for sample in unfinished):
        text += f" In {count(goalless, 'cell')} no run can count as solved, since the optimum is unknown."
    if cut_short := [sample.cell for sample in unfinished if sample.has_goal]:
        text += f" The mean is only a lower estimate in {study.which_cells(cut_short)}."
    yield Finding("Runs", text)


def _ending_as(study: Study, status: Status) -> list[int]:
    """For each cell, how many unsolved runs have this status."""
    return [
        int(np.count_nonzero((sample.status == status) & (sample.runtime == math.inf)))
        for sample in study.samples
    ]


def _unsolved(study: Study) -> Iterator[str]:
    if sum(cut_off := _ending_as(study, Status.BUDGET)):
        budget = _budget(study, [sample for sample, runs in zip(study.samples, cut_off, strict=True) if runs])
        yield f"{sum(cut_off):,} used up {budget}" if budget else f"{sum(cut_off):,} were cut off"
    if stopped := sum(_ending_as(study, Status.STOPPED)):
        yield f"{stopped:,} stopped short"
    if failed := sum(_ending_as(study, Status.FAILED)):
        yield f"{failed:,} failed"


def _budget(study: Study, samples: list[Sample]) -> str:
    """It is empty for imported runs, whose files state none."""
    if study.ds.attrs["engine"] == "imported":
        return ""
    least, most = min(sample.budget for sample in samples), max(sample.budget for sample in samples)
    if least == math.inf:
        return "no limit on the evaluations"
    if least == most:
        return f"a budget of {brief(least)} evaluations"
    upwards = "or more" if most == math.inf else f"to {brief(most)}"
    return f"budgets of {brief(least)} {upwards} evaluations"


def too_few_runs(study: Study) -> Iterator[Finding]:
    """Where the runs are too few for their means to say much."""
    points = distinct(study.points)

    def among(size: int) -> str:
        if size < len(points):
            return f"In {size:,} of {len(points):,} cells"
        return "In every cell" if size > 1 else "In the one cell"

    if few := [point.measured.runs for point in points if point.measured.runs < LEAST_RUNS]:
        runs = "there is only 1 run" if max(few) == 1 else f"there are at most {max(few)} runs"
        yield Finding("Too few runs", f"{among(len(few))} {runs}, too few to tell much.")
    elif (wide := sum(point.finished and _is_wide(point) for point in points)) > _NOTABLE * len(points):
        text = f"{among(wide)} the runs are too few to give the mean to within {_WIDE:.0%}."
        yield Finding("Too few runs", text)
    if misleading := sum(remark.remark == RARE_LONG_RUNS for remark in study.bounds.remarks):
        text = f"{among(misleading)} the mean is far below the exact expectation, which rare long runs make."
        yield Finding("Too few runs", text)


def _is_wide(point: Point) -> bool:
    row = point.measured
    return max(row.ci_high - row.mean, row.mean - row.ci_low) > _WIDE * row.mean
