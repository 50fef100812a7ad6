"""`phrasemill up`, and the examples of docs/api.md against it."""

import json
import socket
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
import pytest
from fixtures.manual import DOCS, Reader
from fixtures.models import TINY_LSTM, made_up_queries
from fixtures.servers import wait_until
from fixtures.stack import UP, everything_up, settings, write_rows

from phrasemill.client import wiring

pytestmark = pytest.mark.slow


def test_everything_starts_answers_as_documented_and_stops(tool, tmp_path, phrasemill):
    tools, manual = [tool("grpcurl"), tool("curl")], (DOCS / "api.md").read_text("utf-8")
    with everything_up() as (up, addresses, children):
        reader = Reader(tmp_path, tools)
        listening = [each for child in children for each in child.net_connections() if each.status == "LISTEN"]
        assert len(listening) == 11 and all(each.laddr.ip.endswith("127.0.0.1") for each in listening)
        assert httpx.post(f"{addresses['prefect']['http']}/api/flows/filter", trust_env=False).status_code == 401
        ask = 'curl -fsS -u "$PREFECT_API_AUTH_STRING" -X POST "$PREFECT_API_URL/flows/filter"'
        assert reader.shell(f". {addresses['env']}; {ask}") == "[]"
        for name, port in wiring.SERVICES.items():
            manual = manual.replace(f"http://127.0.0.1:{port + 1000}", addresses[name]["http"])
            manual = manual.replace(f"127.0.0.1:{port}", addresses[name]["grpc"])
        assert len(reader.follow(manual)) >= 5
        assert "running already" in phrasemill("up", "--port", 0, "--prefect-port", 0, check=False).stderr
        up.terminate()
        assert up.wait(60) == 0 and not Path(addresses["env"]).exists()


def test_when_one_part_dies_the_rest_stop_and_a_scheduled_run_continues_later(phrasemill, tmp_path, client):
    log, out = write_rows(tmp_path / "log.txt", made_up_queries(300)), tmp_path / "out"
    quick = {"training": {**TINY_LSTM, "steps": 100, "learning_rate": 0.02}, "assessment.classifier_size": 0}
    with everything_up() as (up, _, children):
        flags = ["--input", log, *settings(quick), "--public", "--count", 5, "--every", "2s", "--out", out]
        phrasemill("schedule", "create", "often", "queries", *flags)
        (job,) = wait_until(lambda: [each for each in client.jobs("training") if each.HasField("start_time")], 300)
        children += psutil.Process(up.pid).children(recursive=True)
        next(child for child in children if "training" in child.cmdline()).kill()
        assert up.wait(60) == 1 and "error: training stopped; see " in up.stderr.read()
    stopped = datetime.now(UTC)
    with everything_up():
        wait_until((out / "latest/queries.txt").exists, 300)
    first = min(out.glob("2*"))
    assert datetime.strptime(first.name, "%Y-%m-%dT%H%M%S%z") < job.start_time.ToDatetime(UTC) < stopped
    assert any(job.id in each["jobs"] for each in json.loads((first / "report.json").read_text())["timings"])


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = subprocess.run([*UP, "--prefect-port", str(taken.getsockname()[1])], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "change --prefect-port" in done.stderr
