"""Adding what a command asks for to what a folder holds, and finding the runs that it then lacks."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.config import limits, run_settings
from pipeline.config.axes import joined_axes
from pipeline.config.scope import known_names
from pipeline.errors import BadInput
from pipeline.experiment import compatibility, seeds
from pipeline.experiment.manifest import CellRequest, Manifest
from pipeline.experiment.work import RunRange

if TYPE_CHECKING:
    from pipeline.store.ledger import Ledger


def merged_requests(folder: Path, stored: Manifest, asked: Manifest) -> dict[int, CellRequest]:
    """For each cell, the most that either has asked of it."""
    if asked.rules.seed != stored.rules.seed:
        stored = _under_seed(stored, asked.rules.seed)
    for key, value in asdict(asked.rules).items():
        if value != (before := getattr(stored.rules, key)):
            raise BadInput(
                f"{folder} holds runs with {key}={before}, not {value}. Give these their own out=."
            )
    requests = stored.requests | {
        id: stored.requests.get(id, request).joined(request) for id, request in asked.requests.items()
    }
    for id in stored.requests.keys() & asked.requests.keys():
        if asked.requests[id].seeds:
            requests[id] = requests[id]._replace(seeds=_agreed_seeds(folder, stored, asked, id))
    limits.check_runs(sum(request.runs for request in requests.values()))
    return requests


def _under_seed(stored: Manifest, seed: int) -> Manifest:
    """A merged folder can go on under any of its seeds. Its runs stay the same."""
    if not any(seed == each for request in stored.requests.values() for each, _ in request.seeds):
        return stored
    requests = {
        id: request._replace(seeds=seeds.listing(stored.stretches(id), seed))
        for id, request in stored.requests.items()
    }
    return replace(stored, rules=replace(stored.rules, seed=seed), requests=requests)


def _agreed_seeds(folder: Path, stored: Manifest, asked: Manifest, id: int) -> seeds.Seeds:
    """For a cell whose seeds the command states, as the config.yaml of a merged folder does."""
    shorter, longer = sorted((stored, asked), key=lambda side: side.requests[id].runs)
    shared = shorter.requests[id].runs
    if seeds.listing(shorter.stretches(id)) != seeds.listing(longer.stretches(id, shared)):
        raise BadInput(
            f"The runs of {asked.cells[id]} in {folder} have the seeds "
            f"{seeds.spelled(seeds.listing(stored.stretches(id)))}. Give these their own out=."
        )
    return longer.requests[id].seeds


def missing_runs(asked: Manifest, ledger: "Ledger", only: Collection[int] | None = None) -> list[RunRange]:
    """What the cells of `asked`, or `only` some, lack. The merged requests in `ledger` may be higher."""
    missing, cells = [], asked.cells
    for id in cells if only is None else only:
        cell, merged = cells[id], ledger.requests[id]
        for start, stop in ledger.missing(id, asked.requests[id].runs):
            for part in seeds.stretches(merged.seeds, asked.rules.seed, start, stop):
                rules, history = replace(asked.rules, seed=part.seed), ledger.history(id, part.start)
                arguments = merged.budget, merged.trace, part.start, part.stop, history, merged.observe
                missing.append(RunRange(cell, rules, *arguments, part.offset, merged.engine))
    return missing


def merged_manifest(
    folder: Path,
    stored: Manifest,
    asked: Manifest,
    ledger: "Ledger",
    missing: list[RunRange],
    harmless_edits: Collection[str],
) -> Manifest:
    """The folder's manifest as it will be. Raises `BadInput` if that would mix two experiments."""
    components, digests = compatibility.reconcile(folder, stored, asked, ledger, missing, harmless_edits)
    requests = dict(ledger.requests)
    of_a_run = merged_run_settings({f"in {folder}": stored, "in this command": asked})
    merged = replace(
        stored,
        rules=asked.rules,
        components=components,
        digests=digests,
        axes=merged_axes(stored, asked, of_a_run=of_a_run),
        run_settings=of_a_run,
        requests=requests,
        reasons={id: why for id, why in (stored.reasons | asked.reasons).items() if id not in requests},
        config=asked.config,
        config_digest=asked.config_digest,
        budget_formulas=list(dict.fromkeys([*asked.budget_formulas, *stored.budget_formulas])),
        remarks=list(dict.fromkeys([*stored.remarks, *asked.remarks])),
    )
    if _has_same_grid(merged, asked):
        merged.grid = asked.grid  # This saves working out all the cells again.
    limits.check_entries(merged.entries)
    merged.mark_unrequested([asked, stored])
    for id in requests.keys() - merged.cells.keys():
        if ledger.has_results(id) or id in asked.requests:
            raise BadInput(
                f"The new axes leave no place for some runs in {folder}. Give these their own out=."
            )
        del requests[id]  # It was asked for under a definition that has since been mended.
    return merged


def merged_run_settings(sides: Mapping[str, Manifest]) -> list[str]:
    """An axis has one meaning in a folder: it is a setting of a run, or else a parameter of the user's.

    The keys of `sides` say where each is from.
    """
    names = [name for name in run_settings.NAMES if any(name in each.run_settings for each in sides.values())]
    for where, side in sides.items():
        for name in known_names(side.components.values(), side.axes) & {*names} - {*side.run_settings}:
            raise BadInput(
                f"'{name}' cannot be both the setting of a run and, as {where}, a parameter of your own. "
                "Give these runs their own out=."
            )
    return names


def merged_axes(*sides: Manifest, of_a_run: list[str]) -> dict[str, list[str]]:
    """All labels of either side. Where one side lacks an axis, its runs sit at their components' defaults."""
    joined = joined_axes([(side.components.values(), side.axes) for side in sides], of_a_run)
    return {name: sorted(labels) for name, labels in joined.items()}


def _has_same_grid(a: Manifest, b: Manifest) -> bool:
    labels = [{name: set(labels) for name, labels in each.axes.items()} for each in (a, b)]
    return labels[0] == labels[1] and a.components == b.components and a.digests == b.digests
