"""Keeping the learned sums in the state: a snapshot, and a journal of the changes since."""

from deciban.mail.evidence import Evidence
from deciban.mail.model import Learned, Lesson
from deciban.scoring import model_file

from .ledger import Head, Ledger

_SNAPSHOT = "snapshot"
_KIND = "snapshot of learned mail"
_VERSION = 1
# A new process adds up to this many changes to the snapshot before it can score.
MAX_JOURNAL = 250


def load_sums(ledger: Ledger, head: Head) -> Learned:
    snapshot = ledger.file(_SNAPSHOT)
    name = "The state's snapshot"
    arrays = model_file.load(snapshot, _KIND, _VERSION, name).arrays if snapshot else None
    del snapshot
    learned = Learned(arrays)
    catch_up(ledger, learned, head.snapshot_change)
    return learned


def catch_up(ledger: Ledger, learned: Learned, last_change: int) -> None:
    for times, lesson, evidence in ledger.changes_after(last_change):
        learned.add(Evidence.unpack(evidence), Lesson.unpack(lesson), times)


def record_change(
    ledger: Ledger, head: Head, learned: Learned, packed: bytes, lesson: Lesson, times: int
) -> None:
    """Add a lesson to `learned`, or take it out, and tell every other reader."""
    learned.add(Evidence.unpack(packed), lesson, times)
    head.last_change += 1
    ledger.add_change(head.last_change, times, lesson.pack(), packed)


def save_snapshot(ledger: Ledger, head: Head, learned: Learned) -> None:
    # The changes since the last snapshot stay, so that running readers need not load this one.
    ledger.drop_changes_through(head.snapshot_change)
    ledger.put_file(_SNAPSHOT, model_file.dump(_KIND, _VERSION, {}, learned.arrays()))
    head.snapshot_change = head.last_change
