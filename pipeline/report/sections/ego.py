"""The report's part on EGO: the 1998 paper's table beside the measured runs, and pictures of the model."""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pipeline.analysis.cells import Sample
from pipeline.analysis.ego import TABLE_1, histories, stops
from pipeline.analysis.quantiles import QUARTILES, quantiles
from pipeline.report.blocks import Block, Figure, Finding, Section, Table
from pipeline.report.formatting import brief, censored, listed, number, percent
from pipeline.report.plots.style import add_legend_entry
from pipeline.report.sections import ego_pictures
from pipeline.report.sections.ego_pictures import EgoCell
from pipeline.report.study import Study
from pipeline.report.terms import is_true_under_noise
from rsh.theory import TooLarge
from rsh.theory.volumes import box_share

MOST_CELLS = 200
MOST_VALIDATED = 4
PAPER = "the paper"


def sections(study: Study) -> Iterator[Section]:
    """Nothing unless some runs are EGO's, which note the size of their design.

    The paper and the pictures know neither constraints nor named variables, so such runs are left out.
    """
    cells = [
        EgoCell(sample, _label(study, sample), study.names.problem(sample.cell.problem), first)
        for sample in study.samples
        if "design" in (first := histories(study.record, sample, slice(1))[0]).notes
        and not (first.G.size or first.variables or "cheap_constraints" in sample.cell.problem_tree)
    ]
    if not cells:
        return
    tabled = cells[:MOST_CELLS]
    cut = f"The tables show {MOST_CELLS} of {len(cells):,} cells." if len(cells) > MOST_CELLS else ""
    yield Section("EGO and the 1998 paper", [cut, *_runtimes(study, tabled), *_stopping(study, tabled)])
    yield Section("How EGO works", list(ego_pictures.of_the_method(study, cells)))
    by_problem: dict[str, EgoCell] = {}
    free_of_noise = (cell for cell in cells if cell.sample.measure != "noisy_value")
    for cell in sorted(free_of_noise, key=lambda cell: (not cell.sample.cell.settings, cell.design)):
        by_problem[cell.sample.cell.problem] = cell
    chosen = sorted(by_problem.values(), key=_paper_order)[:MOST_VALIDATED]
    blocks = [block for cell in chosen for block in _validation(cell)]
    yield Section("Cross-validation", sorted(blocks, key=lambda block: isinstance(block, Figure)))


def _validation(cell: EgoCell) -> list[str | Figure]:
    return ego_pictures.or_remark(f"The validation on {cell.problem}", ego_pictures.validation(cell))


def _label(study: Study, sample: Sample) -> str:
    cell = sample.cell
    varied = {
        name: label
        for name, label in cell.labels.items()
        if name in cell.settings or (name in study.ds and study.ds[name].size > 1)
    }
    return study.names.series(cell.algorithm, varied)


def _is_in_paper(cell: EgoCell) -> bool:
    """Whether the problem is one of the paper's, and no other of the same name."""
    return cell.family in TABLE_1 and cell.family == cell.sample.cell.problem


def _is_comparable(cell: EgoCell) -> bool:
    """Whether the runs had the paper's task, which has neither noise nor a target."""
    return _is_in_paper(cell) and not cell.sample.cell.settings


def _paper_order(cell: EgoCell) -> tuple[int, str]:
    """The paper's problems come first, in its order, and the others by name."""
    position = list(TABLE_1).index(cell.family) if _is_in_paper(cell) else len(TABLE_1)
    return position, cell.sample.cell.problem


def _by_problem(cells: list[EgoCell]) -> dict[str, list[EgoCell]]:
    groups: dict[str, list[EgoCell]] = {}
    for cell in sorted(cells, key=_paper_order):
        groups.setdefault(cell.sample.cell.problem, []).append(cell)
    return groups


