"""Which outside machine handed a message to the site, where the door was not told."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from deciban.mail.delivery import Delivery
from deciban.mail.message import Message

Network = IPv4Network | IPv6Network

PRIVATE_NETWORKS = tuple(
    map(
        ip_network,
        "127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 169.254.0.0/16 100.64.0.0/10"
        " ::1/128 fc00::/7 fe80::/10".split(),
    )
)

_FROM = re.compile(r"(?i)from\s+(\S+)(.*?)\sby\s(.*)", re.DOTALL)
_STATED_HELO = re.compile(r"(?i)(?:\bhelo=|\([HE]{2}LO )([^\s)]*)")
_ADDRESS = re.compile(r"(?i)[\[(](?:IPv6:)?([\da-f]*[.:][\da-f.:]+)[\])]")
_LOCAL = re.compile(r"(?i)\bwith\s+(?:local|LMTP)")
_LOGGED_IN = re.compile(r"(?i)\bwith\s+(?:E|UTF8)SMTPS?A\b")
_ENVELOPE = re.compile(r"(?i)\(envelope-from\s+<?([^\s<>)]*)")


class Origin(NamedTuple):
    address: str
    helo: str
    mail_from: str | None


def find_origin(delivery: Delivery, message: Message, own: Iterable[Network]) -> Origin | None:
    """None for the site's own mail, and wherever it cannot be told."""
    mail_from = _envelope_sender(message) if delivery.mail_from is None else delivery.mail_from
    if (client := _parsed(delivery.client_address)) and not _is_in(client, own):
        return Origin(str(client), delivery.helo, mail_from)
    # Each field is believed only while everything above it was written by the site.
    for field in message.headers.get("received", [])[:50]:
        if not (hop := _FROM.match(field[:2000])):
            continue
        name, details, rest = hop.groups()
        # The client chooses its HELO name, which may look like an address.
        seen = _ADDRESS.search(_STATED_HELO.sub("", details)) or _ADDRESS.search(name)
        if not (client := _parsed(seen[1]) if seen else None):
            if _LOCAL.search(rest):
                continue
            return None
        if _LOGGED_IN.search(rest.partition(" for ")[0]):
            return None
        if not _is_in(client, own):
            helo, envelope = _STATED_HELO.search(details), _ENVELOPE.search(field[:2000])
            sender = envelope[1] if envelope else mail_from
            return Origin(str(client), helo[1] if helo else name, sender)
    return None


def _envelope_sender(message: Message) -> str | None:
    """From above the first Received field. Lower ones were left by earlier deliveries."""
    for name, values in message.headers.items():
        if name in ("x-envelope-from", "return-path"):
            return values[0].strip("<> ")
        if name == "received":
            break
    return None


def _parsed(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_in(address: IPv4Address | IPv6Address, networks: Iterable[Network]) -> bool:
    return any(address in network for network in networks)
