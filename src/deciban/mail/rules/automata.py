"""Hyperscan databases, which find all the patterns of a view in one pass, and their cache."""

import hashlib
import json
import os
import platform
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import hyperscan

from deciban import __version__
from deciban.files import replacing

_FORMAT = 1
_SELDOM_REFUSED = 2500  # characters
_KEPT_SECONDS = 90 * 24 * 3600


class Entry(NamedTuple):
    source: bytes
    is_loose: bool  # whether it is enough to find where it may match
    counts: bool  # whether every match is reported, and not only the first

    @property
    def flags(self) -> int:
        loose = hyperscan.HS_FLAG_PREFILTER * self.is_loose
        return (
            hyperscan.HS_FLAG_ALLOWEMPTY | loose | hyperscan.HS_FLAG_SINGLEMATCH * (not self.counts)
        )


class Automaton(NamedTuple):
    database: Any  # None if Hyperscan took none of the patterns
    loose: list[int]  # were asked for exactly, but may report false matches
    refused: list[int]


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("deciban", appauthor=False) / "rules"


def cache_file(identity: bytes) -> Path:
    versions = f"{_FORMAT} {__version__} {vars(hyperscan).get('__version__')} {platform.machine()}"
    return cache_folder() / f"{hashlib.sha256(versions.encode() + identity).hexdigest()[:32]}.hs"


def drop_unused() -> None:
    with suppress(OSError):
        for path in cache_folder().glob("*.hs"):
            if max(path.stat().st_atime, path.stat().st_mtime) < time.time() - _KEPT_SECONDS:
                path.unlink()


def load(path: Path) -> Automaton | None:
    """None if the file is absent, damaged, or made for another processor."""
    try:
        digest, _, content = path.read_bytes().partition(b"\n")
        if digest.decode() != hashlib.sha256(content).hexdigest():
            return None
        head, _, data = content.partition(b"\n")
        database = None
        if data:
            database = hyperscan.loadb(data, hyperscan.HS_MODE_BLOCK)
            database.scratch = hyperscan.Scratch(database)
        return Automaton(database, *json.loads(head))
    except (OSError, ValueError, hyperscan.error):
        return None


def save(automaton: Automaton, path: Path) -> None:
    """The cache only saves time, so a folder that cannot be written is no error."""
    content = json.dumps(automaton[1:]).encode() + b"\n"
    if automaton.database:
        content += hyperscan.dumpb(automaton.database)
    with suppress(OSError):
        os.makedirs(path.parent, 0o700, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(hashlib.sha256(content).hexdigest().encode() + b"\n" + content)


def build(entries: Sequence[Entry]) -> Automaton:
    """Hyperscan does not say which pattern it refuses, so those in doubt are tried alone."""
    chosen = dict(enumerate(entries))
    loose: list[int] = []
    refused: list[int] = []
    long = [number for number, entry in chosen.items() if len(entry.source) > _SELDOM_REFUSED]
    for doubted in long, sorted(chosen.keys() - long):
        for number in doubted:
            looser = chosen[number]._replace(is_loose=True)
            if _compiled({number: chosen[number]}):
                continue
            if looser != chosen[number] and _compiled({number: looser}):
                chosen[number] = looser
                loose.append(number)
            else:
                del chosen[number]
                refused.append(number)
        if chosen and (database := _compiled(chosen)):
            return Automaton(database, loose, refused)
    return Automaton(None, [], list(range(len(entries))))


def _compiled(entries: dict[int, Entry]) -> Any:
    database = hyperscan.Database(mode=hyperscan.HS_MODE_BLOCK)
    try:
        database.compile(
            expressions=[entry.source.replace(b"\0", b"\\x00") for entry in entries.values()],
            ids=list(entries),
            flags=[entry.flags for entry in entries.values()],
        )
    except hyperscan.error:
        return None
    return database
