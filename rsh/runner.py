"""Seeded runs of one algorithm on one problem: parts in, rows out."""

import contextlib
import copy
import math
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from rsh.algorithms.base import Algorithm, fit
from rsh.algorithms.reach import run_class
from rsh.algorithms.support import Structure
from rsh.batch import Batch, fill
from rsh.compiled import jit
from rsh.fitness import fitness_sign
from rsh.front_search import FrontSearch, needs_front_search
from rsh.loop import Loop, RepeatRun
from rsh.machine import nanoseconds
from rsh.model_based_run import ModelBasedRun, SimulationRun
from rsh.noise import Noise, needs_noise_part
from rsh.pareto.distinct import OutOfRoom
from rsh.population_room import PopulationRoom
from rsh.problems.base import Problem
from rsh.problems.multiobjective import MultiObjectiveProblem
from rsh.problems.noise_check import UndeclaredNoise
from rsh.problems.random_instances import Instances, RandomProblem
from rsh.recording.best_so_far import BestSoFar, NotANumber
from rsh.recording.counter import EvaluationCounter
from rsh.recording.observer import Observer
from rsh.recording.rows import TRACE_LEVELS, Rows
from rsh.recording.trace import NONE, WINDOW, Trace
from rsh.results import Results
from rsh.rng import preserved_global_generators, seed_global_generators, stream_key
from rsh.run import Run
from rsh.run_settings import DEFAULTS, RunSettings, initial_ones
from rsh.spaces import Box
from rsh.vector_noise import VectorNoise

_BATCH_BYTES = 2**23
_TRACE_ROWS = 2**18


def target(problem: Problem, tolerance: float, settings: RunSettings = DEFAULTS) -> float:
    """The value at which a run counts as solved; NaN if there is no target and the optimum is unknown."""
    if settings.target is not None and settings.target != problem.optimum:
        return float(settings.target)
    slack = (
        tolerance * (abs(problem.optimum) or 1.0) if isinstance(problem.space, Box) else problem.rounding()
    )
    return problem.optimum - fitness_sign(problem.maximize) * slack


