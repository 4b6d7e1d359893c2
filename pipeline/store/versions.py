"""One version of each run, from the rows that several folders have of it.

Under one seed, cell and number a run always goes the same way. Its versions differ in how far the budget let
it go and in what was recorded, so the best of each can be combined. A version from before a change of the
algorithm's random streams is another run, though. It gives way to the newer one, whatever their results.
"""

from collections.abc import Callable

import numpy as np

from pipeline.store import ragged
from pipeline.store.ragged import Columns
from rsh.recording.rows import OUTCOME, RAGGED, Status, are_equal, is_result, was_cut_off

_NOT_IN_FORMAT_1 = ("generations", "run_optimum")


def combined(
    rows: Columns, slots: np.ndarray, run_on: bool, dimension: Callable[[str], str]
) -> tuple[Columns, int, int]:
    """The rows to store, and how many runs have versions that contradict each other, and that give way.

    Rows with equal `slots` are versions of one run, and those of the first folder come first. `run_on` says
    that runs go on after they are solved. `dimension` gives that of a column.
    """
    runs, run = np.unique(slots, return_inverse=True)
    if len(runs) == len(slots):
        return ragged.selected(rows, np.argsort(slots), dimension), 0, 0
    has_result, streams = is_result(rows["status"]), rows["stream_version"]
    gives_way = has_result & (streams < streams[_best_of_each(run, has_result, streams)[run]])
    reach = np.where(gives_way, -np.inf, _reach(rows, run_on))
    # Where versions contradict each other, the first is taken: a choice by their results would bias them.
    furthest = _best_of_each(run, reach)[run]
    agrees = np.all([are_equal(rows[name], rows[name][furthest]) for name in OUTCOME], axis=0) & ~gives_way
    contradicts = ~agrees & (reach == reach[furthest]) & has_result
    chosen = _best_of_each(run, agrees, rows["trace_level"])
    longest = _best_of_each(run, rows["history_length"])
    histories = longest[rows["history_length"][longest] > rows["history_length"][chosen]]

    result = ragged.selected(rows, chosen, dimension) | _observations(rows, run, agrees)
    for name in _NOT_IN_FORMAT_1:
        result[name] = np.where(np.isnan(result[name]), _known_values(rows[name], run, agrees), result[name])
    unfinished = ragged.selected(rows, histories, dimension)
    unfinished["status"][:], unfinished["runtime"][:] = Status.PENDING, np.nan
    contradictions, superseded = (len(np.unique(run[each])) for each in (contradicts, gives_way))
    return ragged.concatenated([unfinished, result]), contradictions, superseded


def _reach(rows: Columns, run_on: bool) -> np.ndarray:
    """The budget up to which a row is the run's result. It is negative for a row that is no result."""
    status, budget = rows["status"], rows["budget"]
    cut_off = was_cut_off(status, rows["evaluations"], budget, run_on)
    return np.select([status == Status.PENDING, status == Status.FAILED, cut_off], [-2, -1, budget], np.inf)


def _best_of_each(run: np.ndarray, *merits: np.ndarray) -> np.ndarray:
    """For each run, its first row among those with the highest merits. An earlier merit counts more."""
    order = np.lexsort([*(-merit.astype(float) for merit in reversed(merits)), run])
    return order[np.flatnonzero(np.diff(run[order], prepend=-1))]


def _known_values(values: np.ndarray, run: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """For each run, a value that one of its usable rows has; NaN if none has one."""
    found, known = np.full(run.max() + 1, np.nan), usable & ~np.isnan(values)
    found[run[known]] = values[known]
    return found


def _observations(rows: Columns, run: np.ndarray, usable: np.ndarray) -> Columns:
    """For each run, every quantity that one of its usable rows has, in the order of their names."""
    runs, row_numbers = run.max() + 1, np.arange(len(run))
    row_of_quantity = np.repeat(row_numbers, rows["quantity_length"])
    names, name = np.unique(rows["quantity_name"], return_inverse=True)
    offered = np.flatnonzero(usable[row_of_quantity])
    run_and_name = run[row_of_quantity] * len(names) + name
    quantities = offered[np.unique(run_and_name[offered], return_index=True)[1]]
    run_of_quantity = run[row_of_quantity[quantities]]
    counts = np.bincount(run_of_quantity, minlength=runs)

    # Each observed entry names its quantity by the place that this has within its row.
    new_place = np.full(len(row_of_quantity), -1)
    new_place[quantities] = np.arange(len(quantities))
    first_of_row = np.cumsum(rows["quantity_length"]) - rows["quantity_length"]
    place = new_place[np.repeat(first_of_row, rows["observed_length"]) + rows["observed_quantity"]]
    entries = np.flatnonzero(place >= 0)
    entries = entries[np.argsort(place[entries], kind="stable")]
    run_of_entry = run_of_quantity[place[entries]]
    within_run = place[entries] - (np.cumsum(counts) - counts)[run_of_entry]
    return {
        **{column: rows[column][quantities] for column in RAGGED["quantity"]},
        **{column: rows[column][entries] for column in RAGGED["observed"]},
        "observed_quantity": within_run.astype(rows["observed_quantity"].dtype),
        "quantity_length": counts,
        "observed_length": np.bincount(run_of_entry, minlength=runs),
    }
