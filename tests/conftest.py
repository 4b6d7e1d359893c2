import gc
import os
import sys

import pytest

# As in the command line: searching the libraries' objects for garbage would take a tenth of the time.
gc.set_threshold(50_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since the tests of clusters mostly wait."""
    from dask.system import CPU_COUNT

    return CPU_COUNT + 1


@pytest.fixture(autouse=True, scope="session")
def no_waiting_for_the_disk():
    """Only a power cut could show the difference."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


@pytest.fixture
def interpreter(monkeypatch):
    """No loop is compiled in this process, which is quicker for a few evaluations with rare parts."""
    monkeypatch.setattr("rsh.compiled.jit.specialize", lambda function, *arguments: function)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory. Modules imported from it are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
