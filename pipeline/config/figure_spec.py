"""The keys of a figure, as a sweep file or `pipeline.plot` gives them. docs/figures.md explains each."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import yaml

from pipeline.config import formula
from pipeline.config.entries import GROUPS
from pipeline.config.parameter import is_number, spelled
from pipeline.errors import BadInput, did_you_mean

WIDTH = 4.4
"""In inches, unless a figure asks for another."""
_INCHES = {"in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27, "bp": 1 / 72}
_SHORTEST, _LONGEST = 1, 30
_KEYS_OF_EVERY_KIND = {"kind", "lines", "panels", "where", "width", "height", "title", "xlabel", "ylabel"}
_AXIS_KEYS = {"xscale", "yscale", "xlim", "ylim", "marks"}
KINDS = {
    "line": {"x", "y", "statistic", "band", "bounds", *_AXIS_KEYS},
    "box": {"x", "y", "yscale", "ylim", "marks"},
    "heatmap": {"x", "y", "statistic", "relative", "yscale", "ylim"},
    "formulas": {"xscale", "xlim"},
    "distribution": {"bounds", *_AXIS_KEYS},
    "fixed_budget": {"bounds", "band", *_AXIS_KEYS},
    "fixed_target": {"bounds", *_AXIS_KEYS},
    "ecdf": _AXIS_KEYS,
    "course": {"observed", "band", *_AXIS_KEYS},
    "over_fitness": {"observed", *_AXIS_KEYS},
    "drift": {"observed", "bounds", "band", *_AXIS_KEYS},
    "population": set(),
}
"""Each kind with the keys that only some kinds have."""
_WORDS = {
    "kind": tuple(KINDS),
    "statistic": ("mean", "median", "min", "max"),
    "band": ("ci", "quartiles", "std", "range", "none"),
    "relative": ("true", "false"),
    "xscale": ("linear", "log"),
    "yscale": ("linear", "log"),
}
_BAND_OF_CURVES = {"fixed_budget": "quartiles", "course": "quartiles", "drift": "ci"}

Labels = Mapping[str, tuple[str, ...]]


class ComponentChoice(NamedTuple):
    """An algorithm or problem under `where`, with the values that are chosen for it alone."""

    name: str
    settings: Labels


class Where(NamedTuple):
    components: Mapping[str, tuple[ComponentChoice, ...]]
    """By group. A cell has to fit one of the choices."""
    settings: Labels


class Mark(NamedTuple):
    """A straight line or a curve to compare with, where `axis` has the value of a formula in the settings."""

    axis: str
    formula: str
    label: str


@dataclass(frozen=True)
class FigureSpec:
    """An empty text, or None, leaves the choice to the figure."""

    where: Where
    kind: str = "line"
    x: str = ""
    y: str = "runtime"
    lines: tuple[str, ...] = ()
    panels: tuple[str, ...] = ()
    statistic: str = ""
    band: str = ""
    bounds: tuple[str, ...] = ()
    """`main`, which is also spelled true; `exact`; or names of conjectures."""
    marks: tuple[Mark, ...] = ()
    relative: bool = False
    observed: str = "fitness"
    xscale: str = ""
    yscale: str = ""
    xlim: tuple[float, float] | None = None
    ylim: tuple[float, float] | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    title: str | None = None
    width: float = WIDTH
    height: float | None = None


def parse(entry: Any) -> FigureSpec:
    """Checks all that does not depend on the experiment. A key that is None counts as left out."""
    if not isinstance(entry, Mapping):
        raise BadInput("write it with keys, as in {x: n, y: runtime, lines: algorithm}.")
    given = {key: value for key, value in entry.items() if value is not None}
    keys = [field.name for field in fields(FigureSpec)]
    for key in (key for key in entry if key not in keys):
        hint = (
            did_you_mean(str(key), keys) or f" Quote a formula with a comma. The keys are {', '.join(keys)}."
        )
        raise BadInput(f"there is no key '{key}'.{hint}")
    kind = _word("kind", given.get("kind", "line"))
    for key in sorted(given.keys() - _KEYS_OF_EVERY_KIND - KINDS[kind]):
        raise BadInput(f"'{key}' does not apply to the kind {kind}.")
    if "x" in KINDS[kind] and "x" not in given:
        raise BadInput("'x' is missing. It is a setting such as n, or algorithm.")
    given.setdefault("where", {})
    spec = FigureSpec(**{key: _value(key, value) for key, value in given.items()})
    if kind == "heatmap" and not spec.lines:
        raise BadInput("'lines' is missing. In a heat map it names the setting that varies from row to row.")
    if spec.relative and spec.x == "algorithm":
        raise BadInput("relative compares the settings of one algorithm, so x cannot be the algorithm.")
    if any(mark.axis == "x" for mark in spec.marks) and (kind == "box" or spec.x in GROUPS):
        raise BadInput("a mark for x needs an axis of numbers.")
    if spec.xscale == "log" and spec.x in GROUPS:
        raise BadInput("a logarithmic xscale needs an axis of numbers.")
    if spec.band not in ("", "none", _BAND_OF_CURVES.get(kind, spec.band)):
        raise BadInput(f"for the kind {kind}, band is {_BAND_OF_CURVES[kind]} or none.")
    for scale, limits in ((spec.xscale, spec.xlim), (spec.yscale, spec.ylim)):
        if scale == "log" and limits and min(limits) <= 0:
            raise BadInput("the limits of a logarithmic axis must be positive.")
    if "x" not in KINDS[kind] and spec.bounds not in ((), ("main",)):
        raise BadInput(f"for the kind {kind}, bounds is true or false.")
    return spec


def names_in(text: str) -> set[str]:
    """Of a formula. A single name may be one that formulas cannot have, such as a parameter `lambda`."""
    return {text} - formula.CONSTANTS.keys() if text.isidentifier() else formula.parse(text).names


def as_yaml(name: str, entry: Mapping[str, Any]) -> str:
    """The lines for a sweep file."""
    lines = [f"    {_in_one_line({key: value})[1:-1]}" for key, value in entry.items()]
    return "\n".join(["figures:", f"  {name}:", *lines]).replace("${", "\\${")


def _in_one_line(value: Any) -> str:
    text = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf)
    return str(text).strip()


def _value(key: str, value: Any) -> Any:
    match key:
        case "kind" | "statistic" | "band" | "xscale" | "yscale":
            return _word(key, "none" if spelled(value) == "false" else value)
        case "x" | "y":
            return _formula(key, value)
        case "lines" | "panels":
            return tuple(dict.fromkeys(_text(key, name) for name in _listed(value)))
        case "where":
            return _where(value)
        case "bounds":
            names = (_text(key, name) for name in _listed(value))
            return tuple(
                "main" if name == "true" else name for name in names if name not in ("false", "none")
            )
        case "marks":
            return tuple(mark for entry in _listed(value) for mark in _marks(entry))
        case "relative":
            return _word(key, value) == "true"
        case "xlim" | "ylim":
            return _limits(key, value)
        case "width" | "height":
            return _inches(key, value)
    return "" if value is False else _text(key, value)


def _listed(value: Any) -> list[Any]:
    """From Python, a list may also be a tuple, a range or an array."""
    value = value.values if hasattr(value, "coords") else value
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _text(key: str, value: Any) -> str:
    if value is None or isinstance(value, Mapping | list | tuple):
        raise BadInput(f"{key}: expected a name, a number or a text, not {value!r}.")
    return spelled(value)


def _word(key: str, value: Any) -> str:
    text, words = _text(key, value), _WORDS[key]
    if text not in words:
        raise BadInput(f"{key}: {text}: choose {', '.join(words)}.{did_you_mean(text, words)}")
    return text


def _formula(key: str, value: Any) -> str:
    text = _text(key, value)
    return text if text.isidentifier() else formula.parse(text).label


def _where(value: Any) -> Where:
    if not isinstance(value, Mapping):
        raise BadInput("write where as {NAME: VALUE}, or with a list of values.")
    components = {group: _choices(group, value[group]) for group in GROUPS if group in value}
    return Where(components, _labels({name: each for name, each in value.items() if name not in GROUPS}))


def _choices(group: str, value: Any) -> tuple[ComponentChoice, ...]:
    choices = []
    for entry in _listed(value):
        own = entry if isinstance(entry, Mapping) else {_text(group, entry): {}}
        for name, settings in own.items():
            if not isinstance(settings, Mapping):
                raise BadInput(f"where: write the settings of {name} as {{{name}: {{NAME: VALUE}}}}.")
            choices.append(ComponentChoice(str(name), _labels(settings)))
    if not choices:
        raise BadInput(f"where: {group} is an empty list.")
    return tuple(choices)


def _labels(settings: Mapping[Any, Any]) -> Labels:
    labels = {
        str(name): tuple(_text(f"where: {name}", each) for each in _listed(values))
        for name, values in settings.items()
    }
    for name in (name for name in labels if not labels[name]):
        raise BadInput(f"where: {name} is an empty list.")
    return labels


def _marks(entry: Any) -> list[Mark]:
    """A formula; or {x: ..., y: ..., label: ...}; or formulas by their labels."""
    if not isinstance(entry, Mapping):
        return [Mark("y", _formula("marks", entry), "")]
    if not entry.keys() & {"x", "y"}:
        return [Mark("y", _formula("marks", value), str(label)) for label, value in entry.items()]
    for key in entry.keys() - {"x", "y", "label"}:
        raise BadInput(f"a mark has the keys x, y and label, not '{key}'.")
    label = _text("label", entry.get("label", ""))
    return [
        Mark(axis, _formula("marks", value), label) for axis in "xy" for value in _listed(entry.get(axis, []))
    ]


def _limits(key: str, value: Any) -> tuple[float, float]:
    ends: Sequence[str] = [_text(key, end) for end in _listed(value)]
    if len(ends) != 2 or not all(map(is_number, ends)) or float(ends[0]) == float(ends[1]):
        raise BadInput(f"{key} is a list of two different numbers.")
    return float(ends[0]), float(ends[1])


def _inches(key: str, value: Any) -> float:
    match = re.fullmatch(rf"(\d+\.?\d*|\.\d+) *({'|'.join(_INCHES)})?", _text(key, value))
    inches = float(match[1]) * _INCHES[match[2] or "in"] if match else math.nan
    if not _SHORTEST <= inches <= _LONGEST:
        lengths = f"from {_SHORTEST}in to {_LONGEST}in, such as 3.33in, 8.5cm or 240pt"
        raise BadInput(f"{key}: {value}: give a length {lengths}.")
    return inches
