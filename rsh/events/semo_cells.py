"""Which cells of SEMO `engine=events` covers, and what their runs cost with each engine."""

import math
from typing import Any

from rsh.description import AlgorithmDescription, MutationDescription
from rsh.events import prices
from rsh.events.costs import Costs
from rsh.events.offspring import offspring_law
from rsh.events.semo import SEMOEvents
from rsh.identify import describe_as_built

_LOG_LONGEST = 650.0
"""A mean time below e^650, about 10^282, leaves room for the longest of any number of runs."""


def objection(problem: Any) -> str:
    function = describe_as_built(problem)
    if function.family in ("oneminmax", "ojzj") and function.objectives == 2:
        return ""
    return "covers SEMO and GSEMO only on OneMinMax and OneJumpZeroJump with two objectives"


def build(described: AlgorithmDescription, problem: Any) -> SEMOEvents:
    assert described.mutation is not None
    return SEMOEvents(problem, _gap(problem), offspring_law(described.mutation, problem.n))


def costs(described: AlgorithmDescription, problem: Any) -> Costs:
    mutation, n, gap, target = described.mutation, problem.n, _gap(problem), described.settings.target
    assert mutation is not None
    wanted = math.ceil(problem.optimum if target is None else target)
    jump = gap if wanted > n - 2 * gap + 1 else 1  # This many bits must flip for the last vector.
    events = prices.SEMO_NUMBER * n + wanted * _move_price(mutation, n)
    is_one_bit = mutation.kind == "k_bit" and mutation.parameter == 1
    if is_one_bit and jump == 1:
        return Costs(events, _with_steps(n, wanted, _semo_evaluations(n, wanted), flips=1.0), ends=True)
    if mutation.kind == "k_bit" or (mutation.has_rate and mutation.parameter == 1):
        return Costs(events, math.inf, ends=False)  # A fixed number of flips may leave a run stuck.
    rate = mutation.parameter if mutation.has_rate else 1 / n
    evaluations = _semo_evaluations(n, wanted) * _slowdown(n, rate, wanted, jump)
    if mutation.kind in ("standard", "heavy_tailed"):  # These waste the offspring in which no bit flips.
        evaluations /= -math.expm1(-n * rate)
    flips = n * rate if mutation.has_rate else math.sqrt(n)
    ends = _log_longest_wait(mutation, n, gap) + 2 * math.log(n + 1) < _LOG_LONGEST
    return Costs(events, _with_steps(n, wanted, evaluations, flips), ends)


def _gap(problem: Any) -> int:
    """OneMinMax is OneJumpZeroJump with k = 1, up to a constant."""
    return max(describe_as_built(problem).k, 1)


def _move_price(mutation: MutationDescription, n: int) -> float:
    """Chernoff's bound, which high rates and heavy tails need, is the costly envelope."""
    if mutation.has_rate:
        return prices.SEMO_GEOMETRIC_MOVE if n * mutation.parameter <= 1.5 else prices.SEMO_TILTED_MOVE
    return prices.SEMO_HEAVY_TAILED_MOVE if mutation.kind == "heavy_tailed" else prices.SEMO_K_BIT_MOVE


def _with_steps(n: int, members: int, evaluations: float, flips: float) -> float:
    """The nanoseconds that `engine=steps` takes."""
    per_run = prices.SEMO_RUN + prices.SEMO_RUN_PER_BIT * n + prices.SEMO_MEMBER * members
    return per_run + evaluations * (prices.SEMO_EVALUATION + prices.SEMO_FLIP * flips)


def _semo_evaluations(n: int, wanted: int) -> float:
    """About the sum of s n / (n + 1 − s) over s < `wanted`, which is what SEMO takes on OneMinMax."""
    return 1.0 + n * ((n + 1) * math.log((n + 0.5) / (n + 1.5 - wanted)) - (wanted - 1))


def _slowdown(n: int, rate: float, wanted: int, jump: int) -> float:
    """Roughly how much longer it takes if bits flip at this rate.

    The outermost numbers must be reached against the pull towards n/2, but from several members. At the
    very ends that pull is the probability that no other bit flips.
    """
    rare = min(rate, 1 - rate)
    odds, spread = rare / (1 - rare), 1.0 if jump > 1 else (wanted - 1) / n
    pull = -n * math.log1p(-rare) * (1 - math.sqrt(1 - spread**2))
    exponent = pull - (jump - 1) * math.log(odds)
    return math.exp(min(exponent, _LOG_LONGEST)) / (1 + odds * wanted)


def _log_longest_wait(mutation: MutationDescription, n: int, gap: int) -> float:
    """A bound on the log of the mean number of mutants that it takes to flip just 1, or `gap`, given bits.

    Until the front is covered, one of these is a move for some member.
    """

    def at_rate(rate: float) -> float:
        return max(-flips * math.log(rate) - (n - flips) * math.log1p(-rate) for flips in (1, gap))

    if mutation.has_rate:
        return at_rate(mutation.parameter)
    return min(at_rate(alpha / n) + mutation.parameter * math.log(alpha) + math.log(n) for alpha in (1, gap))
