"""The users' rows, read and written inside one transaction."""

from collections.abc import Sequence
from typing import NamedTuple

from .ledger import Ledger

_NAMES_A_QUERY = 200


class UserHead(NamedTuple):
    last_change: int  # goes up with every change to any user
    # A deleted user leaves no row to notice, so readers then list all the users again.
    last_deletion: int


class UserRow(NamedTuple):
    name: str
    change: int  # the change that last wrote this row
    preferences: str  # JSON
    corrections: bytes  # records of `personal.sketch.CORRECTION`, oldest first


class UserLedger:
    def __init__(self, ledger: Ledger) -> None:
        self._run = ledger.connection.execute

    def head(self) -> UserHead:
        return UserHead(*self._run("SELECT last_change, last_deletion FROM user_head").fetchone())

    def count(self) -> int:
        return self._run("SELECT count(*) FROM users").fetchone()[0]

    def changed_after(self, change: int) -> dict[str, int]:
        """Each such user's last change, oldest first."""
        query = "SELECT name, change FROM users WHERE change > ? ORDER BY change"
        return dict(self._run(query, (change,)).fetchall())

    def rows(self, names: Sequence[str]) -> list[UserRow]:
        """Of those that exist, in no order."""
        rows: list[UserRow] = []
        for start in range(0, len(names), _NAMES_A_QUERY):
            some = tuple(names[start : start + _NAMES_A_QUERY])
            places = ", ".join("?" * len(some))
            query = f"SELECT * FROM users WHERE name IN ({places})"
            rows += [UserRow(*row) for row in self._run(query, some).fetchall()]
        return rows

    def put(self, name: str, preferences: str, corrections: bytes) -> UserRow:
        self._run("UPDATE user_head SET last_change = last_change + 1")
        row = UserRow(name, self.head().last_change, preferences, corrections)
        self._run("DELETE FROM users WHERE name = ?", (name,))
        self._run("INSERT INTO users VALUES (?, ?, ?, ?)", tuple(row))
        return row

    def drop(self, name: str) -> None:
        self._run("DELETE FROM users WHERE name = ?", (name,))
        self._run(
            "UPDATE user_head SET last_change = last_change + 1, last_deletion = last_change + 1"
        )
