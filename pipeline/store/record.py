"""`record.zarr`: the append-only table of all runs, from which everything else is derived.

An append writes the arrays first and the consolidated metadata last, in one rename. Readers see only what
that metadata covers, so a crash in between leaves the table as it was.
"""

import functools
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from pipeline.store import checksums, format1, replacement
from pipeline.store.checksums import Damaged, checksum, first_table, read_file
from pipeline.store.column import RECORD, Column
from pipeline.store.files import replacing, write_file
from pipeline.store.ragged import Columns, ranges
from pipeline.store.table import (
    FORMAT,
    MANIFEST,
    MANIFEST_COPY,
    ROOT,
    RecordTable,
    root_content,
    with_all_columns,
)
from rsh.recording.rows import COLUMNS, PER_RUN, RAGGED, Rows, Status

_QUICK_CHECK_BYTES = 2**25


class Record:
    """The table as it was when opened. Any number of readers may work beside the one writer.

    Whatever reads a damaged file raises `Damaged`.
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = replacement.results_in(Path(folder))
        self._table: RecordTable | None = None
        self.arrays: dict[str, Column] = {}
        """Empty if the folder has no record yet."""
        has_dataset = (self.folder / "runs.zarr").exists()
        if (self.folder / RECORD).exists():
            self._table = RecordTable.open(self.folder)
            self.arrays = self._table.columns
            if not self._table.files.exist and format1.faults(self._table, ragged=False):
                self.verify()
        elif has_dataset:
            raise Damaged(self.folder, {RECORD: "is missing"})
        self._starts = functools.cache(self._read_starts)

    def verify(self, quick: bool = False) -> None:
        """Raise `Damaged` with all damaged files. If `quick`, large files need only have the right size."""
        if self._table is None:
            return
        if self._table.files.exist:
            faults = self._table.checksum_faults(_QUICK_CHECK_BYTES if quick else math.inf)
        else:
            faults = {} if quick else format1.faults(self._table, ragged=True)
        if faults:
            raise Damaged(self.folder, faults)

    def column(self, name: str) -> np.ndarray:
        if self._table is None:
            return np.empty(0, COLUMNS[name])
        column = self.arrays[name]
        values = np.empty(column.size, column.dtype)
        for number in column.chunks:
            start = number * column.chunk_size
            values[start : start + column.chunk_size] = self._table.chunk(name, number)
        return values

    def row_chunks(self) -> Iterator[Callable[[str], np.ndarray]]:
        """For each chunk of rows in turn, a function that reads one of its columns."""
        return self._table.row_chunks() if self._table else iter(())

    def rows(self, cell: int, runs: Sequence[int] | np.ndarray, *dimensions: str) -> Rows:
        """The latest result of each of these finished runs of a cell, with the named ragged dimensions."""
        return self.take(self.positions(cell, runs), *dimensions)

    def positions(self, cell: int, runs: Sequence[int] | np.ndarray) -> np.ndarray:
        """Where the table has the latest result of each of these finished runs of a cell."""
        cells, first_runs, first_positions, lengths = self._stretches
        own = slice(np.searchsorted(cells, cell, "left"), np.searchsorted(cells, cell, "right"))
        numbers = ranges(first_runs[own], lengths[own])
        latest = np.full(max(numbers.max(initial=-1), np.max(runs, initial=-1)) + 1, -1)
        np.maximum.at(latest, numbers, ranges(first_positions[own], lengths[own]))
        chosen = latest[np.asarray(runs, np.int64)]
        if (chosen < 0).any():
            raise KeyError(f"cell {cell} has no finished run {np.asarray(runs)[chosen < 0][0]}")
        return chosen

    def take(self, positions: np.ndarray, *dimensions: str) -> Rows:
        """The rows at these positions of the table. Ragged dimensions that are not named come back empty."""
        if self._table is None:
            return Rows(0)
        plain = [name for name in PER_RUN if name.removesuffix("_length") not in RAGGED]
        columns = {name: self._table.gather(name, positions) for name in plain}
        for dimension in dimensions:
            starts = self._starts(dimension)
            lengths = columns[f"{dimension}_length"] = starts[positions + 1] - starts[positions]
            wanted = ranges(starts[positions], lengths)
            columns |= {name: self._table.gather(name, wanted) for name in RAGGED[dimension]}
        return Rows(len(positions), **columns)

    def whole_rows(self, positions: np.ndarray, columns: Sequence[Column]) -> Columns:
        """The rows at these positions. Of `columns`, those that the record lacks have their fill value."""
        places = {"row": positions}
        for dimension in self._filled_dimensions():
            starts = self._starts(dimension)
            places[dimension] = ranges(starts[positions], starts[positions + 1] - starts[positions])
        values = {}
        for column in columns:
            wanted = places.get(column.dimension, positions[:0])
            if self._table and column.name in self.arrays:
                values[column.name] = self._table.gather(column.name, wanted)
            else:
                values[column.name] = column.filler(len(wanted))
        return values

    def entries(self) -> np.ndarray:
        """For each row, how many values it has in all columns together."""
        widths = Counter(column.dimension for column in self.arrays.values())
        entries = np.full(self.arrays["cell"].size if self.arrays else 0, widths["row"])
        for dimension in self._filled_dimensions():
            entries += widths[dimension] * np.diff(self._starts(dimension))
        return entries

    def _filled_dimensions(self) -> set[str]:
        return {column.dimension for column in self.arrays.values() if column.size} - {"row"}

    @functools.cached_property
    def _stretches(self) -> np.ndarray:
        """Cell, first run, first position and length of each stretch of finished rows, sorted by cell.

        A stretch has consecutive runs of one cell. Runs arrive in batches, so there are few stretches.
        """
        parts, offset = [np.empty((4, 0), np.int64)], 0
        for read in self.row_chunks():
            cells, runs = np.where(read("status") != Status.PENDING, read("cell"), -1), read("run")
            firsts = np.flatnonzero(np.append(True, (np.diff(cells) != 0) | (np.diff(runs) != 1)))
            lengths = np.diff(firsts, append=len(cells))
            parts.append(np.stack([cells[firsts], runs[firsts], offset + firsts, lengths]))
            offset += len(cells)
        stretches = np.concatenate(parts, axis=1)
        return np.ascontiguousarray(stretches[:, np.argsort(stretches[0])])

    def _read_starts(self, dimension: str) -> np.ndarray:
        starts = np.append(0, self.column(f"{dimension}_length"))
        return np.cumsum(starts, out=starts)


class Appender:
    """The record's writer. Hold the folder's lock. Format 1 stays so until something is written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        check_or_create_record(folder)

    def append(self, rows: Rows) -> None:
        self.append_columns(rows.columns)

    def append_columns(self, values: Mapping[str, np.ndarray], others: Sequence[Column] = ()) -> None:
        """Columns without `values` get their fill value. `others` are added if the record lacks them."""
        table = self._writable_table()
        # The columns of a dimension share their chunk size, which may be another where `others` come from.
        chunk_sizes = {column.dimension: column.chunk_size for column in (*others, *table.columns.values())}
        columns = {each.name: each.emptied(chunk_sizes[each.dimension]) for each in others} | table.columns
        contents: dict[str, bytes | None] = {}
        for name, column in columns.items():
            if column.dimension == "row":
                size = len(values["cell"])
            else:
                size = int(np.sum(values.get(f"{column.dimension}_length", 0)))
            new = values[name] if name in values else column.filler(size)
            if len(new) != size:
                raise ValueError(f"The column {name} has {len(new)} entries for these rows, not {size}.")
            if size:
                number, used = divmod(column.size, column.chunk_size)
                contents |= column.encode_after(
                    table.files.read(column.chunk_file(number)) if used else None, new
                )
            columns[name] = column.resized(column.size + size)
        table.files.replace(contents | _metadata_files(columns))

    def save_manifest(self, content: bytes) -> None:
        self._writable_table().files.replace({MANIFEST_COPY: content, MANIFEST: content})

    def _writable_table(self) -> RecordTable:
        """The table as it is on disk, so that a write that has failed halfway does not mislead the next."""
        table = RecordTable.open(self.folder)
        if table.files.exist:
            return table
        # The checksums also cover chunks beyond the end, which an append that was broken off has left.
        paths = [path for name in table.columns for path in (self.folder / RECORD / name).glob("[!.]*")]
        names = [ROOT, *(path.relative_to(self.folder).as_posix() for path in paths if path.is_file())]
        noted = {name: checksum(read_file(self.folder, name)) for name in names}
        write_file(self.folder / checksums.FILE, first_table(noted | _upgrade_manifest(self.folder)))
        table = RecordTable.open(self.folder)
        table.files.replace(_metadata_files(table.columns))
        for draft in (self.folder / RECORD).rglob("*.partial"):
            draft.unlink()
        return RecordTable.open(self.folder)


