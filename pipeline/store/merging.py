"""The runs of several folders in the places that a merged manifest gives them."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pipeline.experiment.manifest import Manifest
from pipeline.experiment.seeds import Stretch
from pipeline.store import ragged, versions
from pipeline.store.column import Column
from pipeline.store.manifest_file import load_manifest, with_noted_files
from pipeline.store.ragged import Columns
from pipeline.store.record import Record
from pipeline.store.rewriting import CurrentRows


class SourceFolder:
    """A folder as it is now. It is only read, so a sweep may be running in it."""

    def __init__(self, folder: Path) -> None:
        load_manifest(folder)
        # The record is opened before the manifest is read, so that this has asked for all its runs.
        self.folder, self.record = folder, Record(folder)
        self.record.verify()
        self.manifest = with_noted_files(folder, load_manifest(folder))
        self.rows = CurrentRows(self.record, {id: each.runs for id, each in self.manifest.requests.items()})

    def ended_runs(self) -> dict[int, int]:
        """For each cell, how many runs have ended without a gap from number 0, under whatever budget."""
        starts = self.rows.starts
        gaps = np.append(np.flatnonzero(~self.rows.has_ended), starts[-1])
        counts = np.minimum(gaps[np.searchsorted(gaps, starts[:-1])], starts[1:]) - starts[:-1]
        return dict(zip(self.rows.cells.tolist(), counts.tolist(), strict=True))


def all_columns(sources: Sequence[SourceFolder]) -> list[Column]:
    return list({name: each for source in sources for name, each in source.record.arrays.items()}.values())


class MergedRuns:
    def __init__(self, sources: Sequence[SourceFolder], merged: Manifest) -> None:
        self._sources, self._merged = sources, merged
        self._cells = sorted(merged.requests)
        self._starts = np.cumsum([0, *(merged.requests[id].runs for id in self._cells)])
        self.contradictions = 0
        """How many of the runs so far had different results in two folders."""
        self.superseded = 0
        """How many were there from both before and after a change of their random streams."""

    def batches(self) -> Iterator[Columns]:
        """All versions of a run are in one batch, where they are combined."""
        columns = all_columns(self._sources)
        dimensions = {column.name: column.dimension for column in columns}
        slots = [self._new_slots(source)[source.rows.slots] for source in self._sources]
        entries = np.zeros(self._starts[-1], np.int64)
        for source, own in zip(self._sources, slots, strict=True):
            np.add.at(entries, own, source.rows.entries)
        orders = [np.argsort(own, kind="stable") for own in slots]
        slots = [own[order] for own, order in zip(slots, orders, strict=True)]
        for limits in itertools.pairwise([0, *ragged.batch_starts(entries), len(entries)]):
            parts, slots_of_parts = [], []
            for source, own, order in zip(self._sources, slots, orders, strict=True):
                part = slice(*np.searchsorted(own, limits))
                parts.append(source.rows.read(order[part], columns))
                slots_of_parts.append(own[part])
            if len(batch_slots := np.concatenate(slots_of_parts)):
                rows = ragged.concatenated(parts)
                rows["run"] = batch_slots - self._starts[np.searchsorted(self._cells, rows["cell"])]
                run_on = self._merged.rules.until == "budget"
                rows, contradictions, superseded = versions.combined(
                    rows, batch_slots, run_on, dimensions.__getitem__
                )
                self.contradictions += contradictions
                self.superseded += superseded
                yield rows

    def _new_slots(self, source: SourceFolder) -> np.ndarray:
        """For each slot of the source, the slot of the run with the same cell, seed and number."""
        slots, starts = [], dict(zip(self._cells, self._starts.tolist(), strict=False))
        for id in source.rows.cells.tolist():
            parts: dict[int, list[Stretch]] = defaultdict(list)
            for each in self._merged.stretches(id):
                parts[each.seed].append(each)
            for seed, start, stop, offset in source.manifest.stretches(id):
                runs_of_seed = np.concatenate([np.arange(each.start, each.stop) for each in parts[seed]])
                slots.append(starts[id] + runs_of_seed[start - offset : stop - offset])
        return np.concatenate(slots)
