import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.evaluation.scoring import calls
from phrasemill.evaluation.scoring.kernels.packed import columns_of
from phrasemill.evaluation.scoring.kernels.symbols import code_points
from phrasemill.evaluation.scoring.registry import METRICS
from phrasemill.evaluation.scoring.texts import blanks, count_tokenised, non_ascii
from phrasemill.v1.scoring_pb2 import Segments


def packed(texts):
    return columns_of(Segments(references=texts))[0]


@given(data=st.data())
def test_each_column_holds_its_own_texts(texts, data):
    column = st.lists(texts | st.just("\ufeff" + "long " * 40), max_size=3)
    references, sources, hypotheses, *rivals = expected = data.draw(st.lists(column, min_size=3, max_size=6))
    message = Segments(
        references=references,
        sources=sources,
        hypotheses=hypotheses,
        reference_counts=[10, 300],
        rivals=[{"hypotheses": each} for each in rivals],
    )
    found = columns_of(message)
    assert [list(each) for each in found] == [[each[at] for at in range(len(each))] for each in found] == expected


def test_a_newer_callers_fields_are_ignored():
    known = Segments(hypotheses=["a"], rivals=[{"hypotheses": ["b"]}]).SerializeToString()
    message = Segments.FromString(b"\x08\x7f" + known + b"\x7d1234" + b"\x2a\x05\x10\x7f\x0a\x01c")
    assert [list(each) for each in columns_of(message)] == [[], [], ["a"], ["b"], ["c"]]


@given(data=st.data(), lowercase=st.booleans())
def test_it_answers_as_a_list_does(texts, data, lowercase):
    column = data.draw(st.lists(texts | st.sampled_from([" .", ".", "a .", "\u3000", "\u1680\x85"]), min_size=1))
    ours = packed(column)
    assert [each.tolist() for each in code_points(ours, lowercase)] == [
        each.tolist() for each in code_points(column, lowercase)
    ]
    assert (blanks(ours), count_tokenised(ours)) == (blanks(column), count_tokenised(column))
    assert list(non_ascii(ours)) == non_ascii(column)


def test_every_character_decodes_and_lowers_as_in_python():
    text = "".join(chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000)
    assert list(packed([text])) == [text]
    text = text.replace("İ", "").replace("Σ", "")
    assert code_points(packed([text]), lowercase=True).values.tobytes() == text.lower().encode("utf-32")[4:]


@pytest.mark.slow
@settings(max_examples=25)
@given(data=st.data())
def test_every_metric_scores_a_large_message_as_a_small_one(client, monkeypatch, texts, data):
    row = st.tuples(texts, texts, texts, st.lists(texts, min_size=1, max_size=3))
    old, new, sources, references = zip(*data.draw(st.lists(row, min_size=1, max_size=4)), strict=True)
    names = sorted(METRICS.keys() - {"bertscore", "meaning", "faithful", "meteor"})
    names = data.draw(st.lists(st.sampled_from(names), min_size=1, unique=True))

    def score(threshold):
        monkeypatch.setattr(calls, "_PACKED_TEXTS", threshold)
        options = {"sources": sources, "meaning": False, "segments": True, "test": "none"}
        return client.compare({"old": old, "new": new}, references, names, **options)

    assert score(0) == score(1000)
