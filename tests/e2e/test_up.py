"""`phrasemill up`, and the examples of docs/api.md against it."""

import itertools
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
import pytest
from fixtures.models import TINY_LSTM, made_up_queries
from fixtures.servers import wait_until
from fixtures.stack import settings, write_rows

from phrasemill.client import wiring

pytestmark = pytest.mark.slow

UP = [sys.executable, "-m", "phrasemill.cli", "up", "--json", "--port", "0"]


@contextmanager
def running():
    """Yields the process and its addresses. Whatever ends it, nothing may be left."""
    with subprocess.Popen(
        [*UP, "--prefect-port", "0"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as up:
        try:
            lines = list(itertools.takewhile("}\n".__ne__, up.stdout))
            assert lines, up.stderr.read()
            children = psutil.Process(up.pid).children(recursive=True)
            yield up, json.loads("".join(lines) + "}"), children
        finally:
            up.kill()
    wait_until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in children))


def test_everything_starts_answers_as_documented_and_stops(tool, tmp_path, phrasemill):
    path = [Path(sys.executable).parent, Path(tool("grpcurl")).parent, Path(tool("curl")).parent, os.environ["PATH"]]
    variables = os.environ | {"PATH": os.pathsep.join(map(str, path)), "NO_PROXY": "*"}
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
    with running() as (up, addresses, children):

        def shell(script):
            script = f". {addresses['env']}\n{script}"
            done = subprocess.run(["sh", "-ec", script], env=variables, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout

        listening = [each for child in children for each in child.net_connections() if each.status == "LISTEN"]
        assert len(listening) == 11 and all(each.laddr.ip.endswith("127.0.0.1") for each in listening)
        assert httpx.post(f"{addresses['prefect']['http']}/api/flows/filter", trust_env=False).status_code == 401
        assert shell('curl -fsS -u "$PREFECT_API_AUTH_STRING" -X POST "$PREFECT_API_URL/flows/filter"') == "[]"
        for name, each in wiring.SERVICES.items():
            manual = manual.replace(f"http://127.0.0.1:{each.port + 1000}", addresses[name]["http"])
            manual = manual.replace(f"127.0.0.1:{each.port}", addresses[name]["grpc"])
        examples = re.findall(r"```(console|python)\n(.*?)```", manual, re.DOTALL)
        assert len(examples) >= 5
        for kind, example in examples:
            if kind == "python":
                (tmp_path / "example.py").write_text(example)
                assert shell("python example.py").strip() == example.rpartition("# ")[2].strip()
                continue
            commands = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", example, re.MULTILINE)
            printed = "".join(shell("\n".join(command for command, _ in commands)).split())
            for shown in "...".join(output for _, output in commands).split("..."):
                assert "".join(shown.split()) in printed
        assert "running already" in phrasemill("up", "--port", 0, "--prefect-port", 0, check=False).stderr
        up.terminate()
        assert up.wait(60) == 0 and not Path(addresses["env"]).exists()


def test_when_one_part_dies_the_rest_stop_and_a_scheduled_run_continues_later(phrasemill, tmp_path, client):
    log, out = write_rows(tmp_path / "log.txt", made_up_queries(300)), tmp_path / "out"
    quick = {"training": {**TINY_LSTM, "steps": 100, "learning_rate": 0.02}, "assessment.classifier_size": 0}
    with running() as (up, _, children):
        flags = ["--input", log, *settings(quick), "--public", "--count", 5, "--every", "2s", "--out", out]
        phrasemill("schedule", "create", "often", "queries", *flags)
        (job,) = wait_until(lambda: [each for each in client.jobs("training") if each.HasField("start_time")], 300)
        children += psutil.Process(up.pid).children(recursive=True)
        next(child for child in children if "training" in child.cmdline()).kill()
        assert up.wait(60) == 1 and "error: training stopped; see " in up.stderr.read()
    stopped = datetime.now(UTC)
    with running():
        wait_until((out / "latest/queries.txt").exists, 300)
    first = min(out.glob("2*"))
    assert datetime.strptime(first.name, "%Y-%m-%dT%H%M%S%z") < job.start_time.ToDatetime(UTC) < stopped
    assert any(job.id in each["jobs"] for each in json.loads((first / "report.json").read_text())["timings"])


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = subprocess.run([*UP, "--prefect-port", str(taken.getsockname()[1])], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "change --prefect-port" in done.stderr
