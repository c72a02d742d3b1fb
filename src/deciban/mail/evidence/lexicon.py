"""Find the lures' phrases in a message, at the cost of one table look-up a word."""

from collections import Counter
from functools import cache

import numpy as np

from .hashing import WORD_BITS, extended, word_hashes, word_numbers
from .phrases import PHRASES

_SEPARATOR = b" 9 "  # no phrase holds this word, since its digits are all 0


@cache
def _index() -> tuple[np.ndarray, dict[int, list[tuple[str, bytes]]]]:
    """Each phrase is filed under its only word, or under its last two."""
    entries = [
        (kind, " ".join(phrase.split()).encode())
        for kind, listing in PHRASES.items()
        for phrase in listing.split("|")
    ]
    words = word_hashes(_SEPARATOR + b"".join(phrase + _SEPARATOR for _, phrase in entries))
    gaps = np.flatnonzero(words == words[0])
    last = gaps[1:] - 1
    keys = np.where(np.diff(gaps) == 2, words[last], extended(words[last - 1], words[last]))
    filed: dict[int, list[tuple[str, bytes]]] = {}
    for number, entry in zip(word_numbers(keys).tolist(), entries, strict=True):
        filed.setdefault(number, []).append(entry)
    is_key = np.zeros(1 << WORD_BITS, np.bool_)
    is_key[list(filed)] = True
    return is_key, filed


def count_phrases(text: bytes, words: np.ndarray) -> Counter[str]:
    """How many different phrases of each kind `text`, whose word numbers are `words`, holds."""
    is_key, filed = _index()
    counts: Counter[str] = Counter()
    for number in words.compress(is_key.take(words)).tolist():
        for kind, phrase in filed[number]:
            if phrase in text:
                counts[kind] += 1
    return counts
