"""DKIM (RFC 6376), verified by dkimpy with keys from our resolver."""

import asyncio
import re
import time
from contextlib import suppress
from typing import NamedTuple

import dkim
from dkim.util import InvalidTagValueList, parse_tag_value

from deciban.mail.message import Message

from .alignment import aligns, domain_in
from .resolver import Resolver
from .time_limit import within

MAX_SIGNATURES = 5
MAX_BYTES = 32 << 20
_VERIFY_SECONDS = 2.0  # for all of a message's signatures
# dkimpy's patterns take quadratic time on a run of spaces, and no alarm stops them. Nor does one
# stop its arithmetic on a huge key.
_MAX_FIELD_BYTES = 4096
_SPACES = re.compile(rb"[ \t]{2,}")
_MAX_KEY_CHARACTERS = 2048  # a key of 8,192 bits has 1,500


class Signature(NamedTuple):
    place: int  # among the message's signatures, from the top
    domain: str
    selector: str
    # SHA-1 is broken (RFC 8301), and `l=` lets anyone append text. Valid or not, it proves nothing.
    is_weak: bool


def find_signatures(message: Message, author: str) -> list[Signature]:
    """The few that will be verified, with those that could speak for `author` first."""
    found = []
    for place, field in enumerate(message.headers.get("dkim-signature", [])[:100]):
        with suppress(InvalidTagValueList, KeyError):
            tags = parse_tag_value(field.encode(errors="replace"))
            domain, selector = (tags[name].decode(errors="replace") for name in (b"d", b"s"))
            is_weak = tags.get(b"a") == b"rsa-sha1" or b"l" in tags
            found.append(Signature(place, domain_in(domain), selector, is_weak))
    found.sort(key=lambda signature: not aligns(signature.domain, author))
    return found[:MAX_SIGNATURES]


class Verifier:
    """For one message. `outcomes` holds whether each signature holds, once that is certain."""

    def __init__(self, resolver: Resolver, raw: bytes) -> None:
        self.outcomes: dict[Signature, bool] = {}
        self._resolver, self._raw = resolver, raw
        self._seconds_left = _VERIFY_SECONDS if len(raw) <= MAX_BYTES else 0.0

    async def verify(self, signatures: list[Signature]) -> None:
        await asyncio.gather(*map(self._verify, signatures))

    async def _verify(self, signature: Signature) -> None:
        name = f"{signature.selector}._domainkey.{signature.domain}"
        records = await self._resolver.lookup(name, "TXT")
        if records is None or self._seconds_left <= 0:
            return
        key, started = next((text for text in records if "p=" in text), ""), time.monotonic()
        with suppress(TimeoutError):
            holds = 0 < len(key) <= _MAX_KEY_CHARACTERS and within(
                self._seconds_left, _holds, self._raw, signature, key.encode()
            )
            if not (holds and signature.is_weak):
                self.outcomes[signature] = holds
        self._seconds_left -= time.monotonic() - started


def _holds(raw: bytes, signature: Signature, key: bytes) -> bool:
    try:
        message = dkim.DKIM(raw)
        fields = [value for name, value in message.headers if name.lower() == b"dkim-signature"]
        if len(field := fields[signature.place]) > _MAX_FIELD_BYTES:
            return False
        if parse_tag_value(field).get(b"c", b"").endswith(b"/relaxed"):
            message.body = _SPACES.sub(b" ", message.body)  # as that form would anyway
        holds = message.verify(signature.place, dnsfunc=lambda *_, **__: key)
        # Two parsers read the header. Credit only what both took for the same signature.
        return bool(holds) and domain_in(message.domain.decode()) == signature.domain
    except Exception:  # damaged mail raises many kinds beside DKIMException
        return False
