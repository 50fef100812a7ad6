"""Both flows and their schedules, against five server processes that share no disk, and a real Prefect server."""

import itertools
import json
import os
import random
import re
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import psutil
import pytest
import yaml
from fixtures.browser import read_report
from fixtures.models import COPIES_ONLY, TINY_LSTM, TINY_TRANSFORMER, made_up_pairs, made_up_queries
from fixtures.servers import wait_until
from fixtures.stack import five_servers, prefect_server, settings, write_rows
from fixtures.teachers import MockTeacher

from phrasemill.client import Client
from phrasemill.flows.report import write as write_report
from phrasemill.text.word_lists import listed_words
from phrasemill.v1 import jobs_pb2 as pb

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "phrasemill.cli"]
SCRIPT = "<script>alert(1)</script>"
SECRETS = ["zorblatt quenneville", "7310482", "purple giraffe mortgage"]
SECTIONS = [
    "Cleaning",
    "Training",
    "Scores",
    "Published figures",
    "Privacy",
    "Samples",
    "Time and cost",
    "To repeat it",
]
QUICK_QUERIES = settings(
    {
        "training": {**TINY_LSTM, "steps": 60, "learning_rate": 0.02},
        "generation.count": 20,
        "privacy": {"public": True, "canaries": 0},
        "assessment.classifier_size": 0,
    }
)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    with (
        MockTeacher() as teacher,
        prefect_server(folder / "prefect") as (prefect, api),
        five_servers(folder, {"PHRASEMILL_TEACHERS": teacher.url}) as services,
    ):
        yield prefect | services, api, teacher


@pytest.fixture
def deployment(running, monkeypatch):
    for name, value in running[0].items():
        monkeypatch.setenv(name, value)
    return running[1:]


def runs(api, **conditions):
    """Those that have started, oldest first."""
    wanted = {"start_time": {"is_null_": False}, **conditions}
    return api.post("/flow_runs/filter", json={"flow_runs": wanted, "sort": "START_TIME_ASC"}).json()


def newest_run(api):
    run = runs(api)[-1]
    return run, api.post("/logs/filter", json={"logs": {"flow_run_id": {"any_": [run["id"]]}}}).json()


def everything_about(api, run):
    """All that Prefect holds of a run."""
    own = {"flow_runs": {"id": {"any_": [run["id"]]}}}
    found = {kind: api.post(f"/{kind}/filter", json=own).json() for kind in ("flow_runs", "task_runs", "artifacts")}
    return found | {"logs": api.post("/logs/filter", json={"logs": {"flow_run_id": {"any_": [run["id"]]}}}).json()}


