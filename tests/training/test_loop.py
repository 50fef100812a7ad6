import errno
import math

import pytest
import torch
from fixtures.models import TINY_LSTM, TINY_TRANSFORMER, made_up_pairs, made_up_queries, new_workspace, train_here

from phrasemill.core.errors import CannotProceed, Exhausted, InvalidInput
from phrasemill.core.store import Store
from phrasemill.nn import saved
from phrasemill.nn.batch import Batch, Sequences
from phrasemill.training import update
from phrasemill.training.loop import Loop
from phrasemill.training.presets import presets
from phrasemill.v1.training_result_pb2 import Loss

SMALL = {"layers": 1, "width": 16}
ARCHITECTURES = {
    "lstm": TINY_LSTM,
    "bigru-window": {"model": "bigru-window", "shape": {**SMALL, "window": 5}, "batch_tokens": 256},
    "markov": {"model": "markov", "batch_tokens": 256},
    "transformer": {**TINY_TRANSFORMER, "r_drop": 1},
    "luong": {"model": "luong-small", "shape": SMALL, "batch_tokens": 256},
    "conv": {"model": "conv-small", "shape": {"width": 16, "channels": [16], "kernels": [3]}, "batch_tokens": 256},
    "t5": {"batch_tokens": 256, "shape.dropout": 0.1},
}


class Killed(BaseException):
    pass


def fail_at(monkeypatch, failing_step, error):
    rate = update.learning_rate

    def failing(step, options):
        if step == failing_step:
            monkeypatch.setattr(update, "learning_rate", rate)
            raise error
        return rate(step, options)

    monkeypatch.setattr(update, "learning_rate", failing)


def publish_folder(folder):
    with Store().draft() as draft:
        for file in folder.iterdir():
            file.rename(draft / file.name)
        return Store().publish(draft, "pretrained").id


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_run_that_is_killed_across_an_epoch_ends_with_the_same_weights(name, device, monkeypatch, request):
    make = made_up_queries if presets().get(name, {}).get("task") == "queries" else made_up_pairs
    chosen = {**ARCHITECTURES[name], "steps": 14, "evaluate_every": 3, "average": 2, "checkpoint_seconds": 0}
    initial = publish_folder(request.getfixturevalue("hub_folder")("t5")) if name == "t5" else None
    whole, broken = (new_workspace(make(40), chosen, dev=make(10, seed=1), initial=initial) for _ in range(2))
    expected = train_here(whole, device.type)
    for step in (3, 10):
        fail_at(monkeypatch, step, Killed())
        with pytest.raises(Killed):
            train_here(broken, device.type)
    fail_at(monkeypatch, 9, AssertionError("it started again"))
    result = train_here(broken, device.type)
    assert result.examples < result.examples_seen == expected.examples_seen
    if device.type == "cpu":
        assert (result.model.id, result.curve) == (expected.model.id, expected.curve)
    else:  # A GPU adds gradients up in no fixed order.
        losses, expected_losses = ([point.dev_loss.per_token for point in each.curve] for each in (result, expected))
        assert losses == pytest.approx(expected_losses, rel=0.005)


def test_it_stops_early_and_keeps_the_best_weights_even_after_a_kill(monkeypatch):
    chosen = {
        **TINY_LSTM,
        "steps": 400,
        "evaluate_every": 5,
        "patience": 3,
        "learning_rate": 0.03,
        "precision": "float32",
    }
    dev = ["quick zebra jumps", "vexing wizard"]
    workspace = new_workspace(made_up_queries(60), {**chosen, "checkpoint_seconds": 0}, dev=dev)
    expected = train_here(new_workspace(made_up_queries(60), chosen, dev=dev))
    fail_at(monkeypatch, expected.steps - 2, Killed())
    with pytest.raises(Killed):
        train_here(workspace)
    result = train_here(workspace)
    best = min(result.curve, key=lambda point: point.dev_loss.per_token)
    assert (result.steps, list(result.chosen_steps), result.model.id) == (
        best.step + 15,
        [best.step],
        expected.model.id,
    )
    model = saved.SavedModel.load(Store().folder(result.model.id))
    batch = Batch.of(None, Sequences.of(model.tokenizer.encode(dev)), model.tokenizer.special.start)
    nats = torch.nn.functional.cross_entropy(model.model(batch), batch.labels, reduction="sum").item()
    assert result.dev_loss.per_character == pytest.approx(nats / sum(len(text) + 1 for text in dev), rel=1e-4)


