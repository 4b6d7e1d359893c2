"""A quicker way to the same moves of a (1+1) algorithm, on the slope that rises from 0 ones.

There every move leads upwards, and the nearest is one step away. So no search is needed, and an envelope
follows from the number of ones alone. Each class uses the random numbers exactly as its `OffspringLaw` does.
"""

import math

import numpy as np

from rsh.compiled.hints import rarely
from rsh.compiled.jit import Part
from rsh.events.clock import hazard, waiting_time
from rsh.events.envelopes import GeometricEnvelope
from rsh.events.landscape import NOWHERE, UP, Landscape
from rsh.events.offspring import KBitLaw, OffspringLaw, StandardBitLaw
from rsh.rng import Rng


class Slope(Part):
    def __init__(self, envelope: GeometricEnvelope | KBitLaw) -> None:
        self.envelope, self.hazards = envelope, np.zeros(envelope.n)
        """For each number of ones, the hazard of a proposal; 0 until a run has come by."""

    def next_move(self, landscape: Landscape, u: int, rng: Rng) -> tuple[float, int]:
        """The wait for a move from u, and where it leads. That is NOWHERE if this class cannot tell."""
        if rarely(self.hazards[np.uint64(u)] == 0.0):
            self.hazards[u] = hazard(self.envelope.build_envelope(landscape, u, landscape.fitness(u)))
        rate, wait, v = self.hazards[np.uint64(u)], 0.0, NOWHERE
        while v == NOWHERE and 0.0 < rate < math.inf:
            wait += waiting_time(rng, rate)
            rng.word()  # The law spends a number on choosing a side or a move, though there is only one.
            v = self._propose(u, rng)
        return wait, v if v <= landscape.slope_end else NOWHERE

    def _propose(self, u: int, rng: Rng) -> int:
        raise NotImplementedError


class OneBitSlope(Slope):
    def _propose(self, u: int, rng: Rng) -> int:
        return u + 1


class StandardBitSlope(Slope):
    envelope: GeometricEnvelope

    def _propose(self, u: int, rng: Rng) -> int:
        return self.envelope.propose_towards(UP, u, 1, rng)


def slope_for(law: OffspringLaw) -> Slope | None:
    if isinstance(law, KBitLaw) and law.k == 1:
        return OneBitSlope(law)
    if isinstance(law, StandardBitLaw) and law.shifted == 0.0:
        return StandardBitSlope(law.geometric)
    return None
