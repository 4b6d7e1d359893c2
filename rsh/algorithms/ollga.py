"""The (1+(λ,λ)) GA: strong mutation, then crossover with the parent to repair the best mutant."""

import math

from rsh.algorithms.base import Algorithm
from rsh.compiled.hints import rarely
from rsh.offspring import Offspring
from rsh.operators.distant_mutants import DistantMutants
from rsh.operators.individual import BestOffspring, Individual
from rsh.operators.mutation import Resampling, StandardBit
from rsh.operators.sampling import DiscreteSampler, PowerLaw, binomial
from rsh.problems.base import Problem
from rsh.rng import Rng
from rsh.run import Run
from rsh.spaces import require


class GeneralOLLGA(Algorithm):
    """Mutation rate λ/n and crossover bias 1/λ. A subclass says what λ is in each generation.

    With `counting="all"` a generation costs 2λ evaluations. With "practical" no copy of the parent is made,
    no copy of the best mutant is evaluated, and that mutant competes with the children.
    """

    stream_version = 1

    def __init__(self, counting: str, lam_max: float | str = "none") -> None:
        if counting not in ("all", "practical"):
            raise ValueError(f"counting must be all or practical, not {counting!r}")
        self.counting, self.is_practical = counting, counting == "practical"
        self.lam_max = math.inf if lam_max == "none" else float(lam_max)
        require(self.lam_max >= 1, "lam_max must be at least 1")

    def prepare(self, problem: Problem) -> None:
        self.n, self.cap = problem.n, float(min(self.lam_max, problem.n))
        self.parent, self.distant_mutants = Individual(problem), DistantMutants(problem)
        self.mutants, self.children = BestOffspring(problem), BestOffspring(problem, prefer_changed=True)

    def search(self, run: Run) -> None:
        parent = self.parent
        parent.initialize(run)
        lam = self.first_lam(run.rng)
        self.observe_parameters(run, lam)
        while run.next_generation(parent):
            size = int(lam) if self.is_practical else int(lam + 0.5)
            mutant = self.mutation_phase(run, size, self.strength(lam, run.rng))
            if not run.going():
                run.abandon_generation()  # Its outcome is observed only if a mutant has solved the run.
                self.observe_parameters(run, self.next_lam(lam, True, run.rng))
                return
            child = self.crossover_phase(run, size, mutant, self.crossover_bias(lam))
            lam = self.next_lam(lam, parent.is_worse_than(run, child), run.rng)
            parent.accept_unless_worse(run, child)
            self.observe_parameters(run, lam)

    def mutation_phase(self, run: Run, size: int, strength: int) -> Offspring:
        """The best of `size` mutants that each flip `strength` bits."""
        parent, mutants = self.parent, self.mutants
        if rarely(strength >= self.distant_mutants.least_distance):
            return self.distant_mutants.best_of(run, parent, size, strength)
        mutants.clear()
        for _ in range(size):
            if not run.going():
                break
            mutant = parent.k_bit_mutant(run, strength)
            mutants.add(run, parent, parent.evaluate(run, mutant))
        return mutants.best()

    def crossover_phase(self, run: Run, size: int, mutant: Offspring, bias: float) -> Offspring:
        """The best of `size` children of the parent and the mutant; if possible, not a copy of the parent."""
        parent, children = self.parent, self.children
        children.clear()
        if self.is_practical:
            children.add(run, parent, mutant)
        for _ in range(size):
            if self.is_practical:
                child = parent.changed_crossover(run, mutant, bias)
                if child.distance == mutant.distance:
                    continue
            else:
                child = parent.crossover(run, mutant, bias)
            if not run.going():
                run.abandon_generation()
                break
            children.add(run, parent, parent.evaluate(run, child))
        return children.best()

    def strength(self, lam: float, rng: Rng) -> int:
        """How many bits each mutant of a generation flips."""
        while True:
            strength = binomial(rng, self.n, lam / self.n)
            if strength > 0 or not self.is_practical:
                return strength

    def crossover_bias(self, lam: float) -> float:
        return 1.0 / lam

    def first_lam(self, rng: Rng) -> float:
        raise NotImplementedError

    def next_lam(self, lam: float, success: bool, rng: Rng) -> float:
        """λ for the next generation. `success` says whether this one found a strictly better child."""
        raise NotImplementedError

    def observe_parameters(self, run: Run, lam: float) -> None:
        run.observe("lam", lam)
        run.observe("rate", lam / self.n)


class OLLGA(GeneralOLLGA):
    """λ is fixed, and the mutation rate and the bias may be chosen freely."""

    def __init__(
        self, lam: int, mutation_rate: float | None = None, bias: float | None = None, counting: str = "all"
    ) -> None:
        super().__init__(counting)
        self.lam, self.mutation_rate, self.bias = lam, mutation_rate, float(1 / lam if bias is None else bias)
        require(0 < self.bias <= 1, f"bias = {self.bias:g} lies outside (0, 1]")

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        lam, n = self.lam, self.n
        rate = lam / n if self.mutation_rate is None else self.mutation_rate
        require(lam <= n or rate != lam / n, f"lam = {lam} exceeds n = {n}, so lam/n is no mutation rate")
        require(0 < rate <= 1, f"mutation_rate = {rate:g} lies outside (0, 1]")
        mutation = Resampling(rate) if self.is_practical else StandardBit(rate)
        self.strengths = DiscreteSampler(*mutation.law(n))

    def strength(self, lam: float, rng: Rng) -> int:
        return self.strengths.draw(rng)

    def crossover_bias(self, lam: float) -> float:
        return self.bias

    def first_lam(self, rng: Rng) -> float:
        return float(self.lam)

    def next_lam(self, lam: float, success: bool, rng: Rng) -> float:
        return lam

    def observe_parameters(self, run: Run, lam: float) -> None:
        """No parameter changes."""


class SelfAdjustingOLLGA(GeneralOLLGA):
    """λ starts at 1 and follows the one-fifth rule up to the cap. Only the number of offspring is rounded."""

    def __init__(self, factor: float = 1.5, counting: str = "all", lam_max: float | str = "none") -> None:
        require(factor >= 1, "factor must be at least 1")
        super().__init__(counting, lam_max)
        self.factor, self.growth = float(factor), factor**0.25

    def first_lam(self, rng: Rng) -> float:
        return 1.0

    def next_lam(self, lam: float, success: bool, rng: Rng) -> float:
        return max(lam / self.factor, 1.0) if success else min(lam * self.growth, self.cap)


class HeavyTailedOLLGA(GeneralOLLGA):
    """Each generation draws a whole λ, up to the cap, with weight λ^−β."""

    def __init__(self, beta: float = 2.5, counting: str = "all", lam_max: float | str = "none") -> None:
        require(beta >= 0, "beta must be at least 0")
        super().__init__(counting, lam_max)
        self.beta = float(beta)

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        self.lams = PowerLaw(int(self.cap), self.beta)

    def first_lam(self, rng: Rng) -> float:
        return float(self.lams.draw(rng))

    def next_lam(self, lam: float, success: bool, rng: Rng) -> float:
        return float(self.lams.draw(rng))
