"""The log of `rsh.minimize`, after a kill and after a spreadsheet."""

import csv
import io
import os

import numpy as np
import pytest

import rsh

OPTIONS = ["plain", "001", "1", 1, "1/2", "=x", "größe; 2,5", "two\nlines", "TRUE", True, None, len]
SPACE = {"w": (-5000, 5000), "-n": rsh.Integer(0, 9), "kind": rsh.Choice(OPTIONS)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder" / "log.csv"


def run(log, budget, space=SPACE, seed=0, **options):
    """The result, and how many evaluations it took."""
    calls = []

    def fun(**point):
        calls.append(point)
        return np.nan if point["-n"] == 9 else point["w"] / 7 + point["-n"], [point["w"] / 3]

    options = {"n_constraints": 1, "design": 12} | options
    return rsh.minimize(fun, space, budget, seed=seed, log=log, **options), len(calls)


def read(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8"))))


def save(path, rows, encoding="utf-8", **dialect):
    with path.with_suffix(".new").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    path.with_suffix(".new").replace(path)


def shown(cell, digits, mark):
    """What a spreadsheet makes of a cell."""
    try:
        return f"{float(cell):.{digits}G}".replace(".", mark)
    except ValueError:
        return {"True": "TRUE"}.get(cell, cell).removeprefix("'")


def assert_same(result, expected):
    assert result.X == expected.X
    np.testing.assert_equal([result.y, result.G.T[0]], [expected.y, expected.G.T[0]])


def test_the_same_call_resumes(path):
    assert [run(path, budget)[1] for budget in (5, 14, 14, 3)] == [5, 9, 0, 0]
    assert_same(run(path, 16)[0], run(None, 16)[0])
    assert len(read(path)) == 17


def test_the_format_stays(tmp_path):
    lines = [
        "evaluation,a,b,fun,exact",
        "0,1.5,v,0.25,x9331f5923ff80000000000003ff00000000000003fd0000000000000",
    ]
    (tmp_path / "log.csv").write_text("\n".join(lines))
    space = {"a": rsh.Real(1, 2, log=True), "b": rsh.Choice(["u", "v"])}
    result = rsh.minimize(pytest.fail, space, 1, log=tmp_path / "log.csv")
    assert (result.x, result.fun) == ({"a": 1.5, "b": "v"}, 0.25)


def test_without_a_seed(path):
    first, _ = run(path, 5, seed=None)
    second, calls = run(path, 14, seed=None)
    assert calls == 9 and second.X[:5] == first.X and len({point["w"] for point in second.X[:12]}) == 12


def test_text_stays_text(path):
    optimizer = rsh.Optimizer(SPACE, log=path)
    optimizer.tell([{"w": 0.1, "-n": 0, "kind": option} for option in OPTIONS], range(12))
    header, *rows = read(path)
    assert header == ["evaluation", "w", "'-n", "kind", "fun", "exact"]
    assert [row[3] for row in rows] == [
        "plain", "'001", "'1", "1", "'1/2", "'=x", "größe; 2,5", "two\\nlines", "'TRUE", "True", "None", "len"
    ]  # fmt: skip
    save(path, [header] + [[*row[:-1], "edited"] for row in rows])
    kinds = [point["kind"] for point in rsh.Optimizer(SPACE, log=path).result().X]
    assert list(map(repr, kinds)) == list(map(repr, OPTIONS))


def test_a_file_cut_at_any_byte(path):
    whole, _ = run(path, 2)
    data = path.read_bytes()
    for size in range(0, len(data), 3):
        path.write_bytes(data[:size])
        result, calls = run(path, 2)
        assert calls == 2 - max(data[: size + 1].count(b"\n") - 1, 0)
        assert_same(result, whole)
        assert path.read_bytes() == data


@pytest.mark.parametrize(
    ("digits", "mark", "dialect"),
    [
        (15, ".", {"encoding": "utf-8-sig"}),
        (6, ",", {"delimiter": ";", "encoding": "cp1252"}),
        (3, ",", {"quoting": csv.QUOTE_ALL}),
        (10, ".", {"delimiter": "\t", "lineterminator": "\r"}),
    ],
)
def test_after_a_spreadsheet(path, digits, mark, dialect):
    run(path, 13)
    header, *rows = read(path)
    rows = sorted([f"note {i}", *(shown(cell, digits, mark) for cell in row)] for i, row in enumerate(rows))
    save(
        path,
        [["remark", *(shown(name, digits, mark) for name in header)], *rows, rows[0], [""] * 4],
        **dialect,
    )
    before = path.read_bytes()
    assert run(path, 15)[1] == 2 and path.read_bytes().startswith(before)
    assert_same(run(path, 16)[0], run(None, 16)[0])


def test_changes_by_hand(path):
    run(path, 3)
    header, first, second, third = read(path)
    second[4] = "-12345.5"
    save(path, [header, first, second, third])
    with pytest.raises(ValueError, match=r"line 3: fun is -12345.5, but was recorded as"):
        run(path, 3)
    second[-1], third[1] = "edited", ""
    save(path, [header, first, second, third, ["", "1.5", "2", "001", "7", "-1"]])
    result, calls = run(path, 4)
    assert (calls, result.y[1], result.X[3]) == (0, -12345.5, {"w": 1.5, "-n": 2, "kind": "001"})
    save(path, [header, first[:3], second])
    with pytest.raises(ValueError, match="line 2 seems cut short"):
        run(path, 3)


def test_a_save_during_the_run_loses_no_row(path):
    def spreadsheet(result):
        if result.nfev == 4:
            save(path, read(path)[:3], delimiter=";")
        if result.nfev == 6:
            path.unlink()

    for budget in 5, 8:
        result, _ = run(path, budget, callback=spreadsheet)
        assert_same(run(path, 1)[0], result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": SPACE | {"w": (-6000, 5000)}}, "another space"),
        ({"space": SPACE | {"kind": rsh.Choice(OPTIONS[::-1])}}, "another space"),
        ({"space": {"w": SPACE["w"], "-n": SPACE["-n"]}}, "another space"),
        ({"space": SPACE | {"more": (0, 1)}}, "lacks the columns more"),
        ({"n_constraints": 2}, "lacks the columns g1"),
    ],
)
def test_a_log_of_another_space_is_left_alone(path, options, message):
    run(path, 3)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        run(path, 5, **options)
    assert path.read_bytes() == before and run(path, 3)[1] == 0


def test_an_old_log_as_history(path):
    old, _ = run(path, 6)
    wider = SPACE | {"w": (-6000, 5000), "kind": rsh.Choice(OPTIONS[::-1])}
    new = path.with_name("wider.csv")
    assert [run(new, budget, wider, history=path)[1] for budget in (8, 9)] == [2, 1]
    assert run(new, 1, wider)[0].X[:6] == old.X and len(read(new)) == 10


def test_an_old_log_as_history_without_its_constraint(path):
    old, _ = run(path, 4)
    result = rsh.minimize(lambda **point: 1 / 0, SPACE, 4, history=path)
    assert result.X == old.X
    np.testing.assert_allclose(result.y, old.y)


def test_two_runs_on_one_log(path, monkeypatch):
    monkeypatch.setattr("rsh.surrogate.interface.log.PATIENCE", 0)

    def second_run(_):
        with pytest.raises(ValueError, match="Another run is using"):
            run(path, 9)

    run(path, 2, callback=second_run)
    first, second = (rsh.Optimizer(SPACE, n_constraints=1, log=path) for _ in range(2))
    for optimizer in first, second, first:
        optimizer.tell(optimizer.ask(), 1, constraints=0)
    assert [row[0] for row in read(path)[1:]] == list("01234")


def test_a_row_that_could_not_be_written_follows_later(path):
    optimizer = rsh.Optimizer([(0, 1)], log=path)
    path.write_text("something else\n")
    with pytest.raises(ValueError, match="not a log"):
        optimizer.tell([0.25], 1)
    path.unlink()
    optimizer.tell([0.75], 2)
    assert [row[:3] for row in read(path)[1:]] == [["0", "0.25", "1.0"], ["1", "0.75", "2.0"]]


def test_the_objective_may_change_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "case").mkdir()
    rsh.minimize(lambda x: os.chdir(tmp_path / "case") or 0, [(0, 1)], 3, log="log.csv")
    assert len(read(tmp_path / "log.csv")) == 4


def test_a_path_may_begin_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    run("~/log.csv", 3)
    assert run(None, 4, history="~/log.csv")[1] == 1