def _median_and_quartiles(times: np.ndarray, sample: Sample) -> list[str]:
    """A time that is inf lies beyond the end of its run."""
    limits = quantiles(np.minimum(times, sample.evaluations), QUARTILES)
    low, median, high = (
        brief(time) if time < math.inf else censored(limit, sample.budget)
        for time, limit in zip(quantiles(times, QUARTILES), limits, strict=True)
    )
    return [median, f"{low} to {high}"]


def _runtimes(study: Study, cells: list[EgoCell]) -> Iterator[Block]:
    if any(_is_in_paper(cell) and not _is_comparable(cell) for cell in cells):
        yield "Runs with noise or a target are not compared with the paper's, which had neither."
    groups = _by_problem([cell for cell in cells if _is_comparable(cell)])
    if not groups:
        return
    if study.ds.attrs.get("tolerance") != 0.01:
        yield "The paper counts evaluations to a relative error of 1%. These runs have another tolerance."
        return
    yield Finding("1998 paper", _against_the_paper(groups))
    rows = []
    for problem, group in groups.items():
        paper = TABLE_1[problem]
        figures = [str(paper.design), paper.transform, str(paper.to_one_percent), "", "", ""]
        rows.append([group[0].problem, PAPER, *figures])
        for cell in group:
            runtime, runs = cell.sample.runtime, len(cell.sample.run)
            as_fast = percent(int((runtime <= paper.to_one_percent).sum()), runs)
            transform = str(cell.sample.cell.algorithm_parameters.get("transform", "paper"))
            transform = cell.first.notes.get("transform", "") if transform == "paper" else transform
            times = _median_and_quartiles(runtime, cell.sample)
            solved = f"{cell.sample.solved} of {runs}"
            rows.append([cell.problem, cell.label, str(cell.design), transform, *times, solved, as_fast])
        exact = _random_search(study, group[0])
        rows.append([group[0].problem, "random search, exact", "", "", *exact, "", ""])
    header = ["problem", "algorithm", "design", "transform", "median", "quartiles", "solved", "≤ the paper"]
    caption = (
        "Evaluations to within 1% of the optimum. Jones, Schonlau and Welch (1998, Table 1) give one "
        "figure for each problem; the last column is the share of runs that needed no more."
    )
    yield Table("ego_runtimes", caption, header, rows, "llrlrrrr", labels=2)
    caption = (
        "Each run's evaluations to 1%, with the median (black) and the paper's figure. Misses are not drawn."
    )
    draw, numbers = functools.partial(_strip_plot, study, groups), functools.partial(_strip_numbers, groups)
    yield Figure("ego_runtime_spread", caption, draw, numbers=numbers)


def _against_the_paper(groups: dict[str, list[EgoCell]]) -> str:
    """Only algorithms that ran on all of these problems are named."""
    medians: dict[str, list[float]] = defaultdict(list)
    for cell in (cell for group in groups.values() for cell in group):
        medians[cell.label].append(float(np.median(cell.sample.runtime)))
    sums = {label: sum(each) for label, each in medians.items() if len(each) == len(groups)}
    in_sum, are = (" in sum", "medians add up to") if len(groups) > 1 else ("", "median is")
    problems = listed(group[0].problem for group in groups.values())
    reported = f"{sum(TABLE_1[name].to_one_percent for name in groups)} evaluations{in_sum}"
    text = f"To come within 1% of the optimum of {problems}, Jones, Schonlau and Welch report {reported}."
    ordered = sorted(sums, key=sums.__getitem__)
    if finite := [f"{brief(sums[label])} for {label}" for label in ordered if sums[label] < math.inf]:
        text += f" Here the {are} {listed(finite, 4)}."
    if missing := [label for label in ordered if sums[label] == math.inf]:
        where = " on some problem" if len(groups) > 1 else ""
        text += f" {listed(missing, 3)} missed it in at least half of the runs{where}."
    return text


def _random_search(study: Study, cell: EgoCell) -> list[str]:
    """Median and quartiles of the geometric wait for a uniform point within 1%."""
    assert cell.box_problem is not None
    chance = None
    with contextlib.suppress(TooLarge), study.describer.distribution_allowance(cell.sample.cell, 1e9) as work:
        chance = box_share(cell.box_problem, work)
    if not chance:
        return ["–", ""]
    low, median, high = (number(math.log1p(-q) / math.log1p(-chance), 3) for q in QUARTILES)
    return [median, f"{low} to {high}"]