def test_the_query_flow(deployment, phrasemill, tmp_path, home, browser):
    api, _ = deployment
    log = made_up_queries(600)
    files = [write_rows(tmp_path / "a.txt", log[:300]), write_rows(tmp_path / "b.txt", [*log[290:], "www.example.com"])]
    training = settings({**TINY_LSTM, "steps": 200, "learning_rate": 0.02}, "training.")
    training += settings({"name": "queries@current", "at_most.dev_loss": 0.8}, "promotion.")
    training += settings({"privacy": {**COPIES_ONLY, "canaries": 0}, "audit.max_advantage": 0.2})
    out = tmp_path / "out"
    result = phrasemill("run", "queries", "--input", *files, "--out", out, "--count", 120, *training)

    assert sorted(path.name for path in out.iterdir()) == ["queries.txt", "report.html", "report.json"]
    queries, report = (out / "queries.txt").read_text().splitlines(), json.loads((out / "report.json").read_text())
    assert len(set(queries)) == len(queries) == 120
    assert len(set(queries) & set(log)) < 15  # Only held-out queries can come back, by chance.
    assert (report["cleaning"][0]["read"], report["cleaning"][0]["kept"]) == (611, 600)
    assert report["stages"][0]["dev_loss"]["per_character"] < 0.8
    assert any(figure["name"].startswith("lsa") for figure in report["assessment"]["figures"])
    assert queries[0] in result.stdout
    assert str(out / "report.html") in result.stdout

    run, logs = newest_run(api)
    assert run["state_type"] == "COMPLETED"
    assert any("kept 600 of 611" in entry["message"] for entry in logs)
    shown = json.dumps([sent := everything_about(api, run), report]) + (out / "report.html").read_text() + result.stderr
    assert not [query for query in log if query in shown and query not in queries]
    assert "a-token-for-the-test" not in shown
    assert not [query for query in queries if query in json.dumps(sent)]
    assert report["verdict"][0]["text"] in sent["artifacts"][0]["data"]
    assert not list(home.glob("store/artifacts/*"))

    write_report(report | {"samples": [SCRIPT, "w" * 200]}, tmp_path)
    text, headings = read_report(browser, tmp_path / "report.html")
    assert SCRIPT in text and "Not comparable" in text and [each for each in headings if each in SECTIONS] == SECTIONS

    (tmp_path / "again.yaml").write_text(yaml.safe_dump(report["recipe"]))
    jobs = json.loads(phrasemill("jobs", "--json").stdout)
    phrasemill("run", tmp_path / "again.yaml", "--out", tmp_path / "again")
    assert (tmp_path / "again" / "queries.txt").read_text().splitlines() == queries
    assert json.loads(phrasemill("jobs", "--json").stdout) == jobs
    timings = json.loads((tmp_path / "again" / "report.json").read_text())["timings"]
    assert {each["step"] for each in timings if each["reused"]} >= {"clean", "train", "generate", "evaluate"}

    worse = phrasemill("run", tmp_path / "again.yaml", "--steps", 20, *QUICK_QUERIES[-2:], "--out", out, check=False)
    assert worse.returncode == 1 and "rejected: dev_loss is" in worse.stderr.splitlines()[-1]
    assert newest_run(api)[0]["state_type"] == "FAILED"
    assert "queries@current stays where it was" in (out / "rejected/report.html").read_text()
    assert json.loads((out / "report.json").read_text()) == report
    assert (out / "queries.txt").read_text().splitlines() == queries
    assert phrasemill("generate", "queries@current", "--count", 120).stdout.splitlines() == queries


def private_log(path):
    """2,000 users type common words at random. One also types a name, a number and a phrase, again and again."""
    chance, words = random.Random(0), [word for word in listed_words()[300:500] if word.isalpha()]
    rows = [[f"u{user}", " ".join(chance.sample(words, 3))] for user in range(2000)]
    rows += [["me", f"{secret} {word}"] for secret in SECRETS for word in words[:8] * 10]
    return write_rows(path, [["user_id", "query"], *rows]), [query for _, query in rows]


def test_a_run_that_fails_its_audit_releases_nothing_and_one_that_passes_no_secret(deployment, phrasemill, tmp_path):
    (log, queries), out = private_log(tmp_path / "log.tsv"), tmp_path / "out"
    run = ["run", "queries", "--input", log, "--out", out, "--model", "markov", "--steps", 1, *QUICK_QUERIES[-2:]]
    failed = phrasemill(*run, "--count", 3000, "--set", "training.shape.window=7", check=False)
    assert failed.returncode == 1 and not out.exists()
    assert re.search("audit failed, so nothing was released.*by pairs.*train for fewer steps", failed.stderr)
    told = json.dumps(everything_about(deployment[0], runs(deployment[0])[-1])) + failed.stderr + failed.stdout

    passed = phrasemill(*run, "--set", "training.shape.window=2")
    audit = json.loads((out / "report.json").read_text())["audit"]
    assert audit["passed"] and audit["member_copy_rate"] == 0
    assert [(each["released"], each["held_back"] == each["planted"]) for each in audit["canaries"]] == [(0, True)] * 3
    shared = "".join(path.read_text() for path in out.iterdir()) + told + passed.stderr
    assert not [text for text in [*SECRETS, *queries] if text in shared]


