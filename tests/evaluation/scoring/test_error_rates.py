import random

import pytest
from hypothesis import given
from hypothesis import strategies as st


@given(data=st.data())
def test_equals_jiwer(agrees_with_jiwer, segments, data):
    agrees_with_jiwer(data.draw(segments))


@pytest.mark.parametrize("size", [3, 20, 64, 130, 300, 2_000, 2_100, 5_000])
def test_ties_break_as_in_jiwer_at_every_length(agrees_with_jiwer, size):
    draw = random.Random(size)

    def text(separator):
        return separator.join(draw.choices("abc", k=size + draw.randint(-3, 3)))

    for separator in ("", " "):
        for _ in range(20 if size < 1000 else 2):
            agrees_with_jiwer([("a", ["b"]), (text(separator), [text(separator)])])


def test_one_long_text_against_a_short_one(agrees_with_jiwer):
    agrees_with_jiwer([("ab " * 16_000, ["b a " * 20]), ("ba", ["ab " * 16_000])])


def test_the_reference_with_the_fewest_edits_counts(client):
    score = client.score(["a b c", "x"], [["a b c d e f", "a b d"], ["y", "x z"]], ["wer"], segments=True)["wer"]
    assert list(score.segments) == pytest.approx([100 / 3, 100])
    assert (score.score, score.errors.substitutions, score.errors.ref_len, score.better) == (50, 2, 4, "lower")
