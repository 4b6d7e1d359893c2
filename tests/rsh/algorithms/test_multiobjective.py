"""The algorithms with several objectives: exact values, literal versions, invariants, and what runs store.

Each compiled pair costs many seconds, so most variants run in the interpreter, and a few are held against it.
"""

import functools

import literal_multiobjective as literal
import moocore
import numpy as np
import pytest
from heuristics import ALARM, build, runner_for, runs, same_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from literal import k_bit
from literal_samples import sample
from multiobjective_helpers import as_set, assert_same_frequencies, interpreted, last_strings, last_vectors
from scipy import stats

from rsh.observable import offered
from rsh.recording.rows import Rows, Status

ONE_BIT = {"noise": "one_bit", "noise_level": 0.3}
NEVER = {"reevaluate": "never"}


def assert_mean(sample, mean):
    assert stats.ttest_1samp(sample, mean).pvalue > ALARM


def test_gsemo_on_oneminmax_takes_the_exact_time():
    rows = runs("gsemo", "oneminmax", 40_000, settings={"trace": "none"}, n=10)
    assert_mean(rows["runtime"], 444.57186)
    assert np.array_equal(rows["runtime"], rows["generations"] + 1)


def test_semo_on_oneminmax_takes_the_exact_time():
    assert_mean(runs("semo", "oneminmax", 40_000, settings={"trace": "none"}, n=10)["runtime"], 223.18651)


def literal_generation(algorithm, values):
    if algorithm != "nsga2":
        return getattr(literal, algorithm)
    options = {key: values[key] for key in ("mating", "pc") if key in values}
    return functools.partial(
        literal.nsga, last_rank=getattr(literal, values.get("crowding", "classic")), **options
    )


def literal_noise(r, function, values):
    level = values.get("noise_level")
    return {
        None: None,
        "one_bit": lambda x: function(k_bit(r, x, 1) if r.random() < level else x),
        "gaussian": lambda x: tuple(value + r.gauss(0, level) for value in function(x)),
    }[values.get("noise")]


@pytest.mark.parametrize(
    ("algorithm", "problem", "values", "budget", "count"),
    [
        ("nsga2", "oneminmax", {"n": 4, "mu": 3}, 15, 1500),
        ("nsga2", "oneminmax", {"n": 3, "mu": 5}, 25, 1000),
        ("sms_emoa", "oneminmax", {"n": 7, "mu": 3}, 25, 1000),
        ("sms_emoa", "oneminmax", {"n": 3, "mu": 5}, 14, 1000),
        ("sms_emoa", "lotz", {"n": 4, "mu": 3}, 10, 600),
        ("gsemo", "cocz", {"n": 4}, 10, 600),
        ("nsga2", "lotz", {"n": 4, "mu": 3, "mating": "tournament", "pc": 0.9}, 6, 600),
        ("nsga2", "ojzj", {"n": 4, "k": 2, "mu": 3, "mating": "uniform", "crowding": "current"}, 6, 600),
        ("gsemo", "lotz", {"n": 3, **ONE_BIT}, 14, 600),
        ("gsemo", "oneminmax", {"n": 3, "noise": "gaussian", "noise_level": 1, **NEVER}, 8, 600),
        ("sms_emoa", "oneminmax", {"n": 2, "mu": 3, **ONE_BIT, **NEVER}, 8, 600),
        ("nsga2", "oneminmax", {"n": 2, "mu": 3, **ONE_BIT}, 10, 500),
    ],
    ids=str,
)
def test_runtimes_and_last_populations_equal_the_literal_ones(algorithm, problem, values, budget, count):
    """Most of these populations are too small to keep the front."""
    is_compiled = problem == "oneminmax" and "noise" not in values
    runner = (runner_for if is_compiled else interpreted)(*build(algorithm, problem, **values), budget=budget)
    rows, n = runner.run(0, 10 * count if is_compiled else count), values["n"]
    held = [tuple(sorted(map(tuple, vectors.tolist()))) for vectors in last_vectors(rows, 2)]
    function = literal.function(problem, k=values.get("k"))
    arguments = (
        literal_generation(algorithm, values),
        n,
        values.get("mu", 1),
        function,
        literal.front(function, n),
    )
    reevaluates = "noise" in values and "reevaluate" not in values

    def outcome(r):
        return literal.outcome(r, *arguments, budget, literal_noise(r, function, values), reevaluates)

    theirs = sample(f"{algorithm} {problem} {values}", outcome, count)
    assert_same_frequencies(list(zip(rows["runtime"], held, strict=True)), theirs)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    case=st.sampled_from(
        [
            ("gsemo", {}, 0, 4),
            ("nsga2", {"crowding": "classic", "mating": "tournament", "pc": 0.5}, 4, 2),
            ("nsga2", {"crowding": "current"}, 4, 2),
            ("nsga2", {"crowding": "balanced", "mating": "uniform"}, 4, 2),
            ("sms_emoa", {}, 1, 2),
            ("nsga3", {}, 1, 2),
        ]
    ),
    problem=st.sampled_from(["oneminmax", "lotz"]),
    n=st.sampled_from([4, 6]),
    stream=st.text("ab"),
)
def test_a_population_that_is_large_enough_never_loses_a_vector_of_the_front(case, problem, n, stream):
    algorithm, values, factor, objectives = case
    values = values | {"n": n, "objectives": objectives, "mu": max(1, factor * (n + 1))}
    earlier = set()
    for budget in range(30, 200, 40):
        parts = build(algorithm, problem, **values)
        rows = interpreted(*parts, stream=stream, budget=budget, until="budget").run(0, 1)
        held = as_set(last_vectors(rows, objectives)[0]) & as_set(parts[1].pareto_front())
        assert earlier <= held and len(held) == rows["best"][0]
        earlier = held


