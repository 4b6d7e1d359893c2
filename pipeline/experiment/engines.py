"""Which engine runs a cell: the one that it has in the folder, or else the faster one that is exact there."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell
from pipeline.experiment.compatibility import refuse_built_in_for_own
from pipeline.experiment.manifest import CellRequest, Manifest

if TYPE_CHECKING:
    from rsh.algorithms.base import Algorithm
    from rsh.problems.base import Problem


class EngineChoice(NamedTuple):
    """What a command and the cell say about its engine, whatever the folder holds."""

    engine: str
    is_stated: bool
    objection: str = ""
    """Why `events` cannot run the cell, in the words that follow "engine=events"."""
    ends_soon: bool = False
    """Whether `events` is sure to solve each run soon."""


@dataclass
class CommandManifest(Manifest):
    """The manifest of one command, with all it takes to give a cell the engine that a folder has for it."""

    choices: dict[int, EngineChoice] = field(default_factory=dict, kw_only=True)
    budgets: dict[int, dict[str, float]] = field(default_factory=dict, kw_only=True)
    """For each cell, its budget under either engine. Their defaults differ."""


def choose(
    cell: Cell,
    algorithm: "Algorithm",
    problem: "Problem",
    asked_for: Collection[str],
    observe: Collection[str],
) -> EngineChoice:
    """`asked_for` has the setting `engine` of each part of the sweep that has the cell."""
    stated = {*asked_for} - {"auto"}
    if len(stated) > 1:
        raise BadInput(f"The sweep asks for {cell} with engine=steps and with engine=events. Choose one.")
    if stated == {"steps"}:
        return EngineChoice("steps", is_stated=True)
    from rsh.events.choice import assess

    events = assess(algorithm, problem, cell.run_settings, sorted(observe))
    if stated and events.objection:
        raise BadInput(f"engine=events cannot run {cell}: it {events.objection}. Use engine=steps.")
    engine = "events" if stated or events.is_faster else "steps"
    return EngineChoice(engine, bool(stated), events.objection, events.ends_soon)


def agree_on_engines(
    folder: Path,
    stored: Manifest,
    asked: CommandManifest,
    edited: Collection[int],
    has_runs: Callable[[int], bool],
) -> Manifest:
    """Give the cells of `asked` their engines in the folder. Returns `stored`, where some may have changed.

    Only a cell without runs can change its engine. It does so if the command leaves no choice, or if it is
    among the `edited`, whose code is new. So an interrupted sweep goes on as it began.
    """
    from rsh.algorithms.base import Algorithm

    if stored.is_imported:
        raise BadInput(f"{folder} holds runs with engine=imported. Give these their own out=.")
    changed = {}
    for id in {*edited} - asked.requests.keys():
        # This command has not built the cell, so nothing says that the runs of the new code end.
        if _relies_on_events(stored.requests[id]) and not has_runs(id):
            changed[id] = stored.requests[id]._replace(budget=Algorithm.default_budget)
    for id in (id for id in asked.requests if id in stored.requests):
        old, new, choice = stored.requests[id], asked.requests[id], asked.choices[id]
        is_forced = old.engine != new.engine and (choice.is_stated or bool(choice.objection))
        # The command has not asked `events` about names that only the folder observes.
        suits_observed = old.engine == "events" or {*old.observe} <= {*new.observe}
        if (is_forced or (id in edited and suits_observed)) and not has_runs(id):
            changed[id] = _started_anew(old, new)
        elif is_forced and id not in edited:  # An edit is refused later on, with better advice.
            cell = asked.cells[id]
            for key in (f"algorithm/{cell.algorithm}", f"problem/{cell.problem}"):
                refuse_built_in_for_own(folder, stored.components[key], asked.components[key])
            raise BadInput(_refusal(folder, cell, old.engine, choice))
        elif old.engine != new.engine:
            asked.requests[id] = new._replace(engine=old.engine, budget=asked.budgets[id][old.engine])
    return replace(stored, requests=stored.requests | changed) if changed else stored


def _started_anew(old: CellRequest, new: CellRequest) -> CellRequest:
    """A cell keeps the highest budget that it was given, but what `events` once ended may now never end."""
    budget = new.budget if _relies_on_events(old) else old.budget
    observe = new.observe if (old.engine, new.engine) == ("steps", "events") else old.observe
    return old._replace(engine=new.engine, budget=budget, observe=observe)


def _relies_on_events(request: CellRequest) -> bool:
    """Whether the cell has no budget, as it has by default where `events` is sure to end its runs."""
    return request.engine == "events" and request.budget == math.inf


def _refusal(folder: Path, cell: Cell, engine: str, choice: EngineChoice) -> str:
    runs = f"{folder} holds runs of {cell} with engine={engine}"
    if choice.is_stated:
        return (
            f"{runs}, not {choice.engine}. A cell keeps its engine: go on with engine=auto, "
            "or give these their own out=."
        )
    return (
        f"{runs}, which {choice.objection}. That takes engine=steps, whose single runs are others: "
        "give these their own out=, or take the cell out with `remove`."
    )
