"""A result folder in IOHprofiler's current format."""

import bisect
import json
import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from pipeline import provenance
from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell
from pipeline.ioh import EXTRA, naming, run_keys, suites
from pipeline.ioh.destination import drafting, require_unused
from pipeline.ioh.replay import FullTrace, Replayer, replay_seconds
from pipeline.messages import count, duration
from pipeline.store.ledger import Ledger
from pipeline.store.manifest_file import load_manifest
from pipeline.store.record import Record
from rsh.fitness import fitness_sign
from rsh.recording.rows import Status

FORMAT_VERSION = "0.3.18"
"""A version of `ioh` that writes this format."""
MAX_EVALUATIONS = 2**63 - 1
_COLUMNS = ["evaluations", "raw_y"]
_SEVERAL_OBJECTIVES = "several objectives, and IOHprofiler's format holds one best value for a run"
_TOO_LONG = "a run of 2^63 evaluations or more, and the format's readers count in 64 bits"


def export(folder: Path, destination: Path) -> str:
    """Write a new folder, or a zip file if the name ends so. Returns what to tell the user."""
    exporter = _Exporter(folder)
    require_unused(destination)
    series = exporter.series()
    numbers = naming.function_numbers({problem: sizes[0][0] for (_, problem), sizes in series.items()})
    folders = naming.folders({algorithm for algorithm, _ in series})
    if (seconds := replay_seconds(exporter.replayer.record)) > 10:
        print(f"Replaying the runs without a complete trace: about {duration(seconds)}.", file=sys.stderr)
    with drafting(destination, zipped=destination.suffix == ".zip") as draft:
        for (algorithm, problem), sizes in series.items():
            exporter.write(draft / folders[algorithm], algorithm, problem, numbers[problem], sizes)
    return exporter.summary(destination)


