"""The method of fitness-based partitions, computed.

Let L_0, ..., L_m be f-based: every point of a level is worse than every point of a higher one, and L_m
holds exactly the optima. If s_i is the least probability, over the points of L_i, of mutating to a higher
level, an elitist (1+1) algorithm needs at most 1 + Σ_{i<m} 1/s_i evaluations on average.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rsh.description import MutationDescription, ProblemDescription
from rsh.fitness import fitness_sign
from rsh.run_settings import DEFAULTS, RunSettings, initial_ones
from rsh.theory.flips import Mixture, first_flip_law, mixture
from rsh.theory.moves import Selection, around, generation, with_enough_width
from rsh.theory.settings import levels_below_target, target_fitness
from rsh.theory.values import BYTES_PER_STRING, check_size, table_of, values_of
from rsh.theory.work import WorkLimit

BitFunction = Callable[[np.ndarray], float] | Sequence[float] | np.ndarray


class FitnessLevels(NamedTuple):
    """`bound` counts evaluations, the first included; it is inf if some level cannot be left, or only with
    a probability too small for float64. `leaving` holds the s_i, worst level first."""

    bound: float
    leaving: np.ndarray


def fitness_level_bound(
    f: BitFunction,
    n: int,
    mutation: MutationDescription | None = None,
    partition: BitFunction | None = None,
    maximize: bool = True,
) -> FitnessLevels:
    """The fitness-level bound for the elitist (1+1) algorithm with `mutation` (by default rate 1/n) on `f`.

    `f` is a function of an array of n bits, or its 2^n values (bit i of the index is x_i), or the n+1 values
    of a function of the number of ones. `partition` gives each point's level in any of these forms, higher
    being better; by default each fitness value is a level. Raises ValueError if it is not f-based, or if all
    strings must be listed and levels × n × 2^n reaches 10^10.
    """
    if n < 1:
        raise ValueError(f"n must be at least 1, not {n}")
    mutation = mutation or MutationDescription("standard", 1 / n)
    mutation.check(n)
    fitness = _listed(f, n) * fitness_sign(maximize)
    levels = fitness
    if partition is not None:
        levels = _listed(partition, n)
        if len(levels) != len(fitness):
            fitness, levels = (x if len(x) > n + 1 else x[_ones(n)] for x in (fitness, levels))
        _check_f_based(fitness, levels)
    if len(levels) == n + 1:
        return _summed(_leaving_by_ones(levels, mutation, WorkLimit()))
    return _summed(_leaving_by_string(levels, n, mutation, WorkLimit(memory=math.inf)))


def fitness_levels(
    problem: ProblemDescription,
    mutation: MutationDescription,
    work: WorkLimit,
    settings: RunSettings = DEFAULTS,
) -> FitnessLevels | None:
    """The bound with one level per fitness value, or None where the problem's values are not known.

    Levels below the start and from the target on are left out, where it is known which they are.
    """
    if problem.depends_on_ones_only:
        table = table_of(problem, work)
        levels = np.minimum(table, target_fitness(problem, table, settings))
        ones = None if problem.has_inverted_bits else initial_ones(problem.n, settings)
        below_start = 0 if ones is None else len(np.unique(levels[levels < levels[ones]]))
        return _summed(_leaving_by_ones(levels, mutation, work)[below_start:])
    if problem.family == "leadingones":
        return _summed(first_flip_law(mutation, problem.n, work)[: levels_below_target(problem.n, settings)])
    values = values_of(problem, work)
    return None if values is None else _summed(_leaving_by_string(values, problem.n, mutation, work))


def _summed(leaving: np.ndarray) -> FitnessLevels:
    with np.errstate(divide="ignore", over="ignore"):
        return FitnessLevels(1 + float(np.sum(1 / leaving)), leaving)


def _ones(n: int) -> np.ndarray:
    return np.bitwise_count(np.arange(2**n, dtype=np.uint32))


def _listed(f: BitFunction, n: int) -> np.ndarray:
    if callable(f):
        check_size(n)
        positions = np.arange(n)
        values = np.fromiter((f(index >> positions & 1) for index in range(2**n)), float, 2**n)
    else:
        values = np.asarray(f, dtype=float)
    if values.shape != (n + 1,) and (n > 40 or values.shape != (2**n,)):
        raise ValueError(f"expected n+1 or 2^n values for n = {n}, got an array of shape {values.shape}")
    if np.isnan(values).any():
        raise ValueError("a value is NaN")
    return values


def _check_f_based(fitness: np.ndarray, levels: np.ndarray) -> None:
    order = np.lexsort((fitness, levels))
    fitness, levels = fitness[order], levels[order]
    for i in np.flatnonzero((levels[:-1] < levels[1:]) & (fitness[:-1] >= fitness[1:]))[:1]:
        raise ValueError(
            f"the partition is not f-based: level {levels[i]:g} holds a point that is no worse "
            f"than one of level {levels[i + 1]:g}"
        )
    if np.any(fitness[levels == levels[-1]] < fitness[-1]):
        raise ValueError("the partition is not f-based: its highest level holds a point that is not optimal")


def _leaving_by_ones(levels: np.ndarray, mutation: MutationDescription, work: WorkLimit) -> np.ndarray:
    values, level = np.unique(levels, return_inverse=True)

    def solve(law: np.ndarray) -> tuple[np.ndarray, float]:
        moves = generation(levels, levels == values[-1], law, work, Selection())
        higher = around(levels, moves.down, len(law) - 1) > levels[:, None]
        leaving = np.ones(len(values))
        np.minimum.at(leaving, level, moves.hit + moves.band.sum(axis=1, where=higher))
        return leaving[:-1], _summed(leaving[:-1]).bound

    return with_enough_width(mutation, len(levels) - 1, work, solve)


def _leaving_by_string(
    levels: np.ndarray, n: int, mutation: MutationDescription, work: WorkLimit
) -> np.ndarray:
    values, parts = np.unique(levels), mixture(mutation, n)
    check_size(n, len(values))
    distances = min(parts.k, n - parts.k) if parts.k_weight else 0
    passes = max(len(parts.rates) + 2 * distances, 1)
    work.spend(
        len(values) * (n * 2**n + 50_000) * passes, (BYTES_PER_STRING + 4 * max(distances - 1, 0)) * 2**n
    )
    chance = _chance_of_reaching(parts, n)
    return np.array([chance(levels > value)[levels == value].min() for value in values[:-1]])


def _chance_of_reaching(parts: Mixture, n: int) -> Callable[[np.ndarray], np.ndarray]:
    """The map from a set of strings to each outside string's probability of mutating into it."""
    # Standard bit mutation acts on each bit alone, so it can be applied to a few bits at a time.
    groups = [len(group) for group in np.array_split(np.arange(n), math.ceil(n / 5))]
    kernels = [
        [functools.reduce(np.kron, [np.array([[1 - p, p], [p, 1 - p]])] * bits) for bits in groups]
        for p in parts.rates
    ]

    def chance(members: np.ndarray) -> np.ndarray:
        total = np.zeros(2**n)
        for weight, factors in zip(parts.weights, kernels, strict=True):
            spread = weight * members
            for factor in factors:  # Each product also rotates the next group of bits to the front.
                spread = spread.reshape(len(factor), -1).T @ factor
            total += spread.ravel()
        if parts.k_weight:
            total += parts.k_weight / math.comb(n, parts.k) * _members_at_distance(members, n, parts.k)
        return total

    return chance


def _members_at_distance(members: np.ndarray, n: int, k: int) -> np.ndarray:
    if 2 * k > n:
        return _members_at_distance(members[::-1], n, n - k)
    counts = np.zeros((k + 1, 2**n), dtype=np.min_scalar_type(math.comb(n, k)))
    counts[0] = members
    for bit in range(n):
        pairs = counts.reshape(k + 1, -1, 2, 2**bit)
        for distance in range(k, 0, -1):
            pairs[distance] += pairs[distance - 1, :, ::-1]
    return counts[k]
