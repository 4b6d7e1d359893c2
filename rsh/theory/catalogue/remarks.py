"""Published results that give only an order of growth, and so a remark in place of a value."""

import math
from collections.abc import Callable

from rsh.description import AlgorithmDescription, ProblemDescription
from rsh.run_settings import initial_ones
from rsh.theory.law import Law
from rsh.theory.result import (
    constant_c,
    harmonic,
    has_usual_rate,
    is_ea,
    is_gsemo,
    is_pair,
    is_usual_nsga2,
    rate,
)
from rsh.theory.settings import START, TARGET, TIES, UNSURE_TARGET, changed_settings
from rsh.theory.thresholds import error_threshold

_THRESHOLD = "the threshold log n / log(e/(e−1))"

_Text = Callable[[AlgorithmDescription, ProblemDescription, Law | None], str | None]
_REMARKS: list[tuple[frozenset[str], _Text]] = []


def published_remarks(
    algorithm: AlgorithmDescription, problem: ProblemDescription, law: Law | None
) -> list[str]:
    """`law` is that of the runtime, if it is known."""
    changed = changed_settings(algorithm, problem)
    texts = (text(algorithm, problem, law) for tolerated, text in _REMARKS if changed <= tolerated)
    return [text for text in texts if text]


def _remark(tolerates: frozenset[str] = frozenset()) -> Callable[[_Text], None]:
    """Decorate a function that gives a remark, or None outside its conditions."""
    return lambda text: _REMARKS.append((tolerates, text))


@_remark()
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    if a.scheme == "self_adjusting_ollga" and f.family == "onemax" and a.lam_max >= f.n:
        return (
            "The expected runtime is linear in n for every small enough update factor (Doerr and Doerr 2018)."
        )
    return None


@_remark(tolerates=TIES)
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    if a.scheme == "comma" and a.mu == 1 and f.family == "onemax" and has_usual_rate(a, f):
        return _comma_threshold(a.lam, f.n, law)
    return None


@_remark(tolerates=TIES)
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    if a.scheme == "uniform_ga" and a.lam == 1 and f.family == "onemax" and a.settings.ties != "uniform":
        return "The published leading terms of this GA are proven for ties=uniform, and are shown only there."
    return None


@_remark(tolerates=frozenset({"noise", "noise_level"}))
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    if not (_is_ea_under_one_bit_noise(a, f) and f.n > 1):
        return None

    def side_of(threshold: float) -> str:
        return "at most" if a.settings.noise_level <= threshold * (1 + 1e-12) else "above"

    if f.family == "onemax":
        return (
            "Under one-bit noise of probability q, the expected runtime is polynomial just for "
            f"q = O(log n / n) (Droste 2004). Here q is {side_of(math.log(f.n) / f.n)} ln(n)/n."
        )
    if f.family == "leadingones":
        return (
            "Under one-bit noise of probability q ≤ 1/2, the expected runtime is Θ(n²) exp(Θ(min(q n², n))), "
            "and so polynomial just for q = O(log n / n²) (Sudholt 2021). "
            f"Here q is {side_of(math.log(f.n) / f.n**2)} ln(n)/n²."
        )
    return None


@_remark(tolerates=frozenset({"noise", "noise_level", "reevaluate"}))
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    if _is_ea_under_one_bit_noise(a, f) and a.settings.reevaluate == "never" and f.family == "leadingones":
        return (
            "Without re-evaluation, the expected runtime stays O(n²) up to a constant probability of one-bit "
            "noise (Antipov and Doerr 2025)."
        )
    return None


@_remark()
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    if is_gsemo(a, f) and f.family == "cocz":
        return "The expected runtime is Θ(n² log n) (Doerr, Krejca and Opris 2025)."
    if is_usual_nsga2(a, f) and is_pair(f, "ojzj"):
        return (
            "No vector of the front is ever lost, and the expected runtime is O(μ n^k) (Doerr and Qu 2023)."
        )
    if a.scheme == "semo" and a.mutation and a.mutation.kind == "heavy_tailed" and is_pair(f, "ojzj"):
        return "Heavy tails gain a factor of k^Ω(k) over the rate 1/n (Zheng and Doerr 2023)."
    return None


