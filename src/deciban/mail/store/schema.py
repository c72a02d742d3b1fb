"""The tables of the state. docs/mail/state.md describes them."""

FORMAT_VERSION = 1

TABLES = (
    "CREATE TABLE format (version BIGINT NOT NULL)",
    # One row: see `ledger.Head`.
    """CREATE TABLE head (
        epoch BIGINT NOT NULL, model BIGINT NOT NULL, previous_model BIGINT,
        last_position BIGINT NOT NULL, last_change BIGINT NOT NULL,
        snapshot_change BIGINT NOT NULL,
        unsettled_ham BIGINT NOT NULL, unsettled_spam BIGINT NOT NULL)""",
    # The current and the previous model: see `ledger.ModelRow`.
    """CREATE TABLE models (
        id BIGINT PRIMARY KEY, points TEXT, training TEXT, settled_position BIGINT NOT NULL)""",
    # `batch` is the model that was trained on the message, or 0 for a correction.
    """CREATE TABLE messages (
        key BLOB NOT NULL, batch BIGINT NOT NULL, spam BIGINT NOT NULL, time BIGINT,
        position BIGINT NOT NULL, learned_at BIGINT NOT NULL, evidence BLOB NOT NULL,
        PRIMARY KEY (key, batch))""",
    # Finds a batch's messages without reading their evidence.
    "CREATE INDEX messages_by_batch ON messages (batch, position, key, spam, time, learned_at)",
    # What each message has added to the current sums.
    "CREATE TABLE lessons (key BLOB PRIMARY KEY, batch BIGINT NOT NULL, lesson BLOB NOT NULL)",
    # Recent changes to the sums, for readers to catch up with.
    """CREATE TABLE journal (
        change BIGINT PRIMARY KEY, times BIGINT NOT NULL,
        lesson BLOB NOT NULL, evidence BLOB NOT NULL)""",
    # Model files: the snapshot of the sums, and a site's own list of domains.
    "CREATE TABLE files (name TEXT PRIMARY KEY, content BLOB NOT NULL)",
    # One row: see `users.UserHead`.
    "CREATE TABLE user_head (last_change BIGINT NOT NULL, last_deletion BIGINT NOT NULL)",
    # All that is held on each user: see `users.UserRow`.
    """CREATE TABLE users (
        name TEXT PRIMARY KEY, change BIGINT NOT NULL,
        preferences TEXT NOT NULL, corrections BLOB NOT NULL)""",
    "CREATE INDEX users_by_change ON users (change, name)",
)
FIRST_ROWS = (
    f"INSERT INTO format VALUES ({FORMAT_VERSION})",
    "INSERT INTO head VALUES (1, 1, NULL, 0, 0, 0, 0, 0)",
    "INSERT INTO models VALUES (1, NULL, NULL, 0)",
    "INSERT INTO user_head VALUES (0, 0)",
)
