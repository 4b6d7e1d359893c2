"""Independent trials with one probability p. Where few succeed, the failures between them are skipped."""

import math

import numpy as np

from rsh.compiled.hints import rarely
from rsh.compiled.jit import inline, outline
from rsh.rng import Rng

_TRIALS_PER_SKIP = 10
"""A skip takes a logarithm, which costs as much as this many trials."""


@inline
def draw_sublist(rng: Rng, entries: np.ndarray, p: float, kept: np.ndarray) -> int:
    """Write each of the entries with probability p to the start of `kept`, and return how many."""
    if _is_skipping_quicker(entries.size, p):
        return _draw_sublist_by_skips(rng, entries, p, kept)
    count = 0
    for j in range(entries.size):
        kept[np.uint64(count)] = entries[j]
        count += rng.uniform() < p
    return count


@outline
def _draw_sublist_by_skips(rng: Rng, entries: np.ndarray, p: float, kept: np.ndarray) -> int:
    """The number of failures before a success is the whole part of an exponential variable."""
    rate, j, count = -math.log1p(-p), 0, 0
    while True:
        wait = rng.exponential()
        if wait >= rate * (entries.size - j):
            return count
        j = min(j + int(wait / rate), entries.size - 1)
        kept[np.uint64(count)] = entries[np.uint64(j)]
        j, count = j + 1, count + 1


@inline
def first_success(rng: Rng, trials: int, p: float) -> int:
    """The index of the first of these trials that succeeds, given that one does."""
    if _is_skipping_quicker(trials, p) and p > 0:
        log_failure = math.log1p(-p)
        return min(
            int(math.log1p(rng.uniform() * math.expm1(trials * log_failure)) / log_failure), trials - 1
        )
    # A uniform guess stands if no trial before it succeeds, which gives its true law.
    first, passed = rng.below(trials), 0
    while passed < first:
        passed += 1
        if rng.uniform() < p:
            first, passed = rng.below(trials), 0
    return first


@inline
def _is_skipping_quicker(trials: int, p: float) -> bool:
    return rarely(trials > 2 * _TRIALS_PER_SKIP) and trials > _TRIALS_PER_SKIP * (2 + p * trials)
