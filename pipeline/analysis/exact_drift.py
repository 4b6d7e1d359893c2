"""The drift of a cell's fitness as its Markov chain gives it, to stand beside the observed one."""

import contextlib
import math

import numpy as np

import rsh.theory
from pipeline.analysis.cells import Sample
from pipeline.analysis.described import Describer
from pipeline.analysis.theory_budget import DRIFT_OPERATIONS
from rsh.theory.drift import ExactDrift
from rsh.theory.settings import START, TIES, tolerates


def exact_drift(describer: Describer, sample: Sample) -> dict[float, tuple[float, float]]:
    """For each value: its expected change in a generation, and how many generations begin there on average.

    It is empty where there is no chain within `DRIFT_OPERATIONS`. The visits are those of runs that end when
    they are solved, so they are NaN for other runs. A value is then left out if its states differ in drift.
    """
    described = describer(sample.cell)
    if isinstance(described, str):
        return {}
    runs_on = describer.ds.attrs.get("until") == "budget"
    if runs_on and not tolerates(START | TIES, *described):
        return {}  # The chain ends at a solved point, which these runs may reject or improve on.
    by_state = None
    with (
        contextlib.suppress(rsh.theory.TooLarge),
        describer.distribution_allowance(sample.cell, DRIFT_OPERATIONS) as allowance,
    ):
        by_state = rsh.theory.exact_drift(*described, allowance)
    if by_state is None:
        return {}
    is_elitist = described.algorithm.scheme == "plus"
    if sample.solved < len(sample.run) or (runs_on and not is_elitist):
        by_state = by_state._replace(visits=np.full(len(by_state.visits), math.nan))
    return _by_value(by_state)


def _by_value(by_state: ExactDrift) -> dict[float, tuple[float, float]]:
    values, first, group = np.unique(by_state.value, return_index=True, return_inverse=True)
    visits, drift = np.bincount(group, by_state.visits), by_state.drift[first]
    differs = np.bincount(group, ~np.isclose(by_state.drift, drift[group], rtol=1e-9, atol=0)) > 0
    with np.errstate(invalid="ignore"):
        drift = np.where(differs, np.bincount(group, by_state.visits * by_state.drift) / visits, drift)
    rows = zip(values.tolist(), drift.tolist(), visits.tolist(), strict=True)
    return {value: (change, count) for value, change, count in rows if not math.isnan(change)}
