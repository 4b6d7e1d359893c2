"""Graphs as text: edge lists as people save them, and one normal spelling.

What could mean two different graphs is refused, with the line.
"""

import contextlib
import csv
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rsh.problems.graphs.graph import MAX_VERTICES, Graph

# A spreadsheet's #N/A or #REF! stands where a number should, and is no comment.
_COMMENT = re.compile(r'(^")?(#(?!N/A|[A-Z/0]+[!?])|%|//).*|^\s*c(\s.*)?$')
# NumPy writes a header as a comment. It matters if its first column is no vertex.
_HEADER_MARK = re.compile(
    r"(?i)^#\s*(?=(id|index|weight|(?=[,;]))[\s,;]+(source|from|u)[\s,;]+(target|to|v)([\s,;]+weight)?\s*$)"
)
_PLAIN_EDGE = re.compile(r"(?:e (?=\d+ ))?(\d+)([ \t,;])(\d+)(?:\2([\d.]+))?", re.ASCII)
_NETWORKX_DATA = re.compile(r"\{(?:'weight': ([^,}]+))?\}")
_SPACED_NUMBERS = re.compile(r'\s*([ea]\s+)?"?\d[^\s,;]*\s+"?\d')
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DIMACS_EDGE = ("e", "a")
_END_COLUMNS = {"from", "to", "source", "target", "u", "v", "v1", "v2"}
_WEIGHT_COLUMNS = {"weight", "weights", "w", "cost", "length", "distance"}
_OTHER_COLUMNS = {"", "id", "index", "no", "edge", "edge_id", "label", "type", "unnamed: 0"}


class BadEdgeList(ValueError):
    def __init__(self, line: int | None, reason: str) -> None:
        super().__init__(reason)
        self.line = line


class _Row(NamedTuple):
    line: int
    fields: list[str]

    def __str__(self) -> str:
        return repr(" ".join(self.fields)[:60])


class _Edge(NamedTuple):
    line: int
    u: int
    v: int
    weight: float


class _StatedSize(NamedTuple):
    line: int
    vertices: int
    edges: int | None = None


def parse(text: str) -> Graph:
    """Raises `BadEdgeList`. Unless the text states their number, the vertices are those that it mentions."""
    rows = list(_rows(text.splitlines()))
    start = next((i for i, row in enumerate(rows) if not _is_heading(row)), len(rows))
    if start == len(rows):
        expected = "there is no edge; each needs a line with the numbers of its two vertices, as UTF-8 text"
        raise BadEdgeList(rows[0].line if rows else None, expected)
    rows, has_header = _in_order_of_header(rows[start - 1], rows[start:]) if start else (rows, False)
    size, rows = (None, rows) if has_header else _stated_size(rows)
    edges = _distinct(_edges(rows))
    if size and size.edges not in (None, len(rows), len(edges), 2 * len(edges)):
        raise BadEdgeList(size.line, f"it announces {size.edges:,} edges, but {len(edges):,} follow")
    return _graph(edges, size)


def spelled(graph: Graph) -> str:
    """The same text for the same graph, in DIMACS format. A weight is left out if all are 1."""
    weights = [""] * graph.edges if (graph.weights == 1).all() else [f" {w}" for w in graph.weights.tolist()]
    lines = (f"e {u} {v}{w}" for (u, v), w in zip((graph.ends + 1).tolist(), weights, strict=True))
    return "\n".join([f"p edge {graph.vertices} {graph.edges}", *lines])


def size_of_spelled(text: str) -> tuple[int, int]:
    """The numbers of vertices and edges, from what `spelled` has written."""
    _, _, vertices, edges = text[:100].partition("\n")[0].split()
    return int(vertices), int(edges)


# From lines to fields.


