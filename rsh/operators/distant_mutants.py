"""Mutants that flip so many bits that whole strings are quicker than lists of flips."""

import numpy as np

from rsh.bits import ALL, bit, last_word_mask, new_flips, next_one, ones, toggle
from rsh.compiled.jit import Part, outline
from rsh.offspring import Offspring
from rsh.operators.individual import Individual
from rsh.operators.point import EvaluatedPoint
from rsh.operators.random_words import BYTE_VALUES, RandomWords
from rsh.problems.base import Problem
from rsh.rng import Rng
from rsh.run import Run


class DistantMutants(Part):
    """Each costs a step for each word of the string. That pays from `least_distance` flipped bits on."""

    def __init__(self, problem: Problem) -> None:
        self.n, self.random_words, self.flips = problem.n, RandomWords(), new_flips(problem.n)
        self.first, self.second = EvaluatedPoint(problem), EvaluatedPoint(problem)
        has_quick_state = problem.builtin and not problem.prefers_flips()
        self.least_distance = 32 + self.n // (32 if has_quick_state or not problem.incremental else 2)

    @outline
    def best_of(self, run: Run, parent: Individual, size: int, distance: int) -> Offspring:
        """Evaluate `size` mutants that each flip `distance` uniform bits, and return the first of the best.

        There are fewer if the run ends, but at least one.
        """
        best, mutant = self.first, self.second
        self.random_words.seed(run.rng)
        for i in range(size):
            self.mutate(parent.x, distance, run.rng, mutant.x)
            mutant.measure(run)
            if i == 0 or mutant.is_better_than(run, best):
                best, mutant = mutant, best
            if not run.going():
                break
        parent.changed.fill()  # The run's best point may now be a mutant, which differs in any word.
        self._list_flips(parent.x, best.x)
        return Offspring(self.flips, distance, best.state[0], best.fitness[0], best.digits)

    def mutate(self, x: np.ndarray, distance: int, rng: Rng, mutant: np.ndarray) -> None:
        """Write `x` with that many uniform bits flipped to `mutant`."""
        # Of the bits that flip and those that stay, the fewer are drawn.
        self._draw_ones(mutant, min(distance, self.n - distance), rng)
        inversion = ALL if 2 * distance > self.n else np.uint64(0)
        for w in range(x.size):
            mutant[w] ^= x[w] ^ inversion
        mutant[x.size - 1] &= last_word_mask(self.n)

    def _draw_ones(self, x: np.ndarray, wanted: int, rng: Rng) -> None:
        """Make `x` a uniform string with that many ones, at most n/2.

        Independent bits give about as many, and uniform ones are then added or removed. No step favours a
        position, so all such strings are equally likely.
        """
        # A zero is quicker to find than a one, so this aims a standard deviation too low.
        chance = int(BYTE_VALUES * (wanted - wanted**0.5) / self.n)
        if chance > 0:
            self.random_words.fill_evenly(x, chance)
            x[x.size - 1] &= last_word_mask(self.n)
        else:
            for w in range(x.size):
                x[w] = 0
        lacking = wanted - ones(x)
        old_bit, changes = int(lacking < 0), abs(lacking)
        while changes:
            i = rng.below(self.n)
            is_changed = bit(x, i) == old_bit
            toggle(x, i, is_changed)
            changes -= int(is_changed)

    def _list_flips(self, x: np.ndarray, mutant: np.ndarray) -> None:
        count = 0
        for w in range(x.size):
            difference = x[w] ^ mutant[w]
            while difference:
                self.flips[np.uint64(count)], difference = next_one(w, difference)
                count += 1
