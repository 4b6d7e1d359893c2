"""The settings of a command, composed and validated. Nothing heavy is imported here."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.config import graph_files, overrides, run_settings
from pipeline.config.axes import joined_axes
from pipeline.config.cluster import ClusterSettings
from pipeline.config.cluster import parse as parse_cluster
from pipeline.config.component import Component
from pipeline.config.compose import compose, files_of_sweep
from pipeline.config.entries import GROUPS, listed
from pipeline.config.experiment import components_with_functions, experiments
from pipeline.config.files import ConfigPath, expanded
from pipeline.config.limits import DEFAULT_MAX_RUNS
from pipeline.config.parameter import Parameter, as_written, spelled
from pipeline.config.part import SweepPart, one_value, parts
from pipeline.config.rules import Rules
from pipeline.config.scope import known_names
from pipeline.errors import BadInput, did_you_mean

KINDS = ("upper", "lower", "exact", "asymptotic")
UNITS = ("evaluations", "generations")
CONFIG_FILE = "config.yaml"
"""The sweep file in a result folder."""
_SCALARS = {
    "tolerance": Parameter("tolerance", "real", min=0),
    "until": Parameter("until", "word", words=("solved", "budget")),
    "report": Parameter("report", "word", words=("true", "false")),
}


@dataclass(frozen=True)
class Settings:
    sweep: str | None
    config_dirs: Sequence[str]
    components: list[Component]
    parts: list[SweepPart]
    rules: Rules
    cluster: ClusterSettings
    out: Path
    report: bool
    conjectures: dict[str, dict[str, str]]
    labels: dict[str, str | None]
    """The names to show in place of those of algorithms, problems and parameters. None takes one back."""
    figures: dict[str, dict[str, Any] | None]
    """As they were given. They are checked once the folder's cells are known. None takes one back."""
    harmless_edit: list[str]
    redo: list[str]
    """The components whose stored runs are to be replaced."""
    config: dict[str, Any]
    """The same as plain data. Where there is only one part, it is complete, and valid as a sweep file."""

    @property
    def run_settings(self) -> list[str]:
        """The axes that are settings of a run."""
        return [name for name in run_settings.NAMES if any(name in part.run_settings for part in self.parts)]

    @property
    def axes(self) -> dict[str, list[str]]:
        """Those of the one grid that has room for all parts."""
        return joined_axes([(self.components_of(part), part.axes) for part in self.parts], self.run_settings)

    def components_of(self, part: SweepPart) -> list[Component]:
        return [each for each in self.components if each.key in part.components]

    def before_overrides(self) -> Iterator["Settings"]:
        """The sweep file without the command line, and each file that it builds on, if complete as it is."""
        for name in files_of_sweep(self.sweep, ConfigPath(self.config_dirs)) if self.sweep else ():
            with contextlib.suppress(BadInput):
                yield load([f"+sweep='{name}'"], self.config_dirs)


def load(arguments: Sequence[str], config_dirs: Sequence[str] = ()) -> Settings:
    """Compose the `KEY=VALUE` arguments with the `conf` folders, and check all that needs no cell built."""
    config_path, given = ConfigPath(config_dirs), overrides.parse(arguments)
    values, sweep = compose(arguments, config_path), given.get("sweep")
    for key in (*_SCALARS, "seed", "budget", "out"):
        one_value(key, values)
    found = experiments(config_path, values, given)
    components, of_sweep = components_with_functions(found), parts(found, given)
    options = {key: value for each in found for key, value in each.options.items()}
    values = values | {"report": spelled(values["report"]).lower()}
    scalar = {key: parameter.label(values[key], ()) for key, parameter in _SCALARS.items()}
    rules = Rules(_seed(values["seed"]), float(scalar["tolerance"]), scalar["until"])
    own_folder = _result_folder(config_path.find("sweep", sweep)) if sweep else None
    out = expanded(str(values["out"] or f"results/{_folder_name(sweep, config_path, components)}"))
    if own_folder and "out" not in given:
        out = own_folder
    known = known_names(components, (name for part in of_sweep for name in part.run_settings))
    conjectures = _conjectures(values["conjectures"] or {}, config_path, known)
    labels, figures = _labels(options.get("labels", {})), _figures(options.get("figures", {}))
    harmless = _component_names("harmless_edit", values["harmless_edit"], components)
    redo = _component_names("redo", options.get("redo"), components)
    for name in {*redo} & {*harmless}:
        raise BadInput(f"redo={name} replaces its runs, and harmless_edit={name} keeps them. Choose one.")
    config = _plain_data(components, of_sweep[0]) if len(of_sweep) == 1 else {}
    config |= {key: as_written(label) for key, label in scalar.items()}
    config |= {"seed": rules.seed, "out": str(out), "conjectures": conjectures, "cluster": values["cluster"]}
    return Settings(
        sweep,
        config_dirs,
        *graph_files.with_contents(components, of_sweep, own_folder),
        rules,
        parse_cluster(values["cluster"]),
        out,
        scalar["report"] == "true",
        conjectures,
        labels,
        figures,
        harmless,
        redo,
        config,
    )


