"""What is estimated from several cells together: growth laws and the best mutation rate."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from pipeline.analysis.growth import GrowthRow, in_terms_of
from pipeline.analysis.growth_fit import TERMS
from pipeline.experiment.cell import Cell
from pipeline.report.blocks import Math, Table
from pipeline.report.formatting import evenly_spaced, listed, number, span
from pipeline.report.problem_cells import ProblemCells
from pipeline.report.sections.tables import Entries, cell_columns, setting_columns, table
from pipeline.report.study import Study
from pipeline.report.typesetting import symbol


def laws_by_series(study: Study, problem: ProblemCells) -> list[tuple[Cell, list[GrowthRow]]]:
    """A cell of each series, and the series' laws with the most probable first."""
    by_series: dict[int, tuple[Cell, list[GrowthRow]]] = {}
    for cell, law in study.growth:
        if cell.problem == problem.name:
            by_series.setdefault(law.series, (cell, []))[1].append(law)
    return list(by_series.values())


def most_common_law(study: Study, problem: ProblemCells) -> str:
    """The polynomial law that is listed first for most series of the problem, if there is one."""
    first_laws = Counter(laws[0].law for _, laws in reversed(laws_by_series(study, problem)))
    law = max(first_laws, key=first_laws.__getitem__, default="")
    sizes = (int(point.cell.problem_parameters[problem.size]) for point in problem.points)
    can_divide = min(sizes) > 1  # ln n is 0 at n = 1.
    return law if law in TERMS and can_divide else ""


def growth(study: Study, problem: ProblemCells) -> Iterator[str | Table]:
    """The most probable law that fits each series, or why none is given."""
    all_series = laws_by_series(study, problem)
    rows: list[Entries] = []
    without_law = defaultdict(list)
    for cell, (first, *others) in all_series:
        labels = problem.labels(cell, problem.axes)
        if not first.law:
            name, settings = study.names.algorithm(cell.algorithm), study.names.settings(labels)
            without_law[first.text].append(f"{name} ({', '.join(settings)})" if settings else name)
            continue
        rows.append(
            {
                "algorithm": cell.algorithm,
                **setting_columns(labels),
                "law": _formula(first),
                "probability": f"{first.probability:.2f}",
                "leading constant (95% interval)": _estimate(
                    first.constant, first.constant_low, first.constant_high
                ),
                "exponent (95% interval)": _estimate(first.exponent, first.exponent_low, first.exponent_high),
                "sizes": f"{first.n_min:,} to {first.n_max:,}",
                "remark": first.remark,
                "also not rejected": ", ".join(map(_alternative, others)),
            }
        )
    if rows:
        caption = (
            f"The most probable growth law of the mean runtime on {problem.title}, fitted with lower-order "
            f"terms: a is the leading constant, and k an exponent.{problem.runtime_note}"
        )
        yield table(f"{problem.name} growth", caption, evenly_spaced(rows, 16), len(rows), names=study.names)
    sizes_left_out = any(laws[0].remark for _, laws in all_series if not laws[0].law)
    note = " Sizes with unfinished or very few runs do not count." if sizes_left_out else ""
    for reason, names in without_law.items():
        whom = "" if len(names) == len(all_series) else f" for {listed(names, 4)}"
        yield f"No growth law{whom}. {reason}{note}"


def _formula(row: GrowthRow) -> Math:
    latex = row.law.replace("ln", r"\ln").replace("exp", r"\exp").replace("²", "^2")
    latex = in_terms_of(symbol(row.size), rf"a\,{latex}") if row.size.isascii() else ""
    return Math(latex, f"a {in_terms_of(row.size, row.law)}")


def _estimate(value: float, low: float, high: float) -> str:
    return "" if math.isnan(value) else f"{number(value)} ({span(low, high)})"


def _alternative(law: GrowthRow) -> str:
    name = in_terms_of(law.size, law.law).replace("^k", "ᵏ")
    return name if math.isnan(law.exponent) else f"{name} with k = {number(law.exponent, 3)}"


def best_rates(study: Study, problem: ProblemCells) -> Table:
    all_rates = [(cell, best) for cell, best in study.best_rates if cell.problem == problem.name]
    rows = []
    for cell, best in evenly_spaced(all_rates, 30):
        row = cell_columns(cell, [name for name in ("n", *problem.axes) if name != "rate"])
        row["best rate tried × n"] = number(best.best * cell.n, 3)
        row["95% interval"] = _interval_of_c(best.low, best.high, cell.n)
        row["mean there"] = number(best.mean)
        if not math.isnan(best.exact):
            row["exact best rate × n"] = {0.0: "→ 0", 1.0: "→ n"}.get(best.exact) or number(
                best.exact * cell.n
            )
            row["expectation there"] = number(best.exact_mean)
        rows.append(row | {"remark": best.remark})
    caption = f"The best mutation rate on {problem.title}, and an interval for the optimum from the runs."
    return table(f"{problem.name} best rate", caption, rows, len(all_rates), names=study.names)


def _interval_of_c(low: float, high: float, n: int) -> str:
    """The rates 0 and 1 stand for a side that the runs leave open."""
    low_c, high_c = number(low * n, 3), number(high * n, 3)
    if low > 0:
        return f"{low_c} to {high_c}" if high < 1 else f"above {low_c}"
    return f"below {high_c}" if high < 1 else "no limit"
