"""Reading mail from files, mailboxes, folders, standard input and index files."""

import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

from deciban.errors import DecibanError
from deciban.mail.mbox import is_live, is_mbox, split_mbox

MAX_MESSAGE_BYTES = 16 * 1024 * 1024
"""Of a longer message, only this much is read."""

STANDARD_INPUT = "-"

_CHUNK_BYTES = 64 * 1024
_GZIP = b"\x1f\x8b\x08"
_UNREADABLE_FORMATS = {
    b"PK\x03\x04": "a zip archive: unpack it first",
    b"BZh91AY&SY": "compressed with bzip2: unpack it first",
    b"\xfd7zXZ\x00": "compressed with xz: unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it first",
    b"!BDN": "an Outlook data file: export it as mbox first",
    b"\xd0\xcf\x11\xe0": "an Outlook or Office file: save the message as .eml first",
}
_MAGIC_NUMBERS = (_GZIP, *_UNREADABLE_FORMATS)
_TAR_MARK = slice(257, 263)
_CLUTTER = re.compile(
    r"\..*|__MACOSX|Thumbs\.db|desktop\.ini|table_of_contents|(README|LICEN[CS]E)(\.\w+)?"
    r"|dovecot[-.].*|courier(imap|pop3).*|maildirsize|maildirfolder|subscriptions|filterlog\.html"
    r"|.*\.(msf|dat|plist|lock|sqlite|json|tsv|csv|cmeta|ibex\.index(\.data)?)",
    re.IGNORECASE | re.DOTALL,
)
_NOT_HAM = re.compile(
    r"(INBOX\.)?(junk( ?e?-?mail)?|spam|bulk( mail)?|trash|deleted( items| messages)?|drafts?)"
    r"(\.(sbd|mbox|gz))*",
    re.IGNORECASE,
)
_MAILDIR_DELETED = re.compile(r"[:;!]2,[A-S]*T[A-Za-z]*$")
_INDEX_LINE = re.compile(r"""(["']?)(ham|spam)\1(?:\s*[,;]\s*|\s+)(.+)""", re.IGNORECASE)
_INDEX_HEADING = re.compile(r"\W*(label|class)\W+(path|file|filename)\W*", re.IGNORECASE)

StrPath = str | os.PathLike[str]


class Mail(NamedTuple):
    source: str
    raw: bytes


class IndexEntry(NamedTuple):
    spam: bool
    source: str  # as the index spells it
    path: str  # where to open it


def read_sources(
    sources: Iterable[StrPath],
    *,
    as_ham: bool = False,
    read_elsewhere: Iterable[StrPath] = (),
    note: Callable[[str], object] = lambda text: None,
) -> Iterator[Mail]:
    """Stream the messages of files, mailboxes, folders and `-`, in a stable order.

    Every named path is checked before this returns. A Maildir stands for its own messages, not
    its sub-folders'. With `as_ham`, mailboxes called Junk, Trash and the like that are found
    inside a folder are left out too. `note` is told in a sentence what was left out. Paths
    that are `read_elsewhere`, under another label, are passed over when found inside a folder.
    """
    paths = [os.fspath(source) for source in sources]
    are_folders = [path != STANDARD_INPUT and _check_is_folder(path) for path in paths]
    walk = _Walk(
        as_ham, set(map(os.path.abspath, paths)), set(map(os.path.abspath, read_elsewhere)), note
    )
    return chain.from_iterable(
        walk.folder(path) if is_folder else _read_named(path)
        for path, is_folder in zip(paths, are_folders, strict=True)
    )


def read_message(path: StrPath) -> bytes:
    """The bytes of a file, gzipped or not, that holds one message."""
    name = os.fspath(path)
    try:
        with open(name, "rb", _CHUNK_BYTES) as file:
            return _first_part(*_unpack(name, file))
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(name, error) from error


def read_index(path: StrPath) -> list[IndexEntry]:
    """Read lines of `ham` or `spam`, white space, and a path relative to the index file."""
    index = os.fspath(path)
    folder = os.path.dirname(index)
    entries: list[IndexEntry] = []
    try:
        with open(index, encoding="utf-8-sig", errors="surrogateescape") as lines:
            for number, padded in enumerate(lines, start=1):
                line = padded.strip().strip(",;")
                if not line or line[0] == "#" or (not entries and _INDEX_HEADING.fullmatch(line)):
                    continue
                entries.append(_index_entry(line, folder, f"{index}, line {number}"))
    except OSError as error:
        raise _unreadable(index, error) from error
    if not entries:
        raise DecibanError(
            f"{index} names no messages: expected lines of 'ham PATH' or 'spam PATH'"
        )
    return entries


