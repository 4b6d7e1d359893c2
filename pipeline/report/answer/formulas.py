"""How the runs compare with theory and with the user's conjectures."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pipeline.analysis.bounds import GENERATIONS, TAIL_VIOLATED, BoundRow
from pipeline.analysis.verdicts import ALARMS
from pipeline.messages import count
from pipeline.report.answer.phrases import MOST_PER_TOPIC, factors, task, value, with_settings
from pipeline.report.blocks import Finding
from pipeline.report.formatting import capitalized, listed, number, scripted
from pipeline.report.points import RELATION, Point, display_order, distinct, is_computed, main_result
from pipeline.report.problem_cells import ProblemCells
from pipeline.report.sections import verdicts
from pipeline.report.study import Study

_MOST_BOUNDS, _LONGEST_FORMULA = 2, 40
_KINDS = {"upper": "upper bound", "lower": "lower bound", "exact": "exact expectation"}


class _FormulaTest(NamedTuple):
    problem: ProblemCells
    point: Point
    result: BoundRow


def refutations(study: Study) -> Iterator[Finding]:
    """The violated formulas, and then the doubtful ones."""
    groups = [tests for tests in _by_formula(study) if _has_alarm(tests)]
    groups.sort(key=lambda tests: min(verdicts.urgency(test.result) for test in tests))
    yield from map(_refutation, groups[:MOST_PER_TOPIC])
    if others := [verdicts.name_of(tests[0].result) for tests in groups[MOST_PER_TOPIC:]]:
        yield Finding("Refuted or in doubt", f"The runs also speak against {listed(others)}.", is_alarm=True)
    if cells := [remark.about for remark in study.bounds.remarks if remark.remark == TAIL_VIOLATED]:
        text = f"Witt's tail bound is violated in {count(len(cells), 'cell')}: too many runs take too long."
        yield Finding("Refuted", text, is_alarm=True)


def conjectures(study: Study) -> Iterator[Finding]:
    """Those that the runs do not speak against."""
    groups = [tests for tests in _by_formula(study) if tests[0].result.conjectured and not _has_alarm(tests)]
    for tests in groups[:MOST_PER_TOPIC]:
        yield Finding("Conjecture", _standing_conjecture(tests))
    if others := [tests[0].result.bound for tests in groups[MOST_PER_TOPIC:]]:
        yield Finding("Conjecture", f"Nor do the runs refute {listed(others)}.")


def theory(study: Study) -> Iterator[Finding]:
    """The bounds that a reader looks for first, and the count of all verdicts."""
    main = [
        tests
        for problem in study.problems
        for algorithm in problem.algorithms
        if (tests := _of_main_result(problem, algorithm)) and not _has_alarm(tests) and _with_ratio(tests)
    ]
    main.sort(key=lambda tests: display_order(tests[0].result))
    for tests in main[:_MOST_BOUNDS]:
        yield Finding("Theory", _beside_theory(_with_ratio(tests)))
    if proven := [result for result in study.bounds.rows if not result.conjectured]:
        yield from (Finding("Theory", sentence) for sentence in verdicts.sentences(proven))


def _by_formula(study: Study) -> list[list[_FormulaTest]]:
    groups = defaultdict(list)
    for problem in study.problems:
        for point in distinct(problem.points):
            for result in point.results:
                groups[result.key, result.formula].append(_FormulaTest(problem, point, result))
    return list(groups.values())


def _of_main_result(problem: ProblemCells, algorithm: str) -> list[_FormulaTest]:
    """Every test of the proven formula that comes first for the algorithm's featured settings."""
    like = main_result(
        replace(point, results=_worth_quoting(point))
        for point in problem.select(problem.problem_axes)
        if point.cell.algorithm == algorithm
    )
    return [
        _FormulaTest(problem, point, result)
        for point in distinct(problem.points)
        if like and point.cell.algorithm == algorithm
        for result in point.results
        if (result.key, result.formula) == (like.key, like.formula)
    ]


def _worth_quoting(point: Point) -> list[BoundRow]:
    """A bound without a closed form says little beside an exact value."""
    proven = [result for result in point.results if not result.conjectured]
    if math.isnan(point.exact):
        return proven
    return [result for result in proven if result.proven_exact or not is_computed(result)]


def _has_alarm(tests: list[_FormulaTest]) -> bool:
    return any(test.result.verdict in ALARMS for test in tests)


def _with_ratio(tests: list[_FormulaTest]) -> list[_FormulaTest]:
    """Those whose mean is known, and whose formula can be divided by."""
    return [test for test in tests if not test.result.at_least and math.isfinite(test.result.ratio)]


