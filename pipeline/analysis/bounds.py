"""Measured runtime beside every result that holds for a cell, with a verdict."""

import contextlib
import math
from typing import NamedTuple

import numpy as np
import xarray as xr

from pipeline.analysis.cells import Sample, samples
from pipeline.analysis.described import Describer
from pipeline.analysis.guard import guard
from pipeline.analysis.rows import as_dataset, variables
from pipeline.analysis.summary import mean_interval
from pipeline.analysis.tails import TailRow, tail_row
from pipeline.analysis.theory_budget import BOUNDS_OPERATIONS, allowances
from pipeline.analysis.verdicts import LEVEL, Evidence, chernoff, refutes, verdicts, weigh
from pipeline.config import formula
from pipeline.config.parameter import is_number
from pipeline.experiment.cell import Cell
from pipeline.store import attributes
from rsh.theory import TooLarge, WorkLimit, theory_of
from rsh.theory.engine import Theory
from rsh.theory.law import Law
from rsh.theory.result import Result

CONJECTURE = "conjecture"
EVALUATIONS, GENERATIONS = "evaluations", "generations"
TAIL_VIOLATED = "The runs violate Witt's tail bound: too many of them take too long."
RARE_LONG_RUNS = (
    "The exact expectation lies far above the interval of the mean, because of rare long runs that this "
    "sample lacks. The measured mean understates the expected runtime."
)


class BoundRow(NamedTuple):
    """One cell beside one theoretical result or conjecture."""

    cell: int
    bound: str
    """A short name, the same at every n."""
    kind: str
    value: float
    mean: float
    at_least: bool
    """Some runs are unfinished, so that `mean` and `ratio` are lower estimates and `ratio_high` is inf."""
    ratio: float
    ratio_low: float
    ratio_high: float
    runs: int
    solved: int
    ert: float
    p_value: float
    test: str
    formula: str
    latex: str
    """For math mode; empty for a conjecture, whose name and formula are the user's text."""
    conditions: str
    citation: str
    p_adjusted: float = math.nan
    verdict: str = ""
    unit: str = EVALUATIONS
    """What `value`, `mean` and `ert` count. Only a conjecture can be in generations."""

    @property
    def conjectured(self) -> bool:
        return self.citation == CONJECTURE

    @property
    def proven_exact(self) -> bool:
        return self.kind == "exact" and not self.conjectured

    @property
    def key(self) -> tuple[str, str, str]:
        """Equal for one result at all sizes and rates."""
        return self.bound, self.kind, self.citation


class Remark(NamedTuple):
    cell: int
    about: str
    """The cell in words."""
    remark: str


class BoundsTable(NamedTuple):
    cells: dict[int, Cell]
    rows: list[BoundRow]
    remarks: list[Remark]
    errors: list[Remark]
    """What had to be left out, since its computation raised an exception."""
    tails: list[TailRow]

    def rows_dataset(self) -> xr.Dataset:
        cells = [self.cells[row.cell] for row in self.rows]
        return as_dataset(
            BoundRow, self.rows, cells, reserved=("note", "remark_cell", "remark_about", "remark")
        )


def bounds(ds: xr.Dataset, work: float = BOUNDS_OPERATIONS) -> xr.Dataset:
    """The fields of `BoundRow` along `row`, and `remark`, `remark_cell` and `remark_about` along `note`.

    The verdicts are corrected over all rows. `work` limits the operations for chains and fitness levels.
    """
    with contextlib.closing(Describer(ds)) as describer:
        table = bounds_table(describer, samples(ds), work)
    remarks = xr.Dataset(variables("note", Remark, table.errors + table.remarks))
    return table.rows_dataset().assign(remarks.rename(cell="remark_cell", about="remark_about"))


def bounds_table(
    describer: Describer, cell_samples: list[Sample], work: float = BOUNDS_OPERATIONS
) -> BoundsTable:
    """The same as plain rows, for these samples of the describer's dataset."""
    cell_samples = [sample for sample in cell_samples if len(sample.run)]
    conjectures = attributes.conjectures(describer.ds)
    tested = {
        sample.id: _test_cell(sample, describer, conjectures, allowance)
        for sample, allowance in allowances(cell_samples, work)
    }
    table = BoundsTable({sample.id: sample.cell for sample in cell_samples}, [], [], [], [])
    rows, evidence = [], []
    for id, cell in table.cells.items():
        rows += tested[id].rows
        evidence += tested[id].evidence
        table.remarks.extend(Remark(id, str(cell), text) for text in dict.fromkeys(tested[id].remarks))
        table.errors.extend(Remark(id, str(cell), text) for text in tested[id].errors)
        table.tails.extend(tested[id].tails)
    for tail in table.tails:
        if refutes_tail(tail, table):
            table.remarks.insert(0, Remark(tail.cell, str(table.cells[tail.cell]), TAIL_VIOLATED))
    for row, verdict in zip(rows, verdicts(evidence, list(map(_is_decisive, rows))), strict=True):
        table.rows.append(row._replace(**verdict._asdict()))
    return table


def refutes_tail(tail: TailRow, table: BoundsTable) -> bool:
    """With Bonferroni's correction over the table's cells."""
    return tail.p_value * len(table.tails) <= LEVEL


def _is_decisive(row: BoundRow) -> bool:
    """Unfinished runs would only have raised the mean, which cannot harm a lower bound that it exceeds."""
    return not row.at_least or (row.kind == "lower" and row.mean >= row.value)