class _Exporter:
    """Only reads the folder, so it works beside a running sweep. It takes the runs that the dataset shows."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest, record = folder, load_manifest(folder), Record(folder)
        self.ledger = Ledger(self.manifest.requests, self.manifest.rules, record)
        self.counts = dict(zip(self.ledger.cells.tolist(), self.ledger.unbroken_runs().tolist(), strict=True))
        self.with_several_objectives = [
            id for id, each in self.manifest.requests.items() if each.objectives > 1
        ]
        for id in self.with_several_objectives:
            del self.counts[id]
        # Without its longest runs a cell would look faster than it is, so it is left out whole.
        self.too_long = {
            id
            for id in self.counts
            if float(self._stored(id, "evaluations").max(initial=0)) > MAX_EVALUATIONS
        }
        for id in self.too_long:
            del self.counts[id]
        self.replayer = Replayer(record, self.manifest)

    def series(self) -> dict[tuple[str, str], list[list[Cell]]]:
        """By the names of algorithm and problem, and then by size, the cells of all instances."""
        cells = self._exportable_cells()
        found: dict[tuple[str, str], dict[int, dict[Any, Cell]]] = defaultdict(lambda: defaultdict(dict))
        for cell, names in zip(cells, naming.names(cells, self.manifest), strict=True):
            if (other := found[names][cell.n].setdefault(naming.instance_of(cell), cell)).id != cell.id:
                raise BadInput(f"Cannot export both {cell} and {other}: they would have the same names.")
        return {names: [_by_instance(sizes[n]) for n in sorted(sizes)] for names, sizes in found.items()}

    def _exportable_cells(self) -> list[Cell]:
        cells = [cell for cell in self.manifest.grid.cells if self.counts.get(cell.id)]
        if not cells and self.too_long:
            raise BadInput(
                f"Cannot export {self.folder}: its cells have {_TOO_LONG}. "
                "Run the sweep with smaller sizes, or with budget=9e18 and another out=."
            )
        if not cells and self.with_several_objectives:
            raise BadInput(f"Cannot export {self.folder}: its problems have {_SEVERAL_OBJECTIVES}.")
        if not cells:
            raise BadInput(f"{self.folder} has no finished run to export.")
        return cells

    def write(self, folder: Path, algorithm: str, problem: str, number: int, sizes: list[list[Cell]]) -> None:
        """One listing and its data files.

        There are no `experiment_attributes`, since `iohinspector` passes their text to `eval`.
        """
        first = sizes[0][0]
        stem, function = f"f{number}_{naming.safe(problem)}", suites.of_tree(first.problem_tree)
        (folder / f"data_{stem}").mkdir(parents=True)
        head = {
            "version": FORMAT_VERSION,
            "suite": function.suite if function and function.number == number else "unknown_suite",
            "function_id": number,
            "function_name": problem,
            "maximization": self.manifest.requests[first.id].maximize,
            "algorithm": {"name": algorithm, "info": provenance.NAME},
            "attributes": _COLUMNS,
        }
        with (folder / f"IOHprofiler_{stem}.json").open("w") as listing:
            listing.write(f'{_unclosed(head)},\n"scenarios": [')
            for i, cells in enumerate(sizes):
                n = cells[0].n
                path = f"data_{stem}/IOHprofiler_f{number}_DIM{n}.dat"
                listing.write(f'{"," if i else ""}\n{_unclosed({"dimension": n, "path": path})}, "runs": [')
                with (folder / path).open("w") as data:
                    extra = self._write_runs(cells, listing, data)
                listing.write(f'\n], "{EXTRA}": {json.dumps(extra)}}}')
            listing.write("\n]}\n")

    def summary(self, destination: Path) -> str:
        written = sum(self.counts.values())
        failed = sum(np.count_nonzero(self._stored(id, "status") == Status.FAILED) for id in self.counts)
        cells = sum(map(bool, self.counts.values()))
        lines = [f"Wrote {count(written, 'run')} of {count(cells, 'cell')} to {destination}."]
        if self.replayer.replayed:
            lines.append(f"{self.replayer.replayed:,} runs were replayed for their complete traces.")
        if failed:
            lines.append(f"{failed:,} runs had failed. They are written as far as they got.")
        if pending := sum(self.manifest.requests[id].runs for id in self.counts) - written:
            lines.append(f"{pending:,} runs are left out, since the sweep is not complete.")
        if self.with_several_objectives:
            left_out = count(len(self.with_several_objectives), "cell")
            lines.append(f"Left out: {left_out} with {_SEVERAL_OBJECTIVES}.")
        if self.too_long:
            lines.append(f"Left out: {count(len(self.too_long), 'cell')} with {_TOO_LONG}.")
            lines += [f"  {cell}" for id, cell in self.manifest.cells.items() if id in self.too_long]
            lines.append("To export these, run them with budget=9e18 and another out=.")
        if any(map(self._has_noisy_values, self.counts)):
            lines.append("For objectives without a true_objective, the values are noisy ones.")
        return "\n".join(lines)

    def _stored(self, id: int, name: str) -> np.ndarray:
        return self.ledger.values[name][self.ledger.slots(id)][: self.counts[id]]

    def _write_runs(self, cells: list[Cell], listing: TextIO, data: TextIO) -> dict[str, Any]:
        """The runs of one scenario. Returns what an import needs to arrive at the same runtimes.

        A run's target is the value that solved it, which needs no knowledge of the problem's tolerance.
        """
        sign = fitness_sign(self.manifest.requests[cells[0].id].maximize)
        optima, targets, keys = list[float](), list[float](), list[int]()
        for cell in cells:
            common_optimum = self.manifest.requests[cell.id].optimum
            for number, key, run in self._runs(cell):
                times, values = _rows(run, worst=-sign * math.inf)
                data.write("\n".join([" ".join(_COLUMNS), *map("{} {!r}".format, times, values), ""]))
                time = times[values.index(values[-1])]
                best = {"evals": time, "y": _finite(values[-1]), "x": run.point.tolist()}
                entry = {"instance": self._instance(cell, number, run), "evals": times[-1], "best": best}
                listing.write(f"{',' if optima else ''}\n{json.dumps(entry)}")
                optima.append(common_optimum if math.isnan(run.optimum) else run.optimum)
                target = float(cell.settings.get("target", optima[-1]))
                if run.runtime < math.inf:
                    # Beyond 2^53 several improvements may have one time, and the last of them has solved it.
                    solved = values[bisect.bisect(times, run.runtime) - 1]
                    target = sign * min(sign * solved, sign * target)
                targets.append(target)
                keys.append(key)
        status = np.concatenate([self._stored(cell.id, "status") for cell in cells])
        shared = [key for key, value in cells[0].parameters.items() if cells[-1].parameters[key] == value]
        return _criteria(optima, targets, sign) | {
            "tolerance": self.manifest.rules.tolerance,
            "failed": np.flatnonzero(status == Status.FAILED).tolist(),
            "parameters": {key: cells[0].parameters[key] for key in shared},
            "settings": cells[0].settings,
            "noisy_values": self._has_noisy_values(cells[0].id),
            "keys": keys,
        }

    def _runs(self, cell: Cell) -> Iterator[tuple[int, int, FullTrace]]:
        """Each run, with its number under its seed, and the key by which an import recognises it."""
        is_imported = self.manifest.requests[cell.id].engine == "imported"
        for stretch in self.manifest.stretches(cell.id, self.counts[cell.id]):
            numbers = np.arange(stretch.start, stretch.stop) - stretch.offset
            keys = run_keys.numbered(f"{stretch.seed} {cell.identity}", numbers).tolist()
            for number, key, run in zip(
                numbers.tolist(), keys, self.replayer.runs(cell, stretch), strict=True
            ):
                yield number, run.imported_key if is_imported else key, run

    def _instance(self, cell: Cell, number: int, run: FullTrace) -> int:
        if self.manifest.requests[cell.id].engine == "imported":
            return run.imported_instance
        instance = naming.instance_of(cell)
        return number + 1 if isinstance(instance, str) else 1 if instance is None else instance

    def _has_noisy_values(self, id: int) -> bool:
        return self.manifest.requests[id].measure == "noisy_value"


def _by_instance(cells: dict[Any, Cell]) -> list[Cell]:
    """In the order of their numbers, with `per_run` last."""
    return [cells[key] for key in sorted(cells, key=lambda key: key if isinstance(key, int) else math.inf)]


def _criteria(optima: list[float], targets: list[float], sign: float) -> dict[str, Any]:
    """The optimum and the worst value that counts as solved: once, or for each run if they differ."""
    if len(np.unique(optima)) == 1:
        worst = sign * float(np.fmin.reduce(sign * np.array(targets)))
        return {"optimum": _finite(optima[0]), "target": _finite(worst)}
    return {"optimum": list(map(_finite, optima)), "target": list(map(_finite, targets))}


def _rows(run: FullTrace, worst: float) -> tuple[list[int], list[float]]:
    """Readers find a run's start by evaluation 1, and its cost by its last row."""
    times, values = run.times.astype(np.int64).tolist(), run.values.tolist()
    if times[:1] != [1]:  # the first evaluation gave no value
        times, values = [1, *times], [worst, *values]
    if run.evaluations > times[-1]:
        times, values = [*times, int(run.evaluations)], [*values, values[-1]]
    return times, values


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _unclosed(content: dict[str, Any]) -> str:
    """A JSON object that more entries can follow, so that runs go to disk one by one."""
    return json.dumps(content).removesuffix("}")
