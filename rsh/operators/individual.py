"""The one parent of a (1+1), (1+λ) or (1,λ) algorithm on bit strings, and its offspring.

These classes are how a loop gets incremental fitness without handling states and lists of flips itself.
"""

import math
from typing import Any

import numpy as np

from rsh.bits import WordSet, copy, flip, new_flips
from rsh.comparison import (
    Siblings,
    compare_digits,
    has_digits,
    is_better_than_parent,
    loses_tie_to_parent,
    loss_to_offspring,
    new_digits,
    subtract_digits,
)
from rsh.compiled.hints import rarely
from rsh.machine import opaque
from rsh.offspring import Candidate, Offspring
from rsh.operators.individuals import Adaptable
from rsh.operators.mutant_queue import MutantQueue
from rsh.operators.mutation import HOPELESS, Mutation
from rsh.operators.point import SingleParent
from rsh.operators.sampling import Positions
from rsh.operators.selection import replaces_parent
from rsh.operators.sublists import draw_sublist, first_success
from rsh.problems.base import Problem
from rsh.run import Run
from rsh.run_settings import RunSettings


class ParentString(SingleParent):
    """A bit string whose offspring are lists of flips.

    If it `keeps_best_point`, it sees to it that the run's best point is stored. So that this costs no copy of
    the whole string, `changed` holds the words in which `x` may differ from the stored point.
    """

    def __init__(self, problem: Problem, keeps_best_point: bool) -> None:
        super().__init__(problem)
        self.flips = new_flips(problem.n)
        self.changed: Any = WordSet(problem.n) if keeps_best_point else None

    _initialize_point = SingleParent.initialize  # Compiled code has no `super()`.

    def initialize(self, run: Run) -> None:
        self._initialize_point(run)
        if self.changed is not None:
            self.keep(run)
            self.changed.fill()

    def is_worse_than(self, run: Run, child: Offspring) -> bool:
        if self.digits is not None:
            return child.fitness == child.fitness and compare_digits(child.digits, self.digits) > 0
        return is_better_than_parent(
            run.problem, child.fitness, self.fitness[0], self.x, child.flips, child.distance
        )

    def is_no_better_than(self, run: Run, child: Offspring) -> bool:
        """Whether the child is at least as good, whatever the rule for ties makes of that."""
        if self.digits is not None:
            return child.fitness == child.fitness and compare_digits(child.digits, self.digits) >= 0
        if run.problem.has_finer_order() and child.fitness == self.fitness[0] and child.distance > 0:
            return not loses_tie_to_parent(run.problem, self.x, child.flips, child.distance)
        return child.fitness >= self.fitness[0]

    def loss_of(self, run: Run, child: Offspring) -> float:
        """How much worse the offspring is than the parent; negative if it is better."""
        if self.digits is not None:
            return subtract_digits(self.digits, child.digits) / run.noise.digit_scale  # type: ignore[union-attr]
        return loss_to_offspring(
            run.problem, child.fitness, self.fitness[0], self.x, child.flips, child.distance
        )

    def _yields_to(self, run: Run, child: Offspring) -> bool:
        """Plus selection."""
        if self.digits is None:
            fitness = self.fitness[0]
            wins = replaces_parent(run.problem, child.fitness, fitness, self.x, child.flips, child.distance)
        else:
            wins = child.fitness == child.fitness and compare_digits(child.digits, self.digits) >= 0
        if self.chance_in_a_tie is None:
            return wins
        return wins and (self.is_worse_than(run, child) or self._loses_tie(run))

    def _become(self, child: Offspring) -> None:
        flip(self.x, child.flips, child.distance)
        self.state[0], self.fitness[0] = child.state, child.fitness
        if self.changed is not None:
            self.changed.add_flips(child.flips, child.distance)
        if self.digits is not None:
            copy(child.digits, self.digits)

    def _keep_if_best(self, run: Run, child: Offspring) -> None:
        fitness = run.true_fitness(child.state, child.fitness)
        # On BinVal many children tie with the best point, but only those above the parent can beat it.
        has_ties = run.problem.has_finer_order() and run.order is None
        if rarely(run.may_keep(fitness)) and (not has_ties or self.is_worse_than(run, child)):
            self.changed.add_flips(child.flips, child.distance)
            flip(self.x, child.flips, child.distance)
            if run.best_point.offer_changes(run.problem, self.x, fitness, self.changed):
                self.changed.clear()
                self.changed.add_flips(child.flips, child.distance)
            flip(self.x, child.flips, child.distance)


