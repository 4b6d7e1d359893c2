"""Mann and Whitney's test. It agrees with that of scipy.stats, which takes half a second to import."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

_EXACT_UP_TO = 8


class RankTest(NamedTuple):
    effect: float
    """The chance that a value of the first sample is less than one of the second, with ties counted half."""
    p_value: float


def rank_test(first: np.ndarray, second: np.ndarray) -> RankTest:
    """Two-sided. It is exact for small samples without ties, and otherwise uses the normal approximation."""
    pairs, total = len(first) * len(second), len(first) + len(second)
    ordered, sought = np.sort(first), np.sort(second)
    wins = sum(int(np.searchsorted(ordered, sought, side).sum()) for side in ("left", "right")) / 2
    ties = np.unique(np.concatenate((ordered, sought)), return_counts=True)[1].astype(float)
    excess = abs(wins - pairs / 2)
    if not excess:
        p_value = 1.0
    elif len(ties) == total and max(len(first), len(second)) <= _EXACT_UP_TO:
        p_value = float(np.mean(abs(_all_wins(len(first), len(second)) - pairs / 2) >= excess))
    else:
        variance = pairs / 12 * (total + 1 - float(np.sum(ties**3 - ties)) / (total * (total - 1)))
        p_value = math.erfc((excess - 0.5) / math.sqrt(2 * variance))  # 0.5 is the continuity correction.
    return RankTest(wins / pairs, p_value)


@functools.cache
def _all_wins(first: int, second: int) -> np.ndarray:
    """For each order of two samples of these sizes, the pairs in which the value of the first is less."""
    rank_sums = np.array([sum(ranks) for ranks in itertools.combinations(range(first + second), second)])
    return rank_sums - math.comb(second, 2)
