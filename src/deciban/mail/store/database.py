"""Transactions on the SQLite file in a state folder."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from deciban.errors import DecibanError

from .ledger import Ledger
from .schema import FIRST_ROWS, FORMAT_VERSION, TABLES

FILE_NAME = "state.db"
# A writer waits this long for another, which may be training on a large archive.
WRITE_WAIT_SECONDS = 900.0
# SQLite's own wait cannot be interrupted by Ctrl-C, so it is taken in short turns.
_TURN_SECONDS = 1.0


class Database:
    """Each transaction has its own connection, so forks and threads share nothing."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path = Path(folder).expanduser().absolute() / FILE_NAME
        self.location = str(self.path.parent)
        self.name = f"The state in {self.location}"
        self.write_wait_seconds = WRITE_WAIT_SECONDS

    @contextmanager
    def reading(self) -> Iterator[Ledger | None]:
        """A view that others' writes do not change, or None if nothing was ever stored."""
        with self._clear_errors():
            if not self._exists():
                yield None
                return
            with self._connect() as connection:
                self._run_when_free(connection, "SELECT count(*) FROM sqlite_master")
                connection.execute("BEGIN")
                yield Ledger(connection) if self._has_tables(connection) else None

    @contextmanager
    def writing(self) -> Iterator[Ledger]:
        """One writer at a time. All of the block is on disk when it ends, or none of it."""
        with self._clear_errors():
            self._create()
            with self._connect() as connection:
                if not self._has_tables(connection):
                    connection.execute("PRAGMA page_size = 16384")
                    self._run_when_free(connection, "PRAGMA journal_mode = WAL")
                self._run_when_free(connection, "BEGIN IMMEDIATE")
                if not self._has_tables(connection):
                    for statement in TABLES + FIRST_ROWS:
                        connection.execute(statement)
                yield Ledger(connection)
                connection.execute("COMMIT")

    def scratch_copy(self) -> "Database":
        """A private copy that vanishes with the process."""
        copy = _Scratch(self)
        with self.reading() as ledger:
            if ledger:
                ledger.connection.backup(copy.connection)
        return copy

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
            draft = self.path.with_name(f".{FILE_NAME}.{os.urandom(4).hex()}")
            draft.touch(mode=0o600)
            try:
                self.path.hardlink_to(draft)
            except FileExistsError:
                pass  # another writer was first
            finally:
                draft.unlink()

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        uri = f"{self.path.as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, _TURN_SECONDS, isolation_level=None, uri=True)) as made:
            self._run_when_free(made, "PRAGMA synchronous = FULL")
            yield made

    def _run_when_free(self, connection: sqlite3.Connection, statement: str) -> None:
        deadline = time.monotonic() + self.write_wait_seconds
        while True:
            try:
                connection.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
                if time.monotonic() > deadline:
                    raise DecibanError(f"{self.name} is busy. Try again later.") from None
                time.sleep(0.01)

    def _has_tables(self, connection: sqlite3.Connection) -> bool:
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        (version,) = connection.execute("SELECT max(version) FROM format").fetchone()
        if version != FORMAT_VERSION:
            raise DecibanError(
                f"{self.name} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade Deciban."
            )
        return True

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except NotADirectoryError:
            raise DecibanError(f"{self.path.parent} is not a folder, as a state must be.") from None
        except (OSError, sqlite3.Error) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                advice = "It is damaged: restore a backup, or train again in a new folder."
            else:
                advice = "Check the folder's owner and free space."
            raise DecibanError(f"{self.name} cannot be used: {error}. {advice}") from error


class _Scratch(Database):
    def __init__(self, original: Database) -> None:
        super().__init__(original.path.parent)
        self.name = "A temporary copy of the state"
        # With no name, SQLite spills to a file that it has already unlinked.
        self.connection = sqlite3.connect("", isolation_level=None)

    def _exists(self) -> bool:
        return True

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            yield self.connection
        finally:
            self.connection.rollback()
