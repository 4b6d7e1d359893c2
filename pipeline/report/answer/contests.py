"""Whether one of several rivals on the same task is significantly better than all the others.

The rival with the best cell wins if that cell beats every cell of every other rival. The runs themselves
single that cell out, so the correction counts every pair that could have been tested, together with all pairs
of the report's tables of comparisons. Where those tables have every such pair, the p-values are theirs.
"""

import functools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.analysis.compare import LEVEL, Comparison, Pair, comparisons
from pipeline.analysis.verdicts import holm
from pipeline.report.points import Point
from pipeline.report.study import Study


class Entrant(NamedTuple):
    rival: str
    """Its name in a sentence. A rival enters with a cell for each of its settings."""
    point: Point


@dataclass
class Contest:
    place: str
    """What sets it apart from the other contests of a finding: a setting's label, or a problem."""
    entrants: list[Entrant]
    left_out: list[Entrant]
    """Those whose budgets ended before any run of any entrant was solved. Nothing compares with them."""

    @functools.cached_property
    def by_runtime(self) -> bool:
        """Without a solved run, the best values decide."""
        return any(entrant.point.measured.solved for entrant in self.entrants)

    @functools.cached_property
    def leader(self) -> Entrant:
        return min(self.entrants, key=self._loss)

    @functools.cached_property
    def challengers(self) -> list[Entrant]:
        """The cells of the other rivals, the best first."""
        return sorted((each for each in self.entrants if each.rival != self.leader.rival), key=self._loss)

    def _loss(self, entrant: Entrant) -> float:
        return entrant.point.measured.ert if self.by_runtime else entrant.point.mean_loss


def unbeaten(study: Study, contests: list[Contest]) -> list[list[str]]:
    """For each contest, the leader and the rivals that it does not beat, in the order of its entrants."""
    tests = {frozenset((test.cell, test.rival_cell)): test for test in study.comparisons}
    further = {
        key: Pair(contest.leader.point.sample, other.point.sample, other.point.cell)
        for contest in contests
        for other in contest.challengers
        if (key := _key(contest.leader, other)) not in tests
    }
    tests |= zip(further, comparisons(list(further.values())), strict=True)
    untested = _untested_pairs(contests, list(tests.values()))
    by_runtime = _significant({key: test.p_value for key, test in tests.items()}, untested)
    by_value = _significant({key: test.best_p_value for key, test in tests.items()}, untested)

    def is_beaten(contest: Contest, other: Entrant) -> bool:
        key = _key(contest.leader, other)
        test = tests[key]
        is_significant = key in by_runtime and test.any_success if contest.by_runtime else key in by_value
        first_is_better = (test.effect if contest.by_runtime else test.best_effect) > 0.5
        return is_significant and first_is_better == (test.cell == contest.leader.point.sample.id)

    def rivals_left(contest: Contest) -> list[str]:
        left = {other.rival for other in contest.challengers if not is_beaten(contest, other)}
        rivals = dict.fromkeys(entrant.rival for entrant in contest.entrants)
        return [rival for rival in rivals if rival in left or rival == contest.leader.rival]

    return list(map(rivals_left, contests))


def _key(first: Entrant, second: Entrant) -> frozenset[int]:
    return frozenset((first.point.sample.id, second.point.sample.id))


def _untested_pairs(contests: list[Contest], tests: list[Comparison]) -> int:
    """The pairs of different rivals' cells that meet in a contest and have no test."""
    partners = defaultdict(list)
    for test in tests:
        partners[test.cell].append(test.rival_cell)
    untested = 0
    for contest in contests:
        rival_of = {entrant.point.sample.id: entrant.rival for entrant in contest.entrants}
        within_rivals = sum(math.comb(size, 2) for size in Counter(rival_of.values()).values())
        tested = sum(partner in rival_of for cell in rival_of for partner in partners[cell])
        untested += math.comb(len(rival_of), 2) - within_rivals - tested
    return untested


def _significant(p_values: dict[frozenset[int], float], untested: int) -> set[frozenset[int]]:
    """Each further test would raise Holm's adjusted p-value by at most the p-value itself."""
    raw = np.array(list(p_values.values()))
    return {key for key, p in zip(p_values, holm(raw) + untested * raw, strict=True) if p <= LEVEL}
