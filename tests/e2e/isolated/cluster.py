"""Two Ray nodes, five servers, Prefect and an S3 store, each with a folder of its own."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
import pytest
from fixtures.models import TINY_TRANSFORMER, made_up_pairs
from fixtures.s3 import s3_server
from fixtures.servers import wait_until
from fixtures.stack import five_servers, prefect_server, settings, write_rows

from phrasemill.client import Client

PROGRAMS = Path(sys.executable).parent
# The nodes only declare their GPUs, so the workers meet over Gloo.
RESERVE = """
import functools, json, pathlib, sys, ray, ray.train.torch, torch
from phrasemill.core import workspace
from phrasemill.core.errors import CannotProceed
from phrasemill.rpc.ray_launcher import nodes, train
ray.train.torch.TorchConfig = functools.partial(ray.train.torch.TorchConfig, backend="gloo")
folder = pathlib.Path(sys.argv[1])
def work():
    backend = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
    assert backend.options._timeout.total_seconds() == train.COLLECTIVE_SECONDS
    context = ray.get_runtime_context()
    (folder / f"{context.get_node_id()}.json").write_text(json.dumps(context.get_accelerator_ids()["GPU"]))
with nodes.connected(True):
    space = workspace.Workspace(str(folder / "store"), "job")
    train.run_workers(work, 2, nodes.wait_for(2, "auto", 0, print), space, cluster=True)
    try:
        nodes.wait_for(3, "auto", 1, print)
    except CannotProceed as error:
        print(error)
"""


@pytest.fixture(scope="module")
def cluster():
    """Yields the variables for Ray's clients and for the store. The namespace's end stops the nodes."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        ray = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled:",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": "0123456789abcdef" * 4,
            "RAY_TMPDIR": str(folder),
        }
        store = stack.enter_context(s3_server())
        node = (
            ray | store | {"HOME": str(folder), "GLOO_SOCKET_IFNAME": "lo", "PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
        )
        sizes = ["--num-cpus=1", "--num-gpus=1", f"--object-store-memory={2**27}", "--disable-usage-stats"]
        roles = {
            "head": ["--head", "--port=6379"],
            "worker": ["--address=127.0.0.1:6379", "--dashboard-agent-listen-port=0"],
        }
        for name, role in roles.items():
            own = {"PHRASEMILL_HOME": str(folder / name)}
            subprocess.run([PROGRAMS / "ray", "start", *role, *sizes], env=os.environ | node | own, check=True)
        yield ray | store | {"PHRASEMILL_RAY_ADDRESS": "http://127.0.0.1:8265"}


def kill_one(title):
    def matches(process):
        try:
            return title(process.cmdline())
        except psutil.Error:
            return False

    wait_until(lambda: next(filter(matches, psutil.process_iter()), None)).kill()


def test_the_paraphrase_flow_survives_a_killed_worker_and_a_killed_driver(cluster, phrasemill, tmp_path, monkeypatch):
    pairs = made_up_pairs(600)
    files = [
        "--train",
        write_rows(tmp_path / "train.tsv", pairs[20:]),
        "--test",
        write_rows(tmp_path / "test.tsv", pairs[:20]),
    ]
    training = {**TINY_TRANSFORMER, "steps": 600, "shape.dropout": 0, "device": "cpu", "checkpoint_seconds": 0.5}
    flags = [*files, "--workers", 2, *settings(training, "training."), *settings({"meaning": False}, "scoring.")]
    flags += settings({"faithful": False}, "generation.")
    with prefect_server(tmp_path / "prefect") as (prefect, _), five_servers(tmp_path, cluster) as services:
        for name, value in (prefect | services).items():
            monkeypatch.setenv(name, value)
        with Client() as client, ThreadPoolExecutor() as pool:
            running = pool.submit(phrasemill, "run", "paraphrase", *flags, "--out", tmp_path / "out", "--json")
            steps = []

            def reached(step):
                assert not running.done(), running.result()
                steps.extend(job.progress.done for job in client.jobs("training") if job.progress.unit == "steps")
                return steps and steps[-1] >= step

            wait_until(lambda: reached(120), 400)
            kill_one(lambda words: words and words[0].startswith("ray::RayTrainWorker"))
            steps.clear()
            wait_until(lambda: reached(330), 400)
            kill_one(lambda words: words[:1] == ["python"] and "--cluster" in words)
            wait_until(lambda: reached(560), 400)
            report = json.loads(running.result().stdout)
    assert min(steps) > 45  # Neither restart went back to the beginning.
    assert report["stages"][0]["steps"] == 600
    assert report["scores"]["bleu"]["score"] > 60
    headers = {"Authorization": f"Bearer {cluster['RAY_AUTH_TOKEN']}"}
    jobs = httpx.get(f"{cluster['PHRASEMILL_RAY_ADDRESS']}/api/jobs/", headers=headers, trust_env=False).json()
    assert sorted(job["status"] for job in jobs) == ["FAILED", "SUCCEEDED"]
    copies = ("rows.parquet", "tokenizer.json", "checkpoint.safetensors")
    homes = [Path(cluster["RAY_TMPDIR"], node) for node in ("head", "worker")]
    assert all((home / "node-caches").exists() for home in homes)
    wait_until(lambda: not [path for home in homes for path in home.rglob("*") if path.name in copies], 30)


def test_each_worker_reserves_a_gpu_and_too_many_are_refused(cluster, tmp_path):
    variables = os.environ | cluster | {"RAY_ADDRESS": "127.0.0.1:6379"}
    said = subprocess.check_output([sys.executable, "-c", RESERVE, tmp_path], env=variables, text=True)
    assert [len(json.loads(path.read_text())) for path in tmp_path.glob("*.json")] == [1, 1]
    assert "2 of 3 GPUs are up" in said and "needs 3 of Ray's GPUs, and Ray has 2" in said
