"""The student beside BART base, both trained on QQP and run in int8: size, speed and faithful first choices.

Speed is sentences a CPU second on one thread, for CTranslate2 on each model's export, with a beam of 4. The trainings
are kept under PHRASEMILL_HOME, and BART's is that of `studies.py --only best`.
"""

import itertools
import tempfile
import time
from pathlib import Path

import ctranslate2
import tokenizers
from studies import train_on_qqp
from timing import arguments, print_header, print_row

from phrasemill.client import Client
from phrasemill.text.faithfulness.check import Check

BEAMS = 4
UPDATES = {"bart-student": 3000, "bart": 1500}


def speed(folder, sources):
    words = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    translator, tokens = ctranslate2.Translator(str(folder), intra_threads=1), [words.encode(s).tokens for s in sources]
    translator.translate_batch(tokens[:2], beam_size=BEAMS)
    start = time.process_time()
    translator.translate_batch(tokens, beam_size=BEAMS, max_batch_size=32, max_decoding_length=64)
    return len(sources) / (time.process_time() - start)


def main(args, folder, client):
    test = client.clean_pairs([args.data / "qqp/test_unseen.tsv.gz"], {"test_set": True}).corpus
    sources = [row[0] for row in itertools.islice(client.rows(test), args.sources)]
    print_header("Model", "MB", "Sentences a second", "Faithful first choices", "Self-BLEU", "Get a checked paraphrase")
    for place, name in enumerate(args.models):
        model = name
        if name in UPDATES:
            settings = {"training.model": name, "training.steps": UPDATES[name]}
            model = train_on_qqp(client, args.data.absolute(), settings)[0].model
        client.download(client.export(model, {"format": "ctranslate2"}), export := folder / str(place))
        megabytes = sum(file.stat().st_size for file in export.iterdir()) / 1e6
        first = ["".join(texts) for texts in client.paraphrase(model, sources, {"faithful": False})]
        faults = Check().faults([pair for pair in zip(sources, first, strict=True) if pair[1]])
        self_bleu = client.score(first, sources, metrics=["bleu"])["bleu"].score
        checked = sum(map(bool, client.paraphrase(model, sources)))
        figures = [f"{megabytes:.0f}", f"{speed(export, sources):.0f}", f"{faults.count(None) / len(sources):.1%}"]
        print_row(name, *figures, f"{self_bleu:.0f}", f"{checked / len(sources):.1%}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", default=UPDATES, help="the two presets, or trained models' ids")
    parser.add_argument("--sources", type=int, default=500)
    with tempfile.TemporaryDirectory() as name, Client() as client:
        main(parser.parse_args(), Path(name), client)
