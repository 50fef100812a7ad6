"""A SQLite cache of the LLM's replies. Each is committed as it arrives, so a killed process loses none."""

import sqlite3
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from phrasemill.core.errors import CannotProceed, check_version
from phrasemill.synthesis.tasks import Failure, Reply

FORMAT_VERSION = 1
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS replies (
        key BLOB PRIMARY KEY, text TEXT NOT NULL, finish TEXT NOT NULL,
        input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
        max_tokens INTEGER NOT NULL, buyer INTEGER NOT NULL, batched INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS batches (
        file_id TEXT PRIMARY KEY, task TEXT NOT NULL, max_tokens INTEGER NOT NULL, batch_id TEXT
    );
    PRAGMA user_version = {FORMAT_VERSION};
"""


class Stored(NamedTuple):
    reply: Reply
    max_tokens: int
    """The cap under which it was written."""
    buyer: int
    """The job that paid for it."""
    batched: bool


class OpenBatch(NamedTuple):
    """A batch whose replies are not yet stored. `batch_id` is unknown between the upload and the batch's creation."""

    file_id: str
    max_tokens: int
    batch_id: str | None = None


class ReplyStore:
    """Failures go in a temporary table, so that they are never taken for replies, and a later run tries again."""

    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / "replies.sqlite"
        self._db = sqlite3.connect(path, timeout=600, isolation_level=None)
        with FileLock(folder / "opening.lock"):
            try:
                (version,) = self._db.execute("PRAGMA user_version").fetchone()
            except sqlite3.DatabaseError as error:
                raise CannotProceed(f"{path} cannot be opened ({error}); restore or remove it", "BAD_STORE") from None
            check_version(path, version, FORMAT_VERSION)
            if not version:
                self._db.executescript(_SCHEMA)
        self._db.executescript("""
            PRAGMA synchronous = NORMAL;
            PRAGMA wal_autocheckpoint = 8000;
            CREATE TEMP TABLE failures (key BLOB PRIMARY KEY, kind, summary, message) WITHOUT ROWID;
        """)

    def get(self, key: bytes, max_tokens: int) -> Stored | None:
        """The stored reply, unless it was cut at a lower cap than `max_tokens`."""
        row = self._db.execute("SELECT * FROM replies WHERE key = ?", (key,)).fetchone()
        if row is None or (row[2] == "length" and row[5] < max_tokens):
            return None
        return Stored(Reply._make(row[1:5]), *row[5:])

    def put(self, key: bytes, stored: Stored) -> None:
        row = (key, *stored.reply, *stored[1:])
        self._db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def failure(self, key: bytes) -> Failure | None:
        row = self._db.execute("SELECT kind, summary, message FROM failures WHERE key = ?", (key,)).fetchone()
        return Failure._make(row) if row else None

    def put_failure(self, key: bytes, failure: Failure) -> None:
        self._db.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?)", (key, *failure))

    def batches(self, task_id: str) -> list[OpenBatch]:
        query = "SELECT file_id, max_tokens, batch_id FROM batches WHERE task = ? ORDER BY rowid"
        return [OpenBatch._make(row) for row in self._db.execute(query, (task_id,))]

    def put_batch(self, task_id: str, batch: OpenBatch) -> None:
        self._db.execute("INSERT OR REPLACE INTO batches VALUES (?2, ?1, ?3, ?4)", (task_id, *batch))

    def drop_batch(self, batch: OpenBatch) -> None:
        self._db.execute("DELETE FROM batches WHERE file_id = ?", (batch.file_id,))

    def close(self) -> None:
        self._db.close()
