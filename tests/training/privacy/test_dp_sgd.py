import numpy as np
import pytest
import torch
import torch.nn.functional as F
from fixtures.models import TINY_LSTM, made_up_queries, train_here, workspace_for
from fixtures.stack import write_rows
from opacus.accountants import PRVAccountant, RDPAccountant

from phrasemill.core import spending
from phrasemill.core.errors import CannotProceed, InvalidInput
from phrasemill.core.store import Store
from phrasemill.nn import card
from phrasemill.training import order, prepare
from phrasemill.training.privacy import accounting, dp_sgd, ledger, noise
from phrasemill.v1.privacy_pb2 import Guarantee, PrivacyOptions
from phrasemill.v1.training_options_pb2 import TrainingOptions
from phrasemill.v1.training_pb2 import TrainRequest

USERS = 400
TINY = {**TINY_LSTM, "shape": {"layers": 2, "width": 12, "embedding": 8}, "steps": 2, "precision": "float32"}


@pytest.fixture
def per_user(client, tmp_path):
    """User 0 typed 300 queries, and each of the others one."""
    rows = [[str(max(0, row - 299)), query] for row, query in enumerate(made_up_queries(299 + USERS))]
    log = write_rows(tmp_path / "log.tsv", [["user_id", "query"], *rows])
    return client.clean_queries([log], {"per_user": True, "read.user_column": "user_id"}).corpus.id


def private(corpus, chosen=TINY, initial=None, **privacy):
    return workspace_for(corpus=corpus, options=chosen, initial=initial, privacy={"epsilon": 8, **privacy})


def updater(workspace, device="cpu"):
    start, examples, _, plan = prepare.prepare(workspace.read("request", TrainRequest), workspace, device)
    start.model.to(device)
    return start.model, examples, dp_sgd.PrivateUpdater(start.model, plan.options, plan.privacy.guarantee), plan


@pytest.mark.parametrize("name", ["lstm", "gru", "gpt2"])
def test_the_gradient_is_the_sum_of_each_examples_clipped_one(name, device, per_user, monkeypatch, request):
    if name == "gpt2":
        initial = Store().add("pretrained", list(request.getfixturevalue("hub_folder")("gpt2").iterdir())).id
        workspace = private(per_user, {"steps": 2, "precision": "float32", "accumulate": 20}, initial)
    else:
        workspace = private(per_user, {**TINY, "model": name, "accumulate": 8})
    model, examples, update, _ = updater(workspace, device.type)
    chosen, learnt = np.arange(0, 70, 10), [each for each in model.parameters() if each.requires_grad]
    expected = 0
    for example in chosen:
        batch = examples.batch(np.array([example]), model.device)
        own = torch.autograd.grad(F.cross_entropy(model(batch), batch.labels, reduction="sum"), learnt)
        own = torch.cat([each.flatten() for each in own])
        expected += own * min(1, dp_sgd.CLIP_NORM / own.norm())
    monkeypatch.setattr(noise, "gaussian", np.zeros)
    update.find_gradient(examples, chosen, 1)
    torch.testing.assert_close(
        torch.cat([each.grad.flatten() for each in learnt]) * 128, expected, atol=1e-6, rtol=1e-3
    )


def test_an_update_without_examples_is_noise_of_the_planned_size(device, per_user):
    model, examples, update, plan = updater(private(per_user), device.type)
    update.find_gradient(examples, np.arange(0), 1)
    spread = torch.cat([each.grad.flatten() for each in model.parameters()]).std().item()
    assert spread == pytest.approx(plan.privacy.guarantee.noise_multiplier * dp_sgd.CLIP_NORM / 128, rel=0.05)


def test_a_heavy_user_gives_an_update_one_query_at_most_and_no_more_often(per_user):
    _, examples, update, plan = updater(private(per_user))
    batches = update.batches(examples, order.Cursor())
    units = [np.searchsorted(examples.groups, next(batches)[0], "right") - 1 for _ in range(2000)]
    assert all(len(set(each)) == len(each) for each in units)
    heavy = np.diff(examples.groups).argmax()
    assert np.diff(examples.groups)[heavy] == 300
    assert np.mean([heavy in each for each in units]) == pytest.approx(plan.privacy.guarantee.sampling_rate, abs=0.07)


