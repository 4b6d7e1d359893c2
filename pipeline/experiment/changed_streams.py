"""Stored runs that cannot be repeated, since their algorithm now draws its random numbers in another order.

They have the same distribution as new runs, so their cells take more. But one that is done again is another
run. That would change stored results, and bias them: a higher budget, for one, redoes only the unsolved runs.
"""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline.errors import BadInput
from pipeline.experiment import user_code
from pipeline.experiment.cell import Cell, setting_up
from pipeline.experiment.instantiate import instantiate
from pipeline.experiment.work import RunRange
from pipeline.provenance import command_line
from rsh.recording.rows import Rows, is_result

if TYPE_CHECKING:
    from pipeline.store.ledger import Ledger
    from pipeline.store.record import Record


def obstacle(cell: Cell, stored: Rows, stream_version: int) -> str:
    """Why the algorithm, at this version, cannot repeat all these runs; empty if it can."""
    if (stored["stream_version"][is_result(stored["status"])] == stream_version).all():
        return ""
    return (
        f"the random streams of '{cell.algorithm}' have changed since the version that stored them, so the "
        "same seed now gives another run, of the same distribution"
    )


def check_repeatable(folder: Path, record: "Record", ledger: "Ledger", missing: list[RunRange]) -> None:
    """Raise `BadInput` if `missing` has runs whose stored results come from other streams."""
    versions: dict[str, int] = {}
    for runs in missing:
        cell, status = runs.cell, ledger.values["status"][ledger.slots(runs.cell.id)]
        redone = runs.start + np.flatnonzero(is_result(status[runs.start : runs.stop]))
        if not len(redone):
            continue
        if cell.algorithm not in versions:
            with setting_up(cell), user_code.running(cell.code_digests):
                versions[cell.algorithm] = instantiate(cell.algorithm_tree).stream_version
        version = versions[cell.algorithm]
        if version and (reason := obstacle(cell, record.rows(cell.id, redone), version)):
            removal = command_line(["remove", folder, f"algorithm={cell.algorithm}"])
            raise BadInput(
                f"A higher budget, a fuller trace or a further observation would repeat runs of {cell} in "
                f"{folder}. But {reason}. The stored runs stay valid, and more can be added under their "
                f"settings. For other settings choose another out=, or first take them out with: {removal}"
            )