def _rows(lines: list[str]) -> Iterator[_Row]:
    for number, line in enumerate(lines, 1):
        if plain := _PLAIN_EDGE.fullmatch(line):  # Nearly all lines of a large file need none of the below.
            u, _, v, weight = plain.groups()
            yield _Row(number, [u, v, weight] if weight else [u, v])
            continue
        line = _NETWORKX_DATA.sub(r"\1", _COMMENT.sub("", _HEADER_MARK.sub("", line))).rstrip(" \t,;")
        fields = [field.strip().strip('"') for field in _split(number, line)]
        if len(fields) > 2 and fields[0] in _DIMACS_EDGE and _NUMBER.fullmatch(fields[1]):
            del fields[0]
        if any(fields):
            yield _Row(number, fields)


def _split(number: int, line: str) -> list[str]:
    """Beside semicolons or spaces, a comma belongs to a number."""
    delimiter = next((each for each in ";,\t" if each in line), None)
    if delimiter is None or _SPACED_NUMBERS.match(line):
        return line.split()
    try:
        return next(csv.reader([line], delimiter=delimiter))
    except csv.Error as error:
        raise BadEdgeList(number, str(error)) from None


# What comes before the edges.


def _is_heading(row: _Row) -> bool:
    """A title or the names of columns, as opposed to an edge, be it a mistyped one."""
    are_numbers = [bool(_NUMBER.fullmatch(field)) for field in row.fields if field]
    return not (row.fields[0] == "p" or are_numbers[0] or (len(are_numbers) <= 3 and any(are_numbers)))


def _in_order_of_header(header: _Row, rows: list[_Row]) -> tuple[list[_Row], bool]:
    """The rows as (vertex, vertex, weight), and whether `header` has named their columns."""
    names, width = [name.lower() for name in header.fields], max(len(row.fields) for row in rows)
    kept = [i for i, name in enumerate(names) if name not in _OTHER_COLUMNS]
    if len(known := [i for i in kept if names[i] in _END_COLUMNS | _WEIGHT_COLUMNS]) == 3:
        kept = known
    kept.sort(key=lambda i: names[i] in _WEIGHT_COLUMNS)
    if len(ends := [i for i in kept if names[i] in _END_COLUMNS]) == 2:
        kept = [i for i in kept if i < width]
        if kept[:2] != ends:
            raise BadEdgeList(header.line, "name the column before the vertices 'id' or 'weight'")
    has_row_names = len(names) == width - 1 and all(row.fields[0] == str(i) for i, row in enumerate(rows, 1))
    if len(names) < width and (names[0] in _END_COLUMNS or (has_row_names and len(names) > 1)):
        raise BadEdgeList(header.line, f"it names {len(names)} columns, but the edges have {width}")
    if len(kept) not in (2, 3) or not max(kept) < width <= len(names) or rows[0].fields[0] == "p":
        return rows, False
    return [_Row(line, [fields[i] for i in kept if i < len(fields)]) for line, fields in rows], True


def _stated_size(rows: list[_Row]) -> tuple[_StatedSize | None, list[_Row]]:
    """The size, if the first rows state it, and the rows of the edges."""
    (line, fields), rest = rows[0], rows[1:]
    if fields[0] == "p":
        if len(fields) != 4:
            raise BadEdgeList(line, f"{rows[0]} is not of the form 'p edge VERTICES EDGES'")
        return _StatedSize(line, _whole(line, fields[2]), _whole(line, fields[3])), rest
    if len(fields) == 1 and rest:
        if len(rest[0].fields) == 1:
            edges = _whole(rest[0].line, rest[0].fields[0])
            return _StatedSize(line, _whole(line, fields[0]), edges), rest[1:]
        return _StatedSize(line, _whole(line, fields[0])), rest
    if len(fields) == 3 and fields[0] == fields[1] and fields[2] == str(len(rest)):  # Matrix Market
        return _StatedSize(line, _whole(line, fields[0]), len(rest)), rest
    if len(fields) == 2 and rest:
        size = _StatedSize(line, _whole(line, fields[0]), _whole(line, fields[1]))
        if len(rest[0].fields) == 3 or _is_size_and_no_edge(size, rest):
            return size, rest
    return None, rows


