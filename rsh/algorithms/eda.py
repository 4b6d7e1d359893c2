"""Univariate estimation-of-distribution algorithms. The frequencies start at 1/2.

The samples from these frequencies are the initial generation.
"""

from rsh.algorithms.base import Algorithm
from rsh.operators.compact_frequencies import CompactFrequencies
from rsh.operators.frequencies import Frequencies
from rsh.operators.point import SamplePair
from rsh.operators.population import BestSamples
from rsh.problems.base import Problem
from rsh.run import Run


class CompactGA(Algorithm):
    """Samples two strings, and moves the frequencies by 1/μ towards the better one."""

    compares_parents = False
    stream_version = 1

    def __init__(self, mu: int) -> None:
        self.mu = mu

    def prepare(self, problem: Problem) -> None:
        self.model, self.pair = CompactFrequencies(problem.n, self.mu), SamplePair(problem)

    def search(self, run: Run) -> None:
        model, pair = self.model, self.pair
        model.reset(run.rng)
        while run.going():
            model.sample(pair.first.x, run.rng)
            pair.first.measure(run)
            if not run.going():
                return
            model.sample(pair.second.x, run.rng)
            pair.second.measure(run)
            winner, loser = pair.ranked(run)
            model.move(winner, loser)
            model.report(run)
            run.next_generation(pair)


class UMDA(Algorithm):
    """Samples λ strings, and takes the frequencies of the best μ."""

    compares_parents = False

    def __init__(self, mu: int, lam: int) -> None:
        self.mu, self.lam = mu, lam

    def prepare(self, problem: Problem) -> None:
        self.model, self.best = Frequencies(problem.n), BestSamples(problem, self.mu, self.lam)
        self.x = problem.space.new()

    def search(self, run: Run) -> None:
        model, best, x = self.model, self.best, self.x
        model.reset()
        while run.going():
            best.clear(run)
            for _ in range(self.lam):
                if not run.going():
                    return
                model.sample(x, run.rng)
                best.evaluate(run, x)
            model.estimate(best.genomes, best.rows)
            model.report(run)
            run.next_generation(best)
