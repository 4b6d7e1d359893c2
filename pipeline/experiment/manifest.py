"""What is asked for: by one command, or by all the commands that have filled a result folder."""

import functools
import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline.config import limits, run_settings
from pipeline.config.component import Component, display_names
from pipeline.config.formula import number_label
from pipeline.config.rules import Rules
from pipeline.experiment.cell import Cell
from pipeline.experiment.grid import Grid
from pipeline.experiment.seeds import Seeds, Stretch, spelled, stretches
from pipeline.provenance import command_line
from rsh.recording.rows import TRACE_LEVELS


class CellRequest(NamedTuple):
    """What is wanted of one cell, and the facts about its problem that statistics need."""

    runs: int
    budget: float
    trace: str
    optimum: float
    maximize: bool
    observe: tuple[str, ...] = ()
    """A cell only ever gains names, so the number that a run was made with tells whether it lacks any."""
    objectives: int = 1
    measure: str = "value"
    """What `best` is: a true `value`, a `noisy_value`, the front's vectors `covered`, or a `hypervolume`."""
    precision: float | None = None
    """Runs are added, up to `max_runs`, until the interval of the mean lies within this share of it."""
    max_runs: int = limits.DEFAULT_MAX_RUNS
    added_runs: int = 0
    """How many of `runs` were added for the precision."""
    seeds: Seeds = ()
    """In a merged cell, which seeds its first runs have (see `seeds`)."""
    engine: str = "steps"
    """`steps` or `events`; or `imported`, in a folder of another program's runs."""

    @property
    def asked_runs(self) -> int:
        return self.runs - self.added_runs

    def as_settings(self) -> dict[str, Any]:
        """The settings that ask for this. Those that are to stay unset are None."""
        may_grow = self.precision is not None and self.asked_runs < self.max_runs
        return {
            "runs": self.asked_runs,
            "precision": self.precision if may_grow else None,
            "max_runs": self.max_runs if may_grow and self.max_runs != limits.DEFAULT_MAX_RUNS else None,
            "budget": number_label(self.budget),
            "engine": self.engine,
            "trace": self.trace,
            "observe": self.observe or None,
            "seeds": spelled(self.seeds) or None,
        }

    def joined(self, later: "CellRequest") -> "CellRequest":
        """The most that either asks for. Both must have the same engine.

        Where the precision would no longer lead to the runs that it has added, they count as asked for.
        """
        runs, asked_runs = max(self.runs, later.runs), max(self.asked_runs, later.asked_runs)
        if later._is_as_precise_as(self):
            precise = later
        elif self._is_as_precise_as(later) and later.budget <= self.budget and asked_runs <= self.runs:
            precise = self
        else:
            precise, asked_runs = later, max(asked_runs, self.runs)
        return later._replace(
            runs=runs,
            seeds=self.seeds,
            budget=max(self.budget, later.budget),
            trace=max(self.trace, later.trace, key=TRACE_LEVELS.index),
            observe=tuple(sorted({*self.observe, *later.observe})),
            precision=precise.precision,
            max_runs=precise.max_runs,
            added_runs=runs - asked_runs,
        )

    def _is_as_precise_as(self, other: "CellRequest") -> bool:
        if self.precision is None or other.precision is None:
            return other.precision is None
        return self.precision <= other.precision and self.max_runs >= other.max_runs


