"""The last population of each run, which is stored in place of a best point."""

from typing import Any

import numpy as np

from rsh.bits import copy
from rsh.compiled.jit import Part
from rsh.compiled.views import returns_view
from rsh.pareto.distinct import OutOfRoom
from rsh.problems.multiobjective import MultiObjectiveProblem
from rsh.recording.points import point_columns

_BYTES = 2**23


class LastPopulations(Part):
    """Points and true fitness vectors of up to `capacity` members, for each of some consecutive runs.

    If they are not `stored`, all runs use the same room. Without `has_points` there are only vectors.
    """

    def __init__(
        self, problem: MultiObjectiveProblem, capacity: int, runs: int, stored: bool, has_points: bool
    ) -> None:
        point, self.stored = problem.space.new()[: None if has_points else 0], stored
        fitting = _BYTES // (capacity * (point.nbytes + 8 * problem.objectives))
        self.runs = min(runs, max(fitting, 1)) if stored else runs
        """How many of the `runs` there is room for."""
        rooms = self.runs if stored else 1
        self.points = np.empty((rooms, capacity, point.size), point.dtype)
        self.vectors = np.empty((rooms, capacity, problem.objectives))
        self.sizes, self.run = np.zeros(rooms, np.int64), np.full(1, -1)

    def begin(self) -> None:
        self.run[0] = self.run[0] + 1 if self.stored else 0
        self.clear()

    def clear(self) -> None:
        self.sizes[self.run[0]] = 0

    def append(self, x: np.ndarray, vector: np.ndarray) -> None:
        self.append_vector(vector)
        run = self.run[0]
        copy(x, self.points[run, self.sizes[run] - 1])

    def append_vector(self, vector: np.ndarray) -> None:
        run = self.run[0]
        member = self.sizes[run]
        if member == self.points.shape[1]:
            raise OutOfRoom
        copy(vector, self.vectors[run, member])
        self.sizes[run] = member + 1

    @returns_view
    def latest_vectors(self) -> np.ndarray:
        return self.vectors_of(self.run[0])

    @returns_view
    def vectors_of(self, run: int) -> np.ndarray:
        room = run if self.stored else 0
        return self.vectors[room, : self.sizes[room]]

    def latest_points(self) -> np.ndarray:
        return self.points[self.run[0], : self.sizes[self.run[0]]]

    def columns(self, problem: MultiObjectiveProblem, runs: int) -> dict[str, Any]:
        """The columns of `Rows` for the first runs, with the values in the problem's own signs."""
        if not self.stored:
            return {}
        sizes = self.sizes[:runs]
        is_member = np.arange(self.points.shape[1]) < sizes[:, None]
        return {
            **point_columns(problem.space, self.points[:runs][is_member], sizes),
            "vectors_length": sizes * problem.objectives,
            "population_vectors": (self.vectors[:runs][is_member] * problem.signs + 0.0).ravel(),
        }