def test_a_run_keeps_its_epsilon_and_its_model_holds_nothing_else_of_the_log(client, per_user, tmp_path):
    first, second = (train_here(private(per_user)) for _ in range(2))
    assert first.model.id != second.model.id
    spent = first.privacy.guarantee
    assert (spent.epsilon, spent.delta, spent.unit, spent.steps) == (8, 1e-7, "user", first.steps)
    assert abs(spent.noisy_units - USERS) < 150
    other = PRVAccountant()
    other.history = [(spent.noise_multiplier, spent.sampling_rate, spent.steps)]
    assert 7.7 < other.get_epsilon(spent.delta) + ledger.COUNT_SHARE * 8 <= 8
    assert [file.name for file in first.model.files] == ["model.json", "model.safetensors", "tokenizer.json"]
    assert card.read(Store().folder(first.model.id)).privacy == "epsilon"
    file = write_rows(tmp_path / "ru.txt", [f"погода {n}" for n in range(400)])
    log = client.clean_queries([file], {"per_user": True, "read.user_column": "none"})
    russian = train_here(private(log.corpus.id))
    assert russian.privacy.guarantee.unit == "query"
    assert [russian.model.files[at] for at in (0, 2)] == [first.model.files[at] for at in (0, 2)]


def test_the_ledger_adds_runs_up_and_keeps_to_a_budget(per_user):
    def total(**privacy):
        return updater(private(per_user, **privacy))[3].privacy.guarantee.total_epsilon

    assert [total(), total(epsilon=4.1), total(ledger="other")] == [8, 12.1, 8]
    with pytest.raises(CannotProceed, match=r"ε = 20\.1, past its budget of 20"):
        total(budget=20)
    resumed = private(per_user, budget=20.1)
    assert [updater(resumed)[3].privacy.guarantee.total_runs for _ in range(2)] == [3, 3]


def test_what_the_guarantee_cannot_cover_is_refused_before_anything_is_spent(client, per_user, query_model):
    with pytest.raises(InvalidInput, match="needs a GPT-2 model"):
        train_here(private(per_user, {"model": "markov"}))
    for chosen, conflict in [
        ({"workers": 2}, "more than one worker"),
        ({"model": query_model}, "learnt a private log"),
    ]:
        with pytest.raises(InvalidInput, match=conflict):
            client.train(per_user, chosen, privacy={"epsilon": 8})
    assert not client.artifacts("spending")


def test_the_noise_covers_the_profile_too_and_is_less_than_renyis():
    history = [(5, 1, 1), (accounting.least_noise(0.02, 150, [(5, 1, 1)], 4, 1e-7), 0.02, 150)]
    tight, loose = PRVAccountant(), RDPAccountant()
    tight.history = loose.history = history
    assert 3.9 < tight.get_epsilon(1e-7) <= 4 < loose.get_epsilon(1e-7)


def test_a_run_that_could_only_give_gibberish_is_refused_before_anything_is_spent(client, per_user):
    with pytest.raises(InvalidInput, match=r"gibberish, so no ε was spent.*--steps"):
        client.train(per_user, {"model": "lstm"}, privacy={"epsilon": 8})
    assert not client.artifacts("spending")


def test_too_few_users_cost_only_the_count(per_user, hub_folder):
    initial = Store().add("pretrained", list(hub_folder("gpt2").iterdir())).id
    with pytest.raises(InvalidInput, match="at least 2,000 users at ε = 2"):
        train_here(private(per_user, {}, initial, epsilon=2))
    assert spending.runs(Store(), "default") == [(0.04, 0)]


def test_training_and_the_profile_keep_to_what_the_traffic_leaves():
    planned = Guarantee(noisy_units=20_000)
    privacy = PrivacyOptions(epsilon=8, delta=1e-7, traffic_share=0.9)
    accounting.plan(planned, privacy, TrainingOptions(epochs=1, profile=True, device="cpu"))
    other = PRVAccountant()
    other.history = [(planned.profile_noise, 1, 1), (planned.noise_multiplier, planned.sampling_rate, planned.steps)]
    assert 0.55 < other.get_epsilon(1e-8) <= 0.08 * 8
    with pytest.raises(InvalidInput, match="too little ε"):
        accounting.least_noise(0.01, 10, [(1, 1, 1)], 0.5, 1e-7)
