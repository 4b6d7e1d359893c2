"""A component can gain a parameter without losing its streams or its folders."""

import pytest
from support import quick, stored, write

from pipeline import BadInput
from pipeline.analysis.bounds import bounds
from pipeline.config import component
from pipeline.config.files import ConfigPath

pytestmark = pytest.mark.usefixtures("here", "interpreter")
SWEEP = ("algorithm=mine", "problem=onemax", "n=20", "harmless_edit=mine")
LOOP = "_target_: rsh.algorithms.generational.EA\nmu: 1\nlam: 2\n"
BEFORE = LOOP + "mutation: {_target_: rsh.operators.mutation.StandardBit, rate: 0.05}\n"
SURVIVAL = "survival: {_target_: rsh.operators.selection.Plus}\n"


def define(declaration=None):
    text = BEFORE
    if declaration:
        text = BEFORE.replace("0.05", '"${rate}"') + f"parameters: {{rate: {declaration}}}\n"
    write("conf/algorithm/mine.yaml", text + SURVIVAL)


def test_at_its_default_an_added_parameter_changes_no_cell():
    define()
    old = quick(*SWEEP, "runs=4", "out=old")
    define("{added: true}")
    new = quick(*SWEEP, "runs=4", "rate=[1/n,0.05,2/n]", "out=new")
    for label in ("1/n", "0.05"):
        assert new.cell.sel(rate=label).item() == old.cell.item()
        assert (new.runtime.sel(rate=label).values == old.runtime.values).all()
    assert new.cell.sel(rate="2/n").item() != old.cell.item()


def test_an_old_folder_takes_more_runs_and_the_new_axis(capsys):
    define()
    old = quick(*SWEEP, "runs=4", "out=x")
    define("{added: true}")
    quick(*SWEEP, "runs=6", "rate=[1/n,2/n]", "out=x")
    assert "12 runs: 4 stored" in capsys.readouterr().err
    assert (stored("x").runtime.sel(rate="1/n").values[..., :4] == old.runtime.values).all()


def test_an_old_dataset_keeps_its_theory_when_a_key_is_added():
    tree = "_target_: rsh.algorithms.ollga.SelfAdjustingOLLGA\n"
    write("conf/algorithm/mine.yaml", tree)
    quick(*SWEEP, "runs=2", "out=x")
    before = bounds(stored("x")).remark.values.tolist()
    added = "factor: ${factor}\nparameters: {factor: {type: real, default: 3/2, added: true}}\n"
    write("conf/algorithm/mine.yaml", tree + added)
    assert before and bounds(stored("x")).remark.values.tolist() == before


def test_a_new_parameter_that_is_not_marked_is_refused_with_the_remedy():
    define()
    quick(*SWEEP, "runs=2", "out=x")
    define("1/n")
    with pytest.raises(BadInput, match="added: true"):
        quick(*SWEEP, "runs=3", "out=x")


def test_an_added_parameter_needs_a_default():
    define("{added: true, default: null}")
    with pytest.raises(BadInput, match="needs a default"):
        quick(*SWEEP)


def test_a_users_file_is_revised_along_with_the_built_in_class_that_it_names():
    write("conf/algorithm/mine.yaml", "_target_: rsh.algorithms.ollga.SelfAdjustingOLLGA\nfactor: 2\n")
    write("conf/algorithm/other.yaml", BEFORE + SURVIVAL)
    names = ("mine", "ollga_self_adjusting", "other")
    assert [component.load(ConfigPath(), "algorithm", name).revision for name in names] == [2, 2, 1]


def test_a_raised_revision_does_not_pass_edited_code_off_as_the_old():
    arguments = "algorithm=rls", "problem=mine", "n=8", "runs=2", "out=x"
    tree = "_target_: rsh.problems.unitation.of_ones\nobjective: mine.f\nn: ${n}\n"
    write("mine.py", "def f(ones): return ones\n")
    write("conf/problem/mine.yaml", tree)
    quick(*arguments)
    write("mine.py", "def f(ones): return -ones\n")
    write("conf/problem/mine.yaml", tree + "revision: 2\n")
    with pytest.raises(BadInput, match="behaves differently"):
        quick(*arguments)
