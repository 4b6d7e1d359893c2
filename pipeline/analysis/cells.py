"""The distinct cells of a dataset, or of any selection from one."""

import functools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from pipeline.analysis.ert import expected_running_time
from pipeline.config.parameter import is_number
from pipeline.experiment.cell import Cell, swept_size
from pipeline.experiment.seeds import Seeds, seed_and_number
from pipeline.store.attributes import LATER_VARIABLES, seeds_by_cell, variable
from rsh.fitness import fitness_sign
from rsh.recording.rows import Status

_FINISHED = (Status.SOLVED, Status.BUDGET, Status.STOPPED, Status.FAILED)
_PER_RUN = ("status", "runtime", "evaluations", "best", "generations", "run_optimum")
CONDITIONS = ("noise", "noise_level", "start", "target")
"""The settings of a run that pose the task. The others, such as `ties`, are ways of solving it."""


def _unknown() -> np.ndarray:
    return np.array(math.nan)


@dataclass
class Sample:
    """The finished runs of one cell, failed ones included."""

    id: int
    specs: list[str]
    """One for each set of labels that the cell goes by; `0.01` and `1/n` are two at n=100."""
    budget: float
    optimum: float
    maximize: bool
    pending: int
    run: np.ndarray
    status: np.ndarray
    runtime: np.ndarray
    evaluations: np.ndarray
    best: np.ndarray
    generations: np.ndarray = field(default_factory=_unknown)
    run_optimum: np.ndarray = field(default_factory=_unknown)
    objectives: int = 1
    measure: str = "value"
    """What `best` and the traces hold: `value`, `noisy_value`, `covered` or `hypervolume`."""
    seeds: Seeds = ()
    """In a merged folder, the seeds of all its runs."""
    engine: str = "steps"

    def number_under_its_seed(self, run: int) -> int:
        """This number, and not its place in a merged cell, decides which instance a run meets."""
        return seed_and_number(self.seeds, 0, run)[1]

    @property
    def is_about_front(self) -> bool:
        """Whether runs are judged by their population's vectors, and not by one best value."""
        return self.objectives > 1 and self.measure != "value"

    @property
    def sign(self) -> float:
        """The factor that makes better values larger."""
        return fitness_sign(self.maximize)

    @functools.cached_property
    def aliases(self) -> list[Cell]:
        """The cell under each of its sets of labels."""
        return [Cell.from_json(spec) for spec in self.specs]

    @property
    def cell(self) -> Cell:
        return self.aliases[0]

    @property
    def target(self) -> float | None:
        """The value that solves a run, unless that is the optimum."""
        target = self.cell.settings.get("target")
        return None if target is None or target == self.optimum else float(target)

    @property
    def optima(self) -> np.ndarray:
        """The optimum of each run's instance, or NaN."""
        return np.where(np.isnan(self.run_optimum), np.full(len(self.run), self.optimum), self.run_optimum)

    @functools.cached_property
    def relative(self) -> bool:
        """Whether each run has an optimum of its own, so that values are given as distances to it."""
        if not math.isnan(self.optimum):
            return False
        is_known = np.isfinite(self.optima)
        return bool(is_known.any() and (is_known | (self.status == Status.FAILED)).all())

    @property
    def knows_optimum(self) -> bool:
        return self.relative or not math.isnan(self.optimum)

    @property
    def has_goal(self) -> bool:
        """Without an optimum or a target, no run can count as solved."""
        return self.knows_optimum or self.target is not None

    @property
    def best_fitness(self) -> np.ndarray:
        """The best values, turned so that larger is better; if `relative`, less each run's optimum."""
        return self.sign * (self.best - self.optima if self.relative else self.best)

    def in_generations(self) -> "Sample | None":
        """The same runs with times that count generations, or None if some run's time is not known so.

        A run that went on after its success has counted generations that are no part of its runtime.
        """
        begun = np.where(np.isnan(self.generations) & (self.status == Status.FAILED), 0.0, self.generations)
        if np.isnan(self.generations).all() or np.isnan(begun).any():
            return None
        if (self.evaluations > self.runtime).any():
            return None
        return replace(self, evaluations=begun, runtime=np.where(self.runtime < np.inf, begun, np.inf))

    @property
    def spent(self) -> np.ndarray:
        """The runtime, or the evaluations that an unsolved run is known to exceed (inf if stuck)."""
        return np.minimum(self.runtime, self.evaluations)

    @property
    def finite_spent(self) -> np.ndarray:
        """The finite values of `spent`, or else just 1: the range of times that is worth showing."""
        spent = self.spent
        finite = spent[spent < np.inf]
        return finite if len(finite) else np.ones(1)

    @property
    def solved(self) -> int:
        return int(np.count_nonzero(self.runtime < np.inf))

    @property
    def failed(self) -> int:
        return int(np.count_nonzero(self.status == Status.FAILED))

    @property
    def cut_off_at(self) -> float:
        """The budget if it has cut some run off, and otherwise inf. Later successes are unknown."""
        return self.budget if np.any(self.status == Status.BUDGET) else math.inf

    @property
    def ert(self) -> float:
        return float(expected_running_time(self.runtime, self.evaluations))

    @property
    def median_at_least(self) -> float:
        """The median of `spent`. It is the budget if that cut most runs off."""
        return float(np.median(self.spent))


