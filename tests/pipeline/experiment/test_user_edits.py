"""What counts as an edit of the user's code or data."""

import json
import os
import shutil
import sys

import pytest
from support import write
from user_code_helpers import FACTORY, OF_BITS, OF_ONES, make_request, project, sweep

from pipeline import Aborted, BadInput
from pipeline.experiment import edits, repeatable, user_code
from pipeline.experiment.work import Control, RunRange, perform
from rsh.recording.rows import Status

pytestmark = pytest.mark.usefixtures("here")
G = "def g(x):\n    return 111\n"


@pytest.fixture(autouse=True)
def no_second_process(monkeypatch):
    """It looks for unseeded draws, which test_user_randomness.py is about."""
    monkeypatch.setattr(repeatable.ProcessComparison, "check", lambda self: None)


def digest(**files):
    for name, text in files.items():
        write(f"{name.replace('__', '/')}.py", text)
    return user_code.digests(["mine.f"])["mine.f"]


@pytest.mark.parametrize(
    "files",
    [
        {"mine": G + "def f(x, kind):\n    return globals()[kind](x)"},
        {"mine": G + "def f(x, text):\n    return eval(text)"},
        {"mine": G + "import sys\ndef f(x, kind):\n    return getattr(sys.modules[__name__], kind)(x)"},
        {"mine": G + "from importlib import import_module as m\ndef f(x):\n    return m('mine').g(x)"},
        {"mine": G + "from b import f", "b": "def f(x):\n    import mine\n    return mine.g(x)"},
        {"mine": "if __name__ == '__main__':\n    pass\nelse:\n    K = 111\ndef f(x):\n    return K"},
        {"mine": "if __name__ != '__main__':\n    K = 111\ndef f(x):\n    return K"},
        {"mine": "if int.__name__ == 'int':\n    K = 111\ndef f(x):\n    return K"},
        {"mine": "def f(x):\n    '111'\n    return int(f.__doc__)"},
        {"mine": "'111'\ndef f(x):\n    return int(__doc__)"},
        {"mine": "class A: ...\nclass B(A):\n    k = 111\ndef f(x):\n    return A.__subclasses__()[0].k"},
        {"mine": "T = []\ndef g(k=T.append(111)): ...\ndef f(x):\n    return T[0]"},
        {
            "mine": "import patch\nfrom b import f",
            "b": "def f(x):\n    return K",
            "patch": "import b\nb.K = 111",
        },
    ],
)
def test_code_that_is_reached_indirectly_counts(files):
    assert digest(**files) != digest(**{name: text.replace("111", "222") for name, text in files.items()})


@pytest.mark.parametrize(
    "addition",
    [
        "# a comment",
        "def g(x):\n    return globals()['f'](x)",
        "import os\nclass Other(dict):\n    size = 3",
        "import plots\ndef show():\n    plots.draw()",
        "if __name__ == '__main__':\n    print(eval('f(1)'))",
    ],
)
def test_what_cannot_matter_does_not_count(addition):
    plain = "def f(x):\n    return getattr(x, 'sum')()\n"
    documented = plain.replace(":\n", ":\n    'The ones.'\n")
    assert digest(mine=plain) == digest(mine=f"'Notes.'\n{documented}{addition}", plots="def draw(): ...")


@pytest.mark.parametrize(("recorded", "counts"), [("shelf.py", False), ("shelf.pth", True)])
def test_a_library_does_not_count_but_an_editable_install_does(recorded, counts):
    write("deps/shelf-1.dist-info/RECORD", f"{recorded},,\n")
    sys.path.append(os.path.abspath("deps"))
    mine = "import shelf\ndef f(x):\n    return shelf.K"
    assert (digest(mine=mine, deps__shelf="K = 1") != digest(deps__shelf="K = 2")) == counts


RELEASED = """
'Notes.'
import b, e
if __name__ != 'x':
    K = 1
def g(): ...
def f(u):
    return K * b.h(u) + 0 * len(e.__name__)
"""
RELEASED_DIGEST = "f4f99c88ef38214b"  # as the first release computes it


def test_a_folder_of_the_first_release_knows_its_code():
    project(RELEASED, OF_ONES)
    write("b.py", "def h(u):\n    'Help.'\n    return u\n")
    write("e.py", "'Only a docstring.'")
    stored = {"mine.f": RELEASED_DIGEST}
    asked = make_request().digests
    assert edits.compare(stored, asked) == (asked, {})
    user_code.require(stored)
    write("b.py", "def h(u):\n    return u + 1\n")
    asked = make_request().digests
    assert edits.compare(stored, asked)[1] == {"mine.f": "its code"}


