"""Which algorithm is fastest at each value of the swept setting; or which settings of a lone algorithm."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from pipeline.analysis.cells import CONDITIONS
from pipeline.analysis.stacked import by_problem
from pipeline.experiment.selection import value_of
from pipeline.messages import count
from pipeline.report.answer.contests import Contest, Entrant, unbeaten
from pipeline.report.answer.phrases import MOST_PER_TOPIC, factors, fixed_settings, having, value
from pipeline.report.blocks import Finding
from pipeline.report.formatting import brief, listed
from pipeline.report.points import Point, distinct
from pipeline.report.problem_cells import ProblemCells
from pipeline.report.study import Study
from pipeline.report.terms import best_name

_MOST_OUTCOMES, _MOST_TIES, _MOST_VALUES, _MOST_OWNERS = 5, 2, 8, 4


class _Question(NamedTuple):
    """The contests of one finding."""

    introduction: str
    contests: list[Contest]
    places: Callable[[list[str]], str]
    """Puts the places of some contests into words."""
    rivals: int
    """How many there are in all."""
    own_settings: str = ""
    """A sentence on the settings that only some of the algorithms have."""


class _Outcome(NamedTuple):
    by_runtime: bool
    unbeaten: tuple[str, ...]
    """One winner, the rivals that cannot be told apart, or none if they are not named."""


def winners(study: Study) -> Iterator[Finding]:
    if len(study.problems) <= MOST_PER_TOPIC:
        questions = [_along_a_setting(problem) for problem in study.problems]
    else:
        questions = [_over_problems(study)]
    results = iter(unbeaten(study, [contest for question in questions for contest in question.contests]))
    for question in questions:
        groups = defaultdict(list)
        for contest in question.contests:
            groups[_Outcome(contest.by_runtime, tuple(next(results)))].append(contest)
        if groups:
            yield Finding("Comparison", _answer(question, groups))


def _along_a_setting(problem: ProblemCells) -> _Question:
    swept, is_lone = _swept_setting(problem), len(problem.algorithms) == 1
    points = problem.select([swept, *problem.algorithm_axes])
    ascending = _ascending_labels(points, swept)
    contests = []
    if not (is_lone and problem.algorithm_axes == ["rate"]):  # The best rate has a finding of its own.
        for label in ascending or problem.axes.get(swept, [""]):
            there = [point for point in points if point.cell.labels.get(swept, label) == label]
            contests += _contest(problem, label, there, by_settings=is_lone)
    by_owners = _constant_settings(problem, swept)
    task, fixed = problem.description([swept]), having(problem, by_owners.pop(tuple(problem.algorithms), {}))
    places = partial(_at_values, problem, swept, ascending)
    if not is_lone:
        introduction = f"On {task},{fixed}" if fixed else f"On {task}"
        return _Question(introduction, contests, places, len(problem.algorithms), _owned(problem, by_owners))
    rivals = {entrant.rival for contest in contests for entrant in contest.entrants}
    algorithm = problem.names.algorithm(problem.algorithms[0])
    return _Question(f"For {algorithm}{fixed} on {task}", contests, places, len(rivals))


def _constant_settings(problem: ProblemCells, swept: str) -> dict[tuple[str, ...], dict[str, str]]:
    """The labels that never change for an algorithm, by the algorithms that have them."""
    names = [name for name in (*fixed_settings(problem), *problem.algorithm_axes) if name != swept]
    owners = defaultdict(list)
    for algorithm in problem.algorithms:
        cells = [point.cell for point in problem.points if point.cell.algorithm == algorithm]
        for name in names:
            label, *others = {cell.labels.get(name) for cell in cells}
            if label is not None and not others:
                owners[name, label].append(algorithm)
    by_owners: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for (name, label), algorithms in owners.items():
        by_owners[tuple(algorithms)][name] = label
    return by_owners


def _owned(problem: ProblemCells, by_owners: dict[tuple[str, ...], dict[str, str]]) -> str:
    """Empty if it would be long. The tables have every algorithm's settings."""
    clauses = [
        f"{listed(problem.names.settings(labels), 4)} for {listed(map(problem.names.algorithm, owners), 4)}"
        for owners, labels in by_owners.items()
    ]
    return f"Here {'; '.join(clauses)}." if 0 < len(clauses) <= _MOST_OWNERS else ""


