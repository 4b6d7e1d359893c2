"""One generation of a (1+λ) or (1,λ) algorithm on a function of the number of ones, as a band matrix.

Mutations of more than `width` bits are left out. If they have probability ε, and no state is more than T
evaluations from the optimum, that changes a mean by a factor of at most 1 ± εT. `with_enough_width` widens
the band until this is far below the precision sought, so an isolated optimum is never cut off.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import betainc

from rsh.description import MutationDescription
from rsh.theory.chain import Edges, any_of
from rsh.theory.flips import flip_law, log_binomials
from rsh.theory.work import TooLarge, WorkLimit

PRECISION = 1e-12
# Binomial coefficients stay within float64 for every width up to n = 1000, and up to width 400 for every n.
FULL_WIDTH_N, MOST_WIDTH = 1000, 400
BLOCK_ENTRIES = 40_000
# A probability is a weight of up to 10^600 times two factors of down to 10^−300. Moving this much from the
# weight to each factor keeps all three within float64 for most mutations.
_SCALE = 2.0**415

T = TypeVar("T")


@dataclass(frozen=True)
class Moves:
    """`band[u, down + d]` is the probability that a generation leads from u to u + d ones, neither solved.
    The column of d = 0 means nothing. `hit[u]` is the probability that one offspring is solved."""

    band: np.ndarray
    down: int
    hit: np.ndarray

    @staticmethod
    def from_matrix(matrix: np.ndarray) -> "Moves":
        """The narrowest band that holds these moves. None of them hits."""
        source, target = np.nonzero(matrix)
        down, up = int(np.max(source - target, initial=0)), int(np.max(target - source, initial=0))
        band = np.zeros((len(matrix), down + up + 1))
        band[source, down + target - source] = matrix[source, target]
        return Moves(band, down, np.zeros(len(matrix)))

    @property
    def up(self) -> int:
        return self.band.shape[1] - 1 - self.down

    def edges(self) -> Edges:
        source, column = np.nonzero(self.band > 0)
        return Edges(source, source + column - self.down, self.band[source, column])


@dataclass(frozen=True)
class Selection:
    """The best of λ offspring becomes the parent; if `elitist`, only if it is no worse."""

    lam: int = 1
    elitist: bool = True
    tie_share: float = 1.0
    """1 if an offspring wins a tie with the parent, 0 if it loses, and 1/2 if all tied are equal in rank."""


def with_enough_width(
    mutation: MutationDescription, n: int, work: WorkLimit, solve: Callable[[np.ndarray], tuple[T, float]]
) -> T:
    """Call `solve` with ever longer beginnings of the law of flips. It returns a result and the factor by
    which a neglected probability can enter that result's relative error."""
    too_wide = TooLarge(f"beyond n = {FULL_WIDTH_N} it is limited to mutations of up to {MOST_WIDTH} bits")
    if mutation.kind == "heavy_tailed":
        if n > FULL_WIDTH_N:
            raise too_wide
        work.spend(10 * n * n)
    law = flip_law(mutation, n, min(n, FULL_WIDTH_N))
    if law.sum() < 1 - 1e-9:
        raise too_wide
    neglected = np.append(np.cumsum(law[::-1])[::-1][1:], 0.0)

    def width_for(sensitivity: float) -> int:
        return max(1, int(np.argmax(neglected <= PRECISION / sensitivity)))

    width = width_for(1e4 * n)
    while n <= FULL_WIDTH_N or width <= MOST_WIDTH:
        result, sensitivity = solve(law[: width + 1])
        if width_for(sensitivity) <= width:
            return result
        del result  # Its memory is needed for the wider band.
        width = min(width_for(10 * sensitivity), 2 * width)
    raise too_wide


def around(values: np.ndarray, down: int, up: int, beyond: float = -np.inf) -> np.ndarray:
    """A view whose row u holds values[u − down .. u + up], with `beyond` past the ends."""
    padded = np.concatenate((np.full(down, beyond), values, np.full(up, beyond)))
    return sliding_window_view(padded, down + up + 1)


