"""Text to numbers: hashed character n-grams and words, in any language.

Stored state holds these numbers, so a change to any constant here is a change of format.
"""

import numpy as np

WORD_BITS = 20

_MIX = 0x9E3779B97F4A7C15
_PAIR_MIX = np.uint64(0xD6E8FEB86659FD93)
_PADDING = b" " * 8


def _gram_multiplier(first_byte: int) -> int:
    """Shifting the multiplier left drops the bytes past the end of the n-gram."""
    if 0x80 <= first_byte < 0xC0:
        return 0  # inside a character: all of these fall on feature 0
    # Four ASCII letters say about as much as three Greek ones or two Chinese ones.
    length = 4 if first_byte < 0x80 else 6
    return (_MIX << 8 * (8 - length)) % 2**64


_GRAM_MULTIPLIERS = np.array([_gram_multiplier(byte) for byte in range(256)], np.uint64)
_ASCII_MULTIPLIER = np.uint32(_gram_multiplier(0) >> 32)
_FIRST_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_IN_WORD = bytes(byte >= 0x80 or chr(byte).isalnum() or chr(byte) == "$" for byte in range(256))
# Characters from here up (symbols, Chinese, Japanese, Korean) each count as a word.
_FIRST_STANDALONE_BYTE = 0xE2


def _windows(text: bytes, dtype: str) -> np.ndarray:
    """The bytes that start at each position of `text`, as one number."""
    return np.ndarray(len(text), dtype, text + _PADDING, 0, (1,))


def gram_hashes(text: bytes, bits: int) -> np.ndarray:
    """A number below `2**bits` for the n-gram at each position of UTF-8 `text`."""
    if text.isascii():
        return (_windows(text, "<u4") * _ASCII_MULTIPLIER) >> (32 - bits)
    multipliers = _GRAM_MULTIPLIERS.take(np.frombuffer(text, np.uint8))
    return ((_windows(text, "<u8") * multipliers) >> (64 - bits)).astype(np.uint32)


def word_hashes(text: bytes) -> np.ndarray:
    """A 64-bit number for each word of UTF-8 `text`, from its length and first eight bytes."""
    text = b" " + text + b" "
    in_word = np.frombuffer(text.translate(_IN_WORD), np.bool_)
    changes = in_word[1:] != in_word[:-1]
    if text.isascii():
        edges = changes.nonzero()[0]
        starts, ends = edges[::2], edges[1::2]
    else:
        standalone = np.frombuffer(text, np.uint8, offset=1) >= _FIRST_STANDALONE_BYTE
        changes |= standalone
        changes[3:] |= standalone[:-3]
        edges = changes.nonzero()[0]
        is_word = in_word[1:][edges[:-1]]
        starts, ends = edges[:-1][is_word], edges[1:][is_word]
    lengths = ends - starts
    hashes = _windows(text, "<u8")[1:][starts]
    hashes &= _FIRST_BYTES.take(lengths, mode="clip")
    hashes *= _PAIR_MIX
    hashes += lengths.view(np.uint64)
    hashes ^= hashes >> 32
    hashes *= np.uint64(_MIX)
    return hashes


def extended(phrases: np.ndarray, next_words: np.ndarray) -> np.ndarray:
    """The hash of each phrase with one more word on its end."""
    return phrases * _PAIR_MIX + next_words


def word_numbers(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> (64 - WORD_BITS)).astype(np.uint32)


def distinct(numbers: np.ndarray) -> np.ndarray:
    """Sort `numbers` in place and drop repeats. Several times faster than `np.unique` here."""
    numbers.sort()
    first = np.empty(len(numbers), np.bool_)
    first[:1] = True
    np.not_equal(numbers[1:], numbers[:-1], out=first[1:])
    return numbers.compress(first)
