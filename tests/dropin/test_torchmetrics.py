import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasemill.core.errors import InvalidInput

pytestmark = pytest.mark.slow  # Importing torchmetrics takes seconds.

OURS, THEIRS = "from phrasemill.dropin import torchmetrics as text", "from torchmetrics import text"
PROGRAM = """
import torchmetrics

metrics = torchmetrics.MetricCollection({each: eval("text." + each) for each in chosen})
results = [metrics(hypotheses[:1], references[:1])]
metrics.update(hypotheses[1:], references[1:])
results.append(metrics.compute())
metrics.reset()
results.append(metrics.clone()(hypotheses[-1:], references[-1:]))
results = {(at, key): value.item() for at, each in enumerate(results) for key, value in each.items()}
"""
ON_TWO_RANKS = """
import json, os, sys
import torch.distributed as distributed
from phrasemill.dropin.torchmetrics import SacreBLEUScore

hypotheses, references = json.loads(sys.argv[2])
rank = int(os.fork() == 0)
distributed.init_process_group("gloo", init_method="file://" + sys.argv[1], rank=rank, world_size=2)
mine = slice(1, None) if rank else slice(1)
metric = SacreBLEUScore()
metric.update(hypotheses[mine], references[mine])
os.write(1, f"{metric.compute().item()} ".encode())
distributed.barrier()
os._exit(0 if rank else os.wait()[1] != 0)
"""


@pytest.fixture
def agrees(run):
    def check(chosen, hypotheses, references):
        variables = {"chosen": chosen, "hypotheses": hypotheses, "references": references}
        assert run(OURS, PROGRAM, **variables) == pytest.approx(run(THEIRS, PROGRAM, **variables), 1e-5, nan_ok=True)

    return check


def test_a_program_gives_the_same_with_only_its_import_changed(agrees, texts):
    chosen = [
        "SacreBLEUScore()",
        "SacreBLEUScore(2, tokenize='char', lowercase=True, weights=[1, 2])",
        "BLEUScore(smooth=True)",
        "CHRFScore()",
        "CHRFScore(4, 0, beta=1, lowercase=True, whitespace=True)",
        "TranslationEditRate(no_punctuation=True)",
    ]
    agrees(chosen, texts["hypotheses"], [list(each) for each in zip(texts["first"], texts["second"], strict=True)])


@settings(max_examples=30)
@given(st.data())
def test_bleu_is_torchmetrics_on_any_text(agrees, corpora, data):
    agrees(["SacreBLEUScore(2, smooth=True)", "BLEUScore(1)"], *data.draw(corpora))


@settings(max_examples=30)
@given(st.lists(st.tuples(*[st.text("ab \t\n\xa0", max_size=8)] * 2), min_size=2, max_size=4))
def test_error_rates_treat_white_space_as_torchmetrics_does(agrees, pairs):
    agrees(["WordErrorRate()", "CharErrorRate()"], *map(list, zip(*pairs, strict=True)))


def test_rouge_is_torchmetrics(agrees, texts, monkeypatch):
    """NLTK's own sentence splitter needs a download, so both sides get a plain one."""
    monkeypatch.setattr("nltk.sent_tokenize", lambda text: text.split(", "))
    monkeypatch.setattr("torchmetrics.functional.text.rouge._ensure_nltk_punkt_is_downloaded", lambda: None)
    hypotheses = [*texts["hypotheses"], "dogs bite,\nthey say, men run"]
    references = [*map(list, zip(texts["first"], texts["second"], strict=True)), ["a man runs, a dog bites"]]
    agrees(["ROUGEScore(use_stemmer=True)"], hypotheses, references)


def test_two_ranks_each_get_the_score_of_the_whole_corpus(texts, tmp_path):
    from torchmetrics.text import SacreBLEUScore

    corpus = texts["hypotheses"], [[each] for each in texts["first"]]
    command = [sys.executable, "-c", ON_TWO_RANKS, tmp_path / "meeting", json.dumps(corpus)]
    printed = subprocess.check_output(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, timeout=300)
    assert list(map(float, printed.split())) == pytest.approx([SacreBLEUScore()(*corpus).item()] * 2)


def test_what_is_not_supported_is_refused():
    from phrasemill.dropin import torchmetrics as text

    with pytest.raises(ValueError, match="return_sentence_level_score"):
        text.CHRFScore(return_sentence_level_score=True)
    with pytest.raises(ValueError, match="normalizer"):
        text.ROUGEScore(normalizer=str.lower)
    with pytest.raises(InvalidInput, match="accumulate"):
        text.ROUGEScore(accumulate="avg")
    with pytest.raises(InvalidInput, match="beta takes a whole number"):
        text.CHRFScore(beta=0.5)
