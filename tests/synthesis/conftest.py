"""Files of sources, and ways to read what a synthesis made."""

import json
import sqlite3
from contextlib import closing

import pytest

from phrasemill.core import corpus
from phrasemill.synthesis import throttle


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(throttle, "_FIRST_BACKOFF_SECONDS", 0.002)


@pytest.fixture
def questions(tmp_path):
    """Writes a file of `count` sources. A longer one begins with the lines of a shorter one."""

    def write(count):
        path = tmp_path / f"questions{count}.txt"
        path.write_text("".join(f"How do I fix error {number}?\n" for number in range(1, count + 1)))
        return path

    return write


@pytest.fixture
def groups(client):
    def read(result):
        with client.opened(result.corpus) as folder:
            return [group for batch in corpus.read_groups(folder / corpus.FILE) for group in batch]

    return read


@pytest.fixture
def rejects(client):
    def read(result):
        with client.opened(result.rejects) as folder:
            return [json.loads(line) for line in (folder / "rejects.jsonl").read_text().splitlines()]

    return read


@pytest.fixture
def stored(home):
    """The stored replies' texts, by key."""

    def read():
        if not (path := home / "replies" / "replies.sqlite").exists():
            return {}
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            return dict(db.execute("SELECT key, text FROM replies"))

    return read
