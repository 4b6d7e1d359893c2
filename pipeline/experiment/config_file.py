"""A folder's `config.yaml`: the sweep file that asks for all that the folder holds."""

import textwrap
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.config import files, graph_files
from pipeline.config.component import contested
from pipeline.config.parameter import GRAPH, as_written
from pipeline.config.scope import known_names
from pipeline.config.settings import CONFIG_FILE
from pipeline.experiment import presentation
from pipeline.experiment.manifest import Manifest
from pipeline.experiment.subgrids import Subgrid, subgrids

_HEADER = f"""\
# All that this folder holds. To make the same runs again:
#   python -m pipeline +sweep=FOLDER/{CONFIG_FILE} out=NEW_FOLDER
"""
_IMPORTED = """\
# The runs in this folder were imported, so no sweep file makes them again.
# manifest.json has the commands that brought them here.
"""


class _PairSettings(NamedTuple):
    algorithm: str
    problem: str
    settings: dict[str, Any]
    """Those that have not found a more general place."""


def contents(manifest: Manifest, folder: Path) -> dict[Path, str]:
    """By their paths in the folder, the texts of the graphs that the sweep file names, and then its own."""
    if manifest.is_imported:
        return {Path(CONFIG_FILE): _IMPORTED}
    latest = files.from_yaml(manifest.config)
    out = latest.get("out")
    if not (isinstance(out, str) and Path(out).resolve() == folder.resolve()):
        out = str(folder)
    graphs = _graphs(manifest)
    if not graphs and manifest.config_digest == manifest.digest_of_requests():
        values, remark = latest, ""
    else:
        values, remark = _derived(manifest, {label: f"{out}/{path}" for label, (path, _) in graphs.items()})
    labels, figures = presentation.usable(manifest)
    values |= asdict(manifest.rules) | {"out": out}
    values |= {key: latest[key] for key in ("report", "cluster") if key in latest}
    values.pop("conjectures", None)  # The folder may have others than the latest command.
    shown = {"conjectures": manifest.conjectures, "labels": labels, "figures": figures}
    values |= {key: value for key, value in shown.items() if value and key not in _parameters(manifest)}
    return dict(graphs.values()) | {Path(CONFIG_FILE): _HEADER + remark + files.as_yaml(values)}


def _parameters(manifest: Manifest) -> set[str]:
    return known_names(manifest.components.values(), manifest.axes)


def _graphs(manifest: Manifest) -> dict[str, tuple[Path, str]]:
    """By its label, the path and the text of each graph from a file."""
    texts = {digest: text for each in manifest.components.values() for digest, text in each.graphs.items()}
    return {
        label: (graph_files.copy_in_folder(label), texts[digest])
        for label in manifest.axes.get(GRAPH, ())
        if (digest := "#" + label.rpartition("#")[2]) in texts
    }


def _derived(manifest: Manifest, graph_paths: dict[str, str]) -> tuple[dict[str, Any], str]:
    """The components with their settings, and a comment on what these leave out, if anything."""
    found, parameters = subgrids(manifest), _parameters(manifest)
    rows = [
        _PairSettings(subgrid.algorithm, subgrid.problem, _settings(subgrid, parameters)) for subgrid in found
    ]
    common, by_problem = _take_shared_settings(rows, manifest)

    def written(settings: dict[str, Any]) -> dict[str, Any]:
        return {
            key: _written(key, value, graph_paths) for key, value in settings.items() if value is not None
        }

    problems = sorted({row.problem for row in rows})
    alike: dict[tuple[str, str], list[_PairSettings]] = defaultdict(list)
    for row in rows:
        alike[row.algorithm, repr(row.settings)].append(row)
    algorithms = []
    for first, *others in alike.values():
        its_problems = tuple(row.problem for row in (first, *others))
        own = {} if {*its_problems} == {*problems} else {"problem": its_problems}
        algorithms.append(_entry(first.algorithm, written(own | first.settings)))
    entries = {
        "algorithm": algorithms,
        "problem": [_entry(name, written(by_problem[name])) for name in problems],
    }
    return entries | written(common), _remark(manifest, found, parameters)


def _settings(subgrid: Subgrid, parameters: set[str]) -> dict[str, Any]:
    """A parameter of the user's takes its name, such as `observe`, from the whole file."""
    return subgrid.axes | {key: value for key, value in subgrid.request.items() if key not in parameters}


def _remark(manifest: Manifest, found: list[Subgrid], parameters: set[str]) -> str:
    lost = manifest.requests.keys() - {each for subgrid in found for each in subgrid.content}
    keys = {key for subgrid in found for key, value in subgrid.request.items() if value and key in parameters}
    sentences = [f"But it leaves out {len(lost):,} of the cells, which no one sweep can ask for."] * bool(
        lost
    )
    sentences += [
        f"But it cannot set {key}, since that is the name of a parameter here." for key in sorted(keys)
    ]
    return textwrap.indent("".join(f"{sentence}\n" for sentence in sentences), "# ")


def _take_shared_settings(
    rows: list[_PairSettings], manifest: Manifest
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Move settings out of `rows`, to the whole sweep and to single problems.

    A row that lacks a key has no use for it, so it may get any value.
    """
    common: dict[str, Any] = {}
    by_problem: dict[str, dict[str, Any]] = defaultdict(dict)
    of_problems = known_names(manifest.grid.problems, ())
    keys = dict.fromkeys([*manifest.grid.axes, *(key for row in rows for key in row.settings)])
    # As a common setting, a contested one would not reach the built-ins.
    for key in (key for key in keys if key not in contested(manifest.components.values())):
        having = [row for row in rows if key in row.settings]
        counts = Counter(row.settings[key] for row in having)
        suits_problems = _agree(having, key, "problem") and (
            key in of_problems or not _agree(having, key, "algorithm")
        )
        if key in manifest.run_settings and 0 < len(having) < len(rows):
            # The cells without noise would otherwise add the default to the axis.
            common[key] = tuple(manifest.grid.axes[key].labels)
        elif len(counts) > 1 and suits_problems:
            for row in having:
                by_problem[row.problem][key] = row.settings.pop(key)
        elif len(counts) == 1 or (None not in counts and max(counts.values(), default=0) > len(having) / 2):
            common[key] = counts.most_common(1)[0][0]
        for row in having:
            if key in common and row.settings[key] == common[key]:
                del row.settings[key]
    return common, by_problem


def _agree(rows: list[_PairSettings], key: str, group: str) -> bool:
    """Whether the rows of each algorithm, or of each problem, have the same value."""
    names = [getattr(row, group) for row in rows]
    return len({(name, row.settings[key]) for name, row in zip(names, rows, strict=True)}) == len({*names})


def _entry(name: str, settings: dict[str, Any]) -> Any:
    return {name: files.Inline(settings)} if settings else name


def _written(key: str, value: Any, graph_paths: dict[str, str]) -> Any:
    if isinstance(value, tuple):
        paths = graph_paths if key == GRAPH else {}
        labels = [as_written(paths.get(label) or label) for label in value]
        return labels if len(labels) > 1 else labels[0]
    return as_written(value) if key == "budget" else value
