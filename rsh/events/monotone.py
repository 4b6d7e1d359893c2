"""The (1+1) algorithms on a strictly monotone function, where only offspring that flip a zero can matter.

Any other offspring is a copy of its parent, or worse. Those that are drawn meet the parent and the problem of
`engine=steps`, so values, comparisons and ties are the same in both engines.
"""

import math

import numpy as np

from rsh.bits import LANES, new_flips
from rsh.compiled.hints import rarely
from rsh.events.base import EventAlgorithm
from rsh.events.clock import advance, hazard, quick_exponential, use_up_budget
from rsh.events.zeros import FlipCounts, Zeros
from rsh.offspring import Offspring
from rsh.operators.individual import ElitistIndividual
from rsh.operators.sampling import Positions
from rsh.problems.base import Problem
from rsh.run import Run
from rsh.run_settings import RunSettings

MONOTONE_FAMILIES = ("linear", "binval", "random_linear")

_MANY = 16
"""With more flips than this it pays to ask the problem whether they are hopeless."""


class MonotoneEvents(EventAlgorithm):
    """The best point is the first one of its fitness if `keeps_first`, else the last parent."""

    def __init__(
        self, problem: Problem, counts: FlipCounts, settings: RunSettings, keeps_first: bool
    ) -> None:
        self.n, self.lam, self.counts = problem.n, 1, counts
        self.zeros, self.positions, self.flips = Zeros(self.n), Positions(self.n), new_flips(self.n + LANES)
        self.keeps_first = keeps_first and not problem.has_finer_order()
        self.parent = ElitistIndividual(problem)
        self.parent.adapt_to_settings(problem, settings)

    def search(self, run: Run) -> None:
        parent, zeros = self.parent, self.zeros
        parent.initialize(run)
        zeros.collect(parent.x)
        bound, share, scale = -1, 0.0, 0.0
        while run.going():
            parent.report(run)
            # The probability of a proposal rests on a close bound on the zeros, and so seldom changes.
            if rarely(not bound - (bound >> 6) <= zeros.count[0] <= bound):
                if zeros.count[0] == 0:
                    self.observe_idle_generations(run, math.inf)
                    use_up_budget(run)
                    break
                bound = min(zeros.count[0] + (zeros.count[0] >> 7), self.n)
                share = bound / self.n
                scale = 1.0 / hazard(self.counts.probability(share))
            wait = np.floor(quick_exponential(run.rng) * scale) + 1.0
            self.observe_idle_generations(run, wait)
            if not advance(run, wait):
                break
            count, must_hit_zero = self.counts.draw(share, run.rng)
            if count == 1 and must_hit_zero:  # In this branch the compiler drops all that more flips need.
                if zeros.propose(parent.x, 1, bound, run.rng, self.flips):
                    self._select(run, 1)
            elif self._propose(run, count, must_hit_zero, bound):
                self._select(run, count)
        parent.report(run)
        self.count_generations(run)
        parent.keep(run)

    def _propose(self, run: Run, count: int, must_hit_zero: bool, bound: int) -> bool:
        """Write a proposal to `flips`, unless it cannot matter."""
        if count == 0 or (rarely(count > _MANY) and run.problem.flips_worsen(self.parent.state[0], count)):
            return False
        if must_hit_zero:
            return self.zeros.propose(self.parent.x, count, bound, run.rng, self.flips)
        self.positions.draw(count, run.rng, self.flips)
        return True

    def _select(self, run: Run, count: int) -> None:
        """Evaluate the proposal, which is already counted, and keep it or the parent."""
        parent, problem = self.parent, run.problem
        state = problem.state_after(parent.x, parent.state[0], self.flips, count)
        child = Offspring(self.flips, count, state, problem.value(state), None)
        if self.keeps_first and rarely(child.fitness == parent.fitness[0]):
            parent.keep(run)
        if parent.accept_unless_worse(run, child):
            run.progress.record(run.counter, child.fitness)
            self.zeros.update(parent.x, self.flips, count)
