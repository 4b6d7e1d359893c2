"""`populations/CELL.zarr`: the last population of each run with several objectives, derived from the record.

Each cell has a dataset of its own, since cells differ widely in their numbers of members and variables.
`engine=events` simulates no strings, so its cells have only vectors.
"""

import contextlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr

from pipeline.store.checksums import Damaged, read_file
from pipeline.store.column import create_array, ignore_specification_warnings
from pipeline.store.cube import Cube, chunk_shape, slices
from pipeline.store.files import replacing
from pipeline.store.record import Record
from rsh.recording.rows import Rows

FOLDER = "populations"
_NO_BIT = -1
_NO_POINTS = "The runs used engine=events, which simulates no strings. engine=steps stores them as `points`."


class _Variable(NamedTuple):
    """For each member it has `length` entries along `dimension`. Beyond a run's last one it has `padding`."""

    name: str
    dimension: str
    length: int
    dtype: Any
    padding: float


def members_of(rows: Rows, n: int, objectives: int) -> tuple[np.ndarray, np.ndarray]:
    """The vectors and the points of all members of these runs, one run after the other."""
    vectors = rows["population_vectors"].reshape(-1, objectives)
    if len(rows["best_numbers"]):
        return vectors, rows["best_numbers"].reshape(-1, n)
    packed = rows["best_bits"].reshape(-1, (n + 7) // 8)
    return vectors, np.unpackbits(packed, axis=1, count=n, bitorder="little").view(np.int8)


def write(folder: Path, cube: Cube, anew: bool) -> None:
    """Write the datasets of the cells that have gained runs, or with `anew` all. Hold the folder's lock."""
    ledger = cube.ledger
    if all(request.objectives == 1 for request in ledger.requests.values()):
        return
    if (folder / FOLDER).is_symlink():  # Nothing is written outside the result folder.
        (folder / FOLDER).unlink()
    (folder / FOLDER).mkdir(exist_ok=True)
    record, cells = Record(folder), cube.manifest.cells
    vector_entries, bit_entries, number_entries = (
        record.column(f"{dimension}_length") for dimension in ("vectors", "bits", "numbers")
    )
    for id, runs in zip(ledger.cells.tolist(), ledger.unbroken_runs().tolist(), strict=True):
        if (objectives := ledger.requests[id].objectives) == 1:
            continue
        positions, name = record.positions(id, np.arange(runs)), f"{FOLDER}/{id}.zarr"
        members = int(vector_entries[positions].max(initial=0)) // objectives
        attributes = {"description": str(cells[id]), "runs": runs, "last_row": int(positions.max(initial=0))}
        variables = [_Variable("vectors", "objective", objectives, np.float64, np.nan)]
        if number_entries[positions].any():
            variables.append(_Variable("points", "variable", cells[id].n, np.float64, np.nan))
        elif bit_entries[positions].any():
            variables.append(_Variable("points", "variable", cells[id].n, np.int8, _NO_BIT))
        else:
            attributes["note"] = _NO_POINTS
        if members and (anew or _stored_attributes(folder, name) != attributes):
            _write_cell(folder / name, record, positions, members, variables, attributes)


def _stored_attributes(folder: Path, name: str) -> Any:
    with contextlib.suppress(Damaged, LookupError, TypeError, ValueError):
        return json.loads(read_file(folder, f"{name}/zarr.json") or b"")["attributes"]
    return None


def _write_cell(
    path: Path,
    record: Record,
    positions: np.ndarray,
    members: int,
    variables: list[_Variable],
    attributes: dict[str, Any],
) -> None:
    """`variables` are the vectors and, if there are any, the points. Memory holds one chunk's runs."""
    runs, objectives, n = len(positions), variables[0].length, variables[-1].length
    step = min(chunk_shape((runs, members, each.length))[0] for each in variables)
    ignore_specification_warnings()
    with replacing(path) as draft:
        draft.unlink(missing_ok=True)  # A file or link in the dataset's place was moved here last time.
        group = zarr.create_group(draft, attributes=attributes)

        def new_array(variable: _Variable) -> zarr.Array:
            shape, dims = (runs, members, variable.length), ("run", "member", variable.dimension)
            chunks = (step, *chunk_shape(shape)[1:])
            return create_array(
                group, variable.name, variable.dtype, shape=shape, chunks=chunks, dimension_names=dims
            )

        arrays = [new_array(each) for each in variables]
        for part in slices(runs, step):
            rows = record.take(positions[part], "vectors", "bits", "numbers")
            is_member = np.arange(members) < rows["vectors_length"][:, None] // objectives
            for variable, array, values in zip(
                variables, arrays, members_of(rows, n, objectives), strict=False
            ):
                block = np.full((*is_member.shape, variable.length), variable.padding, variable.dtype)
                block[is_member] = values
                array[part] = block
        zarr.consolidate_metadata(draft)
