import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasemill.cleaning.splits import sizes
from phrasemill.v1.cleaning_pb2 import SplitOptions

QUERIES = [f"{word} number {n}" for n in range(200) for word in ("Query", "QUERY")]
SHARE = st.floats(0, 0.5)


@given(st.integers(0, 50), SHARE, SHARE)
def test_a_positive_share_takes_a_row_and_training_keeps_one(rows, dev, test):
    taken = sizes(rows, SplitOptions(dev=dev, test=test))
    assert sum(taken.values()) < max(rows, 1)
    assert rows < 3 or (bool(taken["dev"]), bool(taken["test"])) == (dev > 0, test > 0)


def test_splits_are_exact_disjoint_seeded_and_free_of_the_order(client, write, rows):
    def split(lines, seed):
        options = {"split": {"sample": 100, "dev": 0.1, "test": 0.2, "max_test": 15, "seed": seed}}
        result = client.clean_queries([write(lines[:150]), write(lines[150:])], options)
        assert dict(result.rejected) == {"repeat": 200, "not_sampled": 100}
        return [set(rows(each)) for each in (result.corpus, result.dev, result.test)]

    first = split(QUERIES, 1)
    assert list(map(len, first)) == [75, 10, 15]
    assert len(set.union(*first)) == 100
    assert split(random.Random(0).sample(QUERIES, len(QUERIES)), 1) == first
    assert len(set.union(*split(QUERIES, 2)) & set.union(*first)) < 70


def test_a_split_is_the_same_in_every_version(client, write, rows):
    sampled = client.clean_queries([write(QUERIES)], {"split.sample": 2, "lowercase": True}).corpus
    assert rows(sampled) == ["query number 35", "query number 90"]
    pairs = [(f"a {n}", f"b {n}") for n in range(100)]
    dev = client.clean_pairs([write(pairs)], {"split.dev": 0.02, "split.seed": 7}).dev
    assert rows(dev) == [["a 13", "b 13"], ["a 73", "b 73"]]


def test_no_pair_of_a_split_is_left_in_an_overlapping_group(client, write, rows):
    groups = [(f"a {n}", f"b {n}", f"{word} {n}") for n in range(30) for word in ("c", "d")]
    result = client.clean_pairs([write(groups)], {"split.dev": 0.1, "split.test": 0.1})
    assert not {row[0] for row in rows(result.corpus)} & {row[0] for row in rows(result.dev) + rows(result.test)}
    assert result.kept + result.rejected["test_pair"] == 60


@pytest.mark.parametrize("seed", range(3))
def test_a_split_by_component_shares_no_sentence(client, write, rows, seed):
    chains = [(f"s {n} {i}", f"s {n} {i + 1}") for n in range(40) for i in range(50 if n == 0 else n % 3 + 1)]
    options = {"split": {"dev": 0.1, "test": 0.1, "seed": seed}, "split_by_component": True}
    result = client.clean_pairs([write(chains)], options)
    parts = [set(itertools.chain(*rows(each))) for each in (result.corpus, result.dev, result.test)]
    assert sum(map(len, parts)) == len(set.union(*parts))
    assert (result.kept, result.held_out, result.held_out_seen) == (len(chains), 26, 0)
    assert client.clean_pairs([write(chains)], options | {"split_by_component": False}).held_out_seen > 0