def _is_size_and_no_edge(size: _StatedSize, rest: list[_Row]) -> bool:
    """Whether a first line of two numbers, above further such lines, is the line "n m"."""
    edges = _edges(rest)
    mentioned = {vertex for edge in edges for vertex in (edge.u, edge.v)}
    counts_both = (size.vertices, size.edges) == (len(mentioned), len(edges))
    if max(mentioned) > size.vertices - (0 in mentioned) and not counts_both:
        return False
    with_first = mentioned | {size.vertices, size.edges or 0}
    has_gaps = len(with_first) <= max(with_first) - min(with_first)
    could_be_edge = size.vertices != size.edges and (size.edges in mentioned or not has_gaps)
    counts_edges = size.edges in (len(edges), len(_distinct(edges)))
    if counts_edges and not could_be_edge:
        return True
    if could_be_edge and not counts_edges:
        return False
    raise BadEdgeList(
        size.line,
        f"is '{size.vertices} {size.edges}' an edge, or the numbers of vertices and edges? For an edge, "
        f"put the line 'source target' above it. Else write 'p edge {size.vertices} {size.edges}'",
    )


# The edges.


def _edges(rows: list[_Row]) -> list[_Edge]:
    edges = []
    for row in rows:
        line, fields = row
        if len(fields) not in (2, 3):
            raise BadEdgeList(line, f"{row} is not an edge: two vertices, and perhaps a weight")
        if len(fields) != len(rows[0].fields):
            raise BadEdgeList(line, f"this edge or that of line {rows[0].line} lacks a weight")
        u, v = sorted((_whole(line, fields[0]), _whole(line, fields[1])))
        if u == v:
            raise BadEdgeList(line, f"the edge joins vertex {u} to itself; remove it")
        edges.append(_Edge(line, u, v, _real(line, fields[2]) if len(fields) == 3 else 1.0))
    return edges


def _whole(line: int, field: str) -> int:
    if len(field) < 16 and field.isascii() and field.isdecimal():
        return int(field)
    with contextlib.suppress(BadEdgeList):
        if (number := _real(line, field)).is_integer() and 0 <= number < 2**53:
            return int(number)
    raise BadEdgeList(line, f"{field[:60]!r} is not a whole number from 0 to 2^53, as vertices are")


def _real(line: int, field: str) -> float:
    if _THOUSANDS.fullmatch(field):
        raise BadEdgeList(
            line, f"is {field} above 1000? Write the weight with a decimal point, or without commas"
        )
    if not (_NUMBER.fullmatch(field) and math.isfinite(number := float(field.replace(",", ".")))):
        raise BadEdgeList(line, f"the weight {field[:60]!r} is not a finite number")
    return number + 0.0  # This turns −0 into 0.


def _distinct(edges: list[_Edge]) -> list[_Edge]:
    first: dict[tuple[int, int], _Edge] = {}
    for edge in edges:
        if (earlier := first.setdefault((edge.u, edge.v), edge)).weight != edge.weight:
            raise BadEdgeList(
                edge.line,
                f"the edge between {edge.u} and {edge.v} has the weight {edge.weight:.15g} here, "
                f"and {earlier.weight:.15g} in line {earlier.line}",
            )
    return list(first.values())


def _graph(edges: list[_Edge], size: _StatedSize | None) -> Graph:
    ends = np.array([(edge.u, edge.v) for edge in edges], np.int64).reshape(-1, 2)
    if size is None:
        mentioned = np.unique(ends)
        vertices, ends = len(mentioned), np.searchsorted(mentioned, ends)
    else:
        vertices, lowest = size.vertices, 0 if 0 in ends else 1
        if not 1 <= vertices <= MAX_VERTICES:
            raise BadEdgeList(size.line, f"the number of vertices must be from 1 to {MAX_VERTICES:,}")
        for edge in (edge for edge in edges if edge.v >= lowest + vertices):
            raise BadEdgeList(
                edge.line,
                f"there is no vertex {edge.v}: line {size.line} announces {vertices:,}, "
                f"and they are numbered from {lowest}",
            )
        ends -= lowest
    order = np.lexsort((ends[:, 1], ends[:, 0]))
    return Graph(vertices, ends[order], np.array([edge.weight for edge in edges])[order])
