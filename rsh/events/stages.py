"""The slopes, plateaus and local optima of a function of the number of ones, as stages on the way up."""

import functools
import itertools
import math
import weakref
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rsh.fitness import fitness_sign
from rsh.problems.unitation import Unitation

_MOST_BREAKPOINTS = 100_000
"""A table that changes its trend more often is not analysed."""


class Stage(NamedTuple):
    """A step to a better point: `gap` more of the `ahead` bits must flip than of the others."""

    ahead: int
    gap: int = 1
    log_delay: int = 0
    """The step takes e to this power times as long, since the parent wanders off on a plateau."""
    tie: int = 0
    """The distance to another number of ones with the same fitness, or 0 if there is none."""
    towards_tie: int = 0
    """The number of bits that lead there."""


Stages = list[tuple[Stage, int]]
"""In the order of fitness, each with the number of such steps."""


def slope_stages(ahead: int, steps: int) -> Iterator[tuple[Stage, int]]:
    """That many single steps, of which the first has `ahead` bits to choose from and each next one less."""
    end = ahead - steps
    while ahead > end:
        count = ahead - max(ahead // 6, end)
        harmonic_mean = count / math.log((ahead + 0.5) / (ahead - count + 0.5))
        yield Stage(_coarse(round(harmonic_mean))), count
        ahead -= count


class TableShape:
    """Reads a table of values once. Later work depends on how often its trend changes, and not on n."""

    def __init__(self, problem: Unitation) -> None:
        self.n, self.table, self.sign = problem.n, problem.table, fitness_sign(problem.maximize)
        self._stages: dict[tuple[float, float, bool], Stages] = {}

    def fitness(self, u: int) -> float:
        return self.sign * self.table.item(u)

    @functools.cached_property
    def first_without_value(self) -> int | None:
        return int(np.isnan(self.table).argmax()) if math.isnan(self.table.min()) else None

    @functools.cached_property
    def has_ties(self) -> bool:
        return len(np.unique(self.table)) <= self.n

    def is_too_rugged(self) -> bool:
        return len(self._breakpoints) > _MOST_BREAKPOINTS

    def stages(self, start: float, goal: float, accepts_ties: bool) -> Stages:
        """The steps from all numbers of ones with a fitness of at least `start` and below `goal`."""
        if (key := (start, goal, accepts_ties)) not in self._stages:
            # A plateau comes before the step that leads off its edge.
            found = [*self._plateaus(start, goal, accepts_ties), *self._slopes(start, goal)]
            counts: Counter[Stage] = Counter()
            for _, stage, count in sorted(found, key=lambda each: each[0]):
                counts[stage] += count
            self._stages[key] = list(counts.items())
        return self._stages[key]

    @functools.cached_property
    def _breakpoints(self) -> list[int]:
        """From each to the next, the table only rises, only falls, or is constant."""
        later, earlier = self.table[1:], self.table[:-1]
        trend = (later > earlier).view(np.int8) - (later < earlier).view(np.int8)
        return [0, *(np.flatnonzero(trend[1:] != trend[:-1])[:_MOST_BREAKPOINTS] + 1).tolist(), self.n]

    def _slopes(self, start: float, goal: float) -> Iterator[tuple[float, Stage, int]]:
        for left, right in itertools.pairwise(self._breakpoints):
            if self.fitness(left) == self.fitness(right):
                continue
            rises = self.fitness(left) < self.fitness(right)
            path = range(left, right) if rises else range(right, left, -1)
            path = path[
                bisect_left(path, start, key=self.fitness) : bisect_left(path, goal, key=self.fitness)
            ]
            for stage, count in slope_stages(self.n - path.start if rises else path.start, len(path)):
                yield self.fitness(path.start), stage, count
                path = path[count:]

    def _plateaus(self, start: float, goal: float, accepts_ties: bool) -> Iterator[tuple[float, Stage, int]]:
        """The way off each plateau and local optimum."""
        plateaus = sorted(each for each in self._find_plateaus() if start <= each[0] < goal)
        if not plateaus:
            return
        below, above = self._next_better(self._breakpoints[::-1]), self._next_better(self._breakpoints)
        for i, (level, low, high) in enumerate(plateaus):
            # By symmetry, the way down is the way up for the number of zeros.
            ways = [(low, high, above[high])] if high in above else []
            ways += [(self.n - high, self.n - low, self.n - below[low])] if low in below else []
            stage = min((self._way_up(*way, accepts_ties) for way in ways), key=self._difficulty)
            if accepts_ties:
                equals = [
                    end for other in plateaus[max(i - 1, 0) : i + 2] if other[0] == level for end in other[1:]
                ]
                stage = stage._replace(**self._nearest_tie(low, high, equals))
            yield level, stage, 1

    def _find_plateaus(self) -> Iterator[tuple[float, int, int]]:
        """The fitness and the two ends of each plateau and each local optimum."""
        for left, right in itertools.pairwise(self._breakpoints):
            if self.fitness(left) == self.fitness(right):
                yield self.fitness(left), left, right
        for u in self._breakpoints:
            if all(self.fitness(v) < self.fitness(u) for v in (u - 1, u + 1) if 0 <= v <= self.n):
                yield self.fitness(u), u, u

    def _next_better(self, breakpoints: Sequence[int]) -> dict[int, int]:
        """For each breakpoint that has one, the first better number of ones in the direction of the list."""
        better, waiting = {}, [breakpoints[0]]
        for before, point in itertools.pairwise(breakpoints):
            path = range(before, point + 1) if before < point else range(before, point - 1, -1)
            while waiting and (level := self.fitness(waiting[-1])) < self.fitness(point):
                better[waiting.pop()] = path[bisect_right(path, level, key=self.fitness)]
            waiting.append(point)
        return better

    def _way_up(self, low: int, high: int, better: int, accepts_ties: bool) -> Stage:
        """A parent that accepts ties is at each number of ones in proportion to the strings that have it."""
        n, first = self.n, high if accepts_ties else low
        ahead, gap = max(_coarse(n - first), better - first), better - first
        if first == low:
            return Stage(ahead, gap)
        usual, width = min(max(n // 2, low), high), high - low
        # The strings around u are about this many times as numerous as those with just u ones.
        around_usual, around_edge = (
            min(width + 1, 1.3 * math.sqrt(n), n / (abs(n - 2 * u) + 1) + 1) for u in (usual, high)
        )
        rarity = log_binomial(n, usual) - log_binomial(n, high) + math.log(around_usual)
        return Stage(ahead, gap, round(math.log(around_edge) + np.logaddexp(rarity, math.log(width))))

    def _difficulty(self, stage: Stage) -> tuple[bool, float]:
        return stage.gap > 1, stage.log_delay + stage.gap * math.log(self.n)

    def _nearest_tie(self, low: int, high: int, equals: list[int]) -> dict[str, int]:
        """Neutral moves to and fro are equally frequent, so the improbable ones, outwards, tell how many."""
        n, usual = self.n, min(max(self.n // 2, low), high)
        if low < high:
            return {"tie": 1, "towards_tie": _coarse(max(min(usual, n - usual), 1))}
        if not (others := [v for v in equals if v != low]):
            return {}
        v = min(others, key=lambda v: abs(v - low))
        inner, outer = sorted((low, v), key=lambda u: abs(2 * u - n))
        return {
            "tie": abs(v - low),
            "towards_tie": max(_coarse(inner if outer < inner else n - inner), abs(v - low)),
        }


_shapes: weakref.WeakKeyDictionary[Unitation, TableShape] = weakref.WeakKeyDictionary()


def shape_of(problem: Unitation) -> TableShape:
    """The cells of a sweep that have the same problem share it."""
    if problem not in _shapes or _shapes[problem].table is not problem.table:
        _shapes[problem] = TableShape(problem)
    return _shapes[problem]


def log_binomial(n: int, k: int) -> float:
    if k == 1 <= n:
        return math.log(n)
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) if 0 <= k <= n else -math.inf


def _coarse(count: int) -> int:
    """Rounded down to four binary digits, so that a table with many breakpoints has few different stages."""
    dropped = max(count.bit_length() - 4, 0)
    return count >> dropped << dropped
