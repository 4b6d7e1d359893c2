import importlib.util
import json
import math
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import quick, snapshot, stored, write

from pipeline.analysis.bounds import bounds
from pipeline.analysis.summary import summary
from pipeline.cli import main
from pipeline.commands.replay import replay
from pipeline.errors import BadInput
from pipeline.ioh import logs, source, suites
from pipeline.ioh.load import load
from pipeline.store.record import Record

pytestmark = pytest.mark.usefixtures("here")

SOLVED, UNSOLVED = [(1, 2), (4, 3), (10, 4)], [(1, 1), (7, 3), (1000, 2)]
LEGACY_HEADER = '"function evaluation" "current f(x)" "best-so-far f(x)" "current af(x)+b"  "best af(x)+b" '


def current(folder, runs, algorithm="A", problem="OneMax", number=1, n=4, maximize=True, **more):
    """Files as `ioh` writes them. Returns the paths of the listing and the data."""
    listing, data = Path(f"{folder}/IOHprofiler_f{number}.json"), f"data/f{number}_DIM{n}.dat"
    bests = [(max if maximize else min)(run, key=lambda row: row[1]) for run in runs]
    entries = [
        {"instance": 1, "evals": run[-1][0], "best": {"evals": time, "y": value, "x": []}}
        for run, (time, value) in zip(runs, bests, strict=True)
    ]
    content = {
        "suite": "unknown_suite",
        "function_id": number,
        "function_name": problem,
        "maximization": maximize,
        "algorithm": {"name": algorithm, "info": ""},
        "scenarios": [{"dimension": n, "path": data, "runs": entries}],
    }
    write(listing, json.dumps(content | more, indent=1))
    blocks = ("evaluations raw_y\n" + "".join(f"{t} {y:.10f}\n" for t, y in run) for run in runs)
    write(Path(folder, data), "".join(blocks))
    return listing, Path(folder, data)


def legacy(folder, runs, head="suite = 'PBO', funcId = 1, DIM = 4, algId = 'RLS, new'", spent=1000):
    """Values are transformed in the listing and the last columns, and no row ends the run."""
    entries = "".join(f", 2:{spent}|{100 - 3 * run[-1][1]:.5e}" for run in runs)
    write(f"{folder}/IOHprofiler_f.info", f"{head}\r\n%\r\ndata_f\\f.dat{entries}\r\n")
    rows = (
        ["{} {y:+.5e} {y:+.5e} {z:+.5e} {z:+.5e}".format(t, y=y, z=100 - 3 * y) for t, y in run]
        for run in runs
    )
    write(f"{folder}/data_f/f.dat", "".join("\r\n".join([LEGACY_HEADER, *run, ""]) for run in rows))
    return Path(f"{folder}/IOHprofiler_f.info"), Path(f"{folder}/data_f/f.dat")


def imported(*words, origin="in"):
    shutil.rmtree("out", ignore_errors=True)
    load(Path(origin), Path("out"), list(words), [], ["import", origin, "out", *words])
    return stored("out")


def runtimes(*words, **options):
    return imported(*words, **options).runtime.values.ravel().tolist()


def refused(message, *words, **options):
    shutil.rmtree("out", ignore_errors=True)
    before = sorted(os.listdir())
    with pytest.raises(BadInput, match=message):
        imported(*words, **options)
    assert sorted(os.listdir()) == before


def test_unfinished_runs_count_with_all_their_evaluations():
    current("in", [SOLVED, UNSOLVED])
    ds = imported()
    assert summary(ds).ert.item() == 1010
    assert ds.best.values.ravel().tolist() == [4, 3]
    assert (ds.algorithm.item(), ds.problem.item(), ds.n.item(), ds.optimum.item()) == ("A", "OneMax", 4, 4)
    assert not bounds(ds).verdict.size


def test_legacy_files_give_untransformed_values_and_the_listed_evaluations():
    legacy("in", [SOLVED, UNSOLVED[:2]])
    ds = imported()
    assert (ds.algorithm.item(), ds.problem.item(), ds.maximize.item()) == ("RLS, new", "f1", True)
    assert summary(ds).ert.item() == 1010


