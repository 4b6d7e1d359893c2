"""The user's code gives the same results in every process, or is refused."""

import numpy as np
import pytest
from support import assert_same, write
from user_code_helpers import FACTORY, OF_BITS, OF_ONES, make_request, project, sweep

from pipeline import Aborted, BadInput
from pipeline.experiment import edits, repeatable, user_code

pytestmark = pytest.mark.usefixtures("here")
IMPORTS = "import functools, logging, os, random, secrets, tempfile, time, uuid\nimport numpy as np\n"
UNSEEDED = {
    "numpy": "np.random.rand(8)",
    "python": "[random.random()]",
    "entropy": "np.random.default_rng().random(8)",
    "generator": "np.random.default_rng()",
    "draw": "random.Random().random",
    "urandom": "os.urandom(8)",
    "secret": "secrets.randbits(60)",
    "bits": "f'{secrets.randbits(60):b}'",
    "clock": "int(time.time())",
    "pid": "os.getpid()",
    "order": "list({f'item {i}' for i in range(20)})",
    "closure": "(lambda w: lambda: w)(random.random())",
}


def test_every_value_that_is_drawn_on_import_is_found():
    lines = "".join(f"{name} = {text}\n" for name, text in UNSEEDED.items())
    project(IMPORTS + lines + f"def f(x):\n    return {', '.join(UNSEEDED)}")
    with pytest.raises(BadInput, match=r"another value in each process.*default_rng\(1\)") as refusal:
        make_request()
    assert [name for name in UNSEEDED if f"mine.{name}" not in str(refusal.value)] == []


PREPARED = """
from rsh.algorithms.random_search import RandomSearch
class Mine(RandomSearch):
    def prepare(self, problem):
        super().prepare(problem)
        self.order = np.random.rand(problem.n)
"""
SHARED_GENERATOR = """
from rsh.problems.objective import of_bits
RNG = np.random.default_rng(1)
def make(n):
    w = RNG.random(n)
    return of_bits(lambda x: w @ x, n)
"""


@pytest.mark.parametrize(
    ("source", "problem", "algorithm"),
    [
        ("@functools.cache\ndef f(u):\n    return random.random()", OF_ONES, "rls"),
        (SHARED_GENERATOR, FACTORY, "rls"),
        (PREPARED + "def f(x):\n    return 0", OF_BITS, "mine"),
    ],
    ids=["table", "constructor", "prepare"],
)
def test_what_is_drawn_while_building_is_refused(source, problem, algorithm):
    project(IMPORTS + source, problem)
    write("conf/algorithm/mine.yaml", "_target_: mine.Mine")
    with pytest.raises(BadInput, match="'mine' another value in each process"):
        make_request(algorithm)


WELL_BEHAVED = """
W = np.random.default_rng(1).random(8)
random.seed(2)
V = [random.random() for _ in range(8)]
DEMO = np.random.rand()
START, PID, NAME, SCRATCH = time.time(), os.getpid(), uuid.uuid4().hex, np.empty(500)
LOG, NAMES, CALLS, NOISE = logging.getLogger(NAME), {"a", "b", "c", "d"}, [0], random.Random()
NOISE.seed(0)

@functools.cache
def weight(i):
    return W[i] + V[i]

def f(x):
    CALLS[0] += "a" in NAMES
    SCRATCH[:] = 0
    LOG.debug(f"{NAME} {PID} {time.time() - START}")
    NOISE.seed(int(x.sum()))
    return sum(weight(i) for i in np.flatnonzero(x)) + NOISE.random() + np.random.rand()
"""


def test_seeded_instances_noise_caches_and_bookkeeping_are_fine(monkeypatch):
    project(IMPORTS + WELL_BEHAVED, OF_BITS + "noisy: true")
    sweep(2)
    monkeypatch.setattr(repeatable.ProcessComparison, "check", lambda self: None)  # Once is enough.
    in_two_steps = sweep(4)
    assert_same(in_two_steps, sweep(4, out="y"))
    assert len(np.unique(in_two_steps.best)) == 4


