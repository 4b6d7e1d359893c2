import functools
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from types import ModuleType

import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.typing.templates import builtin_registry

from rsh.compiled import cache, cache_files, checks, jit, parts, portable, user_cache, user_njit
from rsh.compiled.arguments import DrawnArguments
from rsh.compiled.constants import Constants
from rsh.compiled.elementwise import elementwise
from rsh.compiled.objectives import compile_objective
from rsh.compiled.user_keys import key_of
from rsh.machine import call

HEAD = """import collections, ctypes, enum, math, random
import numba, numpy as np
from rsh.compiled.jit import Part
"""
FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return user_cache.folder()


def module(source, file="mine.py", **variables):
    made = ModuleType(file.removesuffix(".py"))
    vars(made).update(variables)
    exec(compile(HEAD + source, f"/nowhere/{file}", "exec"), vars(made))
    return made


# Keys


def key(source):
    mine = module(source)
    if hasattr(mine, "C"):
        signature = parts.signature([mine.C()], checked=True)
        return key_of("", signature, parts.constants_in(signature))
    return key_of("", (), [Constants([mine.f])])


USES_K = "\ndef f(x): return K"
CALLS_G = "\ndef f(x): return g(x)"
CHANGES = [
    ("def f(x): return x {} 1", "+", "-"),
    ("def f(x): return {}", "1", "1.0"),
    ("def f(x): return {}", "1", "True"),
    ("def f(x): return {}", "0.0", "-0.0"),
    ("def f(x): return x in {{1, {}}}", "2", "3"),
    ("def f(x): return np.sum(x, {}=0)", "axis", "dtype"),
    ("def f(x): return [{} for i in x]", "1", "2"),
    ("def f(x): return x.{}()", "min", "max"),
    ("def f({}): return a - b", "a, b", "b, a"),
    ("def f(x, k={}): return k", "1", "2"),
    ("f = (lambda k: lambda x: k)({})", "1", "2"),
    ("K = {}" + USES_K, "0.1", "0.1 + 2**-56"),
    ("K = {}" + USES_K, "np.int8(1)", "np.uint8(1)"),
    ("K = {}" + USES_K, "'2024-01-01'", "'2024-01-02'"),
    ("K = (1, (2, {}))" + USES_K, "3", "4"),
    ("K = collections.namedtuple('K', '{}')(1, 2)" + USES_K, "a b", "b a"),
    ("K = np.zeros(5000); K[2500] = {}" + USES_K, "0", "1e-300"),
    ("K = np.zeros(4, {})" + USES_K, "np.int64", "float"),
    ("K = np.zeros({})" + USES_K, "(2, 3)", "(3, 2)"),
    ("K = np.zeros((2, 3), order='{}')" + USES_K, "C", "F"),
    ("K = np.dtype({})" + USES_K, "int", "float"),
    ("K = {}" + USES_K, "[1]", "(1,)"),
    ("{} = 1" + USES_K, "L", "K"),
    ("data = type(np)('data'); data.K = {}\ndef f(x): return data.K", "1", "2"),
    ("g = {}" + CALLS_G, "math.sqrt", "np.sqrt"),
    ("g = {}" + CALLS_G, "random.random", "np.random.random"),
    ("g = {}" + CALLS_G, "random.random", "random.Random().random"),
    ("from rsh.machine import {} as g" + CALLS_G, "popcount", "trailing_zeros"),
    ("K = {}\ndef h(x): return K\ndef g(x): return h(x)" + CALLS_G, "1", "2"),
    ("K = {}\nh = numba.njit(lambda x: K)\ng = numba.njit(lambda x: h(x))" + CALLS_G, "1", "2"),
    ("g = numba.njit(lambda x: x, fastmath={})" + CALLS_G, "{'nnan'}", "{'ninf'}"),
    ("g = numba.njit(lambda x: x, locals=dict(x=numba.{}))" + CALLS_G, "int8", "int16"),
    ("g = numba.njit('{}(f8)')(lambda x: x)" + CALLS_G, "f4", "f8"),
    ("class B(Part):\n def m(self): return {}\nclass C(B): pass", "1", "2"),
    ("class C(Part):\n def {}(self): return 1\n def {}(self): return 2", "a b", "b a"),
    ("class C(Part):\n {}\n def m(self): return 1", "@staticmethod", ""),
    ("from rsh.rng import Rng\nclass C(Part): m = Rng.{}", "uniform", "exponential"),
    ("class C(Part):\n def __init__(self): self.a = {}", "1", "1.0"),
    ("class B(Part):\n def m(self): return {}\nclass C(Part):\n def __init__(s): s.b = B()", "1", "2"),
]


