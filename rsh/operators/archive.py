"""The population of SEMO and GSEMO: one member for each vector that nothing has dominated so far."""

import math

from rsh.compiled.hints import rarely
from rsh.multiobjective_run import MultiObjectiveRun
from rsh.operators.pool import MAX_BYTES
from rsh.operators.vector_population import Child, VectorPopulation, bytes_needed, first_guess
from rsh.pareto.antichains import new_antichains
from rsh.pareto.distinct import OutOfRoom, slots_for
from rsh.pareto.vectors import dominates, weakly_dominates
from rsh.problems.multiobjective import MultiObjectiveProblem


class Archive(VectorPopulation):
    """It starts with one member, and has room for the front. If a run needs more, the runner reserves it.

    The member with the vector of slot s has row s − 1, so a child finds the one that it replaces at once.

    Members that are evaluated again under noise may come to dominate each other, and stay all the same. A
    child is then compared with each of them, which takes no longer than these evaluations did.
    """

    def __init__(self, problem: MultiObjectiveProblem) -> None:
        front = 0 if math.isnan(problem.optimum) else int(problem.optimum)
        size = bytes_needed(problem, front + 1)
        self.shortage = ""
        """Why it cannot hold the front. That is no error yet, since `engine=events` needs no strings."""
        if size > MAX_BYTES:
            self.shortage = (
                f"a population that holds the front's {front:,} vectors is too large for memory: "
                f"it needs {size / 2**30:.2f} GiB, and the limit is 1 GiB"
            )
        super().__init__(problem, 1, max(0 if self.shortage else front + 1, first_guess(problem)))

    def _allocate(self, problem: MultiObjectiveProblem, capacity: int) -> None:
        super()._allocate(problem, capacity)
        self.antichain = new_antichains(self.vectors, 1, with_volumes=False)

    def _rows_for(self, capacity: int) -> int:
        return slots_for(capacity)

    def reserve(self, problem: MultiObjectiveProblem, capacity: int) -> None:
        if capacity > self.capacity:
            self._allocate(problem, capacity)

    def dominates(self, run: MultiObjectiveRun, child: Child) -> bool:
        """Whether a member dominates the child."""
        if run.noise is not None and self.reevaluates:
            for row in self.members():  # noqa: SIM110 (numba has no generator expressions)
                if dominates(self.fitness(row), child.fitness):
                    return True
            return False
        if child.slot:
            return False
        return weakly_dominates(self.fitness(child.parent), child.fitness) or self.antichain.dominates(
            0, child.fitness
        )

    def insert(self, run: MultiObjectiveRun, child: Child) -> None:
        """Add a child that no member dominates, in place of all members that are nowhere better."""
        if run.noise is not None:
            if run.counter.is_past_the_end():
                return
            if self.reevaluates:
                self._insert_among_unordered(run, child)
                return
        elif child.distance == 0:
            return
        if rarely(not child.slot):
            self._insert_new_vector(run, child)
            return
        self._overwrite(run, child.slot - 1, child, True)

    def _insert_new_vector(self, run: MultiObjectiveRun, child: Child) -> None:
        self._require_room()
        new = self.vectors.slot_for(child.fitness)
        self.rows[self.size[0]], self.places[new - 1] = new - 1, self.size[0]
        self._add_child(run, child)
        for slot in self.antichain.dominated_by(0, child.fitness):
            self.antichain.remove(0, slot)
            self._remove(run, slot - 1)
        self.antichain.insert(0, new)
        run.end_selection()

    def _insert_among_unordered(self, run: MultiObjectiveRun, child: Child) -> None:
        self._require_room()
        self._add_child(run, child)
        # A removal moves only members that the loop has passed.
        for place in range(self.size[0] - 2, -1, -1):
            if weakly_dominates(child.fitness, self.fitness(self.rows[place])):
                self._remove(run, self.rows[place])
        run.end_selection()

    def _require_room(self) -> None:
        if self.size[0] == self.capacity:
            raise OutOfRoom

    def _clear_order(self) -> None:
        self.antichain.clear(0)

    def _add_to_order(self, row: int) -> None:
        """This sees the first member, and those that are evaluated again, which need no order."""
        if self.size[0] == 1:
            self.antichain.insert(0, self.slots[row])
