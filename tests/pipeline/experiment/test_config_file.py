"""A folder's config.yaml asks for all that the folder holds."""

import random
import shutil
from pathlib import Path

import pytest
import xarray as xr
import yaml
from folder_helpers import merge, remove
from support import DATA, assert_same, quick, quick_without_zarr, stored, write

from pipeline.commands.preparation import plan_extension
from pipeline.config.settings import load
from pipeline.errors import BadInput
from pipeline.experiment import config_file
from pipeline.experiment.request import request
from pipeline.store.cube import Cube
from pipeline.store.manifest_file import load_manifest
from pipeline.store.record import Record
from pipeline.store.writer import read_ledger

pytestmark = pytest.mark.usefixtures("here")
ALGORITHMS = [
    "algorithm=rls",
    "algorithm=[rls,one_plus_one] rate=[1/n,0.125]",
    "algorithm=one_plus_one rate=c/n c=[1,7]",
    "algorithm=[rls,one_plus_one] algorithm.rls.flips=[1,2] algorithm.one_plus_one.runs=4",
    "algorithm=[mu_plus_lambda,one_plus_one_swap] mu=[2,ceil(ln(n))] lam=mu",
    "algorithm=mu_plus_lambda mu=2 lam=[1,2] observe=diversity",
]
PROBLEMS = [
    "problem=onemax n=[6,8]",
    "problem=[onemax,leadingones] n=8",
    "problem=[onemax,jump] n=[6,10] k=[2,7] problem.onemax.n=12",
    "problem=mst vertices=[4,5]",
]
OTHERS = [
    ["runs=2", "runs=3", "runs=5"],
    ["", "", "budget=40", "budget=10*n", "budget=d*n^2 d=2", "budget=30*(n-7)"],
    ["", "", "trace=none", "trace=full"],
    ["", "", "engine=steps"],
    ["", "", "", "noise=[none,one_bit] noise_level=0.1 samples=2", "noise=bitwise noise_level=[0.1,7/n]"],
    ["", "", "", "start=[zeros,7]", "target=n-1"],
    ["", "", "", "precision=0.5", "precision=0.2 max_runs=40"],
]


def extended(manifest, arguments):
    """The folder's manifest and dataset after a command, without any run."""
    settings = load(arguments)
    manifest, ledger, _ = plan_extension(settings, manifest, request(settings))
    return manifest, Cube(manifest, ledger).dataset(Path())


def requests(manifest):
    return {id: each.as_settings() for id, each in manifest.requests.items()}


def check_sequence(seed):
    choose, manifest = random.Random(seed).choice, None
    for _ in range(choose([2, 3, 4])):
        command = " ".join(choose(options) for options in [ALGORITHMS, PROBLEMS, *OTHERS])
        try:
            manifest, ds = extended(manifest, command.split())
            print(command)
        except BadInput as error:
            assert "applicable" in str(error) or "suits no cell" in str(error)
    if manifest:
        write("again.yaml", text := config_file.contents(manifest, Path("x"))[Path("config.yaml")])
        print(text)
        for before in (None, manifest):
            again, its_ds = extended(before, ["+sweep=again.yaml"])
            assert requests(again) == requests(manifest)
            xr.testing.assert_equal(its_ds, ds)


@pytest.mark.parametrize("seed", range(6))
def test_after_any_commands_it_asks_for_the_same_cells(seed):
    check_sequence(seed)


def assert_reproduced(folder):
    rows, before = Record(Path(folder)).arrays["cell"].size, stored(folder)
    quick(f"+sweep={folder}/config.yaml", f"out={folder}-again")
    assert_same(stored(f"{folder}-again"), before)
    quick(f"+sweep={folder}/config.yaml")
    assert Record(Path(folder)).arrays["cell"].size == rows
    assert_same(stored(folder), before)


