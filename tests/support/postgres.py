"""A real PostgreSQL server on loopback, for the length of a `with` block."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

PASSWORD = "open-sesame"
_MEMORY = "/dev/shm"


def _programs():
    on_path = shutil.which("initdb")
    # Debian keeps the server's programs off the path.
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("PostgreSQL is not installed (Debian's package `postgresql`)")
    return found[-1].resolve().parent


class Postgres:
    """The user `test` needs no password. Those that `new_database` makes need `PASSWORD`."""

    def __init__(self, folder, durable):
        self._programs, self._folder, self._durable = _programs(), Path(folder), durable
        self._numbers = count()
        # PostgreSQL refuses to run as root, and `nobody` cannot enter pytest's own folders.
        self._as = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(folder, "nobody")
        create = [self._programs / "initdb", "data", "--username=test", "--no-sync"]
        create += ["--auth=trust", "--encoding=UTF8", "--locale=C"]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **self._as)
        (self._folder / "data" / "pg_hba.conf").write_text(
            "host all test 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://test@127.0.0.1:{self.port}/postgres"

    def start(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port)]
        start = [self._programs / "postgres", "-D", "data", *address, "-k", ""]
        start += [] if self._durable else ["-F"]
        log = self._folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                start, cwd=self._folder, stdout=output, stderr=output, **self._as
            )
        deadline = time.monotonic() + 60
        is_ready = [self._programs / "pg_isready", "-q", "-U", "test", *address]
        while subprocess.run(is_ready).returncode:
            assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def stop(self):
        """Without a clean shutdown: the next start recovers as from a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    @contextmanager
    def away(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def new_database(self):
        """The URL of a user who owns an empty schema, which is quicker made than a database."""
        import psycopg

        name = f"site{next(self._numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE USER {name} PASSWORD '{PASSWORD}'")
            connection.execute(f"CREATE SCHEMA AUTHORIZATION {name}")
        return f"postgresql://{name}:{PASSWORD}@127.0.0.1:{self.port}/postgres"


@contextmanager
def postgres_server(*, durable=False):
    """It skips the test if there is no server to run. Only a `durable` one calls fsync."""
    # Deleting a server's thousands of files from a disk can take longer than the tests.
    in_memory = not durable and os.path.isdir(_MEMORY) and shutil.disk_usage(_MEMORY).free > 2e9
    parent = _MEMORY if in_memory else None
    with tempfile.TemporaryDirectory(prefix="deciban-postgres-", dir=parent) as folder:
        server = Postgres(folder, durable)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@contextmanager
def running_postgres():
    """Yield the URL of an empty database."""
    with postgres_server() as server:
        yield server.url
