import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.cleaning.leaks import HeldOut, flatten
from phrasemill.core.errors import InvalidInput

TEST = [("Why do n't cats -LRB- all -RRB- swim ?", "Can cats swim ?"), ("Is it late ?", "What time is it ?")]
TRAIN = [
    ("can cats swim", "why dont cats all swim"),
    ("Do cats like water?", "Why don’t cats (all) swim?", "CAN CATS SWIM?"),
    ("Can cats swim?", "Are cats swimmers?"),
    ("Who are you?", "What is your name?"),
]


@pytest.mark.parametrize("cleaned", [False, True])
def test_test_pairs_go_in_any_form_and_shared_sentences_are_reported(client, write, rows, cleaned):
    test = client.clean_pairs([write(TEST)], {"test_set": True}).corpus if cleaned else write(TEST)
    result = client.clean_pairs([write(TRAIN)], exclude_pairs=[test])
    assert rows(result.corpus) == [list(group) for group in TRAIN[2:]]
    assert dict(result.rejected) == {"test_pair": 2}
    assert (result.held_out, result.held_out_seen) == (2, 1)


def test_pretraining_groups_with_a_test_question_are_removed_and_counted(client, write, rows):
    questions = write(["can cats swim"], "txt")
    for held in (write(TEST), questions, client.clean_queries([questions]).corpus):
        result = client.clean_pairs([write(TRAIN)], exclude_texts=[held])
        assert (rows(result.corpus), dict(result.rejected)) == ([list(TRAIN[3])], {"test_text": 3})


def test_a_held_out_file_with_no_pair_is_refused(client, write):
    with pytest.raises(InvalidInput, match="no pair to exclude"):
        client.clean_pairs([write(TRAIN)], exclude_pairs=[write(["a;b"])])


GROUPS = st.lists(st.lists(st.integers(0, 9).map(lambda n: 2**64 - 1 - n), min_size=1, max_size=4), max_size=6)


@given(GROUPS, GROUPS)
def test_leaks_are_those_that_sets_find(held, train):
    lists = pl.List(pl.UInt64)
    held_out, flat = HeldOut([pl.Series(held, dtype=lists)]), flatten(pl.Series(train, dtype=lists))
    for found, least in ((held_out.rows_with_a_sentence(flat), 1), (held_out.rows_with_a_pair(flat), 2)):
        assert set(found) == {i for i, row in enumerate(train) if any(len({*row} & {*each}) >= least for each in held)}
    held_out.mark_trained_on(flat["sentence"])
    assert held_out.groups_trained_on() == sum(bool({*each} & {*flat["sentence"]}) for each in held)
