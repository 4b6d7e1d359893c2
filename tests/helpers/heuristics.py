"""What the tests of `rsh` share: components by name, seeded runs, and comparisons of samples."""

import functools

import numpy as np
from scipy import stats

from pipeline.config import component
from pipeline.config.files import ConfigPath
from pipeline.experiment.grid import cell_at
from rsh.algorithms.base import fit
from rsh.rng import Rng, stream_key
from rsh.run_settings import DEFAULTS
from rsh.runner import Runner
from rsh.spaces import Bits

ALARM = 1e-5
"""The false-alarm rate of each two-sided comparison. There are fewer than 1,000, so below 1% for all."""

CONFIG_PATH = ConfigPath()
RUN_SETTINGS = vars(DEFAULTS).keys()


@functools.cache
def registered(group, name):
    return component.load(CONFIG_PATH, group, name)


def build(algorithm, problem, **values):
    """The registered components of these names, fitted to each other."""
    pair = registered("algorithm", algorithm), registered("problem", problem)
    labels = {name: str(value) for name, value in values.items()}
    return cell_at(pair, labels, {}, run_settings=[name for name in labels if name in RUN_SETTINGS]).build()


def runner_for(algorithm, problem, stream="test", **options):
    """A runner for fitted parts, with the settings of a run that they were fitted for."""
    return Runner(algorithm, problem, stream, settings=algorithm.fitted_with.settings, **options)


def problem_named(name, **values):
    return build("random_search", name, **values)[1]


def runs(algorithm, problem, count, stream="test", settings=None, **values):
    """Rows of registered components."""
    stream = f"{stream} {algorithm} {problem} {values}"
    return runner_for(*build(algorithm, problem, **values), stream, **settings or {}).run(0, count)


def runs_of(algorithm, problem, count, stream="test", settings=DEFAULTS, **options):
    """Rows of parts that are not fitted yet."""
    fit(algorithm, problem, settings)
    return runner_for(algorithm, problem, stream, **options).run(0, count)


def interpreted(runner):
    """The same runner without compiling, which is quicker for a few evaluations."""
    runner.loop.code = runner.loop.function
    return runner


def same_rows(a, b):
    names = a.columns.keys() - {"seconds"}
    return all(np.array_equal(a[name], b[name], equal_nan=a[name].dtype.kind == "f") for name in names)


def best_points(rows, problem):
    """Each run's best point, in the form that `problem.state` takes."""
    if not isinstance(problem.space, Bits):
        return [x.astype(problem.space.new().dtype) for x in rows.split("best_numbers")]
    return [np.append(x, np.zeros(-len(x) % 8, np.uint8)).view(np.uint64) for x in rows.split("best_bits")]


def spelled(x, n):
    return np.unpackbits(x.view(np.uint8), count=n, bitorder="little").tolist()


def seeded(text="test"):
    rng = Rng()
    with np.errstate(over="ignore"):
        rng.seed(stream_key(text), 0)
    return rng


def assert_moments(sample, mean, std):
    """z-tests of the mean and of the variance, at the rate `ALARM` each."""
    squares, limit = (sample - mean) ** 2, stats.norm.isf(ALARM / 2) / np.sqrt(len(sample))
    assert abs(sample.mean() - mean) <= limit * std
    assert abs(squares.mean() - std**2) <= limit * squares.std() + 1e-9


def assert_same_law(a, b):
    """Welch's test of the means and a χ² test on bins, at the rate `ALARM` each."""
    assert stats.ttest_ind(a, b, equal_var=False).pvalue > ALARM
    edges = np.unique(np.quantile(np.append(a, b), np.linspace(0, 1, 16)[1:-1], method="lower"))
    table = np.array([np.bincount(np.searchsorted(edges, x), minlength=len(edges) + 1) for x in (a, b)])
    assert stats.chi2_contingency(table[:, table.any(axis=0)]).pvalue > ALARM


def assert_follows(outcomes, probabilities):
    """A χ² test, at the rate `ALARM`, that outcome i has `probabilities[i]`. Rare outcomes are pooled."""
    expected = len(outcomes) * np.asarray(probabilities, float)
    observed = np.bincount(outcomes, minlength=len(expected))
    assert len(observed) == len(expected) and not observed[expected == 0].any()
    order = np.argsort(expected)
    pooled = max(np.searchsorted(np.cumsum(expected[order]), 20) + 1, np.count_nonzero(expected < 20))
    observed, expected = (np.append(x[order[:pooled]].sum(), x[order[pooled:]]) for x in (observed, expected))
    if len(expected) > 1:
        assert stats.chisquare(observed, expected).pvalue > ALARM
