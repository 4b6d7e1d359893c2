"""The population of SEMO on OneMinMax or OneJumpZeroJump, as a set of numbers of ones."""

import math

import numpy as np

from rsh.events.landscape import DOWN, Landscape
from rsh.events.sum_tree import SumTree
from rsh.multiobjective_run import MultiObjectiveRun
from rsh.pareto.vectors import dominates
from rsh.population_room import PopulationWithoutStrings
from rsh.problems.blocks import UnitationPairs


class OpenNumbers(Landscape):
    """A number of ones is *open* until a member has it or dominates it. It never opens again.

    Its fitness is the count of the numbers that were closed before it, and inf while it is open. So the
    numbers that reach the threshold t are those that were open when t numbers had been closed.
    """

    def __init__(self, n: int) -> None:
        self.n, self.sign, self.slope_end = n, 1.0, -1
        self.table, self.maxima, self.closed = np.empty(n + 1), np.empty((2, n + 1)), np.zeros(1)
        """`closed[0]` counts the closed numbers."""

    def open_all(self) -> None:
        self.closed[0] = 0.0
        for u in range(self.n + 1):
            self.table[u] = self.maxima[0, u] = self.maxima[1, u] = math.inf

    def is_open(self, u: int) -> bool:
        return self.fitness(u) == math.inf

    def close(self, u: int) -> None:
        self.table[u] = self.closed[0]
        for side in range(2):
            node = u if side == DOWN else self.n - u
            while node <= self.n and self._is_closed_below(side, node):
                self.maxima[side, node] = self.closed[0]
                node |= node + 1
        self.closed[0] += 1.0

    def _is_closed_below(self, side: int, node: int) -> bool:
        """Whether all numbers in the range of this node of a tree are closed."""
        width = 1
        while node & width:
            if self.maxima[side, node - width] == math.inf:
                return False
            width *= 2
        return not self.is_open(node if side == DOWN else self.n - node)


class HeldNumbers(PopulationWithoutStrings):
    """All numbers are Pareto-optimal, except those at a distance of 1 to `gap` − 1 from 0 or from n.

    In each of these two gaps a number dominates those nearer to the end. So the numbers that the population
    dominates come first, seen from that end, and `first_undominated` has the distance of the next one.

    The caller may give each member a weight in `weights`, which it loses when it leaves.
    """

    def __init__(self, problem: UnitationPairs, gap: int) -> None:
        self.n, self.vectors, self.gap, self.capacity = problem.n, problem.table, gap, problem.n + 1
        self.open, self.is_held = OpenNumbers(self.n), np.zeros(self.n + 1, np.bool_)
        self.size, self.first_undominated = np.zeros(1, np.int64), np.zeros(2, np.int64)
        self.weights = SumTree(self.n + 1)

    def clear(self) -> None:
        self.open.open_all()
        self.weights.clear()
        self.size[0], self.first_undominated[0], self.first_undominated[1] = 0, 1, 1
        for u in range(self.n + 1):
            self.is_held[u] = False

    def insert(self, run: MultiObjectiveRun, u: int) -> None:
        """Add an open number, in place of the members that it dominates."""
        self.open.close(u)
        self.is_held[u] = True
        self.size[0] += 1
        run.held.add(run.problem, self.vectors[u])
        for side in range(2):
            while self.first_undominated[side] < self.gap:
                v = self.first_undominated[side] if side == DOWN else self.n - self.first_undominated[side]
                if not dominates(self.vectors[u], self.vectors[v]):
                    break
                self._exclude(run, v)
                self.first_undominated[side] += 1
        run.end_selection()

    def _exclude(self, run: MultiObjectiveRun, u: int) -> None:
        if self.is_held[u]:
            self.is_held[u] = False
            self.size[0] -= 1
            self.weights.set_weight(u, 0.0)
            run.held.remove(run.problem, self.vectors[u])
        else:
            self.open.close(u)

    def keep(self, run: MultiObjectiveRun) -> None:
        """Store the members' vectors as the run's last population."""
        for u in range(self.n + 1):
            if self.is_held[u]:
                run.last.append_vector(self.vectors[u])
