"""Whether the components of a command are still those that made a folder's runs."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.config import graph_files
from pipeline.config.component import Component, code_names
from pipeline.errors import BadInput
from pipeline.experiment import edits
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.work import RunRange

if TYPE_CHECKING:
    from pipeline.store.ledger import Ledger


def reconcile(
    folder: Path,
    stored: Manifest,
    asked: Manifest,
    ledger: "Ledger",
    missing: list[RunRange],
    harmless_edits: Collection[str],
) -> tuple[dict[str, Component], dict[str, str]]:
    """The components and digests that the folder will have. Raises `BadInput` where runs would be mixed."""
    digests, edited = edits.compare(stored.digests, asked.digests)
    components = stored.components | asked.components
    for key in asked.components.keys() & stored.components.keys():
        old, new = stored.components[key], asked.components[key]
        code_edits = [edited[name] for name in new.code_names() if name in edited]
        is_unchanged = not code_edits and _definition(old) == _definition(new)
        if not (is_unchanged or _has_results(old, stored, ledger)):
            continue
        components[key] = with_facts_of(new, old)
        if is_unchanged:
            continue
        refuse_built_in_for_own(folder, old, new)
        if old.revision == new.revision:
            _check_edit(folder, old, new, code_edits, new.name in harmless_edits)
        elif code_edits or any(getattr(runs.cell, new.group) == new.name for runs in missing):
            raise BadInput(
                f"The {new.group} '{new.name}' behaves differently now (revision {new.revision}) than for "
                f"the runs in {folder} (revision {old.revision}). Replace those with redo={new.name}, leave "
                "it out, or choose another out=."
            )
        else:
            components[key] = old  # Its runs are complete, and stay under the definition that made them.
    _check_shared_code(folder, stored, asked, edited, harmless_edits)
    both = (*stored.components.values(), *asked.components.values())
    graphs = {digest: text for each in both for digest, text in each.graphs.items()}
    return {key: graph_files.holding(each, graphs) for key, each in components.items()}, digests


class Edit(NamedTuple):
    functions: set[str]
    """If only functions that are values of its parameters were edited, their names; otherwise empty."""


def edited_components(stored: Manifest, asked: Manifest, names: Collection[str]) -> dict[str, Edit]:
    """By key, the components with these names whose files, code or data differ from the stored ones."""
    keys = [key for key, each in asked.components.items() if each.name in names and key in stored.components]
    edited_code = {*edits.compare(stored.digests, asked.digests)[1]} if keys else set()
    found = {}
    for key in keys:
        old, new = stored.components[key], asked.components[key]
        if _stands_in_for_own(old, new):
            continue
        if edited_code & {*code_names(new.tree)} or not are_defined_alike(old, new):
            found[key] = Edit(set())
        elif functions := edited_code & {*new.functions}:
            found[key] = Edit(functions)
    return found


def with_facts_of(component: Component, other: Component) -> Component:
    """`component`, with what another command has found out about the same definition."""
    return replace(
        component,
        built_sizes=other.built_sizes | component.built_sizes,
        functions=sorted({*other.functions, *component.functions}),
        can_reevaluate=other.can_reevaluate and component.can_reevaluate,
    )


def are_defined_alike(a: Component, b: Component) -> bool:
    """Whether their files give the same runs. Those of a built-in may differ between versions."""
    if _definition(a) == _definition(b):
        return True
    older, newer = sorted((a, b), key=lambda each: len(each.parameters))
    return a.revision == b.revision and _is_upgraded(a, b) and _has_same_cells(older, newer)


def refuse_built_in_for_own(folder: Path, old: Component, new: Component) -> None:
    if _stands_in_for_own(old, new):
        raise BadInput(
            f"The {new.group} '{new.name}' in {folder} is not the built-in one of that name. Work in the "
            "directory that has its file, or add --config-dir. For the built-in one, choose another out=."
        )


def _stands_in_for_own(old: Component, new: Component) -> bool:
    """Whether a built-in was found only because the user's file of that name is not at hand."""
    return new.builtin and not old.builtin and {*old.code_names()} != {*new.code_names()}


def _is_upgraded(old: Component, new: Component) -> bool:
    return old.builtin and new.builtin and old.version != new.version


def _has_same_cells(old: Component, new: Component) -> bool:
    added = {name for name, each in new.parameters.items() if each.added and name not in old.parameters}
    return _signature(old) == _signature(new, without=added)


def _definition(component: Component) -> object:
    """What its YAML file says, as it reads after it was stored. Further words and new names change no run."""
    content = json.loads(json.dumps(component.to_json()))
    for parameter in content["parameters"].values():
        parameter.update(words=None, display_name=None)
    ignored = ("builtin", "version", "built_sizes", "graphs", "functions", "can_reevaluate", "display_name")
    return content | dict.fromkeys(ignored)


def _has_results(component: Component, stored: Manifest, ledger: "Ledger") -> bool:
    ids = (id for id, cell in stored.cells.items() if getattr(cell, component.group) == component.name)
    return any(map(ledger.has_results, ids))


def _check_edit(folder: Path, old: Component, new: Component, code_edits: list[str], harmless: bool) -> None:
    what = f"The {new.group} '{new.name}'"
    if not _has_same_cells(old, new):
        raise BadInput(
            f"{what} has other parameters or defaults than for the runs in {folder}. Replace those with "
            f"redo={new.name}, rename it, or choose another out=. A new parameter whose default changes no "
            "run can be declared with `added: true`."
        )
    if not harmless and (code_edits or not _is_upgraded(old, new)):
        part = code_edits[0] if code_edits and _definition(old) == _definition(new) else "its YAML file"
        raise BadInput(
            f"{what} was edited ({part}) after the runs in {folder}. "
            f"Replace those with redo={new.name}, choose another out=, or if no result changes, add "
            f"harmless_edit={new.name}."
        )


def _signature(component: Component, without: Collection[str] = ()) -> tuple[object, ...]:
    """What decides the identities of its cells."""
    parameters = {name: each for name, each in component.parameters.items() if name not in without}
    return component.size, {name: (each.type, each.default, each.added) for name, each in parameters.items()}


def _check_shared_code(
    folder: Path, stored: Manifest, asked: Manifest, edited: dict[str, str], harmless_edits: Collection[str]
) -> None:
    """Edited code may also belong to a stored component that this command leaves out."""
    harmless = [each for each in asked.components.values() if each.name in harmless_edits]
    undeclared = edited.keys() - {name for each in harmless for name in each.code_names()}
    for key in stored.components.keys() - asked.components.keys():
        for name in undeclared & {*stored.components[key].code_names()}:
            raise BadInput(
                f"{name} was edited ({edited[name]}) after the runs of '{stored.components[key].name}' in "
                f"{folder}. Add that to the sweep and to redo=, choose another out=, or if no result "
                "changes, name a component of this sweep that uses it in harmless_edit=."
            )
