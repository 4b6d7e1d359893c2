"""The budget of a cell."""

import itertools
import math
from typing import TYPE_CHECKING

from pipeline.config import run_settings
from pipeline.config.axes import BUDGET
from pipeline.config.formula import parse
from pipeline.config.scope import Scope, needs
from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell

if TYPE_CHECKING:
    from pipeline.config.part import SweepPart
    from pipeline.config.settings import Settings
    from pipeline.experiment.engines import EngineChoice
    from rsh.algorithms.base import Algorithm
    from rsh.problems.base import Problem


def budget_of(
    settings: "Settings", part: "SweepPart", aliases: list[Cell], algorithm: "Algorithm", problem: "Problem"
) -> float:
    """A cell has one budget, which is the highest under any of its sets of labels.

    The default is that of `steps`. `needs_no_budget` tells where `events` has none.
    """
    if part.budget is None:
        budget = float(algorithm.default_budget)
    elif part.budget == "inf":
        budget = math.inf
    else:
        budget = max(_value_of_budget(settings, part, part.budget, cell) for cell in aliases)
    if math.isnan(problem.optimum) and part.budget in (None, "inf"):
        unknown = f"The optimum of '{aliases[0].problem}' is unknown"
        unknown += f" ({problem.why_no_optimum})" if problem.why_no_optimum else ""
        if "target" not in aliases[0].settings or settings.rules.until == "budget":
            raise BadInput(f"{unknown}, so only a budget ends its runs. Add budget=.")
        if budget == math.inf:
            raise BadInput(f"{unknown}, so the target may be out of reach. Give a finite budget=.")
    if budget == math.inf and settings.rules.until == "budget":
        raise BadInput("With until=budget, only a finite budget ends a run. Add budget=.")
    return budget


def needs_no_budget(settings: "Settings", choice: "EngineChoice", problem: "Problem") -> bool:
    """Whether every run of `events` is sure to end soon by itself."""
    return choice.ends_soon and settings.rules.until == "solved" and not math.isnan(problem.optimum)


def _value_of_budget(settings: "Settings", part: "SweepPart", label: str, cell: Cell) -> float:
    """Where the formula has an axis that the cell ignores, its highest value."""
    formula = parse(label)
    if not formula.names:
        return formula({})
    named = {(each.group, each.name): each for each in settings.components}
    run = run_settings.as_component(part.run_settings)
    context = run, named["algorithm", cell.algorithm], named["problem", cell.problem]
    free = sorted((needs(context, part.axes, formula.names) & part.axes.keys()) - cell.labels.keys())
    positions = itertools.product(*(part.axes[name] for name in free))
    scopes = (Scope(context, cell.labels | dict(zip(free, position, strict=True))) for position in positions)
    return max(budget_in(scope, label) for scope in scopes)


def budget_in(scope: Scope, label: str) -> float:
    """Raises `Undefined` where the formula gives no valid budget."""
    return float(BUDGET.rounded_and_checked(parse(label).exactly(scope.value)))
