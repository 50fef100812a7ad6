import pytest
from fixtures.models import TINY_LSTM, made_up_queries, store_corpus

from phrasemill.core.errors import Cancelled, CannotProceed, InvalidInput
from phrasemill.rpc.ray_launcher import cluster
from phrasemill.training import launcher, slots
from phrasemill.v1.training_result_pb2 import TrainingResult


def give_up():
    raise Cancelled("it had to wait")


def test_jobs_at_once_follow_the_devices(three_gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert slots.jobs_at_once() == 1
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5,7")
    assert slots.jobs_at_once() == 3
    monkeypatch.setenv("PHRASEMILL_TRAINING_JOBS", "many")
    with pytest.raises(InvalidInput, match="whole number"):
        slots.jobs_at_once()


def test_no_two_jobs_share_a_gpu(three_gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5,7")
    with slots.reserved(1, "auto", give_up) as first, slots.reserved(2, "cuda", give_up) as second:
        assert (first["CUDA_VISIBLE_DEVICES"], second["CUDA_VISIBLE_DEVICES"]) == ("2", "5,7")
        with slots.reserved(1, "cpu", give_up) as third:
            assert "CUDA_VISIBLE_DEVICES" not in third
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5")  # A service that runs one job at a time waits too.
        with pytest.raises(Cancelled), slots.reserved(1, "auto", give_up):
            pass
    with slots.reserved(3, "auto", give_up) as again:
        assert again["CUDA_VISIBLE_DEVICES"] == "5"


@pytest.mark.slow
def test_a_gpu_that_torch_cannot_use_is_an_error_and_not_a_short_training(three_gpus, client):
    with pytest.raises(CannotProceed, match=r"torch cannot use a GPU .* set device=cpu"):
        client.train(store_corpus(made_up_queries(20)), {**TINY_LSTM, "steps": 1})


def test_what_a_cluster_trained_on_cpus_is_not_the_result_once_it_has_gpus(client, monkeypatch):
    corpus, nodes, runs = store_corpus(made_up_queries(20)), ["cpu"], []

    def run(*_):
        runs.append(nodes[-1])
        return TrainingResult(options={"device": nodes[-1]})

    def train(steps=1):
        return client.train(corpus, {**TINY_LSTM, "steps": steps}).options.device

    monkeypatch.setenv("PHRASEMILL_RAY_ADDRESS", "http://127.0.0.1:8265")
    monkeypatch.setattr(launcher, "run", run)
    monkeypatch.setattr(cluster, "has_had_gpus", lambda _: "cuda" in nodes)
    assert [train(), train()] == ["cpu", "cpu"]
    nodes.append("cuda")
    assert [train(), train(), train(steps=2)] == ["cuda"] * 3
    monkeypatch.setenv("PHRASEMILL_RAY_DEVICE", "cuda")
    assert [train(), train(steps=2)] == ["cuda"] * 2
    assert runs == ["cpu", "cuda", "cuda"]