def test_without_a_dev_corpus_the_last_weights_are_kept_whatever_average_says():
    plain, averaging = (
        train_here(new_workspace(made_up_queries(60), {**TINY_LSTM, "steps": 10, "average": count})) for count in (1, 5)
    )
    assert averaging.chosen_steps == [10]
    torch.testing.assert_close(weights_of(averaging), weights_of(plain), atol=0, rtol=0)


@pytest.mark.parametrize("average_loss", [0, 99])
def test_an_average_is_kept_only_if_it_does_better_on_the_dev_corpus(average_loss, monkeypatch):
    def train(**more):
        chosen = {**TINY_LSTM, "schedule": "constant", "warmup_steps": 0, "evaluate_every": 2, **more}
        dev = made_up_queries(5, seed=1) if "average" in more else None
        return weights_of(train_here(new_workspace(made_up_queries(60), chosen, dev=dev)))

    at_4, at_6 = train(steps=4), train(steps=6)
    losses = iter([3, 2, 1, average_loss])
    monkeypatch.setattr(Loop, "loss_on", lambda *_: Loss(per_token=next(losses)))
    expected = at_6 if average_loss else {name: (at_4[name] + at_6[name]) / 2 for name in at_4}
    torch.testing.assert_close(train(steps=6, average=2), expected)


def weights_of(result):
    return saved.read_tensors(Store().folder(result.model.id) / saved.WEIGHTS)


def test_a_stage_starts_from_the_weights_and_the_tokenizer_of_the_last(device):
    rows, dev = made_up_pairs(100), made_up_pairs(20, seed=1)
    first = train_here(new_workspace(rows, {**TINY_TRANSFORMER, "steps": 20}, dev=dev), device.type)
    stage = new_workspace(rows[:9], {"steps": 1, "learning_rate": 0}, dev=dev, initial=first.model.id)
    second = train_here(stage, device.type)
    assert second.options.model == "transformer-small"
    assert second.dev_loss.per_token == pytest.approx(first.dev_loss.per_token, rel=0.01)


@pytest.mark.parametrize(
    ("raised", "expected"),
    [
        (torch.OutOfMemoryError("CUDA out of memory"), "ran out of memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "ran out of memory"),
    ],
)
def test_too_little_memory_is_named_and_the_run_resumes(raised, expected, monkeypatch):
    workspace = new_workspace(made_up_queries(60), {**TINY_LSTM, "steps": 6, "checkpoint_seconds": 0})
    fail_at(monkeypatch, 4, raised)
    with pytest.raises(Exhausted, match=expected):
        train_here(workspace)
    fail_at(monkeypatch, 3, AssertionError("it started again"))
    assert train_here(workspace).steps == 6


def test_a_full_disk_keeps_the_last_checkpoint(monkeypatch):
    workspace = new_workspace(
        made_up_queries(60), {**TINY_LSTM, "steps": 9, "checkpoint_seconds": 0, "evaluate_every": 9}
    )
    write, written = saved.write_tensors, []

    def filling(path, *arguments):
        written.append(path)
        if len(written) == 4:
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *arguments)

    monkeypatch.setattr(saved, "write_tensors", filling)
    with pytest.raises(OSError, match="No space"):
        train_here(workspace)
    fail_at(monkeypatch, 3, AssertionError("it started again"))
    assert train_here(workspace).steps == 9


def test_a_loss_that_is_not_finite_stops_the_run_and_never_reaches_a_checkpoint(monkeypatch):
    workspace = new_workspace(made_up_queries(60), {**TINY_LSTM, "steps": 9, "checkpoint_seconds": 0})
    monkeypatch.setattr(update, "learning_rate", lambda step, _: math.inf if step == 4 else 0.01)
    with pytest.raises(CannotProceed, match="not finite by step 4"):
        train_here(workspace)
    assert all(
        each.isfinite().all() for each in saved.read_tensors(workspace.folder / "checkpoint.safetensors").values()
    )


def test_texts_over_the_limit_are_counted_and_none_left_is_an_error():
    chosen = {**TINY_LSTM, "steps": 1, "shape.max_tokens": 8}
    result = train_here(new_workspace(["short", "tiny", "far too long to read"], chosen))
    assert (result.examples, dict(result.left_out)) == (2, {"too_long": 1})
    with pytest.raises(InvalidInput, match="1 too_long"):
        train_here(new_workspace(["far too long to read"], chosen))


def test_curves_are_written_for_tensorboard():
    workspace = new_workspace(made_up_queries(60), {**TINY_LSTM, "steps": 3}, dev=["a query"])
    train_here(workspace)
    (events,) = (Store().root / "tensorboard" / workspace.name).iterdir()
    assert b"dev/nats_per_character" in events.read_bytes()
