"""`execute` in this process, with `cluster=serial` and `cluster=local`."""

import asyncio
import importlib
import io
import os
import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
import urllib.request
import warnings
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from cluster_helpers import ENDLESS, ROOT, Collector, listening, pieces_of, wait_for
from support import quick
from threadpoolctl import threadpool_info

from pipeline.config.cluster import ClusterSettings
from pipeline.errors import Aborted
from pipeline.execute import backlog, dispatch, host, task
from pipeline.execute.driver import execute
from pipeline.execute.pool import Pool
from pipeline.experiment.work import Control, failed, perform
from rsh.compiled import activity

SERIAL, LOCAL = ClusterSettings("serial"), ClusterSettings("local", workers=2)
SWEEP = ["algorithm=one_plus_one", "problem=onemax", "n=[1,10,50,300]", "runs=150"]


@pytest.fixture(scope="module")
def expected():
    sink = Collector()
    sink.parts = [perform(piece, 1e6, Control()) for piece in pieces_of(*SWEEP)]
    return sink.results()


def results(cluster, folder):
    sink = Collector()
    execute(pieces_of(*SWEEP), cluster, sink, folder)
    return sink.results()


def test_serial_inside_an_event_loop(expected, tmp_path, capsys):
    async def notebook_cell():
        return results(SERIAL, tmp_path)

    assert asyncio.run(notebook_cell()) == expected
    assert "600/600 runs" in capsys.readouterr().err


def test_the_bar_says_compiling_while_a_worker_compiles(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stderr", terminal := io.StringIO())
    terminal.isatty = lambda: True

    def says_compiling():
        return "compiling" in terminal.getvalue().rpartition("\r")[2]

    def compile_until_seen(piece, *_):
        with activity.compiling():
            wait_for(says_compiling)
        wait_for(lambda: not says_compiling())
        seen.append(True)
        return failed(piece, "It is not run.")

    seen = []
    monkeypatch.setattr(task, "perform", compile_until_seen)
    execute(pieces_of(*ENDLESS), SERIAL, Collector(), tmp_path)
    assert seen


def test_the_line_stops_saying_compiling_when_the_worker_is_gone():
    pool, batches = Pool(), []
    pool.submit = batches.extend
    dispatcher = dispatch.Dispatcher(pieces_of(*ENDLESS), pool, dispatch.Outbox())
    dispatcher._fill_window()
    pool.inbox.put(task.Update(0, "attempt", True, held=batches[0].pieces, is_compiling=True))
    dispatcher._receive(0)
    assert dispatcher._is_any_compiling()
    pool.threads = 0
    assert not dispatcher._is_any_compiling()


def test_zarrs_warnings_are_filtered_before_any_thread_compiles(here, monkeypatch, recwarn):
    """numba uses `catch_warnings`, whose end takes away the filters that other threads have added since."""

    def execute_and_warn(*_, **__):
        warnings.warn_explicit("not in the specification", UserWarning, "zarr.py", 1, module="zarr")

    quick(*SWEEP[:2], "engine=steps", "n=5", "runs=1", "out=x")
    warnings.resetwarnings()
    monkeypatch.setattr("pipeline.execute.driver.execute", execute_and_warn)
    quick(*SWEEP[:2], "engine=steps", "n=5", "runs=2", "out=x")
    assert not [each for each in recwarn if "specification" in str(each.message)]


def test_each_local_worker_gets_the_first_run_of_another_pair():
    pieces, pool, batches = pieces_of("algorithm=[one_plus_one,rls]", *SWEEP[1:]), Pool(), []
    pool.shares_compiling, pool.window, pool.submit = True, lambda: 4 * pool.threads, batches.extend
    dispatcher = dispatch.Dispatcher(pieces, pool, dispatch.Outbox())
    for pool.threads, handed_out in ((1, 1), (2, 8)):
        dispatcher._fill_window()
        assert len(batches) == handed_out
    assert {batch.pieces[0].cell.algorithm for batch in batches[:2]} == {"one_plus_one", "rls"}


def test_a_batch_tells_when_compiling_begins_and_ends_and_what_the_cell_took_besides_its_runs(monkeypatch):
    def compile_until_told(*arguments):
        with activity.compiling():
            wait_for(lambda: updates)
        wait_for(lambda: not updates[-1].is_compiling)
        return perform(*arguments)

    pieces, updates, this_process = pieces_of(*SWEEP)[:2], [], host.Host()
    perform(pieces[0], 60, Control())  # The real compiling is over with this.
    batch = task.BatchTask(0, host.Sweep.of(pieces, True), pieces, 60.0, 0.0, 60.0, 1.0, is_retry=False)
    monkeypatch.setattr(task, "perform", compile_until_told)
    last = task.do_batch(batch, this_process, updates.append, is_cancelled=lambda: False)
    this_process.release()
    assert [(each.is_compiling, each.returned) for each in updates] == [(True, pieces[1:]), (False, [])]
    (timing,) = last.timings
    assert (timing.runs, timing.seconds) == (150, last.rows.seconds.sum())
    assert timing.overhead > task.POLL / 2


def test_local_from_another_thread_leaves_nothing_behind(expected, tmp_path, capfd):
    before = psutil.Process().children(recursive=True), listening([psutil.Process()])
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(results, ClusterSettings("local", workers=3), tmp_path).result() == expected
    assert (psutil.Process().children(recursive=True), listening([psutil.Process()])) == before
    assert not list(tmp_path.iterdir())
    assert all("runs [" in line for line in capfd.readouterr().err.splitlines())


def test_a_script_needs_no_main_guard_and_touches_only_loopback(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def guard(event, args):\n"
        "    if event in ('socket.connect', 'socket.bind') and args[1][0] != '127.0.0.1':\n"
        "        print('beyond loopback:', args, flush=True)\n"
        "        os._exit(1)\n"
        "sys.addaudithook(guard)\n"
    )
    (tmp_path / "script.py").write_text(
        "from pathlib import Path\n"
        "from cluster_helpers import Collector, pieces_of\n"
        "from pipeline.execute.driver import execute, ClusterSettings\n"
        "sink = Collector()\n"
        f"execute(pieces_of(*{SWEEP}), ClusterSettings('local', workers=1), sink, Path('out'))\n"
        "print(len(sink.results()))\n"
    )
    path = {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, ROOT, ROOT / "tests/helpers"]))}
    assert (
        subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=os.environ | path)
        == b"600\n"
    )


