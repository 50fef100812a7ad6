"""Names such as queries@current, from the client, a plain gRPC caller and the command."""

import json
import shutil

import grpc
import pytest

from phrasemill.client import Client
from phrasemill.core.errors import CannotProceed, InvalidInput, NotFound, PermissionDenied
from phrasemill.rpc import auth
from phrasemill.v1.artifacts_pb2 import DeleteArtifactRequest
from phrasemill.v1.artifacts_pb2_grpc import ArtifactServiceStub
from phrasemill.v1.generation_pb2 import GenerateRequest
from phrasemill.v1.generation_pb2_grpc import GenerationServiceStub

pytestmark = pytest.mark.slow
NAME = "queries@current"


@pytest.fixture
def two_models(client, query_model, tmp_path):
    other = shutil.copytree(query_model, tmp_path / "other")
    (other / "model.json").write_text((other / "model.json").read_text() + "\n")
    return client.load_model(query_model), client.load_model(other)


def test_the_service_follows_a_name(client, two_models, serve):
    address, jobs = serve("generation"), []
    token = [("authorization", f"Bearer {auth.owner_token()}")]
    with Client(address) as remote, grpc.insecure_channel(address) as channel:
        with pytest.raises(NotFound, match="data names"):
            list(remote.generate(NAME, 3))
        for model in two_models:
            client.set_name(NAME, model)
            request = GenerateRequest(model=NAME, options={"count": 3})
            assert {part.model for part in GenerationServiceStub(channel).Generate(request, metadata=token)} == {model}
            assert list(remote.generate(NAME, 3)) == list(remote.generate(model, 3))
            for each in (NAME, model):
                remote.generate_corpus(each, {"count": 3})
            jobs.append(len(remote.jobs("generation")))
    assert jobs == [1, 2]  # A job is keyed by the model, not by its name.


def test_a_team_may_use_a_name_and_not_move_it(client, two_models, serve, tmp_path):
    (tokens := tmp_path / "tokens.toml").write_text(f'[team]\ntoken = "{"t" * 20}"\nservices = ["generation"]\n')
    client.set_name(NAME, two_models[0])
    with Client(serve("generation", tokens_file=str(tokens)), token="t" * 20) as team:
        assert len(list(team.generate(NAME, 3))) == 3
        with pytest.raises(PermissionDenied):
            team.set_name(NAME, two_models[1])


def test_only_a_model_takes_a_name(client, tmp_path):
    (file := tmp_path / "log.txt").write_text("tea\n")
    with pytest.raises(InvalidInput, match="needs model"):
        client.set_name(NAME, client.provide("generation", file))


def test_a_named_model_is_not_removed(client, two_models, phrasemill, tmp_path):
    named, other = two_models
    phrasemill("data", "name", NAME, named)
    with pytest.raises(CannotProceed, match="unname"):
        client.stub("cleaning", ArtifactServiceStub).DeleteArtifact(DeleteArtifactRequest(id=named))
    assert NAME in phrasemill("data", "remove", other, named, check=False).stderr
    assert json.loads(phrasemill("prune", "--kind", "model", "--days", 0, "--json").stdout)["artifacts"] == [other]
    assert json.loads(phrasemill("data", "show", NAME).stdout)["id"] == named
    phrasemill("data", "unname", NAME)
    client.remove(named)
    assert [line.split()[-1] for line in phrasemill("data", "names", NAME).stdout.splitlines()[1:]] == [
        "removed",
        named,
    ]