def samples(ds: xr.Dataset) -> list[Sample]:
    """Each requested, applicable cell once, in the order of the axes. Some may have no finished run yet."""
    ds = ds if "run" in ds.dims else ds.expand_dims("run")
    dims = list(ds["cell"].dims)
    if "run" in dims:
        dims = [dim for dim in ds["status"].dims if dim != "run"]

    def read(name: str) -> xr.DataArray:
        return variable(ds, name) if name in LATER_VARIABLES else ds[name]

    def per_run(name: str) -> np.ndarray:
        return read(name).transpose(*dims, "run").values.reshape(-1, ds.sizes["run"])

    def per_cell(name: str) -> np.ndarray:
        return read(name).isel(run=0, missing_dims="ignore").transpose(*dims).values.reshape(-1)

    ids, specs, budgets, optima, maximize = map(per_cell, ("cell", "spec", "budget", "optimum", "maximize"))
    if ids.dtype.kind != "i":
        raise ValueError("Select cells with .sel() or .isel(); .where() rounds their identities.")
    objectives, measures, engines = map(per_cell, ("n_objectives", "best_measure", "engine"))
    columns = {name: per_run(name) for name in _PER_RUN}
    finished, numbers = np.isin(columns["status"], _FINISHED), ds["run"].values
    seeds = seeds_by_cell(ds)
    found: dict[int, Sample] = {}
    for i in np.flatnonzero(ids).tolist():
        id, spec = int(ids[i]), str(specs[i])
        if id not in found:
            chosen = slice(None) if finished[i].all() else finished[i]
            pending = int(np.count_nonzero(columns["status"][i] == Status.PENDING))
            found[id] = Sample(
                id=id,
                specs=[spec],
                budget=float(budgets[i]),
                optimum=float(optima[i]),
                maximize=bool(maximize[i]),
                pending=pending,
                objectives=int(objectives[i]),
                seeds=seeds.get(id, ()),
                measure=str(measures[i]),
                engine=str(engines[i]),
                run=numbers[chosen],
                **{name: column[i, chosen] for name, column in columns.items()},
            )
        elif spec not in found[id].specs:
            found[id].specs.append(spec)
    return list(found.values())


def size_name(cells: Sequence[Cell]) -> str:
    """The setting along which these cells of one problem grow: n, or a count from which n follows."""
    name = swept_size(cells)
    is_count = name != "instance" and all(isinstance(cell.parameters[name], int) for cell in cells)
    return name if is_count and len({cell.n for cell in cells}) > 1 else "n"


def coordinates(cells: list[Cell], dim: str, taken: Collection[str]) -> dict[str, tuple[str, np.ndarray]]:
    """Columns along `dim` that say where each cell stands. An axis that a cell ignores is empty or NaN.

    `n` is always among them, as a number, also for problems of fixed size. A parameter whose name is
    `taken` by another column becomes `<name>_setting`.
    """
    names = dict.fromkeys(["n", *(name for cell in cells for name in cell.labels)])
    columns: dict[str, Any] = {
        "algorithm": np.array([cell.algorithm for cell in cells], object),
        "problem": np.array([cell.problem for cell in cells], object),
    }
    for name in sorted(names, key=lambda name: (name != "n", name)):
        labels = [str(cell.n) if name == "n" else cell.labels.get(name, "") for cell in cells]
        if name == "rate" or not all(is_number(label) for label in labels if label):
            columns[name] = np.array(labels, object)
        else:
            numbers = np.array([label or "nan" for label in labels], float)
            columns[name] = numbers.astype(np.int64) if all(map(str.isdecimal, labels)) else numbers
    return {
        f"{name}_setting" if name in taken or name == dim else name: (dim, values)
        for name, values in columns.items()
    }
