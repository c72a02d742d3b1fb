"""The state's rows, read and written inside one transaction."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import NamedTuple

from .engine import Connection

CORRECTIONS = 0  # the batch of messages given to `learn`, which outlive every model


@dataclass
class Head:
    epoch: int  # goes up whenever readers must load everything again
    model: int
    previous_model: int | None
    last_position: int  # of the newest message
    last_change: int  # of the newest journal entry
    snapshot_change: int  # the last one that the snapshot includes
    # Labels changed one by one since all the messages were last learned in order.
    unsettled_ham: int
    unsettled_spam: int


class ModelRow(NamedTuple):
    id: int
    points: str | None  # JSON; None stands for the shipped points
    training: str | None  # JSON: what `train` reported
    settled_position: int  # corrections after this one were added one by one


class MessageRow(NamedTuple):
    key: bytes
    spam: bool
    time: int | None
    position: int


class Ledger:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._run = connection.execute

    def head(self) -> Head:
        return Head(*self._run("SELECT * FROM head").fetchone())

    def put_head(self, head: Head) -> None:
        self._run("DELETE FROM head")
        self._run("INSERT INTO head VALUES (?, ?, ?, ?, ?, ?, ?, ?)", astuple(head))

    def model(self, number: int) -> ModelRow:
        return ModelRow(*self._run("SELECT * FROM models WHERE id = ?", (number,)).fetchone())

    def put_model(self, row: ModelRow) -> None:
        self._run("DELETE FROM models WHERE id = ?", (row.id,))
        self._run("INSERT INTO models VALUES (?, ?, ?, ?)", row)

    def drop_model(self, number: int) -> None:
        self._run("DELETE FROM models WHERE id = ?", (number,))
        self._run("DELETE FROM messages WHERE batch = ?", (number,))

    def messages(self, batch: int) -> list[MessageRow]:
        query = "SELECT key, spam, time, position FROM messages WHERE batch = ? ORDER BY position"
        rows = self._run(query, (batch,))
        return [MessageRow(key, bool(spam), sent, position) for key, spam, sent, position in rows]

    def count_messages(self, batch: int) -> tuple[int, int | None]:
        """How many there are, and when the newest was learned."""
        query = "SELECT count(*), max(learned_at) FROM messages WHERE batch = ?"
        count, newest = self._run(query, (batch,)).fetchone()
        return count, newest

    def evidence(self, batch: int, key: bytes) -> bytes:
        query = "SELECT evidence FROM messages WHERE key = ? AND batch = ?"
        return self._run(query, (key, batch)).fetchone()[0]

    def add_messages(self, batch: int, rows: Iterable[tuple[MessageRow, bytes]]) -> None:
        now = int(time.time())
        self.connection.executemany(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                (row.key, batch, int(row.spam), row.time, row.position, now, evidence)
                for row, evidence in rows
            ),
        )

    def drop_message(self, key: bytes, batch: int | None = None) -> None:
        """From one batch, or from all."""
        if batch is None:
            self._run("DELETE FROM messages WHERE key = ?", (key,))
        else:
            self._run("DELETE FROM messages WHERE key = ? AND batch = ?", (key, batch))

    def lesson(self, key: bytes) -> tuple[int, bytes] | None:
        """The batch whose copy of the message is in the sums, and what it added."""
        return self._run("SELECT batch, lesson FROM lessons WHERE key = ?", (key,)).fetchone()

    def add_lessons(self, rows: Iterable[tuple[bytes, int, bytes]]) -> None:
        self.connection.executemany("INSERT INTO lessons VALUES (?, ?, ?)", rows)

    def drop_lesson(self, key: bytes) -> None:
        self._run("DELETE FROM lessons WHERE key = ?", (key,))

    def drop_lessons(self) -> None:
        self._run("DELETE FROM lessons")

    def changes_after(self, change: int) -> Iterator[tuple[int, bytes, bytes]]:
        """Times (1 or -1), lesson and evidence."""
        query = "SELECT times, lesson, evidence FROM journal WHERE change > ? ORDER BY change"
        return iter(self._run(query, (change,)))

    def has_change(self, change: int) -> bool:
        return bool(self._run("SELECT 1 FROM journal WHERE change = ?", (change,)).fetchone())

    def add_change(self, change: int, times: int, lesson: bytes, evidence: bytes) -> None:
        self._run("INSERT INTO journal VALUES (?, ?, ?, ?)", (change, times, lesson, evidence))

    def drop_changes_through(self, change: int) -> None:
        self._run("DELETE FROM journal WHERE change <= ?", (change,))

    def file(self, name: str) -> bytes | None:
        row = self._run("SELECT content FROM files WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def put_file(self, name: str, content: bytes | None) -> None:
        self._run("DELETE FROM files WHERE name = ?", (name,))
        if content is not None:
            self._run("INSERT INTO files VALUES (?, ?)", (name, content))
