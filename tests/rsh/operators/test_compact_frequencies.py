"""The cGA's frequencies against exact fractions. For the false-alarm rate see `heuristics.ALARM`."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from heuristics import ALARM, assert_follows, build, interpreted, runner_for, same_rows, seeded
from scipy import stats

from rsh import bits
from rsh.compiled import jit
from rsh.operators.compact_frequencies import CompactFrequencies, poisson_law

SIZES = [2, 3, 10, 257, 1000, 99_991]
MUS = [0.5, 1, 2, 2.5, 7, 200, 201, 4095, 8190, 8191, 10**6, 2**29 - 2, 2**29, 10**15]


def started(n, mu):
    model = CompactFrequencies(n, mu)
    with np.errstate(over="ignore"):
        model.reset(seeded())
    return model


@pytest.mark.parametrize(("n", "mu"), [(2, 3), (3, 1), (5, 2.5), (10, 5), (70, 7), (70, 9000), (70, 10**12)])
def test_the_frequencies_are_those_of_the_definition(n, mu):
    model, r = started(n, mu), np.random.default_rng(0)
    p, border = [Fraction(1, 2)] * n, Fraction(1, n)
    for _ in range(100):
        winner, loser = r.integers(0, 2, (2, n)).tolist()
        model.move(bits.pack(winner), bits.pack(loser))
        p = [value + (a - b) / Fraction(mu) for value, a, b in zip(p, winner, loser, strict=True)]
        p = [min(max(value, border), 1 - border) for value in p]
        assert np.allclose([model.frequency(i) for i in range(n)], np.array(p, float), rtol=1e-15, atol=0)
        assert (model.levels[:n] == model.lowest).tolist() == [value == border for value in p]


@pytest.mark.parametrize(("n", "mu"), list(itertools.product(SIZES, MUS)))
def test_the_rest_of_each_frequency_is_within_reach_of_a_second_draw(n, mu):
    """All levels are tried, or some thousands near the borders and in between."""
    model = CompactFrequencies(n, mu)
    width = (model.highest - model.lowest) // model.step + 1
    steps = (
        np.append(np.arange(min(width, 2000)), np.random.default_rng(0).integers(0, width, 2000)) * model.step
    )
    levels = np.concatenate(
        [model.lowest + steps, model.highest - steps, model.middle + steps, model.middle - steps]
    )
    levels = np.unique(levels.clip(model.lowest, model.highest))
    model.levels = np.resize(levels, -(-len(levels) // 64) * 64).astype(model.levels.dtype)
    model.chances, model.is_certain = np.zeros(model.levels.size, np.uint8), bits.new_bits(model.levels.size)
    for w in range(model.is_certain.size):
        model._update_chances(w)
    rests = model.rest(np.arange(len(levels), dtype=np.uint64))
    assert rests.min() >= 0 and rests.max() <= model.delta < 1.3 / 257


@pytest.mark.parametrize("mean", [0.01, 4.7, 50_000.5])
def test_the_poisson_law(mean):
    least, weights = poisson_law(mean)
    expected = stats.poisson.pmf(least + np.arange(len(weights)), mean)
    assert np.allclose(weights / weights.sum(), expected, rtol=1e-8, atol=1e-30)


def sample_rows(model, rng, out):
    for row in range(len(out)):
        model.sample(out[row], rng)


def test_samples_have_independent_bits_with_these_frequencies():
    """The draws are enough to show an error of 0.001 in one frequency at a border."""
    n, draws = 400, 100_000
    model, targets = started(n, 90), np.append(np.arange(-3, 3) * 9, np.arange(n - 6) % 120 - 60)
    for done in range(60):
        model.move(bits.pack(targets > done), bits.pack(-targets > done))
    p, arguments = (0.5 + targets / 90).clip(1 / n, 1 - 1 / n), (model, seeded("b"), bits.new_bits(n, draws))
    jit.specialize(sample_rows, *arguments)(*arguments)
    out = np.unpackbits(arguments[2].view(np.uint8), axis=1, bitorder="little")
    assert not out[:, n:].any()
    scores = (out[:, :n].mean(axis=0) - p) ** 2 * draws / (p * (1 - p))
    assert stats.chi2.sf(scores.sum(), n) > ALARM and stats.chi2.sf(scores.max(), 1) > ALARM / n
    chances = [np.where(y, p[:6], 1 - p[:6]).prod() for y in np.ndindex((2,) * 6)]
    assert_follows(out[:, :6] @ 2 ** np.arange(6)[::-1], chances)
    # At the borders every exception comes from a second draw, so these show whether those are independent.
    exceptions = np.hstack([out[:, :n][:, p == p.min()], 1 - out[:, :n][:, p == p.max()]])
    size = exceptions.shape[1]
    assert_follows(exceptions.sum(axis=1, dtype=int), stats.binom.pmf(np.arange(size + 1), size, 1 / n))


@pytest.mark.parametrize("mu", [3, 30, 9000])
def test_compiled_vectors_do_what_arrays_do(mu):
    runners = [runner_for(*build("cga", "onemax", n=300, mu=mu), budget=600) for _ in range(2)]
    assert same_rows(runners[0].run(0, 1), interpreted(runners[1]).run(0, 1))
    assert np.array_equal(*(each.algorithm.model.levels for each in runners))
