"""The tests of a sample against a value. `python -m benchmarks verdicts` has the simulations at full size."""

import math

import numpy as np
import pytest
from scipy.stats import nbinom

from benchmarks.verdicts import false_alarms, power
from pipeline.analysis.verdicts import LEVEL, Evidence, above_bound, chernoff, holm, verdicts, weigh
from rsh.theory.law import GeometricLaw


@pytest.mark.parametrize("know_law", [True, False])
def test_true_values_are_rarely_called_violated_or_doubtful(know_law):
    """At a true rate of 0.2%, as measured, over 4 alarms in 200 reports have probability 1e-4."""
    assert false_alarms(200, 30, know_law) <= 0.02


@pytest.mark.parametrize(
    "kind, factor, know_law",
    [
        ("upper", 0.5, False),
        ("exact", 0.5, True),
        ("exact", 2, True),
        ("lower", 2, True),
        ("lower", 2, False),
    ],
)
def test_a_factor_of_two_is_caught(kind, factor, know_law):
    """At a true power of 98%, under 93% of 200 samples has probability 1e-5."""
    assert power(200, kind, factor, know_law) >= 0.93


@pytest.mark.parametrize("mean", [20, 60, 160, 400])
def test_chernoff_bounds_the_exact_tail_closely(mean):
    runs, failures = 10, 10 * mean - 10
    exact = nbinom.cdf(failures, runs, 0.01) if mean < 100 else nbinom.sf(failures - 1, runs, 0.01)
    assert exact <= chernoff(GeometricLaw(0.01), mean, runs) <= 40 * exact


def test_the_e_value_needs_no_assumption_on_the_tail():
    """Nearly every run is above the mean. Markov's inequality allows 50 alarms; over 80 has chance 1e-4."""
    samples = np.where(np.random.default_rng(0).random((1000, 30)) < 0.9, 100 / 0.9, 0)
    assert sum(above_bound(times, 100) <= 0.05 for times in samples) <= 80


@pytest.mark.parametrize("law", [None, GeometricLaw(1e-3)])
def test_unfinished_runs_show_only_that_a_value_is_too_small(law):
    cut_off = np.full(100, 100.0)
    for kind in ("exact", "lower"):
        assert weigh(cut_off, False, kind, 1000, law).p_value == 1
        assert weigh(cut_off, True, kind, 1000, law).p_value < 1e-9
    for kind in ("exact", "upper"):
        assert weigh(100 * cut_off, False, kind, 1000, law).p_value < 1e-9


def test_rare_long_runs_do_not_refute_a_true_lower_bound():
    assert weigh(np.full(100, 5.0), True, "lower", 1e9, GeometricLaw(0)).p_value == 1


def test_only_the_test_that_assumes_a_tail_is_called_approximate():
    times = np.arange(1.0, 50)
    assert weigh(times, True, "lower", 30).test == "approximate"
    assert weigh(times, True, "lower", 30, GeometricLaw(1 / 40)).test == "Chernoff"
    assert weigh(times, True, "upper", 30).test == "e-value"


def verdict_on(times, kind, value, finished=True):
    (found,) = verdicts([weigh(np.asarray(times, float), finished, kind, value)], [finished])
    return found


@pytest.mark.parametrize("runs", [10, 100])
@pytest.mark.parametrize("kind, value", [("upper", 4500), ("exact", 4500), ("lower", 5500), ("exact", 5500)])
def test_strong_evidence_from_an_approximate_test_is_doubtful(runs, kind, value):
    """The runs vary by 2%, as those of the UMDA do."""
    found = verdict_on(np.random.default_rng(0).normal(4750, 100, runs).round(), kind, value)
    assert (found.verdict, found.test) == ("doubtful", "approximate") and found.p_adjusted <= LEVEL


def test_a_violation_names_its_rigorous_test():
    found = verdict_on(np.arange(1000, 1100), "upper", 500)
    assert (found.verdict, found.test) == ("violated", "e-value")
    assert found.p_value == above_bound(np.arange(1000.0, 1100), 500)


def test_a_few_equal_runs_raise_no_doubt():
    """RLS on one bit takes 1 or 2 evaluations, and a budget just above the mean often cuts five runs off."""
    assert verdict_on([2] * 5, "upper", 1.5).verdict == "consistent"
    assert verdict_on([1050] * 5, "upper", 1000, finished=False).verdict == "inconclusive"
    assert verdict_on([1050] * 30, "upper", 1000, finished=False).verdict == "doubtful"


def test_holm_and_the_verdicts():
    asymptotic = weigh(np.ones(5), True, "asymptotic", 1e9).p_value
    p_values = [0.004, asymptotic, 0.002, 0.5, 0.0045, 0.3]
    assert holm(np.array(p_values)) == pytest.approx([0.016, math.nan, 0.01, 0.6, 0.016, 0.6], nan_ok=True)
    found = verdicts([Evidence.rigorous(p, "") for p in p_values], [True, True, False, False, True, True])
    assert [each.verdict for each in found] == [
        "consistent",
        "reference",
        "violated",
        "inconclusive",
        "consistent",
        "consistent",
    ]
