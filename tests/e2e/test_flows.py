"""Both flows and studies, against five server processes that share no disk, and a real Prefect server."""

import hashlib
import json
import random
import re

import pytest
import yaml
from fixtures.browser import banner, print_report, read_report
from fixtures.flows import QUICK_QUERIES, everything_about, newest_run, runs
from fixtures.models import COPIES_ONLY, TINY_LSTM, TINY_TRANSFORMER, made_up_pairs, made_up_queries
from fixtures.stack import settings, write_rows
from fixtures.traffic import shop_log

from phrasemill.flows.reports.report import write as write_report
from phrasemill.text.word_lists import listed_words

pytestmark = pytest.mark.slow

SCRIPT = "<script>alert(1)</script>"
SECRETS = ["zorblatt quenneville", "7310482", "purple giraffe mortgage"]
SECTIONS = [
    "Sharing",
    "Cleaning",
    "Training",
    "Scores",
    "Published figures",
    "Privacy",
    "Samples",
    "Time and cost",
    "To repeat it",
]


def test_the_query_flow(deployment, phrasemill, tmp_path, home, browser):
    api, _ = deployment
    log = made_up_queries(600)
    files = [write_rows(tmp_path / "a.txt", log[:300]), write_rows(tmp_path / "b.txt", [*log[290:], "www.example.com"])]
    training = settings({**TINY_LSTM, "steps": 200, "learning_rate": 0.02}, "training.")
    training += settings({"name": "queries@current", "at_most.dev_loss": 0.8}, "promotion.")
    training += settings({"privacy": {**COPIES_ONLY, "canaries": 0}, "audit.max_advantage": 0.2})
    training += settings({"assessment.judges": "embeddings,characters"})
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
    assert banner(browser).startswith("May be shared: queries.txt and this report. May not be shared: the real log")
    assert "protects less than the default does" in banner(browser) and report["sharing"]["text"] in result.stdout
    assert hashlib.sha256((out / "queries.txt").read_bytes()).hexdigest() in text
    printed = "".join(page.extract_text() for page in print_report(browser, out / "report.html"))
    assert report["stages"][0]["model"]["id"] in printed and "checkpoint_seconds" in printed  # A closed section's.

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
    assert "queries@current stays where it was" in read_report(browser, out / "rejected/report.html")[0]
    assert banner(browser).startswith("REJECTED Nothing was released")
    assert json.loads((out / "report.json").read_text()) == report
    assert (out / "queries.txt").read_text().splitlines() == queries
    assert phrasemill("generate", "queries@current", "--count", 120).stdout.splitlines() == queries


def private_log(path):
    """1,000 users type common words at random, twice. Another types a name, a number and a phrase, often."""
    chance, words = random.Random(0), [word for word in listed_words()[300:500] if word.isalpha()]
    rows = [[f"u{row // 2}", " ".join(chance.sample(words, 3))] for row in range(2000)]
    rows += [["me", f"{secret} {word}"] for secret in SECRETS for word in words[:8] * 10]
    return write_rows(path, [["user_id", "query"], *rows]), [query for _, query in rows]