def _strip_plot(study: Study, groups: dict[str, list[EgoCell]], axes: Axes) -> None:
    for place, (problem, group) in enumerate(groups.items()):
        width = 0.8 / len(group)
        for i, cell in enumerate(group):
            left, runtime = place - 0.4 + i * width, cell.sample.runtime
            x = left + width * np.linspace(0.15, 0.85, len(runtime))
            colour, marker = study.style(cell.sample.cell)
            axes.plot(x, runtime, marker, ms=2.5, mew=0, alpha=0.7, color=colour)
            axes.plot([left + 0.1 * width, left + 0.9 * width], [np.median(runtime)] * 2, color="black", lw=1)
        axes.plot(
            [place - 0.45, place + 0.45], [TABLE_1[problem].to_one_percent] * 2, "--", color="grey", lw=1
        )
    styles = {cell.label: study.style(cell.sample.cell) for group in groups.values() for cell in group}
    for label, (colour, marker) in styles.items():
        add_legend_entry(axes, label, ls="none", marker=marker, color=colour)
    add_legend_entry(axes, PAPER, ls="--", color="grey", lw=1)
    axes.set_xticks(range(len(groups)), [group[0].problem for group in groups.values()])
    axes.set(yscale="log", ylabel="evaluations to 1%")
    axes.grid(False, axis="x")


def _strip_numbers(groups: dict[str, list[EgoCell]]) -> pd.DataFrame:
    tables = [
        pd.DataFrame(
            {"problem": problem, "algorithm": cell.sample.cell.algorithm, **cell.sample.cell.labels}
            | {
                "run": cell.sample.run,
                "runtime": cell.sample.runtime,
                "paper": TABLE_1[problem].to_one_percent,
            }
        )
        for problem, group in groups.items()
        for cell in group
    ]
    return pd.concat(tables, ignore_index=True)


def _stopping(study: Study, cells: list[EgoCell]) -> Iterator[str | Table]:
    if study.ds.attrs.get("until") != "budget":
        yield "To see when the paper's rule would have stopped these runs, repeat them with until=budget."
        return
    rows = []
    for problem, group in _by_problem([cell for cell in cells if cell.criterion == "ei"]).items():
        lines = []
        if any(map(_is_comparable, group)):
            paper = TABLE_1[problem]
            lines.append([PAPER, "", str(paper.stops_at), "", _percentage(paper.error_then), "", ""])
        for cell in group:
            times, errors = stops(histories(study.record, cell.sample))
            held, errors = f"{(times < math.inf).sum()} of {len(times)}", errors[~np.isnan(errors)]
            spell = _percentage if cell.sample.optimum else functools.partial(number, digits=2)
            then = ["–"] * 3
            if len(errors):
                then = [
                    spell(np.median(errors)),
                    spell(errors.max()),
                    percent((errors <= 0.01).sum(), len(errors)),
                ]
            lines.append([cell.label, held, *_median_and_quartiles(times, cell.sample), *then])
        rows += [[group[0].problem, *line] for line in lines]
    header = ["problem", "algorithm", "held in", "median", "quartiles", "error then", "worst", "within 1%"]
    caption = (
        "The paper's stopping rule: the largest expected improvement is below 1% of the best value. "
        "The evaluations after which it first held, and in those runs the error then (median and worst). "
        "With safeguards, as in ego, it must hold twice in a row, and only counts from the size of the "
        "paper's design on."
    )
    if any(is_true_under_noise(cell.sample) for cell in cells):
        caption += " Under noise the error is that of the best true value."
    yield Table("ego_stopping", caption, header, rows, "llrrrrrr", labels=2)


def _percentage(error: float) -> str:
    return f"{brief(float(f'{100 * error:.2g}'))}%"
