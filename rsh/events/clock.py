"""Waiting times, and the ways in which a run can end while it waits."""

import math

import numpy as np

from rsh.compiled.hints import rarely
from rsh.compiled.jit import inline
from rsh.rng import Rng
from rsh.run import Run


@inline
def hazard(probability: float) -> float:
    """−ln(1 − probability)."""
    return -math.log1p(-probability) if probability < 1.0 else math.inf


@inline
def waiting_time(rng: Rng, rate: float) -> float:
    """The number of trials up to and including the first success, given the `hazard` of one trial."""
    return np.floor(rng.exponential() / rate) + 1.0 if rate > 0.0 else math.inf


_LAYERS, _TAIL = 256, 7.69711747013105


def _ziggurat() -> tuple[np.ndarray, np.ndarray]:
    """The widths of layers of equal area that cover exp(−x), and the curve's heights there.

    The first is the lowest. It is as wide as it takes to stand for the tail beyond `_TAIL` as well.
    """
    area, widths = (_TAIL + 1) * math.exp(-_TAIL), [_TAIL + 1, _TAIL]
    while len(widths) < _LAYERS:
        widths.append(-math.log(math.exp(-widths[-1]) + area / widths[-1]))
    edges = np.array([*widths, 0.0])
    return edges, np.exp(-edges)


_WIDTHS, _HEIGHTS = _ziggurat()


@inline
def quick_exponential(rng: Rng) -> float:
    """`Rng.exponential` by the ziggurat method, which in 98% of the calls takes one multiplication."""
    offset = 0.0
    while True:
        word = rng.word()
        layer = word & np.uint64(_LAYERS - 1)
        x = np.int64(word >> np.uint64(11)) * 2.0**-53 * _WIDTHS[layer]
        if not rarely(x >= _WIDTHS[layer + np.uint64(1)]):
            return offset + x
        low, high = _HEIGHTS[layer], _HEIGHTS[layer + np.uint64(1)]
        if layer == 0:
            offset += _TAIL
        elif low + rng.uniform() * (high - low) < math.exp(-x):
            return offset + x


@inline
def advance(run: Run, evaluations: float) -> bool:
    """Let time pass, and return whether the last of these evaluations is still part of the run."""
    counter = run.counter
    counter.add(evaluations)
    if counter.evaluations() == math.inf:
        raise OverflowError(
            "The run takes more than 1.8e308 evaluations, beyond float64. Set a finite budget."
        )
    return not counter.is_past_the_end()


@inline
def use_up_budget(run: Run) -> None:
    """End a run that can never improve. It would use up any budget, also an infinite one."""
    run.counter.add(math.inf)
