"""The rules for one rewrite."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.synthesis import filters
from phrasemill.synthesis.tasks import Reply
from phrasemill.v1 import options_pb2, synthesis_pb2

QUESTION = "How far is Paris from Rome?"


def reason(source, text, skipped=()):
    return filters.judge(filters.Text(source), Reply(text, "stop", 0, 0), skipped)[1]


@pytest.mark.parametrize(
    ("source", "rewrite", "expected"),
    [
        (QUESTION, " ... ", "empty"),
        (QUESTION, "I'm sorry, but I can’t help with that.", "refused"),
        (QUESTION, "Sure! What is the distance from Paris to Rome?", "preamble"),
        (QUESTION, "Here is a simpler version: How far apart are Paris and Rome?", "preamble"),
        (QUESTION, "**Rewritten text:** How far apart are Paris and Rome?", "preamble"),
        (QUESTION, "1. How far apart are Paris and Rome?", "list"),
        (QUESTION, "Is Paris far from Rome?\nIs Rome far from Paris?", "list"),
        (QUESTION, '"how far is paris from rome"', "copy"),
        ("i do n't know .", "I don't know.", "copy"),
        ("A dog runs.", "A dog runs over the long grass and then it goes home to sleep.", "length"),
        ("how far is it to canada", "from here how distant is canada", ""),
        (QUESTION, "What is the distance from Paris to Rome?", ""),
        (QUESTION, "Tell me the distance from Paris to Rome.", ""),
        (QUESTION, "<think>\nHm.\n</think>\n“How far apart are Rome and Paris?”", ""),
        ("It costs 1,000.50 for twenty-one days.", "For 21 days the price is 1000.5.", ""),
        ("Two dogs run.", "A pair of dogs is running.", ""),
        ("Pages 3-5 are gone.", "Pages 3 to 5 are missing.", ""),
        ("Is the United States big?", "Is the US large?", ""),
        ("Is the food of India hot?", "Is Indian food spicy?", ""),
        ("how far is paris", "How distant is Paris?", ""),
        ("Dogs are running on grass.", "Puppies run across the lawn.", ""),
        ("I can't help you today.", "Sorry, I cannot assist you today.", ""),
        ("He could not come.", "He was unable to come.", ""),
        ("Here is the key: take it.", "Here's the key: have it.", ""),
        ("cheap flights paris", "Where can I find cheap Paris flights?", ""),
    ],
)
def test_reasons(source, rewrite, expected):
    assert reason(source, rewrite) == expected


def test_every_rule_can_be_turned_off():
    field = synthesis_pb2.SynthesisOptions.DESCRIPTOR.fields_by_name["skip_filters"]
    assert set(field.GetOptions().Extensions[options_pb2.option].choices) >= {*filters.RULES, "duplicate"}
    assert reason(QUESTION, "Sure!\n1. No, 5 in Oslo.", filters.RULES) == ""


@given(st.text(), st.text())
def test_any_text_gets_a_verdict_and_what_is_kept_is_one_new_line(source, text):
    rewrite, verdict = filters.judge(filters.Text(source), Reply(text, "stop", 0, 0))
    assert verdict or (len(rewrite.raw.splitlines()) == 1 and rewrite.raw != source)


def test_most_paraphrases_by_a_large_model_pass(data):
    with gzip.open(data / "llm" / "gpt_triplets_dev.tsv.gz", "rt", encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t") for line in file]
    verdicts = [reason(source, rewrite) for source, *rewrites in rows for rewrite in rewrites]
    assert verdicts.count("") > 0.8 * len(verdicts)


@pytest.mark.parametrize(
    ("reply", "tidied"),
    [
        ('"He said "go" twice."', 'He said "go" twice.'),
        ('"Go" means "leave"', '"Go" means "leave"'),
        ("'It's'", "It's"),
    ],
)
def test_only_quotes_round_the_whole_reply_go(reply, tidied):
    assert filters.tidy("A source.", reply) == tidied
