"""The cells that `remove` takes out of a folder, given words such as `algorithm=rls n=[100,200]`."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from pipeline.config import graph_files, run_settings
from pipeline.config.component import usual
from pipeline.config.entries import GROUPS, listed
from pipeline.config.formula import number_label
from pipeline.config.parameter import GRAPH, is_number, spelled
from pipeline.config.scope import known_names
from pipeline.errors import BadInput, did_you_mean
from pipeline.experiment.cell import Cell
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.selection import has_one_of, label_of

_MOST_NAMED = 12


class Removal:
    """A cell matches if it has one of the given labels for each key. One that ignores a key does not match.

    A cell may go by several labels, as `0.01` and `1/n` at n=100. It is selected if all of them match.
    """

    def __init__(self, folder: Path, manifest: Manifest, given: Mapping[str, Any]) -> None:
        self._folder, self._manifest = folder, manifest
        self._names = known_names(manifest.components.values(), manifest.axes)
        self.labels = {key: self._labels_meant(key, listed(values)) for key, values in given.items()}
        self.others: list[Cell] = []
        """The requested cells under each set of labels that does not match."""
        matching: dict[int, Cell] = {}
        for cell in manifest.grid.cells:
            if cell.id not in manifest.requests:
                continue
            if all(has_one_of(cell, key, labels) for key, labels in self.labels.items()):
                matching.setdefault(cell.id, cell)
            else:
                self.others.append(cell)
        other_names = {cell.id: cell for cell in self.others}
        self.cells = {id: cell for id, cell in matching.items() if id not in other_names}
        self.shared = [(cell, other_names[id]) for id, cell in matching.items() if id in other_names]
        """Each cell that stays though it matches, and the same cell under its other labels."""

    def _labels_meant(self, key: str, values: list[Any]) -> set[str]:
        keys = [*GROUPS, *sorted(self._names)]
        if key not in keys:
            raise BadInput(
                f"The cells in {self._folder} have no '{key}'.{did_you_mean(key, keys)} "
                f"Select by {', '.join(keys)}."
            )
        if not values:
            raise BadInput(f"{key} is an empty list.")
        axis = self._manifest.grid.axes.get(key)
        in_use = (label_of(cell, key) for cell in self._manifest.cells.values())
        known = list(dict.fromkeys([*(axis.labels if axis else ()), *filter(None, in_use)]))
        if key in GROUPS:
            known = sorted(each.name for each in self._manifest.components.values() if each.group == key)
        # An imported name may have a comma in it, and is then taken for a list.
        joined = ",".join(map(spelled, values)).replace(", ", ",")
        if whole := [label for label in known if "," in label and label.replace(", ", ",") == joined]:
            return {*whole}
        return {self._label_meant(key, spelled(value), known) for value in values}

    def _label_meant(self, key: str, text: str, known: list[str]) -> str:
        if text in known:
            return text
        by_spelling = defaultdict(list)
        for label in known:
            by_spelling[self._normal_spelling(key, label)].append(label)
        candidates = by_spelling.get(self._normal_spelling(key, text), [])
        if len(candidates) == 1:
            return candidates[0]
        # A parameter that is no axis is compared by its value, so its default can be given as a formula.
        if not candidates and any(has_one_of(cell, key, [text]) for cell in self._manifest.cells.values()):
            return text
        if candidates:
            raise BadInput(f"{key}={text} may be {' or '.join(candidates)}. Give one of these.")
        shown = ", ".join(known[:_MOST_NAMED]) + (", ..." if len(known) > _MOST_NAMED else "")
        raise BadInput(
            f"{self._folder} has no {key}={text}.{did_you_mean(text, known)} It has {shown or 'none'}."
        )

    def _normal_spelling(self, key: str, text: str) -> str:
        if key in GROUPS:
            return text
        if is_number(text):
            return number_label(float(text))
        if key == GRAPH:
            name, mark, digest = text.rpartition("#")
            return name if graph_files.is_digest(mark + digest) else PurePath(text).name
        owners = [run_settings.as_component(self._manifest.run_settings), *self._manifest.components.values()]
        parameter = next((each.parameters[key] for each in owners if key in each.parameters), usual(key))
        with contextlib.suppress(BadInput):
            return parameter.label(text, self._names)
        return text
