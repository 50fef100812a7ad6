"""Tokens, their scopes, and TLS."""

import json
import ssl
import stat
import subprocess
import urllib.request

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from phrasemill.client import Client, wiring
from phrasemill.core.errors import InvalidInput, NotFound, PermissionDenied, Unauthenticated, Unavailable
from phrasemill.core.store import Store
from phrasemill.rpc import auth
from phrasemill.rpc.serving import Listening
from phrasemill.v1.assessment_pb2 import AssessRequest
from phrasemill.v1.evaluation_pb2_grpc import EvaluationServiceStub

OPERATOR, TEAM = "operator-0123456789", "team-0123456789abcdef"


@pytest.fixture
def tokens(tmp_path):
    def write(*services):
        (path := tmp_path / "tokens.toml").write_text(f'[team]\ntoken = "{TEAM}"\nservices = {json.dumps(services)}')
        return str(path)

    return write


def statuses(post, name, addresses, token):
    """The gRPC code and the HTTP status that each RPC of a server gives to an empty request."""
    metadata = [("authorization", f"Bearer {token}")] if token else []
    found = {}
    with grpc.insecure_channel(addresses[0]) as channel:
        for path in wiring.assemble(name)[1].methods:
            call = channel.stream_stream(path)(iter([b""]), metadata=metadata)
            try:
                list(call)
            except grpc.RpcError:
                assert call.details()
            with post(addresses[1], path, "{}", token) as response:
                found[path] = (call.code().name, response.status)
    return found


@pytest.mark.parametrize("name", wiring.SERVICES)
def test_every_rpc_refuses_a_missing_wrong_or_foreign_token(name, servers, post, tokens):
    others = [each for each in wiring.SERVICES if each != name]
    addresses = servers(name, token=OPERATOR, tokens_file=tokens(*others))
    for token in (None, "wrong", OPERATOR[:-1], OPERATOR + "x"):
        assert set(statuses(post, name, addresses, token).values()) == {("UNAUTHENTICATED", 401)}
    assert set(statuses(post, name, addresses, TEAM).values()) == {("PERMISSION_DENIED", 403)}
    assert not {401, 403} & {status for _, status in statuses(post, name, addresses, OPERATOR).values()}
    with grpc.insecure_channel(addresses[0]) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == answer.SERVING


@pytest.mark.parametrize("name", wiring.SERVICES)
def test_with_no_setup_only_evaluation_is_open_and_the_owner_gets_in(name, servers, post, home):
    addresses = servers(name)
    found = statuses(post, name, addresses, None)
    refused = {path for path, (_, status) in found.items() if status == 401}
    assert refused == {path for path in found if not path.startswith("/phrasemill.v1.EvaluationService/")}
    with Client(addresses[0]) as owner:
        assert owner.jobs(name) == []
    assert stat.S_IMODE((home / "secrets/token").stat().st_mode) == 0o600


@pytest.mark.slow
def test_only_a_caller_with_a_token_can_save_an_index(servers, remote, tokens):
    queries = [f"{colour} {thing} sale" for colour in ("red", "blue", "green") for thing in ("shoes", "hats", "maps")]
    request = AssessRequest(
        generated=queries, real=queries[:3], train=queries[3:], options={"classifier_size": 0, "topics": 2}
    )
    addresses = servers("evaluation")
    strangers = [EvaluationServiceStub(remote(transport, addresses, "unknown")) for transport in ("grpc", "json")]
    assert strangers[0].Assess([request]).generated_count == len(queries)
    request.options.save_index = True
    for stranger in strangers:
        with pytest.raises(Unauthenticated, match="save_index changes the store"):
            stranger.Assess([request])
    assert not list(Store())
    for_teams = servers("evaluation", tokens_file=tokens("evaluation"))
    for channel in (remote("grpc", addresses), remote("grpc", for_teams, TEAM)):
        assert EvaluationServiceStub(channel).Assess([request]).index in Store()


