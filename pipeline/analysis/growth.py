"""How the mean runtime grows with n, for each series of cells that differ only in n.

Where a problem derives its n from another setting, that setting takes the place of n.
"""

import math
import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from pipeline.analysis.cells import Sample, samples, size_name
from pipeline.analysis.growth_fit import EXPONENTS, IntervalEstimate, LawFit, fit_laws, grows
from pipeline.analysis.rows import as_dataset
from pipeline.analysis.summary import mean_and_std
from pipeline.experiment.cell import Cell

LEAST_SIZES, LEAST_RANGE, LEAST_RUNS = 6, 16, 10
DECISIVE = 0.9
"""The probability from which a law counts as told apart from the others."""


class GrowthRow(NamedTuple):
    """A law a·`law`(n), with 95% intervals; or, with an empty `law`, the reason why there is none."""

    series: int
    law: str = ""
    constant: float = math.nan
    constant_low: float = math.nan
    constant_high: float = math.nan
    exponent: float = math.nan
    """The k of the laws that have one."""
    exponent_low: float = math.nan
    exponent_high: float = math.nan
    p_value: float = math.nan
    probability: float = math.nan
    """The law's posterior probability, given that one of the candidates is true."""
    model: str = ""
    """The leading term with the most probable second term."""
    text: str = ""
    """The law with its numbers, or the reason."""
    remark: str = ""
    """Which laws the runs cannot tell apart, and which sizes were left out."""
    sizes: int = 0
    n_min: int = 0
    n_max: int = 0
    size: str = "n"
    """The setting that n stands for in `law`, `n_min` and `n_max`. The texts call it by this name."""


def growth_laws(ds: xr.Dataset) -> xr.Dataset:
    """The fields of `GrowthRow` along `row`: the laws that fit each series, the most probable first."""
    return growth_dataset(growth_rows(samples(ds)))


def growth_dataset(rows: list[tuple[Cell, GrowthRow]]) -> xr.Dataset:
    return as_dataset(GrowthRow, [row for _, row in rows], [cell for cell, _ in rows]).drop_vars("n")


def growth_rows(cells: list[Sample]) -> list[tuple[Cell, GrowthRow]]:
    """The rows of each series of several sizes, each with the series' first cell, less its size's label."""
    by_problem = defaultdict(list)
    for sample in cells:
        by_problem[sample.cell.problem].append(sample.cell)
    sizes = {problem: size_name(group) for problem, group in by_problem.items()}
    series: dict[object, dict[int, Sample]] = defaultdict(dict)
    first_cells: dict[object, Cell] = {}
    for sample in cells:
        size = sizes[sample.cell.problem]
        for cell in sample.aliases:
            labels = {name: label for name, label in cell.labels.items() if name != size}
            key = cell.algorithm, cell.problem, frozenset(labels.items())
            series[key][int(cell.problem_parameters[size])] = sample
            if key not in first_cells:
                first_cells[key] = replace(cell, labels=labels)
    keys = [key for key, by_size in series.items() if len(by_size) > 1]
    rows = [(first_cells[key], row) for i, key in enumerate(keys) for row in _series_rows(i, series[key])]
    return [(cell, _with_size(row, sizes[cell.problem])) for cell, row in rows]


def in_terms_of(size: str, text: str) -> str:
    """A law, or a sentence on laws, with the name of the size in place of n."""
    return re.sub(r"(?<![A-Za-z\\])n(?![A-Za-z])", lambda _: size, text)


def _with_size(row: GrowthRow, size: str) -> GrowthRow:
    model, text, remark = (in_terms_of(size, each) for each in (row.model, row.text, row.remark))
    return row._replace(size=size, model=model, text=text, remark=remark)


def _series_rows(series: int, by_size: dict[int, Sample]) -> list[GrowthRow]:
    sizes, remarks = _usable_sizes(by_size)
    n_min, n_max = min(sizes, default=0), max(sizes, default=0)
    row = GrowthRow(series, remark=" ".join(remarks), sizes=len(sizes), n_min=n_min, n_max=n_max)
    if len(sizes) < LEAST_SIZES or n_max < LEAST_RANGE * n_min:
        return [row._replace(text=f"A fit needs {LEAST_SIZES} sizes over a {LEAST_RANGE}-fold range of n.")]

    mean, std = np.transpose([mean_and_std(by_size[n].runtime) for n in sizes])
    moments = np.array(sizes), mean, std, np.array([len(by_size[n].run) for n in sizes])
    if not grows(*moments):
        return [row._replace(text="The mean runtime does not grow significantly with n.")]
    fits = fit_laws(*moments)
    fitting = [fit for fit in fits if fit.fits]
    if not fitting and fits[0].rejected:
        return [row._replace(text="None of the candidate laws fits.")]
    if not fitting:
        return [
            row._replace(text=f"The leading term of {fits[0].law}, which fits best, does not dominate yet.")
        ]
    if fitting[0].probability < DECISIVE:
        row = row._replace(remark=" ".join([_undecided(fitting[0], fits), *remarks]))
    return [_with_fit(row, fit) for fit in fitting]


def _usable_sizes(by_size: dict[int, Sample]) -> tuple[list[int], list[str]]:
    """The sizes to fit, ascending, and a sentence for each reason to leave others out."""
    sizes, remarks = sorted(by_size), []
    # Unfinished runs leave the mean unknown, and larger sizes that finished did so by luck.
    if unfinished := [n for n in sizes if by_size[n].solved < len(by_size[n].run)]:
        sizes = [n for n in sizes if n < unfinished[0]]
        remarks.append(f"Sizes from n = {unfinished[0]} on are left out, since runs are unfinished there.")
    if any(len(by_size[n].run) < LEAST_RUNS for n in sizes):
        sizes = [n for n in sizes if len(by_size[n].run) >= LEAST_RUNS]
        remarks.append(f"Sizes with fewer than {LEAST_RUNS} runs are left out.")
    if 1 in sizes:
        sizes.remove(1)
        remarks.append("The size 1 is left out, since ln n is 0 there.")
    return sizes, remarks


def _undecided(first: LawFit, fits: list[LawFit]) -> str:
    """Name the most probable other laws, until they and the first are decisive together.

    A law whose leading term does not dominate yet is named too, since it may do so at larger sizes.
    """
    rivals, probability = [], first.probability
    for fit in fits:
        if fit is not first and probability < DECISIVE:
            rivals.append(fit.law)
            probability += fit.probability
    return f"Undecided: the runs cannot tell {first.law} from {' or '.join(rivals)}. Larger sizes would help."


def _with_fit(row: GrowthRow, fit: LawFit) -> GrowthRow:
    def spell(name: str, estimate: IntervalEstimate) -> str:
        return f"{name} = {estimate.value:.4g} ({estimate.low:.4g} to {estimate.high:.4g})"

    exponent = [spell("k", fit.exponent)] if fit.law in EXPONENTS else []
    return row._replace(
        law=fit.law,
        constant=fit.constant.value,
        constant_low=fit.constant.low,
        constant_high=fit.constant.high,
        exponent=fit.exponent.value,
        exponent_low=fit.exponent.low,
        exponent_high=fit.exponent.high,
        p_value=fit.p_value,
        probability=fit.probability,
        model=f"{fit.law} (a + b · {fit.second_term})" if fit.second_term else f"a {fit.law}",
        text=", ".join([f"a {fit.law}", *exponent, spell("a", fit.constant)]),
    )