def check_folder(seed):
    """Commands, removals and merges, with real runs."""
    rng = random.Random(seed)

    def sweep(folder, root_seed):
        options = [
            ["algorithm=rls", "algorithm=[rls,one_plus_one] rate=[1/n,0.125]"],
            ["problem=onemax n=[6,8]", "problem=onemax n=[8,9]"],
            ["runs=2", "runs=5", "runs=3 precision=0.2", "runs=2 precision=0.05 max_runs=50"],
            ["", "budget=12", "budget=9*n"],
            ["", "trace=none", "trace=full"],
            ["", "", "observe=fitness"],
        ]
        print(command := " ".join([*map(rng.choice, options), f"seed={root_seed}", f"out={folder}"]))
        quick(*command.split())

    sweep(folder := f"{seed}", 0)
    for step in rng.sample(["sweep", "sweep", "remove", "merge"], 3):
        print(step)
        if step == "sweep":
            sweep(folder, 0)
        elif step == "remove":
            remove(folder, f"n={rng.choice(stored(folder).n.values)}")
        else:
            sweep(f"{folder}-other", rng.choice([0, 1, 1]))
            merge(folder, f"{folder}-other", folder := f"{folder}-merged")
    if "merged" in folder and not is_complete(folder):  # A merge raises each run to its cell's budget.
        quick(f"+sweep={folder}/config.yaml")
    assert_reproduced(folder)


def is_complete(folder):
    return read_ledger(Path(folder), load_manifest(Path(folder))).done[:-1].all()


@pytest.mark.parametrize("seed", range(2))
def test_after_commands_removals_and_merges_it_makes_the_same_runs(seed):
    check_folder(seed)


def test_a_released_folder_gets_it_when_it_is_next_written():
    shutil.unpack_archive(DATA / "format-1.zip", ".")
    quick("algorithm=rls", "problem=onemax", "n=5", "runs=2", "out=x")
    asked = request(load(["+sweep=x/config.yaml"]))
    assert len(asked.requests) > 2 and requests(asked) == requests(load_manifest(Path("x")))


@pytest.mark.usefixtures("interpreter")
def test_no_graph_is_written_through_a_link():
    write("g.txt", "0 1\n1 2\n")
    quick(*(sweep := ["algorithm=rls", "problem=vertex_cover", "graph=g.txt", "runs=1", "budget=9", "out=x"]))
    shutil.rmtree("x/graphs")
    Path("elsewhere").mkdir()
    Path("x/graphs").symlink_to(Path("elsewhere").absolute())
    quick(*sweep)
    assert not list(Path("elsewhere").iterdir())


def settings_in(folder):
    return yaml.safe_load(Path(folder, "config.yaml").read_text())


def test_it_is_a_plain_sweep_file_where_that_suffices():
    common = ["algorithm=[rls,one_plus_one]", "problem=onemax", "rate=[1/n,2/n]", "budget=100*n", "runs=2"]
    plain = {"algorithm": {"rls", "one_plus_one"}, "problem": {"onemax"}, "rate": {"1/n", "2/n"}}
    for n, sizes in (("n=[5,6]", [5, 6]), ("n=7", [5, 6, 7])):
        quick_without_zarr(*common, n, "out=x")
        found = settings_in("x")
        assert {key: set(found[key]) for key in plain} == plain
        assert (found["n"], found["budget"], found["runs"], found["out"]) == (sizes, "100*n", 2, "x")


def test_runs_that_a_precision_has_added_are_made_again():
    sweep = ["algorithm=rls", "problem=onemax", "runs=2", "out=x"]
    quick_without_zarr(*sweep, "n=[5,6]", "precision=0.08", "budget=200", "labels.rls=\\${not} 1e6")
    quick_without_zarr(*sweep, "n=[6,7]", "budget=300", "trace=full")
    quick(*sweep, "n=8", "precision=0.01", "max_runs=40")
    quick(*sweep, "n=8", "precision=0.5")
    assert_reproduced("x")
    assert stored("x-again").labels == stored("x").labels == '{"rls": "${not} 1e6"}'


@pytest.mark.usefixtures("interpreter")
def test_a_moved_folder_brings_its_graphs():
    for edges in ("1 2\n2 7\n1 7\n", "0 1\n1 2\n2 3\n3 0\n"):
        write("my graph.txt", edges)
        quick("algorithm=rls", "problem=vertex_cover", "graph=my graph.txt", "runs=2", "budget=50", "out=x")
    Path("my graph.txt").unlink()
    shutil.move("x", "moved")
    assert_reproduced("moved")
    assert stored("moved").sizes["graph"] == 2 and not Path("x").exists()
