import json
import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from folder_helpers import save_manifest
from support import quick, quick_without_zarr, snapshot, stored, write

from pipeline.analysis.cells import samples
from pipeline.config import settings
from pipeline.errors import BadInput
from pipeline.experiment.request import request
from pipeline.ioh import naming, replay
from pipeline.ioh.export import export
from pipeline.ioh.load import load
from pipeline.store.manifest_file import load_manifest
from pipeline.store.record import Record

pytestmark = pytest.mark.usefixtures("here")

ONEMAX = ("algorithm=one_plus_one", "problem=onemax")
FLAKY = """
import os, random

def value(x):
    if random.random() < 0.1:
        raise RuntimeError("no licence")
    return x.sum() - float(os.environ.get("SHIFT", 0))
"""


def exported(*words, name="a"):
    ds = quick_without_zarr(*words, f"out={name}")
    export(Path(name), Path(f"{name}-ioh"))
    return ds


def read(folder):
    """A reader of its own. By algorithm, function and dimension: the listing's entry and rows of each run."""

    def strict(word):
        raise ValueError(f"{word} is not JSON")

    found = {}
    for path in Path(folder).glob("*/IOHprofiler_f*.json"):
        content = json.loads(path.read_text(), parse_constant=strict)
        for scenario in content["scenarios"]:
            blocks = (path.parent / scenario["path"]).read_text().split("evaluations raw_y\n")[1:]
            runs = [[(int(t), float(y)) for t, y in map(str.split, block.splitlines())] for block in blocks]
            key = content["algorithm"]["name"], content["function_name"], scenario["dimension"]
            assert key not in found
            found[key] = list(zip(scenario["runs"], runs, strict=True))
    return found


def assert_round_trip(ds, origin="a-ioh"):
    load(Path(origin), Path("back"), [], [], [])

    def outcomes(dataset):
        return sorted((s.runtime.tolist(), s.optimum, s.maximize, s.solved) for s in samples(dataset))

    np.testing.assert_equal(outcomes(stored("back")), outcomes(ds))


def refused(message):
    before = sorted(os.listdir())
    with pytest.raises(BadInput, match=message):
        export(Path("a"), Path("new/place"))
    assert sorted(os.listdir()) == before


def flaky_problem():
    write("flaky.py", FLAKY)
    tree = "_target_: rsh.problems.objective.of_bits\nobjective: flaky.value\nn: ${n}\noptimum: ${n}\n"
    write("conf/problem/flaky.yaml", tree)
    return "algorithm=one_plus_one", "problem=flaky", "n=4", "runs=40"


def test_files_agree_with_the_dataset():
    ds = exported(*ONEMAX, "n=[20,70]", "rate=[1/n,2/n]", "runs=20", "budget=650")
    found = read("a-ioh")
    assert len(found) == 4 and 0 < np.isinf(ds.runtime).sum() < 40
    for (algorithm, problem, n), runs in found.items():
        cell = ds.sel(problem=problem, n=n, rate=algorithm.removeprefix("one_plus_one rate=")).squeeze()
        hits = [next((t for t, y in rows if y == n), math.inf) for _, rows in runs]
        assert hits == cell.runtime.values.tolist()
        assert [entry["evals"] for entry, _ in runs] == cell.evaluations.values.tolist()
        for entry, rows in runs:
            best = entry["best"]
            assert rows[0][0] == 1 and rows[-1][0] == entry["evals"] and len(best["x"]) == n
            assert (best["evals"], best["y"]) == max(rows, key=lambda row: row[1])
            assert sum(best["x"]) == best["y"]
    assert_round_trip(ds)


@pytest.mark.parametrize("engine", ["steps", "events"])
def test_thinned_traces_are_replayed(engine, monkeypatch):
    monkeypatch.setattr(replay, "_BATCH", 1000)
    words = (*ONEMAX, "n=[150,400]", "runs=12", "budget=5000", f"engine={engine}")
    exported(*words, "trace=full", name="full")
    for trace in ("none", "compact"):
        exported(*words, f"trace={trace}", name=trace)
        record = Record(trace)
        assert (record.column("trace_length") < record.column("improvements")).sum() >= 12
        assert read(f"{trace}-ioh") == read("full-ioh")