def _ascending_labels(points: list[Point], name: str) -> list[str]:
    """The setting's labels in the order of their values, or none unless these are all numbers."""
    values = {
        point.cell.labels[name]: value_of(point.cell, name) for point in points if name in point.cell.labels
    }
    return [] if any(map(math.isnan, values.values())) else sorted(values, key=values.__getitem__)


def _over_problems(study: Study) -> _Question:
    """One contest for each problem, at the settings that its figures hold fixed."""
    contests = []
    for problem in study.problems:
        place = problem.description() if problem.problem_axes else problem.title
        points = problem.select(problem.algorithm_axes)
        contests += _contest(problem, place, points, by_settings=len(study.algorithms) == 1)
    introduction = f"Over {count(len(contests), 'problem')}"
    if any(problem.problem_axes for problem in study.problems):
        introduction += ", each at one of its settings"
    rivals = {entrant.rival for contest in contests for entrant in contest.entrants}
    places = partial(_on_problems, len(contests))
    return _Question(introduction, contests, places, max(len(rivals), len(study.algorithms)))


def _swept_setting(problem: ProblemCells) -> str:
    """The parameter with the most values that is no algorithm's own; or else the size, or the instance."""
    own = [name for name in problem.problem_axes if name not in (problem.size, "instance")]
    shared = [name for name in problem.algorithm_axes if _is_shared(problem, name)]
    fallback = next(iter(problem.problem_axes), "")
    return max([*own, *shared], key=lambda name: len(problem.axes[name]), default=fallback)


def _is_shared(problem: ProblemCells, name: str) -> bool:
    """Whether several algorithms have the setting, and each of them ran with all its values."""
    labels = problem.labels_by_algorithm(name)
    return len(labels) > 1 and all(len(used) == len(problem.axes[name]) for used in labels.values())


def _contest(problem: ProblemCells, place: str, points: list[Point], by_settings: bool) -> list[Contest]:
    """None unless there are two rivals on the same task."""

    def rival(point: Point) -> str:
        if not by_settings:
            return problem.names.algorithm(point.cell.algorithm)
        settings = problem.names.settings(problem.labels(point.cell, problem.algorithm_axes))
        return settings[0] if len(settings) == 1 else f"({', '.join(settings)})"

    by_id = {point.sample.id: point for point in distinct(points)}
    same_task = max(by_problem((point.sample for point in by_id.values()), CONDITIONS), key=len, default=[])
    entrants = [Entrant(rival(by_id[sample.id]), by_id[sample.id]) for sample in same_task]
    first_success = min((sample.runtime.min() for sample in same_task), default=math.inf)
    others, too_short = list[Entrant](), list[Entrant]()
    for entrant in entrants:
        is_too_short = entrant.point.sample.cut_off_at < first_success < math.inf
        (too_short if is_too_short else others).append(entrant)
    if len({entrant.rival for entrant in others}) > 1:
        return [Contest(place, others, too_short)]
    return [Contest(place, entrants, [])] if len({entrant.rival for entrant in entrants}) > 1 else []


def _at_values(problem: ProblemCells, name: str, ascending: list[str], labels: list[str]) -> str:
    if not name:
        return ""
    setting, values = problem.names.setting(name), [value(problem, label) for label in labels]
    is_range = ascending and ascending.index(labels[-1]) - ascending.index(labels[0]) < len(labels)
    if is_range and len(labels) > 3:
        return f" at every {setting} tried from {values[0]} to {values[-1]}"
    if len(labels) > _MOST_VALUES:
        return f" at {len(labels):,} of the {len(problem.axes[name]):,} values of {setting}"
    return f" at {setting} = {listed(values, _MOST_VALUES)}"


def _on_problems(total: int, names: list[str]) -> str:
    if len(names) == total > 1:
        return " on each of them"
    return f" on {listed(names)}" if len(names) <= 4 else f" on {len(names):,} of them"


