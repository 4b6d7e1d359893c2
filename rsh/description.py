"""What an algorithm and a problem are, as plain data that says nothing of how they are implemented.

The theory and `engine=events` both work from these descriptions. `rsh.identify` makes them.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rsh.fitness import fitness_sign
from rsh.run_settings import DEFAULTS, RunSettings

Scheme = Literal[
    "plus",
    "comma",
    "uniform_ga",
    "tournament",
    "ranking",
    "metropolis",
    "mmas",
    "self_adjusting_ollga",
    "self_adjusting_comma",
    "success_rule",
    "random_search",
    "semo",
    "nsga2",
    "nsga3",
    "sms_emoa",
]


@dataclass(frozen=True)
class MutationDescription:
    """`parameter` is the rate; for `heavy_tailed` the exponent β; for `k_bit` the number of flips."""

    kind: Literal["standard", "resampling", "shift", "heavy_tailed", "k_bit"]
    parameter: float

    @property
    def has_rate(self) -> bool:
        return self.kind in ("standard", "resampling", "shift")

    def check(self, n: int) -> None:
        """Raise ValueError unless this is a mutation of n bits."""
        x = self.parameter
        valid = dict.fromkeys(("standard", "resampling", "shift"), 0 < x <= 1)
        valid |= {"heavy_tailed": 0 <= x < np.inf, "k_bit": 1 <= x <= n and x == int(x)}
        if not valid.get(self.kind):
            raise ValueError(f"{self.kind} {x} is no mutation of {n} bits; the kinds are {', '.join(valid)}")


@dataclass(frozen=True)
class AlgorithmDescription:
    """`plus` and `comma` only mutate. `uniform_ga` is plus selection, always crossing two parents first.

    Under `tournament` and `ranking`, λ mutants of selected parents replace all μ = λ parents.
    `semo` is SEMO with any mutation, and so GSEMO too.
    """

    scheme: Scheme
    mutation: MutationDescription | None = None
    mu: int = 1
    lam: int = 1
    loop: Literal["one_plus_one", "ea", "ga", ""] = field(default="", compare=False)
    """The implementation. It changes no runtime, but decides which of equally good points a run keeps."""
    is_constant: Mapping[str, bool] = field(default_factory=dict, compare=False)
    """Whether `c` (the rate times n) and `mu` stay the same as n grows, as far as that is known."""
    settings: RunSettings = DEFAULTS
    """The settings that it runs with."""
    pc: float = 0.0
    mating: str = "fair"
    crowding: str = "classic"
    """These three are parameters of NSGA-II."""
    lam_max: float = math.inf
    """The cap on a λ that adjusts itself."""
    s: float = math.nan
    factor: float = math.nan
    """These two are parameters of the success rules."""
    pressure: float = math.nan
    """The size of a tournament, or the η of linear ranking."""
    alpha: float = math.nan
    """Metropolis accepts a loss d with probability α^−d."""
    rho: float = math.nan
    """The evaporation rate of MMAS."""

    @property
    def one_plus_one(self) -> bool:
        return self.scheme == "plus" and self.mu == self.lam == 1

    def on_bits(self, n: int) -> "AlgorithmDescription":
        """The same algorithm as published results know it at this size. At ρ = 1, MMAS is the (1+1) EA."""
        if self.scheme == "mmas" and self.rho == 1:
            return AlgorithmDescription(
                "plus", MutationDescription("standard", 1 / n), settings=self.settings
            )
        return self


@dataclass(frozen=True, eq=False)
class ProblemDescription:
    """A problem of n variables. A built-in one is given by its `family`, n and `k` alone, at any size.

    | `family` | What it is |
    |---|---|
    | the name of a built-in problem | That problem. For `pbo`, `k` is the number of the function. |
    | `ones` | Another function of the number of ones, whose n+1 values are in `table`. |
    | `bit_strings` | Another function on bit strings, with a known optimum. It may come with `values`. |
    | `other` | Anything else. |
    """

    n: int
    family: str
    k: int = 0
    table: np.ndarray | None = None
    maximize: bool = True
    """If not, the problem's own values are minimised, and those of a named `family` are their negatives."""
    values: np.ndarray | None = None
    """The fitness of all 2^n strings, higher being better. Bit i of the index is x_i."""
    tolerance: float = 0.01
    """The relative error that counts as solved in a box."""
    remark: str = ""
    """Why `table` or `values` is missing, if the reader of a report should know."""
    has_inverted_bits: bool = False
    """Whether it is the function of its `family` only after some bits are permuted or inverted."""
    objectives: int = 1
    stated_front_size: float = math.nan
    """For the family `other` with several objectives, if it is known."""
    has_one_instance: bool = False
    """For `INSTANCE_FAMILIES`: whether all runs meet the same random instance, which can be drawn again."""
    vertices: int = 0
    """Of a random graph for `mst`, whose weights are whole numbers up to vertices². It is 0 for a file."""

    @property
    def sign(self) -> float:
        """The factor from the problem's own values to fitness, of which more is better."""
        return fitness_sign(self.maximize)

    @property
    def depends_on_ones_only(self) -> bool:
        return self.family == "ones" or self.family in FUNCTIONS_OF_ONES

    @property
    def has_ties_among_ones(self) -> bool:
        """Whether this function of the number of ones may give two numbers the same value."""
        if self.table is not None:
            return len(np.unique(self.table)) <= self.n
        return self.family not in ("onemax", "jump", "cliff", "trap")

    @property
    def front_size(self) -> float:
        """The number of vectors in the Pareto front; NaN if it is unknown, or there is one objective."""
        blocks = max(self.objectives // 2, 1)
        length = self.n // blocks
        sizes = {"oneminmax": length + 1, "lotz": length + 1, "ojzj": length - 2 * self.k + 3}
        sizes["cocz"] = self.n // 2 + 1
        return sizes[self.family] ** blocks if self.family in sizes else self.stated_front_size

    @property
    def optimal_fitness(self) -> float:
        """With several objectives it is the size of the front. NaN if the description does not tell."""
        if self.objectives > 1:
            return self.front_size
        if self.table is not None:
            return float(np.max(self.sign * self.table))
        if self.family in FUNCTIONS_OF_ONES:
            return float(FUNCTIONS_OF_ONES[self.family](np.array(self.n), self.n, self.k))
        if self.family in ("leadingones", "dlb", "dynamic_binval"):
            return self.n
        return self.n * (self.n + 1) / 2 if self.family == "linear" else math.nan


FUNCTIONS_OF_ONES: dict[str, Callable[[np.ndarray, int, int], Any]] = {
    "onemax": lambda u, n, k: u,
    "needle": lambda u, n, k: u == n,
    "jump": lambda u, n, k: np.where((u <= n - k) | (u == n), k + u, n - u),
    "plateau": lambda u, n, k: np.where((u <= n - k) | (u == n), u, n - k),
    "cliff": lambda u, n, k: np.where(u <= n - k, u, u - k + 0.5),
    "trap": lambda u, n, k: np.where(u == n, n + 1, n - u),
    "twomax": lambda u, n, k: np.maximum(u, n - u),
}
"""The value of a string with u ones."""

INSTANCE_FAMILIES = ("random_linear", "hot_topic", "max_3sat", "mst", "vertex_cover", "max_coverage")
"""Their descriptions leave out the instance, so a result on them must hold for every one."""

_PBO_FAMILIES = {1: "onemax", 2: "leadingones", 3: "linear"}
_BLOCK = 2**15


def of_ones(table: np.ndarray) -> ProblemDescription:
    """The function with value `table[u]` at u ones, recognised by its values."""
    table = np.asarray(table, dtype=float)
    return simplified(ProblemDescription(len(table) - 1, "ones", table=table))


def simplified(problem: ProblemDescription) -> ProblemDescription:
    """The same function under the name that published results use for it, if it has one."""
    n, family, k = problem.n, problem.family, problem.k
    if problem.table is not None:
        return _recognised_by_values(problem, problem.table)
    if family == "pbo" and k in _PBO_FAMILIES:
        return replace(problem, family=_PBO_FAMILIES[k], k=0)
    if (family in ("royal_road", "plateau") and k == 1) or (family == "needle" and n == 1):
        return ProblemDescription(n, "onemax")
    if family == "ojzj" and k == 1:
        return replace(problem, family="oneminmax", k=0)
    if family == "royal_road" and k == n:
        return ProblemDescription(n, "needle")
    return problem


def _recognised_by_values(problem: ProblemDescription, table: np.ndarray) -> ProblemDescription:
    n, sign = problem.n, problem.sign

    def has_values_of(family: str, k: int) -> bool:
        # Comparing block by block takes no memory of size n, and stops at the first difference.
        for start in range(0, n + 1, _BLOCK):
            block = sign * table[start : start + _BLOCK]
            ones = np.arange(start, start + len(block), dtype=float)
            if not np.array_equal(block, FUNCTIONS_OF_ONES[family](ones, n, k)):
                return False
        return True

    candidates = [("onemax", 0), ("needle", 0)]
    if 2 <= (gap := sign * table[0]) <= n:
        candidates.append(("jump", int(gap)))
    for family, k in candidates:
        if has_values_of(family, k):
            return ProblemDescription(n, family, k, maximize=problem.maximize)
    return replace(problem, family="other", table=None) if np.isnan(table.max()) else problem
