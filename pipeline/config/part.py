"""A part of a sweep: algorithms and problems that share all their settings, validated."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.config.entries import listed
from pipeline.config.experiment import Experiment
from pipeline.config.limits import DEFAULT_MAX_RUNS, MAX_RUNS
from pipeline.config.parameter import Parameter, is_number, spelled
from pipeline.errors import BadInput
from rsh.recording.rows import TRACE_LEVELS

_ENGINE = Parameter("engine", "word", words=("auto", "steps", "events"))


@dataclass(frozen=True)
class SweepPart:
    """Each algorithm runs on each problem, at every position. A sweep without own settings is one part."""

    components: list[str]
    """As `group/name`."""
    axes: dict[str, list[str]]
    run_settings: list[str]
    """The axes that are settings of a run."""
    runs: int
    precision: float | None
    """The share of a cell's mean within which the interval of that mean is to lie."""
    max_runs: int
    budget: str | None
    engine: str
    trace: str
    observe: list[str]
    seeds: tuple[tuple[int, int], ...]
    """As in a cell's request."""


def parts(experiments: list[Experiment], given: Collection[str]) -> list[SweepPart]:
    """`given` are the keys of the command line."""
    found = [_part(each) for each in experiments]
    any_precision, is_overridden = any(part.precision for part in found), "precision" in given
    for each, part in zip(experiments, found, strict=True):
        if "max_runs" in each.options and not part.precision:
            serves_another_part = any_precision and "max_runs" not in each.sweep.owners
            if not (serves_another_part or (is_overridden and "max_runs" not in given)):
                raise BadInput("max_runs has no effect without precision. Add precision=0.01, or use runs=.")
    return found


def _part(found: Experiment) -> SweepPart:
    values, options = found.sweep.values, found.options
    runs = int(Parameter("runs", "count", min=1, max=MAX_RUNS).label(one_value("runs", values), ()))
    precision, max_runs = _precision(options.get("precision")), DEFAULT_MAX_RUNS
    if precision and "max_runs" in options:
        limit = Parameter("max_runs", "count", min=1, max=MAX_RUNS)
        if (max_runs := int(limit.label(one_value("max_runs", options), ()))) < runs:
            raise BadInput(f"max_runs={max_runs} is below runs={runs}, with which each cell begins.")
    return SweepPart(
        [each.key for each in found.sweep.components],
        found.axes,
        found.run_settings,
        runs,
        precision,
        max_runs,
        found.budget,
        _ENGINE.label(one_value("engine", values) or "auto", ()),
        Parameter("trace", "word", words=TRACE_LEVELS).label(one_value("trace", values), ()),
        _observed_names(options.get("observe")),
        _seeds(options.get("seeds")),
    )


def one_value(key: str, values: Mapping[str, Any]) -> Any:
    if isinstance(values[key], list | dict):
        raise BadInput(f"{key} takes one value, not a list.")
    return values[key]


def _precision(value: Any) -> float | None:
    if value is None:
        return None
    if not (is_number(text := spelled(value)) and 0 < float(text) < 1):
        raise BadInput(f"precision is one share between 0 and 1, such as 0.01 for 1%, not '{text}'.")
    return float(text)


def _observed_names(value: Any) -> list[str]:
    names = [] if value is None else listed(value)
    if not all(isinstance(name, str) and name.isidentifier() for name in names):
        raise BadInput("observe takes a name or a list of names, such as observe=[fitness,lam].")
    return list(dict.fromkeys(names))


def _seeds(value: Any) -> tuple[tuple[int, int], ...]:
    if value is None:
        return ()
    matches = [re.fullmatch(r"([0-9]{1,39}):([1-9][0-9]{0,8})", word) for word in spelled(value).split()]
    if not (matches and all(matches)):
        raise BadInput(
            'seeds gives the seeds of the first runs in a merged folder, as in "0:100 1:50". '
            "For a number of seeded runs, use runs=."
        )
    return tuple((int(match[1]), int(match[2])) for match in matches if match)
