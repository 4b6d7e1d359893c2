"""Users' objectives, mutations, crossovers and algorithms, compiled or not."""

import decimal
import fractions
import functools
import linecache
import math
import re

import numpy as np
import pytest
from heuristics import best_points, runs_of, same_rows, seeded, spelled

from rsh.algorithms.eda import UMDA, CompactGA
from rsh.algorithms.generational import GA
from rsh.algorithms.ollga import OLLGA
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.algorithms.one_plus_one_es import OnePlusOneES
from rsh.algorithms.one_plus_one_swap import OnePlusOneSwap
from rsh.bits import ALL, new_flips
from rsh.operators.crossover import Crossover, UniformCrossover
from rsh.operators.mutation import HOPELESS, HeavyTailed, KBit, Mutation, StandardBit, prepared
from rsh.operators.selection import Plus
from rsh.problems.box import Sphere
from rsh.problems.leading import LeadingOnes
from rsh.problems.list_safe import only_reads
from rsh.problems.objective import of_bits, of_box, of_permutations
from rsh.problems.sorting import Sorting
from rsh.problems.unitation import of_ones, onemax
from rsh.recording.rows import Status


def ea():
    return OnePlusOne(StandardBit(0.05))


def total(x):
    return x.sum()


def total_as_fraction(x):
    return fractions.Fraction(int(x.sum()))


def spoiling_total(x):
    result = x.sum()
    x[:] = 0
    return result


def inversions(x):
    return sum([(x[:i] > x[i]).sum() for i in range(len(x))])


def squares(x):
    result = 0.0
    for value in x:
        result += value * value
    return result


@pytest.mark.parametrize(
    ("function", "compiled"), [(total, True), (total_as_fraction, False), (spoiling_total, True)]
)
def test_an_objective_gives_the_runs_of_its_built_in_twin(function, compiled):
    problem = of_bits(function, 70, optimum=70)
    assert same_rows(runs_of(ea(), problem, 5), runs_of(ea(), onemax(70), 5))
    assert bool(problem.functions.seen.compiled) == compiled


def test_objectives_on_the_other_spaces():
    mine = runs_of(OnePlusOneSwap(), of_permutations(inversions, 9, optimum=0), 5)
    assert same_rows(mine, runs_of(OnePlusOneSwap(), Sorting(9), 5))
    mine = runs_of(OnePlusOneES(), of_box(squares, [-5, 5], n=3, optimum=0), 5)
    assert same_rows(mine, runs_of(OnePlusOneES(), Sphere(3), 5))


def test_integers_that_would_wrap_around_stay_in_the_interpreter():
    def binary_value(x):
        value = 0
        for bit in x:
            value = 2 * value + int(bit)
        return value

    problem = of_bits(binary_value, 80)
    assert (
        runs_of(ea(), problem, 2, budget=200)["best"] > 2.0**70
    ).all() and not problem.functions.seen.compiled


@pytest.mark.parametrize(
    "algorithm",
    [ea(), GA(3, 4, StandardBit(0.1), Plus(), UniformCrossover(), 0.5), OLLGA(3), CompactGA(9), UMDA(2, 4)],
    ids=lambda algorithm: type(algorithm).__name__,
)
@pytest.mark.usefixtures("interpreter")
def test_the_objective_is_called_once_per_evaluation_and_the_best_call_is_kept(algorithm):
    seen = []

    def recording(x):
        seen.append(x.tolist())
        return float(x @ np.sin(np.arange(len(x))))

    problem = of_bits(recording, 40, maximize=False)
    problem.load()
    problem.load = seen.clear  # forgets the calls that tried the function out
    rows = runs_of(algorithm, problem, 1, budget=101)
    assert len(seen) == rows["evaluations"][0] == 101 and rows["status"][0] == Status.BUDGET
    assert spelled(best_points(rows, problem)[0], 40) == min(seen, key=lambda x: np.dot(x, np.sin(range(40))))


def raising(x):
    if x[0] and x[1] and x[2]:
        raise ZeroDivisionError("three ones")
    return x.sum()


def undefined(x):
    return math.nan if x[0] and x[1] and x[2] else x.sum()


