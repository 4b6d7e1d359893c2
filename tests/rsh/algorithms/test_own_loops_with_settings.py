"""A user's algorithm gets the settings of a run through the parts, or is not applicable."""

import runpy

import numpy as np
import pytest
from heuristics import interpreted, problem_named, runner_for, runs_of, same_rows
from support import DATA

from rsh.algorithms.base import Algorithm, fit
from rsh.algorithms.generational import EA
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.algorithms.support import CannotReevaluate
from rsh.operators.individual import BestOffspring, Individual
from rsh.operators.mutation import HeavyTailed, StandardBit, prepared
from rsh.operators.point import EvaluatedPoint
from rsh.operators.population import Population
from rsh.operators.selection import Plus
from rsh.problems.base import Problem
from rsh.recording.rows import Status
from rsh.run_settings import RunSettings
from rsh.spaces import Bits, NotApplicable

CopiedLoop = runpy.run_path(DATA / "released/parts.py")["CopiedLoop"]
Metropolis = runpy.run_path(DATA / "released/mine.py")["Metropolis"]

EVERYTHING = RunSettings(start=6, ties="uniform", noise="bitwise", noise_level=0.1, samples=2)
TIMES = ("runtime", "evaluations", "best", "trace_evaluations")


def few_runs(algorithm, problem, settings, budget=150):
    fit(algorithm, problem, settings)
    rows = interpreted(runner_for(algorithm, problem, budget=budget)).run(0, 3)
    assert not rows["note_text"].size
    return rows


class WithOneParent(Algorithm):
    def prepare(self, problem):
        self.mutation, self.parent = prepared(StandardBit(1 / 8), problem.n), Individual(problem)


class Marked(WithOneParent):
    def search(self, run):
        self.parent.initialize(run)
        while run.next_generation(self.parent):
            child = self.parent.evaluate(run, self.parent.mutant(run, self.mutation))
            self.parent.accept_unless_worse(run, child)


class Unmarked(WithOneParent):
    def search(self, run):
        self.parent.initialize(run)
        while run.going():
            child = self.parent.evaluate(run, self.parent.mutant(run, self.mutation))
            self.parent.accept_unless_worse(run, child)


class ComparesByHand(WithOneParent):
    def search(self, run):
        self.parent.initialize(run)
        while run.going():
            child = self.parent.evaluate(run, self.parent.mutant(run, self.mutation))
            if child.fitness >= self.parent.fitness[0]:
                self.parent.accept(child)


class RemembersItsFitness(WithOneParent):
    def search(self, run):
        self.parent.initialize(run)
        fitness = self.parent.fitness[0]
        while run.going():
            child = self.parent.evaluate(run, self.parent.mutant(run, self.mutation))
            if child.fitness >= fitness:
                self.parent.accept(child)
                fitness = child.fitness


class HidesItsParent(WithOneParent):
    def search(self, run):
        self.parent.initialize(run)
        while run.next_generation():
            child = self.parent.evaluate(run, self.parent.mutant(run, self.mutation))
            self.parent.accept_unless_worse(run, child)


class KeepsASample(Algorithm):
    def prepare(self, problem):
        self.sample = EvaluatedPoint(problem)

    def search(self, run):
        while run.next_generation(self.sample):
            self.sample.measure(run)


class WithThreeOffspring(WithOneParent):
    def prepare(self, problem):
        super().prepare(problem)
        self.offspring = BestOffspring(problem)

    def best_of_three(self, run):
        self.offspring.clear()
        for _ in range(3):
            self.offspring.add(
                run, self.parent, self.parent.evaluate(run, self.parent.mutant(run, self.mutation))
            )
        return self.offspring.best()


class OnePlusThree(WithThreeOffspring):
    def search(self, run):
        self.parent.initialize(run)
        while run.going():
            self.parent.accept_unless_worse(run, self.best_of_three(run))


class OneCommaThree(WithThreeOffspring):
    def search(self, run):
        self.parent.initialize(run)
        while run.going():
            self.parent.accept(self.best_of_three(run))


class SelectsByHand(WithThreeOffspring):
    def search(self, run):
        self.parent.initialize(run)
        while run.going():
            if (child := self.best_of_three(run)).fitness > self.parent.fitness[0]:
                self.parent.accept(child)


class SteadyState(Algorithm):
    def prepare(self, problem):
        self.mutation = prepared(StandardBit(1 / 8), problem.n)
        self.population = Population(problem, mu=3, lam=1, survival=Plus())

    def search(self, run):
        population = self.population
        population.initialize(run)
        while run.going():
            parent = population.parents[run.rng.below(3)]
            population.evaluate(run, population.mutant(run, parent, self.mutation))
            population.select_survivors(run)


class Restarts(Algorithm):
    compares_parents = False

    def prepare(self, problem):
        self.x = problem.space.new()

    def search(self, run):
        while run.going():
            run.start(self.x)
            run.evaluate(self.x)


@pytest.mark.parametrize("problem", ["leadingones", "binval"])
@pytest.mark.parametrize("kind", [Marked, Unmarked])
def test_a_loop_with_one_parent_is_the_one_plus_one_ea_under_all_settings(kind, problem):
    own, builtin = (
        few_runs(each, problem_named(problem, n=8), EVERYTHING)
        for each in (kind(), OnePlusOne(StandardBit(1 / 8)))
    )
    assert same_rows(own, builtin)


