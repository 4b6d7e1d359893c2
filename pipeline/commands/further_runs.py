"""`precision=`: raising the number of runs of each cell until its mean is known well enough."""

from collections import defaultdict

import numpy as np

from pipeline.config import limits
from pipeline.experiment.manifest import Manifest
from pipeline.messages import count, titled_list
from pipeline.store import files, sweep_file
from pipeline.store.ledger import Ledger
from pipeline.store.writer import Writer


class FurtherRuns:
    """Raises the runs that `asked` wants, and makes room for them in the ledger.

    A cell goes through the same counts whether its runs are new or were stored before. `positions` is the
    size of the folder's grid.
    """

    def __init__(self, asked: Manifest, ledger: Ledger, positions: int) -> None:
        self._asked, self._ledger = asked, ledger
        self._most = limits.MAX_ENTRIES // positions
        self._undecided = [id for id, request in asked.requests.items() if request.precision]
        self._errors: dict[int, list[float]] = defaultdict(list)
        """What `runs_needed` remembers of each undecided cell."""

    def raise_runs(self) -> list[int]:
        """Judge each cell that has all the runs it wanted so far. Returns those that now lack runs."""
        requests, ledger = self._asked.requests, self._ledger
        raised, waiting, room = {}, [], limits.MAX_RUNS - int(ledger.starts[-1])
        for id in self._undecided:
            request, slots = requests[id], ledger.requests[id].runs
            if any(ledger.missing(id, request.runs)):
                waiting.append(id)
                continue
            runs = self._runs_needed(id, min(request.max_runs, self._most, slots + room))
            requests[id] = request._replace(runs=runs, added_runs=runs - request.asked_runs)
            room -= max(0, runs - slots)
            if runs > self._runs_done(id):
                raised[id] = ledger.requests[id].joined(requests[id])
            else:
                self._errors.pop(id, None)
        self._undecided = [*waiting, *raised]
        ledger.raise_requests(raised)
        return list(raised)

    def _runs_done(self, id: int) -> int:
        """How many of the cell's runs are done, without a gap from number 0."""
        return int(np.append(self._ledger.done[self._ledger.slots(id)], False).argmin())

    def _runs_needed(self, id: int, most: int) -> int:
        from pipeline.analysis.precision import runs_needed

        request, done = self._asked.requests[id], self._runs_done(id)
        assert request.precision, "Only cells with a precision are judged."
        runtimes, runs = _runtimes(self._ledger, id), request.runs
        while runs <= done and runs < most:
            needed = runs_needed(runtimes[:runs], request.precision, self._errors[id])
            if needed == runs == done:
                break
            # The report uses all the runs in the folder, so those beyond the needed ones are judged too.
            runs = min(needed if needed > runs else done, most)
        return runs


def _runtimes(ledger: Ledger, id: int) -> np.ndarray:
    return ledger.values["runtime"][ledger.slots(id)]


def keep_reproducible(writer: Writer) -> None:
    """Count a cell's added runs as asked for, where its precision alone would give it fewer.

    An unsolved run ends the growth at the next count that is judged, and which that is depends on the
    precision and on `runs`. So after several commands, the folder's sweep file may have to state the number.
    """
    ledger, fixed = writer.ledger, {}
    for id, request in ledger.requests.items():
        if not (request.precision and request.added_runs) or any(ledger.missing(id, request.runs)):
            continue
        if (runtimes := _runtimes(ledger, id)).max() == np.inf:
            from pipeline.analysis.precision import runs_needed

            runs = request.asked_runs
            while runs < request.runs and (needed := runs_needed(runtimes[:runs], request.precision)) > runs:
                runs = needed
            if runs < request.runs:
                fixed[id] = request._replace(added_runs=0)
    if fixed:
        ledger.raise_requests(fixed)
        writer.save_requests(fixed)
        with files.writing(writer.folder):
            sweep_file.write(writer.folder, writer.cube.manifest)


def outcome(asked: Manifest, ledger: Ledger) -> list[str]:
    """How many runs the cells with a `precision` have got, and which of them fall short of it."""
    precisions = {id: request.precision for id, request in asked.requests.items() if request.precision}
    if not precisions:
        return []
    from pipeline.analysis.precision import relative_error

    short, cells, requests = defaultdict(list), asked.cells, {id: asked.requests[id] for id in precisions}
    for id, request in requests.items():
        runtimes = _runtimes(ledger, id)[: request.runs]
        if any(ledger.missing(id, request.runs)):
            short["since some of their runs failed"].append(str(cells[id]))
        elif runtimes.max() == np.inf:
            short["since unsolved runs leave the mean unknown"].append(str(cells[id]))
        elif (error := relative_error(runtimes)) > precisions[id]:
            reason = (
                "within max_runs" if request.runs >= request.max_runs else "within a folder's limit on runs"
            )
            reached = f" (±{100 * error:.3g}%)" if error < np.inf else ""
            short[reason].append(f"{cells[id]}{reached}")
    runs = sorted({request.runs for request in requests.values()})
    each = f"{runs[0]:,} to {runs[-1]:,} runs" if len(runs) > 1 else count(runs[0], "run")
    precise = len(requests) - sum(map(len, short.values()))
    lines = [f"The precision is reached in {precise:,} of {count(len(requests), 'cell')}, with {each} each."]
    for reason, names in short.items():
        lines += titled_list(f"These do not reach it, {reason}:", names)
    return lines
