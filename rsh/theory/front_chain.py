"""The exact time that SEMO and GSEMO take to cover a front, where vectors follow from numbers of ones.

A string's *profile* is its number of ones in each block. The state is the set of the profiles held, as a bit
mask. Each move enlarges the set of profiles that the population is at least as good as, so no state recurs.
"""

import itertools
import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from rsh.description import FUNCTIONS_OF_ONES, AlgorithmDescription, MutationDescription, ProblemDescription
from rsh.run_settings import initial_ones
from rsh.theory.chain import Chain, Edges, follow
from rsh.theory.flips import can_reach_every_string, flip_law, start_law
from rsh.theory.level_waits import LevelWaits
from rsh.theory.settings import levels_below_target
from rsh.theory.work import TooLarge, WorkLimit

FAMILIES_WITH_PROFILES = ("oneminmax", "ojzj", "cocz")
_MOST_PROFILES = 63
_STATES_AT_ONCE = 2**15


def semo_on_oneminmax(
    algorithm: AlgorithmDescription, problem: ProblemDescription, work: WorkLimit
) -> LevelWaits:
    """The runtime of SEMO on OneMinMax with two objectives, from any start.

    It holds an interval of s numbers of ones. Only the two ends can extend it, and together they have
    n + 1 − s bits that do. So the chance is (n + 1 − s) / (s n), wherever the interval lies.
    """
    n = problem.n
    work.spend(30 * n, 64 * n)
    size = np.arange(1.0, levels_below_target(n + 1, algorithm.settings))
    return LevelWaits((n + 1 - size) / (size * n), visit=1.0)


def front_chain(algorithm: AlgorithmDescription, problem: ProblemDescription, work: WorkLimit) -> Chain:
    """For the families with profiles. Raises TooLarge unless the front is small."""
    assert algorithm.mutation is not None
    blocks = 2 if problem.family == "cocz" else problem.objectives // 2
    length = problem.n // blocks
    if (length + 1) ** blocks > _MOST_PROFILES:
        raise TooLarge("it has a state for each subset of the front")
    work.require(*_cost(2 ** int(problem.front_size), (length + 1) ** blocks))
    profiles = np.array(list(itertools.product(range(length + 1), repeat=blocks)))
    goal = levels_below_target(int(problem.front_size), algorithm.settings)
    mutation = _mutation_matrix(algorithm.mutation, length, blocks)
    system = Populations(_vectors(problem, profiles, length), mutation, goal, work)

    first, ones = np.prod(start_law(length)[profiles], axis=1), initial_ones(problem.n, algorithm.settings)
    if ones is not None:
        first *= profiles.sum(axis=1) == ones
    start = np.zeros(len(system.hit))
    start[system.index(1 << np.arange(len(profiles)))] = first / first.sum()
    if can_reach_every_string(algorithm.mutation, problem.n):
        return Chain(system, start, system.hit, system.solved, True, work)
    visited, certain = follow(system.edges(work), start > 0, system.hit)
    return Chain(system, start, system.hit, system.solved | ~visited, certain, work)


