"""BLEU, chrF and TER on one thread, from strings to the corpus score, against sacreBLEU and the fastest peers."""

import os

os.environ.update(RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1")

import json
import subprocess
from functools import partial
from itertools import chain

import bleuscore
import sacrebleu
import scoring_data
from timing import arguments, best_of, print_header, print_row

from phrasemill.core.options import resolve
from phrasemill.evaluation.scoring import batch
from phrasemill.evaluation.scoring.scorer import Scorer
from phrasemill.v1.scoring_pb2 import ScoreOptions

ORIGINALS = {
    "bleu": sacrebleu.BLEU,
    "chrf": sacrebleu.CHRF,
    "chrf++": partial(sacrebleu.CHRF, word_order=2),
    "ter": sacrebleu.TER,
}

# sacrebleu-mojo needs Python 3.12, so it is timed in an interpreter of its own.
MOJO = """
import json, sys, timeit, sacrebleu_mojo as mojo
name, hypotheses, sets = json.load(sys.stdin)
assert mojo.native_available()
function, options = (mojo.corpus_bleu, {}) if name == "bleu" else (mojo.corpus_chrf, {"word_order": name.count("+")})
run = lambda: function(hypotheses, sets, **options).score
print(json.dumps([min(timeit.repeat(run, number=1, repeat=3)), run()]))
"""


def ours(name, hypotheses, references):
    scorer = Scorer(resolve(ScoreOptions(metrics=[name])), 1, False)
    for batches in batch.chunks([hypotheses], list(chain.from_iterable(references)), list(map(len, references)), []):
        scorer.add(batches)
    return scorer.finish()[0][name].score


def original(name, hypotheses, sets):
    return ORIGINALS[name]().corpus_score(hypotheses, sets).score  # a new object, so an empty tokenizer cache


def peers(name, hypotheses, sets, mojo_python):
    """Each peer's seconds and score."""
    if name == "bleu":
        compute = partial(bleuscore.compute, scoring_data.by_segment(sets), hypotheses, ref_len_method="closest")
        yield "bleuscore", best_of(3, lambda: 100 * compute()["bleu"])
    if name != "ter" and mojo_python:
        answer = subprocess.check_output([mojo_python, "-c", MOJO], input=json.dumps([name, hypotheses, sets]).encode())
        yield "sacrebleu-mojo", json.loads(answer)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--mojo-python", help="a Python that has sacrebleu-mojo")
    parser.add_argument("--metrics", nargs="+", default=list(ORIGINALS), choices=ORIGINALS)
    args = parser.parse_args()
    workloads = scoring_data.workloads(args.data)
    print_header("Metric", "Segments × references", "Phrasemill, ms", "sacreBLEU, ms", "Speed-up", "Over peers")
    for name in args.metrics:
        for workload, (hypotheses, sets) in workloads.items():
            seconds, score = best_of(10, partial(ours, name, hypotheses, scoring_data.by_segment(sets)))
            slow, expected = best_of(1 if name == "ter" else 2, partial(original, name, hypotheses, sets))
            assert score == expected
            others = [
                f"{taken / seconds:.1f}× {peer}" + ("" if abs(theirs - score) < 0.005 else f" (scores {theirs:.2f})")
                for peer, (taken, theirs) in peers(name, hypotheses, sets, args.mojo_python)
            ]
            times = f"{seconds * 1e3:.1f}", f"{slow * 1e3:,.0f}", f"{slow / seconds:.0f}×"
            print_row(name, workload, *times, ", ".join(others))


if __name__ == "__main__":
    main()