@pytest.mark.parametrize(("source", "before", "after"), CHANGES)
def test_whatever_is_compiled_in_changes_the_key(source, before, after):
    first, again, second = (
        key(source.format(*(text.split() if source.count("{}") > 1 else [text])))
        for text in (before, before, after)
    )
    assert first and second and first == again != second


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(x): return 2 * x", '# Twice.\n\ndef f(x):\n """Twice."""\n\n return 2 * x  # so'),
        ("def g(x): return 1\ndef f(x): return 2", "def g(x): return 3\ndef f(x): return 2"),
        (
            "class C(Part):\n def a(s): pass\n def b(s): pass",
            "class C(Part):\n def b(s): pass\n def a(s): pass",
        ),
        ("class B(Part): k = 1\nclass C(Part): pass", "class B(Part): k = 2\nclass C(Part): pass"),
        ("K = {1: 2}" + USES_K, "K = {1: 3}" + USES_K),
        ("g = numba.njit(lambda x: x)" + CALLS_G, "g = numba.njit(lambda x: x); g(0); g(0)" + CALLS_G),
    ],
)
def test_nothing_else_changes_the_key(before, after):
    assert key(before) == key(after) is not None


@pytest.mark.parametrize("value", ["[1]", "{1}", "np.random.default_rng(1)", "{1: 2}", "type('K', (), {})"])
def test_numba_compiles_nothing_with_the_objects_whose_contents_are_left_out(value):
    source = f"K = {value}\ndef f(x): return 1 if K is None else 2"
    assert key(source)
    with pytest.raises(numba.NumbaError):
        numba.njit(module(source).f)(1)


@pytest.mark.parametrize(
    "source",
    [
        "g = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(abs)" + CALLS_G,
        "g = numba.vectorize(lambda x: x)" + CALLS_G,
        "h = numba.extending.register_jitable(lambda x: 1)\ng = numba.njit(lambda x: h(x))" + CALLS_G,
        "K = enum.IntEnum('K', 'a b').a" + USES_K,
        "data = type(np)('data')\ndef f(x):\n alias = data\n return alias.K",
        "class Error(Exception): pass\ndef f(x): raise Error",
        "K = 1\ng = numba.njit(lambda x: K); g(0)\nK = 2" + CALLS_G,
        "K = 1\nh = numba.njit(lambda x: K); h(0)\nK = 2\ng = numba.njit(lambda x: h(x)); g(0)\nh.recompile()"
        + CALLS_G,
    ],
)
def test_what_cannot_be_accounted_for_has_no_key(source):
    assert key(source) is None


def test_a_users_overload_of_a_numpy_function_leaves_no_key(monkeypatch):
    source = "def f(x): return np.sum(x)"
    assert key(source)
    overload = staticmethod(module("def overload(x): pass").overload)
    template = type("Template", (), {"key": np.sum, "_overload_func": overload})
    monkeypatch.setattr(type(numba.core.registry.cpu_target.target_context), "refresh", lambda self: None)
    monkeypatch.setattr(builtin_registry, "functions", [*builtin_registry.functions, template])
    assert key(source) is None


@pytest.mark.parametrize(
    "change", [(numba.config, "BOUNDSCHECK", 1), (np, "__version__", "9"), (cache, "package_digest", bytes)]
)
def test_the_compiler_and_our_sources_change_the_key(change, monkeypatch):
    before = key("def f(x): return 1")
    monkeypatch.setattr(*change)
    assert key("def f(x): return 1") != before


# Entries


def counting(function):
    """What `function` returns, or why it is refused, and whether that took any compiling."""
    portable._loaded.clear()
    with event.install_recorder("numba:compile") as recorder:
        try:
            result = function()
        except Exception as error:
            result = checks.reason(error)
    return result, bool(recorder.buffer)


def objective(source, drawn=None, file="mine.py", **keywords):
    arguments = DrawnArguments(drawn or {})
    function = functools.partial(module(source, file).f, **keywords)
    room = np.array([2, 3, 0, arguments.address])
    return counting(lambda: call(compile_objective(function, room.dtype, arguments).address, room, 2))


def test_an_objective_is_compiled_once_for_each_version_of_its_data(tmp_path):
    source = f"W = np.loadtxt('{tmp_path}/w.txt')\ndef f(x, k, more=[0]): return k * x[0] * W[1] + more[0]"
    np.savetxt(tmp_path / "w.txt", [1, 10])
    assert objective(source, k=1) == (20, True)
    assert objective("\n" + source, file="renamed.py", k=1) == (20, False)
    assert objective(source, k=1, more=[5]) == (25, True)
    np.savetxt(tmp_path / "w.txt", [1, 11])
    assert [objective(source, k=1), objective(source, k=1)] == [(22, True), (22, False)]


def test_drawn_arguments_are_read_where_they_lie_now():
    source = "def f(x, w, k): return k * w[1] + x[1]"
    assert objective(source, {"w": np.array([1, 2]), "k": 10}) == (23, True)
    assert objective(source, {"w": np.array([1, 4]), "k": 100}) == (403, False)


def test_a_refusal_is_kept_and_names_the_present_line():
    source = "def g(x):\n print(x)\n return 1\ndef f(x): return g(x)"
    assert objective(source) == ("it prints (mine.py, line 5)", True)
    assert objective("\n\n" + source, file="other.py") == ("it prints (other.py, line 7)", False)


def test_a_failure_that_need_not_recur_is_not_kept(monkeypatch, folder):
    def fail(*arguments):
        raise MemoryError

    monkeypatch.setattr(user_cache, "_compile", fail)
    assert "MemoryError" in objective("def f(x): return 1")[0] and not folder.exists()


def test_a_damaged_entry_is_compiled_again(folder):
    source = "def f(x): return 7"
    assert objective(source) == (7, True)
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    assert [objective(source), objective(source)] == [(7, True), (7, False)]


def test_the_oldest_entries_make_room_and_nothing_else_does(tmp_path):
    for date, name in enumerate(["notes.txt", "0.partial", "1.nbc", "2.nbc", "3.nbc"]):
        cache_files.write(tmp_path / name, b"")
        os.utime(tmp_path / name, (date, date))
    cache_files.prune(tmp_path, 2 * 2**16)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["2.nbc", "3.nbc", "notes.txt"]


def test_only_their_owner_can_read_entries(folder):
    objective("def f(x): return SECRET")
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0, 0]


def ask(part, i):
    return part.answer(i)


def answer(source, i=0, file="mine.py"):
    part = module(source, file).C()
    return counting(lambda: jit.specialize(ask, part, i)(part, i))


def test_a_part_is_loaded_without_its_module(monkeypatch):
    source = "class C(Part):\n def answer(self, i): return np.arange(4)[i] + {}"
    monkeypatch.setitem(sys.modules, "mine", module(""))
    assert [answer(source.format(1)), answer(source.format(2))] == [(1, True), (2, True)]
    monkeypatch.delitem(sys.modules, "mine")
    assert [answer("\n" + source.format(1), 2), answer(source.format(2), 2)] == [(3, False), (4, False)]


def test_a_replaced_method_is_compiled_again():
    part = module("class C(Part):\n def answer(self, i): return 1").C()
    assert jit.specialize(ask, part, 0)(part, 0) == 1
    type(part).answer = lambda self, i: 2
    assert jit.specialize(ask, part, 0)(part, 0) == 2


def test_a_traceback_names_the_present_line():
    source = "class C(Part):\n def answer(self, i):\n  if i: raise ValueError('no', i)\n  return 0"
    for before, line, compiles in [("", 6, True), ("", 6, False), ("\n", 7, True)]:
        assert answer(before + source) == (0, compiles)
        part = module(before + source).C()
        with pytest.raises(ValueError, match="'no', 1") as caught:
            jit.specialize(ask, part, 1)(part, 1)
        assert caught.traceback[-1].lineno + 1 == line


def test_a_kernel_is_compiled_once_for_each_value_of_its_attributes():
    def correlation(scale):
        kernel = module(f"class K:\n scale = {scale}\n def correlation(self, q): return self.scale * q").K()
        values = np.ones(1)
        return counting(lambda: call(elementwise(kernel, "correlation"), values, 1) + values[0])

    assert [correlation(2), correlation(3), correlation(2)] == [(2, True), (3, True), (2, False)]


# Users' own numba functions


def is_taken_over(namespace):
    return "TAKEN_OVER" in namespace


def with_njit(source, **variables):
    user_njit.take_over_caching(is_taken_over)
    return module(source, TAKEN_OVER=True, **variables)


def test_a_users_njit_function_is_compiled_once_for_each_version_and_can_be_called_by_new_code():
    source = "g = numba.njit(lambda x, k=1: K * x * k)\nf = numba.njit(lambda x: g(x) + {})"
    values = [counting(lambda k=k: with_njit(source.format(0), K=k).f(3)) for k in (1, 2, 1)]
    assert values == [(3, True), (6, True), (3, False)]
    edited = with_njit(source.format(10), K=2)
    assert edited.f(3) == 16 and edited.g.stats.cache_hits
    assert counting(lambda: with_njit(source.format(10), K=2).f(3)) == (16, False)


def test_a_users_njit_function_is_not_mistaken_for_one_that_differs_in_what_numba_adds():
    source = "g = numba.njit(lambda x: 1 / x)\nf = numba.njit(lambda x: g(x), error_model='numpy')"
    assert with_njit(source).f(0.0) == np.inf
    with pytest.raises(ZeroDivisionError):
        with_njit(source).g(0.0)
    source = "P = collections.namedtuple('P', FIELDS)\nf = numba.njit(lambda p: p.a)"
    modules = [with_njit(source, FIELDS=fields) for fields in ("a b", "b a")]
    assert [mine.f(mine.P(1, 2)) for mine in modules] == [1, 2]


def test_a_users_njit_function_that_holds_an_address_is_compiled_again():
    modules = [with_njit("W = np.zeros(200_000)\nf = numba.njit(lambda i: W[i])") for _ in range(2)]
    assert [counting(lambda mine=mine: mine.f(0)) for mine in modules] == [(0, True), (0, True)]


# Processes


def start(function, *arguments):
    process = FORK.Process(target=function, args=arguments)
    process.start()
    return process


LARGE = """
W, V = np.arange(200_000), np.arange(20).reshape(10, 2)[:, 1]
g = numba.njit(lambda i: W[i])
def f(x, w): return W[x[1]] + V[x[1]] + w[x[1]] + g(x[0])
"""


def test_arrays_that_are_read_where_they_lie_are_found_in_each_process():
    start(lambda: objective(LARGE, w=np.ones(200_000))).join()
    mine, room = module(LARGE), np.array([2, 3, 0])
    function = functools.partial(mine.f, w=np.ones(200_000))
    code, has_compiled = counting(lambda: compile_objective(function, room.dtype))
    assert (call(code.address, room, 2), has_compiled) == (13, False)
    other = compile_objective(functools.partial(module(LARGE).f, w=np.ones(200_000)), room.dtype)
    mine.W[3], mine.V[3], function.keywords["w"][3] = 100, 1000, 10_000
    assert [call(each.address, room, 2) for each in (code, other)] == [11_102, 13]


def test_arrays_that_once_shared_their_memory_are_told_apart():
    source = "W = np.arange(400_000)\nV = W[:200_000]{}\ndef f(x): return V[x[1]] + W[-1]"
    start(objective, source.format("")).join()
    assert objective(source.format(".copy()")) == (400_002, True)


def test_code_with_other_addresses_is_never_loaded(monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", module(""))  # numba looks there for recursive functions.
    source = """
