"""The theory under noise, starts, targets and tie rules, against chains on strings from the definitions."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from test_theory_catalogue import RLS, assert_holds, ea, names
from test_theory_chains import MUTATIONS, mutation_matrix

from rsh.description import FUNCTIONS_OF_ONES, of_ones
from rsh.identify import describe_problem, describe_unbuilt
from rsh.problems import unitation
from rsh.run_settings import RunSettings
from rsh.theory import (
    Algorithm,
    Mutation,
    Problem,
    TooLarge,
    WorkLimit,
    exact_drift,
    exact_law,
    optimal_rate,
    tail_bound,
    theory_of,
)
from rsh.theory.engine import estimate

TIES = ["offspring", "parent", "uniform", "duplicates_first"]


def under(algorithm, **changes):
    return replace(algorithm, settings=RunSettings(**changes))


def seen_values(values, x, s):
    """The law of the sum of the samples at string x. Gaussian noise comes on top of it."""
    n, q, one = int(math.log2(len(values))), s.noise_level, defaultdict(float)
    for y, value in enumerate(values):
        d = (x ^ y).bit_count()
        by_noise = {"one_bit": (d == 0) * (1 - q) + (d == 1) * q / n, "bitwise": q**d * (1 - q) ** (n - d)}
        one[value] += by_noise.get(s.noise, d == 0)
    law = defaultdict(float)
    for outcomes in itertools.product([each for each in one.items() if each[1]], repeat=s.samples):
        law[sum(value for value, _ in outcomes)] += math.prod(chance for _, chance in outcomes)
    return law


def survivors(values, parent, offspring, algorithm):
    """Those of whom a uniform one is the next parent, without noise."""
    ties, best = algorithm.settings.ties, max(values[y] for y in offspring)
    tied = [y for y in offspring if values[y] == best]
    if algorithm.scheme == "comma" or best > values[parent]:
        return tied
    if best < values[parent] or ties == "parent":
        return [parent]
    return {"offspring": tied, "uniform": [parent, *tied], "duplicates_first": list({parent, *tied})}[ties]


class LiteralChain:
    """One step is a generation. A state is the parent's string and, if it keeps one, its noisy value."""

    def __init__(self, values, algorithm):
        s, n = algorithm.settings, int(math.log2(len(values)))
        self.values, self.algorithm, self.mutate = values, algorithm, mutation_matrix(algorithm.mutation, n)
        self.solved = values >= (values.max() if s.target is None else s.target)
        self.seen = [seen_values(values, x, s) for x in range(2**n)]
        self.keeps = s.noise != "none" and s.reevaluate == "never"
        zeros = n - np.bitwise_count(np.arange(2**n))
        first = np.ones(2**n) if s.start == "uniform" else zeros == (n if s.start == "zeros" else s.start)
        start = {
            (x, stored): chance / first.sum()
            for x in np.flatnonzero(first * ~self.solved).tolist()
            for stored, chance in (self.seen[x].items() if self.keeps else [(None, 1)])
        }
        self.states, outcomes = list(start), []
        for state in self.states:  # The list grows by the states that are found.
            outcomes.append([each for each in self.outcomes(*state) if each[0] > 0])
            new = {after for _, _, after in outcomes[-1] if not self.solved[after[0]]}
            self.states += new - set(self.states)
        size = len(self.states)
        self.start = np.array([start.get(state, 0) for state in self.states])
        self.step, (self.length, self.drift) = np.zeros((size, size)), np.zeros((2, size))
        for i, row in enumerate(outcomes):
            for chance, made, after in row:
                self.length[i] += chance * made
                self.drift[i] += chance * (values[after[0]] - values[self.states[i][0]])
                if not self.solved[after[0]]:
                    self.step[i, self.states.index(after)] += chance
        self.ends = np.abs(np.linalg.eigvals(self.step)).max(initial=0) < 1 - 1e-13

    def outcomes(self, x, stored):
        """Probability, offspring made, and next state."""
        for offspring in itertools.product(range(len(self.values)), repeat=self.algorithm.lam):
            chance, hits = self.mutate[x, offspring].prod(), np.flatnonzero(self.solved[list(offspring)])
            if len(hits):
                yield chance, hits[0] + 1, (offspring[hits[0]], None)
            elif self.algorithm.settings.noise == "none":
                chosen = survivors(self.values, x, offspring, self.algorithm)
                yield from ((chance / len(chosen), len(offspring), (y, None)) for y in chosen)
            else:
                yield from ((chance * p, 1, after) for p, after in self.compared(x, stored, offspring[0]))

    def compared(self, x, stored, y):
        s, of_parent = self.algorithm.settings, {stored: 1} if self.keeps else self.seen[x]
        for (a, p), (b, q) in itertools.product(of_parent.items(), self.seen[y].items()):
            wins = {"offspring": 1, "parent": 0}.get(s.ties, 0.5) if a == b else b > a
            if s.noise == "gaussian" and s.noise_level:
                wins = norm.cdf(b - a, scale=s.noise_level * math.sqrt(2 * s.samples))
            yield p * q * wins, (y, b if self.keeps else None)
            yield p * q * (1 - wins), (x, stored)


