import shlex
from pathlib import Path

import numpy as np
import pytest
from support import QUICK, assert_same, quick, write

import pipeline
from pipeline import BadInput
from pipeline.cli import main
from rsh.recording.rows import Status

pytestmark = pytest.mark.usefixtures("here")
WORDS = ("algorithm=rls", "problem=mine", "n=12", "out=x")
PROBLEM = "_target_: rsh.problems.objective.of_bits\nobjective: mine.f\nn: ${n}\n"
ONES = "from helper import total\n\ndef f(x):\n    return total(x)\n"


@pytest.fixture(autouse=True)
def project(here):
    write("conf/problem/mine.yaml", PROBLEM + "optimum: ${2*n/2}\n")
    write("helper.py", "def total(x):\n    return x.sum()\n")
    write("mine.py", ONES)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("mine.py", ONES.replace("total(x)", "total(x) + 0")),
        ("helper.py", "def total(x):\n    return sum(x)\n"),
        ("conf/problem/mine.yaml", PROBLEM + "optimum: ${n}\n"),
    ],
)
def test_an_edit_is_refused_unless_declared_harmless(path, text):
    first = quick(*WORDS, "runs=3")
    write(path, text)
    with pytest.raises(BadInput, match="harmless_edit=mine"):
        quick(*WORDS, "runs=5")
    quick(*WORDS, "runs=5", "harmless_edit=mine")
    assert quick(*WORDS, "runs=6").runtime[..., :3].equals(first.runtime)


def test_comments_and_unrelated_functions_are_no_edit():
    quick(*WORDS, "runs=3")
    write("mine.py", '"""Notes."""\nimport math\n# more\n' + ONES + "\ndef g(x):\n    return math.pi\n")
    assert (quick(*WORDS, "runs=5").status == Status.SOLVED).all()


def test_one_process_picks_up_an_edit():
    write("mine.py", ONES.replace("total(x)", "1 * total(x)"))
    quick(*WORDS, "runs=2")
    write("helper.py", "def total(x):\n    return x.max()\n")
    assert (quick(*WORDS[:-1], "out=y", "runs=2", "budget=50").best == 1).all()


@pytest.mark.parametrize(
    ("fault", "text"), [("1 // 0", "ZeroDivisionError"), ("float('nan')", "returned NaN")]
)
def test_a_failing_objective_fails_its_runs_only(fault, text, capsys):
    write("mine.py", f"def f(x):\n    return {fault} if x.sum() == 5 else x.sum()\n")
    assert main([*WORDS, "runs=20", *QUICK]) == 1
    ds = quick(*WORDS, "runs=20")
    failed = ds.status == Status.FAILED
    assert 0 < failed.sum() < 20 and (np.isinf(ds.runtime) == failed).all()
    log = Path("x/failures.txt").read_text()
    assert log.count("Replay:") == failed.sum() and text in log
    replay = shlex.split(log.splitlines()[1])[4:]
    capsys.readouterr()
    assert main(replay) == 1 and text in capsys.readouterr().out
    write("mine.py", ONES)
    assert main(replay) == main([*WORDS, "runs=20", "harmless_edit=mine", *QUICK]) == 0
    assert not Path("x/failures.txt").exists()


def test_mending_code_that_never_worked_needs_no_declaration():
    write("mine.py", "def f(x):\n    return x.summ()\n")
    assert (quick(*WORDS, "runs=2").status == Status.FAILED).all()
    write("mine.py", ONES)
    assert (quick(*WORDS, "runs=2").status == Status.SOLVED).all()


def test_a_noisy_objective_is_seeded_on_every_worker():
    write("mine.py", "import numpy as np\n\ndef f(x):\n    return x.sum() + np.random.rand()\n")
    write("conf/problem/mine.yaml", PROBLEM + "\nnoisy: true")
    with pytest.raises(BadInput, match="Add budget="):
        quick(*WORDS)
    words = (*WORDS[:-1], "budget=200", "runs=6")
    serial = quick(*words, "out=a")
    assert len(set(serial.best.values.ravel())) == 6
    assert_same(serial, pipeline.run(*words, "out=b", "report=false"))


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("mine.py", "def f(x:\n", "mine.py, line 1"),
        ("mine.py", "def g(x): ...\n", "no attribute 'f'"),
        ("mine.py", "def f(x, k): ...\n", "'k'"),
        ("conf/problem/mine.yaml", PROBLEM.replace("mine.f", "yours.f"), "no module 'yours'"),
        ("conf/problem/mine.yaml", PROBLEM + "optimun: 3\n", "optimun"),
        ("conf/problem/mine.yaml", PROBLEM + "optimum: n\n", r"as \$\{n\}"),
    ],
)
def test_slips_in_a_users_files_are_bad_input(path, text, message):
    write(path, text)
    with pytest.raises(BadInput, match=message):
        quick(*WORDS)


def test_parameters_may_be_named_like_columns_of_the_report():
    write("mine.py", "def f(u, std, kind, mean, model, low):\n    return u\n")
    slots = "".join(f"{name}: ${{{name}}}\n" for name in ("n", "std", "kind", "mean", "model", "low"))
    write("conf/problem/mine.yaml", "_target_: rsh.problems.unitation.of_ones\nobjective: mine.f\n" + slots)
    words = (
        "algorithm=one_plus_one problem=mine n=[4,8,16,32,48,64] rate=[1/n,2/n] runs=10 out=x cluster=serial"
    )
    assert main([*words.split(), "std=[1,2]", "kind=a", "mean=3", "model=b", "low=0"]) == 0
    assert "std_setting" in Path("x/summary.csv").read_text()