def test_local_ports_are_on_loopback_and_want_the_key(expected, tmp_path):
    me, seen = psutil.Process(), []
    before = set(listening([me]))

    def inspect():
        ports = set(listening([me, *me.children(recursive=True)])) - before
        if len(ports) >= 5 and not seen:  # the scheduler, two nannies and two workers
            seen.extend(ports)
            stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
            for port in ports:
                assert port.ip == "127.0.0.1"
                line = stranger.wrap_socket(socket.create_connection(port, timeout=60))
                with line, pytest.raises((ssl.SSLError, ConnectionError)):
                    if not line.recv(1):
                        raise ConnectionError
            raise Aborted("the disk is full")

    with pytest.raises(Aborted, match="the disk is full"):
        execute(pieces_of(*ENDLESS) + pieces_of(*SWEEP), LOCAL, Collector(inspect), tmp_path)
    assert len(seen) == 5
    assert set(listening([me, *me.children(recursive=True)])) == before


def test_the_dashboard_is_on_loopback_and_names_the_tasks(tmp_path, capsys):
    me, said = psutil.Process(), []
    before = set(listening([me]))

    def read(page):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(page, timeout=60) as reply:
            return reply.read().decode()

    def inspect():
        said.append(capsys.readouterr().err)
        site = re.search(r"Dashboard: (http://127\.0\.0\.1:\d+)/status", "".join(said))[1]
        workers = re.findall(r'href="\.\./(worker/[^"]+)"', read(f"{site}/info/main/workers.html"))
        if any("one_plus_one on onemax" in read(f"{site}/info/{page}") for page in workers):
            assert "bokeh" in read(f"{site}/status")
            assert {port.ip for port in set(listening([me])) - before} == {"127.0.0.1"}
            raise Aborted("seen")

    with pytest.raises(Aborted, match="seen"):
        execute(pieces_of(*ENDLESS), ClusterSettings("local", dashboard=True), Collector(inspect), tmp_path)
    assert set(listening([me])) == before