def _index_entry(line: str, folder: str, where: str) -> IndexEntry:
    if "\0" in line:
        raise DecibanError(f"{where}: this is not UTF-8 text; save the index as UTF-8")
    fields = _INDEX_LINE.fullmatch(line)
    if fields is None:
        raise DecibanError(f"{where}: expected 'ham' or 'spam' and then a path, not {line[:60]!r}")
    written = fields[3]
    # A real file name may hold any of these marks, so the path as written comes first.
    bare = re.split(r"\t|\s#", written, maxsplit=1)[0].strip().strip("\"'")
    for source in (written, bare, bare.replace("\\", "/")):
        path = os.path.join(folder, source)
        if os.path.isfile(path):
            return IndexEntry(fields[2].lower() == "spam", source, path)
    raise DecibanError(f"{where}: there is no message file {os.path.join(folder, bare)!r}")


class _Walk:
    def __init__(
        self, as_ham: bool, own: set[str], read_elsewhere: set[str], note: Callable[[str], object]
    ) -> None:
        self.as_ham = as_ham
        self.read_elsewhere = read_elsewhere
        self.named = own | read_elsewhere
        self.note = note

    def folder(self, root: str) -> Iterator[Mail]:
        visited: set[str] = set()  # links can lead in circles
        pending = [(root, True)]
        while pending:
            path, is_folder = pending.pop()
            if not is_folder:
                yield from _read_file(path)
            elif (real := os.path.realpath(path)) not in visited:
                visited.add(real)
                entries = _list(path)
                if _is_maildir(path):
                    yield from self._maildir(path, entries)
                else:
                    pending += reversed(self._wanted(path, entries))

    def _wanted(self, folder: str, entries: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
        prefix = os.path.join(folder, "")
        if _is_maildir_part(folder):
            return [(prefix + name, False) for name in _maildir_messages(entries)]
        wanted = []
        absolute = os.path.join(os.path.abspath(folder), "")
        for name, is_folder in entries:
            if absolute + name in self.read_elsewhere:
                continue
            if self.as_ham and _NOT_HAM.fullmatch(name):
                self.note(f"Left out {prefix + name}, which does not look like good mail.")
            elif not _CLUTTER.fullmatch(name):
                wanted.append((prefix + name, is_folder))
        return wanted

    def _maildir(self, folder: str, entries: list[tuple[str, bool]]) -> Iterator[Mail]:
        # Junk has a different name in every language, so no sub-folder is taken on trust.
        paths = {name: os.path.abspath(os.path.join(folder, name)) for name, _ in entries}
        inner = [
            name for name, path in paths.items() if path not in self.named and _is_maildir(path)
        ]
        if inner:
            names = ", ".join(inner[:5]) + (", ..." if len(inner) > 5 else "")
            self.note(f"Left out the sub-folders of {folder} ({names}); name those you want.")
        # `new` comes first: a message that moves meanwhile is then listed twice, not missed.
        files = {
            _unique_name(name): os.path.join(folder, part, name)
            for part in ("new", "cur")
            if (part, True) in entries
            for name in _maildir_messages(_list(os.path.join(folder, part)))
        }
        renamed: dict[str, str] = {}
        for unique in sorted(files):
            path = files[unique]
            try:
                raw = read_message(path)
            except DecibanError as error:
                if not isinstance(error.__cause__, FileNotFoundError):
                    raise
                # A mail program renames a message when its flags change, and may delete it.
                if not renamed or not os.path.exists(renamed.get(unique, folder)):
                    renamed = _current_names(folder)
                if unique not in renamed:
                    continue
                path = renamed[unique]
                raw = read_message(path)
            yield Mail(path, raw)


def _current_names(maildir: str) -> dict[str, str]:
    cur = os.path.join(maildir, "cur")
    return {_unique_name(name): os.path.join(cur, name) for name in _maildir_messages(_list(cur))}


def _unique_name(name: str) -> str:
    return name.partition(":2,")[0]


def _maildir_messages(entries: list[tuple[str, bool]]) -> list[str]:
    return [
        name
        for name, is_folder in entries
        if not (is_folder or name[0] == "." or name == "Thumbs.db" or _MAILDIR_DELETED.search(name))
    ]


def _is_maildir(folder: str) -> bool:
    """Copies often lack the parts that were empty."""
    cur, new, tmp = (os.path.isdir(os.path.join(folder, part)) for part in ("cur", "new", "tmp"))
    return cur or (new and tmp)


def _is_maildir_part(folder: str) -> bool:
    parent, name = os.path.split(os.path.abspath(folder))
    return name in ("cur", "new") and _is_maildir(parent)


def _list(folder: str) -> list[tuple[str, bool]]:
    """Sorted names, each with whether it is a folder. Pipes and sockets would block."""
    try:
        with os.scandir(folder) as entries:
            return sorted((e.name, e.is_dir()) for e in entries if e.is_file() or e.is_dir())
    except OSError as error:
        raise _unreadable(folder, error) from error


def _check_is_folder(path: str) -> bool:
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        raise _unreadable(path, error) from error
    if not os.access(path, os.R_OK):
        raise DecibanError(f"cannot read {path}: Permission denied")
    return stat.S_ISDIR(mode)


def _read_named(path: str) -> Iterator[Mail]:
    return _read_standard_input() if path == STANDARD_INPUT else _read_file(path)


def _read_standard_input() -> Iterator[Mail]:
    try:
        head, rest = _unpack("standard input", sys.stdin.buffer)
        if is_mbox(head):
            yield from _read_mbox(STANDARD_INPUT, head, rest)
        else:
            raw = _first_part(head, rest)
            while sys.stdin.buffer.read(_CHUNK_BYTES):  # or the writer sees a broken pipe
                pass
            yield Mail(STANDARD_INPUT, raw)
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable("standard input", error) from error


def _read_file(path: str) -> Iterator[Mail]:
    try:
        with open(path, "rb", _CHUNK_BYTES) as file:
            head, rest = _unpack(path, file)
            if (head and not is_mbox(head)) or _holds_one_message(path):
                yield Mail(path, _first_part(head, rest))
            elif head:
                yield from _read_mbox(path, head, rest)
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error) from error


