"""Which settings of a run an algorithm can honour. No run may bear a setting that it ignores.

An algorithm gets the settings through its parts and through the run. So this looks at the parts that it
holds, and at the names that its loop uses.
"""

import math
from typing import Any

from rsh.algorithms.reach import names_in_loop, reached, uses_current_fitness
from rsh.compiled import parts
from rsh.fitness import fitness_sign
from rsh.noise import needs_noise_part, reads_points
from rsh.operators.individual import BestOffspring
from rsh.operators.individuals import Adaptable, Individuals
from rsh.operators.mutation import HeavyTailed
from rsh.operators.point import Parent, SingleParent, UnmarkedGenerations
from rsh.operators.population import Population
from rsh.operators.selection import Plus
from rsh.operators.vector_population import VectorPopulation
from rsh.problems.base import Problem
from rsh.problems.dynamic import DynamicBinVal
from rsh.problems.leading import BinVal
from rsh.problems.multiobjective import MultiObjectiveProblem
from rsh.run_settings import RunSettings
from rsh.spaces import Bits, NotApplicable, require

_COMPARISONS = {
    "accept_unless_worse",
    "is_worse_than",
    "is_better_than",
    "is_no_better_than",
    "loss_of",
    "fitness",
}
_SHORTCUTS = {"flips_worsen", "swap_worsens", "count_worse", "count_fitness"}
_COUNTING = {"run.count", "run.count_point", "run.count_offspring", "count_worse", "count_fitness"}
_FINER_ORDER = {"finer", "finer_than_offspring", "replaces_parent", "is_better"}
_READING_FITNESS = {"fitness", "loss_of", *_SHORTCUTS, *_FINER_ORDER}
_READING_FITNESS |= {f"run.{name}" for name in ("evaluate", "count", "count_point", "count_offspring")}


class CannotReevaluate(NotApplicable):
    """The algorithm could run under this noise with `reevaluate=never`."""


def check_problem(problem: Problem, settings: RunSettings) -> None:
    """Raise `NotApplicable` if the settings make no sense on this problem."""
    start, noise, level, target = settings.start, settings.noise, settings.noise_level, settings.target
    on_bits, space = isinstance(problem.space, Bits), problem.space.name
    if start != "uniform":
        require(on_bits, f"start={start} needs bit strings, not {space}")
        require(start == "zeros" or 0 <= int(start) <= problem.n, f"start = {start} exceeds n = {problem.n}")
    if noise == "gaussian":
        require(0 <= level < math.inf, f"noise_level = {level:g} is no standard deviation")
    elif noise != "none":
        require(on_bits, f"noise={noise} needs bit strings, not {space}")
        require(0 <= level <= 1, f"noise_level = {level:g} lies outside [0, 1]")
    if needs_noise_part(problem, settings):
        require(settings.samples >= 1, "samples must be at least 1")
        require(
            not problem.has_finer_order() or type(problem) in (BinVal, DynamicBinVal),
            "the problem ranks points by more than their values, and noise changes only these",
        )
    if target is not None:
        require(problem.has_true_values, "without true_objective no run is known to have reached a target")
        if isinstance(problem, MultiObjectiveProblem):
            require(target > 0, f"target = {target:.15g} is no positive number of vectors or hypervolume")
        optimum = problem.common_optimum()
        is_beyond = fitness_sign(problem.maximize) * (target - optimum) > 0
        require(not is_beyond, f"target = {target:.15g} lies beyond the optimum, {optimum:.15g}")


