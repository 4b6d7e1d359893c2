"""A sweep, which is the command without a name: run what the result folder lacks, and write its report."""

import importlib
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from pipeline.analysis.user_code import child_started_ahead
from pipeline.commands.further_runs import FurtherRuns, keep_reproducible, outcome
from pipeline.commands.preparation import open_for_sweep
from pipeline.commands.report import publish
from pipeline.config.settings import Settings
from pipeline.experiment.extend import missing_runs
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.work import RunRange
from pipeline.messages import say
from pipeline.store import failures
from pipeline.store.writer import Writer

if TYPE_CHECKING:
    from distributed import Client


def main(settings: Settings, arguments: Sequence[str]) -> int:
    _, writer = sweep(settings, arguments)
    return 1 if writer.failed else 0


def sweep(
    settings: Settings, arguments: Sequence[str], client: "Client | None" = None
) -> tuple[Manifest, Writer]:
    """Returns what was asked for, and the closed writer. `arguments` go on record as the command."""
    with open_for_sweep(settings, arguments) as (asked, writer, missing):
        if missing:
            from pipeline.execute.driver import execute

            further = _for_precision(asked, writer)
            meanwhile = _import_report if settings.report and settings.cluster.kind == "local" else None
            execute(missing, settings.cluster, writer, writer.folder, client, further, meanwhile)
        with child_started_ahead() if settings.report and asked.digests else nullcontext():
            writer.begin()  # With redo=, old runs may have to go although the command has no new ones to do.
            keep_reproducible(writer)
            writer.close()
            publish(settings.out, writer.cube, settings.report)
    for line in outcome(asked, writer.ledger):
        say(line)
    if writer.failed:
        errors = settings.out / failures.FILE
        say(f"{writer.failed:,} runs failed; see {errors}. The same command retries them.")
    return asked, writer


def _import_report() -> None:
    """Its libraries take about as long to load as those of local workers, for which a sweep waits anyway."""
    importlib.import_module("pipeline.report.folder")


def _for_precision(asked: Manifest, writer: Writer) -> Callable[[], list[RunRange]] | None:
    """A function that gives the runs which the results so far call for, unless no cell has a precision."""
    if not asked.has_precision:
        return None
    further = FurtherRuns(asked, writer.ledger, writer.cube.manifest.positions)

    def further_runs() -> list[RunRange]:
        if not (cells := further.raise_runs()):
            return []
        writer.save_requests(cells)
        return missing_runs(asked, writer.ledger, cells)

    return further_runs
