"""From replies to groups."""

import pytest


def test_every_rewrite_is_kept_or_counted_with_a_sample(client, teacher, questions, groups, rejects):
    def script(source, tries, body):
        answers = {"1": f"So {source}", "2": source, "3": teacher.reply(None, refusal="No.")}
        return answers.get(source[-2])

    teacher.script = script
    result = client.synthesize(questions(4), teacher.options())
    assert (result.kept, dict(result.rejected)) == (3, {"duplicate": 1, "copy": 2, "refused": 2})
    assert [len(group) for group in groups(result)] == [2, 3]
    assert [row["row"] for row in rejects(result)] == [1, 2, 2, 3, 3]
    assert sorted(sample.reason for sample in result.samples) == ["", "", "", "copy", "duplicate", "refused"]
    strict = client.synthesize(questions(4), teacher.options(min_rewrites=2))
    assert ([len(group) for group in groups(strict)], strict.rejected["too_few"]) == ([3], 1)


@pytest.mark.slow
def test_drift_in_meaning_is_rejected_by_default(client, teacher, tmp_path, groups, rejects):
    (path := tmp_path / "sources.txt").write_text("How can I learn to swim?\n")
    teacher.script = lambda source, tries, body: ["How do I learn swimming?", "How can I bake good bread?"][tries]
    result = client.synthesize(path, teacher.options(min_similarity=None))
    assert groups(result) == [["How can I learn to swim?", "How do I learn swimming?"]]
    assert [(row["reason"], "min_similarity=0.6" in row["detail"]) for row in rejects(result)] == [("meaning", True)]
