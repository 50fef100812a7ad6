import pytest
import sacrebleu

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.scoring import batch, scorer

HYPOTHESES = [f"book a table for {n} at {n % 7} please" for n in range(60)]
REFERENCES = [[f"book a table for {n}", "a table at 3 , please", "table " * (1 + n % 5)] for n in range(60)]


def test_results_do_not_depend_on_the_chunks(client, monkeypatch):
    def run():
        systems = {"a": HYPOTHESES, "b": HYPOTHESES[::-1]}
        return client.compare(systems, REFERENCES, sources=sorted(HYPOTHESES), meaning=False, segments=True)

    whole = run()
    monkeypatch.setattr(batch, "_CHUNK_CHARACTERS", 500)
    assert run() == whole
    expected = sacrebleu.corpus_ter(HYPOTHESES, list(zip(*REFERENCES, strict=True))).score
    assert whole["a"]["ter"].score == pytest.approx(expected, rel=1e-13)


def test_the_seed_fixes_the_interval_and_is_in_the_signature(client):
    first, again, other = (client.score(HYPOTHESES, REFERENCES, confidence=True, seed=n)["chrf"] for n in (0, 0, 1))
    assert first == again
    assert first.interval != other.interval
    assert first.signature.startswith("nrefs:3|bs:1000|seed:0|case:mixed")


def test_nothing_is_resampled_unless_it_is_wanted(client):
    alone = client.score(HYPOTHESES, REFERENCES)["bleu"]
    assert not alone.HasField("interval")
    assert client.compare({"a": HYPOTHESES[::-1], "b": HYPOTHESES}, REFERENCES, test="none")["b"]["bleu"] == alone


def test_tokenised_hypotheses_get_a_note_unless_that_is_meant(client):
    systems = {"raw": ["it is late now."] * 100, "tokenised": ["it is late now ."] * 100}
    notes = [each["bleu"].note for each in client.compare(systems, systems["raw"], test="none").values()]
    assert notes == ["", "100 hypotheses end in ' .' and look tokenised; detokenise them first"]
    assert not client.score(systems["tokenised"], systems["raw"], bleu={"tokenize": "none"})["bleu"].note


@pytest.mark.parametrize(("size", "noted"), [(2, True), (30, False)])
def test_a_bootstrap_over_few_segments_gets_a_note(client, size, noted):
    results = client.compare({"a": ["book it"] * size, "b": HYPOTHESES[:size]}, REFERENCES[:size])
    assert ("test=randomization" in results["b"]["chrf"].note) == noted


def test_another_note_does_not_hide_that_of_few_segments(client):
    note = client.compare({"a": ["book it"] * 2, "b": ["book a table"] * 2}, REFERENCES[:2])["b"]["bleu"].note
    assert "test=randomization" in note.partition(". Also, ")[2]


def test_too_much_resampling_is_refused(client):
    with pytest.raises(InvalidInput, match="use fewer segments, systems or resamples"):
        client.score(["a"] * 100_001, ["a"] * 100_001, ["ter"], confidence=True, resamples=100_000)


def test_too_many_systems_are_refused(client):
    with pytest.raises(InvalidInput, match="101 systems, over the limit of 100"):
        client.compare({str(n): ["a"] for n in range(scorer.MAX_SYSTEMS + 1)}, ["a"])