def test_legacy_two_columns_wrapped_listing_and_one_data_file_in_two_blocks():
    head = 'funcId = 7, funcName = "Mine", DIM = 3, algId = "A"\n% note\n'
    write("in/a.info", f"{head}f.dat, 1:9|0.5,\n1:9|2;7\n{head}f.dat, 1:5|0.5\n")
    header = '"function evaluation"\t"best-so-far f(x)"\n'
    write("in/f.dat", f"{header}1\t3\n4\t0.5\n{header}1\t2\n{header}1\t8\n5\t0.5")
    ds = imported()
    assert (ds.problem.item(), ds.maximize.item()) == ("Mine", False)
    assert ds.runtime.values.ravel().tolist() == [4, math.inf, 5]


def test_legacy_direction_is_asked_for_when_nothing_shows_it():
    legacy("in", [[(1, 5)], [(1, 6)]], head="funcId = 1, DIM = 4, algId = 'A'")
    refused("f1:maximize=true")
    assert runtimes("maximize=false") == [1, math.inf]


def test_early_ising_ring_counts_edges_twice():
    legacy("in", [[(1, 4), (5, 6)]], head="suite = 'PBO', funcId = 19, DIM = 4, algId = 'A'")
    assert imported().optimum.item() == 8


@pytest.mark.parametrize("suite", ["PBO", "BBOB"])
@pytest.mark.parametrize("always", [False, True])
def test_files_written_by_ioh(suite, always):
    ioh = pytest.importorskip("ioh")
    rng, seen = np.random.default_rng(0), []
    logger = ioh.logger.Analyzer(
        triggers=[ioh.logger.trigger.ALWAYS if always else ioh.logger.trigger.ON_IMPROVEMENT],
        additional_properties=[ioh.logger.property.TRANSFORMEDY],
        root=os.getcwd(),
        folder_name="in",
        store_positions=True,
    )
    for instance in (1, 2, 51):
        problem = ioh.get_problem(3 if suite == "PBO" else 1, instance, 4, getattr(ioh.ProblemClass, suite))
        problem.attach_logger(logger)
        for length in (1, 15, 60):
            seen.append([])
            for _ in range(length):
                problem(rng.integers(0, 2, 4) if suite == "PBO" else rng.uniform(-5, 5, 4))
                seen[-1].append(problem.state.current_internal.y)
            problem.reset()
        problem.detach_logger()
    logger.close()
    ds = imported("tolerance=9")
    sign, target = (1, 10) if suite == "PBO" else (-1, 9)
    hits = [next((t for t, y in enumerate(run, 1) if sign * y >= sign * target), math.inf) for run in seen]
    assert ds.runtime.values.ravel().tolist() == hits and 1 < np.isfinite(hits).sum() < 9
    assert ds.evaluations.values.ravel().tolist() == [len(run) for run in seen]
    assert ds.best.values.ravel().tolist() == [sign * max(sign * y for y in run) for run in seen]
    rows = Record("out").rows(ds.cell.item(), range(9), "trace")
    for run, times in zip(seen, rows.split("trace_evaluations"), strict=True):
        record = np.maximum.accumulate(sign * np.array(run))
        assert times.tolist() == (np.flatnonzero(np.diff(record, prepend=-np.inf)) + 1).tolist()
    assert not any("every improvement" in remark for remark in ds.remarks)


def test_suite_names_are_those_of_ioh():
    ioh = pytest.importorskip("ioh")
    for suite, names in suites.NAMES.items():
        assert dict(enumerate(names, 1)) == getattr(ioh.ProblemClass, suite).problems


def test_onemax_needs_no_ioh_and_other_functions_say_that_they_do(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *more: None if name == "ioh" else find(name, *more)
    )
    current("in", [UNSOLVED])
    current("in", [UNSOLVED], problem="NQueens", number=23, n=16)
    ds = imported()
    assert ds.optimum.sel(problem="OneMax", n=4) == 4
    assert "without the package ioh" in ds.remarks[-2]


