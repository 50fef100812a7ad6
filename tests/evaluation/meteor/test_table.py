"""Compiling the paraphrase table and keeping it in the cache."""

import gzip
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import CannotProceed
from phrasemill.evaluation.meteor import resources, table

ENTRIES = [("café au lait", "coffee"), ("coffee", "a cup"), ("coffee", "café"), ("coffee", "a cup")]


def write(path, entries):
    path.write_bytes(gzip.compress("".join(f"0.5\n{a}\n{b}\n" for a, b in entries).encode()))
    return path


def assert_holds(entries, words, trie):
    texts = list(words)
    for node in range(len(trie.last_word)):
        children = trie.last_word[trie.child_starts[node] : trie.child_starts[node + 1]].tolist()
        assert children == sorted(children)
        texts += [f"{texts[node]} {words[child]}" for child in children]
    for node, text in enumerate(texts):
        found = trie.paraphrases[trie.paraphrase_starts[node] : trie.paraphrase_starts[node + 1]]
        assert [texts[each] for each in found] == [b for a, b in entries if a == text]
    assert len(trie.paraphrases) == len(entries)


phrases = st.lists(st.sampled_from(["a", "b", "é"]), min_size=1, max_size=4).map(" ".join)


@given(st.lists(st.tuples(phrases, phrases), min_size=1))
def test_the_trie_keeps_every_entry_in_order(tmp_path_factory, entries):
    source = write(tmp_path_factory.getbasetemp() / "paraphrases.gz", entries)
    assert_holds(entries, *table.compile_table(source))


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Point the cache and the source at a small table, and record each build."""
    record = []

    def locate(name):
        record.append(name)
        time.sleep(0.05)
        return write(tmp_path / "source.gz", ENTRIES)

    monkeypatch.setattr(resources, "locate", locate)
    monkeypatch.setattr(table, "cache_folder", lambda: tmp_path / "cache")
    return record


def test_concurrent_callers_build_once(builds):
    with ThreadPoolExecutor(4) as pool:
        for loaded in pool.map(lambda _: table.load(), range(4)):
            assert_holds(ENTRIES, *loaded)
    assert len(builds) == 1


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-1], lambda b: b[:-8], lambda b: b[:-1] + b"\x7f"],
    ids=["emptied", "ragged", "cut", "altered"],
)
def test_a_damaged_table_is_rebuilt(builds, tmp_path, damage):
    table.load()
    [path] = tmp_path.glob("cache/meteor/*.bin")
    path.write_bytes(damage(path.read_bytes()))
    assert_holds(ENTRIES, *table.load())
    assert len(builds) == 2


def test_a_failed_build_leaves_nothing(builds, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(table.Path, "replace", full)
        with pytest.raises(CannotProceed, match="No space left"):
            table.load()
    assert {path.suffix for path in tmp_path.glob("cache/meteor/*")} <= {".lock"}
    assert_holds(ENTRIES, *table.load())
