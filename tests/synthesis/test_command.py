"""`phrasemill synthesize`."""

import json

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def synthesize(phrasemill, teacher):
    common = ["--base-url", teacher.url, "--set", "min_similarity=0"]
    return lambda *arguments, **how: phrasemill("synthesize", *arguments, *common, **how)


def test_a_run_estimates_writes_and_reports(synthesize, teacher, questions, tmp_path):
    teacher.script = lambda source, *_: {"2": teacher.error(400, message=source), "3": source}.get(source[-2])
    out, rejects, prompt = tmp_path / "out.tsv", tmp_path / "rejects.jsonl", tmp_path / "prompt.txt"
    prompt.write_bytes("\ufeffReword this.\r\n".encode())
    run = synthesize(questions(4), "--out", out, "--rejects", rejects, "--prompt", prompt)
    assert [sorted(line.split("\t")) for line in out.read_text().splitlines()] == [
        [f"How do I fix error {n}?", f"So, how do I fix error {n}?", f"Well, how do I fix error {n}?"] for n in (1, 4)
    ]
    assert teacher.requests[0]["messages"][0] == {"role": "system", "content": "Reword this."}
    assert "to buy, roughly: 8 replies" in run.stderr and "2 requests have no reply" in run.stderr
    assert "kept 4 of 8 rewrites (50%), for 2 of 4 sources" in run.stdout
    assert "rejected, bad_request: 2\n  row 2: HTTP 400" in run.stdout and "error 2?" not in run.stdout + run.stderr
    assert len(rejects.read_text().splitlines()) == 4


def test_an_estimate_alone(synthesize, teacher, questions):
    assert json.loads(synthesize(questions(4), "--estimate", "--json").stdout)["expected"]["requests"] == 8
    assert not teacher.requests


def test_an_estimate_with_a_count_says_what_later_rounds_may_take(synthesize, questions):
    run = synthesize(questions(4), "--estimate", "--set", "count=2", "--set", "max_tries=10")
    assert "roughly: 12 replies" in run.stdout and "up to 40 replies in all" in run.stdout


def test_an_empty_account_is_one_line_and_no_file(synthesize, teacher, questions, tmp_path):
    teacher.script = lambda *_: teacher.error(429, "insufficient_quota")
    run = synthesize(questions(4), "--out", tmp_path / "out.tsv", check=False)
    assert (run.returncode, len(teacher.requests), (tmp_path / "out.tsv").exists()) == (1, 1, False)
    assert run.stderr.splitlines()[-1].startswith(f"error: the account at {teacher.url} has no credit")


@pytest.mark.parametrize(("name", "message"), [("out.docx", "no known format"), ("questions4.txt", "overwritten")])
def test_a_bad_destination_is_refused_before_anything_is_bought(
    synthesize, teacher, questions, tmp_path, name, message
):
    run = synthesize(questions(4), "--out", tmp_path / name, check=False)
    assert (run.returncode > 0, message in run.stderr, teacher.headers) == (True, True, [])
