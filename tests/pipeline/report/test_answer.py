"""The sentences that a report opens with. People quote them, so each has to be true by itself."""

import math

import numpy as np
import pytest
from report_helpers import lasting, made
from support import quick

from pipeline.analysis import guard
from pipeline.report.answer.findings import take_findings
from pipeline.report.blocks import Finding, Section
from pipeline.report.sections.verdicts import alerts
from pipeline.report.study import Study
from rsh.recording.rows import Status

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def errors_propagate(monkeypatch):
    monkeypatch.setattr(guard, "CAUGHT", ())


def answer(folder, ds, *blocks):
    return [
        f"{each.topic}: {each.text}" for each in take_findings(Study(folder, ds), Section("", list(blocks)))
    ]


def about(topic, folder, ds):
    return " ".join(line for line in answer(folder, ds) if line.startswith(topic))


def around(mean, runs=21, budget=math.inf):
    return lasting(range(mean - runs // 2, mean + runs // 2 + 1), budget)


def test_bound_constant_rate_and_winner_on_onemax(tmp_path):
    sweep = (
        "algorithm=[one_plus_one,rls]",
        "problem=onemax",
        "n=[10,20,40,80,120,160]",
        "rate=[0.2/n,1/n,4/n]",
    )
    ds = quick(*sweep, "runs=200", "engine=steps", f"out={tmp_path}")
    text, study = " ".join(answer(tmp_path, ds)), Study(tmp_path, ds)
    means = ds.runtime.sel(algorithm="one_plus_one", rate="1/n").mean("run").values.ravel()
    ratios = means / [1 + math.e * n * sum(1 / np.arange(1, n + 1)) for n in ds.n.values]
    assert f"stays below the upper bound 1 + e n Hₙ, at {min(ratios):.3f} to {max(ratios):.3f} times" in text
    law = next(law for cell, law in study.growth if cell.labels.get("rate") == "1/n" and law.law == "n ln n")
    interval = f"(95% interval {law.constant_low:.2f} to {law.constant_high:.2f})"
    assert f"leading constant of about {law.constant:.2f} {interval}, where theory says e ≈ 2.72." in text
    assert "best of 3 rates tried is 1/n; with 95% confidence the optimum lies between 0.2/n and 4/n" in text
    assert "RLS stays below the upper bound 1 + n Hₙ, at" in text
    assert "RLS is fastest at every n tried from 10 to 160" in text
    assert "All 4,800 runs in 24 cells reached the optimum, with a budget of 10⁹ evaluations." in text

    one_run = " ".join(answer(tmp_path, ds.isel(run=[0])))
    assert "is consistent with" in one_run and "too few to tell where the optimum lies" in one_run
    assert not any(claim in one_run for claim in ("stays below", "RLS is fastest at every", "constant"))


def test_a_setting_that_only_gives_the_rate_is_swept_like_the_rate(tmp_path):
    sweep = "algorithm=[one_plus_one,rls]", "problem=onemax", "n=20", "rate=c/n", "c=[1,2,3,4]", "runs=60"
    ds = quick(*sweep, f"out={tmp_path}")
    assert "For (1+1) EA on OneMax (n = 20), the best of 4 rates" in about("Best rate", tmp_path, ds)


def test_the_winner_at_each_value_needs_the_test(tmp_path):
    means = {2: (100, 101, 300), 3: (100, 200, 300), 4: (400, 200, 100)}
    ds = made(
        tmp_path,
        lambda algorithm, k, **_: around(means[k]["abc".index(algorithm)]),
        algorithm=list("abc"),
        k=list(means),
    )
    assert about("Comparison", tmp_path, ds) == (
        "Comparison: On f (n = 10), a is fastest at k = 3 (2.00 times as fast as b); c is fastest at k = 4 "
        "(2.00 times as fast as b); the runs cannot tell which of a and b is fastest at k = 2."
    )


def test_a_lower_mean_is_no_win_against_a_rival_that_is_mostly_faster(tmp_path):
    runs = {"steady": around(100, 41), "lucky": lasting([*range(10, 50), 100_000])}
    ds = made(tmp_path, lambda algorithm, **_: runs[algorithm], algorithm=list(runs))
    assert "cannot tell which of steady and lucky is fastest" in about("Comparison", tmp_path, ds)


def own_settings(ds):
    """Algorithm a keeps the lower half of the values of mu and b the upper."""
    half = ds.sizes["mu"] // 2
    for algorithm, unwanted in (("a", ds.mu[half:]), ("b", ds.mu[:half])):
        ds.cell.loc[{"algorithm": algorithm, "mu": unwanted}] = 0
    return ds


def test_algorithms_with_settings_of_their_own_are_compared(tmp_path):
    ds = own_settings(made(tmp_path, lambda mu, **_: around(100 * mu), algorithm=["a", "b"], mu=[1, 2, 3, 4]))
    assert about("Comparison", tmp_path, ds) == (
        "Comparison: On f (n = 10), a is fastest (3.00 times as fast as b). "
        "Each counts with its best settings."
    )


def test_a_setting_is_named_with_the_algorithms_that_have_it(tmp_path):
    axes = {"algorithm": ["a", "b"], "mu": [1, 2], "lam": [5]}
    ds = own_settings(made(tmp_path, lambda mu, **_: around(100 * mu), **axes))
    assert about("Comparison", tmp_path, ds) == (
        "Comparison: On f (n = 10), with lam = 5, a is fastest (2.00 times as fast as b). "
        "Here mu = 1 for a; mu = 2 for b."
    )


def test_an_alert_counts_only_the_tests_of_its_formula(tmp_path):
    ds = made(tmp_path, lambda **_: around(1000, 41), n=[10, 2000])
    formulas = {"low": "n", "high": "1000*n"}
    ds.attrs["conjectures"] = {name: {"formula": text, "kind": "upper"} for name, text in formulas.items()}
    assert list(alerts(Study(tmp_path, ds).bounds.rows)) == [
        "Refuted: conjecture low, violated in 1 of 2 tests."
    ]


def test_picking_the_best_of_many_equal_settings_makes_no_winner(tmp_path):
    """Without the correction 18% of these sweeps name one, and with it 1.2%: a false alarm has 0.6%."""
    rng = np.random.default_rng(1)
    ds = made(tmp_path, lambda **_: around(50, 15), algorithm=["a", "b"], mu=range(1, 21))
    ds.cell.loc[{"algorithm": "b", "mu": ds.mu[:-1]}] = 0
    ds.cell.loc[{"algorithm": "a", "mu": 20}] = 0
    wins = 0
    for _ in range(60):
        ds.runtime[:] = ds.evaluations[:] = rng.integers(1, 10**6, ds.runtime.shape)
        wins += "cannot tell" not in about("Comparison", tmp_path, ds)
    assert wins <= 3


def test_a_lone_algorithm_has_its_settings_compared(tmp_path):
    ds = made(tmp_path, lambda mu, **_: around(100 * mu), mu=[1, 2, 3])
    assert "For a on f (n = 10), mu = 1 is fastest (2.00 times as fast as mu = 2)." in about(
        "Comp", tmp_path, ds
    )


def test_a_winner_is_not_said_to_beat_those_that_did_not_run(tmp_path):
    ds = made(tmp_path, lambda algorithm, **_: around(ord(algorithm) ** 2), algorithm=list("abc"), n=[10, 20])
    ds.cell.loc[{"algorithm": "a", "n": 20}] = 0
    text = about("Comparison", tmp_path, ds)
    assert "a is fastest at n = 10" in text and "b is fastest of those run at n = 20" in text


def test_without_a_success_nobody_is_fastest(tmp_path):
    runs = {"a": [([(1, 5)], 2000)] * 20, "b": [([(1, 9)], 2000)] * 20}
    ds = made(tmp_path, lambda algorithm, **_: runs[algorithm], budget=2e3, algorithm=list(runs))
    assert about("Comparison", tmp_path, ds).endswith(
        "b does best. Since no run is solved, they are compared by best value."
    )
    assert "the optimum is unknown" in about("Runs", tmp_path, ds.assign(optimum=ds.optimum * math.nan))


def test_a_winner_with_unsolved_runs_gets_no_ratio(tmp_path):
    runs = {"a": [*around(100), *lasting([5000], 1000)], "b": around(900)}
    ds = made(tmp_path, lambda algorithm, **_: runs[algorithm], budget=1e3, algorithm=list(runs))
    assert about("Comparison", tmp_path, ds).endswith(
        "a is fastest (although some of its runs are unsolved)."
    )


def test_hundreds_of_problems_get_a_short_answer(tmp_path):
    def runs(algorithm, problem, **_):
        return around(100 if algorithm == "a" or int(problem[1:]) < 50 else 200)

    ds = made(tmp_path, runs, algorithm=["a", "b"], problem=[f"f{i}" for i in range(200)])
    lines = answer(tmp_path, ds)
    assert "Over 200 problems, a is fastest on 150 of them" in lines[0] and "on 50 of them" in lines[0]
    assert len(" ".join(lines)) < 300


def test_one_run_is_one_run(tmp_path):
    assert answer(tmp_path, made(tmp_path, lambda **_: lasting([7]))) == [
        "Result: On f (n = 10), a needed 7 evaluations in its one run.",
        "Runs: The one run reached the optimum.",
        "Too few runs: In the one cell there is only 1 run, too few to tell much.",
    ]


def test_alarms_come_first_and_every_run_is_accounted_for(tmp_path):
    def runs(n, **_):
        return [*around(100 * n, 41, budget=2010), ([], 0)] if n == 20 else around(100 * n, 41)

    ds = made(tmp_path, runs, budget=2010.0, n=[10, 20]).assign_attrs(engine="steps")
    ds.status.loc[{"n": 20, "run": 41}] = Status.FAILED
    ds.status.loc[{"n": 10, "run": 41}] = Status.PENDING
    kinds = {"low": "n", "high": "1000*n"}
    ds.attrs["conjectures"] = {name: {"formula": text, "kind": "upper"} for name, text in kinds.items()}
    assert answer(tmp_path, ds, Section("Mine", [Finding("Own", "Text.")])) == [
        "Refuted: Conjecture “low” (mean runtime ≤ n) is violated in 2 of 2 cells. For a on f (n = 10) it "
        "gives 10.00, but the mean is 1,000.",
        "Failed: 1 run out of 83 failed, in 1 cell of a on f. failures.txt has the errors.",
        "Incomplete: The sweep is not complete: 1 run in 1 cell still to do.",
        "Own: Text.",
        "Conjecture: Conjecture “high” (mean runtime ≤ 1000 n) is refuted in none of 2 cells, but "
        "unfinished runs leave 1 open. In 1 cell the mean is 0.100 times the formula.",
        "Result: On f (n = 20), a solved 31 of 42 runs, and spent 2,643 evaluations for each success.",
        "Runs: Of 83 runs so far in 2 cells, 72 reached the optimum, 10 used up a budget of 2,010 "
        "evaluations and 1 failed. The mean is only a lower estimate in 1 cell with n = 20.",
    ]
