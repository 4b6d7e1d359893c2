"""Results of runs as flat columns: one entry per run, and ragged arrays with each run's slice in turn.

To store something new, add it to `PER_RUN` or `RAGGED`. Existing folders gain the column when next written.
"""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

TEXT = np.dtypes.StringDType()


class Status(enum.IntEnum):
    PENDING = 0
    SOLVED = 1
    BUDGET = 2
    STOPPED = 3
    FAILED = 4
    NOT_APPLICABLE = 5
    NOT_REQUESTED = 6


def is_result(status: np.ndarray) -> np.ndarray:
    """Which rows are of runs that have ended without failing."""
    return (status != Status.PENDING) & (status != Status.FAILED)


def was_cut_off(status: np.ndarray, evaluations: np.ndarray, budget: np.ndarray, run_on: bool) -> np.ndarray:
    """Which runs would have gone on with a higher budget. With `run_on`, solved ones do so too."""
    return (evaluations >= budget) & (run_on | (status != Status.SOLVED))


def are_equal(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Entry by entry, with NaN equal to NaN."""
    return (a == b) | (np.isnan(a) & np.isnan(b))


OUTCOME = ("status", "runtime", "evaluations", "best", "improvements")
"""The columns in which two versions of one run must agree."""

TRACE_LEVELS = ("none", "compact", "full")

DRIFT, OVER_FITNESS, OVER_EVALUATIONS = range(3)
"""The values of `observed_table`."""

RAGGED: dict[str, dict[str, Any]] = {
    "trace": {"trace_evaluations": np.float64, "trace_value": np.float64},
    "bits": {"best_bits": np.uint8},
    "numbers": {"best_numbers": np.float64},
    "vectors": {"population_vectors": np.float64},
    "history": {"history_numbers": np.float64},
    "note": {"note_name": TEXT, "note_text": TEXT},
    "quantity": {"quantity_name": TEXT, "quantity_origin": np.float64},
    "observed": {
        "observed_quantity": np.int16,
        "observed_table": np.int8,
        "observed_level": np.int8,
        "observed_key": np.float64,
        "observed_count": np.float64,
        "observed_sum": np.float64,
        "observed_squares": np.float64,
    },
}
"""The arrays along each ragged dimension D. The column `D_length` gives each run's share."""

PER_RUN: dict[str, Any] = {
    "cell": np.int64,
    "run": np.int64,
    "status": np.int8,
    "runtime": np.float64,
    "evaluations": np.float64,
    "best": np.float64,
    "seconds": np.float64,
    "budget": np.float64,
    "trace_level": np.int8,
    "improvements": np.int64,
    "generations": np.float64,
    "run_optimum": np.float64,
    "run_key": np.int64,
    "stream_version": np.int8,
    **{f"{dimension}_length": np.int64 for dimension in RAGGED},
}

COLUMNS = PER_RUN | {name: kind for arrays in RAGGED.values() for name, kind in arrays.items()}

_ZERO_UNLESS_GIVEN = ("evaluations", "seconds", "budget")


def missing_value(dtype: Any) -> Any:
    """What a column holds for a run that was stored without it: NaN, empty text, or else zero."""
    return {"f": np.nan, "T": "", "U": ""}.get(np.dtype(dtype).kind, 0)


def dimension_of(name: str) -> str:
    return next((dimension for dimension, arrays in RAGGED.items() if name in arrays), "row")


class Rows:
    """Every column of `COLUMNS`, by name. One number given for a column of `PER_RUN` holds for all runs.

    A column that is not given has its `missing_value`, except that nothing is spent unless stated.
    """

    def __init__(self, size: int, **given: Any) -> None:
        if unknown := given.keys() - COLUMNS.keys():
            raise TypeError(f"There is no column '{min(unknown)}'. The columns are {', '.join(COLUMNS)}.")
        given = dict.fromkeys(_ZERO_UNLESS_GIVEN, 0) | given
        self.columns = {name: np.empty(size, dtype) for name, dtype in PER_RUN.items()}
        for name, column in self.columns.items():
            column[:] = given[name] if name in given else missing_value(column.dtype)
        for dimension, arrays in RAGGED.items():
            lengths = f"{dimension}_length"
            for name, dtype in arrays.items():
                if name in given or lengths not in given:
                    self.columns[name] = np.array(given.get(name, ()), dtype)
                else:
                    self.columns[name] = np.full(self[lengths].sum(), missing_value(dtype), dtype)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self["run"])

    @property
    def count(self) -> int:
        """How many of the runs are finished."""
        return int(np.count_nonzero(self["status"]))

    @property
    def seconds(self) -> np.ndarray:
        return self["seconds"]

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())

    def split(self, name: str) -> list[np.ndarray]:
        """The ragged array `name`, run by run."""
        return np.split(self[name], np.cumsum(self[f"{dimension_of(name)}_length"]))[:-1]

    def replace(self, **columns: Any) -> "Rows":
        """A copy with these columns in place of its own."""
        return Rows(len(self), **self.columns | columns)

    @staticmethod
    def concat(parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        rows = Rows(0)
        if parts:
            rows.columns = {name: np.concatenate([part[name] for part in parts]) for name in COLUMNS}
        return rows