def assert_agrees(values, algorithm, problem):
    literal, law, s = LiteralChain(values, algorithm), exact_law(algorithm, problem), algorithm.settings
    cost = 1 if s.noise == "none" else s.samples * (1 if literal.keeps else 2)
    generations = np.array([0, 1, 2, 7])
    unsolved = [literal.start @ np.linalg.matrix_power(literal.step, t).sum(axis=1) for t in generations]
    assert 1 - law.cdf(1 + cost * algorithm.lam * generations) == pytest.approx(unsolved, abs=1e-12)
    if algorithm.lam == 1:
        assert 1 - law.cdf(cost * (generations + 1)) == pytest.approx(unsolved, abs=1e-12)
    if not literal.ends:
        assert law.mean == math.inf
        return
    system = np.eye(len(literal.step)) - literal.step
    visits, time = np.linalg.solve(system.T, literal.start), np.linalg.solve(system, np.ones(len(system)))
    assert law.mean == pytest.approx(1 + cost * visits @ literal.length, rel=1e-6)
    counted = law.in_generations(WorkLimit())
    assert counted.mean == pytest.approx(1 + visits.sum(), rel=1e-6)
    assert counted.std**2 == pytest.approx(visits @ (2 * time - 1) - visits.sum() ** 2, rel=1e-6, abs=1e-9)
    if algorithm.lam == 1:
        assert law.std == pytest.approx(cost * counted.std)
        discounted = np.linalg.solve(
            system + math.expm1(0.1 * cost) * np.eye(len(system)), system.sum(axis=1)
        )
        expected = math.log(1 - literal.start.sum() + literal.start @ discounted) - 0.1
        assert law.log_mgf(-0.1) == pytest.approx(expected, abs=1e-8)
    exact, held = exact_drift(algorithm, problem), values[[x for x, _ in literal.states]]
    for value in set(held):
        ours, theirs = exact.value == value, held == value
        assert exact.visits[ours].sum() == pytest.approx(visits[theirs].sum(), rel=1e-6)
        change = visits[theirs] @ literal.drift[theirs]
        assert exact.visits[ours] @ exact.drift[ours] == pytest.approx(change, rel=1e-6, abs=1e-6)


