"""From points that the report has chosen to the shortest `where` and `lines` that show just these."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from typing import Any

from pipeline.config import figure_spec
from pipeline.config.parameter import as_written
from pipeline.experiment.cell import Cell
from pipeline.experiment.selection import is_selected
from pipeline.report.points import Point
from pipeline.report.settings import own_labels
from pipeline.report.study import Study

Wanted = dict[str, list[str]]


def where_of(study: Study, points: Sequence[Point]) -> dict[str, Any]:
    """As a sweep file has it. Algorithms get settings of their own only where shared ones would not do."""
    cells, chosen = [point.cell for point in points], {id(point.cell) for point in points}
    problems = {cell.problem for cell in cells}
    peers = [point.cell for point in study.points if point.cell.problem in problems]
    for where in _attempts(study, cells, peers):
        parsed = figure_spec.parse({"kind": "ecdf", "where": where}).where
        if all(is_selected(cell, parsed) == (id(cell) in chosen) for cell in peers):
            break
    return where


def lines_of(points: Sequence[Point], *others: str) -> list[str]:
    """What tells the points' series apart: the algorithm, and its own settings but for these `others`."""
    labels = defaultdict(set)
    for cell in (point.cell for point in points):
        for name in own_labels(cell).keys() - {*others}:
            labels[name].add(cell.labels[name])
    varying = sorted(name for name in labels if len(labels[name]) > 1)
    is_one_algorithm = len({point.cell.algorithm for point in points}) == 1
    return varying if varying and is_one_algorithm else ["algorithm", *varying]


def _attempts(study: Study, cells: list[Cell], peers: list[Cell]) -> Iterator[dict[str, Any]]:
    """From the shortest to one that lists every cell."""
    problems = {"problem": _written(list(dict.fromkeys(cell.problem for cell in cells)))}
    algorithms = list(dict.fromkeys(cell.algorithm for cell in cells))
    shared = _narrowing(study, cells, peers)
    leaves_some_out = len(algorithms) < len({cell.algorithm for cell in peers})
    yield problems | ({"algorithm": _written(algorithms)} if leaves_some_out else {}) | _plain(shared)

    groupings: list[Callable[[Cell], Hashable]] = [
        lambda cell: None,
        lambda cell: frozenset(own_labels(cell).items()),
        lambda cell: (cell.problem, frozenset(cell.labels.items())),
    ]
    for key_of in groupings:
        groups = defaultdict(list)
        for cell in cells:
            groups[cell.algorithm, key_of(cell)].append(cell)
        entries = []
        for (algorithm, _), group in groups.items():
            own = {k: v for k, v in _narrowing(study, group, peers).items() if v != shared.get(k)}
            entries.append({algorithm: _plain(own)} if own else algorithm)
        common = {
            name: labels for name, labels in shared.items() if _is_needed(name, entries, groups.values())
        }
        yield problems | {"algorithm": entries} | _plain(common)


def _is_needed(name: str, entries: list[Any], groups: Collection[list[Cell]]) -> bool:
    """Whether some entry has the setting, and does not choose its values itself."""
    return any(
        name in group[0].labels and not (isinstance(entry, dict) and name in entry[group[0].algorithm])
        for entry, group in zip(entries, groups, strict=True)
    )


def _narrowing(study: Study, cells: list[Cell], peers: list[Cell]) -> Wanted:
    """The labels that the cells have, for each setting of which their algorithms also have others."""
    algorithms = {cell.algorithm for cell in cells}
    used, available = _labels(cells), _labels([cell for cell in peers if cell.algorithm in algorithms])
    return {
        name: [label for label in study.order.labels[name] if label in used[name]]
        for name in study.order.in_order(used)
        if used[name] != available[name]
    }


def _labels(cells: list[Cell]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for cell in cells:
        for name, label in cell.labels.items():
            found[name].add(label)
    return found


def _plain(wanted: Wanted) -> dict[str, Any]:
    return {name: _written(list(map(as_written, labels))) for name, labels in wanted.items()}


def _written(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
