"""Functions of u, the number of ones. Each is a table of n + 1 values, so all share one compiled loop."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rsh.bits import LANES, bit, ones
from rsh.compiled.jit import inline
from rsh.fitness import fitness_sign
from rsh.problems.base import PER_RUN, Problem
from rsh.problems.definition import Definition, check_direction
from rsh.problems.objective import Objective
from rsh.problems.tabulator import Tabulator
from rsh.problems.vector_objective import VectorObjective, has_several_objectives
from rsh.spaces import Bits, require


@inline
def flipped_ones(x: np.ndarray, flips: np.ndarray, count: int) -> int:
    """At how many of the positions `flips[:count]` the string has a one."""
    total = 0
    for j in range(LANES):
        total += bit(x, flips[j]) & (j < count)
    for j in range(LANES, count):
        total += bit(x, flips[np.uint64(j)])
    return total


class Unitation(Problem):
    """`table[u]` is the value of every string with u ones."""

    state_type = np.int64

    def __init__(self, table: np.ndarray, maximize: bool = True, error: str = "") -> None:
        self.table, self.error = np.ascontiguousarray(table, float), error
        fitness = fitness_sign(maximize) * self.table
        self.slope_end = int(np.append(fitness[1:] > fitness[:-1], False).argmin())
        """From 0 ones up to this many, each further one-bit improves the value."""
        super().__init__(Bits(len(table) - 1), _best(self.table, maximize), maximize)

    def state(self, x: np.ndarray) -> int:
        return ones(x)

    def value(self, state: int) -> float:
        return self.table[np.uint64(state)]

    def state_after(self, x: np.ndarray, state: int, flips: np.ndarray, count: int) -> int:
        return state + count - 2 * flipped_ones(x, flips, count)

    def may_help(self, x: np.ndarray, state: int, i: int) -> bool:
        return state > self.slope_end or not bit(x, i)

    def flips_worsen(self, state: int, count: int) -> bool:
        """Most flips hit ones: for want of zeros, or by Hoeffding's bound exp(−count·lead²/2)."""
        lead = max(2 * state - self.n, 0) / self.n
        return state <= self.slope_end and (count > 2 * (self.n - state) or count * lead * lead > 90.0)


class DrawnUnitation(Unitation):
    """A user's function of the number of ones, with a table for each instance."""

    def __init__(self, definition: Definition, maximize: bool) -> None:
        self.definition, self.tabulator, self.maximize = definition, Tabulator(definition), maximize
        self.choose_instance(definition.instance or PER_RUN)

    def load_instance(self, number: int) -> None:
        table, error = self.tabulator.table(self.definition.drawn(number))
        super().__init__(table, self.maximize, error)


class NoisyOnes(Objective):
    """A user's noisy function of the number of ones. The table of the true one gives the optimum."""

    def __init__(self, definition: Definition, maximize: bool) -> None:
        self.tabulator = Tabulator(definition) if definition.true_objective else None
        super().__init__(definition, Bits(definition.n), None, maximize, counts_ones=True)

    def describe_instance(self, drawn: Mapping[str, Any]) -> None:
        if self.tabulator:
            self.optimum = _best(self.tabulator.table(drawn)[0], self.maximize)


def _best(table: np.ndarray, maximize: bool) -> float:
    sign = fitness_sign(maximize)
    return sign * float(np.fmax.reduce(sign * table))


def of_ones(objective: Callable[..., float], n: int, maximize: bool = True, **keys: Any) -> Problem:
    """A user's function of the number of ones, tabulated unless it is noisy."""
    if has_several_objectives(objective, keys):
        return VectorObjective(objective, Bits(n), maximize, keys, counts_ones=True)
    check_direction(maximize)
    definition = Definition(objective, n, keys)
    if definition.is_noisy:
        return NoisyOnes(definition, maximize)
    if definition.draw:
        return DrawnUnitation(definition, maximize)
    table, error = Tabulator(definition).table({})
    return Unitation(table, maximize, error)


def _ones(n: int, k: int = 0) -> np.ndarray:
    require(k <= n, f"k = {k} exceeds n = {n}")
    return np.arange(n + 1.0)


def onemax(n: int) -> Unitation:
    return Unitation(_ones(n))


def jump(n: int, k: int) -> Unitation:
    u = _ones(n, k)
    return Unitation(np.where((u <= n - k) | (u == n), k + u, n - u))


def plateau(n: int, k: int) -> Unitation:
    u = _ones(n, k)
    return Unitation(np.where((u <= n - k) | (u == n), u, n - k))


def cliff(n: int, k: int) -> Unitation:
    u = _ones(n, k)
    return Unitation(np.where(u <= n - k, u, u - k + 0.5))


def trap(n: int) -> Unitation:
    u = _ones(n)
    return Unitation(np.where(u == n, n + 1, n - u))


def needle(n: int) -> Unitation:
    return Unitation(_ones(n) == n)


def twomax(n: int) -> Unitation:
    u = _ones(n)
    return Unitation(np.maximum(u, n - u))
