"""One selection of NSGA-II or NSGA-III from given vectors, against the literal one."""

import literal_multiobjective as literal
import numpy as np
import pytest
from heuristics import seeded
from literal_samples import sample
from multiobjective_helpers import assert_same_frequencies

from rsh.operators.crowding import Crowding
from rsh.operators.current_crowding import CurrentCrowding
from rsh.operators.niching import Niching, default_divisions
from rsh.pareto.distinct import DistinctVectors
from rsh.pareto.rays import nearest_ray
from rsh.pareto.sorting import NondominatedSorting
from rsh.problems.blocks import LOTZ, OneMinMax, ojzj
from rsh.problems.multiobjective import MultiObjectiveProblem
from rsh.spaces import Bits

# In floats, 1/10 + 2/10 exceeds 3/10. The second objective has another range than the first.
PAIRS = [(0, 30), *[(1, 27)] * 2, (3, 21), *[(4, 18)] * 3, (6, 12), *[(7, 9)] * 2, (10, 0), (0, 3)]
TWINS = [*[(0, 2)] * 9, *[(1, 1)] * 7, *[(2, 0)] * 2]
TRIPLES = [(4, 4, 7), (2, 0, 0), *[(1, 1, 0)] * 3, (1, 0, 1), *[(0, 2, 0)] * 2, (0, 1, 1), (0, 0, 2)]
CASES = {"pairs": (PAIRS, 6), "fewer places": (PAIRS, 3), "twins": (TWINS, 13), "triples": (TRIPLES, 6)}
RULES = {
    "classic": (Crowding, literal.classic),
    "current": (CurrentCrowding, literal.current),
    "balanced": (lambda: Crowding(balanced=True), literal.balanced),
}


def survivors(selection, cloud, mu, count):
    objectives, rng = len(cloud[0]), seeded()
    vectors, slots = DistinctVectors(len(cloud), objectives), np.zeros(len(cloud), np.uint32)
    sorting = NondominatedSorting(vectors, slots)
    selection.prepare(MultiObjectiveProblem(Bits(1), objectives, reference=0), mu, len(cloud))
    selection.begin()
    for member, vector in enumerate(np.array(cloud, float)):
        slots[member] = vectors.add(vector)
        sorting.add(slots[member])
        selection.see(vector)
    sorting.sort(np.arange(len(cloud)))
    rank, before = sorting.rank_at(mu - 1), sorting.members.copy()
    for _ in range(count):
        sorting.members[:] = before
        selection.choose(sorting, rank, mu - sorting.span(rank)[0], rng)
        assert sorted(sorting.members[: len(cloud)]) == list(range(len(cloud)))
        yield sorting.members[:mu].tolist()


def assert_selects_like(selection, rule, name, cloud, mu, count=600):
    """Both the vectors that survive are compared, and who of several with one vector does."""

    def outcome(members):
        return *sorted(cloud[i] for i in members), 2 in members

    def literal_outcome(r):
        return outcome([i for i, _ in literal.best_by_rank(r, list(enumerate(cloud)), mu, rule)])

    with np.errstate(over="ignore"):
        ours = list(map(outcome, survivors(selection, cloud, mu, count)))
    assert_same_frequencies(ours, sample(name, literal_outcome, count))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("rule", RULES)
def test_crowding_equals_the_literal_one(rule, case):
    kind, literal_rule = RULES[rule]
    assert_selects_like(kind(), literal_rule, f"{rule} crowding {case}", *CASES[case])


@pytest.mark.parametrize(("case", "divisions"), [("pairs", 3), ("twins", 2), ("triples", 5)])
def test_niching_equals_the_literal_one(case, divisions):
    cloud, mu = CASES[case]
    rule = literal.niching(divisions, cloud)
    assert_selects_like(Niching(divisions), rule, f"niching {case}", cloud, mu, count=400)


@pytest.mark.parametrize("problem", [OneMinMax(50), OneMinMax(12, 6), LOTZ(20, 4), ojzj(16, 3, 4)])
def test_the_default_divisions_part_the_front(problem):
    front, divisions, points = problem.pareto_front(), default_divisions(problem, 1), set()
    for vector in front / problem.span:
        nearest, scratch = np.zeros((2, problem.objectives))
        nearest_ray(vector, divisions, nearest, scratch)
        points.add(tuple(nearest))
    assert len(points) == len(front)
