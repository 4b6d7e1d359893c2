"""Pictures of the kriging model, refitted to the stored points of real runs.

Only built-in problems are ever evaluated here: a user's may be costly, crash or hang.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from scipy.interpolate import RBFInterpolator
from scipy.special import ndtri

import rsh
from pipeline.analysis.cells import Sample
from pipeline.analysis.described import built_in_problem
from pipeline.analysis.ego import History, histories
from pipeline.analysis.guard import guard
from pipeline.report.blocks import Figure
from pipeline.report.formatting import number
from pipeline.report.study import Study
from pipeline.report.styles import PALETTE
from pipeline.report.terms import is_true_under_noise
from rsh.description import ProblemDescription
from rsh.identify import BOX_FAMILIES, build_box_problem
from rsh.surrogate.options import paper_size

BLUE, RED, GREEN = PALETTE[:3]
STEPS = 10
"""The greedy rule and expected improvement are compared over so many steps."""
MOST_POINTS = 200
_SCALES = {
    "none": "y",
    "log": "ln y",
    "neglog": "−ln(−y)",
    "inverse": "−1/y",
    "fitted": "y on the fitted scale",
}
_POINTS: dict[str, Any] = {"ls": "none", "marker": "o", "color": "black", "zorder": 5, "clip_on": False}


class EgoCell(NamedTuple):
    """A cell of EGO runs, with its first run."""

    sample: Sample
    label: str
    problem: str
    """What the report calls its problem."""
    first: History

    @property
    def design(self) -> int:
        return int(self.first.notes["design"])

    def first_points(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Of the first run, each point once however often it was sampled, with its true value."""
        samples = self.sample.cell.run_settings.samples
        return self.first.X[::samples][:most], self.first.y[::samples][:most]

    @property
    def source(self) -> str:
        """Where `first_points` come from."""
        values = " (with true values)" if is_true_under_noise(self.sample) else ""
        return f"run {self.first.run} of {self.label}{values}"

    @property
    def criterion(self) -> str:
        return self.sample.cell.algorithm_tree.get("criterion", "ei")

    @property
    def greedy(self) -> bool:
        """Whether each step simply evaluates the predictor's minimum."""
        tree = self.sample.cell.algorithm_tree
        return self.criterion == "greedy" and tree.get("batch", 1) == 1 and not tree.get("trust_region")

    @property
    def held(self) -> str:
        return f"{self.problem}, {self.source}"

    @property
    def box_problem(self) -> ProblemDescription | None:
        """None unless the problem is a built-in one on a box."""
        problem = built_in_problem(self.sample.cell)
        return problem if problem and problem.family in BOX_FAMILIES else None

    @property
    def family(self) -> str:
        return self.box_problem.family if self.box_problem else ""

    def objective(self) -> tuple[Callable[[np.ndarray], float], np.ndarray]:
        """The function and the bounds of `box_problem`."""
        assert self.box_problem is not None
        problem = build_box_problem(self.box_problem)
        return problem.state, np.column_stack([problem.space.lower, problem.space.upper])


def of_the_method(study: Study, cells: list[EgoCell]) -> Iterator[str | Figure]:
    drawable = [
        cell for cell in cells if cell.box_problem and cell.design <= len(cell.first_points(MOST_POINTS)[1])
    ]
    drawable.sort(key=lambda cell: bool(cell.sample.cell.settings))
    one_variable = [cell for cell in drawable if cell.sample.cell.n == 1]
    one_variable.sort(key=lambda cell: (cell.greedy, cell.design))
    if one_variable and one_variable[0].design > 2:
        yield from or_remark("The picture of one step", _one_step(one_variable[0]))
    # The rival of the greedy run is made here, without noise, so the run must have had none either.
    if greedy := [cell for cell in one_variable if cell.greedy and not cell.sample.cell.settings]:
        yield from or_remark("The picture of the greedy rule", _greedy_against_ei(study, greedy[0]))
    branin = [cell for cell in drawable if cell.family == "branin" and cell.design >= 6]
    if branin:
        nearest_to_paper = min(branin, key=lambda cell: abs(cell.design - paper_size(2)))
        yield from or_remark("The picture of the surfaces", _surfaces(nearest_to_paper))


def or_remark(what: str, blocks: Iterator[Any]) -> list[Any]:
    """The blocks, or a remark in their place if making them raises."""
    errors: list[str] = []
    made = []
    with guard(what, errors):
        made = list(blocks)
    return made + errors


