"""With its models cached, the demo needs no network and tries none."""

import csv
import json

from fixtures.stack import attempts_to_leave_loopback


def test_the_demo(phrasemill, tmp_path):
    result = phrasemill("demo", "--out", tmp_path)
    assert attempts_to_leave_loopback() == 0
    queries, paraphrases = (
        json.loads((tmp_path / flow / "report.json").read_text()) for flow in ("queries", "paraphrase")
    )
    assert len(set((tmp_path / "queries" / "queries.txt").read_text().splitlines())) == 100
    assert len((tmp_path / "queries" / "traffic.txt").read_text().splitlines()) == 2500
    assert queries["traffic"]["head_queries"] > 5
    assert queries["samples"][0] in result.stdout
    assert paraphrases["samples"][0][1] in result.stdout
    assert paraphrases["scores"]["meaning"]["score"] > 70
    assert paraphrases["scores"]["copy_rate"]["score"] == 0
    with (tmp_path / "augmented.csv").open(newline="") as file:
        augmented = list(csv.DictReader(file))
    assert len({row["intent"] for row in augmented}) >= 3 and augmented[0]["text"] in result.stdout
    assert "steps" in result.stderr
    assert str(tmp_path / "paraphrase" / "report.html") in result.stdout