def test_iohinspector_finds_the_same_hitting_times():
    inspector = pytest.importorskip("iohinspector")
    ds = exported(*ONEMAX, "n=300", "rate=[1/n,2/n]", "runs=10", "budget=4500")
    manager = inspector.DataManager()
    manager.add_folder("a-ioh")
    table = manager.load(monotonic=False, include_meta_data=True).to_pandas()
    for rate in ("1/n", "2/n"):
        runs = table[table.algorithm_name == f"one_plus_one rate={rate}"].groupby("run_id")
        hits = [min(run.evaluations[run.raw_y == 300], default=math.inf) for _, run in runs]
        assert hits == ds.runtime.sel(rate=rate).values.ravel().tolist()
        assert runs.evaluations.max().tolist() == ds.evaluations.sel(rate=rate).values.ravel().tolist()


def test_parameters_go_into_the_name_that_they_belong_to():
    ds = exported(
        "algorithm=[one_plus_one,rls]",
        "problem=jump",
        "n=8",
        "k=[c,3]",
        "c=[1,2]",
        "rate=k/n",
        "runs=3",
        "budget=99",
    )
    problems = ("jump c=1 k=c", "jump c=2 k=c", "jump k=3")
    assert set(read("a-ioh")) == {(a, p, 8) for a in ("rls", "one_plus_one rate=k/n") for p in problems}
    assert_round_trip(ds)


@pytest.mark.usefixtures("interpreter")
def test_minimised_problem_with_a_tolerance_through_a_zip_file():
    ds = quick(
        "algorithm=random_search",
        "problem=branin",
        "tolerance=0.5",
        "until=budget",
        "budget=300",
        "runs=30",
        "out=a",
    )
    export(Path("a"), Path("a.zip"))
    assert 0 < np.isinf(ds.runtime).sum() < 30
    assert_round_trip(ds, "a.zip")
    np.testing.assert_array_equal(stored("back").best.values.ravel(), ds.best.values.ravel())
    export(Path("back"), Path("again"))
    load(Path("again"), Path("twice"), [], [], [])
    np.testing.assert_array_equal(stored("twice").runtime.values.ravel(), ds.runtime.values.ravel())


@pytest.mark.usefixtures("interpreter")
def test_failed_runs_stay_in_the_count():
    ds = exported(*flaky_problem(), "trace=none")
    assert ds.best.isnull().any() and np.isfinite(ds.runtime).any()
    (runs,) = read("a-ioh").values()
    assert len(runs) == 40 and all(rows[0][0] == 1 for _, rows in runs)
    assert_round_trip(ds)
    np.testing.assert_array_equal(stored("back").status.values.ravel(), ds.status.values.ravel())


@pytest.mark.usefixtures("interpreter")
def test_a_replay_that_differs_or_cannot_start_is_refused(monkeypatch):
    quick(*flaky_problem(), "trace=none", "out=a")
    monkeypatch.setenv("SHIFT", "0.5")
    refused(r"run \d+ now has")
    Path("conf/problem/flaky.yaml").unlink()
    manifest = load_manifest(Path("a"))
    manifest.digests["flaky.value"] = "of other code"
    save_manifest(Path("a"), manifest)
    refused("cannot be set up")


def test_long_runs_are_exact_or_their_cells_are_left_out():
    cliff = ("algorithm=one_plus_one", "problem=cliff", "n=100", "runs=5")
    ds = quick(*cliff, "k=[9,14]", "out=a").sel(k=[9])
    assert 2**53 < ds.runtime.max() < 2**63
    said = export(Path("a"), Path("a-ioh"))
    assert "5 runs of 1 cell" in said and "64 bits.\n  one_plus_one on cliff rate=0.01 n=100 k=14\n" in said
    assert_round_trip(ds)
    # The last improvements of a run have one time in float64, and none but the optimum solves it.
    (scenario,) = json.loads(next(Path("a-ioh").rglob("*.json")).read_text())["scenarios"]
    assert scenario["rsh_pipeline"]["target"] == ds.optimum.item()