class Individual(ParentString):
    """A parent under any rule of selection. It sees to it that the run's best point is stored."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, keeps_best_point=True)
        self.positions = Positions(problem.n)

    def mutant(self, run: Run, mutation: Mutation) -> Candidate:
        if self.generations is not None:
            self.generations.before_offspring(run, self)
        return Candidate(self.flips, mutation.mutate(self.x, run.rng, self.flips))

    def k_bit_mutant(self, run: Run, k: int) -> Candidate:
        """A mutant that differs in k uniform bits, for a k from 0 to n that changes during the run."""
        if not 0 <= k <= run.problem.n:
            raise ValueError("k_bit_mutant() needs a k from 0 to n")
        if self.generations is not None:
            self.generations.before_offspring(run, self)
        self.positions.draw(k, run.rng, self.flips)
        return Candidate(self.flips, k)

    def crossover(self, run: Run, other: Offspring, bias: float) -> Candidate:
        """A child that takes each bit from the offspring `other` with probability `bias`, else from here."""
        return Candidate(self.flips, draw_sublist(run.rng, other.flips[: other.distance], bias, self.flips))

    def changed_crossover(self, run: Run, other: Offspring, bias: float) -> Candidate:
        """`crossover`, drawn again while the child equals the parent. A tiny bias makes it no slower."""
        if other.distance == 0:
            raise ValueError("changed_crossover() needs an offspring that differs from the parent")
        first = first_success(run.rng, other.distance, bias)
        self.flips[0], later = other.flips[first], other.flips[first + 1 : other.distance]
        return Candidate(self.flips, 1 + draw_sublist(run.rng, later, bias, self.flips[1:]))

    def evaluate(self, run: Run, candidate: Candidate) -> Offspring:
        flips, distance = candidate
        state = run.problem.state_after(self.x, self.state[0], flips, distance)
        fitness = run.count_offspring(self.x, state, flips, distance)
        child = Offspring(flips, distance, state, fitness, run.digits)
        self._keep_if_best(run, child)
        return child

    def accept(self, child: Offspring) -> None:
        """Become the child. The parent's other offspring mean nothing from then on."""
        self._become(child)
        if self.generations is not None:
            self.generations.end()

    def accept_unless_worse(self, run: Run, child: Offspring) -> bool:
        """Plus selection. Returns whether the child was accepted; for a mere copy that may be either."""
        wins = self._yields_to(run, child)
        if wins:
            self.accept(child)
        if self.generations is not None:
            self.generations.end()
        return wins