def check_or_create_record(folder: Path) -> None:
    """Raise `Damaged` unless the whole record is fit for writing. If there is none, make one."""
    record = Record(folder)
    record.verify()
    if not record.arrays:
        _create(folder)
    elif faults := RecordTable.open(folder).linked_folders():
        raise Damaged(folder, faults)


def _create(folder: Path) -> None:
    contents = _metadata_files(with_all_columns({}, {}))
    noted = {name: checksum(content) for name, content in contents.items()}
    contents[checksums.FILE] = first_table(noted | _upgrade_manifest(folder))
    with replacing(folder / RECORD) as draft:
        draft.mkdir()
        for name, content in contents.items():
            path = draft / Path(name).relative_to(RECORD)
            path.parent.mkdir(exist_ok=True)
            write_file(path, content)


def _upgrade_manifest(folder: Path) -> dict[str, str | None]:
    """Raise the manifest's format, so that versions without checksums refuse it. Returns its checksum."""
    if (content := read_file(folder, MANIFEST)) is not None:
        manifest = json.loads(content)
        if manifest.get("checksums"):
            raise Damaged(folder, {checksums.FILE: "is missing"})
        content = json.dumps(manifest | {"format": FORMAT}).encode()
        write_file(folder / MANIFEST, content)
    return {MANIFEST: checksum(content)}


def _metadata_files(columns: dict[str, Column]) -> dict[str, bytes]:
    files = {column.metadata_file: json.dumps(column.metadata).encode() for column in columns.values()}
    return files | {ROOT: root_content(columns)}
