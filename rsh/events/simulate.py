"""`engine=events`: the same runs in distribution, at a cost that follows their moves, not their runtime."""

from collections.abc import Sequence
from typing import Any

from rsh.algorithms.base import Algorithm, Fitting
from rsh.description import AlgorithmDescription, MutationDescription
from rsh.events import semo_cells
from rsh.events.leading import (
    HeavyTailedImprovements,
    Improvements,
    KBitImprovements,
    LeadingEvents,
    StandardBitImprovements,
)
from rsh.events.monotone import MONOTONE_FAMILIES, MonotoneEvents
from rsh.events.offspring import KBitLaw, StandardBitLaw, offspring_law, power_law
from rsh.events.ones import OnesEvents
from rsh.events.slope import SlopeEvents, slope_for
from rsh.events.stages import shape_of
from rsh.events.zeros import HeavyTailedCounts, TabulatedCounts
from rsh.identify import describe_algorithm, describe_as_built
from rsh.run_settings import RunSettings


def simulate(
    algorithm: Algorithm, problem: Any, settings: RunSettings | None = None, observe: Sequence[str] = ()
) -> Algorithm:
    """An algorithm that draws only the moves of `algorithm`, which is already fitted to `problem`.

    By default the settings are those that it was fitted with. Give the `Runner` the same, and `observe`.
    Raises ValueError, with the reason, where that cannot be done exactly.
    """
    described = describe_algorithm(algorithm, settings)
    if reason := objection(described, problem, observe):
        raise ValueError(f"engine=events {reason}. Use engine=steps.")
    assert described is not None
    simulated = _build(algorithm, described, problem)
    simulated.fitted_with = Fitting(described.settings, None)
    return simulated


def objection(described: AlgorithmDescription | None, problem: Any, observe: Sequence[str]) -> str:
    """Why `engine=events` is not exact for this cell. It is empty if the engine is."""
    if not (described and described.mutation) or (
        described.scheme not in ("plus", "semo") or described.mu != 1 or described.loop == "ga"
    ):
        return (
            "covers only the (1+1) and (1+λ) algorithms without crossover, SEMO and GSEMO, "
            "with the built-in mutations"
        )
    function, lam, settings = describe_as_built(problem), described.lam, described.settings
    if settings.noise != "none" or problem.is_noisy:
        return "cannot skip evaluations under noise"
    if problem.instance_per_run and function.family not in MONOTONE_FAMILIES:
        return "needs the same instance in all runs"
    if described.scheme == "semo":
        return semo_cells.objection(problem)
    if others := sorted(set(observe) - {"fitness"}):
        return f"can observe only fitness, not {', '.join(others)}"
    if function.family == "ones":
        shape = shape_of(problem)
        if (u := shape.first_without_value) is not None:
            return f"needs a value for every number of ones, and {u} has none"
        if settings.ties == "duplicates_first" and lam > 1 and shape.has_ties:
            return "does not know which of several offspring are duplicates"
        return ""
    if function.family not in ("leadingones", *MONOTONE_FAMILIES):
        return "covers only functions of the number of ones, leadingones, linear, binval and random_linear"
    if lam > 1:
        return f"covers {function.family} only with one offspring per generation"
    if function.family == "leadingones" and settings.start != "uniform":
        return "covers leadingones only from a uniform start"
    return ""


def _build(algorithm: Any, described: AlgorithmDescription, problem: Any) -> Algorithm:
    mutation, settings, n = described.mutation, described.settings, problem.n
    assert mutation is not None
    if described.scheme == "semo":
        return semo_cells.build(described, problem)
    family, keeps_first = describe_as_built(problem).family, described.loop == "ea"
    if family == "ones":
        offspring = offspring_law(mutation, n)
        slope = slope_for(offspring) if described.lam == 1 else None
        if slope and slope.is_complete and problem.slope_end == n:
            return SlopeEvents(problem, slope)
        return OnesEvents(problem, offspring, slope, described.lam, settings.ties, keeps_first)
    if family == "leadingones":
        return LeadingEvents(problem, _improvements(mutation, n))
    if mutation.kind == "heavy_tailed":
        return MonotoneEvents(problem, HeavyTailedCounts(n, mutation.parameter), settings, keeps_first)
    return MonotoneEvents(problem, TabulatedCounts(*algorithm.mutation.law(n)), settings, keeps_first)


def _improvements(mutation: MutationDescription, n: int) -> Improvements:
    if mutation.kind == "heavy_tailed":
        return HeavyTailedImprovements(n, power_law(n, mutation.parameter))
    law = offspring_law(mutation, n)
    if isinstance(law, StandardBitLaw):
        return StandardBitImprovements(n, law.rate, law.scale, law.shifted)
    assert isinstance(law, KBitLaw)
    return KBitImprovements(n, law.k)
