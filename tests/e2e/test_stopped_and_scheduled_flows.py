"""Flows that are killed, cancelled or scheduled, against five server processes and a real Prefect server."""

import itertools
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import psutil
import pytest
from fixtures.flows import QUICK_QUERIES, runs
from fixtures.models import TINY_TRANSFORMER, made_up_pairs, made_up_queries
from fixtures.servers import wait_until
from fixtures.stack import settings, write_rows

from phrasemill.client import Client
from phrasemill.v1 import jobs_pb2 as pb

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "phrasemill.cli"]


@pytest.mark.parametrize("flow", ["queries", "paraphrase"])
def test_a_flow_that_is_killed_in_each_step_finishes_and_repeats_no_work(flow, running, tmp_path):
    """The services are embedded, so each kill takes the job with it."""
    variables, _, teacher = running
    if flow == "queries":
        flags = ["--input", write_rows(tmp_path / "log.txt", made_up_queries(300)), *QUICK_QUERIES]
    else:
        pairs = made_up_pairs(120, seed=1)
        files = {"--test": pairs[:10], "--train": pairs[10:]}
        flags = [
            part for flag, rows in files.items() for part in (flag, write_rows(tmp_path / f"{flag[2:]}.tsv", rows))
        ]
        flags += settings({"training": {**TINY_TRANSFORMER, "steps": 20}, "teacher": teacher.options(max_sources=20)})
        flags += settings({"scoring": {"metrics": "bleu", "meaning": False}, "generation.precision": "float32"})
        flags += settings({"faithful": False}, "generation.")
    flags += ["--set", "promotion.name=a@b", "--out", tmp_path / "out"]
    prefect = {name: value for name, value in variables.items() if name.startswith("PREFECT")}
    command = [sys.executable, "-P", Path(__file__).parents[1] / "fixtures/dying.py", "run", flow, *flags]
    printed = subprocess.check_output(command, env=os.environ | prefect | {"PREFECT_HOME": str(tmp_path)}, text=True)

    tries, report = list(map(json.loads, printed.splitlines())), json.loads((tmp_path / "out/report.json").read_text())
    killed = [each["killed"] for each in tries]  # Steps that run side by side come in any order.
    assert sorted(killed[:-3]) == sorted(each["step"] for each in report["timings"])
    assert killed[-3:] == ["promote", "publish", None]
    assert all(before["finished"].items() <= after["finished"].items() for before, after in itertools.pairwise(tries))
    assert len(tries[2]["finished"]) < len(tries[-1]["finished"]) and report["promotion"]["version"] == 1
    assert all(each["reused"] for each in report["timings"] if each["jobs"])


@contextmanager
def started(*arguments):
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def training_job(client):
    """Waits until one runs."""
    return wait_until(lambda: [job for job in client.jobs("training") if job.state == pb.JOB_STATE_RUNNING], 300)[0]


def cancel_in_prefect(api, run, client):
    """As its pages do. The run's remote job must end as cancelled."""
    job = training_job(client)
    api.post(f"/flow_runs/{run()['id']}/set_state", json={"state": {"type": "CANCELLING"}}).raise_for_status()
    wait_until(lambda: client.job("training", job.id).state == pb.JOB_STATE_CANCELLED)
    wait_until(lambda: run()["state_type"] == "CANCELLED")


def test_cancelling_a_run_cancels_its_job(deployment, tmp_path, client):
    flags = ["--input", write_rows(tmp_path / "log.txt", made_up_queries(300)), *QUICK_QUERIES]
    with started("run", "queries", *flags, "--set", "training.steps=1000000", "--out", tmp_path / "out") as process:
        cancel_in_prefect(deployment[0], lambda: runs(deployment[0])[-1], client)
        assert process.wait(60) == 1 and "cancelled in Prefect" in process.stderr.read()


def test_sigterm_interrupts_a_run_whose_services_are_embedded(running, tmp_path, monkeypatch):
    for name in (name for name in running[0] if name.startswith("PREFECT")):
        monkeypatch.setenv(name, running[0][name])
    flags = ["--input", write_rows(tmp_path / "log.txt", made_up_queries(300)), *QUICK_QUERIES]
    flags += ["--set", "training.steps=1000000", "--out", tmp_path / "out"]
    with Client() as client, started("run", "queries", *flags) as process:
        job = training_job(client)
        wait_until(lambda: client.job("training", job.id).progress.done)
        process.terminate()
        assert process.wait(60) == 130 and process.stderr.read().endswith("continues where this one stopped\n")
        assert client.job("training", job.id).state == pb.JOB_STATE_CANCELLED


