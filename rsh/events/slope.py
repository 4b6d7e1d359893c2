"""The moves of a (1+1) algorithm on the slope that rises from 0 ones, as on OneMax.

There every move leads upwards, and the nearest is one step away. So no search is needed, and an envelope
follows from the number of ones alone. The runs are the very same as with the general method, since each
`Slope` computes and draws the numbers that its `OffspringLaw` would.
"""

import math
from typing import Any

import numpy as np

from rsh.compiled.hints import rarely
from rsh.compiled.jit import Part
from rsh.events.base import EventAlgorithm
from rsh.events.clock import advance, hazard, use_up_budget, waiting_time
from rsh.events.envelopes import GeometricEnvelope
from rsh.events.landscape import NOWHERE, UP
from rsh.events.offspring import KBitLaw, OffspringLaw, StandardBitLaw
from rsh.problems.unitation import Unitation
from rsh.recording.trace import NONE
from rsh.rng import Rng
from rsh.run import Run


class Slope(Part):
    is_complete: bool
    """Whether it can draw the move from every number of ones."""

    def __init__(self, n: int) -> None:
        self.n, self.hazards = n, np.zeros(n)
        """For each number of ones, the hazard of a proposal. It is 0 until a run has come by."""

    def next_move(self, u: int, rng: Rng) -> tuple[float, int]:
        """The wait for a move from u, and where it leads; NOWHERE if that takes another envelope."""
        raise NotImplementedError

    def _mass(self, u: int) -> float:
        raise NotImplementedError

    def _hazard(self, u: int) -> float:
        if rarely(self.hazards[np.uint64(u)] == 0.0):
            self.hazards[np.uint64(u)] = hazard(self._mass(u))
        return self.hazards[np.uint64(u)]


class OneBitSlope(Slope):
    is_complete = True

    def next_move(self, u: int, rng: Rng) -> tuple[float, int]:
        wait = waiting_time(rng, self._hazard(u)) if u > 0 else 1.0
        rng.word()  # The law spends a number on the choice of a move, though there is only one.
        return wait, u + 1

    def _mass(self, u: int) -> float:
        """The share of zeros, rounded as in `KBitLaw`."""
        zeros = self.n - u
        return 1.0 / (1.0 + u / zeros) if zeros >= u else zeros / u / (1.0 + zeros / u)


class StandardBitSlope(Slope):
    def __init__(self, envelope: GeometricEnvelope) -> None:
        super().__init__(envelope.n)
        self.envelope = envelope
        # Up to this rate both series converge quickly, and the mass stays below 0.91.
        self.is_complete = envelope.scale == 1.0 and envelope.n * envelope.odds <= 1.2

    def next_move(self, u: int, rng: Rng) -> tuple[float, int]:
        rate, wait, v = self._hazard(u), 0.0, NOWHERE
        while v == NOWHERE and rate < math.inf:
            wait += waiting_time(rng, rate)
            rng.word()  # The law spends a number on the choice of a side, though there is only one.
            v = self.envelope.propose_towards(UP, u, 1, rng)
        return wait, v

    def _mass(self, u: int) -> float:
        return self.envelope.side_mass(u, UP, 1, 0.0)


def slope_for(law: OffspringLaw) -> Slope | None:
    if isinstance(law, KBitLaw) and law.k == 1:
        return OneBitSlope(law.n)
    if not isinstance(law, StandardBitLaw) or law.shifted > 0.0:
        return None
    # At other rates the geometric envelope is never used, or a wait may be too long for float64.
    is_moderate = law.geometric.unchanged >= 1e-20 and law.rate > 1e-200
    return StandardBitSlope(law.geometric) if is_moderate else None


class SlopeEvents(EventAlgorithm):
    """For a complete slope that rises up to n ones. It compiles in half the time that `OnesEvents` takes."""

    def __init__(self, problem: Unitation, slope: Slope | None) -> None:
        self.slope, self.lam, self.x = slope, 1, problem.space.new()

    def search(self, run: Run) -> None:
        ones = self._climb(run, self._start(run))
        run.observe("fitness", run.progress.fitness())
        if run.going():
            self.observe_idle_generations(run, math.inf)
            use_up_budget(run)
            run.observe("fitness", run.progress.fitness())
        self._finish(run, ones)

    def _start(self, run: Run) -> int:
        """Evaluate an initial string, and return its number of ones."""
        run.start(self.x)
        ones = run.problem.state(self.x)
        run.count(ones)
        return ones

    def _climb(self, run: Any, u: int) -> int:
        """Make the moves from u that `slope` can draw, and return where they end."""
        slope: Any = self.slope
        while u < run.problem.slope_end and run.going():
            before = run.rng.take()
            wait, v = slope.next_move(u, run.rng)
            if rarely(v == NOWHERE or v > run.problem.slope_end):
                run.rng.put(before)  # The general method draws this move again.
                break
            run.observe("fitness", run.progress.fitness())
            self.observe_idle_generations(run, wait)
            if not advance(run, wait):
                break
            u = v
            run.progress.record(run.counter, run.sign * run.problem.value(u))
        return u

    def _finish(self, run: Any, ones: int) -> None:
        """The best point is a uniform string with that many ones."""
        self.count_generations(run)
        if run.progress.trace.level != NONE:
            run.problem.space.randomize_with_ones(self.x, ones, run.rng)
            run.keep(self.x, run.progress.fitness())
