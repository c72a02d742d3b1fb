"""What a site's own mail has taught: sums to which each message adds one removable lesson."""

import math
import struct
import zlib
from typing import NamedTuple, Self

import numpy as np

from deciban.linear.reversible import ReversibleLogistic
from deciban.mail.evidence.catalogue import ORIGIN_TESTS
from deciban.mail.evidence.extraction import GRAM_COUNT, TEXT_BITS, Evidence
from deciban.mail.evidence.hashing import WORD_BITS

from . import word_odds

# Short views are scaled as if they had this many n-grams, so that a few letters decide nothing.
_MIN_GRAMS = 50
# Evidence for a class of n messages is half believed with this + 1.5 sqrt(n) of the other.
_HALF_TRUST = 3
_TRUST_FLOOR = 0.5

# A near copy shares most of its smallest text n-grams (MinHash), compared in bands of three.
_BANDS = 8
_BANDS_TO_MATCH = 4
_BIN_STARTS = np.linspace(1, 1 << TEXT_BITS, 3 * _BANDS, endpoint=False).astype(np.uint32)
_BAND_MIX = np.array([1, 1 << TEXT_BITS, 1 << 2 * TEXT_BITS], np.int64)

_LESSON = struct.Struct("<??3d")


class Lesson(NamedTuple):
    """All that is needed, beside its evidence, to add a message or to take it out again."""

    spam: bool
    remembered: bool  # whether near copies get the same verdict
    steps: tuple[float, ...]  # one for each view

    def pack(self) -> bytes:
        return _LESSON.pack(self.spam, self.remembered, *self.steps)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        spam, remembered, *steps = _LESSON.unpack(packed)
        return cls(spam, remembered, tuple(steps))


def gram_value(count: int) -> float:
    """The value of each n-gram in a view that has `count` of them: the view has length 1."""
    return 1 / math.sqrt(max(count, _MIN_GRAMS))


class Learned:
    def __init__(self, arrays: dict[str, np.ndarray] | None = None) -> None:
        """Nothing learned, or else what `arrays()` gave."""
        sums = np.zeros((GRAM_COUNT, 2), "<i4")
        self.word_counts = np.zeros((1 << WORD_BITS, 2), "<i4")
        self.ham = self.spam = 0
        self._copies: dict[int, int] = {}
        if arrays:
            for name, table in ("grams", sums), ("words", self.word_counts):
                seen = np.unpackbits(arrays[f"{name}_seen"]).view(np.bool_).nonzero()[0]
                table.view("<i8").ravel()[seen] = arrays[name]
            self.ham, self.spam = arrays["messages"].tolist()
            self._copies = dict(zip(*arrays["copies"].T.tolist(), strict=True))
        self.grams = ReversibleLogistic(sums)

    def __reduce__(self) -> tuple[type, tuple[dict[str, np.ndarray]]]:
        """It travels to a cluster's workers in its compact form."""
        return type(self), (self.arrays(),)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {
            "messages": np.array([self.ham, self.spam], np.int64),
            "copies": np.array(list(self._copies.items()), np.int64).reshape(-1, 2),
        }
        for name, table in ("grams", self.grams.sums), ("words", self.word_counts):
            pairs = table.view("<i8").ravel()
            seen = pairs != 0
            arrays[f"{name}_seen"], arrays[name] = np.packbits(seen), pairs.compress(seen)
        return arrays

    def signals(self, evidence: Evidence) -> list[float]:
        """Log-odds of spam from the text, the headers, the markup and the words."""
        odds = self.word_log_odds(evidence.words)
        margins = self._margins(evidence, evidence.view_ends())
        margins.append(float(np.add.reduce(odds)) * word_odds.tempering(odds))
        return [margin * self.trust(margin) for margin in margins]

    def word_log_odds(self, words: np.ndarray) -> np.ndarray:
        return word_odds.log_odds(self.word_counts.take(words, axis=0), self.ham, self.spam)

    def trust(self, margin: float) -> float:
        """Until ham has been seen, everything resembles the spam; and the other way round."""
        own, contrast = (self.spam, self.ham) if margin > 0 else (self.ham, self.spam)
        half = _HALF_TRUST + 1.5 * math.sqrt(own)
        return (contrast**2 + _TRUST_FLOOR) / (contrast**2 + half**2)

    def recall(self, evidence: Evidence) -> bool | None:
        """The label of a remembered message of the same origin with nearly this text."""
        if not self._copies:
            return None
        votes = [vote > 0 for band in _bands(evidence) if (vote := self._copies.get(band))]
        for label in False, True:
            if votes.count(label) >= _BANDS_TO_MATCH:
                return label
        return None

    def lesson(self, evidence: Evidence, spam: bool, *, remembered: bool) -> Lesson:
        ends = evidence.view_ends()
        steps = [
            self.grams.step(margin, spam, gram_value(end - start))
            for margin, (start, end) in zip(
                self._margins(evidence, ends), _spans(ends), strict=True
            )
        ]
        return Lesson(spam, remembered, tuple(steps))

    def add(self, evidence: Evidence, lesson: Lesson, times: int = 1) -> None:
        """With `times=-1`, leave every number exactly as if the lesson had not been added."""
        grams = evidence.grams.astype(np.intp)
        for step, (start, end) in zip(lesson.steps, _spans(evidence.view_ends()), strict=True):
            self.grams.add(grams[start:end], step, times)
        self.count(evidence, lesson, times)

    def count(self, evidence: Evidence, lesson: Lesson, times: int = 1) -> None:
        """The part of `add` that needs no steps, and so no order."""
        self.word_counts[:, int(lesson.spam)][evidence.words.astype(np.intp)] += times
        self.spam += times * lesson.spam
        self.ham += times * (not lesson.spam)
        if lesson.remembered:
            for band in _bands(evidence):
                vote = self._copies.pop(band, 0) + (times if lesson.spam else -times)
                if vote:
                    self._copies[band] = vote

    def _margins(self, evidence: Evidence, ends: list[int]) -> list[float]:
        weights = self.grams.weights.take(evidence.grams)
        total = np.add.reduce
        return [
            float(total(weights[start:end])) * gram_value(end - start)
            for start, end in _spans(ends)
        ]


def _spans(ends: list[int]) -> list[tuple[int, int]]:
    text, headers, markup = ends
    return [(0, text), (text, headers), (headers, markup)]


def _bands(evidence: Evidence) -> list[int]:
    text = evidence.grams[: evidence.view_ends()[0]]
    smallest = text.take(text.searchsorted(_BIN_STARTS), mode="wrap")
    bands = smallest.reshape(_BANDS, 3) @ _BAND_MIX
    origin = " ".join([name for name in evidence.tests if name in ORIGIN_TESTS])
    sender = zlib.crc32(origin.encode(), evidence.sender) * 0x1F3779B1
    return [(band << 3 | place) ^ sender for place, band in enumerate(bands.tolist())]
