"""The whole check, with its models. The cases are model-written."""

import pytest

from phrasemill.text.faithfulness.check import Check

pytestmark = pytest.mark.slow

TOPICS = ["garden", "kitchen", "library", "garage", "station", "museum", "harbour", "bakery", "school", "theatre"]
STORY = [f"The {topic} is very large and people visit it often." for topic in TOPICS] * 8


def reasons(*pairs, **options):
    return [fault and fault.reason for fault in Check(**options).faults(pairs)]


def test_the_models_find_what_no_rule_can():
    assert reasons(
        ("How can I learn to swim?", "How do I learn swimming?"),
        ("How can I learn to swim?", "How can I bake good bread?"),
        ("A man in a red coat walks a dog.", "A man in a coat walks a dog."),
        ("A man walks a dog.", "A tired man walks a dog."),
        ("send the money to maria", "send the money to laura"),
        ("send the money to maria", ""),
    ) == [None, "meaning", "omission", "addition", "names", "names"]


def test_a_skipped_reason_is_not_given():
    pair = "A man in a red coat walks a dog.", "A man in a coat walks a dog."
    assert reasons(pair, skipped=["omission"]) == [None]


def test_a_text_longer_than_the_models_read_is_checked_to_its_end():
    source = " ".join([*STORY, "The owner keeps bees on the roof."])
    same, shorter = source.replace("very large", "very big"), " ".join(STORY)
    assert reasons((source, same), (source, shorter)) == [None, "omission"]


def test_only_as_many_candidates_are_checked_as_are_needed():
    candidates = ["pay 5 now", "send 4 now", "give 3 now", "transfer 4 now", "hand over 9 now"]
    (choice,) = Check(min_similarity=0).choose(["pay 4 now"], [candidates], [2])
    assert (choice.kept, [text for text, _ in choice.rejected]) == (candidates[1::2], candidates[:3:2])


def test_another_language_is_not_held_to_english_rules():
    source = "Ich möchte meine Karte sperren."
    rewrites = {
        "Ich will meine Karte sperren lassen.": None,
        "Ich möchte meine Karte entsperren.": "opposite",
        "Ich möchte meine Karte nicht sperren.": "negation",
        "Ich möchte meine Adresse ändern.": "meaning",
        "I want to block my card.": "language",
    }
    assert reasons(*((source, text) for text in rewrites)) == list(rewrites.values())
