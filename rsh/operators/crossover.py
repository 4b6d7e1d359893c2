"""Crossover of bit strings, a word at a time. Each yields one child."""

import numpy as np

from rsh.bits import ALL, ONE, new_bits, new_flips
from rsh.compiled.hints import rarely
from rsh.compiled.jit import Part, inline
from rsh.machine import opaque
from rsh.operators.sampling import Positions, random_subset
from rsh.rng import Rng, State, step
from rsh.spaces import require


@inline
def _step_in_a_long_loop(state: State) -> tuple[np.uint64, State]:
    """`step`. Without `opaque` the optimiser regroups the sums of successive steps, which slows them."""
    a, b, c, counter = state
    word, (a, b, c, _) = step((np.uint64(opaque(a + counter)), b, c, np.uint64(0)))
    return word, (a, b, c, counter + ONE)


class Crossover(Part):
    parents = 2

    def prepare(self, n: int) -> None:
        """Called once, in Python, with the length of the strings."""

    def cross(
        self, genomes: np.ndarray, mates: np.ndarray, child: np.ndarray, words: np.ndarray, rng: Rng
    ) -> None:
        """Fill these `words` of `child` from the rows `mates` of `genomes`. All agree in the other words."""
        raise NotImplementedError


class UniformCrossover(Crossover):
    """Copies each bit from a parent chosen uniformly."""

    def __init__(self, parents: int = 2) -> None:
        require(parents >= 2, "crossover needs at least two parents")
        self.parents = parents

    def cross(
        self, genomes: np.ndarray, mates: np.ndarray, child: np.ndarray, words: np.ndarray, rng: Rng
    ) -> None:
        x, y = genomes[mates[0]], genomes[mates[1]]
        state = rng.take()
        for w in words:
            choices, state = _step_in_a_long_loop(state)
            child[w] = x[w] ^ ((x[w] ^ y[w]) & choices)
        rng.put(state)
        if rarely(self.parents > 2):
            # Parent i takes each bit over with probability 1/(i+1), which keeps the choice uniform.
            for i in range(2, self.parents):
                y, share = genomes[mates[i]], ALL // np.uint64(i + 1) + ONE
                for w in words:
                    if child[w] != y[w]:
                        child[w] ^= random_subset(rng, child[w] ^ y[w], share)


class KPointCrossover(Crossover):
    """Changes from one parent to the other at `cuts` distinct gaps, uniform among the n − 1 inner ones."""

    def __init__(self, cuts: int = 1) -> None:
        self.cuts = cuts

    def prepare(self, n: int) -> None:
        require(self.cuts < n, f"cuts = {self.cuts} exceeds the {n - 1} gaps between {n} bits")
        self.positions, self.gaps, self.second = Positions(n - 1), new_flips(self.cuts), new_bits(n)

    def cross(
        self, genomes: np.ndarray, mates: np.ndarray, child: np.ndarray, words: np.ndarray, rng: Rng
    ) -> None:
        self.positions.draw(self.cuts, rng, self.gaps)
        if self.cuts * words.size < child.size:
            self.mark_some(words)
        else:
            self.mark_all()
        x, y = genomes[mates[0]], genomes[mates[1]]
        for w in words:
            child[w] = x[w] ^ ((x[w] ^ y[w]) & self.second[w])

    # These two set in `second` the bits that have an odd number of cuts before them.

    def mark_some(self, words: np.ndarray) -> None:
        for w in words:
            mask = np.uint64(0)
            for j in range(self.cuts):
                offset = np.int64(self.gaps[j]) + 1 - 64 * np.int64(w)
                mask ^= ALL << np.uint64(offset * (offset > 0)) if offset < 64 else np.uint64(0)
            self.second[w] = mask

    def mark_all(self) -> None:
        second, odd = self.second, np.uint64(0)
        for w in range(second.size):
            second[w] = 0
        for j in range(self.cuts):
            start = np.uint64(self.gaps[j]) + ONE
            second[start >> np.uint64(6)] ^= ALL << (start & np.uint64(63))
        for w in range(second.size):
            second[w] ^= ALL * odd
            odd = second[w] >> np.uint64(63)