READ = "def read(path='w.txt'):\n    with open(path) as file:\n        return int(file.read())\n"
MAKE = """
from rsh.problems.unitation import of_ones
def make(n):
    w = read()
    return of_ones(lambda u: w * u, n)
"""
IN_A_POOL = """
from concurrent.futures import {0}
def f(x):
    with {0}(1) as pool:
        return pool.submit(read).result()
"""


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("W = read()\ndef f(u):\n    return W * u", OF_ONES),
        (MAKE, FACTORY),
        ("def f(u, w):\n    return w * u", OF_ONES + "w: {_target_: numpy.loadtxt, fname: w.txt}"),
        ("def f(x, name):\n    return read(name + '.txt')", OF_BITS + "name: w"),
        (IN_A_POOL.format("ThreadPoolExecutor"), OF_BITS),
        (IN_A_POOL.format("ProcessPoolExecutor"), OF_BITS),
        ("import subprocess\ndef f(x):\n    return int(subprocess.check_output(['cat', 'w.txt']))", OF_BITS),
    ],
    ids=["import", "constructor", "library", "run", "thread", "process", "program"],
)
def test_a_changed_data_file_is_an_edit(source, problem):
    project(READ + source, problem)
    write("w.txt", "1")
    sweep(1)
    write("w.txt", "2")
    with pytest.raises(BadInput, match=r"the file w\.txt.*harmless_edit=mine"):
        sweep(2)


def test_a_change_of_data_may_be_declared_harmless():
    project(READ + "def f(x):\n    return read()")
    write("w.txt", "1")
    sweep(1)
    write("w.txt", "01")
    sweep(2, "harmless_edit=mine")
    write("w.txt", "01")
    assert (sweep(3).best == 1).all()


BY_NAME = "import importlib\ndef f(u, kind):\n    return importlib.import_module(kind).g(u)"
BY_PATH = "import runpy\ndef f(u, kind):\n    return runpy.run_path(kind + '.py')['g'](u)"


@pytest.mark.parametrize("source", [BY_NAME, BY_PATH], ids=["name", "path"])
def test_a_module_that_is_named_in_yaml_counts(source):
    project(source, OF_ONES + "kind: variant")
    write("variant.py", "def g(u):\n    return u")
    sweep(1)
    write("variant.py", "def g(u):\n    return u  # the same")
    sweep(2)
    write("variant.py", "def g(u):\n    return 2 * u")
    with pytest.raises(BadInput, match=r"variant\.py"):
        sweep(3)


OWN_FILES = """
import os, sqlite3, subprocess
def f(x):
    calls = read("calls.txt") + 1
    with open("calls.txt", "w") as file, open("log.txt", "a") as log:
        print(calls, file=file), print(os.getpid(), file=log)
    with sqlite3.connect("log.db") as table:
        table.execute(f"create table t{calls} (x)")
    subprocess.run(["sh", "-c", f"echo {x.sum()} > out.txt"])
    return read("out.txt")
"""


def test_files_that_the_code_writes_are_no_data():
    project(READ + OWN_FILES)
    write("calls.txt", "0")
    write("out.txt", "0")
    for runs in (1, 2, 3):
        assert (sweep(runs).status == Status.BUDGET).all()
        write("log.txt", "cleared")


def test_a_project_may_move_with_its_data(here, monkeypatch):
    os.mkdir("a")
    monkeypatch.chdir("a")
    project(READ + "import os\nW = read(os.path.dirname(__file__) + '/w.txt')\nf = lambda u: W * u", OF_ONES)
    write("w.txt", "1")
    sweep(1)
    monkeypatch.chdir(shutil.move(here / "a", here / "b"))
    assert sweep(2).sizes["run"] == 2


def test_data_that_changes_during_the_sweep_ends_it():
    project(READ + "def f(x):\n    return read()")
    write("w.txt", "1")
    asked = make_request()
    setup = *asked.cells.values(), asked.rules
    driver_code = user_code.snapshot_for([RunRange(*setup, 3, "none", 0, 1)])
    first = perform(RunRange(*setup, 3, "none", 0, 1), 1, Control())
    assert list(json.loads(first["note_text"][0])) == ["mine.f reads w.txt"]
    write("w.txt", "22")
    with pytest.raises(Aborted, match=r"w\.txt"):
        perform(RunRange(*setup, 3, "none", 1, 2), 1, Control())

    user_code.adopt(driver_code)  # A worker that joins now cannot know, so the driver has to notice.
    later = perform(RunRange(*setup, 4, "none", 1, 2), 1, Control())
    edits.check_noted_files(first)
    with pytest.raises(Aborted, match=r"w\.txt"):
        edits.check_noted_files(later)
