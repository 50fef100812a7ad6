"""Corpora made on a cluster that starts with no workers. Ray's own autoscaler adds two nodes on this machine."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from fixtures.models import made_up_pairs, made_up_queries, store_corpus
from fixtures.servers import wait_until

from phrasemill.core import corpus
from phrasemill.core.errors import Cancelled
from phrasemill.core.store import Store
from phrasemill.rpc.ray_launcher import cluster as dashboard

PROGRAMS = Path(sys.executable).parent
ADDRESS = "http://127.0.0.1:8265"
NODE = {"CPU": 1, "GPU": 1, "object_store_memory": 2**27}  # The GPU is only declared.
AUTOSCALER = {
    "cluster_name": "test",
    "max_workers": 2,
    "idle_timeout_minutes": 60,
    "upscaling_speed": 10,
    "provider": {
        "type": "fake_multinode",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
        "gcs_address": "127.0.0.1:6379",
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "worker": {"resources": NODE, "node_config": {}, "min_workers": 0, "max_workers": 2},
    },
    "auth": {},
    "docker": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    "file_mounts_sync_continuously": False,
    "rsync_exclude": [],
    "rsync_filter": [],
    **{f"{stage}_commands": [] for stage in ("initialization", "setup", "head_setup", "worker_setup")},
    **{f"{role}_start_ray_commands": [] for role in ("head", "worker")},
}
WAIT = """
from phrasemill.rpc.ray_launcher import nodes
with nodes.connected(True):
    print("GPUs:", nodes.wait_for(2, "auto", 300, print))
"""


@pytest.fixture(scope="module")
def head():
    """Yields the variables for Ray's clients. The namespace's end stops the nodes."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        (Path(name) / "ray_bootstrap_config.yaml").write_text("{}")
        (config := Path(name) / "autoscaler.json").write_text(json.dumps(AUTOSCALER))
        ray = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled:",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": "0123456789abcdef" * 4,
            "RAY_TMPDIR": name,
        }
        node = {"HOME": name, "PHRASEMILL_HOME": name, "PATH": f"{PROGRAMS}:{os.environ['PATH']}"}
        scaling = {"RAY_FAKE_CLUSTER": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1", "RAY_enable_autoscaler_v2": "0"}
        flags = ["--head", "--port=6379", "--num-cpus=0", f"--object-store-memory={2**27}", "--disable-usage-stats"]
        command = [PROGRAMS / "ray", "start", *flags, f"--autoscaling-config={config}"]
        subprocess.run(command, env=os.environ | ray | node | scaling, check=True)
        yield ray


@pytest.fixture
def cluster(head, monkeypatch):
    for name, value in (head | {"PHRASEMILL_RAY_ADDRESS": ADDRESS, "PHRASEMILL_RAY_DEVICE": "cpu"}).items():
        monkeypatch.setenv(name, value)


def workers():
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if "".join(each.info["cmdline"] or []).startswith("ray::MapWorker")]


def rows_of(artifact):
    return [row for batch in corpus.read_groups(Store().folder(artifact.id) / corpus.FILE) for row in batch]


def test_a_job_waits_with_a_note_while_its_demand_brings_up_nodes(cluster):
    assert not dashboard.has_had_gpus(ADDRESS)
    variables = os.environ | {"RAY_ADDRESS": "127.0.0.1:6379"}
    said = subprocess.check_output([sys.executable, "-c", WAIT], env=variables, text=True)
    assert "waiting for Ray's nodes: 0 of 2 CPUs are up" in said and "GPUs: True" in said
    assert dashboard.has_had_gpus(ADDRESS)


def test_queries_survive_a_killed_worker_and_resume_from_their_parts(cluster, client, query_model, monkeypatch):
    monkeypatch.setenv("PHRASEMILL_PART_ROWS", "16")
    model, work = client.load_model(query_model), Store().root / "work"

    def parts():
        return {path: path.stat().st_mtime_ns for path in work.glob("generate-*/parts/*.json")}

    def after(count):
        wait_until(lambda: (running.done() and pytest.fail(str(running.result()))) or len(parts()) >= count, 400)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(client.generate_corpus, model, {"count": 600})
        after(1)
        both = workers()
        assert len({each.ppid() for each in both}) == 2  # Each has its own node.
        for each in both:  # So that the one that was in the middle of a part dies.
            each.kill()
        after(len(parts()) + 5)
        client.cancel("generation", client.jobs("generation")[0].id)
        with pytest.raises(Cancelled):
            running.result()
        saved = {path: (stamp, json.loads(path.read_text())) for path, stamp in parts().items()}
        running = pool.submit(client.generate_corpus, model, {"count": 600})
        after(len(saved) + 1)
        assert {path: stamp for path, (stamp, _) in saved.items()}.items() <= parts().items()
        result = running.result()
    queries = [text for (text,) in rows_of(result.corpus)]
    assert len(set(queries)) == len(queries) == 600
    assert result.dropped["repeat"] > 30 and result.dropped["copy"] > 30
    assert not set(queries) & set(made_up_queries(400))
    assert len({tuple(samples) for _, samples in saved.values()}) == len(saved)  # Each part has its own seed.
    wait_until(lambda: not workers(), 30)


def test_paraphrases_are_those_of_one_machine(cluster, client, paraphrase_model, monkeypatch):
    sources = store_corpus([*made_up_pairs(20, seed=3), ["word " * 300]])
    model, options = client.load_model(paraphrase_model), {"precision": "float32", "faithful": False}
    here = client.paraphrase_corpus(model, sources, options)  # It is less than one part.
    monkeypatch.setenv("PHRASEMILL_PART_ROWS", "4")
    there = client.paraphrase_corpus(model, sources, options)
    assert len(client.jobs("generation")) == 2
    assert (rows_of(there.corpus), there.dropped) == (rows_of(here.corpus), {"too_long": 1})
