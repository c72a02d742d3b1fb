"""Copy a whole state: between stores, to a backup file, and back."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from deciban.errors import DecibanError
from deciban.files import replacing
from deciban.progress import with_progress

from . import sums
from .database import Database
from .engine import Engine
from .ledger import Ledger
from .schema import TABLES
from .sqlite import Sqlite
from .users import UserLedger

_SQLITE_MAGIC = b"SQLite format 3\0"
TABLE_NAMES = [found[1] for made in TABLES if (found := re.match(r"CREATE TABLE (\w+)", made))]


def copy_state(source: Database, target: Database, *, replace: bool = False) -> None:
    """The source as it is at one moment, in one transaction. Both may be in use meanwhile."""
    if source.location == target.location:
        raise DecibanError("The state cannot be copied onto itself.")
    with source.reading() as ledger:
        if not ledger:
            raise DecibanError(f"There is nothing to copy: {source.location} holds no state.")
        sums.load_sums(ledger, ledger.head())  # a damaged source must not replace a sound target
        with target.writing() as into:
            if not replace and _has_learned(into):
                raise DecibanError(f"{target.name} is not empty. Add --replace to overwrite it.")
            epoch, user_change = into.head().epoch, UserLedger(into).head().last_change
            copy_tables(source.engine, ledger, into)
            _outdate_readers(into, epoch, user_change)


def back_up(source: Database, path: str | os.PathLike[str]) -> None:
    """Write one SQLite file. It replaces an older backup only once it is whole."""
    path = Path(path)
    if not path.parent.is_dir():
        raise DecibanError(f"There is no folder {path.parent} to write the backup in.")
    if path.exists() and not _is_backup(path):
        raise DecibanError(f"{path} is there already, and is not a backup. Choose another name.")
    with replacing(path) as draft:
        copy_state(source, _backup_file(draft, path))


def restore(path: str | os.PathLike[str], target: Database, *, replace: bool = False) -> None:
    path = Path(path)
    if not path.is_file():
        raise DecibanError(f"There is no backup file {path}.")
    copy_state(_backup_file(path, path), target, replace=replace)


def copy_tables(
    engine: Engine, source: Ledger, target: Ledger, tables: Iterable[str] | None = None
) -> None:
    """All of them, with progress, or quietly only some."""
    for table in tables or TABLE_NAMES:
        columns = target.connection.execute(f"SELECT * FROM {table} LIMIT 0").description
        insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
        target.connection.execute(f"DELETE FROM {table}")
        rows = engine.rows(source.connection, table)
        rows = rows if tables else with_progress(rows, f"Copying {table}", unit="rows")
        target.connection.executemany(insert, rows)


def _backup_file(path: Path, name: Path) -> Database:
    # Without a write-ahead log it is one file, and opens on a read-only disk.
    return Database(Sqlite(path, str(name), journal="DELETE"))


def _is_backup(path: Path) -> bool:
    """Byte 18 of SQLite's header is 2 in a live state, which has a write-ahead log."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(19)
    if not (header.startswith(_SQLITE_MAGIC) and header[18:] == b"\1"):
        return not header
    try:
        with _backup_file(path, path).reading():
            return True
    except DecibanError:
        return False


def _has_learned(ledger: Ledger) -> bool:
    head = ledger.head()
    return head.epoch > 1 or head.last_change > 0 or UserLedger(ledger).count() > 0


def _outdate_readers(ledger: Ledger, epoch: int, user_change: int) -> None:
    """Move the counters past those that were replaced, so that running servers load it all."""
    run = ledger.connection.execute
    run("UPDATE head SET epoch = epoch + ?", (epoch,))
    run("UPDATE users SET change = change + ?", (user_change + 1,))
    run("UPDATE user_head SET last_change = last_change + ?", (user_change + 1,))
    run("UPDATE user_head SET last_deletion = last_change")
