"""Which of an account's folders is which."""

from collections.abc import Sequence
from typing import NamedTuple

from imapclient import IMAPClient

from deciban.errors import DecibanError

INBOX = "INBOX"

# For servers without RFC 6154's special-use flags.
_USUAL_NAMES = {
    "junk": ("junk", "spam", "junk e-mail", "junk email", "junk mail", "bulk mail"),
    "sent": ("sent", "sent items", "sent messages", "sent mail"),
    "archive": ("archive", "archives"),
    "trash": ("trash", "deleted items", "deleted messages", "bin"),
    "drafts": ("drafts",),
}
_NOT_FOLDERS = {"noselect", "nonexistent"}
_VIEWS = {"all", "flagged", "important"}  # these show the mail of other folders


class Named(NamedTuple):
    """Folders that the user has named, in place of those that would be found."""

    junk: str | None = None
    sent: Sequence[str] = ()
    archive: Sequence[str] = ()


class Folders(NamedTuple):
    junk: str
    sent: list[str]
    archive: list[str]
    trash: list[str]
    kept: list[str]  # where, beside the Inbox, mail that leaves Junk has been rescued to


def find_folders(client: IMAPClient, named: Named) -> Folders:
    flags: dict[str, set[str]] = {}
    paths: dict[str, list[str]] = {}
    for listed_flags, separator, name in client.list_folders():
        flags[name] = {flag.decode(errors="replace").lower().lstrip("\\") for flag in listed_flags}
        paths[name] = name.split(separator.decode()) if separator else [name]
    names = [name for name in flags if name.upper() != INBOX and not flags[name] & _NOT_FOLDERS]
    for name in filter(None, [named.junk, *named.sent, *named.archive]):
        if name not in names:
            raise DecibanError(f"There is no folder {name!r}. Choose from: {', '.join(names)}.")

    def usually(use: str) -> list[str]:
        own = {name: paths[name][paths[name][0].upper() == INBOX :] for name in names}
        return [
            name
            for usual in _USUAL_NAMES[use]
            for name in names
            if [part.lower() for part in own[name]] == [usual]
        ]

    def used_for(use: str) -> list[str]:
        return [name for name in names if use in flags[name]] or usually(use)

    def within(parents: Sequence[str]) -> list[str]:
        starts = [paths[parent] for parent in parents]
        return [name for name in names if any(paths[name][: len(s)] == s for s in starts)]

    if not (junk := named.junk or next(iter(used_for("junk")), None)):
        raise DecibanError(
            "No folder is marked as Junk. Name one with --junk-folder. "
            f"There are: {', '.join([INBOX, *names])}."
        )
    unwanted = {
        *within([junk]),
        *(
            name
            for use in ("junk", "trash", "drafts")
            for name in within(used_for(use) + usually(use))
        ),
    }
    sent = [name for name in named.sent or used_for("sent") if name != junk]
    archive = list(named.archive) or [n for n in within(used_for("archive")) if n not in unwanted]
    if not archive and client.has_capability("X-GM-EXT-1"):
        archive = [name for name in names if "all" in flags[name]]  # Gmail's leaves out Junk
    archive = [name for name in archive if name != junk]
    # Where Trash cannot be told, any other folder might be it.
    others = names if used_for("trash") else []
    others = [name for name in others if name not in unwanted and not flags[name] & _VIEWS]
    return Folders(junk, sent, archive, used_for("trash"), list(dict.fromkeys(archive + others)))
