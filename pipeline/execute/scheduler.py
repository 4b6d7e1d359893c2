"""A Dask scheduler for one sweep, in a thread of the driver."""

import resource
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import dask
import distributed
import psutil

from pipeline.config.cluster import ClusterSettings
from pipeline.errors import BadInput
from pipeline.execute import servers, tls
from pipeline.execute.dask_pool import DaskPool, close_client, quiet
from pipeline.messages import say


class _Scheduler(distributed.Scheduler):
    def __init__(self, **options: Any) -> None:
        # Dask makes a scratch folder and puts it on the import path. This scheduler needs neither.
        with tempfile.TemporaryDirectory() as scratch:
            super().__init__(local_directory=scratch, needs_workdir=False, **options)
            sys.path.remove(self.local_directory)


class _SchedulerWithoutHttp(servers.NoHttp, _Scheduler):
    pass


class OwnPool(DaskPool):
    batches_per_worker = 4  # so that the workers go on while the driver is slow to answer

    def __init__(self, client: distributed.Client, scheduler: distributed.Scheduler, key: str) -> None:
        super().__init__(client)
        self.scheduler, self.key = scheduler, key
        self.addresses = [listener.contact_address for listener in scheduler.listeners]

    @property
    def threads(self) -> int:  # type: ignore[override]
        return len(self.scheduler.running)

    def window(self) -> int:
        return self.batches_per_worker * self.threads


@contextmanager
def own_pool(cluster: ClusterSettings) -> Iterator[OwnPool]:
    """A pool without workers. They need its `addresses` and its `key` to join."""
    with suppress(ValueError, OSError):  # Each worker takes five connections.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    key = tls.new_key()
    security = tls.security(key)
    # No failure is allowed, so that Dask tells us of each death, and we can single out the run to blame.
    options = {"protocol": "tls", "security": security, "allowed_failures": 0, **_where_to_listen(cluster)}
    if cluster.dashboard:
        spec = {"cls": _Scheduler, "options": options | {"dashboard_address": "127.0.0.1:0"}}
    else:
        extensions = {"stealing": distributed.stealing.WorkStealing}
        spec = {"cls": _SchedulerWithoutHttp, "options": options | {"extensions": extensions}}
    with quiet(), dask.config.set(servers.CONFIG), ExitStack() as stack:
        try:
            dask_cluster = distributed.SpecCluster(
                scheduler=spec, security=security, scheduler_sync_interval="1h"
            )
        except RuntimeError as error:
            where, cause = cluster.host or cluster.interface or "this machine", error.__cause__ or error
            raise BadInput(f"The scheduler cannot listen on {where}: {cause.__cause__ or cause}") from error
        stack.callback(dask_cluster.close)
        client = distributed.Client(dask_cluster, security=security, set_as_default=False)
        stack.callback(close_client, client)
        if cluster.dashboard:
            say(f"Dashboard: http://127.0.0.1:{dask_cluster.scheduler.http_server.port}/status")
        yield OwnPool(client, dask_cluster.scheduler, key)


def _where_to_listen(cluster: ClusterSettings) -> dict[str, Any]:
    if cluster.kind == "local":
        return {"host": "127.0.0.1"}
    if cluster.host or cluster.interface:
        return {"host": cluster.host, "interface": cluster.interface}
    # Only a compute node can tell which of this machine's addresses it reaches, so each job tries them all.
    entries = [entry for interface in psutil.net_if_addrs().values() for entry in interface]
    hosts = ["127.0.0.1", *(entry.address for entry in entries if entry.family == socket.AF_INET)]
    return {"host": list(dict.fromkeys(hosts))}
