"""Hold the evidence of any number of messages on disk, each message once."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from deciban.errors import DecibanError
from deciban.mail.store.ledger import MessageRow


class Labelled(NamedTuple):
    key: bytes
    spam: bool
    time: int | None
    evidence: bytes  # packed


class Spool:
    """Filled before the state is locked, since reading mail takes longest."""

    def __init__(self, messages: Iterable[Labelled]) -> None:
        self.repeats = self.conflicts = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._entries: dict[bytes, tuple[bool, int | None, int]] = {}
        for key, spam, time, evidence in messages:
            if earlier := self._entries.get(key):
                self.repeats += 1
                self.conflicts += earlier[0] != spam
                # Filed both ways, it is taken as good: that is the cheaper mistake.
                self._entries[key] = (earlier[0] and spam, *earlier[1:])
                continue
            self._entries[key] = (spam, time, len(evidence))
            try:
                self._file.write(evidence)
            except OSError as error:
                raise DecibanError(
                    f"Cannot write in {tempfile.gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a folder with room for 10 KB a message."
                ) from error

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, key: bytes) -> bool:
        return key in self._entries

    def drain(self, after_position: int) -> Iterator[tuple[MessageRow, bytes]]:
        with self._file:
            self._file.seek(0)
            entries = enumerate(self._entries.items(), start=after_position + 1)
            for position, (key, (spam, time, size)) in entries:
                yield MessageRow(key, spam, time, position), self._file.read(size)