@pytest.mark.parametrize(
    ("function", "text"), [(raising, "ZeroDivisionError: three ones"), (undefined, "NaN")]
)
def test_a_fault_fails_only_its_own_run(function, text):
    rows = runs_of(ea(), of_bits(function, 20, optimum=20), 40, budget=5)
    failed = rows["status"] == Status.FAILED
    assert 0 < failed.sum() < 40 and (rows["evaluations"][~failed] == 5).all()
    assert np.isinf(rows["runtime"]).all() and np.array_equal(rows["note_length"], failed)
    assert all(text in note for note in rows["note_text"])


def test_a_function_of_the_ones_fails_only_the_runs_that_reach_its_fault():
    rows = runs_of(ea(), of_ones(lambda u: u + 0 / (u - 10), 20), 40)
    assert set(rows["status"]) == {Status.SOLVED, Status.FAILED}
    assert all("ZeroDivisionError" in note for note in rows["note_text"])


def test_beating_the_stated_optimum_fails_the_run():
    rows = runs_of(ea(), of_bits(total, 70, optimum=3), 1)
    assert rows["status"][0] == Status.FAILED and "stated optimum" in rows["note_text"][0]


class OneBit(Mutation):
    def mutate(self, x, rng, flips):
        flips[0] = rng.below(self.n)
        return 1


class InterpretedOneBit(Mutation):
    def mutate(self, x, rng, flips):
        flips[0] = int(fractions.Fraction(rng.below(self.n)))
        return 1


@pytest.mark.parametrize("kind", [OneBit, InterpretedOneBit])
def test_an_own_mutation_gives_the_runs_of_its_built_in_twin(kind, caplog):
    assert same_rows(runs_of(OnePlusOne(kind()), onemax(30), 4), runs_of(OnePlusOne(KBit(1)), onemax(30), 4))
    assert ("runs in the interpreter" in caplog.text) == (kind is InterpretedOneBit)


class Listed(Mutation):
    def __init__(self, *positions):
        self.positions = np.array(positions)

    def mutate(self, x, rng, flips):
        for j in range(self.positions.size):
            flips[j] = self.positions[j]
        return self.positions.size


@pytest.mark.parametrize(("positions", "text"), [((1, 1), "twice"), ((30,), "outside"), ((-1,), "outside")])
def test_impossible_flips_fail_the_run(positions, text):
    rows = runs_of(OnePlusOne(Listed(*positions)), onemax(30), 2, budget=10)
    assert (rows["status"] == Status.FAILED).all() and text in rows["note_text"][1]


class Complement(Crossover):
    def cross(self, genomes, mates, child, words, rng):
        for w in range(child.size):
            child[w] = genomes[mates[0], w] ^ ALL


def test_an_own_crossover_may_change_bits_that_all_parents_share():
    problem = onemax(6400)
    rows = runs_of(GA(2, 2, KBit(1), Plus(), Complement(), 0.01), problem, 3, budget=5000)
    assert [problem.state(x) for x in best_points(rows, problem)] == rows["best"].tolist()


class Subclass(LeadingOnes):
    pass


@pytest.mark.parametrize(("kind", "skips"), [(LeadingOnes, True), (Subclass, False)])
@np.errstate(over="ignore")
def test_only_built_in_problems_may_call_an_offspring_hopeless(kind, skips):
    mutation, problem = prepared(HeavyTailed(0), 500), kind(500)
    arguments = problem, problem.space.new(), 499, seeded(), new_flips(500)
    assert (HOPELESS in [mutation.attempt(*arguments) for _ in range(20)]) == skips


SOURCES = {
    "return sum(x)": True,
    "return sum(a == b for a, b in zip(x, x[1:]))": True,
    "m = len(x); return sum(x[i] * x[(i + k) % m] for i in range(m)) + x[-1]": True,
    "return len(max(''.join(map(str, x)).split('0'))) + helper(0, x[2:])": True,
    "return len(list(itertools.groupby(x)))": True,
    "return x.sum()": False,
    "return sum(x * 2)": False,
    "return sum(x[1:] == x[:-1])": False,
    "y = x; return sum(y + y)": False,
    "return sum(x[BLOCK])": False,
    "return sum(sum(x[block]) for block in [BLOCK])": False,
    "k = BLOCK; return sum(x[k])": False,
    "return helper(x, [0])": False,
    "return max(x, x)": False,
    "return sum(x).item()": False,
    "return ~(x[0] == x[1])": False,
    "x[:] = 0; return 0": False,
    "sum = np.dot; return sum(x, x)": False,
    "return sum(BLOCK[0] * b for b in x if b > 0) + 2 * (x[0] == 1)": True,
    "t = 0; t += x[0] == x[1]; return t": True,
    "return sum(BYTES[0] * b for b in x)": False,
    "return sum(x) * np.float32(0.1)": False,
    "return (x[0] == 1) + (x[1] == 1)": False,
    "t = x[0] == 1; t += x[1] == 1; return t": False,
    "return both(x[0], x[1])": False,
    "return len(str(list(x)))": False,
    "return isinstance(x[0], int)": False,
    "return round(sum(x) / 40, 2)": False,
}


