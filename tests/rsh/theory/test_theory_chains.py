"""The exact chains, against stored values and against chains written from the definitions."""

import csv
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA

from rsh.theory import Algorithm, Mutation, Problem, TooLarge, WorkLimit, exact_law, of_ones
from rsh.theory.ones_chain import ones_chain

with open(DATA / "reference_runtimes.csv") as file:
    REFERENCE = list(csv.DictReader(file))

MUTATIONS = [
    Mutation("standard", 0.2),
    Mutation("standard", 0.7),
    Mutation("resampling", 0.1),
    Mutation("shift", 0.1),
    Mutation("heavy_tailed", 1.5),
    Mutation("k_bit", 1),
    Mutation("k_bit", 3),
]


def table(name, n, k=0):
    u = np.arange(n + 1.0)
    jump = np.where((u <= n - k) | (u == n), k + u, n - u)
    return {"OneMax": u, "Jump": jump, "Trap": np.where(u == n, n + 1, n - u), "Needle": 1.0 * (u == n)}[name]


def law_of(values, mutation, lam=1, elitist=True, work=None):
    algorithm, values = Algorithm("plus" if elitist else "comma", mutation, 1, lam), np.asarray(values, float)
    return ones_chain(algorithm, of_ones(values), values, values == values.max(), work or WorkLimit()).law


