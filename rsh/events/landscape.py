"""A function of the number of ones, indexed to find the nearest number that is fit enough."""

import numpy as np

from rsh.compiled.jit import Part, inline
from rsh.fitness import fitness_sign
from rsh.problems.unitation import Unitation

UP, DOWN = 0, 1
NOWHERE = -1


@inline
def direction(side: int) -> int:
    """+1 for UP and −1 for DOWN."""
    return 1 - 2 * side


class Landscape(Part):
    """`maxima[side]` is a Fenwick tree of maxima, with states counted from the end that `side` leads to."""

    def __init__(self, problem: Unitation) -> None:
        self.n, self.table, self.slope_end = problem.n, problem.table, problem.slope_end
        self.sign = fitness_sign(problem.maximize)
        self.optimum = self.sign * problem.optimum
        self.maxima = np.empty((2, self.n + 1))
        self.is_built = np.zeros(1, np.bool_)

    def fitness(self, u: int) -> float:
        return self.sign * self.table[np.uint64(u)]

    def build_trees(self) -> None:
        """Fill the trees, unless that is done."""
        if self.is_built[0]:
            return
        for side in range(2):
            for j in range(self.n + 1):
                maximum, width = self.fitness(j if side == DOWN else self.n - j), 1
                while j & width:
                    maximum, width = max(maximum, self.maxima[side, j - width]), 2 * width
                self.maxima[side, j] = maximum
        self.is_built[0] = True

    def nearest(self, start: int, side: int, threshold: float) -> int:
        """The first state from `start` on, towards `side`, whose fitness reaches `threshold`; or NOWHERE."""
        if 0 <= start <= self.slope_end:  # Most moves are made on the slope that rises from 0 ones.
            if self.fitness(start) >= threshold:
                return start
            if side == DOWN:
                return NOWHERE
        j = start if side == DOWN else self.n - start
        while j >= 0:
            u = j if side == DOWN else self.n - j
            if self.maxima[side, np.uint64(j)] < threshold:
                j &= j + 1
            elif self.fitness(u) >= threshold:
                return u
            j -= 1
        return NOWHERE
