"""A cell's runtime distribution, and its fixed-target and fixed-budget curves, as theory gives them."""

import contextlib

import numpy as np

from pipeline.analysis.cells import Sample
from pipeline.analysis.described import Describer
from pipeline.analysis.stacked import Curve
from pipeline.analysis.theory_budget import OPERATIONS_PER_CURVE
from rsh.theory import (
    TooLarge,
    best_value_law,
    exact_law,
    expected_hitting_times,
    level_tail_bound,
    tail_bound,
)
from rsh.theory.progress import BestValueLaw


def exact_distribution(describer: Describer, sample: Sample, times: np.ndarray) -> Curve:
    """At each time t: the `exact` P(T ≤ t), and two proven upper bounds on P(T > t). NaN where not known."""
    described, cell = describer(sample.cell), sample.cell
    curves: dict[str, np.ndarray | None] = dict.fromkeys(("exact", "tail_bound", "level_tail_bound"))
    if not isinstance(described, str):
        with (
            contextlib.suppress(TooLarge),
            describer.distribution_allowance(cell, OPERATIONS_PER_CURVE) as work,
        ):
            if law := exact_law(*described, work):
                curves["exact"] = law.cdf(times, work)
        curves["tail_bound"] = tail_bound(*described, times)
        with contextlib.suppress(TooLarge), describer.curve_allowance(cell) as work:
            curves["level_tail_bound"] = level_tail_bound(*described, times, work)
    return {name: np.full(len(times), np.nan) if curve is None else curve for name, curve in curves.items()}


def exact_hitting_times(describer: Describer, sample: Sample, targets: np.ndarray) -> np.ndarray:
    """The expected evaluations to each target, in the problem's own sign; NaN where they are not known."""
    described, times = describer(sample.cell), None
    if not (isinstance(described, str) or sample.relative):
        with contextlib.suppress(TooLarge), describer.curve_allowance(sample.cell) as work:
            times = expected_hitting_times(*described, targets, work)
    return np.full(len(targets), np.nan) if times is None else times


def exact_best_values(describer: Describer, sample: Sample, budgets: np.ndarray) -> BestValueLaw | None:
    """The law of the best value within each budget, where it is known."""
    described = describer(sample.cell)
    if isinstance(described, str) or sample.relative or not np.all((budgets >= 1) & (budgets < np.inf)):
        return None
    with contextlib.suppress(TooLarge), describer.curve_allowance(sample.cell) as work:
        return best_value_law(*described, budgets, work)
    return None
