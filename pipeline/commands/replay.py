"""The `replay` command: one run again, in this process, held against what is stored."""

import dataclasses
from pathlib import Path

import numpy as np

from pipeline.errors import BadInput
from pipeline.experiment import changed_streams, user_code
from pipeline.experiment.cell import setting_up
from pipeline.experiment.manifest import CellRequest
from pipeline.experiment.rerun import first_difference, run_interruptibly
from pipeline.experiment.seeds import seed_and_number
from pipeline.experiment.work import make_runner
from pipeline.messages import count, titled_list
from pipeline.store import failures
from pipeline.store.manifest_file import load_manifest
from pipeline.store.record import Record
from rsh.recording.rows import Rows, Status


def main(folder: Path, cell: str, run: str) -> int:
    if not (cell.isdecimal() and run.isdecimal()):
        raise BadInput("CELL and RUN are numbers, as in the folder's failures.txt.")
    return 0 if replay(folder, int(cell), int(run)) else 1


def replay(folder: Path, id: int, run: int) -> bool:
    """Do one run again with the code as it is now, and store nothing.

    Returns False if it fails, or differs from a stored result.
    """
    manifest = load_manifest(folder)
    if manifest.is_imported:
        raise BadInput(f"The runs in {folder} were imported, so there are no seeds to replay them from.")
    if (cell := manifest.cells.get(id)) is None or not 0 <= run < manifest.requests[id].runs:
        raise BadInput(f"{folder} has no run {run} of a cell {id}. See the dataset's variable `cell`.")
    request = manifest.requests[id]
    try:
        stored = Record(folder).rows(id, [run])
    except KeyError:
        stored = None
    had_result = stored is not None and stored["status"][0] != Status.FAILED
    budget = stored["budget"][0] if stored and had_result else request.budget
    seed, number = seed_and_number(request.seeds, manifest.rules.seed, run)
    with setting_up(cell):
        cell = cell.checked("algorithm", "problem", same_data=False)
        cell = dataclasses.replace(cell, code_digests=user_code.digests(cell.code_digests))
        # Only a run with a trace keeps its last population.
        trace = "none" if request.objectives == 1 else "compact"
        rules = dataclasses.replace(manifest.rules, seed=seed)
        runner = make_runner(cell, rules, request.engine, float(budget), trace)
    if stored and (reason := changed_streams.obstacle(cell, stored, runner.algorithm.stream_version)):
        raise BadInput(f"The old runs of {cell} stay valid, but {reason}. Replay them with that version.")
    rows = run_interruptibly(runner, number, number + 1)
    print(f"{cell}, run {run}: {_outcome(rows, request)}")
    for line in _last_population(rows, request.objectives):
        print(line)
    if failed := rows["status"][0] == Status.FAILED:
        print(failures.errors(rows)[0])
    if stored is None:
        print("The folder has no result of this run to compare with.")
    elif first_difference(rows, stored):
        print(f"This differs from the stored run: {_outcome(stored, request)}.")
        if had_result:
            print("Its code, its data or a library has changed, or it draws random numbers without a seed.")
            return False
    else:
        print("This is as stored.")
    return not failed


def _outcome(rows: Rows, request: CellRequest) -> str:
    status = Status(rows["status"][0]).name.lower()
    measure = request.measure if request.measure in ("covered", "hypervolume") else "best"
    # An infinite value that was evaluated is an improvement, so without any it stands for no feasible point.
    is_infeasible = np.isinf(rows["best"][0]) and not rows["improvements"][0]
    result = "no feasible point" if is_infeasible else f"{measure} {rows['best'][0]}"
    return f"{status} after {rows['evaluations'][0]:.0f} evaluations, {result}"


def _last_population(rows: Rows, objectives: int) -> list[str]:
    members = rows["population_vectors"].reshape(-1, objectives)
    vectors = [f"({', '.join(f'{value:.15g}' for value in each)})" for each in np.unique(members, axis=0)]
    return titled_list(f"The last population has {count(len(members), 'member')}, with the vectors:", vectors)
