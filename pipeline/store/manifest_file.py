"""`manifest.json`: everything that has been asked of a result folder."""

import contextlib
import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from pipeline.config import graph_files, run_settings
from pipeline.config.component import Component
from pipeline.config.formula import Undefined
from pipeline.config.rules import Rules
from pipeline.errors import BadInput
from pipeline.experiment import edits
from pipeline.experiment.manifest import CellRequest, Manifest
from pipeline.store import checksums, lock, replacement, schema
from pipeline.store.checksums import Checksums, Damaged
from pipeline.store.column import RECORD
from pipeline.store.record import Record
from pipeline.store.table import FORMAT, MANIFEST, MANIFEST_COPY
from rsh.problems.graphs.edge_list import size_of_spelled
from rsh.recording.rows import TRACE_LEVELS

FORMAT_NAME = "rsh-pipeline"
_HEADER = {"format_name": FORMAT_NAME, "format": FORMAT, "checksums": True}
_REQUESTS = "orders"
"""Since format 1, the file has `Manifest.requests` under this key."""
_ENGINE = "engine"
"""Among the file's rules, this key has the engine of the cells whose requests name none."""
_LATER_KEYS = (
    "run_settings",
    "labels",
    "figures",
    "budget_formulas",
    "unrequested",
    "config_digest",
    "imported_attributes",
)
"""Format 1 lacks these. They are left out where they are empty."""
_MOST_RUNS = 10**9


def to_json(manifest: Manifest) -> bytes:
    content = _HEADER | {field.name: getattr(manifest, field.name) for field in fields(Manifest)}
    engine = statistics.mode([request.engine for request in manifest.requests.values()] or ["steps"])
    content["rules"] = asdict(manifest.rules) | {_ENGINE: engine}
    content["components"] = {key: component.to_json() for key, component in manifest.components.items()}
    del content["unknown"]
    for key in _LATER_KEYS:
        if not content[key]:
            del content[key]
    content = schema.with_unknown_part(content, manifest.unknown)
    del content["requests"]
    content[_REQUESTS] = {cell: _shortened(request, engine) for cell, request in manifest.requests.items()}
    return json.dumps(content).encode()


def _shortened(request: CellRequest, engine: str) -> tuple[Any, ...]:
    """Most requests have all their optional fields at the defaults, and are stored without them."""
    required: tuple[Any, ...] = request[: -len(CellRequest._field_defaults)]
    return required if _completed(required, engine) == request else request


def _completed(stored: Sequence[Any], engine: str) -> CellRequest:
    request = CellRequest(*stored)
    return request if len(stored) > CellRequest._fields.index("engine") else request._replace(engine=engine)


def load_manifest(folder: Path) -> Manifest:
    folder = replacement.results_in(folder)
    files = Checksums.load(folder)
    try:
        text = files.read(MANIFEST)
        stored = parse_header(folder, text)
    except NotAManifest as error:
        if not (folder / RECORD).exists() or (text is None and not _has_rows(folder)):
            raise BadInput(
                f"{folder} is not a result folder: it has no readable {MANIFEST} of this program."
            ) from None
        raise Damaged(folder, {MANIFEST: str(error)}, (folder / MANIFEST_COPY).exists()) from None
    if stored.get("checksums") and not files.exist:
        if Checksums.load(folder).exist:  # A sweep wrote the first checksums during this read.
            return load_manifest(folder)
        raise Damaged(folder, {checksums.FILE if (folder / RECORD).exists() else RECORD: "is missing"})
    return from_json(folder, stored)


def from_json(folder: Path, stored: dict[str, Any]) -> Manifest:
    stored = {key: value for key, value in stored.items() if key not in _HEADER}
    try:
        stored["requests"] = stored.pop(_REQUESTS)
        stored["rules"] = {**stored["rules"]}
        engine = stored["rules"].pop(_ENGINE)
        content = schema.checked(stored, Manifest, "manifest")
        content["unknown"] = schema.unknown_part(stored, content)
        content["rules"] = Rules(**content["rules"])
        content["components"] = {
            key: Component.from_json(entry) for key, entry in content["components"].items()
        }
        content["requests"] = {
            int(cell): _completed(entry, engine) for cell, entry in content["requests"].items()
        }
        content["reasons"] = {int(cell): reason for cell, reason in content["reasons"].items()}
        manifest = Manifest(**content)
        _check(manifest)
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).removesuffix(".")
        raise Damaged(folder, {MANIFEST: f"is malformed: {reason}"}, repairable=False) from None
    return manifest


