"""Bit strings, packed into 64-bit words: bit i is bit i % 64 of word i // 64, and unused bits are zero.

An offspring by mutation is its parent and a list of distinct positions, `flips[:count]`. The first `LANES`
entries of that list are always valid positions, whatever `count` is. Code may therefore read them all and
mask out the surplus, which is much faster than a branch on a random count.
"""

import numpy as np

from rsh.compiled.jit import Part, inline
from rsh.machine import popcount, trailing_zeros

LANES = 4
ONE = np.uint64(1)
ALL = np.uint64(2**64 - 1)


def new_bits(n: int, *rows: int) -> np.ndarray:
    return np.zeros((*rows, (n + 63) // 64), np.uint64)


def new_flips(n: int) -> np.ndarray:
    return np.zeros(max(n, LANES), np.uint32)


def pack(bits: np.ndarray) -> np.ndarray:
    x = new_bits(len(bits))
    packed = np.packbits(np.asarray(bits, np.uint8), bitorder="little")
    x.view(np.uint8)[: len(packed)] = packed
    return x


@inline
def bit(x: np.ndarray, i: int) -> np.int64:
    position = np.uint64(i)
    return np.int64((x[position >> np.uint64(6)] >> (position & np.uint64(63))) & ONE)


@inline
def toggle(x: np.ndarray, i: int, on: bool) -> None:
    """Flip bit i if `on`."""
    position = np.uint64(i)
    x[position >> np.uint64(6)] ^= np.uint64(on) << (position & np.uint64(63))


@inline
def flip(x: np.ndarray, flips: np.ndarray, count: int) -> None:
    for j in range(LANES):
        toggle(x, flips[j], j < count)
    for j in range(LANES, count):
        toggle(x, flips[np.uint64(j)], True)


@inline
def ones(x: np.ndarray) -> int:
    total = 0
    for w in range(x.size):
        total += popcount(x[w])
    return total


@inline
def next_one(w: int, word: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The position of the lowest one in word number w, and the word without it."""
    return np.uint64(64 * w + trailing_zeros(word)), word & (word - ONE)


@inline
def last_word_mask(n: int) -> np.uint64:
    return ALL >> np.uint64(-n & 63)


@inline
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """`target[:] = source`, without the temporary array that numba would allocate."""
    for w in range(source.size):
        target[w] = source[w]


class WordSet(Part):
    """A set of word numbers, `members[:size[0]]`: those in which some strings may differ.

    Copying or comparing these strings can skip all other words.
    """

    def __init__(self, n: int) -> None:
        self.capacity = (n + 63) // 64
        self.members, self.marks = np.zeros(self.capacity, np.uint32), np.zeros(self.capacity, np.bool_)
        self.size = np.zeros(1, np.int64)

    def is_dense(self) -> bool:
        """Whether going through all words is quicker than going through the members."""
        return 8 * self.size[0] >= self.capacity

    def fill(self) -> None:
        for w in range(self.capacity):
            self.members[w], self.marks[w] = w, True
        self.size[0] = self.capacity

    def clear(self) -> None:
        for w in self.members[: self.size[0]]:
            self.marks[w] = False
        self.size[0] = 0

    def add(self, w: int) -> None:
        if not self.marks[w]:
            self.members[self.size[0]], self.marks[w] = w, True
            self.size[0] += 1

    def add_flips(self, flips: np.ndarray, count: int) -> None:
        if self.size[0] < self.capacity:
            for j in range(count):
                self.add(flips[j] >> np.uint32(6))

    def copy(self, source: np.ndarray, target: np.ndarray) -> None:
        if self.is_dense():
            copy(source, target)
        else:
            for w in self.members[: self.size[0]]:
                target[w] = source[w]