class ElitistIndividual(ParentString):
    """A parent that meets each offspring in `accept_unless_worse`, which allows three shortcuts.

    Frequent ties are accepted without a branch. Without noise, a mutant that is certain to be worse is
    counted, but neither built nor evaluated; and as the parent is then always a best point, one `keep` at the
    end is enough. That does not hold on a dynamic problem, where a truly worse offspring may win.

    A loop that does nothing else may hand over a `queue` of its mutation. `mutant` then passes over
    generations that cannot improve the parent, unless the settings of the run call for a look at each.
    """

    def __init__(self, problem: Problem, queue: MutantQueue | None = None) -> None:
        super().__init__(problem, keeps_best_point=problem.changing_order is not None)
        self.queue = queue

    _initialize_string = ParentString.initialize

    def initialize(self, run: Run) -> None:
        self._initialize_string(run)
        if self.queue is not None:
            self.queue.clear()

    def mutant(self, run: Run, mutation: Mutation) -> Candidate:
        if self.generations is not None:
            self.generations.before_offspring(run, self)
        if run.noise is not None:
            return Candidate(self.flips, mutation.mutate(self.x, run.rng, self.flips))
        if self.queue is not None and self.chance_in_a_tie is None:
            return self.queue.next_mutant(run, self.x, self.state[0])
        return Candidate(
            self.flips, mutation.attempt(run.problem, self.x, self.state[0], run.rng, self.flips)
        )

    def evaluate(self, run: Run, candidate: Candidate) -> Offspring:
        """A mutant that is certain to be worse gets the fitness NaN."""
        flips, distance = candidate
        if run.noise is None and distance == HOPELESS:
            distance, state, fitness = 0, self.state[0], run.count_worse()
        else:
            state = run.problem.state_after(self.x, self.state[0], flips, distance)
            fitness = run.count_offspring(self.x, state, flips, distance)
        child = Offspring(flips, distance, state, fitness, run.digits)
        if self.changed is not None:
            self._keep_if_best(run, child)
        return child

    def accept_unless_worse(self, run: Run, child: Offspring) -> bool:
        problem, fitness = run.problem, self.fitness[0]
        has_many_ties = problem.has_many_ties() and problem.builtin
        if self.chance_in_a_tie is None and has_many_ties and opaque(child.fitness <= fitness):
            # The processor cannot guess whether this is a tie, so a worse child is applied too, as no flips.
            flip(self.x, child.flips, opaque(child.distance * (child.fitness == fitness)))
            if run.noise is not None:  # Points of different states may look the same.
                self.state[0] += (child.state - self.state[0]) * opaque(child.fitness == fitness)
            return child.fitness == fitness
        if not self._yields_to(run, child):
            return False
        self._become(child)
        return True


class BestOffspring(Adaptable):
    """The best of several offspring of one parent.

    Of equally good ones the first stays. That is a uniform choice among them, as long as they are drawn
    independently in the same way. With `prefer_changed`, a copy of the parent loses ties to all others.
    """

    def __init__(self, problem: Problem, prefer_changed: bool = False) -> None:
        self.prefer_changed, self.siblings = prefer_changed, Siblings(problem.n)
        self.flips, self.distance, self.fitness = new_flips(problem.n), np.zeros(1, np.int64), np.zeros(1)
        self.state: np.ndarray = np.zeros(1, problem.state_type)
        self.digits: np.ndarray | None = None

    def adapt_to_settings(self, problem: Problem, settings: RunSettings) -> None:
        self.digits = new_digits(problem) if has_digits(problem, settings) else None

    def clear(self) -> None:
        self.distance[0], self.fitness[0] = 0, math.nan

    def add(self, run: Run, parent: Individual, child: Offspring) -> None:
        wins_ties = self.prefer_changed & (self.distance[0] == 0) & (child.distance > 0)
        if self._compare(run, parent, child) >= (0 if wins_ties else 1):
            self._hold(child)

    def best(self) -> Offspring:
        """If there is none, the result has the fitness NaN, and is better than no parent."""
        return Offspring(self.flips, self.distance[0], self.state[0], self.fitness[0], self.digits)

    def _compare(self, run: Run, parent: Individual, child: Offspring) -> int:
        """1, 0 or −1 as the child is better than the best so far, as good, or worse."""
        if self.digits is None:
            return self.siblings.compare(run.problem, parent.x, child, self.best())
        return 1 if math.isnan(self.fitness[0]) else compare_digits(child.digits, self.digits)

    def _hold(self, child: Offspring) -> None:
        self.distance[0], self.state[0], self.fitness[0] = child.distance, child.state, child.fitness
        for j in range(child.distance):
            self.flips[j] = child.flips[j]
        if self.digits is not None:
            copy(child.digits, self.digits)


class BestOfMixedOffspring(BestOffspring):
    """For offspring that are not all drawn in the same way: each of the best is as likely to stay."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.equally_good = np.zeros(1, np.int64)

    def add(self, run: Run, parent: Individual, child: Offspring) -> bool:  # type: ignore[override]
        """Returns whether the child is now the one that `best` gives."""
        order = self._compare(run, parent, child)
        self.equally_good[0] = self.equally_good[0] * (order <= 0) + (order >= 0)
        is_chosen = opaque((order >= 0) & (run.rng.below(self.equally_good[0]) == 0)) != 0
        if is_chosen:
            self._hold(child)
        return is_chosen
