"""One message, with each view of it worked out when a rule first asks."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from deciban.mail.delivery import Delivery
from deciban.mail.rules.config import Config, as_bytes

from .addresses import Mailbox, mailboxes, shown_name
from .domains import Domains, is_host_name
from .html import Page
from .lazy import lazy
from .networks import find_ip, reversed_ip
from .parts import MAX_LINE, Part, Tree
from .relays import Relay, Route, Trust, read_received
from .uris import Uri, UriReader

T = TypeVar("T")

MAX_FULL = 1 << 20
_MAX_BODY = 1 << 20  # of all parts together
_MAX_RAWBODY = 4 << 20
_MAX_URIS = 5000
_MAX_RELAYS = 200
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_DOTTED = re.compile(rb"[.@]\w")
_HOST = re.compile(rb"[\w.-]+")
_RELAY_LISTS = ("trusted", "untrusted", "internal", "external")
_MESSAGE_IDS = (b"x-message-id", b"resent-message-id", b"x-original-message-id", b"message-id")
_RECIPIENT_FIELDS = """To Apparently-To Delivered-To Envelope-Recipients Apparently-Resent-To
    X-Envelope-To Envelope-To X-Delivered-To X-Original-To X-Rcpt-To X-Real-To Cc""".split()


def is_pseudo_header(name: str) -> bool:
    """Whether it may have a value though the message has no such field."""
    lower = name.lower()
    made_up = ("envelopefrom", "tocc", "x-senderdomain", "x-authordomain")
    is_all = name.partition("-")[0] == "ALL"
    return is_all or name == "MESSAGEID" or lower in made_up or lower.startswith("x-spam-relays-")


@cache
def _parsed(request: str) -> tuple[str, list[str], bytes | None, bool]:
    """The name, the modifiers, the key of a real field, and whether that is read undecoded."""
    name, *modifiers = request.split(":")
    key = None if is_pseudo_header(name) else as_bytes(name.lower())
    return name, modifiers, key, not {"raw", "addr", "name"}.isdisjoint(modifiers)


class Setup:
    """What reading any message needs of the configuration."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.domains = Domains(config)
        self.trust = Trust(config)
        self.uris = UriReader(config, self.domains)
        self.origin_fields = list(map(as_bytes, config.lists["originating_ip_headers"]))
        self.body_size = int(config.settings.get("body_part_scan_size", 50_000)) or _MAX_BODY
        self.raw_size = int(config.settings.get("rawbody_part_scan_size", 500_000)) or _MAX_RAWBODY
        self._made: dict[Any, Any] = {}

    def once(self, make: Callable[..., T], *arguments: Any) -> T:
        """`make(config, *arguments)`, kept for later messages."""
        key = make, arguments
        if key not in self._made:
            self._made[key] = make(self.config, *arguments)
        return self._made[key]


