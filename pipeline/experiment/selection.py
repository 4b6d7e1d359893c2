"""A cell's settings as figures see them, and which cells a figure's `where` selects.

A cell has a label for each axis that it depends on, and a value for each parameter, swept or not. A setting
of which it has neither is one that it ignores.
"""

import contextlib
import functools
import math
from collections.abc import Iterable

from pipeline.config import formula
from pipeline.config.entries import GROUPS
from pipeline.config.figure_spec import Labels, Where
from pipeline.config.parameter import Value, is_number, spelled
from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell


def label_of(cell: Cell, name: str) -> str | None:
    """Also of `algorithm`, `problem` and a parameter that is no axis. None if the cell ignores it."""
    if name in GROUPS:
        return str(getattr(cell, name))
    if name in cell.labels:
        return cell.labels[name]
    value = cell.parameters.get(name)
    if value is None:
        return None
    return spelled(value) if isinstance(value, str | bool) else formula.number_label(value)


def value_of(cell: Cell, text: str) -> float:
    """Of a formula in the cell's settings; NaN if it has none. Raises `KeyError` for an ignored setting."""
    if text.isidentifier() and text not in formula.CONSTANTS:
        value = _setting(cell, text)
        return math.nan if isinstance(value, str) else float(value)
    try:
        return float(formula.parse(text).exactly(functools.partial(_setting, cell)))
    except formula.Undefined:
        return math.nan


def _setting(cell: Cell, name: str) -> Value:
    if name in (parameters := cell.parameters):
        return spelled(parameters[name]) if isinstance(parameters[name], bool) else parameters[name]
    label = cell.labels[name]  # Only formulas use it, as with c in rate=c/n, or it is at its default.
    if is_number(label):
        return float(label)
    with contextlib.suppress(BadInput, KeyError, RecursionError):
        if math.isfinite(value := value_of(cell, label)):
            return value
    return label


def is_selected(cell: Cell, where: Where) -> bool:
    for group, choices in where.components.items():
        if not any(name == getattr(cell, group) and _fits(cell, own) for name, own in choices):
            return False
    return _fits(cell, where.settings)


def _fits(cell: Cell, wanted: Labels) -> bool:
    return all(has_one_of(cell, name, labels) is not False for name, labels in wanted.items())


def has_one_of(cell: Cell, name: str, labels: Iterable[str]) -> bool | None:
    """None if the cell ignores the setting. A parameter that is no axis is compared by its value."""
    if name in cell.labels:
        return cell.labels[name] in labels
    if (own := label_of(cell, name)) is None:
        return None
    return any(label == own or _gives(cell, label, own) for label in labels)


def _gives(cell: Cell, text: str, label: str) -> bool:
    with contextlib.suppress(BadInput, KeyError):
        return is_number(label) and math.isclose(value_of(cell, text), float(label), rel_tol=1e-12)
    return False