class _TestedCell(NamedTuple):
    """A cell's rows with the evidence against each. Their verdicts depend on the other cells too."""

    rows: list[BoundRow]
    evidence: list[Evidence]
    remarks: list[str]
    errors: list[str]
    tails: list[TailRow]


def _test_cell(
    sample: Sample, describer: Describer, conjectures: dict[str, dict], work: WorkLimit
) -> _TestedCell:
    errors: list[str] = []
    theory = Theory([], [])
    with guard("Theory", errors):
        theory = _theory(sample, describer, work)
    results = {EVALUATIONS: theory.results, GENERATIONS: []}
    for name, entry in conjectures.items():
        with guard(f"Conjecture '{name}'", errors):
            results[entry.get("unit", EVALUATIONS)] += _conjectured(sample.cell, name, entry, theory.remarks)
    tested = _TestedCell([], [], theory.remarks, errors, [])
    with guard("The comparison with formulas", errors):
        _test_results(sample, results[EVALUATIONS], theory.law, EVALUATIONS, tested)
        if theory.tail:
            tested.tails.append(tail_row(sample.id, sample.spent, theory.tail))
        if results[GENERATIONS]:
            _test_in_generations(sample, results[GENERATIONS], theory.law, work, tested)
    return tested


def _theory(sample: Sample, describer: Describer, work: WorkLimit) -> Theory:
    described = describer.describe_sample(sample)
    if isinstance(described, str):
        return Theory([], [described] if described else [])
    return theory_of(*described, work)


def _conjectured(cell: Cell, name: str, entry: dict, remarks: list[str]) -> list[Result]:
    """The conjecture as a result, if it is about this cell and has a value there."""
    scope = {group: entry[group] for group in ("algorithm", "problem") if group in entry}
    if any(getattr(cell, group) != wanted for group, wanted in scope.items()):
        return []
    numeric_labels = {axis: float(label) for axis, label in cell.labels.items() if is_number(label)}
    text = str(entry["formula"])
    try:
        value = formula.parse(text)(numeric_labels | cell.parameters)
    except KeyError as error:
        remarks.append(f"Conjecture '{name}' is left out: the cell has no setting {error}.")
    except formula.Undefined as error:
        remarks.append(f"Conjecture '{name}' is left out: {error}.")
    else:
        where = " on ".join(scope.values())
        return [Result(name, entry["kind"], text, "", where, CONJECTURE, float(value))]
    return []


def _test_in_generations(
    sample: Sample, results: list[Result], law: Law | None, work: WorkLimit, tested: _TestedCell
) -> None:
    if (generations := sample.in_generations()) is None:
        reason = (
            "the algorithm marks no generations, runs were stored without them, or they went on after their "
            "success (until=budget)"
        )
        tested.remarks.extend(f"Conjecture '{result.name}' is left out: {reason}." for result in results)
        return
    try:
        law = law.in_generations(work) if law else None
    except TooLarge:
        law = None  # The tests that need no law remain.
    _test_results(generations, results, law, GENERATIONS, tested)


def _test_results(
    sample: Sample, results: list[Result], law: Law | None, unit: str, tested: _TestedCell
) -> None:
    if not results:
        return
    # Laws, tests and intervals are for times of at least 1, so they count the initial generation too.
    initial = int(unit == GENERATIONS)
    times, runs, solved, ert = sample.spent + initial, len(sample.run), sample.solved, sample.ert
    finished = solved == runs
    mean, low, high = (float(each) - initial for each in mean_interval(times))
    if not finished:
        high = math.inf
    for result in results:
        with guard(f"The test of '{result.name}'", tested.errors):
            if result.citation == CONJECTURE and law and refutes(law, result.kind, result.value + initial):
                evidence = Evidence.rigorous(0.0, "exact value")
                exact = f", {law.mean - initial:.7g} generations" if initial else ""
                tested.remarks.append(f"Conjecture '{result.name}' contradicts the exact expectation{exact}.")
            else:
                evidence = weigh(times, finished, result.kind, result.value + initial, law)
            divisor = float(result.value) if 0 < result.value < math.inf else math.nan
            row = BoundRow(
                cell=sample.id,
                bound=result.name,
                kind=result.kind,
                value=float(result.value),
                mean=mean,
                at_least=not finished,
                ratio=mean / divisor,
                ratio_low=low / divisor,
                ratio_high=high / divisor,
                runs=runs,
                solved=solved,
                ert=ert,
                p_value=evidence.p_value,
                test=evidence.test,
                formula=result.formula,
                latex=result.latex,
                conditions=result.conditions,
                citation=result.citation,
                unit=unit,
            )
            tested.rows.append(row)
            tested.evidence.append(evidence)
    if law and _lacks_long_runs(times, mean + initial, high + initial, law):
        tested.remarks.append(RARE_LONG_RUNS)


def _lacks_long_runs(times: np.ndarray, mean: float, high: float, law: Law) -> bool:
    """Whether the exact mean is far above the interval that ends at `high`, and its long tail explains it."""
    if not law.mean * (1 - 1e-9) > mean + 2 * (high - mean):
        return False
    sample_std = float(np.std(times / mean, ddof=1)) * mean
    return law.std > 2 * sample_std and chernoff(law, mean, len(times)) > LEVEL
