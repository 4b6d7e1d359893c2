"""The (1+(λ,λ)) GA's shortcuts for many flipped bits. For the false-alarm rate see `heuristics.ALARM`."""

import numpy as np
import pytest
from heuristics import (
    ALARM,
    assert_follows,
    assert_same_law,
    best_points,
    build,
    interpreted,
    problem_named,
    runner_for,
    same_rows,
    seeded,
)
from literal_samples import literal_runtimes
from scipy import stats

from rsh import bits
from rsh.compiled import jit
from rsh.operators.distant_mutants import DistantMutants
from rsh.operators.sublists import draw_sublist, first_success


def mutate_rows(mutants, x, distance, rng, out):
    mutants.random_words.seed(rng)
    for row in range(len(out)):
        mutants.mutate(x, distance, rng, out[row])


@pytest.mark.parametrize(("n", "distance"), [(6, 3), (128, 40), (150, 75), (150, 120), (150, 149), (64, 64)])
def test_a_distant_mutant_flips_a_uniform_set_of_that_size(n, distance):
    x, draws = bits.pack(np.arange(n) % 3 == 0), 20_000
    arguments = DistantMutants(problem_named("onemax", n=n)), x, distance, seeded(), bits.new_bits(n, draws)
    jit.specialize(mutate_rows, *arguments)(*arguments)
    flips = np.unpackbits((arguments[-1] ^ x).view(np.uint8), axis=1, bitorder="little").astype(int)
    assert (flips.sum(axis=1) == distance).all() and not flips[:, n:].any()
    for some in (flips[:, : n // 2], flips[:, :n:8], flips[:, n - 1 : n]):
        size = some.shape[1]
        assert_follows(some.sum(axis=1), stats.hypergeom.pmf(np.arange(size + 1), n, distance, size))


@pytest.mark.parametrize("p", [0.0, 0.004, 0.05, 0.3])
@np.errstate(over="ignore")
def test_a_sublist_has_each_entry_independently(p):
    entries, kept, rng = np.arange(50, dtype=np.uint32), np.zeros(50, np.uint32), seeded()
    lists = [kept[: draw_sublist(rng, entries, p, kept)].astype(int) for _ in range(4000 if p < 0.1 else 300)]
    assert all((np.diff(each) > 0).all() for each in lists)
    assert_follows([len(each) for each in lists], stats.binom.pmf(np.arange(51), 50, p))
    if p:
        assert stats.chisquare(np.bincount(np.concatenate(lists), minlength=50)).pvalue > ALARM


@pytest.mark.parametrize("p", [1e-300, 0.04])
@np.errstate(over="ignore")
def test_the_first_success_is_geometric_within_the_trials(p):
    rng, weights = seeded(), (1 - p) ** np.arange(50)
    assert_follows([first_success(rng, 50, p) for _ in range(4000)], weights / weights.sum())


def with_whole_strings(algorithm, problem, **values):
    """Every mutant that flips a bit is a distant one."""
    algorithm, problem = build(algorithm, problem, **values)
    algorithm.distant_mutants.least_distance = 1
    return algorithm, problem


@pytest.mark.parametrize(
    ("algorithm", "problem", "values"),
    [
        ("ollga", "onemax", {"n": 10, "lam": 3}),
        ("ollga", "binval", {"n": 8, "lam": 4}),
        ("ollga_self_adjusting", "plateau", {"n": 5, "k": 3, "counting": "practical"}),
    ],
)
def test_runs_with_whole_strings_follow_the_literal_version(algorithm, problem, values):
    rows = runner_for(*with_whole_strings(algorithm, problem, **values), budget=10_000).run(0, 40_000)
    assert_same_law(rows["runtime"], literal_runtimes(algorithm, problem, values, 4000))


def test_whole_strings_are_compared_by_their_noisy_values():
    """On BinVal those are digits, which the best mutant must take along."""
    values = {"n": 6, "lam": 3, "counting": "practical", "noise": "gaussian", "noise_level": 20}
    rows = runner_for(*with_whole_strings("ollga", "binval", **values), budget=10_000).run(0, 40_000)
    assert_same_law(rows["runtime"], literal_runtimes("ollga", "binval", values))


@pytest.mark.parametrize("name", ["onemax", "binval"])
def test_the_best_point_is_kept_among_whole_strings_and_lists(name):
    algorithm, problem = build("ollga", name, n=1000, lam=2, mutation_rate=0.063, bias=0.02)
    assert algorithm.distant_mutants.least_distance == 63
    rows = runner_for(algorithm, problem, budget=41).run(0, 300)
    assert [problem.value(problem.state(x)) for x in best_points(rows, problem)] == rows["best"].tolist()


def test_compiled_runs_with_many_flips_are_the_interpreted_ones():
    values = {"n": 200, "lam": 5, "mutation_rate": 0.6, "bias": 0.01}
    compiled, plain = (runner_for(*build("ollga", "onemax", **values), budget=104) for _ in range(2))
    assert same_rows(compiled.run(0, 2), interpreted(plain).run(0, 2))
