"""`engine=events` against exact values and against `engine=steps`.

Each statistical check is two-sided at level 1e-6, and there are fewer than 1,000 of them, so a correct
engine fails this file for under 0.1% of the seeds.
"""

import csv
import math
import threading

import numpy as np
import pytest
from scipy import stats
from support import DATA

from rsh.algorithms.base import fit
from rsh.algorithms.generational import EA, GA
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.bits import pack
from rsh.events.landscape import UP
from rsh.events.offspring import StandardBitLaw, offspring_law
from rsh.events.ones import OnesEvents
from rsh.events.simulate import simulate
from rsh.events.slope import slope_for
from rsh.identify import describe_algorithm, describe_problem
from rsh.operators.crossover import UniformCrossover
from rsh.operators.mutation import HeavyTailed, KBit, Resampling, Shift, StandardBit
from rsh.operators.selection import Comma, Plus
from rsh.problems.leading import BinVal, LeadingOnes
from rsh.problems.local import IsingRing
from rsh.problems.unitation import Unitation, cliff, jump, needle, onemax, plateau, trap, twomax
from rsh.recording.rows import Status
from rsh.run_settings import DEFAULTS
from rsh.runner import Runner
from rsh.theory import exact_law

LEVEL = 1e-6
Z = stats.norm.isf(LEVEL / 2)

# Plateaus with gaps, so that neutral moves in both directions decide how a run goes on.
RUGGED = Unitation([3, 1, 1, 0, 1, 1, 1, 0, 2, 1, 2, 2, 4])
VALLEY = Unitation([5, 3, 3, 3, 4, 1, 4, 4, 2, 2, 0, 2, 6], maximize=False)


def fitted(mutation, problem, lam=None, settings=DEFAULTS):
    algorithm = OnePlusOne(mutation) if lam is None else EA(1, lam, mutation, Plus())
    fit(algorithm, problem, settings)
    return algorithm


def runner(mutation, problem, lam=None, budget=math.inf, **options):
    return Runner(simulate(fitted(mutation, problem, lam), problem), problem, "events", budget, **options)


def best_bits(rows, n):
    return np.unpackbits(rows["best_bits"].reshape(len(rows), -1), axis=1, count=n, bitorder="little")


def assert_mean(sample, mean, std):
    assert abs(np.mean(sample / mean) - 1) <= Z * std / mean / math.sqrt(len(sample))


def assert_alike(first, second):
    """Pearson's test on up to 30 classes."""
    both = np.concatenate([first, second])
    edges = np.unique(np.quantile(both, np.linspace(0, 1, 30), method="lower"))
    counts = [np.bincount(np.searchsorted(edges, one), minlength=len(edges)) for one in (first, second)]
    assert stats.chi2_contingency(counts).pvalue > LEVEL


# Against exact values


