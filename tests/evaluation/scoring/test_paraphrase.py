import pytest
import sacrebleu

SOURCES = ["how do i learn to play the guitar", "what is the best way to lose weight", "where can i buy a cheap car"]
REFERENCES = ["how can i learn to play guitar", "what is the best way to get thin", "where do i find a cheap car"]
HYPOTHESES = [
    "how can i learn to play the guitar",
    " what is the best  way to lose weight",
    "Where can i buy a cheap car",
]


def test_checks_follow_their_definitions(client):
    scores = client.score(HYPOTHESES, REFERENCES, ["bleu", "ter"], sources=SOURCES, meaning=False)
    bleu, self_bleu = (sacrebleu.corpus_bleu(HYPOTHESES, [each]).score for each in (REFERENCES, SOURCES))
    assert list(scores) == ["bleu", "ter", "self_bleu", "ibleu", "copy_rate"]
    assert scores["self_bleu"].score == self_bleu
    assert scores["ibleu"].score == pytest.approx(0.8 * bleu - 0.2 * self_bleu)
    assert scores["copy_rate"].score == pytest.approx(100 / 3)


def test_the_copy_row_is_what_copying_scores(client):
    scores, copied = (client.score(each, REFERENCES, sources=SOURCES, meaning=False) for each in (HYPOTHESES, SOURCES))
    assert {name: each.copy_score for name, each in scores.items()} == {
        name: each.score for name, each in copied.items()
    }
    assert copied["copy_rate"].score == 100
    assert not client.score(HYPOTHESES, REFERENCES)["bleu"].HasField("copy_score")


def test_checks_take_bleus_options_and_have_segment_scores_and_intervals(client):
    references = [[each, "another reference"] for each in REFERENCES]
    options = {"meaning": False, "segments": True, "confidence": True, "bleu.lowercase": True}
    scores = client.score(HYPOTHESES, references, ["bleu"], sources=SOURCES, options=options)
    assert list(scores["copy_rate"].segments) == [0, 100, 0]
    assert scores["self_bleu"].segments[2] == pytest.approx(100)
    assert scores["self_bleu"].signature.startswith("nrefs:1|bs:1000|seed:12345|case:lc")
    assert scores["ibleu"].segments[2] == pytest.approx(0.8 * scores["bleu"].segments[2] - 20)
    assert all(each.interval.low <= each.score <= each.interval.high for each in scores.values())


@pytest.mark.slow
def test_faithful_needs_no_references_and_fails_what_meaning_passes(client):
    sources = ["Don't cancel my card, just freeze it.", "How can I learn to swim?", "Buy a gift card.", "Hi.", "Bye."]
    hypotheses = ["Don't freeze my card, just cancel it.", "How do I learn swimming?", "Buy a gift voucher.", "Hi.", ""]
    scores = client.score(
        hypotheses, None, ["faithful", "meaning"], sources=sources, segments=True, protect=["gift card"]
    )
    assert (scores["faithful"].segments, scores["faithful"].score) == ([0, 100, 0, 100, 0], 40)
    assert scores["meaning"].segments[0] > 90 and "ibleu" not in scores
    assert list(client.score(["Hi."], None, ["faithful"], sources=["Hi."])) == ["faithful", "self_bleu", "copy_rate"]


@pytest.mark.slow
def test_meaning_tells_a_paraphrase_from_another_question(client):
    hypotheses = ["what is a good method for learning guitar", SOURCES[1], "who won the football match"]
    result = client.score(hypotheses, REFERENCES, ["bleu"], sources=SOURCES, segments=True)["meaning"]
    paraphrase, copy, unrelated = result.segments
    assert unrelated < 20 < 70 < paraphrase < copy == result.copy_score == 100
    assert result.score == pytest.approx((paraphrase + copy + unrelated) / 3)
