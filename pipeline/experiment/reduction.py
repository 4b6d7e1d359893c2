"""A folder's manifest without some of its cells, and without all that only they had a use for."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from pipeline.config import formula
from pipeline.config.component import Component
from pipeline.config.entries import GROUPS
from pipeline.config.parameter import GRAPH
from pipeline.config.scope import known_names
from pipeline.experiment import presentation
from pipeline.experiment.cell import Cell
from pipeline.experiment.manifest import Manifest


def reduced(manifest: Manifest, cells: Collection[Cell]) -> Manifest:
    """The manifest of these requested cells alone. Only the labels that they are given with remain."""
    ids, in_use = {cell.id for cell in cells}, defaultdict[str, set[str]](set)
    for cell in cells:
        for name, label in cell.labels.items():
            in_use[name].add(label)
    axes = {
        name: [label for label in labels if label in in_use[name]]
        for name, labels in manifest.axes.items()
        if name in in_use
    }
    keys = {f"{group}/{getattr(cell, group)}" for cell in cells for group in GROUPS}
    graphs = {cell.problem_parameters.get(GRAPH) for cell in cells}
    components = {
        key: _with_values_in_use(each, axes, graphs)
        for key, each in manifest.components.items()
        if key in keys
    }
    gone = [each for key, each in manifest.components.items() if key not in keys]
    result = replace(
        manifest,
        components=components,
        digests=digests_of(
            {name for each in components.values() for name in each.code_names()}, manifest.digests
        ),
        axes=axes,
        run_settings=[name for name in manifest.run_settings if name in axes],
        requests={id: request for id, request in manifest.requests.items() if id in ids},
        remarks=[text for text in manifest.remarks if not any(_is_about(each, text) for each in gone)],
    )
    on_the_grid = {cell.id for cell in result.grid.cells}
    assert ids <= on_the_grid, "A cell needs no other labels than its own."
    result.reasons = {id: reason for id, reason in manifest.reasons.items() if id in on_the_grid}
    result.conjectures = {name: each for name, each in manifest.conjectures.items() if _applies(each, result)}
    result.mark_unrequested([manifest])
    result.labels, result.figures = presentation.usable(result)
    return result


def _with_values_in_use(
    component: Component, axes: dict[str, list[str]], graphs: Collection[object]
) -> Component:
    texts = {digest: text for digest, text in component.graphs.items() if digest in graphs}
    return replace(component, graphs=texts, functions=[]).with_functions(axes)


def digests_of(names: Collection[str], digests: Mapping[str, str]) -> dict[str, str]:
    """The entries for these classes and functions, and for what they read and compute."""
    return {key: digest for key, digest in digests.items() if key.partition(" ")[0] in names}


def _is_about(component: Component, remark: str) -> bool:
    return component.group == "problem" and f"the optimum of {component.name} is unknown" in remark


def _applies(conjecture: dict[str, str], manifest: Manifest) -> bool:
    names = known_names(manifest.components.values(), manifest.run_settings)
    keys = {f"{group}/{conjecture[group]}" for group in GROUPS if group in conjecture}
    return keys <= manifest.components.keys() and formula.parse(conjecture["formula"]).names <= names
