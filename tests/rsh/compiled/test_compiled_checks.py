"""Users' compiled code gives what Python gives, or gives way to the interpreter."""

import functools
import itertools
import math
import random
import re

import numpy as np
import pytest
from heuristics import runs_of, same_rows

from rsh.algorithms.base import Algorithm, fit
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.bits import toggle
from rsh.compiled import checks, user_cache
from rsh.compiled.objectives import compile_objective
from rsh.machine import call
from rsh.operators.mutation import KBit, Mutation
from rsh.problems.objective import of_bits
from rsh.problems.unitation import onemax
from rsh.recording.rows import Status
from rsh.rng import preserved_global_generators, seed_global_generators
from rsh.runner import Runner

HEAD = """
import math, random
import numpy as np
W = np.arange(6) * 3 - 4
SMALL = np.arange(6, dtype=np.uint8) * 50
WORDS = np.array([1, 2**63, 2**64 - 1, 5, 0, 7], np.uint64)
SINGLE = np.ones(6, np.float32)
HOLES = np.array([1, np.nan, 3, np.inf, np.nan, 0])
MATRIX = np.eye(2).view(np.matrix)
DATA = type(np)('data')
DATA.__file__, DATA.K = '/nowhere/data.py', 1
def squared(a):
    return a * a
def lowered(pair):
    return pair[1] - 300
"""

# For some u from 0 to 6, unchecked machine code gives another value than Python does, or one where it raises.
GUARDED = [
    "if u < 5: score = u\nelif u == 6: score = u\nreturn score",
    "for i in range(u): last = i\nreturn last",
    "return (2**62 + u * 2**60) // 3",
    "return (-(2**62) - u * 2**60) // 3",
    "return squared(u * 2**30) % 1001",
    "return 3 ** (u * 12) % 1001",
    "return (1 << u * 12) % 1001",
    "return 1000 >> u * 13",
    "return 2 ** (3 - u)",
    "return 1 / (x[1] - 3)",
    "return 7 // (u - 2) + 7.5 % (u - 1)",
    "return math.log(u) + math.sqrt(4 - u)",
    "return math.exp(200 * u)",
    "return abs((u - 3.0) ** 0.5)",
    "return int(10.0 ** (4 * u)) % 1001",
    "return round(0.15 + u * 0.125, 1)",
    "return 2**53 + u - 3 > 2.0**53",
    "t = 0.5 if u > 9 else 3 ** (6 * u)\nreturn t % 7",
    "return max(HOLES[u % 6], 2.0) > 0",
    "return sum([2**62, 2**60 * u]) // 3",
    "t = 0\nfor i in range(u): t += SMALL[i]\nreturn t",
    "return int(WORDS[u % 6]) % 7",
    "return W[x * 2].sum()",
    "return W[W[:u] > 0].sum()",
    "return [1, 2, 3][u] + W[u]",
    "a = SMALL.copy()\na[0] = u * 50\nreturn a[0]",
    "a = W.copy()\na[3:] += a[u % 4 : u % 4 + 3]\nreturn a.sum()",
    "return (W ** (u - 1)).sum()",
]

# These are common in objectives, and never need the interpreter.
ALWAYS_COMPILED = [
    "t = 0\nfor i in range(1, len(x)): t += x[i - 1] == x[i]\nreturn t",
    "t = 0\nfor i, (a, w) in enumerate(zip(x, weights)): t += i * a * w / 2\nreturn t",
    "return (x * weights[:2]).sum() + max(weights) + np.sum(np.abs(W - u) ** 2 > 4)",
    "return sum([SMALL[i] * x[1] > 100 for i in range(6)]) + min(u, 2.5) + round(u / 2) + -u // 4",
    "t = 0\nfor i in range(6): t += W[i] * 2**61 * u\nreturn t // 3",
    "return lowered((SMALL, u))",
    "return (WORDS[u % 6] * WORDS[2] >> 60) & 7",
]

