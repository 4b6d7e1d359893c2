"""The (1+λ) EA on a function of the number of ones, move by move."""

import math

import numpy as np

from rsh.events.clock import advance, hazard, use_up_budget, waiting_time
from rsh.events.landscape import NOWHERE, Landscape
from rsh.events.offspring import OffspringLaw
from rsh.events.slope import Slope, SlopeEvents
from rsh.machine import load_anew
from rsh.problems.unitation import Unitation
from rsh.rng import Rng
from rsh.run import Run

_FIRST_CHECK = 1024
"""After this many neutral moves in a row, and after each doubling, a run checks whether it is trapped."""

_ENDLESS_WAIT = 1e300
"""It also checks before a wait this long."""


class OnesEvents(SlopeEvents):
    """Offspring are independent, so the first of a generation's best is as good as a uniform choice.

    Against the parent it wins or loses a tie as `ties` says. To break all ties uniformly, the parent takes a
    uniform place among its offspring, and again the first of the best stays.

    The best point is the first one of its fitness if `keeps_first`, else the last parent.
    """

    def __init__(
        self,
        problem: Unitation,
        offspring: OffspringLaw,
        slope: Slope | None,
        lam: int,
        ties: str,
        keeps_first: bool,
    ) -> None:
        super().__init__(problem, slope)
        self.landscape, self.offspring, self.lam = Landscape(problem), offspring, lam
        self.keeps_first = keeps_first
        self.accepts_ties, self.draws_ties = ties != "parent", ties in ("uniform", "duplicates_first")

    def search(self, run: Run) -> None:
        landscape, lam = self.landscape, self.lam
        landscape.build_trees()
        initial = self._start(run)
        parent = next_parent = first_best = initial if self.slope is None else self._climb(run, initial)
        fitness = landscape.fitness(parent)
        remaining = 0  # The offspring still to come in a generation that has already made a move.
        neutral, next_check = 0, _FIRST_CHECK
        while run.going():
            if remaining == 0:  # A new generation begins, and all those without a move are skipped.
                run.observe("fitness", fitness)
                parent = next_parent
            # Within a generation, only a strictly better offspring of the same parent changes anything.
            threshold = fitness if self.accepts_ties and remaining == 0 else np.nextafter(fitness, math.inf)
            wait, child = self._next_move(run, parent, threshold, float(remaining) if remaining else math.inf)
            if remaining > 0:
                if wait > remaining or fitness == landscape.optimum:
                    advance(run, float(remaining))
                    remaining = 0
                    continue
                remaining -= int(wait)
            else:
                if wait > _ENDLESS_WAIT or neutral == next_check:
                    effort = landscape.n + 1 if wait > _ENDLESS_WAIT else next_check
                    if self.offspring.is_trapped(landscape, parent, effort, self.accepts_ties):
                        self.observe_idle_generations(run, math.inf)
                        use_up_budget(run)
                        break
                    next_check *= 2
                if lam > 1:
                    wait, remaining = self._split_at_generation(wait, run.rng)
                self.observe_idle_generations(run, wait)
            if not advance(run, wait) or child == NOWHERE:
                break
            if landscape.fitness(child) > fitness:
                next_parent, first_best, fitness = child, child, landscape.fitness(child)
                run.progress.record(run.counter, fitness)
                neutral, next_check = 0, _FIRST_CHECK
            else:
                neutral += 1
                if self._wins_tie(run, parent, lam - remaining - 1):
                    next_parent = child
        if remaining == 0:
            run.observe("fitness", fitness)
        self._finish(run, first_best if self.keeps_first else next_parent)

    def _next_move(self, run: Run, u: int, threshold: float, horizon: float) -> tuple[float, int]:
        """How many offspring of u it takes to get a move, and the number of ones that it leads to.

        It leads NOWHERE if it takes more than `horizon` offspring, or if the run ends before.
        """
        landscape, offspring, rng = self.landscape, self.offspring, run.rng
        mass, wait = offspring.build_envelope(landscape, u, threshold), 0.0
        while run.going():
            wait += waiting_time(rng, hazard(mass)) if mass < 1.0 else 1.0
            if wait > horizon or wait == math.inf:
                break
            v = offspring.propose(u, mass, rng) if mass < 1.0 else offspring.draw(u, rng)
            if v != NOWHERE and v != u and landscape.fitness(v) >= threshold:
                return wait, v
            mass = offspring.tighten(landscape, u, threshold, mass)
        return wait, NOWHERE

    def _split_at_generation(self, wait: float, rng: Rng) -> tuple[float, int]:
        """The wait for a generation's first move, and the number of offspring that follow in it."""
        if wait == math.inf:
            return wait, 0
        earlier = int((wait - 1.0) % self.lam)
        if wait > 2.0**44:  # The last digits of such a wait are uniform, but a float64 does not have them.
            wait, earlier = wait - earlier, rng.below(self.lam)
            wait += earlier
        return wait, self.lam - earlier - 1

    def _wins_tie(self, run: Run, u: int, earlier: int) -> bool:
        """Whether a generation's first move, which is neutral, beats the parent and `earlier` offspring."""
        if self.draws_ties and run.rng.below(self.lam + 1) <= earlier:
            return False
        return earlier == 0 or not self._any_has_parents_ones(run, u, earlier)

    def _any_has_parents_ones(self, run: Run, u: int, count: int) -> bool:
        """Whether one of `count` offspring, known to be no moves, has u ones. It then wins the tie."""
        while count > 0 and load_anew(run.counter.halt) == 0:
            v = self.offspring.draw(u, run.rng)
            if v == u:
                return True
            count -= self.landscape.fitness(v) < self.landscape.fitness(u)
        return False
