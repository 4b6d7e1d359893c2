"""EGO on noisy and on rugged functions."""

import numpy as np
import pytest

import rsh
from rsh.surrogate.models.repeats import Repeats
from rsh.surrogate.observations import Observations

SQUARE = [(-1, 2)] * 2


def bowl(x):
    return 1 + x @ x + x[0] * x[1]


def with_noise(f, std, seed):
    rng = np.random.default_rng([seed, 1])
    return lambda x: f(x) + std * rng.normal()


def repeats(result):
    return result.nfev - len(np.unique(result.X, axis=0))


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


@pytest.mark.parametrize("std", [0.3, 0.003])
def test_noise_is_found_by_one_repeat_and_the_result_is_a_prediction(std):
    """If 90% of the errors are within two standard errors, fewer than 11 of 16 are so 0.3% of the time."""
    results = [rsh.minimize(with_noise(bowl, std, seed), SQUARE, 40, seed=seed) for seed in range(16)]
    assert all(result.noisy and repeats(result) == 1 for result in results)
    truth, fun, fun_std = np.transpose([(bowl(result.x), result.fun, result.fun_std) for result in results])
    assert np.sum(abs(fun - truth) <= 2 * fun_std) >= 11
    assert std / 10 < np.median(fun_std) < std and np.median(truth) < 1 + std / 4


@pytest.mark.parametrize("transform", ["fitted", "log", "inverse"])
def test_the_prediction_is_the_mean_value_in_the_users_units(transform):
    """The noise is a factor, whose mean is 1 and whose median is 0.92."""
    rng = np.random.default_rng(0)
    X = np.repeat(np.linspace(-1, 2, 7), 30)[:, None]
    y = 1e4 * np.exp(X[:, 0] ** 2 / 4 + rng.normal(-0.08, 0.4, len(X)))
    optimizer = rsh.Optimizer([(-1, 2)], seed=0, transform=transform, history=(X, y))
    result = optimizer.result()
    assert abs(result.fun - 1e4 * np.exp(result.x[0] ** 2 / 4)) < 2 * result.fun_std < 2000


def test_what_is_said_beforehand_is_not_tested():
    quiet, noisy = (
        rsh.minimize(with_noise(bowl, 0.3, 0), SQUARE, 40, seed=0, noisy=x) for x in (False, True)
    )
    assert repeats(quiet) == repeats(noisy) == 0
    assert (
        (quiet.fun, quiet.fun_std) == (quiet.y.min(), 0) and noisy.fun > noisy.y.min() and noisy.fun_std > 0
    )


def test_a_noisy_constraint_is_not_met_by_luck():
    def run(seed):
        limit = with_noise(lambda x: 1 - x[0], 0.1, seed)
        return rsh.minimize(lambda x: (bowl(x), [limit(x)]), SQUARE, 40, seed=seed, n_constraints=1)

    results = [run(seed) for seed in range(6)]
    assert all(result.success and result.fun == bowl(result.x) and result.fun_std == 0 for result in results)
    assert 1 < np.median([result.x[0] for result in results]) < 1.15


@pytest.mark.parametrize("no", [1.0, 1e10])
def test_a_yes_or_no_is_exact_beside_a_noisy_objective(no):
    f = with_noise(bowl, 0.1, 0)
    result = rsh.minimize(
        lambda x: (f(x), [no if x[0] < 1 else -1.0]), SQUARE, 40, seed=1, n_constraints=1, noisy=True
    )
    assert result.success and result.x[0] >= 1 and bowl(result.x) < 2  # The least value is 1.75.


def test_a_noisy_constraint_is_not_met_by_luck_where_the_objective_is_constant():
    X = np.linspace(-1, 2, 31)[:, None]
    G = 1 - X + np.random.default_rng(0).normal(0, 0.1, X.shape)
    G[18] = -0.01  # at x = 0.8
    result = rsh.Optimizer([(-1, 2)], n_constraints=1, noisy=True, history=(X, np.zeros(31), G)).result()
    assert result.success and result.x[0] > 1 and (result.fun, result.fun_std) == (0, 0)


def test_a_noisy_discrete_space_is_not_exhausted_by_equal_values():
    result = rsh.minimize(lambda x: 0.0, [rsh.Integer(0, 2)], 12, seed=0, noisy=True)
    assert np.unique(result.X, return_counts=True)[1].tolist() == [4, 4, 4]


def test_a_constraint_that_has_only_said_no_is_explored():
    def run(radius, seed):
        def fun(x):
            return bowl(x), [float(np.hypot(*(x - 1)) > radius), x[0] - 1.8]

        return rsh.minimize(fun, SQUARE, 45, seed=seed, n_constraints=2)

    assert all(run(0.4, seed).success for seed in range(5))  # The disc is 6% of the square.
    never = run(0, 0)
    assert not never.success and never.fun == never.y[never.G[:, 1] <= 0].min()


def test_asking_for_results_does_not_change_a_noisy_run():
    plain = rsh.minimize(with_noise(bowl, 0.3, 0), SQUARE, 30, seed=0)
    watched = rsh.minimize(with_noise(bowl, 0.3, 0), SQUARE, 30, seed=0, callback=lambda result: None)
    assert plain.noisy and (plain.X == watched.X).all() and plain.fun == watched.fun


@pytest.mark.parametrize(
    ("first", "later", "differ"),
    [
        (20.1235, 20.123456789, False),
        (20.123456789, 20.1235, False),
        (20.1, 20.1 + 1e-12, False),
        (20.1, 20.103, True),
        (20.1235, 20.1237, True),
    ],
)
def test_rounding_is_not_noise(first, later, differ):
    U, nothing = np.array([[0.0], [0.5], [1], [0]]), np.empty((0, 1))
    data = Observations(U, np.array([first, 20, 21, later]), np.ones((4, 1)), nothing, nothing)
    assert Repeats(data).differ() == [differ, False]


def test_ripples_are_smoothed_but_the_result_is_observed():
    """The bounds lie in troughs of the ripples, and a search that keeps to them fails in four runs of ten.

    If one in ten fails, more than 5 of 20 do so 1% of the time.
    """
    results = [rsh.minimize(ackley, [(-25, 40)] * 8, 80, seed=seed) for seed in range(20)]
    assert all(not result.noisy and repeats(result) <= 1 for result in results)
    assert all(result.fun == result.y.min() == ackley(result.x) for result in results)
    assert sum(result.fun < 12 for result in results) >= 15  # Random search reaches about 19.


def test_a_sum_of_multimodal_functions_is_solved():
    def schwefel(x):
        return np.sum(418.983 - x * np.sin(np.sqrt(abs(x))))

    values = [rsh.minimize(schwefel, [(-500, 500)] * 4, 70, seed=seed).fun for seed in range(8)]
    # A variable in the second-best valley adds 118. Two runs in three have none there; without the additive
    # model hardly any run does.
    assert min(values) < 10
