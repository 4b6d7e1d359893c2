"""`engine=events`: the same runs in distribution, at a cost that follows their moves, not their runtime."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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
from rsh.events.offspring import KBitLaw, StandardBitLaw, offspring_law, power_law
from rsh.events.ones import OnesEvents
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
    simulated = _build(described, problem)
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
    if problem.instance_per_run:
        return "needs the same instance in all runs"
    if described.scheme == "semo":
        return semo_cells.objection(problem)
    if others := sorted(set(observe) - {"fitness"}):
        return f"can observe only fitness, not {', '.join(others)}"
    if function.family == "ones":
        if np.isnan(problem.table[u := np.isnan(problem.table).argmax()]):
            return f"needs a value for every number of ones, and {u} has none"
        if settings.ties == "duplicates_first" and lam > 1 and function.has_ties_among_ones:
            return "does not know which of several offspring are duplicates"
        return ""
    if function.family != "leadingones":
        return "covers only LeadingOnes and functions of the number of ones"
    if lam > 1:
        return "covers LeadingOnes only with one offspring per generation"
    return "" if settings.start == "uniform" else "covers LeadingOnes only from a uniform start"


def _build(described: AlgorithmDescription, problem: Any) -> Algorithm:
    assert described.mutation is not None
    if described.scheme == "semo":
        return semo_cells.build(described, problem)
    if describe_as_built(problem).family == "leadingones":
        return LeadingEvents(problem, _improvements(described.mutation, problem.n))
    offspring, ties = offspring_law(described.mutation, problem.n), described.settings.ties
    return OnesEvents(problem, offspring, described.lam, ties, keeps_first=described.loop == "ea")


def _improvements(mutation: MutationDescription, n: int) -> Improvements:
    if mutation.kind == "heavy_tailed":
        return HeavyTailedImprovements(n, power_law(n, mutation.parameter))
    law = offspring_law(mutation, n)
    if isinstance(law, StandardBitLaw):
        return StandardBitImprovements(n, law.rate, law.scale, law.shifted)
    assert isinstance(law, KBitLaw)
    return KBitImprovements(n, law.k)