@pytest.mark.parametrize("words", ["algorithm=one_plus_one k=12", "algorithm=rls k=2 budget=inf"])
def test_a_folder_with_only_too_long_runs_is_refused(words):
    quick_without_zarr(*words.split(), "problem=jump", "n=100", "runs=2", "out=a")
    refused("64 bits")


def test_an_incomplete_sweep_gives_its_finished_runs():
    quick_without_zarr(*ONEMAX, "n=10", "runs=3", "out=a")
    manifest = load_manifest(Path("a"))
    manifest.requests = {id: order._replace(runs=5) for id, order in manifest.requests.items()}
    save_manifest(Path("a"), manifest)
    assert "2 runs are left out" in export(Path("a"), Path("a-ioh"))
    assert [len(runs) for runs in read("a-ioh").values()] == [3]


def test_names_stay_text_and_files_stay_inside():
    names = ['../../é "x" \\', "../../è 'x' /", "CON", "con", "x.dat" * 90]
    for i, name in enumerate(names):
        write(
            f"in/{i}.info", f"funcId = 9, funcName = '{name}', DIM = 2, algId = '{name}'\n%\n{i}.dat, 1:2|1\n"
        )
        write(f"in/{i}.dat", '"function evaluation" "best-so-far f(x)"\n1 0\n2 1\n')
    load(Path("in"), Path("a"), [], [], [])
    export(Path("a"), Path("a-ioh"))
    assert set(read("a-ioh")) == {(name, name, 2) for name in names}
    assert sorted(os.listdir()) == ["a", "a-ioh", "in"]
    assert len({path.name.lower() for path in Path("a-ioh").iterdir()}) == 5
    assert all(path.name.isascii() and len(path.name) < 100 for path in Path("a-ioh").rglob("*"))


@pytest.fixture
def cell():
    (cell,) = request(settings.load([*ONEMAX, "n=10"])).cells.values()
    return cell


def test_function_numbers_are_distinct_and_fit_16_bits(cell):
    numbers = naming.function_numbers({f"p{i}": cell for i in range(3000)})
    assert numbers["p0"] == 1 and len(set(numbers.values())) == 3000 and max(numbers.values()) < 2**16


def test_nothing_is_overwritten():
    exported(*ONEMAX, "n=10", "runs=3")
    write("mine.zip", "precious")
    before = snapshot(".")
    for taken in ("a-ioh", "a", "mine.zip", "mine.zip/below", "."):
        with pytest.raises(BadInput):
            export(Path("a"), Path(taken))
    assert snapshot(".") == before


def test_a_built_in_that_has_changed_is_named_as_the_cause():
    quick_without_zarr(*ONEMAX, "n=10", "runs=3", "trace=none", "out=a")
    manifest = load_manifest(Path("a"))
    key = "algorithm/one_plus_one"
    manifest.components[key] = replace(manifest.components[key], revision=99)
    save_manifest(Path("a"), manifest)
    refused("'one_plus_one' behaves differently now")


@pytest.mark.parametrize("number", ["1/../../../../x", 0, 999, None])
def test_a_stored_function_number_does_not_choose_a_path(cell, number):
    cell = replace(cell, problem_tree={"_target_": "rsh.problems.ioh_suites.pbo", "function": number})
    assert 20_000 <= naming.function_numbers({"p": cell})["p"] < 2**16


DRAWN = """
def draw(rng, n):
    weights = rng.integers(1, 9, n)
    return {"weights": weights, "optimum": weights.sum()}

def value(x, weights):
    return weights @ x
"""


