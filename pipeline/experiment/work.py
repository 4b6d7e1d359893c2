"""What a worker does: turn a range of runs of a cell into rows."""

import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.rules import Rules
from pipeline.errors import Aborted
from pipeline.experiment import edits, repeatable, user_code
from pipeline.experiment.cell import Cell
from rsh.recording.rows import TRACE_LEVELS, Rows, Status

if TYPE_CHECKING:
    from rsh.runner import Runner


@dataclass(frozen=True)
class RunRange:
    """Runs `start` to `stop` − 1 of a cell. `history` has the evaluations that run `start` made before."""

    cell: Cell
    rules: Rules
    budget: float
    trace: str
    start: int
    stop: int
    history: np.ndarray | None = field(default=None, compare=False)
    observe: tuple[str, ...] = ()
    offset: int = 0
    """Under the seed in `rules`, run r is number r − `offset`. That is 0 except in merged cells."""
    engine: str = "steps"


def make_runner(
    cell: Cell, rules: Rules, engine: str, budget: float, trace: str, observe: tuple[str, ...] = ()
) -> "Runner":
    from pipeline.experiment.user_runner import UserRunner
    from rsh.runner import Runner

    cell = cell.checked("algorithm", "problem")
    user_code.require(cell.code_digests)
    with user_code.running(cell.code_digests):
        if cell.code_digests:
            edits.watch_named_files(cell)
        algorithm, problem = cell.build()
        if engine == "events":
            from rsh.events.simulate import simulate

            algorithm = simulate(algorithm, problem, cell.run_settings, observe)
        stream = f"{rules.seed} {cell.identity}"
        arguments = (
            algorithm,
            problem,
            stream,
            budget,
            rules.until,
            rules.tolerance,
            trace,
            cell.run_settings,
            observe,
        )
        return UserRunner(list(cell.code_digests), *arguments) if cell.code_digests else Runner(*arguments)


class Control:
    """A handle on `perform` for other threads. `report` receives the unfinished rows of model-based runs."""

    def __init__(self, report: Callable[[Rows], None] | None = None) -> None:
        self.report, self.flag = report, np.zeros(1, np.int64)
        self.runner: Runner | None = None
        self.offset = 0

    def halt(self) -> None:
        self.flag[0] = 1

    def under_way(self) -> tuple[int, float] | None:
        """The number of the run that is being done, and the seconds that it has taken so far."""
        runner = self.runner
        under_way = runner.under_way() if runner else None
        return (under_way[0] + self.offset, under_way[1]) if under_way else None


_thread = threading.local()  # Each thread keeps its latest runner, which has buffers of its own.


def perform(runs: RunRange, seconds: float, control: Control) -> Rows:
    """Do runs until the range is done or `seconds` have passed, but at least one, unless halted."""
    cell, report = runs.cell, control.report
    if getattr(_thread, "setup", None) != (
        setup := (cell, runs.rules, runs.engine, runs.budget, runs.trace, runs.observe)
    ):
        _thread.setup = _thread.runner = control.runner = None
        try:
            user_code.require(cell.code_digests)
        except LookupError as error:
            raise Aborted(f"A worker has other code than the driver. {error}") from None
        if cell.code_digests:
            edits.check_unchanged(cell.code_digests)
        try:
            _thread.runner = make_runner(*setup)
        except Exception:
            return failed(runs, traceback.format_exc())
        _thread.setup = setup

    stream_version = _thread.runner.algorithm.stream_version

    def labelled(rows: Rows) -> Rows:
        rows["cell"][:] = cell.id
        rows["run"][:] += runs.offset
        rows["stream_version"][:] = stream_version
        if cell.code_digests:
            edits.check_unchanged(cell.code_digests)
            edits.note_files(cell.code_digests, rows)
        return rows

    def trial_runner(budget: int) -> "Runner":
        return make_runner(cell, runs.rules, runs.engine, min(runs.budget, budget), "full")

    control.runner, control.offset = _thread.runner, runs.offset
    on_evaluation = (lambda rows: report(labelled(rows))) if report else None
    first, stop = runs.start - runs.offset, runs.stop - runs.offset
    rows = _thread.runner.run(first, stop, seconds, control.flag, runs.history, on_evaluation)
    if not len(rows):
        return rows
    if cell.code_digests:
        repeatable.check_memory(cell, rows, trial_runner)
    return labelled(rows)


def failed(runs: RunRange, reason: str) -> Rows:
    size = runs.stop - runs.start
    return Rows(
        size,
        cell=runs.cell.id,
        run=np.arange(runs.start, runs.stop),
        status=Status.FAILED,
        runtime=np.inf,
        best=np.nan,
        budget=runs.budget,
        trace_level=TRACE_LEVELS.index(runs.trace),
        note_length=1,
        note_name=["error"] * size,
        note_text=[reason] * size,
    )
