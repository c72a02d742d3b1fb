"""Compressed requests."""

import zlib

from .refusal import Reason, Refusal, too_large

_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


def inflate(data: bytes, limit: int) -> bytes:
    """Unpack one zlib or gzip stream, giving up as soon as it passes `limit` bytes."""
    stream = zlib.decompressobj(_ZLIB_OR_GZIP)
    try:
        raw = stream.decompress(data, limit + 1)
    except zlib.error:
        raise Refusal(Reason.MALFORMED, "the compressed data is damaged") from None
    if len(raw) > limit:
        raise too_large(limit)
    if not stream.eof or stream.unused_data:
        raise Refusal(Reason.MALFORMED, "the compressed data is not one whole stream")
    return raw
