"""One run, as an algorithm sees it: a random stream, and an objective that counts its evaluations."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rsh.bits import flip
from rsh.comparison import may_be_better
from rsh.compiled.hints import rarely
from rsh.compiled.jit import Part, with_literals
from rsh.fitness import fitness_sign
from rsh.problems.base import Problem
from rsh.problems.random_instances import Instances
from rsh.recording.best_point import BestPoint
from rsh.recording.best_so_far import BestSoFar, NotANumber
from rsh.recording.counter import EvaluationCounter
from rsh.recording.observer import Observer
from rsh.rng import Rng

if TYPE_CHECKING:
    from rsh.noise import Noise
    from rsh.operators.individuals import Individuals


class Run(Part):
    """Algorithms maximise *fitness*: the problem's value, negated if the problem is minimised.

    The run passes what happens on to parts that no algorithm reads: `counter` keeps the time, `progress`
    judges each evaluation, and `best_point` and `observer` only watch. These get the true fitness. What is
    returned to the algorithm has been through `noise`. A dynamic problem has an `order`, which changes with
    each generation; there algorithms get the fitness 0 for every point (see `rsh.comparison`).

    A part that a run does not use is None, and the compiler leaves its code out (`rsh.compiled.optional`).
    """

    def __init__(
        self,
        problem: Problem,
        counter: EvaluationCounter,
        progress: BestSoFar,
        initial_ones: int | None = None,
        noise: "Noise | None" = None,
        observer: Observer | None = None,
        instances: Instances | None = None,
    ) -> None:
        self.problem, self.sign, self.rng = problem, fitness_sign(problem.maximize), Rng()
        self.counter, self.progress, self.best_point = counter, progress, BestPoint(problem.space.new())
        self.initial_ones, self.noise, self.observer = initial_ones, noise, observer
        self.instances, self.order = instances, problem.changing_order
        self.digits = None if noise is None else noise.digits
        """The latest noisy value in full, where float64 cannot hold it (see `rsh.comparison`)."""

    def begin(self, key: np.ndarray, number: int) -> None:
        self.rng.seed(key, number)
        if self.instances is not None:
            self.progress.set_optimum(self.sign * self.instances.load(self.problem, number + 1))
        if self.order is not None:
            self.order.change(self.rng)
        self.counter.begin()
        self.progress.begin()
        self.best_point.begin()
        if self.noise is not None:
            self.noise.begin(key, number)
        if self.observer is not None:
            self.observer.begin(self.sign * self.progress.trace.optimum())

    # The course of a run.

    def start(self, x: np.ndarray) -> None:
        """Make `x` an initial point."""
        if self.initial_ones is None:
            self.problem.space.randomize(x, self.rng)
        else:
            self.problem.space.randomize_with_ones(x, self.initial_ones, self.rng)  # type: ignore[attr-defined]

    def going(self) -> bool:
        """Whether another evaluation is wanted. Ask before each one."""
        return self.counter.has_more()

    def next_generation(self, individuals: "Individuals | None" = None) -> bool:
        """End a generation, which may be the initial one, and begin the next if the run goes on.

        The individuals are observed and, if values can change, evaluated again. Returns `going()`.
        """
        if self.observer is not None and individuals is not None:
            individuals.report(self)
        if not self.counter.has_more():
            return False
        self.counter.add_generations(1.0)
        if self.order is not None:
            self.order.change(self.rng)
        if (self.noise is None and self.order is None) or individuals is None:
            return True
        individuals.reevaluate(self)
        return self.counter.has_more()

    def count_idle_generations(self, generations: float) -> None:
        """Count generations of one evaluation each, within the budget, that change no observed quantity."""
        self.counter.add(generations)
        self.counter.add_generations(generations)
        if self.observer is not None:
            self.observer.repeat(generations)

    def abandon_generation(self) -> None:
        """Say that the run has ended in the middle of a generation, whose outcome is then not observed."""
        self.counter.add(1.0)

    def evaluations(self) -> float:
        return self.counter.evaluations()

    # Evaluations. Each of these methods counts one, and returns the fitness that the algorithm sees.

    def evaluate(self, x: np.ndarray) -> float:
        """The fitness of `x`."""
        fitness = self.count_point(x, self.problem.state(x))
        if self.noise is None:
            self.keep(x, fitness)
        return fitness

    def count_point(self, x: np.ndarray, state: Any) -> float:
        """The fitness of `x`, whose state is known.

        An algorithm that evaluates this way passes its best point to `keep` before it loses or returns it.
        """
        if self.noise is None:
            return self.count_fitness(self.sign * self.problem.value(state))
        self.counter.add(1.0)
        if self.noise.has_true_values:
            self._record(x, self.sign * self.problem.value(state))
        return self._measure(x, state)

    def count_offspring(self, x: np.ndarray, state: Any, flips: np.ndarray, count: int) -> float:
        """`count_point` for the bit string `x` with `flips[:count]` flipped. `x` stays as it is."""
        if self.noise is None:
            return self.count_fitness(self.sign * self.problem.value(state))
        is_needed = self.noise.reads_points or rarely(
            self._may_improve(self.sign * self.problem.value(state))
        )
        if is_needed:
            flip(x, flips, count)
        fitness = self.count_point(x, state)
        if is_needed:
            flip(x, flips, count)
        return fitness

    def count(self, state: Any) -> float:
        """`count_point` without the point, which some kinds of noise need."""
        if self.noise is None:
            return self.count_fitness(self.sign * self.problem.value(state))
        if self.noise.reads_points:
            raise ValueError(
                "this noise needs the point: call run.count_point(x, state), not run.count(state)"
            )
        self.counter.add(1.0)
        self.progress.record(self.counter, self.sign * self.problem.value(state))
        return self._measure(self.best_point.x, state)

    def count_fitness(self, fitness: float) -> float:
        """Count the evaluation of a point whose fitness is known, in a run without noise."""
        if self.noise is not None:
            raise ValueError("under noise no fitness is known beforehand: call run.evaluate(x)")
        self.counter.add(1.0)
        self.progress.record(self.counter, fitness)
        return fitness if self.order is None else 0.0

    def count_worse(self) -> float:
        """Count the evaluation of a point that is known to be worse than an earlier one.

        Its fitness stays unknown, so this returns NaN, which wins no comparison.
        """
        if self.noise is not None:
            raise ValueError("under noise no point is known to be worse: call run.evaluate(x)")
        self.counter.add(1.0)
        return math.nan

    def count_again(self, x: np.ndarray, state: Any) -> float:
        """Under noise or a new order, a new fitness for a point that has been evaluated before."""
        self.counter.add(1.0)
        return 0.0 if self.noise is None else self._measure(x, state)

    def _measure(self, x: np.ndarray, state: Any) -> float:
        """The noisy fitness. Its first sample is already counted."""
        noise: Any = self.noise
        fitness = self.sign * noise.measure(self.problem, x, state, self.counter)
        if not noise.has_true_values:
            self._record(x, fitness)
        elif rarely(fitness != fitness) and not self.counter.is_past_the_end():
            raise NotANumber
        return fitness

    def _record(self, x: np.ndarray, fitness: float) -> None:
        self.progress.record(self.counter, fitness)
        if rarely(self._may_be_best(fitness)):
            self.best_point.offer(self.problem, x, fitness)

    # The best point. Under noise no algorithm knows it, so there the run keeps it while it evaluates.

    def may_keep(self, fitness: float) -> bool:
        """Whether a point of this true fitness must be offered as the best point. Most need not be built."""
        return self._may_be_best(fitness) if self.noise is None else False

    def keep(self, x: np.ndarray, fitness: float) -> None:
        """Offer `x` as the run's best point."""
        if self.noise is not None or self.order is not None:
            if self.best_point.fitness[0] == self.progress.fitness():
                return
            # The run has not seen the best point yet. It may be this one, whatever `fitness` says.
            fitness = self.sign * self.problem.value(self.problem.state(x))
        if self._may_be_best(fitness):
            self.best_point.offer(self.problem, x, fitness)

    def _may_be_best(self, fitness: float) -> bool:
        return self._may_improve(fitness) and fitness == self.progress.fitness()

    def _may_improve(self, fitness: float) -> bool:
        """On a dynamic problem the finer order is only what algorithms see, and breaks no true ties."""
        kept = self.best_point.fitness[0]
        return may_be_better(self.problem, fitness, kept) if self.order is None else not fitness <= kept

    # Observations.

    @with_literals
    def observe(self, name: str, value: float) -> None:
        """Report a quantity between two generations. It is recorded if the run was asked to observe it."""
        if self.observer is not None:
            self.observer.observe(name, float(value), self.counter, self.progress.fitness())

    @with_literals
    def observes(self, name: str) -> bool:
        """Whether `observe` would record this quantity. Ask before you compute a costly one."""
        return False if self.observer is None else self.observer.observes(name)

    def true_fitness(self, state: Any, seen: float) -> float:
        """For observations and the best point. Without true values, the fitness that was seen stands in."""
        if self.noise is None:
            return seen if self.order is None else self.sign * self.problem.value(state)
        return self.sign * self.problem.value(state) if self.noise.has_true_values else seen
