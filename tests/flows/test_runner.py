"""The runner without Prefect, and which requests are one job."""

from contextlib import closing

import pytest
from fixtures.models import TINY_TRANSFORMER, made_up_pairs
from fixtures.servers import wait_until
from fixtures.stack import write_rows

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build
from phrasemill.flows.running.graph import Graph
from phrasemill.flows.running.runner import Runner
from phrasemill.training import service
from phrasemill.v1 import jobs_pb2 as pb
from phrasemill.v1.cleaning_pb2 import CleanPairsRequest
from phrasemill.v1.training_pb2 import TrainRequest


@pytest.fixture
def pairs(tmp_path):
    return str(write_rows(tmp_path / "pairs.tsv", made_up_pairs(30)))


def test_equal_steps_are_one():
    graph, request = Graph(), CleanPairsRequest()
    first = graph.add("a", request, inputs=["a.tsv"])
    assert graph.add("b", request, inputs="a.tsv") is first
    assert graph.add("c", request, inputs=["a.tsv"], exclude_pairs=first["corpus"]).needs == [first]
    assert graph.add("d", CleanPairsRequest(options={"max_words": 3}), inputs=["a.tsv"]) is not first


def test_a_failed_step_cancels_the_jobs_beside_it(client, pairs):
    graph = Graph()
    cleaned = graph.add("pairs", CleanPairsRequest(), inputs=pairs)["corpus"]
    graph.add("endless", build(TrainRequest, {"options": TINY_TRANSFORMER | {"steps": 10**6}}), corpus=cleaned)
    bad = graph.add("bad", CleanPairsRequest(options={"min_words": 9, "max_words": 1}), inputs=cleaned)

    class Ordered(Runner):
        def task(self, action, name, work, after=()):
            wait_until(lambda: name != bad.name or client.jobs("training"))
            return super().task(action, name, work)

    with closing(Ordered(client)) as runner, pytest.raises(InvalidInput, match="min_words"):
        runner.run(graph)
    wait_until(lambda: [job.state for job in client.jobs("training")] == [pb.JOB_STATE_CANCELLED])


def test_a_training_that_0_1_0_keyed_as_a_study_sent_it_is_still_found(client, pairs, monkeypatch):
    corpus = client.clean_pairs(pairs).corpus.id
    as_a_flow = build(TrainRequest, {"corpus": corpus, "options": TINY_TRANSFORMER | {"steps": 1}})
    as_a_study = build(TrainRequest, as_a_flow, [f"vocabulary={corpus}", "options.seed=0"])
    shared = client.find_job("training", as_a_flow).id
    assert client.find_job("training", as_a_study).id == shared
    assert client.find_job("training", build(TrainRequest, as_a_study, ["options.seed=1"])).id != shared
    with monkeypatch.context() as old:
        old.setattr(service, "_canonical", lambda request: request)
        stored = client.cancel("training", client.start_job("training", as_a_study).id)
    assert client.find_job("training", as_a_study).id == stored.id != shared