@pytest.mark.parametrize(("cluster", "number"), [(SERIAL, signal.SIGTERM), (LOCAL, signal.SIGINT)])
def test_a_signal_stops_an_endless_run_and_keeps_the_others(cluster, number, expected, tmp_path):
    def interrupt_when_only_the_endless_run_is_left():
        if sum(part.count for part in sink.parts) == len(expected):
            os.kill(os.getpid(), number)

    sink, handler = Collector(interrupt_when_only_the_endless_run_is_left), signal.getsignal(number)
    endless = pieces_of(*ENDLESS)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        if cluster is SERIAL:  # Its one thread must come to the endless run last.
            patch.setattr(backlog, "rank", lambda piece: piece.cell.n)
        execute(endless + pieces_of(*SWEEP), cluster, sink, tmp_path)
    assert sink.results() == expected
    assert signal.getsignal(number) is handler
    for thread in threading.enumerate():
        if thread.name == "runs":
            thread.join(60)
            assert not thread.is_alive()


class SlowSink(Collector):
    """Its first `add` lasts until `condition()` holds."""

    def __init__(self, condition):
        super().__init__()
        self.condition = condition

    def add(self, rows):
        if not self.parts:
            wait_for(self.condition, 60)
        super().add(rows)


@pytest.fixture
def performed(monkeypatch):
    """The number of runs in each call of `perform` in this process."""

    def counting(*arguments):
        rows = perform(*arguments)
        counts.append(rows.count)
        return rows

    counts = []
    monkeypatch.setattr(task, "perform", counting)
    return counts


def test_runs_go_on_while_the_sink_is_busy(expected, performed, tmp_path):
    sink = SlowSink(lambda: sum(performed) == len(expected))
    execute(pieces_of(*SWEEP), SERIAL, sink, tmp_path)
    assert sink.results() == expected


def test_runs_wait_while_too_many_rows_are_unsaved(expected, performed, tmp_path, monkeypatch):
    def is_full(outbox, is_full=dispatch.Outbox.is_full):
        if answer := is_full(outbox):
            done_when_full.append(sum(performed))
        return answer

    done_when_full = []
    monkeypatch.setattr(backlog, "MAX_RUNS", 10)
    monkeypatch.setattr(dispatch, "MAX_UNSAVED", 0)
    monkeypatch.setattr(dispatch.Outbox, "is_full", is_full)
    sink = SlowSink(lambda: len(done_when_full) > 5)
    execute(pieces_of(*SWEEP), SERIAL, sink, tmp_path)
    assert done_when_full[5] <= 30
    assert sink.results() == expected


def test_runs_behind_a_long_one_are_given_back(expected):
    (endless,), others = pieces_of(*ENDLESS), pieces_of(*SWEEP)
    sweep, updates = host.Sweep.of([endless], shares_python=True), []
    batch = task.BatchTask(0, sweep, [endless, *others], 0.05, 0.0, 60.0, 1.0, is_retry=False)
    task.do_batch(batch, host.Host(), updates.append, is_cancelled=lambda: bool(updates))
    first, last = updates
    assert (first.held, first.returned, first.rows, first.is_last) == ([endless], others, None, False)
    assert (last.held, last.returned, last.is_last) == ([endless], [], True)


@pytest.mark.parametrize(
    ("age", "usual_seconds", "begins"), [(3000, 700, False), (3000, 5, True), (1, 4000, True)]
)
def test_a_worker_near_the_end_of_its_job_makes_way_for_a_long_run(age, usual_seconds, begins, monkeypatch):
    pieces, start = pieces_of(*SWEEP)[:1], time.monotonic() - age
    batch = task.BatchTask(
        0, host.Sweep.of(pieces, True), pieces, 60.0, usual_seconds, 60.0, 1.0, is_retry=False
    )
    monkeypatch.setattr(task, "lifetime", task.Lifetime(start, start + 3600))
    this_process = host.Host()
    update = task.do_batch(batch, this_process, send=print, is_cancelled=lambda: False)
    this_process.release()
    assert (update.returned, task.lifetime.is_over()) == (([], False) if begins else (pieces, True))