def generation(
    table: np.ndarray, solved: np.ndarray, law: np.ndarray, work: WorkLimit, selection: Selection
) -> Moves:
    """The moves on `table` when the number of flipped bits follows `law`."""
    n, up, lam, elitist = len(table) - 1, len(law) - 1, selection.lam, selection.elitist

    def cost(down: int) -> tuple[float, float]:
        """Operations and bytes. Solving takes some vectors and, with moves down, two copies of the band."""
        columns = (down if lam == 1 else up) + up + 1
        operations = 2e5 + n * columns * (up / 3 + (20 if lam == 1 else 120))
        return operations, 8 * n * (15 + (down + up + 1) * (3 if down else 1))

    work.require(*cost(0))
    work.spend(n * up)
    down = _longest_step_down(table, up) if elitist else up
    work.spend(*cost(down))
    drawn = down if lam == 1 else up  # The best of several offspring depends on the rejected ones too.

    band, hit = np.empty((n + 1, down + up + 1)), np.empty(n + 1)
    values, is_solved = around(table, drawn, up), around(solved, drawn, up, False)
    for rows, single in offspring_blocks(n, law, drawn):
        value, parent = values[rows], table[rows, None]
        hit[rows] = single.sum(axis=1, where=is_solved[rows])
        block = _best_of(single, value, lam) if lam > 1 else single
        if elitist and selection.tie_share < 1:
            block *= np.where(value == parent, _tie_is_won(single, value, parent, selection), 1.0)
        block[is_solved[rows] | solved[rows, None] | ((value < parent) & elitist)] = 0.0
        band[rows] = block[:, drawn - down :]
    band[:, down] = 0.0
    hit[solved] = 1.0
    return Moves(band, down, np.minimum(hit, 1.0))


