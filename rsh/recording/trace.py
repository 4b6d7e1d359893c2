"""The improvements of consecutive runs, one run after the other in a pair of arrays."""

import numpy as np

from rsh.compiled.jit import Part, inline, outline
from rsh.recording.grids import BUDGETS, COMPLETE, GAPS, level_step

NONE, COMPACT, FULL = range(3)
WINDOW = 8192
"""A compact trace is thinned whenever it reaches this length, which is well above what thinning leaves."""

# The entries of `cursor`: where the current run's trace begins and ends, how many improvements the run has
# made, and how many of them found no room.
_BEGIN, _END, _SEEN, _LOST = range(4)
_OPTIMUM, _TARGET = range(2)
inline(level_step)


class Trace(Part):
    """Values are fitness: larger is better. `optimum` and `target` are NaN where unknown."""

    def __init__(self, level: int, capacity: int, optimum: float, target: float) -> None:
        self.level, self.goals = level, np.array([optimum, target], float)
        self.times, self.values = np.empty(capacity), np.empty(capacity)
        self.cursor = np.zeros(4, np.int64)

    def optimum(self) -> float:
        return self.goals[_OPTIMUM]

    def set_goals(self, optimum: float, target: float) -> None:
        self.goals[_OPTIMUM], self.goals[_TARGET] = optimum, target

    def has_room(self) -> bool:
        return self.level == NONE or self.cursor[_END] + WINDOW <= self.times.size

    def overflowed(self) -> bool:
        return self.cursor[_LOST] > 0

    def improvements(self) -> int:
        """How many the current run has made, kept or not."""
        return self.cursor[_SEEN]

    def begin(self) -> None:
        self.cursor[_BEGIN] = self.cursor[_END]
        self.cursor[_SEEN] = self.cursor[_LOST] = 0

    def add(self, time: float, value: float) -> None:
        self.cursor[_SEEN] += 1
        if self.level == NONE:
            return
        if self.level == COMPACT and self.cursor[_END] - self.cursor[_BEGIN] == WINDOW:
            self._compact()
        end = self.cursor[_END]
        if end == self.times.size:
            self.cursor[_LOST] += 1
        else:
            self.times[end], self.values[end] = time, value
            self.cursor[_END] = end + 1

    def end(self) -> int:
        """Close the current run, and return the length of its trace."""
        if self.level == COMPACT and self.cursor[_SEEN] > COMPLETE:
            self._compact()
        return self.cursor[_END] - self.cursor[_BEGIN]

    def _compact(self) -> None:
        begin, end = self.cursor[_BEGIN], self.cursor[_END]
        self.cursor[_END] = _thin(self.times, self.values, begin, end, self.optimum(), self.goals[_TARGET])


@outline
def _thin(times: np.ndarray, values: np.ndarray, begin: int, end: int, optimum: float, target: float) -> int:
    """Keep, in place, the improvements that a budget or target of the grids needs. Returns the new end.

    Thinning a thinned trace with later improvements appended gives the same as thinning once.
    """
    first = begin + (values[begin] == -np.inf)
    last = end - 1 - (values[end - 1] == np.inf)
    step = level_step(values[first], values[last])
    kept, budget, gap, level, solved = begin, 0, 0, -np.inf, False
    next_goal = -np.inf
    for i in range(begin, end):
        time, value = times[i], values[i]
        if first < i < last and value < next_goal and times[i + 1] <= BUDGETS[budget]:
            continue  # Nearly all end here: they reach no goal, and are not the last within a budget.
        while BUDGETS[budget] < time:
            budget += 1
        needed = i <= first or i >= last or times[i + 1] > BUDGETS[budget]
        if value >= level:
            level, needed = (np.floor(value / step) + 1) * step, True
        while gap < GAPS.size and value >= optimum - GAPS[gap]:
            gap, needed = gap + 1, True
        if value >= target and not solved:
            solved = needed = True
        times[kept], values[kept] = time, value
        kept += needed
        next_goal = level
        if gap < GAPS.size and optimum - GAPS[gap] < next_goal:
            next_goal = optimum - GAPS[gap]
        if not solved and target < next_goal:
            next_goal = target
    return kept
