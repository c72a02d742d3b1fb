"""Transactions on the state, whether it is in a folder or on a PostgreSQL server."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from deciban.errors import DecibanError

from .engine import Connection, Engine
from .ledger import Ledger
from .schema import FIRST_ROWS, FORMAT_VERSION, TABLES
from .sqlite import Scratch, Sqlite

FILE_NAME = "state.db"
# A writer waits this long for another, which may be training on a large archive.
WRITE_WAIT_SECONDS = 900.0

_URL_STARTS = ("postgresql://", "postgres://")
# A mistyped URL must not become a folder with a password in its name.
_MEANT_AS_URL = re.compile(r"://|^\s*postgres(ql)?:|\bpassword\s*=", re.IGNORECASE)


class Database:
    """Safe to share between threads and across forks, and cheap to read several times a second."""

    def __init__(self, state: str | os.PathLike[str] | Engine) -> None:
        """`state` is a folder or a `postgresql://` URL."""
        self.engine = _engine(os.fspath(state)) if isinstance(state, str | os.PathLike) else state
        self.location = self.engine.location
        self.name = f"The state in {self.location}"
        self.write_wait_seconds = WRITE_WAIT_SECONDS

    def __reduce__(self) -> NoReturn:
        raise TypeError("a database, and so its password, is never sent to another process")

    @contextmanager
    def reading(self) -> Iterator[Ledger | None]:
        """A view that others' writes do not change, or None if nothing was ever stored."""
        with self.engine.reading() as connection:
            yield Ledger(connection) if connection and self._has_tables(connection) else None

    @contextmanager
    def writing(self) -> Iterator[Ledger]:
        """One writer at a time. All of the block is on disk when it ends, or none of it."""
        with self.engine.writing(self.write_wait_seconds) as connection:
            if not self._has_tables(connection):
                for statement in TABLES + FIRST_ROWS:
                    connection.execute(statement)
            yield Ledger(connection)

    def scratch_copy(self) -> "Database":
        """A private copy that vanishes with the process."""
        from .copying import copy_tables

        copy = Database(Scratch())
        with self.reading() as ledger:
            if ledger:
                with copy.writing() as target:
                    copy_tables(self.engine, ledger, target)
        return copy

    def _has_tables(self, connection: Connection) -> bool:
        if not self.engine.holds_state(connection):
            return False
        (version,) = connection.execute("SELECT max(version) FROM format").fetchone()
        if version != FORMAT_VERSION:
            raise DecibanError(
                f"{self.name} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade Deciban."
            )
        return True


def _engine(state: str) -> Engine:
    if state.startswith(_URL_STARTS):
        try:
            from .postgres import Postgres
        except ImportError as error:
            raise DecibanError(
                "A state in PostgreSQL needs Deciban's extra `postgres`: "
                "pip install '.[postgres]' in a clone."
            ) from error
        return Postgres(state)
    if _MEANT_AS_URL.search(state):
        raise DecibanError("The state must be a folder, or a URL that starts with postgresql://.")
    folder = Path(state).expanduser().absolute()
    return Sqlite(folder / FILE_NAME, str(folder))