def offspring_blocks(
    n: int, law: np.ndarray, down: int, winning: bool = False
) -> Iterator[tuple[slice, np.ndarray]]:
    """Ranges of u, each with the probabilities of an offspring with u + d ones, for d from −`down` up.

    If `winning`, the offspring must also beat its parent on BinVal under a uniform order of the bits.
    """
    up, weights = len(law) - 1, _weights(n, law, down)
    if winning:
        weights = [_times_chance_of_winning(each, d) for d, each in enumerate(weights, start=-down)]
    step = max(64, BLOCK_ENTRIES // (up + 1))
    for start in range(0, n + 1, step):
        rows = slice(start, min(start + step, n + 1))
        yield rows, _offspring(n, np.arange(rows.start, rows.stop), weights, down, up)


def offspring_band(n: int, law: np.ndarray, work: WorkLimit) -> np.ndarray:
    """Entry [u, width + d] is the probability that flips by `law` lead from u to u + d ones."""
    width = len(law) - 1
    work.spend(2e5 + n * 2 * width * (width / 3 + 20), 32 * n * len(law))
    return np.concatenate([block for _, block in offspring_blocks(n, law, width)])


def _tie_is_won(
    single: np.ndarray, value: np.ndarray, parent: np.ndarray, selection: Selection
) -> np.ndarray | float:
    """The probability that an offspring survives, given that the best of them ties with the parent."""
    lam = selection.lam
    if lam == 1 or selection.tie_share == 0:
        return selection.tie_share
    tied, no_better = (single.sum(axis=1, where=mask) for mask in (value == parent, value <= parent))
    r = np.clip(tied / np.where(tied > 0, no_better, 1.0), 1e-100, 1.0)[:, None]
    # The parent survives j ~ Bin(λ, r) tied offspring with probability 1/(j + 1). Over j ≥ 1, that sums to
    # P(Bin(λ + 1, r) ≥ 2) / ((λ + 1) r).
    return 1 - betainc(2, lam, r) / ((lam + 1) * r) / any_of(r, lam)


def _longest_step_down(table: np.ndarray, width: int) -> int:
    """The largest loss of ones, up to `width`, that elitist selection ever accepts."""
    if np.all(table[:-1] < table[1:]):
        return 0
    return next((d for d in range(width, 0, -1) if np.any(table[:-d] >= table[d:])), 0)


class _Weights(NamedTuple):
    """For one net change d, and j = 0, 1, ...: law[2j+|d|] C(n, j) C(n, j+|d|) / C(n, 2j+|d|) / _SCALE²."""

    roots: np.ndarray
    values: np.ndarray | None
    """None if only their square roots are safely within the range of float64."""


def _weights(n: int, law: np.ndarray, down: int) -> list[_Weights]:
    width = len(law) - 1
    logs, root_law = log_binomials(n, width), np.sqrt(law) / _SCALE
    distance, j, parts = _terms(width)
    roots = root_law[2 * j + distance] * np.exp((logs[j] + logs[j + distance] - logs[2 * j + distance]) / 2)
    # A larger weight would make it matter if the product that it multiplies underflows.
    is_safe = (roots == 0) | ((roots > 1e-150) & (roots < 1e4))
    is_ordinary = width <= 60 and law[law > 0].min(initial=1) > 1e-45  # This saves checking each weight.
    with np.errstate(over="ignore"):
        values = roots * roots
    by_distance = [
        _Weights(roots[part], values[part] if is_ordinary or is_safe[part].all() else None) for part in parts
    ]
    return by_distance[down:0:-1] + by_distance


@functools.lru_cache(16)
def _terms(width: int) -> tuple[np.ndarray, np.ndarray, list[slice]]:
    """All pairs of |d| and j with 2j + |d| ≤ `width`, and for each |d| where its pairs stand."""
    distance, j = np.nonzero(np.add.outer(np.arange(width + 1), 2 * np.arange(width // 2 + 1)) <= width)
    edges = np.searchsorted(distance, np.arange(width + 2)).tolist()
    return distance, j, list(map(slice, edges, edges[1:]))


def _times_chance_of_winning(weights: _Weights, d: int) -> _Weights:
    """The heaviest of the 2j + |d| flipped bits decides, and j + max(d, 0) of them were zeros."""
    j = np.arange(len(weights.roots))
    chance = (j + max(d, 0)) / np.maximum(2 * j + abs(d), 1)
    values = None if weights.values is None else weights.values * chance
    return _Weights(weights.roots * np.sqrt(chance), values)


def _offspring(n: int, ones: np.ndarray, weights: list[_Weights], down: int, up: int) -> np.ndarray:
    """P(u → u + d) = Σ_j law[2j+d] C(u, j) C(n−u, j+d) / C(n, 2j+d): j ones and j + d zeros flip."""
    j, ratios = np.arange(float(up))[:, None, None], np.empty((up + 1, 2, len(ones)))
    ratios[0], ratios[1:] = _SCALE, (np.array([ones, n - ones], float) - j) / (n - j)
    for earlier, later in itertools.pairwise(ratios):  # This is quicker than `cumprod` along the first axis.
        later *= earlier
    lose, gain = ratios[:, 0], ratios[:, 1]  # C(u, j) / C(n, j) and C(n − u, j) / C(n, j), times _SCALE
    lose, gain = lose[: ones[-1] + 1], gain[: n - ones[0] + 1]  # Beyond these rows, all are 0.
    block = np.empty((down + up + 1, len(ones)))
    for d, (roots, values) in enumerate(weights, start=-down):
        fewer, more = (lose, gain[d:]) if d >= 0 else (gain, lose[-d:])
        terms = min(len(roots), len(fewer), len(more))
        if values is not None:
            block[down + d] = values[:terms] @ (fewer[:terms] * more[:terms])
        else:
            column = roots[:terms, None]
            block[down + d] = np.einsum("ju,ju->u", column * fewer[:terms], column * more[:terms])
    return np.abs(block.T, order="C")  # The impossible moves came out as ±0.


def _best_of(single: np.ndarray, value: np.ndarray, lam: int) -> np.ndarray:
    """The law of the best of λ offspring, ties broken uniformly, from the law of one."""
    order = np.argsort(value, axis=1, kind="stable")
    mass, value = np.take_along_axis(single, order, 1), np.take_along_axis(value, order, 1)
    at_most = np.cumsum(mass, axis=1)
    above = np.zeros_like(mass)
    above[:, :-1] = np.cumsum(mass[:, :0:-1], axis=1)[:, ::-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        # F^λ − (F − m)^λ, without the subtraction.
        log_at_most = np.where(above < 0.5, np.log1p(-above), np.log(at_most))
        best = np.where(mass > 0, np.exp(lam * log_at_most) * -np.expm1(lam * np.log1p(-mass / at_most)), 0.0)
    # States of equal fitness share their chance in proportion to their mass.
    first = np.ones(value.shape, dtype=bool)
    first[:, 1:] = value[:, 1:] != value[:, :-1]
    level = np.cumsum(first).reshape(value.shape) - 1
    level_best, level_mass = (np.bincount(level.ravel(), x.ravel())[level] for x in (best, mass))
    np.put_along_axis(best, order, level_best * (mass / np.where(mass > 0, level_mass, 1.0)), 1)
    return best