def draw_case(data, n):
    """A function of the number of ones, by string and as a description, and settings without noise."""
    table = np.array(data.draw(st.lists(st.integers(0, 6), min_size=n + 1, max_size=n + 1))) / 2
    changes = {
        "start": data.draw(st.sampled_from(["uniform", "zeros", 1, 2])),
        "target": data.draw(st.sampled_from([None, table.max() - 0.7])),
        "ties": data.draw(st.sampled_from(TIES)),
    }
    return table[np.bitwise_count(np.arange(2**n))], Problem(n, "ones", table=table), changes


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.data(), st.sampled_from(MUTATIONS), st.sampled_from([(5, 1), (4, 2), (3, 3)]))
def test_starts_targets_and_ties(data, mutation, sizes):
    values, problem, changes = draw_case(data, sizes[0])
    algorithm = under(
        Algorithm(data.draw(st.sampled_from(["plus", "comma"])), mutation, 1, sizes[1]), **changes
    )
    if exact_law(algorithm, problem) is None:
        assert algorithm.lam > 1 and changes["ties"] == "duplicates_first"
    else:
        assert_agrees(values, algorithm, problem)


@pytest.mark.parametrize(
    "noise, reevaluate",
    [*itertools.product(["one_bit", "bitwise"], ["always", "never"]), ("gaussian", "always")],
)
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.data(), st.sampled_from(MUTATIONS), st.sampled_from([0.3, 0.8, 1, 0]), st.integers(1, 3))
def test_noise(noise, reevaluate, data, mutation, level, samples):
    values, problem, changes = draw_case(data, 3)
    level *= 5 if noise == "gaussian" else 1
    changes |= {"noise": noise, "noise_level": level, "reevaluate": reevaluate, "samples": samples}
    assert_agrees(values, under(Algorithm("plus", mutation), **changes), problem)


@pytest.mark.parametrize("mutation", MUTATIONS, ids=str)
@pytest.mark.parametrize(
    "target, ties", [(None, "parent"), (2.5, "uniform"), (4, "offspring"), (0, "parent")]
)
def test_leading_ones(mutation, target, ties):
    values = np.array([f"{x:05b}0".index("0") for x in range(32)])
    algorithm = under(Algorithm("plus", mutation), target=target, ties=ties)
    assert_agrees(values, algorithm, Problem(5, "leadingones"))


@pytest.mark.parametrize("q, mean", [(0.01, 2767.272), (0.1, 272_914.6)])
def test_the_values_of_the_usual_model(q, mean):
    law = exact_law(under(ea(0.01), noise="one_bit", noise_level=q), Problem(100, "onemax"))
    assert law.mean == pytest.approx(mean, rel=2e-7)


def test_a_huge_noisy_runtime_against_a_recursion():
    """RLS moves by single steps, so the time from u to u + 1 ones follows from that of the step before."""
    n, accepts_gain, climb, total = 1000, norm.cdf(1 / math.sqrt(2)), 0, 0
    for u in range(n):
        up = (n - u) / n * (1 if u == n - 1 else accepts_gain)
        climb = (1 + u / n * (1 - accepts_gain) * climb) / up
        total += climb
    law = exact_law(under(RLS, noise="gaussian", noise_level=1, start="zeros"), Problem(n, "onemax"))
    assert law.mean == pytest.approx(1 + 2 * total, rel=1e-10) and law.mean > 1e100


@pytest.mark.parametrize("noise, level", [("bitwise", 0.5), ("gaussian", 1e30)])
def test_noise_that_hides_everything_leaves_a_lazy_walk_to_a_needle(noise, level):
    """Every offspring is accepted with the same probability, except that an optimal one always counts."""
    n = 200
    noisy = exact_law(under(ea(1 / n), noise=noise, noise_level=level, ties="uniform"), Problem(n, "onemax"))
    walk = exact_law(under(ea(1 / n), ties="uniform"), Problem(n, "needle"))
    assert noisy.mean == pytest.approx(2 * walk.mean, rel=1e-10) and noisy.mean > 1e60


def test_states_that_the_start_never_leads_to_do_not_matter():
    assert exact_law(under(RLS, start=1), Problem(9, "cliff", 3)).mean < math.inf
    assert exact_law(under(RLS, start="zeros"), Problem(9, "cliff", 3)).mean == math.inf
    peaks = of_ones([*range(300, 0, -1), 301, 302])
    law = exact_law(under(ea(1 / 301), start=1), peaks)
    assert not law.beyond_range and law.mean == pytest.approx(1 + 301 * (300 / 301) ** -300)


