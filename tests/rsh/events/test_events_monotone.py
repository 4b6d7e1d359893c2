"""`engine=events` on monotone functions, against the chain on all strings and against `engine=steps`.

Each statistical check is two-sided at level 1e-6, so a correct engine fails for under 0.1% of the seeds.
"""

import math
import threading

import numpy as np
import pytest
from scipy import stats
from test_events import LEVEL, assert_alike, assert_mean, best_bits, features
from test_events_settings import drift_table, fitted, runs

from rsh.bits import pack
from rsh.events.clock import _HEIGHTS, _WIDTHS, quick_exponential
from rsh.events.simulate import simulate
from rsh.operators.mutation import HeavyTailed, KBit, Resampling, Shift, StandardBit
from rsh.problems.leading import BinVal
from rsh.problems.linear import Linear
from rsh.problems.random_linear import RandomLinear
from rsh.recording.rows import Status
from rsh.rng import Rng, stream_key
from rsh.run_settings import DEFAULTS, RunSettings
from rsh.runner import Runner

N = 7
STRINGS = np.arange(2**N)[:, None] >> np.arange(N) & 1


def law_of_flips(kind, parameter):
    """The probabilities of 0 to N flips, by definition."""
    flips = np.arange(N + 1)
    if kind is KBit:
        return flips == parameter
    if kind is HeavyTailed:
        law = sum(a**-parameter * stats.binom.pmf(flips, N, a / N) for a in range(1, N // 2 + 1))
        return law / law.sum()
    law = stats.binom.pmf(flips, N, parameter)
    if kind is not StandardBit:
        law[1], law[0] = law[1] + law[0] * (kind is Shift), 0
    return law / law.sum()


def transitions(kind, parameter, problem, chance_in_a_tie=1.0):
    values = STRINGS @ (np.arange(1, N + 1) if type(problem) is Linear else 2 ** np.arange(N)[::-1])
    distance = (STRINGS[:, None] != STRINGS).sum(axis=2)
    gain = values - values[:, None]
    moves = (law_of_flips(kind, parameter) / stats.binom.pmf(np.arange(N + 1), N, 0.5) / 2**N)[distance]
    moves *= (gain > 0) + chance_in_a_tie * (gain == 0)
    return moves + np.diag(1 - moves.sum(axis=1))


def assert_law(sample, probabilities):
    """Pearson's test of whole numbers from 0 on. Rare values share a class."""
    counts, expected = np.bincount(sample, minlength=len(probabilities)), probabilities * len(sample)
    assert not counts[expected < 1e-9].any()
    rare = expected < 30
    counts, expected = (np.append(each[~rare], each[rare].sum()) for each in (counts, expected))
    assert stats.chisquare(counts[expected > 1e-9], expected[expected > 1e-9]).pvalue > LEVEL


def assert_follows_chain(rows, moves, start, is_solved, budget):
    """The law of the runtime up to the budget, and of the last parent."""
    moves = np.where(is_solved[:, None], np.eye(2**N), moves)
    laws = [start @ np.linalg.matrix_power(moves, t) for t in range(budget)]
    solved_by = [0, 0, *(law[is_solved].sum() for law in laws), 1]
    assert_law(np.minimum(rows["runtime"], budget + 1).astype(int), np.diff(solved_by).clip(0))
    assert_law(best_bits(rows, N) @ 2 ** np.arange(N), laws[-1].clip(0))
    assert np.array_equal(rows["evaluations"], np.minimum(rows["runtime"], budget))
    assert np.array_equal(rows["generations"], rows["evaluations"] - 1)


@pytest.mark.parametrize("budget", [2, 25])
@pytest.mark.parametrize(
    ("kind", "parameter", "problem"),
    [
        *[(StandardBit, rate, Linear(N)) for rate in (0.03, 1 / N, 0.3, 0.8, 1)],
        (Resampling, 0.1, Linear(N)),
        (Shift, 0.2, Linear(N)),
        *[(KBit, flips, Linear(N)) for flips in (1, 2, 3, 6)],
        *[(HeavyTailed, beta, Linear(N)) for beta in (0.0, 1.5)],
        *[(StandardBit, rate, BinVal(N)) for rate in (1 / N, 0.4)],
        (KBit, 2, BinVal(N)),
    ],
)
def test_runs_follow_the_chain_on_all_strings(kind, parameter, problem, budget):
    rows = runs("events", kind(parameter), problem, None, DEFAULTS, 60_000, budget)
    start = np.full(2**N, 2.0**-N)
    assert_follows_chain(rows, transitions(kind, parameter, problem), start, STRINGS.all(axis=1), budget)


@pytest.mark.parametrize(("ties", "chance"), [("parent", 0.0), ("uniform", 0.5), ("duplicates_first", 0.5)])
def test_ties_start_target_and_observations_follow_the_chain(ties, chance):
    """With three flips, ties such as 1 + 2 = 3 are frequent."""
    count, budget, problem, values = 60_000, 12, Linear(N), STRINGS @ np.arange(1, N + 1)
    settings = RunSettings(start=3, target=25.5, ties=ties)
    rows = runs("events", KBit(3), problem, None, settings, count, budget, observe=("fitness",))
    start, moves = (STRINGS.sum(axis=1) == N - 3) / math.comb(N, 3), transitions(KBit, 3, problem, chance)
    assert_follows_chain(rows, moves, start, values > 25.5, budget)
    value, generations, change = drift_table(rows)
    assert generations.sum() == rows["generations"].sum()
    assert change.sum() == rows["best"].sum() - sum(run[0] for run in rows.split("trace_value"))
    moves[values > 25.5] = 0
    visits = sum(start @ np.linalg.matrix_power(moves, t) for t in range(budget - 1))
    for each in (14, 20, 24):
        by_run = np.pad(generations[value == each], (0, count - np.count_nonzero(value == each)))
        assert_mean(by_run, visits[values == each].sum(), by_run.std())


def test_the_general_loop_keeps_the_first_of_equally_good_points():
    """Three flips from 1110 lead to no better string, but to 0101, which is as good."""
    for lam, is_first in ((1, True), (None, False)):
        short, long = (runs("events", KBit(3), Linear(4), lam, DEFAULTS, 400, budget) for budget in (1, 30))
        unimproved = long["improvements"] == 1
        assert np.array_equal(short["best_bits"][unimproved], long["best_bits"][unimproved]) == is_first


@pytest.mark.parametrize("problem", [Linear(3000), BinVal(3000), RandomLinear(3000, "per_run")])
def test_rls_collects_coupons(problem):
    """Each of the first zeros must be hit once, so P(T − 1 ≤ t) is about (1 − (1 − 1/n)^t / 2)^n."""
    n, rows = problem.n, runs("events", KBit(1), problem, None, DEFAULTS, 3000, trace="none")
    zeros = np.arange(1, n + 1)
    means, variances = np.cumsum(n / zeros), np.cumsum((n / zeros) ** 2 - n / zeros)
    weights = stats.binom.pmf(zeros, n, 0.5)
    mean = weights @ means
    assert_mean(rows["runtime"], 1 + mean, math.sqrt(weights @ (variances + (means - mean) ** 2)))
    assert np.array_equal(rows["best"], rows["run_optimum"])


@pytest.mark.parametrize(
    ("kind", "parameter", "problem", "budget", "until"),
    [
        (StandardBit, 1 / 600, Linear(600), 1500, "solved"),
        (StandardBit, 0.2, Linear(100), 300, "solved"),
        (HeavyTailed, 1.2, Linear(70), 600, "solved"),
        (StandardBit, 2 / 130, BinVal(130), 1500, "solved"),
        (StandardBit, 0.05, RandomLinear(20, "per_run"), 130, "budget"),
    ],
)
def test_traces_and_best_points_are_those_of_steps(kind, parameter, problem, budget, until):
    case = kind(parameter), problem, None, DEFAULTS, 5000, budget
    events, steps = (runs(engine, *case, until=until, trace="full") for engine in ("events", "steps"))
    for pair in zip(*(features(rows, problem.n, 1) for rows in (events, steps)), strict=True):
        assert_alike(*pair)
    assert np.array_equal(events["run_optimum"], steps["run_optimum"])
    assert np.array_equal(events["status"] == Status.SOLVED, events["best"] == events["run_optimum"])


@pytest.mark.parametrize("problem", [Linear(1), Linear(2), Linear(300), BinVal(300)])
def test_a_run_depends_on_its_stream_alone(problem):
    case = StandardBit(0.9 / problem.n), problem, None, DEFAULTS, 50
    whole = runs("events", *case, trace="full")
    budget = np.quantile(whole["runtime"], 0.5, method="lower")
    cut = runs("events", *case, budget, trace="full", until="budget")
    assert np.array_equal(cut["trace_value"], whole["trace_value"][whole["trace_evaluations"] <= budget])
    assert set(cut["evaluations"]) == {budget}
    assert [problem.state(pack(bits)) for bits in best_bits(cut, problem.n)] == list(cut["best"])


def test_a_tiny_rate_is_rls_in_slow_motion():
    rows = runs("events", StandardBit(1e-40), Linear(3), None, DEFAULTS, 20_000)
    assert_mean(rows["runtime"], (3 + 3 * 1.5 + 11 / 6) / 8 * 1e40, rows["runtime"].std())
    rows = runs("events", StandardBit(1e-310), Linear(70), None, DEFAULTS, 2)
    assert set(rows["status"]) == {Status.FAILED} and "float64" in rows["note_text"][0]


def test_a_target_beyond_an_instances_optimum_stops_the_run():
    rows = runs("events", KBit(1), RandomLinear(20, "per_run"), None, RunSettings(target=10), 50)
    assert np.array_equal(rows["status"], np.where(rows["run_optimum"] < 10, Status.STOPPED, Status.SOLVED))


def test_an_endless_run_can_be_halted():
    problem = Linear(300)
    runner = Runner(
        simulate(fitted(StandardBit(0.5), problem, None, DEFAULTS), problem), problem, "", math.inf
    )
    runs("events", KBit(1), problem, None, DEFAULTS, 1)  # compiles
    halt = np.zeros(1, np.int64)
    threading.Timer(0.1, halt.fill, [1]).start()
    assert len(runner.run(0, 1, halt=halt)) == 0


def test_quick_exponentials():
    assert _WIDTHS[-2] * (1 - _HEIGHTS[-2]) == pytest.approx(_WIDTHS[0] * _HEIGHTS[1], rel=1e-9)
    rng = Rng()
    with np.errstate(over="ignore"):
        rng.seed(stream_key("exponential"), 0)
        sample = np.array([quick_exponential(rng) for _ in range(40_000)])
    assert stats.kstest(sample, "expon").pvalue > LEVEL and sample.max() > _WIDTHS[1]
