"""Graph problems in sweeps: the n that they supply, graph files, and optima that are unknown."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from support import quick, stored, write

from pipeline import BadInput
from pipeline.commands.replay import replay
from pipeline.store.manifest_file import from_json, load_manifest

pytestmark = pytest.mark.usefixtures("interpreter")
SQUARE = "1 2 5\n2 3 1.5\n3 4 2\n4 1 9\n1 3 4\n"
MST = ("algorithm=one_plus_one", "problem=mst", "runs=3", "out=out")


@pytest.fixture(autouse=True)
def square(here):
    write("square.txt", SQUARE)


def test_n_is_the_number_of_edges_in_every_run():
    ds = quick(*MST, "vertices=6,8", "density=0.5,1", "rate=1/n").squeeze()
    assert ds.n_value.transpose("vertices", "density").values.tolist() == [[8, 15], [14, 28]]
    assert (ds.rate_value == 1 / ds.n_value).all() and (ds.best == ds.run_optimum).all()


def test_the_content_of_a_file_identifies_the_cell():
    first = quick(*MST, "graph=square.txt")
    assert first.optimum.item() == 7.5 and first.n_value.item() == 5 and (first.best == 7.5).all()
    write("elsewhere/moved.csv", "\ufeffu,v,w\r\n0,2,4\r\n1,0,5\r\n1,2,1.5\r\n2,3,2\r\n3,0,9\r\n")
    assert quick(*MST, "graph=elsewhere/moved.csv").cell.item() == first.cell.item()
    write("square.txt", SQUARE.replace("9", "1"))
    edited = quick(*MST, "graph=square.txt")
    assert edited.optimum.item() == 4.5 and edited.cell.item() != first.cell.item()
    assert len(load_manifest(Path("out")).cells) == 2


def test_a_folder_and_its_cells_need_no_file():
    id = quick(*MST, "graph=square.txt").cell.item()
    Path("square.txt").unlink()
    assert replay(Path("out"), id, 2)
    shipped = pickle.loads(pickle.dumps(load_manifest(Path("out")).cells[id]))
    assert shipped.build()[1].optimum == 7.5


def test_files_and_random_graphs_share_a_folder():
    random = quick(*MST, "vertices=5")
    quick(*MST, "graph=square.txt")
    both = quick(*MST, "graph=none,square.txt", "vertices=5")
    assert both.cell.sel(graph="none").item() == random.cell.item()
    assert sorted(stored("out").n_value.values.ravel()) == [5, 10]


def test_a_stored_graph_must_fit_its_digest():
    quick(*MST, "graph=square.txt")
    content = json.loads(Path("out/manifest.json").read_text().replace("e 1 2 5.0", "e 1 2 6.0"))
    with pytest.raises(BadInput, match="graphs are not valid"):
        from_json(Path("out"), content)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["graph=lost.txt"], "Cannot read the graph lost.txt"),
        (["graph=bad.txt"], "bad.txt, line 2: "),
        (["graph=square.txt", "vertices=5"], "Nothing uses the setting 'vertices'.* mst takes graph"),
        ([], "mst needs vertices"),
    ],
)
def test_bad_input(words, message):
    write("bad.txt", "1 2\n2 x\n")
    with pytest.raises(BadInput, match=message):
        quick(*MST, *words)
    assert not Path("out").exists()


def test_the_user_is_told_of_an_unknown_optimum():
    words = "algorithm=one_plus_one", "problem=vertex_cover", "n=500", "runs=2", "out=out"
    with pytest.raises(BadInput, match=r"unknown \(it is computed for at most 256 vertices.*Add budget="):
        quick(*words)
    assert np.isnan(quick(*words, "budget=100").run_optimum).all()
    assert "the optimum of vertex_cover is unknown" in str(stored("out").attrs["remarks"])


def test_each_algorithm_meets_max_coverage_in_its_own_form():
    ds = quick(
        "algorithm=gsemo,one_plus_one", "problem=max_coverage", "n=16", "k=3", "runs=4", "out=out"
    ).squeeze()
    assert ds.n_objectives.values.tolist() == [2, 1] and (ds.best_measure == "value").all()
    assert (ds.best == ds.run_optimum.sel(algorithm="one_plus_one")).all()
