"""`cluster=remote` and `client=`: a Dask cluster that somebody else runs, and that lives on afterwards."""

import ipaddress
import json
import pickle
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from distributed import Client
from distributed.comm import get_address_host

from pipeline.config.cluster import ClusterSettings
from pipeline.errors import BadInput
from pipeline.execute.backlog import Cause
from pipeline.execute.dask_pool import (
    DaskPool,
    close_client,
    pickled_call,
    quiet,
    release_host,
    scheduler_lost,
    topic,
)
from pipeline.execute.pool import Pool
from pipeline.execute.tls import TlsSettings

TIMEOUT = 5  # seconds for the scheduler to accept us, and for the workers to forget the sweep


class RemotePool(DaskPool):
    shares_python = False
    restart_cause = Cause.CRASH  # Such a scheduler repeats a task whose worker died, three times by default.

    def __init__(self, client: Client, most_threads: int | None) -> None:
        super().__init__(client)
        self.threads, self._most_threads = 0, most_threads
        self._closed = threading.Event()
        self.in_background(self._count_threads)

    def window(self) -> int:
        """An adaptive cluster grows only while over five seconds of work wait for each of its threads."""
        return self._most_threads or 16 + 8 * self.threads

    def _count_threads(self) -> None:
        while not self._closed.is_set():
            try:
                threads = sum(self.client.nthreads().values())
            except Exception as error:
                raise scheduler_lost() from error
            self.threads = min(threads, self._most_threads or threads)
            self.note = "" if threads else "waiting for workers"
            self._closed.wait(0.5 + threads / 1000)

    def close(self) -> None:
        self._closed.set()
        client = self.client
        if not self.sweep_id or client.status != "running":
            return
        name, release = topic(self.sweep_id), pickled_call(release_host, self.sweep_id)
        client.unsubscribe_topic(name)
        with suppress(OSError):  # This includes a timeout, as of a worker that does not answer.
            client.run(pickle.loads, release, on_error="ignore", callback_timeout=TIMEOUT)
        # Dask has no public way to drop a topic's events, which hold rows, or the client's handler of them.
        with suppress(AttributeError, OSError):
            client.run_on_scheduler(
                lambda dask_scheduler: dask_scheduler._broker.truncate(name), callback_timeout=TIMEOUT
            )
            del client._event_handlers[name]


@contextmanager
def remote_pool(cluster: ClusterSettings, client: Client | None) -> Iterator[Pool]:
    with ExitStack() as stack:
        if client is None:
            stack.enter_context(quiet())
            client = _connect(cluster)
            stack.callback(close_client, client)
        elif not isinstance(client, Client) or client.status != "running" or client.asynchronous:
            raise BadInput(
                f"client= must be a running distributed.Client that is not asynchronous: {client!r}"
            )
        pool = RemotePool(client, cluster.workers)
        stack.callback(pool.close)
        yield pool


def _connect(cluster: ClusterSettings) -> Client:
    security = _security(cluster)
    address = _address(cluster, security)
    try:
        return Client(address, security=security, timeout=TIMEOUT, set_as_default=False)
    except (OSError, RuntimeError, ValueError) as error:
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        raise BadInput(f"Cannot join the Dask scheduler at {address}: {error}{cause}") from error


def _security(cluster: ClusterSettings) -> TlsSettings:
    if not cluster.tls_ca_file:
        return TlsSettings()  # whatever Dask's own configuration says
    files = {"tls_ca_file": cluster.tls_ca_file, "tls_cert": cluster.tls_cert, "tls_key": cluster.tls_key}
    paths = {key: str(Path(file).expanduser()) if file else None for key, file in files.items()}
    for key, path in paths.items():
        if path and not Path(path).is_file():
            raise BadInput(f"cluster.{key}: there is no file {path}.")
    ca_file, cert, key_file = paths.values()
    return TlsSettings(True, tls_ca_file=ca_file, tls_client_cert=cert, tls_client_key=key_file)


def _address(cluster: ClusterSettings, security: TlsSettings) -> str:
    try:
        file = Path(cluster.scheduler_file or "").expanduser()
        address = cluster.address or str(json.loads(file.read_text())["address"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadInput(f"cluster.scheduler_file: no scheduler's address in {file} ({error}).") from None
    files = security.get_tls_config_for_role("client")
    has_keys = bool(files["ca_file"] and files["cert"])
    if "://" not in address:
        address = f"{'tls' if has_keys else 'tcp'}://{address}"
    try:
        host = get_address_host(address)
    except ValueError as error:
        raise BadInput(f"{address} is no scheduler's address: {error}.") from None
    if address.startswith(("tls://", "wss://")):
        if not has_keys:
            raise BadInput(f"{address} needs cluster.tls_ca_file, cluster.tls_cert and cluster.tls_key.")
    elif cluster.require_tls and not _is_loopback(host):
        raise BadInput(
            f"{address} is not protected by TLS, so anybody on that network can read and forge its messages. "
            "Use a tls:// address or an SSH tunnel, or accept this with cluster.require_tls=false."
        )
    return address


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
