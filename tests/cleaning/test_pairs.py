import json
import re

import pytest

from phrasemill.core.errors import InvalidInput

LONG = " ".join(["word"] * 101)
LABELLED = [
    ("sentence1", "sentence2", "label"),
    ("Where is it ?", "Where can it be ?", "1"),
    ("Where is it?", "Who is he?", "0"),
    ("where can it be", "where is it", "TRUE"),
    ("Go home.", "go home", "1"),
    ("Hi", "Hello to you, my dear friend", "1"),
    ("Short", LONG, "1"),
    ("Alone", "", "1"),
    ("Well", "...", "1"),
    ("", "", ""),
    ("One", "Two", "maybe"),
]


def test_each_row_gets_its_verdict(client, write, rows):
    result = client.clean_pairs([write(LABELLED)])
    assert rows(result.corpus) == [["Where is it?", "Where can it be?"]]
    reasons = "not_duplicate repeat identical ratio too_long one_text no_information blank malformed"
    assert dict(result.rejected) == dict.fromkeys(reasons.split(), 1)


def test_a_test_set_keeps_its_order_and_its_poor_rows(client, write, rows):
    result = client.clean_pairs([write([*LABELLED, LABELLED[1]])], {"test_set": True})
    first = ["Where is it?", "Where can it be?"]
    assert rows(result.corpus) == [first, *(list(LABELLED[i][:2]) for i in (3, 4, 5, 6, 8)), first]


def test_a_group_loses_only_its_bad_texts_and_groups_are_never_chained(client, write, rows):
    result = client.clean_pairs([write([("a cat", "A cat!", LONG, "one cat", "the cat"), ("the cat", "that cat")])])
    assert rows(result.corpus) == [["a cat", "one cat", "the cat"], ["the cat", "that cat"]]
    assert result.dropped_texts == 2


def test_seven_captions_with_a_line_break_are_one_group(client, write, rows):
    captions = [f"A dog with {n} bones." for n in range(6)] + ["A dog\nasleep.\n"]
    path = write([json.dumps({"annotations": [{"image_id": 1, "caption": text} for text in captions]})], "json")
    assert rows(client.clean_pairs([path]).corpus) == [[*captions[:6], "A dog asleep."]]


@pytest.mark.parametrize(
    ("options", "rejected"),
    [
        ({"min_score": 0.4, "max_score": 0.9}, {"score": 2}),
        ({"min_words": 2}, {"too_short": 1}),
        ({"max_ratio": 1.5}, {"ratio": 1}),
    ],
)
def test_the_filters(client, write, options, rejected):
    path = write([("a b", "c d", "0.2"), ("e f", "g h", "0,5"), ("i", "j k", "0.95")])
    assert dict(client.clean_pairs([path], options).rejected) == rejected


def test_text_can_stay_tokenised_or_be_lower_cased(client, write, rows):
    result = client.clean_pairs([write([("Do n't .", "Stop .")])], {"detokenize": False, "lowercase": True})
    assert rows(result.corpus) == [["do n't .", "stop ."]]


def test_a_huge_group_is_rejected(client, write):
    path = write([("a", "b"), [f"cat {n}" for n in range(101)]])
    assert dict(client.clean_pairs([path]).rejected) == {"too_many": 1}


def test_a_filter_on_scores_needs_scores(client, write):
    with pytest.raises(InvalidInput, match=r"read\.score_column"):
        client.clean_pairs([write([("a", "b")])], {"min_score": 0.5})


def test_a_label_may_be_any_spelling_of_its_number(client, write):
    labels = ["1.0", "1,00", "1.00E+00", "\uff11", "0.0", "0e0", "10", "0.5"]
    lines = [("text1", "text2", "label"), *((f"a {n}", f"b {n}", label) for n, label in enumerate(labels))]
    result = client.clean_pairs([write(lines)])
    assert (result.kept, dict(result.rejected)) == (4, {"not_duplicate": 2, "malformed": 2})


@pytest.mark.parametrize("scores", [["4.6", "0.4", "1.0"], ["0.92", "0.0", "0.2"]])
def test_pairs_that_people_rated_need_a_least_score(client, write, rows, scores):
    pairs = [["A cat naps.", "A cat sleeps."], ["It rains.", "Stocks rose."], ["He runs.", "She paints."]]
    file = write([*pair, score] for pair, score in zip(pairs, scores, strict=True))
    with pytest.raises(InvalidInput, match="some are no paraphrases") as error:
        client.clean_pairs([file])
    least = re.search(r"min_score=([\d.]+),", str(error.value))[1]
    assert rows(client.clean_pairs([file], {"min_score": least}).corpus) == pairs[:1]
    assert client.clean_pairs([file], {"read.score_column": "none"}).kept == 3


def test_many_scored_pairs_need_no_labels(client, write):
    """polars cuts so large a frame into parts, and then does not broadcast a constant condition."""
    rows = [(f"car {number}", f"auto {number}", "0.9") for number in range(50_000)]
    assert client.clean_pairs([write([("source", "target", "score"), *rows])]).kept == len(rows)
