"""The features by name: sources, the blocks of numbers that each gives, and sets of sources."""

from collections.abc import Iterable

from deciban.errors import DecibanError

# Raise this when a change to reading or to a source alters its numbers.
VERSION = 1

SOURCES = {
    "dinov2": {"summary": 384, "object": 384, "parts": 384, "scene": 384, "peaks": 768},
    "mobilenet": {"summary": 1280, "object": 960, "parts": 160},
    "designed": {"palette": 776, "colour": 776, "shape": 441, "texture": 60},
}
SETS = {"accurate": "dinov2+mobilenet+designed", "fast": "mobilenet+designed"}
DEFAULT = "accurate"


def sources_of(features: str) -> list[str]:
    """The sources in a name such as "fast", "dinov2" or "dinov2+designed"."""
    named = SETS.get(features, features).split("+")
    if not set(named) <= SOURCES.keys():
        raise DecibanError(
            f"There are no features called {features!r}. Choose from "
            f"{', '.join([*SETS, *SOURCES])}, or join the last three with +."
        )
    return [source for source in SOURCES if source in named]


def blocks_of(sources: Iterable[str]) -> dict[str, slice]:
    """Each block's columns in a row that holds these sources, as in "dinov2.object"."""
    blocks, start = {}, 0
    for source in sources:
        for block, width in SOURCES[source].items():
            blocks[f"{source}.{block}"] = slice(start, start + width)
            start += width
    return blocks


def width_of(sources: Iterable[str]) -> int:
    return sum(sum(SOURCES[source].values()) for source in sources)
