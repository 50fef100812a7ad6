import numpy as np
import pytest
import torch.nn.functional as F
from fixtures.models import TINY_LSTM, new_workspace

from phrasemill.training import prepare
from phrasemill.training.update import Updater
from phrasemill.v1.training_pb2 import TrainRequest

LOG = ["maps of zörblätt now", "北京zorblatt", "quillby", "red boats"]


@pytest.mark.parametrize("masked", [False, True])
def test_the_loss_can_leave_out_exactly_the_stand_ins(masked):
    chosen = {**TINY_LSTM, "steps": 1, "mask_stand_ins": masked, "precision": "float32", "shape.max_tokens": 64}
    workspace = new_workspace([*LOG, "of " * 100 + "vexmoor"], chosen)
    start, examples, _, plan = prepare.prepare(workspace.read("request", TrainRequest), workspace, "cpu")
    everything, model = np.arange(len(examples)), start.model.eval()
    batch, is_stand_in = examples.batch(everything, model.device), examples.stand_ins(everything)
    kept = [batch.labels[(batch.inputs.owners == row) & ~is_stand_in].tolist() for row in everything]
    assert sorted(start.tokenizer.decode(kept)) == ["", "maps of  now", "red boats", "北京"]
    losses = F.cross_entropy(model(batch), batch.labels, reduction="none")
    expected = losses[~is_stand_in if masked else slice(None)].sum() / len(losses)
    assert Updater(model, plan.options).find_gradient(examples, everything, 1).item() == pytest.approx(expected.item())
