"""What registered algorithms and problems keep to. Model-based and multi-objective ones are tested apart."""

import functools
import math
import pkgutil
import threading

import numpy as np
import pytest
from heuristics import CONFIG_PATH, best_points, build, interpreted, problem_named, same_rows, seeded
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.config import component
from rsh import bits
from rsh.recording.rows import Rows, Status
from rsh.runner import Runner
from rsh.spaces import Bits, Box, Permutations

VALUES = {
    "n": 12,
    "k": 3,
    "mu": 3,
    "lam": 5,
    "function": 2,
    "instance": 3,
    "vertices": 6,
    "alpha": 9,
    "rho": 0.2,
}
PROBLEM_FOR = {Bits: "onemax", Permutations: "sorting", Box: "sphere"}
ALGORITHM_FOR = {Bits: "one_plus_one", Permutations: "one_plus_one_swap", Box: "one_plus_one_es"}
TESTED_APART = "rsh.problems.blocks", "rsh.problems.constrained"
SPACES = {
    name: type(problem_named(name, **VALUES).space)
    for name in CONFIG_PATH.files("problem")
    if not component.load(CONFIG_PATH, "problem", name).tree["_target_"].startswith(TESTED_APART)
}


def registered_pairs():
    for name in CONFIG_PATH.files("algorithm"):
        kind = pkgutil.resolve_name(component.load(CONFIG_PATH, "algorithm", name).tree["_target_"])
        if not (kind.model_based or kind.has_several_objectives):
            yield from (
                (name, problem) for space, problem in PROBLEM_FOR.items() if issubclass(space, kind.space)
            )
    yield from ((ALGORITHM_FOR[space], name) for name, space in SPACES.items())
    yield from ((name, "binval") for name in ("mu_comma_lambda", "ollga", "cga", "umda", "metropolis"))


def sized(problem, n):
    """`VALUES` that give the problem about n variables. Sparse graphs have optima that are quickly found."""
    if problem == "mst":
        return VALUES | {"vertices": 2 + math.isqrt(2 * n)}
    return VALUES | {"n": n + n % 2 if problem == "dlb" else n, "density": min(1, 2 / n)}


@pytest.fixture(params=sorted(set(registered_pairs())), ids=" on ".join)
def runner(request):
    def make(stream="contract", n=VALUES["n"], **settings):
        parts = build(*request.param, **sized(request.param[1], n))
        return Runner(*parts, stream, **{"budget": 200} | settings)

    return make


def test_a_run_depends_only_on_its_stream_and_number(runner):
    rows, apart = runner().run(0, 6), runner()
    assert same_rows(rows, Rows.concat([apart.run(i, i + 1) for i in reversed(range(6))][::-1]))
    assert not same_rows(rows, runner("other").run(0, 6))


def test_a_budget_cuts_the_same_run_short(runner):
    long = runner(trace="full").run(0, 20)
    for budget in (1, 2, 3, 4, 7, 9, 50):
        short, solved = runner(budget=budget, trace="full").run(0, 20), long["runtime"] <= budget
        assert np.array_equal(short["evaluations"], np.minimum(long["runtime"], budget))
        assert np.array_equal(short["runtime"], np.where(solved, long["runtime"], np.inf))
        assert np.array_equal(short["status"], np.where(solved, Status.SOLVED, Status.BUDGET))
        assert np.array_equal(short["trace_value"], long["trace_value"][long["trace_evaluations"] <= budget])


@pytest.mark.parametrize("until", ["solved", "budget"])
@pytest.mark.parametrize("n", [6, 129])
@np.errstate(over="ignore")
def test_trace_best_value_and_best_point_agree(runner, n, until):
    made = runner(n=n, until=until, trace="full", budget=333)
    rows, problem = made.run(0, 10), made.problem
    sign = 1 if problem.maximize else -1
    assert (rows["evaluations"] == (np.minimum(rows["runtime"], 333) if until == "solved" else 333)).all()
    traces = zip(rows.split("trace_evaluations"), rows.split("trace_value"), strict=True)
    for i, ((times, values), x) in enumerate(zip(traces, best_points(rows, problem), strict=True)):
        assert times[0] == 1 and (np.diff(times) > 0).all() and (sign * np.diff(values) > 0).all()
        assert values[-1] == rows["best"][i] == pytest.approx(problem.value(problem.state(x)), rel=1e-12)
        assert rows["runtime"][i] == min(times[sign * values >= sign * made.target], default=np.inf)


def test_the_trace_setting_changes_no_result(runner):
    full, none = runner(trace="full").run(0, 5), runner(trace="none").run(0, 5)
    assert all(np.array_equal(full[name], none[name]) for name in ("runtime", "evaluations", "best"))


def test_the_interpreter_gives_what_the_compiler_gives(runner):
    compiled, rows = runner(n=69).run(0, 2), interpreted(runner(n=69)).run(0, 2)
    for name in ("status", "runtime", "trace_evaluations", "trace_value", "best_bits", "best_numbers"):
        np.testing.assert_allclose(rows[name], compiled[name], rtol=1e-9)


def test_a_halt_abandons_the_run(runner):
    endless, halt = runner(until="budget", budget=1e15), np.zeros(1, np.int64)
    runner().run(0, 1)  # compiles
    threading.Timer(0.03, halt.fill, [1]).start()
    assert len(endless.run(0, 5, halt=halt)) == 0


@functools.cache
def loaded(name, n, k):
    problem = problem_named(name, **sized(name, n) | {"k": k})
    problem.load()
    return problem


def one_of_each_class(space):
    """Problems of one class differ only in their tables."""
    return list({type(loaded(name, 12, 3)): name for name in SPACES if SPACES[name] is space}.values())


@pytest.mark.parametrize("name", one_of_each_class(Bits))
@settings(max_examples=60, deadline=None, derandomize=True)
@given(k=st.sampled_from([1, 2, 3, 7, 64, 65, 150]), blocks=st.integers(1, 10), data=st.data())
def test_incremental_fitness_equals_full_evaluation(name, k, blocks, data):
    problem = loaded(name, k * blocks, k)
    n = problem.n
    positions = st.lists(st.integers(0, n - 1), unique=True)
    zeros = data.draw(positions)
    chosen = data.draw(positions | st.just(zeros) | st.just(zeros[:1]))
    plain, flips = np.ones(n, np.uint8), bits.new_flips(n)
    plain[zeros], flips[:] = 0, n - 1
    x, flips[: len(chosen)] = bits.pack(plain), chosen
    with np.errstate(over="ignore"):
        state = problem.state_after(x, problem.state(x), flips, len(chosen))
        assert np.array_equal(x, bits.pack(plain))
        plain[chosen] ^= 1
        # The imaginary part that a state of hot_topic has only says where its counts are cached.
        assert state.real == problem.state(bits.pack(plain)).real


@pytest.mark.parametrize("name", one_of_each_class(Permutations))
@settings(max_examples=60, deadline=None, derandomize=True)
@given(n=st.integers(1, 30), seed=st.text("ab"))
def test_incremental_fitness_of_a_swap_equals_full_evaluation(name, n, seed):
    problem, rng = loaded(name, n, 1), seeded(seed)
    with np.errstate(over="ignore"):
        problem.space.randomize(x := problem.space.new(), rng)
        i, j = rng.pair_below(n)
    y, before = x.copy(), problem.state(x)
    y[[i, j]] = x[[j, i]]
    assert problem.state_after_swap(x, before, i, j) == problem.state(y)
    assert problem.swap_worsens(x, i, j) == (problem.state(y) > before)