class Populations:
    """The moves between sets of profiles of which none is as good as another.

    The states are sorted by how many profiles they are as good as, so that all moves lead to later ones.
    """

    def __init__(self, vectors: np.ndarray, mutation: np.ndarray, goal: int, work: WorkLimit) -> None:
        from scipy.sparse import csr_array

        bits = 1 << np.arange(len(vectors))
        is_as_good = np.all(vectors[:, None] >= vectors, axis=2)
        outdone = is_as_good @ bits  # For each profile, the mask of those that it is as good as.
        self._ascending, reach = _undominated_sets(outdone, is_as_good.T @ bits, work)
        work.spend(*_cost(len(reach), len(vectors)))
        order = np.argsort(np.bitwise_count(reach), kind="stable")
        self._places = np.argsort(order).astype(np.int32)
        states, reach = self._ascending[order], reach[order]
        front = bits[is_as_good.sum(axis=0) == 1].sum()
        self.solved = np.bitwise_count(states & front) >= goal

        self.hit, self.moving = self.solved.astype(float), np.zeros(len(states))
        self.layers = []
        """Ranges of states without moves among each other, with their rows of the matrix of moves."""
        steps = np.flatnonzero(np.diff(np.bitwise_count(reach))) + 1
        cuts = np.union1d(steps, [*range(0, len(states), _STATES_AT_ONCE), len(states)])
        for rows in itertools.starmap(slice, itertools.pairwise(cuts.tolist())):
            held = (states[rows, None] & bits) != 0
            chances = held @ mutation / held.sum(axis=1, keepdims=True)
            is_new = (reach[rows, None] & bits) == 0
            row, new = np.nonzero(is_new & (chances > 0) & ~self.solved[rows, None])
            chance, after = chances[row, new], self.index(states[rows][row] & ~outdone[new] | bits[new])
            solves = self.solved[after]
            self.hit[rows] += np.bincount(row[solves], chance[solves], len(held))
            entries = chance[~solves], (row[~solves].astype(np.int32), after[~solves])
            moves = csr_array(entries, shape=(len(held), len(states)))
            self.moving[rows] = moves.sum(axis=1)
            self.layers.append((rows, moves))
        self.count = sum(moves.nnz for _, moves in self.layers)
        self.cost = 3.0 * self.count + 30 * len(states) + 2e4 * len(self.layers)
        self.nbytes = 32 * len(states)

    def index(self, states: np.ndarray) -> np.ndarray:
        return self._places[np.searchsorted(self._ascending, states)]

    def solver(self, leave: np.ndarray) -> Callable[[np.ndarray], np.ndarray] | None:
        pivots = leave + self.moving

        def solve(b: np.ndarray) -> np.ndarray:
            x = np.zeros(len(b), pivots.dtype)
            for rows, moves in reversed(self.layers):
                x[rows] = (b[rows] + moves @ x) / pivots[rows]
            return x

        return solve if np.all(pivots.real > 0) else None

    def edges(self, work: WorkLimit) -> Edges:
        from scipy.sparse import vstack

        work.spend(60 * self.count, 64 * self.count)
        matrix = vstack([moves for _, moves in self.layers], format="coo")
        return Edges(matrix.row, matrix.col, matrix.data)


def _cost(states: int, profiles: int) -> tuple[float, float]:
    """Operations and bytes. A population lacks about half of the profiles, and has a move for each."""
    return 1e6 + 110 * states * profiles, states * (7 * profiles + 140)


def _undominated_sets(
    outdone: np.ndarray, outdoing: np.ndarray, work: WorkLimit
) -> tuple[np.ndarray, np.ndarray]:
    """All possible populations in ascending order, and the masks of the profiles that each is as good as."""
    states, reach = np.zeros((2, 1), np.int64)
    for profile, comparable in enumerate(outdone | outdoing):
        fits = states & comparable == 0
        work.require(*_cost(len(states) + int(fits.sum()), len(outdone)))
        states = np.append(states, states[fits] | 1 << profile)
        reach = np.append(reach, reach[fits] | outdone[profile])
    return states[1:], reach[1:]


def _vectors(problem: ProblemDescription, ones: np.ndarray, length: int) -> np.ndarray:
    """The vector of each profile, up to the order of the objectives."""
    zeros = length - ones
    if problem.family == "cocz":
        return np.column_stack((ones[:, 0] + ones[:, 1], ones[:, 0] + zeros[:, 1]))
    function = FUNCTIONS_OF_ONES["jump" if problem.family == "ojzj" else "onemax"]
    return function(np.hstack((ones, zeros)), length, problem.k)


def _mutation_matrix(mutation: MutationDescription, length: int, blocks: int) -> np.ndarray:
    """The probability of mutating one profile into another."""
    n = length * blocks
    ways = np.zeros((length + 1,) * 3)  # [flips, u, v]: the sets of that many bits that turn u ones into v
    for u, lost, gained in itertools.product(range(length + 1), repeat=3):
        if lost <= u and gained <= length - u:
            ways[lost + gained, u, u - lost + gained] = math.comb(u, lost) * math.comb(length - u, gained)
    chance_of_set = flip_law(mutation, n, n) / [float(math.comb(n, k)) for k in range(n + 1)]
    splits = itertools.product(range(length + 1), repeat=blocks)
    return np.sum(
        [chance_of_set[sum(split)] * reduce(np.kron, ways[list(split)]) for split in splits], axis=0
    )