class Scan:
    def __init__(self, raw: bytes, setup: Setup, delivery: Delivery) -> None:
        self.setup, self.delivery = setup, delivery
        self.tree = Tree(raw)
        self.root = self.tree.root
        self.parts = self.root.walk()
        self.leaves = [part for part in self.parts if part.children is None]
        self.facts: dict[Any, Any] = {}  # what eval functions share
        self.queries: set[tuple[str, str]] = set()
        self._values: dict[str, list[bytes]] = {}
        self._mailboxes: dict[bytes, list[Mailbox]] = {}

    def header(self, request: str) -> bytes:
        """All values of a field as one text."""
        return b"".join(self.values(request))

    def first(self, request: str) -> bytes:
        values = self.values(request)
        return values[0] if values else b""

    def values(self, request: str) -> list[bytes]:
        """`request` is a field's name with modifiers, as in `From:addr`."""
        found = self._values.get(request)
        if found is None:
            name, modifiers, key, is_raw = _parsed(request)
            if key is None:
                found = self._pseudo_field(name, "raw" in modifiers)
            else:
                found = (self.root.raw if is_raw else self.root.decoded).get(key, [])
            if found and modifiers:
                found = self._modified(found, modifiers)
            self._values[request] = found
        return found

    def _pseudo_field(self, name: str, is_raw: bool) -> list[bytes]:
        lower = name.lower()
        if lower == "envelopefrom":
            return [] if self.envelope_from is None else [self.envelope_from]
        if lower in ("tocc", "messageid"):
            fields = self.root.raw if is_raw else self.root.decoded
            keys = (b"to", b"cc") if lower == "tocc" else _MESSAGE_IDS
            return [value for key in keys for value in fields.get(key, ())]
        if lower.endswith("domain"):
            return self.values("From:addr:host" if "author" in lower else "EnvelopeFrom:addr:host")
        kind = lower.rpartition("-")[2]
        if lower == "all":
            header = self.root.header + b"\n" * (len(self.root.header) < len(self.tree.pristine))
            if is_raw and self.tree.is_crlf:
                header = header.replace(b"\n", b"\r\n")
            return [header if is_raw else self.root.all_fields]
        if kind not in _RELAY_LISTS:
            return []
        if lower.startswith("x-"):
            return [b" ".join(map(bytes, getattr(self.route, kind)))]
        return self._fields_added_by(kind)

    def _fields_added_by(self, kind: str) -> list[bytes]:
        ours = self.route.trusted_lines if kind.endswith("trusted") else self.route.internal_lines
        lines = [name + b": " + value for name, value in self.root.fields]
        received = [at for at, line in enumerate(lines) if line[:9].lower() == b"received:"]
        border = received[ours] if ours < len(received) else len(lines)
        return lines[: border + 1] if kind in ("trusted", "internal") else lines[border:]

    def _modified(self, values: list[bytes], modifiers: list[str]) -> list[bytes]:
        if "first" in modifiers or "last" in modifiers:
            values = values[:1] if "first" in modifiers else values[-1:]
        if "addr" in modifiers or "name" in modifiers:
            boxes = []
            for value in values:
                if value not in self._mailboxes:
                    self._mailboxes[value] = mailboxes(value)
                boxes += self._mailboxes[value]
            if "addr" in modifiers:
                values = [address for _, address in boxes if address is not None]
            else:
                names = [name for name, _ in boxes if name is not None]
                values = names if "raw" in modifiers else list(map(shown_name, names))
        if "host" in modifiers or "domain" in modifiers:
            hosts = [self._host(value, "addr" in modifiers) for value in values]
            trim = self.setup.domains.trimmed if "domain" in modifiers else bytes
            return [trim(host) for host in hosts if host]
        if "ip" in modifiers or "revip" in modifiers:
            ips = [found[0] for found in map(find_ip, values) if found]
            return list(map(reversed_ip, ips)) if "revip" in modifiers else ips
        return values

    def _host(self, value: bytes, is_address: bool) -> bytes:
        after = value.rpartition(b"@")[2]
        if is_address:
            return after
        names = _HOST.findall(after)[:1] * (b"@" in value) + _HOST.findall(value)
        is_valid = self.setup.domains.has_valid_ending
        return next((name for name in names if is_host_name(name) and is_valid(name)), b"")

    @lazy
    def route(self) -> Route:
        fields, delivery = self.root.decoded, self.delivery
        hops = list(map(read_received, fields.get(b"received", [])[:_MAX_RELAYS]))
        client = delivery.client_address.encode()
        newest = next((hop for hop in hops if isinstance(hop, Relay)), None)
        if client and not (newest and newest.ip == client):
            # A milter sees mail before the server has added its Received line. The client's
            # name is not known, so HELO stands in: an empty one would fire the rules on no rDNS.
            helo = re.sub(rb"[^\w.:-]", b"!", delivery.helo.encode(errors="replace"))
            login = b"ESMTPA" * delivery.is_submission
            hops.insert(0, Relay(client, helo, helo, auth=login, name_is_claimed=True))
        for key in self.setup.origin_fields:
            if key in fields and (found := find_ip(fields[key][-1])):
                hops.append(Relay(found[0]))
        return self.setup.trust.route(hops)

    @lazy
    def envelope_from(self) -> bytes | None:
        if self.delivery.mail_from is not None:
            return self.delivery.mail_from.encode(errors="replace")
        if named := self.setup.config.settings.get("envelope_sender_header"):
            return self.first(f"{named}:first:addr") or None
        for relay in self.route.untrusted[:1] or self.route.trusted[-1:]:
            if relay.envfrom and b"@" in relay.envfrom:
                return relay.envfrom
        if b"@" in self.first("X-Sender:addr") and b"(fetchmail" in self.header("Received"):
            return None
        keys = list(self.root.raw)
        above = keys[: keys.index(b"received")] if b"received" in self.root.raw else keys
        for name in "x-envelope-from", "envelope-sender", "return-path":
            if name.encode() in self.root.raw and (address := self.first(f"{name}:first:addr")):
                # One below a Received line is from an earlier delivery.
                if name.encode() in above:
                    return address
                if name == "x-envelope-from":
                    break
        return None

    @lazy
    def senders(self) -> list[bytes]:
        names = "From Envelope-Sender Resent-Sender X-Envelope-From EnvelopeFrom".split()
        found = self.values("Resent-From:first:addr") or [
            address for name in names for address in self.values(f"{name}:addr")
        ]
        return list({address.lower() for address in found})

    @lazy
    def recipients(self) -> list[bytes]:
        found = self.values("Resent-To:first:addr") + self.values("Resent-Cc:first:addr")
        if not found:
            found = re.findall(rb" for <?([^\s@]+@\S+?)>?;", b"".join(self.values("Received")[:3]))
            found += [one for name in _RECIPIENT_FIELDS for one in self.values(f"{name}:addr")]
        found += [address.encode(errors="replace") for address in self.delivery.recipients]
        return [address.lower() for address in found]

    @lazy
    def pages(self) -> list[Page]:
        return [part.page for part in self.text_parts if part.page]

    @lazy
    def text_parts(self) -> list[Part]:
        """The parts that body rules see."""
        parts, size = [], 0
        for part in self.leaves:
            if part.shown_as in (b"text/plain", b"text/html") and size < _MAX_RAWBODY:
                parts.append(part)
                size += len(part.body)
        return parts

    @lazy
    def body(self) -> list[bytes]:
        """The subject, then a line for each paragraph."""
        text, shown = "", set(self.text_parts)
        for part in self.leaves:
            text += "\n" * bool(text)
            if part in shown and len(text) < _MAX_BODY:
                text += _cut(part.text or "", self.setup.body_size, "\n ")
        paragraphs = [
            " ".join(f"x{piece}x".split())[1:-1] for piece in _PARAGRAPH_BREAK.split(text)
        ]
        joined = "\n".join(paragraphs).replace("\0", "\n")
        # Perl keeps characters up to FF as single bytes, unless a part had to be decoded.
        is_narrow = not joined.isascii() and all(part.content.isascii() for part in shown)
        is_narrow = is_narrow and not re.search("[^\0-\xff]", joined)
        data = joined.encode("latin-1" if is_narrow else "utf-8", "replace")
        lines = (self.root.last(b"subject") + b"\n" + data).splitlines(keepends=True)
        if max(map(len, lines)) <= MAX_LINE:
            return lines
        return [piece for line in lines for piece in _short_lines(line)]

    @lazy
    def rawbody(self) -> list[bytes]:
        chunks: list[bytes] = []
        for part in self.leaves:
            is_text = part.shown_as.startswith((b"text/", b"message/"))
            if is_text and part.type != b"text/calendar" and len(chunks) < _MAX_RAWBODY // MAX_LINE:
                chunks += _chunks(_cut(part.content, self.setup.raw_size, (b"\n", b">", b" ")))
        return chunks

    @lazy
    def uris(self) -> dict[bytes, Uri]:
        reader, uris = self.setup.uris, {}
        for word in list(dict.fromkeys(_dotted_words(b" ".join(self.body))))[:_MAX_URIS]:
            for address, types in reader.in_word(word):
                if address not in uris and (uri := reader.read(address)).hosts:
                    uris[address], uri.types = uri, types
        for page in self.pages:
            for link, types in page.links.items():
                address = link.encode(errors="replace")
                if address not in uris and len(uris) < 2 * _MAX_URIS:
                    uris[address] = reader.read(address)
                if address in uris:
                    uris[address].types |= types
            for link, pieces in page.anchors:
                if linked := uris.get(link.encode(errors="replace")):
                    linked.texts.append("".join(pieces).encode(errors="replace"))
        return uris

    @lazy
    def uri_spellings(self) -> list[bytes]:
        return list({text: None for uri in self.uris.values() for text in uri.spellings})

    def part_headers(self, request: str, if_unset: bytes, first: int, last: int) -> list[bytes]:
        name, _, raw = request.partition(":")
        parts = self.parts[max(first - 1, 0) : last]
        if name == "ALL":
            return [part.header if raw else part.all_fields for part in parts]
        key, unset = as_bytes(name.lower()), [if_unset]
        return [(part.raw if raw else part.decoded).get(key, unset)[-1] for part in parts]


