"""Constraints, named variables and EGO's axes through whole sweeps. The files are those of the docs."""

import json
from pathlib import Path

import numpy as np
import pytest
from recipes import blocks
from support import ROOT, quick, stored, write

from pipeline.analysis.ego import evaluated
from pipeline.cli import main
from pipeline.commands.replay import replay
from pipeline.config import component
from pipeline.errors import BadInput
from pipeline.ioh.export import export
from pipeline.ioh.load import load
from rsh.recording.rows import Status
from rsh.surrogate.interface.optimizer import Optimizer


def test_named_variables_and_constraints_come_back_in_the_users_terms(here):
    blocks("Constraints and named variables", "objectives.md")
    sweep = "algorithm=[ego,random_search,direct]", "problem=train", "runs=2", "out=r"
    quick(*sweep, "budget=10")
    ds = quick(*sweep, "budget=14")
    assert (ds.status.sel(algorithm="direct") == Status.NOT_APPLICABLE).all()
    for algorithm in ("ego", "random_search"):
        cell = stored("r").sel(algorithm=algorithm)
        at = evaluated(cell)
        assert list(at["variable"]) == ["depth", "kind", "rate", "width"] and at.sizes["evaluation"] == 14
        error = (np.log10(at.rate) + 3) ** 2 + 1 / at.depth + (at.kind != "gelu") + (at.width - 0.7) ** 2
        np.testing.assert_allclose(at.y, error)
        np.testing.assert_allclose(at.g.squeeze(), at.depth * (1 + at.width) - 12)
        assert (at.depth * at.width <= 6).all() and (at.feasible == (at.g <= 0).all("constraint")).all()
        assert (at.y.where(at.feasible).min("evaluation") == cell.best).all()
        assert replay(Path("r"), cell.cell.item(), 1)
    write("mine.py", Path("mine.py").read_text().replace("width - 6", "width - 5"))
    with pytest.raises(BadInput, match="was edited"):
        quick(*sweep, "budget=15")


def test_a_replay_and_an_export_know_only_feasible_points(here, capsys):
    ds = quick("algorithm=random_search", "problem=[g6,g24]", "runs=2", "budget=20", "out=r")
    assert replay(Path("r"), ds.cell.sel(problem="g6").item(), 0)
    assert "budget after 20 evaluations, no feasible point" in capsys.readouterr().out
    export(Path("r"), Path("out"))
    for path in Path("out").rglob("*.json"):
        listing = json.loads(path.read_text())
        best = [run["best"] for run in listing["scenarios"][0]["runs"]]
        if listing["function_name"] == "g6":
            assert [(each["y"], each["x"]) for each in best] == [(None, [])] * 2
        else:
            assert [each["y"] for each in best] == ds.best.sel(problem="g24").values.ravel().tolist()
    load(Path("out"), Path("back"), [], [], [])
    for name in ("best", "runtime"):
        assert np.array_equal(stored("back")[name].squeeze(), ds[name].squeeze())
    assert (stored("back").status != Status.FAILED).all()


def test_the_axes_and_the_noise_reach_the_optimiser(here, monkeypatch):
    made, sizes = [], []

    class Watched(Optimizer):
        def __init__(self, bounds, **options):
            made.append(
                {name: options[name] for name in ("criterion", "trust_region", "noisy") if name in options}
            )
            super().__init__(bounds, **options)

        def ask(self, count):
            sizes.append((count, len(self.pending)))
            return super().ask(count)

    monkeypatch.setattr("rsh.surrogate.interface.optimizer.Optimizer", Watched)
    sweep = "problem=branin", "runs=1", "budget=10", "noise=gaussian", "noise_level=1"
    ds = quick("algorithm=ego", *sweep, "criterion=lcb", "trust_region=true", "batch=4")
    assert made == [{"criterion": "lcb", "trust_region": True, "noisy": True}]
    assert sizes == [(4, 0)] * 3 and ds.evaluations == 10
    quick("algorithm=ego_1998", *sweep)
    assert made[1] == {"noisy": False}


def test_a_users_criterion_is_an_axis_and_is_users_code(here):
    blocks("A criterion", "extending.md")
    sweep = "algorithm=ego", "problem=branin", "budget=9", "out=r"
    ds = quick(*sweep, "criterion=[ei,mine.optimistic]", "runs=1")
    assert (ds.evaluations == 9).all()
    own = ds.cell.sel(criterion="mine.optimistic").item()
    with pytest.raises(BadInput, match="may not choose the code"):
        replay(Path("r"), own, 0)
    write("conf/sweep/mine.yaml", "criterion: [ei, mine.optimistic]\n")
    assert replay(Path("r"), own, 0)
    write("mine.py", Path("mine.py").read_text().replace("3 * std", "2 * std"))
    quick(*sweep, "runs=2")
    with pytest.raises(BadInput, match=r"'ego' was edited \(its code\)"):
        quick(*sweep, "criterion=mine.optimistic", "runs=2")
    with pytest.raises(BadInput, match=r"module\.function"):
        quick(*sweep, "criterion=optimistic")


@pytest.mark.parametrize(("name", "revision"), [("ego", 2), ("ego_1998", 1), ("ego_greedy", 1)])
def test_a_users_copy_has_the_revision_of_its_built_in(here, name, revision):
    text = (ROOT / f"conf/algorithm/{name}.yaml").read_text()
    write("copy.yaml", text.replace("revision: 2\n", ""))
    assert component.read("algorithm", "copy", here / "copy.yaml").revision == revision


def test_a_derived_class_does_not_mix_the_revisions_of_its_base(here, monkeypatch, capsys):
    write("mine.py", "from rsh.algorithms.ego import EGO\n\nclass Mine(EGO):\n    pass\n")
    write("conf/algorithm/mine.yaml", "_target_: mine.Mine\n")
    sweep = "algorithm=mine", "problem=branin", "budget=3"
    with monkeypatch.context() as before_the_revision:
        before_the_revision.setattr("pipeline.experiment.edits.built_in", lambda group: [])
        quick(*sweep, "runs=1", "out=old")
    quick(*sweep, "runs=1", "seed=7", "out=new")
    with pytest.raises(BadInput, match="now revision 2 of ego"):
        quick(*sweep, "runs=2", "out=old")
    assert main(["merge", "old", "new", "both"]) != 0
    assert "the revision of the built-in code" in capsys.readouterr().err
    quick(*sweep, "runs=2", "out=old", "redo=mine")
    assert quick(*sweep, "runs=3", "out=old").sizes["run"] == 3


def test_the_adapter_of_the_docs(here):
    pytest.importorskip("optuna")
    blocks("An ask-and-tell optimiser", "extending.md")
    ds = quick("algorithm=tpe", "problem=[branin,g24]", "runs=2", "budget=14", "out=r")
    assert (ds.status.sel(problem="g24") == Status.NOT_APPLICABLE).all()
    assert (ds.evaluations.sel(problem="branin") == 14).all() and len(
        np.unique(ds.best.sel(problem="branin"))
    ) == 2
    assert replay(Path("r"), ds.cell.sel(problem="branin").item(), 1)
