"""Servers that are killed, stopped or short of disk in the middle of real jobs."""

import errno
import os
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import resources

import psutil
import pytest
from fixtures.servers import wait_until

from phrasemill.client import Client
from phrasemill.core.errors import Exhausted
from phrasemill.core.store import Store, describe
from phrasemill.v1 import jobs_pb2 as pb

pytestmark = pytest.mark.slow

SAMPLE = resources.files("phrasemill.flows") / "sample/search_log.csv"
WORDS = sorted({word for word in SAMPLE.read_text("utf-8").split() if word.isalpha()})
SERVICES = ["cleaning", "synthesis", "training", "generation"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A long log, and a small model."""
    folder, rng = tmp_path_factory.mktemp("faults"), random.Random(0)
    (folder / "log.txt").write_text("".join(" ".join(rng.choices(WORDS, k=4)) + "\n" for _ in range(500_000)))
    with pytest.MonkeyPatch.context() as patch, Client() as client:
        patch.setenv("PHRASEMILL_HOME", str(folder))
        patch.setenv("OMP_NUM_THREADS", "1")
        corpus = client.clean_queries([SAMPLE]).corpus
        model = client.train(corpus, {"model": "markov", "steps": 1}, privacy={"public": True}).model
        client.download(model, folder / "model")
    return folder


@pytest.fixture
def work(files, teacher, monkeypatch, tmp_path):
    """Stores a service's input. Returns a function that runs its job through a client and checks the result."""
    monkeypatch.setenv("OPENAI_BASE_URL", teacher.url)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # On a busy machine, torch's threads mostly wait for each other.
    teacher.delay = 0.02

    def prepare(name, client):
        if name == "cleaning":
            log = client.provide(name, files / "log.txt")
            return lambda remote: remote.clean_queries([log]).corpus.counts["rows"] > 400_000
        if name == "synthesis":
            (path := tmp_path / "sources.txt").write_text(
                "".join(f"The train to {each} is late.\n" for each in WORDS[:99])
            )
            sources, options = client.provide(name, path), teacher.options(concurrency=2)
            return lambda remote: remote.synthesize(sources, options).corpus.counts["rows"] == 99
        if name == "training":
            corpus, shape = client.clean_queries([SAMPLE]).corpus.id, {"layers": 1, "width": 16, "embedding": 8}
            options = {"model": "lstm", "shape": shape, "steps": 100, "batch_tokens": 256, "checkpoint_seconds": 0.2}
            return lambda remote: remote.train(corpus, options).model.kind == "model"
        model, options = client.load_model(files / "model"), {"count": 3000, "distinct": False}
        return lambda remote: remote.generate_corpus(model, options).corpus.counts["rows"] == 3000

    return prepare


@pytest.fixture
def small_disk(tmp_path, tool):
    (disk := tmp_path / "disk").mkdir()
    mount = [tool("mount"), "-t", "tmpfs", "-o", "size=160m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leave=0):
    with (disk / "ballast").open("ab", buffering=0) as ballast:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            while True:
                ballast.write(bytes(2**20))
        ballast.truncate(ballast.tell() - leave)


def whole_artifacts():
    """The ids in the store, each checked against its files."""
    store = Store()
    ids = {path.name for path in (store.root / "artifacts").iterdir()}
    assert ids == {describe(each.kind, store.folder(each.id).iterdir()).id for each in store}
    return ids


def under_way(pool, run, address, name):
    """Start a job in the background. Returns when it runs and, if it saves its work, has made progress."""
    running = threading.Event()

    def notice(job):
        if job.state == pb.JOB_STATE_RUNNING and (name in ("cleaning", "generation") or job.progress.done):
            running.set()

    def call():
        with Client({name: address}, on_progress=notice, retry_seconds=300) as remote:
            return run(remote)

    result = pool.submit(call)
    wait_until(lambda: running.is_set() or (result.done() and result.result()))
    return result


@pytest.mark.parametrize(("name", "signal"), [*((name, "kill") for name in SERVICES), ("synthesis", "stop")])
def test_a_job_and_its_caller_survive_a_restart(name, signal, work, start_server, client, teacher):
    run, server = work(name, client), start_server(name)
    inputs = whole_artifacts()
    with ThreadPoolExecutor() as pool:
        result = under_way(pool, run, server.address, name)
        helpers = psutil.Process(server.process.pid).children(recursive=True)
        assert getattr(server, signal)() in (None, 0)
        wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in helpers))
        (job,) = client.jobs(name)
        assert job.state == pb.JOB_STATE_INTERRUPTED and whole_artifacts() >= inputs
        start_server(name, port=server.port)  # Nobody sends the request again.
        assert result.result(300)
    assert [(each.id, each.state) for each in client.jobs(name)] == [(job.id, pb.JOB_STATE_SUCCEEDED)]
    assert whole_artifacts() > inputs and len(teacher.requests) < 2 * 99 + 20
    client.prune(name, 0)
    assert not [path for path in (Store().root / "work").iterdir() if path.name not in inputs]


def test_a_scoring_call_survives_a_restart(start_server, client, files):
    texts = (files / "log.txt").read_text().splitlines()[:3001]
    request = ([f"{text} {text}" * 3 for text in texts[1:]], [f"{text} and {text}" * 3 for text in texts[:-1]])
    server = start_server("evaluation")
    with Client(server.address, retry_seconds=300) as remote, ThreadPoolExecutor() as pool:
        expected = remote.score(*request)
        psutil.Process(server.process.pid).suspend()  # So that the call is certain to be cut off.
        result = pool.submit(remote.score, *request)
        wait_until(result.running)
        threading.Event().wait(0.3)
        server.kill()
        start_server("evaluation", port=server.port)
        assert result.result(300) == expected


@pytest.mark.parametrize("name", SERVICES)
def test_a_full_store_fails_the_job_and_space_lets_it_finish(name, work, small_disk, start_server, monkeypatch):
    monkeypatch.setenv("PHRASEMILL_STORE", str(small_disk))
    with Client() as client:
        run, server = work(name, client), start_server(name)
    inputs = whole_artifacts()
    fill(small_disk, leave=2**14 if name == "training" else 2**12)
    with Client(server.address) as remote:
        with pytest.raises(Exhausted, match="disk is full"):
            run(remote)
        assert [job.state for job in remote.jobs(name)] == [pb.JOB_STATE_FAILED] and whole_artifacts() == inputs
        (small_disk / "ballast").unlink()
        assert run(remote) and whole_artifacts() > inputs


def test_a_server_whose_whole_disk_fills_says_so_restarts_and_loses_no_job(work, small_disk, start_server, monkeypatch):
    monkeypatch.setenv("PHRASEMILL_HOME", str(small_disk))
    with Client() as client, ThreadPoolExecutor() as pool:
        run, server = work("synthesis", client), start_server("synthesis")
        inputs = whole_artifacts()
        result = under_way(pool, run, server.address, "synthesis")
        psutil.Process(server.process.pid).suspend()
        fill(small_disk)
        psutil.Process(server.process.pid).resume()
        while not result.done():  # SQLite frees a page now and then.
            fill(small_disk)
        assert result.exception().reason == "DISK_FULL"
    server.kill()
    fill(small_disk)
    with Client((server := start_server("synthesis")).address) as remote:
        assert remote.jobs("synthesis")[0].state != pb.JOB_STATE_RUNNING and whole_artifacts() == inputs
        with pytest.raises(Exhausted, match="no room"):
            remote.provide("synthesis", SAMPLE)
        (small_disk / "ballast").unlink()
        assert run(remote)
