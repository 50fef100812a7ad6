"""A seeded sample of real text. `benchmarks/scoring_equality.py` checks every segment."""

import json
import random
from collections import defaultdict
from itertools import islice

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER

from phrasemill.core.lines import read_lines


@pytest.fixture(scope="module")
def corpora(data, wmt22):
    captions = defaultdict(list)
    for note in json.loads("".join(read_lines(data / "coco/captions_val2017.json.gz")))["annotations"]:
        captions[note["image_id"]].append(note["caption"])
    systems = [lines for name, lines in wmt22.items() if name not in ("A", "B")]
    rows = {
        "wmt22": [row for lines in systems for row in zip(lines, wmt22["A"], wmt22["B"], strict=True)],
        "qqp": [line.split("\t") for line in read_lines(data / "qqp/train.tsv.gz")],
        "coco": [each[:5] for each in captions.values()],
    }
    return {name: [(row[0], list(row[1:])) for row in each] for name, each in rows.items()}


@pytest.mark.slow
@pytest.mark.parametrize(("corpus", "size"), [("wmt22", 500), ("qqp", 3000), ("coco", 800)])
def test_a_sample_equals_sacrebleu(agrees, corpora, corpus, size):
    sample = random.Random(0).sample(corpora[corpus], size)
    for name, original in {"bleu": BLEU(), "chrf": CHRF(), "chrf++": CHRF(word_order=2), "ter": TER()}.items():
        agrees(name, original, sample)


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["wmt22", "qqp", "coco"])
def test_a_sample_equals_rouge_score_and_jiwer(agrees_with_rouge_score, agrees_with_jiwer, corpora, corpus):
    sample = random.Random(0).sample(corpora[corpus], 400)
    agrees_with_rouge_score(sample)
    agrees_with_rouge_score(sample, stem=True)
    agrees_with_jiwer(sample)


@pytest.mark.slow
def test_real_english_gets_no_note_on_its_language(client, corpora, data):
    queries = [(line, [line]) for line in islice(read_lines(data / "queries/trec_dev.txt.gz"), 300)]
    for pairs in (*(each[:300] for each in corpora.values()), queries):
        scores = client.score(*zip(*pairs, strict=True), ["bleu", "ter", "meteor", "rouge1", "wer"])
        assert not any(each.note for each in scores.values())


def test_copying_coco_captions_scores_what_sacrebleu_gave(client, corpora):
    sources, references = zip(*corpora["coco"], strict=True)
    scores = client.score(["a photo"] * len(sources), references, ["bleu", "ter"], sources=sources, meaning=False)
    assert [round(scores[name].copy_score, 2) for name in ("bleu", "ter")] == [18.37, 68.81]
