import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput

SUMMARIES = st.lists(st.sampled_from(["a", "b", "c", "running", "runs", "\n", "\n", "."]), max_size=20).map(" ".join)


@given(stem=st.booleans(), data=st.data())
def test_equals_rouge_score(agrees_with_rouge_score, segments, stem, data):
    agrees_with_rouge_score(data.draw(segments), stem)


@given(st.lists(st.tuples(SUMMARIES, st.lists(SUMMARIES.filter(str.strip), min_size=1, max_size=3)), min_size=1))
def test_summaries_of_several_lines_break_ties_as_rouge_score_does(agrees_with_rouge_score, pairs):
    agrees_with_rouge_score(pairs, stem=True)


@pytest.mark.parametrize("vocabulary", [2, 30])
def test_sentences_of_several_machine_words(agrees_with_rouge_score, vocabulary):
    draw = random.Random(vocabulary)

    def text():
        sizes = draw.choices([1, 63, 64, 65, 128, 140], k=draw.randint(1, 2))
        return "\n".join(" ".join(map(str, draw.choices(range(vocabulary), k=size))) for size in sizes)

    agrees_with_rouge_score([(text(), [text()]) for _ in range(15)])


def test_a_marker_stands_for_line_breaks(client):
    hypothesis, reference = "it rained <n> we left", "we left<n>it rained"
    scores = client.score([hypothesis], [reference], ["rougeL", "rougeLsum", "rouge1"], rouge={"line_break": "<n>"})
    assert [each.score for each in scores.values()] == [50, 100, 100]


def test_names_are_spelt_as_in_rouge_score(client):
    assert list(client.score(["a"], ["a"], ["ROUGELSUM", "rougel"])) == ["rougeLsum", "rougeL"]


def test_too_many_lines_are_refused(client):
    with pytest.raises(InvalidInput, match="a text of segment 2 has 2,001 lines, over the limit of 2,000"):
        client.score(["a", "a"], [["a"], ["a", "a\n" * 2001]], ["rougeLsum"])
