"""What a query model is trained on in place of its log, in each mode of privacy."""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput
from phrasemill.nn import card as cards
from phrasemill.text import pieces, seen
from phrasemill.text.privacy import holds_personal_data
from phrasemill.training.privacy import canaries, modes, support
from phrasemill.training.privacy.inventions import Inventor
from phrasemill.v1.privacy_pb2 import Canary, PrivacyOptions, PrivacyResult

MAX_QUERIES = 20_000_000
_COLUMNS = {**support.COLUMNS, "unit": pl.Int64}
_BATCH = 2**16


def write(log: Path, dev: Path | None, options: PrivacyOptions, seed: int, folder: Path) -> PrivacyResult:
    """Write a corpus file in `folder` and, under the rules, the hashes of what is rare. Every machine gets the same."""
    columns = pl.read_parquet_schema(log)
    result = PrivacyResult(mode=modes.of(options), has_users="user" in columns, has_user_counts="users" in columns)
    if result.mode == cards.EPSILON and "unit" not in columns:
        raise InvalidInput("epsilon needs a corpus that was cleaned with per_user=true", "NOT_PER_USER")
    if result.mode != cards.PUBLIC and corpus.count_rows(log) > MAX_QUERIES:
        raise InvalidInput(
            f"a private log may have {MAX_QUERIES:,} distinct queries; use cleaning.split.sample, or a part of it",
            "TOO_LARGE",
        )
    queries = _read(log)
    # With epsilon, not even the number of canaries may follow from the log.
    planted = canaries.invent(options, math.inf if result.mode == cards.EPSILON else len(queries), seed)
    queries = pl.concat([*_as_rows(planted, result), queries])
    if result.mode == cards.PUBLIC:
        corpus.write_queries(folder / corpus.FILE, _values(queries["text"]))
        return result
    queries = _without_personal(queries, options, result)
    if result.mode == cards.EPSILON:
        corpus.write_groups(folder / corpus.FILE, _values(queries.group_by("unit").agg("text").sort("unit")["text"]))
        return result
    # By hash, so that which wordings of a rare phrase stay does not depend on the log's order.
    queries = queries.sort(pl.Series(seen.fingerprints(queries["text"])), maintain_order=True)
    rare = support.Rare.of(pl.concat([queries, _read(dev)]) if dev else queries, options)
    seen.save(folder, rare.hashes)
    kept = queries["text"].filter(
        ~pl.int_range(len(queries), dtype=pl.UInt32, eager=True).is_in(rare.rewordings.implode())
    )
    if len(kept) < len(queries):
        result.left_out["rewording"] = len(queries) - len(kept)
    inventor = Inventor(options.languages, f"words {seed}", rare.common_words)
    corpus.write_queries(folder / corpus.FILE, _with_stand_ins(kept, rare.words, inventor, result))
    return result


def _as_rows(planted: Iterable[tuple[Canary, list[str]]], result: PrivacyResult) -> Iterator[pl.DataFrame]:
    """Each canary is a user of its own. Real users' hashes are never negative."""
    for number, (canary, typed) in enumerate(planted, 1):
        result.canaries.append(canary)
        user = -number if result.has_users else None
        yield pl.DataFrame({"text": typed, "users": 1, "user": user, "unit": -number}, _COLUMNS)


def _read(path: Path) -> pl.DataFrame:
    stored = pl.scan_parquet(path, glob=False)
    both = pl.concat([pl.LazyFrame(schema=_COLUMNS), stored], how="diagonal")
    return both.select(list(_COLUMNS)).collect()


def _values(column: pl.Series) -> Iterator[Any]:
    return itertools.chain.from_iterable(column.slice(at, _BATCH).to_list() for at in range(0, len(column), _BATCH))


def _without_personal(queries: pl.DataFrame, options: PrivacyOptions, result: PrivacyResult) -> pl.DataFrame:
    personal = holds_personal_data(queries["text"], options.personal)
    if personal.any():
        result.left_out["personal"] = int(personal.sum())
    return queries.filter(~personal)


def _with_stand_ins(texts: pl.Series, rare: pl.Series, inventor: Inventor, result: PrivacyResult) -> Iterator[str]:
    """Dropping the queries that hold a rare word would leave the model no names and no typos to imitate."""
    chunks = (
        pl.DataFrame({"text": pieces.chunks_of(texts)}).with_row_index("query").explode("text", empty_as_null=False)
    )
    places = pieces.words(chunks.select("text")).filter(pl.col("piece").is_in(rare.implode()))["row"].unique().sort()
    result.words, result.replaced_words = int((chunks["text"] != " ").sum()), len(places)
    stand_ins = pl.Series(map(inventor.stand_in, _values(chunks["text"].gather(places))), dtype=pl.String)
    chunks = chunks.with_columns(chunks["text"].clone().scatter(places, stand_ins)) if len(places) else chunks
    return _values(chunks.group_by("query", maintain_order=True).agg(pl.col("text").str.join(""))["text"])