def test_best_seen_is_shared_by_algorithms_and_a_target_replaces_it():
    current("in/a", [[(1, 9), (5, 2.5)]], "A", "mine", 10001, maximize=False)
    current("in/b", [[(1, 3), (8, 1 / 3)]], "B", "mine", 10002, maximize=False)
    ds = imported()
    assert ds.runtime.values.ravel().tolist() == [math.inf, 8]
    assert "best value seen" in ds.remarks[-1]
    assert runtimes("target=n-1") == runtimes("mine:target=3", "mine:maximize=false") == [5, 1]
    assert (stored("out").optimum == 1 / 3).all() and "n=4 (3)" in stored("out").remarks[-1]


def test_a_function_that_beats_the_suites_optimum_is_not_the_suites():
    current("in", [[(1, 4), (3, 9)]])
    assert runtimes() == [3]
    assert "beyond" in stored("out").remarks[-1]


def test_zip_with_nested_folders_litter_and_unequal_runs():
    current("in/x/deep/1", [SOLVED, SOLVED])
    current("in/x/deep/2", [UNSOLVED])
    current("in/y", [SOLVED], "B", n=5)
    for litter in ("__MACOSX/x/IOHprofiler_f1.json", "x/._IOHprofiler_f1.json", ".DS_Store", "other.json"):
        write(f"in/{litter}", b"\0\5\xff")
    shutil.make_archive("logs", "zip", "in")
    table = summary(imported(origin="logs.zip"))
    assert (table.runs.values.tolist(), table.solved.values.tolist()) == ([3, 1], [2, 0])


def test_one_name_with_different_settings_is_not_pooled():
    for i, (rate, seed) in enumerate([(1, 1), (1, 2), (2, 1)]):
        current(f"in/{i}", [SOLVED], experiment_attributes=[{"rate": rate}, {"seed": seed}])
    table = summary(imported())
    assert table.algorithm.values.tolist() == ["A (rate=1)", "A (rate=2)"]
    assert table.runs.values.tolist() == [2, 1]
    assert runtimes("pool=true") == [10, 10, 10]


def test_functions_of_one_name_are_not_pooled():
    legacy("in/a", [SOLVED])
    legacy("in/b", [[(1, 3), (2, 0)]], head="suite = 'BBOB', funcId = 1, DIM = 4, algId = 'B'")
    assert imported().problem.values.tolist() == ["f1 (suite=BBOB)", "f1 (suite=PBO)"]


def test_values_that_are_no_numbers_and_unlisted_runs():
    listing, data = current("in", [SOLVED], run_attribute=math.nan)
    write(listing, listing.read_text().replace("NaN", "-nan"))
    write(data, data.read_text().replace("4 3", "2 nan\n4 3") + "evaluations raw_y\n1 2\n2")
    assert runtimes() == [10]
    assert "left out" in stored("out").remarks[1]
    write(data, "evaluations raw_y\n1 2\n" + data.read_text())
    refused("do not match")


def test_logging_at_intervals_is_pointed_out():
    current("in", [[(1, 1), (5, 2), (15, 3), (17, 0)]] * 20)
    assert "every improvement" in imported().remarks[1]


@pytest.mark.parametrize("make", [current, legacy])
@pytest.mark.parametrize("which", [0, 1], ids=["listing", "data"])
def test_a_cut_anywhere_is_named_or_loses_nothing(make, which):
    path = make("in", [[(1, 2), (13, 11)], [(1, 3), (25, 12), (127, 14)]])[which]
    whole, accepted = path.read_bytes(), 0
    for size in range(len(whole)):
        write(path, whole[:size])
        remarks = []
        try:
            (log,) = logs.read(Path("in"), False, remarks)
        except BadInput as error:
            assert "truncated" in str(error) and ", line " in str(error) and path.name in str(error), size
        else:
            accepted += 1
            assert (log.times.tolist(), log.values.tolist()) == ([1, 13, 1, 25, 127], [2, 11, 3, 12, 14]), (
                size
            )
    assert accepted < 20


def test_bad_rows_are_named_with_their_line():
    _, data = current("in", [SOLVED, SOLVED])
    whole = data.read_text()
    for row in ("4", "4 3,5", "0 3", "2.5 3", "4 __import__('os')", "11 3\n5 3"):
        write(data, whole.replace("4 3.0000000000", row, 1))
        refused(rf"f1_DIM4\.dat, line {3 + row.count(chr(10))}:")