class Structure:
    """How a prepared algorithm is written: the parts that it holds, and the names that its loop uses."""

    def __init__(self, algorithm: Any) -> None:
        self.algorithm, self.parts = algorithm, parts.walk([algorithm])
        self.functions = reached(algorithm, self.parts)
        self.names = names_in_loop(self.functions)
        self.parents = [part for part in self.parts if isinstance(part, SingleParent | Population)]

    def marks_generations(self) -> bool:
        return self._marks_them_itself() or self._shows_them_by_its_parts()

    def adapt(self, problem: Problem, settings: RunSettings) -> None:
        """Pass the settings on to the parts, or raise `NotApplicable`."""
        self._check(problem, settings)
        for part in self.parts:
            if isinstance(part, Adaptable):
                part.adapt_to_settings(problem, settings)
            elif isinstance(part, HeavyTailed):
                part.skips_hopeless = not needs_noise_part(problem, settings)
            if isinstance(part, SingleParent | Population | VectorPopulation):
                part.reevaluates &= self._compares_parents()
        if not self._marks_them_itself() and self._shows_them_by_its_parts():
            self.parents[0].generations = UnmarkedGenerations(not self._holds(BestOffspring))

    def _check(self, problem: Problem, settings: RunSettings) -> None:
        if settings.start != "uniform":
            has_individuals = self.parents or self._holds(VectorPopulation)
            require(
                "run.start" in self.names or (has_individuals and "initialize" in self.names),
                f"start={settings.start} needs initial points that come from initialize(run) or run.start(x)",
            )
        if settings.ties != "offspring":
            require(
                self._has_plus_selection(),
                f"ties={settings.ties} needs plus selection: accept_unless_worse, or a Population with Plus",
            )
        if problem.is_simulation and (counting := self.names & _COUNTING):
            raise NotApplicable(
                f"the algorithm calls {min(counting)}, but with constraints or named variables it must "
                "evaluate by run.evaluate, run.outcome or the parts for whole points"
            )
        is_dynamic = problem.changing_order is not None
        if is_dynamic:
            self._check_dynamic()
        if needs_noise_part(problem, settings):
            self._check_noise(problem, settings)
        is_reevaluated = settings.reevaluate == "always" and (
            is_dynamic or needs_noise_part(problem, settings)
        )
        if is_reevaluated and self._compares_parents() and not self._shows_its_parents():
            raise CannotReevaluate(
                "the algorithm has no parents that the run could evaluate again; set reevaluate=never, "
                "or pass its parents to run.next_generation"
            )

    def _check_dynamic(self) -> None:
        uses = self.names & _READING_FITNESS
        if self._holds(Population) and "evaluate(result)" in self.names:
            uses |= {"the result of evaluate"}
        if uses:
            raise NotApplicable(
                f"the algorithm uses {min(uses)}, but a dynamic problem has no fitness that a number could "
                "hold; compare by is_worse_than, accept_unless_worse, BestOffspring or a Population"
            )
        require(
            self.marks_generations(),
            "a dynamic problem changes with each generation, so the algorithm must call run.next_generation",
        )

    def _check_noise(self, problem: Problem, settings: RunSettings) -> None:
        shortcuts = self.names & _SHORTCUTS
        if "attempt" in self.names:  # Such a loop needs `count_fitness` for hopeless mutants, and gets none.
            shortcuts -= {"count_fitness"}
        if shortcuts:
            raise NotApplicable(f"the algorithm calls {min(shortcuts)}, which does not hold under noise")
        if problem.has_finer_order() and (comparisons := self.names & _FINER_ORDER):
            raise NotApplicable(f"the algorithm calls {min(comparisons)}, which would see through the noise")
        require(
            "run.count" not in self.names or not reads_points(problem, settings),
            "this noise needs the point, but the algorithm calls run.count, not run.count_point",
        )
        require(
            not (self.algorithm.model_based and settings.noise in ("one_bit", "bitwise")),
            "a model-based algorithm takes only Gaussian noise",
        )

    def _holds(self, kind: type) -> bool:
        return any(isinstance(part, kind) for part in self.parts)

    def _has_plus_selection(self) -> bool:
        return any(
            part.survival_class is Plus and "select_survivors" in self.names
            if isinstance(part, Population)
            else "accept_unless_worse" in self.names
            for part in self.parents
        )

    def _compares_parents(self) -> bool:
        if self.algorithm.model_based or not self.algorithm.compares_parents:
            return False
        has_only_single_parents = self._holds(SingleParent) and not self._holds(Population)
        return not has_only_single_parents or bool(self.names & _COMPARISONS)

    def _shows_its_parents(self) -> bool:
        if self._marks_them_itself():
            can_reevaluate = any(
                isinstance(part, Individuals) and type(part).reevaluate is not Individuals.reevaluate
                for part in self.parts
            )
            return can_reevaluate and "next_generation(individuals)" in self.names
        return self._shows_them_by_its_parts() and self._notices_reevaluation()

    def _notices_reevaluation(self) -> bool:
        """A loop that compares with its own copy of the parent's fitness would ignore the new value."""
        selects_by_parts = self._holds(Population) or bool(self.names & (_COMPARISONS - {"fitness"}))
        return selects_by_parts or uses_current_fitness(self.functions)

    def _marks_them_itself(self) -> bool:
        return bool(self.names & {"next_generation", "add_generations"})

    def _shows_them_by_its_parts(self) -> bool:
        """Whether the loop's calls to its one parent or population tell where generations end."""
        if len(self.parents) != 1 or isinstance(self.parents[0], Parent):
            return False
        if isinstance(self.parents[0], Population):
            return "select_survivors" in self.names
        # A loop that collects offspring and compares the best by hand might end a generation without a call.
        return self.names >= {"initialize", "evaluate"} and (
            not self._holds(BestOffspring)
            or "accept_unless_worse" in self.names
            or not self._compares_parents()
        )
