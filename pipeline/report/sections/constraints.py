"""The report's part on problems with constraints: who finds a feasible point, and who a good one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from pipeline.analysis.cells import Sample
from pipeline.analysis.quantiles import quantiles
from pipeline.messages import count
from pipeline.report.blocks import Block, Finding, Section, Table
from pipeline.report.formatting import brief, listed, number
from pipeline.report.settings import own_labels, task_settings
from pipeline.report.study import Study
from rsh.recording.rows import Status

MOST_CELLS = 200


def sections(study: Study) -> Iterator[Section]:
    """Nothing unless some cells have constraints that their objective returns."""
    found = [sample for sample in study.samples if _has_constraints(study, sample)]
    if not found:
        return
    found.sort(key=lambda sample: _problem(study, sample))
    rows = [
        [_problem(study, each), _series(study, each), *_entries(study, each)] for each in found[:MOST_CELLS]
    ]
    header = ["problem", "algorithm", "feasible", "first after", "solved", "runtime", "best", "optimum"]
    caption = (
        "How many runs found a feasible point, and after how many evaluations; how many were solved, and "
        "after how many; and the best feasible value. Times and values are medians over all runs."
    )
    blocks: list[Block] = [
        *_who_solves(study, found),
        _who_is_feasible(study, found),
        "Only points that meet every constraint count for runtimes, best values and curves. A run that found "
        "none has an infinite best value, and no best point.",
        Table("constraints", caption, header, rows, "llrrrrrr", labels=2),
        f"The table shows {MOST_CELLS} of {len(found):,} cells." if len(found) > MOST_CELLS else "",
    ]
    yield Section("Constraints", blocks, opens=len(found) == len(study.samples))


def _has_constraints(study: Study, sample: Sample) -> bool:
    """A run that failed before it began has no such note, so one with an evaluation is asked."""
    runs = sample.run[sample.evaluations > 0][:1]
    return bool(len(runs)) and "constraints" in study.record.rows(sample.id, runs, "note")["note_name"]


def _problem(study: Study, sample: Sample) -> str:
    cell = sample.cell
    task = {name: label for name, label in cell.labels.items() if name in task_settings(cell)}
    return ", ".join([study.names.problem(cell.problem), *study.names.settings(task)])


def _series(study: Study, sample: Sample) -> str:
    return study.names.series(sample.cell.algorithm, own_labels(sample.cell))


def _is_feasible(sample: Sample) -> np.ndarray:
    return sample.sign * sample.best > -math.inf


def _median_time(times: np.ndarray, sample: Sample) -> str:
    median = float(np.median(times))
    limit = float(np.median(np.minimum(times, sample.evaluations)))
    return brief(median) if median < math.inf else f"> {brief(limit)}"


def _first_feasible(study: Study, sample: Sample) -> str:
    """A trace begins with the first feasible point."""
    traces = study.record.rows(sample.id, sample.run, "trace").split("trace_evaluations")
    times = np.array([trace[0] if len(trace) else math.inf for trace in traces])
    is_traced = np.array_equal(times < math.inf, _is_feasible(sample))
    return _median_time(times, sample) if is_traced else "–"


def _entries(study: Study, sample: Sample) -> list[str]:
    runs, is_feasible = len(sample.run), _is_feasible(sample)
    best = sample.sign * quantiles(np.where(is_feasible, sample.sign * sample.best, -math.inf), [0.5])[0]
    return [
        f"{is_feasible.sum()} of {runs}",
        _first_feasible(study, sample),
        *(
            [f"{sample.solved} of {runs}", _median_time(sample.runtime, sample)]
            if sample.has_goal
            else ["–", "–"]
        ),
        number(best, 5) if math.isfinite(best) else "none",
        number(sample.optimum, 5),
    ]


def _by_series(study: Study, found: Iterable[Sample]) -> dict[str, list[Sample]]:
    groups = defaultdict(list)
    for sample in found:
        groups[_series(study, sample)].append(sample)
    return groups


def _runs(group: list[Sample]) -> int:
    return sum(len(sample.run) for sample in group)


def _who_solves(study: Study, found: list[Sample]) -> Iterator[Finding]:
    """Runs that have neither an optimum nor a target to reach are left out."""
    groups = _by_series(study, (sample for sample in found if sample.has_goal))
    solved = {name: sum(sample.solved for sample in group) for name, group in groups.items()}
    if not any(solved.values()):
        return
    first, *others = sorted(groups, key=lambda name: -solved[name] / _runs(groups[name]))
    problems = count(len({sample.cell.problem for sample in groups[first]}), "problem")
    text = f"On {problems} with costly constraints, {first} solved {solved[first]:,} of "
    text += count(_runs(groups[first]), "run")
    if others:
        rivals = (f"{name} ({solved[name]:,} of {_runs(groups[name]):,})" for name in others)
        text += f", against {listed(rivals, 4)}"
    medians = [
        f"{brief(median)} on {_problem(study, sample)}"
        for sample in groups[first]
        if (median := float(np.median(sample.runtime))) < math.inf
    ]
    needs = f" The median runtime of {first} is {listed(medians)}." if medians else ""
    yield Finding("Constraints", f"{text}.{needs}")


def _who_is_feasible(study: Study, found: list[Sample]) -> Finding:
    parts = [
        f"{lacking:,} of {count(_runs(group), 'run')} of {name}"
        for name, group in _by_series(study, found).items()
        if (lacking := sum(map(_without_feasible_point, group)))
    ]
    return Finding(
        "Feasibility",
        f"No feasible point was found in {listed(parts)}."
        if parts
        else "Every run that did not fail found a feasible point.",
    )


def _without_feasible_point(sample: Sample) -> int:
    return int((~_is_feasible(sample) & (sample.status != Status.FAILED)).sum())
