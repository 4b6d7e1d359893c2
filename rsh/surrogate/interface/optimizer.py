"""EGO with an ask-and-tell interface, in the user's variables. `Strategy` chooses the points."""

import contextlib
import copy
import math
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rsh.fitness import fitness_sign
from rsh.surrogate.domain import Domain
from rsh.surrogate.interface.cheap_constraints import stacked
from rsh.surrogate.interface.evaluations import EvaluationTable
from rsh.surrogate.interface.history import earlier_evaluations, matching_rows
from rsh.surrogate.interface.keywords import check_keywords
from rsh.surrogate.interface.known_points import Asked, KnownPoints
from rsh.surrogate.interface.log import EvaluationLog
from rsh.surrogate.interface.result import MinimizeResult
from rsh.surrogate.interface.search_space import SearchSpace
from rsh.surrogate.numerics import Array, one_thread
from rsh.surrogate.options import MOST_POINTS, Options, number_of_points
from rsh.surrogate.strategy import Strategy

FIRST_RENEWAL, RENEWAL_EVERY = 500, 100
REPLAYED = 1e-6
"""A rounded point this near, in the unit cube, to the one that a replay asks for is taken to be that one."""
_MIRRORED = {"log": "neglog", "neglog": "log"}
"""A maximum is found as the minimum of −y, on which these transforms change places."""


class Exhausted(ValueError):
    """Every point of a discrete space has been told or is pending."""


