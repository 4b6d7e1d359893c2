"""Users' noisy objectives, instances that are drawn, and functions with several values."""

import random

import numpy as np
import pytest
from heuristics import runs_of, same_rows

from rsh.algorithms.base import fit
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.algorithms.random_search import RandomSearch
from rsh.bits import pack
from rsh.operators.mutation import KBit
from rsh.problems import user_function
from rsh.problems.base import Problem
from rsh.problems.definition import Definition
from rsh.problems.objective import of_bits
from rsh.problems.unitation import of_ones
from rsh.problems.user_function import UserFunctions
from rsh.recording.rows import Rows, Status
from rsh.run_settings import RunSettings
from rsh.runner import Runner
from rsh.spaces import Bits


def rls():
    return OnePlusOne(KBit(1))


def total(x):
    return x.sum()


def blurred(x, sigma):
    return x.sum() + np.random.normal(0.0, sigma)


def test_results_are_about_true_values_and_both_functions_are_compiled():
    problem = of_bits(blurred, 10, optimum=10, sigma=0.5, noisy=True, true_objective=total)
    rows = runs_of(rls(), problem, 20, budget=10**5)
    assert (rows["best"] == 10).all() and (rows["runtime"] % 2 == 1).all()
    assert problem.functions.seen.compiled and problem.functions.truth.compiled


@pytest.mark.usefixtures("interpreter")
def test_a_noisy_function_of_the_ones_gives_the_same_runs_and_finds_its_optimum():
    def noisy(u, sigma):
        return u + np.random.normal(0.0, sigma)

    problem = of_ones(noisy, 10, sigma=0.5, noisy=True, true_objective=lambda u: u)
    twin = of_bits(blurred, 10, optimum=10, sigma=0.5, noisy=True, true_objective=total)
    assert same_rows(runs_of(rls(), problem, 5), runs_of(rls(), twin, 5)) and problem.functions.seen.compiled


class Recorded:
    def __init__(self):
        self.values = []

    def __call__(self, x):
        self.values.append(x.sum() + random.random())
        return self.values[-1]


@pytest.mark.parametrize(("reevaluate", "samples"), [("always", 1), ("never", 1), ("always", 3)])
@pytest.mark.usefixtures("interpreter")
def test_each_noisy_call_is_an_evaluation_and_no_true_one_is(reevaluate, samples):
    noisy, truths = Recorded(), []
    problem = of_bits(noisy, 40, noisy=True, true_objective=lambda x: truths.append(1) or x.sum())
    settings = RunSettings(reevaluate=reevaluate, samples=samples)
    rows = runs_of(rls(), problem, 1, settings=settings, budget=21 * samples)
    assert len(noisy.values) == rows["evaluations"][0] == 21 * samples
    assert len(truths) == (11 if reevaluate == "always" else 21)


def test_without_true_values_the_best_noisy_value_is_kept_and_there_is_no_optimum():
    noisy = Recorded()
    rows = runs_of(rls(), of_bits(noisy, 40, noisy=True), 1, budget=30)
    assert len(noisy.values) == 30 and rows["best"][0] == max(noisy.values)
    with pytest.raises(ValueError, match=r"has no `optimum`.*true_objective"):
        of_bits(noisy, 40, optimum=40, noisy=True)
    with pytest.raises(ValueError, match="add `noisy: true`"):
        of_bits(noisy, 40, true_objective=total)


def test_noise_that_no_seed_fixes_is_allowed_with_a_warning(caplog):
    def unseeded(x):
        return np.random.default_rng().random()

    assert runs_of(rls(), of_bits(unseeded, 4, noisy=True), 1, budget=5)["status"][0] == Status.BUDGET
    assert "unseeded draws from a generator without a seed" in caplog.text


@pytest.mark.usefixtures("interpreter")
def test_a_function_keeps_keywords_of_its_own():
    def value(x, noisy, draw, instance):
        return 100 * noisy + 10 * draw + instance

    problem = of_bits(value, 4, optimum=123, noisy=True, draw=2, instance=3)
    assert runs_of(rls(), problem, 1)["runtime"][0] == 1 and not problem.is_noisy


