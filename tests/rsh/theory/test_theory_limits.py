"""Theory at extreme parameters, and within its budget of time and memory."""

import math
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import quick

from pipeline.analysis.bounds import bounds
from pipeline.analysis.cells import samples
from pipeline.analysis.described import Describer
from pipeline.analysis.theory_budget import FairShare, TheoryProgress
from pipeline.experiment.cell import Cell
from rsh.description import FUNCTIONS_OF_ONES
from rsh.identify import describe_unbuilt
from rsh.problems import unitation
from rsh.theory import Algorithm, Mutation, Problem, WorkLimit, exact_law, tail_bound, theory_of
from rsh.theory.engine import estimate
from rsh.theory.flips import flip_law, one_flip_probability
from rsh.theory.values import optimal_share, table_of

FAMILIES = [*FUNCTIONS_OF_ONES, "leadingones", "linear", "binval", "ising_ring"]


def test_wide_mutations_neither_overflow_nor_underflow():
    """Rate 1/2 is random search. The other value is from a dense chain in 80-bit arithmetic."""
    uniform = exact_law(Algorithm("plus", Mutation("standard", 0.5)), Problem(600, "onemax"))
    assert uniform.mean == pytest.approx(2.0**600, rel=1e-10)
    fast = exact_law(Algorithm("plus", Mutation("heavy_tailed", 1.5)), Problem(1000, "jump", 30))
    assert fast.mean == pytest.approx(9.944602406887e59, rel=1e-10)


def test_resampling_at_a_tiny_rate_still_flips_two_bits():
    law = exact_law(Algorithm("plus", Mutation("resampling", 1e-200)), Problem(10, "jump", 2))
    assert law.mean == pytest.approx(10 / 1e-200, rel=1e-2)


def test_a_generation_that_is_far_longer_than_the_run():
    law = exact_law(Algorithm("plus", Mutation("standard", 0.5), lam=10**7), Problem(2, "onemax"))
    assert law.log_mgf(-0.1) == pytest.approx(math.log(0.25 / (math.exp(0.1) - 0.75)))


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.data(), st.sampled_from([2, 3, 8, 40, 1001, 10**8]), st.sampled_from(FAMILIES))
def test_extreme_parameters_give_sound_results(data, n, family):
    def one_of(*values):
        return data.draw(st.sampled_from(values))

    kind = one_of("standard", "resampling", "shift", "heavy_tailed", "k_bit")
    rates = 1 / n, 0.5, 1.0, 1 - 1e-16, 1e-40, 5e-324
    parameter = one_of(*{"heavy_tailed": (0, 1, 1.5, 2000), "k_bit": (1, 2, n)}.get(kind, rates))
    algorithm = Algorithm(one_of("plus", "comma"), Mutation(kind, parameter), 1, one_of(1, 1, 7, 10**7))
    theory = theory_of(algorithm, Problem(n, family, one_of(1, 2, n)), WorkLimit(3e7))
    assert not any("failed" in remark for remark in theory.remarks)
    assert all(result.value > 0 for result in theory.results)
    if theory.law:
        assert theory.law.mean >= 1 and theory.law.std >= 0
        assert all(theory.law.mean <= r.value * (1 + 1e-9) for r in theory.results if r.kind == "upper")


@pytest.mark.parametrize("beta", [0, 1, 1.5])
def test_the_shortcut_for_one_heavy_tailed_flip_agrees_with_the_law(beta):
    mutation, n = Mutation("heavy_tailed", beta), 10**5
    assert one_flip_probability(mutation, n) == pytest.approx(flip_law(mutation, n, 1)[1], rel=1e-9)


@pytest.mark.parametrize("family", FUNCTIONS_OF_ONES)
@pytest.mark.parametrize("n, k", [(1, 1), (7, 1), (7, 3), (8, 8)])
def test_an_unbuilt_problem_is_the_built_one(family, n, k):
    arguments = {"n": n, "k": k} if family in ("jump", "plateau", "cliff") else {"n": n}
    table = getattr(unitation, family)(**arguments).table
    described = describe_unbuilt(f"rsh.problems.unitation.{family}", arguments, n)
    assert np.array_equal(table_of(described, WorkLimit()), table)
    optima = sum(math.comb(n, int(u)) for u in np.flatnonzero(table == table.max()))
    assert optimal_share(described) == optima / 2**n


@pytest.mark.parametrize("problem", ["onemax", "leadingones"])
def test_closed_forms_at_the_largest_n_take_no_memory(here, problem):
    n = 10**8
    ds = quick("algorithm=[rls,fast_one_plus_one]", f"problem={problem}", "n=77", "runs=2").load()
    huge = ds.assign(spec=ds["spec"].str.replace(r'(?<=[:"])77\b', str(n)))
    tracemalloc.start()
    table = bounds(huge)
    described = [Describer(huge)(sample.cell) for sample in samples(huge)]
    tails = [tail_bound(*each, np.array([1e12])) for each in described]
    expected = estimate(*Describer(huge)(Cell.from_json(huge["spec"].sel(algorithm="rls").item())), 5e8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7 and all("too large" in remark for remark in table["remark"].values)
    truth = n * (math.log(n / 2) + np.euler_gamma) if problem == "onemax" else n * n / 2
    assert expected == pytest.approx(truth) and expected in table["value"].values
    assert (tails[0] is not None) == (problem == "onemax")


def test_asymptotic_rows_follow_the_labels(here):
    ds = quick("algorithm=one_plus_one", "problem=onemax", "n=30", "rate=[3/n,ln(n)/(3*n),ln(n)/n]", "runs=2")
    rows = bounds(ds).drop_dims("note").to_dataframe()
    assert rows.query("bound == 'leading term'")["rate"].tolist() == ["3/n"]


def test_costly_computations_leave_every_other_its_part():
    share, spent = FairShare(100, 10), []
    for _ in range(12):
        spent.append(share.available)
        share.charge(spent[-1])
    assert spent == [55, *[5] * 9, 0, 0]


def test_progress_reaches_a_log_file(monkeypatch):
    lines, printed = [], threading.Event()
    monkeypatch.setattr("builtins.print", lambda line, **options: (lines.append(line), printed.set()))
    progress = TheoryProgress()
    progress.activity, progress._next_line = "a slow cell", 0
    with progress:
        assert printed.wait(60)
    assert lines[0].startswith("Theory") and lines[0].endswith("a slow cell")
