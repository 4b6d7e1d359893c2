"""`runs.zarr`: the ledger laid out over the axes. This is the dataset's schema.

Text has a fixed width: on variable-length strings, xarray's `where`, `idxmin` and `plot` fail.
"""

import itertools
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr

from pipeline.experiment.cell import Cell
from pipeline.experiment.manifest import CellRequest, Manifest
from pipeline.experiment.seeds import listing
from pipeline.store.attributes import name_beside_an_axis
from pipeline.store.column import create_array, ignore_specification_warnings
from pipeline.store.files import replacing
from pipeline.store.ledger import VALUES, Ledger
from pipeline.store.table import FORMAT, STATUS_FLAGS
from rsh.recording.rows import PER_RUN, Status

if TYPE_CHECKING:
    import xarray as xr

NAME = "runs.zarr"
_CHUNK = 2**19
_ALL_CHUNKS = {"write_empty_chunks": True}
_NO_REQUEST = CellRequest(0, np.nan, "none", np.nan, True, engine="")
_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "status": STATUS_FLAGS,
    "runtime": {"long_name": "runtime", "units": "evaluations"},
    "evaluations": {"long_name": "evaluations spent"},
    "best": {"long_name": "best value"},
    "seconds": {"long_name": "time spent", "units": "s"},
    "generations": {"long_name": "generations begun after the initial one"},
    "run_optimum": {"long_name": "optimum of the run's instance"},
}


