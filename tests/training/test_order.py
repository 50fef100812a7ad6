import itertools

import numpy as np
import pytest
import torch
from fixtures.models import TINY_LSTM, TINY_TRANSFORMER, made_up_queries, new_workspace
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.training import order, prepare
from phrasemill.v1.training_pb2 import TrainRequest


def prepared(rows, chosen):
    workspace = new_workspace(rows, chosen, privacy={"public": True})
    return prepare.prepare(workspace.read("request", TrainRequest), workspace, "cpu")


@given(st.integers(1, 3000), st.integers(0, 2**40))
def test_a_shuffle_is_a_permutation(size, seed):
    assert sorted(order.shuffled(np.arange(size), size, (seed,))) == list(range(size))


def test_a_shuffle_of_a_hundred_million_needs_only_the_places_asked_for():
    first = order.shuffled(np.arange(10_000), 10**8, (0, 0))
    assert len(set(first)) == 10_000
    assert np.histogram(first, 10, (0, 10**8))[0].min() > 900
    assert abs(np.corrcoef(first[:-1], first[1:])[0, 1]) < 0.05


@settings(max_examples=10)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=8).filter(lambda sizes: max(sizes) > 1))
def test_a_group_of_k_gives_each_of_its_ordered_pairs_once(sizes):
    groups = [[f"group {row} text {index}" for index in range(size)] for row, size in enumerate(sizes)]
    start, examples, _, _ = prepared(groups, TINY_TRANSFORMER)
    batch = examples.batch(np.arange(len(examples)), torch.device("cpu"))
    sources, targets = (
        start.tokenizer.decode([part.tolist() for part in tokens.split(side.lengths.tolist())])
        for side, tokens in [(batch.source, batch.source.tokens), (batch.inputs, batch.labels)]
    )
    assert list(zip(sources, targets, strict=True)) == [pair for g in groups for pair in itertools.permutations(g, 2)]
    assert examples.target_tokens == len(batch.labels)


@pytest.mark.parametrize("by_length", [False, True])
def test_an_epoch_has_every_example_once_and_a_cursor_continues_it(by_length, monkeypatch):
    monkeypatch.setattr(order, "POOL", 400)
    _, examples, _, _ = prepared(made_up_queries(1000), TINY_LSTM)
    drawn = list(itertools.islice(order.batches(examples, 500, by_length, 0, order.Cursor()), 100))
    epochs = [np.concatenate([batch for batch, cursor in drawn if cursor.epoch == epoch]) for epoch in (0, 1)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(1000))
    assert list(epochs[0]) != list(epochs[1])
    for (_, cursor), (following, _) in itertools.pairwise(drawn):
        assert list(next(order.batches(examples, 500, by_length, 0, cursor))[0]) == list(following)
    lengths = [examples.lengths(batch)[1] for batch, _ in drawn]
    assert all(430 < each.sum() < 570 for each in lengths)
    if by_length:
        assert sum(each.max() * len(each) for each in lengths) < 1.06 * sum(each.sum() for each in lengths)
