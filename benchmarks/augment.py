"""`augment --count 5` on CLINC150: the rows that get five, their variety, and what a 5-shot classifier gains.

The teacher's replies stay in PHRASEMILL_HOME, so a second run is quick.
"""

import csv
import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import sacrebleu
from teacher import utterances
from timing import arguments, print_header, print_row

from phrasemill.client import Client

COUNT = SHOTS = 5
BANKING = (
    "account_blocked", "balance", "bill_balance", "bill_due", "freeze_account", "interest_rate", "min_payment",
    "order_checks", "pay_bill", "pin_change", "report_fraud", "routing", "spending_history", "transactions", "transfer",
)  # fmt: skip


def augmented(rows):
    with tempfile.TemporaryDirectory() as name, Client() as client:
        given, out = Path(name, "in.csv"), Path(name, "out.csv")
        with given.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text", "intent"), *((row["text"], row["intent"]) for row in rows)])
        result = client.augment(given, out, COUNT)
        with out.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file)), result


def by_source(made):
    groups = defaultdict(list)
    for row in made:
        groups[row["source"]].append(row["text"])
    return groups


def describe(made, result, seconds):
    groups = by_source(made)

    def bleu(pairs):
        return f"{sacrebleu.corpus_bleu([a for a, _ in pairs], [[b for _, b in pairs]], lowercase=True).score:.1f}"

    siblings = [(texts[at], texts[at - 1]) for texts in groups.values() if texts[1:] for at in range(len(texts))]
    print_header("Rows", "Got five", "Got none", "Self-BLEU", "BLEU between paraphrases", "Samples", "CPU seconds")
    shares = (f"{result.rows_by_count.get(count, 0) / result.rows:.0%}" for count in (COUNT, 0))
    samples = f"{result.synthesis.spend.requests} new, {result.synthesis.reused} stored"
    print_row(
        result.rows, *shares, bleu([(row["text"], row["source"]) for row in made]), bleu(siblings), samples, seconds
    )
    print(f"\nrejected: {dict(result.synthesis.rejected)}\n")


def timed(rows):
    start = time.process_time()
    made, result = augmented(rows)
    describe(made, result, round(time.process_time() - start))
    return made


def rows(args):
    """Prints one paraphrase of each row, drawn at random, to be rated."""
    made = timed(random.Random(0).sample(utterances(args.data, "test"), args.rows))
    for source, texts in by_source(made).items():
        print(f"{source}\t{random.Random(source).choice(texts)}")


def accuracy(train, test):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(C=10, max_iter=1000))
    model.fit([row["text"] for row in train], [row["intent"] for row in train])
    return 100 * model.score([row["text"] for row in test], [row["intent"] for row in test])


def few_shot(args):
    """The control repeats each row, since more rows alone weaken the classifier's penalty."""
    train, test = (utterances(args.data, split) for split in ("train", "test"))
    intents = sorted({row["intent"] for row in train}) if args.all_intents else BANKING[: args.intents]
    test, pools = [row for row in test if row["intent"] in intents], defaultdict(list)
    for row in train:
        pools[row["intent"]].append(row)
    draws = [
        [row for each in intents for row in random.Random(f"{each}{n}").sample(pools[each], SHOTS)] for n in range(3)
    ]
    made = timed(list({row["text"]: row for draw in draws for row in draw}.values()))
    print_header("Draw", "5-shot", "Each row six times", "Augmented", "Gain")
    scores = []
    for number, draw in enumerate(draws, 1):
        texts = {row["text"] for row in draw}
        more = [row for row in made if row["source"] in texts]
        plain, repeated, better = (accuracy(each, test) for each in (draw, draw * (COUNT + 1), draw + more))
        scores.append((plain, repeated, better, better - plain))
        print_row(number, *(f"{each:.1f}" for each in scores[-1]))
    print_row("Mean", *(f"{statistics.fmean(each):.1f}" for each in zip(*scores, strict=True)))
    print(f"\n{len(intents)} intents, {len(test)} test utterances")


if __name__ == "__main__":
    parts = {"rows": rows, "few-shot": few_shot}
    parser = arguments(__doc__)
    parser.add_argument("--part", choices=parts, action="append")
    parser.add_argument("--rows", type=int, default=60)
    parser.add_argument("--intents", type=int, default=len(BANKING), help="the first so many of the banking domain")
    parser.add_argument("--all-intents", action="store_true")
    args = parser.parse_args()
    for part in args.part or parts:
        parts[part](args)
        print()