def _dotted_words(text: bytes) -> list[bytes]:
    words, at = [], 0
    while found := _DOTTED.search(text, at):
        start = max(text.rfind(b" ", at, found.start()) + 1, at)
        at = text.find(b" ", found.end())
        at = len(text) if at < 0 else at
        words.append(text[start:at])
    return words


def _cut(text: Any, size: int, gaps: Any) -> Any:
    """Shortened to about `size`, at one of the `gaps` if it is near."""
    if len(text) <= size:
        return text
    ends = (text.find(gap, size, size + 1025) + 1 for gap in gaps)
    return text[: next(filter(None, ends), size)]


def _short_lines(line: bytes) -> list[bytes]:
    pieces, at = [], 0
    while len(line) - at > MAX_LINE:
        end = line.rfind(b" ", at, at + MAX_LINE + 1) + 1 or at + MAX_LINE
        pieces.append(line[at:end])
        at = end
    return [*pieces, line[at:]]


def _chunks(text: bytes) -> list[bytes]:
    """Pieces of 2 to 4 KB."""
    pieces, at = [], 0
    while len(text) - at > 2 * MAX_LINE:
        ends = (text.find(gap, at + MAX_LINE, at + 2 * MAX_LINE) + 1 for gap in (b"\n", b">", b" "))
        end = next(filter(None, ends), at + MAX_LINE + 1)
        pieces.append(text[at:end])
        at = end
    return [*pieces, text[at:]]