def _check(manifest: Manifest) -> None:
    """Raise ValueError for what the types allow but the commands cannot work with."""
    components, requests = manifest.components, manifest.requests.values()
    valid = {
        "components": {each.group for each in components.values()} == {"algorithm", "problem"}
        and all(key == f"{each.group}/{each.name}" for key, each in components.items())
        and all(isinstance(name, str) for each in components.values() for name in each.code_names())
        and all("n" in each.parameters for each in components.values() if each.group == "problem"),
        "graphs": all(
            digest == graph_files.digest(text) and size_of_spelled(text)
            for each in components.values()
            for digest, text in each.graphs.items()
        ),
        "axes": all(manifest.axes.values()),
        "run_settings": {*manifest.run_settings} <= manifest.axes.keys() & run_settings.NAMES,
        _REQUESTS: 0 < sum(request.runs for request in requests) <= _MOST_RUNS
        and all(request.runs > 0 and request.trace in TRACE_LEVELS for request in requests)
        and all(seed >= 0 and count > 0 for request in requests for seed, count in request.seeds)
        and all(0 < cell < 2**63 for cell in manifest.requests),
        "engines": all(request.engine in ("steps", "events") for request in requests)
        or all(request.engine == "imported" for request in requests),
        "conjectures": all({"formula", "kind"} <= entry.keys() for entry in manifest.conjectures.values()),
        "commands": bool(manifest.commands),
    }
    for key in valid:
        if not valid[key]:
            raise ValueError(f"its {key} are not valid")
    for each in components.values():
        each.size_parameters()  # This parses its formula for n.
        with contextlib.suppress(Undefined):  # Only a name that is no parameter matters here.
            each.filled(dict.fromkeys(each.parameters, 1).__getitem__)
    for entry in manifest.commands:
        schema.checked([entry["command"], entry["started"]], list[str], "manifest.commands")
        schema.checked(entry["versions"], dict[str, str], "manifest.commands")


class NotAManifest(ValueError):
    """Its message is the rest of a sentence that begins with the file's name."""


def parse_header(folder: Path, text: bytes | None) -> dict[str, Any]:
    """The JSON in `text`, if it is a manifest in a format that this version reads."""
    if text is None:
        raise NotAManifest("is missing")
    try:
        stored = json.loads(text)
        ours = stored["format_name"] == FORMAT_NAME and type(stored["format"]) is int and stored["format"] > 0
    except (LookupError, TypeError, ValueError, RecursionError):
        ours = False
    if not ours:
        raise NotAManifest("is cut short or was altered")
    if stored["format"] > FORMAT:
        raise BadInput(
            f"{folder / MANIFEST} has store format {stored['format']}, and this version reads formats up to "
            f"{FORMAT}. Upgrade."
        )
    return stored


def find_manifest(folder: Path) -> Manifest | None:
    """The manifest of `folder`, or None if results may be started there. Other people's files are refused."""
    try:
        folder = replacement.results_in(folder)
        names = sorted(path.name for path in folder.iterdir())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadInput(f"Cannot use {folder} for results: {error.strerror}.") from None
    if MANIFEST in names:
        return load_manifest(folder)
    # A sweep that was killed in its first moments leaves drafts, and an empty record.
    ours = (lock.NAME, ".lock", ".DS_Store", f".{MANIFEST}.", f".{RECORD}.")
    others = [name for name in names if not name.startswith(ours)]
    if RECORD in others:
        if Checksums.load(folder).read(MANIFEST) is not None or _has_rows(folder):
            return load_manifest(folder)
        others.remove(RECORD)
    if others:
        raise BadInput(f"{folder} holds other files, such as '{others[0]}'. Choose a new or empty folder.")
    return None


def _has_rows(folder: Path) -> bool:
    return Record(folder).arrays["cell"].size > 0


def with_noted_files(folder: Path, stored: Manifest) -> Manifest:
    """`stored`, with the digests of the data files that only the runs have come across."""
    if not stored.digests:
        return stored
    record = Record(folder)
    notes = record.column("note_name"), record.column("note_text")
    return replace(stored, digests=edits.with_noted_files(stored.digests, *notes))
