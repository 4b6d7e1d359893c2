"""The exact runtime of algorithms with one parent on a function of the number of ones, and on dynamic BinVal.

The state is the parent's number of ones. Under noise without re-evaluation, it is that and the parent's
stored value. The chains count one evaluation for each offspring; samples and re-evaluations come on top.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rsh.description import AlgorithmDescription, ProblemDescription
from rsh.run_settings import initial_ones
from rsh.theory.chain import Chain, follow
from rsh.theory.elimination import Elimination
from rsh.theory.flips import can_reach_every_string
from rsh.theory.law import LEAK
from rsh.theory.moves import Moves, Selection, around, generation, offspring_blocks, with_enough_width
from rsh.theory.noise import NoisyComparison, is_noisy, may_underflow, noisy_values
from rsh.theory.settings import initial_law, tie_share
from rsh.theory.stored_values import StoredValues
from rsh.theory.work import WorkLimit

_NO_SELECTION = Selection(elitist=False)


class OnesChain(NamedTuple):
    law: Chain
    system: Elimination | StoredValues
    ones: np.ndarray
    """The parent's number of ones in each state."""
    flips: np.ndarray
    """The law of the number of flipped bits, as far as it matters."""


def has_ones_chain(algorithm: AlgorithmDescription, problem: ProblemDescription) -> bool:
    """Whether there is such a chain under the default settings."""
    if algorithm.mutation is None or algorithm.mu != 1:
        return False
    if problem.family == "dynamic_binval":
        return algorithm.one_plus_one
    return algorithm.scheme in ("plus", "comma", "metropolis") and problem.depends_on_ones_only


def may_lose_fitness(algorithm: AlgorithmDescription, problem: ProblemDescription) -> bool:
    """Whether the parent's true value can fall."""
    return algorithm.scheme != "plus" or is_noisy(algorithm.settings) or problem.family == "dynamic_binval"


def ones_chain(
    algorithm: AlgorithmDescription,
    problem: ProblemDescription,
    table: np.ndarray,
    solved: np.ndarray,
    work: WorkLimit,
    leak: float = LEAK,
) -> OnesChain:
    """The chain for maximising `table[u]` until a number u of ones is made for which `solved[u]` is true.

    Every evaluation ends the run with the extra probability `leak`. A large one gives a cheap lower bound.
    """
    assert algorithm.mutation is not None
    kind: type[_Model] = _Model
    if problem.family == "dynamic_binval":
        kind = _ChangingOrder
    elif algorithm.scheme == "metropolis":
        kind = _AcceptingLosses
    elif is_noisy(algorithm.settings):
        kind = _Reevaluating if algorithm.settings.reevaluate == "always" else _KeepingValues
    model = kind(algorithm, table, solved, work)

    def solve(flips: np.ndarray) -> tuple[OnesChain, float]:
        chain = model.chain(flips, leak)
        return chain, chain.law.sensitivity

    return with_enough_width(algorithm.mutation, model.n, work, solve)


class _Model:
    """An algorithm on a function without noise. It builds the chain for a given law of flips."""

    def __init__(
        self, algorithm: AlgorithmDescription, table: np.ndarray, solved: np.ndarray, work: WorkLimit
    ) -> None:
        assert algorithm.mutation is not None
        self.table, self.solved, self.work = table, solved, work
        self.n, self.settings = len(table) - 1, algorithm.settings
        self.selection = Selection(algorithm.lam, algorithm.scheme == "plus", tie_share(self.settings))
        self.can_always_hit = can_reach_every_string(algorithm.mutation, self.n)
        self.first_ones = initial_ones(self.n, self.settings)

    def chain(self, flips: np.ndarray, leak: float) -> OnesChain:
        if self.can_always_hit:
            visited, certain = self._fit_enough_to_be_parents(), True
        else:
            visited, certain = self._follow(self._possible_moves(flips))
        moves = self._moves(flips)
        system, start = Elimination(moves), initial_law(self.n, self.settings)
        ended = self.solved | ~visited
        law = Chain(system, start, moves.hit, ended, certain, self.work, self.selection.lam, leak)
        return OnesChain(law, system, np.arange(self.n + 1), flips)

    def _moves(self, flips: np.ndarray) -> Moves:
        return generation(self.table, self.solved, flips, self.work, self.selection)

    def _possible_moves(self, flips: np.ndarray) -> Moves:
        """λ offspring can make the same moves as one, but some only with a chance that underflows."""
        return generation(self.table, self.solved, flips, self.work, replace(self.selection, lam=1))

    def _fit_enough_to_be_parents(self) -> np.ndarray:
        if self.first_ones is None or is_noisy(self.settings) or not self.selection.elitist:
            return np.ones(self.n + 1, bool)
        return self.table >= self.table[self.first_ones]

    def _possible_starts(self) -> np.ndarray:
        """Of a uniform string they are all possible, although their probabilities may underflow."""
        if self.first_ones is None:
            return np.ones(self.n + 1, bool)
        return np.arange(self.n + 1) == self.first_ones

    def _follow(self, moves: Moves) -> tuple[np.ndarray, bool]:
        if moves.down == 0 and self.first_ones is None:  # Moves that only lead up cannot form a cycle.
            return self._possible_starts(), bool(np.all((moves.hit > 0) | moves.band.any(axis=1)))
        return follow(moves.edges(), self._possible_starts(), moves.hit)


