"""Every pace gives the same results. On a CPU, a recording of the step's operations stands in for a CUDA graph."""

import random

import pytest
import torch
from fixtures.architectures import END, SHAPES, START, tiny_model
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from phrasemill.nn import graphs, stepping
from phrasemill.nn.batch import Sequences
from phrasemill.nn.model import State
from phrasemill.nn.search import Sampling, beam_search, sample
from phrasemill.nn.stepping import Pace

WAITS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


def waits_for_the_device(operation, arguments):
    if operation in (torch.ops.aten.index.Tensor, torch.ops.aten.index_put_.default):
        return any(index is not None and index.dtype == torch.bool for index in arguments[1])
    return not WAITS.isdisjoint(operation.tags) or operation.overloadpacket in (
        torch.ops.aten.item,
        torch.ops.aten.equal,
    )


class Recording(TorchDispatchMode):
    """Like a CUDA graph, it repeats operations on the same memory, without the Python between them."""

    def __init__(self):
        super().__init__()
        self.operations, self.has_just_run = [], True

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        assert not waits_for_the_device(operation, arguments), operation
        assert operation is not torch.ops.aten.lift_fresh.default, "a tensor is copied from the host"
        result = operation(*arguments, **(keywords or {}))
        self.operations.append((operation, arguments, keywords or {}, result))
        return result

    def replay(self):
        for operation, arguments, keywords, result in [] if self.has_just_run else self.operations:
            for old, new in zip(tree_leaves(result), tree_leaves(operation(*arguments, **keywords)), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)
        self.has_just_run = False


@pytest.fixture
def captures(device, monkeypatch):
    """Counts the graphs. Small batches are cut and spans are short, so that a tiny search changes its shapes."""
    made, capture = [], graphs.capture

    def record(work):
        with Recording() as recording:
            work()
        return recording.replay

    def counted(work, device):
        made.append(work)
        return capture(work, device) if device.type == "cuda" else record(work)

    monkeypatch.setattr(graphs, "capture", counted)
    monkeypatch.setattr(stepping, "_FEW_LINES", 4)
    monkeypatch.setattr(stepping, "_LEAST_SPAN", 8)
    return made


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("name", SHAPES)
def test_every_pace_finds_the_same_hypotheses(name, beams, device, captures):
    model, chance = tiny_model(name, device), random.Random(0)
    limits = [20, 3, 19, *(chance.randint(1, 6) for _ in range(7))] if model.reads_source else [20]
    texts = [chance.choices(range(3, 12), k=chance.randint(1, 9)) for _ in limits]
    source = Sequences.of(texts, device) if model.reads_source else None
    everything = []
    with torch.no_grad():  # Random weights may shun the usual end token.
        likely = model.start(source, [START, 4], len(limits), 0)[0][0].topk(3).indices.tolist()
    for end in likely:
        watched, *others = (beam_search(model, source, [START, 4], end, beams, limits, pace=pace) for pace in Pace)
        for found in others:
            assert [[each.tokens for each in line] for line in found] == [[e.tokens for e in line] for line in watched]
            scores, expected = ([each.score for line in lines for each in line] for lines in (found, watched))
            assert scores == pytest.approx(expected, abs=1e-4)
        everything += [each for line in watched for each in line]
    assert everything
    assert bool(captures) == model.has_fixed_shapes


@pytest.mark.parametrize("name", ["gpt2", "lstm", "gru", "bigru-window"])
def test_graphs_give_the_same_samples(name, device, captures):
    model, sampling = tiny_model(name, device), Sampling(1.5, 10, 0.95)
    queued, replayed = (
        sample(model, [START, 4], END, 60, 40, sampling, torch.Generator(device).manual_seed(0), pace=pace)
        for pace in (Pace.QUEUED, Pace.GRAPHS)
    )
    assert replayed == queued
    assert len({len(each) for each in queued if each is not None}) > 8
    assert len(captures) > 1


def test_a_queued_search_seldom_waits_and_copies_no_cache_when_a_row_ends(monkeypatch):
    model, steps, waits, copies = tiny_model("gpt2", "cpu"), [], [], []

    class Counting(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
            waits.extend([operation] * waits_for_the_device(operation, arguments))
            return operation(*arguments, **(keywords or {}))

    select = State.select
    monkeypatch.setattr(State, "select", lambda state, rows: copies.append(rows) or select(state, rows))
    model.decoder.register_forward_hook(lambda _, inputs, __: steps.append(inputs[0].shape[:2]))
    with Counting():
        sample(
            model, [START, 4, 5], END, 100, 33, Sampling(top_p=0.9), torch.Generator().manual_seed(0), pace=Pace.QUEUED
        )
    assert steps == [(1, 3)] + [(100, 1)] * 32  # The prefix is one pass.
    assert len(copies) == 1  # The prefix's row is given to every sample.
    assert len(waits) == 32 // 4 + 1
