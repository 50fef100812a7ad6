import numpy as np
import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment import intake


def test_the_sample_is_bounded_uniform_and_the_same_however_the_stream_is_cut(monkeypatch, receive):
    texts = [f"query {number}" for number in range(5_000)]
    whole = receive(texts, size=300)
    monkeypatch.setattr(intake, "_BATCH", 100)
    parts = intake.Intake("test", 300, np.random.default_rng(0))
    for start in range(0, len(texts), 77):
        parts.add(texts[start : start + 77])
    cut = parts.finish()
    assert cut.sample.equals(whole.sample)
    assert (len(cut), len(cut.sample)) == (5_000, 300)
    assert np.mean([int(text.split()[1]) for text in cut.sample["text"][:100]]) == pytest.approx(2_500, abs=450)


def test_hashes_tell_copies_from_reorderings_and_from_other_words(receive):
    received = receive(["Red  shoes", "red shoes", "shoes, red", "red red shoes", " ", "blue boots"])
    assert (len(received), received.blank) == (5, 1)
    assert received.hashes["exact"].is_duplicated().to_list() == [True, True, False, False, False]
    assert received.hashes["bag"].is_duplicated().to_list() == [True, True, True, False, False]


def test_a_long_query_is_refused_by_its_number(receive):
    with pytest.raises(InvalidInput, match="query 2: over 10,000 characters") as caught:
        receive(["short", "secret " * 2_000])
    assert "secret" not in str(caught.value)


def test_too_many_queries_are_refused(monkeypatch, receive):
    monkeypatch.setattr(intake, "MAX_QUERIES", 2)
    with pytest.raises(InvalidInput, match="over 2 queries"):
        receive(["a", "b", "c"])
