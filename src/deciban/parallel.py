"""Spread work over cores or a cluster, keeping its order and a bounded amount in memory."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from deciban.cluster import Cluster
from deciban.errors import DecibanError

T = TypeVar("T")
R = TypeVar("R")
# A number of processes here, None for one a core, or a cluster.
Jobs = int | Cluster | None

# Starting workers costs more than this many batches save.
_BATCHES_WORTH_SPREADING = 4
# A task on a cluster costs milliseconds in itself, so it carries up to this many batches.
_BATCHES_A_TASK = 8
_work: Callable[[Any], Any]


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def local_jobs(jobs: Jobs) -> int:
    """How many processes to use for the part of the work that stays on this machine."""
    return jobs if isinstance(jobs, int) and jobs else core_count()


def batches(
    items: Iterable[T], count: int, size: Callable[[T], int] | None = None, max_size: int = 0
) -> Iterator[list[T]]:
    """Lists of `count` items, or fewer once their sizes add up to `max_size`."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size(item) if size else 0
        if len(batch) == count or (size and total >= max_size):
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def map_batches(
    work: Callable[[list[T]], list[R]], inputs: Iterable[list[T]], jobs: Jobs
) -> Iterator[R]:
    """The results of `work` on each batch, in order.

    Local workers are forked, so they share memory. Each of a cluster's is sent `work` once.
    """
    if isinstance(jobs, Cluster):
        return chain.from_iterable(jobs.map(work, _joined(inputs)))
    jobs = (jobs or core_count()) if hasattr(os, "fork") else 1
    remaining = iter(inputs)
    first = list(islice(remaining, _BATCHES_WORTH_SPREADING)) if jobs > 1 else []
    run = _in_workers if len(first) == _BATCHES_WORTH_SPREADING else _here
    return chain.from_iterable(run(work, chain(first, remaining), jobs))


def _joined(inputs: Iterable[list[T]]) -> Iterator[list[T]]:
    """Growing from single batches, so that a small job also reaches several workers."""
    remaining, size = iter(inputs), 1
    while joined := list(chain.from_iterable(islice(remaining, size))):
        yield joined
        size = min(size + 1, _BATCHES_A_TASK)


def _here(work: Callable[[T], R], inputs: Iterable[T], jobs: int) -> Iterator[R]:
    return map(work, inputs)


def _in_workers(work: Callable[[T], R], inputs: Iterable[T], jobs: int) -> Iterator[R]:
    from concurrent.futures import Future
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(jobs, get_context("fork"), _start_worker, (work,))
    running: deque[Future[R]] = deque()
    try:
        for batch in inputs:
            running.append(pool.submit(_run, batch))
            if len(running) > 2 * jobs:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenProcessPool:
        raise DecibanError("A worker process was killed. Run again, with fewer --jobs.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], Any]) -> None:
    from threading import Thread

    global _work
    _work = work
    # Ctrl-C reaches the whole process group, and the parent answers for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(batch: Any) -> Any:
    return _work(batch)