def reference_rows():
    with open(DATA / "reference_runtimes.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["algorithm"] != "(1,lambda) EA"]
    return [pytest.param(row, id=" ".join(list(row.values())[:4])) for row in rows]


@pytest.mark.parametrize("row", reference_rows())
def test_reference_means(row):
    n, mean = int(row["n"]), float(row["expected_evaluations"])
    pairs = [pair.split("=") for pair in row["params"].split(";") if pair]
    given = {name: float(value.removesuffix("/n")) for name, value in pairs}
    problems = {"OneMax": onemax, "LeadingOnes": LeadingOnes, "Trap": trap, "Needle": needle}
    problem = jump(n, int(given["k"])) if "k" in given else problems[row["problem"]](n)
    if "rate" in given:
        mutation = StandardBit(given["rate"] / n)
    else:
        mutation = HeavyTailed(given["beta"]) if "beta" in given else KBit(1)
    lam = int(given["lambda"]) if "lambda" in given else None
    moves = mean if row["problem"] == "Needle" else n
    rows = runner(mutation, problem, lam, trace="none").run(0, max(300, int(500_000 / (moves + 10))))
    if mean == math.inf:
        assert set(rows["status"]) == {Status.SOLVED, Status.STOPPED}
    else:
        assert_mean(rows["runtime"], mean, float(row["std_evaluations"]))


MUTATIONS = [
    (StandardBit, 0.08),
    (StandardBit, 0.3),
    (StandardBit, 0.85),
    (Resampling, 0.1),
    (Resampling, 0.4),
    (Shift, 0.05),
    (Shift, 0.25),
    (KBit, 3),
    (KBit, 6),
    (KBit, 7),
    (HeavyTailed, 1.5),
    (HeavyTailed, 0.0),
]
# At high rates a run on `RUGGED` makes thousands of neutral moves, so this table is shorter.
SHORT = Unitation([3, 1, 0, 1, 1, 2, 0, 2, 4])
SMALL = [(SHORT, None), (SHORT, 4), (VALLEY, None), (VALLEY, 30), (twomax(9), 2), (LeadingOnes(7), None)]


def assert_exact_law(mutation, problem, lam, runs):
    """By the inequality of Dvoretzky, Kiefer and Wolfowitz, and by the mean."""
    law = exact_law(describe_algorithm(fitted(mutation, problem, lam)), describe_problem(problem))
    sample = np.sort(runner(mutation, problem, lam, trace="none").run(0, runs)["runtime"])
    times = np.append(sample[sample < math.inf][:: runs // 40], 1.0)
    gap = np.searchsorted(sample, times, side="right") / runs - law.cdf(times)
    assert np.abs(gap).max() <= math.sqrt(math.log(2 / LEVEL) / (2 * runs))
    if law.mean < math.inf:
        assert_mean(sample, law.mean, law.std)


@pytest.mark.parametrize(("problem", "lam"), SMALL)
@pytest.mark.parametrize(("kind", "parameter"), MUTATIONS)
def test_law_of_the_runtime(kind, parameter, problem, lam):
    assert_exact_law(kind(parameter), problem, lam, 20_000)


@pytest.mark.parametrize(
    ("mutation", "problem", "lam"),
    [
        (StandardBit(1 / 200), jump(200, 8), None),
        (StandardBit(1 / 200), jump(200, 8), 7),
        (StandardBit(1 / 100), trap(100), None),
        (StandardBit(0.5), onemax(100), None),
        (StandardBit(0.1), cliff(150, 12), None),
        (StandardBit(1 / 60), onemax(60), 5000),
        (StandardBit(1e-30), onemax(30), None),
        (Resampling(1e-30), jump(30, 3), None),
        (Shift(1e-9), jump(30, 3), 3),
        (HeavyTailed(1.5), jump(100, 20), None),
        (HeavyTailed(3.0), trap(60), None),
        (HeavyTailed(1.2), onemax(150), 10),
        (HeavyTailed(1.5), LeadingOnes(400), None),
        (StandardBit(0.5), LeadingOnes(200), None),
    ],
)
def test_improbable_moves_keep_their_accuracy(mutation, problem, lam):
    law = exact_law(describe_algorithm(fitted(mutation, problem, lam)), describe_problem(problem))
    assert_mean(runner(mutation, problem, lam, trace="none").run(0, 10_000)["runtime"], law.mean, law.std)


def test_large_onemax():
    """The expansion of Hwang et al.; the variance is about (π e n)² / 6."""
    n = 20_000
    mean = math.e * (n + 0.5) * math.log(n) - 1.8925417883 * n + 1.6
    runtime = runner(StandardBit(1 / n), onemax(n), trace="none").run(0, 1000)["runtime"]
    assert_mean(runtime, mean, math.pi * math.e * n / math.sqrt(6))


# Against engine=steps


def features(rows, n, lam):
    times, values = rows.split("trace_evaluations"), rows.split("trace_value")
    bits = best_bits(rows, n)
    for name in ("evaluations", "best", "improvements", "status"):
        yield rows[name]
    for i in (1, 2, -1):
        yield np.array([run[min(i, len(run) - 1)] for run in times])
        yield np.array([run[min(i, len(run) - 1)] for run in values])
    yield np.array([(run[-1] - 2) % lam for run in times])
    yield from (bits.sum(axis=1), bits[:, :2] @ [1, 2], bits[:, -2:] @ [1, 2])


@pytest.mark.parametrize(
    ("kind", "parameter", "problem", "lam", "budget", "until"),
    [
        (StandardBit, 0.1, RUGGED, None, 60, "solved"),
        (StandardBit, 0.1, Unitation(np.minimum(np.arange(71), 36)), None, 30, "budget"),
        (StandardBit, 0.3, VALLEY, None, 10**6, "solved"),
        (StandardBit, 0.02, LeadingOnes(70), None, 2000, "solved"),
        (StandardBit, 0.1, RUGGED, 1, 60, "solved"),
        (StandardBit, 0.1, RUGGED, 5, 103, "solved"),
        (StandardBit, 0.1, onemax(20), 50, 175, "solved"),
        (StandardBit, 0.1, VALLEY, 8, 45, "budget"),
        (HeavyTailed, 1.1, cliff(2000, 990), None, 100, "solved"),
    ],
)
def test_traces_and_best_points_are_those_of_steps(kind, parameter, problem, lam, budget, until):
    options = {"budget": budget, "until": until, "trace": "full"}
    events = runner(kind(parameter), problem, lam, **options).run(0, 15_000)
    steps = Runner(fitted(kind(parameter), problem, lam), problem, "steps", **options).run(0, 15_000)
    for pair in zip(*(features(rows, problem.n, lam or 1) for rows in (events, steps)), strict=True):
        assert_alike(*pair)


@pytest.mark.parametrize("problem", [onemax(130), VALLEY, LeadingOnes(130)])
@pytest.mark.parametrize("budget", [1, 40, 9000, math.inf])
def test_the_best_point_has_the_best_value(problem, budget):
    rows = runner(StandardBit(0.01), problem, budget=budget).run(0, 50)
    states = [problem.state(pack(bits)) for bits in best_bits(rows, problem.n)]
    assert [problem.value(state) for state in states] == list(rows["best"])


# How runs end


@pytest.mark.parametrize(("problem", "lam"), [(jump(12, 2), None), (RUGGED, 6), (LeadingOnes(12), None)])
def test_a_budget_cuts_the_same_run_short(problem, lam):
    whole = runner(StandardBit(0.1), problem, lam, trace="full").run(0, 3000)
    budget = np.quantile(whole["runtime"], 0.3, method="lower")
    cut = runner(StandardBit(0.1), problem, lam, budget, trace="full").run(0, 3000)
    solved = whole["runtime"] <= budget
    assert np.array_equal(cut["runtime"], np.where(solved, whole["runtime"], math.inf))
    assert np.array_equal(cut["evaluations"], np.minimum(whole["runtime"], budget))
    assert np.array_equal(cut["status"], np.where(solved, Status.SOLVED, Status.BUDGET))
    assert np.array_equal(cut["trace_value"], whole["trace_value"][whole["trace_evaluations"] <= budget])


@pytest.mark.parametrize("problem", [Unitation(np.minimum(np.arange(31), 20)), twomax(30), LeadingOnes(30)])
def test_running_on_spends_the_budget(problem):
    rows = runner(StandardBit(0.03), problem, budget=1e30, until="budget").run(0, 20)
    assert set(rows["evaluations"]) == {1e30}
    assert np.array_equal(rows["runtime"], runner(StandardBit(0.03), problem).run(0, 20)["runtime"])


@pytest.mark.parametrize(
    ("mutation", "problem", "lam"),
    [
        (KBit(1), jump(30, 3), None),
        (KBit(2), jump(30, 3), 5),
        (KBit(3), LeadingOnes(60), None),
        (StandardBit(1), needle(10**5), None),
        (KBit(1), Unitation([0] * 3000 + [-1, 1]), 3),
    ],
)
def test_confined_runs_end(mutation, problem, lam):
    rows = runner(mutation, problem, lam, trace="full").run(0, 20)
    stuck = rows["runtime"] == math.inf
    assert stuck.any() and set(rows["status"][stuck]) == {Status.STOPPED}
    assert list(rows["evaluations"]) == list(rows["runtime"])
    rows = runner(mutation, problem, lam, budget=1e25).run(0, 20)
    assert set(rows["status"][stuck]) == {Status.BUDGET} and set(rows["evaluations"][stuck]) == {1e25}


def test_a_long_walk_with_a_way_out_is_not_given_up():
    """Two flips keep the parity, so exactly the runs that start with an even number of ones succeed."""
    rows = runner(KBit(2), needle(14)).run(0, 400)
    solved = rows["status"] == Status.SOLVED
    assert np.array_equal(solved, best_bits(rows, 14).sum(axis=1) % 2 == 0)
    assert rows["runtime"][solved].max() > 10_000 and not solved.all()


@pytest.mark.parametrize(
    ("mutation", "problem"),
    [
        (StandardBit(1 / 200), trap(200)),
        (StandardBit(0.5), LeadingOnes(1100)),
        (KBit(999), LeadingOnes(2000)),
    ],
)
def test_a_wait_beyond_float64_fails_the_run_or_meets_the_budget(mutation, problem):
    rows = runner(mutation, problem).run(0, 3)
    assert set(rows["status"]) == {Status.FAILED} and "float64" in rows["note_text"][0]
    rows = runner(mutation, problem, budget=1e300).run(0, 3)
    assert set(rows["status"]) == {Status.BUDGET} and set(rows["evaluations"]) == {1e300}


@pytest.mark.parametrize("lam", [None, 10])
def test_an_endless_walk_can_be_halted(lam):
    runner(StandardBit(0.01), onemax(5), lam).run(0, 1)  # compiles
    halt = np.zeros(1, np.int64)
    threading.Timer(0.2, halt.fill, [1]).start()
    assert len(runner(StandardBit(0.01), needle(100), lam).run(0, 1, halt=halt)) == 0


@pytest.mark.parametrize("problem", [plateau(40, 3), LeadingOnes(300)])
@pytest.mark.parametrize(("kind", "parameter"), [(Shift, 0.02), (KBit, 2), (HeavyTailed, 1.5)])
def test_a_run_depends_on_its_stream_alone(kind, parameter, problem):
    together = runner(kind(parameter), problem).run(0, 10)
    for i in (3, 9):
        alone = runner(kind(parameter), problem, trace="none").run(i, i + 1)
        assert alone["evaluations"][0] == together["evaluations"][i]


@pytest.mark.parametrize(
    "problem", [onemax(1), onemax(6), onemax(300), jump(40, 3), plateau(30, 4), RUGGED, cliff(40, 25)]
)
@pytest.mark.parametrize(
    ("kind", "parameter"), [(StandardBit, 0.003), (StandardBit, 0.16), (Resampling, 0.03), (KBit, 1)]
)
@pytest.mark.parametrize(("budget", "until"), [(30, "solved"), (10**4, "budget")])
def test_the_quick_way_up_a_slope_gives_the_same_runs(kind, parameter, problem, budget, until):
    algorithm = fitted(kind(parameter), problem)
    quick, law = (
        simulate(algorithm, problem),
        offspring_law(describe_algorithm(algorithm).mutation, problem.n),
    )
    general = OnesEvents(problem, law, None, 1, "offspring", keeps_first=False)
    quick, general = (
        Runner(one, problem, "", budget, until, trace="full").run(0, 200) for one in (quick, general)
    )
    for name in ("evaluations", "generations", "trace_evaluations", "trace_value", "best_bits"):
        assert np.array_equal(quick[name], general[name])


def test_a_complete_slope_has_an_envelope_for_every_number_of_ones():
    for n in (1, 2, 3, 10, 1000):
        slope = slope_for(StandardBitLaw(n, 1.1999 / (n + 1.1999), resample=False, shift=False))
        assert slope.is_complete and all(0 < slope.envelope.side_mass(u, UP, 1, 0.0) < 0.91 for u in range(n))


# Refusals


class OwnMutation(StandardBit):
    pass


class OwnLoop(OnePlusOne):
    pass


@pytest.mark.parametrize(
    ("algorithm", "problem", "reason"),
    [
        (OnePlusOne(KBit(1)), IsingRing(8), "functions of the number of ones"),
        (OnePlusOne(KBit(1)), Unitation([0, math.nan, 2]), "1 has none"),
        (OnePlusOne(OwnMutation(0.1)), onemax(8), "built-in mutations"),
        (OwnLoop(KBit(1)), onemax(8), "without crossover"),
        (EA(2, 2, KBit(1), Plus()), onemax(8), "without crossover"),
        (EA(1, 2, KBit(1), Comma()), onemax(8), "without crossover"),
        (GA(1, 2, KBit(1), Plus(), UniformCrossover(2)), onemax(8), "without crossover"),
        (EA(1, 2, KBit(1), Plus()), LeadingOnes(8), "one offspring"),
        (EA(1, 2, KBit(1), Plus()), BinVal(8), "one offspring"),
    ],
)
def test_the_rest_is_refused_with_the_reason(algorithm, problem, reason):
    fit(algorithm, problem)
    with pytest.raises(ValueError, match=reason):
        simulate(algorithm, problem)
