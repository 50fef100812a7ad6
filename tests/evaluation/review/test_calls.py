import pytest

from phrasemill.client import Client
from phrasemill.core.errors import InvalidInput


def test_raters_see_no_system_and_the_key_holds_no_text(client):
    review = client.create_review({"alpha-net": ["red shoes"], "beta-net": ["blue hats"]}, options={"size": 2})
    assert all("red shoes" in shown and "-net" not in shown for shown in (review.page, review.sheet))
    assert "shoes" not in str(review.key)
    assert review.notes[0] == "alpha-net has only 1 of the 2 outputs asked for."


def test_a_server_answers_as_the_embedded_service_does(client, serve, sheet):
    systems = {"a": ["one", "two"], "b": ["three"]}
    review = client.create_review(systems)
    sheets = {"ann": sheet(dict.fromkeys(review.key.systems[0].items, True))}
    with Client(serve("evaluation")) as remote:
        assert remote.create_review(systems) == review
        assert remote.tally_review(review.key, sheets) == client.tally_review(review.key, sheets)


def test_a_tally_needs_ratings(client, review):
    with pytest.raises(InvalidInput, match="no ratings"):
        client.tally_review(review.key, {})
