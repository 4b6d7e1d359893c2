"""The description of each cell of a dataset, from which all theory starts.

Built-in problems are described from their stored settings, without being built. Users' components are built
in a child process, so no code of theirs runs in this one.
"""

import contextlib
import functools
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pipeline.analysis import user_code
from pipeline.analysis.cells import Sample, samples
from pipeline.analysis.child_process import ChildFailed
from pipeline.analysis.constancy import constancy
from pipeline.analysis.theory_budget import (
    CURVES_OPERATIONS,
    DISTRIBUTION_OPERATIONS,
    OPERATIONS_PER_CURVE,
    FairShare,
    TheoryProgress,
)
from pipeline.config.component import code_names, is_users_name
from pipeline.config.rules import Rules
from pipeline.experiment.cell import Cell
from pipeline.experiment.instantiate import instantiate
from rsh.description import AlgorithmDescription, ProblemDescription
from rsh.recording.rows import Status
from rsh.theory import TooLarge, WorkLimit
from rsh.theory.values import BYTES_PER_STRING, check_size

_CACHED_TABLE_BYTES = 2e8
_PBO_SECONDS_PER_EVALUATION = 1e-5
_NOT_LISTED = "There is no result from evaluating the objective on all 2^n strings: {}."
_UNSOUND = "it is noisy, raises, or has a best value other than the stated optimum"


class CellDescription(NamedTuple):
    algorithm: AlgorithmDescription
    problem: ProblemDescription


class Describer:
    """Describes each distinct algorithm and problem once. A report shares one among all its parts."""

    def __init__(self, ds: xr.Dataset) -> None:
        self.ds, self.tolerance = ds, float(ds.attrs.get("tolerance", Rules.tolerance))
        self._algorithms: dict[str, AlgorithmDescription | str] = {}
        self._problems: dict[str, ProblemDescription | str] = {}
        self._table_bytes = 0
        self._last_listed: tuple[str, ProblemDescription] | None = None
        self._progress = TheoryProgress()

    def __call__(self, cell: Cell) -> CellDescription | str:
        """The description; or else a remark, which is empty where no theory was to be expected."""
        if not (cell.algorithm_tree and cell.problem_tree):
            return ""
        if (key := _key(cell, "algorithm")) not in self._algorithms:
            self._algorithms[key] = _or_remark(self._algorithm, cell) or ""
        if isinstance(algorithm := self._algorithms[key], str):
            return algorithm
        if (problem := self._problems.get(key := _key(cell, "problem"))) is None:
            problem = _or_remark(self._problem, cell)
            self._remember(key, problem)
        if isinstance(problem, str):
            return problem
        return CellDescription(replace(algorithm.on_bits(cell.n), settings=cell.run_settings), problem)

    def describe_sample(self, sample: Sample) -> CellDescription | str:
        """The cell's description, with the constant parameters and, if needed, the objective's values."""
        if isinstance(found := self(sample.cell), str):
            return found
        algorithm, problem = found
        has_levels = algorithm.one_plus_one and algorithm.settings.noise == "none"
        needs_values = has_levels or algorithm.scheme == "random_search"
        is_one_function = problem.family in ("bit_strings", "pbo") or problem.has_one_instance
        is_listable = is_one_function and math.isfinite(sample.optimum)
        if needs_values and is_listable and not np.any(sample.status == Status.FAILED):
            problem = self._with_values(problem, sample)
        return CellDescription(replace(algorithm, is_constant=constancy(algorithm, sample.aliases)), problem)

    def distribution_allowance(self, cell: Cell, most: float) -> contextlib.AbstractContextManager[WorkLimit]:
        """Up to `most` operations from the report's budget for distributions."""
        return self._allowance(self._distributions, most, f"the exact distribution of {cell}")

    def curve_allowance(self, cell: Cell) -> contextlib.AbstractContextManager[WorkLimit]:
        """The operations for one curve, from the report's budget for those."""
        return self._allowance(self._curves, OPERATIONS_PER_CURVE, f"an exact curve of {cell}")

    @contextlib.contextmanager
    def _allowance(self, share: FairShare, most: float, activity: str) -> Iterator[WorkLimit]:
        work = WorkLimit(min(most, share.available))
        self._progress.activity = activity
        try:
            with self._progress:
                yield work
        finally:
            share.charge(work.spent)

    def close(self) -> None:
        """End the child process, if there is one. It also ends when this object goes away."""
        if "user_code_runner" in vars(self):
            self.user_code_runner.child.close()

    def _algorithm(self, cell: Cell) -> AlgorithmDescription | None:
        tree = cell.algorithm_tree
        if _may_be_described(tree) and has_users_code(tree):
            return self.user_code_runner.run(user_code.built_algorithm, cell, "algorithm")
        return _built_in_algorithm(cell)

    def _problem(self, cell: Cell) -> ProblemDescription:
        problem = built_in_problem(cell) or self.user_code_runner.run(
            user_code.built_problem, cell, "problem"
        )
        return replace(problem, tolerance=self.tolerance)

    def _remember(self, key: str, problem: ProblemDescription | str) -> None:
        """Once the tables of users' functions take too much memory, all are forgotten but this one."""
        size = _table_bytes(problem)
        if size and self._table_bytes + size > _CACHED_TABLE_BYTES:
            self._problems = {other: each for other, each in self._problems.items() if not _table_bytes(each)}
            self._table_bytes = 0
        self._problems[key] = problem
        self._table_bytes += size

    def _with_values(self, problem: ProblemDescription, sample: Sample) -> ProblemDescription:
        """Cells with the same problem come in a row, so only the last one's values are kept."""
        key = _key(sample.cell, "problem")
        if self._last_listed is None or self._last_listed[0] != key:
            try:
                ranks = self._ranks_of_all_strings(problem, sample)
                remark = _NOT_LISTED.format(_UNSOUND) if ranks is None else ""
            except (TooLarge, ChildFailed) as error:
                ranks, remark = None, _NOT_LISTED.format(str(error).removesuffix("."))
            except Exception as error:
                ranks, remark = None, _cannot_be_built(error)
            self._last_listed = key, replace(problem, values=ranks, remark=remark)
        return self._last_listed[1]

    def _ranks_of_all_strings(self, problem: ProblemDescription, sample: Sample) -> np.ndarray | None:
        from rsh.enumeration import evaluations_to_list

        check_size(problem.n)
        WorkLimit().require(0, BYTES_PER_STRING * 2**problem.n)
        is_pbo = problem.family == "pbo" and not has_users_code(sample.cell.problem_tree)
        pace = _PBO_SECONDS_PER_EVALUATION if is_pbo else self._seconds_per_evaluation[sample.id]
        seconds, budget = pace * evaluations_to_list(problem.n), self.user_code_runner.seconds
        if seconds > budget.available:
            budget.charge(0)
            raise TooLarge("at the pace of the runs, that would take over its share of the report's time")
        if is_pbo:  # It is no user's code, so it runs here, and is charged the same on every machine.
            budget.charge(seconds)
            return user_code.ranks_of_all_strings(sample.cell)
        # An objective that takes far longer than in the runs has probably hung.
        patience = math.inf if math.isnan(seconds) else 10 + 10 * seconds
        return self.user_code_runner.run(user_code.ranks_of_all_strings, sample.cell, "problem", patience)

    @functools.cached_property
    def user_code_runner(self) -> user_code.UserCodeRunner:
        cells = [sample.cell for sample in samples(self.ds)]
        algorithms = {_key(cell, "algorithm") for cell in cells if has_users_code(cell.algorithm_tree)}
        return user_code.UserCodeRunner(len(algorithms) + len({_key(cell, "problem") for cell in cells}))

    @functools.cached_property
    def _distributions(self) -> FairShare:
        return FairShare(DISTRIBUTION_OPERATIONS, self._cell_count())

    @functools.cached_property
    def _curves(self) -> FairShare:
        return FairShare(CURVES_OPERATIONS, self._cell_count())

    def _cell_count(self) -> int:
        return int(np.count_nonzero(np.unique(self.ds["cell"])))

    @functools.cached_property
    def _seconds_per_evaluation(self) -> dict[int, float]:
        """Of each cell's fastest run."""
        ids, pace = xr.broadcast(self.ds["cell"], self.ds["seconds"] / self.ds["evaluations"])
        return pd.Series(pace.values.ravel()).groupby(ids.values.ravel()).min().to_dict()


