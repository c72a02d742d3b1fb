"""DKIM (RFC 6376), verified by dkimpy with keys from our resolver."""

import asyncio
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
# dkimpy takes quadratic time on runs of spaces, and any time at all on a huge key.
_VERIFY_SECONDS = 1.0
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
        self._parsed: dkim.DKIM | None = None
        self._has_given_up = len(raw) > MAX_BYTES

    async def verify(self, signatures: list[Signature]) -> None:
        await asyncio.gather(*map(self._verify, signatures))

    async def _verify(self, signature: Signature) -> None:
        name = f"{signature.selector}._domainkey.{signature.domain}"
        records = await self._resolver.lookup(name, "TXT")
        if records is None or self._has_given_up:
            return
        key = next((text for text in records if "p=" in text), "")
        try:
            holds = 0 < len(key) <= _MAX_KEY_CHARACTERS and within(
                _VERIFY_SECONDS, self._holds, signature, key.encode()
            )
        except TimeoutError:
            self._has_given_up = True
        else:
            if not (holds and signature.is_weak):
                self.outcomes[signature] = holds

    def _holds(self, signature: Signature, key: bytes) -> bool:
        try:
            self._parsed = self._parsed or dkim.DKIM(self._raw)
            holds = self._parsed.verify(signature.place, dnsfunc=lambda *_, **__: key)
            # Two parsers read the header. Credit only what both took for the same signature.
            return bool(holds) and domain_in(self._parsed.domain.decode()) == signature.domain
        except Exception:  # damaged mail raises many kinds beside DKIMException
            return False
