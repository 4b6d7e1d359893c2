"""From a result folder's dataset to bounds, growth laws and best rates."""

import contextlib
import json
import math

import numpy as np
import pytest

import pipeline
from pipeline.analysis.best_rate import best_rate
from pipeline.analysis.bounds import RARE_LONG_RUNS, bounds
from pipeline.analysis.cells import samples
from pipeline.analysis.described import Describer
from pipeline.analysis.exact_curves import exact_distribution
from pipeline.analysis.growth import growth_laws
from pipeline.report.study import Study
from rsh.recording.rows import Status

SIZES = [10, 20, 40, 80, 120, 160]


def run(folder, *settings):
    return pipeline.run(*settings, "cluster=serial", "report=false", f"out={folder}").load()


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    axes = "algorithm=[one_plus_one,rls]", "problem=onemax", f"n={SIZES}", "rate=[0.01,0.2/n,1/n,4/n]"
    return run(tmp_path_factory.mktemp("onemax") / "out", *axes, "runs=200")


def rows(table):
    return table.drop_dims("note", errors="ignore").to_dataframe()


def test_each_distinct_cell_is_judged_once(ds):
    """The false-alarm rate is below 1%."""
    table = rows(bounds(ds))
    assert not table.duplicated(["cell", "bound"]).any()
    assert table["cell"].nunique() == 6 * 5 - 1  # 0.01 is 0.2/n at n = 20
    assert set(table["verdict"][table["kind"] == "asymptotic"]) == {"reference"}
    assert set(table["verdict"][table["kind"] != "asymptotic"]) == {"consistent"}
    row = table.query("n == 10 and rate == '1/n' and kind == 'exact'").iloc[0]
    mean = ds["runtime"].sel(algorithm="one_plus_one", n=10, rate="1/n").mean().item()
    assert (row["value"], row["ratio"]) == pytest.approx((48.9865939067, mean / 48.9865939067))
    assert row["ratio_low"] < row["ratio"] < row["ratio_high"]


def test_a_wrong_sampler_is_caught(ds):
    slow = ds.assign(runtime=ds["runtime"] * 1.5, evaluations=ds["evaluations"] * 1.5)
    assert set(rows(bounds(slow)).query("kind == 'exact'")["verdict"]) == {"violated"}


@pytest.mark.parametrize("selection", [{"n": 0}, {"run": 0}, {"algorithm": 1, "rate": 0}, {"n": slice(0, 0)}])
def test_any_selection(ds, selection):
    part = ds.isel(selection)
    assert set(bounds(part)["cell"].values) == set(part["cell"].values.ravel())
    assert growth_laws(part).sizes["row"] > 0 or "n" in selection
    assert best_rate(part).sizes["row"] == (0 if "rate" in selection else part["n"].size)


def test_conjectures(ds):
    conjectures = {
        "true": {"formula": "n*ln(n)+n", "kind": "upper", "algorithm": "rls"},
        "small": {"formula": "1/rate", "kind": "upper"},
        "large": {"formula": "n^2", "kind": "lower", "problem": "onemax"},
        "elsewhere": {"formula": "1", "kind": "upper", "problem": "jump"},
        "undefined": {"formula": "1/(n-80)", "kind": "upper", "algorithm": "rls"},
    }
    table = bounds(ds.sel(n=80, rate="1/n").assign_attrs(conjectures=conjectures))
    found = rows(table).query("citation == 'conjecture'")
    assert found[["algorithm", "bound", "verdict"]].values.tolist() == [
        ["one_plus_one", "small", "violated"],
        ["one_plus_one", "large", "violated"],
        ["rls", "true", "consistent"],
        ["rls", "large", "violated"],
    ]
    left_out = [text.split("'")[1] for text in table["remark"].values if "left out" in text]
    assert left_out == ["small", "undefined"]


def test_unfinished_runs(tmp_path):
    settings = "algorithm=[one_plus_one,rls]", "problem=jump", "k=2", "n=10", "rate=[1/n,2/n]", "budget=200"
    ds = run(tmp_path / "out", *settings)
    table = bounds(ds)
    found = rows(table)
    assert found["at_least"].all() and set(found["verdict"]) == {"inconclusive"}
    assert not np.isfinite(found["ratio_high"]).any() and (found["solved"] < found["runs"]).all()
    assert found["ert"].values == pytest.approx(found["mean"] * found["runs"] / found["solved"])
    assert found.query("algorithm == 'rls'")["value"].tolist() == [math.inf]
    assert "may never be reached" in table["remark"].values[0]
    (best,) = rows(best_rate(ds)).itertuples()
    assert math.isnan(best.best) and best.rate == "" and 0.15 < best.exact < 0.25


def test_a_lower_bound_that_unfinished_runs_exceed_is_consistent(tmp_path):
    ds = run(tmp_path / "out", "algorithm=one_plus_one", "problem=trap", "n=20", "budget=200", "runs=10")
    conjectures = {name: {"formula": name, "kind": "lower"} for name in ("n", "n^2")}
    found = rows(bounds(ds.assign_attrs(conjectures=conjectures))).query("citation == 'conjecture'")
    assert found["at_least"].all() and found["verdict"].tolist() == ["consistent", "inconclusive"]


