import subprocess
import sys

import numpy as np
import pytest
from support import ENV, QUICK, assert_same, assert_same_traces, quick, stored

pytestmark = pytest.mark.usefixtures("here")

# Every change to the store becomes visible through a rename, so the moments before renames are all there are.
# Each sweep is a fork of one process, which saves loading the libraries again.
DRIVER = """
import itertools, os, signal, sys
import pipeline, pipeline.store.writer

def doomed(real):
    def rename(*arguments):
        if next(calls) == int(moment):
            os.kill(os.getpid(), signal.SIGKILL)
        real(*arguments)
    return rename

pipeline.run(*sys.argv[1:])
for moment, *words in map(str.split, sys.stdin):
    if not os.fork():
        calls, pipeline.store.writer._FLUSH_BYTES = itertools.count(), 0
        os.replace, os.rename = doomed(os.replace), doomed(os.rename)
        try:
            pipeline.run(*words)
        finally:
            os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
BASE = ("algorithm=one_plus_one", "problem=onemax", "engine=steps")
WHOLE = ("n=[10,20,30]", "rate=[1/n,2/n]", "runs=40")


@pytest.fixture
def killed_sweep(here):
    line, pipe = [sys.executable, "-c", DRIVER, *BASE, "n=5", "runs=1", *QUICK], subprocess.PIPE
    with subprocess.Popen(line, env=ENV, stdin=pipe, stdout=pipe, text=True) as driver:

        def killed_sweep(moment, *words):
            print(moment, *words, *QUICK, file=driver.stdin, flush=True)
            assert driver.stdout.readline() == "-9\n"

        yield killed_sweep


def test_after_kill_9_all_is_right_and_the_same_command_finishes(killed_sweep):
    truth = quick(*BASE, *WHOLE, "out=truth")
    for words, moments in ((("n=[10,30]", "runs=20"), [0, 9, 33, 52]), (WHOLE, [1, 30, 70])):
        for moment in moments:
            killed_sweep(moment, *BASE, *words, "out=x")
            if words == WHOLE:
                seen = stored("x").runtime
                right = truth.runtime.sel(n=seen.n, rate=seen.coords.get("rate", "1/n"), run=seen.run)
                assert np.all((seen == right) | seen.isnull()) and seen.count() >= 40
        quick(*BASE, *words, "out=x")
    assert_same(stored("x"), truth)
    assert_same_traces("x", "truth")
