"""Mutants for the (1+1) EA, drawn ahead of their generations.

Standard bit mutation does not look at the parent. So if nothing else draws from a run's stream, many mutants
can be drawn in one go, from the same random numbers as one by one. Most of them are copies, or flip no bit
that could help. One short loop over all their flips finds the few that must be evaluated.
"""

from typing import Any

import numpy as np

from rsh.bits import LANES, ONE, toggle
from rsh.compiled.hints import keep_apart, rarely
from rsh.compiled.jit import Part, all_builtin, outline
from rsh.offspring import Candidate
from rsh.operators.mutation import Mutation, StandardBit
from rsh.problems.base import Problem
from rsh.rng import step
from rsh.run import Run

_CAPACITY = 256
"""The number of a mutant fits in a byte."""
_MOST_FLIPS = 36
"""Enough for rates up to about 4/n. At higher ones too few mutants are passed over for a queue to pay."""

_NEXT, _END = range(2)
_HARMFUL = 0


class MutantQueue(Part):
    """Mutant m flips the positions `flips[starts[m] : starts[m + 1]]`, and is their entry in `owners`.

    Numbers of mutants and indices are unsigned, which spares numba's test for negative indices.
    """

    def __init__(self, mutation: StandardBit, problem: Problem) -> None:
        self.counts, self.positions = mutation.counts, mutation.positions
        room = _CAPACITY * _MOST_FLIPS
        self.flips, self.owners = np.zeros(room, np.uint32), np.zeros(room, np.uint8)
        self.starts, self.cursor = np.zeros(_CAPACITY + 1, np.uint64), np.zeros(2, np.uint64)
        self.has_flip: Any = np.zeros((2, _CAPACITY), np.bool_) if problem.has_many_ties() else None
        """Marks the mutants with a harmful flip. Neutral flips mark the second row, which saves a branch."""

    def clear(self) -> None:
        self.cursor[_NEXT] = self.cursor[_END]

    def next_mutant(self, run: Run, x: np.ndarray, state: Any) -> Candidate:
        """The next one that may improve on the parent `x`, or else the last one that is drawn.

        The generations before it take place here, with plus selection.
        """
        if rarely(self.cursor[_NEXT] == self.cursor[_END]):
            self._refill(run)
        first = self.cursor[_NEXT]
        mutant = self._first_that_may_help(run.problem, x, state)
        start, stop = self.starts[mutant], self.starts[mutant + ONE]
        if self.has_flip is not None:
            self._accept_ties(run.problem, x, state, self.starts[first], start)
        self.cursor[_NEXT] = mutant + ONE
        run.count_idle_generations(float(np.int64(mutant - first)))
        return Candidate(self.flips[start:], np.int64(stop - start))  # type: ignore[arg-type]

    def _first_that_may_help(self, problem: Problem, x: np.ndarray, state: Any) -> np.uint64:
        last = self.cursor[_END] - ONE
        i, stop = self.starts[self.cursor[_NEXT]], self.starts[last]
        while i < stop:
            if rarely(problem.may_help(x, state, np.int64(self.flips[i]))):  # type: ignore[arg-type]
                return np.uint64(self.owners[i])
            i += ONE
        return last

    def _accept_ties(self, problem: Problem, x: np.ndarray, state: Any, start: int, stop: int) -> None:
        """Of the mutants that own `flips[start:stop]`, accept those that flip only neutral bits."""
        for i in range(start, stop):
            is_neutral = problem.is_neutral(state, np.int64(self.flips[i]))  # type: ignore[arg-type]
            self.has_flip[np.uint64(is_neutral), self.owners[i]] = True
        for i in range(start, stop):
            toggle(x, self.flips[i], not self.has_flip[_HARMFUL, self.owners[i]])

    @outline
    def _refill(self, run: Run) -> None:
        keep_apart()
        # What is left in the queue at the end of a run is wasted, so a short run draws only a little ahead.
        size = np.uint64(min(8 + run.evaluations() / 4, _CAPACITY, run.counter.remaining()))
        state, mutant, start = run.rng.take(), np.uint64(0), np.uint64(0)
        while mutant < size:
            word, state = step(state)
            count = self.counts.value_at(word)
            state = self.positions.draw_ahead(count, state, self.flips, start)
            for j in range(LANES):
                self.owners[start + np.uint64(j)] = mutant
            if rarely(count > LANES):
                for j in range(LANES, count):
                    self.owners[start + np.uint64(j)] = mutant
            mutant, start = mutant + ONE, start + np.uint64(count)
            self.starts[mutant] = start
        run.rng.put(state)
        if self.has_flip is not None:
            for m in range(size):
                self.has_flip[_HARMFUL, m] = False
        self.cursor[_NEXT], self.cursor[_END] = 0, size


def queue_for(mutation: Mutation, problem: Problem) -> MutantQueue | None:
    """A queue for standard bit mutation at a low rate, if the problem says which flips may help."""
    if not all_builtin(mutation, problem) or type(problem).may_help is Problem.may_help:
        return None
    if isinstance(mutation, StandardBit) and mutation.counts.most() <= _MOST_FLIPS:
        return MutantQueue(mutation, problem)
    return None
