"""Simulated error rates of intervals and verdicts when `precision=` decides on the number of runs."""

from collections.abc import Iterator

import numpy as np

from benchmarks._runtimes import RUNTIME_SHAPES, Sampler, law_and_sampler
from benchmarks.harness import Figure
from pipeline.analysis.precision import runs_needed
from pipeline.analysis.summary import mean_interval
from pipeline.analysis.verdicts import LEVEL, weigh

FIRST_RUNS = 2
"""The value of `runs`. The fewest leave the most to the stopping rule."""


def stopped_sample(sampler: Sampler, precision: float, rng: np.random.Generator) -> np.ndarray:
    times = sampler(rng, (FIRST_RUNS,))
    while (needed := runs_needed(times, precision)) > len(times):
        times = np.append(times, sampler(rng, (needed - len(times),)))
    return times


def coverage(sampler: Sampler, mean: float, precision: float, samples: int, seed: int = 0) -> float:
    rng = np.random.default_rng(seed)
    intervals = [mean_interval(stopped_sample(sampler, precision, rng)) for _ in range(samples)]
    return float(np.mean([low <= mean <= high for _, low, high in intervals]))


def false_alarms(family: str, n: int, precision: float, samples: int, seed: int = 0) -> float:
    """How often the true mean of the (1+1) EA is rejected, as a report's only value.

    It is tried as an exact value and as either bound, with and without the law. The worst of these counts.
    """
    (law, sampler), rng = law_and_sampler(family, n), np.random.default_rng(seed)
    tests = [("exact", law), ("exact", None), ("upper", None), ("lower", None)]
    rejected = [
        [weigh(times, True, kind, law.mean, known).p_value <= LEVEL for kind, known in tests]
        for times in (stopped_sample(sampler, precision, rng) for _ in range(samples))
    ]
    return float(np.mean(rejected, axis=0).max())


def measure() -> Iterator[Figure]:
    for precision in (0.3, 0.1, 0.03):
        for shape, sampler in RUNTIME_SHAPES.items():
            covered = 100 * coverage(sampler, 1000, precision, 4000)
            yield Figure(f"Intervals that cover the mean, {shape}, precision {precision}", covered, "%", "95")
        for family, n in (("onemax", 100), ("leadingones", 50), ("jump", 20)):
            rate = 100 * false_alarms(family, n, precision, 4000)
            yield Figure(f"False alarms, {family}, precision {precision}", rate, "%", "≤ 1")
