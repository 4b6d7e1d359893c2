"""Released cells keep their identities and give the same runs, since `replay` and `export` depend on that.

`data/released/runs.json` holds what the first release computed, and `ego`, the cGA and the (1+(λ,λ)) GAs at
their present streams. An entry may change only together with the `revision` of its component or the
`stream_version` of its class. To add or renew one, list its sweep below and run this file with
`tests/helpers` on the PYTHONPATH, and the sweep in quotes as its argument.

Sweeps are compiled where other tests compile the same parts anyway, or where they are long.
"""

import contextlib
import hashlib
import json
import shutil
import sys
import tempfile

import numpy as np
import pytest
from support import DATA

import pipeline
from pipeline.store.record import Record

RELEASED = DATA / "released"
RUNS = 3

ONE_PLUS_ONE = "one_plus_one,rls,one_plus_one_resampling,one_plus_one_shift,fast_one_plus_one"
POPULATIONS = "mu_plus_lambda,mu_comma_lambda,ga_uniform,ga_k_point"
OF_ONES = "onemax,jump,plateau,cliff,trap,needle,twomax"
OTHERS_ON_BITS = "leadingones,binval,linear,royal_road,ising_ring"
IN_A_BOX = "forrester,branin,goldstein_price,hartman3,hartman6"

# The odd budgets end in the middle of a generation. At n=5000 a population handles only its varying words.
SWEEPS = [
    f"algorithm=[{ONE_PLUS_ONE},random_search] problem=[onemax,plateau] n=[9,150] k=3 budget=4001",
    f"algorithm=one_plus_one problem=[{OF_ONES}] n=12 k=3 budget=4001",
    f"algorithm=one_plus_one problem=[{OTHERS_ON_BITS}] n=[12,132] k=3 budget=9001",
    "algorithm=fast_one_plus_one problem=[onemax,leadingones,linear] n=400 beta=1.1 budget=90001",
    "algorithm=rls problem=onemax n=70 flips=[2,5] budget=501",
    f"algorithm=[{POPULATIONS}] problem=[onemax,plateau] n=20 k=3 mu=[1,4] lam=7 budget=1003",
    f"algorithm=[{POPULATIONS}] problem=onemax n=5000 mu=3 lam=5 budget=20001",
    f"algorithm=[{POPULATIONS},umda] problem=onemax n=70 mu=9 lam=9 budget=5",
    "algorithm=[ga_uniform,ga_k_point] problem=jump n=70 k=2 mu=6 lam=1 pc=0.5 parents=3 cuts=3 budget=3001",
    "algorithm=[mu_plus_lambda,mu_comma_lambda] problem=binval n=[70,5000] mu=3 lam=8 budget=3001",
    "algorithm=[cga,umda] problem=[onemax,binval] n=[10,70] mu=5 lam=12 budget=1001",
    "algorithm=[ollga,ollga_self_adjusting] problem=[plateau,binval] n=[12,5000] k=3 lam=4 budget=3002",
    "algorithm=[ollga,ollga_self_adjusting] problem=plateau n=150 k=2 lam=70 budget=90002",
    f"algorithm=[{ONE_PLUS_ONE},{POPULATIONS},cga,umda] problem=twomax n=10 mu=3 lam=7 "
    "budget=502 until=budget",
    "algorithm=[one_plus_one_swap,random_search] problem=sorting n=[5,30] budget=2001",
    "algorithm=[one_plus_one_es,random_search] problem=sphere n=3 budget=301",
    "algorithm=one_plus_one_es problem=rastrigin n=3 budget=201 until=budget",
    f"algorithm=one_plus_one_es problem=[{IN_A_BOX}] budget=61",
    "algorithm=one_plus_one problem=pbo function=[2,19] instance=[1,3] n=12 budget=301",
    "algorithm=one_plus_one_es problem=bbob function=8 n=3 budget=101",
    f"engine=events algorithm=[{ONE_PLUS_ONE}] problem=[onemax,jump,plateau,leadingones] n=30 k=3 budget=inf",
    f"engine=events algorithm=one_plus_one problem=[{OF_ONES}] n=10 k=3 rate=[1/n,0.4] "
    "budget=301 until=budget",
    "engine=events algorithm=mu_plus_lambda problem=[onemax,plateau,cliff] n=40 k=3 mu=1 lam=7 budget=2003",
    "algorithm=one_plus_one problem=longest_streak n=16 budget=2001",
    "algorithm=copied_loop problem=leadingones n=400 budget=90001",
]
INTERPRETED = [
    "algorithm=[ollga,ollga_self_adjusting] problem=royal_road n=20 k=4 lam=4 budget=3002 until=budget",
    "algorithm=[one_plus_one,segment_ea,metropolis] problem=staircase n=[16,70] k=2 budget=2001",
    "algorithm=own_ga problem=few_ones n=[20,3000] budget=1001",
]
MODEL_BASED = [
    "algorithm=[ego_1998,ego_greedy] problem=branin design=8 budget=10",
    "algorithm=[kushner,direct] problem=forrester budget=10 until=budget",
    "algorithm=ego problem=branin budget=12",
]


def digest(rows):
    """Real numbers enter in single precision, since their last digits depend on the platform."""
    whole = [rows[name].astype("<f8") for name in ("improvements", "trace_evaluations", "best_bits")]
    real = [rows[name].astype("<f4") for name in ("trace_value", "best_numbers")]
    return hashlib.sha256(b"".join(column.tobytes() for column in whole + real)).hexdigest()[:16]


def outcomes(sweep):
    """Run the sweep in the working directory, and return what is pinned of each cell, by its identity."""
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    engine = [] if "engine=" in sweep else ["engine=steps"]
    ds = pipeline.run(*sweep.split(), *engine, f"runs={RUNS}", "out=out", "cluster=serial", "report=false")
    found, record = {}, Record("out")
    for cell in sorted(set(ds.cell.values.ravel().tolist()) - {0}):
        rows = record.rows(cell, np.arange(RUNS), "trace", "bits", "numbers", "history")
        found[str(cell)] = {name: rows[name].tolist() for name in ("runtime", "evaluations", "best")}
        if sweep in MODEL_BASED:
            found[str(cell)]["history"] = rows.split("history_numbers")[0].round(5).tolist()
        else:
            found[str(cell)]["digest"] = digest(rows)
    return found


def pinned():
    return json.loads((RELEASED / "runs.json").read_text())


@pytest.mark.parametrize("sweep", SWEEPS + INTERPRETED + MODEL_BASED)
def test_released_cells_give_the_same_runs(here, sweep, request):
    if sweep in INTERPRETED:
        request.getfixturevalue("interpreter")
    found, expected = outcomes(sweep), pinned()[sweep]
    assert found.keys() == expected.keys()
    tolerance = {"rel": 1e-3, "abs": 1e-3} if sweep in MODEL_BASED else {"rel": 1e-9}
    for cell, columns in expected.items():
        assert found[cell].pop("digest", None) == columns.pop("digest", None)
        for name, values in columns.items():
            assert found[cell][name] == pytest.approx(values, **tolerance)


def pin(sweep):
    """Store what the sweep gives now, one cell to a line."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        entries = pinned() | {sweep: outcomes(sweep)}
    blocks = []
    for name, cells in entries.items():
        lines = ",\n".join(f'  "{cell}": {json.dumps(columns)}' for cell, columns in cells.items())
        blocks.append(f'"{name}": {{\n{lines}\n}}')
    (RELEASED / "runs.json").write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    pin(sys.argv[1])
