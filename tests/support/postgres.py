"""A real PostgreSQL server on loopback, for the length of a `with` block."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest


def _programs():
    on_path = shutil.which("initdb")
    # Debian keeps the server's programs off the path.
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("PostgreSQL is not installed (Debian's package `postgresql`)")
    return found[-1].resolve().parent


@contextmanager
def running_postgres():
    """Yield the URL of an empty database. It skips the test if there is no server to run."""
    programs = _programs()
    # PostgreSQL refuses to run as root, and `nobody` cannot enter pytest's own folders.
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="deciban-postgres-") as folder:
        if user:
            shutil.chown(folder, "nobody")
        data = Path(folder, "data")
        create = [programs / "initdb", data, "--username=test", "--auth=trust", "--no-sync"]
        create += ["--encoding=UTF8", "--locale=C"]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **user)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = str(probe.getsockname()[1])
        address = ["-h", "127.0.0.1", "-p", port]
        log = Path(folder, "log")
        with log.open("wb") as output:
            start = [programs / "postgres", "-D", data, *address, "-k", "", "-F"]
            server = subprocess.Popen(start, cwd=folder, stdout=output, stderr=output, **user)
        try:
            deadline = time.monotonic() + 30
            while subprocess.run(
                [programs / "pg_isready", "-q", "-U", "test", *address]
            ).returncode:
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield f"postgresql://test@127.0.0.1:{port}/postgres"
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()
