"""What the settings ask for, cell by cell, checked by building every cell once."""

import functools
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from pipeline.config import limits, run_settings
from pipeline.config.axes import BUDGET
from pipeline.config.component import Component
from pipeline.config.files import as_yaml
from pipeline.config.formula import Undefined
from pipeline.errors import BadInput, did_you_mean
from pipeline.experiment import edits, user_code
from pipeline.experiment.budget import budget_of, needs_no_budget
from pipeline.experiment.built_sizes import with_built_sizes
from pipeline.experiment.cell import Cell, setting_up
from pipeline.experiment.engines import CommandManifest, choose
from pipeline.experiment.grid import Grid
from pipeline.experiment.manifest import CellRequest
from pipeline.experiment.repeatable import ProcessComparison

if TYPE_CHECKING:
    from pipeline.config.part import SweepPart
    from pipeline.config.settings import Settings
    from rsh.algorithms.base import Algorithm
    from rsh.problems.base import Problem


_OnBuilt = Callable[[Cell, "Algorithm", "Problem"], None]


class _Wanted(NamedTuple):
    """A cell, under each set of labels by which one part of the sweep asks for it."""

    part: "SweepPart"
    aliases: list[Cell]


def request(settings: "Settings", on_built: _OnBuilt = lambda *_: None) -> CommandManifest:
    """The manifest of this command alone. `on_built` sees each applicable cell while it is built."""
    if user_code.is_importing.get():
        raise BadInput(
            'its module starts a sweep when imported. Put that under `if __name__ == "__main__":`.'
        )
    user_code.forget()
    digests = import_code(settings.components)
    settings = replace(settings, components=with_built_sizes(settings, digests))
    while True:
        try:
            return _request(settings, digests, on_built)
        except _NeverReevaluates as found:
            settings = replace(settings, components=[found.marked(each) for each in settings.components])


class _NeverReevaluates(Exception):
    """An algorithm turns out to need another default, which changes the identities of its noisy cells."""

    def __init__(self, name: str) -> None:
        self.name = name

    def marked(self, component: Component) -> Component:
        is_meant = (component.group, component.name) == ("algorithm", self.name)
        return replace(component, can_reevaluate=False) if is_meant else component


def _request(settings: "Settings", digests: dict[str, str], on_built: _OnBuilt) -> CommandManifest:
    asked, grids = _empty_manifest(settings, digests)
    _check_ranges(settings.run_settings, grids)
    wanted: dict[int, list[_Wanted]] = defaultdict(list)
    for part, grid in zip(settings.parts, grids, strict=True):
        aliases: dict[int, list[Cell]] = defaultdict(list)
        for cell in grid.cells:
            aliases[cell.id].append(cell)
        for id, cells in aliases.items():
            wanted[id].append(_Wanted(part, cells))
    limits.check_runs(sum(max(each.part.runs for each in of_cell) for of_cell in wanted.values()))
    for id in wanted.keys() - {cell.id for cell in asked.grid.cells}:
        raise BadInput(
            f"The axes of the other components leave no place for {wanted[id][0].aliases[0]}. "
            "Give it a sweep of its own."
        )
    _add_requests(asked, settings, wanted, on_built)
    if len(settings.parts) == 1:
        asked.config_digest = asked.digest_of_requests()
    if not asked.digests:
        return asked
    # Only now is it known which files the user's code reads. The new manifest's cells name them too.
    return replace(asked, digests=asked.digests | edits.entries(asked.digests))


def _empty_manifest(settings: "Settings", digests: dict[str, str]) -> tuple[CommandManifest, list[Grid]]:
    """The command's manifest without requests, and the grid of each of its parts."""

    def manifest(
        components: list[Component], axes: dict[str, list[str]], of_a_run: list[str]
    ) -> CommandManifest:
        named = {each.key: each for each in components}
        return CommandManifest(settings.rules, named, digests, axes, run_settings=of_a_run)

    asked = manifest(settings.components, settings.axes, settings.run_settings)
    asked.conjectures, asked.config = settings.conjectures, as_yaml(settings.config)
    budgets = dict.fromkeys(part.budget for part in settings.parts)
    asked.budget_formulas = [label for label in budgets if label and BUDGET.mentions(label, ())]
    limits.check_entries(math.prod(asked.grid.shape) * max(part.runs for part in settings.parts))
    if len(settings.parts) == 1:
        return asked, [asked.grid]
    parts = [manifest(settings.components_of(part), part.axes, part.run_settings) for part in settings.parts]
    asked.mark_unrequested(parts)
    return asked, [each.grid for each in parts]


