"""A figure's numbers as a table for readers: with display names, rounded, and with limits marked as such."""

import itertools
import math
from typing import Any

import pandas as pd

from pipeline.config.entries import GROUPS
from pipeline.messages import count
from pipeline.report.blocks import Figure, Table
from pipeline.report.formatting import brief, evenly_spaced, number, percent
from pipeline.report.study import Study

MOST_ROWS, MOST_ROWS_UNASKED = 600, 60
"""For a figure of the user's, and for one of the report's own."""
_LIMITS = {"at_least": "≥", "at_most": "≤"}


def table_of_numbers(study: Study, figure: Figure, numbers: pd.DataFrame) -> Table:
    chosen = evenly_spaced(range(len(numbers)), MOST_ROWS if figure.is_users else MOST_ROWS_UNASKED)
    shown = numbers.iloc[chosen]
    columns = {str(name): _column(study, str(name), values) for name, values in shown.items()}
    caption = figure.caption
    for name in columns.keys() & _LIMITS if "value" in columns else ():
        limits = zip(shown[name], columns.pop(name), columns["value"], strict=True)
        columns["value"] = [
            value if math.isnan(x) else f"{_LIMITS[name]} {text}" for x, text, value in limits
        ]
    if len(shown) < len(numbers):
        caption += f" Shown are {len(shown):,} of {count(len(numbers), 'row')}; the CSV file has all."
    is_text = {name: not pd.api.types.is_numeric_dtype(shown[name]) for name in columns}
    return Table(
        figure.name,
        caption,
        [_header(study, name) if is_text[name] else name.replace("_", " ") for name in columns],
        list(zip(*columns.values(), strict=True)),
        "".join(
            "l" if is_text[name] and _key(name) not in study.vocabulary.settings else "r" for name in columns
        ),
        labels=len(list(itertools.takewhile(is_text.get, columns))) or 1,
    )


def _key(column: str) -> str:
    return column.removesuffix("_setting")


def _header(study: Study, column: str) -> str:
    key = _key(column)
    return study.names.setting(key) if key.isidentifier() else study.names.formula(key)


def _column(study: Study, name: str, values: Any) -> list[str]:
    if not pd.api.types.is_numeric_dtype(values):
        is_label = name in GROUPS or _key(name) in study.vocabulary.settings
        return [
            study.names.of(_key(name), text) if is_label else text for text in values.fillna("").astype(str)
        ]
    if name == "success_rate":
        return [percent(value, 1) for value in values]
    are_whole = (values.dropna() % 1 == 0).all() and (values.abs().max() < 1e6)
    return list(map(brief if are_whole else number, values.astype(float)))
