"""The report's tables of runtimes and comparisons, and the pieces that all tables are built from."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pipeline.analysis import compare
from pipeline.experiment.cell import Cell
from pipeline.messages import count
from pipeline.report.blocks import Math, Table
from pipeline.report.formatting import at_least, brief, censored, evenly_spaced, listed, number, percent, span
from pipeline.report.names import DisplayNames
from pipeline.report.points import Point, distinct
from pipeline.report.problem_cells import ProblemCells
from pipeline.report.study import Study
from pipeline.report.terms import best_name

MOST_ROWS = 600
Entries = dict[str, str | Math]
"""A table's row, or some of it, by column name."""
_LEFT_ALIGNED = {
    *("algorithm", "problem", "rival", "rival's settings", "kind", "verdict"),
    *("winner", "better best value", "formula", "law", "name", "unit"),
}
_LABELS = {"algorithm", "problem", "rival", "rival's settings", "name", "formula"}
"""Together with the settings, these columns say what a row is about."""
_NAMING_ALGORITHMS = {"algorithm", "rival", "winner", "better best value"}
_WRAPPED = {"verdicts", "result", "source", "conditions", "remark", "also not rejected"}


def table(
    name: str,
    caption: str,
    rows: Sequence[Entries],
    total: int = 0,
    folded: bool = False,
    names: DisplayNames | None = None,
) -> Table:
    """`total` is the number of rows that these were chosen from. Empty columns are left out.

    With `names`, algorithms, problems and settings are shown by their display names.
    """
    columns = [column for column in _columns(rows) if any(row.get(column) for row in rows)]
    if total > len(rows):
        caption += f" Shown are {len(rows):,} of {count(total, 'row')}."
    entries = [[_shown(names, column, row.get(column, "")) for column in columns] for row in rows]
    header = [
        names.setting(each.strip()) if names and _is_setting(each) else each.strip() for each in columns
    ]
    labels = list(itertools.takewhile(lambda column: column in _LABELS or _is_setting(column), columns))
    return Table(
        name, caption, header, entries, "".join(map(_alignment, columns)), folded, max(len(labels), 1)
    )


def _is_setting(column: str) -> bool:
    """See `setting_columns`."""
    return column.endswith(" ")


def _shown(names: DisplayNames | None, column: str, entry: str | Math) -> str | Math:
    if names is None or not entry or isinstance(entry, Math):
        return entry
    if column in _NAMING_ALGORITHMS:
        return names.algorithm(entry)
    if column == "problem":
        return names.problem(entry)
    return names.value(entry) if _is_setting(column) else entry


def _columns(rows: Sequence[Entries]) -> list[str]:
    """Those of all rows. One that only some rows have stands right after its neighbour in those rows."""
    columns: list[str] = []
    for names in dict.fromkeys(tuple(row) for row in rows):
        position = 0
        for name in names:
            if name not in columns:
                columns.insert(position, name)
            position = columns.index(name) + 1
    return columns


def _alignment(column: str) -> str:
    if column in _WRAPPED:
        return "p"
    return "l" if column in _LEFT_ALIGNED else "r"


def setting_columns(labels: dict[str, str]) -> Entries:
    """A trailing space, which is not shown, keeps a setting apart from a column of ours of the same name."""
    return {f"{name} ": label for name, label in labels.items()}


def cell_columns(cell: Cell, names: Sequence[str] | None = None) -> Entries:
    """The algorithm and these settings; by default the problem and all settings too."""
    labels = {"n": str(cell.n)} | {name: label for name, label in cell.labels.items() if name != "n"}
    if names is None:
        return {"algorithm": cell.algorithm, "problem": cell.problem, **setting_columns(labels)}
    chosen = {name: label for name, label in labels.items() if name in names}
    return {"algorithm": cell.algorithm, **setting_columns(chosen)}


def mean(point: Point) -> str:
    return at_least(number(point.measured.mean_at_least), not point.finished)


def median(point: Point) -> str:
    if point.measured.median < math.inf:
        return number(point.measured.median)
    return censored(point.sample.median_at_least, point.sample.budget)


def success_columns(point: Point) -> Entries:
    measured, failed = point.measured, point.sample.failed
    return {
        "solved": percent(measured.solved, measured.runs),
        "ERT": number(measured.ert),
        "failed": f"{failed:,}" if failed else "",
    }


def best_value_column(point: Point) -> Entries:
    sample = point.sample
    if sample.measure != "covered":
        # A run that found no feasible point has an infinite best value.
        return {
            f"mean {best_name(sample)}": brief(point.mean_best) if math.isfinite(point.mean_best) else "–"
        }
    shares = sample.best / sample.optima
    shares = shares[~np.isnan(shares)]  # A run may fail before its first population.
    return {"front covered": percent(shares.sum(), len(shares)) if len(shares) else "–"}


