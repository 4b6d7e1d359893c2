"""All cells of one problem, and the slices through them that figures show."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from pipeline.analysis.cells import CONDITIONS, size_name
from pipeline.config import formula
from pipeline.experiment.cell import Cell
from pipeline.report.formatting import evenly_spaced, listed
from pipeline.report.names import DisplayNames
from pipeline.report.points import Point
from pipeline.report.settings import USUAL_RATE, SettingOrder
from pipeline.report.terms import Terms

Labels = Mapping[str, str]
_ONLY_UNDER_NOISE = {"noise_level", "reevaluate", "samples"}


class Series(NamedTuple):
    """Points of one algorithm that differ in one setting."""

    label: str
    points: list[Point]

    @property
    def algorithm(self) -> str:
        return self.points[0].cell.algorithm


class ProblemCells:
    """A figure varies one or two settings, and holds the others at their featured values.

    For the problem those are the largest size at which the most algorithms succeed. For each algorithm they
    are the rate 1/n if it was tried, and otherwise whatever does best there. Noise, start and target count as
    the problem's settings, so that all algorithms in a figure have the same task.
    """

    def __init__(
        self, points: list[Point], order: SettingOrder, names: DisplayNames, tolerance: float | None
    ) -> None:
        self.name, self.points, self.names = points[0].cell.problem, points, names
        self.display_name = names.problem(self.name)
        seen: dict[str, dict[str, None]] = defaultdict(dict)
        for point in points:
            for name, label in point.cell.labels.items():
                seen[name][label] = None
        cells = [point.cell for point in points]
        self.size = size_name(cells)
        """The setting along which the problem grows: n, or the one from which it derives n."""
        self.run_settings = {name for cell in cells for name in cell.settings}
        """The settings of a run that some cell has changed."""
        keys = sorted(seen, key=lambda name: (name != self.size, name))
        self.axes = {
            name: [label for label in order.labels[name] if label in seen[name]]
            for name in keys
            if len(seen[name]) > 1
        }
        """The labels of each setting that varies, in ascending order."""
        self.fixed = {name: next(iter(seen[name])) for name in keys if name not in self.axes}
        self._positions = {
            name: {label: i for i, label in enumerate(axis)} for name, axis in self.axes.items()
        }
        self.conditions = _with_their_inputs(self.run_settings & {*CONDITIONS}, seen) - {self.size}
        """Noise, start and target as far as they are changed, and the settings that their formulas need."""
        task = {*cells[0].problem_parameters, *self.conditions}
        self.problem_axes = [name for name in self.axes if name in task]
        """The problem's settings among the axes. The others are the algorithms'."""
        self.algorithm_axes = [name for name in self.axes if name not in self.problem_axes]
        largest_first = reversed(self.grouped(points, self.problem_axes))
        self.featured = self.labels(max(largest_first, key=self._coverage)[0].cell, self.problem_axes)
        """The problem's featured settings."""
        self.algorithms = list(dict.fromkeys(point.cell.algorithm for point in points))
        self.featured_of_algorithm: dict[str, dict[str, str]] = {}
        for point in sorted(points, key=self._preference, reverse=True):  # The preferred point comes last.
            self.featured_of_algorithm[point.cell.algorithm] = self.labels(point.cell, self.algorithm_axes)
        self.terms = Terms(points, tolerance, names)

    @property
    def tolerance(self) -> float | None:
        return self.terms.tolerance

    @property
    def runtime_note(self) -> str:
        return self.terms.runtime_note

    @property
    def title(self) -> str:
        """The name, with the settings of a run that no column or legend shows, since they do not vary."""
        return self._with_settings({k: v for k, v in self.fixed.items() if k in self.run_settings})

    def labels(self, cell: Cell, names: Iterable[str]) -> dict[str, str]:
        return {name: cell.labels[name] for name in names if name in cell.labels}

    def labels_by_algorithm(self, name: str) -> dict[str, set[str]]:
        """For the algorithms that have this setting, the labels with which they have run."""
        used = defaultdict(set)
        for point in self.points:
            if name in point.cell.labels:
                used[point.cell.algorithm].add(point.cell.labels[name])
        return used

    def order(self, cell: Cell, names: Iterable[str]) -> tuple[int, ...]:
        """The cell's position on each of these axes, or −1 on one that it ignores."""
        return tuple(self._positions[name].get(cell.labels.get(name, ""), -1) for name in names)

    def grouped(self, points: Iterable[Point], names: Collection[str]) -> list[list[Point]]:
        """The points that agree in these settings, group by group in the order of the axes."""
        groups = defaultdict(list)
        for point in points:
            groups[self.order(point.cell, names)].append(point)
        return [groups[key] for key in sorted(groups)]

    def select(self, free: Collection[str] = (), held: Labels | None = None) -> list[Point]:
        """The points with the featured value, or that of `held`, in every setting that is not `free`."""
        wanted = {}
        for algorithm, labels in self.featured_of_algorithm.items():
            featured = {**self.featured, **labels, **(held or {})}
            wanted[algorithm] = {name: label for name, label in featured.items() if name not in free}
        return [point for point in self.points if agrees_with(point.cell, wanted[point.cell.algorithm])]

    def series(self, points: list[Point], along: str = "") -> list[Series]:
        """The lines of a figure whose horizontal axis is the setting `along`."""
        others, found = [name for name in self.algorithm_axes if name != along], []
        for algorithm in self.algorithms:
            groups = self.grouped((point for point in points if point.cell.algorithm == algorithm), others)
            for group in groups:
                group.sort(key=lambda point: self.order(point.cell, [along] if along else []))
                label = self.names.series(algorithm, self.labels(group[0].cell, others))
                found.append(Series(label, group))
        return found

    def series_to_show(self, most: int, along: str = "", held: Labels | None = None) -> list[Series]:
        """Every variant of every algorithm if there are at most so many, or else the featured ones."""
        found = self.series(self.select([along, *self.algorithm_axes], held), along)
        return found if len(found) <= most else self.series(self.select([along], held), along)

    def variants(self, most: int) -> list[Labels]:
        """At most so many combinations of the problem's settings other than its size."""
        others = [name for name in self.problem_axes if name != self.size]
        return [
            self.labels(group[0].cell, others)
            for group in evenly_spaced(self.grouped(self.points, others), most)
        ]

    def description(self, free: Collection[str] = (), held: Labels | None = None) -> str:
        """The problem, with those of its settings that stay fixed."""
        cell = self.points[0].cell
        chosen = {**self.featured, **(held or {})}
        labels = {} if cell.derives_n_from else self._size_label(chosen, free)
        of_task = {*cell.problem_parameters, *self.conditions - self.run_settings}
        labels |= {k: v for k, v in self.fixed.items() if k in of_task}
        labels |= {k: v for k, v in chosen.items() if k not in self.run_settings}
        labels |= {k: v for k, v in sorted((self.fixed | chosen).items()) if k in self.run_settings}
        if "noise" in self.run_settings and labels["noise"] == "none":
            unused = {"noise_level"} if cell.problem_tree.get("noisy") is True else _ONLY_UNDER_NOISE
            free = [*free, *self.run_settings & unused]
        return self._with_settings({name: label for name, label in labels.items() if name not in free})

    def _size_label(self, chosen: Labels, free: Collection[str]) -> dict[str, str]:
        """n, if the cells with the chosen labels share it. It need be no axis: a graph's file may give it."""
        if "n" in (first := self.points[0].cell).labels:
            return {"n": str(first.n)}
        sizes = {point.cell.n for point in self.points if agrees_with(point.cell, chosen, free)}
        return {"n": str(*sizes)} if len(sizes) == 1 else {}

    def which(self, cells: list[Cell]) -> str | None:
        """These cells by their settings, if a few lists of values say exactly which they are."""
        algorithms, ids = {cell.algorithm for cell in cells}, {cell.id for cell in cells}
        candidates = [point.cell for point in self.points if point.cell.algorithm in algorithms]
        sizes = sorted({cell.n for cell in cells})
        partitions = [[cells]]
        if len(sizes) <= 4:
            partitions.append([[cell for cell in cells if cell.n == n] for n in sizes])
        for partition in partitions:
            used = [self._labels_used(part) for part in partition]
            described = (
                cell
                for cell in candidates
                for labels in used
                if all(cell.labels.get(name) in labels[name] for name in labels)
            )
            if all(cell.id in ids for cell in described):
                return "; ".join(map(self._ranges, used)) or "all cells"
        return None

    def extent(self, cells: list[Cell]) -> str:
        """The values that occur among these cells, for each setting in which they do not all occur."""
        return self._ranges(self._labels_used(cells))

    def _labels_used(self, cells: list[Cell]) -> dict[str, set[str | None]]:
        return {name: {cell.labels.get(name) for cell in cells} for name in self.axes}

    def _ranges(self, used: dict[str, set[str | None]]) -> str:
        ranges = []
        for name, axis in self.axes.items():
            positions = [i for i, label in enumerate(axis) if label in used[name]]
            if not 0 < len(positions) < len(axis):
                continue
            first, last = positions[0], positions[-1]
            values = [self.names.value(axis[i]) for i in positions]
            is_range = len(positions) > 2 and last - first + 1 == len(positions)
            text = f"{values[0]} to {values[-1]}" if is_range else listed(values)
            ranges.append(f"{self.names.setting(name)} = {text}")
        return ", ".join(ranges)

    def _with_settings(self, labels: Labels) -> str:
        return (
            f"{self.display_name} ({', '.join(self.names.settings(labels))})" if labels else self.display_name
        )

    def _preference(self, point: Point) -> tuple:
        """A key that sorts first the point whose settings its algorithm is to be shown with."""
        elsewhere = self.labels(point.cell, self.problem_axes) != self.featured
        unusual_rate = point.cell.labels.get("rate") != USUAL_RATE
        return elsewhere, unusual_rate, point.measured.ert, 0.0 if point.measured.solved else point.mean_loss

    def _coverage(self, points: list[Point]) -> tuple[bool, int, int, bool]:
        """Whether there is noise, how many algorithms succeed, how many ran, and whether no runs are to do.

        Cells with noise come first, since only they have a value on every axis.
        """
        solving = {point.cell.algorithm for point in points if point.measured.solved}
        complete = not any(point.sample.pending for point in points)
        is_noisy = "noise" in points[0].cell.settings
        return is_noisy, len(solving), len({point.cell.algorithm for point in points}), complete


def agrees_with(cell: Cell, labels: Labels, without: Collection[str] = ()) -> bool:
    """Whether the cell has each of these labels, or ignores its setting."""
    return all(cell.labels.get(name, label) == label for name, label in labels.items() if name not in without)


def _with_their_inputs(names: set[str], labels: Mapping[str, Iterable[str]]) -> set[str]:
    """These settings, and those that their formulas need: `c`, too, for `noise_level=c/n`."""
    needed = {other for name in names for label in labels[name] for other in formula.parse(label).names}
    further = (needed & labels.keys()) - names
    return _with_their_inputs(names | further, labels) if further else names
