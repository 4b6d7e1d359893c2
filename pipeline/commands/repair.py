"""The `repair` command: a damaged result folder gets a new record with its intact runs.

Nothing is deleted: the old results are set aside once the new record is whole.
"""

from pathlib import Path

from pipeline.store import cube, files, populations, replacement
from pipeline.store.checksums import Damaged, sentences
from pipeline.store.column import RECORD
from pipeline.store.manifest_file import load_manifest, with_noted_files
from pipeline.store.record import check_or_create_record
from pipeline.store.rewriting import replace_results
from pipeline.store.salvage import Salvage
from pipeline.store.writer import read_ledger


def main(folder: Path) -> int:
    print(repair(folder))
    return 0


def repair(folder: Path) -> str:
    """Returns what was damaged, what was kept, and how to go on."""
    if not (folder / RECORD).exists():
        _faults(folder)  # This refuses a folder that has no results, before the lock is made in it.
    with replacement.locked(folder), files.writing(folder):
        if faults := _faults(folder, check_record=True):
            lines = [*sentences(folder, faults), *_replace_record(folder)]
        else:
            lines = [f"No file of the results in {folder} is damaged."]
        manifest = with_noted_files(folder, load_manifest(folder))
        ledger = read_ledger(folder, manifest)
        dataset = cube.Cube(manifest, ledger)
        dataset.write(folder)
        populations.write(folder, dataset, anew=True)
    done, asked = int(ledger.done[:-1].sum()), int(ledger.starts[-1])
    lines.append(f"{folder} has {done:,} of its {asked:,} runs complete, and {cube.NAME} is made anew.")
    if done < asked and manifest.is_imported:
        lines.append("To get the others, import their files again, into a new folder.")
    elif done < asked:
        lines.append(f"To do the others, use {folder / 'config.yaml'} as a sweep file.")
    return "\n".join(lines)


def _faults(folder: Path, check_record: bool = False) -> dict[str, str]:
    try:
        load_manifest(folder)
        if check_record:
            check_or_create_record(folder)
    except Damaged as error:
        return error.faults
    return {}


def _replace_record(folder: Path) -> list[str]:
    salvage, aside = Salvage(folder), replacement.unused_place(folder)
    replace_results(folder, salvage.manifest, salvage.batches(), salvage.columns, keep_old=aside)
    lines = [f"The results as they were are in {aside}. Delete that when you no longer need it."]
    if not salvage.has_checksums and (aside / RECORD).exists():
        lines.append("There were no usable checksums, so the runs were checked only against each other.")
    return lines