def test_only_functions_that_merely_read_entries_get_a_list(tmp_path):
    head = (
        "import itertools\nimport numpy as np\nBLOCK = [0, 1]\ndef helper(a, b):\n    return a * 2 + max(b)\n"
    )
    head += "BYTES = np.ones(2, np.uint8)\ndef both(a, b):\n    return (a > 0) + (b > 0)\n"
    functions = [f"def f{i}(x, k):\n    {body}\n" for i, body in enumerate(SOURCES)]
    (path := tmp_path / "sources.py").write_text(head + "".join(functions))
    exec(compile(path.read_text(), path, "exec"), module := {})
    assert {body: only_reads(module[f"f{i}"], {"k": 2}) for i, body in enumerate(SOURCES)} == SOURCES
    assert not only_reads(lambda x: sum(x), {}) and not only_reads(np.sum, {})


def test_the_decision_on_a_list_is_about_the_code_that_runs(tmp_path):
    source = "def f(x):\n    return sum(x * 2)\ndef g(x):\n    return sum(x)\n"
    (path := tmp_path / "edited.py").write_text(source)
    exec(compile(source, path, "exec"), module := {})
    path.write_text("# A comment.\n" + source.replace("x * 2", "x"))
    linecache.checkcache()
    assert not only_reads(module["f"], {}) and only_reads(module["g"], {})


def test_a_list_may_be_divided_by_zero_like_an_array():
    def reciprocal(x):
        return min(1 / sum(iter(x)), 7) if x[0] < 2 else fractions.Fraction(0)

    problem = of_bits(reciprocal, 3)
    with np.errstate(divide="ignore"):
        assert (
            runs_of(ea(), problem, 1, budget=2000)["best"][0] == 7
            and type(problem.functions.seen.new_point()) is list
        )


WRAPPERS = [
    *(lambda u: np.array([u]), lambda u: np.array([[u]]), np.array, lambda u: (u,), lambda u: [u]),
    *(lambda u: (np.array([u]),), fractions.Fraction, decimal.Decimal, np.float32, np.uint8),
]


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_one_number_may_come_in_any_wrapping(wrap):
    assert of_ones(wrap, 3).table.tolist() == [0, 1, 2, 3]
    problem = of_bits(functools.partial(lambda x: wrap(int(x.sum()))), 9, optimum=9)
    assert same_rows(runs_of(ea(), problem, 2), runs_of(ea(), onemax(9), 2))


@pytest.mark.parametrize(
    "function", [lambda x: (x.sum(),), lambda x: np.array([x.sum()]), lambda x: x[0] > 0]
)
def test_a_wrapped_number_or_a_truth_value_stays_compiled(function):
    problem = of_bits(function, 1, optimum=1)
    assert (
        runs_of(ea(), problem, 1)["best"][0] == 1
        and problem.functions.seen.compiled
        and not problem.functions.seen.declined[0]
    )


@pytest.mark.parametrize("value", [None, "3", (1, 2), [], np.ones(2), 1j, np.complex128(1), {1}])
def test_any_other_value_is_named_with_its_function(value):
    class Simulation:
        def __call__(self, x):
            return value

    message = f"Simulation must return one real number, not {value!r}"
    assert message in runs_of(ea(), of_bits(Simulation(), 5), 1, budget=5)["note_text"][0]
    with pytest.raises(ValueError, match=re.escape(message)):
        of_ones(Simulation(), 5)


def test_a_list_gives_the_same_runs():
    def read(x):
        return fractions.Fraction(sum(x))

    problem = of_bits(read, 70, optimum=70)
    assert same_rows(runs_of(ea(), problem, 5), runs_of(ea(), onemax(70), 5))
    assert type(problem.functions.seen.new_point()) is list
