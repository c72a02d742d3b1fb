"""Things about a message that several named tests need, worked out once."""

from email.utils import mktime_tz, parsedate_tz

from deciban.mail.delivery import Delivery
from deciban.mail.message import Address, Message, addresses

from .domains import registered_domain
from .known_domains import KnownDomains

_NOBODY = Address("", "")
MAX_LINKS = 200


class Facts:
    __slots__ = (
        "arrived",
        "delivery",
        "known",
        "link_hosts",
        "message",
        "sender",
        "sender_domain",
        "sent",
        "subject",
    )

    def __init__(self, message: Message, known: KnownDomains, delivery: Delivery) -> None:
        self.message = message
        self.known = known
        self.delivery = delivery
        self.subject = message.header("subject")[:300]
        self.sender = first_address(message.header("from"))
        self.sender_domain = domain_of(self.sender)
        self.link_hosts = {link.host for link in message.links[:MAX_LINKS] if link.host}
        self.sent = _timestamp(message.header("date"))
        self.arrived = _timestamp(message.header("received").rpartition(";")[2])


def first_address(field: str) -> Address:
    found = addresses(field[:1000]) if field else None
    return found[0] if found else _NOBODY


def domain_of(address: Address) -> str:
    _, at, host = address.email.rpartition("@")
    return registered_domain(host) if at and host else ""


def _timestamp(date: str) -> int | None:
    try:
        parts = parsedate_tz(date[:100])
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError, IndexError):
        return None