def instances(folder):
    return {key: [entry["instance"] for entry, _ in runs] for key, runs in read(folder).items()}


@pytest.mark.usefixtures("interpreter")
def test_instances_of_a_suite_are_runs_of_its_function():
    inspector = pytest.importorskip("iohinspector")
    words = "algorithm=rls", "problem=pbo", "function=2", "n=9", "instance=[10,2,per_run]", "runs=3"
    ds = exported(*words, "trace=none")
    numbers = [2, 2, 2, 10, 10, 10, 1, 2, 3]
    assert instances("a-ioh") == {("rls", "pbo function=2", 9): numbers}
    manager = inspector.DataManager()
    manager.add_folder("a-ioh")
    table = manager.overview.sort("run_id")
    assert set(table["function_id"]) == {2} and table["instance"].to_list() == numbers
    runtimes = ds.runtime.sel(instance=["2", "10", "per_run"]).values.ravel().tolist()
    load(Path("a-ioh"), Path("back"), [], [], [])
    assert table["evals"].to_list() == stored("back").runtime.values.ravel().tolist() == runtimes
    export(Path("back"), Path("again"))
    assert instances("again") == instances("a-ioh")
    load(Path("a-ioh"), Path("named"), ["problem=pbo", "function=2", "instance=per_run"], [], [])
    export(Path("named"), Path("named-ioh"))
    assert [*instances("named-ioh").values()] == [numbers]


@pytest.mark.parametrize("instance", ["per_run", "[4,5]"])
@pytest.mark.usefixtures("interpreter")
def test_each_run_keeps_the_optimum_of_its_instance(instance):
    write("drawn.py", DRAWN)
    tree = "_target_: rsh.problems.objective.of_bits\nobjective: drawn.value\ndraw: drawn.draw\nn: ${n}\n"
    write("conf/problem/drawn.yaml", tree)
    ds = exported("algorithm=rls", "problem=drawn", "n=8", f"instance={instance}", "runs=12", "budget=16")
    assert list(read("a-ioh")) == [("rls", "drawn", 8)] and 0 < np.isinf(ds.runtime).sum() < ds.runtime.size
    load(Path("a-ioh"), Path("back"), [], [], [])
    back = stored("back")
    for name in ("runtime", "run_optimum", "best"):
        np.testing.assert_array_equal(back[name].values.ravel(), ds[name].values.ravel())
    assert len(np.unique(back.run_optimum)) > 1 and back.optimum.isnull().all()


@pytest.mark.usefixtures("interpreter")
def test_cells_that_differ_in_a_setting_of_a_run_stay_apart_with_their_true_values():
    words = "noise=[none,one_bit]", "noise_level=0.2", "start=[uniform,zeros]", "target=[5,optimum]"
    ds = exported("algorithm=rls", "problem=onemax", "n=8", *words, "runs=4", "trace=none")
    found = read("a-ioh")
    runs = found["rls start=zeros", "onemax noise=one_bit noise_level=0.2 target=5", 8]
    assert len(found) == 8 and all(rows[0] == (1, 0) for _, rows in runs)
    assert all(sum(entry["best"]["x"]) == entry["best"]["y"] == 5 for entry, _ in runs)
    assert_round_trip(ds)
    named = ["rls start=zeros:algorithm=rls", "onemax noise=none target=optimum:problem=onemax"]
    with pytest.raises(BadInput, match="were made with start=zeros"):
        load(Path("a-ioh"), Path("judged"), named, [], [])


def test_several_objectives_are_refused_or_left_out():
    quick(*ONEMAX, "n=[5,6]", "runs=2", "out=a")
    manifest = load_manifest(Path("a"))
    for attempt, id in enumerate(manifest.requests):
        manifest.requests[id] = manifest.requests[id]._replace(objectives=2)
        save_manifest(Path("a"), manifest)
        if attempt:
            refused("several objectives")
        else:
            assert "Left out: 1 cell with several objectives" in export(Path("a"), Path("a-ioh"))
