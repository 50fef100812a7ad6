"""Reads, deduplicates and samples the texts to paraphrase. They are kept in SQLite, so memory does not grow."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from phrasemill.core import corpus
from phrasemill.core.store import Store
from phrasemill.v1.artifacts_pb2 import Artifact
from phrasemill.v1.cleaning_pb2 import ReadOptions
from phrasemill.v1.cleaning_result_pb2 import Reading

KINDS = (corpus.QUERIES, corpus.GROUPS, "file")
_INSERT = "INSERT OR IGNORE INTO sources VALUES (?1, ?2, nullif(?3, ?2), NULL)"
_OPEN = """
    SELECT text FROM sources WHERE asked IS NULL AND spoken IS NULL
    UNION ALL
    SELECT DISTINCT spoken FROM sources AS marked WHERE asked IS NULL AND spoken IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM sources WHERE text = marked.spoken AND asked IS NULL AND spoken IS NULL)
"""


def is_log(artifact: Artifact) -> bool:
    """Whether it is a corpus of queries that no model generated."""
    return artifact.kind == corpus.QUERIES and not any(each.startswith("model-") for each in artifact.inputs)


def read(store: Store, artifact_id: str, how: ReadOptions, on_read: Callable[[Reading], object]) -> Iterator[str]:
    folder = store.folder(artifact_id, *KINDS)
    if store.get(artifact_id).kind == "file":
        from phrasemill.core.readers import read_texts

        for path in sorted(folder.iterdir()):
            yield from read_texts(path, how, on_read)
    else:
        for batch in corpus.read_groups(folder / corpus.FILE):
            yield from (group[0] if group else "" for group in batch)


class Sources:
    def __init__(self, folder: Path, max_chars: int, spoken: Callable[[str], str] = str) -> None:
        """`spoken` gives a source as the teacher is to read it."""
        self.spoken = spoken
        self._db = sqlite3.connect(folder / "sources.sqlite")
        self._db.executescript("""
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            CREATE TABLE sources (row INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE, spoken TEXT, asked INTEGER);
            CREATE TABLE verdicts (row INTEGER, rewrite TEXT, reason TEXT, detail TEXT, PRIMARY KEY (row, rewrite));
        """)
        self._max_chars, self._rows = max_chars, 0
        self.count = 0
        self.skipped: Counter[str] = Counter()
        self.readings: list[Reading] = []

    def add(self, text: str) -> None:
        self._rows += 1
        if not (text := " ".join(text.split())):
            self.skipped["empty"] += 1
        elif len(text) > self._max_chars:
            self.skipped["over_max_source_chars"] += 1
        elif self._db.execute(_INSERT, (self._rows, text, self.spoken(text))).rowcount:
            self.count += 1
        else:
            self.skipped["repeat"] += 1

    def draw(self, count: int, seed: int) -> None:
        """Sample `count` sources, by the lowest seeded hashes, so that a larger sample contains a smaller one."""
        if count >= self.count:
            return

        def rank(text: str) -> bytes:
            return hashlib.blake2b(text.encode(), digest_size=8, salt=seed.to_bytes(8)).digest()

        self._db.create_function("rank_of", 1, rank, deterministic=True)
        chosen = "SELECT row FROM sources ORDER BY rank_of(text) LIMIT ?"
        self._db.execute(f"DELETE FROM sources WHERE row NOT IN ({chosen})", (count,))
        self.skipped["not_drawn"] += self.count - count
        self.count = count

    def __iter__(self) -> Iterator[tuple[int, str, int | None]]:
        """Each source's row in the input, its text and, if it was settled early, the rewrites that it took."""
        return self._db.execute("SELECT row, text, asked FROM sources ORDER BY row")

    def wanted(self, samples: range) -> Iterable[tuple[str, int]]:
        """These sample numbers, for each source that is not settled. Those spoken alike share their requests."""
        return ((text, sample) for (text,) in self._db.execute(_OPEN) for sample in samples)

    def settle(self, rows: Iterable[int], asked: int) -> None:
        """Mark sources as needing no more than the `asked` rewrites that they have had."""
        self._db.executemany("UPDATE sources SET asked = ? WHERE row = ?", ((asked, row) for row in rows))

    def verdict(self, row: int, rewrite: str) -> tuple[str, str] | None:
        """The reason and the detail that an earlier round's check gave, which are empty for a faithful rewrite."""
        query = "SELECT reason, detail FROM verdicts WHERE row = ? AND rewrite = ?"
        found: tuple[str, str] | None = self._db.execute(query, (row, rewrite)).fetchone()
        return found

    def put_verdict(self, row: int, rewrite: str, reason: str, detail: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO verdicts VALUES (?, ?, ?, ?)", (row, rewrite, reason, detail))

    def close(self) -> None:
        self._db.close()
