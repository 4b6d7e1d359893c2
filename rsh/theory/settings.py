"""What the settings of a run mean for the theory.

A result holds for the default settings alone, unless it names those that it `tolerates`. So a new field of
`RunSettings` keeps every result away from its cells until someone has thought about that result.
"""

from dataclasses import fields

import numpy as np

from rsh.description import INSTANCE_FAMILIES, AlgorithmDescription, ProblemDescription
from rsh.run_settings import RunSettings, initial_ones
from rsh.theory.flips import start_law

START, TARGET, TIES = frozenset({"start"}), frozenset({"target"}), frozenset({"ties"})
NOISE = frozenset({"noise", "noise_level", "reevaluate", "samples"})
ALL_BUT_NOISE = START | TARGET | TIES
UNSURE_TARGET = frozenset({"a target that an instance may not reach"})


def changed_settings(algorithm: AlgorithmDescription, problem: ProblemDescription) -> frozenset[str]:
    """The names of the settings that make the runs differ from those with the defaults."""
    settings = algorithm.settings
    changed = {each.name for each in fields(settings) if getattr(settings, each.name) != each.default}
    if settings.noise == "none":
        changed -= NOISE - {"reevaluate"} if problem.family == "dynamic_binval" else NOISE
    if settings.target is not None:
        target, optimum = problem.sign * settings.target, problem.optimal_fitness
        if target >= optimum:
            changed -= TARGET
        if target > optimum:
            changed.add("a target beyond the optimum")
        if problem.family in INSTANCE_FAMILIES and not problem.has_one_instance:
            changed |= UNSURE_TARGET
    return frozenset(changed)


def tolerates(names: frozenset[str], algorithm: AlgorithmDescription, problem: ProblemDescription) -> bool:
    """Whether all settings but these are as by default."""
    return changed_settings(algorithm, problem) <= names


def initial_law(n: int, settings: RunSettings) -> np.ndarray:
    """The law of the number of ones in the first string."""
    ones = initial_ones(n, settings)
    return start_law(n) if ones is None else (np.arange(n + 1) == ones).astype(float)


def target_fitness(problem: ProblemDescription, table: np.ndarray, settings: RunSettings) -> float:
    """The least entry of a table of fitness values that would count as solved."""
    return float(table.max()) if settings.target is None else problem.sign * settings.target


def levels_below_target(count: int, settings: RunSettings) -> int:
    """How many of the values 0, 1, ..., `count` − 1 are not solved, if `count` is the optimum."""
    return count if settings.target is None else int(np.clip(np.ceil(settings.target), 0, count))


def tie_share(settings: RunSettings) -> float:
    """The probability that a single offspring replaces a different parent of the same fitness."""
    return {"offspring": 1.0, "parent": 0.0, "uniform": 0.5, "duplicates_first": 0.5}[settings.ties]