def mutation_matrix(mutation, n):
    """P(x → y) for all strings."""
    distance = np.bitwise_count(np.arange(2**n)[:, None] ^ np.arange(2**n)).astype(int)
    x, unchanged = mutation.parameter, distance == 0

    def standard(p):
        return p**distance * (1 - p) ** (n - distance)

    match mutation.kind:
        case "standard":
            weights = standard(x)
        case "resampling":
            weights = standard(x) * ~unchanged
        case "shift":
            weights = standard(x) * ~unchanged + (distance == 1) * (1 - x) ** n / n
        case "heavy_tailed":
            weights = sum(alpha**-x * standard(alpha / n) for alpha in range(1, n // 2 + 1))
        case "k_bit":
            weights = 1.0 * (distance == x)
    return weights / weights.sum(axis=1, keepdims=True)


def literal_chain(values, mutation, lam, elitist):
    """The start and the matrix of one evaluation. A state is (parent, offspring so far), none optimal."""
    mutate = mutation_matrix(mutation, int(math.log2(len(values))))
    points = np.flatnonzero(values < values.max()).tolist()
    states = [state for size in range(1, lam + 1) for state in itertools.product(points, repeat=size)]
    index = {state: i for i, state in enumerate(states)}
    step = np.zeros((len(states), len(states)))
    for state, y in itertools.product(states, points):
        parent, *offspring = (*state, y)
        if len(offspring) < lam:
            step[index[state], index[*state, y]] += mutate[parent, y]
            continue
        best = [z for z in offspring if values[z] == values[offspring].max()]
        for z in best:
            survivor = parent if elitist and values[z] < values[parent] else z
            step[index[state], index[survivor,]] += mutate[parent, y] / len(best)
    return np.array([len(state) == 1 for state in states]) / len(values), step


def assert_same_law(law, start, step):
    survival = [start @ np.linalg.matrix_power(step, t - 1).sum(axis=1) for t in (1, 2, 3, 4, 9, 20)]
    assert 1 - law.cdf(np.array([0, 1, 2, 3, 4.5, 9, 20])) == pytest.approx([1, *survival], abs=1e-12)
    if np.abs(np.linalg.eigvals(step)).max(initial=0) > 1 - 1e-12:
        assert law.mean == law.std == math.inf
        return
    eye, ones = np.eye(len(step)), np.ones(len(step))
    time = np.linalg.solve(eye - step, ones)
    square = np.linalg.solve(eye - step, 2 * time - 1)
    assert law.mean == pytest.approx(1 + start @ time, rel=1e-9)
    assert law.std**2 == pytest.approx(start @ square - (start @ time) ** 2, rel=1e-9)
    for theta in (-0.3, 0.5 / time.max(initial=1)):
        rest = np.linalg.solve(math.exp(-theta) * eye - step, 1 - step @ ones)
        assert law.log_mgf(theta) == pytest.approx(theta + math.log(1 - start.sum() + start @ rest), abs=1e-9)


@pytest.mark.parametrize("row", REFERENCE, ids=lambda row: " ".join(list(row.values())[:4]))
def test_reference_values(row):
    n, settings = int(row["n"]), dict(pair.split("=") for pair in row["params"].split(";") if pair)
    if "rate" in settings:
        mutation = Mutation("standard", float(settings["rate"].removesuffix("/n")) / n)
    else:
        mutation = Mutation("heavy_tailed", float(settings["beta"])) if settings else Mutation("k_bit", 1)
    algorithm = Algorithm(
        "comma" if "," in row["algorithm"] else "plus", mutation, 1, int(settings.get("lambda", 1))
    )
    if row["problem"] == "LeadingOnes":
        problem = Problem(n, "leadingones")
    else:
        problem = of_ones(table(row["problem"], n, int(settings.get("k", 0))))
    law = exact_law(algorithm, problem)
    assert law.mean == pytest.approx(float(row["expected_evaluations"]), rel=1e-10)
    assert law.std == pytest.approx(float(row["std_evaluations"]), rel=1e-10)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    st.data(), st.sampled_from(MUTATIONS), st.sampled_from([(6, 1), (4, 1), (4, 2), (3, 3)]), st.booleans()
)
def test_any_function_of_ones_agrees_with_the_chain_on_strings(data, mutation, sizes, elitist):
    n, lam = sizes
    values = np.array(data.draw(st.lists(st.integers(0, 3), min_size=n + 1, max_size=n + 1)), dtype=float)
    literal = literal_chain(values[np.bitwise_count(np.arange(2**n))], mutation, lam, elitist)
    assert_same_law(law_of(values, mutation, lam, elitist), *literal)


@pytest.mark.parametrize("mutation", MUTATIONS, ids=str)
def test_leading_ones_agrees_with_the_chain_on_strings(mutation):
    values = np.array([f"{x:06b}0".index("0") for x in range(64)])
    law = exact_law(Algorithm("plus", mutation), Problem(6, "leadingones"))
    assert_same_law(law, *literal_chain(values, mutation, 1, True))


def test_accuracy_beyond_1e30_against_rational_arithmetic():
    n, k, p = 24, 12, Fraction(1, 1000)
    values, time = table("Jump", n, k), {n: Fraction(0)}

    def move(u, v):
        lost = range(max(0, u - v), min(u, n - v) + 1)
        flips = [(math.comb(u, j) * math.comb(n - u, j + v - u), 2 * j + v - u) for j in lost]
        return sum(ways * p**count * (1 - p) ** (n - count) for ways, count in flips)

    for u in np.argsort(-values)[1:].tolist():
        time[u] = (1 + sum(move(u, v) * time[v] for v in time)) / sum(move(u, v) for v in time)
    mean = 1 + sum(math.comb(n, u) * time[u] for u in time) / 2**n
    assert mean > 1e30
    assert law_of(values, Mutation("standard", 0.001)).mean == pytest.approx(float(mean), rel=1e-12)


def test_an_isolated_optimum_is_not_cut_off():
    n, k = 3000, 40
    law = law_of(table("Jump", n, k), Mutation("standard", 1 / n))
    assert law.mean == pytest.approx(float(n) ** k * (1 - 1 / n) ** (k - n), rel=1e-10)
    assert law.log_mgf(0.5 / law.mean) == pytest.approx(math.log(2))


def test_a_plateau_with_a_huge_runtime():
    n = 200
    p = Fraction(1, n)
    mean = 1 + math.fsum(math.comb(n, j) / (1 - (1 - 2 * p) ** j) for j in range(1, n + 1))
    assert law_of(table("Needle", n), Mutation("standard", 1 / n)).mean == pytest.approx(mean, rel=1e-11)


def test_overflow_is_not_taken_for_an_unreachable_optimum():
    law = law_of(table("Trap", 200), Mutation("standard", 1 / 200))
    assert law.beyond_range and 1e299 < law.mean < math.inf
    # All 2,000 offspring must be worse for the walk to move on, which underflows but can happen.
    assert law_of(np.array([0, 3, 1, 0, 4.0]), Mutation("k_bit", 1), 2000, elitist=False).mean < math.inf


def test_large_onemax_takes_linear_work_and_meets_the_expansion():
    spent = []
    for n in (20_000, 200_000):
        law = law_of(np.arange(n + 1), Mutation("standard", 1 / n), work=(work := WorkLimit()))
        expansion = math.e * n * math.log(n) - 1.8925417883 * n + math.e / 2 * math.log(n) + 1.5979
        assert law.mean == pytest.approx(expansion, rel=1e-8)
        spent.append(work.spent)
    assert spent[1] < 12 * spent[0]


@pytest.mark.parametrize(
    "problem", [of_ones(np.arange(251)), Problem(150, "leadingones")], ids=["onemax", "lo"]
)
def test_both_ways_to_the_distribution_function_agree(problem, monkeypatch):
    law = exact_law(Algorithm("plus", Mutation("standard", 1 / problem.n)), problem)
    times = law.mean + law.std * np.array([-9, -2, -1, 0, 1, 3, 8, 50])
    by_series = law.fourier_cdf(times, WorkLimit())

    def refuse(*arguments):
        raise TooLarge("no series")

    monkeypatch.setattr(law, "fourier_cdf", refuse)
    assert by_series == pytest.approx(law.cdf(times), abs=1e-8)


def test_the_distribution_function_at_1e18():
    law = law_of(table("Jump", 200, 8), Mutation("standard", 1 / 200))
    multiples = np.array([0.01, 1, 5])
    assert law.cdf(multiples * law.mean) == pytest.approx(-np.expm1(-multiples), abs=1e-9)


@pytest.mark.parametrize(
    "n, mutation",
    [(10**6, Mutation("heavy_tailed", 1.5)), (5000, Mutation("standard", 0.5)), (4 * 10**6, None)],
)
def test_too_large_a_chain_is_refused_before_any_work(n, mutation):
    with pytest.raises(TooLarge):
        law_of(np.arange(n + 1), mutation or Mutation("standard", 1 / n), work=(work := WorkLimit()))
    assert work.spent == 0
