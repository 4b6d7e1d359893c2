"""The `report` command: bring `runs.zarr` up to date, unless a running sweep does that, and report."""

import contextlib
from pathlib import Path

from pipeline.commands.further_runs import keep_reproducible
from pipeline.store import failures, files, lock, populations, replacement, sweep_file
from pipeline.store.cube import Cube
from pipeline.store.manifest_file import load_manifest, with_noted_files
from pipeline.store.record import check_or_create_record
from pipeline.store.writer import Writer, read_ledger


def main(folder: Path) -> int:
    load_manifest(folder)  # A folder that has no results is refused before a lock is made in it.
    with contextlib.ExitStack() as stack:
        is_writer = True
        try:
            with files.writing(folder):
                stack.enter_context(replacement.locked(folder, patience=0))
        except lock.InUse:
            is_writer = False
        manifest = with_noted_files(folder, load_manifest(folder))
        cube = Cube(manifest, read_ledger(folder, manifest))
        if is_writer:
            with files.writing(folder):
                check_or_create_record(folder)  # A killed sweep may have left none.
                cube.write(folder)
                sweep_file.write(folder, manifest)
        publish(folder, cube, with_report=True, anew=True)
    return 0


def write_derived_files(folder: Path, with_report: bool) -> Cube:
    """Write all that follows from the record and the manifest, after they were replaced. Hold the lock."""
    manifest = load_manifest(folder)
    writer = Writer(folder, manifest, read_ledger(folder, manifest))
    keep_reproducible(writer)
    writer.close()
    publish(folder, writer.cube, with_report)
    return writer.cube


def publish(folder: Path, cube: Cube, with_report: bool, anew: bool = False) -> None:
    """Write the files that are meant for people. With `anew`, also the populations that seem up to date."""
    with files.writing(folder):
        failures.write(folder, cube)
        if lock.own_folder(folder):  # Beside a running sweep, they are left to that.
            populations.write(folder, cube, anew)
        if with_report:
            from pipeline.report.folder import write_report

            print(write_report(folder, cube.dataset(folder)))
