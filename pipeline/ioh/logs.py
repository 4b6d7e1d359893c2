"""All runs of a source, under names that keep different algorithms and functions apart."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.errors import BadInput
from pipeline.ioh import metadata, same_number, suites
from pipeline.ioh.dat import RunRows
from pipeline.ioh.findings import Findings, some
from pipeline.ioh.metadata import Scenario
from pipeline.ioh.runs import SKIPS_IMPROVEMENTS, UNLISTED, DataFile, Votes
from pipeline.ioh.source import Directory, directories

_INVERTED = (
    "The raw values of some problems improve against the direction in their listing, as after invert() or in "
    "CEC 2013, and are imported in their own direction (NAME:maximize= overrules this)"
)


@dataclass
class Log:
    """A scenario's runs. `times` and `values` hold the improvements of each in turn."""

    scenario: Scenario
    function: suites.Function | None
    lengths: np.ndarray
    times: np.ndarray
    values: np.ndarray
    evaluations: np.ndarray
    entries: np.ndarray
    """Each run's place in the scenario's listing; negative if it has none."""

    def failed(self) -> np.ndarray:
        """The runs that an export has marked as failed. In other files, those that have no value."""
        exported = self.scenario.exported
        return np.isin(self.entries, exported.failed) if exported else self.lengths == 0

    def algorithm_attributes(self) -> dict[str, str]:
        """Those that tell algorithms of one name apart."""
        return {key: value for key, value in self.scenario.attributes.items() if "seed" not in key.lower()}

    def instances(self) -> list[int]:
        return [self.scenario.runs[i].instance if i >= 0 else 1 for i in self.entries.tolist()]

    def exported_criteria(self) -> np.ndarray:
        """Two rows, with the optimum and the target that an export states for each run."""
        assert self.scenario.exported
        stated = np.array([self.scenario.exported.optima, self.scenario.exported.targets])
        return stated[:, np.maximum(self.entries, 0)]

    def skips_improvements(self) -> bool:
        """Signs of logging at intervals: no run starts at evaluation 1, or all times are round."""
        if self.scenario.exported:
            return False
        inner = self.times[(self.times > 1) & (self.times < np.repeat(self.evaluations, self.lengths))]
        round_times = len(inner) >= 30 and math.gcd(*map(int, inner[:1000])) > 1
        return round_times or (len(self.times) > 0 and not (self.times == 1).any())

    def directions(self) -> set[bool]:
        """True for maximisation, False for minimisation: what the listing, the rows and the suite show."""
        steps = np.diff(self.values)[np.diff(np.repeat(np.arange(len(self.lengths)), self.lengths)) == 0]
        shown = set(np.unique(steps > 0).tolist())
        if self.scenario.maximize is not None:
            shown.add(self.scenario.maximize)
        return shown or ({self.function.suite == "PBO"} if self.function else set())


def read(
    source: Path,
    pool: bool,
    remarks: list[str],
    skip_bad: bool = False,
    prefer: str | None = None,
    maximize: Callable[[str], bool | None] = lambda problem: None,
) -> list[Log]:
    """Adds to `remarks`. The other parameters are import's options, `maximize` by a problem's name."""
    reading = _Reading(source, prefer, inverted=set())
    if inverted := {key for key, votes in reading.votes.items() if _is_inverted(key, votes, maximize)}:
        del reading  # its improvements are those of the wrong direction
        reading = _Reading(source, prefer, inverted)
    logs, findings = reading.logs, reading.findings
    count = sum(len(log.lengths) for log in logs)
    if not count:
        if findings.defects:
            nothing = f"No run in {source} can be imported."
        else:
            nothing = (
                f"{source} holds no IOHprofiler_*.json or IOHprofiler_*.info file with a run. ioh lists "
                "a run when it ends, and only if it has logged an improvement."
            )
        raise BadInput("\n".join([*findings.defects, *findings.remarks(), nothing]))
    if findings.defects and not skip_bad:
        offer = (
            f"Nothing was imported. Add skip_bad=true to import the intact runs ({count:,}). The results are "
            "biased if the others differ from them, as runs that were killed for taking long do."
        )
        raise BadInput("\n".join([*findings.defects, offer]))
    remarks += [
        f"Runs are left out (skip_bad=true), which may bias the results. {x}" for x in findings.defects
    ]
    remarks += findings.remarks()
    _tell_apart(logs, pool, remarks)
    return logs


class _StatedProblem(NamedTuple):
    """A function with the direction that a listing states for it."""

    name: str
    maximize: bool | None
    suite_disagrees: bool
    """Whether it has the name and number of a function that its suite optimises the other way."""


def _stated(scenario: Scenario) -> _StatedProblem:
    opposite = replace(scenario, maximize=not scenario.maximize)
    disagrees = suites.of_scenario(opposite) is not None and suites.of_scenario(scenario) is None
    return _StatedProblem(scenario.problem, scenario.maximize, disagrees)


def _is_inverted(problem: _StatedProblem, votes: Votes, maximize: Callable[[str], bool | None]) -> bool:
    """A listing's direction is that of the transformed values. The raw ones may improve the other way.

    A penalty can make them worsen as well, but hardly at each step of each run.
    """
    if problem.maximize is None:
        return False
    if (given := maximize(problem.name)) == problem.maximize:
        return False
    if problem.suite_disagrees or given is not None:
        return votes.runs_against > votes.runs_for or not votes.runs_for
    return not votes.runs_for and votes.rows_against >= 2


