"""The rule of `engine=auto`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rsh.algorithms.base import Algorithm
from rsh.description import AlgorithmDescription
from rsh.events import semo_cells
from rsh.events.costs import SOON, Costs, MonotoneRun, RunOnOnes, leading_costs
from rsh.events.simulate import objection
from rsh.identify import describe_algorithm, describe_as_built
from rsh.run_settings import RunSettings

_MARGIN = 1.25
"""The estimate must favour `events` by this factor. In doubt, `steps` is chosen."""


class Assessment(NamedTuple):
    """How `engine=events` would do on a cell."""

    objection: str
    """Why it is not exact there. It is empty if the engine is."""
    is_faster: bool = False
    ends_soon: bool = False
    """Whether runs need no budget: each is sure to reach its target, at a finite time and at little cost."""
    seconds: float = math.nan
    """The rough CPU time of a run. It is NaN where that depends on the budget."""


def assess(
    algorithm: Algorithm, problem: Any, settings: RunSettings | None = None, observe: Sequence[str] = ()
) -> Assessment:
    """The arguments are those of `rsh.events.simulate.simulate`. Nothing is run or compiled."""
    described = describe_algorithm(algorithm, settings)
    if reason := objection(described, problem, observe):
        return Assessment(reason)
    assert described is not None
    costs = _costs(described, problem)
    # A run that gets stuck costs next to nothing from then on, whatever its budget is.
    seconds = costs.events * 1e-9 if costs.ends or 1000 * costs.events < costs.steps else math.nan
    return Assessment("", _MARGIN * costs.events < costs.steps, costs.ends and costs.events < SOON, seconds)


def _costs(described: AlgorithmDescription, problem: Any) -> Costs:
    family = describe_as_built(problem).family
    if described.scheme == "semo":
        return semo_cells.costs(described, problem)
    if family == "leadingones":
        return leading_costs(described, problem)
    if family == "ones":
        return RunOnOnes(described, problem).costs()
    return MonotoneRun(described, problem).costs(family)
