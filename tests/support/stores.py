"""Looking into a state, whichever store holds it."""

from deciban.mail.store import Database
from deciban.mail.store.copying import TABLE_NAMES


def all_rows(state):
    database = Database(state)
    with database.reading() as ledger:
        return {table: set(database.engine.rows(ledger.connection, table)) for table in TABLE_NAMES}
