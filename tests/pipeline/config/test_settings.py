import pytest
from support import quick, write

from pipeline.cli import main, parse, settings_from

pytestmark = pytest.mark.usefixtures("here")
EA = "algorithm=one_plus_one problem=onemax"
SWEEP = (
    "# Größe\nalgorithm: [rls, one_plus_one]\nproblem: onemax\nn: [10, 1000]\nrate: 2/n\nbudget: 1000000\n"
)


def settings(line):
    return settings_from(parse(line.split()))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("algorithm=one_plus_on problem=onemax n=5", "Did you mean 'one_plus_one'"),
        ("algorithm=RLS problem=onemax n=5", "Did you mean 'rls'"),
        ("algoritm=rls problem=onemax n=5", "Did you mean 'algorithm'"),
        ("+sweep=onemx", "Did you mean 'onemax'"),
        ("+sweep=onemax cluster=slrum", "Did you mean 'slurm'"),
        ("+sweep=onemax cluster.worker=2", "Did you mean 'workers'"),
        ("+sweep=onemax rusn=5", "Did you mean 'runs'"),
        ("+sweep=onemax N=5", "Did you mean 'n'"),
        ("+sweep=onemax +sweep=jump", "given twice"),
        ("+sweep=onemax n=[1, 2]", "without spaces"),
        ("+sweep=onemax --fast", "unrecognized"),
        ("stauts x", "Did you mean 'status'"),
        ("status nowhere", "not a result folder"),
        ("n=5", "Choose algorithm="),
        (EA, "needs n"),
        ("+sweep=onemax algorithm.rate=2/n", "Try rate="),
        (f"{EA} n=5 budget=c*n c=[1,100]", "one budget"),
        (f"{EA} n=0", "at least 1"),
        (f"{EA} n=2.5", "whole number"),
        (f"{EA} n=[]", "empty"),
        (f"{EA} n=1e9", "at most 100000000"),
        (f"{EA} n=5 budget=0", "at least 1"),
        (f"{EA} n=5 budget=10*m", "'m', which is not set"),
        (f"{EA} n=5 budget=inf until=budget", "finite budget"),
        (f"{EA} n=5 rate=1.5", "at most 1"),
        (f"{EA} n=5 rate=3/2", "at most 1"),
        (f"{EA} n=5 rate=0", "above 0"),
        (f"{EA} n=5 rate=nan", "not set"),
        (f"{EA} n=5 rate=1/", "neither a number nor a formula"),
        (f"{EA} n=5 rate=1/N", "Did you mean 'n'"),
        (f"{EA} n=1/rate rate=1/n", "circle"),
        (f"{EA} n=2 rate=2.5/n", "No cell of this sweep is applicable: rate must be at most 1, not 1.25"),
        (f"{EA} n=5 runs=[1,2]", "one value"),
        (f"{EA} n=5 runs=1e9", "at most"),
        (f"{EA} n=[5,6] runs=1e8", "limit"),
        (f"{EA} n=range(1,100000000)", "limit"),
        (f"{EA} n=5 seed=-1", "at least 0"),
        (f"{EA} n=5 trace=ful", "Did you mean 'full'"),
        (f"{EA} n=5 conjectures.a.formula=n", "'kind' is missing"),
        ("algorithm=rls problem=onemax n=5 k=3", "rls takes flips; onemax takes n"),
        ("algorithm=rls problem=jump n=5", "jump needs k"),
        ("algorithm=rls problem=branin", "searches bit strings"),
        ("algorithm=random_search problem=branin n=2", "Nothing uses the setting 'n'. Each problem"),
        ("algorithm=rls problem=onemax n=5 instance=per_run", "No problem of this sweep has instances"),
        ("algorithm=rls problem=mst vertices=5 engine=events", "engine=events cannot run"),
    ],
)
def test_bad_input_gives_one_message_and_changes_nothing(line, message, here, capsys):
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err
    assert not list(here.iterdir())


def test_somebody_elses_folder_is_left_alone(here, capsys):
    write("thesis/main.tex", "mine")
    for out in ("thesis", "thesis/main.tex"):
        assert main(["+sweep=onemax", f"out={out}"]) == 2
    assert "'main.tex'" in capsys.readouterr().err
    assert [path.name for path in (here / "thesis").iterdir()] == ["main.tex"]


@pytest.mark.parametrize("n", ["n=[100,200]", "-m n=100,200", "+n=[1e2,200.0,100]", "n=range(100,201,100)"])
def test_ways_to_write_a_list(n):
    assert settings(f"+sweep=onemax {n}").axes["n"] == ["100", "200"]


