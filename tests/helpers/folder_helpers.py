"""For the tests of `remove`, `redo=` and `merge`."""

import os
import shutil
from pathlib import Path

import numpy as np
from support import stored

from pipeline.cli import main
from pipeline.store import files, lock, replacement
from pipeline.store.manifest_file import to_json
from pipeline.store.record import Appender, Record
from rsh.recording.rows import COLUMNS, RAGGED, Rows


def merge(*folders):
    assert main(["merge", *folders, "report=false"]) == 0
    return stored(folders[-1])


def remove(folder, *words):
    assert main(["remove", folder, *words, "--yes", "report=false"]) == 0


def save_manifest(folder, manifest):
    Appender(folder).save_manifest(to_json(manifest))


def every_file(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in Path(folder).rglob("*")}


def whole_runs(folder):
    """Everything that the record has of the runs which the dataset shows."""
    ds, record = stored(folder), Record(folder)
    parts = []
    for cell in sorted(set(ds.cell.values.ravel()) - {0}):
        runs = np.flatnonzero(np.isfinite(ds.evaluations.values[ds.cell.values == cell][0]))
        parts.append(record.rows(cell, runs, *RAGGED))
    return Rows.concat(parts)


def assert_same_runs(first, second):
    a, b = whole_runs(first), whole_runs(second)
    for name in COLUMNS.keys() - {"seconds"}:
        np.testing.assert_array_equal(a[name], b[name], name)


def states_on_the_way(folder, action, monkeypatch):
    """Puts `folder` into each state that `kill -9` can leave of `action`, with the lock of a dead writer.

    Every change is a rename, an exchange or a deletion. Only those of the folder's own entries count.
    """
    copies, place = [], Path(folder).absolute()

    def is_step(path):
        is_entry = Path(path).absolute().parent in (place, place / replacement.NAME)
        return is_entry and lock.NAME not in str(path)

    def copying(change):
        def changed(*paths, **options):
            if any(map(is_step, paths)) and os.path.lexists(paths[0]):
                copies.append(shutil.copytree(folder, f"state-{len(copies)}", symlinks=True))
            return change(*paths, **options)

        return changed

    with monkeypatch.context() as patch:
        for module, name in ((os, "replace"), (os, "rename"), (os, "unlink"), (files, "_exchange")):
            patch.setattr(module, name, copying(getattr(module, name)))
        action()
    for copy in copies:
        shutil.rmtree(folder)
        Path(copy).rename(folder)
        with monkeypatch.context() as patch:
            patch.setattr(lock, "_is_alive", lambda owner: False)
            yield