class Optimizer:
    """Minimises by kriging and expected improvement (Jones, Schonlau and Welch, 1998).

    The arguments are those of `minimize`, and the further options those of `Options`. The points depend only
    on the seed and on what was asked and told before.
    """

    def __init__(
        self,
        bounds: Any,
        *,
        seed: int | np.random.Generator | None = None,
        x0: Any = None,
        integrality: Any = None,
        constraints: Any = None,
        n_constraints: int = 0,
        maximize: bool = False,
        history: Any = None,
        log: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        check_keywords(Optimizer, options)
        if not isinstance(maximize, bool | np.bool_):
            raise ValueError(f"maximize must be True or False, not {maximize!r}")
        self.space = space = SearchSpace(bounds, integrality)
        self.n_constraints = number_of_points("n_constraints", n_constraints, 0)
        self._sign = -fitness_sign(bool(maximize))  # The model minimises.
        chosen = Options(**options)
        self._options = replace(chosen, transform=self._mirrored(chosen.transform)) if maximize else chosen
        self._cheap = stacked(constraints, space)
        self._domain = Domain(space.levels(), self._cheap.on_unit_cube() if self._cheap else None)
        if chosen.design == "small":
            self._options = replace(
                self._options, design=chosen.design_size(self._domain.d, self.n_constraints)
            )
        self._known = KnownPoints(space, self.n_constraints, self._cheap, self._sign)
        self._x0 = np.empty(0) if x0 is None else self._checked_x0(x0)
        self._starts = list(range(len(self._x0)))  # the rows of x0 that are still to come
        self._log: EvaluationLog | None = None

        rng = np.random.default_rng(seed)
        self._unused_rng = copy.deepcopy(rng)
        self._strategy = Strategy(self._options, self._domain, rng)
        self._strategy_since = 0  # the number of evaluations when the strategy began
        self.design = self._strategy.design
        self.converged_at: int | None = None
        """The number of evaluations at which `ask` first found the paper's stopping rule met."""
        with self.resumed(history, log):
            pass

    def ask(self, count: int | None = None) -> Any:
        """A new point, or `count` of them. Points asked for and not yet told are kept clear of.

        A discrete space gives fewer if fewer are left, and raises `Exhausted` if none is.
        """
        if count is None:
            return self.space.point(self.next_point().x)
        count = number_of_points("count", count, 1)
        self._check_room(count)
        X = [self.next_point().x]
        with contextlib.suppress(Exhausted):
            while len(X) < count:
                X.append(self.next_point().x)
        return self.space.points(np.array(X))

    def tell(self, x: Any, y: Any, constraints: Any = None) -> None:
        """Take the value of one point, or the values of several, whether asked for or not.

        `constraints` has `n_constraints` values for each point. NaN or infinity in any value marks a failure,
        and the search keeps away from it. A point may have been rounded since it was asked for.
        """
        table = self._add(EvaluationTable.of(x, y, constraints, self.space, self.n_constraints))
        if self._log:
            self._log.append(table)

    def cancel(self, x: Any) -> None:
        """Give up a pending point, or several, whose values will never come."""
        for row in self.space.legal(self.space.rows(x)):
            self._known.cancel(row)

    @property
    def pending(self) -> Any:
        """The points that were asked for and neither told nor cancelled."""
        X = np.reshape([asked.x for asked in self._known.pending], (-1, len(self.space.variables)))
        return self.space.points(X)

    @property
    def nfev(self) -> int:
        """The number of evaluations told."""
        return len(self._known.told.y)

    @property
    def transform(self) -> str:
        """The transform in use. One that cannot take a value gives way to "fitted"."""
        return self._mirrored(self._strategy.transform)

    def result(self) -> MinimizeResult:
        """The best point so far, and every evaluation in the order told."""
        told = self._known.told
        eligible = told.finite & told.allowed
        result = MinimizeResult(
            self._best(eligible if eligible.any() else told.finite),
            nfev=self.nfev,
            transform=self.transform,
            X=self.space.points(told.X),
            y=told.y.copy(),
            G=told.G.copy(),
            feasible=eligible & (told.G <= 0).all(axis=1),
        )
        # It is no field, since it serves only to resume from this result.
        object.__setattr__(result, "strategy_since", self._strategy_since)
        return result

    def next_point(self) -> Asked:
        """`ask` for `minimize`, which hands the point back as it is and so needs no conversions."""
        self._check_room(1)
        if self._strategy_since < self._last_renewal(self.nfev):
            self._renew_strategy()
        if self._starts:
            x = self._x0[self._starts.pop(0)]
            asked = Asked(x, self.space.to_unit(x))
        else:
            asked = self._next_of_strategy()
        self._known.add_pending(asked)
        return asked

    def complete(self, asked: Asked, y: float, g: Array) -> None:
        """`tell` for a point from `next_point`."""
        self._known.complete(asked, asked.x, y, g)
        if self._log:
            self._log.append(EvaluationTable(asked.x[None], np.array([y]), g[None]))

    @contextlib.contextmanager
    def resumed(self, history: Any, log: str | os.PathLike[str] | None) -> Iterator[None]:
        """Take up the evaluations of a history and then of a log, which no one else can use in the block."""
        earlier = earlier_evaluations(history, self.space, self.n_constraints)
        if earlier:
            self._replay(earlier, getattr(history, "strategy_since", 0))
        if log is None:
            yield
            return
        self._log = EvaluationLog(log, self.space, self.n_constraints)
        with self._log.held() as logged:
            if earlier:
                in_log, in_history = matching_rows(earlier, logged, self.space)
                self._log.append(earlier.take(~in_log))
                logged = logged.take(~in_history)
            self._replay(logged)
            yield

    def _replay(self, table: EvaluationTable, strategy_since: int = 0) -> None:
        """Take up evaluations so that, if this run made them, it goes on as if it had never stopped.

        A strategy's state depends on all its steps. So those of the earlier run's last strategy are taken
        again, for as long as they give the table's points. It began at `strategy_since`, or at a renewal.
        """
        last_start = max(strategy_since, self._last_renewal(self.nfev + len(table.y)))
        skipped = max(last_start - self.nfev, 0)
        self._add_without_replay(table.take(slice(skipped)))
        for row in range(skipped, len(table.y)):
            if not self._ask_again(table.take([row])):
                self._add_without_replay(table.take(slice(row, None)))
                return

    def _add_without_replay(self, table: EvaluationTable) -> None:
        if len(table.y):
            self._add(table)
            self._renew_strategy()

    def _ask_again(self, row: EvaluationTable) -> bool:
        """Take the next step, and complete it with the row if that has its point."""
        starts = list(self._starts)
        try:
            asked = self.next_point()
        except ValueError:  # No point is left, so the row is not of this run.
            return False
        if self.space.rounded_from(row.X[0], asked.x[None], REPLAYED) is None:
            self._known.cancel(asked.x)
            self._starts = starts
            return False
        self._known.complete(asked, row.X[0], row.y[0], row.G[0])
        return True

    def _last_renewal(self, evaluations: int) -> int:
        """A long run gets a new strategy now and then, so that a replay need not go back to its start.

        Published methods keep one throughout: that of 1998, which has no safeguards, and the trust region.
        """
        if evaluations < FIRST_RENEWAL or not self._options.safeguards or self._options.trust_region:
            return 0
        return evaluations - evaluations % RENEWAL_EVERY

    def _renew_strategy(self) -> None:
        self._strategy = Strategy(self._options, self._domain, copy.deepcopy(self._unused_rng))
        self._strategy_since = self.nfev

    def _add(self, table: EvaluationTable) -> EvaluationTable:
        table = self._known.add(table)
        if self._starts:
            told = {self.space.rounded_from(x, self._x0) for x in table.X}
            self._starts = [start for start in self._starts if start not in told]
        return table

    def _next_of_strategy(self) -> Asked:
        with one_thread():
            u = self._strategy.next(self._known.observations(self._known.told.modelled))
        self.converged_at = self.converged_at or self._strategy.converged_at
        if u is None:
            raise Exhausted("every point that the variables and constraints allow is told or pending")
        if (x := self._known.numbers_at(u)) is not None:
            return Asked(x, u, is_repeat=True)
        # In a narrow box far from 0, distinct points of the unit cube can round to the same numbers.
        for attempt in range(10_000):
            x = self.space.from_unit(u)
            rounded = self.space.to_unit(x)
            if self._known.numbers_at(rounded) is None and (not attempt or self._domain.allows(u[None])[0]):
                return Asked(x, rounded)
            u = self._domain.rounded(self._strategy.rng.random(len(u)))
        raise ValueError("the bounds are so narrow that every point between them has been proposed")

    def _best(self, rows: Array) -> dict[str, Any]:
        """The fields of a result that describe the best of these rows."""
        if not rows.any():
            nowhere = np.full(len(self.space.variables), math.nan)
            x = dict.fromkeys(self.space.names, math.nan) if self.space.is_named else nowhere
            unknown = dict.fromkeys(("fun", "fun_std", "maxcv"), math.nan)
            message = "No evaluation gave a finite value."
            return {"x": x, **unknown, "success": False, "noisy": False, "message": message}
        told, data = self._known.told, self._known.observations(rows)
        best = self._strategy.recommend(data)
        row = np.flatnonzero(rows)[best.row]
        x, maxcv = told.X[row], float(best.constraints.max(initial=0.0))
        success = bool(maxcv <= 0 and told.allowed[row])
        if self._cheap:
            maxcv = max(maxcv, float(self._cheap.violations(x[None]).max()))
        return {
            "x": self.space.point(x),
            "fun": self._sign * float(best.fun),
            "fun_std": float(best.fun_std),
            "maxcv": maxcv,
            "success": success,
            "noisy": self._strategy.is_noisy(data),
            "message": "" if success else "No feasible point was found; `x` is the least infeasible one.",
        }

    def _checked_x0(self, x0: Any) -> Array:
        try:
            X = self.space.legal(self.space.rows(x0))
        except ValueError as error:
            raise ValueError(f"x0: {error}") from None
        if self._cheap and not (allowed := self._cheap.hold(X)).all():
            raise ValueError(f"x0: the point {self.space.point(X[~allowed][0])} violates the constraints")
        return X[np.sort(np.unique(X, axis=0, return_index=True)[1])]

    def _check_room(self, count: int) -> None:
        if self.nfev + len(self._known.pending) + count > MOST_POINTS:
            raise ValueError(f"the model takes at most {MOST_POINTS} points")

    def _mirrored(self, transform: str) -> str:
        return _MIRRORED.get(transform, transform) if self._sign < 0 else transform
