"""What a run of a (1+1) or (1+λ) algorithm costs with each engine.

`steps` pays for every evaluation, `events` for every move. Both are counted by fitness levels: each step to a
better point takes one over its probability. The prices are measured nanoseconds; only their ratios decide.
"""

import math
from typing import Any, NamedTuple

from rsh.description import AlgorithmDescription
from rsh.events.chances import Chances
from rsh.events.terrain import Stage, Stages, slope_stages, terrain_of

SOON = 60e9
"""A run ends soon if it takes fewer nanoseconds than this."""

_LONGEST = 1e290
"""A mean time below this leaves room in float64 for the longest of any number of runs."""

_SET_UP = 1000.0
"""What `events` spends on each of a hundred runs to set their cell up."""


class Costs(NamedTuple):
    """Nanoseconds of a typical run without a budget. Where runs never end, only their ratio matters."""

    events: float
    steps: float
    ends: bool
    """Whether every run reaches its target at a time that float64 can hold."""


class StagedCosts:
    """The costs of a run that goes through stages. A subclass says what `events` pays for one."""

    def __init__(self, described: AlgorithmDescription, problem: Any) -> None:
        assert described.mutation is not None
        self.problem, self.n, self.lam, self.settings = problem, problem.n, described.lam, described.settings
        self.chances = Chances(described.mutation, problem.n)
        self.evaluation = _evaluation_price(described, self.chances)
        start = described.settings.start
        self.first_zeros = None if start == "uniform" else self.n if start == "zeros" else int(start)

    def step(self, stage: Stage, evaluations: float) -> float:
        """What `events` pays for one step that takes so many evaluations."""
        raise NotImplementedError

    def is_sure_to_end(self, stages: Stages) -> bool:
        """Whether bounds on the mean time and cost of passing all these stages are small enough."""
        time = cost = 0.0
        for stage, count in stages:
            evaluations = _wait(stage, self.chances.at_least(stage.ahead, stage.gap))
            if stage.tie:  # Only one offspring of a generation can take a step across a plateau.
                evaluations *= self.lam
            time, cost = time + count * evaluations, cost + count * self.step(stage, evaluations)
        return time < _LONGEST and cost < SOON

    def total(self, stages: Stages, fixed: float, ends: bool) -> Costs:
        """Unless runs are sure to end, only the stages within the default budget count."""
        events, steps, left = _SET_UP + fixed, 0.0, _LONGEST if ends else max(1e9, 100.0 * self.n)
        for stage, count in stages:
            evaluations = _wait(stage, self.chances.roughly(stage.ahead, stage.gap))
            evaluations = min(max(evaluations, self.lam / (1 + math.log(self.lam))), left)
            taken = min(count, left / evaluations)
            events, steps = (
                events + taken * self.step(stage, evaluations),
                steps + taken * evaluations * self.evaluation,
            )
            if (left := left - count * evaluations) < 1:
                break
        return Costs(events, steps, ends)