def test_rare_long_runs_are_remarked_on_and_refute_nothing(tmp_path, ds):
    """Very rare runs get stuck on the cliff and raise the expectation above 10^50, so the bound is true."""
    cliff = run(tmp_path / "out", "algorithm=one_plus_one", "problem=cliff", "n=40", "k=36", "budget=1e6")
    cliff = cliff.assign_attrs(conjectures={"true": {"formula": "n^10", "kind": "lower"}})
    with_chain, without = bounds(cliff), bounds(cliff, work=0)
    assert set(with_chain["verdict"].values) == {"consistent"} and RARE_LONG_RUNS in with_chain["remark"]
    assert rows(without).query("bound == 'true'")["verdict"].item() == "doubtful"
    assert RARE_LONG_RUNS not in bounds(ds)["remark"]


def test_pending_runs_are_no_sample_and_failed_ones_are_unfinished(ds):
    part = ds.sel(algorithm="rls", rate="1/n").copy(deep=True)
    part["status"].loc[{"n": 10}] = Status.PENDING
    part["status"].loc[{"n": 160, "run": 0}] = Status.FAILED
    part["runtime"].loc[{"n": 160, "run": 0}] = math.inf
    found = rows(bounds(part)).query("kind == 'exact'")
    assert found["n"].tolist() == SIZES[1:] and found["at_least"].tolist() == [False] * 4 + [True]
    (law,) = rows(growth_laws(part)).itertuples()
    assert (law.law, law.sizes) == ("", 4) and "n = 160" in law.remark and "fewer than 10" in law.remark


def test_imported_cells_get_no_results(ds):
    part = ds.sel(algorithm="rls", rate="1/n")
    strip = np.vectorize(
        lambda spec: json.dumps(json.loads(spec) | {"algorithm_tree": {}, "problem_tree": {}})
    )
    imported = part.assign(spec=part["spec"].copy(data=strip(part["spec"])))
    assert dict(bounds(imported).sizes) == {"row": 0, "note": 0}
    assert growth_laws(imported)["law"].values[0] == "n ln n"


def test_the_work_limit_says_what_it_left_out(ds):
    table = bounds(ds, work=1e7)
    exact = set(rows(table).query("kind == 'exact'")["cell"])
    said = {
        int(note["remark_cell"])
        for note in table.drop_dims("row").to_dataframe().to_dict("records")
        if "Markov chain is too large" in note["remark"]
    }
    assert exact and said and exact | said == set(table["cell"].values) and not exact & said
    assert table.identical(bounds(ds, work=1e7))


def test_growth_laws_follow_the_labels(ds):
    first = rows(growth_laws(ds)).groupby("series").first().set_index("rate")
    assert sorted(first.index) == ["", "0.01", "0.2/n", "1/n", "4/n"] and set(first["sizes"]) == {6}
    assert first.loc[["", "1/n"], "law"].tolist() == ["n ln n"] * 2


def test_the_best_rate(ds):
    table = rows(best_rate(ds))
    assert table["n"].tolist() == SIZES
    assert ((table["low"] < table["exact"]) & (table["exact"] < table["high"])).all()
    assert table["rate"].tolist()[:2] == ["1/n"] * 2 and (table["high"] <= 4 / table["n"]).all()


def test_the_table_of_best_rates_leaves_the_reports_child_process_running(ds):
    study = Study(None, ds.sel(n=[10]))
    with contextlib.closing(study.describer.user_code_runner.child) as child:
        child.start()
        assert study.best_rates and child.is_running


def test_the_distribution_of_a_cell(ds):
    """By the DKW inequality the false-alarm rate is 2e-4."""
    (sample,) = samples(ds.sel(algorithm="one_plus_one", rate="1/n", n=40))
    known = exact_distribution(Describer(ds), sample, np.sort(sample.runtime))
    cdf, tail = known["exact"], known["tail_bound"]
    assert np.abs(cdf - np.arange(1, 201) / 200).max() < 0.16 and np.all(1 - cdf <= tail)


def test_a_users_objective_is_listed_unless_it_is_slow_failed_or_gone(here, interpreter):
    (here / "conf/problem").mkdir(parents=True)
    (here / "listed_objective.py").write_text("def f(x):\n    return x.sum()\n")
    entry = (
        "_target_: rsh.problems.objective.of_bits\nobjective: listed_objective.f\nn: ${n}\noptimum: ${n}\n"
    )
    (here / "conf/problem/own.yaml").write_text(entry)
    ds = run(here / "out", "algorithm=rls", "problem=own", "n=4")
    assert bounds(ds)["value"].values == pytest.approx([1 + 4 * (1 + 1 / 2 + 1 / 3 + 1 / 4)])
    assert "would take over" in bounds(ds.assign(seconds=10 * ds["evaluations"]))["remark"].item()
    assert bounds(ds.assign(status=ds["status"] * 0 + Status.FAILED)).sizes["row"] == 0
    gone = ds.assign(spec=ds["spec"].str.replace("listed_objective", "missing_objective"))
    assert "cannot be built" in bounds(gone)["remark"].item()
