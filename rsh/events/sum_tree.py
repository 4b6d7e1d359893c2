"""Weights that change, and draws in proportion to them."""

import numpy as np

from rsh.compiled.jit import Part
from rsh.rng import Rng


class SumTree(Part):
    """Node i holds the sum of the nodes 2i and 2i + 1, and the leaves from `size` on are the weights.

    Sums are always computed anew and never by subtraction, so a weight of 10^−300 survives one of 1.
    """

    def __init__(self, size: int) -> None:
        self.size, self.sums = size, np.zeros(2 * size)

    def clear(self) -> None:
        for node in range(self.sums.size):
            self.sums[node] = 0.0

    def total(self) -> float:
        return self.sums[1]

    def set_weight(self, item: int, weight: float) -> None:
        node, one = np.uint64(self.size + item), np.uint64(1)
        self.sums[node] = weight
        while node > one:
            weight += self.sums[node ^ one]
            node >>= one
            self.sums[node] = weight

    def draw(self, rng: Rng) -> int:
        """The total must be positive. Rounding never leads to an item without weight."""
        node, point = 1, rng.uniform() * self.total()
        while node < self.size:
            left, right = self.sums[np.uint64(2 * node)], self.sums[np.uint64(2 * node + 1)]
            goes_right = (point >= left) & (right > 0.0)
            node, point = 2 * node + goes_right, point - left * goes_right
        return node - self.size
