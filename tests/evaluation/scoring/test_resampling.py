import numpy as np
import pytest
from sacrebleu import significance
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from phrasemill.evaluation.scoring import resampling


@pytest.mark.parametrize("segments", [1, 7, 20_001])
def test_draws_in_blocks_are_the_draws_that_sacrebleu_makes_at_once(segments):
    rows = np.arange(2.0 * segments).reshape(segments, 2)
    picks = np.random.default_rng(5).choice(segments, size=(70, segments))
    assert (resampling.bootstrap_totals(rows, 70, 5, lambda: None) == rows[picks].sum(1)).all()
    chosen = np.random.default_rng(5).integers(2, size=(70, segments), dtype=bool)
    assert (resampling.subset_totals(rows, 70, 5, lambda: None) == chosen @ rows).all()


@pytest.mark.parametrize(("test", "short"), [("bootstrap", "bs"), ("randomization", "ar")])
def test_paired_tests_and_intervals_equal_sacrebleus(client, wmt22, monkeypatch, test, short):
    monkeypatch.delenv("SACREBLEU_SEED", raising=False)
    systems = {name: wmt22[name][:150] for name in ("Online-A", "Online-G", "LT22")}
    references = wmt22["A"][:150]
    originals = {"bleu": BLEU(), "chrf": CHRF(), "ter": TER()}
    signatures, expected = PairedTest(
        list(systems.items()), originals, [references], short, 1000, 0 if short == "ar" else -1
    )()
    original = significance._compute_p_value
    monkeypatch.setattr(significance, "_compute_p_value", lambda gaps, real: original(gaps, real - 1e-9))
    _, with_ties = PairedTest(list(systems.items()), {"ter": TER()}, [references], short, 1000)()
    results = client.compare(systems, references, test=test, trials=1000, confidence=True)
    for at, scores in enumerate(results.values()):
        for name, ours in scores.items():
            theirs = expected[ours.name][at]
            assert ours.signature == str(signatures[ours.name])
            assert ours.HasField("p_value") == (at > 0)
            if at and short == "bs":
                first, gap = results["Online-A"][name], ours.difference
                assert gap.low < ours.score - first.score < gap.high
                assert gap.mean == pytest.approx(ours.interval.mean - first.interval.mean)
            if at and (name, short) == ("ter", "ar"):  # edits are whole numbers, so trials tie, and we count ties
                assert theirs.p_value <= ours.p_value == with_ties["TER"][at].p_value
            elif at:
                assert ours.p_value == theirs.p_value
            if short == "bs" or at == 0:  # after randomization, sacreBLEU's resamples go on from the same generator
                half = (ours.interval.high - ours.interval.low) / 2
                assert (ours.interval.mean, half) == pytest.approx((theirs.mean, theirs.ci), abs=1e-4)  # its float32


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_a_system_does_not_differ_from_itself_but_does_from_a_bad_one(client, test):
    references = [f"book a table for {n} at {n % 7} please" for n in range(40)]
    good = [text.replace("please", "now", n % 2) for n, text in enumerate(references)]
    results = client.compare({"a": good, "again": good, "bad": ["book it"] * 40}, references, test=test)
    assert {each.p_value for each in results["again"].values()} == {1}
    assert all(each.p_value < 0.002 for each in results["bad"].values())
