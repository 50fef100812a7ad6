import json

import pytest


def test_queries_are_cleaned_split_and_accounted_for(phrasemill, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("n;typed\n" + "".join(f"{n};café {n}\n" for n in range(10)) + "10;example.com\n", "cp1252")
    flags = ["--column", "typed", "--encoding", "cp1252", "--test", 0.2, "--rejects", tmp_path / "rejects.csv"]
    printed = phrasemill("clean", "queries", log, "--out", tmp_path / "q.txt", *flags).stdout
    assert printed.split()[:7] == ["read", "11", "rows,", "kept", "10", "1", "website"]
    train, test = ((tmp_path / name).read_text("utf-8").splitlines() for name in ("q.txt", "q.test.txt"))
    assert (len(test), sorted(train + test)) == (2, [f"café {n}" for n in range(10)])
    assert (tmp_path / "rejects.csv").read_text() == "file,line,reason,text\nlog.csv,12,website,example.com\n"
    assert (tmp_path / "rejects.csv").stat().st_mode & 0o777 == 0o600

    flags[-1] = tmp_path / "rejects.tsv"
    phrasemill("clean", "queries", log.rename(tmp_path / "new.csv"), "--out", tmp_path / "again.txt", *flags)
    assert (tmp_path / "again.test.txt").read_text("utf-8").splitlines() == test


def test_pairs_lose_those_of_the_test_file(phrasemill, tmp_path):
    (tmp_path / "train.tsv").write_text("a b\tc d\nDo n't .\tStop .\n")
    (tmp_path / "test.tsv").write_text("C d\tA b\n")
    flags = ["--exclude-pairs", tmp_path / "test.tsv", "--out", tmp_path / "out.tsv", "--json"]
    result = json.loads(phrasemill("clean", "pairs", tmp_path / "train.tsv", *flags).stdout)
    assert result["rejected"] == {"test_pair": 1}
    assert (tmp_path / "out.tsv").read_text() == "Don't.\tStop.\n"


@pytest.mark.parametrize(("out", "message"), [("log.txt", "is an input"), ("out.doc", "no known format")])
def test_a_bad_output_is_refused_before_any_work(phrasemill, tmp_path, home, out, message):
    (tmp_path / "log.txt").write_text("Tea\ntea\n")
    result = phrasemill("clean", "queries", tmp_path / "log.txt", "--out", tmp_path / out, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert (tmp_path / "log.txt").read_text() == "Tea\ntea\n"
    assert not list(home.iterdir())
