"""Reading a log, which a killed process may have cut short, and a spreadsheet may have saved again."""

import csv
import io
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rsh.surrogate.interface.evaluations import EvaluationTable
from rsh.surrogate.interface.log_cells import EDITED, LogCells
from rsh.surrogate.numerics import Array


@dataclass
class CsvLayout:
    """How a file is written. Further rows follow it."""

    places: list[int]  # of the log's own columns
    width: int
    delimiter: str = ","
    decimal_mark: str = "."
    line_end: str = "\n"

    def line(self, cells: list[str]) -> str:
        placed, text = dict(zip(self.places, cells, strict=True)), io.StringIO()
        writer = csv.writer(text, delimiter=self.delimiter, lineterminator=self.line_end)
        writer.writerow(placed.get(place, "") for place in range(self.width))
        return text.getvalue()


@dataclass
class LogContent:
    layout: CsvLayout
    whole_bytes: int = 0  # What follows them is a line that was cut short.
    rows: list[Array] = field(default_factory=list)  # in the order of evaluation
    numbered: dict[int, Array] = field(default_factory=dict)  # those that have a number

    def table(self, cells: LogCells) -> EvaluationTable:
        rows, d = np.reshape(self.rows, (-1, len(cells.names))), len(cells.space.variables)
        return EvaluationTable(rows[:, :d].copy(), rows[:, d].copy(), rows[:, d + 1 :].copy())


def parse(data: bytes, cells: LogCells, path: Path, any_bounds: bool = False) -> LogContent:
    """With `any_bounds`, the log may be of a run whose variables had other ranges or options."""
    plain = CsvLayout(list(range(len(cells.header))), len(cells.header))
    text = data.decode("utf-8-sig", "replace")
    if plain.line(cells.header)[:-1].encode().startswith(data) or not text.strip():
        return LogContent(plain)
    layout, lines = _split(text, cells, path)
    content = LogContent(layout, len(data))
    if lines and not text.endswith(("\n", "\r")) and _is_cut_short(lines[-1][1], cells):
        lines.pop()
        content.whole_bytes = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1

    found: list[tuple[int, Array]] = []
    number = -1  # A row that was added by hand stays behind the one above it.
    for line, (label, *shown, exact) in lines:
        if not (label or any(shown) or exact):
            continue
        if cells.is_of_other_space(exact) and not any_bounds:
            raise ValueError(
                f"{path} is the log of another space: its variables had other bounds, options or places. "
                "Choose another log. To use its evaluations all the same, pass its path as history."
            )
        if _is_cut_short([label, exact], cells):
            raise ValueError(
                f"{path}, line {line} seems cut short. Delete it, or write `{EDITED}` into the column "
                f"{cells.header[-1]} if its other cells are complete."
            )
        try:
            row = _legal(cells.read(shown, exact, layout.decimal_mark), cells)
            number = _row_number(label) if label else number
        except ValueError as error:
            raise ValueError(f"{path}, line {line}: {error}.") from None
        first = content.numbered.setdefault(number, row) if label else row
        if first is row or first.tobytes() != row.tobytes():  # A copy of a row counts once.
            found.append((number, row))
    content.rows = [row for _, row in sorted(found, key=lambda pair: pair[0])]
    return content


def _split(text: str, cells: LogCells, path: Path) -> tuple[CsvLayout, list[tuple[int, list[str]]]]:
    """The layout, and for each row below the header its line and its cells in the log's own columns."""
    first_line = text.lstrip().splitlines()[0]
    wanted = [name.removeprefix("'") for name in cells.header]
    delimiter = max(",;\t", key=lambda mark: len(set(wanted) & set(_names(first_line, mark))))
    names = _names(first_line, delimiter)
    if missing := [name for name in wanted if name not in names]:
        raise ValueError(
            f"{path} is not a log of this space, in UTF-8: its first line lacks the columns "
            f"{', '.join(missing)}, and is {first_line[:200]!r}. To use a table of another "
            "kind, pass it as history=pandas.read_csv(path)."
        )
    layout = CsvLayout([names.index(name) for name in wanted], len(names), delimiter)
    layout.line_end = "\r\n" if "\r\n" in text else "\n"

    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    lines: list[tuple[int, list[str]]] = []
    for record in reader:
        own = [record[place].strip() if place < len(record) else "" for place in layout.places]
        if lines or any(own):
            lines.append((reader.line_num, [*own[:-1], own[-1].lower()]))
    if delimiter != "," and any(re.fullmatch(r"-?\d+,\d+", cell) for _, own in lines for cell in own):
        layout.decimal_mark = ","
    return layout, lines[1:]


def _names(line: str, delimiter: str) -> list[str]:
    """Some spreadsheets drop the apostrophe that marks a text."""
    names = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter))
    return [name.strip().removeprefix("'") for name in names]


def _is_cut_short(own: list[str], cells: LogCells) -> bool:
    """Only the program numbers its rows, and it ends each with the exact numbers.

    In the log of another space those have another length, and only the cells before them are read.
    """
    return bool(own[0]) and not (cells.is_whole(own[-1]) or cells.is_of_other_space(own[-1]))


def _legal(row: Array, cells: LogCells) -> Array:
    d = len(cells.space.variables)
    return np.concatenate([cells.space.legal(row[None, :d])[0], row[d:]])


def _row_number(label: str) -> int:
    if not (match := re.fullmatch(r"(\d+)([.,]0*)?", label)):
        raise ValueError(f"the evaluation's number is {label!r}, which is no whole number")
    return int(match[1])
