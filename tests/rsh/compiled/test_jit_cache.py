import errno
import fcntl
import os
import shutil
import subprocess
import sys
from unittest import mock

import numba
import numpy as np
import pytest
from support import ROOT

from rsh.compiled.jit import Part, cached, specialize
from rsh.rng import Rng

SCRIPT = """
from rsh.algorithms.base import fit
from rsh.algorithms.one_plus_one import OnePlusOne
from rsh.operators.mutation import KBit
from rsh.problems.unitation import onemax
from rsh.runner import Runner

algorithm, problem = OnePlusOne(KBit(1)), onemax(30)
fit(algorithm, problem)
print("result", Runner(algorithm, problem).run(0, 5)["runtime"])
"""


def test_the_disk_cache_is_used_and_never_stale(tmp_path):
    shutil.copytree(ROOT / "rsh", tmp_path / "rsh", ignore=shutil.ignore_patterns("__pycache__"))
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DEBUG_CACHE": "1"}

    def run():
        out = subprocess.check_output([sys.executable, "-B", "-c", SCRIPT], cwd=tmp_path, env=env, text=True)
        return "data loaded" in out, out.partition("result")[2]

    (cold, first), (warm, second) = run(), run()
    assert (cold, warm, first) == (False, True, second)
    source = tmp_path / "rsh/rng.py"  # neither the cached function's file nor that of a component
    source.write_text(source.read_text().replace("0x9E3779B97F4A7C15", "0x9E3779B97F4A7C17"))
    loaded, third = run()
    assert not loaded and third != first


def doubled(value):
    return 2 * value


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def is_loaded(value=21):
    dispatcher = cached(doubled)
    assert dispatcher(value) == 2 * value
    return bool(dispatcher.stats.cache_hits)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], flip_a_bit, lambda data: b"\xff" + data[1:]]
)
def test_a_damaged_cache_is_never_loaded_and_is_rebuilt(damage, cache):
    assert [is_loaded(), is_loaded()] == [False, True]
    (file,) = cache.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]


def test_each_processor_has_its_own_entry_and_never_loads_that_of_another(cache):
    script = f"import {__name__} as test; print(test.is_loaded())"

    def is_loaded_with(**processor):
        env = (
            os.environ | processor | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": os.pathsep.join(sys.path)}
        )
        return subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == "True\n"

    assert not is_loaded()
    (own,) = cache.glob("*/*")
    assert not is_loaded_with(NUMBA_CPU_NAME="generic")
    assert not is_loaded_with(NUMBA_CPU_FEATURES="")
    assert len(list(cache.glob("*/*"))) == 3 and is_loaded()
    (generic,) = cache.glob("*/generic-*")
    shutil.copy(generic, own)
    assert [is_loaded(), is_loaded()] == [False, True]


def test_two_writers_at_once_keep_both_entries(cache, monkeypatch):
    replace = os.replace

    def replace_after_another_writer(*paths):
        monkeypatch.setattr(os, "replace", replace)
        assert not is_loaded(0.25)
        replace(*paths)

    monkeypatch.setattr(os, "replace", replace_after_another_writer)
    assert not is_loaded(21)
    assert is_loaded(21) and is_loaded(0.25)


def test_a_warm_cache_is_only_read_and_needs_no_lock(cache, monkeypatch):
    def times():
        return {path: path.stat().st_mtime_ns for path in cache.rglob("*")}

    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOSYS))
    assert not is_loaded()
    before = times()
    assert is_loaded() and times() == before


def test_a_full_disk_only_costs_the_time_to_compile(cache, monkeypatch):
    monkeypatch.setattr(os, "replace", failing(errno.ENOSPC))
    assert [is_loaded(), is_loaded()] == [False, False]
    assert not list(cache.glob("*/*"))


def failing(number):
    return mock.Mock(side_effect=OSError(number, os.strerror(number)))


def test_users_own_cached_functions_keep_numbas_locators():
    cached(doubled)
    assert not numba.config.CACHE_LOCATOR_CLASSES


def test_a_built_in_part_with_a_replaced_method_stays_out_of_the_cache(cache):
    def ask(part):
        return part.answer()

    part = type("Patched", (Part,), {"__module__": "rsh.rng", "answer": lambda self: 2})()
    assert specialize(ask, part)(part) == 2 and not list(cache.glob("*/*"))


def test_built_in_loops_count_no_references_and_so_cannot_allocate():
    def allocate(rng):
        return np.zeros(rng.below(3)).size

    with pytest.raises(Exception, match="zeros"):
        specialize(allocate, Rng())
