"""What runs have left in their buffers, as rows. A run that cannot be trusted is marked as failed here."""

import math
from typing import Any

import numpy as np

from rsh.batch import Batch
from rsh.fitness import fitness_sign
from rsh.model_based_run import ModelBasedRun
from rsh.multiobjective_run import MultiObjectiveRun
from rsh.problems.base import Problem
from rsh.recording.points import point_columns
from rsh.recording.rows import Rows, Status
from rsh.run import Run


class Results:
    """Makes the rows of one runner. `problem` must be at the instance of the latest run."""

    def __init__(self, problem: Problem, budget: float, trace_level: int, marks_generations: bool) -> None:
        self.problem, self.budget = problem, budget
        self.trace_level, self.marks_generations = trace_level, marks_generations

    def of_batch(self, run: Run, batch: Batch, first: int, error: str, slack: float) -> Rows:
        """An `error` is that of the last run. A value may exceed the stated optimum by `slack`."""
        done = int(batch.done[0])
        runtime, evaluations, best = batch.runtime[:done], batch.evaluations[:done], batch.best[:done]
        ended = np.where(
            (evaluations >= self.budget) & (evaluations < math.inf), Status.BUDGET, Status.STOPPED
        )
        status = np.where(runtime < math.inf, Status.SOLVED, ended)
        notes = dict(run.notes) if isinstance(run, ModelBasedRun) else {}
        error = error or _objection(run, done - 1, best[-1]) or self.reason_to_distrust(best[-1], slack)
        if error:
            status[-1], runtime[-1], notes["error"] = Status.FAILED, math.inf, error
        length = batch.trace_length[:done]
        return Rows(
            done,
            run=np.arange(first, first + done),
            status=status,
            runtime=runtime,
            evaluations=evaluations,
            best=best,
            seconds=batch.seconds[:done],
            budget=self.budget,
            trace_level=self.trace_level,
            improvements=batch.improvements[:done],
            generations=batch.generations[:done] if self.marks_generations else math.nan,
            run_optimum=batch.optimum[:done],
            trace_length=length,
            trace_evaluations=run.progress.trace.times[: length.sum()],
            trace_value=run.sign * run.progress.trace.values[: length.sum()],
            note_length=np.where(np.arange(done) == done - 1, len(notes), 0),
            note_name=list(notes),
            note_text=list(notes.values()),
            **(
                run.last.columns(run.problem, done)
                if isinstance(run, MultiObjectiveRun)
                else self._best_points(batch)
            ),
            **_history(run),
            **({} if run.observer is None else run.observer.columns(batch.observed_length[:done])),
        )

    def _best_points(self, batch: Batch) -> dict[str, Any]:
        has_point = batch.has_point[: batch.done[0]]
        return point_columns(self.problem.space, batch.points[: batch.done[0]][has_point], has_point)

    def reason_to_distrust(self, best: float, slack: float) -> str:
        """Why a run that ended in good order still cannot be trusted."""
        optimum = self.problem.optimum
        if best != best:
            return "No evaluation gave a value."
        if fitness_sign(self.problem.maximize) * (best - optimum) > max(slack, 1e-9 * abs(optimum)):
            return f"The value {best} is better than the problem's stated optimum, {optimum}."
        return ""

    def failed_before_start(self, number: int, error: str) -> Rows:
        return Rows(
            1,
            run=number,
            status=Status.FAILED,
            runtime=math.inf,
            budget=self.budget,
            trace_level=self.trace_level,
            note_length=1,
            note_name=["error"],
            note_text=[error],
        )

    def unfinished(self, run: Run, number: int) -> Rows:
        return Rows(1, run=number, runtime=math.nan, best=math.nan, budget=self.budget, **_history(run))


def _objection(run: Run, number: int, best: float) -> str:
    return run.objection(number, best) if isinstance(run, MultiObjectiveRun) else ""


def _history(run: Run) -> dict[str, Any]:
    if not isinstance(run, ModelBasedRun):
        return {}
    numbers = np.array(run.history)
    return {"history_numbers": numbers, "history_length": numbers.size}
