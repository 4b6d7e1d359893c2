"""The colour and marker of each series. They follow from the dataset, and so are alike in all figures."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from pipeline.experiment.cell import Cell
from pipeline.report.settings import USUAL_RATE, SettingOrder, own_labels, task_settings

# Okabe and Ito's colours without the yellow, then Tol's muted ones: distinct under colour blindness.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#882255", "#332288", "#999933", "#777777", "#44AA99"),
)
MARKERS = "osD^vPXp*h<>"
"""There is one more marker than there are colours, so that 132 series pass before a pair comes again."""
MOST_STYLES = len(PALETTE) * len(MARKERS)
_SHADES = (1, 0), (0.55, 0), (0.6, 102)

Variant = frozenset[tuple[str, str]]
"""The labels of an algorithm's own settings."""


class Style(NamedTuple):
    colour: str
    marker: str


class Styles:
    """Each variant of each algorithm has a number. The algorithms' first variants get the first colours."""

    def __init__(self, cells: Sequence[Cell], order: SettingOrder) -> None:
        self._order = order
        shapes = {frozenset((*cell.labels, *cell.problem_parameters)) for cell in cells}
        self._ignored = {
            name for shape in shapes for name in shape if not all(name in each for each in shapes)
        }
        variants: dict[str, dict[Variant, None]] = defaultdict(dict)
        for cell in sorted(cells, key=lambda cell: (cell.algorithm, cell.labels.get("rate") != USUAL_RATE)):
            variants[cell.algorithm][_variant(cell)] = None
        self._numbers: dict[str, dict[Variant, int]] = {}
        total = len(variants)
        for number, (algorithm, (first, *others)) in enumerate(variants.items()):
            self._numbers[algorithm] = {first: number} | {each: total + i for i, each in enumerate(others)}
            total += len(others)
        # A further task gets numbers beyond all these. Its colours go on where the algorithms' end, and it
        # passes through all markers.
        step = len(variants) % len(PALETTE) or 1
        strides = (each for each in itertools.count(total) if each % len(PALETTE) == step)
        self._stride = next(each for each in strides if math.gcd(each, len(MARKERS)) == 1)

    def of_algorithm(self, algorithm: str) -> Style:
        return _style(min(self._numbers[algorithm].values()))

    def of(self, *cells: Cell) -> Style:
        """Of the series through these cells of one algorithm."""
        return _style(self._number(cells))

    def of_figure(self, all_series: Sequence[tuple[Collection[Cell], Mapping[str, str]]]) -> list[Style]:
        """Each series is its cells, and the labels that tell it from the others. No two styles are alike."""
        wanted = [
            self._number(cells) + self._stride * self._task(cells, labels) for cells, labels in all_series
        ]
        taken, numbers = {number % MOST_STYLES for number in wanted}, list[int]()
        for number in (each % MOST_STYLES for each in wanted):
            if number in numbers:
                number = next((each for each in range(MOST_STYLES) if each not in taken), number)
                taken.add(number)
            numbers.append(number)
        return list(map(_style, numbers))

    def _task(self, cells: Collection[Cell], labels: Mapping[str, str]) -> int:
        """A number for the problem and those of its settings that are among the labels."""
        number = 0
        for name in self._order.in_order(labels.keys() & {"problem", *task_settings(next(iter(cells)))}):
            skipped = int(name in self._ignored)  # 0 is for the cells that ignore the setting.
            size, position = len(self._order.labels[name]), self._order.position(name, labels[name])
            number = number * (size + skipped) + position + skipped
        return number

    def _number(self, cells: Collection[Cell]) -> int:
        """Where a setting varies along the series, it is that of the first variant with the others."""
        shared = frozenset.intersection(*map(_variant, cells))
        numbers = self._numbers[next(iter(cells)).algorithm]
        if shared in numbers:
            return numbers[shared]
        return next(number for variant, number in numbers.items() if shared <= variant)


def _variant(cell: Cell) -> Variant:
    return frozenset(own_labels(cell).items())


def _style(number: int) -> Style:
    """When the palette is used up, its colours come again darker, and then lighter."""
    turn, position = divmod(number, len(PALETTE))
    factor, added = _SHADES[turn % len(_SHADES)]
    colour = bytes(round(factor * channel + added) for channel in bytes.fromhex(PALETTE[position][1:]))
    return Style(f"#{colour.hex().upper()}", MARKERS[number % len(MARKERS)])