@pytest.fixture(
    params=[
        ("gsemo", "oneminmax", {}),
        ("fast_gsemo", "lotz", {"objectives": 4}),
        ("nsga2", "cocz", {"mu": 7, "pc": 0.5}),
        ("nsga3", "ojzj", {"mu": 7, "k": 1, "noise": "bitwise", "noise_level": 0.1, "samples": 2}),
        ("sms_emoa", "lotz", {"mu": 7, "objectives": 4}),
        ("sms_emoa", "oneminmax", {"mu": 7, "samples": 3, **ONE_BIT}),
        ("semo", "lotz", {"samples": 2, **ONE_BIT, **NEVER}),
    ],
    ids=str,
)
def runner(request):
    algorithm, problem, values = request.param

    def make(n=4, changes=None, **options):
        parts = build(algorithm, problem, n=n, **values | (changes or {}))
        return interpreted(*parts, **{"budget": 90, "trace": "full"} | options)

    make.function = literal.function(problem, values.get("objectives", 2), values.get("k"))
    return make


def test_a_run_depends_only_on_its_stream_and_number(runner):
    rows, apart = runner().run(0, 4), runner()
    assert same_rows(rows, Rows.concat([apart.run(i, i + 1) for i in reversed(range(4))][::-1]))
    assert not same_rows(rows, runner(stream="other").run(0, 4))


@pytest.mark.parametrize("budget", [1, 7, 20, 41])
def test_a_budget_cuts_the_same_run_short(runner, budget):
    long, short = runner().run(0, 5), runner(budget=budget).run(0, 5)
    solved = long["runtime"] <= budget
    assert np.array_equal(short["evaluations"], np.minimum(long["runtime"], budget))
    assert np.array_equal(short["status"], np.where(solved, Status.SOLVED, Status.BUDGET))
    assert np.array_equal(short["trace_value"], long["trace_value"][long["trace_evaluations"] <= budget])


