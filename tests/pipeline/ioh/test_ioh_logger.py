"""Logs that `ioh` itself writes, against what the caller of the problem saw."""

import math
import os
from pathlib import Path

import numpy as np
import pytest

from pipeline.ioh import logs

ioh = pytest.importorskip("ioh")
pytestmark = pytest.mark.usefixtures("here")

TRIGGER, SUITE = ioh.logger.trigger, ioh.ProblemClass
MAX, MIN = ioh.OptimizationType.MAX, ioh.OptimizationType.MIN


def sphere(x):
    return float(np.square(x).sum())


def wrapped(function=sphere, name="mine", direction=MIN, **more):
    return ioh.wrap_problem(function, name, dimension=2, optimization_type=direction, lb=-5, ub=5, **more)


def constrained(enforced, direction):
    weight, enforced = -30.0 if direction == MAX else 30.0, getattr(ioh.ConstraintEnforcement, enforced)
    constraint = ioh.RealConstraint(lambda x: float(max(0, 2 - x[0])), weight=weight, enforced=enforced)
    return wrapped(direction=direction, constraints=[constraint])


def inverted(problem):
    problem.invert()
    return problem


def drive(problems, lengths=(12, 1, 0, 30, 7), radius=5, prepare=lambda logger: None, **options):
    """Random search. Returns each run's problem, raw values and fitness, which includes penalties."""
    rng, seen = np.random.default_rng(1), []
    logger = ioh.logger.Analyzer(root=os.getcwd(), folder_name="in", **options)
    prepare(logger)
    for problem in problems:
        problem.attach_logger(logger)
        n, sign = problem.meta_data.n_variables, 1 if problem.meta_data.optimization_type == MAX else -1
        real = isinstance(problem, ioh.problem.RealSingleObjective)
        for length in lengths:
            raw, fitness = [], []
            for _ in range(length):
                fitness.append(
                    sign * problem(rng.uniform(-radius, radius, n) if real else rng.integers(0, 2, n))
                )
                raw.append(problem.state.current_internal.y)
            if length:
                seen.append(
                    (problem.meta_data.name, raw, np.nan_to_num(fitness, nan=-math.inf, neginf=-math.inf))
                )
            problem.reset()
        problem.detach_logger()
    logger.close()
    return seen


def true_outcomes(seen):
    """Each run's problem, length, and the time and raw value of its best point if it has one."""
    return sorted(
        (name, len(raw), [(fitness.argmax() + 1, raw[fitness.argmax()])] if fitness.max() > -math.inf else [])
        for name, raw, fitness in seen
    )


def traces(found):
    for log in found:
        cuts = np.cumsum(log.lengths)[:-1]
        for *trace, length in zip(
            np.split(log.times, cuts), np.split(log.values, cuts), log.evaluations, strict=True
        ):
            yield log.scenario.problem, length, list(zip(*trace, strict=True))


def outcomes(found):
    return sorted((name, length, trace[-1:]) for name, length, trace in traces(found))


def read():
    return logs.read(Path("in"), False, [])


PROBLEMS = {
    "BBOB beyond its box": (lambda: ioh.get_problem(23, 1, 2), 10, False),
    "PBO, transformed": (lambda: ioh.get_problem(22, 51, 8, SUITE.PBO), 5, True),
    "inverted BBOB": (lambda: inverted(ioh.get_problem(1, 1, 2)), 5, False),
    "inverted BBOB beyond its box": (lambda: inverted(ioh.get_problem(23, 1, 2)), 7, False),
    "inverted PBO": (lambda: inverted(ioh.get_problem(1, 2, 6, SUITE.PBO)), 5, True),
    "CEC 2013": (lambda: ioh.get_problem(1104, 1, 2, SUITE.CEC2013), 5, False),
    "negated": (lambda: wrapped(transform_objectives=lambda y, instance: -y), 5, True),
    "soft constraint": (lambda: constrained("SOFT", MIN), 5, False),
    "soft constraint, maximised": (lambda: constrained("SOFT", MAX), 5, True),
    "hard constraint": (lambda: constrained("HARD", MIN), 5, False),
    "NaN": (lambda: wrapped(lambda x: math.nan if x[0] < 1 else sphere(x)), 5, False),
    "inf": (lambda: wrapped(lambda x: math.inf if x[0] < 1 else sphere(x)), 5, False),
    "rounded to zero": (lambda: wrapped(lambda x: 10 ** -abs(4 * x[0])), 5, False),
}


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("trigger", [TRIGGER.ON_IMPROVEMENT, TRIGGER.ALWAYS], ids=["improvement", "always"])
def test_each_run_has_its_true_best_point(name, trigger):
    make, radius, maximize = PROBLEMS[name]
    extra = {"additional_properties": [ioh.logger.property.PENALTY], "store_positions": True}
    seen = drive([make()], radius=radius, triggers=[trigger], **extra)
    assert outcomes(found := read()) == true_outcomes(seen)
    assert found[0].directions() == {maximize}


def test_runs_without_a_feasible_point_are_counted_though_not_listed():
    seen = drive([ioh.get_problem(1, 1, 2, SUITE.SBOX)], radius=8)
    assert outcomes(read()) == true_outcomes(seen)
    assert [] in [best for _, _, best in true_outcomes(seen)]


@pytest.mark.parametrize(
    ("trigger", "times"), [(TRIGGER.Each(5), range(5, 31, 5)), (TRIGGER.At({1, 3, 10, 30}), (1, 3, 10, 30))]
)
def test_on_a_schedule_every_run_has_its_best_row(trigger, times):
    seen = drive([ioh.get_problem(1, 1, 2)], lengths=[30] * 12, triggers=[trigger])
    bests = [trace[-1][1] for _, _, trace in traces(read())]
    assert bests == pytest.approx([min(raw[time - 1] for time in times) for _, raw, _ in seen], abs=1e-10)


@pytest.mark.parametrize("n", [6, 7])
def test_functions_with_the_same_number_are_told_apart(n):
    onemax = [ioh.get_problem(1, instance, 6, SUITE.PBO) for instance in (1, 2)]
    seen = drive([onemax[0], ioh.get_problem(1, 1, n), onemax[1]])
    assert outcomes(found := read()) == true_outcomes(seen)
    assert {log.scenario.problem: log.directions() for log in found} == {"OneMax": {True}, "Sphere": {False}}


@pytest.mark.parametrize("name", ['a "b" c', "ends in \\", r"$\beta$", "(μ+λ)", 'x", "y', "nan inf"])
def test_names_are_not_escaped(name):
    def prepare(logger):
        logger.add_experiment_attribute(name, name)
        logger.add_run_attribute(name, math.nan)

    seen = drive([wrapped(name=name)], prepare=prepare, algorithm_name=name, algorithm_info=name)
    assert outcomes(found := read()) == true_outcomes(seen)
    assert (found[0].scenario.algorithm, found[0].scenario.attributes) == (name, {"info": name, name: name})


def test_instances_are_read_beside_a_name_with_a_backslash():
    drive([ioh.get_problem(1, each, 6, SUITE.PBO) for each in (3, 4)], [5], algorithm_name=r"$\mu$ EA")
    assert [instance for log in read() for instance in log.instances()] == [3, 4]