class Runner:
    """Run number i of the family `stream` gives the same result however the runs are grouped.

    `algorithm` must be ready for `problem` and `settings` (see `rsh.algorithms.base.fit`). `observe` names
    quantities that it offers. The global generators of `random` and `numpy.random` are seeded for each run
    of users' code, and afterwards left as they were found.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        problem: Problem,
        stream: str = "",
        budget: float = 1e9,
        until: str = "solved",
        tolerance: float = 0.01,
        trace: str = "compact",
        settings: RunSettings = DEFAULTS,
        observe: tuple[str, ...] = (),
    ) -> None:
        if algorithm.fitted_with and algorithm.fitted_with.settings != settings:
            raise ValueError("The algorithm was fitted for other settings. Give fit and Runner the same.")
        self.algorithm, self.problem, self.stream = algorithm, problem, stream
        self.key, self.budget, self.stops_at_target = stream_key(stream), budget, until != "budget"
        self.level, self.trace_rows = TRACE_LEVELS.index(trace), _TRACE_ROWS
        self.settings, self.observe, self.tolerance = settings, observe, tolerance
        self.sign = fitness_sign(problem.maximize)
        self.results = Results(problem, budget, self.level, Structure(algorithm).marks_generations())
        self.room = PopulationRoom(self.level != NONE, "hypervolume" in observe)
        self.front_search = FrontSearch(budget)
        self.has_users_parts = not jit.all_builtin(algorithm, problem)
        # Users' code gets fresh copies and freshly seeded generators, so each run is a call of its own.
        self.one_by_one = (
            self.has_users_parts
            or problem.calls_foreign_code
            or (problem.instance_per_run and not isinstance(problem, RandomProblem))
            or algorithm.model_based
        )
        self.sets_up_each_run = self.one_by_one and (
            self.has_users_parts
            or problem.instance_per_run
            or algorithm.model_based
            or problem.is_simulation
            or isinstance(problem, MultiObjectiveProblem)
        )
        """Otherwise runs share their buffers and rows, which takes half the time of a short one."""
        self.instances = Instances() if problem.instance_per_run and not self.one_by_one else None
        """Set if the compiled loop draws each run's instance. Otherwise that is done here, in Python."""
        self.preserving_generators = (
            preserved_global_generators if self.one_by_one else contextlib.nullcontext
        )
        with self.preserving_generators():
            problem.load()
        self.loop = Loop(fill, algorithm, problem)
        self._filling: tuple[Batch, int, int] | None = None

    @property
    def target(self) -> float:
        """The value that solves the problem's present instance."""
        return target(self.problem, self.tolerance, self.settings)

    def run(
        self,
        first: int,
        stop: int,
        seconds: float = math.inf,
        halt: np.ndarray | None = None,
        known: np.ndarray | None = None,
        report: Callable[[Rows], None] | None = None,
    ) -> Rows:
        """Runs `first` to `stop` − 1, or as many as fit into `seconds`, but at least one.

        Setting `halt[0]` from another thread abandons the run under way. A model-based run takes up the
        history `known`, and passes its unfinished row to `report` after each evaluation.
        """
        halt = np.zeros(1, np.int64) if halt is None else halt
        with self.preserving_generators():
            return self._run(first, stop, seconds, halt, known, report)

    def under_way(self) -> tuple[int, float] | None:
        """For another thread: the number of the run that is being done, and its seconds so far."""
        return _under_way(*filling) if (filling := self._filling) else None

    def _run(
        self,
        first: int,
        stop: int,
        seconds: float,
        halt: np.ndarray,
        known: np.ndarray | None,
        report: Callable[[Rows], None] | None,
    ) -> Rows:
        parts: list[Rows] = []
        deadline = 0
        self.loop.refresh()
        while first < stop and not halt[0] and (not parts or nanoseconds() < deadline):
            try:
                algorithm, problem = self._parts_for_run(first)
                if needs_front_search(problem):
                    self.front_search.begin(problem, first)
            except (Exception, SystemExit):
                parts.append(self.results.failed_before_start(first, traceback.format_exc()))
                deadline, first, known = deadline or _deadline(seconds), first + 1, None
                continue
            run, batch = self._set_up(algorithm, problem, stop - first, halt)
            if isinstance(run, ModelBasedRun):
                run.known = known
                if report:
                    run.on_evaluation = lambda run=run, i=first: report(self.results.unfinished(run, i))  # type: ignore[misc]
            self.loop.compile(algorithm, run, batch, self.key, 0, 0)
            deadline = deadline or _deadline(seconds)
            error, self._filling = "", (batch, first, nanoseconds())
            try:
                with np.errstate(over="ignore"):
                    fill_batch = self._fill_one_by_one if self.one_by_one else self.loop
                    fill_batch(algorithm, run, batch, self.key, first, deadline)
                if batch.done[0] and needs_front_search(problem):
                    self._check_front(run, batch)
            except RepeatRun:
                continue
            except OutOfRoom:  # The next round repeats this run with more room, if there is any.
                error = self.room.grow(problem)
            except UndeclaredNoise as verdict:
                error = str(verdict)
            except NotANumber:
                error = problem.error or "The objective returned NaN."
            except (Exception, SystemExit):
                error = traceback.format_exc()
            finally:
                filling, self._filling = self._filling, None
            known = None
            trace = run.progress.trace
            if trace.overflowed():  # The next round repeats this run with a larger buffer.
                self.trace_rows, error = 2 * (self.trace_rows + int(trace.improvements())), ""
            elif error:
                batch.append(run, _under_way(*filling)[1])
            if batch.done[0]:
                if self.instances:
                    problem.optimum = float(batch.optimum[batch.done[0] - 1])
                parts.append(self.results.of_batch(run, batch, first, error, self._slack()))
                first += int(batch.done[0])
        return Rows.concat(parts)

    def _fill_one_by_one(
        self, algorithm: Algorithm, run: Run, batch: Batch, key: np.ndarray, first: int, deadline: int
    ) -> None:
        """Like `fill`, but the global generators are seeded for each run. Only the last may be faulty."""
        slack, spent = self._slack(), 0
        for done in range(batch.runtime.size):
            self._before_run(first + done)
            self._filling = batch, first, nanoseconds() - spent
            try:
                self.loop(algorithm, run, batch, key, first, 0)
            except BaseException as error:
                batch.done[0] = done  # The run may have been entered before it was found to be void.
                if done and isinstance(error, RepeatRun):
                    return
                raise
            is_over = batch.done[0] == done or nanoseconds() >= deadline
            if is_over or self.results.reason_to_distrust(batch.best[done], slack):
                return
            spent += int(batch.seconds[done] * 1e9)

    def _before_run(self, number: int) -> None:
        seed_global_generators(int(stream_key(f"{self.stream} {number}")[0]) >> 32)

    def _slack(self) -> float:
        return abs(target(self.problem, self.tolerance) - self.problem.optimum)

    def _check_front(self, run: Any, batch: Batch) -> None:
        """Have the batch's one run repeated if more is known of the front now than when it was counted."""
        problem, is_solved = run.problem, batch.runtime[0] < math.inf
        evaluations = batch.evaluations[0] + problem.optimum * problem.n if is_solved else 0
        batch.done[0] = 0  # If the search fails, so does the run.
        if self.front_search.learns_from(
            problem, run.held.known.listed(), run.last.latest_points(), evaluations
        ):
            raise RepeatRun
        batch.done[0] = 1

    def _parts_for_run(self, number: int) -> tuple[Algorithm, Problem]:
        if self.instances or not self.problem.instance_per_run:
            return self._parts()
        self.problem.load_instance(number + 1)
        algorithm, problem = self._parts()
        if algorithm.fitted_with and (original := algorithm.fitted_with.original):
            fit(algorithm := original, problem, self.settings)
        return algorithm, problem

    def _parts(self) -> tuple[Algorithm, Problem]:
        """Users' parts are copied for each run, so that nothing carries over from one to the next."""
        parts = self.algorithm, self.problem
        if not self.has_users_parts:
            return parts
        shared = {id(self.problem): self.problem} if jit.all_builtin(self.problem) else {}
        return copy.deepcopy(parts, shared)

    def _set_up(
        self, algorithm: Algorithm, problem: Problem, wanted: int, halt: np.ndarray
    ) -> tuple[Run, Batch]:
        point = problem.space.new()[: 0 if self.level == NONE else None]
        size = 1 if self.sets_up_each_run else min(wanted, max(1, _BATCH_BYTES // (64 + point.nbytes)))
        if not isinstance(problem, MultiObjectiveProblem):
            return self._new_run(problem, halt, Noise), Batch(size, point)
        best_known = self.front_search.vectors if needs_front_search(problem) else None
        held, last = self.room.reserve(algorithm, problem, size, best_known)
        return self._new_run(problem, halt, VectorNoise, held=held, last=last), Batch(last.runs, point[:0])

    def _new_run(self, problem: Problem, halt: np.ndarray, noise: Callable[..., Noise], **parts: Any) -> Run:
        rows, goal = WINDOW if self.level == NONE else self.trace_rows, self.sign * self.target
        trace = Trace(self.level, rows, self.sign * problem.optimum, goal)
        return (SimulationRun if problem.is_simulation else run_class(self.algorithm))(
            problem,
            EvaluationCounter(self.budget, halt),
            BestSoFar(trace, goal, self.stops_at_target, aims_at_optimum=self.settings.target is None),
            initial_ones=initial_ones(problem.n, self.settings),
            noise=noise(problem, self.settings) if needs_noise_part(problem, self.settings) else None,
            observer=Observer(self.observe, self.sign) if self.observe else None,
            instances=self.instances,
            **parts,
        )


def _under_way(batch: Batch, first: int, start: int) -> tuple[int, float]:
    """`first` is the batch's first run, which began at `start` if no time was lost between runs."""
    done = int(batch.done[0])
    return first + done, (nanoseconds() - start) * 1e-9 - float(batch.seconds[:done].sum())


def _deadline(seconds: float) -> int:
    """The clock's reading after that many seconds."""
    return nanoseconds() + int(min(seconds, 1e9) * 1e9)
