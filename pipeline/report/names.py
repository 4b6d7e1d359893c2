"""What algorithms, problems and settings are called in figures, tables and sentences. All is plain text."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import xarray as xr

from pipeline.config import component
from pipeline.config.entries import GROUPS
from pipeline.experiment.cell import Cell
from pipeline.report.formatting import RAISED
from pipeline.store import attributes

_MEANINGS = {("n", "n"): "problem size n", ("rate", "p"): "mutation rate p"}
"""By the key and its usual name, what an axis says in full."""
_OBSERVED_ONLY = {"sigma": "σ"}
_PRODUCT_AFTER_A_DIVISOR = re.compile(r"(/(?:[^-+*/()]|\((?:[^()]|\([^()]*\))*\))+)\*")
"""With a mere space for its `*`, `a/b*c` would read as a / (b c)."""


class DisplayNames:
    """The user's labels, or else the names in the YAML files, or else the keys. No two are alike."""

    def __init__(
        self, ds: xr.Dataset, cells: Sequence[Cell], labels: Mapping[str, str] | None = None
    ) -> None:
        """`labels` are added to those of the dataset."""
        in_files = attributes.display_names(ds) if "display_names" in ds.attrs else _of_built_ins(cells)
        labels = {**attributes.labels(ds), **(labels or {})}
        keys = {group: {getattr(cell, group) for cell in cells} for group in GROUPS}
        keys["parameter"] = {name for cell in cells for name in (*cell.labels, *cell.parameters)}
        self._shown = {group: _distinct(keys[group], in_files[group] | labels) for group in keys}

    def algorithm(self, key: str) -> str:
        return self._shown["algorithm"].get(key, key)

    def problem(self, key: str) -> str:
        return self._shown["problem"].get(key, key)

    def setting(self, key: str) -> str:
        return self._shown["parameter"].get(key, key)

    def observed(self, key: str) -> str:
        """A quantity that an algorithm adapts, such as λ, need not be a parameter of any cell."""
        usual = component.usual(key).display_name or _OBSERVED_ONLY.get(key, key)
        return self._shown["parameter"].get(key, usual)

    def axis(self, key: str) -> str:
        return _MEANINGS.get((key, self.setting(key)), self.setting(key))

    def value(self, label: str) -> str:
        """A setting's value as the user wrote it, but with symbols for the settings in a formula."""
        return re.sub(r"(?<![\w.])[^\W\d]\w*(?![\w.(])", self._symbol, label)

    def formula(self, text: str) -> str:
        """For the title of an axis: `runtime/(lam*n^2*ln(n))` becomes runtime / (λ n² ln n)."""
        text = re.sub(r"\b(ln|log2)\((\w+)\)(?=$|[-+)])", r"\1 \2", self.value(text))
        text = re.sub(r"\^(\d+)(?![\d.^])", lambda match: match[1].translate(RAISED), text)
        text = _PRODUCT_AFTER_A_DIVISOR.sub(r"\1 · ", text)
        text = re.sub(r"\*(?=\d)", "·", text).replace("*", " ").replace("log2", "log₂")
        text = re.sub(r"(?<=[^(^])(?<!\de)([-+/])", r" \1 ", text)
        return re.sub(r"(?<!\de)-", "−", text)

    def of(self, key: str, label: str) -> str:
        """One label on any axis, `algorithm` and `problem` among them."""
        return self._shown[key].get(label, label) if key in GROUPS else self.value(label)

    def settings(self, labels: Mapping[str, str]) -> list[str]:
        """Each as `μ = 2`. An algorithm or a problem among them stands as its name alone."""
        return [
            self.of(key, label) if key in GROUPS else f"{self.setting(key)} = {self.value(label)}"
            for key, label in labels.items()
        ]

    def series(self, algorithm: str, labels: Mapping[str, str] | None = None) -> str:
        return ", ".join([self.algorithm(algorithm), *self.settings(labels or {})])

    def _symbol(self, match: re.Match) -> str:
        """A name of several words, or with the sign of an operator, would make a formula unreadable."""
        name = self.setting(match[0])
        return match[0] if re.search(r"[ */^+-]", name) else name


def _distinct(keys: set[str], names: Mapping[str, str]) -> dict[str, str]:
    """A name that several of these keys would have is followed by the key."""
    uses = Counter(names.get(key, key) for key in keys)
    shared = {key: f"{names[key]} ({key})" for key in keys & names.keys() if uses[names[key]] > 1}
    return {**names, **shared}


def _of_built_ins(cells: Sequence[Cell]) -> dict[str, dict[str, str]]:
    """For a dataset that was written without display names. A user's file of the same name gets none."""
    found = []
    for group in GROUPS:
        trees = {getattr(cell, group): getattr(cell, f"{group}_tree") for cell in cells}
        found += [
            each
            for each in component.built_in(group)
            if each.code_names()
            and sorted(each.code_names()) == sorted(component.code_names(trees.get(each.name)))
        ]
    return component.display_names(found)
