"""One suite for every registered architecture."""

import random

import pytest
import torch
from fixtures.architectures import END, SHAPES, START, VOCABULARY, batch_of, task, tiny_model
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build
from phrasemill.nn import registry, saved
from phrasemill.nn.batch import Sequences
from phrasemill.training.loss import summed_loss
from phrasemill.v1.model_pb2 import Shape

texts = st.lists(st.integers(3, VOCABULARY - 1), min_size=1, max_size=40)
pairs = st.lists(st.tuples(texts, texts), min_size=1, max_size=6)
few = settings(max_examples=8)


@pytest.fixture(params=SHAPES)
def model(request, device):
    return tiny_model(request.param, device)


@few
@given(pairs)
@torch.no_grad()
def test_other_sentences_in_the_batch_change_nothing(model, examples):
    alone = torch.cat([model(batch_of(model, [example])) for example in examples])
    torch.testing.assert_close(model(batch_of(model, examples)), alone, atol=2e-4, rtol=1e-4)


@few
@given(texts, texts, texts)
@torch.no_grad()
def test_no_position_looks_ahead(model, source, shared, ending):
    shared, ending = shared[:20], ending[:20]
    short, long = (model(batch_of(model, [(source, target)])) for target in ([*shared, END], shared + ending))
    torch.testing.assert_close(long[: len(short)], short, atol=2e-4, rtol=1e-4)


@torch.no_grad()
def test_steps_equal_the_full_pass_through_repeats_reorders_and_drops(model):
    chance = random.Random(1)
    sources = [[5, END], [3, 4, 5, 6, 7, 8, 9, 10, 11, END], [END]] if model.reads_source else [[]]
    source = Sequences.of(sources, model.device) if model.reads_source else None
    scores, state = model.start(source, [START, 4, 7], 9, 7)
    rows = [(source, [4, 7]) for source in sources]
    for step in range(7):
        full = [model(batch_of(model, [(source, [*target, END])]))[-1] for source, target in rows]
        torch.testing.assert_close(scores, torch.stack(full), atol=2e-4, rtol=1e-4)
        width = len(rows) // state.sources
        kept = range(step == 3 and state.sources > 1, state.sources)
        chosen = torch.tensor([[line * width + chance.randrange(width) for _ in range(3 - step // 5)] for line in kept])
        state.select(chosen.to(model.device))
        tokens = [chance.randrange(3, VOCABULARY) for _ in chosen.flatten()]
        rows = [(rows[row][0], [*rows[row][1], token]) for row, token in zip(chosen.flatten(), tokens, strict=True)]
        scores = model.step(state, torch.tensor(tokens, device=model.device))


@torch.no_grad()
def test_saved_weights_give_the_same_scores(model, tmp_path):
    saved.write_tensors(tmp_path / "weights", saved.weights_of(model))
    again = saved.with_weights(model.shape, saved.read_tensors(tmp_path / "weights")).to(model.device).eval()
    batch = batch_of(model, [([3, 4, 5], [4, 5, 6, END])])
    assert torch.equal(again(batch), model(batch))


def test_missing_weights_are_refused(model):
    with pytest.raises(InvalidInput, match="do not fit"):
        saved.with_weights(model.shape, dict(list(saved.weights_of(model).items())[1:]))


def test_bfloat16_is_close_and_every_weight_gets_a_gradient(model):
    batch = batch_of(model, task(8, 0, model.reads_source))
    with torch.autocast(model.device.type, torch.bfloat16):
        scores = model(batch)
    loss = summed_loss(scores, batch.labels)
    loss.backward()
    assert loss.item() == pytest.approx(summed_loss(model(batch), batch.labels).item(), rel=0.03)
    assert all(parameter.grad is not None and parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.slow
def test_it_learns_a_small_task(model):
    optimizer = torch.optim.Adam(model.train().parameters(), 0.005)
    for step in range(250):
        batch = batch_of(model, task(32, step, model.reads_source))
        loss = summed_loss(model(batch), batch.labels) / len(batch.labels)
        if loss < 0.12:
            break
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    batch = batch_of(model, task(64, 1000, model.reads_source))
    assert summed_loss(model.eval()(batch), batch.labels) / len(batch.labels) < 0.25


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"architecture": "magic"}, "unknown architecture"),
        ({"architecture": "luong", "layers": 1}, "needs shape.encoder_layers"),
        ({**SHAPES["gpt2"], "heads": 5}, "must divide"),
        ({**SHAPES["lstm"], "bidirectional": True}, "would see the character"),
        ({**SHAPES["conv"], "kernels": [2, 3, 3]}, "odd width"),
        ({"architecture": "pretrained", "config": '{"model_type": "own", "auto_map": {}}'}, "no model's code is run"),
    ],
)
def test_an_impossible_shape_is_refused(shape, message):
    with pytest.raises(InvalidInput, match=message):
        registry.build(build(Shape, {"vocabulary": VOCABULARY, "max_tokens": 8, **shape}))


def test_the_published_character_model_has_484_features():
    shape = {**SHAPES["lstm-window"], "layers": 3, "width": 128, "embedding": 100, "vocabulary": 9, "max_tokens": 9}
    assert registry.build(build(Shape, shape)).output.in_features == 484
