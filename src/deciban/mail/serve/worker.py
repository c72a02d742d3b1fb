"""One worker: an event loop that runs every door."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Sequence
from functools import partial

import uvloop

from . import http, milter, spamd
from .connection import Connection, Connections
from .listeners import BACKLOG, Listener
from .log import cause, flush, log
from .milter import IDLE_SECONDS
from .service import Service
from .settings import Settings

STOP_SECONDS = 30.0
_DOORS = {"spamd": spamd.DOOR, "milter": milter.DOOR, "http": http.DOOR}
_TICK_SECONDS = 0.25
_REFRESH_SECONDS = 0.25
# A client that has only just connected gets this long to begin its request.
_IDLE_GRACE_SECONDS = 0.5


def run_worker(
    listeners: Sequence[Listener], settings: Settings, service: Service, supervisor: int
) -> None:
    """Serve until told to end.

    After SIGTERM, requests in hand are finished. After SIGUSR1 other workers have taken over, so
    there is time to let each client end its connection itself.
    """
    has_refreshed = threading.Event()
    threading.Thread(target=_keep_fresh, args=(service, has_refreshed), daemon=True).start()
    has_refreshed.wait(1.0)  # the supervisor's model is as old as the last reload
    uvloop.run(_serve(listeners, Connections(settings, service), supervisor))


async def _serve(listeners: Sequence[Listener], pool: Connections, supervisor: int) -> None:
    loop, metrics = asyncio.get_running_loop(), pool.service.metrics
    servers = [
        # Also for Unix sockets: `create_unix_server` would remove the shared file on closing.
        await loop.create_server(
            partial(Connection, pool, listener, _DOORS[listener.door]),
            sock=listener.socket,
            backlog=BACKLOG,
        )
        for listener in listeners
    ]
    end_idle_at = end_all_at = float("inf")

    def close(idle_seconds: float) -> None:
        nonlocal end_idle_at, end_all_at
        end_idle_at = min(end_idle_at, time.monotonic() + idle_seconds)
        end_all_at = end_idle_at + STOP_SECONDS
        pool.is_closing = True
        metrics.set("workers", 0)
        for server in servers:
            server.close()

    loop.add_signal_handler(signal.SIGTERM, close, _IDLE_GRACE_SECONDS)
    loop.add_signal_handler(signal.SIGUSR1, close, IDLE_SECONDS)
    loop.set_exception_handler(
        lambda _, context: log("fault", cause=cause(context.get("exception") or Exception()))
    )
    metrics.set("workers", 1)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    while (pool.open or not pool.is_closing) and time.monotonic() < end_all_at:
        if os.getppid() != supervisor:
            close(_IDLE_GRACE_SECONDS)
        await asyncio.sleep(_TICK_SECONDS)
        metrics.beat()
        metrics.set("connections", len(pool.open))
        pool.sweep(end_idle=time.monotonic() > end_idle_at)
        flush()


def _keep_fresh(service: Service, has_refreshed: threading.Event) -> None:
    """Scoring goes on with the model that it has, however long the state is away."""
    last_problem = None
    while True:
        problem = None
        try:
            service.filters.refresh()
        except Exception as error:
            problem = cause(error)
        if problem != last_problem:
            log("state-unreadable" if problem else "state-readable", cause=problem)
            service.metrics.set("stale_workers", problem is not None)
        last_problem = problem
        has_refreshed.set()
        time.sleep(_REFRESH_SECONDS)
