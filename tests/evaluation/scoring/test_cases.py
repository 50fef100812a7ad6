"""Failures that users have reported against similar tools."""

import random

import pytest
import sacrebleu

from phrasemill.core.errors import InvalidInput

TWO = ["book a table for two", "zzz yyy xxx www"]
THEIR_REFERENCES = ["book a table for two", "play some jazz music"]
JAZZ, LONGER = "play some jazz music", "please play some jazz music for me right now"


@pytest.mark.parametrize(
    ("hypotheses", "references", "expected"),
    [
        (TWO, [[each] for each in THEIR_REFERENCES], [59.6949, 52.1237, 44.4444]),
        (TWO, THEIR_REFERENCES, [59.6949, 52.1237, 44.4444]),
        ([JAZZ], [[LONGER, ""]], [28.6505, 48.6708, 55.5556]),
        ([JAZZ], [[" ", LONGER, None]], [28.6505, 48.6708, 55.5556]),
        ([JAZZ, "um"], [[JAZZ], [""]], [94.5742, 100, 25]),
        ([""], [[""]], [0, 0, 0]),
        ([""], [["play some jazz"]], [0, 0, 100]),
    ],
)
def test_bleu_chrf_and_ter(client, hypotheses, references, expected):
    assert [round(each.score, 4) for each in client.score(hypotheses, references).values()] == expected


@pytest.mark.parametrize("references", [[THEIR_REFERENCES], [THEIR_REFERENCES[:1]]], ids=["transposed", "too few"])
def test_references_for_one_of_two_hypotheses_are_an_error_with_both_counts(client, references):
    with pytest.raises(InvalidInput, match="2 in hypotheses but 1 in references"):
        client.score(TWO, references)


def test_a_corpus_of_three_word_queries_says_why_bleu_is_zero(client):
    result = client.score(["cheap flights paris"], [["cheap flights paris"]], ["bleu"], segments=True)["bleu"]
    assert (result.score, list(result.segments)) == (0, [pytest.approx(100)])
    assert "no hypothesis has 4 words" in result.note
    assert not client.score([JAZZ], [[JAZZ]])["bleu"].HasField("note")


@pytest.mark.parametrize("mark", ["\n", "\r", "\u2028", "\x85"])
def test_a_line_break_does_not_end_a_segment(client, mark):
    scores = client.score([JAZZ.replace(" ", mark), TWO[0]], [[JAZZ], [TWO[0].replace(" ", mark)]], segments=True)
    assert [[round(value) for value in each.segments] for each in scores.values()] == [[100, 100], [100, 100], [0, 0]]


@pytest.mark.slow
def test_meteor(client):
    references = [["the cat sat on the mat"], ["book a ||| table"]]
    result = client.score(["the cat was sat on the mat", "table"], references, ["meteor"], segments=True)["meteor"]
    assert list(result.segments) == [pytest.approx(51.19556177223324, rel=1e-14), pytest.approx(8.5409, abs=5e-5)]


def test_ter_on_a_200_word_segment(client):
    reference = [f"w{n}" for n in random.Random(0).choices(range(150), k=200)]
    hypothesis = [*reference[:20], *reference[26:50], *reference[20:26], "extra", *reference[50:170], *reference[174:]]
    pair = " ".join(hypothesis), [" ".join(reference)]
    assert client.score([pair[0]], [pair[1]], ["ter"])["ter"].score == sacrebleu.sentence_ter(*pair).score
