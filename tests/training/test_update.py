import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
from fixtures.models import TINY_TRANSFORMER, made_up_pairs, new_workspace

from phrasemill.core.options import build
from phrasemill.training import prepare
from phrasemill.training.update import Updater, learning_rate
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_pb2 import TrainRequest

EXACT = {**TINY_TRANSFORMER, "shape.dropout": 0, "precision": "float32"}
RANK = """
import sys, numpy as np, torch, torch.distributed as dist
from phrasemill.core import workspace
from phrasemill.training import prepare, update
from phrasemill.v1.training_pb2 import TrainRequest
space, rank = workspace.Workspace(*sys.argv[1:3]), int(sys.argv[3])
dist.init_process_group("gloo", f"file://{space.folder}/meeting", rank=rank, world_size=2)
start, examples, _, plan = prepare.prepare(space.read("request", TrainRequest), space, "cpu")
plan.options.accumulate = 2
updater = update.Updater(start.model, plan.options)
for size in (8, 3, 1):
    start.model.zero_grad()
    updater.find_gradient(examples, np.arange(size), 1)
    torch.save([each.grad for each in start.model.parameters()], space.folder / f"gradient-{rank}-{size}")
dist.destroy_process_group()
"""


@pytest.fixture
def job():
    workspace = new_workspace([["Why?", "How come, if I may ask you that?"], *made_up_pairs(60)], EXACT)
    start, examples, _, plan = prepare.prepare(workspace.read("request", TrainRequest), workspace, "cpu")
    return workspace, start.model, examples, plan.options


def gradient(job, size, *settings):
    _, model, examples, options = job
    model = copy.deepcopy(model)
    Updater(model, build(TrainingOptions, options, settings)).find_gradient(examples, np.arange(size), 1)
    return [parameter.grad for parameter in model.parameters()]


def test_parts_add_up_to_the_gradient_of_one_batch(job):
    torch.testing.assert_close(gradient(job, 8, "accumulate=2"), gradient(job, 8))


def test_without_dropout_r_drop_changes_nothing(job):
    torch.testing.assert_close(gradient(job, 8, "r_drop=5"), gradient(job, 8))


@pytest.mark.slow
def test_two_ranks_give_the_gradient_of_one_batch_even_with_unequal_shares(job, monkeypatch):
    workspace = job[0]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    ranks = [subprocess.Popen([sys.executable, "-c", RANK, *workspace.address, str(rank)]) for rank in (0, 1)]
    assert [rank.wait(300) for rank in ranks] == [0, 0]
    for size in (8, 3, 1):
        for rank in (0, 1):
            torch.testing.assert_close(torch.load(workspace.folder / f"gradient-{rank}-{size}"), gradient(job, size))


@pytest.mark.slow
def test_compiled_fixed_shapes_give_the_same_gradient(compiler, job):
    torch.testing.assert_close(gradient(job, 37, "compile=true"), gradient(job, 37))


def test_an_update_is_clipped_adamw(job):
    _, model, examples, options = job
    options.MergeFrom(TrainingOptions(clip=0.01, weight_decay=0, schedule="constant", warmup_steps=0))
    plain = copy.deepcopy(model)
    updater, optimizer = (
        Updater(model, options),
        torch.optim.AdamW(plain.parameters(), 0.01, (0.9, 0.98), weight_decay=0),
    )
    for step, chosen in enumerate([np.arange(2), np.arange(2, 30)], 1):
        updater(examples, chosen, step)
        optimizer.zero_grad()
        Updater(plain, options).find_gradient(examples, chosen, step)
        assert torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.01) > 0.01
        optimizer.step()
    torch.testing.assert_close(model.state_dict(), plain.state_dict(), atol=2e-4, rtol=0)


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [("linear", [0.25, 1, 1, 1 / 12]), ("inverse_sqrt", [0.25, 1, 0.8**0.5, 0.5]), ("constant", [0.25, 1, 1, 1])],
)
def test_schedules(schedule, rates):
    options = TrainingOptions(schedule=schedule, learning_rate=1, warmup_steps=4, steps=16)
    assert [learning_rate(step, options) for step in (1, 4, 5, 16)] == pytest.approx(rates)
