"""The state in an SQLite file."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from deciban.errors import DecibanError

from .engine import busy

# SQLite's own wait cannot be interrupted by Ctrl-C, so it is taken in short turns.
_TURN_SECONDS = 1.0
# Readers wait only while the log is set up, or recovered after a crash.
_READ_WAIT_SECONDS = 900.0


class Sqlite:
    """Each transaction has its own connection: SQLite's locks do not survive a fork."""

    is_remote, identity = False, ""
    era: object = None

    def __init__(self, path: Path, location: str, *, journal: str = "WAL") -> None:
        self.path, self.location, self._journal = path.absolute(), location, journal

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        with self._clear_errors():
            if not self._exists():
                yield None
                return
            with ExitStack() as opened:
                try:
                    connection = opened.enter_context(self._connect(_READ_WAIT_SECONDS))
                    self._when_free(connection, "SELECT 1 FROM sqlite_master", _READ_WAIT_SECONDS)
                except sqlite3.OperationalError:
                    # On a full or read-only disk the log cannot be set up. If it holds nothing,
                    # the file alone is the whole state, and filtering can go on.
                    log = self.path.with_name(f"{self.path.name}-wal")
                    if log.exists() and log.stat().st_size:
                        raise
                    alone = sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)
                    connection = opened.enter_context(closing(alone))
                connection.execute("BEGIN")
                yield connection

    @contextmanager
    def writing(self, wait_seconds: float) -> Iterator[sqlite3.Connection]:
        with self._clear_errors():
            self._create()
            with self._connect(wait_seconds) as connection:
                if not self.holds_state(connection):
                    connection.execute("PRAGMA page_size = 16384")
                    journal = f"PRAGMA journal_mode = {self._journal}"
                    self._when_free(connection, journal, wait_seconds)
                self._when_free(connection, "BEGIN IMMEDIATE", wait_seconds)
                yield connection
                connection.execute("COMMIT")

    def holds_state(self, connection: sqlite3.Connection) -> bool:
        return bool(connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0])

    def rows(self, connection: sqlite3.Connection, table: str) -> Iterator[Sequence[Any]]:
        # Read errors are this file's, even inside a transaction on another database.
        with self._clear_errors():
            yield from map(tuple, connection.execute(f"SELECT * FROM {table}"))

    def _exists(self) -> bool:
        # Unlike Path.exists, this fails on a folder that is unreadable or is really a file.
        try:
            self.path.stat()
        except FileNotFoundError:
            return False
        return True

    def _create(self) -> None:
        if not self._exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Not by opening it: closing any handle on a file drops the process's locks on it.
            draft = self.path.with_name(f".{self.path.name}.{os.urandom(4).hex()}")
            draft.touch(mode=0o600)
            try:
                self.path.hardlink_to(draft)
            except FileExistsError:
                pass  # another writer was first
            finally:
                draft.unlink()

    @contextmanager
    def _connect(self, wait_seconds: float) -> Iterator[sqlite3.Connection]:
        uri = f"{self.path.as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, _TURN_SECONDS, isolation_level=None, uri=True)) as made:
            self._when_free(made, "PRAGMA synchronous = FULL", wait_seconds)
            yield made

    def _when_free(self, connection: sqlite3.Connection, statement: str, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                connection.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
                if time.monotonic() > deadline:
                    raise busy(self.location) from None
                time.sleep(0.01)

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except NotADirectoryError:
            raise DecibanError(f"{self.path.parent} is not a folder, as a state must be.") from None
        except (OSError, sqlite3.Error) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                advice = "It is damaged: restore a backup into a new folder, or train again there."
            else:
                advice = "Check the folder's owner and free space."
            problem = f"The state in {self.location} cannot be used: {error}."
            raise DecibanError(f"{problem} {advice}") from error


class Scratch(Sqlite):
    """A private database that vanishes with the process."""

    def __init__(self) -> None:
        super().__init__(Path(tempfile.gettempdir(), "scratch"), "a temporary copy")
        # With no name, SQLite spills to a file that it has already unlinked.
        self._connection = sqlite3.connect("", isolation_level=None)

    def _exists(self) -> bool:
        return True

    @contextmanager
    def _connect(self, wait_seconds: float) -> Iterator[sqlite3.Connection]:
        try:
            yield self._connection
        finally:
            self._connection.rollback()
