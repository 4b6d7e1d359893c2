"""What "solved" and "best" mean on a problem, in the words of sentences, captions and axes."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from pipeline.analysis.cells import Sample
from pipeline.report.formatting import capitalized, listed
from pipeline.report.names import DisplayNames
from pipeline.report.points import Point


def is_true_under_noise(sample: Sample) -> bool:
    """Whether the algorithm saw noisy values, while the results are about true ones."""
    tree = sample.cell.problem_tree
    # In folders of format 1, which have no `run_optimum`, the key `noisy` is the user's own.
    has_own_noise = tree.get("noisy") is True and np.isfinite(sample.run_optimum).any()
    is_noisy = "noise" in sample.cell.settings or "true_objective" in tree or has_own_noise
    return bool(is_noisy) and sample.measure != "noisy_value"


def best_name(sample: Sample) -> str:
    """What curves and tables show of a run's progress."""
    if sample.measure == "covered":
        return "vectors missing" if sample.relative else "vectors covered"
    if sample.is_about_front:
        return "noisy hypervolume" if sample.measure == "noisy_value" else "hypervolume"
    if sample.relative:
        return "distance to the optimum"
    if sample.measure == "noisy_value":
        return "best noisy value"
    return "best true value" if is_true_under_noise(sample) else "best value"


def as_sentences(clauses: Iterable[str]) -> str:
    """Each with a leading space."""
    return "".join(f" {capitalized(clause)}." for clause in clauses)


class Terms:
    """For all cells of one problem."""

    def __init__(self, points: list[Point], tolerance: float | None, names: DisplayNames) -> None:
        """`tolerance` is that of the dataset."""
        self._names, self.samples = names, [point.sample for point in points]
        self.tolerance = tolerance if any(point.has_tolerance for point in points) else None
        """The error up to which a run counts as solved, or None where it has to reach the optimum."""
        self.has_front = any(sample.is_about_front for sample in self.samples)
        targeted = [sample.target is not None for sample in self.samples]
        self.some_target, self.only_targets = any(targeted), all(targeted)
        self.covers_front = self.has_front and not self.some_target
        self.clauses = list(self._clauses())
        """What a reader must know of the runtimes, apart from the tolerance."""

    @property
    def reached(self) -> str:
        """What a solved run has done."""
        return "covered the front" if self.covers_front else f"reached {self._goal}"

    @property
    def reaching(self) -> str:
        return "covering the front" if self.covers_front else f"reaching {self._goal}"

    @property
    def runtime_label(self) -> str:
        """For an axis."""
        if self.covers_front:
            return "mean evaluations to cover the front"
        return "mean evaluations to the target" if self.only_targets else "mean runtime (evaluations)"

    @functools.cached_property
    def runtime_note(self) -> str:
        """Sentences for captions, with a leading space. It is empty where runs simply reach the optimum."""
        return as_sentences([*self._on_tolerance(), *self.clauses])

    def remarks(self) -> Iterator[str]:
        """Further clauses, which are said once and not in every caption."""
        cells = [sample.cell for sample in self.samples]
        if any(cell.problem_parameters.get("instance") == "per_run" for cell in cells):
            pooled = "each run meets an instance of its own, the same for all algorithms, and they are pooled"
            relative = any(sample.relative for sample in self.samples)
            yield f"{pooled}; curves show the distance to each run's optimum" if relative else pooled
        unlabelled = (cell for cell in cells if "reevaluate" in cell.settings.keys() - cell.labels.keys())
        if names := listed(self._names.algorithm(cell.algorithm) for cell in unlabelled):
            yield f"the runs of {names} have reevaluate = never, as that code cannot evaluate parents again"

    @property
    def _goal(self) -> str:
        if self.only_targets:
            return "the target"
        goal = "the whole front" if self.has_front else "the optimum"
        goal = goal if self.tolerance is None else "the tolerance"
        return f"{goal} or the target" if self.some_target else goal

    def _on_tolerance(self) -> Iterator[str]:
        if self.tolerance is None:
            return
        is_zero = np.concatenate([sample.optima == 0 for sample in self.samples])
        error = "a relative (at an optimum of 0, absolute)" if is_zero.any() else "a relative"
        error = "an absolute" if is_zero.all() else error
        yield f"runtime means reaching the tolerance: {error} error of at most {self.tolerance:g}"

    def _clauses(self) -> Iterator[str]:
        if any(sample.measure == "covered" and sample.target is None for sample in self.samples):
            yield "runtime means covering the Pareto front: holding all its vectors at once"
        if self.some_target:
            unit = f", in {best_name(self.samples[0])}" if self.has_front else ""
            where = "" if self.only_targets else "where one is set, "
            yield f"{where}runtime means reaching the target{unit}"
        if any(sample.measure == "noisy_value" for sample in self.samples):
            yield (
                "the objective is noisy and has no true_objective, so best values and curves are the best "
                "noisy values seen, and look too good"
            )
        if any(map(is_true_under_noise, self.samples)):
            yield "results under noise are about true values"
