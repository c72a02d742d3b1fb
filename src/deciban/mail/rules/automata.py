"""Hyperscan databases, which find all the patterns of a view in one pass, and their cache."""

import json
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import hyperscan

from deciban import __version__

from . import cache

_FORMAT = 1
_SELDOM_REFUSED = 2500  # characters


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


def cache_file(identity: bytes) -> Path:
    versions = f"{_FORMAT} {__version__} {vars(hyperscan).get('__version__')} {platform.machine()}"
    return cache.file_for(identity, ".hs", versions)


def load(path: Path) -> Automaton | None:
    """None if the file is absent, damaged, or made for another processor."""
    head, _, data = (cache.read(path) or b"").partition(b"\n")
    try:
        database = None
        if data:
            database = hyperscan.loadb(data, hyperscan.HS_MODE_BLOCK)
            database.scratch = hyperscan.Scratch(database)
        return Automaton(database, *json.loads(head))
    except (ValueError, hyperscan.error):
        return None


def save(automaton: Automaton, path: Path) -> None:
    data = hyperscan.dumpb(automaton.database) if automaton.database else b""
    cache.write(path, json.dumps(automaton[1:]).encode() + b"\n" + data)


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
