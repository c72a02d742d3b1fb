import gzip
from contextlib import closing
from pathlib import Path

from deciban.mail.imap import history
from deciban.mail.imap.journal import Journal

STORED = Path(__file__).parents[1] / "stored" / "imap-journal-1.db.gz"


def test_a_stored_journal_of_format_1_still_opens(tmp_path):
    (path := tmp_path / "journal.db").write_bytes(gzip.decompress(STORED.read_bytes()))
    with closing(Journal(path)) as journal:
        assert journal.setup().is_done
        entries = [history.entry(journal, move) for move in history.logged_moves(journal)]
        assert len(journal.export()["messages"]) == 33
    assert [(entry["message_id"], entry["outcome"]) for entry in entries] == [
        ("<spam1@promo.example>", "rescued"),
        ("<spam2@promo.example>", "in Junk"),
    ]
