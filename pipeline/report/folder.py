"""Write the report of a result folder."""

import contextlib
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd
import xarray as xr

from pipeline.analysis.best_rate import best_rates_dataset
from pipeline.analysis.bounds import Remark
from pipeline.analysis.compare import comparisons_dataset
from pipeline.analysis.growth import growth_dataset
from pipeline.analysis.rows import variables
from pipeline.analysis.summary import summary_dataset
from pipeline.experiment.figure_check import REPORTS_TABLES
from pipeline.report.answer.findings import take_findings
from pipeline.report.blocks import Figure, Finding, Section, Table
from pipeline.report.figure_numbers import table_of_numbers
from pipeline.report.render import figures, latex
from pipeline.report.render.csv_files import csv, frame_csv
from pipeline.report.render.page import page
from pipeline.report.render.terminal import terminal
from pipeline.report.sections.outline import outline
from pipeline.report.study import Study
from pipeline.store import report_files
from pipeline.store.files import write_file


def write_report(folder: Path, ds: xr.Dataset) -> str:
    """Write the page, the CSV files, the figures and the tables. Returns a short text for the terminal."""
    study = Study(folder, ds)
    with contextlib.closing(study.describer):
        return terminal(study, _write_files(study, folder))


def _write_files(study: Study, folder: Path) -> list[Finding]:
    summary = summary_dataset(study.requested, list(study.summary.values()))
    write_file(folder / "summary.csv", csv(summary.reset_coords("engine")))
    leading_columns = "bound", "kind", "value", "mean", "ratio", "verdict"
    write_file(folder / "bounds.csv", csv(study.bounds.rows_dataset(), *leading_columns))

    report = outline(study)
    pictures, numbers = _draw_figures(study, report)
    findings = take_findings(study, report)
    report.remove_empty()
    names = _file_names(report)
    files: dict[str, str | bytes] = dict(_further_csv_files(study))
    for key, picture in pictures.items():
        files[f"figures/{names[key]}.pdf"] = picture.pdf
        files[f"figures/{names[key]}.png"] = picture.png
    tables = {}
    for block in report.walk():
        if isinstance(block, Table):
            tables[names[id(block)]] = block
        elif isinstance(block, Figure) and id(block) in numbers:
            files[f"tables/{names[id(block)]}.csv"] = frame_csv(numbers[id(block)])
            tables[names[id(block)]] = table_of_numbers(study, block, numbers[id(block)])
    if tables:
        files |= {f"tables/{name}.tex": latex.latex(table, name) for name, table in tables.items()}
        files["tables/all.tex"] = latex.document(list(tables))
    _replace_files(folder, files)
    write_file(folder / "report.html", page(report, findings, names, pictures, files))
    return findings


def _draw_figures(
    study: Study, report: Section
) -> tuple[dict[int, figures.Picture], dict[int, pd.DataFrame]]:
    """Each figure's picture and numbers, by its `id`. One that cannot be drawn is taken out of the report."""
    all_figures = [block for block in report.walk() if isinstance(block, Figure)]
    pictures, numbers = {}, {}
    with figures.styled():
        for figure in all_figures:
            with study.guard(f"The figure '{figure.name}'"):
                if figure.numbers:
                    numbers[id(figure)] = figure.numbers()
                pictures[id(figure)] = figures.render(figure)
    report.remove(figure for figure in all_figures if id(figure) not in pictures)
    return pictures, numbers


def _further_csv_files(study: Study) -> Iterator[tuple[str, str]]:
    errors_of_no_cell = [Remark(0, "the report", text) for text in dict.fromkeys(study.errors)]
    remarks = errors_of_no_cell + study.bounds.errors + study.comparison_errors + study.bounds.remarks
    tables = {
        "growth": growth_dataset(study.growth),
        "best_rate": best_rates_dataset(study.best_rates),
        "comparisons": comparisons_dataset(study.pairs, study.comparisons),
        "remarks": xr.Dataset(variables("row", Remark, remarks)),
    }
    for name, table in tables.items():
        if table.sizes.get("row"):
            yield f"tables/{name}.csv", csv(table)


def _file_names(report: Section) -> dict[int, str]:
    """A harmless, distinct file name or anchor for each figure, table and section, by its `id`.

    A figure's numbers lie among the tables, so figures and tables share their names. The user's come first.
    """
    all_figures = [block for block in report.walk() if isinstance(block, Figure)]
    names = {id(figure): figure.name for figure in all_figures if figure.is_users}
    taken = {"all", *(name.lower() for name in names.values())}
    for figure in (figure for figure in all_figures if not figure.is_users):
        names[id(figure)] = _unused(_slug(figure.name), taken, also_avoid=REPORTS_TABLES)
    of_figures, anchors = set(taken), set[str]()
    for block in report.walk():
        if isinstance(block, Table):
            stem = _slug(block.name)
            names[id(block)] = _unused(f"{stem}-table" if stem in of_figures else stem, taken)
        elif isinstance(block, Section):
            names[id(block)] = _unused(_slug(block.title), anchors)
    return names


def _slug(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9_]+", title.lower()))[-80:].strip("-") or "untitled"


def _unused(stem: str, taken: set[str], also_avoid: Collection[str] = ()) -> str:
    """The stem, with a number if need be. It is added to `taken`."""
    candidates = itertools.chain([stem], (f"{stem}-{copy}" for copy in itertools.count(2)))
    name = next(each for each in candidates if each not in taken and each not in also_avoid)
    taken.add(name)
    return name


def _replace_files(folder: Path, files: dict[str, str | bytes]) -> None:
    inventory, old = folder / report_files.INVENTORY, report_files.listed(folder)
    # Old and new files are listed meanwhile, so that a report that is killed leaves none behind for good.
    write_file(inventory, "\n".join(sorted(old | set(files))))
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_file(folder / name, content)
    for name in old - set(files):
        (folder / name).unlink(missing_ok=True)
    write_file(inventory, "\n".join(sorted(files)))