class _AcceptingLosses(_Model):
    """The Metropolis algorithm."""

    def __init__(
        self, algorithm: AlgorithmDescription, table: np.ndarray, solved: np.ndarray, work: WorkLimit
    ) -> None:
        super().__init__(algorithm, table, solved, work)
        self.log_alpha = math.log(algorithm.alpha)

    def _moves(self, flips: np.ndarray) -> Moves:
        walk = super()._moves(flips)
        walk.band[:] *= np.exp(-self._exponents(walk))
        return walk

    def _possible_moves(self, flips: np.ndarray) -> Moves:
        """Every finite loss can be accepted, even if its probability underflows."""
        walk = super()._moves(flips)
        walk.band[self._exponents(walk) == math.inf] = 0.0
        return walk

    def _exponents(self, walk: Moves) -> np.ndarray:
        """Loss × ln α for each move. It is 0 for a gain, and where infinite values leave it undefined."""
        self.work.spend(20 * walk.band.size, 4 * walk.band.nbytes)
        with np.errstate(invalid="ignore", over="ignore"):
            loss = self.table[:, None] - around(self.table, walk.down, walk.up)
            return np.fmax(loss * self.log_alpha, 0.0)


class _ChangingOrder(_Model):
    """A (1+1) algorithm on dynamic BinVal. A solved offspring ends the run even if it loses."""

    def __init__(
        self, algorithm: AlgorithmDescription, table: np.ndarray, solved: np.ndarray, work: WorkLimit
    ) -> None:
        super().__init__(algorithm, table, solved, work)
        self.selection = _NO_SELECTION

    def _moves(self, flips: np.ndarray) -> Moves:
        walk = super()._moves(flips)
        self.work.spend(walk.band.size * (walk.up / 3 + 20))
        for rows, winning in offspring_blocks(self.n, flips, walk.down, winning=True):
            walk.band[rows] = np.where(walk.band[rows] > 0, winning, 0.0)
        return walk

    def _possible_moves(self, flips: np.ndarray) -> Moves:
        return self._moves(flips)


class _Reevaluating(_Model):
    """A (1+1) algorithm that compares fresh noisy values of its parent and its offspring."""

    def __init__(
        self, algorithm: AlgorithmDescription, table: np.ndarray, solved: np.ndarray, work: WorkLimit
    ) -> None:
        super().__init__(algorithm, table, solved, work)
        self.comparison = NoisyComparison(table, self.settings, work)

    def _moves(self, flips: np.ndarray) -> Moves:
        return self.comparison.select(generation(self.table, self.solved, flips, self.work, _NO_SELECTION))

    def _possible_moves(self, flips: np.ndarray) -> Moves:
        """Strong noise and a single sample allow the same moves, with chances that do not underflow."""
        walk, settings = generation(self.table, self.solved, flips, self.work, _NO_SELECTION), self.settings
        if settings.noise == "gaussian" or (settings.noise == "bitwise" and settings.noise_level < 1):
            return walk  # Any offspring may look better than any parent.
        strong = replace(settings, noise_level=max(settings.noise_level, 0.5), samples=1)
        return NoisyComparison(self.table, strong, self.work).select(walk)


class _KeepingValues(_Model):
    """A (1+1) algorithm whose parent keeps the noisy value with which it was accepted."""

    def __init__(
        self, algorithm: AlgorithmDescription, table: np.ndarray, solved: np.ndarray, work: WorkLimit
    ) -> None:
        super().__init__(algorithm, table, solved, work)
        StoredValues.require_memory(self.n, work)
        self.values = noisy_values(table, self.settings, work)

    def chain(self, flips: np.ndarray, leak: float) -> OnesChain:
        system = StoredValues(flips, self.solved, self.values, tie_share(self.settings), self.work)
        ones = system.ones
        # A state whose way out has underflowed is not trapped. It makes the mean pass the range of float64.
        if self.can_always_hit or may_underflow(self.n, self.settings):
            visited, certain = np.ones(len(ones), bool), True
        else:
            visited, certain = follow(system.edges(self.work), self._possible_starts()[ones], system.hit)
        start = initial_law(self.n, self.settings)[ones] * system.chance_of_value
        law = Chain(system, start, system.hit, self.solved[ones] | ~visited, certain, self.work, leak=leak)
        return OnesChain(law, system, ones, flips)