def test_a_run_that_fails_its_audit_releases_nothing_and_one_that_passes_no_secret(
    deployment, phrasemill, tmp_path, browser
):
    (log, queries), out = private_log(tmp_path / "log.tsv"), tmp_path / "out"
    run = ["run", "queries", "--input", log, "--out", out, "--model", "markov", "--steps", 1, *QUICK_QUERIES[-2:]]
    failed = phrasemill(*run, "--count", 3000, "--set", "training.shape.window=7", check=False)
    assert failed.returncode == 1 and not out.exists()
    assert re.search("audit failed, so nothing was released.*by pairs.*train for fewer steps", failed.stderr)
    told = json.dumps(everything_about(deployment[0], runs(deployment[0])[-1])) + failed.stderr + failed.stdout
    phrasemill("data", "save", re.search("report-[0-9a-f]+", failed.stderr)[0], "--out", tmp_path / "private")
    assert "Approved by" not in read_report(browser, tmp_path / "private/report.html")[0]
    assert banner(browser).startswith("PRIVATE Share nothing")
    assert all(
        "do not share" in page.extract_text() for page in print_report(browser, tmp_path / "private/report.html")
    )

    passed = phrasemill(*run, "--set", "training.shape.window=2")
    audit = json.loads((out / "report.json").read_text())["audit"]
    assert audit["passed"] and audit["member_copy_rate"] == 0
    assert [(each["released"], each["held_back"] == each["planted"]) for each in audit["canaries"]] == [(0, True)] * 5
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
        *("model", "generation", "privacy", "samples", "promotion", "files", "sharing", "hashes"),
    }
    assert report["files"] == ["queries.txt"]
    assert list(report["privacy"]) == ["mode", "guarantee"]
    assert "protects each user, with all their queries, at ε = 8" in read_report(browser, out / "report.html")[0]
    assert banner(browser).endswith("May not be shared: the real log and the private report.")
    assert report["sharing"]["facts"]["User column"] == "“user_id”, taken for ids of people."
    sent = json.dumps(everything_about(deployment[0], runs(deployment[0])[-1]))
    assert not re.search(r"2,240|dev loss|audited|report-[0-9a-f]{24}", sent)
    phrasemill("data", "save", re.search("report-[0-9a-f]+", result.stderr)[0], "--out", tmp_path / "private")
    private = json.loads((tmp_path / "private/report.json").read_text())
    assert private["cleaning"][0]["read"] == 2240 and len(private["audit"]["membership"]) == 4
    read_report(browser, tmp_path / "private/report.html")
    assert banner(browser).startswith("PRIVATE Do not share this report")


def test_a_public_run_charts_its_traffic(deployment, phrasemill, tmp_path, browser):
    shop_log(days=3, visits=300).rename({"text": "query", "user": "user_id"}).write_csv(log := tmp_path / "log.csv")
    flags = ["--public", "--model", "markov", "--steps", 1, "--count", 50, "--traffic", 1200, *QUICK_QUERIES[-2:]]
    phrasemill(
        "run",
        "queries",
        "--input",
        log,
        "--set",
        "cleaning.read.user_column=user_id",
        *flags,
        "--out",
        tmp_path / "out",
    )

    text, headings = read_report(browser, page := tmp_path / "out/report.html")
    assert banner(browser).startswith("Share queries.txt, traffic.txt, traffic.csv and this report only with those")
    assert "Traffic" in headings and "2024-03-01 to 2024-03-03" in text
    compared = json.loads(page.with_suffix(".json").read_text())["traffic_assessment"]
    cache = browser.find_element("css selector", "[aria-label='Hit rate of an LRU cache']")
    for stream in ("generated", "real", "head"):
        assert f"{compared[stream]['hit_rates'][0]['share']:.1%}" in cache.find_element("class name", stream).text
    assert "head alone" in "".join(each.extract_text() for each in print_report(browser, page))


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
    flags += settings(teacher.options(max_sources=40), "teacher.") + settings({"faithful": False}, "generation.")
    out = tmp_path / "out"
    phrasemill("run", "paraphrase", *flags, "--out", out)

    report = json.loads((out / "report.json").read_text())
    first, second, last = report["stages"]
    assert first["model"]["id"] in second["model"]["inputs"]
    assert second["model"]["id"] in last["model"]["inputs"]
    assert report["synthesis"]["groups"] == 40
    assert [sum(each["rejected"].values()) for each in report["cleaning"]] == [1, 0, 1, 0]  # The two leaks.
    assert report["scores"]["bleu"]["score"] > report["scores"]["bleu"]["copy_score"] + 20
    assert {"ter", "meteor", "self_bleu", "faithful"} < report["scores"].keys()
    assert "check of faithfulness" in report["verdict"][0]["text"]
    text, headings = read_report(browser, out / "report.html")
    without_privacy = [each for each in SECTIONS if each not in ("Sharing", "Privacy")]
    assert SCRIPT in text and "Not comparable" in text and "Stage 3" in text and headings == without_privacy
    printed = "".join(page.extract_text() for page in print_report(browser, out / "report.html"))
    assert last["model"]["id"] in printed and "nrefs:" in printed
    assert newest_run(api)[0]["state_type"] == "COMPLETED"

    rows = [line.split("\t") for line in (out / "paraphrases.tsv").read_text().splitlines()]
    assert [source for source, _ in rows] == [source for source, _ in test]
    sources = "".join(f"{source}\n" for source, _ in rows)
    again = phrasemill("paraphrase", out / "model", "--set", "faithful=false", input=sources)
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


