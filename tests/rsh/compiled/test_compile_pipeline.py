"""What makes compiling quick leaves the meaning of code, and other people's code, as they are."""

import gc
import io
import subprocess
import sys

import numba
import numpy as np
import pytest
from support import ENV

import rsh
from rsh.compiled import activity, passes
from rsh.compiled.hints import keep_apart
from rsh.compiled.jit import Part, inline, outline

ours = numba.njit(**passes.OPTIONS)


@inline
def half(x):
    return x / 2


@outline
def quarter(x):
    return half(half(x))


@inline
def refuse(name):
    raise ValueError(name, "is refused")


def test_helpers_get_no_machine_code_of_their_own():
    outer = ours(lambda x: quarter(x) + half(x))
    assert outer(8.0) == 6
    library = outer.overloads[(numba.float64,)].library
    helpers = [each for each in library._linking_libraries if hasattr(each, "own_code")]
    assert len(set(helpers)) == 2 and not any(each._finalized for each in helpers)


def test_other_peoples_code_can_call_helpers_and_is_compiled_as_usual():
    theirs = numba.njit(lambda x: quarter(x) + min(x, 1))
    assert theirs(8) == 3
    (result,) = theirs.overloads.values()
    assert type(result.library).__module__ == "numba.core.codegen"
    assert not any("rsh" in name for name in result.metadata["pipeline_times"]["nopython"])
    assert gc.isenabled()


def test_other_peoples_code_never_calls_a_copy_that_was_fitted_to_ours():
    @numba.njit
    def product(a, b):
        keep_apart()
        return a * b

    assert ours(lambda x: product(x, 2.0))(5.0) == 10
    assert numba.njit(lambda x: product(x, 3.0))(5.0) == 15


@pytest.mark.parametrize("compiler", [ours, numba.njit])
def test_a_helper_can_hand_values_to_python(compiler):
    with pytest.raises(ValueError, match=r"this.*is refused"):
        compiler(lambda name: refuse(name))("this")


def test_a_helper_follows_the_flags_of_each_caller():
    @inline
    def inverse(x):
        return 1 / x

    lenient = numba.njit(lambda x: inverse(x), error_model="numpy", **passes.OPTIONS)
    assert lenient(0.0) == np.inf
    with pytest.raises(ZeroDivisionError):
        ours(lambda x: inverse(x))(0.0)


class Inner(Part):
    def __init__(self):
        self.flag, self.absent, self.small, self.values = True, None, np.float32(0.5), np.arange(3.0)


class Outer(Part):
    def __init__(self):
        self.byte, self.inner, self.last = np.int8(-3), Inner(), 7


def test_fields_of_any_size_are_found_and_their_arrays_released():
    read = ours(lambda p: (p.byte, p.inner.flag, p.inner.absent, p.inner.small, p.inner.values[2], p.last))
    part = Outer()
    references = sys.getrefcount(part.inner.values)
    assert read(part) == (-3, True, None, 0.5, 2, 7)
    remaining = sys.getrefcount(part.inner.values)
    assert remaining == references


def test_compiling_is_reported_once_and_only_when_it_happens():
    function, reports = numba.njit(lambda x: quarter(x)), []
    with activity.reported_to(reports.append):
        function(np.float32(1))
        function(np.float32(2))
    function(1)
    assert reports == [True, False]


def test_the_bar_of_minimize_says_compiling(monkeypatch):
    monkeypatch.setattr("sys.stderr", stream := io.StringIO())
    square = numba.njit(lambda x: x * x)
    rsh.minimize(lambda x: square(float(x[0])), [(0, 1)], 2, progress=True)
    lines = [line for line in stream.getvalue().split("\r") if line.strip()]
    assert any("compiling" in line for line in lines) and "compiling" not in lines[-1]


def test_a_process_ends_only_when_no_thread_is_inside_llvm():
    script = (
        "import atexit, os, threading, time\n"
        "from llvmlite.binding import ffi\n"
        "from rsh.compiled import activity\n"
        "inside = threading.Event()\n"
        "def long_call():\n"
        "    with ffi.lib._lock:\n"
        "        inside.set()\n"
        "        time.sleep(0.5)\n"
        "        os.write(1, b'left')\n"
        "threading.Thread(target=long_call, daemon=True).start()\n"
        "inside.wait()\n"
        "atexit._run_exitfuncs()\n"
        "os._exit(0)\n"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=ENV, timeout=120) == b"left"