REFUSED = {
    "return (x[0] == 1) + (x[1] == 1)": "truth values",
    "return ~(x[0] == 1)": "invert",
    "return x[0] > 0 and x[1]": "sometimes bool",
    "return (((x > 0) + (x > 1)) * 2).sum()": "add may differ",
    "t = WORDS[1] if x[0] else 1\nreturn t": "sometimes uint64",
    "return SINGLE[0] * 0.1": "float32",
    "return (SMALL * 2).sum()": "uint8",
    "return squared(SMALL[4] + 1)": "another width",
    "return len(weights * 2)": "list is used like an array",
    "return weights.sum()": "list is used like an array",
    "return MATRIX[0, 0]": "matrix",
    "try: return x[0]\nexcept Exception: return 0": "`try`",
    "print(u)\nreturn u": "prints",
    "random.seed(u)\nreturn random.random()": r"seed\(\)",
    "return np.argsort(x)[0]": r"argsort\(\)",
    "for a in set(x): return a\nreturn 0": "set",
    "return f(x[1:]) if len(x) else 0": "calls itself",
    "alias = DATA\nreturn alias.K": "passes the module data around",
    "return u + undefined": "undefined",
}


@pytest.fixture(autouse=True, scope="module")
def empty_cache(tmp_path_factory):
    """The compiler is under test, so nothing may come from an earlier test run."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(user_cache, "folder", lambda: folder)
        yield


def function_of(body):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    exec(f"{HEAD}def f(x, weights=[3, 1, 4]):\n    u = int(x[1])\n{lines}", module := {"__name__": "mine"})
    return functools.partial(module["f"])


@pytest.fixture(scope="module")
def compiled_cases():
    """All in one function, which compiles several times faster. x[0] chooses the case."""
    cases = [body.replace("\n", "\n ") for body in GUARDED + ALWAYS_COMPILED]
    helpers = "".join(f"def f{i}(x, u, weights):\n {body}\n" for i, body in enumerate(cases))
    branches = "".join(
        f" if x[0] == {i}: return 1.0 * f{i}(y, int(x[1]), weights)\n" for i in range(len(cases))
    )
    source = f"{HEAD}{helpers}def f(x, weights=[3, 1, 4]):\n y = x.copy()\n y[0] = 1\n{branches} return 0.0"
    exec(source, module := {"__name__": "mine"})
    return module["f"], compile_objective(functools.partial(module["f"]), np.dtype(np.int64))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("body", GUARDED + ALWAYS_COMPILED)
def test_compiled_code_gives_pythons_value_or_none(body, compiled_cases):
    function, code = compiled_cases
    points = [np.array([(GUARDED + ALWAYS_COMPILED).index(body), u]) for u in range(7)]
    values = [call(code.address, x.copy(), 2) for x in points]
    given = [(x, value) for x, value in zip(points, values, strict=True) if not math.isnan(value)]
    assert all(value == pytest.approx(function(x), rel=1e-14) for x, value in given)
    assert 0 < len(given) < 7 if body in GUARDED else len(given) == 7


@pytest.mark.parametrize(("body", "reason"), REFUSED.items())
def test_what_might_differ_is_refused_with_the_reason(body, reason):
    with pytest.raises(Exception) as caught:
        compile_objective(function_of(body), np.dtype(np.int64))
    assert re.search(reason, checks.reason(caught.value))


def rls():
    return OnePlusOne(KBit(1))


def forgetful(x):
    ones = x.sum()
    if ones < len(x) - 1:
        score = ones
    elif ones == len(x):
        score = ones + 0
    return score


def test_a_forgotten_branch_fails_with_pythons_traceback():
    problem = of_bits(forgetful, 12, optimum=12)
    rows = runs_of(rls(), problem, 3, budget=2000)
    assert problem.functions.seen.compiled and (rows["status"] == Status.FAILED).all()
    assert all("UnboundLocalError" in note and "in forgetful" in note for note in rows["note_text"])


def interpreted_runs(algorithm, problem, count, **settings):
    fit(algorithm, problem)
    runner = Runner(algorithm, problem, "test", **settings)
    runner.loop.always_interpreted = True
    return runner.run(0, count)


def noisy_and_huge(x):
    ones = int(x.sum())
    noise = np.random.normal(0.0, 0.1)
    return noise + (2 ** (ones + 48) // 2**48 if ones == 17 else ones)


def test_noise_is_the_same_as_in_python_also_where_compiled_code_gives_up(caplog):
    problem = of_bits(noisy_and_huge, 20, noisy=True)
    rows = runs_of(rls(), problem, 3, budget=200)
    assert problem.functions.seen.compiled and "in some runs" in caplog.text and (rows["best"] > 2**16).all()
    assert same_rows(rows, interpreted_runs(rls(), problem, 3, budget=200))


SCALE, TABLE = 1, np.ones(1)


def scale():
    return SCALE * TABLE[0]


def scaled(x):
    return x.sum() * scale()


def test_an_objective_follows_global_variables_that_change(monkeypatch):
    algorithm, problem = rls(), of_bits(scaled, 4)
    fit(algorithm, problem)
    runner = Runner(algorithm, problem, budget=100)
    best = [runner.run(0, 1)["best"][0]]
    monkeypatch.setitem(globals(), "SCALE", 2)
    best.append(runner.run(0, 1)["best"][0])
    monkeypatch.setitem(globals(), "TABLE", TABLE * 3)
    best.append(runs_of(rls(), of_bits(scaled, 4), 1, budget=100)["best"][0])
    assert best == [4, 8, 24] and problem.functions.seen.compiled


class Rescaling(Algorithm):
    """It runs in the interpreter, and changes what the compiled objective reads."""

    def search(self, run):
        for factor in (1, 5):
            TABLE[0] = factor
            run.evaluate(np.array([15], np.uint64))


def test_a_global_variable_that_changes_during_a_run_is_seen(monkeypatch, interpreter):
    monkeypatch.setitem(globals(), "TABLE", np.ones(1))
    assert runs_of(Rescaling(), of_bits(scaled, 4), 2, budget=10)["best"].tolist() == [20, 20]


STRIDE = 1


class Walk(Algorithm):
    """Goes wrong in the way that `fault` chooses."""

    def __init__(self, fault):
        self.fault = fault

    def prepare(self, problem):
        self.x = problem.space.new()

    def search(self, run):
        position = 0
        for step in range(8):
            if self.fault == 1:
                position = 7 ** (run.rng.below(10) + 20) % 64
            elif self.fault == 2:
                position = 64
            elif self.fault == 3:
                if step:
                    later = step
                position = later
            elif self.fault == 4:
                position = random.randrange(60)
            elif self.fault == 5:
                position = 7 ** (10 + step * step) % 1 + random.randrange(60)
            else:
                position = step * STRIDE % 8
            toggle(self.x, position, True)
            run.evaluate(self.x)


def test_a_part_that_overflows_gives_the_runs_of_python(caplog):
    rows = runs_of(Walk(1), onemax(64), 6)
    assert "Walk runs in the interpreter: in some runs an integer does not fit" in caplog.text
    assert same_rows(rows, interpreted_runs(Walk(1), onemax(64), 6))


@pytest.mark.parametrize(("fault", "error"), [(2, "IndexError"), (3, "UnboundLocalError")])
def test_a_parts_mistake_fails_the_run(fault, error):
    rows = runs_of(Walk(fault), onemax(64), 1)
    assert rows["status"][0] == Status.FAILED and error in rows["note_text"][0]


def test_a_repeated_run_draws_the_numbers_of_its_first_attempt():
    compiled, repeated = (runs_of(Walk(fault), onemax(64), 3) for fault in (4, 5))
    assert same_rows(compiled, repeated)


def test_a_part_follows_global_variables_that_change(monkeypatch):
    assert runs_of(Walk(0), onemax(64), 1)["best"][0] == 8
    monkeypatch.setitem(globals(), "STRIDE", 4)
    assert runs_of(Walk(0), onemax(64), 1)["best"][0] == 2


class Neighbours(Mutation):
    def mutate(self, x, rng, flips):
        flips[0] = np.random.randint(self.n)
        flips[1] = (flips[0] + 1) % self.n
        return 1 + rng.below(2)


def test_a_compiled_part_and_an_interpreted_objective_share_one_generator():
    def noisy(x):
        return sum(itertools.chain(x)) + np.random.random()

    rows = runs_of(OnePlusOne(Neighbours()), of_bits(noisy, 20, noisy=True), 2, budget=50)
    assert same_rows(
        rows, interpreted_runs(OnePlusOne(Neighbours()), of_bits(noisy, 20, noisy=True), 2, budget=50)
    )


def test_compiled_code_draws_from_numpy_what_python_would():
    def draws(x):
        order = np.random.permutation(9)
        np.random.shuffle(order)
        some = np.random.choice(9, 3, replace=False)
        return order[0] + some[2] + np.random.binomial(100, 0.3) + np.random.randint(7) + np.random.normal()

    code = compile_objective(functools.partial(draws), np.dtype(np.int64))
    with preserved_global_generators():
        seed_global_generators(1)
        assert all(call(code.address, np.ones(1, np.int64), 1) == draws(None) for _ in range(50))
