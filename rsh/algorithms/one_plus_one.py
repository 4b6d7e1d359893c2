"""The (1+1) loop on bit strings. With its mutation it is the (1+1) EA, RLS or one of their variants."""

from rsh.algorithms.base import Algorithm
from rsh.operators.individual import ElitistIndividual
from rsh.operators.mutant_queue import queue_for
from rsh.operators.mutation import Mutation, prepared
from rsh.problems.base import Problem
from rsh.run import Run


class OnePlusOne(Algorithm):
    def __init__(self, mutation: Mutation) -> None:
        self.mutation = mutation

    def prepare(self, problem: Problem) -> None:
        self.mutation = prepared(self.mutation, problem.n)
        # A subclass may have a loop of its own, which must see every generation.
        queue = queue_for(self.mutation, problem) if type(self) is OnePlusOne else None
        self.parent = ElitistIndividual(problem, queue)

    def search(self, run: Run) -> None:
        parent = self.parent
        parent.initialize(run)
        while run.next_generation(parent):
            mutant = parent.mutant(run, self.mutation)
            child = parent.evaluate(run, mutant)
            parent.accept_unless_worse(run, child)
        parent.keep(run)  # The last parent is stored as the run's best point.