def _add_requests(
    asked: CommandManifest, settings: "Settings", wanted: Mapping[int, list[_Wanted]], on_built: _OnBuilt
) -> None:
    """Build each cell, and enter its request or the reason why it is not applicable."""
    from rsh.algorithms.support import CannotReevaluate
    from rsh.observable import offered
    from rsh.spaces import NotApplicable

    comparison = ProcessComparison()
    on_offer: dict[tuple[str, ...], set[str]] = defaultdict(set)  # by the names that were asked for
    for cells in _by_problem(of_cell[0].aliases[0] for of_cell in wanted.values()):
        problem = None  # It is built with the first cell, and serves the others too.
        for cell in cells:
            parts = [each.part for each in wanted[cell.id]]
            try:
                with setting_up(cell, but=NotApplicable), user_code.running(cell.code_digests):
                    algorithm, problem = cell.build(problem)
                comparison.add(cell, algorithm, problem)
                names = set(offered(algorithm, problem) if any(part.observe for part in parts) else ())
                _add_request(asked, settings, wanted[cell.id], algorithm, problem, names)
            except (NotApplicable, Undefined) as reason:
                by_default = any("reevaluate" not in part.run_settings for part in parts)
                if isinstance(reason, CannotReevaluate) and by_default:
                    raise _NeverReevaluates(cell.algorithm) from None
                asked.reasons[cell.id] = str(reason)
                continue
            for part in parts:
                on_offer[tuple(part.observe)] |= names
            if (remark := _on_unknown_optimum(cell, problem)) and remark not in asked.remarks:
                asked.remarks.append(remark)
            on_built(cell, algorithm, problem)
    if not asked.requests:
        raise BadInput(f"No cell of this sweep is applicable: {'; '.join(asked.not_applicable()[:5])}.")
    for observe, names in on_offer.items():
        _check_observed(observe, names)
    comparison.check()


def _add_request(
    asked: CommandManifest,
    settings: "Settings",
    wanted: list[_Wanted],
    algorithm: "Algorithm",
    problem: "Problem",
    offered: set[str],
) -> None:
    """Enter the most that any part asks of a cell. Raises `Undefined` if none has a budget for it."""
    parts, with_steps, undefined = [], [], []
    for part, aliases in wanted:
        try:
            with_steps.append(budget_of(settings, part, aliases, algorithm, problem))
            parts.append(part)
        except Undefined as reason:
            undefined.append(reason)
    if not parts:
        raise undefined[0]
    cell = wanted[0].aliases[0]
    observe = tuple(sorted(offered & {name for part in parts for name in part.observe}))
    choice = choose(cell, algorithm, problem, [part.engine for part in parts], observe)
    if choice.engine == "steps" and algorithm.has_several_objectives:
        from rsh.population_room import require_room

        require_room(algorithm)
    budgets = {"steps": with_steps, "events": with_steps}
    if needs_no_budget(settings, choice, problem):
        budgets["events"] = [
            each if part.budget else math.inf for part, each in zip(parts, with_steps, strict=True)
        ]
    facts = problem.common_optimum(), problem.maximize, observe, *_objectives_and_measure(problem)
    requests = (
        CellRequest(part.runs, budget, part.trace, *facts, part.precision, part.max_runs, seeds=part.seeds)
        for part, budget in zip(parts, budgets[choice.engine], strict=True)
    )
    asked.requests[cell.id] = functools.reduce(CellRequest.joined, requests)._replace(engine=choice.engine)
    asked.choices[cell.id] = choice
    asked.budgets[cell.id] = {engine: max(of_parts) for engine, of_parts in budgets.items()}


def import_code(components: Iterable[Component]) -> dict[str, str]:
    """Import the user's classes and functions that `components` name, and return their digests."""
    try:
        digests = user_code.digests(name for each in components for name in each.code_names())
        user_code.require(digests)
    except (LookupError, SyntaxError) as error:
        raise BadInput(f"Cannot read your code: {error}") from None
    return digests


def _check_ranges(of_a_run: list[str], grids: list[Grid]) -> None:
    """A number that is out of range wherever it counts is a mistake, such as a start above every n."""
    for name in (name for name in of_a_run if run_settings.declared(name).type != "word"):
        valid = {cell.labels.get(name) for grid in grids for cell in grid.cells}
        for grid in (grid for grid in grids if name in grid.axes):
            for i, label in enumerate(grid.axes[name].labels):
                if label not in valid:
                    entries = (grid.entries[j] for j in grid.index.take(i, grid.dims.index(name)).flat)
                    for reason in (entry for entry in entries if isinstance(entry, str)):
                        if name in reason or reason.startswith(f"{label} "):  # Others are not its fault.
                            raise BadInput(f"{name}={label} suits no cell: {reason}.")


def _by_problem(cells: Iterable[Cell]) -> list[list[Cell]]:
    groups: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        groups[json.dumps(cell.problem_tree)].append(cell)
    return list(groups.values())


def _check_observed(names: Iterable[str], offered: set[str]) -> None:
    """Each cell observes those names that its algorithm offers, but some algorithm must offer each."""
    for name in names:
        if name not in offered:
            raise BadInput(
                f"observe={name}: no algorithm of this sweep offers that.{did_you_mean(name, offered)} "
                f"They offer {', '.join(sorted(offered)) or 'nothing'}. "
                f'Your own algorithm reports a quantity with run.observe("{name}", value).'
            )


def _on_unknown_optimum(cell: Cell, problem: "Problem") -> str:
    if not problem.why_no_optimum:
        return ""
    return (
        f"In some cells the optimum of {cell.problem} is unknown: {problem.why_no_optimum}. "
        "Only the budget or a target ends their runs."
    )


def _objectives_and_measure(problem: "Problem") -> tuple[int, str]:
    from rsh.problems.multiobjective import MultiObjectiveProblem

    objectives, measure = 1, "value"
    if isinstance(problem, MultiObjectiveProblem):
        objectives, measure = problem.objectives, problem.measure
    return objectives, measure if problem.has_true_values else "noisy_value"