def test_code_without_a_source_of_randomness_needs_no_second_process(monkeypatch):
    monkeypatch.setattr(repeatable.subprocess, "run", None)
    project("import numpy as np\nW = np.arange(8)\ndef f(x):\n    return W @ x")
    assert make_request().requests
    project("import random\nSIGMA = 2\ndef f(x):\n    return random.gauss(x.sum(), SIGMA)")
    assert make_request().requests


@pytest.mark.parametrize(
    ("source", "variable"),
    [
        ("R = np.random.default_rng(1)\ndef f(x):\n    return x.sum() + (R.random() < 1e-9)", "R"),
        ("@functools.cache\ndef w():\n    return np.random.rand(8)\ndef f(x):\n    return w() @ x", "w"),
        ("T = 0\ndef f(x):\n    global T\n    T += 1\n    return x.sum() + T", "T"),
        ("def f(x):\n    import late\n    return late.W @ x", "W"),
    ],
    ids=["generator", "lazy instance", "counter", "lazy import"],
)
def test_state_that_carries_over_to_the_next_run_is_refused(source, variable, here, monkeypatch):
    monkeypatch.setattr(repeatable.ProcessComparison, "check", lambda self: None)
    project(IMPORTS + source)
    write("late.py", IMPORTS + "W = np.random.rand(8)")
    with pytest.raises(BadInput, match=rf"change \w+\.{variable}\b.*shared among workers"):
        sweep(3)
    assert not (here / "x").exists()


def test_tables_that_differ_later_or_on_a_worker_are_noticed(monkeypatch):
    monkeypatch.setattr(repeatable.ProcessComparison, "check", lambda self: None)
    project("import os\nW = [int(os.environ['W'])]\ndef f(u):\n    return W[0] * u", OF_ONES)
    monkeypatch.setenv("W", "1")
    sweep(1)
    digests = make_request().grid.cells[0].code_digests
    driver_code = user_code.session.snapshot()
    monkeypatch.setenv("W", "2")
    with pytest.raises(BadInput, match="computes on import"):
        sweep(2)
    user_code.adopt(driver_code)
    user_code.require(digests)
    with pytest.raises(Aborted, match=r"other values than on the driver \(among mine\.W"):
        edits.check_unchanged(digests)


HELD = """
import dataclasses, numba, pandas, scipy.stats, threading
DRAW = random.Random(int(os.environ["SEED"])).random

@dataclasses.dataclass(slots=True)
class Slots:
    w: float

class Holder:
    w = DRAW()
    @staticmethod
    def static():
        return IN_STATIC

@numba.njit
def compiled():
    return IN_COMPILED

class Proxy:
    def __getattr__(self, name):
        return Proxy()

IN_STATIC, IN_COMPILED, SLOTS, FRAME = DRAW(), DRAW(), Slots(DRAW()), pandas.DataFrame({"w": [DRAW()]})
NORMAL, LOCK, PROXY, FOLDER = scipy.stats.norm(), threading.Lock(), Proxy(), f"/scratch/{DRAW()}"

def f(x):
    return Holder, compiled, SLOTS, FRAME, NORMAL, LOCK, PROXY, FOLDER
"""


def test_values_are_found_wherever_they_are_held(monkeypatch):
    def digests(seed):
        monkeypatch.setenv("SEED", seed)
        user_code.forget()
        user_code.require(user_code.digests(["mine.f"]))
        return user_code.session.current().values["mine.f"].digests

    project(IMPORTS + HELD)
    first = digests("1")
    assert first == digests("1")
    differing = {label.removeprefix("mine.") for label, _ in digests("2").items() - first.items()}
    assert differing == {"Holder", "IN_STATIC", "IN_COMPILED", "SLOTS", "FRAME"}
