"""Batches as ordinary Dask tasks, on any cluster."""

import asyncio
import importlib
import logging
import pickle
import random
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, Future, KilledWorker, Status, get_worker

from pipeline.errors import Aborted
from pipeline.execute.backlog import Cause
from pipeline.execute.host import Host
from pipeline.execute.pool import Lost, Pool
from pipeline.execute.task import BatchTask, Update, do_batch

# Dask draws from the global generator, as for each heartbeat. That would change a seeded run of users' code.
for _module in ("dask.sizeof", "distributed.comm.core", "distributed.utils_comm"):
    vars(importlib.import_module(_module))["random"] = random.Random()
vars(importlib.import_module("distributed.protocol.compression"))["randint"] = random.Random().randint

host = Host()


def _task(batch: BatchTask) -> Update:
    worker = get_worker()
    key = worker.get_current_task()

    def send(update: Update) -> None:
        worker.log_event(topic(batch.sweep.id), pickle.dumps(update))

    def is_cancelled() -> bool:
        task = worker.state.tasks.get(key)
        return not task or task.state == "cancelled" or worker.status in (Status.closing, Status.closed)

    return do_batch(batch, host, send, is_cancelled)


def topic(sweep_id: str) -> str:
    """The name of the Dask events by which a task sends updates before it ends."""
    return f"rsh-{sweep_id}"


def release_host(sweep_id: str) -> None:
    host.release(sweep_id)


def pickled_call(function: Callable[..., Any], *arguments: Any) -> bytes:
    """`pickle.loads` of this makes the call. The scheduler sees only bytes, and needs none of our code."""

    class Call:
        def __reduce__(self) -> tuple[Any, ...]:
            return function, arguments

    return pickle.dumps(Call())


class DaskPool(Pool):
    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client
        self.sweep_id: str | None = None
        self._futures: dict[int, Future] = {}

    def submit(self, batches: list[BatchTask]) -> None:
        if self.client.status != "running":
            raise scheduler_lost()
        if not self.sweep_id:
            self.sweep_id = batches[0].sweep.id
            self.client.subscribe_topic(topic(self.sweep_id), self._receive_event)
        cells = [batch.pieces[0].cell for batch in batches]
        futures = self.client.map(
            pickle.loads,
            [pickled_call(_task, batch) for batch in batches],
            key=[
                (f"{cell.algorithm} on {cell.problem}", self.sweep_id, batch.number)
                for cell, batch in zip(cells, batches, strict=True)
            ],
            pure=False,
            priority=-1,  # On a shared cluster, the tasks of others need not wait behind our window.
            fifo_timeout="0ms",
        )
        for batch, future in zip(batches, futures, strict=True):
            self._futures[batch.number] = future
            self.client.loop.add_callback(self._fetch, batch.number, future)  # type: ignore[union-attr]

    def release(self, batch: int) -> None:
        if future := self._futures.pop(batch, None):
            future.release()

    def _receive_event(self, event: tuple[float, bytes]) -> None:
        self.inbox.put(pickle.loads(event[1]))

    async def _fetch(self, batch: int, future: Future) -> None:
        try:
            self.inbox.put(await future)
        except KilledWorker as error:
            self.inbox.put(Lost(batch, await self._cause_of_death(error.last_worker.address)))
        except (CancelledError, OSError):
            if batch in self._futures:  # Otherwise we cancelled it, and its last update may yet come.
                self.inbox.put(Lost(batch, Cause.CANCELLED))
        except Exception as error:
            self.inbox.put(
                Aborted(f"The worker at {await self._worker_of(future)} cannot take part: {error}")
            )

    async def _cause_of_death(self, worker: str) -> Cause:
        await asyncio.sleep(0.05)  # The nanny's event may reach the scheduler after the worker has died.
        with suppress(OSError):
            events = await self.client.get_events("worker-restart-memory")
            if any(event["worker"] == worker for _, event in events):
                return Cause.MEMORY
        return Cause.CRASH

    async def _worker_of(self, future: Future) -> str:
        key = future.key
        with suppress(Exception):
            return await self.client.run_on_scheduler(
                lambda dask_scheduler: min(dask_scheduler.tasks[key].erred_on)
            )
        return "an unknown address"


def close_client(client: Client) -> None:
    """`close` raises what a client has met while reconnecting, which would hide why the sweep ended."""
    with suppress(OSError, ValueError):
        client.close()


def scheduler_lost() -> Aborted:
    return Aborted("The connection to the Dask scheduler was lost.")


@contextmanager
def quiet() -> Iterator[None]:
    """Dask logs each worker that comes and goes, and calls some of that an error."""
    names = ["distributed", "distributed.client", "distributed.scheduler", "distributed.core"]
    loggers = [logging.getLogger(name) for name in (*names, "tornado.application", "tornado.general")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