def _one_step(cell: EgoCell) -> Iterator[Figure]:
    f, bounds = cell.objective()
    (X, y), grid = cell.first_points(cell.design), _along(bounds[0], 500)
    model = rsh.Kriging(p=2).fit(X, y)
    (mean, std), gain = model.predict(grid), model.expected_improvement(grid)

    def predictor(axes: Axes) -> None:
        _curve(axes, f, grid)
        axes.plot(grid, mean, color=BLUE, label="predictor")
        axes.fill_between(grid, mean - 2 * std, mean + 2 * std, color=BLUE, alpha=0.15, lw=0, label="± 2 s")
        axes.plot(X, y, label="design", **_POINTS)

    def error(axes: Axes) -> None:
        axes.plot(grid, std, color=BLUE)
        axes.plot(X, np.zeros(len(X)), **_POINTS)
        axes.set(xlabel="x", ylabel="standard error s")

    def improvement(axes: Axes) -> None:
        axes.plot(grid, gain, color=GREEN)
        axes.plot(grid[gain.argmax()], gain.max(), "v", color=GREEN, ms=7, label="largest EI")
        axes.axvline(grid[mean.argmin()], color=RED, ls="--", lw=1, label="minimum of the predictor")
        axes.set(xlabel="x", ylabel="expected improvement")

    def figure(name: str, caption: str, draw: Callable[[Axes], None], **curves: Any) -> Figure:
        return Figure(f"ego_{name}", caption, draw, numbers=_numbers(x=grid, **curves), held=cell.held)

    caption = f"Kriging with p = 2 on the design of {cell.source} on {cell.problem}."
    objective = [f(x) for x in grid[:, None]]
    yield figure("predictor", caption, predictor, objective=objective, predictor=mean, standard_error=std)
    caption = "Its standard error is 0 at the design and grows in between."
    yield figure("standard_error", caption, error, standard_error=std)
    caption = "EI weighs a low predictor against a large error."
    yield figure("expected_improvement", caption, improvement, expected_improvement=gain)


def _numbers(**columns: Any) -> Callable[[], pd.DataFrame]:
    return functools.partial(pd.DataFrame, columns)


def _along(pair: np.ndarray, size: int) -> np.ndarray:
    return np.linspace(pair[0], pair[1], size)


def _curve(axes: Axes, f: Callable[[np.ndarray], float], grid: np.ndarray) -> None:
    axes.plot(grid, [f(x) for x in grid[:, None]], color="grey", lw=1, label="objective")
    axes.set(xlabel="x", ylabel="f(x)")


def _greedy_against_ei(study: Study, cell: EgoCell) -> Iterator[str | Figure]:
    sample, (f, bounds), end = cell.sample, cell.objective(), cell.design + STEPS
    slow = np.flatnonzero((sample.runtime > end) & (sample.evaluations >= end))
    run = histories(study.record, sample, slice(slow[0], slow[0] + 1))[0] if len(slow) else cell.first
    tree = sample.cell.algorithm_tree
    options: dict[str, Any] = {name: tree[name] for name in ("kernel", "p", "safeguards") if name in tree}
    design = run.X[: cell.design], run.y[: cell.design]
    options |= {"design": cell.design, "transform": run.notes["transform"], "noisy": False}
    ei = rsh.minimize(f, bounds, end, seed=0, history=design, progress=False, **options)

    def steps(X: np.ndarray, y: np.ndarray, colour: str, axes: Axes) -> None:
        _curve(axes, f, _along(bounds[0], 500))
        axes.plot(*design, label="design", **_POINTS)
        later = slice(cell.design, end)
        axes.plot(
            X[later], y[later], "o", ms=7, mfc="none", color=colour, label=f"next {len(y[later])} points"
        )

    def figure(name: str, caption: str, X: np.ndarray, y: np.ndarray, colour: str) -> Figure:
        numbers = _numbers(evaluation=np.arange(len(y[:end])) + 1, x=X[:end, 0], y=y[:end])
        draw = functools.partial(steps, X, y, colour)
        return Figure(name, caption, draw, numbers=numbers, held=f"{cell.problem}, run {run.run}")

    yield (
        f"The greedy rule evaluates the predictor's minimum. After {STEPS} such steps on "
        f"{cell.problem}, {len(slow)} of the {len(sample.run)} runs of {cell.label} were unsolved."
    )
    which = f"Run {run.run}, the first of those" if len(slow) else f"Run {run.run}"
    caption = f"{which}: its best value is then {number(run.y[:end].min())}."
    yield figure("ego_greedy", caption, run.X, run.y, RED)
    caption = f"Expected improvement, from the same design and with the same model, reaches {number(ei.fun)}."
    yield figure("ego_not_greedy", caption, ei.X, ei.y, GREEN)


