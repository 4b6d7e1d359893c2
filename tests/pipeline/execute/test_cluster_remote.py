"""`cluster=remote`, against a scheduler and a worker from Dask's own command line."""

import contextlib
import subprocess
import sys
import threading
from dataclasses import replace

import psutil
import pytest
from cluster_helpers import ENDLESS, Collector, pieces_of, started, wait_for
from distributed import Client
from support import ENV, write

import pipeline
from pipeline.config.cluster import parse
from pipeline.errors import Aborted, BadInput
from pipeline.execute import remote, tls
from pipeline.execute.driver import execute
from pipeline.execute.host import Sweep
from pipeline.execute.tls import new_key


@contextlib.contextmanager
def dask_cluster(home, has_worker=True):
    """Yields the settings that reach it, and its scheduler's process."""
    key, file = home / "key.pem", home / "scheduler.json"
    key.write_text(new_key())
    options = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard", "--protocol=tls"]
    options += [f"--tls-ca-file={key}", f"--tls-cert={key}", f"--tls-key={key}", f"--scheduler-file={file}"]
    roles = [["scheduler", "--port=0"]]
    if has_worker:
        roles.append(["worker", "--nthreads=2", "--no-nanny", f"--local-directory={home}"])
    processes = [
        psutil.Popen(
            [sys.executable, "-m", "dask", *role, *options], cwd=home, env=ENV, stderr=subprocess.DEVNULL
        )
        for role in roles
    ]
    try:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        files = dict.fromkeys(["tls_ca_file", "tls_cert", "tls_key"], str(key))
        yield parse({"kind": "remote", "scheduler_file": str(file), **files}), processes[0]
    finally:
        for process in processes:
            if process.poll() is None:
                process.kill()
                process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("elsewhere")) as (settings, _):
        yield settings


def client_of(cluster):
    with open(cluster.tls_key) as key:
        security = tls.security(key.read())
    return Client(scheduler_file=cluster.scheduler_file, security=security, set_as_default=False)


def words_for(cluster):
    keys = ["scheduler_file", "tls_ca_file", "tls_cert", "tls_key"]
    return ["cluster=remote", *(f"cluster.{key}={getattr(cluster, key)}" for key in keys)]


def test_users_modules_are_shipped_and_an_edit_replaces_them(cluster, here, monkeypatch):
    problem = "_target_: rsh.problems.objective.of_bits\nobjective: study.goal.value\nn: ${n}\n"
    write("conf/problem/mine.yaml", problem)
    write("study/__init__.py", "")
    write("study/goal.py", "def value(x):\n    import level\n    return level.LEVEL\n")
    # The driver names a working directory that the worker cannot find.
    monkeypatch.setattr(Sweep, "of", lambda *given, of=Sweep.of: replace(of(*given), folder="/nowhere"))
    sweep = ["algorithm=random_search", "problem=mine", "n=5", "budget=1", "runs=9", "report=false"]
    for level in (7, 42):
        write("level.py", f"LEVEL = {level}")
        assert (pipeline.run(*sweep, *words_for(cluster), f"out=at{level}").best == level).all()


def test_workers_drop_the_runs_of_a_killed_driver(cluster, here):
    def is_running():
        return any(client.run(lambda: any(each.name == "runs" for each in threading.enumerate())).values())

    with client_of(cluster) as client:
        wait_for(lambda: not is_running())
        with started(*ENDLESS, *words_for(cluster), "engine=steps", "out=x") as driver:
            wait_for(is_running)
            driver.kill()
        wait_for(lambda: not is_running())


def test_a_wrong_key_is_bad_input(cluster, tmp_path):
    (tmp_path / "other.pem").write_text(new_key())
    files = dict.fromkeys(["tls_ca_file", "tls_cert", "tls_key"], str(tmp_path / "other.pem"))
    stranger = parse({"kind": "remote", "scheduler_file": cluster.scheduler_file, **files})
    with pytest.raises(BadInput, match=r"Cannot join.*certificate"):
        execute(pieces_of(*ENDLESS), stranger, Collector(), tmp_path)


def test_losing_the_scheduler_ends_the_sweep(tmp_path, monkeypatch):
    class FailsToReconnect(remote.Client):
        """Dask's client does this now and then, if it is closed just after its scheduler has died."""

        def close(self):
            was_open = self.status != "closed"
            super().close()
            if was_open:
                raise ValueError("IOStream is not idle; cannot convert to SSL")

    monkeypatch.setattr(remote, "Client", FailsToReconnect)

    def kill_once_it_has_batches():
        if scheduler.poll() is None and client.run_on_scheduler(
            lambda dask_scheduler: len(dask_scheduler.tasks)
        ):
            client.close()
            scheduler.kill()
            scheduler.wait()

    with (
        dask_cluster(tmp_path, has_worker=False) as (cluster, scheduler),
        contextlib.closing(client_of(cluster)) as client,
        pytest.raises(Aborted, match="scheduler was lost"),
    ):
        execute(pieces_of(*ENDLESS), cluster, Collector(kill_once_it_has_batches), tmp_path)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ({"address": "tcp://head:8786"}, "not protected by TLS"),
        ({"address": "head:8786"}, "not protected by TLS"),
        ({"address": "tls://head:8786"}, "needs cluster.tls_ca_file"),
        ({"address": "pigeon://head:1"}, "no scheduler's address"),
        ({"scheduler_file": "missing.json"}, "no scheduler's address in missing.json"),
        ({"address": "head:8786", "tls_ca_file": "no.pem", "tls_cert": "no.pem"}, "there is no file no.pem"),
    ],
)
def test_bad_ways_to_a_scheduler_are_refused_before_connecting(raw, message, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "Client", None)
    with pytest.raises(BadInput, match=message):
        execute(pieces_of(*ENDLESS), parse({"kind": "remote", **raw}), Collector(), tmp_path)
