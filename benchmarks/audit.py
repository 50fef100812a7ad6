"""How often the audit fails a harmless log: the query flow's own steps and defaults, on samples of public logs."""

import csv
import gzip
import itertools
import random
import tempfile
from pathlib import Path

from privacy_log import trec
from timing import arguments, print_header, print_row

from phrasemill.client import Client
from phrasemill.flows.recipes.loading import load

SIZES = (500, 1000, 2000, 5000, 10_000, 20_000)
DEFAULT_MODEL = (("trec", 500), ("homedepot", 2000), ("bestbuy", 5000), ("trec-users", 20_000))


def column(data, name, *fields):
    with gzip.open(data / f"{name}.tsv.gz", "rt", encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [tuple(row[field] for field in fields) for row in rows]


def sources(data):
    """Each log's header and rows. Only Best Buy's users are real, and only it repeats queries."""
    queries = trec(data, "train")
    distinct = {
        "homedepot": column(data, "queries/homedepot_judged", "query"),
        "chinese": column(data, "queries/multicpr_ecom_zh", "query"),
        "bing": column(data, "logs/bing_covid", "query"),
    }
    return {
        "trec": (["query"], [(query,) for query in queries]),
        "trec-users": (["user", "query"], queries),
        "bestbuy": (["user", "query"], column(data, "logs/bestbuy", "user", "query")),
        **{name: (["query"], sorted(set(rows))) for name, rows in distinct.items()},
    }


def write_sample(path, header, rows, size, seed):
    """A log that has fewer rows than `size` is taken whole."""
    chance = random.Random(f"{path.name} {seed}")
    rows = chance.sample(rows, min(size, len(rows)))
    if isinstance(rows[0], str):
        rows = [(f"u{chance.randrange(size // 5)}", query) for query in rows]
    path.write_text("".join("\t".join(row) + "\n" for row in [header, *rows]), "utf-8")


def audited(client, log, model, seed, settings):
    plan = load("queries", {"input": [str(log)], "training.model": model, "seed": seed}, settings).recipe
    cleaned = client.clean_queries(plan.input, plan.cleaning)
    trained = client.train(cleaned.corpus, plan.training, dev=cleaned.dev, privacy=plan.privacy)
    released = client.generate_corpus(trained.model, plan.generation).corpus
    return trained.privacy, client.audit_corpus(released, cleaned.corpus, cleaned.test, trained, plan.privacy)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--models", nargs="+", default=["markov", "distilgpt2"])
    parser.add_argument("--logs", nargs="+", help="such as trec:500, in place of the usual ones")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    logs, verdicts = sources(given.data), []
    asked = [(name, int(size)) for name, size in (each.split(":") for each in given.logs or [])]
    print_header("Model", "Log", "Rows", "Members", "Replaced words", "AUC by whole, words, pairs, triples", "Audit")
    with tempfile.TemporaryDirectory() as folder, Client() as client:
        for model in given.models:
            for name, size in asked or (itertools.product(logs, SIZES) if model == "markov" else DEFAULT_MODEL):
                write_sample(log := Path(folder) / f"{name}-{size}.tsv", *logs[name], size, given.seed)
                privacy, audit = audited(client, log, model, given.seed, given.set)
                verdicts.append(audit.passed)
                print_row(
                    *(model, name, f"{min(size, len(logs[name][1])):,}", f"{audit.member_count:,}"),
                    f"{privacy.replaced_words / privacy.words:.0%}",
                    ", ".join(f"{test.auc:.2f}{'!' * test.failed}" for test in audit.membership),
                    "passed" if audit.passed else audit.findings[0].partition(" (")[0],
                )
    print(f"\n{verdicts.count(False)} of {len(verdicts)} failed.")


if __name__ == "__main__":
    main()
