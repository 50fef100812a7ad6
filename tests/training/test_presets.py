import pytest
import torch

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build
from phrasemill.nn import registry
from phrasemill.training.presets import Origin, complete, presets
from phrasemill.v1.training_options_pb2 import TrainingOptions


def completed(name, device="cpu", **wanted):
    return complete(build(TrainingOptions, wanted), Origin(presets()[name]["task"], name), device)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("name", presets())
def test_every_preset_is_valid_and_bounded_on_a_cpu(name, device):
    options = completed(name, device)
    assert options.steps or (options.epochs and (options.max_steps or device == "cuda"))
    if "base" not in presets()[name]:
        with torch.device("meta"):
            assert registry.build(options.shape).reads_source == (presets()[name]["task"] == "paraphrase")


def test_the_users_options_win_and_lift_the_presets_bound():
    options = completed("conv", epochs=2, shape={"channels": [8], "kernels": [3]}, label_smoothing=0)
    assert (options.HasField("max_steps"), list(options.shape.channels), options.label_smoothing) == (False, [8], 0)
    assert (options.shape.width, options.schedule) == (512, "inverse_sqrt")


@pytest.mark.parametrize(
    ("options", "task", "message"),
    [
        ({"model": "lsmt"}, None, "unknown model 'lsmt'.* lstm"),
        ({"model": "lstm"}, "paraphrase", "lstm is for queries.* transformer"),
        ({"model": "./absent"}, None, "no model absent"),
        ({"model": "lstm", "steps": 0}, None, "steps must be at least 1"),
        ({"model": "lstm", "stpes": 5}, None, "did you mean steps"),
    ],
)
def test_bad_options_are_refused_before_any_work(client, options, task, message):
    with pytest.raises(Exception, match=message) as raised:
        client.check_training(options, task)
    assert raised.value.code in ("INVALID_ARGUMENT", "NOT_FOUND")


def test_the_shape_of_existing_weights_cannot_change(client, query_model):
    assert client.check_training({"model": str(query_model), "shape.dropout": 0.3}) == "queries"
    with pytest.raises(InvalidInput, match=r"shape\.width cannot change"):
        client.check_training({"model": str(query_model), "shape.width": 8})