class OnesCosts(StagedCosts):
    def costs(self) -> Costs:
        terrain, n, target = terrain_of(self.problem), self.n, self.settings.target
        if terrain.is_too_rugged():
            return Costs(math.inf, math.inf, ends=False)
        if self.first_zeros is None:
            deviation = math.isqrt(n) // 2
            worst, usual = -math.inf, min(terrain.fitness(n // 2 + d) for d in (-deviation, 0, deviation))
        else:
            worst = usual = terrain.fitness(n - self.first_zeros)
        goal, accepts_ties = (
            terrain.sign * (self.problem.optimum if target is None else target),
            self.settings.ties != "parent",
        )
        # Where most bits flip, nearly every offspring may land on a distant tie.
        self.has_far_ties = accepts_ties and self.chances.mean > max(n / 2, 1) and terrain.has_ties
        ends = self.is_sure_to_end(terrain.stages(worst, goal, accepts_ties))
        stages = terrain.stages(usual, goal, accepts_ties)
        best_point = 10.0 * min(stages[-1][0].ahead, n - stages[-1][0].ahead) if stages else 0.0
        return self.total(stages, best_point + 0.2 * n, ends)

    def step(self, stage: Stage, evaluations: float) -> float:
        chances, price = self.chances, self._move_price(stage)
        if self.has_far_ties:
            neutral = 1.0
        elif stage.tie and not (
            chances.fixed and stage.gap > chances.fixed
        ):  # Or else it is seen to be stuck.
            neutral = min(2 * chances.roughly(stage.towards_tie, stage.tie), 1.0)
        else:
            return price
        # A tie among λ offspring is settled by drawing those before it.
        draws = min(self.lam - 1, 1 / max(neutral, 1e-300)) / 2
        return price + evaluations * min(neutral, 1 / self.lam) * (max(price, 40.0) + 50.0 * draws)

    def _move_price(self, stage: Stage) -> float:
        chances, share = self.chances, stage.ahead / self.n
        if chances.kind == "heavy_tailed":
            price = 2000.0
        elif chances.fixed:
            price = 20.0 if chances.fixed == 1 else 40.0 + 8.0 * min(chances.fixed, self.n - chances.fixed)
        elif chances.mean > 46 or max(chances.mean * share, chances.mean**2 * share * (1 - share)) > 1.4:
            price = 1000.0  # The envelope is a tilted one.
        else:
            price = 30.0 * chances.mean + 15.0 * (chances.kind == "shift")
        return max(price, 20.0) * (1 if self.lam == 1 else 2)


class MonotoneCosts(StagedCosts):
    """Runs on all linear functions take about as long as on OneMax."""

    def costs(self, family: str) -> Costs:
        n, target, chances = self.n, self.settings.target, self.chances
        self.proposal = 12.0 if chances.fixed == 1 else 32.0 + 4.0 * chances.mean
        if chances.kind == "heavy_tailed":
            self.proposal = 100.0
        # A target may lie beyond the optimum of some run's own instance.
        is_in_reach = target is None or not self.problem.instance_per_run
        ends = is_in_reach and self.is_sure_to_end(list(slope_stages(n, n)))
        zeros = (n + 1) // 2 if self.first_zeros is None else self.first_zeros
        return self.total(list(slope_stages(zeros, zeros - self._last_zeros(family))), 1.5 * zeros, ends)

    def _last_zeros(self, family: str) -> int:
        """About how many zeros are left at the target. The lightest bits go last."""
        n, target = self.n, self.settings.target
        if target is None:
            return 0
        if family == "binval":
            return int((n - target) / max(target, 1))
        optimum = n / 2 if self.problem.instance_per_run else self.problem.optimum
        return int(n * min(max(1.5 * (1 - target / optimum), 0.0), 1.0))

    def step(self, stage: Stage, evaluations: float) -> float:
        return evaluations * self.chances.of_hitting(stage.ahead) * self.proposal


def leading_costs(described: AlgorithmDescription, problem: Any) -> Costs:
    """Every other level is visited, and improvements only become rarer from each to the next."""
    assert described.mutation is not None
    n, target, chances = problem.n, described.settings.target, Chances(described.mutation, problem.n)
    levels = n if target is None else math.ceil(max(target, 0))
    if levels == 0:
        return Costs(_SET_UP, 0.0, ends=True)
    last, middle = chances.of_extending_prefix(levels - 1), chances.of_extending_prefix(levels // 2)
    evaluations = (levels / 2 + 1 / (1 + levels)) / max(middle, 1e-300) + 1 / max(last, 1e-300)
    steps = min(evaluations, _LONGEST) * _evaluation_price(described, chances)
    return Costs(_SET_UP + 8.0 * levels, steps, ends=levels < _LONGEST * last)


def _evaluation_price(described: AlgorithmDescription, chances: Chances) -> float:
    if chances.fixed == 1:
        price = 3.0
    elif chances.kind == "heavy_tailed":
        price = 12.0 + 3.0 * min(chances.mean, 4.0)  # Most larger mutations are known to fail, and skipped.
    else:
        price = 6.0 + 3.0 * chances.mean
    return price if described.loop == "one_plus_one" else price + 10.0


def _wait(stage: Stage, probability: float) -> float:
    """The mean number of evaluations for a step, or a number beyond all budgets."""
    return math.exp(min(stage.log_delay - math.log(probability), 690.0)) if probability > 0 else 1e300
