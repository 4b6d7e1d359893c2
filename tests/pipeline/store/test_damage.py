"""Every kind of damage to a result folder is named and changes nothing, and `repair` is the way on."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from folder_helpers import save_manifest
from support import (
    DATA,
    QUICK,
    assert_has_old_dataset,
    assert_same,
    assert_same_traces,
    quick,
    snapshot,
    stored,
)

from pipeline import BadInput
from pipeline.analysis.curves import fixed_budget
from pipeline.cli import main
from pipeline.commands.repair import repair
from pipeline.store import table
from pipeline.store.checksums import Damaged
from pipeline.store.cube import Cube
from pipeline.store.manifest_file import find_manifest, load_manifest
from pipeline.store.record import Appender, Record
from pipeline.store.writer import read_ledger
from rsh.recording.rows import Rows, Status

pytestmark = pytest.mark.usefixtures("here")
SWEEP = ("algorithm=rls", "problem=onemax", "n=20", "trace=full")
X = Path("x")


@pytest.fixture(scope="module")
def states(tmp_path_factory):
    """A folder with 20 runs (`old`), and the same with 40 (`good`), in chunks of 16 rows."""
    root = tmp_path_factory.mktemp("states")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_CHUNK", table._CHUNK | {"row": 16, "trace": 128})
        quick(*SWEEP, "runs=20", f"out={root}/good")
    shutil.copytree(root / "good", root / "old")
    quick(*SWEEP, "runs=40", f"out={root}/good")
    return root


@pytest.fixture
def folder(states):
    return shutil.copytree(states / "good", X)


@pytest.fixture
def released(here):
    shutil.unpack_archive(DATA / "format-1.zip", here)
    return X


def check():
    load_manifest(X)
    Record(X).verify()


def result_files():
    return [X / "manifest.json", *sorted(path for path in (X / "record.zarr").rglob("*") if path.is_file())]


def remove(path, states=None):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def cut(path, states=None):
    os.truncate(path, path.stat().st_size // 2)


def flip(path, states=None):
    content = bytearray(path.read_bytes())
    content[len(content) * 2 // 3] ^= 1
    path.write_bytes(content)


def older(path, states):
    remove(path)
    source = states / "old" / path.relative_to(X)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, path)


def swap(path, states):
    other = path.with_name("c.0")
    contents = path.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0])
    path.write_bytes(contents[1])


def pipe(path, states):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize("damage", [remove, cut, flip])
def test_damage_to_any_file_is_named(folder, damage):
    for path in result_files():
        content = path.read_bytes()
        damage(path)
        with pytest.raises(Damaged, match=f"^{path} (?s:.*)python -m pipeline repair x"):
            check()
        path.write_bytes(content)
    check()


@pytest.mark.parametrize(
    ("damage", "name", "complete"),
    [
        (remove, "record.zarr/runtime/c.0", 24),
        (cut, "record.zarr/run/c.2", 32),
        (older, "record.zarr/status/c.1", 24),
        (swap, "record.zarr/runtime/c.1", 8),
        (pipe, "record.zarr/cell/c.1", 24),
        (flip, "record.zarr/seconds/c.1", 40),
        (flip, "record.zarr/trace_length/c.1", 24),
        (remove, "record.zarr/best_bits", 0),
        (flip, "record.zarr/runtime/zarr.json", 40),
        (cut, "record.zarr/zarr.json", 40),
        (older, "record.zarr/zarr.json", 40),
        (remove, "record.zarr/checksums.json", 40),
        (older, "record.zarr/checksums.json", 40),
        (remove, "manifest.json", 40),
        (older, "manifest.json", 40),
        (remove, "record.zarr", 0),
        (older, "record.zarr", 20),
    ],
)
def test_commands_refuse_damage_and_repair_keeps_the_rest(folder, states, capsys, damage, name, complete):
    damage(X / name, states)
    before = snapshot(X)
    for line in (
        [*SWEEP, *QUICK, "runs=50", "out=x"],
        ["report", "x"],
        ["status", "x"],
        ["export", "x", "y"],
    ):
        assert main(line) == 2
        assert name in capsys.readouterr().err
    assert snapshot(X) == before and not Path("y").exists()

    assert f"x has {complete} of its" in repair(X)
    aside = {
        X / path.relative_to("x/damaged-1"): content for path, content in snapshot("x/damaged-1").items()
    }
    assert aside == {path: content for path, content in before.items() if path.name != "config.yaml"}
    quick(*SWEEP, "runs=40", "out=x")
    assert_same(stored(X), stored(states / "good"))
    assert_same_traces(X, states / "good")


def test_runs_that_lose_only_their_traces_keep_their_results(folder, states):
    ends = np.cumsum(Record(X).column("trace_length"))
    touched = np.count_nonzero((ends > 128) & (np.append(0, ends[:-1]) < 256))
    flip(X / "record.zarr/trace_value/c.1")
    with pytest.raises(Damaged, match=r"trace_value/c\.1"):
        fixed_budget(stored(X))
    assert f"x has {40 - touched} of its 40" in repair(X)
    assert stored(X).equals(stored(states / "good"))
    quick(*SWEEP, "runs=40", "out=x")
    assert len(Record(X).column("run")) == 40 + touched
    assert_same_traces(X, states / "good")


def test_only_status_passes_over_the_content_of_large_files(folder, monkeypatch):
    monkeypatch.setattr("pipeline.store.record._QUICK_CHECK_BYTES", 0)
    flip(X / "record.zarr/trace_value/c.1")
    assert [main(["status", "x"]), main(["report", "x"]), main([*SWEEP, *QUICK, "out=x"])] == [0, 2, 2]
    cut(X / "record.zarr/trace_value/c.1")
    assert main(["status", "x"]) == 2


def test_repair_of_intact_results_only_rebuilds_the_dataset(folder, states):
    remove(X / "runs.zarr/runtime")
    before = snapshot(X / "record.zarr")
    assert "No file of the results in x is damaged" in repair(X)
    assert stored(X).identical(stored(states / "good")) and snapshot(X / "record.zarr") == before


def test_a_link_in_place_of_the_dataset_is_replaced_and_not_followed(folder, states, here):
    remove(X / "runs.zarr")
    (here / "elsewhere").mkdir()
    (X / "runs.zarr").symlink_to(here / "elsewhere")
    for _ in range(2):
        quick(*SWEEP, "runs=40", "out=x")
    assert stored(X).equals(stored(states / "good")) and not list((here / "elsewhere").iterdir())


def test_repair_leaves_other_folders_alone(here):
    with pytest.raises(BadInput, match="not a result folder"):
        repair(here)
    assert not list(here.iterdir())


def states_on_the_way(action, monkeypatch):
    """Copies of the folder before each rename that `action` makes, which is what `kill -9` can leave."""
    copies = []

    def copying(rename):
        def renamed(source, target):
            if not any(
                part.startswith(".") for part in Path(target).parts
            ):  # A draft counts only when whole.
                copies.append(shutil.copytree(X, f"state-{len(copies)}", symlinks=True))
            rename(source, target)

        return renamed

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copying(os.replace))
        patch.setattr(os, "rename", copying(os.rename))
        action()
    for copy in copies:
        shutil.rmtree(X)
        shutil.rmtree(f"{copy}/.writer", ignore_errors=True)
        yield Path(copy).rename(X)


def test_a_repair_that_is_killed_anywhere_can_be_repeated(folder, monkeypatch):
    remove(X / "record.zarr/runtime/c.1")
    seen = 0
    for _ in states_on_the_way(lambda: repair(X), monkeypatch):
        assert "x has 24 of its 40" in repair(X)
        assert len(list(X.glob("damaged-*/record.zarr/runtime/c.0"))) == 1
        seen += 1
    assert seen >= 5


def test_a_new_folder_that_is_left_at_any_moment_can_be_used(states, monkeypatch):
    manifest = load_manifest(states / "good")
    X.mkdir()
    found = [
        find_manifest(X) is not None
        for _ in states_on_the_way(lambda: save_manifest(X, manifest), monkeypatch)
    ]
    assert found == [False] * 4 + [True]


def more_rows(size):
    lengths = {"trace_length": 1, "trace_evaluations": np.ones(size), "trace_value": np.ones(size)}
    return Rows(size, cell=7, run=np.arange(size), status=Status.FAILED, runtime=np.inf, **lengths)


@pytest.mark.parametrize("kind", ["folder", "released"])
def test_no_moment_of_a_write_looks_like_damage(kind, request, monkeypatch):
    request.getfixturevalue(kind)
    manifest, runtimes = load_manifest(X), Record(X).column("runtime")

    def write():
        manifest.remarks.append("new")
        save_manifest(X, manifest)
        Appender(X).append(more_rows(20))

    for i, _ in enumerate(states_on_the_way(write, monkeypatch)):
        load_manifest(X)
        (record := Record(X)).verify()
        found = record.column("runtime")
        assert len(found) - len(runtimes) in (0, 20)
        np.testing.assert_array_equal(found[: len(runtimes)], runtimes)
        if i % 12 == 0:
            Appender(X).append(more_rows(3))
            check()
            assert Record(X).column("run")[-3:].tolist() == [0, 1, 2]
    assert i > 20


def test_a_reader_keeps_its_rows_while_the_writer_goes_on_but_not_across_a_repair(folder):
    first, second, runs = Record(X), Record(X), Record(X).column("run")
    Appender(X).append(more_rows(20))
    first.verify()
    np.testing.assert_array_equal(first.column("run"), runs)
    remove(X / "record.zarr/runtime/c.0")
    repair(X)
    with pytest.raises(BadInput, match="replaced after they were opened"):
        second.column("run")


def test_format_1_is_checked_by_its_content(released):
    chunks = [
        path for path in X.glob("record.zarr/*/c.0") if path.parent.name != "best_bits"
    ]  # may be all zero
    others = ["manifest.json", "record.zarr/zarr.json", "record.zarr/run/zarr.json"]
    cases = [(remove, path) for path in chunks] + [(cut, X / "record.zarr/best_bits/c.0")]
    for damage, path in cases + [(damage, X / name) for damage in (remove, cut) for name in others]:
        content = path.read_bytes()
        damage(path)
        with pytest.raises(Damaged, match=f"{path} "):
            check()
        path.write_bytes(content)
    check()


def test_runs_that_were_redone_to_be_observed_outlast_the_loss_of_the_checksums():
    quick(*SWEEP, "runs=3", "out=x")
    quick(*SWEEP, "runs=3", "observe=fitness", "out=x")
    remove(X / "record.zarr/checksums.json")
    assert "3 of its 3" in repair(X)


def test_format_1_is_repaired(released):
    good = stored(X)
    remove(X / "record.zarr/best_numbers/c.0")
    assert "15 of its 18" in repair(X)
    assert_has_old_dataset(stored(X), good)


def test_format_1_notices_a_manifest_that_is_older_than_the_record(released):
    manifest = json.loads((X / "manifest.json").read_text())
    manifest["orders"].popitem()
    (X / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(Damaged, match=r"manifest\.json .* older than the record"):
        read_ledger(X, load_manifest(X))
    assert "15 of its 15" in repair(X)


@pytest.mark.parametrize(
    "change",
    [
        {"codecs": [{"name": "bytes"}, {"name": "numcodecs.pickle"}]},
        {"codecs": [{"name": "numcodecs.pickle"}]},
        {"data_type": {"name": "numpy.object"}},
        {"storage_transformers": [{"name": "anything"}]},
        {"shape": [2, 9]},
    ],
)
def test_metadata_chooses_no_code(released, change, monkeypatch):
    path = X / "record.zarr/zarr.json"
    root = json.loads(path.read_text())
    root["consolidated_metadata"]["metadata"]["runtime"] |= change
    path.write_text(json.dumps(root))
    monkeypatch.setattr("zarr.open_array", None)
    with pytest.raises(Damaged, match=r"zarr\.json describes the array 'runtime'"):
        Record(X)


def test_nothing_is_written_through_a_link(folder, here):
    (X / "record.zarr/runtime").rename("elsewhere")
    (X / "record.zarr/runtime").symlink_to(here / "elsewhere")
    before = snapshot("elsewhere")
    with pytest.raises(Damaged, match="runtime is a link"):
        quick(*SWEEP, "runs=50", "out=x")
    assert "40 of its 40" in repair(X)
    quick(*SWEEP, "runs=50", "out=x")
    assert snapshot("elsewhere") == before


def variants(node):
    """`node` with one of its parts, at any depth, left out or of another type."""
    yield from (None, "?", [], -1)
    if isinstance(node, dict):
        for key in list(node)[:12]:
            yield {other: value for other, value in node.items() if other != key}
            yield from (node | {key: variant} for variant in variants(node[key]))
    elif isinstance(node, list):
        for i in range(len(node)):
            yield from ([*node[:i], variant, *node[i + 1 :]] for variant in variants(node[i]))


def test_a_malformed_manifest_gives_a_message(folder):
    content = json.loads((X / "manifest.json").read_text())
    remove(X / "record.zarr")
    remove(X / "runs.zarr")
    del content["checksums"]
    refused = 0
    for variant in variants(content):
        (X / "manifest.json").write_text(json.dumps(variant))
        try:
            manifest = load_manifest(X)
        except BadInput as error:
            assert "manifest.json" in str(error)
            refused += 1
        else:
            with contextlib.suppress(BadInput):  # A label that is no formula has a message of its own.
                assert Cube(manifest, read_ledger(X, manifest)).shape
    assert refused > 200
