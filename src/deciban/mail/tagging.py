"""Writing a verdict into a message as SpamAssassin's header fields, changing no other byte."""

import platform
import re
from collections.abc import Iterable

from deciban import __version__
from deciban.mail.verdict import Verdict

FOLD_COLUMN = 79
MAX_STARS = 50
WRAPPED_FIELD = ("X-Spam-Wrapped", "YES")

_TAB_COLUMNS = 8
_NO_SUBJECT = b"(nonexistent)"
_REST_OF_FIELD = rb".*+(?:\n[ \t].*+)*+"
_VERDICT_FIELD = re.compile(
    rb"^X-Spam-(?!Prev-)[!-9;-~]*+(?:[ \t]|\r?\n[ \t])*+:" + _REST_OF_FIELD + rb"\n?",
    re.IGNORECASE | re.MULTILINE,
)
_BLANK_LINE = re.compile(rb"\n\r?\n")
# Delivery agents put an LF envelope line above CRLF mail, so the line after it decides.
_FIRST_LINE_END = re.compile(rb"(?:From .*+\n)?.*?(\r?\n)")
# Stray continuation lines stay above our fields too: below, they would extend the last one.
_STAYS_ON_TOP = re.compile(
    rb"(?:From (?![ \t]*:).*+\n?)?(?:[ \t].*+\n?)*+"
    rb"(?:(?i:Return-Path)[ \t]*:" + _REST_OF_FIELD + rb"\n)?"
)
_FIELD_NAME = re.compile(r"[!-9;-~]+")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_NOT_IN_TEST_NAME = re.compile(r"[^\w.:-]", re.ASCII)


def format_score(verdict: Verdict) -> str:
    """The score to one decimal. Ham never prints as the threshold: some clients compare them."""
    shown, required = round(float(verdict.score), 1), round(float(verdict.threshold), 1)
    return f"{shown if verdict.spam or shown < required else required - 0.1:.1f}"


def verdict_headers(verdict: Verdict) -> list[tuple[str, str]]:
    """Names and values, top first. Long values are folded with a line feed and a tab."""
    tests = sorted({_NOT_IN_TEST_NAME.sub("_", hit.name) for hit in verdict.hits})
    fields = [("X-Spam-Checker-Version", f"Deciban {__version__} on {platform.node()}")]
    if verdict.spam:
        # Never NO: spamass-milter takes any value for spam.
        fields.append(("X-Spam-Flag", "YES"))
    fields.append(("X-Spam-Level", "*" * int(min(MAX_STARS, max(0, verdict.score)))))
    status = (
        f"{'Yes' if verdict.spam else 'No'}, score={format_score(verdict)}"
        f" required={verdict.threshold:.1f} tests={','.join(tests) or 'none'}"
        f" autolearn=no autolearn_force=no version={__version__}"
    )
    fields.append(("X-Spam-Status", status))
    return [(name, fold(name, value)) for name, value in fields]


def summary(verdict: Verdict) -> str:
    """A line for each hit."""
    return "".join(f"{h.points:4.1f} {h.name:22} {h.description}\n" for h in verdict.hits)


def fold(name: str, value: str) -> str:
    """Break a field's value after a space or comma, where SpamAssassin does."""
    lines = [""]
    column = len(name) + len(": ")
    for piece in re.findall(r"[^ ,]*[ ,]|[^ ,]+", value):
        if lines[-1] and column + len(piece) > FOLD_COLUMN:
            lines.append("")
            column = _TAB_COLUMNS
        lines[-1] += piece
        column += len(piece)
    return "\n\t".join(line.rstrip() for line in lines if line.strip())


def strip_verdicts(raw: bytes) -> bytes:
    """Drop the `X-Spam-*` fields, except `X-Spam-Prev-*`.

    The header runs to the first empty line, even past a malformed one, since that is how far
    delivery agents look for a verdict.
    """
    if raw.startswith((b"\n", b"\r\n")):
        return raw
    blank = _BLANK_LINE.search(raw)
    end = blank.start() + 1 if blank else len(raw)
    header = raw[:end]
    if b"x-spam-" not in header.lower():
        return raw
    return _VERDICT_FIELD.sub(b"", header) + raw[end:]


def tag(raw: bytes, headers: Iterable[tuple[str, str]]) -> bytes:
    """Put `headers` at the top, below a leading `From ` line and Return-Path, in place of any
    earlier verdict. A line break in a value becomes a fold, so it cannot start a field."""
    newline = line_end(raw)
    fields = b"".join(_field(name, value, newline) for name, value in headers)
    message = strip_verdicts(raw)
    top = _STAYS_ON_TOP.match(message)
    assert top is not None  # every part of the pattern is optional
    if fields and top[0] and not top[0].endswith(b"\n"):
        fields = newline + fields
    return b"".join((top[0], fields, memoryview(message)[top.end() :]))


