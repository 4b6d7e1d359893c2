"""A run's time, which is counted in evaluations and in generations."""

import numpy as np

from rsh.compiled.jit import Part
from rsh.machine import load_anew

_COUNT, _LIMIT, _GENERATIONS = range(3)


class EvaluationCounter(Part):
    """Counts up to a limit: the budget, or the moment at which the run was stopped.

    The counts are floats, since `engine=events` reaches times beyond any integer type. Another thread
    abandons the run by setting `halt[0]`.
    """

    def __init__(self, budget: float, halt: np.ndarray) -> None:
        self.budget, self.halt = float(budget), halt
        self.numbers = np.zeros(3)

    def begin(self) -> None:
        self.numbers[_COUNT], self.numbers[_LIMIT], self.numbers[_GENERATIONS] = 0.0, self.budget, 0.0

    def add(self, evaluations: float) -> None:
        self.numbers[_COUNT] += evaluations

    def add_generations(self, generations: float) -> None:
        self.numbers[_GENERATIONS] += generations

    def stop(self) -> None:
        """Make the latest evaluation the last one of the run."""
        self.numbers[_LIMIT] = self.numbers[_COUNT]

    def has_more(self) -> bool:
        return self.numbers[_COUNT] < self.numbers[_LIMIT] and load_anew(self.halt) == 0

    def remaining(self) -> float:
        """How many more evaluations `has_more` allows."""
        return np.ceil(self.numbers[_LIMIT] - self.numbers[_COUNT])

    def is_past_the_end(self) -> bool:
        """Whether the latest evaluation came after the end, as when an algorithm finishes its generation."""
        return self.numbers[_COUNT] > self.numbers[_LIMIT]

    def evaluations(self) -> float:
        """How many there have been, without those after the end."""
        return min(self.numbers[_COUNT], self.numbers[_LIMIT])

    def generations(self) -> float:
        """How many were begun after the initial one."""
        return self.numbers[_GENERATIONS]
