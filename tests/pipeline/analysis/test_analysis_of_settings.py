"""Statistics under the settings of a run, on instances of their own, and in generations."""

import math

import numpy as np
import pytest
import xarray as xr
from support import quick, write
from user_code_helpers import OF_BITS, project

from pipeline.analysis.compare import compare
from pipeline.analysis.curves import fixed_budget, fixed_target, hitting_times
from pipeline.analysis.ecdf import target_ecdf
from pipeline.analysis.ego import evaluated
from pipeline.analysis.growth import growth_laws
from pipeline.analysis.summary import summary
from pipeline.store.record import Record

pytestmark = pytest.mark.usefixtures("here")
RLS = ("algorithm=rls", "problem=onemax")
SHIFTED = """
def draw(rng, n):
    shift = 3 * int(rng.integers(1000)) + 1
    return {"shift": shift, "optimum": SIGN * (n + shift)}

def f(x, shift):
    return SIGN * (x.sum() + shift)
"""


def test_algorithms_are_compared_only_under_the_same_conditions(interpreter):
    conditions = ("noise=[none,one_bit]", "noise_level=[0.01,0.02]", "target=[8,optimum]")
    ds = quick("algorithm=[rls,one_plus_one]", "problem=onemax", "n=10", "runs=3", *conditions)
    cells, pairs = summary(ds), compare(ds)
    assert pairs.sizes["row"] == 6
    for name in ("noise", "noise_level", "target"):
        np.testing.assert_array_equal(*(cells[name].sel(cell=pairs[side]) for side in ("cell", "rival_cell")))


def test_curves_end_at_the_target_and_give_the_runtime_there():
    ds = quick(*RLS, "n=1000", "target=[901,optimum]", "runs=5")
    early = ds.sel(target="901")
    curve = fixed_target(early).squeeze("cell")
    assert curve.target[-1] == 901 and curve["mean"][-1] == early.runtime.mean()
    beyond = fixed_target(ds, [896, 1000]).swap_dims(cell="target_setting")
    np.testing.assert_array_equal(beyond.success_rate.sel(target_setting="901"), [1, math.nan])
    assert beyond.ert.sel(target=1000).isnull().values.tolist() == [True, False]
    assert (target_ecdf(ds).ecdf.max("point") == 1).all()
    assert target_ecdf(early, [896, 1000]).ecdf.isnull().all()


@pytest.mark.parametrize(("until", "share"), [("solved", math.nan), ("budget", 1)])
def test_targets_beyond_the_tolerance_are_known_only_if_runs_go_on(until, share, interpreter):
    words = ("algorithm=one_plus_one_es", "problem=sphere", "n=2", "runs=4", "budget=600", "trace=full")
    ds = quick(*words, f"until={until}")
    np.testing.assert_array_equal(fixed_target(ds, [1e-2, 1e-7]).success_rate.squeeze(), [1, share])
    np.testing.assert_array_equal(target_ecdf(ds, [1e-2, 1e-7], [600]).ecdf.squeeze(), share)
    assert target_ecdf(ds).ecdf.notnull().all()


@pytest.mark.parametrize("sign", [1, -1])
def test_curves_on_instances_of_their_own_are_distances_to_each_runs_optimum(sign):
    project(f"SIGN = {sign}\n{SHIFTED}", f"{OF_BITS}draw: mine.draw\nmaximize: {sign > 0}\n")
    words = ("algorithm=rls", "problem=mine", "n=300", "runs=6", "budget=1500")
    compact, full = (quick(*words, f"trace={level}", f"out={level}") for level in ("compact", "full"))
    rows = Record("full").rows(full.cell.item(), range(6), "trace")
    optima, times = rows["run_optimum"], rows.split("trace_evaluations")
    distances = [abs(values - best) for values, best in zip(rows.split("trace_value"), optima, strict=True)]
    assert len(set(optima)) == 6 and rows["improvements"].min() > 64

    hits = hitting_times(compact).squeeze("cell")
    assert hits.relative and hits.target.values.tolist()[:6] == [100, 50, 20, 10, 5, 2]
    wanted = [
        [min(t[d <= target], default=math.inf) for target in hits.target.values]
        for t, d in zip(times, distances, strict=True)
    ]
    np.testing.assert_array_equal(hits.hitting_time, wanted)
    at_100 = np.mean([d[t <= 100].min() for t, d in zip(times, distances, strict=True)])
    curve = fixed_budget(compact, [100])
    assert curve.regret.item() == curve["mean"].item() == pytest.approx(at_100)
    with pytest.raises(ValueError, match="not exact at the target 64"):
        fixed_target(compact, [64])


def test_the_summary_has_generations_only_where_they_are_the_time_to_success():
    ds = quick(*RLS, "n=[10,60]", "budget=100", "runs=20", "out=x")
    found, begun = summary(ds).swap_dims(cell="n"), ds.generations.mean("run").squeeze()
    np.testing.assert_allclose(found.generations, [begun[0], math.inf])
    np.testing.assert_allclose(found.generations_at_least, begun)
    np.testing.assert_allclose(found.generations_ci_low, found.ci_low - 1)
    assert summary(ds.drop_vars("generations")).generations.isnull().all()
    went_on = quick(*RLS, "n=10", "budget=200", "until=budget", "runs=5", "out=y")
    assert summary(went_on).solved == 5 and summary(went_on).generations.isnull()


def test_a_users_parameter_keeps_the_name_generations(interpreter):
    project("def f(x, generations):\n    return x.sum()", OF_BITS + "generations: ${generations}\noptimum: 8")
    ds = quick("algorithm=rls", "problem=mine", "n=8", "generations=7", "runs=3")
    found = summary(ds)
    assert found.generations == 7 and found.generations_result == pytest.approx(ds.runtime.mean().item() - 1)


def test_growth_laws_are_in_the_size_that_was_swept():
    write("mine.py", "def f(u):\n    return u")
    write(
        "conf/problem/grid.yaml",
        "_target_: rsh.problems.unitation.of_ones\nobjective: mine.f\nn: ${side^2}\n",
    )
    law = growth_laws(quick("algorithm=rls", "problem=grid", "side=[4,7,12,20,36,64]", "runs=100")).isel(
        row=0
    )
    assert (law["size"], law.n_min, law.n_max, law.law) == ("side", 4, 64, "n² ln n")
    assert law.text.item().startswith("a side² ln side, a = ")


def test_the_evaluations_of_a_noisy_model_based_run_have_true_and_seen_values():
    noise = ("noise=gaussian", "noise_level=1", "samples=2")
    ds = quick("algorithm=direct", "problem=sphere", "n=2", "budget=12", "until=budget", "runs=2", *noise)
    points = evaluated(ds)
    xr.testing.assert_equal(points.y.min("evaluation"), ds.best.squeeze(drop=True))
    np.testing.assert_array_equal(points.x[:, ::2], points.x[:, 1::2])
    assert points.sizes["evaluation"] == 12 and (points.y_seen != points.y).all()
