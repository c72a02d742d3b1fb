"""Splitting an mbox (RFC 4155) into its messages, a chunk at a time."""

import re
from collections.abc import Iterable, Iterator

# "From ", a sender, and a date in either the ctime or the RFC 5322 order.
_DATED = re.compile(
    rb"From (?:\S+(?: at \S+)? +|\"[^\"]*\"\S* +| *)[A-Z][a-z]{2},? +"
    rb"(?:[A-Z][a-z]{2} +\d\d? +\d\d?:\d\d(?::\d\d)?(?: +[-+A-Z\d]{1,8}){0,2} +\d{4}"
    rb"|\d\d? [A-Z][a-z]{2} \d{4} \d\d?:\d\d(?::\d\d)?)"
    rb"(?: +(?:[-+]\d{4}|[A-Z]{1,5}|remote from \S+))?\s*"
)
_UNDATED = re.compile(rb"From ++(?:-|MAILER-DAEMON|[^\s@]++@\S++)?\s*")
# Senders with spaces in them, and other dates, to the second.
_ODDLY_DATED = re.compile(rb"From .+ \d\d?:\d\d?:\d\d [-+]?\d{4}\s*")
# `git format-patch` starts a patch with this date, and people paste patches into mail.
_PATCH_DATE = b" Mon Sep 17 00:00:00 2001"
_CANDIDATE = re.compile(rb"\n(From [^\n]{0,400})(?=\n(>?From |[!-9;-~]{1,100}[ \t]?:)?)")
_LOOKAHEAD = 1024  # more than a match of _CANDIDATE can look at
_LOOKBEHIND = 2
_START = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*(From (?![ \t]*:)[^\n]*)\n")
_QUOTED = re.compile(rb"\n>(>*From )")
# Mail programs write these fields first, where no sender can.
_THUNDERBIRD_DELETED = re.compile(
    rb"(?:X-(?:Account-Key|UIDL):.*\n)*X-Mozilla-Status: [0-9a-f]{3}[89a-f]\s", re.IGNORECASE
)
_IMAP_BOOKKEEPING = re.compile(
    rb"Date:.*\nFrom: Mail System Internal Data .*\nSubject: DON'T DELETE THIS MESSAGE"
)


def is_mbox(head: bytes) -> bool:
    """Whether a file that begins with `head` opens with a `From ` line."""
    return _START.match(head) is not None


def is_live(message: bytes) -> bool:
    """False for mail that is deleted but not yet compacted away, and for a server's own record."""
    return not (_THUNDERBIRD_DELETED.match(message) or _IMAP_BOOKKEEPING.match(message))


def split_mbox(head: bytes, rest: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """Yield the first `limit` bytes of each message, without `From ` line and `>From` quoting."""
    start = _START.match(head)
    if start is None:
        raise ValueError("not an mbox")
    first_line = start[1]
    chunks = iter(rest)
    buffer = head
    # `message` begins with the line feed of its `From ` line, so every line follows a line feed.
    message = bytearray()
    taken = start.end(1)
    while True:
        chunk = next(chunks, b"")
        buffer += chunk
        settled = len(buffer) - _LOOKAHEAD if chunk else len(buffer)
        for line in _CANDIDATE.finditer(buffer, taken):
            if line.start() >= settled:
                break
            if _separates(line, first_line):
                message += buffer[taken : line.start() + 1]
                yield _unwrap(message, limit)
                message.clear()
                taken = line.end()
        if settled > taken:
            if len(message) <= limit:
                message += buffer[taken:settled]
            buffer, taken = buffer[settled - _LOOKBEHIND :], _LOOKBEHIND
        if not chunk:
            yield _unwrap(message, limit)
            return


def _separates(line: re.Match[bytes], first_line: bytes) -> bool:
    """Tell a separator from a line of text that its writer failed to quote."""
    after_blank = line.string.endswith((b"\n", b"\n\r"), 0, line.start())
    before_header = line[2] is not None
    if _DATED.fullmatch(line[1]):
        if _PATCH_DATE in line[1] and _PATCH_DATE not in first_line:
            return False
        return after_blank or before_header
    if not (after_blank and before_header):
        return False
    if _UNDATED.fullmatch(line[1]) or _ODDLY_DATED.fullmatch(line[1]):
        return True
    # A writer with a style of its own: trust lines that have the shape of its first.
    return not _DATED.fullmatch(first_line) and _shape(line[1]) == _shape(first_line)


def _shape(line: bytes) -> list[bool]:
    return [word[:1].isdigit() for word in line.split()[2:]]


def _unwrap(stored: bytearray, limit: int) -> bytes:
    message = bytes(stored[: limit + 1])
    if len(stored) <= limit + 1:
        if message.endswith(b"\n\r\n"):
            message = message[:-2]
        elif message.endswith(b"\n\n"):
            message = message[:-1]
    if b">From " in message:
        message = _QUOTED.sub(rb"\n\1", message)
    return message[1:]