class _Reading:
    """One pass over the source. The problems in `inverted` get the opposite of their stated direction."""

    def __init__(self, source: Path, prefer: str | None, inverted: set[_StatedProblem]) -> None:
        self.prefer, self.inverted = prefer, inverted
        self.logs: list[Log] = []
        self.findings = Findings()
        self.votes: dict[_StatedProblem, Votes] = defaultdict(Votes)
        for directory in directories(source, self.findings):
            by_data_file = self._by_data_file(directory)
            for name, scenarios in by_data_file.items():
                try:
                    self._read(directory, name, scenarios)
                except BadInput as error:
                    self.findings.defects.append(str(error))
            for name in sorted(directory.logs.keys() - by_data_file.keys()):
                if name.lower().endswith(".dat"):
                    self.findings.note(UNLISTED, directory.prefix + name)

    def _by_data_file(self, directory: Directory) -> dict[str, list[Scenario]]:
        found: dict[str, list[Scenario]] = defaultdict(list)
        for scenario in metadata.scenarios(directory, self.findings):
            evaluated = [run for run in scenario.runs if run.evaluations or run.best_time >= 1]
            if len(evaluated) < len(scenario.runs):
                remark = "Runs that are listed with 0 evaluations and no best point are left out. They are in"
                self.findings.note(remark, directory.prefix + scenario.file)
            if evaluated:
                scenario.runs = evaluated
                try:
                    found[directory.locate(scenario.file, scenario.data)].append(scenario)
                except BadInput as error:
                    self.findings.defects.append(str(error))
        same_number.separate(directory, found)
        return found

    def _read(self, directory: Directory, name: str, scenarios: list[Scenario]) -> None:
        first, last = scenarios[0], scenarios[-1]
        if first.file != last.file:
            raise BadInput(f"Both {first.file} and {last.file} list the runs in {directory.where(name)}.")
        if (problem := _stated(first)) in self.inverted:
            for scenario in scenarios:
                scenario.maximize = not scenario.maximize
            self.findings.note(_INVERTED, first.problem)
        file = DataFile(directory, name, scenarios, self.prefer, self.findings)
        runs = file.read()
        self.votes[problem].add(file.votes)
        for log in _split(scenarios, runs):
            self.logs.append(log)
            if log.skips_improvements():
                self.findings.note(SKIPS_IMPROVEMENTS, directory.prefix + name)


def _split(scenarios: list[Scenario], runs: list[tuple[RunRows, int | None]]) -> Iterator[Log]:
    """A log for each scenario that has runs. A run without an entry goes with the one before it."""
    numbers = np.array([-1 if i is None else i for _, i in runs], np.int64)
    starts = np.cumsum([0, *(len(scenario.runs) for scenario in scenarios)])
    cuts = [0, *np.searchsorted(np.maximum.accumulate(numbers), starts[1:]).tolist()]
    for scenario, start, (first, stop) in zip(scenarios, starts, itertools.pairwise(cuts), strict=False):
        if blocks := [block for block, _ in runs[first:stop]]:
            yield Log(
                scenario,
                suites.of_scenario(scenario),
                np.array([len(block.times) for block in blocks], np.int64),
                np.frombuffer(b"".join(block.times for block in blocks)),
                np.frombuffer(b"".join(block.values for block in blocks)),
                np.array([block.evaluations for block in blocks]),
                numbers[first:stop] - start,
            )


def _tell_apart(logs: list[Log], pool: bool, remarks: list[str]) -> None:
    """A function's number may depend on who wrote the file, so it counts only within one algorithm."""
    scenarios = [log.scenario for log in logs]
    suite = [{"suite": log.function.suite} if log.function else {} for log in logs]
    renamed = _rename(scenarios, "problem", suite, lambda each: None)
    numbers = [{"id": each.number} for each in scenarios]
    renamed += _rename(scenarios, "problem", numbers, lambda each: (each.algorithm, each.n))
    if renamed:
        remarks.append(f"Different functions share a name in the files, and are kept apart: {some(renamed)}.")
    attributes = [log.algorithm_attributes() for log in logs]
    if not pool and (
        renamed := _rename(scenarios, "algorithm", attributes, lambda each: (each.problem, each.n))
    ):
        remarks.append(
            f"Algorithms of one name have different settings in the files, and are kept apart: "
            f"{some(renamed)}. Import with pool=true to count them as one."
        )


def _rename(
    scenarios: list[Scenario],
    group: str,
    attributes: list[dict[str, str]],
    place: Callable[[Scenario], Hashable],
) -> list[str]:
    """Add to each name the attributes that differ among the scenarios with that name and `place`.

    Returns the new names.
    """
    seen: dict[tuple[str, Hashable, str], str] = {}
    differing: dict[str, set[str]] = defaultdict(set)
    for scenario, own in zip(scenarios, attributes, strict=True):
        name = getattr(scenario, group)
        differing[name] |= {k for k, v in own.items() if seen.setdefault((name, place(scenario), k), v) != v}
    renamed = []
    for scenario, own in zip(scenarios, attributes, strict=True):
        name = getattr(scenario, group)
        if keys := sorted(differing[name] & own.keys()):
            renamed.append(f"{name} ({', '.join(f'{key}={own[key]}' for key in keys)})")
            setattr(scenario, group, renamed[-1])
    return renamed