def generations_column(point: Point) -> Entries:
    generations = point.measured.generations_at_least
    return {
        "mean generations": ""
        if math.isnan(generations)
        else at_least(number(generations), not point.finished)
    }


def runtime_notes(study: Study, with_remarks: bool = False) -> list[str]:
    """`ProblemCells.runtime_note` for a table over all problems."""
    concerned = defaultdict(list)
    for problem in study.problems:
        for clause in [*problem.terms.clauses, *(problem.terms.remarks() if with_remarks else ())]:
            concerned[clause].append(problem.display_name)
    notes = [f"On {listed(names)}, {clause}." for clause, names in concerned.items()]
    return [*_tolerance_note(study), *notes]


def _tolerance_note(study: Study) -> list[str]:
    boxes = [problem for problem in study.problems if problem.tolerance is not None]
    if not boxes:
        return []
    return [
        f"On {listed(problem.display_name for problem in boxes)}, runtime means reaching the tolerance: "
        f"a relative error of at most {boxes[0].tolerance:g} (absolute where the optimum is 0)."
    ]


def runtimes(problem: ProblemCells, points: list[Point]) -> Table:
    caption = f"Runtime on {problem.description()}, in evaluations.{problem.runtime_note}"
    rows = _runtime_rows(evenly_spaced(points, 30), problem.algorithm_axes)
    return table(f"{problem.name} runtime", caption, rows, len(points), names=problem.names)


def all_cells(study: Study) -> Table:
    points = distinct(study.points)
    caption = "The runtime of every cell, in evaluations; summary.csv has all in full precision."
    rows = _runtime_rows(evenly_spaced(points, MOST_ROWS), None)
    caption = " ".join([caption, *runtime_notes(study)])
    return table("summary", caption, rows, len(points), folded=True, names=study.names)


def _runtime_rows(points: list[Point], names: Sequence[str] | None) -> list[Entries]:
    some_unfinished = not all(point.finished for point in points)
    rows = []
    for point in points:
        measured = point.measured
        row = cell_columns(point.cell, names) | {"runs": f"{measured.runs:,}", "mean": mean(point)}
        row |= {"95% interval": span(measured.ci_low, measured.ci_high), "median": median(point)}
        row |= generations_column(point)
        if some_unfinished:
            row |= success_columns(point) | best_value_column(point)
        rows.append(row)
    return rows


def comparisons(study: Study, problem: ProblemCells) -> Table:
    """If there are many, only those at the problem's featured settings."""
    tested = zip(study.pairs, study.comparisons, strict=True)
    on_problem = [(pair, test) for pair, test in tested if pair.cell.problem == problem.name]
    shown = on_problem
    if len(shown) > 20:
        featured = [
            each for each in shown if problem.labels(each[0].cell, problem.problem_axes) == problem.featured
        ]
        shown = evenly_spaced(featured or shown, 70)
    rows = [_pair_columns(problem, pair) | _comparison_columns(pair, test) for pair, test in shown]
    caption = (
        f"Algorithms on {problem.title}, pair by pair. The speed-up is the rival's ERT over the algorithm's, "
        f"and the chance to be faster is Vargha and Delaney's A. A winner needs p ≤ {compare.LEVEL} in the "
        "Mann–Whitney test."
    )
    if any("better best value" in row for row in rows):
        measure = f" ({best_name(problem.points[0].sample)})" if problem.terms.has_front else ""
        caption += (
            f" Where runs are unsolved, the same test compares the best values{measure}. "
            "A better best value need not mean a shorter runtime."
        )
    caption += problem.runtime_note
    return table(
        f"{problem.name} comparisons",
        caption,
        rows,
        len(on_problem),
        folded=len(rows) > 20,
        names=study.names,
    )


def _pair_columns(problem: ProblemCells, pair: compare.Pair) -> Entries:
    return cell_columns(pair.cell, list(problem.axes)) | {
        "rival": pair.second.cell.algorithm,
        "rival's settings": ", ".join(problem.names.settings(dict(pair.rival_labels))),
    }


def _comparison_columns(pair: compare.Pair, test: compare.Comparison) -> Entries:
    if test.remark:
        return {"remark": test.remark}
    row: Entries = {}
    if test.any_success:
        row |= {
            "speed-up": number(test.speedup, 3),
            "95% interval": span(test.speedup_low, test.speedup_high, 3),
            "chance to be faster": f"{test.effect:.2f}",
            "p (Holm)": _p_value(test.p_adjusted),
            "winner": test.winner or "neither",
        }
    elif pair.first.solved or pair.second.solved:
        row["winner"] = "none: no success within the lower budget"
    else:
        row["winner"] = "none: no success"
    if not math.isnan(test.best_p_adjusted):
        row["better best value"] = test.better_best_value or "neither"
        row["p (best value)"] = _p_value(test.best_p_adjusted)
    return row


def _p_value(p: float) -> str:
    return "< 10⁻⁶" if p < 1e-6 else number(p, 2)
