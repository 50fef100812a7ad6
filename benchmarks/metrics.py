"""ROUGE, WER, CER, BERTScore and BLEU's other tokenizers on one thread, through the embedded client, against peers."""

import os

os.environ.update(RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")

import timeit
from functools import partial
from statistics import fmean
from time import process_time

import scoring_data
from timing import arguments, print_header, print_row

from phrasemill.client import Client

ROUGES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
PARTS = ["rouge", "errors", "bleu", "bertscore"]


def compare(label, workload, ours, peers, rounds=5, tolerance=1e-9):
    """Print our time and each peer's as a multiple of it. Each side returns a score. They take turns."""
    score, times = ours(), {name: [] for name in ("ours", *peers)}
    for _ in range(rounds):
        for name, work in {"ours": ours, **peers}.items():
            if sum(times[name]) < 3 or name == "ours":
                times[name].append(
                    timeit.timeit(partial(check, name, work, score, tolerance), timer=process_time, number=1)
                )
    seconds = min(times.pop("ours"))
    ratios = (f"{min(taken) / seconds:,.1f}× {name}" for name, taken in times.items())
    print_row(label, workload, f"{1e3 * seconds:,.1f}", ", ".join(ratios))


def check(name, work, score, tolerance):
    theirs = work()
    assert abs(theirs - score) <= tolerance or name.endswith("*"), f"{name} scores {theirs}, not {score}"


def rouge(score, workload, hypotheses, references):
    from rouge_score import rouge_scorer
    from rouge_score_rs import rouge_scorer as in_rust

    def mean(results):
        return 100 * fmean(each["rougeLsum"].fmeasure for each in results)

    for stem in (False, True):
        original, fast = (module.RougeScorer(ROUGES, use_stemmer=stem) for module in (rouge_scorer, in_rust))
        peers = {
            "rouge-score": lambda scorer=original: mean(map(scorer.score, references, hypotheses)),
            "rouge-score-rs": lambda scorer=fast: mean(scorer.score_batch(references, hypotheses)),
        }
        ours = partial(score, hypotheses, references, ROUGES, rouge={"stem": stem})
        compare("Four ROUGEs" + ", stemmed" * stem, workload, ours, peers)


def errors(score, workload, hypotheses, references):
    import jiwer
    import werpy
    import werx
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    def bare_cer():
        ours, theirs = (list(map(str.strip, texts)) for texts in (hypotheses, references))
        return 100 * cpdist(theirs, ours, scorer=Levenshtein.distance).sum() / sum(map(len, theirs))

    # A star marks a peer that splits at any white space, so that a no-break space moves its score.
    peers = {
        "jiwer": lambda: 100 * jiwer.wer(references, hypotheses),
        "werx*": lambda: 100 * werx.wer(references, hypotheses),
        "werpy*": lambda: 100 * werpy.wer(references, hypotheses),
    }
    compare("WER", workload, partial(score, hypotheses, references, ["wer"]), peers)
    peers = {"jiwer": lambda: 100 * jiwer.cer(references, hypotheses), "RapidFuzz's bare distances": bare_cer}
    compare("CER", workload, partial(score, hypotheses, references, ["cer"]), peers)


def bleu(score, workload, hypotheses, references):
    from sacrebleu import BLEU

    def original(tokenizer):
        return BLEU(tokenize=tokenizer).corpus_score(hypotheses, [references]).score  # A new object has an empty cache.

    for tokenizer in ("zh", "intl", "char"):
        ours = partial(score, hypotheses, references, ["bleu"], bleu={"tokenize": tokenizer})
        compare(f"BLEU, `{tokenizer}`", workload, ours, {"sacreBLEU": partial(original, tokenizer)})


def bertscore(score, workload, hypotheses, references, model):
    from bert_score import BERTScorer

    original = BERTScorer(model, use_fast_tokenizer=True, device="cpu")
    original.score(hypotheses[:8], references[:8])
    peers = {"bert-score": lambda: 100 * original.score(hypotheses, references)[2].mean().item()}
    ours = partial(score, hypotheses, references, ["bertscore"], bertscore={"model": model})
    compare(f"BERTScore, {model}", workload, ours, peers, rounds=1, tolerance=0.01)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    parser.add_argument("--model", default="roberta-base", help="for BERTScore")
    parser.add_argument("--encoded", type=int, default=500, help="segments for BERTScore")
    args = parser.parse_args()
    questions, (duplicates,) = scoring_data.qqp(args.data)
    systems, (translations, _) = scoring_data.wmt22(args.data)
    english = {"QQP": (questions[:20_000], duplicates[:20_000]), "WMT22": (systems["Online-A"], translations)}
    print_header("Metric", "Segments", "Phrasemill, ms", "Speed-up")
    with Client() as client:

        def score(hypotheses, references, metrics, **options):
            return client.score(hypotheses, references, metrics, **options)[metrics[-1]].score

        for part in args.parts:
            workloads = english | ({"Chinese queries": scoring_data.chinese(args.data)} if part == "bleu" else {})
            for name, texts in workloads.items():
                if part == "bertscore":
                    texts = [each[: args.encoded] for each in texts]
                run = {
                    "rouge": rouge,
                    "errors": errors,
                    "bleu": bleu,
                    "bertscore": partial(bertscore, model=args.model),
                }
                run[part](score, f"{name}, {len(texts[0]):,}", *texts)


if __name__ == "__main__":
    main()