def test_a_run_with_epsilon_shares_no_figure_of_the_log(deployment, phrasemill, tmp_path, browser):
    (log, _), out = private_log(tmp_path / "log.tsv"), tmp_path / "out"
    training = settings({**TINY_LSTM, "shape.width": 8, "steps": 25, "learning_rate": 0.1}, "training.")
    flags = ["--epsilon", 8, "--count", 30, "--set", "privacy.batch_users=64", *training, *QUICK_QUERIES[-2:]]
    result = phrasemill("run", "queries", "--input", log, "--out", out, *flags)

    report = json.loads((out / "report.json").read_text())
    assert set(report) == {
        *("format_version", "phrasemill", "flow", "verdict", "versions", "recipe"),
        *("model", "generation", "privacy", "samples", "promotion", "files"),
    }
    assert report["files"] == ["queries.txt"]
    assert list(report["privacy"]) == ["mode", "guarantee"]
    assert "protects each user, with all their queries, at ε = 8" in read_report(browser, out / "report.html")[0]
    sent = json.dumps(everything_about(deployment[0], runs(deployment[0])[-1]))
    assert not re.search(r"2,240|dev loss|audited|report-[0-9a-f]{24}", sent)
    phrasemill("data", "save", re.search("report-[0-9a-f]+", result.stderr)[0], "--out", tmp_path / "private")
    private = json.loads((tmp_path / "private/report.json").read_text())
    assert private["cleaning"][0]["read"] == 2240 and len(private["audit"]["membership"]) == 4


def test_the_paraphrase_flow_in_three_stages(deployment, phrasemill, tmp_path, browser):
    api, teacher = deployment
    pairs = made_up_pairs(700)
    test = [["<script>alert(1)</script> in oslo?", "A script in oslo?"], *pairs[:30]]
    files = {
        "test": test,
        "pretrain": [*pairs[30:130], [pairs[0][0], "A leak of a test sentence?"]],
        "train": [pairs[29], *pairs[130:]],
    }
    flags = [part for name, rows in files.items() for part in (f"--{name}", write_rows(tmp_path / f"{name}.tsv", rows))]
    flags += settings({**TINY_TRANSFORMER, "steps": 150, "shape.dropout": 0}, "training.")
    flags += settings(teacher.options(max_sources=40), "teacher.")
    out = tmp_path / "out"
    phrasemill("run", "paraphrase", *flags, "--out", out)

    report = json.loads((out / "report.json").read_text())
    first, second, last = report["stages"]
    assert first["model"]["id"] in second["model"]["inputs"]
    assert second["model"]["id"] in last["model"]["inputs"]
    assert report["synthesis"]["groups"] == 40
    assert [sum(each["rejected"].values()) for each in report["cleaning"]] == [1, 0, 1, 0]  # The two leaks.
    assert report["scores"]["bleu"]["score"] > report["scores"]["bleu"]["copy_score"] + 20
    assert {"ter", "meteor", "self_bleu"} < report["scores"].keys()
    text, headings = read_report(browser, out / "report.html")
    without_privacy = [each for each in SECTIONS if each != "Privacy"]
    assert SCRIPT in text and "Not comparable" in text and "Stage 3" in text and headings == without_privacy
    assert newest_run(api)[0]["state_type"] == "COMPLETED"

    rows = [line.split("\t") for line in (out / "paraphrases.tsv").read_text().splitlines()]
    assert [source for source, _ in rows] == [source for source, _ in test]
    again = phrasemill("paraphrase", out / "model", input="".join(f"{source}\n" for source, _ in rows))
    assert again.stdout.splitlines() == [paraphrase for _, paraphrase in rows]


