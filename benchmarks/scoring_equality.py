"""Checks that every segment's statistics and score, and every corpus score, equal sacreBLEU's exactly."""

import sys

import numpy as np
import sacrebleu
import scoring_data
from timing import arguments, print_header, print_row

from phrasemill.core.options import resolve
from phrasemill.evaluation.scoring import batch, registry
from phrasemill.evaluation.scoring.scorer import Scorer
from phrasemill.v1.scoring_pb2 import ScoreOptions

QQP = ["train", "train_extra_lowercase", "bimpm_dev", "bimpm_test", "test_unseen"]
COCO = ["val2017", "train2017_subset_train", "train2017_subset_dev"]


def corpora(data):
    systems, references = scoring_data.wmt22(data)
    for name, hypotheses in systems.items():
        yield f"wmt22 {name}, reference A", hypotheses, references[:1]
        yield f"wmt22 {name}, both references", hypotheses, references
    for name in QQP:
        yield f"qqp {name}", *scoring_data.qqp(data, name)
    for name in COCO:
        yield f"coco {name}", *scoring_data.coco(data, name)


def differences(name, original, hypotheses, sets):
    """The number of segments that differ, plus one if the corpus score or signature does."""
    options = resolve(ScoreOptions(metrics=[name]))
    metric, scorer, rows = registry.select(options, False)[name], Scorer(options, 1, False), []
    flat = [text for group in zip(*sets, strict=True) for text in group]
    for batches in batch.chunks([hypotheses], flat, [len(sets)] * len(hypotheses), []):
        rows.append(metric.statistics(batches[0]))
        scorer.add(batches)
    ours, result = np.vstack(rows).astype(float), scorer.finish()[0][name]
    theirs = original._extract_corpus_statistics(hypotheses, sets)
    scores = [original._compute_score_from_stats(row).score for row in theirs]
    corpus = (original._aggregate_and_compute(theirs).score, str(original.get_signature()))
    wrong = (ours != np.array(theirs)).any(1) | (metric.scores(ours) != scores)
    return int(wrong.sum()) + ((result.score, result.signature) != corpus)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", default="", help="check the corpora whose name starts with this")
    args = parser.parse_args()
    originals = {
        "bleu": sacrebleu.BLEU(force=True),
        "chrf": sacrebleu.CHRF(),
        "chrf++": sacrebleu.CHRF(word_order=2),
        "ter": sacrebleu.TER(),
    }
    print_header("Corpus", "Segments", *(f"{name} differences" for name in originals))
    failed = False
    for corpus, hypotheses, sets in corpora(args.data):
        if corpus.startswith(args.only):
            counts = [differences(name, original, hypotheses, sets) for name, original in originals.items()]
            print_row(corpus, f"{len(hypotheses):,}", *counts)
            failed |= any(counts)
    sys.exit(failed)


if __name__ == "__main__":
    main()
