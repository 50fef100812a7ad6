import pytest

from phrasemill.core.errors import InvalidInput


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
