"""The values of a described problem, computed only once their size is known to fit."""

import math

import numpy as np

from rsh.description import FUNCTIONS_OF_ONES, ProblemDescription
from rsh.theory.result import MONOTONE_FAMILIES
from rsh.theory.work import MOST_BYTES, TooLarge, WorkLimit

# Whatever is done with a table needs at least this much for each of its entries.
_BYTES_PER_ENTRY, _OPERATIONS_PER_ENTRY = 136, 40
LARGEST_TABLE = int(MOST_BYTES / _BYTES_PER_ENTRY)

_OTHERS_WITH_ONE_OPTIMUM = ("leadingones", "dlb", "royal_road", "dynamic_binval")

BYTES_PER_STRING = 40
"""What the method of fitness levels needs for each of the 2^n strings."""


def table_of(problem: ProblemDescription, work: WorkLimit) -> np.ndarray:
    """The n+1 true values, to be maximised, of a function of the number of ones or of dynamic BinVal."""
    n = problem.n
    work.require(_OPERATIONS_PER_ENTRY * n, _BYTES_PER_ENTRY * n)
    work.spend(20 * n)
    if problem.table is not None:
        return problem.sign * problem.table
    family = "onemax" if problem.family == "dynamic_binval" else problem.family
    return np.asarray(FUNCTIONS_OF_ONES[family](np.arange(n + 1.0), n, problem.k), dtype=float)


def check_size(n: int, levels: float = 2) -> None:
    """Raise TooLarge unless the method of fitness levels can work on all 2^n strings."""
    if n > 40 or levels * n * 2**n >= 1e10:
        raise TooLarge("levels × n × 2^n must stay under 10^10")


def values_of(problem: ProblemDescription, work: WorkLimit) -> np.ndarray | None:
    """Numbers that order all 2^n strings as their fitness does, or None if that order is not known."""
    n, family, k = problem.n, problem.family, problem.k
    if problem.values is not None:
        return problem.values
    levels = {
        "linear": n * (n + 1) / 2 + 1,
        "binval": 2.0 ** min(n, 64),
        "royal_road": n // max(k, 1) + 1,
        "ising_ring": n // 2 + 1,
        "dlb": n + 1,
    }
    if family not in levels:
        return None
    check_size(n, levels[family])
    work.spend(2 * n * 2**n, BYTES_PER_STRING * 2**n)
    strings = np.arange(2**n, dtype=np.uint32)
    if family == "binval":  # Numbering the bits backwards changes no probability.
        return strings
    if family == "ising_ring":
        rotated = (strings >> 1) | ((strings & 1) << (n - 1))
        return n - np.bitwise_count(strings ^ rotated)
    values = np.zeros(2**n, np.uint32)
    if family == "linear":
        for i in range(n):
            values += (i + 1) * ((strings >> i) & 1)
    elif family == "dlb":
        is_leading = np.ones(2**n, bool)
        for start in range(0, n, 2):
            pair = (strings >> start) & 3
            values += is_leading * np.array([1, 0, 0, 2], np.uint8)[pair]
            is_leading &= pair == 3
    else:
        block = 2**k - 1
        for start in range(0, n, k):
            values += ((strings >> start) & block) == block
    return values


def optimal_share(problem: ProblemDescription) -> float | None:
    """The share of optimal points of a built-in problem on bit strings or permutations; otherwise None."""
    if problem.family == "sorting":
        return math.exp(-math.lgamma(problem.n + 1))
    if problem.family in ("twomax", "ising_ring"):
        return 0.5 ** (problem.n - 1)
    if problem.family in (*FUNCTIONS_OF_ONES, *MONOTONE_FAMILIES, *_OTHERS_WITH_ONE_OPTIMUM):
        return 0.5**problem.n
    return None
