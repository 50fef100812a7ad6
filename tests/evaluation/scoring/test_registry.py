import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.scoring.registry import METRICS


@pytest.mark.parametrize("name", sorted(METRICS.keys() - {"meaning", "faithful", "bertscore"}))  # Those need models.
def test_every_metric_keeps_the_contract(name, client):
    references = ["book a table for two people", "play some jazz music for me"]
    poor = ["reserve a table for two", "play the news"]

    def score(hypotheses, times=1):
        how = {"sources": ["get a table", "play jazz"] * times, "meaning": False, "segments": True, "confidence": True}
        return client.score(hypotheses * times, references * times, [name], **how)[name]

    once, perfect = score(poor), score(references)
    assert once.name and once.signature and len(once.segments) == 2 and once.interval.low <= once.interval.high
    assert list(score(poor, 2).segments) == 2 * list(once.segments)
    assert once.better in ("", "higher" if perfect.score > once.score else "lower")


def test_an_unknown_metric_lists_the_known(client):
    with pytest.raises(
        InvalidInput, match=r"unknown metric 'rouge'; the metrics are bleu, chrf, chrf\+\+, ter, meteor"
    ):
        client.score(["a"], ["a"], ["bleu", "rouge"])


def test_names_keep_their_order_in_any_case_and_count_once(client):
    assert list(client.score(["a"], ["a"], ["TER", "chrF", "ter"])) == ["ter", "chrf"]
    assert list(client.score(["a"], ["a"])) == ["bleu", "chrf", "ter"]


def test_a_check_needs_sources(client):
    with pytest.raises(InvalidInput, match="ibleu compares with the sources"):
        client.score(["a"], ["a"], ["ibleu"])
