"""Own components: an objective, a function of the number of ones, a mutation and an algorithm.

They are as the first release shipped them. Do not modernise.
"""

import math

from rsh.algorithms.base import Algorithm
from rsh.bits import flip, new_flips
from rsh.operators.mutation import Mutation, prepared


def longest_streak(x):
    """The length of the longest row of ones. `x` is an array of n zeros and ones."""
    longest = streak = 0
    for bit in x:
        streak = streak + 1 if bit else 0
        longest = max(longest, streak)
    return longest


def staircase(u, n, k):
    """Steps of width k, counted down from u = n ones."""
    return -math.ceil((n - u) / k)


class Segment(Mutation):
    """Flips up to `longest` neighbouring bits."""

    def __init__(self, longest):
        self.longest = longest

    def mutate(self, x, rng, flips):
        count = 1 + rng.below(min(self.longest, self.n))
        start = rng.below(self.n)
        for j in range(count):
            flips[j] = (start + j) % self.n
        return count


class Metropolis(Algorithm):
    """Accepts a loss of d with probability exp(−d / temperature)."""

    def __init__(self, mutation, temperature):
        self.mutation, self.temperature = mutation, temperature

    def prepare(self, problem):
        self.mutation = prepared(self.mutation, problem.n)
        self.x, self.flips = problem.space.new(), new_flips(problem.n)

    def search(self, run):
        x, flips, rng = self.x, self.flips, run.rng
        run.problem.space.randomize(x, rng)
        fitness = run.evaluate(x)
        while run.going():
            count = self.mutation.mutate(x, rng, flips)
            flip(x, flips, count)
            new = run.evaluate(x)
            if new >= fitness or rng.uniform() < math.exp((new - fitness) / self.temperature):
                fitness = new
            else:
                flip(x, flips, count)
