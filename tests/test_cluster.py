import os
import signal
import time

import pytest

from deciban import cluster as module
from deciban.cluster import Cluster
from deciban.errors import DecibanError
from deciban.parallel import map_batches
from support.dask_cluster import running_cluster
from support.running_server import free_port


def test_results_keep_their_order_and_the_work_is_sent_once(dask):
    calls = []

    def work(batch):
        calls.append(batch)  # in a worker's own copy
        time.sleep(0.05)
        return [(2 * number, os.getpid(), len(calls)) for number in batch]

    with Cluster(dask.address) as cluster:
        found = list(map_batches(work, ([number] for number in range(100)), cluster))
    assert [double for double, _, _ in found] == list(range(0, 200, 2))
    assert {pid for _, pid, _ in found} == {worker.pid for worker in dask.workers}
    first_calls = {(pid, count) for _, pid, count in found if count == 1}
    assert len(first_calls) == 2 and len({found[1:] for found in found}) == 16


def test_input_is_read_only_as_results_are_taken(dask):
    inputs = iter(range(1000))
    with Cluster(dask.address) as cluster:
        results = cluster.map(abs, inputs)
        assert next(results) == 0
        results.close()
    assert next(inputs) < 10


def test_a_workers_error_names_the_worker(dask):
    with Cluster(dask.address) as cluster, pytest.raises(DecibanError, match=r"worker tcp.*absent"):
        list(cluster.map(open, ["absent"]))


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}"])
def test_an_unreachable_scheduler_is_named(form, monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.3)
    address = form.format(free_port())
    with pytest.raises(DecibanError, match=f"Cannot reach a Dask scheduler at {address}"):
        list(Cluster(address).map(abs, [1]))


def test_lost_workers_cost_only_time_and_a_lost_scheduler_is_reported(monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 2)

    def slow(number):
        time.sleep(0.02)
        return -number

    with running_cluster(workers=1) as dask, Cluster(dask.address) as cluster:
        results = cluster.map(slow, range(12))
        found = [next(results)]
        dask.workers[0].send_signal(signal.SIGKILL)
        with monkeypatch.context() as patch, pytest.raises(DecibanError, match="no workers"):
            patch.setattr(module, "NO_WORKER_SECONDS", 0.5)
            cluster.result(cluster.start(slow, 1))
        dask.add_workers(1)
        assert found + list(results) == [-number for number in range(12)]
        results = cluster.map(slow, range(100))
        next(results)
        dask.scheduler.kill()
        with pytest.raises(DecibanError, match="was lost"):
            list(results)
