"""Simulated error rates of verdicts, and of the intervals of means."""

import math
from collections.abc import Iterator

import numpy as np

from benchmarks._runtimes import RUNTIME_SHAPES, Sampler, law_and_sampler
from benchmarks.harness import Figure
from pipeline.analysis.summary import mean_interval
from pipeline.analysis.verdicts import LEVEL, holm, weigh
from rsh.theory.law import Law


def _cases() -> list[tuple[Law, Sampler]]:
    return [
        law_and_sampler(*case)
        for case in (("onemax", 10), ("onemax", 100), ("leadingones", 50), ("jump", 20))
    ]


def false_alarms(reports: int, runs: int, know_law: bool, seed: int = 0) -> float:
    """The share of reports of 100 tests that call some value violated, when each is exactly the mean."""
    rng, cases = np.random.default_rng(seed), _cases()
    p_values = np.empty((reports, 100))
    for test in range(100):
        (law, sampler), kind = cases[test % 4], ("exact", "upper", "lower")[test % 3]
        for report, times in enumerate(sampler(rng, (reports, runs))):
            p_values[report, test] = _p_value(times, kind, law, know_law)
    return float(np.mean([holm(report).min() <= LEVEL for report in p_values]))


def _p_value(times: np.ndarray, kind: str, law: Law, know_law: bool) -> float:
    if know_law and abs(times.mean() - law.mean) * math.sqrt(len(times)) < 2 * law.std:
        return 1.0  # far from significant, and not worth the chain's solves
    return weigh(times, True, kind, law.mean, law if know_law else None).p_value


def power(samples: int, kind: str, factor: float, know_law: bool, seed: int = 0) -> float:
    """How often 100 runs refute a value of `factor` times their expectation, in a report of 100 tests.

    The figure is that of the hardest case.
    """
    rng = np.random.default_rng(seed)
    caught = [
        [
            100 * _p_value(times / factor, kind, law, know_law) <= LEVEL
            for times in sampler(rng, (samples, 100))
        ]
        for law, sampler in _cases()
    ]
    return float(np.mean(caught, axis=1).min())


def mean_coverage(shape: str, runs: int, samples: int, seed: int = 0) -> float:
    """How often the interval of the mean holds the expectation."""
    draws = RUNTIME_SHAPES[shape](np.random.default_rng(seed), (samples, runs))
    return float(np.mean([low <= 1000 <= high for _, low, high in map(mean_interval, draws)]))


def measure() -> Iterator[Figure]:
    for know_law, which in ((True, "law known"), (False, "law unknown")):
        for runs in (10, 100):
            rate = 100 * false_alarms(1000, runs, know_law)
            yield Figure(
                f"Reports of 100 true values with one violated or doubtful, {runs} runs, {which}",
                rate,
                "%",
                "≤ 1",
            )
    for kind, factor, know_law in (("upper", 0.5, False), ("exact", 0.5, True), ("lower", 2, False)):
        caught = 100 * power(500, kind, factor, know_law)
        yield Figure(
            f"Caught with 100 runs among 100 tests: {kind}, {factor} times the mean", caught, "%", "≥ 95"
        )
    for shape in RUNTIME_SHAPES:
        for runs in (3, 5, 10, 30, 100, 1000):
            covered = 100 * mean_coverage(shape, runs, 10_000)
            yield Figure(f"Intervals that cover the mean, {shape} runtimes, {runs} runs", covered, "%", "")
