"""SPF (RFC 7208), evaluated by spftrace through our resolver."""

import spftrace

from .alignment import domain_in
from .resolver import Resolver


class _Transport(spftrace.BaseResolver):
    """Without one, spftrace would ask a public resolver."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    async def _lookup(self, name: str, rtype: str) -> tuple[str, list[str]]:
        records = await self._resolver.lookup(name, rtype)
        return ("SERVFAIL", []) if records is None else ("NOERROR", records)


async def check_spf(resolver: Resolver, address: str, mail_from: str, helo: str) -> str:
    """The result, in RFC 8601's words. A bounce is judged by its HELO name."""
    sender = f"{mail_from.rpartition('@')[0]}@{domain_in(mail_from or helo)}"
    result = await spftrace.Evaluator(_Transport(resolver)).evaluate(address, sender, helo)
    return result.verdict
