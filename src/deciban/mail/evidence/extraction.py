"""From a parsed message to the numbers that are scored, learned and stored."""

import struct
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from deciban.mail.delivery import Delivery
from deciban.mail.message import Message

from .catalogue import run_tests
from .facts import Facts
from .hashing import WORD_BITS, distinct, extended, gram_hashes, word_hashes, word_numbers
from .known_domains import KnownDomains, shipped_domains
from .views import header_view, markup_view, text_view

TEXT_BITS = 20
_SMALL_VIEW_BITS = 18
# The n-grams of the text, the headers and the markup lie side by side in one range of numbers.
_HEADERS_START = 1 << TEXT_BITS
_MARKUP_START = _HEADERS_START + (1 << _SMALL_VIEW_BITS)
GRAM_COUNT = _MARKUP_START + (1 << _SMALL_VIEW_BITS)
_VIEW_STARTS = np.array([_HEADERS_START, _MARKUP_START], np.uint32)

# Stored form: sorted numbers keep only their low 16 bits, after a count for each high part.
_BLOCK_STARTS = np.arange(0, GRAM_COUNT + (1 << WORD_BITS) + 1, 1 << 16, dtype=np.uint32)
_HEAD = struct.Struct(f"<II{len(_BLOCK_STARTS) - 1}H")


@dataclass(slots=True)
class Evidence:
    """Nothing here is text from the message, and the order of its words is gone."""

    tests: list[str]
    grams: np.ndarray  # sorted, distinct
    words: np.ndarray  # words and pairs of words; sorted, distinct
    sender: int  # a hash of the address
    time: int | None = None  # when it arrived, or else was sent

    def view_ends(self) -> list[int]:
        """Where in `grams` the text, the headers and the markup end."""
        return [*self.grams.searchsorted(_VIEW_STARTS).tolist(), len(self.grams)]

    def pack(self) -> bytes:
        numbers = np.concatenate([self.grams, self.words + GRAM_COUNT])
        starts = numbers.searchsorted(_BLOCK_STARTS)
        head = _HEAD.pack(self.sender, len(self.grams), *(starts[1:] - starts[:-1]).tolist())
        return head + numbers.astype("<u2").tobytes() + " ".join(self.tests).encode()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        sender, gram_count, *counts = _HEAD.unpack_from(packed)
        numbers = _BLOCK_STARTS[:-1].repeat(counts)
        numbers += np.frombuffer(packed, "<u2", len(numbers), _HEAD.size)
        tests = packed[_HEAD.size + 2 * len(numbers) :].decode().split()
        return cls(tests, numbers[:gram_count], numbers[gram_count:] - GRAM_COUNT, sender)


def extract(
    message: Message, known: KnownDomains | None = None, delivery: Delivery | None = None
) -> Evidence:
    text = text_view(message)
    grams = np.concatenate(
        [
            gram_hashes(text, TEXT_BITS),
            gram_hashes(header_view(message), _SMALL_VIEW_BITS) + _HEADERS_START,
            gram_hashes(markup_view(message), _SMALL_VIEW_BITS) + _MARKUP_START,
        ]
    )
    singles = word_hashes(text)
    words = distinct(word_numbers(np.concatenate([singles, extended(singles[:-1], singles[1:])])))
    facts = Facts(message, text, words, known or shipped_domains(), delivery or Delivery())
    return Evidence(
        run_tests(facts),
        distinct(grams),
        words,
        zlib.crc32(facts.sender.email.encode()),
        facts.arrived or facts.sent,
    )
