"""A function that is random without saying so is caught, and no other."""

import copy
import itertools
import os
import random
import secrets
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from heuristics import runs_of

from rsh.algorithms.base import Algorithm
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.operators.mutation import KBit
from rsh.problems import noise_check
from rsh.problems.base import Problem
from rsh.problems.objective import of_bits
from rsh.problems.unitation import of_ones
from rsh.recording.rows import Status
from rsh.spaces import Bits

KEYS = "`noisy: true`.*`true_objective"


def rls():
    return OnePlusOne(KBit(1))


class Fresh(Algorithm):
    """Draws from the global generators, and hardly ever asks for a point twice. It cannot be compiled."""

    def search(self, run):
        while run.going():
            bits = random.choice(range(2**30)) ^ np.random.randint(2**30)
            run.evaluate(np.array([bits], np.uint64))


class Counted:
    """OneMax plus `extra(x)`. As it is no plain function, it stays in the interpreter."""

    def __init__(self, extra):
        self.extra, self.calls = extra, 0

    def __call__(self, x):
        self.calls += 1
        return x.sum() + self.extra(x)


@pytest.fixture(params=[False, True], ids=["cheap", "costly"])
def costly(request, monkeypatch):
    monkeypatch.setattr(noise_check, "COSTLY", 0.0 if request.param else 9.0)
    return request.param


def assert_caught(rows):
    assert (rows["status"] == Status.FAILED).all()
    assert all("`noisy: true`" in note and "`true_objective" in note for note in rows["note_text"])


def unseeded_again(x):
    np.random.seed()
    return np.random.random()


def seeds_on_request(x, seed=None):
    random.seed(1)
    if seed is not None:
        np.random.seed(seed)
    return np.random.random()


RANDOM = {
    "random": lambda x: random.gauss(0, 1),
    "numpy": lambda x: np.random.normal(),
    "rare": lambda x: np.random.random() < 0.01,
    "default_rng": lambda x: np.random.default_rng().normal(),
    "Random": lambda x: random.Random().random(),
    "seed()": unseeded_again,
    "seed not given": seeds_on_request,
    "urandom": lambda x: os.urandom(1)[0],
    "secrets": lambda x: secrets.randbits(8),
}


@pytest.mark.parametrize("source", RANDOM)
def test_each_source_is_caught_within_two_evaluations_of_a_costly_function(source, costly):
    function = Counted(RANDOM[source])
    assert_caught(runs_of(rls(), of_bits(function, 30), 3, budget=50))
    assert function.calls <= 2 or not costly


def seeds_numpy(x):
    np.random.seed(int(x.sum()))
    return np.random.random()


def seeds_random(x):
    random.seed(int(x.sum()))
    return random.random()


def seeds_later(x):
    generator = random.Random()
    generator.seed(5)
    return generator.random()


def names_a_file(x):
    with tempfile.TemporaryDirectory(prefix=uuid.uuid4().hex):
        return 0


GENERATOR = np.random.default_rng(1)
DETERMINISTIC = {
    "plain": lambda x: 0,
    "default_rng": lambda x: np.random.default_rng(int(x.sum())).random(),
    "RandomState": lambda x: np.random.RandomState(3).rand(),
    "Random": lambda x: random.Random(3).random(),
    "copy": lambda x: copy.deepcopy(GENERATOR).random(),
    **{each.__name__: each for each in (seeds_numpy, seeds_random, seeds_later, names_a_file)},
}


@pytest.mark.parametrize("algorithm", [rls, Fresh])
@pytest.mark.parametrize("kind", DETERMINISTIC)
def test_a_deterministic_function_passes_without_an_extra_evaluation(kind, algorithm, costly):
    function = Counted(DETERMINISTIC[kind])
    rows = runs_of(algorithm(), of_bits(function, 30), 3, budget=20)
    assert (rows["status"] == Status.BUDGET).all() and function.calls == 60


