"""The worked example runs as it is shipped, and the sweeps show what they are there for."""

import shutil

import pytest
from support import ROOT, quick


def means(*arguments):
    return quick(*arguments).runtime.mean("run", skipna=False).squeeze(drop=True)


def test_the_example_solves_all_its_problems(here, interpreter):
    shutil.copytree(ROOT / "examples/own", here, dirs_exist_ok=True)
    ds = quick("+sweep=mine", "n=12", "runs=2")
    assert ds.runtime.size == 3 * 2 * 2 and (ds.runtime < 1e5).all()
    assert (ds.best.sel(problem="longest_streak") == 12).all()
    assert (ds.best.sel(problem="staircase") == 0).all()


@pytest.mark.parametrize(
    ("algorithm", "problem", "best"),
    [("segment_ea", "longest_streak", 16), ("move_acceptance", "staircase", 0)],
)
def test_each_part_of_the_example_compiles(here, caplog, algorithm, problem, best):
    shutil.copytree(ROOT / "examples/own", here, dirs_exist_ok=True)
    ds = quick("+sweep=mine", f"algorithm={algorithm}", f"problem={problem}", "n=16", "runs=5")
    assert (ds.runtime < 1e5).all() and (ds.best == best).all() and "interpreter" not in caplog.text


# Each gap asserted below is more than five standard errors wide.


def test_jump_favours_heavy_tails_and_crossover(here):
    mean = means("+sweep=jump", "n=20", "k=4")
    standard, fast, crossover = mean.sel(algorithm=["one_plus_one", "fast_one_plus_one", "ga_uniform"]).values
    assert standard > 2 * fast > 4 * crossover


def test_the_best_rate_on_leadingones(here):
    assert means("+sweep=mutation_rate", "n=50", "runs=5000").idxmin("rate") == "1.59/n"


def test_comma_selection_has_a_threshold(here):
    solved = (quick("+sweep=comma", "n=200", "runs=10").runtime < float("inf")).mean("run").squeeze()
    assert solved.sel(algorithm="mu_comma_lambda", lam=[2, 3, 10, 24]).values.tolist() == [0, 0, 1, 1]
    assert (solved.sel(algorithm="mu_plus_lambda") == 1).all()


def test_crossover_speeds_up_onemax(here):
    assert (means("+sweep=crossover", "n=800").idxmin("algorithm") == "ga_uniform").all()


def test_each_selection_has_its_error_threshold(here):
    ds = quick("+sweep=error_threshold", "rate=[0.3/n,0.8/n,1.7/n,3/n]", "n=300", "runs=2")
    solved = (ds.runtime < float("inf")).mean("run").squeeze().transpose("algorithm", "rate")
    in_order = solved.sel(algorithm=["ranking_ea", "tournament_ea", "mu_comma_lambda"])
    assert in_order.values.tolist() == [[1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0]]