@_remark()
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    is_nsga2 = a.scheme == "nsga2" and a.pc == 0 and has_usual_rate(a, f) and a.mu >= f.front_size
    if not (is_nsga2 and f.family == "oneminmax" and f.objectives > 2):
        return None
    if a.crowding == "classic":
        return (
            "With more than two objectives, classic NSGA-II takes exponential time as long as μ is at most a "
            "constant times the size of the front (Zheng and Doerr 2024)."
        )
    if a.crowding == "balanced":
        return (
            "With balanced ties NSGA-II takes polynomial time with more than two objectives too, if μ is "
            "large enough beside the size of the front (Doerr, Ivan and Krejca 2025)."
        )
    return None


@_remark(tolerates=TIES)
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    threshold = error_threshold(a, f)
    if threshold is None:
        return None
    if rate(a) * f.n > threshold.c:
        condition = "" if f.family == "dynamic_binval" else " and the selective pressure is constant"
        return (
            f"The rate is above the error threshold {threshold.formula}/n. If rate × n stays above it by a "
            f"constant{condition}, the runtime is exponential in n ({threshold.citation})."
        )
    if f.family == "dynamic_binval" and constant_c(a, f) > 0:
        return (
            f"The rate is below the error threshold {threshold.formula}/n, where the expected runtime is "
            f"O(n log n) ({threshold.citation})."
        )
    return None


@_remark()
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    if not (a.scheme == "self_adjusting_comma" and has_usual_rate(a, f) and a.factor > 1):
        return None
    source = "Hevia Fajardo and Sudholt 2021"
    if f.family == "onemax" and a.lam_max == math.inf:
        if a.s < 1:
            return f"For a constant s < 1 the expected runtime is O(n log n) ({source})."
        if a.s >= 18 and a.factor <= 1.5:
            return f"For s ≥ 18 and a factor of at most 1.5 the runtime is exponential ({source})."
    if f.family == "cliff" and 3 * f.k == f.n and a.s < 1 - 1 / math.e:
        has_late_resets = math.log(math.e * f.n) + math.log(a.factor) / a.s <= math.log(a.lam_max) < math.inf
        if has_late_resets:
            return f"With these resets the expected runtime is O(lam_max log n) ({source})."
    return None


@_remark(tolerates=START | TARGET | UNSURE_TARGET)
def _(a: AlgorithmDescription, f: ProblemDescription, law: Law | None) -> str | None:
    if is_gsemo(a, f) and f.family == "max_coverage" and initial_ones(f.n, a.settings) == 0:
        return (
            "From the empty set, GSEMO covers 1 − 1/e of the optimum after O(k² n) evaluations on average "
            "(Friedrich and Neumann 2015)."
        )
    return None


def _is_ea_under_one_bit_noise(a: AlgorithmDescription, f: ProblemDescription) -> bool:
    settings = a.settings
    return is_ea(a) and has_usual_rate(a, f) and settings.noise == "one_bit" and settings.noise_level > 0


def _comma_threshold(lam: int, n: int, law: Law | None) -> str:
    """For λ = (1 − ε) times the threshold, the theorem's lower bound is 2^(c n^(ε/2)) with an unknown c.

    That says nothing of a given n until n^(ε/2) is large, or the exact mean shows the effect.
    """
    threshold = math.log(n, math.e / (math.e - 1))
    if lam >= threshold:
        return (
            f"λ is above {_THRESHOLD}, where the expected runtime is polynomial: O(n log n + λn) "
            "(Rowe and Sudholt 2014)."
        )
    epsilon = 1 - lam / threshold
    if law:
        bound_for_plus_selection = 1 + lam * n + math.e * n * harmonic(n)
        is_far_below = epsilon >= 0.25 and law.mean >= 100 * bound_for_plus_selection
    else:
        is_far_below = n ** (epsilon / 2) >= 10
    if is_far_below:
        return (
            f"λ is well below {_THRESHOLD}. If λ stays at this share of it as n grows, the runtime is "
            "exponential in a power of n (Rowe and Sudholt 2014)."
        )
    return (
        f"λ is below {_THRESHOLD} of Rowe and Sudholt (2014), but too close to it for their asymptotic lower "
        "bound to say anything at this n."
    )
