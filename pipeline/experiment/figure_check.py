"""Whether figures and labels name only what an experiment has. Nothing here draws: it precedes all runs."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pipeline.config import formula, run_settings
from pipeline.config.entries import GROUPS
from pipeline.config.figure_spec import (
    KINDS,
    ComponentChoice,
    FigureSpec,
    Labels,
    Where,
    names_in,
    parse,
)
from pipeline.config.parameter import GRAPH, spelled
from pipeline.errors import BadInput, did_you_mean
from pipeline.experiment.cell import Cell
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.selection import has_one_of, is_selected, label_of

PER_RUN = ("runtime", "generations", "best")
PER_CELL = ("ert", "success_rate")
OF_THEORY = ("bound", "exact")
BOUNDS = ("main", "exact")
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,79}")
REPORTS_TABLES = ("all", "best_rate", "bounds", "comparisons", "growth", "remarks", "results", "summary")
MOST_PANELS = 24
_MOST_LISTED, _LONGEST_LABEL = 20, 200


class Vocabulary:
    """What the figures of an experiment may name. `axes` may also have names that no cell depends on."""

    def __init__(
        self,
        cells: Sequence[Cell],
        axes: Mapping[str, Iterable[str]],
        conjectures: Collection[str],
        observed: Collection[str],
    ) -> None:
        self.cells, self.conjectures, self.observed = cells, conjectures, observed
        labels: dict[str, dict[str, None]] = defaultdict(dict)
        for name, axis in axes.items():
            labels[name] = dict.fromkeys(axis)
        for cell in cells:
            for name, label in [
                ("algorithm", cell.algorithm),
                ("problem", cell.problem),
                *cell.labels.items(),
            ]:
                labels[name][label] = None
            for name in cell.parameters:
                labels.setdefault(name, {})
        for setting in map(run_settings.declared, run_settings.NAMES):
            if setting.name not in labels and setting.default is not None:
                labels[setting.name][spelled(setting.default)] = None
        self.components = {group: list(labels.pop(group, ())) for group in GROUPS}
        self.settings = {name: list(axis) for name, axis in labels.items()}
        """The labels of each. A parameter that is no axis has none."""


def check_panels(manifest: Manifest, names: Collection[str]) -> None:
    """Raises `BadInput` if one of these usable figures asks for too many panels.

    A figure may get further panels for settings that it does not mention. Only the report finds those.
    """
    if not names:
        return
    known = vocabulary_of(manifest)
    for name in names:
        spec = checked(manifest.figures[name], known)
        cells = (cell for cell in known.cells if is_selected(cell, spec.where))
        keys = {tuple(label_of(cell, setting) for setting in spec.panels) for cell in cells}
        if (panels := sum(None not in key for key in keys)) > MOST_PANELS:
            raise BadInput(f"Figure '{name}': {too_many_panels(panels, spec.panels)}")


def too_many_panels(panels: int, settings: Iterable[str]) -> str:
    over = ", ".join(settings)
    return (
        f"It would have {panels:,} panels, over {over}; the limit is {MOST_PANELS}. Choose some with where."
    )


def vocabulary_of(manifest: Manifest) -> Vocabulary:
    cells = [cell for cell in manifest.grid.cells if cell.id in manifest.requests]
    observed = sorted({name for request in manifest.requests.values() for name in request.observe})
    axes = {name: axis.labels for name, axis in manifest.grid.axes.items()}
    for group in GROUPS:
        axes[group] = [each.name for each in manifest.components.values() if each.group == group]
    return Vocabulary(cells, axes, manifest.conjectures, observed)


def check_labels(labels: Any, known: Vocabulary) -> None:
    if not isinstance(labels, Mapping):
        raise BadInput('Write labels as {NAME: "text"}, where NAME is an algorithm, a problem or a setting.')
    names = [*known.components["algorithm"], *known.components["problem"], *known.settings, *known.observed]
    for name, text in labels.items():
        if name not in names:
            hint = did_you_mean(str(name), names) or f" Quote a text with a comma.{_choose(names)}"
            raise BadInput(f"labels: there is no algorithm, problem or setting '{name}'.{hint}")
        if not (isinstance(text, str) and 0 < len(text.strip()) <= _LONGEST_LABEL):
            raise BadInput(f"labels: {name} needs a text of 1 to {_LONGEST_LABEL} characters.")


def checked(entry: Any, known: Vocabulary) -> FigureSpec:
    """The figure, with each value under `where` spelled as its axis has it."""
    spec = parse(entry)
    spec = replace(spec, where=_resolved(spec.where, known))
    for key, names in (("lines", spec.lines), ("panels", spec.panels)):
        _check_known(key, names, [*GROUPS, *known.settings])
    for name in {*spec.lines} & {*spec.panels}:
        raise BadInput(f"{name} is both in lines and in panels.")
    for mark in spec.marks:
        _check_known("marks", names_in(mark.formula), known.settings)
    _check_known("bounds", spec.bounds, [*BOUNDS, *known.conjectures], "bound or conjecture")
    needed: set[str] = set()
    if "x" in KINDS[spec.kind]:
        _check_x(spec, known)
        _check_y(spec, known)
        needed = names_in(spec.y) - quantities_in(spec.y, known.settings).keys()
        needed |= names_in(spec.x)
    if "observed" in KINDS[spec.kind]:
        if not known.observed:
            raise BadInput(f"the kind {spec.kind} needs observations. Add observe={spec.observed}.")
        _check_known("observed", [spec.observed], known.observed, "observed quantity")
    _check_selection(spec.where, needed, known)
    return spec


def quantities_in(y: str, settings: Collection[str]) -> dict[str, str]:
    """By their names in the formula. A setting keeps its name, and leaves NAME_result to the quantity."""
    names = {name: name.removesuffix("_result") for name in names_in(y) if name not in settings}
    return {name: each for name, each in names.items() if each in (*PER_RUN, *PER_CELL, *OF_THEORY)}


def needs_theory(spec: FigureSpec, known: Vocabulary) -> bool:
    """Whether the figure shows results of theory, or conjectures, for whole cells."""
    in_y = {*quantities_in(spec.y, known.settings).values()} & {*OF_THEORY}
    return spec.kind == "formulas" or bool(in_y) or (spec.kind == "line" and bool(spec.bounds))


def name_of_quantity(quantity: str, settings: Collection[str]) -> str:
    return f"{quantity}_result" if quantity in settings else quantity


def check_name(name: str, earlier: Iterable[str] = ()) -> None:
    if not _NAME.fullmatch(name):
        raise BadInput("a name becomes a file name, so it has up to 80 ASCII letters, digits, _ and -.")
    if name.lower() in REPORTS_TABLES:
        raise BadInput(f"the report has a table of this name. Choose another, such as my_{name}.")
    for other in (other for other in earlier if other.lower() == name.lower()):
        raise BadInput(f"on some disks it would have the same files as '{other}'.")


def _check_known(key: str, names: Iterable[str], known: Collection[str], noun: str = "setting") -> None:
    for name in sorted({*names} - {*known}):
        raise BadInput(f"{key}: there is no {noun} '{name}'.{did_you_mean(name, known) or _choose(known)}")


def _choose(known: Collection[str]) -> str:
    names = list(dict.fromkeys(known))
    return f" Choose from {', '.join(names[:_MOST_LISTED])}{', ...' if len(names) > _MOST_LISTED else ''}."


def _check_x(spec: FigureSpec, known: Vocabulary) -> None:
    names = names_in(spec.x)
    _check_known("x", names, [*known.settings, *(GROUPS if spec.x.isidentifier() else ())])
    if not names:
        raise BadInput("x must name a setting.")
    if spec.x in spec.panels or (spec.x in spec.lines and spec.x not in GROUPS):
        raise BadInput(f"{spec.x} is on the horizontal axis, so it cannot also be in lines or panels.")


def _check_y(spec: FigureSpec, known: Vocabulary) -> None:
    quantities = quantities_in(spec.y, known.settings)
    others = names_in(spec.y) - quantities.keys()
    _check_known("y", others, [*PER_RUN, *PER_CELL, *OF_THEORY, *known.settings], "quantity or setting")
    measured = {*quantities.values()} - {*OF_THEORY}
    if not measured:
        raise BadInput(f"y must use one of {', '.join([*PER_RUN, *PER_CELL])}.")
    if not measured & {*PER_RUN}:
        if spec.kind == "box" or spec.statistic not in ("", "mean") or spec.band not in ("", "ci", "none"):
            raise BadInput(
                f"{spec.y} is one number for each cell, so it has no median, quartiles or other spread. "
                f"Those need one of {', '.join(PER_RUN)} in y."
            )
    elif spec.band == "ci" and spec.statistic in ("min", "max"):
        raise BadInput(f"the statistic {spec.statistic} has no confidence interval.")
    elif spec.band == "std" and spec.statistic not in ("", "mean"):
        raise BadInput("band: std goes with the statistic mean.")
    if spec.bounds and not (measured <= {"runtime", "ert"} or measured == {"generations"}):
        raise BadInput(
            "bounds are about the expected time, so y must be in runtime or ert, or in generations."
        )


def _check_selection(where: Where, needed: Collection[str], known: Vocabulary) -> None:
    if not any(is_selected(cell, where) for cell in known.cells):
        raise BadInput("where: no cell has this combination of values.")
    for name in sorted(needed):
        if not any(label_of(cell, name) is not None and is_selected(cell, where) for cell in known.cells):
            raise BadInput(f"none of its cells has the setting {name}.")


def _resolved(where: Where, known: Vocabulary) -> Where:
    components = {}
    for group, choices in where.components.items():
        _check_known("where", [choice.name for choice in choices], known.components[group], group)
        components[group] = tuple(ComponentChoice(name, _as_on_axes(own, known)) for name, own in choices)
    return Where(components, _as_on_axes(where.settings, known))


def _as_on_axes(wanted: Labels, known: Vocabulary) -> Labels:
    _check_known("where", wanted, [*known.settings, *GROUPS])
    for group in wanted.keys() & {*GROUPS}:
        raise BadInput(f"where: {group} is no setting of an algorithm or problem.")
    return {
        name: tuple(label for text in texts for label in _labels_for(name, text, known))
        for name, texts in wanted.items()
    }


def _labels_for(name: str, text: str, known: Vocabulary) -> list[str]:
    labels = known.settings[name]
    if text in labels:
        return [text]
    if name == GRAPH:  # The label of a graph is its file's name, followed by a digest.
        found = [label for label in labels if label.rpartition("#")[0] == text.rpartition("/")[2]]
    else:
        found = [label for label in labels if _normal(label) == _normal(text)]
    if found:
        return found
    unlabelled = [cell for cell in known.cells if name not in cell.labels and name in cell.parameters]
    if any(has_one_of(cell, name, [text]) for cell in unlabelled):
        return [text]
    values = [*labels, *(str(label_of(cell, name)) for cell in unlabelled)]
    raise BadInput(f"where: {name} has no value '{text}'.{did_you_mean(text, values)}{_choose(values)}")


def _normal(text: str) -> str:
    """One spelling for `1.0 / n` and `1/n`, and for `1e3` and `1000`."""
    with contextlib.suppress(BadInput, formula.Undefined):
        parsed = formula.parse(text)
        return parsed.label if parsed.names else formula.number_label(parsed({}))
    return text
