"""What a run of a (1+1) or (1+λ) algorithm costs with each engine.

`steps` pays for every evaluation, `events` for every move. Both are counted by fitness levels: each step to a
better point takes one over its probability. The prices are in `rsh.events.prices`.
"""

import math
from typing import Any, NamedTuple

from rsh.description import AlgorithmDescription
from rsh.events import prices
from rsh.events.mutation_model import MutationModel
from rsh.events.stages import Stage, Stages, shape_of, slope_stages
from rsh.run_settings import initial_ones

SOON = 60e9
"""A run ends soon if it takes fewer nanoseconds than this."""

_LONGEST = 1e290
"""A mean time below this leaves room in float64 for the longest of any number of runs."""

_USUAL_BUDGET = 1e9
"""The evaluations that a run is taken to get if it is not sure to end, unless n is very large."""


class Costs(NamedTuple):
    """Nanoseconds of a typical run. Where runs never end, only their ratio matters."""

    events: float
    steps: float
    ends: bool
    """Whether every run reaches its target at a time that float64 can hold."""


class StagedRun:
    """A run that climbs through stages. A subclass says what `events` pays for a step."""

    def __init__(self, described: AlgorithmDescription, problem: Any) -> None:
        assert described.mutation is not None
        self.problem, self.n, self.lam = problem, problem.n, described.lam
        self.mutation = MutationModel(described.mutation, self.n)
        self.evaluation_price = _evaluation_price(described, self.mutation)
        ones, self.target = initial_ones(self.n, described.settings), described.settings.target
        self.first_zeros = None if ones is None else self.n - ones

    def step_price(self, stage: Stage, evaluations: float) -> float:
        """For one step that takes so many evaluations."""
        raise NotImplementedError

    def is_sure_to_end(self, stages: Stages) -> bool:
        """Whether bounds on the mean time and cost of passing all these stages are small enough."""
        time = cost = 0.0
        for stage, count in stages:
            # On a plateau the parent may also stand nearer to the goal, which is harder if many bits flip.
            farthest = self.mutation.step_lower_bound(stage.ahead, stage.gap)
            nearest = self.mutation.step_lower_bound(stage.ahead - stage.gap + 1, 1)
            evaluations = _wait(stage, min(farthest, nearest))
            if stage.tie:  # Only one offspring of a generation can take a step across a plateau.
                evaluations *= self.lam
            time, cost = time + count * evaluations, cost + count * self.step_price(stage, evaluations)
        return time < _LONGEST and cost < SOON

    def total(self, stages: Stages, per_run: float, ends: bool) -> Costs:
        """Unless runs are sure to end, only the stages within about the default budget count."""
        events, steps = prices.SET_UP + per_run, 0.0
        left = _LONGEST if ends else max(_USUAL_BUDGET, 100.0 * self.n)
        for stage, count in stages:
            evaluations = _wait(stage, self.mutation.step_probability(stage.ahead, stage.gap))
            # A generation of λ offspring makes about ln λ steps at most.
            evaluations = min(max(evaluations, self.lam / (1 + math.log(self.lam))), left)
            taken = min(count, left / evaluations)
            events += taken * self.step_price(stage, evaluations)
            steps += taken * (evaluations * self.evaluation_price + prices.IMPROVEMENT)
            if (left := left - count * evaluations) < 1:
                break
        return Costs(events, steps, ends)