def test_a_failed_step_fails_the_run_in_one_line(deployment, phrasemill, tmp_path):
    log = write_rows(tmp_path / "log.txt", ["www.example.com", "-"])
    result = phrasemill("run", "queries", "--input", log, "--model", "lstm", "--out", tmp_path / "out", check=False)
    assert result.returncode == 1
    assert [line for line in result.stderr.splitlines() if not line.startswith("clean")] == result.stderr.splitlines()[
        -1:
    ]
    assert "website" in result.stderr
    assert newest_run(deployment[0])[0]["state_type"] == "FAILED"
    assert not (tmp_path / "out").exists()


def test_a_study_of_paraphrasers(deployment, phrasemill, tmp_path):
    pairs = made_up_pairs(660)
    for name, rows in {"test": pairs[:40], "train": pairs[40:100], "early": [pairs[0], *pairs[100:]]}.items():
        write_rows(tmp_path / f"{name}.tsv", rows)
    domain = {"name": "Made up", "train": ["train.tsv"], "tests": [{"name": "Test", "files": ["test.tsv"]}]}
    study = {
        "pretrain": [{"files": ["early.tsv"], "training": {"steps": 150}}],
        "domains": [domain | {"training": {"steps": 4}}],
        "chains": ["2", "1+2", "1"],
        "models": [{"name": "<b>{tiny}", "training": TINY_TRANSFORMER | {"learning_rate": 0.005}}],
        "generation": {"precision": "float32", "beams": 1},
        "scoring": {"metrics": ["bleu", "ter"]},
    }
    (recipe := tmp_path / "study.yaml").write_text(yaml.safe_dump({"flow": "study", "paraphrase": study}))
    out = tmp_path / "out"
    assert "what the early stages gained" in phrasemill("run", recipe, "--out", out).stdout

    report = json.loads((out / "report.json").read_text())
    assert len(report["stages"]) == 3
    assert [sum(each["rejected"].values()) for each in report["cleaning"]] == [0, 0, 1]  # The leak.
    alone, staged, _ = report["tests"][0]["rows"]
    gain = staged["gains"]["2"]["bleu"]
    assert gain["value"] == pytest.approx(staged["scores"]["bleu"]["value"] - alone["scores"]["bleu"]["value"])
    assert 10 < gain["low"] <= gain["value"] <= gain["high"]
    assert report["verdict"][0] == {"text": "Pre-training improved BLEU in 1 of 1 comparison.", "tone": "good"}
    rows = [line.split("\t") for line in (out / staged["files"][0]).read_text().splitlines()]
    assert [source for source, _ in rows] == [source for source, _ in pairs[:40]]
    assert "<b>{tiny}" not in (out / "report.html").read_text()
    planned = json.loads(phrasemill("run", recipe, "--dry-run", "--json").stdout)
    assert {each["state"] for each in planned["work"]} == {"done"}


def test_a_study_of_query_models_keeps_the_work_beside_a_failure(deployment, phrasemill, tmp_path):
    write_rows(tmp_path / "log.txt", made_up_queries(600))
    write_rows(tmp_path / "words.txt", ["in"])
    variants = [{"name": "cold", "generation": {"temperature": 0.7}}]
    model = {"name": "LSTM", "training": TINY_LSTM | {"steps": 60, "learning_rate": 0.02}, "variants": variants}
    study = {"input": ["log.txt"], "words": ["words.txt"], "models": [model], "generation": {"count": 30}}
    study |= {"public": True, "assessment": {"classifier_size": 0}}
    recipe, out = tmp_path / "study.yaml", tmp_path / "out"

    variants.append({"name": "bad", "generation": {"prefix": "x" * 300}})
    recipe.write_text(yaml.safe_dump({"flow": "study", "queries": study}))
    assert "too long" in phrasemill("run", recipe, "--out", out, check=False).stderr.splitlines()[-1]
    assert not out.exists()

    variants.pop()
    recipe.write_text(yaml.safe_dump({"flow": "study", "queries": study}))
    report = json.loads(phrasemill("run", recipe, "--out", out, "--json").stdout)
    assert all(each["reused"] for each in report["timings"])
    plain, cold = report["rows"]
    assert plain["models"] == cold["models"] and plain["samples"] != cold["samples"]
    assert report["real"]["figures"]["non_word_share"] == pytest.approx(0.75)
    assert len((out / "queries/lstm-cold.txt").read_text().splitlines()) == 30
    assert "Not comparable" in (out / "report.html").read_text()


