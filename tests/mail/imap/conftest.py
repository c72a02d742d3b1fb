import json

import pytest

from deciban.cli import main
from support import dovecot
from support.dovecot import PASSWORD, Dovecot

_BARE = "IMAP4rev1 SASL-IR LITERAL+ SPECIAL-USE"


def _server(more=""):
    if dovecot.MISSING:
        pytest.skip(dovecot.WHY)
    with Dovecot(more) as started:
        yield started


@pytest.fixture(scope="session")
def server():
    yield from _server()


@pytest.fixture(scope="session")
def server_without_move():
    yield from _server(f"imap_capability = {_BARE} UIDPLUS")


@pytest.fixture(scope="session")
def server_without_uidplus():
    yield from _server(f"imap_capability = {_BARE}")


class Sorter:
    """`deciban mail imap` on one account, run in this process."""

    def __init__(self, owner, state, capsys):
        self.owner, self.state, self._capsys = owner, state, capsys
        server = owner.server
        self.options = [
            *("--host=127.0.0.1", f"--port={server.port}", f"--ca-file={server.certificate}"),
            *(f"--login={owner.login}", f"--state={state}", "--json"),
        ]

    def run(self, command, *more, code=0):
        ended = main(["mail", "imap", command, *self.options, *map(str, more)])
        self.out, self.errors = self._capsys.readouterr()
        assert ended == code, self.errors
        return [json.loads(line) for line in self.out.splitlines()]

    def look(self, *more, code=0):
        return self.run("watch", "--once", *more, code=code)

    def events(self, *more):
        return [(event["event"], event.get("label")) for event in self.look(*more)]


@pytest.fixture
def sorter_on(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("DECIBAN_IMAP_PASSWORD", PASSWORD)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    return lambda server: Sorter(server.new_owner(), tmp_path / "state", capsys)


@pytest.fixture
def sorter(sorter_on, server):
    return sorter_on(server)


@pytest.fixture
def owner(sorter):
    return sorter.owner