def test_a_study_of_paraphrasers(deployment, phrasemill, tmp_path, browser):
    pairs = made_up_pairs(660)
    for name, rows in {"test": pairs[:40], "train": pairs[40:100], "early": [pairs[0], *pairs[100:]]}.items():
        write_rows(tmp_path / f"{name}.tsv", rows)
    domain = {"name": "Made up", "train": ["train.tsv"], "tests": [{"name": "Test", "files": ["test.tsv"]}]}
    study = {
        "pretrain": [{"files": ["early.tsv"], "training": {"steps": 150}}],
        "domains": [domain | {"training": {"steps": 4}}],
        "chains": ["2", "1+2", "1"],
        "models": [{"name": "<b>{tiny}", "training": TINY_TRANSFORMER | {"learning_rate": 0.005}}],
        "generation": {"precision": "float32", "beams": 1, "faithful": False},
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
    assert "<b>{tiny}" in read_report(browser, out / "report.html")[0]
    assert print_report(browser, out / "report.html")
    planned = json.loads(phrasemill("run", recipe, "--dry-run", "--json").stdout)
    assert {each["state"] for each in planned["work"]} == {"done"}


def test_a_flow_and_a_study_of_one_row_share_every_job_and_their_verdict(deployment, phrasemill, tmp_path):
    pairs = made_up_pairs(400, seed=3)
    for name, rows in {"test": pairs[:40], "train": pairs[40:200], "early": pairs[200:]}.items():
        write_rows(tmp_path / f"{name}.tsv", rows)
    shared = {
        "pretrain": [{"files": ["early.tsv"], "training": {"steps": 100}}],
        "training": TINY_TRANSFORMER | {"steps": 10, "learning_rate": 0.005},
        "generation": {"precision": "float32", "beams": 1, "faithful": False},
        "scoring": {"metrics": ["bleu", "ter"], "meaning": False},
    }
    domain = {"name": "D", "train": ["train.tsv"], "tests": [{"name": "T", "files": ["test.tsv"]}]}
    recipes = {
        "paraphrase": {"train": ["train.tsv"], "test": ["test.tsv"], **shared},
        "study": {"paraphrase": {"domains": [domain], "chains": ["1+2"], "models": [{"name": "M"}], **shared}},
    }
    for name, recipe in recipes.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump({"flow": name, **recipe}))
    flow, study = (
        json.loads(phrasemill("run", tmp_path / f"{name}.yaml", "--out", tmp_path / name, "--json").stdout)
        for name in recipes
    )

    ours, theirs = ({job for each in report["timings"] for job in each["jobs"]} for report in (flow, study))
    assert ours == theirs and len(ours) == 8 and len(flow["stages"]) == 2
    assert not any(each["reused"] for each in flow["timings"]) and all(each["reused"] for each in study["timings"])
    assert ours <= {job["id"] for job in json.loads(phrasemill("jobs", "--json").stdout)}
    assert "copying the input in BLEU" in flow["verdict"][0]["text"]
    assert study["verdict"][0]["text"].endswith(flow["verdict"][0]["text"])
    assert study["verdict"][0]["tone"] == flow["verdict"][0]["tone"]


def test_a_study_of_query_models_keeps_the_work_beside_a_failure(deployment, phrasemill, tmp_path, browser):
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
    assert "Not comparable" in read_report(browser, out / "report.html")[0]


def test_an_error_that_quotes_the_log_does_not_reach_prefect(deployment, phrasemill, tmp_path):
    log = write_rows(tmp_path / "log.tsv", [["17", "secret illness"], ["18", "tea"]])
    flags = ["--model", "lstm", "--set", "cleaning.read.header=1", "--out", tmp_path / "out"]
    assert "secret illness" in phrasemill("run", "queries", "--input", log, *flags, check=False).stderr
    sent = json.dumps(everything_about(deployment[0], newest_run(deployment[0])[0]))
    assert "secret illness" not in sent and "errors.log" in sent
