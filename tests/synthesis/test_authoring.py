"""Sources that the teacher writes."""

import pytest

from phrasemill.core.errors import CannotProceed
from phrasemill.synthesis import authoring
from phrasemill.synthesis.tasks import Reply


def test_only_whole_sentences_are_taken():
    text = 'Sure! Here they are.\nSentences:\n\n1. It rains.\n- "Does it?"\n3) It pours. And th.'
    assert authoring.sentences(Reply(text, "length", 0, 0)) == ["It rains.", "Does it?"]
    assert authoring.sentences(Reply("It rains.", "refusal", 0, 0)) == []


def test_sources_are_written_until_there_are_enough_and_more_cost_only_the_rest(client, teacher, groups):
    def write(source, tries, body):
        if source.startswith("Write ten"):
            return "\n".join(["It is the same."] * 5 + [f"It is {len(teacher.requests)} by {n}." for n in range(5)])
        return None

    teacher.script = write
    options = teacher.options(write_sources=25, topics=["bees", "boats"])
    estimate = client.estimate_synthesis(None, options)
    assert (estimate.sources, estimate.expected.requests, teacher.requests) == (25, 53, [])
    first = [group[0] for group in groups(client.synthesize(None, options))]
    assert (len(set(first)), len(teacher.requests)) == (25, 5 + 50)
    second = [group[0] for group in groups(client.synthesize(None, {**options, "write_sources": 31}))]
    assert (second[:25], len(teacher.requests)) == (first, 6 + 62)


def test_a_teacher_that_repeats_itself_is_not_asked_for_ever(client, teacher):
    teacher.script = lambda source, *_: "It is the same." if source.startswith("Write ten") else None
    with pytest.raises(CannotProceed, match=r"only 1 distinct .* of the 100,000"):
        client.synthesize(None, teacher.options(write_sources=100_000))
    assert len(teacher.requests) <= 100