def line_end(raw: bytes) -> bytes:
    first_end = _FIRST_LINE_END.match(raw)
    return first_end[1] if first_end else b"\n"


def split_header(raw: bytes) -> tuple[bytes, list[bytes], bytes]:
    """A leading `From ` line, the fields with their line ends, and all from the empty line on."""
    start = raw.find(b"\n") + 1 if re.match(rb"From (?![ \t]*:)", raw) else 0
    blank = _BLANK_LINE.search(b"\n" + raw, start)
    end = blank.start() if blank else len(raw)
    return raw[:start], re.findall(rb"." + _REST_OF_FIELD + rb"\n?", raw[start:end]), raw[end:]


def field_name(field: bytes) -> str:
    return field[:100].partition(b":")[0].rstrip().decode("latin-1").lower()


def with_prefix(raw: bytes, name: str, prefix: str, *, keeps_previous: bool) -> bytes:
    """Put `prefix` before a field's value, once, and keep the old one as `X-Spam-Prev-NAME`."""
    envelope, fields, rest = split_header(raw)
    newline, mark, previous = line_end(raw), prefix.encode() + b" ", []
    if fields and not fields[-1].endswith(b"\n"):
        fields[-1] += newline
    places = [at for at, field in enumerate(fields) if field_name(field) == name.lower()]
    for at in places:
        written_name, _, value = fields[at].partition(b":")
        if not value.lstrip().startswith(mark.strip()):
            previous.append(b"X-Spam-Prev-" + fields[at])
            fields[at] = written_name + b": " + mark + value.lstrip(b" \t")
    if not places and name == "Subject":
        previous.append(b"X-Spam-Prev-Subject: " + _NO_SUBJECT + newline)
        fields.append(b"Subject: " + mark + newline)
    return b"".join([envelope, *fields, *(previous if keeps_previous else ()), rest])


def without_markup(raw: bytes) -> bytes:
    """The message before a filter wrapped it or rewrote its fields. Verdict fields may remain."""
    if b"X-Spam-Prev-" not in raw and b"x-spam-type=original" not in raw:
        return raw
    envelope, fields, rest = split_header(raw)
    names = list(map(field_name, fields))
    if _was_wrapped(dict(zip(names, fields, strict=True))) and (
        original := _wrapped_original(fields, rest)
    ):
        return envelope + original
    previous: dict[str, list[bytes]] = {}
    for name, field in zip(names, fields, strict=True):
        if name.startswith("x-spam-prev-"):
            previous.setdefault(name[12:], []).append(b"" if _NO_SUBJECT in field else field[12:])
    restored = [
        _restored(field, previous[name].pop(0)) if previous.get(name) else field
        for name, field in zip(names, fields, strict=True)
        if not name.startswith("x-spam-prev-")
    ]
    return b"".join([envelope, *restored, rest])


def _was_wrapped(fields: dict[str, bytes]) -> bool:
    """A sender can imitate a wrapper, but not the fields that a filter drops from incoming mail."""
    checker = fields.get("x-spam-checker-version", b"")
    return WRAPPED_FIELD[0].lower() in fields or b": SpamAssassin" in checker


def _restored(field: bytes, previous: bytes) -> bytes:
    """Rewriting only adds to a field, so any other "previous" value is the sender's invention."""
    words = previous.partition(b":")[2].split()
    return previous if b" ".join(words) in b" ".join(field.split()) else field


def _wrapped_original(fields: list[bytes], body: bytes) -> bytes | None:
    types = b"".join(field for field in fields if field_name(field) == "content-type")
    boundary = re.search(rb'multipart/mixed;\s*boundary="([^"]+)"', types)
    parts = body.split(b"\n--" + boundary[1]) if boundary else []
    blank = _BLANK_LINE.search(parts[2]) if len(parts) == 4 else None
    if not blank or b"x-spam-type=original" not in parts[2][: blank.start()]:
        return None
    return parts[2][blank.end() :].removesuffix(b"\r")


def _field(name: str, value: str, newline: bytes) -> bytes:
    if not _FIELD_NAME.fullmatch(name):
        raise ValueError(f"not a header field name: {name!r}")
    lines = filter(None, (_CONTROL.sub(" ", line).strip() for line in value.splitlines()))
    text = f"{name}: " + "\n\t".join(lines) + "\n"
    return text.encode(errors="replace").replace(b"\n", newline)
