"""The manifest of the folder that `merge` makes, and the reasons why folders cannot be merged."""

import functools
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from pipeline.config import graph_files
from pipeline.config.component import Component
from pipeline.errors import BadInput
from pipeline.experiment import compatibility, extend, seeds, user_code
from pipeline.experiment.edits import IMPORTS
from pipeline.experiment.manifest import CellRequest, Manifest
from pipeline.experiment.user_code import format1
from pipeline.experiment.user_code.data_files import OUTPUT, READS

_Value = TypeVar("_Value")
_SHARED_INSTANCES = (
    "Some cells have runs under several seeds, and an instance for each run. Runs with the same number under "
    "their seeds met the same instance, so these cells have fewer instances than runs."
)


class Holdings(NamedTuple):
    folder: Path
    manifest: Manifest
    ended_runs: Mapping[int, int]
    """For each cell, how many runs have ended without a gap from number 0."""


def union(parts: Sequence[Holdings]) -> Manifest:
    """All that the folders have asked for. The first has its way where nothing else decides."""
    for a, b in itertools.combinations(parts, 2):
        _check_engines(a, b)
        _check_rules(a, b)
        _check_shared_code(a, b)
        for key in sorted(a.manifest.components.keys() & b.manifest.components.keys()):
            _check_component(a, b, key)
    manifests = [part.manifest for part in parts]
    of_a_run = extend.merged_run_settings({f"in {part.folder}": part.manifest for part in parts})
    ids = dict.fromkeys(id for each in manifests for id in each.requests)
    requests = {id: _request(parts, id) for id in ids}
    commands = {json.dumps(entry): entry for each in manifests for entry in each.commands}
    merged = replace(
        manifests[0],
        components=_components(manifests),
        digests=_digests(manifests),
        axes=extend.merged_axes(*manifests, of_a_run=of_a_run),
        run_settings=of_a_run,
        requests=requests,
        reasons={id: why for each in manifests for id, why in each.reasons.items() if id not in requests},
        budget_formulas=list(dict.fromkeys(text for each in manifests for text in each.budget_formulas)),
        conjectures=_all_entries(each.conjectures for each in manifests),
        figures=_all_entries(each.figures for each in manifests),
        labels=_first_entries(each.labels for each in manifests),
        unknown=_first_entries(each.unknown for each in manifests),
        commands=sorted(commands.values(), key=lambda entry: entry["started"]),
    )
    merged.check_limits()
    merged.mark_unrequested(manifests)
    cells = merged.cells
    for part in parts:
        for id in part.manifest.requests.keys() - cells.keys():
            raise BadInput(
                f"The axes of all folders together leave no place for {part.manifest.cells.get(id, id)} in "
                f"{part.folder}. A name stands for different things in them."
            )
    remarks = [text for each in manifests for text in each.remarks]
    per_run = (id for id, cell in cells.items() if cell.problem_parameters.get("instance") == "per_run")
    if any(len({each.seed for each in merged.stretches(id)}) > 1 for id in per_run):
        remarks.append(_SHARED_INSTANCES)
    merged.remarks = list(dict.fromkeys(remarks))
    return merged


def _request(parts: Sequence[Holdings], id: int) -> CellRequest:
    """The runs that have ended come first, since the dataset shows no run that follows a gap."""
    having = [part for part in parts if id in part.manifest.requests]
    request = functools.reduce(CellRequest.joined, (part.manifest.requests[id] for part in having))
    ended = [each for part in having for each in part.manifest.stretches(id, part.ended_runs[id])]
    stretches = seeds.united([*ended, *(each for part in having for each in part.manifest.stretches(id))])
    if len({each.seed for each in stretches}) > 1:
        # No precision has judged the runs in this order, so it could call for more than there are.
        request = request._replace(runs=stretches[-1].stop, added_runs=0, precision=None)
    return request._replace(seeds=seeds.listing(stretches, parts[0].manifest.rules.seed))


def _components(manifests: Sequence[Manifest]) -> dict[str, Component]:
    """Of a built-in from several versions of this package, the definition that has gained parameters."""
    everything = [pair for each in manifests for pair in each.components.items()]
    graphs = {digest: text for _, each in everything for digest, text in each.graphs.items()}
    joined: dict[str, Component] = {}
    for key, each in everything:
        both = each, joined.get(key, each)
        older, newer = sorted(both, key=lambda one: (len(one.parameters), bool(one.display_name)))
        joined[key] = compatibility.with_facts_of(newer, older)
    return {key: graph_files.holding(each, graphs) for key, each in joined.items()}