def test_an_error_that_quotes_the_log_does_not_reach_prefect(deployment, phrasemill, tmp_path):
    log = write_rows(tmp_path / "log.tsv", [["17", "secret illness"], ["18", "tea"]])
    flags = ["--model", "lstm", "--set", "cleaning.read.header=1", "--out", tmp_path / "out"]
    assert "secret illness" in phrasemill("run", "queries", "--input", log, *flags, check=False).stderr
    sent = json.dumps(everything_about(deployment[0], newest_run(deployment[0])[0]))
    assert "secret illness" not in sent and "errors.log" in sent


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
    flags += ["--set", "promotion.name=a@b", "--out", tmp_path / "out"]
    prefect = {name: value for name, value in variables.items() if name.startswith("PREFECT")}
    command = [sys.executable, "-P", Path(__file__).parents[1] / "fixtures/dying.py", "run", flow, *flags]
    printed = subprocess.check_output(command, env=os.environ | prefect | {"PREFECT_HOME": str(tmp_path)}, text=True)

    tries, report = list(map(json.loads, printed.splitlines())), json.loads((tmp_path / "out/report.json").read_text())
    assert [each["killed"] for each in tries] == [*(each["step"] for each in report["timings"]), "publish", None]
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
    made = json.loads(phrasemill(*create, "--every", "3s", "--timezone", "Asia/Kolkata", "--json").stdout)
    assert api.get(f"/deployments/{made['id']}").json()["name"] == "nightly" and made["when"] == "every 3s"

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
from phrasemill.flows import schedules

def sleep(_):
    print("asleep", flush=True)
    clock.now += schedules.WORKER_SECONDS * 0.6
    sys.stdin.readline()

clock = schedules.time = types.SimpleNamespace(now=0, monotonic=lambda: clock.now, sleep=sleep)
runpy.run_module("phrasemill.cli")
"""
"""The command, with a clock that moves on at each line of its input."""


def test_waiting_for_a_run_ends_when_no_worker_asks_for_it(deployment, phrasemill, tmp_path):
    api, log = deployment[0], write_rows(tmp_path / "log.txt", ["tea"])
    create = ["schedule", "create", "lonely", "queries", "--input", log, "--model", "lstm", "--out", tmp_path / "out"]
    made = json.loads(phrasemill(*create, "--cron", "0 3 1 7 *", "--json").stdout)

    def poll_as_a_worker():
        before = api.get(f"/deployments/{made['id']}").json()["last_polled"]
        api.post("/deployments/get_scheduled_flow_runs", json={"deployment_ids": [made["id"]]}).raise_for_status()
        return lambda: api.get(f"/deployments/{made['id']}").json()["last_polled"] != before

    command = [sys.executable, "-c", STEPPED, "schedule", "trigger", "lonely", "--wait"]
    with subprocess.Popen(
        command, text=True, **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    ) as waiting:
        run = waiting.stdout.readline().strip()
        for _ in range(3):
            assert waiting.stdout.readline() == "asleep\n"
            wait_until(poll_as_a_worker())
            print(file=waiting.stdin, flush=True)
        assert "no worker is running" in waiting.communicate(timeout=60)[1] and waiting.returncode == 1
    assert api.get(f"/flow_runs/{run}").json()["state_type"] == "SCHEDULED"
    api.delete(f"/deployments/{made['id']}").raise_for_status()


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