def test_a_team_may_use_a_service_without_reading_its_store(servers, tokens, client, tmp_path):
    (log := tmp_path / "log.txt").write_text("a private query\n")
    private = client.provide("cleaning", log)
    with Client(servers("generation", tokens_file=tokens("generation"))[0], token=TEAM) as team:
        for attempt in (team.artifacts, lambda: team.download(private, tmp_path), lambda: team.remove(private)):
            with pytest.raises(PermissionDenied, match="does not open artifacts"):
                attempt()
        with pytest.raises(NotFound, match="no artifact"):  # The generation service itself answered.
            team.paraphrase("model-" + "0" * 24, ["a text"])


def test_a_token_for_evaluation_opens_neither_its_jobs_nor_its_store(servers, post, tokens):
    found = statuses(post, "evaluation", servers("evaluation", tokens_file=tokens("evaluation")), TEAM)
    allowed = {path.split("/")[1] for path, (_, status) in found.items() if status != 403}
    assert allowed == {"phrasemill.v1.EvaluationService"} and any("ScoreCorpus" in path for path in found)


def test_a_change_to_the_tokens_file_needs_no_restart(servers, tokens, tmp_path):
    address, _ = servers("evaluation", tokens_file=tokens("artifacts"))
    with Client(address, token=TEAM) as team, Client(address) as owner:
        assert team.jobs("evaluation") == []
        for content, error in (("", Unauthenticated), ("[half", Unavailable)):
            (tmp_path / "tokens.toml").write_text(content)
            with pytest.raises(error):
                team.jobs("evaluation")
            assert owner.jobs("evaluation") == []


@pytest.mark.parametrize(
    "content",
    [
        TEAM,
        f'{TEAM} = "team"',
        f'[a]\ntoken = "{TEAM}"\nservices = "evaluation"',
        f'[a]\ntoken = "{TEAM}"\nservices = ["scoring"]',
        '[a]\ntoken = "short"\nservices = []',
        f'[a]\ntoken = "{TEAM}"\nservices = []\n[b]\ntoken = "{TEAM}"\nservices = []',
    ],
)
def test_a_wrong_tokens_file_is_refused_without_quoting_a_token(content, tmp_path):
    (path := tmp_path / "tokens.toml").write_text(content)
    with pytest.raises(InvalidInput, match=r"tokens\.toml") as caught:
        auth.Access(tokens_file=str(path))
    assert TEAM not in str(caught.value)


def test_a_tokens_file_saved_on_windows_works(tmp_path):
    (path := tmp_path / "tokens.toml").write_text(f'\ufeff[a]\r\ntoken = "{TEAM}"\r\nservices = ["training"]\r\n')
    assert auth.Access(tokens_file=str(path)).caller("training", f"bearer {TEAM}") == "a"


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": ""}, "needs a token"),
        ({"behind_proxy": True}, "needs a token"),
        ({"host": "::", "token": OPERATOR}, "needs TLS"),
        ({"host": "0.0.0.0", "token": "secret", "behind_proxy": True}, "16 to"),
        ({"tls_key": "key.pem"}, "go together"),
    ],
)
def test_a_server_that_others_reach_needs_a_token_and_tls(how, message):
    with pytest.raises(InvalidInput, match=message):
        Listening(**how)


def test_tls_serves_only_callers_who_trust_the_certificate(servers, tool, tmp_path, monkeypatch):
    key, cert = str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    making = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([tool("openssl"), *making.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    address, url = servers("evaluation", token=OPERATOR, tls_key=key, tls_cert=cert)
    for wrong in (address, f"https://{address}"):
        with Client(wrong, token=OPERATOR) as caller, pytest.raises(Unavailable):
            caller.jobs("evaluation")
    monkeypatch.setenv("PHRASEMILL_CA_FILE", cert)
    with Client(f"https://{address}", token=OPERATOR) as caller:
        assert caller.jobs("evaluation") == []
    trusting = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=cert))
    with urllib.request.build_opener(trusting, urllib.request.ProxyHandler({})).open(f"{url}/healthz") as page:
        assert url.startswith("https:") and page.read() == b"SERVING\n"
    with pytest.raises(InvalidInput, match="must be the key of"):
        servers("evaluation", tls_key=cert, tls_cert=cert)
