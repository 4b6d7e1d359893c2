"""The benchmarks with several objectives, all of which are maximised.

Each is a pair of functions. For 2b objectives the string is cut into b equal blocks, and each gives a pair.
"""

import numpy as np

from rsh.bits import ALL, LANES, bit, flip
from rsh.compiled.hints import rarely
from rsh.compiled.jit import inline
from rsh.machine import high_product, popcount, trailing_zeros
from rsh.problems.multiobjective import OFF_THE_FRONT, MultiObjectiveProblem, require_room_for_front
from rsh.problems.unitation import flipped_ones, jump
from rsh.spaces import Bits, require


def _block_length(n: int, objectives: int) -> int:
    require(
        objectives >= 2 and objectives % 2 == 0, f"objectives = {objectives} is not a positive even number"
    )
    blocks = objectives // 2
    require(n % blocks == 0, f"n = {n} cannot be cut into {blocks} equal blocks, for {objectives} objectives")
    return n // blocks


@inline
def _word_within(x: np.ndarray, w: int, start: int, end: int, inverted: bool) -> np.uint64:
    """Word w of `x` or of its complement, with only the bits from `start` to `end` − 1."""
    word = ~x[w] if inverted else x[w]
    return word & (ALL << np.uint64(max(start - 64 * w, 0))) & (ALL >> np.uint64(max(64 * w + 64 - end, 0)))


@inline
def _ones_within(x: np.ndarray, start: int, end: int) -> int:
    total = 0
    for w in range(start >> 6, (end + 63) >> 6):
        total += popcount(_word_within(x, w, start, end, False))
    return total


@inline
def _first_zero(x: np.ndarray, start: int, end: int) -> int:
    """The first position from `start` to `end` − 1 that has a zero, or `end`."""
    for w in range(start >> 6, (end + 63) >> 6):
        zeros = _word_within(x, w, start, end, True)
        if zeros:
            return 64 * w + trailing_zeros(zeros)
    return end


@inline
def _after_last_one(x: np.ndarray, start: int, end: int) -> int:
    """The position after the last one from `start` to `end` − 1, or `start`."""
    for w in range((end - 1) >> 6, (start >> 6) - 1, -1):
        word = _word_within(x, w, start, end, False)
        if word:
            for shift in (1, 2, 4, 8, 16, 32):  # This sets all bits below the highest.
                word |= word >> np.uint64(shift)
            return 64 * w + popcount(word)
    return start


class BlockProblem(MultiObjectiveProblem):
    """A block is Pareto-optimal just if its two values have the largest possible sum.

    `optimal_pairs` lists these pairs, and the front is all their combinations.
    """

    def __init__(self, n: int, objectives: int, optimal_pairs: np.ndarray) -> None:
        self.blocks, self.length = objectives // 2, _block_length(n, objectives)
        size = len(optimal_pairs) ** self.blocks
        require_room_for_front(size)
        super().__init__(Bits(n), objectives, front_size=size, reference=-1)
        self.optimal_pairs, self.best_sum = optimal_pairs.astype(float), float(optimal_pairs[0].sum())
        self.span = float(optimal_pairs.max())
        self.place_of_pair = np.zeros(int(self.span) + 1, np.int64)
        """By its first value, the number of an optimal pair."""
        self.place_of_pair[optimal_pairs[:, 0].astype(int)] = np.arange(len(optimal_pairs))

    def may_fail(self) -> bool:
        return not self.builtin

    def knows_front(self) -> bool:
        return True

    def pareto_front(self) -> np.ndarray:
        places = np.indices([len(self.optimal_pairs)] * self.blocks).reshape(self.blocks, -1).T
        return self.optimal_pairs[places].reshape(len(places), self.objectives)

    def place_on_front(self, vector: np.ndarray) -> int:
        place = self.place_of_pair[np.uint64(np.int64(vector[0]))]
        is_optimal = vector[0] + vector[1] == self.best_sum
        if rarely(self.blocks > 1):
            for j in range(2, self.objectives, 2):
                place = place * len(self.optimal_pairs) + self.place_of_pair[np.int64(vector[j])]
                is_optimal &= vector[j] + vector[j + 1] == self.best_sum
        return place if is_optimal else OFF_THE_FRONT


