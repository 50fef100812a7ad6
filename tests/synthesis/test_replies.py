"""The store of replies."""

import sqlite3
from contextlib import closing

import pytest

from phrasemill.core.errors import CannotProceed
from phrasemill.synthesis import prompts, replies
from phrasemill.synthesis.replies import ReplyStore, Stored
from phrasemill.synthesis.tasks import Failure, Reply, Task


def test_a_reply_is_seen_by_others_at_once_and_a_failure_never(tmp_path):
    stored = Stored(Reply("text \0 é", "stop", 3, 4), 16, 1, False)
    with closing(ReplyStore(tmp_path)) as writer, closing(ReplyStore(tmp_path)) as reader:
        writer.put(b"a", stored)
        writer.put_failure(b"b", Failure("failed", "HTTP 500"))
        assert (reader.get(b"a", 99), reader.get(b"b", 99), reader.failure(b"b")) == (stored, None, None)


def test_keys_stay_as_they_are():
    """A change here makes every user buy every reply again."""
    task = Task("model at this machine", prompts.preset("published"), {"temperature": 0.5}, 256)
    assert task.request("a source", 1).key.hex() == "19d1ab693d5e208c2ad11cc61455520600000001"


def test_a_newer_or_damaged_store_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "replies.sqlite")) as db:
        db.execute(f"PRAGMA user_version = {replies.FORMAT_VERSION + 1}")
    with pytest.raises(CannotProceed, match="newer Phrasemill"):
        ReplyStore(tmp_path)
    (tmp_path / "replies.sqlite").write_text("not a database" * 100)
    with pytest.raises(CannotProceed, match="restore or remove"):
        ReplyStore(tmp_path)