def test_a_target_is_in_the_sign_of_the_problem():
    minimised = describe_problem(unitation.of_ones(lambda u, n: -u, 20, maximize=False))
    expected = exact_law(under(RLS, target=15), Problem(20, "onemax")).mean
    assert exact_law(under(RLS, target=-15), minimised).mean == expected < 30
    drift = exact_drift(under(RLS, target=-15), minimised)
    assert drift.value.tolist() == [-u for u in range(15)]
    assert drift.drift == pytest.approx(-1 - drift.value / 20)


@pytest.mark.parametrize("n", [2, 5, 12, 40])
def test_bounds_hold_under_the_settings_that_they_tolerate(n):
    problems = [Problem(n, "onemax"), Problem(n, "leadingones"), Problem(n, "needle"), Problem(n, "jump", 2)]
    cases = itertools.product(["uniform", "zeros", 1], [None, n // 2], TIES[:3])
    for start, target, ties in cases:
        for algorithm, problem in itertools.product([RLS, ea(1 / n), ea(1 / n, lam=3)], problems):
            theory = theory_of(under(algorithm, start=start, target=target, ties=ties), problem)
            if theory.law:
                assert_holds(theory.results, theory.law.mean)


def test_results_attach_only_under_settings_that_they_tolerate():
    onemax, algorithm, times = Problem(100, "onemax"), ea(0.01), np.array([5000.0])
    upper = {"fitness levels", "linear functions", "computed fitness levels"}
    assert names(under(algorithm, target=100, ties="parent"), onemax) == names(algorithm, onemax)
    for changed in (under(algorithm, start=3), under(algorithm, target=90)):
        assert names(changed, onemax) == {"Markov chain", "visited fitness levels", *upper}
        assert tail_bound(changed, onemax, times) is not None
    noisy = under(algorithm, noise="gaussian", noise_level=0.1)
    assert names(noisy, onemax) == {"Markov chain"} and tail_bound(noisy, onemax, times) is None
    assert not names(noisy, Problem(100, "leadingones")) and not names(under(algorithm, target=101), onemax)
    assert estimate(noisy, Problem(10**7, "onemax"), 1e6) is None
    assert "closed form" not in names(under(algorithm, ties="parent"), Problem(100, "needle"))
    assert names(under(RLS, target=5), Problem(30, "linear")) == set()
    other_instance = describe_unbuilt("rsh.problems.ioh_suites.pbo", {"function": 1, "instance": 2}, 100)
    assert names(under(algorithm, start=3), other_instance) == upper


def test_a_setting_that_the_theory_has_not_heard_of_rules_out_everything():
    @dataclass(frozen=True)
    class MoreSettings(RunSettings):
        restarts: int = 0

    for algorithm in (ea(0.01), ea(0.01, "comma", lam=3), Algorithm("random_search")):
        theory = theory_of(replace(algorithm, settings=MoreSettings(restarts=1)), Problem(100, "onemax"))
        assert not theory.results and len(theory.remarks) == 1 and "restarts" in theory.remarks[0]


@pytest.mark.parametrize("arguments", [{"noisy": True}, {"draw": "my.draw", "instance": "per_run"}])
def test_a_noisy_or_changing_objective_has_no_theory(arguments):
    assert describe_unbuilt("rsh.problems.objective.of_bits", {"optimum": 4} | arguments, 4).family == "other"


@pytest.mark.parametrize("mu", [2, 3])
@pytest.mark.parametrize("ties", TIES)
def test_the_leading_terms_of_the_ga_need_uniform_ties(mu, ties):
    theory = theory_of(under(ea(0.01, "uniform_ga", mu), ties=ties), Problem(100, "onemax"))
    assert len(theory.results) == 1 - len(theory.remarks) == (ties == "uniform")


@pytest.mark.parametrize(
    "algorithm, family, changes, words",
    [
        (ea(0.1), "onemax", {"noise": "gaussian", "reevaluate": "never"}, ["infinitely many"]),
        (ea(0.1), "onemax", {"noise": "one_bit"}, ["Droste"]),
        (ea(0.1), "onemax", {"noise": "one_bit", "samples": 5}, []),
        (ea(0.1), "leadingones", {"noise": "one_bit"}, ["uniform start", "Sudholt"]),
        (ea(0.1), "leadingones", {"noise": "one_bit", "reevaluate": "never"}, ["no noise", "Antipov"]),
        (ea(0.1, "comma", lam=4), "onemax", {"noise": "one_bit"}, ["only the (1+1)"]),
    ],
)
def test_remarks_under_noise(algorithm, family, changes, words):
    remarks = theory_of(under(algorithm, noise_level=0.1, **changes), Problem(10, family)).remarks
    assert all(word in remark for word, remark in zip(words, remarks, strict=True))


def test_random_search_counts_samples_and_targets():
    algorithm = under(Algorithm("random_search"), noise="one_bit", noise_level=1, samples=3, target=3)
    assert exact_law(algorithm, Problem(4, "onemax")).mean == pytest.approx(1 + 3 * (16 / 5 - 1))
    assert exact_law(algorithm, Problem(4, "leadingones")).mean == pytest.approx(1 + 3 * 7)
    assert exact_law(algorithm, Problem(4, "linear")) is None


@pytest.mark.parametrize(
    "family, changes",
    [
        ("onemax", {"start": 1}),
        ("onemax", {"start": "zeros", "target": 3}),
        ("leadingones", {"target": 3}),
        ("onemax", {"noise": "one_bit", "noise_level": 0.5}),
    ],
)
def test_the_best_rate_is_that_of_the_settings(family, changes):
    problem, rates = Problem(8, family), np.linspace(0.02, 0.98, 49)
    least = min(exact_law(under(ea(p), **changes), problem).mean for p in rates)
    assert 0.5 * least < optimal_rate(under(ea(0.1), **changes), problem)[1] <= least * (1 + 1e-9)


@pytest.mark.parametrize(
    "n, changes",
    [
        (10**5, {"noise": "one_bit", "reevaluate": "never"}),
        (10**4, {"noise": "bitwise"}),
        (10**6, {"noise": "one_bit", "samples": 1000}),
    ],
)
def test_too_large_a_noisy_chain_is_refused_early(n, changes):
    with pytest.raises(TooLarge):
        exact_law(under(ea(1 / n), noise_level=0.1, **changes), Problem(n, "onemax"), work := WorkLimit(6e10))
    assert work.spent < 1e8


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.data(), st.sampled_from([1, 2, 3, 8, 40, 1001, 10**8]), st.sampled_from(list(FUNCTIONS_OF_ONES)))
def test_extreme_settings_give_sound_results(data, n, family):
    def one_of(*values):
        return data.draw(st.sampled_from(values))

    noise = one_of("none", "one_bit", "bitwise", "gaussian")
    algorithm = under(
        Algorithm(
            "plus", one_of(Mutation("standard", 1 / n), Mutation("k_bit", 1), Mutation("shift", 1e-40))
        ),
        start=one_of("uniform", "zeros", 0, 1),
        target=one_of(None, None, -1e300, 0.5),
        ties=one_of(*TIES),
        noise=noise,
        noise_level=one_of(5e-324, 1e-40, 1 / n, 1 - 1e-16, 1e300 if noise == "gaussian" else 1),
        reevaluate=one_of("always", "never"),
        samples=one_of(1, 1, 2, 10**9),
    )
    problem = Problem(n, family, one_of(1, n))
    theory = theory_of(algorithm, problem, WorkLimit(1e8))
    assert not any("failed" in remark for remark in theory.remarks)
    if theory.law:
        assert theory.law.mean >= 1 and theory.law.std >= 0
        assert_holds([result for result in theory.results if result.kind == "upper"], theory.law.mean)
        assert np.isfinite(exact_drift(algorithm, problem).drift).all()