def test_a_schedule(deployment, phrasemill, tmp_path):
    api, out, log = deployment[0], tmp_path / "out", made_up_queries(330, seed=2)
    write_rows(tmp_path / "a.log", log[:300])
    create = ["schedule", "create", "nightly", "queries", "--input", tmp_path / "*.log", *QUICK_QUERIES, "--out", out]
    made = json.loads(phrasemill(*create, "--every", "3s", "--keep", 99, "--timezone", "Asia/Kolkata", "--json").stdout)
    assert api.get(f"/deployments/{made['id']}").json()["name"] == "nightly" and made["when"] == "every 3s"
    assert made["keep"] == 99

    def own(*states):
        return runs(
            api, deployment_id={"any_": [made["id"]]}, **({"state": {"type": {"any_": states}}} if states else {})
        )

    def reports():
        return [json.loads(path.read_text()) for path in sorted(out.glob("*+0530/report.json"))]

    with Client() as client:
        with started("schedule", "work") as worker:  # As when the machine loses power.
            job = training_job(client)
            for process in [*psutil.Process(worker.pid).children(), worker]:
                process.kill()
        (interrupted,) = own("RUNNING")

        with started("schedule", "work"):
            wait_until(lambda: len(reports()) >= 2, 300)
            write_rows(tmp_path / "a.txt", log[1:301]).rename(tmp_path / "a.log")
            write_rows(tmp_path / "b.txt", log[301:]).rename(tmp_path / "b.log")
            first, second, *_ = reports()
            assert any(job.id in each["jobs"] for each in first["timings"])
            assert all(each["reused"] for each in second["timings"]) and second["samples"] == first["samples"]
            wait_until(lambda: json.loads((out / "latest/report.json").read_text())["cleaning"][0]["read"] == 329, 300)

            done = own("COMPLETED")
            assert (done[0]["id"], done[0]["run_count"], done[0]["auto_scheduled"]) == (interrupted["id"], 2, True)
            times = [datetime.fromisoformat(run[key]) for run in done for key in ("start_time", "end_time")]
            assert times == sorted(times)
            assert api.post("/flow_runs/count", json={"flow_runs": {"state": {"name": {"any_": ["Skipped"]}}}}).json()

            phrasemill(*create, "--set", "training.steps=1000000", "--cron", "0 3 1 7 *", "--replace")
            asked = phrasemill("schedule", "trigger", "nightly").stdout.strip()
            cancel_in_prefect(api, lambda: api.get(f"/flow_runs/{asked}").json(), client)

    (listed,) = json.loads(phrasemill("schedule", "list", "--json").stdout)
    assert listed["when"] == "0 3 1 7 *" and listed["next"].endswith("-07-01T03:00:00+00:00")
    phrasemill("schedule", "remove", "nightly")
    assert api.get(f"/deployments/{made['id']}").status_code == 404 and reports()


STEPPED = """
import runpy, sys, types
from phrasemill.flows.schedules import deployments

def sleep(_):
    print("asleep", flush=True)
    clock.now += deployments.WORKER_SECONDS * 0.6
    sys.stdin.readline()

clock = deployments.time = types.SimpleNamespace(now=0, monotonic=lambda: clock.now, sleep=sleep)
runpy.run_module("phrasemill.cli")
"""
"""The command, with a clock that moves on at each line of its input."""


@pytest.fixture
def triggered(deployment, phrasemill, tmp_path):
    """Prefect's API, a schedule that has no worker, a run of it, and the stepped command that waits for the run."""
    api, log = deployment[0], write_rows(tmp_path / "log.txt", ["tea"])
    create = ["schedule", "create", "lonely", "queries", "--input", log, "--model", "lstm", "--out", tmp_path / "out"]
    schedule = json.loads(phrasemill(*create, "--cron", "0 3 1 7 *", "--json").stdout)["id"]
    command = [sys.executable, "-c", STEPPED, "schedule", "trigger", "lonely", "--wait"]
    with subprocess.Popen(
        command, text=True, **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    ) as waiting:
        yield api, schedule, waiting.stdout.readline().strip(), waiting
    api.delete(f"/deployments/{schedule}").raise_for_status()


def test_waiting_for_a_run_ends_when_no_worker_asks_for_it(triggered):
    api, schedule, run, waiting = triggered

    def poll_as_a_worker():
        before = api.get(f"/deployments/{schedule}").json()["last_polled"]
        api.post("/deployments/get_scheduled_flow_runs", json={"deployment_ids": [schedule]}).raise_for_status()
        return lambda: api.get(f"/deployments/{schedule}").json()["last_polled"] != before

    for _ in range(3):
        assert waiting.stdout.readline() == "asleep\n"
        wait_until(poll_as_a_worker())
        print(file=waiting.stdin, flush=True)
    assert "no worker is running" in waiting.communicate(timeout=60)[1] and waiting.returncode == 1
    assert api.get(f"/flow_runs/{run}").json()["state_type"] == "SCHEDULED"


def test_waiting_shows_each_line_once_though_one_is_late_and_the_last_fill_pages(triggered):
    api, _, run, waiting = triggered

    def log(*seconds):
        common = {"name": "prefect.flow_runs.steps", "level": 20, "flow_run_id": run}
        logs = [common | {"message": f"line {each}", "timestamp": 1_700_000_000 + each} for each in seconds]
        api.post("/logs/", json=logs).raise_for_status()

    assert waiting.stdout.readline() == "asleep\n"
    log(0, 2)
    print(file=waiting.stdin, flush=True)
    assert waiting.stdout.readline() == "asleep\n"
    log(1, *range(3, 500))
    api.post(f"/flow_runs/{run}/set_state", json={"state": {"type": "FAILED"}, "force": True}).raise_for_status()
    shown = [line for line in waiting.communicate(timeout=60)[1].splitlines() if line.startswith("line ")]
    assert shown == [f"line {each}" for each in (0, 2, 1, *range(3, 500))]


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ([], "either --cron or --every"),
        (["--every", "soon"], "as in 6h"),
        (["--every", "1d", "--timezone", "Oslo"], "Europe/Oslo"),
        (["--every", "1d", "--input", "none-*.log"], "no file with rows matches"),
        (["--cron", "0 0 31 2 *"], "names no time"),
    ],
)
def test_a_bad_schedule_is_one_line(flags, problem, deployment, phrasemill, tmp_path):
    log = write_rows(tmp_path / "log.txt", ["tea"])
    command = ["schedule", "create", "bad", "queries", "--input", log, "--model", "lstm", "--out", tmp_path, *flags]
    (line,) = phrasemill(*command, check=False).stderr.splitlines()
    assert problem in line
