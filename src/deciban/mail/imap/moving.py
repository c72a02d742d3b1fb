"""Carrying out the journal's moves, so that no crash loses or doubles a message.

A move is recorded as "tried" before the server hears of it. Whoever finds it so asks the server
what became of it. An original is removed only once its copy is known to be there.
"""

import time

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, IMAPClientReadOnlyError

from .journal import Move
from .letter import MOVED_KEYWORD, identify
from .mailbox import Folder, Summary
from .session import Session, described

_DELETED = b"\\deleted"


def finish_moves(session: Session) -> None:
    for move in session.journal.moves("planned", "tried"):
        if session.is_dry_run:
            is_there = session.mailbox.open(move.source).validity == move.validity
            heading = session.heading(move.uid if is_there else None)
            _drop(session, move)
            session.report({"event": "would-move", **described(move), **heading})
            continue
        try:
            _carry_out(session, move)
        except IMAPClientError as error:
            is_read_only = isinstance(error, IMAPClientReadOnlyError)
            if isinstance(error, IMAPClientAbortError) and not is_read_only:
                raise
            _settle_refusal(session, move, str(error))


def _carry_out(session: Session, move: Move) -> None:
    mailbox = session.mailbox
    target = mailbox.open(move.target)
    was_tried = move.stage == "tried"
    has_arrived = was_tried and _has_arrived(session, move, target)
    source = mailbox.open(move.source, to_change=True)
    is_renumbered = source.validity != move.validity
    if not is_renumbered:
        original = next(mailbox.summaries([move.uid]), None)
    else:
        original = _find(session, move, source, 1) if was_tried else None
    heading = session.heading(original and original.uid)

    if has_arrived:
        if original:
            _remove(session, original.uid)
    elif original and not is_renumbered and _DELETED not in original.flags:
        move = move._replace(
            stage="tried", target_validity=target.validity, target_uid=target.next_uid
        )
        with session.journal.changing():
            session.journal.put_move(move)
        _send(session, move, source)
    elif original or not was_tried:
        # The user was there first, or it cannot be told that they did not put it back.
        return _drop(session, move)
    _record_done(session, move, heading)


def _send(session: Session, move: Move, source: Folder) -> None:
    client = session.mailbox.client
    if source.keeps_flags and _DELETED not in source.keeps_flags:
        raise IMAPClientError(f"mail cannot be taken out of {source.name}")
    if move.undoes is None and source.keeps_flags & {b"\\*", MOVED_KEYWORD.lower().encode()}:
        client.add_flags([move.uid], [MOVED_KEYWORD], silent=True)
    if client.has_capability("MOVE"):
        client.move([move.uid], move.target)
    else:
        client.copy([move.uid], move.target)
        _remove(session, move.uid)


def _remove(session: Session, uid: int) -> None:
    client = session.mailbox.client
    client.add_flags([uid], [b"\\Deleted"], silent=True)
    # A plain EXPUNGE would also destroy whatever the user has marked for deletion.
    if client.has_capability("UIDPLUS"):
        client.uid_expunge([uid])


def _has_arrived(session: Session, move: Move, target: Folder) -> bool:
    first = move.target_uid if target.validity == move.target_validity else 1
    return _find(session, move, target, first) is not None


def _find(session: Session, move: Move, folder: Folder, first_uid: int) -> Summary | None:
    mailbox = session.mailbox
    alike = [s for s in mailbox.summaries(mailbox.uids(folder, first_uid)) if s.size == move.size]
    for batch in mailbox.read(alike):
        for summary, raw in batch:
            if identify(raw) == move.identity:
                return summary
    return None


def _settle_refusal(session: Session, move: Move, cause: str) -> None:
    """The server said no, perhaps half-way. The message stays wherever it now is."""
    tried = [other for other in session.journal.moves("tried") if other.number == move.number]
    target = session.open_if_possible(move.target) if tried else None
    if target and _has_arrived(session, tried[0], target):
        with session.journal.changing():
            _mark_done(session, move)
    else:
        _drop(session, move)
    session.report({"event": "refused", **described(move), "cause": cause})


def _record_done(session: Session, move: Move, heading: dict[str, str]) -> None:
    move = move._replace(time=int(time.time()))
    with session.journal.changing():
        _mark_done(session, move)
    event = "moved" if move.undoes is None else "undone"
    session.report({"event": event, **described(move), **heading})


def _mark_done(session: Session, move: Move) -> None:
    session.journal.put_move(move._replace(stage="done"))
    if move.undoes is not None:
        session.journal.set_stage(move.undoes, "undone")


def _drop(session: Session, move: Move) -> None:
    with session.journal.changing():
        session.journal.set_stage(move.number, "dropped")
        session.journal.put_place(move.identity, move.key, in_junk=move.undoes is not None)
