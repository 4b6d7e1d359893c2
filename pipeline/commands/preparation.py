"""What `plan`, `submit` and a sweep share: working out how a command adds to its result folder."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

from pipeline import provenance
from pipeline.commands.further_runs import FurtherRuns
from pipeline.config import run_settings
from pipeline.config.parameter import GRAPH
from pipeline.config.scope import known_names
from pipeline.config.settings import Settings
from pipeline.errors import BadInput
from pipeline.experiment import changed_streams, extend, higher_budget, presentation
from pipeline.experiment.engines import CommandManifest, agree_on_engines
from pipeline.experiment.forecast import Forecast
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.redo import Redo, edited_cells
from pipeline.experiment.request import request
from pipeline.experiment.work import RunRange
from pipeline.messages import count, say, titled_list
from pipeline.store import files, replacement
from pipeline.store.ledger import Ledger
from pipeline.store.manifest_file import find_manifest, with_noted_files
from pipeline.store.record import Record
from pipeline.store.writer import Writer, read_ledger
from rsh.problems.graphs.edge_list import size_of_spelled


def plan_extension(
    settings: Settings, stored: Manifest | None, asked: CommandManifest
) -> tuple[Manifest, Ledger, list[RunRange]]:
    """The manifest and ledger that the folder will have, and the runs to do. Nothing is written."""
    folder = settings.out
    stored = with_noted_files(folder, stored or Manifest(asked.rules))
    redo = Redo(stored, asked, settings.redo)
    redo.ask_for_all_runs()
    edited = edited_cells(stored, asked, settings.harmless_edit)
    # The path is absolute because an objective may change the working directory while the ledger is in use.
    record = Record(folder.absolute())
    has_runs = _lazy_has_results(stored, record, ignored=redo.cells)
    stored = agree_on_engines(folder, redo.remaining(), asked, edited, has_runs)
    ledger = Ledger(extend.merged_requests(folder, stored, asked), asked.rules, record, ignored=redo.cells)
    if asked.has_precision:
        FurtherRuns(asked, ledger, max(asked.positions, stored.positions)).raise_runs()
    missing = extend.missing_runs(asked, ledger)
    manifest = extend.merged_manifest(folder, stored, asked, ledger, missing, settings.harmless_edit)
    changed_streams.check_repeatable(folder, record, ledger, missing)
    if settings.sweep or settings.conjectures:
        manifest.conjectures = asked.conjectures
    manifest = redo.without_unused_labels(manifest)
    notes = presentation.update(manifest, settings), redo.lines(folder, manifest)
    for note in itertools.chain(*notes, _higher_budgets(settings, asked, manifest)):
        say(note)
    return manifest, ledger, missing


def _higher_budgets(settings: Settings, asked: Manifest, manifest: Manifest) -> list[str]:
    """A user who gives a budget expects it to hold, and may not know that the default was infinite."""
    if not any(part.budget for part in settings.parts):
        return []
    kept = {id: manifest.requests[id].budget for id in asked.requests}
    higher = [id for id, budget in kept.items() if budget > asked.requests[id].budget]
    cells = asked.cells if higher else {}
    return titled_list(
        f"These keep the higher budget that they have in {settings.out}. For yours, choose another out=:",
        [f"{cells[id]}: budget {kept[id]:g}" for id in higher],
    )


def _lazy_has_results(stored: Manifest, record: Record, ignored: set[int]) -> Callable[[int], bool]:
    """Few commands ask, so the record is not read for this until one does."""
    ledger = functools.cache(lambda: Ledger(stored.requests, stored.rules, record, ignored))
    return lambda id: id not in ignored and ledger().has_results(id)


def overview(settings: Settings, asked: Manifest, missing: list[RunRange]) -> list[str]:
    to_do = sum(runs.stop - runs.start for runs in missing)
    # A higher budget also outdates stored runs beyond those that this command asks for.
    beyond = sum(max(0, runs.stop - max(runs.start, asked.requests[runs.cell.id].runs)) for runs in missing)
    total, cells = asked.runs + beyond, len(asked.requests)
    counts = f"{count(cells, 'cell')}, {count(total, 'run')}: "
    counts += f"{total - to_do:,} stored in {settings.out}, {to_do:,} to do."
    not_applicable = titled_list("Some cells are not applicable:", asked.not_applicable())
    if asked.has_precision and to_do:
        counts += " The precision may call for more."
    return [counts, *_graphs(asked), *asked.remarks, *_notes(asked), *not_applicable]


def _graphs(asked: Manifest) -> list[str]:
    """How each graph file was read."""
    texts = {cell.labels[GRAPH]: cell.graph_text for cell in asked.grid.cells if cell.graph_text}
    sizes = {label: size_of_spelled(text) for label, text in texts.items()}
    return titled_list(
        "Graphs:",
        [f"{label}: {vertices:,} vertices, {edges:,} edges" for label, (vertices, edges) in sizes.items()],
    )


def _notes(asked: Manifest) -> list[str]:
    """Where a setting of a run does not have the effect that its name may lead one to expect."""
    parameters = known_names(asked.components.values(), asked.run_settings)
    notes = [
        f"Note: a formula uses {name}, so here it is only a number, and not the setting of a run."
        for name in run_settings.NAMES
        if name in asked.axes and name not in parameters
    ]
    return notes + [
        f"Note: {each.name} keeps no parents that could be evaluated again, so it has reevaluate=never."
        for each in asked.components.values()
        if not each.can_reevaluate
    ]


@contextlib.contextmanager
def open_for_sweep(
    settings: Settings, arguments: Sequence[str]
) -> Iterator[tuple[Manifest, Writer, list[RunRange]]]:
    """Lock the folder and add the command to it. Yields what it asks for, the writer, and the runs to do.

    If the command is then refused before any run, as by a batch system, it is taken back.
    """
    folder = settings.out.absolute()
    find_manifest(settings.out)  # A folder that cannot be used is refused before all the cells are built.
    forecast = Forecast(settings, thorough=False)
    asked = request(settings, forecast.add)
    with replacement.created_and_locked(settings.out):
        stored = find_manifest(settings.out)
        manifest, ledger, missing = plan_extension(settings, stored, asked)
        higher_budget.check_repeatable(settings.out, ledger, missing)
        manifest.commands = [*manifest.commands, provenance.entry(arguments)]
        say("\n".join([*overview(settings, asked, missing), *forecast.lines(missing, ledger)]))
        replaces_runs, writer = bool(ledger.ignored), Writer(folder, manifest, ledger)
        try:
            yield asked, writer, missing
        except BaseException as error:
            if not isinstance(error, BadInput) or writer.received or replaces_runs:
                writer.close()
            elif stored:
                Writer(folder, stored, read_ledger(folder, stored)).close()
            else:
                files.empty(folder)
            raise
