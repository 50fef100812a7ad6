"""Checks ROUGE, WER, CER, BERTScore and BLEU's other tokenizers against their reference implementations."""

import random
import sys

import jiwer
import numpy as np
import scoring_data
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU
from timing import arguments, print_header, print_row

from phrasemill.client import Client

ROUGES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
COUNTS = ["hits", "substitutions", "deletions", "insertions"]
MODELS = ["roberta-base", "distilbert-base-uncased", "bert-base-multilingual-cased"]


def corpora(data):
    """Hypotheses, and each one's references."""
    systems, sets = scoring_data.wmt22(data)
    news, references = [line for lines in systems.values() for line in lines], scoring_data.by_segment(sets)
    yield "WMT22", news, references * len(systems)
    for name, (hypotheses, sets) in {"QQP": scoring_data.qqp(data), "COCO": scoring_data.coco(data)}.items():
        yield name, hypotheses, scoring_data.by_segment(sets)
    yield (
        "WMT22, four lines a text",
        in_fours(news),
        [[text] for text in in_fours(sets_of(references)[0])] * len(systems),
    )


def in_fours(lines):
    return ["\n".join(lines[at : at + 4]) for at in range(0, len(lines), 4)]


def sets_of(references):
    return [list(each) for each in zip(*references, strict=True)]


def parts(score):
    return np.array([score.segment_parts.precisions, score.segment_parts.recalls, score.segments]).T


def rouge(client, hypotheses, references, stem):
    """The number of segments whose precision, recall or F1 differs, summed over the four ROUGEs."""
    theirs = list(map(RougeScorer(ROUGES, use_stemmer=stem).score_multi, references, hypotheses))
    ours = client.score(hypotheses, references, ROUGES, segments=True, rouge={"stem": stem})
    return sum(
        int((parts(ours[name]) != 100 * np.array([row[name] for row in theirs])).any(1).sum()) for name in ROUGES
    )


def errors(client, hypotheses, references, name):
    """The number of segments whose rate differs, plus one if the corpus's counts do. jiwer takes one reference."""
    first, process = sets_of(references)[0], {"wer": jiwer.process_words, "cer": jiwer.process_characters}[name]
    ours, rates, counts = client.score(hypotheses, first, [name], segments=True)[name], [], np.zeros(4)
    for each in map(process, first, hypotheses):
        rates.append(100 * getattr(each, name))
        counts += [getattr(each, count) for count in COUNTS]
    return int((np.array(ours.segments) != rates).sum() + any(counts != [getattr(ours.errors, c) for c in COUNTS]))


def bleu(client, hypotheses, references):
    """The number of tokenizers under which any of the corpus's counts differs."""
    wrong = 0
    for tokenizer in ("zh", "intl", "char"):
        ours = client.score(hypotheses, references, ["bleu"], bleu={"tokenize": tokenizer})["bleu"].bleu
        theirs = BLEU(tokenize=tokenizer, force=True).corpus_score(hypotheses, sets_of(references))
        wrong += any(
            getattr(ours, name) != getattr(theirs, name) for name in ("counts", "totals", "sys_len", "ref_len")
        )
    return wrong


def bertscore(client, hypotheses, references, model, size):
    """The largest difference in a sampled segment's precision, recall or F1, on a scale of 0 to 1."""
    from bert_score import score

    sample = random.Random(0).sample(list(zip(hypotheses, references, strict=True)), size)
    hypotheses, references = map(list, zip(*sample, strict=True))
    ours = client.score(hypotheses, references, ["bertscore"], segments=True, bertscore={"model": model})
    theirs = np.column_stack(score(hypotheses, references, model_type=model, batch_size=16))
    return np.abs(parts(ours["bertscore"]) / 100 - theirs).max()


def main():
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="*", default=MODELS, help="for BERTScore")
    parser.add_argument("--encoded", type=int, default=30, help="segments of each corpus for BERTScore")
    args, failed = parser.parse_args(), False
    print_header("Corpus", "Segments", "ROUGE", "Stemmed", "WER", "CER", "BLEU", "BERTScore")
    with Client() as client:
        for name, *texts in corpora(args.data):
            counts = [rouge(client, *texts, stem) for stem in (False, True)]
            counts += [*(errors(client, *texts, rate) for rate in ("wer", "cer")), bleu(client, *texts)]
            gap = max((bertscore(client, *texts, model, args.encoded) for model in args.models), default=0)
            print_row(name, f"{len(texts[0]):,}", *counts, f"{gap:.0e}" if args.models else "")
            failed |= any(counts) or gap > 1e-4
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
