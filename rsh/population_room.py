"""Room for populations whose size is not known beforehand. It grows when a run has outgrown it."""

from typing import Any

import numpy as np

from rsh.algorithms.base import Algorithm
from rsh.compiled import parts
from rsh.operators.archive import Archive
from rsh.operators.pool import MAX_BYTES
from rsh.operators.vector_population import VectorPopulation, bytes_needed, first_guess
from rsh.problems.multiobjective import MultiObjectiveProblem
from rsh.recording.held_vectors import HeldVectors
from rsh.recording.last_populations import LastPopulations
from rsh.spaces import require

_GROWTH = 8
"""Growing costs the repetition of a run, so it is done in large steps."""


class PopulationWithoutStrings(parts.Part):
    """It knows only its members' vectors, and never has more than `capacity` members."""

    capacity: int


def require_room(algorithm: Algorithm) -> None:
    """Raise `NotApplicable` if the fitted algorithm has an archive that cannot hold the front's strings."""
    for part in parts.walk([algorithm]):
        if isinstance(part, Archive):
            require(not part.shortage, part.shortage)


class PopulationRoom:
    """No result depends on the capacity, so it does not matter which run has made it grow."""

    def __init__(self, stores_populations: bool, observes_hypervolume: bool) -> None:
        self.stores_populations, self.observes_hypervolume = stores_populations, observes_hypervolume
        self.capacity = 0

    def reserve(
        self, algorithm: Algorithm, problem: MultiObjectiveProblem, runs: int, best_known: np.ndarray | None
    ) -> tuple[HeldVectors, LastPopulations]:
        """Make room in the algorithm's populations, and return the parts that a run needs for them."""
        require_room(algorithm)
        held = parts.walk([algorithm])
        populations = [part for part in held if isinstance(part, VectorPopulation)]
        without_strings = [part for part in held if isinstance(part, PopulationWithoutStrings)]
        for population in populations:
            population.reserve(problem, self.capacity)
        sizes = [each.capacity for each in populations] + [each.capacity for each in without_strings]
        self.capacity = max(self.capacity, *sizes or [first_guess(problem)])
        return (
            HeldVectors(problem, self.capacity + 1, self.observes_hypervolume, best_known),
            LastPopulations(problem, self.capacity, runs, self.stores_populations, not without_strings),
        )

    def grow(self, problem: Any) -> str:
        """Returns the reason if it cannot."""
        most = MAX_BYTES // bytes_needed(problem, 1)
        if self.capacity >= most:
            return f"The population is too large for memory: over {self.capacity:,} members, or 1 GiB."
        self.capacity = min(_GROWTH * self.capacity, most)
        return ""