def _digests(manifests: Sequence[Manifest]) -> dict[str, str]:
    digests = _first_entries(each.digests for each in manifests)
    for each in manifests:
        for key, digest in each.digests.items():
            if digest == OUTPUT or (" " not in key and len(digests[key]) == format1.LENGTH):
                digests[key] = digest
    return digests


def _first_entries(mappings: Iterable[Mapping[str, _Value]]) -> dict[str, _Value]:
    joined: dict[str, _Value] = {}
    for mapping in mappings:
        joined |= {key: value for key, value in mapping.items() if key not in joined}
    return joined


def _all_entries(mappings: Iterable[Mapping[str, _Value]]) -> dict[str, _Value]:
    """A different entry under a name that is taken gets a number after its name."""
    joined: dict[str, _Value] = {}
    for mapping in mappings:
        for name, value in mapping.items():
            if name not in joined or value not in joined.values():
                numbered = (f"{name}_{number}" for number in itertools.count(2))
                joined[next(key for key in itertools.chain([name], numbered) if key not in joined)] = value
    return joined


def _check_engines(a: Holdings, b: Holdings) -> None:
    """Under one seed the engines make different runs, and a cell has one engine for its further runs."""
    if a.manifest.is_imported != b.manifest.is_imported:
        imported, other = (a, b) if a.manifest.is_imported else (b, a)
        raise BadInput(
            f"{imported.folder} holds runs with engine=imported, and {other.folder} does not. "
            "They cannot be merged."
        )
    for id, first in a.manifest.requests.items():
        if (second := b.manifest.requests.get(id, first)).engine != first.engine:
            raise BadInput(
                f"{a.folder} holds runs of {a.manifest.cells[id]} with engine={first.engine}, and {b.folder} "
                f"with engine={second.engine}. They cannot be merged. Take the cell out of one with `remove`."
            )


def _check_rules(a: Holdings, b: Holdings) -> None:
    """Of imported runs, `until` only tells whether any went on after it was solved."""
    for name in ("tolerance",) if a.manifest.is_imported else ("tolerance", "until"):
        first, second = (getattr(part.manifest.rules, name) for part in (a, b))
        if first != second:
            raise BadInput(
                f"{a.folder} holds runs with {name}={first}, and {b.folder} with {name}={second}. "
                "They cannot be merged."
            )


def _check_component(a: Holdings, b: Holdings, key: str) -> None:
    first, second = (part.manifest.components[key] for part in (a, b))
    if first.revision != second.revision:
        raise _refusal(a, b, first, f"revision {first.revision} and revision {second.revision}")
    if not compatibility.are_defined_alike(first, second):
        raise _refusal(a, b, first, "its YAML file")


def _check_shared_code(a: Holdings, b: Holdings) -> None:
    """Components of different names may share code, and a folder has one digest for it."""
    first, second = a.manifest.digests, b.manifest.digests
    for component in a.manifest.components.values():
        for name in first.keys() & second.keys() & {*component.code_names()}:
            if first.get(name + IMPORTS) != second.get(name + IMPORTS):
                raise _refusal(a, b, component, f"the revision of the built-in code that {name} imports")
    for key in sorted(first.keys() & second.keys()):
        name, _, path = key.partition(READS) if READS in key else key.partition(" ")
        if first[key] == second[key] or OUTPUT in (first[key], second[key]):
            continue
        for component in (each for each in a.manifest.components.values() if name in each.code_names()):
            if key != name:
                data = f"the file {path}, which {name} reads" if READS in key else f"what {name} computes"
                raise _refusal(a, b, component, data)
            if len(first[key]) == len(second[key]):
                raise _refusal(a, b, component, f"the code of {name}")
            if not _is_code_at_hand(a.manifest, component, name, first[key], second[key]):
                raise BadInput(
                    f"Version 0.1.0 noted the code of {name} in another way, so {a.folder} and {b.folder} "
                    "can be compared only with the code that made both. It is not here, or was edited. Work "
                    "in the directory that has it, or add --config-dir."
                )


def _is_code_at_hand(manifest: Manifest, component: Component, name: str, *digests: str) -> bool:
    """No code is looked for unless the user's own `conf` names it."""
    group = component.group
    cells = [cell for cell in manifest.cells.values() if getattr(cell, group) == component.name]
    try:
        cells[0].checked(group, same_data=False)
        user_code.forget()
        user_code.digests([name])
        return all(user_code.matches(name, digest) for digest in digests)
    except (LookupError, SyntaxError):
        return False


def _refusal(a: Holdings, b: Holdings, component: Component, difference: str) -> BadInput:
    return BadInput(
        f"The {component.group} '{component.name}' differs between {a.folder} and {b.folder} ({difference}). "
        f"Bring one of them up to date with redo={component.name}, or take it out with `remove`."
    )
