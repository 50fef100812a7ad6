"""The student beside BART base, both trained alike on QQP and run in int8: size, speed and faithful first choices.

Speed is sentences a CPU second on one thread, for CTranslate2 on each model's export, with a beam of 4.
"""

import gzip
import itertools
import tempfile
import time
from pathlib import Path

import ctranslate2
import tokenizers
from timing import arguments, print_header, print_row

from phrasemill.client import Client
from phrasemill.text.faithfulness.check import Check

BEAMS = 4


def lines(path, count):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(itertools.islice(file, count))


def speed(folder, sources):
    words = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    translator, tokens = ctranslate2.Translator(str(folder), intra_threads=1), [words.encode(s).tokens for s in sources]
    translator.translate_batch(tokens[:2], beam_size=BEAMS)
    start = time.process_time()
    translator.translate_batch(tokens, beam_size=BEAMS, max_batch_size=32, max_decoding_length=64)
    return len(sources) / (time.process_time() - start)


def main(args, folder, client):
    (pairs := folder / "pairs.tsv").write_text("".join(lines(args.data / "qqp/train.tsv.gz", args.pairs)), "utf-8")
    cleaned = client.clean_pairs([pairs], {"split.dev": 0.01})
    test = client.clean_pairs([args.data / "qqp/test_unseen.tsv.gz"], {"test_set": True}).corpus
    sources = [row[0] for row in itertools.islice(client.rows(test), args.sources)]
    print_header("Model", "Dev loss a character", "MB", "Sentences a second", "Faithful first choices", "Self-BLEU")
    for name in args.models:
        chosen = {"model": name, "steps": args.steps, "evaluate_every": args.steps, "dev_examples": 100}
        trained = client.train(cleaned.corpus, chosen, dev=cleaned.dev)
        client.download(client.export(trained.model, {"format": "ctranslate2"}), export := folder / name)
        megabytes = sum(file.stat().st_size for file in export.iterdir()) / 1e6
        first = ["".join(texts) for texts in client.paraphrase(trained.model, sources, {"faithful": False})]
        faults = Check().faults([pair for pair in zip(sources, first, strict=True) if pair[1]])
        self_bleu = client.score(first, sources, metrics=["bleu"])["bleu"].score
        figures = [f"{megabytes:.0f}", f"{speed(export, sources):.0f}", f"{faults.count(None) / len(sources):.0%}"]
        print_row(name, f"{trained.dev_loss.per_character:.3f}", *figures, f"{self_bleu:.0f}")
        if args.out:
            client.download(trained.model, args.out / name)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", default=["bart-student", "bart"])
    parser.add_argument("--pairs", type=int, default=20_000)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--sources", type=int, default=200)
    parser.add_argument("--out", type=Path, help="keep the models here")
    with tempfile.TemporaryDirectory() as name, Client() as client:
        main(parser.parse_args(), Path(name), client)