def test_formulas_need_no_quotes():
    found = settings(f"{EA} n=2^10 rate=[ln(n)/n,min(c/n,0.5),'1.0/n'] c=2 budget=n^2")
    assert found.axes == {"n": ["1024"], "rate": ["ln(n)/n", "min(c/n,0.5)", "1/n"], "c": ["2"]}


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + SWEEP.encode(),
        SWEEP.encode("utf-16"),
        SWEEP.replace("\n", "\r\n"),
        "# @package _global_\n" + SWEEP,
        SWEEP.replace("1000000", "1e6").replace("1000]", "1_000]").replace("[10,", "[010, 10,"),
        SWEEP.replace("2/n", "2.0 / n"),
    ],
)
def test_files_as_people_save_them(content):
    write("conf/sweep/clean.yaml", SWEEP)
    write("my conf/sweep/saved.yml", content)
    saved = settings_from(parse(["--config-dir", "my conf", "+sweep=saved", "out=x"]))
    assert saved.config == settings("+sweep=clean out=x").config


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SWEEP + "n: 5\n", "line 7: 'n' is set twice"),
        (SWEEP + "rusn: 5\n", "Did you mean 'runs'"),
        (SWEEP + "mu: 5\n", "Nothing uses the setting 'mu' in sweep 'mine'"),
        (SWEEP + "cluster:\n\tworkers: 1\n", "not tabs"),
        (SWEEP.encode("latin-1"), "not UTF-8"),
        (SWEEP.replace("2/n", "[min(2/n, 0.5)]"), "quote a formula"),
        (SWEEP.replace("2/n", "0,5"), "decimals take a point"),
        (SWEEP.replace(" 2/n", ""), "rate needs a value"),
        ("n=5\n", "key: value"),
        (SWEEP.replace("1000]", "1,500]"), "is 1,500 one number or two"),
        (SWEEP + "cluster: null\n", "cluster needs a name"),
    ],
)
def test_faulty_files_name_the_cause(content, message, capsys):
    write("conf/sweep/mine.yaml", content)
    assert main(["+sweep=mine", "seed=1"]) == 2
    assert message in capsys.readouterr().err


def test_a_users_sweep_wins_and_may_build_on_another():
    write("conf/sweep/onemax.yaml", "defaults: [leadingones]\nruns: 7\ncluster: serial\n")
    found = settings("+sweep=onemax")
    assert (found.config["runs"], found.cluster.kind, found.config["problem"]) == (
        7,
        "serial",
        ["leadingones"],
    )
    assert settings("+sweep=onemax cluster=local").cluster.kind == "local"


def test_a_sweep_file_at_a_path_wins_over_a_name():
    assert settings("+sweep=onemax.yaml").config["runs"] == 250
    write("onemax.yaml", "defaults: [onemax]\nruns: 7\n")
    found = settings("+sweep=onemax.yaml")
    assert (found.config["runs"], str(found.out)) == (7, "results/onemax")
    assert settings("+sweep=onemax").config["runs"] == 250


def test_an_axis_that_an_override_leaves_unused_is_dropped():
    assert list(settings("+sweep=onemax algorithm=rls").axes) == ["n"]


def test_printed_settings_are_a_sweep_file(capsys):
    assert main(["+sweep=onemax", "runs=3", "--cfg", "job"]) == 0
    write("conf/sweep/again.yaml", capsys.readouterr().out)
    assert settings("+sweep=again out=x").config == settings("+sweep=onemax runs=3 out=x").config


def test_the_command_line_replaces_a_files_whole_cluster():
    write("conf/sweep/mine.yaml", SWEEP + "cluster: {_target_: dask_jobqueue.SLURMCluster, queue: long}\n")
    assert settings("+sweep=mine cluster.workers=3").cluster.queue == "long"
    assert settings("+sweep=mine cluster=serial").cluster.kind == "serial"


def test_an_inherited_axis_may_go_unused():
    write("conf/sweep/mine.yaml", "defaults: onemax\nalgorithm: rls\ncluster: serial\n")
    assert list(settings("+sweep=mine report=False").axes) == ["n"]


def test_a_range_of_decimals():
    assert settings(f"{EA} n=5 rate=range(0.1,0.45,0.1)").axes["rate"] == ["0.1", "0.2", "0.3", "0.4"]


def test_the_callers_own_hydra_is_left_as_found(here):
    import hydra

    write("theirs/config.yaml", "answer: 42\n")
    write("odd: 'name, %/sweep/tiny.yaml", "algorithm: rls\nproblem: onemax\nn: 5\nruns: 2\n")
    with hydra.initialize_config_dir(str(here / "theirs"), version_base="1.2"):
        assert quick("+sweep=tiny", "--config-dir", "odd: 'name, %").sizes["run"] == 2
        assert hydra.compose("config").answer == 42


def test_an_unknown_home_folder_is_named(capsys):
    for arguments in (["plan", "+sweep=onemax", "out=~nobodyx/r"], ["status", "~nobodyx/r"]):
        assert main(arguments) == 2 and "no home folder '~nobodyx'" in capsys.readouterr().err
