"""Both flows, against five server processes that share no disk, and a real Prefect server."""

import json

import pytest
import yaml
from fixtures.models import TINY_LSTM, TINY_TRANSFORMER, made_up_pairs, made_up_queries
from fixtures.stack import five_servers, prefect_server, settings, write_rows
from fixtures.teachers import MockTeacher

pytestmark = pytest.mark.slow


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


def newest_run(api):
    (run,) = api.post("/flow_runs/filter", json={"sort": "START_TIME_DESC", "limit": 1}).json()
    return run, api.post("/logs/filter", json={"logs": {"flow_run_id": {"any_": [run["id"]]}}}).json()


def test_the_query_flow(deployment, phrasemill, tmp_path, home):
    api, _ = deployment
    log = made_up_queries(600)
    files = [write_rows(tmp_path / "a.txt", log[:300]), write_rows(tmp_path / "b.txt", [*log[290:], "www.example.com"])]
    training = settings({**TINY_LSTM, "steps": 200, "learning_rate": 0.02}, "training.")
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
    shown = json.dumps([run, logs, report]) + (out / "report.html").read_text() + result.stderr
    assert not [query for query in log if query in shown and query not in queries]
    assert "a-token-for-the-test" not in shown
    assert not list(home.glob("store/artifacts/*"))

    (tmp_path / "again.yaml").write_text(yaml.safe_dump(report["recipe"]))
    jobs = json.loads(phrasemill("jobs", "--json").stdout)
    phrasemill("run", tmp_path / "again.yaml", "--out", tmp_path / "again")
    assert (tmp_path / "again" / "queries.txt").read_text().splitlines() == queries
    assert json.loads(phrasemill("jobs", "--json").stdout) == jobs


def test_the_paraphrase_flow_in_three_stages(deployment, phrasemill, tmp_path):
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
    assert "&lt;script&gt;alert" in (page := (out / "report.html").read_text())
    assert "<script" not in page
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
    study |= {"assessment": {"classifier_size": 0}}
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