def _holds_one_message(path: str) -> bool:
    return path.lower().endswith((".eml", ".eml.gz")) or _is_maildir_part(os.path.dirname(path))


def _read_mbox(name: str, head: bytes, rest: Iterable[bytes]) -> Iterator[Mail]:
    messages = split_mbox(head, rest, MAX_MESSAGE_BYTES)
    first, second = next(messages), next(messages, None)
    if second is None:
        if is_live(first):
            yield Mail(name, first)
        return
    for number, raw in enumerate(chain((first, second), messages), start=1):
        if is_live(raw):
            yield Mail(f"{name}:{number}", raw)


class _Rewound:
    """A stream with the bytes already read put back; a pipe cannot seek."""

    def __init__(self, head: bytes, stream: BinaryIO) -> None:
        self.head, self.stream = head, stream

    def read(self, size: int) -> bytes:
        part, self.head = self.head[:size], self.head[size:]
        return part or self.stream.read(size)


def _unpack(name: str, stream: BinaryIO) -> tuple[bytes, Iterable[bytes]]:
    """The first chunk of a stream's content, and the later ones."""
    read: Callable[[int], bytes] = stream.read
    head = read(_CHUNK_BYTES)
    if head.startswith(_MAGIC_NUMBERS):
        for magic, what in _UNREADABLE_FORMATS.items():
            if head.startswith(magic):
                raise DecibanError(f"{name} is {what}")
        import gzip

        read = gzip.GzipFile(fileobj=_Rewound(head, stream), mode="rb").read  # type: ignore[call-overload]
        head = read(_CHUNK_BYTES)
    if head[_TAR_MARK] in (b"ustar\0", b"ustar ") and head[99] == 0:
        raise DecibanError(f"{name} is a tar archive: unpack it first")
    return head, iter(partial(read, _CHUNK_BYTES), b"") if len(head) == _CHUNK_BYTES else ()


def _first_part(head: bytes, rest: Iterable[bytes]) -> bytes:
    parts, size = [head], len(head)
    for chunk in rest:
        parts.append(chunk)
        size += len(chunk)
        if size >= MAX_MESSAGE_BYTES:
            break
    return b"".join(parts)[:MAX_MESSAGE_BYTES]


def _unreadable(name: str, error: Exception) -> DecibanError:
    cause = getattr(error, "strerror", None) or f"its gzip data is damaged ({error})"
    return DecibanError(f"cannot read {name}: {cause}")
