"""Model-based runs under noise: what their histories hold, and that they can be taken up again."""

import numpy as np
import pytest
from heuristics import interpreted, runner_for, same_rows

from rsh.algorithms.base import fit
from rsh.algorithms.ego import EGO
from rsh.algorithms.kushner import Kushner
from rsh.algorithms.one_plus_one_es import OnePlusOneES
from rsh.problems.base import Problem
from rsh.recording import history
from rsh.recording.rows import Status
from rsh.run_settings import RunSettings
from rsh.spaces import Box

calls = []


class NoisyLine(Problem):
    is_noisy = True

    def __init__(self, has_true_values):
        super().__init__(Box([[0, 1]]), None, maximize=False)
        self.has_true_values = has_true_values

    def state(self, x):
        return x[0] if self.has_true_values else np.nan

    def noisy_value(self, x):
        calls.append(x[0])
        return x[0] + np.random.normal()


def runner(settings, budget, has_true_values=True, kind=Kushner):
    fit(algorithm := kind(), problem := NoisyLine(has_true_values), settings)
    return interpreted(runner_for(algorithm, problem, budget=budget))


@pytest.mark.parametrize("has_true_values", [True, False])
@pytest.mark.parametrize("settings", [RunSettings(), RunSettings(noise="gaussian", noise_level=1, samples=3)])
def test_a_run_that_is_taken_up_again_equals_the_undisturbed_one(settings, has_true_values):
    whole, begun = (runner(settings, budget, has_true_values).run(0, 1) for budget in (20, 7))
    calls.clear()
    resumed = runner(settings, 20, has_true_values).run(0, 1, known=begun["history_numbers"])
    assert same_rows(resumed, whole) and len(calls) == 13


@pytest.mark.parametrize(("batch", "samples"), [(1, 1), (3, 2)])
def test_ego_keeps_stored_points_that_it_would_not_propose_now(batch, samples):
    """Another run's history stands in for one that was rounded differently."""
    settings, kind = RunSettings(samples=samples), lambda: EGO(batch=batch)
    stored = runner(settings, 8 * samples, kind=kind).run(1, 2)["history_numbers"]
    calls.clear()
    resumed = runner(settings, 11 * samples, kind=kind).run(0, 1, known=stored)["history_numbers"]
    assert np.array_equal(resumed[: len(stored)], stored) and len(calls) == 3 * samples


def test_a_history_has_the_true_and_the_seen_value_of_each_sample():
    rows = runner(RunSettings(samples=2), 20).run(0, 1)
    points, true, seen = history.read(rows["history_numbers"], 1, "noisy" in rows["note_name"])
    assert np.array_equal(true, points) and np.array_equal(true[::2], true[1::2])
    assert len(np.unique(seen - true)) == 20 and rows["best"] == [true.min()]


def test_without_true_values_the_best_mean_of_samples_is_the_result():
    rows = runner(RunSettings(samples=2), 20, has_true_values=False).run(0, 1)
    seen = history.read(rows["history_numbers"], 1, noisy=True).seen
    assert rows["best"] == [seen.reshape(-1, 2).mean(axis=1).min()]


def test_a_problem_with_its_own_noise_is_called_once_for_each_evaluation():
    calls.clear()
    rows = runner(RunSettings(samples=2), 21, kind=OnePlusOneES).run(0, 1)
    assert len(calls) == 21 and rows["best"] == [min(calls)] and rows["generations"] == [5]


class ShiftedLine(Problem):
    def __init__(self, lost_instance):
        super().__init__(Box([[0, 1]]), None, maximize=False)
        self.instance_per_run, self.lost_instance, self.shift = True, lost_instance, 0.0

    def load_instance(self, number):
        if number == self.lost_instance:
            raise OSError("The instance's file is gone.")
        self.shift = 100.0 * number

    def state(self, x):
        return self.shift + x[0]


def test_the_history_of_a_run_that_cannot_start_does_not_pass_to_the_next():
    def two_runs(lost_instance, known=None):
        fit(algorithm := Kushner(), problem := ShiftedLine(lost_instance))
        return interpreted(runner_for(algorithm, problem, budget=5)).run(0, 2, known=known)

    whole = two_runs(lost_instance=0)
    resumed = two_runs(lost_instance=1, known=whole.split("history_numbers")[0][:6])
    assert resumed["status"][0] == Status.FAILED and resumed["best"][1] == whole["best"][1] >= 200
