from concurrent.futures import ThreadPoolExecutor

import pytest
from fixtures.models import made_up_pairs, store_corpus

from phrasemill.client import Client
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build, resolve
from phrasemill.generation.filters import flaw
from phrasemill.generation.reranking import rank
from phrasemill.v1.generation_pb2 import ParaphraseOptions

NEW_PAIRS = [pair for pair in made_up_pairs(60, seed=7) if pair not in made_up_pairs(600)]
SOURCES = [source for source, _ in NEW_PAIRS]
UNCHECKED = {"precision": "float32", "faithful": False}


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
def test_each_back_end_paraphrases_new_sentences(client, paraphrase_model, precision):
    results = client.paraphrase(paraphrase_model, ["", *SOURCES, "  "], {"precision": precision, "faithful": False})
    assert (results[0], results[-1]) == ([], [])
    assert sum(found == [right] for found, (_, right) in zip(results[1:-1], NEW_PAIRS, strict=True)) > 0.8 * len(
        SOURCES
    )


def test_several_paraphrases_differ(client, paraphrase_model):
    (found,) = client.paraphrase(paraphrase_model, SOURCES[:1], {"count": 5, **UNCHECKED})
    assert len(set(found)) == 5


def test_concurrent_callers_get_what_each_would_get_alone(client, paraphrase_model, serve):
    texts, options = ["?", *SOURCES[:30], " ".join(SOURCES[:4])], UNCHECKED
    alone = [client.paraphrase(paraphrase_model, [text], options) for text in texts]
    with Client(serve("generation")) as remote, ThreadPoolExecutor(16) as pool:
        model = remote.load_model(paraphrase_model)
        assert list(pool.map(lambda text: remote.paraphrase(model, [text], options), texts)) == alone


def test_a_long_line_is_an_error_with_its_number(client, paraphrase_model):
    with pytest.raises(InvalidInput, match=r"line 1501 is too long.* 256 tokens"):
        client.paraphrase(paraphrase_model, [""] * 1500 + ["cheap " * 300], UNCHECKED)


def test_in_a_corpus_a_long_text_keeps_its_row_and_is_counted(client, paraphrase_model):
    rows = store_corpus([["cheap " * 300, "long"], NEW_PAIRS[0]])
    result = client.paraphrase_corpus(paraphrase_model, rows, UNCHECKED)
    assert (result.corpus.counts["rows"], dict(result.dropped)) == (2, {"too_long": 1})


def ranked(**options):
    candidates = ["how do I swim", "How can I swim?", "how can i swim", "What is the way to swim?", "a a a a", ""]
    chosen = resolve(build(ParaphraseOptions, {"count": 9, "novelty": 0, **options}))
    return rank("How do I swim?", candidates, [-0.1, -0.2, -0.3, -0.5, 0, 0], chosen)


def test_copies_repeats_and_loops_are_never_paraphrases():
    assert ranked() == ["How can I swim?", "What is the way to swim?"]
    assert ranked(allow_copy=True)[0] == "how do I swim"


def test_novelty_prefers_new_wording():
    assert ranked(novelty=1)[0] == "What is the way to swim?"


def test_reordering_lets_the_words_stay_and_consensus_keeps_what_most_candidates_say():
    def best(candidates, **options):
        chosen = resolve(build(ParaphraseOptions, {"novelty": 0, **options}))
        return rank("cheap hotels in oslo today", candidates, [-0.1, -0.2, -0.3], chosen)[0]

    candidates = ["cheap hotels in oslo now", "today oslo hotels cheap", "budget rooms"]
    assert [best(candidates, **each) for each in ({}, {"reordering": 1}, {"novelty": 1})] == candidates
    candidates = ["budget hotels", "budget hotels in oslo", "inexpensive hotels in oslo"]
    assert [best(candidates), best(candidates, consensus=1)] == candidates[:2]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("state of state of state of ohio", "looping"),
        ("tax form tax return tax form return tax form", "looping"),
        ("hahahahahahahaha", "looping"),
        ("caf\ufffd", "broken_text"),
        ("two\u2028lines", "broken_text"),
        ("red \x1b[2J shoes", "broken_text"),
        ("\u200f dust mask", "broken_text"),
        ("می\u200cخواهم", None),
        ("", "empty"),
        ("new york new york hotel", None),
        ("1000000 dollars", None),
    ],
)
def test_flaws(text, reason):
    assert flaw(text) == reason
