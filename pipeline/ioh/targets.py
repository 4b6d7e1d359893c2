"""When an imported run counts as solved. The files do not say."""

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pipeline.config import formula
from pipeline.errors import BadInput
from pipeline.experiment.cell import Cell
from pipeline.ioh import suites
from pipeline.ioh.dat import RESOLUTION
from pipeline.ioh.findings import some
from pipeline.ioh.logs import Log
from pipeline.ioh.options import ImportOptions
from rsh.fitness import fitness_sign

_GIVEN_TARGET = "A run counts as solved at the target given with the import command"
_BEST_VALUE = "a run counts as solved at the best value seen in any run"


def rests_on_given_targets(remarks: list[str]) -> bool:
    """Whether the import with these remarks had `target=` wherever the optimum is unknown."""
    text = " ".join(remarks)
    return _GIVEN_TARGET in text and _BEST_VALUE not in text


class SuccessCriterion(NamedTuple):
    """What a run must reach on one problem in one dimension."""

    optimum: float
    target: float
    """The worst value that counts as solved. Both are NaN if there is none."""
    maximize: bool
    is_per_run: bool = False
    """Each run has its own optimum and target, which an export has stated."""


class SuccessCriteria:
    def __init__(self, options: ImportOptions, logs: list[Log], tolerance: float) -> None:
        self.options, self.tolerance = options, tolerance
        self._logs: dict[tuple[str, int], list[Log]] = defaultdict(list)
        self._directions: dict[str, set[bool]] = defaultdict(set)
        self._criteria: dict[tuple[str, int], SuccessCriterion] = {}
        self._places: dict[str, list[str]] = defaultdict(list)
        """For each sentence that says where a target comes from, the problems that it holds for."""
        for log in logs:
            self._logs[log.scenario.problem, log.scenario.n].append(log)
            self._directions[log.scenario.problem] |= log.directions()

    def of(self, cell: Cell) -> SuccessCriterion:
        self._refuse_other_settings(cell)
        if (key := (cell.problem, cell.n)) not in self._criteria:
            self._criteria[key], origin = self._derive(cell, self._logs[key])
            if origin:
                given = self._given_target(cell)
                value = self._criteria[key].optimum if given is None else given
                spelled = "unknown" if math.isnan(value) else f"{value:.10g}"
                if self._criteria[key].is_per_run:
                    spelled = "each run's own"
                self._places[origin].append(f"{cell.problem} at n={cell.n} ({spelled})")
        return self._criteria[key]

    def remarks(self) -> Iterator[str]:
        for origin, places in self._places.items():
            yield f"{origin}: {some(places, 24)}."

    def _refuse_other_settings(self, cell: Cell) -> None:
        """Naming a problem brings its optimum and its theory, which are those of the default settings."""
        for log in self._logs[cell.problem, cell.n] if cell.problem_tree else ():
            exported = log.scenario.exported
            settings = exported.settings if exported and log.scenario.algorithm == cell.algorithm else {}
            if "target" in settings or (settings and cell.algorithm_tree):
                spelled = some(f"{key}={value}" for key, value in settings.items())
                raise BadInput(
                    f"The runs of '{cell.algorithm}' on '{cell.problem}' were made with {spelled}, and "
                    "verdicts on imported runs assume the default settings. Import them without "
                    "algorithm= and problem=; the folder that was exported has their verdicts."
                )

    def _derive(self, cell: Cell, logs: list[Log]) -> tuple[SuccessCriterion, str]:
        """The criterion, and the sentence that says where it comes from."""
        function = next((log.function for log in logs if log.function), None)
        named = self._of_named_problem(cell, function) if cell.problem_tree else None
        maximize = self._direction(cell.problem, named)
        sign = fitness_sign(maximize)
        best = sign * max(float((sign * log.values).max(initial=-math.inf)) for log in logs)
        given = self._given_target(cell)

        def reaching(optimum: float, slack: float = 0.0) -> SuccessCriterion:
            rounding = min(RESOLUTION, 1e-9 * abs(optimum))
            return SuccessCriterion(optimum, optimum - sign * max(slack, rounding), maximize)

        def beats(optimum: float, slack: float = 0.0) -> bool:
            return sign * (best - optimum) > max(slack, 1e-9 * abs(optimum), RESOLUTION)

        if named and not math.isnan(named.optimum):
            if beats(named.optimum, slack := abs(named.optimum - named.target)):
                raise BadInput(
                    f"'{cell.problem}' is not the problem you name: at n={cell.n} the files have the value "
                    f"{best:.10g}, and that problem's optimum is {named.optimum:.10g}."
                )
            if given not in (None, named.optimum):
                raise BadInput(
                    f"Theory is about reaching the optimum, {named.optimum:.10g} for '{cell.problem}' at "
                    f"n={cell.n}. Give either problem= or target=."
                )
            return reaching(named.optimum, slack), ""
        optimum = suites.optimum(function, cell.n, logs[0].scenario.legacy, best) if function else math.nan
        if given is not None:  # statistics count on no value being better than the optimum
            top = sign * max(sign * given, sign * best) if math.isnan(optimum) or beats(optimum) else optimum
            return reaching(given)._replace(optimum=top), _GIVEN_TARGET
        if criterion := self._of_export(cell, logs, maximize):
            return criterion, "The optimum is the one in the folder that was exported"
        reason = "The optimum is unknown"
        if function:
            if beats(optimum):
                reason = f"The files have values beyond the {function.suite} suite's optimum"
            elif function.suite == "BBOB":
                return reaching(optimum, self.tolerance), (
                    f"A run counts as solved within {self.tolerance:g} of the BBOB suite's optimum "
                    "(import with tolerance= for another precision)"
                )
            elif not math.isnan(optimum):
                return reaching(optimum), "The optimum is that of the PBO suite"
            elif suites.needs_ioh(function):
                reason = "The optimum is unknown without the package ioh"
        return reaching(best if math.isfinite(best) else math.nan), (
            f"{reason}, so {_BEST_VALUE}, which need not be optimal (import with target= for another)"
        )

    def _of_export(self, cell: Cell, logs: list[Log], maximize: bool) -> SuccessCriterion | None:
        exported = [log for log in logs if log.scenario.exported]
        tolerances = {log.scenario.exported.tolerance for log in logs if log.scenario.exported}
        if len(tolerances) != 1:
            return None
        optima, targets = np.hstack([log.exported_criteria() for log in exported])
        is_per_run = len(np.unique(optima)) > 1
        if is_per_run and len(exported) < len(logs):
            return None
        if tolerances != {self.tolerance}:
            raise BadInput(
                f"The runs on '{cell.problem}' were made with tolerance={tolerances.pop()}. "
                "Import them with that, or give target=."
            )
        if is_per_run:
            return SuccessCriterion(math.nan, math.nan, maximize, is_per_run=True)
        sign = fitness_sign(maximize)
        return SuccessCriterion(float(optima[0]), sign * float(np.fmin.reduce(sign * targets)), maximize)

    def _of_named_problem(self, cell: Cell, function: suites.Function | None) -> SuccessCriterion:
        from rsh.runner import target

        try:
            problem = cell.build_problem()
        except (Exception, SystemExit) as error:
            raise BadInput(f"Cannot set up '{cell.problem}' at n={cell.n}: {error}") from error
        if problem.n != cell.n:
            raise BadInput(
                f"'{cell.problem}' has dimension {cell.n} in the files, and the problem you name has "
                f"{problem.n}."
            )
        if function and (meant := suites.of_tree(cell.problem_tree)) not in (None, function):
            raise BadInput(f"'{cell.problem}' is {function} in the files, not {meant}.")
        return SuccessCriterion(problem.common_optimum(), target(problem, self.tolerance), problem.maximize)

    def _direction(self, name: str, named: SuccessCriterion | None) -> bool:
        shown = self._directions[name]
        if len(shown) > 1:
            raise BadInput(f"The files have '{name}' both as maximised and as minimised.")
        said = {named.maximize} if named else set()
        if (given := self.options.flag("maximize", name)) is not None:
            said.add(given)
        if len(shown | said) > 1:
            how = (
                f"{'maximised' if True in shown else 'minimised'} in the files" if shown else "not as you say"
            )
            raise BadInput(f"'{name}' is {how}, and your settings give it the opposite direction.")
        if not shown | said:
            raise BadInput(
                f"The files do not show if '{name}' is maximised. Add '{name}:maximize=true' or false."
            )
        return True in shown | said

    def _given_target(self, cell: Cell) -> float | None:
        label = self.options.get("target", cell.problem)
        try:
            return float(formula.parse(label).exactly(lambda _: Fraction(cell.n))) if label else None
        except formula.Undefined as error:
            raise BadInput(f"target={label} has no value at n={cell.n}: {error}.") from None
