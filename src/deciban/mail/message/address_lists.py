"""The mailboxes in a decoded From, To, Cc or Reply-To value."""

import re

from .views import Address

_MAILBOX = re.compile(r'\s*("[^"]*"|[^<,]*)\s*<([^<>]*)>|([^\s<>,;:"()]+@[^\s<>,;"()]+)')


def addresses(value: str) -> list[Address]:
    return [
        Address(name.strip('" '), (inside or bare).lower())
        for name, inside, bare in _MAILBOX.findall(value[:4000])
    ]
