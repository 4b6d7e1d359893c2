"""Which labels and figures a folder keeps, when an override or a removal takes away what they name."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pipeline.errors import BadInput
from pipeline.experiment import figure_check
from pipeline.experiment.manifest import CellRequest, Manifest

if TYPE_CHECKING:
    from pipeline.config.settings import Settings


def update(manifest: Manifest, settings: "Settings") -> list[str]:
    """Give the folder's manifest the command's labels and figures. Returns notes on those left out.

    A sweep file replaces the stored ones, and a command line alone adds to them. Raises `BadInput` for one
    that names something unknown, unless that was known before the sweep file was overridden.
    """
    labels, figures = _set(settings.labels), _set(settings.figures)
    label_faults, figure_faults = _faults(manifest, labels, figures)
    if label_faults or figure_faults:
        _raise_unless_overridden(settings, label_faults, figure_faults)
    if settings.sweep:
        manifest.labels, manifest.figures = {}, {}
    manifest.labels = _set(manifest.labels | settings.labels | dict.fromkeys(label_faults))
    manifest.figures = _set(manifest.figures | settings.figures | dict.fromkeys(figure_faults))
    names = list(manifest.figures)
    for position, name in enumerate(names):  # Two names may differ only in case.
        try:
            figure_check.check_name(name, names[:position])
        except BadInput as error:
            raise BadInput(f"Figure '{name}': {error}") from None
    with_panels = [name for name, entry in figures.items() if name in names and entry.get("panels")]
    figure_check.check_panels(manifest, with_panels)
    return [f"Note: a figure of the sweep file is left out. {fault}" for fault in figure_faults.values()]


def usable(manifest: Manifest) -> tuple[dict[str, str], dict[str, Any]]:
    """The folder's labels and figures, without those that name what it no longer has."""
    label_faults, figure_faults = _faults(manifest, manifest.labels, manifest.figures)
    return (
        {name: text for name, text in manifest.labels.items() if name not in label_faults},
        {name: entry for name, entry in manifest.figures.items() if name not in figure_faults},
    )


def _set(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {name: entry for name, entry in entries.items() if entry is not None}


def _faults(
    manifest: Manifest, labels: Mapping[str, str], figures: Mapping[str, Any]
) -> tuple[dict[str, str], dict[str, str]]:
    """By name, what is wrong with these labels, and with these figures, for the cells of `manifest`."""
    label_faults: dict[str, str] = {}
    figure_faults: dict[str, str] = {}
    if not (labels or figures):
        return label_faults, figure_faults
    known = figure_check.vocabulary_of(manifest)
    for name, text in labels.items():
        try:
            figure_check.check_labels({name: text}, known)
        except BadInput as error:
            label_faults[name] = str(error)
    for name, entry in figures.items():
        try:
            figure_check.check_name(name, [])
            figure_check.checked(entry, known)
        except BadInput as error:
            figure_faults[name] = f"Figure '{name}': {error}"
    return label_faults, figure_faults


def _raise_unless_overridden(
    settings: "Settings", label_faults: Mapping[str, str], figure_faults: Mapping[str, str]
) -> None:
    labels, figures = dict(label_faults), dict(figure_faults)
    for earlier in settings.before_overrides():
        its_labels = {k: v for k, v in _set(earlier.labels).items() if v == settings.labels.get(k)}
        its_figures = {k: v for k, v in _set(earlier.figures).items() if v == settings.figures.get(k)}
        faults = _faults(_unbuilt(earlier), its_labels, its_figures)
        labels = {name: why for name, why in labels.items() if name not in its_labels or name in faults[0]}
        figures = {name: why for name, why in figures.items() if name not in its_figures or name in faults[1]}
    for fault in (*labels.values(), *figures.values()):
        raise BadInput(fault)


def _unbuilt(settings: "Settings") -> Manifest:
    """A manifest that takes every cell of the grid to be applicable, and to offer all that is observed."""
    components = {each.key: each for each in settings.components}
    manifest = Manifest(settings.rules, components, {}, settings.axes, run_settings=settings.run_settings)
    observe = tuple({name for part in settings.parts for name in part.observe})
    request = CellRequest(1, 1, "none", 0, True, observe)
    manifest.requests = {cell.id: request for cell in manifest.grid.cells}
    manifest.conjectures = settings.conjectures
    return manifest