@numba.njit
def g(i): return h(i - 1) if i else 0
@numba.njit
def h(i): return g(i - 1) if i else 1
def f(x): return g(x[1])
"""
    assert [objective(source), objective(source)] == [(1, True), (1, True)]


def test_versions_that_sibling_processes_have_compiled_do_not_mix():
    source = "g = numba.njit(lambda x: x[0] + {})\ndef f(x): return g(x)"
    for k in (1, 2):
        start(objective, source.format(k)).join()
    assert [objective(source.format(k)) for k in (1, 2)] == [(3, False), (4, False)]


def test_of_several_processes_at_once_only_one_compiles(monkeypatch):
    monkeypatch.setattr(cache_files, "_LONGEST_WAIT", 1e9)
    results = FORK.SimpleQueue()
    for process in [start(lambda: results.put(objective("def f(x): return x.sum()"))) for _ in range(3)]:
        process.join()
    assert sorted(results.get() for _ in range(3)) == [(5, False), (5, False), (5, True)]


@pytest.mark.parametrize(("fate", "longest_wait"), [(signal.SIGKILL, 1e9), (signal.SIGSTOP, 0.1)])
def test_nobody_waits_for_a_dead_or_suspended_process(fate, longest_wait, folder, monkeypatch):
    monkeypatch.setattr(cache_files, "_LONGEST_WAIT", longest_wait)
    is_inside = FORK.Event()

    def hold():
        with cache_files.one_at_a_time(folder):
            is_inside.set()
            time.sleep(0.05)
            os.kill(os.getpid(), fate)

    holder = start(hold)
    try:
        assert is_inside.wait(60)
        with cache_files.one_at_a_time(folder):
            pass
    finally:
        holder.kill()
        holder.join()


def test_nobody_waits_for_another_user(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    monkeypatch.setattr(cache_files, "_lock", lambda descriptor: pytest.fail("It asks for the lock."))
    with cache_files.one_at_a_time(folder):
        pass
    assert len(list(tmp_path.glob("rsh-compiling-*"))) == 1
