import pytest

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment.samples import choose_held_out

REAL = [f"query {number}" for number in range(100)]


def test_without_train_the_real_queries_are_split_in_two(samples):
    drawn = samples(["new"], REAL, [])
    assert len(drawn.held_out) == len(drawn.reference) == 50
    assert sorted([*drawn.held_out.texts, *drawn.reference.texts]) == sorted(REAL)


def test_a_whole_log_given_as_real_loses_its_training_part(receive):
    notes = []
    held_out = choose_held_out(receive(REAL), receive(REAL[:80]), notes)
    assert sorted(held_out.sample["text"]) == REAL[80:]
    assert notes == ["80% of the real queries are training queries, so only the others count as held out."]


def test_a_small_overlap_stays_and_is_noted(receive):
    notes = []
    assert len(choose_held_out(receive(REAL), receive(REAL[:20]), notes)) == 100
    assert notes[0].startswith("20% of the real queries")


def test_training_queries_cannot_be_their_own_baseline(receive):
    with pytest.raises(InvalidInput, match="held out"):
        choose_held_out(receive(REAL), receive(REAL), [])
