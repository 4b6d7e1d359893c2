"""The settings of a run that belong neither to its algorithm nor to its problem."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class RunSettings:
    start: Literal["uniform", "zeros"] | int = "uniform"
    """A number stands for that many zeros at uniform positions, drawn anew for each initial individual."""
    target: float | None = None
    """The value that counts as solved, in the problem's own sign. By default it is the optimum."""
    ties: Literal["offspring", "parent", "uniform", "duplicates_first"] = "offspring"
    """Who stays when plus selection must choose among the equally worst."""
    noise: Literal["none", "one_bit", "bitwise", "gaussian"] = "none"
    noise_level: float = 0.0
    """The probability of the one flip, the rate of flips, or the standard deviation."""
    reevaluate: Literal["always", "never"] = "always"
    """Under noise and on dynamic problems: whether each generation evaluates the parents that it compares."""
    samples: int = 1
    """Under noise, an evaluation is the mean of this many, and counts as many."""


DEFAULTS = RunSettings()

DYNAMIC_PROBLEMS = frozenset({"rsh.problems.dynamic.DynamicBinVal"})
"""The classes on which `reevaluate` matters without noise. Their names tell that before anything is built."""


def initial_ones(n: int, settings: RunSettings) -> int | None:
    """The number of ones in the first string; None if that string is uniform."""
    if settings.start == "uniform":
        return None
    ones = 0 if settings.start == "zeros" else n - int(settings.start)
    if not 0 <= ones <= n:
        raise ValueError(f"start = {settings.start} is no number of zeros among {n} bits")
    return ones