def _name(test: _FormulaTest) -> str:
    problem, _, result = test
    if result.conjectured:
        what = "mean generations" if result.unit == GENERATIONS else "mean runtime"
        claim = f"{what} {RELATION[result.kind]} {problem.names.formula(result.formula)}"
        return f"conjecture “{result.bound}” ({claim})"
    kind = _KINDS.get(result.kind, "asymptotic formula")
    if is_computed(result):
        return f"the {kind}" if result.proven_exact else f"the {kind} from the {result.bound}"
    if len(result.formula) > _LONGEST_FORMULA:
        return f"the {kind} ({result.citation})"
    return f"the {kind} {scripted(result.formula)}"


def _refutation(tests: list[_FormulaTest]) -> Finding:
    verdict = min((test.result for test in tests), key=verdicts.urgency).verdict
    against = [test for test in tests if test.result.verdict == verdict]
    name, cells = capitalized(_name(tests[0])), count(len(tests), "cell")
    text = f"{name} is {verdict} in {len(against):,} of {cells}"
    text += "." if verdict == "violated" else ", by a test that rests on an approximation."
    problem, point, result = max(against, key=lambda test: _discrepancy(test.result))
    where = f"{with_settings(problem, point.cell)} on {task(problem, point.cell)}"
    text += f" For {where} it gives {number(result.value)}, but {_truth(point, result)}."
    return Finding("Refuted" if verdict == "violated" else "In doubt", text, is_alarm=True)


def _truth(point: Point, result: BoundRow) -> str:
    """If the exact expectation refutes a formula, the runs themselves may well agree with it."""
    if result.test == "exact value":
        if result.unit == GENERATIONS or math.isnan(point.exact):
            return "the exact expectation contradicts that"
        return f"the exact expectation is {number(point.exact)}"
    is_lower_estimate = result.at_least and result.mean < math.inf
    return f"the mean is {'at least ' if is_lower_estimate else ''}{number(result.mean)}"


def _discrepancy(result: BoundRow) -> float:
    """How far the mean lies on the wrong side of the formula."""
    excess = math.log(result.ratio) if result.ratio > 0 else 0.0
    return {"upper": excess, "lower": -excess}.get(result.kind, abs(excess))


def _standing_conjecture(tests: list[_FormulaTest]) -> str:
    first = tests[0].result
    still_open = sum(test.result.verdict == "inconclusive" for test in tests)
    text = (
        f"is refuted in none of {len(tests):,} cells" if len(tests) > 1 else "is not refuted in its one cell"
    )
    if first.kind == "asymptotic":
        text = "is asymptotic, so the runs cannot test it"
    elif still_open:
        text += f", but unfinished runs leave {'it' if still_open == len(tests) else f'{still_open:,}'} open"
    text = f"{capitalized(_name(tests[0]))} {text}."
    if not (measured := _with_ratio(tests)):
        return text
    subject = "The mean" if len(measured) == len(tests) else f"In {count(len(measured), 'cell')} the mean"
    return f"{text} {subject} is {factors(test.result.ratio for test in measured)} the formula."


def _beside_theory(tests: list[_FormulaTest]) -> str:
    """A mean stays below or above a bound only if its whole interval does, in every cell."""
    problem, point, first = tests[0]
    results = [test.result for test in tests]
    ratios, name = factors(result.ratio for result in results), _name(tests[0])
    claim = f"is consistent with {name}, at {ratios} that"
    if first.kind == "upper" and all(result.ratio_high <= 1 for result in results):
        claim = f"stays below {name}, at {ratios} that"
    elif first.kind == "lower" and all(result.ratio_low >= 1 for result in results):
        claim = f"stays above {name}, at {ratios} that"
    elif first.kind == "asymptotic":
        claim = f"is {ratios} {name}"
    algorithm = with_settings(problem, point.cell, without=problem.axes)
    where = problem.description(free=[problem.size, *problem.axes])
    return f"On {where}, the mean runtime of {algorithm} {claim} ({_cells(tests)})."


def _cells(tests: list[_FormulaTest]) -> str:
    """How many they are, and the values that occur among them."""
    problem, cells = tests[0].problem, [test.point.cell for test in tests]
    if len(cells) == 1:
        labels = problem.labels(cells[0], dict.fromkeys([problem.size, *problem.axes]))
        return ", ".join(problem.names.settings(labels)) or "1 cell"
    parts = [problem.extent(cells)]
    size, sizes = problem.names.setting(problem.size), problem.axes.get(problem.size)
    if problem.size in problem.fixed:
        parts.insert(0, f"{size} = {value(problem, problem.fixed[problem.size])}")
    elif sizes and {cell.labels[problem.size] for cell in cells} == set(sizes):
        parts.insert(0, f"{size} = {value(problem, sizes[0])} to {value(problem, sizes[-1])}")
    values = ", ".join(filter(None, parts))
    return f"{len(cells):,} cells with {values}" if values else f"{len(cells):,} cells"
