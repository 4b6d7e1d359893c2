"""The cells of a figure, sorted into panels and lines. No two cells are ever pooled."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.config.entries import GROUPS
from pipeline.config.figure_spec import FigureSpec, names_in
from pipeline.config.parameter import is_number
from pipeline.experiment.cell import Cell
from pipeline.experiment.figure_check import MOST_PANELS, too_many_panels
from pipeline.experiment.selection import is_selected, label_of, value_of
from pipeline.report.points import Point
from pipeline.report.settings import with_inputs
from pipeline.report.study import Study
from pipeline.report.styles import Style

Key = tuple[str | None, ...]
"""The labels of some settings, with None for those that are ignored."""


class CannotDraw(ValueError):
    """The figure makes no sense for these runs. Unlike `BadInput`, this does not end a report."""


@dataclass(eq=False)
class Line:
    """A series in one panel. A figure without `x` has one point in each."""

    name: str
    points: list[Point]
    style: Style


class Panel(NamedTuple):
    title: str
    lines: list[Line]


class Layout:
    """A setting that varies, and that the figure does not mention, is added to its lines or its panels.

    `gets_panels` says which of the two.
    """

    def __init__(self, study: Study, spec: FigureSpec, gets_panels: Callable[[str, Cell], bool]) -> None:
        self._study, self._spec = study, spec
        self.points = [point for point in study.points if is_selected(point.cell, spec.where)]
        if not self.points:
            raise CannotDraw("None of its cells has a finished run yet.")
        self._used: dict[str, set[str | None]] = defaultdict(set)
        for cell in (point.cell for point in self.points):
            for name in (*GROUPS, *cell.labels):
                self._used[name].add(label_of(cell, name))
        self._along = self._settings_along_x()
        self.line_keys, self.panel_keys = list(spec.lines), list(spec.panels)
        self._add_keys(gets_panels)
        named = {*self.line_keys, *self.panel_keys, spec.x}
        self.held = {
            name: str(next(iter(self._used[name])))
            for name in study.order.in_order(self._used)
            if len(self._used[name]) == 1 and (name == "problem" or name not in named)
        }
        """The labels that all cells share, as far as they have the setting."""
        self.panels = [self._panel(labels, points) for labels, points in self._by_panel()]
        self._set_styles()

    @property
    def lines(self) -> list[Line]:
        return [line for panel in self.panels for line in panel.lines]

    def label(self, point: Point, name: str) -> str | None:
        """None if the cell ignores the setting, or if that varies along x."""
        if self._along.get(point.cell.problem) == name and not ignores(point.cell, self._spec.x):
            return None
        return label_of(point.cell, name)

    def beside_x(self, point: Point) -> dict[str, str]:
        """Where x is the algorithm or the problem, the settings that change along with it."""
        explained = {*self.line_keys, *self.panel_keys, *self.held, *GROUPS}
        labels = point.cell.labels if self._spec.x in GROUPS else {}
        return {name: labels[name] for name in self._study.order.in_order(labels.keys() - explained)}

    def _settings_along_x(self) -> dict[str, str]:
        """By problem, the setting that changes along a line: x itself, or one from which x follows."""
        x, along = self._spec.x, {}
        if x in GROUPS or not x:
            return {}
        for (problem,), points in _grouped(self.points, lambda point: (point.cell.problem,)).items():
            named = sorted(names_in(x), key=lambda name: (name == "n", name))
            candidates = dict.fromkeys(name for point in points for name in with_inputs(point.cell, named))
            for name in candidates:
                labels = {point.cell.labels.get(name) for point in points} - {None}
                is_free = name not in (*self._spec.lines, *self._spec.panels)
                if is_free and len(labels) > 1 and (name == x or _tells_apart(x, name, points)):
                    along[str(problem)] = name
                    break
            else:
                along[str(problem)] = x
        return along

    def _add_keys(self, gets_panels: Callable[[str, Cell], bool]) -> None:
        keys = [*self.line_keys, *self.panel_keys, *([self._spec.x] if self._spec.x in GROUPS else [])]
        groups = list(self._grouped(self.points, keys).values())
        for name in self._study.order.in_order(self._used.keys() - keys):
            parts = [part for group in groups for part in self._grouped(group, [name]).values()]
            if len(parts) > len(groups):
                cell = next(point.cell for point in self.points if self.label(point, name) is not None)
                (self.panel_keys if gets_panels(name, cell) else self.line_keys).append(name)
                groups = parts

    def _by_panel(self) -> list[tuple[dict[str, str], list[Point]]]:
        """A cell that ignores the setting of the panels is in all of them."""
        groups = self._grouped(self.points, self.panel_keys)
        keys = [
            key for key in groups if None not in key or not any(_covers(o, key) for o in groups if o != key)
        ]
        if len(keys) > MOST_PANELS:
            raise CannotDraw(too_many_panels(len(keys), self.panel_keys))
        return [
            (
                _known(self.panel_keys, key),
                [p for other in groups if _covers(key, other) for p in groups[other]],
            )
            for key in keys
        ]

    def _panel(self, labels: Mapping[str, str], points: list[Point]) -> Panel:
        keys = self.line_keys if "algorithm" in self.line_keys else ["algorithm", *self.line_keys]
        groups = self._grouped(points, keys).values()
        lines = [Line(self._name(group), group, Style("", "")) for group in groups]
        return Panel(", ".join(self._study.names.settings(labels)), lines)

    def _name(self, points: list[Point]) -> str:
        """By the settings that the user has asked for, and all others in which the lines differ."""
        names = {*self.line_keys}
        if self._spec.x not in GROUPS:
            names |= self._used.keys() - {*self.held, *self.panel_keys, self._spec.x}
        if "algorithm" not in self.held:
            names.add("algorithm")
        ordered = self._study.order.in_order(names)
        labels = _known(ordered, tuple(self.label(points[0], name) for name in ordered))
        return ", ".join(self._study.names.settings(labels or {"algorithm": points[0].cell.algorithm}))

    def _set_styles(self) -> None:
        """Lines of one name look alike in all panels."""
        by_name = _by_name(self.lines)
        varying = [name for name in self.line_keys if len(self._used.get(name, ())) > 1]
        all_series = [
            (
                [point.cell for line in lines for point in line.points],
                _known(varying, tuple(self.label(lines[0].points[0], name) for name in varying)),
            )
            for lines in by_name
        ]
        for lines, style in zip(by_name, self._study.styles.of_figure(all_series), strict=True):
            for line in lines:
                line.style = style

    def _grouped(self, points: Iterable[Point], names: list[str]) -> dict[Key, list[Point]]:
        """In the order of the axes."""

        def position(key: Key) -> list[tuple[int, float]]:
            return [
                (self._study.order.position(name, label), float(label) if label and is_number(label) else 0)
                for name, label in zip(names, key, strict=True)
            ]

        groups = _grouped(points, lambda point: tuple(self.label(point, name) for name in names))
        return {key: groups[key] for key in sorted(groups, key=position)}


def ignores(cell: Cell, text: str) -> bool:
    """Whether the cell lacks one of the settings in this formula."""
    return any(label_of(cell, name) is None for name in names_in(text))


def _grouped(points: Iterable[Point], key_of: Callable[[Point], Key]) -> dict[Key, list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[key_of(point)].append(point)
    return groups


def _by_name(lines: Iterable[Line]) -> list[list[Line]]:
    groups = defaultdict(list)
    for line in lines:
        groups[line.name, line.points[0].cell.algorithm].append(line)
    return list(groups.values())


def _known(names: Iterable[str], key: Key) -> dict[str, str]:
    return {name: label for name, label in zip(names, key, strict=True) if label is not None}


def _covers(key: Key, other: Key) -> bool:
    """Whether `other` agrees with `key` in all settings that it does not ignore."""
    return all(label is None or label == wanted for wanted, label in zip(key, other, strict=True))


def _tells_apart(x: str, name: str, points: list[Point]) -> bool:
    """Whether distinct cells that differ only in this setting also differ in x."""
    found: dict[tuple, int] = {}
    for point in points:
        if ignores(point.cell, x):
            continue
        value = value_of(point.cell, x)
        others = frozenset(item for item in point.cell.labels.items() if item[0] != name)
        if found.setdefault((point.cell.algorithm, others, value), point.sample.id) != point.sample.id:
            return False
    return True
