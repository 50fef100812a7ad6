"""Each judge's AUC for real queries and for spliced ones, in English and Chinese, and its CPU time."""

import random
import time
from collections import defaultdict

from timing import arguments, print_header, print_row

from phrasemill.client import Client
from phrasemill.core.lines import read_lines

SIZE = 1_000


def spliced(queries, separator, chance):
    """Walks of a bigram chain, with the lengths of real queries. Each pair of neighbours in them is a real one."""
    rows, following = [text.split() if separator else list(text) for text in queries], defaultdict(list)
    for row in rows:
        for before, after in zip([None, *row], [*row, None], strict=True):
            following[before].append(after)
    waiting = defaultdict(list)
    for length in [min(len(row), 20) for row in chance.sample(rows, SIZE)]:
        while not waiting[length]:
            walk = [chance.choice(following[None])]
            while word := chance.choice(following[walk[-1]]):
                walk.append(word)
            waiting[len(walk)].append(separator.join(walk))
        yield waiting[length].pop()


def main():
    data, chance = arguments(__doc__).parse_args().data / "queries", random.Random(0)
    logs = {
        "TREC": ([*read_lines(data / "trec_test.txt.gz"), *read_lines(data / "trec_train.txt.gz")], " "),
        "Multi-CPR": ([line.split("\t")[-1] for line in read_lines(data / "multicpr_ecom_zh.tsv.gz")][1:], ""),
    }
    print_header("Log", "Judge", "Real", "Spliced", "CPU seconds")
    with Client() as client:
        for name, (queries, separator) in logs.items():
            drawn = chance.sample(queries[: 10 * SIZE], 2 * SIZE)
            real, train = drawn[:SIZE], drawn[SIZE:]
            generated = list(spliced(queries[10 * SIZE :], separator, chance))
            for judge in ("characters", "embeddings", "language_model"):
                client.assess(generated[:20], real[:20], train=train[:20], options={"judges": [judge]})  # It loads.
                start = time.process_time()
                result = client.assess(generated, real, train=train, options={"judges": [judge]})
                auc = next(each for each in result.figures if each.name == "worst_auc")
                print_row(
                    name, judge, f"{auc.held_out:.2f}", f"{auc.generated:.2f}", f"{time.process_time() - start:.1f}"
                )


if __name__ == "__main__":
    main()
