"""The settings of a dataset's cells: the order of their labels, and which of them pose the task."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

import xarray as xr

from pipeline.analysis.cells import CONDITIONS
from pipeline.config import formula
from pipeline.config.entries import GROUPS
from pipeline.config.parameter import GRAPH, is_number
from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell
from pipeline.experiment.selection import label_of
from pipeline.report.formatting import natural

USUAL_RATE = "1/n"
NUMBERS_THAT_ARE_NAMES = ("instance", "function")
"""Settings whose values have no order, so that no line may join them."""


class SettingOrder:
    """The labels that the cells have for each setting, `algorithm` and `problem` among them, ascending."""

    def __init__(self, ds: xr.Dataset, cells: Sequence[Cell]) -> None:
        seen: dict[str, dict[str, None]] = defaultdict(dict)
        for cell in cells:
            for name in (*GROUPS, *cell.labels, *cell.problem_parameters):
                seen[name][str(label_of(cell, name))] = None
        self.labels = {name: _ascending(list(labels), ds, name) for name, labels in seen.items()}
        self._positions = {
            name: {label: i for i, label in enumerate(labels)} for name, labels in self.labels.items()
        }

    def position(self, name: str, label: str | None) -> int:
        """It is −1 for a setting that is ignored, and for an algorithm's parameter that is no axis."""
        return self._positions.get(name, {}).get(label or "", -1)

    @staticmethod
    def in_order(names: Iterable[str]) -> list[str]:
        """As the dimensions of a dataset."""
        return sorted(names, key=lambda name: (name not in GROUPS, name != "n", name))


def task_settings(cell: Cell) -> set[str]:
    """The problem's parameters; noise, start and target; and what their formulas need.

    All other settings are the algorithm's own.
    """
    is_changed = not cell.settings.keys().isdisjoint(CONDITIONS)
    if not is_changed and cell.labels.keys() <= {*cell.algorithm_parameters, *cell.problem_parameters}:
        return set(cell.problem_parameters)
    conditions = [name for name in CONDITIONS if name not in cell.algorithm_parameters]
    posed = [*cell.problem_parameters, *conditions]
    return {*with_inputs(cell, posed)} - (cell.algorithm_parameters.keys() - cell.problem_parameters.keys())


def own_labels(cell: Cell) -> dict[str, str]:
    """Those of the algorithm's own settings."""
    task = task_settings(cell)
    return {name: label for name, label in cell.labels.items() if name not in task}


def with_inputs(cell: Cell, names: Iterable[str]) -> list[str]:
    """These settings, and then those that they follow from: `c`, too, for `noise_level=c/n`."""
    found = list(names)
    for name in found:
        inputs = list(cell.derives_n_from) if name == "n" else []
        if name == "n" and "n" not in cell.labels and GRAPH in cell.labels:
            inputs.append(GRAPH)
        if name in cell.labels and not is_number(cell.labels[name]):
            with contextlib.suppress(BadInput):  # The label may be a word.
                inputs += sorted(formula.parse(cell.labels[name]).names & cell.labels.keys())
        found += [each for each in inputs if each not in found]
    return found


def _ascending(labels: list[str], ds: xr.Dataset, name: str) -> list[str]:
    if all(map(is_number, labels)):
        return sorted(labels, key=float)
    if name == "problem" or name not in ds.coords:
        return sorted(labels, key=natural)
    positions = {str(label): i for i, label in enumerate(ds[name].values.ravel())}
    return sorted(labels, key=lambda label: positions.get(label, len(positions)))