def _plain_data(components: list[Component], part: SweepPart) -> dict[str, Any]:
    data: dict[str, Any] = {
        group: [each.name for each in components if each.group == group] for group in GROUPS
    }
    data |= {name: [as_written(label) for label in labels] for name, labels in part.axes.items()}
    data |= {"runs": part.runs, "budget": part.budget and as_written(part.budget), "trace": part.trace}
    data["engine"] = part.engine
    optional = {
        "observe": part.observe,
        "precision": part.precision,
        "max_runs": part.max_runs != DEFAULT_MAX_RUNS and part.max_runs,
        "seeds": " ".join(f"{seed}:{runs}" for seed, runs in part.seeds),
    }
    return data | {key: value for key, value in optional.items() if value}


def _result_folder(sweep_file: Path) -> Path | None:
    """The folder whose own sweep file this is. It may have been moved or copied since `out` was written."""
    is_own = sweep_file.name == CONFIG_FILE and (sweep_file.parent / "record.zarr").is_dir()
    return sweep_file.parent if is_own else None


def _component_names(key: str, value: Any, components: list[Component]) -> list[str]:
    names, known = [str(name) for name in listed(value or [])], {each.name for each in components}
    for name in set(names) - known:
        hint = did_you_mean(name, known)
        raise BadInput(f"{key}: '{name}' is not an algorithm or problem of this sweep.{hint}")
    return list(dict.fromkeys(names))


def _labels(entries: Any) -> dict[str, str | None]:
    if not isinstance(entries, dict) or any(isinstance(text, dict | list) for text in entries.values()):
        raise BadInput('Write labels as NAME: "text", one to a line.')
    return {str(name): None if text is None else str(text) for name, text in entries.items()}


def _figures(entries: Any) -> dict[str, dict[str, Any] | None]:
    if not isinstance(entries, dict) or not all(isinstance(each, dict | None) for each in entries.values()):
        raise BadInput("Write figures as NAME: {x: n, y: runtime}, one to a line.")
    return {str(name): entry for name, entry in entries.items()}


def _seed(value: Any) -> int:
    text = spelled(value)
    if re.fullmatch(r"[0-9](_?[0-9]){0,38}", text):
        return int(text)  # exact, however long
    return int(Parameter("seed", "count", min=0, max=2**53).label(text, ()))


def _folder_name(sweep: str | None, config_path: ConfigPath, components: list[Component]) -> str:
    if sweep:
        name = config_path.shortened("sweep", sweep)
        return name if name in config_path.files("sweep") else Path(name).stem
    names = ["+".join(sorted(each.name for each in components if each.group == group)) for group in GROUPS]
    return "-".join(names).replace("/", "_")[:200]


def _conjectures(entries: Any, config_path: ConfigPath, known: set[str]) -> dict[str, dict[str, str]]:
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise BadInput("Write conjectures as NAME: {formula: 2*n*ln(n), kind: upper}, one to a line.")
    result = {}
    for name, entry in entries.items():
        entry = {key: spelled(value) for key, value in entry.items()}
        try:
            for key in entry.keys() - (keys := {"formula", "kind", "unit", *GROUPS}):
                hint = did_you_mean(str(key), keys) or " Quote a formula with a comma."
                raise BadInput(f"there is no key '{key}'.{hint}")
            for key in {"formula", "kind"} - entry.keys():
                raise BadInput(f"'{key}' is missing.")
            Parameter("kind", "word", words=KINDS).label(entry["kind"], ())
            Parameter("unit", "word", words=UNITS).label(entry.get("unit", UNITS[0]), ())
            entry["formula"] = Parameter("formula", "real").label(entry["formula"], known)
            for group in entry.keys() & {*GROUPS}:
                config_path.find(group, entry[group])
        except BadInput as error:
            raise BadInput(f"Conjecture '{name}': {error}") from None
        result[str(name)] = entry
    return result
