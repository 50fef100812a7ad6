"""Large inputs for the cleaning benchmarks, generated from the public corpora."""

import numpy as np
import polars as pl

_PART_ROWS = 1_000_000
_AOL_DISTINCT_SHARE = 0.28


def _table(path):
    return pl.read_csv(path, separator="\t", quote_char=None, has_header=False, infer_schema=False)


def _words(data):
    words = _table(data / "words/words.txt.gz").to_series().drop_nulls().str.to_lowercase()
    return words.filter(words.str.contains("^[a-z]{3,9}$"))


def _parts(rows):
    for start in range(0, rows, _PART_ROWS):
        yield np.arange(start, min(rows, start + _PART_ROWS)), np.random.default_rng(start)


def write_log(data, path, rows):
    """A log in AOL's format. A query is a TREC query and a word; 3% of rows are `-` and 15% are websites."""
    queries, words = _table(data / "queries/trec_train.txt.gz").to_series(), _words(data)
    with path.open("wb") as file:
        for index, random in _parts(rows):
            ids = (random.random(len(index)) ** 2 * rows * _AOL_DISTINCT_SHARE * 1.35).astype(np.int64)
            frame = pl.DataFrame(
                {
                    "AnonID": index // 55,
                    "query": queries.gather(ids % len(queries)),
                    "word": words.gather(ids % len(words)),
                    "kind": ids % 100,
                    "clicked": random.random(len(index)) < 0.54,
                }
            )
            kind, query, site = pl.col("kind"), pl.col("query") + " " + pl.col("word"), "www." + pl.col("word") + ".com"
            frame.select(
                "AnonID",
                Query=pl.when(kind < 3).then(pl.lit("-")).when(kind < 18).then(site).otherwise(query),
                QueryTime=pl.lit("2006-03-01 07:17:12"),
                ItemRank=pl.when("clicked").then(kind % 10 + 1),
                ClickURL=pl.when("clicked").then("http://" + site),
            ).write_csv(file, separator="\t", quote_style="never", include_header=index[0] == 0)


def as_typed(log):
    """The log as a site would keep it: users' rows mingled, long ids, and 40% capitals and 6% spaces left as typed."""
    random, query = np.random.default_rng(0), pl.col("Query")
    ids = pl.Series([random.bytes(16).hex() for _ in range(len(log) // 7 + 1)])
    chance = pl.lit(pl.Series(random.random(len(log))))
    capital = query.str.head(1).str.to_uppercase() + query.str.slice(1)
    typed = pl.when(chance < 0.4).then(capital).when(chance < 0.46).then(query + " ").otherwise(query)
    return log.with_columns(AnonID=ids.gather(random.integers(len(ids), size=len(log))), Query=typed)


def write_pairs(data, path, rows, corpus="qqp/train.tsv.gz"):
    """Pairs in ParaNMT-50M's format: a corpus's pairs, each copy starting with another word, and a score."""
    pairs, words = _table(data / corpus), _words(data)
    with path.open("wb") as file:
        for index, random in _parts(rows):
            ids = np.where(random.random(len(index)) < 0.05, index // 2, index)
            word = words.gather(ids // len(pairs)) + " "
            texts = {column.name: word + column.gather(ids % len(pairs)) for column in pairs}
            frame = pl.DataFrame(texts | {"score": random.random(len(index)).round(3)})
            frame.write_csv(file, separator="\t", quote_style="never", include_header=False)