class RunOnOnes(StagedRun):
    def __init__(self, described: AlgorithmDescription, problem: Any) -> None:
        super().__init__(described, problem)
        self.shape, self.accepts_ties = shape_of(problem), described.settings.ties != "parent"
        flips_most = self.mutation.mean_flips > max(self.n / 2, 1)
        self.has_far_ties = self.accepts_ties and flips_most and self.shape.has_ties
        """Then nearly every offspring may land on a distant number of ones that is as good."""
        self.climbs_quickly = (
            self.lam == 1 and self.mutation.kind != "shift" and problem.slope_end > self.n / 2
        )
        """Whether most moves are left to `rsh.events.slope`."""

    def costs(self) -> Costs:
        shape, n = self.shape, self.n
        if shape.is_too_rugged():
            return Costs(math.inf, math.inf, ends=False)
        if self.first_zeros is None:
            deviation = math.isqrt(n) // 2
            worst, usual = -math.inf, min(shape.fitness(n // 2 + d) for d in (-deviation, 0, deviation))
        else:
            worst = usual = shape.fitness(n - self.first_zeros)
        goal = shape.sign * (self.problem.optimum if self.target is None else self.target)
        ends = self.is_sure_to_end(shape.stages(worst, goal, self.accepts_ties))
        stages = shape.stages(usual, goal, self.accepts_ties)
        last = stages[-1][0].ahead if stages else 0
        return self.total(
            stages, prices.INDEXED_VALUE * n + prices.BEST_POINT_BIT * min(last, n - last), ends
        )

    def step_price(self, stage: Stage, evaluations: float) -> float:
        mutation, share = self.mutation, stage.ahead / self.n
        improvement = self._move_price(share, self.climbs_quickly and not stage.tie)
        if mutation.fixed_flips == self.n:
            return improvement  # A run has just two points, and the engine soon sees that it is stuck.
        if mutation.fixed_flips and mutation.fixed_flips % 2 == 0:
            # Half of the runs are stuck with the wrong parity. The rest take about as long as with one flip.
            evaluations = min(evaluations, _wait(stage, share)) / 2
        if self.has_far_ties:
            neutral = 1.0
        elif not stage.tie or 0 < mutation.fixed_flips < stage.gap:
            return improvement  # There are no neutral moves, or the engine soon sees that the run is stuck.
        else:
            neutral = min(2 * mutation.step_probability(stage.towards_tie, stage.tie), 1.0)
        # A tie among λ offspring is settled by drawing those before it.
        draws = min(self.lam - 1, 1 / max(neutral, 1e-300)) / 2
        neutral_move = self._move_price(max(share, 1 - share), is_quick=False) + prices.TIED_SIBLING * draws
        return improvement + evaluations * min(neutral, 1 / self.lam) * neutral_move

    def _move_price(self, share: float, is_quick: bool) -> float:
        """For a move towards the side that this share of the bits leads to."""
        mutation, flips = self.mutation, self.mutation.mean_flips
        if mutation.kind == "heavy_tailed":
            return prices.HEAVY_TAILED_MOVE
        if mutation.fixed_flips == 1 and is_quick:
            return prices.ONE_BIT_SLOPE_MOVE
        if mutation.fixed_flips:
            return prices.K_BIT_MOVE + prices.K_BIT_FLIP * min(flips, self.n - flips)
        if mutation.kind == "resampling":  # Its envelope is that of the mutation that it repeats.
            flips = self.n * mutation.parameter
        # These are the limits of `GeometricEnvelope`, in terms of the mean number of flips.
        if flips > 46 or max(flips * share, flips**2 * share * (1 - share)) > 1.4:
            return prices.TILTED_MOVE
        return prices.SLOPE_MOVE if is_quick else prices.GEOMETRIC_MOVE


class MonotoneRun(StagedRun):
    """Runs on all linear functions take about as long as on OneMax."""

    def costs(self, family: str) -> Costs:
        n = self.n
        # A target may lie beyond the optimum of some run's own instance.
        is_in_reach = self.target is None or not self.problem.instance_per_run
        ends = is_in_reach and self.is_sure_to_end(list(slope_stages(n, n)))
        zeros = (n + 1) // 2 if self.first_zeros is None else self.first_zeros
        stages = list(slope_stages(zeros, zeros - self._last_zeros(family)))
        return self.total(stages, prices.LISTED_ZERO * zeros, ends)

    def step_price(self, stage: Stage, evaluations: float) -> float:
        mutation = self.mutation
        proposals = evaluations * mutation.hit_upper_bound(stage.ahead)
        if mutation.kind == "heavy_tailed":  # The large mutations take most of the time, and all are built.
            further_flips = (mutation.mean_flips - 1) * evaluations
            return prices.HEAVY_TAILED_PROPOSAL * proposals + prices.FLIP * further_flips
        if mutation.fixed_flips == 1:
            return proposals * prices.ONE_BIT_PROPOSAL
        return proposals * (prices.PROPOSAL + prices.PROPOSED_FLIP * mutation.mean_flips)

    def _last_zeros(self, family: str) -> int:
        """About how many zeros are left at the target. The lightest bits go last."""
        n, target = self.n, self.target
        if target is None:
            return 0
        if family == "binval":
            return int((n - target) / max(2 * target, 1))
        optimum = n / 2 if self.problem.instance_per_run else self.problem.optimum
        return int(n * min(max(1.2 * (1 - target / optimum), 0.0), 1.0))


def leading_costs(described: AlgorithmDescription, problem: Any) -> Costs:
    """Every other level is visited, and improvements only become rarer from each to the next."""
    assert described.mutation is not None
    n, target, mutation = problem.n, described.settings.target, MutationModel(described.mutation, problem.n)
    levels = n if target is None else math.ceil(max(target, 0))
    if levels == 0:
        return Costs(prices.SET_UP, 0.0, ends=True)
    last, middle = mutation.prefix_probability(levels - 1), mutation.prefix_probability(levels // 2)
    evaluations = (levels / max(middle, 1 / _LONGEST) + 1 / max(last, 1 / _LONGEST)) / 2
    steps = evaluations * _evaluation_price(described, mutation)
    return Costs(prices.SET_UP + prices.LEADING_ONE * levels, steps, ends=levels < _LONGEST * last)


def _evaluation_price(described: AlgorithmDescription, mutation: MutationModel) -> float:
    is_plain = described.loop == "one_plus_one" and described.settings.ties == "offspring"
    if is_plain and mutation.has_rate and mutation.mean_flips <= 4:
        in_short_runs = min(prices.QUEUE_IN_SHORT_RUNS / mutation.n, prices.QUEUE_AT_MOST)
        return prices.QUEUED_EVALUATION + prices.QUEUED_FLIP * mutation.mean_flips + in_short_runs
    if mutation.fixed_flips == 1:
        price = prices.ONE_BIT_EVALUATION
    elif mutation.kind == "heavy_tailed":  # Most large mutations are known to fail, and skipped.
        price = prices.HEAVY_TAILED_EVALUATION + prices.FLIP * math.sqrt(mutation.mean_flips)
    else:
        price = prices.EVALUATION + prices.FLIP * mutation.mean_flips
    if described.loop == "one_plus_one":
        return price
    return price + (prices.POPULATION_WITH_ONE_BIT if mutation.fixed_flips == 1 else prices.POPULATION)


def _wait(stage: Stage, probability: float) -> float:
    """The mean number of evaluations for a step, or a number beyond all budgets."""
    return math.exp(min(stage.log_delay - math.log(probability), 690.0)) if probability > 0 else 1e300
