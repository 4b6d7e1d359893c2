"""SEMO and GSEMO on OneMinMax and OneJumpZeroJump, move by move."""

import math

import numpy as np

from rsh.algorithms.base import MultiObjectiveAlgorithm
from rsh.bits import ones
from rsh.compiled.jit import outline
from rsh.events.base import EventAlgorithm
from rsh.events.clock import advance, hazard, use_up_budget, waiting_time
from rsh.events.held_numbers import HeldNumbers
from rsh.events.landscape import NOWHERE
from rsh.events.offspring import KBitLaw, OffspringLaw
from rsh.multiobjective_run import MultiObjectiveRun
from rsh.problems.blocks import UnitationPairs

_ANY_NUMBER = 0
"""In place of a fixed number of flips."""

_MOST_TIGHTENINGS = 100
"""By then no law can tighten its envelope any further."""


class SEMOEvents(EventAlgorithm, MultiObjectiveAlgorithm):
    """A *move* is an offspring with an open number of ones. All others leave the held vectors as they are.

    Each member has an envelope of its moves, and the mass of that as its weight. Numbers only ever close, so
    an old envelope stays valid, and is renewed only after it has made a proposal. It is not stored, since
    the member's entries in `thresholds` and `tightenings` suffice to build it again.
    """

    def __init__(self, problem: UnitationPairs, gap: int, offspring: OffspringLaw) -> None:
        self.population, self.offspring, self.lam = HeldNumbers(problem, gap), offspring, 1
        self.thresholds, self.tightenings = np.zeros(problem.n + 1), np.zeros(problem.n + 1, np.int64)
        self.x = problem.space.new()
        self.flips = offspring.k if isinstance(offspring, KBitLaw) else _ANY_NUMBER

    def search(self, run: MultiObjectiveRun) -> None:  # type: ignore[override]
        population = self.population
        population.clear()
        run.start(self.x)
        wait = 1.0
        parent = child = ones(self.x)  # The first member enters like the child of a move.
        while True:
            advance(run, wait)
            if child != NOWHERE:
                self._insert(run, parent, child)
            run.report_population(population.size[0])
            if not run.going():
                break
            wait, parent, child = self._next_move(run, run.counter.budget - run.evaluations())
            if wait == math.inf and self._is_stuck():
                use_up_budget(run)
                break
            self.observe_idle_generations(run, wait)
        self.count_generations(run)
        population.keep(run)

    def _insert(self, run: MultiObjectiveRun, parent: int, child: int) -> None:
        self.population.insert(run, child)
        self.tightenings[child] = 0
        self._renew_envelope(child)
        if self.population.is_held[parent]:
            self._renew_envelope(parent)

    def _next_move(self, run: MultiObjectiveRun, horizon: float) -> tuple[float, int, int]:
        """How many offspring it takes to get a move, and the numbers of ones of its parent and of itself.

        If `horizon` offspring bring none, or the run is abandoned, both numbers are NOWHERE.
        """
        population, offspring, rng, wait = self.population, self.offspring, run.rng, 0.0
        while run.going():
            wait += waiting_time(rng, hazard(population.weights.total() / population.size[0]))
            if wait > horizon or wait == math.inf:
                return horizon, NOWHERE, NOWHERE
            parent = population.weights.draw(rng)
            mass = self._build_envelope(parent)
            child = offspring.propose(parent, mass, rng) if mass < 1.0 else offspring.draw(parent, rng)
            if child != NOWHERE and population.open.is_open(child):
                return wait, parent, child
            self.tightenings[parent] = min(self.tightenings[parent] + 1, _MOST_TIGHTENINGS)
            self._renew_envelope(parent)
        return wait, NOWHERE, NOWHERE

    def _renew_envelope(self, u: int) -> None:
        self.thresholds[u] = self.population.open.closed[0]
        self.population.weights.set_weight(u, min(self._build_envelope(u), 1.0))

    @outline
    def _build_envelope(self, u: int) -> float:
        """Set up the envelope of member u as it was when last renewed, and return its mass."""
        numbers, threshold = self.population.open, self.thresholds[u]
        mass = self.offspring.build_envelope(numbers, u, threshold)
        for _ in range(self.tightenings[u]):
            mass = self.offspring.tighten(numbers, u, threshold, mass)
        return mass

    def _is_stuck(self) -> bool:
        """Whether no move is possible, as opposed to too improbable for float64."""
        population, n, k = self.population, self.population.n, self.flips
        if k == _ANY_NUMBER:
            return population.open.closed[0] > n
        for u in range(n + 1):
            if population.is_held[u]:
                for v in range(abs(u - k), n - abs(n - u - k) + 1, 2):
                    if population.open.is_open(v):
                        return False
        return True