def _surfaces(cell: EgoCell) -> Iterator[str | Figure]:
    f, bounds = cell.objective()
    X, y = cell.first_points(cell.design)
    a, b = np.meshgrid(*(_along(pair, 80) for pair in bounds))
    grid = np.column_stack([a.ravel(), b.ravel()])

    def monomials(X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(X)), X, X**2, X.prod(axis=1)])

    truth = np.array([f(x) for x in grid])
    fits = {
        "kriging": ("Kriging", rsh.Kriging(p=2).fit(X, y).predict(grid).mean),
        "quadratic": ("A quadratic", monomials(grid) @ np.linalg.lstsq(monomials(X), y)[0]),
        "spline": ("A thin-plate spline", RBFInterpolator(X, y, kernel="thin_plate_spline")(grid)),
    }

    def contours(values: np.ndarray, axes: Axes) -> Any:
        levels = [0, 2, 5, 10, 20, 40, 70, 110, 160, 220, 310]
        colours = colormaps["viridis"](np.linspace(0, 1, len(levels) + 1))
        bands = axes.contourf(a, b, values.reshape(a.shape), levels, extend="both", colors=colours)
        bands.set_label("f(x)")
        axes.plot(*X.T, mec="white", mew=0.6, **_POINTS)
        axes.set(xlabel="x₁", ylabel="x₂")
        return bands

    def figure(name: str, caption: str, values: np.ndarray) -> Figure:
        draw = functools.partial(contours, values)
        numbers = _numbers(x1=a.ravel(), x2=b.ravel(), value=values)
        return Figure(f"ego_surface_{name}", caption, draw, numbers=numbers, held=cell.held)

    yield f"Three surfaces fitted to the {len(y)} design points of {cell.source}."
    yield figure("true", "The Branin function itself.", truth)
    for name, (title, values) in fits.items():
        caption = f"{title}: root mean square error {number(np.sqrt(np.mean((values - truth) ** 2)), 3)}."
        yield figure(name, caption, values)


def validation(cell: EgoCell) -> Iterator[str | Figure]:
    """The paper's three plots, on a run's design, or on as many first points as the paper's has."""
    sample, run = cell.sample, cell.first
    size = min(max(cell.design, paper_size(sample.cell.n)), MOST_POINTS)
    X, y = cell.first_points(size)
    X, y = X[np.isfinite(y)], -sample.sign * y[np.isfinite(y)]
    if len(np.unique(y)) < 3:
        return
    options = {name: value for name, value in sample.cell.algorithm_tree.items() if name in ("kernel", "p")}
    transform = run.notes["transform"]
    try:
        model = rsh.Kriging(transform=transform, **options).fit(X, y)
    except ValueError as error:  # The run may have ended before its transform was tried on the values.
        yield f"{cell.problem}: {error}."
        return
    check, scale = model.cross_validate(), _SCALES[model.transform]
    quantiles = ndtri((np.arange(len(check.actual)) + 0.5) / len(check.actual))

    def scatter(x: np.ndarray, y: np.ndarray, labels: tuple[str, str], diagonal: bool, axes: Axes) -> None:
        axes.plot(x, y, "o", ms=3, color=BLUE)
        if diagonal:
            axes.axline((x.mean(), x.mean()), slope=1, color="grey", lw=0.8)
        for limit in () if diagonal else (-3, 3):
            axes.axhline(limit, color="grey", ls="--", lw=0.8)
        axes.set(xlabel=labels[0], ylabel=labels[1])

    negated = ", with y the negated value" if sample.maximize else ""
    yield (
        f"{cell.problem}: each of the first {len(y)} points of {cell.source}, "
        f"predicted from the others{negated}. "
        f"The largest standardised residual is {number(abs(check.residuals).max(), 3)}, "
        f"so the model {'passes' if check.valid else 'fails'} the paper's check of ±3."
    )
    residual, predicted = "standardised residual", f"predicted {scale}"
    plots: dict[str, tuple[Any, ...]] = {
        "actual": ("Actual against predicted", check.predicted, check.actual, (predicted, scale), True),
        "residuals": (
            "Residual against predicted",
            check.predicted,
            check.residuals,
            (predicted, residual),
            False,
        ),
        "qq": ("Normal Q-Q plot", quantiles, np.sort(check.residuals), ("normal quantile", residual), True),
    }
    for name, (title, across, up, *arguments) in plots.items():
        yield Figure(
            f"ego_validation_{sample.cell.problem}_{name}",
            f"{title}, {cell.problem}.",
            functools.partial(scatter, across, up, *arguments),
            numbers=_numbers(x=across, y=up),
            held=cell.held,
        )
