"""Merging folders of imported runs. These have no seeds, so they are pooled as one import would pool them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell
from pipeline.experiment.manifest import CellRequest, Manifest
from pipeline.ioh import run_keys
from pipeline.ioh.pooling import pooled
from pipeline.ioh.targets import rests_on_given_targets
from pipeline.store.merging import SourceFolder
from rsh.fitness import fitness_sign
from rsh.recording.rows import RAGGED, Rows, Status


def merged_imports(sources: Sequence[SourceFolder], union: Manifest) -> tuple[Manifest, list[Rows]]:
    """`union` with the requests that the pooled runs make, and the rows of each cell."""
    requests, attributes, results = {}, {}, []
    for id, cell in union.cells.items():
        having = [source for source in sources if id in source.manifest.requests]
        request, rows = _with_one_criterion(having, cell, union.requests[id])
        if stated := _attributes(having, cell):
            attributes[str(id)] = stated
        results.append(rows := pooled(rows))
        requests[id] = request._replace(runs=len(rows), budget=float(rows["budget"][0]), seeds=())
    ran_on = any(source.manifest.rules.until == "budget" for source in sources)
    merged = replace(
        union,
        requests=requests,
        imported_attributes=attributes,
        rules=replace(union.rules, until="budget" if ran_on else "solved"),
    )
    merged.check_limits()
    return merged, results


def _with_one_criterion(
    sources: Sequence[SourceFolder], cell: Cell, request: CellRequest
) -> tuple[CellRequest, Rows]:
    """The cell's request and the rows of all sources, which must agree on when a run is solved."""
    rows = Rows.concat(list(_rows_of_cell(sources, cell.id)))
    others = [source.manifest.requests[cell.id] for source in sources]
    optima = np.array([each.optimum for each in others])
    if np.ptp(optima) > 0 and all(rests_on_given_targets(each.manifest.remarks) for each in sources):
        # Such an import takes the best value that it has seen for the optimum.
        optimum = float(optima.max() if request.maximize else optima.min())
        request, *others = (each._replace(optimum=optimum) for each in (request, *others))
        rows = rows.replace(run_optimum=np.full(len(rows), optimum))
    criteria = {(str(each.optimum + 0.0), each.maximize, each.measure) for each in others}
    if len(criteria) > 1 or not (math.isnan(request.optimum) or _share_a_target(rows, request.maximize)):
        raise BadInput(
            f"The runs of {cell} count as solved at different values in "
            f"{' and '.join(str(source.folder) for source in sources)}. Import them with the same target=."
        )
    return request, rows


def _attributes(sources: Sequence[SourceFolder], cell: Cell) -> dict[str, str]:
    """What all sources say of the cell's algorithm. If they disagree, their runs are not of one algorithm."""
    joined: dict[str, str] = {}
    for source in sources:
        for key, value in source.manifest.imported_attributes.get(str(cell.id), {}).items():
            if joined.setdefault(key, value) != value:
                raise BadInput(
                    f"'{cell.algorithm}' has {key}={value} in {source.folder}, and {key}={joined[key]} "
                    "in another folder. Import their files together to keep them apart, or with pool=true "
                    "to count them as one."
                )
    return joined


def _rows_of_cell(sources: Sequence[SourceFolder], id: int) -> Iterator[Rows]:
    for source in sources:
        request = source.manifest.requests[id]
        try:
            rows = source.record.rows(id, np.arange(request.runs), *RAGGED)
        except KeyError:
            raise BadInput(f"{source.folder} has lost some of its runs. Import their files again.") from None
        # Earlier versions stored no keys. Their runs are known by the import that made them.
        keys = run_keys.numbered(f"{source.manifest.commands[0]} {id}", rows["run"])
        yield rows.replace(run_key=np.where(rows["run_key"] > 0, rows["run_key"], keys))


def _share_a_target(rows: Rows, maximize: bool) -> bool:
    """Whether each value that has solved a run is better than each that has not."""
    fitness, lengths = fitness_sign(maximize) * rows["trace_value"], rows["trace_length"]
    has_solved = rows["trace_evaluations"] >= np.repeat(rows["runtime"], lengths)
    counts = np.repeat(rows["status"] != Status.FAILED, lengths)
    return fitness[has_solved].min(initial=math.inf) > fitness[~has_solved & counts].max(initial=-math.inf)