def _built_in_algorithm(cell: Cell) -> AlgorithmDescription | None:
    """None unless it consists of known classes alone. Those are harmless, whoever has written the tree."""
    from rsh.identify import ALGORITHM_CLASSES, describe_algorithm

    is_known = ALGORITHM_CLASSES.issuperset(code_names(cell.algorithm_tree))
    return describe_algorithm(instantiate(cell.algorithm_tree)) if is_known else None


def built_in_problem(cell: Cell) -> ProblemDescription | None:
    """None if the problem would have to be built."""
    from rsh.identify import describe_unbuilt

    return describe_unbuilt(
        str(cell.problem_tree.get("_target_")), cell.problem_tree, cell.n, Rules.tolerance
    )


def _key(cell: Cell, group: str) -> str:
    tree = getattr(cell, f"{group}_tree")
    digests = [cell.code_digests.get(str(name)) for name in code_names(tree)]
    return json.dumps([tree, digests, cell.n if group == "problem" else None], default=str)


def has_users_code(tree: dict[str, Any]) -> bool:
    return any(is_users_name(str(name)) for name in code_names(tree))


def _may_be_described(tree: dict[str, Any]) -> bool:
    """A user's function may return a known algorithm, but a built-in such as UMDA never turns into one."""
    from rsh.identify import ALGORITHM_CLASSES

    target = str(tree.get("_target_"))
    return target in ALGORITHM_CLASSES or is_users_name(target)


def _table_bytes(problem: ProblemDescription | str) -> int:
    return 0 if isinstance(problem, str) or problem.table is None else problem.table.nbytes


def _or_remark(describe: Callable[[Cell], Any], cell: Cell) -> Any:
    try:
        return describe(cell)
    except Exception as error:
        return _cannot_be_built(error)


def _cannot_be_built(error: Exception) -> str:
    return f"There is no theory, since the cell cannot be built here: {str(error).removesuffix('.')}."
