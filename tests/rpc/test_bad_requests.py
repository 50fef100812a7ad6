"""Seeded malformed requests to every RPC, and input past the limits, against real servers under a memory cap."""

import contextlib
import gzip
import json
import random
import re
import zipfile
from pathlib import Path

import grpc
import psutil
import pytest
from google.protobuf import json_format

from phrasemill.client import Client, wiring
from phrasemill.core import errors
from phrasemill.rpc.http import MAX_BODY_BYTES
from phrasemill.rpc.remote import MAX_MESSAGE_BYTES

pytestmark = pytest.mark.slow

TOKEN = "operator-0123456789"
METADATA = [("authorization", f"Bearer {TOKEN}")]
TEXTS = ["", " ", "a", "two words", "\0", "\n", "🍽" * 3000, "..", "{0}%s", "-1", "bleu", "auto", "markov", "file"]
NUMBERS = [0, 1, 2, 100, -1, 2**31 - 1, 2**63 - 1]
JSON = [b"[]", b"null", b"1", b"{", b'{"x": 1}', b"\xff", b'{"options": 1}', b'{"id": "\\ud800"}', b'{"a":' * 10**5]
CLEAR = {"OK", "INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED"}


@pytest.fixture
def capped(start_server, tmp_path):
    """A server with 3 GiB of data segment, no models and no way to fetch any."""

    def start(name):
        variables = {"PHRASEMILL_TOKEN": TOKEN, "HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path / "no-models"}
        server = start_server(name, "--http-port", 0, env=variables)
        psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_DATA, (3 * 2**30,) * 2)
        return server

    return start


def peak_megabytes(server):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024


def fill(message, rng, ids, depth=0):
    """Set some fields to values of the right type that make little sense."""
    message.SetInParent()
    for field in message.DESCRIPTOR.fields:
        if depth > 3 or rng.random() < (0.85 if depth else 0.2):
            continue
        target = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            continue
        for _ in range(rng.randrange(3) if field.is_repeated else 1):
            if field.message_type:
                fill(target.add() if field.is_repeated else target, rng, ids, depth + 1)
                continue
            choices = {
                field.TYPE_STRING: ids if not depth and rng.random() < 0.7 else TEXTS,
                field.TYPE_BYTES: [b"", b"a"],
                field.TYPE_BOOL: [True, False],
                field.TYPE_DOUBLE: [*NUMBERS, 0.5, float("nan"), float("inf")],
            }.get(field.type, NUMBERS)
            with contextlib.suppress(ValueError):
                value = rng.choice(choices)
                target.append(value) if field.is_repeated else setattr(message, field.name, value)
    return message


def damaged(data, rng):
    cut = rng.randrange(len(data) + 1)
    return rng.choice([data[:cut], data[:cut] + rng.randbytes(1) + data[cut + 1 :], rng.randbytes(40)])


@pytest.mark.parametrize("name", wiring.SERVICES)
def test_every_rpc_gives_a_clear_status_to_malformed_requests(name, capped, post, client, tmp_path):
    server, unclear = capped(name), set()
    (junk := tmp_path / "model.json").write_text("{not a model")
    with grpc.insecure_channel(server.address) as channel:
        for path, method in wiring.assemble(name)[1].methods.items():
            rng = random.Random(path)
            ids = [client.upload("cleaning", kind, [junk]).id for kind in ("file", "model", "pretrained", "lsa_index")]
            requests = [fill(method.request_type(), rng, ids) for _ in range(30)]
            payloads = [request.SerializeToString() for request in requests]
            payloads += [damaged(payload, rng) for payload in payloads]
            for stream in [[], *([each] for each in payloads), *(rng.sample(payloads, 3) for _ in range(10))]:
                call = channel.stream_stream(path)(iter(stream), metadata=METADATA, timeout=60)
                with contextlib.suppress(grpc.RpcError):
                    list(call)
                if call.code().name not in CLEAR and "cannot download" not in call.details():
                    unclear.add((path, call.code().name, call.details()))
            bodies = []
            for request in requests[:8]:
                with contextlib.suppress(ValueError, json_format.Error):
                    bodies.append(json_format.MessageToJson(request, indent=None).encode())
            for body in [*JSON, *bodies, *(damaged(body, rng) for body in bodies)]:
                with post(server.url, path, body, TOKEN) as response:
                    error = json.loads(b"".join(response.readlines()[-1:]) or "{}").get("error", {"code": "OK"})
                if error["code"] not in CLEAR and "cannot download" not in error["message"]:
                    unclear.add((path, error["code"], error["message"]))
    assert not unclear
    assert server.stop() == 0


def test_messages_past_the_limits_are_refused_in_little_memory(capped, post):
    server, path = capped("evaluation"), "/phrasemill.v1.EvaluationService/Score"
    before = peak_megabytes(server)
    with grpc.insecure_channel(server.address) as channel:
        score = channel.unary_unary(path)
        assert score.future(bytes(MAX_MESSAGE_BYTES + 1), metadata=METADATA).code().name == "RESOURCE_EXHAUSTED"
        bomb = score.future(bytes(5 * MAX_MESSAGE_BYTES), metadata=METADATA, compression=grpc.Compression.Gzip)
        assert bomb.code().name == "UNIMPLEMENTED"
        strangers = [score.future(bytes(MAX_MESSAGE_BYTES // 4)) for _ in range(16)]
        assert {each.code().name for each in strangers} == {"UNAUTHENTICATED"}
    for body, headers, reason in [
        (b" " * (MAX_BODY_BYTES + 1), {}, "MESSAGE_TOO_LARGE"),
        (
            gzip.compress(bytes(2**20)) * 100,
            {"Content-Encoding": "gzip", "Connection": "keep-alive"},
            "INVALID_ARGUMENT",
        ),
    ]:
        with post(server.url, path, body, TOKEN, headers) as response:
            assert json.load(response)["error"]["reason"] == reason
    assert peak_megabytes(server) - before < 150


def test_an_upload_that_inflates_to_gigabytes_is_refused_in_little_memory(capped, tmp_path):
    server = capped("cleaning")
    for name in ("log.txt.gz", "log.jsonl.gz", "whole.json.gz", "whole.parquet.gz"):
        (tmp_path / name).write_bytes(gzip.compress(b"a" * 2**22) * 4096)
    with zipfile.ZipFile(tmp_path / "log.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log.txt", b"a" * 2**27)
    with Client(server.address, token=TOKEN) as remote:
        for bomb in [*tmp_path.glob("log.*"), *tmp_path.glob("whole.*")]:
            with pytest.raises(errors.InvalidInput):
                remote.clean_queries([bomb])
            # A format that cannot be read in parts is held up to its limit of 1 GiB.
            assert peak_megabytes(server) < 600 + 1024 * bomb.name.startswith("whole"), bomb.name