@pytest.mark.parametrize(("kind", "reevaluate"), [(ComparesByHand, "always"), (RemembersItsFitness, "never")])
def test_a_loop_that_compares_by_hand_is_the_one_plus_one_ea_that_its_label_says(kind, reevaluate):
    settings = RunSettings(noise="gaussian", noise_level=1, reevaluate=reevaluate)
    own, builtin = (
        few_runs(each, problem_named("leadingones", n=8), settings)
        for each in (kind(), OnePlusOne(StandardBit(1 / 8)))
    )
    assert same_rows(own, builtin)


def test_a_population_loop_compiles_and_is_the_steady_state_ea_under_all_settings(caplog):
    problem = problem_named("onemax", n=8)
    builtin = few_runs(EA(3, 1, StandardBit(1 / 8), Plus()), problem, EVERYTHING)
    assert same_rows(runs_of(SteadyState(), problem, 3, settings=EVERYTHING, budget=150), builtin)
    assert "interpreter" not in caplog.text


@pytest.mark.parametrize(("kind", "cost"), [(OnePlusThree, 4), (OneCommaThree, 3)])
def test_only_a_parent_that_is_compared_is_evaluated_again(kind, cost):
    settings = RunSettings(noise="gaussian", noise_level=1)
    rows = few_runs(kind(), problem_named("needle", n=40), settings, budget=1 + 12 * cost)
    assert (rows["generations"] == 12).all()


@pytest.mark.parametrize("noise", ["one_bit", "bitwise", "gaussian"])
def test_a_copy_of_the_released_loop_is_the_one_plus_one_ea_without_reevaluation(noise):
    """The heavy tail has mutants that would be hopeless without noise."""
    settings = RunSettings(noise=noise, noise_level=0.5, reevaluate="never")
    own, builtin = (
        few_runs(kind(HeavyTailed(0.1)), problem_named("onemax", n=12), settings)
        for kind in (CopiedLoop, OnePlusOne)
    )
    assert all(np.array_equal(own[name], builtin[name]) for name in TIMES)
    assert np.isnan(own["generations"]).all()


def test_a_loop_that_only_evaluates_is_judged_by_true_values():
    settings = RunSettings(noise="gaussian", noise_level=100, reevaluate="never")
    rows = few_runs(Metropolis(StandardBit(0.2), 1000.0), problem_named("onemax", n=3), settings)
    assert (rows["status"] == Status.SOLVED).all() and (rows["best_bits"] == 0b111).all()
    rows = few_runs(
        Restarts(), problem_named("onemax", n=9), RunSettings(2, noise="one_bit", noise_level=1), 20
    )
    assert (rows["best"] == 7).all()


NOISY = RunSettings(noise="one_bit", noise_level=0.1)


@pytest.mark.parametrize(
    ("algorithm", "problem", "settings", "error", "reason"),
    [
        (Metropolis(StandardBit(0.1), 1), "onemax", NOISY, CannotReevaluate, "reevaluate=never"),
        (HidesItsParent(), "onemax", NOISY, CannotReevaluate, "next_generation"),
        (RemembersItsFitness(), "onemax", NOISY, CannotReevaluate, "reevaluate=never"),
        (KeepsASample(), "onemax", NOISY, CannotReevaluate, "no parents"),
        (SelectsByHand(), "onemax", NOISY, CannotReevaluate, "next_generation"),
        (SelectsByHand(), "onemax", RunSettings(ties="parent"), NotApplicable, "plus selection"),
        (Metropolis(StandardBit(0.1), 1), "onemax", RunSettings("zeros"), NotApplicable, "run.start"),
        (
            CopiedLoop(StandardBit(0.1)),
            "onemax",
            RunSettings(ties="uniform"),
            NotApplicable,
            "plus selection",
        ),
        (CopiedLoop(StandardBit(0.1)), "leadingones", NOISY, NotApplicable, "needs the point"),
        (CopiedLoop(StandardBit(0.1)), "binval", NOISY, NotApplicable, "see through the noise"),
    ],
)
def test_a_loop_is_never_run_with_a_setting_that_it_would_ignore(algorithm, problem, settings, error, reason):
    with pytest.raises(error, match=reason):
        fit(algorithm, problem_named(problem, n=9), settings)


class Shifted(Problem):
    """Instance i has the value i everywhere. There is no instance 2."""

    def __init__(self):
        super().__init__(Bits(3), None)
        self.choose_instance("per_run")

    def load_instance(self, number):
        if number == 2:
            raise LookupError("no such instance")
        self.optimum = float(number)

    def state(self, x):
        return self.optimum


class ReadsTheInstance(Algorithm):
    def prepare(self, problem):
        self.x, self.evaluations = problem.space.new(), int(problem.optimum)

    def search(self, run):
        for _ in range(self.evaluations):
            run.evaluate(self.x)


@pytest.mark.usefixtures("interpreter")
def test_each_run_meets_its_own_instance_and_so_does_prepare():
    fit(algorithm := ReadsTheInstance(), problem := Shifted())
    rows = runner_for(algorithm, problem, until="budget", budget=9).run(0, 4)
    assert rows["status"].tolist() == [Status.SOLVED, Status.FAILED, Status.SOLVED, Status.SOLVED]
    assert "no such instance" in rows["note_text"][0]
    for name in ("run_optimum", "best", "evaluations"):
        assert rows[name][[0, 2, 3]].tolist() == [1, 3, 4]
