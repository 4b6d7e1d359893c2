"""Proposes EGO's next point: sets up the acquisition function and its region, and searches that."""

import math
from typing import NamedTuple

import numpy as np

from rsh.surrogate.criteria import criterion_of
from rsh.surrogate.domain import Domain
from rsh.surrogate.infill.acquisition import Acquisition
from rsh.surrogate.infill.failures import Tried
from rsh.surrogate.infill.region import Region
from rsh.surrogate.infill.search import Search
from rsh.surrogate.infill.stack import stacked
from rsh.surrogate.infill.trust_region import TrustRegion
from rsh.surrogate.models.model import SAME_POINT, Model, believing, predictions
from rsh.surrogate.models.surrogate import Fit
from rsh.surrogate.numerics import Array, is_constant
from rsh.surrogate.observations import Observations
from rsh.surrogate.options import Options

GROUP_SIZE, SMALL_GROUP_SIZE = 64, 32
"""The candidates in each of the search's groups. The smaller number covers a line or a square well enough.
The paper's method, which has no safeguards, always gets the larger."""
BEST_UNTIL_FEASIBLE = 2.0
"""Until a point is feasible, f_min lies well above the modelled values, which span [0, 1]. Any feasible point
would then be a gain, so the chance of feasibility decides, with a slight preference for small values."""


class Proposal(NamedTuple):
    point: Array
    negligible: bool  # the paper's stopping rule: EI is below 1% of the best value


class Proposer:
    def __init__(self, options: Options, domain: Domain, rng: np.random.Generator) -> None:
        self.options, self.domain, self.rng = options, domain, rng
        is_small = domain.d <= 2 and options.safeguards
        self._group_size = SMALL_GROUP_SIZE if is_small else GROUP_SIZE
        self._cube = np.zeros(domain.d), np.ones(domain.d)
        self.trust_region = (
            TrustRegion(domain, options.design_size(domain.d), rng) if options.trust_region else None
        )

    def propose(
        self,
        data: Observations,
        fit: Fit,
        constraints: list[Fit],
        centre: int | None = None,
        radius: float = 1.0,
    ) -> Proposal | None:
        """The point within `radius` of row `centre`, in each variable, that best improves on it.

        By default that is the best row, and the search keeps to the trust region if there is one.
        """
        theta = fit.model.theta
        length_scales = np.minimum(np.sqrt(theta.sum() / len(theta) / theta), 10.0)
        trust_region = self.trust_region if centre is None else None
        if trust_region:
            if (point := trust_region.design_point(data, fit.z)) is not None:
                return Proposal(point, False)
            centre, (lower, upper) = trust_region.centre, trust_region.bounds(data, length_scales)
        elif centre is None:
            centre, (lower, upper) = fit.best(data), self._cube
        else:
            lower, upper = np.maximum(data.U[centre] - radius, 0.0), np.minimum(data.U[centre] + radius, 1.0)
            if fit.noisy and self.domain.discrete:  # Else a coarse level could leave only repeats to choose.
                below, above = self.domain.adjacent_box(data.U[centre])
                lower, upper = np.minimum(lower, below), np.maximum(upper, above)

        acquisition = self._acquisition(data, fit, constraints, centre)
        region = Region(data.U[centre], lower, upper, length_scales)
        loss, point = Search(acquisition, self.domain, region, self._group_size, self.rng).best()
        if not loss < math.inf:
            return None
        is_ei = self.options.criterion == "ei" and acquisition.best < BEST_UNTIL_FEASIBLE
        return Proposal(point, is_ei and math.exp(-loss) < _one_percent(fit, data.y.item(centre)))

    def _acquisition(self, data: Observations, fit: Fit, constraints: list[Fit], centre: int) -> Acquisition:
        """Pending points get their predicted values, which keeps ŷ and makes s zero there.

        So do failed points, unless the search is to look between them.
        """
        tried = self._tried(data, fit)
        believed = data.pending
        if len(data.failed) and not tried.weighs_failures:
            believed = np.concatenate([data.failed, data.pending])
        # A constraint that has been constant so far says nothing about where to go.
        limits = [each.model for each, g in zip(constraints, data.G.T, strict=True) if not is_constant(g)]
        best = float(fit.z[centre]) if not constraints or data.is_feasible(centre) else BEST_UNTIL_FEASIBLE
        if len(data.pending) and centre == fit.best(data):
            seems_feasible = np.all([_predicted_means(each, data.pending) <= 0 for each in limits], axis=0)
            best = float(_predicted_means(fit.model, data.pending).min(initial=best, where=seems_feasible))
        criterion = criterion_of(self.options.criterion, bool(limits) or tried.weighs_failures)
        models = stacked([_believing(each, believed) for each in (fit.model, *limits)])
        return Acquisition(criterion, best, models, tried)

    def _tried(self, data: Observations, fit: Fit) -> Tried:
        """While most of the cube seems to fail, successes may lie between the failures.

        Every other step then looks there.
        """
        points, n, failures = data.tried, len(data.y), len(data.failed)
        failed = np.zeros(len(points), bool)
        if failures:
            failed[n : n + failures] = True
        is_due = self.options.safeguards and failures > n and len(points) % 2 == 1
        least_distance = 0.0 if fit.noisy and self.domain.size < math.inf else SAME_POINT
        return Tried(points.T.copy(), failed, bool(is_due and self._mostly_fails(data)), least_distance)

    def _mostly_fails(self, data: Observations) -> bool:
        """The volume decides, since along an edge too most evaluations fail."""
        sample = self.domain.rounded(self.rng.random((200, self.domain.d)))
        to_failure, to_success = (self.domain.distances(sample, U).min(axis=1) for U in (data.failed, data.U))
        return bool(np.mean(to_failure < to_success) > 0.5)


def _believing(model: Model, U: Array) -> Model:
    return believing(model, U.T.copy()) if len(U) else model


def _predicted_means(model: Model, U: Array) -> Array:
    return predictions(model, U.T.copy())[0]


def _one_percent(fit: Fit, value: float) -> float:
    """1% of a value, on the modelled scale. The warp is flatter there if infeasible points are lower."""
    scale = fit.scale
    flattening = 1 + math.expm1(scale.lam) * scale.unit(value)
    return scale.one_percent(value) / flattening