def test_no_path_leads_outside():
    listing, data = current("in", [SOLVED])
    outside, whole = data.rename("outside.dat").resolve(), listing.read_text()
    refused("is missing")
    for path in ("../outside.dat", "data/../../outside.dat", str(outside)):
        write(listing, whole.replace("data/f1_DIM4.dat", path))
        refused("outside")
    write(listing, whole)
    data.symlink_to(outside)
    refused("outside")


def test_sources_that_are_none(monkeypatch):
    refused("Cannot read in")
    write("in/notes.txt", "no logs")
    refused("holds no IOHprofiler")
    refused("neither a folder nor", origin="in/notes.txt")
    with zipfile.ZipFile("large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("f.dat", "1 1\n" * 1000)
    monkeypatch.setattr(source, "MAX_UNPACKED", 3999)
    refused("limit for zip files", origin="large.zip")


def test_named_components_get_verdicts_and_keep_the_files_names():
    current("in/a", [[(1, 2), (t, 4)] for t in range(2, 12)], "(1+1): c=2")
    current("in/b", [[(1, 2), (10**6, 4)]] * 10, "slow")
    current("in/c", [SOLVED], "other")
    ds = imported("(1+1): c=2:algorithm=one_plus_one", "rate=2/n", "slow:algorithm=rls", "problem=onemax")
    found = bounds(ds)
    exact = found.kind.values == "exact"
    verdicts = dict(zip(found.algorithm.values[exact], found.verdict.values[exact], strict=True))
    assert verdicts == {"(1+1): c=2": "consistent", "slow": "violated"}
    assert json.loads(ds.spec.sel(algorithm="(1+1): c=2").item())["algorithm_parameters"] == {"rate": 0.5}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("algorithm=rls", "several algorithms"),
        ("C:algorithm=rls", "no 'C'"),
        ("A:algorithm=rsl", "rls"),
        ("A:algorithm=rls rate=1/n", "Nothing uses the setting 'rate'"),
        ("A:target=3", "Nothing uses the setting 'A:target'"),
        ("A:algorithm=one_plus_one rate=9/n", "at most 1"),
        ("A:algorithm=one_plus_one_es problem=onemax", "Cannot set up"),
        ("problem=jump", "needs k"),
        ("problem=needle", "files have the value 4"),
        ("problem=sphere", "maximised in the files"),
        ("problem=leadingones", "OneMax in the files"),
        ("problem=branin", "dimension 4"),
        ("problem=onemax target=3", "either"),
        ("target=k", "not set"),
        ("target", "KEY=VALUE"),
    ],
)
def test_options_are_checked(words, message):
    current("in/a", [SOLVED])
    current("in/b", [SOLVED], "B")
    refused(message, *words.split())


def test_an_existing_folder_is_left_alone():
    current("in", [SOLVED])
    Path("out").mkdir()
    load(Path("in"), Path("out"), [], [], ["import", "in", "out"])
    before = snapshot(".")
    for taken in ("out", "in", "in/IOHprofiler_f1.json"):
        with pytest.raises(BadInput, match="exists already"):
            load(Path("in"), Path(taken), ["target=3"], [], ["import", "in", taken, "target=3"])
    with pytest.raises(BadInput, match="engine=imported"):
        quick("algorithm=rls", "problem=onemax", "n=4", "out=out")
    with pytest.raises(BadInput, match="no seeds"):
        replay(Path("out"), stored("out").cell.item(), 0)
    assert snapshot(".") == before


def test_the_command_writes_a_report_with_the_remarks():
    current("in", [SOLVED, UNSOLVED], "<b>$A_1", "mine", 10001)
    assert main(["import", "in", "out"]) == 0
    page = Path("out/report.html").read_text()
    assert "best value seen" in page and "<b>$A_1" not in page


def relist(listing, *bests, **changes):
    """Give the first runs of a listing these best points."""
    content = json.loads(listing.read_text())
    for run, (time, value) in zip(content["scenarios"][0]["runs"], bests, strict=False):
        run |= {"best": {"evals": time, "y": value}} | changes
    write(listing, json.dumps(content))


def minimised(*runs):
    return current("in", runs, problem="mine", number=1121, maximize=False)[0]


