"""The benchmarks with several objectives, against their definitions."""

import itertools

import literal_multiobjective as literal
import numpy as np
import pytest
from heuristics import build
from hypothesis import given, settings
from hypothesis import strategies as st
from multiobjective_helpers import as_set

from rsh import bits
from rsh.problems.multiobjective import OFF_THE_FRONT
from rsh.spaces import NotApplicable

KINDS = [(name, m) for name in literal.PAIRS for m in (2, 4, 6) if (name, m > 2) != ("cocz", True)]


def problem_named(name, **values):
    return build("sms_emoa", name, mu=1, **values)[1]


@pytest.mark.parametrize(("name", "objectives"), KINDS)
@settings(max_examples=40, deadline=None, derandomize=True)
@given(length=st.sampled_from([4, 6, 32, 64, 66, 130]), data=st.data())
def test_values_and_their_updates_equal_the_definition(name, objectives, length, data):
    n = length * objectives // 2
    problem, values = (
        problem_named(name, n=n, k=2, objectives=objectives),
        literal.function(name, objectives, 2),
    )
    # Blocks of ones and then zeros, with a few bits changed, reach the ends of the rules.
    ones = data.draw(st.lists(st.integers(0, length), min_size=objectives // 2, max_size=objectives // 2))
    plain = np.concatenate([np.arange(length) < each for each in ones]).astype(np.uint8)
    positions = st.lists(st.integers(0, n - 1), unique=True, max_size=7)
    plain[changed := data.draw(positions)] ^= 1
    chosen = data.draw(positions | st.just(changed) | st.just([min(ones[0], length - 1)]))
    x, flips, vector = bits.pack(plain), bits.new_flips(n), np.zeros(objectives)
    flips[:], flips[: len(chosen)] = n - 1, chosen
    problem.fitness(x, vector)
    assert tuple(vector) == values(plain.tolist())
    problem.update(x, vector, flips, len(chosen))
    assert np.array_equal(x, bits.pack(plain))
    plain[chosen] ^= 1
    assert tuple(vector) == values(plain.tolist())


@pytest.mark.parametrize(("name", "objectives"), [each for each in KINDS if each[1] < 6])
@pytest.mark.parametrize("k", [1, 2])
def test_the_front_is_that_of_all_strings(name, objectives, k):
    problem, values = (
        problem_named(name, n=8, k=k, objectives=objectives),
        literal.function(name, objectives, k),
    )
    front = problem.pareto_front()
    assert as_set(front) == literal.front(values, 8) and len(front) == problem.optimum
    for vector in {values(list(x)) for x in itertools.product((0, 1), repeat=8)}:
        place = problem.place_on_front(np.array(vector, float))
        assert tuple(front[place]) == vector if vector in as_set(front) else place == OFF_THE_FRONT


@pytest.mark.parametrize(
    ("algorithm", "problem", "values", "reason"),
    [
        ("gsemo", "lotz", {"n": 9, "objectives": 3}, "not a positive even number"),
        ("gsemo", "lotz", {"n": 9, "objectives": 4}, "cannot be cut into 2 equal blocks"),
        ("gsemo", "cocz", {"n": 9}, "is odd"),
        ("gsemo", "ojzj", {"n": 9, "k": 5}, "exceeds half"),
        (
            "nsga2",
            "oneminmax",
            {"n": 1000, "objectives": 200, "mu": 5},
            r"about 10\^104 vectors is too large",
        ),
        ("nsga2", "oneminmax", {"n": 10**8, "mu": 5}, "100,000,001 vectors is too large for memory"),
        ("nsga2", "oneminmax", {"n": 10**5, "mu": 10**5}, "the limit is 1 GiB"),
        ("gsemo", "onemax", {"n": 9}, "is for several objectives"),
        ("one_plus_one", "lotz", {"n": 9}, "is for one objective"),
        ("ego", "lotz", {"n": 9}, "is for one objective"),
        ("gsemo", "lotz", {"n": 9, "target": 11}, "beyond the optimum"),
    ],
)
def test_what_makes_no_sense_is_not_applicable(algorithm, problem, values, reason):
    with pytest.raises(NotApplicable, match=reason):
        build(algorithm, problem, **values)