def _answer(question: _Question, groups: dict[_Outcome, list[Contest]]) -> str:
    if sum(len(outcome.unbeaten) > 1 for outcome in groups) > _MOST_TIES:
        groups = _with_ties_merged(question, groups)
    largest = sorted(groups, key=lambda outcome: -len(groups[outcome]))[:_MOST_OUTCOMES]
    wins_first = sorted(filter(largest.__contains__, groups), key=lambda outcome: len(outcome.unbeaten) != 1)
    clauses = [_clause(question, outcome, groups[outcome]) for outcome in wins_first]
    if rest := sum(len(groups[outcome]) for outcome in groups if outcome not in largest):
        clauses.append(f"the outcome is another in {count(rest, 'further case')}")
    main = f"{question.introduction}, {'; '.join(clauses)}."
    return " ".join(filter(None, [main, question.own_settings, *_caveats(question.contests)]))


def _with_ties_merged(
    question: _Question, groups: dict[_Outcome, list[Contest]]
) -> dict[_Outcome, list[Contest]]:
    wins = {outcome: contests for outcome, contests in groups.items() if len(outcome.unbeaten) == 1}
    won = {contest.place for contests in wins.values() for contest in contests}
    return wins | {_Outcome(True, ()): [contest for contest in question.contests if contest.place not in won]}


def _clause(question: _Question, outcome: _Outcome, contests: list[Contest]) -> str:
    where = question.places([contest.place for contest in contests])
    if len(outcome.unbeaten) != 1:
        where = re.sub("^ (at|on) (every|each) ", r" \1 any ", where)
    if not outcome.unbeaten:
        return f"there is no significant winner{where}"
    claim = "is fastest" if outcome.by_runtime else "does best"
    if any(contest.left_out for contest in contests):
        claim += " of those with enough budget"
    elif any(len({entrant.rival for entrant in contest.entrants}) < question.rivals for contest in contests):
        claim += " of those run"
    if len(outcome.unbeaten) > 1:
        return f"the runs cannot tell which of {listed(outcome.unbeaten, 4)} {claim}{where}"
    return f"{outcome.unbeaten[0]} {claim}{where}{_lead(contests) if outcome.by_runtime else ''}"


def _lead(contests: list[Contest]) -> str:
    """The ratio of the means, if no unfinished run leaves it unknown."""
    pairs = [(contest.leader, contest.challengers[0]) for contest in contests]
    if not all(leader.point.finished for leader, _ in pairs):
        return " (although some of its runs are unsolved)"
    if not all(second.point.finished for _, second in pairs):
        return ""
    ratios = factors(second.point.measured.mean / first.point.measured.mean for first, second in pairs)
    runners_up = {second.rival for _, second in pairs}
    return f" ({ratios} as fast as {runners_up.pop() if len(runners_up) == 1 else 'the next'})"


def _outlasts_a_budget(contest: Contest) -> bool:
    """Whether some run was solved after the budget of a rival had cut that one's runs off."""
    samples = [entrant.point.sample for entrant in contest.entrants]
    limit = min(sample.cut_off_at for sample in samples)
    return any(((limit < sample.runtime) & (sample.runtime < math.inf)).any() for sample in samples)


def _caveats(contests: list[Contest]) -> Iterator[str]:
    samples = [entrant.point.sample for contest in contests for entrant in contest.entrants]
    if unsolved := [contest for contest in contests if not contest.by_runtime]:
        measures = listed(best_name(contest.leader.point.sample) for contest in unsolved)
        where = "Since" if len(unsolved) == len(contests) else "Where"
        yield f"{where} no run is solved, they are compared by {measures}."
    if any(len({each.rival for each in contest.entrants}) < len(contest.entrants) for contest in contests):
        yield "Each counts with its best settings."
    if left_out := [entrant.rival for contest in contests for entrant in contest.left_out]:
        yield f"Left out, where the budget ended before any rival's first success: {listed(left_out, 4)}."
    if cut_short := [contest for contest in contests if _outlasts_a_budget(contest)]:
        lowest = {min(each.point.sample.cut_off_at for each in contest.entrants) for contest in cut_short}
        size = f" of {brief(lowest.pop())} evaluations" if len(lowest) == 1 else ""
        yield f"Where budgets differ, only successes within the lower one{size} count."
    if any(sample.failed for sample in samples):
        yield "Failed runs count as unsolved."
    if any(sample.pending for sample in samples):
        yield "Runs are still missing."