def test_a_class_has_true_values_if_it_defines_both_kinds():
    class OnlyNoisy(Problem):
        def noisy_value(self, x):
            return random.random()

    class Both(OnlyNoisy):
        def state(self, x):
            return 1.0

    known, unknown = Both(Bits(4), 1.0), OnlyNoisy(Bits(4), None)
    for problem in (known, unknown):
        problem.declare_noise(True)
    assert known.has_true_values and not unknown.has_true_values and np.isnan(unknown.state(None))
    with pytest.raises(ValueError, match="has no optimum"):
        OnlyNoisy(Bits(4), 1.0).declare_noise(True)


def graph(rng, n, most):
    edges = [tuple(rng.choice(n, 2, replace=False).tolist()) for _ in range(rng.integers(1, most))]
    weights, bonus = rng.integers(1, 100, n), rng.random()
    return {"weights": weights, "edges": edges, "bonus": bonus, "optimum": weights.sum() + len(edges) + bonus}


def covered(x, weights, scale, edges, bonus):
    value = 0
    for u, v in edges:
        value += x[u] * x[v]
    return scale * ((weights * x).sum() + value + bonus)


def optimum_of(instance):
    return graph(np.random.default_rng(instance), 8, 20)["optimum"]


def test_each_run_meets_its_instance_and_nothing_is_compiled_again(monkeypatch):
    compiled, compile_objective = [], user_function.compile_objective
    monkeypatch.setattr(
        user_function, "compile_objective", lambda *given: compiled.append(1) or compile_objective(*given)
    )
    problem = of_bits(covered, 8, draw=graph, most=20, scale=1)
    rows = runs_of(rls(), problem, 30)
    assert rows["best"].tolist() == rows["run_optimum"].tolist() == [optimum_of(r + 1) for r in range(30)]
    assert len(compiled) == 1 and problem.functions.seen.compiled and not problem.functions.seen.declined[0]
    assert np.isnan(problem.common_optimum())


def test_a_numbered_instance_serves_all_runs():
    problem = of_bits(covered, 8, draw=graph, most=20, scale=1, instance=7)
    assert (
        runs_of(rls(), problem, 3)["best"].tolist() == [optimum_of(7)] * 3 == [problem.common_optimum()] * 3
    )


def test_the_global_generators_give_the_same_instances_too_and_any_object_is_an_argument():
    def draw(rng):
        shift = random.random() + np.random.random()
        return {"options": {"shift": shift}, "optimum": 4 + shift}

    def optima(stream):
        problem = of_bits(lambda x, options: x.sum() + options["shift"], 4, draw=draw)
        return runs_of(rls(), problem, 3, stream)["best"].tolist()

    assert optima("one") == optima("another") and len(set(optima("one"))) == 3


@pytest.mark.usefixtures("interpreter")
def test_a_function_of_the_ones_has_a_table_for_each_instance():
    problem = of_ones(lambda u, peak: peak - abs(u - peak), 9, draw=lambda rng, n: {"peak": rng.integers(n)})
    peaks = [np.random.default_rng(r + 1).integers(9) for r in range(8)]
    rows = runs_of(rls(), problem, 8)
    assert rows["best"].tolist() == peaks and (rows["status"] == Status.SOLVED).all()


class Constant(Problem):
    def __init__(self):
        super().__init__(Bits(4), None)
        self.choose_instance("per_run")

    def load_instance(self, number):
        self.level = np.array([0.5 if number == 2 else number])

    def state(self, x):
        return self.level[0]


def test_a_class_whose_attributes_change_their_type_is_compiled_again():
    assert runs_of(RandomSearch(), Constant(), 3, budget=2)["best"].tolist() == [1, 0.5, 3]


