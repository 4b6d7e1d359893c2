"""What the tests with several objectives share."""

from collections import Counter

import heuristics
import numpy as np
from heuristics import ALARM, runner_for
from scipy import stats


def interpreted(algorithm, problem, **options):
    """A runner that is not compiled. For a few short runs that is much quicker."""
    return heuristics.interpreted(runner_for(algorithm, problem, **options))


def last_vectors(rows, objectives):
    return [each.reshape(-1, objectives) for each in rows.split("population_vectors")]


def last_strings(rows, n):
    packed = [each.reshape(-1, (n + 7) // 8) for each in rows.split("best_bits")]
    return [np.unpackbits(each, axis=1, count=n, bitorder="little").tolist() for each in packed]


def as_set(vectors):
    return set(map(tuple, np.asarray(vectors).tolist()))


def assert_same_frequencies(a, b):
    """A χ² test, at the rate `ALARM`, that two lists of outcomes have one law. Rare outcomes are pooled."""
    common = {outcome for outcome, count in Counter(a + b).items() if count >= 20}
    counts = [Counter(outcome if outcome in common else None for outcome in sample) for sample in (a, b)]
    table = np.array([[each[outcome] for outcome in counts[0] | counts[1]] for each in counts])
    assert table.shape[1] > 1 and stats.chi2_contingency(table).pvalue > ALARM
