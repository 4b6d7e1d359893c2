"""What every algorithm provides."""

import copy
from typing import Any, NamedTuple

from rsh.algorithms.support import Structure, check_problem
from rsh.compiled.jit import Part, all_builtin, is_builtin
from rsh.problems.base import Problem
from rsh.problems.multiobjective import MultiObjectiveProblem
from rsh.run import Run
from rsh.run_settings import DEFAULTS, RunSettings
from rsh.spaces import Bits, Space, require

COSTLY_BUDGET = 200
"""The default budget of methods for costly functions, and of all algorithms on a `Simulation`."""


class Algorithm(Part):
    space: type[Space] = Bits
    """The kind of space that it searches."""

    model_based = False
    """True for methods for few, costly evaluations. They run in the interpreter with a `ModelBasedRun`."""

    compares_parents = True
    """False if no offspring is ever compared with a parent, so that there is none to evaluate again."""

    handles_constraints = False
    """True if it can search where points may be infeasible (see `rsh.model_based_run.Outcome`)."""

    has_several_objectives = False
    """True for a `MultiObjectiveAlgorithm`."""

    default_budget = 1e9

    stream_version = 0
    """It rises when the runs under a seed change, but not their distribution. Each run is stored with it."""

    fitted_with: "Fitting | None" = None

    def prepare(self, problem: Problem) -> None:
        """Called once, in Python: allocate what `search` needs, or raise `NotApplicable`."""

    def search(self, run: Run) -> None:
        """Evaluate points while `run.going()`. Nothing may carry over from an earlier run."""
        raise NotImplementedError


class MultiObjectiveAlgorithm(Algorithm):
    """`prepare` gets a `MultiObjectiveProblem`, and `search` a `MultiObjectiveRun`."""

    has_several_objectives = True


class Fitting(NamedTuple):
    settings: RunSettings
    original: Algorithm | None
    """An unfitted copy, if each run has its own instance, which a user's `prepare` may read."""


def fit(algorithm: Algorithm, problem: Problem, settings: RunSettings = DEFAULTS) -> None:
    """Make `algorithm` ready for `problem` and `settings`, or raise `NotApplicable`."""
    if isinstance(problem, MultiObjectiveProblem):
        require(
            algorithm.has_several_objectives,
            f"the algorithm is for one objective, and the problem has {problem.objectives}",
        )
    else:
        require(
            not algorithm.has_several_objectives,
            "the algorithm is for several objectives, and the problem has one",
        )
    if not isinstance(problem.space, algorithm.space):
        require(False, f"the algorithm searches {algorithm.space.name}, not {problem.space.name}")
    if problem.is_simulation:
        _fit_to_simulation(algorithm, problem)
    check_problem(problem, settings)
    is_refitted = problem.instance_per_run and not all_builtin(algorithm)
    original = copy.deepcopy(algorithm) if is_refitted else None
    algorithm.prepare(problem)
    if not _is_ready_as_prepared(algorithm, problem, settings):
        Structure(algorithm).adapt(problem, settings)
    algorithm.fitted_with = Fitting(settings, original)


def _fit_to_simulation(algorithm: Algorithm, problem: Any) -> None:
    if problem.has_constraints and not algorithm.handles_constraints:
        advice = "" if is_builtin(type(algorithm)) else " (its class does not say handles_constraints = True)"
        require(False, f"the algorithm does not handle constraints{advice}")
    algorithm.default_budget = min(algorithm.default_budget, COSTLY_BUDGET)


def _is_ready_as_prepared(algorithm: Algorithm, problem: Problem, settings: RunSettings) -> bool:
    """New parts are made for plain runs, and built-in loops mark their generations themselves.

    Looking through the parts all the same would delay the start of a large sweep.
    """
    is_plain = settings == DEFAULTS and not problem.is_noisy and problem.changing_order is None
    return is_plain and is_builtin(type(algorithm)) and algorithm.fitted_with is None
