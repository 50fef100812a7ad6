"""The check of faithfulness: how it agrees with people, what it lets a paraphraser change, and what it costs.

No threshold was set on ParaBank's ratings or on CLINC150's test set. Speeds are in CPU time.
"""

import gzip
import random
import re
import time
from collections import Counter
from pathlib import Path

import numpy as np
from timing import arguments, print_header, print_row

from phrasemill.client import Client
from phrasemill.text.entailment import entailment
from phrasemill.text.faithfulness.check import Check
from phrasemill.text.faithfulness.meaning import similarity

PROTECTED = ["credit card", "account", "flight", "reservation", "insurance", "recipe", "calendar", "list"]
LITERAL = re.compile(r"\{\w+\}|\d+|" + "|".join(rf"\b{term}\b" for term in PROTECTED))
SLOTS = {"tomorrow": "{date}", "today": "{date}", "monday": "{day}", "friday": "{day}", "visa": "{card}"}


def rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [line.rstrip("\n").split("\t") for line in file][1:]


def cpu_time(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def ratings(data):
    rated = [(row[0], row[1], float(row[2])) for row in rows(data / "judged/parabank_eval.tsv.gz")]
    pairs, good = zip(*(((a, b), rating >= 90) for a, b, rating in rated if not 60 < rating < 90), strict=True)
    check, good = Check(), np.array(good)
    check.faults([("It is big.", "It is large.")])  # Loads the models.

    def in_parts(measure, given):
        return np.concatenate([measure(given[start : start + 256]) for start in range(0, len(given), 256)])

    print_header(
        "Check", f"Kept of {good.sum():,} rated 90 or more", f"Of {(~good).sum():,} rated 60 or less", "Pairs/s"
    )
    for name, work in {
        "A cosine of 0.7": lambda: in_parts(similarity, pairs) >= 0.7,
        "Entailment of 0.6, both ways": lambda: (
            np.minimum(in_parts(entailment, pairs), in_parts(entailment, [pair[::-1] for pair in pairs])) >= 0.6
        ),
        "The rules": lambda: np.array([not check.rule_fault(*pair) for pair in pairs]),
        "The whole check": lambda: np.array([not fault for fault in check.faults(pairs)]),
    }.items():
        seconds, kept = cpu_time(work)
        print_row(name, f"{kept[good].mean():.1%}", f"{kept[~good].mean():.1%}", f"{len(pairs) / seconds:,.0f}")


def utterances(data):
    texts = [text for text, _, split in rows(data / "intents/clinc150.tsv.gz") if split == "test"]
    return random.Random(0).sample(texts, len(texts))


def paraphraser(client, model, texts, out):
    """Also writes the outputs with the check on and off, shuffled and unmarked, to be rated blind."""
    print_header("Check", "Sentences a second", "Got a paraphrase", "Self-BLEU of those", "Commonest reasons for none")
    pairs = {}
    for name, options in {"Off": {"faithful": False}, "On": {}}.items():
        client.paraphrase(model, ["how do i make pancakes", "tell me a joke"], options)
        seconds, found = cpu_time(lambda options=options: client.paraphrase_with_reasons(model, texts, options))
        given = {source: each.texts[0] for source, each in zip(texts, found, strict=True) if each.texts}
        own = client.score(list(given.values()), list(given), ["bleu"], bleu={"lowercase": True})["bleu"].score
        reasons = Counter(each.reason for each in found if each.reason).most_common(3)
        shown = ", ".join(f"{count} {reason}" for reason, count in reasons)
        print_row(name, f"{len(texts) / seconds:.1f}", f"{len(given)} of {len(texts)}", f"{own:.0f}", shown)
        for pair in given.items():
            pairs.setdefault(pair, []).append(name)
    shuffled = random.Random(0).sample(sorted(pairs), len(pairs))
    out.mkdir(parents=True, exist_ok=True)
    (out / "to_rate.tsv").write_text("".join(f"{source}\t{text}\n" for source, text in shuffled), "utf-8")
    (out / "key.txt").write_text("".join(" ".join(pairs[pair]) + "\n" for pair in shuffled), "utf-8")


def literals(client, model, texts):
    """Counted by a pattern of this script's own, so a number that is spelled out counts as lost."""
    slotted = (" ".join(SLOTS.get(word, word) for word in text.split()) for text in texts)
    kinds = {"Numbers": r"\d", "Slots": r"\{", "Protected terms": "|".join(PROTECTED)}
    slotted = list(slotted)
    print_header("Sources with", "Outputs that keep them, check off", "Check on")
    for kind, pattern in kinds.items():
        sources, cells = [text for text in slotted if re.search(pattern, text)][:60], []
        for faithful in (False, True):
            found = client.paraphrase(model, sources, {"faithful": faithful, "protect": PROTECTED})
            pairs = [(source, texts[0]) for source, texts in zip(sources, found, strict=True) if texts]
            kept = sum(set(LITERAL.findall(source)) == set(LITERAL.findall(text.lower())) for source, text in pairs)
            cells.append(f"{kept} of {len(pairs)}")
        print_row(kind, *cells)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", help="a paraphraser, to measure in place of the agreement with people")
    parser.add_argument("--out", type=Path, default=Path("out/faithfulness"), help="gets the outputs to rate")
    given = parser.parse_args()
    if not given.model:
        return ratings(given.data)
    with Client() as client:
        model, texts = client.load_paraphraser(given.model), utterances(given.data)
        paraphraser(client, model, texts[-200:], given.out)  # Errors on the first 200 shaped a rule.
        print()
        return literals(client, model, texts[200:-200])


if __name__ == "__main__":
    main()