SHARED = np.random.default_rng(1)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda rng: rng.random(4), "must return a dict of keyword arguments"),
        (lambda rng: 1 / 0, r"cannot draw instance 1 \(ZeroDivisionError"),
        (lambda rng: None, "must return a dict of keyword arguments"),
        (lambda rng: {"w": 1, "v": 2}, "returns 'v', but <lambda> has no such parameter"),
        (lambda rng: {}, "missing a required argument: 'w', which neither the file nor"),
        (lambda rng: {"w": 1, "optimum": "n"}, "optimum that <lambda> returns must be a number"),
        (lambda: {"w": 1}, "must take a NumPy generator"),
        (lambda rng, size: {"w": 1}, "then by name any of n "),
        (lambda rng: {"w": np.random.default_rng().random(4)}, "another 'w' each time"),
        (lambda rng: {"w": [SHARED.random()]}, "another 'w' each time"),
    ],
)
def test_a_wrong_draw_is_refused_at_once(draw, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        of_bits(lambda x, w: 0, 4, draw=draw)


def test_a_draw_that_goes_wrong_later_fails_only_that_run():
    first_numbers = [np.random.default_rng(instance).random() for instance in (2, 3)]

    def draw(rng):
        if (number := rng.random()) == first_numbers[0]:
            raise RuntimeError("no instance")
        return {"v" if number == first_numbers[1] else "w": {}}

    rows = runs_of(rls(), of_bits(lambda x, w: 0, 4, optimum=0, draw=draw), 4)
    assert rows["status"].tolist() == [Status.SOLVED, Status.FAILED, Status.FAILED, Status.SOLVED]
    assert "no instance" in rows["note_text"][0] and "same keys for every instance" in rows["note_text"][1]


def test_an_objective_cannot_change_its_instance():
    def spoiling(x, w, interpreted):
        w *= x
        return w.sum()

    problem = of_bits(spoiling, 4, draw=lambda rng: {"w": np.ones(4), "interpreted": {}}, instance=2)
    assert "read-only" in runs_of(rls(), problem, 1, budget=5)["note_text"][0]


@pytest.mark.parametrize(
    ("function", "is_compiled"),
    [
        (lambda x: (x.sum(), x[0] / 2), True),
        (lambda x: np.array([x.sum(), x[0] / 2]), True),
        (lambda x: [x.sum(), {1: 0.5}[x[0]]], False),
    ],
)
def test_several_values_arrive_in_order(function, is_compiled):
    functions = UserFunctions(Definition(function, 3, {}), Bits(3), outputs=2)
    functions.load()
    assert functions.seen.evaluate(pack(np.array([1, 0, 1]))) == 2
    assert functions.seen.values.tolist() == [2, 0.5] and bool(functions.seen.compiled) == is_compiled
    assert not functions.seen.declined[0]


def test_the_wrong_number_of_values_is_named():
    functions = UserFunctions(Definition(lambda x: (1, 2), 3, {}), Bits(3), outputs=3)
    functions.load()
    assert np.isnan(functions.seen.evaluate(Bits(3).new()))
    assert "must return 3 real numbers, one for each objective, not (1, 2)" in functions.last_error.text


def erratic(x):
    """Some runs fail, and in some the interpreter has to take over."""
    chance = random.random()
    return np.nan if chance < 0.01 else x.sum() + 3 ** (50 if chance < 0.03 else 1) % 2


def sometimes_too_good(x):
    return 9 if x[0] == 0 and x.sum() == 5 else x.sum()


@pytest.mark.parametrize(
    ("function", "keys"), [(erratic, {"noisy": True}), (sometimes_too_good, {"optimum": 6})]
)
def test_runs_of_an_objective_are_the_same_alone_and_together(function, keys):
    fit(algorithm := rls(), problem := of_bits(function, 6, **keys))
    runner = Runner(algorithm, problem, budget=20, trace="full")
    together = runner.run(0, 60)
    assert same_rows(together, Rows.concat([runner.run(i, i + 1) for i in range(60)]))
    assert 0 < np.count_nonzero(together["status"] == Status.FAILED) < 30 and problem.functions.seen.compiled


@pytest.mark.parametrize("make", [of_bits, of_ones])
@pytest.mark.parametrize("instance", [0, -1, 1.5, None, "each"])
def test_instances_are_numbered_from_one(make, instance):
    with pytest.raises(ValueError, match="instance must be per_run or a whole number"):
        make(lambda x, shift=0: shift, 8, draw=lambda rng, n: {"shift": 1}, instance=instance)


@pytest.mark.parametrize("make", [of_bits, of_ones])
@pytest.mark.parametrize("maximize", ["min", "false", None])
def test_the_direction_is_true_or_false(make, maximize):
    with pytest.raises(TypeError, match="maximize must be true or false"):
        make(np.sum, 8, maximize=maximize)


def scaled(x, options):
    return options["scale"] * x.sum()


def test_an_argument_that_cannot_be_compiled_is_named(caplog):
    rows = runs_of(rls(), of_bits(scaled, 8, options={"scale": 2}, optimum=16), 1)
    assert rows["best"] == 16 and "its argument 'options' is a dict" in caplog.text