class UnitationPairs(BlockProblem):
    """`table[u]` is the pair of every block with u ones. Its first value, a whole number, tells u."""

    def __init__(self, n: int, objectives: int, table: np.ndarray) -> None:
        sums = table.sum(axis=1)
        super().__init__(n, objectives, table[sums == sums.max()])
        self.table = np.ascontiguousarray(table, float)
        self.ones = np.zeros(int(self.span) + 1, np.int64)
        self.ones[table[:, 0].astype(int)] = np.arange(len(table))
        # ⌊i/length⌋ is the high word of 2i times this, while n < 2^31. Multiplying is quicker than dividing.
        self.reciprocal = np.uint64(2**63 // self.length + 1)

    def values(self, x: np.ndarray, vector: np.ndarray) -> None:
        for block in range(self.blocks):
            u = _ones_within(x, block * self.length, (block + 1) * self.length)
            vector[2 * block], vector[2 * block + 1] = self.table[u, 0], self.table[u, 1]

    def update(self, x: np.ndarray, vector: np.ndarray, flips: np.ndarray, count: int) -> None:
        if rarely(self.blocks > 1):
            for i in range(count):
                block = high_product(2 * np.int64(flips[i]), self.reciprocal)
                self._add_ones(vector[2 * block :], 1 - 2 * bit(x, flips[i]))
            return
        self._add_ones(vector, count - 2 * flipped_ones(x, flips, count))

    def _add_ones(self, pair: np.ndarray, gain: np.integer | int) -> None:
        u = np.uint64(self.ones[np.uint64(np.int64(pair[0]))] + gain)
        pair[0], pair[1] = self.table[u, 0], self.table[u, 1]


def _pairs_of_sum(total: int, least_first: int = 0, least_second: int = 0) -> np.ndarray:
    require_room_for_front(total - least_first - least_second + 1)
    first = np.arange(least_first, total - least_second + 1)
    return np.column_stack([first, total - first])


class OneMinMax(UnitationPairs):
    """The number of zeros and the number of ones."""

    def __init__(self, n: int, objectives: int = 2) -> None:
        super().__init__(n, objectives, _pairs_of_sum(_block_length(n, objectives))[::-1])

    def _add_ones(self, pair: np.ndarray, gain: np.integer | int) -> None:
        """This is much quicker than two look-ups in tables."""
        pair[0] -= gain
        pair[1] += gain


def ojzj(n: int, k: int, objectives: int = 2) -> UnitationPairs:
    """OneJumpZeroJump: Jump of the ones and Jump of the zeros."""
    length = _block_length(n, objectives)
    require(2 * k <= length, f"k = {k} exceeds half of {'n' if length == n else 'a block'} = {length}")
    require_room_for_front(length - 2 * k + 3)
    of_ones = jump(length, k).table
    return UnitationPairs(n, objectives, np.column_stack([of_ones, of_ones[::-1]]))


class LOTZ(BlockProblem):
    """The number of leading ones and the number of trailing zeros."""

    def __init__(self, n: int, objectives: int = 2) -> None:
        super().__init__(n, objectives, _pairs_of_sum(_block_length(n, objectives)))

    def values(self, x: np.ndarray, vector: np.ndarray) -> None:
        for block in range(self.blocks):
            start, end = block * self.length, (block + 1) * self.length
            vector[2 * block] = _first_zero(x, start, end) - start
            vector[2 * block + 1] = end - _after_last_one(x, start, end)

    def update(self, x: np.ndarray, vector: np.ndarray, flips: np.ndarray, count: int) -> None:
        self._update_block(x, vector, flips, count, 0)
        if rarely(self.blocks > 1):
            for block in range(1, self.blocks):
                self._update_block(x, vector[2 * block :], flips, count, block * self.length)

    def _update_block(
        self, x: np.ndarray, pair: np.ndarray, flips: np.ndarray, count: int, start: int
    ) -> None:
        end = start + self.length
        # The least distances of a flip from the two ends. For a flip outside they wrap round to be huge.
        from_start = from_end = np.uint32(2**32 - 1)
        for i in range(LANES):
            position = np.int64(flips[i]) if i < count else -(2**31)
            from_start = min(from_start, np.uint32((position - start) & 0xFFFFFFFF))
            from_end = min(from_end, np.uint32((end - 1 - position) & 0xFFFFFFFF))
        if rarely(count > LANES):
            for i in range(LANES, count):
                position = np.int64(flips[i])
                from_start = min(from_start, np.uint32((position - start) & 0xFFFFFFFF))
                from_end = min(from_end, np.uint32((end - 1 - position) & 0xFFFFFFFF))
        ones, zeros = np.int64(pair[0]), np.int64(pair[1])
        pair[0], pair[1] = min(ones, np.int64(from_start)), min(zeros, np.int64(from_end))
        if rarely((from_start == ones) | (from_end == zeros)):
            flip(x, flips, count)
            pair[0] = _first_zero(x, start + int(pair[0]), end) - start
            pair[1] = end - _after_last_one(x, start, end - int(pair[1]))
            flip(x, flips, count)


class COCZ(BlockProblem):
    """The number of ones, and the ones in the first half plus the zeros in the second."""

    def __init__(self, n: int) -> None:
        require(n % 2 == 0, f"n = {n} is odd")
        self.half = n // 2
        super().__init__(n, 2, _pairs_of_sum(3 * self.half, self.half, self.half))

    def values(self, x: np.ndarray, vector: np.ndarray) -> None:
        first, second = _ones_within(x, 0, self.half), _ones_within(x, self.half, self.n)
        vector[0], vector[1] = first + second, first + self.half - second

    def update(self, x: np.ndarray, vector: np.ndarray, flips: np.ndarray, count: int) -> None:
        gain = gain_in_second_half = 0
        for i in range(LANES):
            change = (1 - 2 * bit(x, flips[i])) * (i < count)
            gain, gain_in_second_half = gain + change, gain_in_second_half + change * (flips[i] >= self.half)
        for i in range(LANES, count):
            change = 1 - 2 * bit(x, flips[i])
            gain, gain_in_second_half = gain + change, gain_in_second_half + change * (flips[i] >= self.half)
        vector[0] += gain
        vector[1] += gain - 2 * gain_in_second_half
