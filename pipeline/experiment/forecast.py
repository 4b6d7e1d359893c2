"""What the missing runs will cost, and which of them are unlikely to finish."""

import math
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, NamedTuple

from pipeline.config import run_settings
from pipeline.experiment.cell import Cell
from pipeline.experiment.work import RunRange
from pipeline.messages import duration, titled_list

if TYPE_CHECKING:
    from pipeline.config.settings import Settings
    from pipeline.store.ledger import Ledger
    from rsh.algorithms.base import Algorithm
    from rsh.problems.base import Problem

SECONDS_PER_EVALUATION = 1e-8
"""For cells that have no stored run to go by."""
LONG_SWEEP = 3600.0
"""A sweep states its estimate when that is above this many seconds of one core."""

_SECONDS_PER_MOVE = 1e-7
"""A run of `events` makes at most one move for each evaluation of its budget."""
_WORK_OF_PLAN = 5e8
_WORK_OF_SWEEP = 3e7
"""Operations of exact theory on one cell. A sweep spends less on each further one, so that it starts soon."""
_ALWAYS_SAMPLED, _ONE_IN = 100, 50


class _Prior(NamedTuple):
    """What is known of a cell before its runs. Each number is NaN where unknown."""

    runtime: float
    seconds_per_evaluation: float
    seconds_per_run: float
    """With `events`, and without a budget."""


class Forecast:
    """Unless it is `thorough`, it asks the theory about only some cells of a large grid."""

    def __init__(self, settings: "Settings", thorough: bool) -> None:
        self._rules, self._thorough = settings.rules, thorough
        self._ends: dict[str, list[str]] = defaultdict(list)
        for name, labels in (axis for part in settings.parts for axis in part.axes.items()):
            self._ends[name] += labels[0], labels[-1]
        for name in settings.run_settings:  # Words have no order, so each of them is an end.
            self._ends[name] += run_settings.declared(name).words
        self._seen: Counter[tuple[str, str, str]] = Counter()
        self._priors: dict[int, _Prior] = {}

    def add(self, cell: Cell, algorithm: "Algorithm", problem: "Problem") -> None:
        from rsh.events.choice import assess

        if not (self._thorough or self._is_sampled(cell)):
            return
        expected = None
        if not (cell.code_digests and problem.calls_foreign_code):  # Theory knows no objective of a user's.
            from rsh.theory import expected_runtime

            work = _WORK_OF_PLAN if self._thorough else _WORK_OF_SWEEP / (1 + len(self._priors) / 10) ** 2
            expected = expected_runtime(algorithm, problem, self._rules.tolerance, work, cell.run_settings)
        pace = math.nan if algorithm.model_based or problem.calls_foreign_code else SECONDS_PER_EVALUATION
        events = assess(algorithm, problem, cell.run_settings)
        per_run = events.seconds if events.seconds < math.inf and not events.objection else math.nan
        self._priors[cell.id] = _Prior(math.nan if expected is None else expected, pace, per_run)

    def _is_sampled(self, cell: Cell) -> bool:
        """The first cells of each algorithm, problem and noise, the corners of the grid, and some others."""
        self._seen[kind := (cell.algorithm, cell.problem, cell.run_settings.noise)] += 1
        is_corner = all(label in self._ends[name] for name, label in cell.labels.items())
        return self._seen[kind] <= _ALWAYS_SAMPLED or is_corner or cell.id % _ONE_IN == 0

    def lines(self, missing: list[RunRange], ledger: "Ledger") -> list[str]:
        """All of the forecast if it is thorough; otherwise only what the user should be warned of."""
        counts: Counter[int] = Counter()
        for runs in missing:
            counts[runs.cell.id] += runs.stop - runs.start
        evaluations = seconds = 0.0
        unknown, cut_off, endless = [], [], []
        sampled = {runs.cell.id: runs for runs in missing if runs.cell.id in self._priors}
        for id, runs in sampled.items():
            expected, (spent, cost) = self._priors[id].runtime, self._cost_of_run(runs, ledger)
            if expected > runs.budget:
                cut_off.append(f"{runs.cell}: expected runtime {expected:.3g}, budget {runs.budget:.3g}")
            if cost == math.inf:
                endless.append(str(runs.cell))
            elif math.isnan(cost):
                unknown.append(f"{runs.cell}: at most {runs.budget:.3g} evaluations a run")
            else:
                evaluations, seconds = evaluations + counts[id] * spent, seconds + counts[id] * cost
        lines = []
        if seconds > (0 if self._thorough else LONG_SWEEP):
            left_out = len(unknown) + len(endless) + len(counts) - len(sampled)
            rest = f", without {left_out:,} of the cells" if left_out else ""
            # The time that `events` takes may be known where the number of evaluations is not.
            work = f"{evaluations:.3g} evaluations, " if math.isfinite(evaluations) else ""
            lines.append(f"Estimate: {work}roughly {duration(seconds)} of one core{rest}.")
        if self._thorough:
            lines += titled_list("No estimate, for want of a theory or a stored run:", unknown)
        lines += titled_list("Unlikely to finish within their budget:", cut_off)
        return lines + titled_list("Some runs will never finish, unless you add a budget=:", endless)

    def _cost_of_run(self, runs: RunRange, ledger: "Ledger") -> tuple[float, float]:
        """Evaluations and seconds, by the cell's stored runs where there are any. NaN if unknown."""
        prior, slots = self._priors[runs.cell.id], ledger.slots(runs.cell.id)
        used, seconds = ledger.values["evaluations"][slots], ledger.values["seconds"][slots]
        usable = (used > 0) & (used < math.inf) & (seconds >= 0)
        used, seconds = used[usable], seconds[usable]
        if self._rules.until == "budget":
            spent = runs.budget
        elif not math.isnan(prior.runtime):
            spent = min(prior.runtime, runs.budget)
        else:
            spent = float(used.mean()) if len(used) else math.nan
        if runs.engine == "events" and len(used):
            return spent, float(seconds.mean())
        if runs.engine == "events" and not math.isnan(prior.seconds_per_run):
            return spent, min(prior.seconds_per_run, runs.budget * _SECONDS_PER_MOVE)
        if spent == math.inf:  # The events engine ends a run once it is proven to be stuck.
            return spent, math.nan if runs.engine == "events" else math.inf
        return spent, spent * (
            float(seconds.sum() / used.sum()) if len(used) else prior.seconds_per_evaluation
        )
