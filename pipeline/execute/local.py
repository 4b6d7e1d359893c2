"""`cluster=local`: workers on this machine, over TLS on loopback.

Their nannies live in a process of their own. In this one they would need a `__main__` guard in the user's
script, and would change its environment.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pipeline.config.cluster import ClusterSettings
from pipeline.errors import Aborted
from pipeline.execute.pool import Pool

MEMORY_SHARE = 0.8  # of the machine's, for all workers together
LEAST_MEMORY = 10**9  # for a worker


@contextmanager
def local_pool(cluster: ClusterSettings, runs: int) -> Iterator[Pool]:
    nannies, closing = _launch(), threading.Event()  # It loads its libraries while this process loads Dask.

    def keep_nannies_alive() -> None:
        nonlocal nannies
        for _ in range(3):
            with suppress(BrokenPipeError):
                nannies.stdin.write(f"{json.dumps(options)}\n".encode())  # type: ignore[union-attr]
            while nannies.poll() is None:
                if closing.wait(0.25):
                    return
            nannies.communicate()
            if nannies.returncode > 0:
                raise Aborted("The local workers could not start; their message is above.")
            nannies = _launch()
        raise Aborted("The process that starts the local workers was killed three times.")

    try:
        from dask.system import CPU_COUNT
        from distributed.system import MEMORY_LIMIT

        from pipeline.execute.scheduler import own_pool

        workers = min(cluster.workers or CPU_COUNT, runs)
        memory = cluster.memory or max(LEAST_MEMORY, int(MEMORY_SHARE * MEMORY_LIMIT / workers))
        with own_pool(cluster) as pool:
            pool.shares_compiling = workers > 1
            options = {"addresses": pool.addresses, "key": pool.key, "workers": workers, "memory": memory}
            keeper = pool.in_background(keep_nannies_alive)
            try:
                yield pool
            finally:
                closing.set()
                keeper.join()
                _end(nannies)
    finally:
        _end(nannies)


def _launch() -> subprocess.Popen[bytes]:
    # As PYTHONPATH, the path would also reach any other Python that an objective starts, and break it.
    script = "import sys; sys.path[:] = sys.argv[1:]; from pipeline.execute.launch import main; main([])"
    return subprocess.Popen(
        [sys.executable, "-c", script, *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,  # Ctrl-C is for the driver alone.
    )


def _end(nannies: subprocess.Popen[bytes]) -> None:
    if nannies.returncode is None:
        nannies.send_signal(signal.SIGHUP)
        nannies.communicate()
