"""The `remove` command: take cells out of a result folder. Without `--yes` it only lists them."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import provenance
from pipeline.commands.report import write_derived_files
from pipeline.config.entries import GROUPS
from pipeline.errors import BadInput
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.reduction import reduced
from pipeline.experiment.removal import Removal
from pipeline.messages import count, titled_list
from pipeline.store import lock, replacement
from pipeline.store.column import RECORD
from pipeline.store.manifest_file import load_manifest, with_noted_files
from pipeline.store.rewriting import keep_runs
from pipeline.store.table import MANIFEST
from pipeline.store.writer import read_ledger


def main(
    folder: Path, given: Mapping[str, Any], confirmed: bool, with_report: bool, arguments: Sequence[str]
) -> int:
    if not given:
        raise BadInput("Say what to remove, as in algorithm=rls or n=[100,200].")
    if not _is_emptied(folder):
        load_manifest(folder)  # A folder that has no results is refused before a lock is made in it.
    with replacement.locked(folder) if confirmed else contextlib.nullcontext():
        if _is_emptied(folder):
            print(f"{folder} holds no runs.")
            return 0
        manifest = with_noted_files(folder, load_manifest(folder))
        if manifest.commands[-1]["command"] == provenance.command_line(arguments):
            print(f"This has been removed from {folder} already.")
            write_derived_files(folder, with_report)  # The command may have been broken off before that.
            return 0
        if unplaced := manifest.requests.keys() - manifest.cells.keys():
            raise BadInput(
                f"{folder} does not say which settings {count(len(unplaced), 'cell')} had, so removing "
                "others would lose them. Run its sweep once more first."
            )
        removal = Removal(folder, manifest, given)
        rest = reduced(manifest, removal.others) if removal.others else None
        lines = _shared_cells(removal)
        if not (removal.cells or _loses_a_selected_label(manifest, rest, removal)):
            print("\n".join([*lines, _why_nothing(folder, removal)]))
            return 0
        print("\n".join([*_cells(folder, manifest, removal), *lines, *_also_going(manifest, rest)]))
        if confirmed:
            _remove(folder, rest, with_report, arguments)
        else:
            print("Nothing has changed. Add --yes to remove this for good.")
    return 0


def _is_emptied(folder: Path) -> bool:
    """Whether it looks as if everything was removed, by a command that may have been killed since."""
    results = replacement.results_in(folder)
    if not folder.is_dir() or (results / MANIFEST).exists() or (results / RECORD).exists():
        return False
    return results != folder or (folder / lock.NAME).exists() or not any(folder.iterdir())


def _remove(folder: Path, rest: Manifest | None, with_report: bool, arguments: Sequence[str]) -> None:
    if rest is None:
        with replacement.new_results(folder):
            pass
        print(f"Removed. {folder} holds no runs now.")
        return
    rest.commands = [*rest.commands, provenance.entry(arguments)]
    keep_runs(folder, rest, rest.requests)
    print(f"Removed. {folder} has {count(len(rest.requests), 'cell')} left.", flush=True)
    write_derived_files(folder, with_report)


def _cells(folder: Path, manifest: Manifest, removal: Removal) -> list[str]:
    ledger = read_ledger(folder, manifest)
    runs = {id: int(np.count_nonzero(ledger.values["status"][ledger.slots(id)])) for id in removal.cells}
    cells = f"{len(runs):,} of the {count(len(manifest.requests), 'cell')} in {folder}"
    title = f"To be removed: {cells}, with {count(sum(runs.values()), 'run')}."
    return [title, *(f"  {cell}: {count(runs[id], 'run')}" for id, cell in removal.cells.items())]


def _shared_cells(removal: Removal) -> list[str]:
    return titled_list(
        "These stay, since they also go by labels that are not selected:",
        [f"{cell} is also {other}" for cell, other in removal.shared],
    )


def _why_nothing(folder: Path, removal: Removal) -> str:
    if removal.shared:
        return "Nothing is to be removed. To remove such a cell, select all of its labels, in a list."
    return f"Nothing is to be removed: no cell in {folder} has all of these. A cell lacks what it ignores."


def _labels(manifest: Manifest | None) -> dict[str, list[str]]:
    if manifest is None:
        return {}
    components = manifest.components.values()
    names = {group: sorted(each.name for each in components if each.group == group) for group in GROUPS}
    return names | {name: axis.labels for name, axis in manifest.grid.axes.items()}


def _loses_a_selected_label(manifest: Manifest, rest: Manifest | None, removal: Removal) -> bool:
    """A label can go without any run, if its cells are not applicable or go by other labels too."""
    before, after = _labels(manifest), _labels(rest)
    return any(
        labels & {*before.get(key, ())} - {*after.get(key, ())} for key, labels in removal.labels.items()
    )


def _also_going(manifest: Manifest, rest: Manifest | None) -> list[str]:
    if rest is None:
        return ["That is all that the folder holds."]
    before, after = (
        _labels(each) | {"conjectures": [*each.conjectures], "figures": [*each.figures]}
        for each in (manifest, rest)
    )
    going = {key: [x for x in labels if x not in after.get(key, ())] for key, labels in before.items()}
    lines = [f"  {key}: {', '.join(labels)}" for key, labels in going.items() if labels]
    return ["Left without runs, these go too:", *lines] if lines else []
