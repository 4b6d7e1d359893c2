"""Splitting a sweep whose components have settings of their own into sweeps without such settings."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.config import entries
from pipeline.config.component import Component, contested
from pipeline.config.entries import GROUPS, SweepEntry
from pipeline.errors import BadInput

FOR_THE_WHOLE_SWEEP = {*GROUPS, "seed", "tolerance", "until", "out", "report", "cluster"}
FOR_THE_WHOLE_SWEEP |= {"conjectures", "harmless_edit"}


@dataclass
class PlainSweep:
    """Each of its algorithms runs on each of its problems."""

    components: list[Component]
    values: dict[str, Any]
    owners: dict[str, SweepEntry]
    """For each value that is not common to the whole sweep, the entry that has it."""


def split(values: Mapping[str, Any], load: Callable[[str, str], Component]) -> list[PlainSweep]:
    """A sweep without own settings stays whole. `load` reads the component of a group and name."""
    by_group = entries.of_sweep(values)
    algorithms, problems = by_group.values()
    if not algorithms or not (problems or all(each.problems for each in algorithms)):
        group = "problem" if algorithms else "algorithm"
        raise BadInput(f"Choose {group}=NAME, or a sweep such as +sweep=onemax. `list` shows the names.")
    components = {entry: load(entry.group, entry.name) for entry in entries.every(by_group)}
    for entry in components:
        _check_keys(entry)
    users_alone = contested(components.values()) & {key for key in values if values[key] is not None}
    sweeps = []
    for some_algorithms in _alike(algorithms, components, users_alone):
        chosen = entries.picked(some_algorithms[0].problems or problems, problems)
        for some_problems in _alike(chosen, components, users_alone):
            own = _own_settings(some_algorithms[0], some_problems[0], problems)
            named = {(each.group, each.name): components[each] for each in (*some_algorithms, *some_problems)}
            of_users = {name for each in named.values() if not each.builtin for name in each.parameters}
            common = {key: value for key, value in values.items() if key not in users_alone - of_users}
            own_values = {key: (entry.settings or {})[key] for key, entry in own.items()}
            sweeps.append(PlainSweep(list(named.values()), common | own_values, own))
    return sweeps


def _check_keys(entry: SweepEntry) -> None:
    if isinstance((entry.settings or {}).get("budget"), list | dict):
        raise BadInput("budget takes one value, not a list.")
    for key in (entry.settings or {}).keys() & FOR_THE_WHOLE_SWEEP:
        advice = "Set it for the whole sweep."
        if key == "algorithm" and entry.group == "problem":
            advice = f"Give the algorithm its own problem: NAME: {{problem: {entry.name}}}."
        raise BadInput(f"The {entry.group} '{entry.name}' cannot have its own {key}. {advice}")


def _alike(
    some: list[SweepEntry], components: Mapping[SweepEntry, Component], users_alone: Collection[str]
) -> list[list[SweepEntry]]:
    """The entries that get the same settings, together."""
    groups: dict[object, list[SweepEntry]] = defaultdict(list)
    for entry in some:
        component = components[entry]
        concerned = frozenset(
            (name, component.builtin) for name in component.parameters if name in users_alone
        )
        groups[entry if entry.settings or entry.problems else concerned].append(entry)
    return list(groups.values())


def _own_settings(
    algorithm: SweepEntry, problem: SweepEntry, problems_of_sweep: list[SweepEntry]
) -> dict[str, SweepEntry]:
    """Whose value holds for each key. A problem that is written inside the algorithm has the last word."""
    of_algorithm, of_problem = algorithm.settings or {}, problem.settings or {}
    for key in of_algorithm.keys() & of_problem.keys():
        if of_algorithm[key] != of_problem[key] and problem in problems_of_sweep:
            nested = f"{algorithm.name}: {{problem: {{{problem.name}: {{{key}: ...}}}}}}"
            raise BadInput(
                f"Both the algorithm '{algorithm.name}' and the problem '{problem.name}' have their own "
                f"{key}. To set it for this pair, write {nested}."
            )
    return dict.fromkeys(of_algorithm, algorithm) | dict.fromkeys(of_problem, problem)
