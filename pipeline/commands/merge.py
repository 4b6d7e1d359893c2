"""The `merge` command: a new folder with the runs of several others, which are only read."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipeline import provenance
from pipeline.commands.report import write_derived_files
from pipeline.errors import BadInput
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.union import Holdings, union
from pipeline.messages import count, say
from pipeline.store import lock, replacement
from pipeline.store.ledger import Ledger
from pipeline.store.manifest_file import find_manifest
from pipeline.store.merging import MergedRuns, SourceFolder, all_columns
from pipeline.store.rewriting import replace_results
from rsh.recording.rows import Status, is_result


def main(folders: Sequence[Path], destination: Path, with_report: bool, arguments: Sequence[str]) -> int:
    _check_destination(folders, destination, arguments)
    sources = [SourceFolder(folder) for folder in folders]
    for folder in folders:
        if ((owner := lock.owner_of(folder)) and owner.is_alive()) or lock.has_format_1_writer(folder):
            say(f"Another command is writing to {folder}. The runs that it has stored so far are taken.")
    merged = _union(sources)
    with replacement.created_and_locked(destination):
        if _check_destination(folders, destination, arguments):
            # It is merged in as well, so that the runs which it has gained since are kept.
            merged = _union([earlier := SourceFolder(destination), *sources])
            lines = _write([earlier, *sources], merged, destination, arguments)
        else:
            lines = _write(sources, merged, destination, arguments)
        cube = write_derived_files(destination, with_report)
    print("\n".join([*_outcome(sources, destination, cube.manifest, cube.ledger), *lines]))
    return 0


def _check_destination(folders: Sequence[Path], destination: Path, arguments: Sequence[str]) -> bool:
    """Whether this very command has filled it before. Any other content is refused."""
    for folder in folders:
        if destination.resolve().is_relative_to(folder.resolve()):
            raise BadInput(f"{folder} is a source, and stays as it is. Merge into a new folder outside it.")
    stored = find_manifest(destination)
    if stored and not stored.has_seen(arguments):
        raise BadInput(
            f"{destination} holds results already, and is left as it is. Name a new or empty folder last."
        )
    return stored is not None


def _union(sources: Sequence[SourceFolder]) -> Manifest:
    return union([Holdings(each.folder, each.manifest, each.ended_runs()) for each in sources])


def _write(
    sources: Sequence[SourceFolder], merged: Manifest, folder: Path, arguments: Sequence[str]
) -> list[str]:
    """Returns warnings."""
    if not merged.has_seen(arguments):
        merged.commands.append(provenance.entry(arguments))
    if merged.is_imported:
        from pipeline.ioh.merging import merged_imports

        merged, results = merged_imports(sources, merged)
        replace_results(folder, merged, (rows.columns for rows in results), ())
        return []
    runs = MergedRuns(sources, merged)
    replace_results(folder, merged, runs.batches(), all_columns(sources))
    warning = (
        f"Warning: {count(runs.contradictions, 'run')} went differently in two folders under the same seed, "
        "as on another platform or with other versions. Each counts once, as the first folder has it."
    )
    note = (
        f"Note: the folders have {count(runs.superseded, 'run')} from both before and after a change of the "
        "algorithm's random streams. Each counts once, as it went after the change."
    )
    return [line for line, number in ((warning, runs.contradictions), (note, runs.superseded)) if number]


def _outcome(sources: Sequence[SourceFolder], folder: Path, manifest: Manifest, ledger: Ledger) -> list[str]:
    status = ledger.values["status"][:-1]
    ended = int(np.count_nonzero(status != Status.PENDING))
    repeats = sum(np.count_nonzero(each.rows.has_ended) for each in sources) - ended
    lines = [f"{folder} has {count(ended, 'run')} of {count(len(manifest.requests), 'cell')}."]
    if repeats > 0:
        lines[0] += f" Repeats of the same run, which were left out: {repeats:,}."
    seeds = sorted({each.seed for id in manifest.requests for each in manifest.stretches(id)})
    if len(seeds) > 1:
        lines.append(f"They have the seeds {', '.join(map(str, seeds))}. Further runs may use any of these.")
    if manifest.is_imported or ledger.done[:-1].all():
        return lines
    if outdated := np.count_nonzero(is_result(status) & ~ledger.done[:-1]):
        lines.append(
            "Each cell has the highest budget, trace and observations that a folder gave it. Runs that fall "
            f"short of these: {outdated:,}."
        )
    if hidden := ended - ledger.unbroken_runs().sum():
        lines.append(
            f"The dataset shows no runs from the first pending one on. That hides {hidden:,} for now."
        )
    to_do = count(int(np.count_nonzero(~ledger.done[:-1])), "run")
    return [*lines, f"To do the {to_do} still lacking, use {folder / 'config.yaml'} as a sweep file."]
