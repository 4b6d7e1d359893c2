"""Few ticks at round numbers, labelled in plain text like the numbers in the tables."""

import functools
import math
from collections.abc import Sequence

from matplotlib import ticker
from matplotlib.axis import Axis, XAxis

from pipeline.report.formatting import brief, with_power_of_ten, without_trailing_zeros


class PlainLocator(ticker.Locator):
    """At most about so many ticks, wherever the limits of the axis are set."""

    def __init__(self, most: int) -> None:
        self.most = most

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(map(float, self.axis.get_view_interval()))
        if self.axis.get_scale() == "symlog" and low <= 1 and high > 10:  # It is linear from 0 to 1.
            return (0.0, *_logarithmic_ticks(10.0, high, self.most - 1, True))
        if self.axis.get_scale() == "linear" or low <= 0:
            return _round_ticks(low, high, self.most)
        is_crowded = isinstance(self.axis, XAxis) and high >= 1e5  # Labels such as 200,000 are wide.
        return _logarithmic_ticks(low, high, self.most, is_crowded)


class PlainFormatter(ticker.Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return brief(x)

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        assert isinstance(self.axis, Axis)
        return list(_labels(tuple(values), self.axis.get_scale() != "linear"))


def set_plain_ticks(axis: Axis, most: int) -> None:
    """An axis whose labels the plot has chosen keeps them."""
    axis.set_minor_locator(ticker.NullLocator())
    if not isinstance(axis.get_major_formatter(), ticker.ScalarFormatter | ticker.LogFormatter):
        return
    if isinstance(
        axis.get_major_locator(), ticker.LogLocator | ticker.SymmetricalLogLocator | ticker.AutoLocator
    ):
        axis.get_view_interval()  # The limits are settled by the locator that knows the scale.
        axis.set_major_locator(PlainLocator(most))
    axis.set_major_formatter(PlainFormatter())


# Drawing a figure asks for the ticks of each axis dozens of times.
@functools.lru_cache(maxsize=256)
def _round_ticks(
    low: float, high: float, most: int, steps: tuple[float, ...] = (1, 2, 2.5, 5, 10)
) -> tuple[float, ...]:
    ticks = ticker.MaxNLocator(max(most - 1, 2), steps=steps).tick_values(low, high)
    return tuple(float(tick) for tick in ticks if low <= tick <= high)


@functools.lru_cache(maxsize=256)
def _logarithmic_ticks(low: float, high: float, most: int, is_crowded: bool) -> tuple[float, ...]:
    exponents = range(math.floor(math.log10(low)), min(math.ceil(math.log10(high)), 307) + 1)

    def multiples(*mantissas: int) -> tuple[float, ...]:
        candidates = (float(f"{mantissa}e{exponent}") for exponent in exponents for mantissa in mantissas)
        return tuple(tick for tick in candidates if low <= tick <= high)

    fine, medium, powers = multiples(1, 2, 5), multiples(1, 3), multiples(1)
    if len(fine) < 3:
        return _round_ticks(low, high, most - 1, (1, 2, 5, 10))
    if len(fine) <= (most if is_crowded else most + 1):
        return fine
    if len(medium) <= most:
        return medium
    stride = next(step for step in (1, 2, 3, 5, 10, 20, 50, 100, 200, 500) if len(powers) <= step * most)
    return tuple(tick for tick in powers if round(math.log10(tick)) % stride == 0)


@functools.lru_cache(maxsize=256)
def _labels(ticks: tuple[float, ...], logarithmic: bool) -> list[str]:
    if logarithmic and any(tick and not 1e-3 <= tick < 1e6 for tick in ticks):
        labels = [without_trailing_zeros(with_power_of_ten(tick, 4)) if tick else "0" for tick in ticks]
    else:
        rounding_error = 1e-12 * max(map(abs, ticks), default=0)
        labels = [brief(0 if abs(tick) < rounding_error else tick) for tick in ticks]
    return labels if len(set(labels)) == len(labels) else [f"{tick:.15g}" for tick in ticks]
