"""With `front_size` alone, runs must be those that the stated front gives."""

import itertools

import numpy as np
import pytest
from heuristics import same_rows
from multiobjective_helpers import interpreted

from rsh.algorithms.base import fit
from rsh.algorithms.nsga import NSGA2
from rsh.algorithms.semo import SEMO
from rsh.operators.mutation import StandardBit
from rsh.problems.objective import of_bits
from rsh.recording.rows import Status
from rsh.run_settings import RunSettings

pytestmark = pytest.mark.usefixtures("interpreted_objectives")


def cocz(x):
    first, second = x[: len(x) // 2].sum(), x[len(x) // 2 :].sum()
    return first + second, first + len(x) // 2 - second


def masked_cocz(x):
    """Its front lies far from all zeros and from all ones."""
    return cocz(x ^ (np.arange(len(x)) % 2))


def tenths(x):
    return (0.1 + 0.2 * x).cumsum()[-1], len(x) - x.sum()


def run_of(function, n, known, runs=range(3), budget=3000, mu=None, **settings):
    algorithm = NSGA2(mu, StandardBit(1 / n)) if mu else SEMO(StandardBit(1 / n))
    problem = of_bits(function, n, objectives=2, **known)
    fit(algorithm, problem, RunSettings(**settings))
    return interpreted(algorithm, problem, budget=budget, trace="full").run(runs.start, runs.stop)


@pytest.mark.parametrize(
    ("n", "options"),
    [(6, {}), (12, {}), (12, {"mu": 28, "runs": range(1)}), (12, {"target": 3}), (12, {"budget": 100})],
)
def test_a_lower_level_of_cocz_is_not_its_front(n, options):
    front = [(n // 2 + u, n - u) for u in range(n // 2 + 1)]
    stated = run_of(cocz, n, {"front": front}, **options)
    assert same_rows(run_of(cocz, n, {"front_size": len(front)}, **options), stated)


def test_a_run_goes_on_after_a_front_that_its_neighbours_refute(monkeypatch):
    monkeypatch.setattr("rsh.front_search.MOST_ENUMERATED", 0)
    monkeypatch.setattr("rsh.front_search.MOST_SEARCHED", 0)
    front = [(3 + u, 6 - u) for u in range(4)]
    options = {"runs": range(12), "start": "zeros"}
    rows = run_of(masked_cocz, 6, {"front_size": 4}, **options)
    assert same_rows(rows, run_of(masked_cocz, 6, {"front": front}, **options))


def test_sums_in_another_order_are_one_vector():
    assert len({tenths(np.array(x)) for x in itertools.product((0, 1), repeat=6)}) > 7
    front = [(0.6 + 0.2 * u, 6 - u) for u in range(7)]
    assert same_rows(run_of(tenths, 6, {"front_size": 7}), run_of(tenths, 6, {"front": front}))


@pytest.mark.parametrize(
    ("function", "n", "size", "message"),
    [
        (cocz, 6, 5, "a front of 4 vectors, but front_size is 5"),
        (cocz, 12, 5, "any of 7 different vectors, but front_size is 5"),
        (lambda x: 1.0, 6, 4, "must return 2 real numbers"),
        (lambda x: np.random.random(2), 6, 40, "noisy: true"),
    ],
)
def test_a_wrong_size_or_function_fails_with_the_reason(function, n, size, message):
    rows = run_of(function, n, {"front_size": size}, runs=range(1), budget=1000)
    assert rows["status"][0] == Status.FAILED and message in rows["note_text"][0]
