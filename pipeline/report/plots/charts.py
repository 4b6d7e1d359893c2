"""From the keys of a figure to the figure. The report's own, the user's and `pipeline.plot` all come here."""

import pkgutil
import re
from collections.abc import Mapping
from typing import Any

from pipeline.config.figure_spec import FigureSpec, as_yaml
from pipeline.errors import BadInput
from pipeline.experiment.figure_check import checked
from pipeline.report.blocks import Figure
from pipeline.report.plots.chart import Chart
from pipeline.report.plots.layout import CannotDraw
from pipeline.report.study import Study

_CLASSES = {
    "line": "lines:LineChart",
    "box": "boxes:BoxChart",
    "heatmap": "heat_map:HeatMap",
    "formulas": "formulas:FormulasChart",
    "distribution": "distribution:DistributionChart",
    "fixed_budget": "progress:FixedBudgetChart",
    "fixed_target": "progress:FixedTargetChart",
    "ecdf": "progress:EcdfChart",
    "course": "observed:CourseChart",
    "over_fitness": "observed:OverFitnessChart",
    "drift": "observed:DriftChart",
    "population": "fronts:PopulationChart",
}
"""By name, since most reports need few of them, and some are slow to import."""


def chart_for(study: Study, spec: FigureSpec) -> Chart:
    chart: Chart = pkgutil.resolve_name(f"{__package__}.{_CLASSES[spec.kind]}")(study, spec)
    return chart


def chart_of(study: Study, keys: Mapping[str, Any]) -> Chart:
    """Raises `CannotDraw` if the keys do not suit the study, so that a report loses only this figure."""
    try:
        spec = checked(keys, study.vocabulary)
    except BadInput as error:
        raise CannotDraw(str(error)) from None
    return chart_for(study, spec)


def figure_of(study: Study, name: str, **keys: Any) -> Figure:
    """One of the report's own figures, with the YAML that makes it. Keys that are None are left out."""
    keys = {key: value for key, value in keys.items() if value is not None}
    return with_yaml(chart_of(study, keys), name, keys)


def with_yaml(chart: Chart, name: str, keys: Mapping[str, Any]) -> Figure:
    """`keys` are those that `chart` was made of."""
    users_name = "_".join(["my", *re.findall(r"[a-z0-9]+", name.lower())])[:80]
    return chart.figure(name, yaml=as_yaml(users_name, keys))
