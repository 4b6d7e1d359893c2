"""What an algorithm may ask of a problem."""

import math
from typing import Any

import numpy as np

from rsh.bits import WordSet, flip
from rsh.compiled.jit import Part, is_builtin
from rsh.spaces import Space

PER_RUN = "per_run"


def instance_generator(number: int) -> np.random.Generator:
    """What instance `number` of a random problem is drawn from, whatever the sweep and its seed."""
    return np.random.default_rng(number)


class Problem(Part):
    """A function on a search space.

    A point's *state* is one number from which its value follows, such as its number of ones. By default it is
    the value itself. A subclass defines `state`, and the other methods where it can do better.
    """

    state_type: type = np.float64
    """The type in which algorithms store states."""
    calls_foreign_code = False
    """True if evaluating calls code from outside this package, which may draw random numbers of its own."""
    error = ""
    """The traceback, if the last NaN stands for an exception."""
    is_noisy = False
    """True if algorithms see `noisy_value`, and not the true value that `state` gives."""
    has_true_values = True
    """False for a noisy problem of which only noisy values are known. Its states mean nothing."""
    may_hide_noise = True
    """False once the user has said whether the problem is noisy. Until then, users' code is watched."""
    instance_per_run = False
    """True if `load_instance(r + 1)` must be called before run r."""
    instances_share_optimum = False
    changing_order: Any = None
    """On a dynamic problem, the part whose `change(rng)` begins each generation (`rsh.problems.dynamic`)."""
    is_simulation = False
    """True for a `Simulation`, which has constraints or named variables, and is never compiled."""
    why_no_optimum = ""
    """For the user, if a problem that usually computes its optimum has not."""

    def __init__(self, space: Space, optimum: float | None, maximize: bool = True) -> None:
        self.space, self.n = space, space.n
        self.optimum = math.nan if optimum is None else float(optimum)
        self.maximize = maximize
        self.builtin = is_builtin(type(self))
        self.incremental = type(self).state_after is not Problem.state_after
        if not self.builtin and self.defined_values()[1]:
            self.is_noisy = True

    def defined_values(self) -> tuple[bool, bool]:
        """Whether the class has a method of its own for true values, and one for noisy values."""
        return type(self).state is not Problem.state, type(self).noisy_value is not Problem.noisy_value

    def declare_noise(self, noisy: bool) -> None:
        """Take in the key `noisy` from the file of a user's class. Beside `noisy_value`, `state` is true."""
        self.may_hide_noise, self.is_noisy = False, noisy
        self.has_true_values = all(self.defined_values()) or not noisy
        if not (self.has_true_values or math.isnan(self.optimum)):
            raise ValueError(
                "a problem with only noisy values has no optimum, since no run could be known to have found "
                "it. Pass optimum=None, or let `state` give the true value and `noisy_value(x)` a noisy one"
            )

    def load(self) -> None:
        """Do the costly set-up that only running needs."""

    def for_objectives(self, several: bool) -> "Problem":
        """The form in which an algorithm for one or for several objectives meets the problem."""
        return self

    def choose_instance(self, instance: int | str) -> None:
        """End the constructor of a problem with many instances: `instance` is a number or `per_run`."""
        self.instance_per_run = instance == PER_RUN
        self.load_instance(1 if self.instance_per_run else int(instance))

    def load_instance(self, number: int) -> None:
        """Become that instance, with its `optimum`. n stays, and so does the type of each attribute."""
        raise NotImplementedError

    def common_optimum(self) -> float:
        """The optimum that all runs share; NaN if it is unknown, or if each has its own."""
        return math.nan if self.instance_per_run and not self.instances_share_optimum else self.optimum

    def rounding(self) -> float:
        """How far an optimal point's value may fall short of `optimum`: ten times 0.1 is less than 1."""
        return min(self.n * math.ulp(self.optimum), 0.25) if self.calls_foreign_code else 0.0

    def state(self, x: np.ndarray) -> Any:
        if self.has_true_values:
            raise NotImplementedError
        return math.nan

    def value(self, state: Any) -> float:
        return float(state)

    def noisy_value(self, x: np.ndarray) -> float:
        """What one evaluation of `x` shows, apart from the noise that a run's settings add."""
        return self.value(self.state(x))

    def state_after(self, x: np.ndarray, state: Any, flips: np.ndarray, count: int) -> Any:
        """The state of bit string `x` with `flips[:count]` flipped. `x` has `state` and stays as it is."""
        flip(x, flips, count)
        state = self.state(x)
        flip(x, flips, count)
        return state

    def prefers_flips(self) -> bool:
        """True if `state` costs so much that a crossover's child is better evaluated by `state_after`."""
        return False

    def state_after_swap(self, x: np.ndarray, state: Any, i: int, j: int) -> Any:
        """The state of permutation `x` with entries i ≤ j exchanged. `x` has `state` and stays as it is."""
        x[i], x[j] = x[j], x[i]
        state = self.state(x)
        x[i], x[j] = x[j], x[i]
        return state

    # Shortcuts for the (1+1) algorithms, to which it does not matter how bad a rejected offspring is.
    # They are used only on `builtin` problems: a subclass may inherit them and give its states other values.

    def flips_worsen(self, state: Any, count: int) -> bool:
        """True if flipping `count` uniform bits gives a worse value, except with probability below 2^−64."""
        return False

    def may_help(self, x: np.ndarray, state: Any, i: int) -> bool:
        """An offspring of `x` in which no flipped bit i may help is worse, unless all of them are neutral."""
        return True

    def is_neutral(self, state: Any, i: int) -> bool:
        """Asked only where `has_many_ties`. Flipping neutral bits changes neither state nor `may_help`."""
        return False

    def has_many_ties(self) -> bool:
        """True if offspring often tie with their parent, and a tie means equal states and equal quality."""
        return False

    def swap_worsens(self, x: np.ndarray, i: int, j: int) -> bool:
        """True if exchanging entries i ≤ j of permutation `x` is known to give a worse value."""
        return False

    # A function with more values than float64 can hold reports a coarser value, and defines these methods to
    # break the ties. `rsh.comparison` calls them.

    def has_finer_order(self) -> bool:
        """True if, of any two different points of equal value, one is better."""
        return False

    def finer(self, x: np.ndarray, y: np.ndarray) -> bool:
        """Whether `x` is strictly better than `y`, given equal values."""
        return False

    def finer_within(self, x: np.ndarray, y: np.ndarray, differing: WordSet) -> bool:
        """`finer` for bit strings that are equal outside these words."""
        return self.finer(x, y)

    def finer_than_offspring(self, x: np.ndarray, flips: np.ndarray, count: int) -> bool:
        """Whether `x` is strictly better than its offspring, given equal values."""
        return False

    def loss_by_flips(self, x: np.ndarray, flips: np.ndarray, count: int) -> float:
        """The exact value of `x` less that of its offspring. NaN if the finer order has no such values."""
        return math.nan
