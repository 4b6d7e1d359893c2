"""`redo=NAME`: the runs of an edited component give way to new ones.

Only an edit makes runs go. So the same command can be repeated after an interruption, and keeps the new runs.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from pipeline.config.entries import GROUPS
from pipeline.experiment import compatibility
from pipeline.experiment.cell import Cell
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.reduction import digests_of, reduced
from pipeline.messages import count, titled_list


def edited_cells(stored: Manifest, asked: Manifest, harmless_edits: Collection[str]) -> set[int]:
    """The stored cells for which the command has other files, code or data, with or without `redo=`."""
    names = {each.name for each in asked.components.values()} - {*harmless_edits}
    return _cells_with(compatibility.edited_components(stored, asked, names), stored)


def _cells_with(edited: Mapping[str, compatibility.Edit], stored: Manifest) -> set[int]:
    return {id for id, cell in stored.cells.items() if _is_edited(cell, edited)} if edited else set()


def _is_edited(cell: Cell, edited: Mapping[str, compatibility.Edit]) -> bool:
    edits = (edited.get(f"{group}/{getattr(cell, group)}") for group in GROUPS)
    return any(
        edit is not None and (not edit.functions or edit.functions & {*cell.parameters.values()})
        for edit in edits
    )


class Redo:
    def __init__(self, stored: Manifest, asked: Manifest, names: Collection[str]) -> None:
        self._stored, self._asked, self._names = stored, asked, names
        self._edited = compatibility.edited_components(stored, asked, names)
        self.cells = _cells_with(self._edited, stored)
        """The stored cells whose runs go."""

    def ask_for_all_runs(self) -> None:
        """A cell that the command asks for gets the runs and the precision that it had, if that is more."""
        stored, requests = self._stored.requests, self._asked.requests
        for id, cell in self._asked.cells.items() if self._names else ():
            if id in stored and (cell.algorithm in self._names or cell.problem in self._names):
                old, new = stored[id], requests[id]
                precise = min(new, old, key=lambda each: each.precision or math.inf)
                requests[id] = new._replace(
                    runs=max(new.runs, old.asked_runs), precision=precise.precision, max_runs=precise.max_runs
                )

    def remaining(self) -> Manifest:
        """The folder's manifest without what it has learnt from the old code. The cells stay requested."""
        stored = self._stored
        if not self._edited:
            return stored
        current_code = set[str]()
        for key, each in stored.components.items():
            if key not in self._edited:
                current_code |= {*each.code_names()}
            elif functions := self._edited[key].functions:
                current_code |= {*each.code_names()} - functions
        outdated = {cell.id for cell in stored.grid.cells if _is_edited(cell, self._edited)}
        requests = {
            id: request._replace(runs=request.asked_runs, added_runs=0, observe=())
            if id in self.cells
            else request
            for id, request in stored.requests.items()
        }
        return replace(
            stored,
            digests=digests_of(current_code, stored.digests),
            requests=requests,
            reasons={id: reason for id, reason in stored.reasons.items() if id not in outdated},
        )

    def without_unused_labels(self, result: Manifest) -> Manifest:
        """If the parameters were edited, the labels of the cells that no longer exist leave the axes."""
        if self.cells <= result.requests.keys():
            return result
        return reduced(result, [cell for cell in result.grid.cells if cell.id in result.requests])

    def lines(self, folder: Path, result: Manifest) -> list[str]:
        """What the user must know, given the manifest that the folder will have."""
        edited = sorted({self._stored.components[key].name for key in self._edited})
        lines = [
            f"redo={name}: it is as it was for the runs in {folder}, so these stay. `remove` takes them out."
            for name in self._names
            if name not in edited and any(each.name == name for each in self._stored.components.values())
        ]
        if not self.cells:
            return lines
        lines.append(f"redo={','.join(edited)}: the old runs of {count(len(self.cells), 'cell')} go.")
        left_out = self.cells - self._asked.requests.keys()
        cells = [cell for id, cell in self._stored.cells.items() if id in left_out]
        lines += titled_list(
            f"This command does not ask for these. They are pending, and {folder / 'config.yaml'} has them:",
            [str(cell) for cell in cells if cell.id in result.requests],
        )
        return lines + titled_list(
            "The edited parameters no longer give these, so they leave the folder:",
            [str(cell) for cell in cells if cell.id not in result.requests],
        )
