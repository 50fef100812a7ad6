"""How often `assess` flags real queries and each bad generator, on random samples of several sizes."""

import random

from timing import arguments, print_header, print_row

from phrasemill.client import Client
from phrasemill.core.lines import read_lines

SIZES = [(200, 50, 0), (200, 100, 600), (1_000, 1_000, 2_000)]


def generators(fresh, seen, questions, chance):
    """Each but the copier is made from, or cut to the lengths of, real queries that `assess` is not shown."""
    words = [text.split() for text in fresh]
    others = zip(chance.sample(questions, len(fresh)), words, strict=True)
    return {
        "Real queries": fresh,
        "Copies": chance.choices(seen, k=len(fresh)),
        "Repeats a word": [" ".join([*each, each[-1]]) for each in words],
        "Shuffles words": [" ".join(chance.sample(each, len(each))) for each in words],
        "Another domain": [" ".join(question[-len(each) :]) for question, each in others],
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--judges", nargs="+", default=["characters"])
    given = parser.parse_args()
    queries = list(read_lines(given.data / "queries/trec_test.txt.gz"))
    questions = [line.split("\t")[0].lower().strip("?").split() for line in read_lines(given.data / "qqp/train.tsv.gz")]
    with Client() as client:
        for number, sizes in enumerate(SIZES):
            flags = {}
            for seed in range(given.runs):
                chance = random.Random(seed)
                texts = iter(chance.sample(queries, sum(sizes)))
                fresh, real, train = ([next(texts) for _ in range(size)] for size in sizes)
                options = {"seed": seed, "judges": given.judges}
                for name, generated in generators(fresh, train or real, questions, chance).items():
                    response = client.assess(generated, real, train=train or None, options=options)
                    flags[name] = flags.get(name, 0) + bool(response.findings)
            if not number:
                print_header("Generated / real / train", *flags)
            print_row(" / ".join(f"{size:,}" for size in sizes), *flags.values())


if __name__ == "__main__":
    main()
