"""Which texts become sources."""

import tempfile
from contextlib import closing
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.synthesis.sources import Sources


def drawn(texts, count, seed):
    with tempfile.TemporaryDirectory() as folder, closing(Sources(Path(folder), 100)) as sources:
        for text in texts:
            sources.add(text)
        sources.draw(count, seed)
        assert sources.count + sources.skipped.total() == len(texts)
        return [text for _, text, _ in sources]


@settings(max_examples=30)
@given(st.lists(st.text("abc", max_size=3)), st.integers(1, 10), st.integers(0, 2**63 - 1))
def test_a_draw_is_distinct_in_order_and_within_a_larger_one(texts, count, seed):
    distinct, small = list(dict.fromkeys(filter(None, texts))), drawn(texts, count, seed)
    assert small == [text for text in distinct if text in small]
    assert len(small) == min(count, len(distinct))
    assert set(small) <= set(drawn(texts[::-1], count + 1, seed))


def test_the_seed_decides_the_draw():
    texts = list(map(str, range(100)))
    assert drawn(texts, 10, 0) != drawn(texts, 10, 1)


def test_a_files_texts_are_sent_as_they_are(client, teacher, tmp_path):
    kept = ["See www.example.com for {source}.", "null", "007", "word " * 39 + "end"]
    (path := tmp_path / "sources.txt").write_text("\n".join([*kept, "null", "x" * 1001]))
    result = client.synthesize(path, teacher.options())
    assert (set(teacher.tries), dict(result.skipped)) == (set(kept), {"repeat": 1, "over_max_source_chars": 1})


def test_a_column_can_be_named(client, teacher, tmp_path):
    (path := tmp_path / "sources.csv").write_text("left,right\na red car,a big dog\n")
    client.synthesize(path, teacher.options(read={"columns": ["right"]}))
    assert set(teacher.tries) == {"a big dog"}
