"""IOHprofiler's files become a result folder."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import provenance
from pipeline.config import definitions, limits
from pipeline.config.formula import Undefined
from pipeline.config.rules import Rules
from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell, setting_up
from pipeline.experiment.grid import cell_at
from pipeline.experiment.manifest import CellRequest, Manifest
from pipeline.experiment.request import import_code
from pipeline.ioh import INSTANCE_NOTE, logs, run_keys
from pipeline.ioh.destination import drafting, is_being_filled, remove_dead_drafts, require_unused
from pipeline.ioh.logs import Log
from pipeline.ioh.options import ImportOptions
from pipeline.ioh.pooling import pooled
from pipeline.ioh.targets import SuccessCriteria, SuccessCriterion
from pipeline.store import lock
from pipeline.store.manifest_file import load_manifest
from pipeline.store.record import Record
from pipeline.store.writer import Writer, read_ledger
from rsh.fitness import fitness_sign
from rsh.recording.rows import TRACE_LEVELS, Rows, Status

_COMPARED = ("status", "runtime", "evaluations", "trace_length", "trace_evaluations", "trace_value")


def load(
    source: Path, folder: Path, settings: Sequence[str], config_dirs: Sequence[str], arguments: Sequence[str]
) -> None:
    """Make the new result `folder`, unless this very import has made it already.

    `settings` are the KEY=VALUE options, and `arguments` go on record as the command.
    """
    repeated = _was_made_by(folder, arguments)
    if repeated:
        remove_dead_drafts(folder)
    else:
        require_unused(folder)
    definitions.include(config_dirs)
    manifest, results = _convert(source, ImportOptions(settings, config_dirs))
    if repeated:
        if not _holds(folder, manifest, results):
            raise BadInput(
                f"{folder} exists already, and is left as it is. The same command made it, but now gives "
                "other results. Choose a new name or an empty folder."
            )
        return
    manifest.commands.append(provenance.entry(arguments))
    with drafting(folder) as draft, lock.locked(draft):
        writer = Writer(draft, manifest, read_ledger(draft, manifest))
        for rows in results:
            writer.add(rows)
        writer.close()


def _was_made_by(folder: Path, arguments: Sequence[str]) -> bool:
    try:
        stored = load_manifest(folder)
    except BadInput:
        return False
    commands = [each["command"] for each in stored.commands]
    whole = not is_being_filled(folder)
    return whole and stored.is_imported and commands[:1] == [provenance.command_line(arguments)]


def _holds(folder: Path, manifest: Manifest, results: list[Rows]) -> bool:
    """Whether `folder` has exactly these runs. The source may have changed since it was made."""
    stored, record = load_manifest(folder), Record(folder)
    if any(getattr(stored, name) != getattr(manifest, name) for name in ("rules", "digests", "remarks")):
        return False
    if {id: request.runs for id, request in stored.requests.items()} != {
        id: request.runs for id, request in manifest.requests.items()
    }:
        return False
    for rows in results:
        kept = record.rows(int(rows["cell"][0]), rows["run"], "trace")
        if not all(np.array_equal(kept[name], rows[name], equal_nan=True) for name in _COMPARED):
            return False
    return True


def _convert(source: Path, options: ImportOptions) -> tuple[Manifest, list[Rows]]:
    """The manifest of the result folder, and the rows of each cell."""
    remarks = ["These runs were imported from files in IOHprofiler's format. Instances are pooled as runs."]
    found = logs.read(
        source,
        bool(options.flag("pool")),
        remarks,
        bool(options.flag("skip_bad")),
        options.get("prefer"),
        functools.partial(options.flag, "maximize"),
    )
    manifest = _empty_manifest(found, options, remarks)
    limits.check_entries(
        math.prod(manifest.grid.shape)
    )  # Too large a grid is refused before any cell is built.
    by_place: dict[tuple[str, str, int], list[Log]] = defaultdict(list)
    for log in found:
        by_place[log.scenario.algorithm, log.scenario.problem, log.scenario.n].append(log)
    criteria, results, repeated = SuccessCriteria(options, found, manifest.rules.tolerance), [], 0
    for place, cell_logs in sorted(by_place.items()):
        cell = _cell(manifest, *place)
        criterion = criteria.of(cell)
        results.append(rows := pooled(listed := _rows(cell, cell_logs, criterion)))
        repeated += len(listed) - len(rows)
        is_noisy = any(log.scenario.exported and log.scenario.exported.has_noisy_values for log in cell_logs)
        manifest.requests[cell.id] = CellRequest(
            len(rows),
            rows["budget"][0],
            "full",
            criterion.optimum,
            criterion.maximize,
            measure="noisy_value" if is_noisy else "value",
            engine="imported",
        )
        attributes = dict(pair for log in cell_logs for pair in log.algorithm_attributes().items())
        if attributes and not options.flag("pool"):
            manifest.imported_attributes[str(cell.id)] = attributes
    options.require_all_used()
    manifest.check_limits()
    if any((rows["evaluations"] > rows["runtime"]).any() for rows in results):
        manifest.rules = replace(manifest.rules, until="budget")
    if repeated:
        remarks.append(f"Runs that the files hold more than once count once. Repeats left out: {repeated:,}.")
    manifest.remarks = [*remarks, *criteria.remarks()]
    return manifest, results


def _empty_manifest(found: list[Log], options: ImportOptions, remarks: list[str]) -> Manifest:
    """A manifest without requests. Its only axis is n: each name in the files has its own parameters."""
    scenarios = [log.scenario for log in found]
    names = {
        group: sorted({getattr(each, group) for each in scenarios}) for group in ("algorithm", "problem")
    }
    components = options.components(names, remarks)
    digests = import_code(components.values())
    exported = (each.exported.tolerance for each in scenarios if each.exported)
    tolerance = float(options.get("tolerance") or next(exported, Rules.tolerance))
    axes = {"n": sorted({str(each.n) for each in scenarios})}
    return Manifest(Rules(tolerance=tolerance), components, digests, axes)


def _cell(manifest: Manifest, algorithm: str, problem: str, n: int) -> Cell:
    pair = manifest.components[f"algorithm/{algorithm}"], manifest.components[f"problem/{problem}"]
    try:
        cell = cell_at(pair, {"n": str(n)}, manifest.digests)
    except Undefined as error:
        raise BadInput(f"Cannot set up '{algorithm}' on '{problem}' at n={n}: {error}.") from None
    if cell.n != n:
        raise BadInput(f"'{problem}' has dimension {n} in the files, and the problem you name has {cell.n}.")
    if cell.algorithm_tree and cell.problem_tree:
        with setting_up(cell):
            cell.build()
    return cell


def _rows(cell: Cell, cell_logs: list[Log], criterion: SuccessCriterion) -> Rows:
    """All runs as the files list them, before they are pooled."""
    lengths, times, values, evaluations = (
        np.concatenate([getattr(log, name) for log in cell_logs])
        for name in ("lengths", "times", "values", "evaluations")
    )
    size = len(lengths)
    runtime, best = np.full(size, math.inf), np.full(size, math.nan)
    sign = fitness_sign(criterion.maximize)
    optima, targets = np.full(size, criterion.optimum), np.full(size, criterion.target)
    if criterion.is_per_run:
        optima, targets = np.hstack([log.exported_criteria() for log in cell_logs])
    hit = sign * values >= sign * np.repeat(targets, lengths)
    np.minimum.at(runtime, np.repeat(np.arange(size), lengths)[hit], times[hit])
    best[lengths > 0] = values[np.cumsum(lengths)[lengths > 0] - 1]
    failed = np.concatenate([log.failed() for log in cell_logs])
    best[(lengths == 0) & ~failed] = -sign * math.inf  # These runs found no feasible point.
    runtime[failed] = math.inf
    return Rows(
        size,
        cell=cell.id,
        run_key=run_keys.of_logs(cell_logs),
        status=np.select([failed, runtime < math.inf], [Status.FAILED, Status.SOLVED], Status.STOPPED),
        runtime=runtime,
        evaluations=evaluations,
        best=best,
        seconds=math.nan,
        trace_level=TRACE_LEVELS.index("full"),
        improvements=lengths,
        run_optimum=optima,
        trace_length=lengths,
        trace_evaluations=times,
        trace_value=values,
        **_notes(failed, [instance for log in cell_logs for instance in log.instances()]),
    )


def _notes(failed: np.ndarray, instances: list[int]) -> dict[str, list[Any]]:
    failure = {"error": "The imported files mark this run as failed, or have no value for it."}
    notes = [
        (failure if has_failed else {}) | ({INSTANCE_NOTE: str(instance)} if instance != 1 else {})
        for has_failed, instance in zip(failed.tolist(), instances, strict=True)
    ]
    return {
        "note_length": list(map(len, notes)),
        "note_name": [name for each in notes for name in each],
        "note_text": [text for each in notes for text in each.values()],
    }