def test_rows_without_their_penalty_yield_to_the_listing():
    listing = minimised([(1, -9), (6, -6), (10, -2), (15, -5), (200, -2)], [(1, -5), (200, -10)])
    relist(listing, (15, -5), (1, -5))
    assert runtimes() == [15, 1]
    assert stored("out").best.values.ravel().tolist() == [-5, -5] and "penalties" in stored("out").remarks[1]
    assert runtimes("target=-1") == [10, 1]


def test_a_row_that_a_worse_one_improves_on_lacks_its_penalty():
    relist(minimised([(1, 3), (4, 9), (6, 0), (8, 8), (10, 2), (20, 5)]), (10, 2))
    assert runtimes("target=4") == [10]


def test_an_infeasible_point_with_the_best_raw_value_is_no_hit():
    relist(minimised([(1, 9), (3, 2), (5, 7), (8, 2)]), (8, 2))
    assert runtimes() == [8]


@pytest.mark.parametrize("best", [3e-15, 0.0])
def test_values_that_the_rows_round_to_zero(best):
    relist(minimised([(1, 1), (4, 2e-12), (9, best), (20, 4e-11)]), (9, best))
    assert runtimes() == [9] and stored("out").best.item() == best
    assert runtimes("target=1e-8") == runtimes("target=1e-10") == [4]
    assert runtimes("target=1e-13") == [9]


def test_a_run_that_neither_rows_nor_listing_settle_is_refused():
    relist(minimised([(1, 9), (5, 3)], [(1, 8), (7, 4)]), (5, 103))
    refused("disagree on run 1: the listing has the best value 103 at evaluation 5, where the row has 3")
    for setting, bests in {"skip_bad=true": [4], "prefer=rows": [3, 4], "prefer=listing": [103, 4]}.items():
        assert imported(setting).best.values.ravel().tolist() == bests


def test_the_user_can_overrule_an_inferred_inversion():
    relist(minimised([(1, 1), (3, 2), (5, 3)]), (5, 3))
    assert imported().maximize.item() and not imported("maximize=false").maximize.item()
    assert stored("out").best.item() == 3


def test_legacy_rows_that_fall_against_the_stated_direction_are_inverted():
    legacy("in", [[(1, 9), (3, 5), (4, 2)]], head="funcId = 99, DIM = 4, algId = 'A', maximization = 'T'")
    assert runtimes() == [4] and not stored("out").maximize.item()


def test_runs_listed_with_no_evaluations():
    listing, data = current("in", [SOLVED])
    relist(listing, (10, 4), evals=0)
    assert runtimes() == [10] and stored("out").evaluations.item() == 10
    write(data, "evaluations raw_y F2\n1 2 7\n10 4 8\n")
    refused("0 evaluations.*several objectives")
    relist(listing, (0, 0), evals=0)
    refused("listed with 0 evaluations")


def test_all_bad_files_are_named_and_the_intact_runs_offered():
    current("in/good", [SOLVED])
    write(current("in/cut", [SOLVED])[0], "{")
    current("in/lost", [SOLVED])[1].unlink()
    _, data = current("in/row", [UNSOLVED, [(1, 2), (6, 4)]])
    write(data, data.read_text().replace("7 3.0", "7 x"))
    _, data = current("in/twice", [SOLVED])
    write(data, "evaluations raw_y\n1 2\n" + data.read_text())
    listing, _ = legacy(
        "in/killed",
        [[(1, 1), (3, 4)], UNSOLVED[:2]],
        head="funcId = 1, funcName = 'OneMax', DIM = 4, algId = 'A'",
    )
    write(listing, listing.read_text().rpartition(",")[0])
    write("in/broken.zip", "PK")
    causes = {
        "cut": "not JSON",
        "lost": "is missing",
        "row": "line 3",
        "twice": "Two processes",
        "killed": "was killed",
        "broken": "not a zip file",
    }
    with pytest.raises(BadInput, match=r"skip_bad=true to import the intact runs \(3\)") as refusal:
        imported()
    assert sorted(runtimes("skip_bad=true")) == [3, 6, 10]
    for lines in (str(refusal.value).splitlines(), stored("out").remarks):
        for name, cause in causes.items():
            assert any(f"in/{name}" in line and cause in line for line in lines), name