def test_an_optimum_missed_only_by_rounding_counts():
    write(
        "mine.py",
        "def f(x):\n    total = 0.0\n    for bit in x:\n        total += 0.1 * bit\n    return total\n",
    )
    write("conf/problem/mine.yaml", PROBLEM + "optimum: ${n/10}\n")
    ds = quick(*WORDS[:2], "n=10", "runs=5", "budget=5000")
    assert (ds.status == Status.SOLVED).all() and ((ds.best > 0.95) & (ds.best < 1)).all()


REGISTERED = """
TABLE = {}
def register(function):
    TABLE["only"] = function
@register
def inner(x):
    return x.sum() + 0
def f(x):
    return TABLE["only"](x)
"""


@pytest.mark.parametrize("edited", ["mine.py", "lib/far.py"])
def test_edits_are_seen_behind_a_registry_or_a_changed_path(edited):
    write("lib/far.py", "def f(x):\n    return x.sum() + 0\n")
    through_path = "import sys\nsys.path.insert(0, 'lib')\nimport far\ndef f(x):\n    return far.f(x)\n"
    write("mine.py", REGISTERED if edited == "mine.py" else through_path)
    quick(*WORDS, "runs=2")
    write(edited, Path(edited).read_text().replace("+ 0", "- 1"))
    with pytest.raises(BadInput, match="was edited"):
        quick(*WORDS, "runs=4")


def test_each_call_reads_a_modules_data_anew():
    write("mine.py", "W = int(open('w.txt').read())\ndef f(u):\n    return W * u\n")
    write("conf/problem/mine.yaml", PROBLEM.replace("objective.of_bits", "unitation.of_ones"))
    for weight in (1, 100):
        write("w.txt", str(weight))
        assert (quick(*WORDS[:-1], f"out={weight}", "runs=2").best == 12 * weight).all()


@pytest.mark.parametrize("decorator", ["njit(", "njit('i8(i8)', ", "vectorize('i8(i8)', "])
def test_a_function_that_asks_numba_for_a_cache_follows_its_data(decorator):
    head = "import numba\nW = int(open('w.txt').read())\n"
    write("mine.py", head + f"@numba.{decorator}cache=True)\ndef f(u):\n    return W * u\n")
    write("conf/problem/mine.yaml", PROBLEM.replace("objective.of_bits", "unitation.of_ones"))
    for weight in (1, 100):
        write("w.txt", str(weight))
        assert (quick(*WORDS[:-1], f"out={weight}", "runs=2").best == 12 * weight).all()


def test_a_noisy_function_of_the_ones_is_refused():
    write("mine.py", "import random\ndef f(u):\n    return u + random.random()\n")
    write("conf/problem/mine.yaml", PROBLEM.replace("objective.of_bits", "unitation.of_ones"))
    with pytest.raises(BadInput, match="noisy"):
        quick(*WORDS)


def test_a_module_that_starts_the_sweep_is_told_so():
    write("mine.py", ONES + f"import pipeline\npipeline.run(*{WORDS})\n")
    with pytest.raises(BadInput, match="__main__"):
        quick(*WORDS)


PARTS = """
import numpy as np
from rsh.bits import bit, ones, toggle
from rsh.operators.mutation import Mutation, Unbiased
from rsh.problems.local import Local

class Quarters(Local):
    def __init__(self, n):
        super().__init__(n, n / 4)
        self.calls = np.zeros(1)
    def state(self, x):
        self.calls[0] += 1
        return ones(x) / 4 if self.calls[0] < 500 else -1.0
    def gain(self, x, i):
        return 0.25 - bit(x, i) / 2

class Meddling(Mutation):
    def mutate(self, x, rng, flips):
        flips[0] = rng.below(self.n)
        toggle(x, flips[0], True)
        return 1

class TooMany(Unbiased):
    def law(self, n):
        return 1, np.ones(n + 1)
"""


def test_a_users_problem_may_have_fractions_and_keeps_no_state():
    write("mine.py", PARTS)
    write("conf/problem/mine.yaml", "_target_: mine.Quarters\nn: ${n}\n")
    ds = quick("algorithm=mu_plus_lambda", "mu=2", "lam=2", *WORDS[1:], "runs=300", "budget=5000")
    assert (ds.status == Status.SOLVED).all()


def test_mutations_that_break_the_rules_are_caught():
    write("mine.py", PARTS)
    for name in ("Meddling", "TooMany"):
        loop = "_target_: rsh.algorithms.one_plus_one.OnePlusOne"
        write(f"conf/algorithm/{name}.yaml", f"{loop}\nmutation: {{_target_: mine.{name}}}\n")
    assert (quick("algorithm=Meddling", "problem=onemax", "n=200", "runs=3").status == Status.FAILED).all()
    with pytest.raises(BadInput, match="from 0 to n"):
        quick("algorithm=TooMany", "problem=onemax", "n=20")