@pytest.mark.usefixtures("interpreter")
def test_draws_without_effect_pass_if_they_are_cheap_to_check_or_declared(costly):
    function = Counted(lambda x: 0 * np.random.normal())
    rows = runs_of(rls(), of_bits(function, 30), 2, budget=20)
    assert all("`noisy: false`" in note for note in rows["note_text"])
    assert (rows["status"] == (Status.FAILED if costly else Status.BUDGET)).all()
    function.calls = 0
    rows = runs_of(rls(), of_bits(function, 30, noisy=False), 2, budget=20)
    assert (rows["status"] == Status.BUDGET).all() and function.calls == 40


def test_what_another_thread_draws_is_not_held_against_a_function(costly):
    def while_a_thread_draws(x):
        with ThreadPoolExecutor(1) as pool:
            return 0 * pool.submit(random.random).result()

    rows = runs_of(rls(), of_bits(Counted(while_a_thread_draws), 30), 2, budget=5)
    assert (rows["status"] == Status.BUDGET).all()


def test_two_values_for_one_point_are_noticed_when_the_algorithm_returns_to_it(costly):
    function = Counted(lambda x: 1e-6 * time.perf_counter_ns())
    rows = runs_of(rls(), of_bits(function, 3), 2, budget=50)
    assert_caught(rows)
    assert function.calls == rows["evaluations"][0] <= 9


def test_only_a_cheap_function_is_asked_again_if_the_algorithm_never_returns(costly):
    ticks = itertools.count()
    function = Counted(lambda x: next(ticks))
    rows = runs_of(Fresh(), of_bits(function, 30), 1, budget=300)
    assert (rows["status"][0], function.calls) == ((Status.BUDGET, 300) if costly else (Status.FAILED, 257))


def noisy_near_the_top(x):
    return x.sum() + (np.random.random() if 90 < x.sum() < 100 else 0.0)


def test_compiled_code_that_draws_only_late_in_a_run_is_caught():
    problem = of_bits(noisy_near_the_top, 100)
    assert_caught(runs_of(rls(), problem, 2, budget=300))
    assert problem.functions.seen.compiled


def test_a_true_objective_must_not_be_noisy():
    problem = of_bits(Counted(RANDOM["numpy"]), 30, noisy=True, true_objective=Counted(RANDOM["numpy"]))
    problem.load()
    assert np.isnan(problem.state(problem.space.new())) and "free of noise" in problem.error


@pytest.mark.parametrize("source", ["numpy", "rare", "default_rng"])
def test_a_function_of_the_ones_is_refused(source, costly):
    calls = []
    with pytest.raises(ValueError, match=KEYS):
        of_ones(lambda u: calls.append(u) or u + RANDOM[source](u), 5)
    assert len(calls) == 6 or not costly


def test_a_function_of_the_ones_may_seed_a_generator(costly):
    assert of_ones(lambda u: u + seeds_numpy(np.array(u)), 5).optimum > 5


class Own(Problem):
    def __init__(self, extra):
        super().__init__(Bits(30), None)
        self.extra, self.clock = extra, np.zeros(1)

    def state(self, x):
        self.clock[0] += 1  # A problem that changes in the course of a run is not random.
        return int(x[0]).bit_count() + self.clock[0] + self.extra(x)


@pytest.mark.parametrize("source", ["numpy", "random", "default_rng"])
@pytest.mark.usefixtures("interpreter")
def test_a_class_is_caught(source, costly):
    assert_caught(runs_of(rls(), Own(RANDOM[source]), 2, budget=20))


@pytest.mark.parametrize("algorithm", [rls, Fresh])
@pytest.mark.parametrize("kind", ["plain", "default_rng", "seeds_numpy"])
@pytest.mark.usefixtures("interpreter")
def test_a_deterministic_class_passes(kind, algorithm, costly):
    assert (runs_of(algorithm(), Own(DETERMINISTIC[kind]), 2, budget=20)["status"] == Status.BUDGET).all()
