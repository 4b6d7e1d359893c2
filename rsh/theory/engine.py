"""All that is known about one algorithm on one problem: quoted, computed, and said in words."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rsh.description import AlgorithmDescription, ProblemDescription
from rsh.theory.catalogue import published
from rsh.theory.catalogue.remarks import published_remarks
from rsh.theory.exact import exact_law, obstacle, why_never_covered
from rsh.theory.fitness_levels import fitness_levels
from rsh.theory.flips import can_reach_every_string, one_flip_probability
from rsh.theory.law import Law
from rsh.theory.level_based import level_based_bound
from rsh.theory.level_tail import LevelTail
from rsh.theory.result import FITNESS_LEVELS, Result
from rsh.theory.settings import ALL_BUT_NOISE, tolerates
from rsh.theory.visited_levels import visited_levels
from rsh.theory.work import TooLarge, WorkLimit

CHAIN = Result(
    "Markov chain",
    "exact",
    "E[T] of the Markov chain",
    r"\mathrm{E}[T]",
    "one parent, on a function of the number of ones; (1+1) also on LeadingOnes and dynamic BinVal; "
    "RLS also on monotone functions",
    "computed",
)
FRONT_CHAIN = replace(CHAIN, conditions="SEMO or GSEMO, where a vector follows from numbers of ones")
NEVER_COVERED = Result("never covered", "exact", "∞", r"\infty", "no run can cover the front", "computed")
RANDOM_SEARCH = Result(
    "closed form",
    "exact",
    "1 / P(a uniform point is solved)",
    r"1\,/\,\Pr(\mathrm{solved})",
    "random search",
    "geometric law",
)
SAMPLED_RANDOM_SEARCH = replace(
    RANDOM_SEARCH,
    formula="1 + samples (1 / P(a uniform point is solved) − 1)",
    latex=r"1 + \mathrm{samples}\,(1\,/\,\Pr(\mathrm{solved}) - 1)",
)
COMPUTED_LEVELS = Result(
    "computed fitness levels",
    "upper",
    "1 + Σ 1/s_i",
    r"1 + \sum_i 1/s_i",
    "elitist (1+1) algorithm; one level per fitness value, left with probability at least s_i",
    FITNESS_LEVELS,
    tolerates=ALL_BUT_NOISE,
)
VISITED_LEVELS = Result(
    "visited fitness levels",
    "lower",
    "1 + Σ v_i/p_i",
    r"1 + \sum_i v_i/p_i",
    "elitist (1+1) algorithm; level i is visited with probability v_i, and left with at most p_i",
    "Doerr and Kötzing 2024",
)
LEVEL_BASED = Result(
    "level-based theorem",
    "upper",
    "μ + λ + (8/δ²) Σ (λ ln(6δλ / (4 + z_j δλ)) + 1/z_j)",
    r"\mu + \lambda + \frac{8}{\delta^2}\sum_j"
    r"\left(\lambda\ln\frac{6\delta\lambda}{4 + z_j\delta\lambda} + \frac{1}{z_j}\right)",
    "comma, tournament or ranking selection on OneMax or LeadingOnes, p ≤ 1/2, "
    "λ ≥ 4/(γ₀δ²) ln(128 (n+1) / (δ² min z_j))",
    "Corus, Dang, Eremeev and Lehre 2018",
)


@dataclass
class Theory:
    results: list[Result]
    remarks: list[str]
    law: Law | None = None
    tail: LevelTail | None = None


def theory_of(
    algorithm: AlgorithmDescription, problem: ProblemDescription, work: WorkLimit | None = None
) -> Theory:
    """Every result that holds. What would take more than `work` is left out, with a remark."""
    work = work or WorkLimit()
    theory = Theory(published(algorithm, problem), [problem.remark] if problem.remark else [])
    random = algorithm.scheme == "random_search"
    with _or_remark(theory, "The share of solved points" if random else "The Markov chain"):
        theory.law = exact_law(algorithm, problem, work)
    if reason := obstacle(algorithm, problem):
        theory.remarks.append(f"There is no exact value with these settings: {reason}.")
    theory.remarks += published_remarks(algorithm, problem, theory.law)
    if reason := why_never_covered(algorithm, problem):
        theory.remarks.append(f"The front is never covered, so the expected runtime is infinite: {reason}.")
        theory.results.append(replace(NEVER_COVERED, value=math.inf))
    elif theory.law:
        _add_exact(theory, theory.law, _row_of_law(algorithm), _goal(algorithm, problem))
    if algorithm.one_plus_one and tolerates(COMPUTED_LEVELS.tolerates, algorithm, problem):
        with _or_remark(theory, "The fitness-level computation"):
            _add_levels(theory, algorithm, problem, work)
        with _or_remark(theory, "The lower bound by fitness levels"):
            if theory.law and (visited := visited_levels(theory.law, algorithm, problem, work)):
                theory.results.append(replace(VISITED_LEVELS, value=visited.bound))
    with _or_remark(theory, "The level-based computation"):
        _add_level_based(theory, algorithm, problem, work)
    theory.results.sort(key=lambda result: ("exact", "upper", "lower", "asymptotic").index(result.kind))
    return theory


def tail_bound(
    algorithm: AlgorithmDescription, problem: ProblemDescription, times: np.ndarray
) -> np.ndarray | None:
    """An upper bound on P(T > t) for (1+1) algorithms on OneMax, by multiplicative drift; otherwise None.

    At most n zeros are each lost with probability δ = P(exactly one bit flips) / n or more per iteration, so
    P(T > t) ≤ n exp(−δ (t − 1)) (Doerr and Goldberg 2013).
    """
    if not (algorithm.one_plus_one and algorithm.mutation and problem.family == "onemax"):
        return None
    if not tolerates(ALL_BUT_NOISE, algorithm, problem):
        return None
    delta = one_flip_probability(algorithm.mutation, problem.n) / problem.n
    return np.minimum(problem.n * np.exp(-delta * (np.floor(times) - 1)), 1.0) if delta > 0 else None


def estimate(algorithm: AlgorithmDescription, problem: ProblemDescription, work: float) -> float | None:
    """The expected runtime: exact if `work` suffices, else an asymptotic formula or a lower bound."""
    # An estimate claims nothing, so it may use a formula for constant parameters somewhat beyond them.
    lenient = replace(algorithm, is_constant={"c": True, "mu": True})
    if algorithm.scheme == "uniform_ga" and algorithm.settings.ties == "offspring":
        # The formulas are for uniform ties, from which the default rule differs by a few percent.
        lenient = replace(lenient, settings=replace(algorithm.settings, ties="uniform"))
    quoted = {result.kind: result.value for result in reversed(published(lenient, problem))}
    if "exact" in quoted:
        return quoted["exact"]
    # Of the lower bounds only Jump's is close to the truth.
    close = quoted.get("asymptotic") or (quoted.get("lower") if problem.family == "jump" else None)
    with contextlib.suppress(TooLarge):
        if law := exact_law(algorithm, problem, WorkLimit(work / 30 if close else work)):
            return law.mean
    return close


@contextlib.contextmanager
def _or_remark(theory: Theory, what: str) -> Iterator[None]:
    try:
        yield
    except TooLarge as error:
        theory.remarks.append(f"{what} is too large: {error}.")
    except Exception as error:  # The results that do not depend on this computation still hold.
        theory.remarks.append(f"{what} failed: {error!r}.")


def _row_of_law(algorithm: AlgorithmDescription) -> Result:
    if algorithm.scheme != "random_search":
        return FRONT_CHAIN if algorithm.scheme == "semo" else CHAIN
    is_sampled = algorithm.settings.noise != "none" and algorithm.settings.samples > 1
    return SAMPLED_RANDOM_SEARCH if is_sampled else RANDOM_SEARCH


def _goal(algorithm: AlgorithmDescription, problem: ProblemDescription) -> str:
    if algorithm.settings.target is not None:
        return "target"
    return "whole front" if problem.objectives > 1 else "optimum"


def _add_exact(theory: Theory, law: Law, result: Result, goal: str) -> None:
    if law.mean == math.inf:
        theory.remarks.append(
            f"The {goal} may never be reached: a run can come to points that lead to it with probability 0, "
            "so the expected runtime is infinite."
        )
    if any(known.kind == "exact" for known in theory.results):
        return
    if law.beyond_range:
        theory.remarks.append("Expected times pass the range of float64, so the exact value is not known.")
        result = replace(result, kind="lower")
    theory.results.append(replace(result, value=law.mean))


def _add_levels(
    theory: Theory, algorithm: AlgorithmDescription, problem: ProblemDescription, work: WorkLimit
) -> None:
    mutation = algorithm.mutation
    assert mutation is not None
    levels = fitness_levels(problem, mutation, work, algorithm.settings)
    if levels is None:
        return
    if levels.bound < math.inf:
        theory.results.append(replace(COMPUTED_LEVELS, value=levels.bound))
        theory.tail = LevelTail.of(levels.leaving)
    elif can_reach_every_string(mutation, problem.n):
        theory.remarks.append("The fitness-level bound passes the range of float64.")
    else:
        theory.remarks.append("Fitness levels give no bound: no mutation can improve some point.")


def _add_level_based(
    theory: Theory, algorithm: AlgorithmDescription, problem: ProblemDescription, work: WorkLimit
) -> None:
    found = level_based_bound(algorithm, problem, work)
    if found is None:
        return
    if found.bound < math.inf:
        theory.results.append(replace(LEVEL_BASED, value=found.bound))
    elif found.least_lam < math.inf:
        # With the order of magnitude alone, the cells of a sweep share a few remarks.
        needed = 10 ** math.ceil(math.log10(found.least_lam))
        theory.remarks.append(
            "λ is too small for the level-based theorem. At the same rate and selective pressure, "
            f"λ = {needed:,} would be enough."
        )
