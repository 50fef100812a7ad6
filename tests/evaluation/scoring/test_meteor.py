import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation import meteor

pytestmark = pytest.mark.slow


def test_corpus_and_segment_scores_and_an_interval(client):
    hypotheses = ["the cat was sat on the mat", "buy a car", "play jazz"]
    references = [["the cat sat on the mat"], ["purchase an automobile", "get a car"], ["play some jazz music"]]
    rows = meteor.statistics(hypotheses, references)
    result = client.score(hypotheses, references, ["meteor"], segments=True, confidence=True)["meteor"]
    assert result.score == meteor.aggregate(rows.sum(0))
    assert list(result.segments) == meteor.aggregate(rows).tolist()
    assert result.interval.low < result.score < result.interval.high
    assert result.segment_signature == f"nrefs:var|{meteor.SIGNATURE}"


def test_its_own_limit_names_the_segment_in_the_whole_corpus(client):
    with pytest.raises(InvalidInput, match="segment 5001 "):
        client.score(["a"] * 5000 + ["a " * (meteor.MAX_WORDS + 1)], ["a"] * 5001, ["meteor"])
