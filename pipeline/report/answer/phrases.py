"""The pieces that several findings share."""

from collections.abc import Collection, Iterable

from pipeline.experiment.cell import Cell
from pipeline.report.formatting import listed, number, span
from pipeline.report.problem_cells import Labels, ProblemCells, agrees_with

MOST_PER_TOPIC = 3
"""More findings would not fit the first screen. The sections below it have the rest."""


def with_settings(problem: ProblemCells, cell: Cell, without: Collection[str] = ()) -> str:
    """The cell's algorithm, with the settings that the sweep gives it."""
    own = [*problem.algorithm_axes, *fixed_settings(problem)]
    labels = problem.labels(cell, (name for name in own if name not in without))
    return problem.names.algorithm(cell.algorithm) + having(problem, labels)


def fixed_settings(problem: ProblemCells) -> dict[str, str]:
    """Those that the sweep sets for the algorithms but does not vary. `task` names the others."""
    of_task = {*problem.points[0].cell.problem_parameters, *problem.run_settings, *problem.conditions}
    return {name: label for name, label in problem.fixed.items() if name not in of_task}


def having(problem: ProblemCells, labels: Labels) -> str:
    """As in " with λ = 1 and μ = 2", or nothing."""
    return f" with {listed(problem.names.settings(labels), 4)}" if labels else ""


def task(problem: ProblemCells, cell: Cell, without: Collection[str] = ()) -> str:
    """The problem with the cell's size and other settings."""
    return problem.description(without, problem.labels(cell, problem.problem_axes))


def is_featured(problem: ProblemCells, cell: Cell, without: Collection[str]) -> bool:
    """Whether the cell has the settings that the figures hold fixed."""
    featured = problem.featured | problem.featured_of_algorithm[cell.algorithm]
    return agrees_with(cell, featured, without)


def value(problem: ProblemCells, label: str) -> str:
    """A setting's value, with long whole numbers in groups of three digits."""
    return f"{int(label):,}" if label.isdecimal() and len(label) > 4 else problem.names.value(label)


def estimate(middle: float, low: float, high: float, unit: str = "", digits: int = 3) -> str:
    return f"{number(middle, digits)}{unit} (95% interval {span(low, high, digits)})"


def factors(values: Iterable[float]) -> str:
    """As in "0.70 to 0.83 times"."""
    ordered = sorted(values)
    return f"{span(ordered[0], ordered[-1], 3)} times"
