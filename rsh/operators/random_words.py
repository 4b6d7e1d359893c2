"""Whole words of independent biased bits, each bit from one random byte."""

from typing import Any

import numpy as np

from rsh.compiled import simd
from rsh.compiled.jit import Part
from rsh.rng import Rng, step

BYTE_VALUES = 256


class RandomWords(Part):
    """Eight generators like `Rng` that step together, which gives 64 bytes at a time."""

    def __init__(self) -> None:
        self.states = np.zeros(4 * 8, np.uint64)

    def seed(self, rng: Rng) -> None:
        for i in range(self.states.size):
            self.states[i] = rng.word()

    def fill(self, x: np.ndarray, chances: np.ndarray, certain: np.ndarray) -> None:
        """Make bit i of `x` a one with probability `chances[i]` / 256, and wherever `certain` has a one.

        `chances` has 64 entries for each word.
        """
        state = self._take()
        for w in range(x.size):
            words, state = step(state)
            x[w] = simd.less(simd.as_bytes(words), simd.load(chances, 64 * w, 64)) | certain[w]
        self._put(state)

    def fill_evenly(self, x: np.ndarray, chance: int) -> None:
        """`fill` with one chance, below 256, for all bits."""
        state = self._take()
        for w in range(x.size):
            words, state = step(state)
            x[w] = simd.less(simd.as_bytes(words), chance)
        self._put(state)

    def _take(self) -> Any:
        s = self.states
        return simd.load(s, 0, 8), simd.load(s, 8, 8), simd.load(s, 16, 8), simd.load(s, 24, 8)

    def _put(self, state: Any) -> None:
        for i in range(4):
            simd.store(self.states, 8 * i, state[i])
