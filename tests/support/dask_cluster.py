"""A real Dask scheduler and real worker processes on loopback, for the length of a `with` block."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.running_server import wait_for

_DASK = [sys.executable, "-m", "dask"]
_LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
# As in docs/scaling.md: Dask watches itself at a cost of 3% of a core for each process.
_UNWATCHED = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "5s",
}


class DaskCluster:
    """They run in an empty folder, where the caller's relative paths lead nowhere."""

    def __init__(self, folder):
        self.folder, self.workers = Path(folder), []
        self.scheduler = self._start("scheduler", "--port=0", "--scheduler-file=scheduler.json")

    def wait_for_scheduler(self):
        def written():
            try:
                return json.loads((self.folder / "scheduler.json").read_text())["address"]
            except (OSError, ValueError):
                return None

        self.address = wait_for(written, 90)

    def add_workers(self, count):
        options = [self.address, "--nthreads=1", "--no-nanny", "--memory-limit=2GB"]
        expected = self._joined() + count
        self.workers += [self._start("worker", *options) for _ in range(count)]
        wait_for(lambda: self._joined() >= expected, 90)

    def _joined(self):
        return (self.folder / "log").read_text().count("Registered to:")

    def _start(self, *arguments):
        environment = os.environ | _UNWATCHED | {"OMP_NUM_THREADS": "1", "TMPDIR": str(self.folder)}
        with (self.folder / "log").open("ab") as log:
            command = [*_DASK, *arguments, *_LOOPBACK]
            return subprocess.Popen(command, cwd=self.folder, env=environment, stderr=log)


@contextmanager
def running_cluster(workers=2):
    with tempfile.TemporaryDirectory(prefix="deciban-dask-") as folder:
        cluster = DaskCluster(folder)
        try:
            cluster.wait_for_scheduler()
            cluster.add_workers(workers)
            yield cluster
        finally:
            for process in *cluster.workers, cluster.scheduler:
                process.kill()
                process.wait()