@dataclass
class Manifest:
    rules: Rules
    components: dict[str, Component] = field(default_factory=dict)
    """By `group/name`."""
    digests: dict[str, str] = field(default_factory=dict)
    """Of the user's classes and functions, and of what they depend on (see `edits`)."""
    axes: dict[str, list[str]] = field(default_factory=dict)
    run_settings: list[str] = field(default_factory=list, kw_only=True)
    """The axes that are settings of a run, and not a user's parameters of the same names."""
    requests: dict[int, CellRequest] = field(default_factory=dict)
    """By the id of the cell."""
    reasons: dict[int, str] = field(default_factory=dict)
    """Why a cell is not applicable."""
    unrequested: list[str] = field(default_factory=list, kw_only=True)
    """Those of the grid's `undefined` entries that nobody has asked for."""
    budget_formulas: list[str] = field(default_factory=list, kw_only=True)
    """Those that commands have used. With them, the folder's sweep file need not list each cell's budget."""
    conjectures: dict[str, dict[str, str]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict, kw_only=True)
    """The user's names for what a report shows. They win over the components' display names."""
    figures: dict[str, dict[str, Any]] = field(default_factory=dict, kw_only=True)
    config: str = ""
    """The settings of the latest command, as a sweep file."""
    config_digest: str = field(default="", kw_only=True)
    """The `digest_of_requests` of a folder that holds just what `config` asks for."""
    remarks: list[str] = field(default_factory=list)
    """What a reader of the report must know about where the runs came from."""
    imported_attributes: dict[str, dict[str, str]] = field(default_factory=dict, kw_only=True)
    """By the id of an imported cell, what its files say of the algorithm. A merge compares them."""
    commands: list[dict[str, Any]] = field(default_factory=list)
    """Each has `command`, `started` and `versions`."""
    unknown: dict[str, Any] = field(default_factory=dict)
    """The keys that a later version has added. They are saved again as they are."""

    @functools.cached_property
    def grid(self) -> Grid:
        """It is worked out once, so `components`, `axes` and `digests` must be final by then."""
        return Grid(self.components.values(), self.axes, self.digests, self.run_settings)

    @property
    def cells(self) -> dict[int, Cell]:
        """The requested cells by id. One that goes by several sets of labels has the first."""
        found: dict[int, Cell] = {}
        for cell in self.grid.cells:
            if cell.id in self.requests:
                found.setdefault(cell.id, cell)
        return found

    @property
    def runs(self) -> int:
        return sum(request.runs for request in self.requests.values())

    @property
    def most_runs(self) -> int:
        return max(request.runs for request in self.requests.values())

    @property
    def is_imported(self) -> bool:
        return any(request.engine == "imported" for request in self.requests.values())

    @property
    def has_precision(self) -> bool:
        return any(request.precision for request in self.requests.values())

    @property
    def positions(self) -> int:
        return math.prod(self.grid.shape) if self.requests else 0

    @property
    def entries(self) -> int:
        """The size of a variable of the dataset that has a value for each run."""
        return self.positions * self.most_runs

    @property
    def display_names(self) -> dict[str, dict[str, str]]:
        """For `algorithm`, `problem` and `parameter`, what the YAML files call each name in a report."""
        return display_names([*self.components.values(), run_settings.as_component(self.run_settings)])

    def stretches(self, cell: int, stop: int | None = None) -> list[Stretch]:
        """All runs of a cell, or those before `stop`, cut where the seed changes."""
        request = self.requests[cell]
        return list(stretches(request.seeds, self.rules.seed, 0, request.runs if stop is None else stop))

    def has_seen(self, arguments: Sequence[str]) -> bool:
        """Whether the command with these arguments is among those on record."""
        return any(entry["command"] == command_line(arguments) for entry in self.commands)

    def not_applicable(self) -> list[str]:
        """Each distinct reason."""
        return list(dict.fromkeys(filter(None, [*self.reasons.values(), *self.reasons_by_entry()])))

    def reasons_by_entry(self) -> list[str]:
        """Why each entry of the grid is not applicable; empty where it is, or was never asked for."""
        grid, unrequested = self.grid, set(self.unrequested)
        reasons = [self.reasons.get(each.id, "") if isinstance(each, Cell) else each for each in grid.entries]
        for i, key in grid.undefined.items() if unrequested else ():
            if key in unrequested:
                reasons[i] = ""
        return reasons

    def mark_unrequested(self, sources: Sequence["Manifest"]) -> None:
        """Where the axes of several `sources` cross, a position may be undefined that none of them has."""
        has_all = sources[0].grid is self.grid and not sources[0].unrequested
        unrequested = set() if has_all else set(self.grid.undefined.values())
        for source in sources:
            if unrequested:  # Otherwise the source's grid need not be worked out.
                unrequested -= set(source.grid.undefined.values()) - set(source.unrequested)
        self.unrequested = sorted(unrequested)

    def digest_of_requests(self) -> str:
        """It changes with anything that a sweep file would have to say differently about the cells."""
        axes = sorted((name, sorted(labels)) for name, labels in self.axes.items())
        requests = [(id, *self.requests[id].as_settings().values()) for id in sorted(self.requests)]
        content = sorted(self.components), axes, requests, sorted(self.reasons), self.unrequested
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()

    def check_limits(self) -> None:
        limits.check_runs(self.runs)
        limits.check_entries(self.entries)