def zipped(name, *paths):
    """Move files and folders into a zip file."""
    Path(name).parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(name, "w") as archive:
        for path in map(Path, paths):
            for file in [path, *path.rglob("*")]:
                archive.write(file)
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def test_zip_files_in_folders_and_in_zip_files(monkeypatch):
    for time, folder in enumerate(("in/a", "b", "c"), 2):
        current(folder, [[(1, 2), (time, 4)]])
    zipped("c.ZIP", "c")
    zipped("in/b.zip", "b", "c.ZIP")
    assert runtimes() == [2, 3, 4]
    zipped("all.zip", "in")
    assert runtimes(origin="all.zip") == [2, 3, 4]
    for limit, value in {
        "MAX_DEPTH": 2,
        "MAX_INNER_ZIPS": 1,
        "MAX_UNPACKED": os.path.getsize("all.zip"),
    }.items():
        with monkeypatch.context() as patch:
            patch.setattr(source, limit, value)
            refused("limit for zip files", origin="all.zip")


def test_a_zip_file_beside_its_unpacked_content_counts_once():
    _, data = current("in/a", [UNSOLVED])
    shutil.make_archive("in/a", "zip", "in/a")
    assert len(runtimes()) == 1 and "a.zip" in stored("out").remarks[1]
    write(data, data.read_text().replace("1000 2", "1000 1"))
    assert len(runtimes()) == 2


def test_whatever_may_hold_runs_and_is_not_read_is_named():
    current("in", [SOLVED])
    current("in/.hidden", [SOLVED])
    current("elsewhere", [SOLVED])
    write("in/more.tar.gz", "")
    write("in/stray.dat", "evaluations raw_y\n1 2\n")
    Path("in/linked").symlink_to("../elsewhere")
    Path("in/loop").symlink_to(".")
    assert runtimes() == [10]
    remarks = " ".join(stored("out").remarks)
    assert all(
        name in remarks for name in (".hidden/IOHprofiler_f1.json", "more.tar.gz", "stray.dat", "linked")
    )
    Path("in/IOHprofiler_f2.json").symlink_to("gone")
    refused("f2.json is a link to nothing")


def test_the_same_import_can_be_repeated_unless_the_source_has_changed():
    def again():
        load(Path("in"), Path("out"), [], [], ["import", "in", "out"])

    current("in", [SOLVED])
    again()
    before = snapshot("out")
    again()
    current("in", [[(1, 2), (5, 3), (10, 4)]])
    with pytest.raises(BadInput, match="now gives other results"):
        again()
    assert snapshot("out") == before


def test_one_run_that_may_be_logged_on_a_schedule_is_not_guessed_at():
    relist(minimised([(1, 9), (2, 8), (5, 9), (10, 7), (20, 3), (50, 4)]), (2, 8))
    refused("not every improvement is logged")
    assert (runtimes("prefer=rows"), runtimes("prefer=listing")) == ([20], [2])


def imported_apart(*words):
    """The exit status of merging the imports of in/a and in/b."""
    for name in "ab":
        shutil.rmtree(name, ignore_errors=True)
        load(Path("in", name), Path(name), list(words), [], ["import", name, *words])
    return main(["merge", "a", "b", "merged", "report=false"])


def test_imports_with_one_target_merge_whatever_their_best_values(capsys):
    current("in/a", [[(1, 1), (5, 7)]], problem="mine", number=99)
    current("in/b", [[(1, 2), (3, 9)], [(1, 3)]], problem="mine", number=99)
    assert imported_apart() == 2 and "same target=" in capsys.readouterr().err
    assert imported_apart("target=5") == 0 and stored("merged").equals(imported("target=5"))


def test_a_merge_does_not_pool_what_one_import_keeps_apart(capsys):
    current("in/a", [SOLVED], experiment_attributes=[{"mu": "2"}, {"seed": "1"}])
    current("in/b", [UNSOLVED], experiment_attributes=[{"mu": "50"}, {"seed": "2"}])
    assert imported_apart() == 2 and "mu=50 in b, and mu=2" in capsys.readouterr().err
    assert imported_apart("pool=true") == 0 and stored("merged").equals(imported("pool=true"))
