"""An imported run that comes again counts once, and runs that merely have equal results all count."""

import json
import shutil
from pathlib import Path

import pytest
from folder_helpers import merge, remove
from support import quick_without_zarr, stored

from pipeline.cli import main
from pipeline.ioh.export import export
from pipeline.ioh.load import load
from pipeline.store import attributes

pytestmark = pytest.mark.usefixtures("here")


def exported(name, *words, without_keys=False):
    ds = quick_without_zarr("algorithm=rls", "problem=onemax", *words, f"out={name}")
    export(Path(name), Path("files", name))
    for path in Path("files", name).rglob("*.json") if without_keys else ():
        listing = json.loads(path.read_text())
        del listing["scenarios"][0]["rsh_pipeline"]["keys"]
        path.write_text(json.dumps(listing))
    return runtimes(ds)


def imported(source, folder, *words):
    load(Path(source), Path(folder), words, [], ["import", source, folder])
    return stored(folder)


def runtimes(ds):
    return ds.runtime.values.ravel().tolist()


def test_overlapping_exports_count_once_at_their_longest():
    exported("a", "n=30", "runs=4", "budget=60")
    b = exported("b", "n=30", "runs=6")
    ds = imported("files", "x")
    assert runtimes(ds) == b and "Repeats left out: 4" in " ".join(attributes.remarks(ds))
    export(Path("x"), Path("again"))
    assert runtimes(imported("again", "y")) == b == runtimes(merge("x", "y", "z"))


@pytest.mark.parametrize("without_keys", [False, True])
def test_equal_results_under_other_seeds_all_count(without_keys):
    for seed in range(4):
        exported(f"seed{seed}", "n=1", "runs=1", f"seed={seed}", without_keys=without_keys)
    assert imported("files", "x").runtime.count() == 4


@pytest.mark.parametrize("both", [False, True])
def test_logs_without_keys_are_recognised_by_their_traces(both):
    exported("a", "n=30", "runs=5", without_keys=True)
    b = exported("b", "n=30", "runs=8", without_keys=both)
    c = exported("c", "n=30", "runs=5", "seed=1", without_keys=True)
    assert runtimes(imported("files", "x")) == b + c


def test_imported_folders_merge_as_one_import_would_pool_them(capsys):
    exported("a", "n=30", "runs=4", "budget=60")
    exported("b", "n=30", "runs=3")
    exported("c", "n=30", "runs=2", "seed=1", "budget=50")
    for name in "abc":
        imported(f"files/{name}", f"i{name}")
    assert merge("ia", "ib", "ic", "x").equals(imported("files", "all"))
    assert merge("x", "ib", "y").equals(stored("all"))
    imported("files/b", "easier", "target=20")
    assert main(["merge", "ib", "easier", "z"]) == main(["merge", "ib", "b", "z"]) == 2
    errors = capsys.readouterr().err
    assert "same target=" in errors and "engine=imported" in errors and not Path("z").exists()


def test_an_imported_name_can_be_removed():
    exported("a", "n=10", "runs=2")
    shutil.copytree("files/a", "files/b")
    for path in Path("files/b").rglob("*.json"):
        path.write_text(path.read_text().replace('"rls"', '"(1,4) EA, fast"'))
    assert imported("files", "x").sizes["algorithm"] == 2
    remove("x", "algorithm=(1,4) EA, fast")
    assert stored("x").equals(imported("files/a", "y"))
