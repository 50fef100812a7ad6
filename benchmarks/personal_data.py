"""How many real queries the patterns of personal data drop, and how many personal queries they catch.

The peer is the patterns of version 0.1.0, which are read from the repository's history.
"""

import subprocess
import tomllib
from pathlib import Path

import polars as pl
from timing import arguments, print_header, print_row

from phrasemill.text import personal_data

HERE = Path(__file__).parent
RELEASED = "10a7829:shared/phrasemill/text/personal_data.py"
LOGS = {
    "Home Depot": "queries/homedepot_judged.tsv.gz",
    "Best Buy": "logs/bestbuy.tsv.gz",
    "Home Depot's misspelt queries": "queries/homedepot_typos.tsv.gz",
    "Bing, on the coronavirus": "logs/bing_covid.tsv.gz",
    "Multi-CPR, a Chinese shop": "queries/multicpr_ecom_zh.tsv.gz",
}


def released_patterns():
    module = {}
    exec(subprocess.check_output(["git", "show", RELEASED], cwd=HERE, encoding="utf-8"), module)
    return lambda texts: pl.Series(map(module["holds_personal_data"], texts), dtype=pl.Boolean)


def distinct_queries(path):
    table = pl.read_csv(path, separator="\t", quote_char=None, infer_schema=False)
    return table["query"].drop_nulls().unique().sort()


def dropped(data, versions, show):
    print_header("Log", "Distinct queries", *(f"Dropped {name}" for name in versions))
    for name, file in LOGS.items():
        queries = distinct_queries(data / file)
        verdicts = [holds(queries) for holds in versions.values()]
        print_row(name, f"{len(queries):,}", *(f"{found.sum()} ({found.mean():.3%})" for found in verdicts))
        if show:
            print(*queries.filter(verdicts[0]), sep="\n")


def caught(versions):
    countries = tomllib.loads((HERE / "personal_queries.toml").read_text("utf-8"))
    queries = pl.DataFrame(
        {"Country": country, "Kind": kind, "text": text}
        for country, kinds in countries.items()
        for kind, texts in kinds.items()
        for text in texts
    )
    queries = queries.with_columns(**{name: holds(queries["text"]) for name, holds in versions.items()})
    for by in ("Kind", "Country"):
        print()
        print_header(by, "Queries", *(f"Caught {name}" for name in versions))
        for (name,), some in [*queries.group_by(by, maintain_order=True), (("All",), queries)]:
            print_row(name, len(some), *(f"{some[version].mean():.0%}" for version in versions))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--show", action="store_true", help="list the real queries that are dropped now")
    given = parser.parse_args()
    versions = {"now": personal_data.holds_personal_data, "by 0.1.0": released_patterns()}
    dropped(given.data, versions, given.show)
    caught(versions)


if __name__ == "__main__":
    main()
