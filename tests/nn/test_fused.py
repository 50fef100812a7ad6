"""The CPU's kernels, against torch's own layers."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.nn import registry
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.nn.fused import layers
from phrasemill.v1.model_pb2 import Shape

lengths = st.lists(st.integers(1, 9), min_size=1, max_size=15).map(np.array)


def assert_same(ours, theirs, inputs):
    upstream = torch.randn_like(ours)
    torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=1e-4)
    gradients = (torch.autograd.grad(outputs, inputs, upstream) for outputs in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("cell", [torch.nn.LSTM, torch.nn.GRU])
@pytest.mark.parametrize("columns", [16, 64])
@settings(max_examples=12)
@given(lengths, st.sampled_from([1, 23, 64]), st.booleans(), st.sampled_from([1, 30]))
def test_a_layer_and_its_gradients_are_torchs(cell, columns, lengths, width, bidirectional, scale):
    torch.manual_seed(0)
    layer, inputs = (
        cell(5, width, bidirectional=bidirectional),
        (scale * torch.randn(lengths.sum(), 5)).requires_grad_(),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layers, "_COLUMNS", columns)
        ours = layers.recur(layer, inputs, layers.Schedule(lengths))
        theirs = torch.cat([layer(each)[0] for each in inputs.split(lengths.tolist())])
        assert_same(ours, theirs, [inputs, *layer.parameters()])


@settings(max_examples=12)
@given(lengths, st.sampled_from([1, 100]))
def test_the_running_average_is_a_masked_softmax(lengths, scale):
    torch.manual_seed(0)
    values = torch.randn(lengths.sum(), 19, requires_grad=True)
    scores = (scale * torch.randn(lengths.sum())).requires_grad_()
    seen = torch.block_diag(*(torch.ones(length, length).tril() for length in lengths)).bool()
    theirs = scores.where(seen, -torch.inf).softmax(1) @ values
    assert_same(layers.running_average(values, scores, lengths), theirs, [values, scores])


def test_a_weight_that_is_not_finite_shows_in_the_output():
    layer = torch.nn.LSTM(2, 4)
    layer.bias_hh_l0.data[0] = torch.nan
    assert layers.recur(layer, torch.ones(3, 2), layers.Schedule(np.array([3])))[-1].isnan().all()


def test_the_number_of_threads_is_kept_and_changes_no_output():
    before, outputs = torch.get_num_threads(), []
    layer, inputs = torch.nn.GRU(2, 4), torch.randn(210, 2)
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            outputs.append(layers.recur(layer, inputs, layers.Schedule(np.arange(1, 21))))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    assert torch.equal(*outputs)


@pytest.mark.parametrize("cell", [torch.nn.LSTM, torch.nn.GRU])
def test_bfloat16_is_close(cell):
    torch.manual_seed(0)
    layer, inputs, schedule = cell(8, 33), torch.randn(28, 8), layers.Schedule(np.arange(1, 8))
    with torch.autocast("cpu", torch.bfloat16):
        rounded = layers.recur(layer, inputs, schedule)
    assert rounded.dtype == torch.bfloat16
    exact, weights = layers.recur(layer, inputs, schedule), list(layer.parameters())
    results = [[each, *torch.autograd.grad(each.square().sum(), weights)] for each in (rounded, exact)]
    assert all((ours - theirs).norm() < 0.01 * theirs.norm() for ours, theirs in zip(*results, strict=True))


@pytest.mark.parametrize(
    "shape", [{"cell": "lstm"}, {"cell": "gru"}, {"cell": "gru", "window": 3, "bidirectional": True}], ids=str
)
@settings(max_examples=5)
@given(lengths)
def test_a_model_trains_on_the_scores_that_it_is_used_with(shape, lengths):
    torch.manual_seed(0)
    sizes = {"layers": 2, "width": 64, "embedding": 5, "vocabulary": 11, "max_tokens": 9}
    model = registry.build(Shape(architecture="recurrent", **sizes, **shape))
    batch = Batch.of(None, Sequences(torch.randint(11, (lengths.sum(),)), lengths), 0)
    assert not model.pads
    assert_same(model.train()(batch), model.eval()(batch), list(model.parameters()))


@pytest.mark.parametrize("cell", ["lstm", "gru"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
@torch.inference_mode()
def test_the_steps_of_many_rows_are_those_of_few(cell, dtype, tolerance, monkeypatch):
    torch.manual_seed(0)
    shape = Shape(architecture="recurrent", cell=cell, layers=2, width=64, embedding=9, vocabulary=20, max_tokens=9)
    model, tokens, found, calls = registry.build(shape).eval().to(dtype), torch.randint(20, (6, 7)), [], []
    monkeypatch.setattr(layers, "step", lambda *given, step=layers.step: calls.append(step(*given)))
    for capacity in (7, 2**14):
        _, state = model.start(None, [2], capacity, len(tokens))
        state.select(torch.zeros(1, 7, dtype=torch.long))
        found.append(torch.stack([model.step(state, each) for each in tokens]))
    assert len(calls) == 2 * len(tokens)
    torch.testing.assert_close(*found, atol=tolerance, rtol=0)