class Cube:
    def __init__(self, manifest: Manifest, ledger: Ledger, part: Manifest | None = None) -> None:
        """All that the folder has, or only the cells and runs that `part` asks for."""
        if part and part.digests != manifest.digests:
            part = replace(part, digests=manifest.digests)
        shown = part or manifest
        self.manifest, self.ledger, grid = manifest, ledger, shown.grid
        self.dims, self.shape = (*grid.dims, "run"), (*grid.shape, shown.most_runs)
        cells = [entry if isinstance(entry, Cell) else None for entry in grid.entries]
        ids = [cell.id if cell and cell.id in shown.requests else 0 for cell in cells]
        requests = [manifest.requests.get(id, _NO_REQUEST) for id in ids]
        reasons = shown.reasons_by_entry()

        def at_each_position(values: list[Any], dtype: Any) -> tuple[tuple[str, ...], np.ndarray]:
            return grid.dims, np.array(values, dtype)[grid.index]

        self._runs_wanted = at_each_position([shown.requests[id].runs if id else 0 for id in ids], np.int64)[
            1
        ]
        self._status_without_run = at_each_position(
            [Status.NOT_APPLICABLE if why else Status.NOT_REQUESTED for why in reasons], np.int8
        )[1]
        per_cell = {
            "cell": at_each_position(ids, np.int64),
            "spec": at_each_position(
                [cell.to_json() if cell and cell.id in shown.requests else "" for cell in cells], str
            ),
            "reason": at_each_position(reasons, str),
            "budget": at_each_position([request.budget for request in requests], float),
            "engine": at_each_position([request.engine for request in requests], str),
            "optimum": at_each_position([request.optimum for request in requests], float),
            "maximize": at_each_position([request.maximize for request in requests], bool),
            "observed_names": at_each_position([",".join(request.observe) for request in requests], str),
            "n_objectives": at_each_position([request.objectives for request in requests], np.int64),
            "best_measure": at_each_position([request.measure for request in requests], str),
        }
        engines = {request.engine for request in requests} - {""}
        self._engine = engines.pop() if len(engines) == 1 else "mixed"
        self.per_cell = {self._name(name): variable for name, variable in per_cell.items()}
        self._ledger_index = np.searchsorted(ledger.cells, self.per_cell["cell"][1])
        self.coordinates: dict[str, tuple[tuple[str, ...], np.ndarray]] = {
            "algorithm": (("algorithm",), np.array([each.name for each in grid.algorithms], str)),
            "problem": (("problem",), np.array([each.name for each in grid.problems], str)),
            **{name: ((name,), axis.coordinates) for name, axis in grid.axes.items()},
            **{f"{name}_value": twin for name, twin in grid.twins().items()},
        }
        """All but `run`, which would take memory for every run."""

    def _name(self, variable: str) -> str:
        """A user's parameter, such as `generations`, keeps its name, and the variable yields."""
        return name_beside_an_axis(variable) if variable in self.dims else variable

    def attributes(self) -> dict[str, Any]:
        """Only what netCDF can hold. The module `attributes` reads them back."""
        manifest, merged = self.manifest, {}
        if any(request.seeds for request in manifest.requests.values()):
            merged["seeds"] = json.dumps({id: listing(manifest.stretches(id)) for id in manifest.requests})
        return {
            "format": FORMAT,
            **asdict(manifest.rules),
            "engine": self._engine,
            **merged,
            "conjectures": json.dumps(manifest.conjectures),
            "display_names": json.dumps(manifest.display_names),
            "labels": json.dumps(manifest.labels),
            "figures": json.dumps(manifest.figures),
            "remarks": [text.encode(errors="backslashreplace").decode() for text in manifest.remarks],
            "commands": [json.dumps(entry) for entry in manifest.commands],
        }

    def dataset(self, folder: Path) -> "xr.Dataset":
        """The same as opening what `write` gives, in memory."""
        import xarray as xr

        arrays = {name: np.empty(self.shape, PER_RUN[name]) for name in VALUES}
        self._fill(arrays)
        variables = {
            self._name(name): (self.dims, values, _ATTRIBUTES[name]) for name, values in arrays.items()
        }
        coordinates = self.coordinates | {"run": (("run",), np.arange(self.shape[-1]))}
        dataset = xr.Dataset(variables | self.per_cell, coordinates, self.attributes())
        dataset.encoding["source"] = str((folder / NAME).resolve())
        return dataset

    def write(self, folder: Path) -> None:
        numeric_twins = " ".join(name for name, (dims, _) in self.coordinates.items() if dims != (name,))
        ignore_specification_warnings()
        with replacing(folder / NAME) as draft:
            draft.unlink(missing_ok=True)  # A file or link in the dataset's place was moved here last time.
            group = zarr.create_group(
                draft,
                attributes=self.attributes() | ({"coordinates": numeric_twins} if numeric_twins else {}),
            )
            for name, (dims, values) in (self.coordinates | self.per_cell).items():
                layout = {"shape": values.shape, "chunks": chunk_shape(values.shape), "dimension_names": dims}
                create_array(group, name, values.dtype, **layout, config=_ALL_CHUNKS)[...] = values
            runs, step = self.shape[-1], chunk_shape(self.shape)[-1]
            layout = {"shape": (runs,), "chunks": (step,), "dimension_names": ("run",)}
            numbers = create_array(group, "run", np.int64, **layout, config=_ALL_CHUNKS)
            for part in slices(runs, step):
                numbers[part] = np.arange(part.start, part.stop)
            layout = {"shape": self.shape, "chunks": chunk_shape(self.shape), "dimension_names": self.dims}
            arrays = {
                name: create_array(
                    group, self._name(name), PER_RUN[name], attributes=_ATTRIBUTES[name], **layout
                )
                for name in VALUES
            }
            self._fill(arrays)
            zarr.consolidate_metadata(draft)

    def _fill(self, arrays: Mapping[str, Any]) -> None:
        """Set the variables that have a value for each run, one chunk at a time to keep memory low."""
        shown = self.ledger.unbroken_runs()
        for region in itertools.product(*map(slices, self.shape, chunk_shape(self.shape))):
            for name, values in self._block(region, shown).items():
                arrays[name][region] = values

    def _block(self, region: tuple[slice, ...], shown: np.ndarray) -> dict[str, np.ndarray]:
        cells, runs = (*region[:-1], None), np.arange(region[-1].start, region[-1].stop)
        number, wanted = self._ledger_index[cells], runs < self._runs_wanted[cells]
        visible = wanted & (runs < np.append(shown, 0)[number])
        slots = np.where(visible, self.ledger.starts[number] + runs, -1)
        block = {name: values[slots] for name, values in self.ledger.values.items()}
        block["status"] = np.where(wanted, block["status"], self._status_without_run[cells])
        return block


def slices(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def chunk_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Equal chunks of at most `_CHUNK` entries, which take the last dimensions whole where they can."""
    room, chunks = _CHUNK, []
    for size in reversed(shape):
        chunks.append(-(-size // -(-size // room)))
        room = max(1, room // chunks[-1])
    return tuple(reversed(chunks))