def wait_until_running(run_thread):
    is_running = threading.Event()
    run_thread.start(is_running.set)
    assert is_running.wait(60)


def test_a_cancelled_batch_keeps_the_process_until_its_objective_returns(monkeypatch):
    def slow_objective(piece, seconds, control):
        has_begun.set()
        may_return.wait(60)
        return perform(piece, seconds, control)

    has_begun, may_return, updates = threading.Event(), threading.Event(), []
    pieces, this_process = pieces_of(*SWEEP)[:1], host.Host()
    first, second = (host.Sweep.of(pieces, shares_python=True) for _ in range(2))
    batch = task.BatchTask(0, first, pieces, 60.0, 0.0, 60.0, 1.0, is_retry=False)
    monkeypatch.setattr(task, "perform", slow_objective)
    with ThreadPoolExecutor(1) as dask_thread:
        dask_thread.submit(task.do_batch, batch, this_process, updates.append, has_begun.is_set)
        wait_for(lambda: updates)
        with this_process.run_thread(second, timeout=0.1) as too_early:
            may_return.set()
    with this_process.run_thread(second, timeout=0.1) as in_time:
        assert in_time and not too_early
        wait_until_running(in_time)
    this_process.release()


def test_blas_has_one_thread_until_the_last_batch_of_a_process_ends():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    importlib.import_module("scipy.linalg")
    sweep, this_process = host.Sweep.of(pieces_of(*SWEEP), shares_python=True), host.Host()
    before = blas_threads()
    with this_process.run_thread(sweep, 1) as first:
        wait_until_running(first)
        *_, underlying = (each for each in threading.enumerate() if each.name == "runs")
        with this_process.run_thread(sweep, 1) as second:
            wait_until_running(second)
            first.halt()
            underlying.join(60)
            assert blas_threads() == {1}
    this_process.release()
    assert blas_threads() == before


def test_local_workers_do_not_pass_the_import_path_on_to_other_programs(tmp_path, monkeypatch):
    def inspect():
        for child in set(psutil.Process().children()) - before:
            assert "PYTHONPATH" not in child.environ()
            raise Aborted("seen")

    monkeypatch.delenv("PYTHONPATH", raising=False)
    before = set(psutil.Process().children())
    with pytest.raises(Aborted, match="seen"):
        execute(pieces_of(*ENDLESS), LOCAL, Collector(inspect), tmp_path)


def test_an_error_outside_the_objective_fails_only_its_run(expected, tmp_path, monkeypatch):
    def greedy(piece, seconds, control):
        if piece.cell.n == 50 and piece.start <= 77 < piece.stop:
            raise MemoryError("too large")
        return perform(piece, seconds, control)

    monkeypatch.setattr(task, "perform", greedy)
    ((run, result),) = [
        (key[1], got) for key, got in results(SERIAL, tmp_path).items() if got != expected[key]
    ]
    assert run == 77
    assert "MemoryError: too large" in str(result)


def test_a_worker_with_other_code_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "fingerprint", lambda: "another version")
    sink = Collector()
    with pytest.raises(Aborted, match=r"worker at tls://127\.0\.0\.1.*other code than the driver's"):
        execute(pieces_of(*SWEEP), LOCAL, sink, tmp_path)
    assert not sink.parts


def test_workers_that_cannot_start_end_the_sweep(tmp_path, monkeypatch, capfd):
    pieces = pieces_of(*SWEEP)
    (tmp_path / "numba.py").write_text("raise ImportError('a broken installation')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(Aborted, match="could not start"):
        execute(pieces, LOCAL, Collector(), tmp_path)
    assert "a broken installation" in capfd.readouterr().err
