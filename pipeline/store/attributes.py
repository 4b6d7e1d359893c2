"""The dataset's attributes that have structure, and the variables that not every dataset has.

netCDF takes only numbers, text and flat lists of them, so each command, and the conjectures, are JSON text.
These functions also read a `runs.zarr` of format 1, which has them as they are, and a netCDF file, which
gives a list of one entry back as that entry.
"""

import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import xarray as xr

LATER_VARIABLES: dict[str, Any] = {
    "generations": math.nan,
    "run_optimum": math.nan,
    "observed_names": "",
    "n_objectives": 1,
    "best_measure": "value",
    "engine": "",
}
"""Variables that format 1 lacks, each with the value that holds there. A user's axis may have its name."""
_PER_RUN = ("generations", "run_optimum")


def name_beside_an_axis(name: str) -> str:
    """What one of `LATER_VARIABLES` is called in a dataset that has an axis of its name."""
    return f"{name}_result"


def variable(ds: "xr.Dataset", name: str) -> "xr.DataArray":
    """One of `LATER_VARIABLES`, from any dataset."""
    import xarray as xr

    for stored in (name_beside_an_axis(name), name):
        if stored in ds.data_vars:
            return ds[stored]
    value, like = LATER_VARIABLES[name], ds["runtime" if name in _PER_RUN else "cell"]
    if name == "engine":  # A dataset without this variable has one engine for all its cells.
        value = np.where(like.values != 0, ds.attrs.get(name, value), value)
    return xr.DataArray(np.broadcast_to(value, like.shape), like.coords, like.dims, name)


def commands(ds: "xr.Dataset") -> list[dict[str, Any]]:
    """The commands that filled the folder, each with `command`, `started` and `versions`."""
    return [_decoded(entry) for entry in _listed(ds.attrs.get("commands", []))]


def conjectures(ds: "xr.Dataset") -> dict[str, dict[str, str]]:
    return _decoded(ds.attrs.get("conjectures", {}))


def display_names(ds: "xr.Dataset") -> dict[str, dict[str, str]]:
    """For `algorithm`, `problem` and `parameter`, the names that their YAML files give them in reports."""
    return {"algorithm": {}, "problem": {}, "parameter": {}} | _decoded(ds.attrs.get("display_names", {}))


def labels(ds: "xr.Dataset") -> dict[str, str]:
    """The user's own names, which win over the display names."""
    return _decoded(ds.attrs.get("labels", {}))


def figures(ds: "xr.Dataset") -> dict[str, dict[str, Any]]:
    return _decoded(ds.attrs.get("figures", {}))


def seeds_by_cell(ds: "xr.Dataset") -> dict[int, tuple[tuple[int, int], ...]]:
    """For each cell of a merged folder, pairs of a seed and a number of runs, in the order of the runs.

    It is empty if all runs have the seed in the attribute `seed`.
    """
    listed = _decoded(ds.attrs.get("seeds", {}))
    return {int(cell): tuple((seed, count) for seed, count in pairs) for cell, pairs in listed.items()}


def seeds(ds: "xr.Dataset") -> list[int]:
    """All seeds that the runs have."""
    listed = {seed for pairs in seeds_by_cell(ds).values() for seed, _ in pairs}
    return sorted(listed) or [int(ds.attrs["seed"])]


def remarks(ds: "xr.Dataset") -> list[str]:
    """What a reader must know about where the runs came from."""
    return _listed(ds.attrs.get("remarks", []))


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) else list(value)


def _decoded(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value
