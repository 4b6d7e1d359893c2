"""A user's file may bear the name of any built-in, as it does when a new version adds one of that name."""

import shutil

import numpy as np
import pytest
from support import DATA, quick, stored, write

from pipeline import BadInput
from pipeline.analysis.bounds import bounds
from pipeline.cli import main
from pipeline.config import component
from pipeline.store.manifest_file import load_manifest

OWN = {
    "algorithm": ("metropolis", "problem=onemax", "n=12"),
    "problem": ("staircase", "algorithm=rls", "n=12", "k=2"),
}


@pytest.mark.parametrize("group", OWN)
@pytest.mark.usefixtures("interpreter")
def test_a_users_file_keeps_its_meaning_and_the_built_in_never_stands_in(here, group, capsys):
    own, *others = OWN[group]
    names = [each.name for each in component.built_in(group)]
    shutil.copy(DATA / "released/mine.py", here)
    for name in (*names, "unused_name"):
        write(f"conf/{group}/{name}.yaml", (DATA / f"released/conf/{group}/{own}.yaml").read_text())
    sweep = f"{group}=[{','.join(names)}]", *others, "out=x"
    first, more = quick(*sweep, "runs=2"), quick(*sweep, "runs=3")
    assert np.array_equal(more.runtime.sel(run=first.run), first.runtime) and more.runtime.notnull().all()
    cells = load_manifest(here / "x").cells
    assert all(any(name.startswith("mine.") for name in cell.code_digests) for cell in cells.values())
    unmistaken = bounds(quick(f"{group}=unused_name", *others, "runs=2", "out=y"))
    assert set(bounds(stored("x")).bound.values.ravel()) == set(unmistaken.bound.values.ravel())

    shutil.rmtree("conf")
    assert not np.isfinite(bounds(stored("x")).value).any()
    for cell in cells:
        assert main(["replay", "x", str(cell), "0"]) == 2
        assert "Your conf does not define" in capsys.readouterr().err


def test_the_built_in_cannot_add_to_a_users_runs_even_with_the_same_parameters(here):
    loop = "_target_: rsh.algorithms.one_plus_one.OnePlusOne\n"
    mutation = "mutation: {_target_: rsh.operators.mutation.StandardBit, rate: '${1/alpha}'}\n"
    write("conf/algorithm/metropolis.yaml", loop + mutation + "parameters: {alpha: {type: real, min: 1}}\n")
    sweep = "algorithm=metropolis", "alpha=9", "problem=onemax", "n=12", "out=x"
    before = quick(*sweep, "runs=2")
    shutil.rmtree("conf")
    with pytest.raises(BadInput, match="not the built-in one"):
        quick(*sweep, "runs=3", "harmless_edit=metropolis")
    # Other algorithms may still join it.
    after = quick("algorithm=rls", "problem=onemax", "n=12", "runs=2", "out=x")
    assert after.cell.sel(algorithm="rls").all()
    assert stored("x").cell.sel(algorithm="metropolis").item() == before.cell.item()