@pytest.mark.parametrize("n", [4, 66])
def test_trace_best_value_and_last_population_agree(runner, n):
    made = runner(n)
    rows, front = made.run(0, 4), as_set(made.problem.pareto_front())
    populations = zip(last_strings(rows, n), last_vectors(rows, made.problem.objectives), strict=True)
    for i, (strings, vectors) in enumerate(populations):
        times, values = rows.split("trace_evaluations")[i], rows.split("trace_value")[i]
        assert times[0] == 1 and (np.diff(times) > 0).all() and (np.diff(values) > 0).all()
        assert strings and [runner.function(x) for x in strings] == list(map(tuple, vectors.tolist()))
        assert len(as_set(vectors) & front) <= values[-1] == rows["best"][i]
        assert rows["runtime"][i] == (times[-1] if front <= as_set(vectors) else np.inf)


def test_recording_changes_no_run(runner):
    full, none = runner().run(0, 3), runner(trace="none", observe=("covered", "hypervolume")).run(0, 3)
    assert all(np.array_equal(full[name], none[name]) for name in ("runtime", "evaluations", "best"))
    assert not none["vectors_length"].any()


def test_a_target_ends_the_run_once_that_many_vectors_are_held(runner):
    whole, part = runner().run(0, 5), runner(changes={"target": 2}).run(0, 5)
    traces = zip(whole.split("trace_evaluations"), whole.split("trace_value"), strict=True)
    assert part["runtime"].tolist() == [min(times[values >= 2], default=np.inf) for times, values in traces]


@pytest.mark.parametrize("algorithm", ["gsemo", "nsga2", "sms_emoa"])
def test_the_start_is_that_of_every_initial_member(algorithm):
    parts = build(algorithm, "oneminmax", n=9, mu=5, start=2)
    rows = interpreted(*parts, budget=1 if algorithm == "gsemo" else 5).run(0, 3)
    assert as_set(np.concatenate(last_vectors(rows, 2))) == {(2, 7)}


@pytest.mark.parametrize("algorithm", ["gsemo", "nsga2", "sms_emoa"])
def test_the_observed_quantities_are_those_of_the_population(algorithm):
    parts, names = build(algorithm, "lotz", n=5, mu=4), ("covered", "hypervolume", "population_size")
    assert set(names) <= set(offered(*parts))
    rows = interpreted(*parts, budget=40, until="budget", observe=names).run(0, 1)
    (vectors,) = last_vectors(rows, 2)
    # The changes of a quantity add up to the way from its first value to its last.
    first = interpreted(*parts, budget=1 if algorithm == "gsemo" else 4).run(0, 1)

    def quantities(vectors):
        covered = len(as_set(vectors) & as_set(parts[1].pareto_front()))
        return np.array([covered, moocore.hypervolume(vectors, [-1, -1], maximise=True), len(vectors)])

    is_drift = rows["observed_table"] == 0
    changes = np.bincount(rows["observed_quantity"][is_drift], rows["observed_sum"][is_drift])
    assert np.array_equal(changes, quantities(vectors) - quantities(last_vectors(first, 2)[0]))


def test_an_archive_that_outgrows_its_room_gives_the_same_run():
    values = {"n": 8, "noise": "gaussian", "noise_level": 1, "objectives": 16, **NEVER}
    growing, roomy = (interpreted(*build("gsemo", "oneminmax", **values), budget=330) for _ in range(2))
    roomy.room.capacity = 1000
    rows = growing.run(0, 1)
    assert rows["vectors_length"][0] / 16 > 257 and same_rows(rows, roomy.run(0, 1))


@pytest.mark.parametrize(
    ("algorithm", "problem", "values"),
    [
        ("gsemo", "oneminmax", {}),
        ("sms_emoa", "oneminmax", {"mu": 9}),
        ("nsga2", "oneminmax", {"mu": 9}),
        ("nsga2", "lotz", {"mu": 9, "mating": "tournament", "crowding": "current", "pc": 0.5, **ONE_BIT}),
        ("nsga3", "ojzj", {"mu": 40, "k": 2, "objectives": 4}),
    ],
    ids=str,
)
def test_the_interpreter_gives_what_the_compiler_gives(algorithm, problem, values):
    makers = runner_for, interpreted
    assert same_rows(
        *(make(*build(algorithm, problem, n=70, **values), budget=400).run(0, 2) for make in makers)
    )
