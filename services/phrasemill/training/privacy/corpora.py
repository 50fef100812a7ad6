"""Turns a query log into the corpus that a model may train on, in each privacy mode: public, rules or epsilon."""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from phrasemill.core import corpus
from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import build
from phrasemill.nn import card as cards
from phrasemill.text import fingerprints
from phrasemill.text.personal_data import holds_personal_data
from phrasemill.training.privacy import canaries, languages, modes, rarity, stand_ins, wordings
from phrasemill.training.privacy.invented_words import Inventor
from phrasemill.v1.privacy_pb2 import PrivacyOptions, PrivacyResult

MAX_QUERIES = 20_000_000
_COLUMNS = {**rarity.COLUMNS, "unit": pl.Int64, "count": pl.Int64}
_BATCH = 2**16


def write(
    log: Path, dev: Path | None, options: PrivacyOptions, seed: int, folder: Path, public: pl.Series | None = None
) -> PrivacyResult:
    """Write the corpus in `folder` and, under the rules, the fingerprints of rare text. The output is deterministic.

    The `public` words count as listed.
    """
    columns = pl.read_parquet_schema(log)
    result = PrivacyResult(mode=modes.of(options), has_users="user" in columns, has_user_counts="users" in columns)
    result.user_kind, result.min_users = corpus.user_kind(log), corpus.min_users(log, options)
    uses_epsilon = result.mode == cards.EPSILON
    if uses_epsilon and not corpus.unit(log):
        fix = "clean its log with per_user=true and, if it has no user ids, read.user_column=none"
        raise InvalidInput(f"epsilon needs a corpus that says whose rows are whose; {fix}", "NOT_PER_USER")
    if result.mode != cards.PUBLIC and corpus.count_rows(log) > MAX_QUERIES:
        raise InvalidInput(
            f"a private log may have {MAX_QUERIES:,} distinct queries; use cleaning.split.sample, or a part of it",
            "TOO_LARGE",
        )
    queries = _read(log)
    # With epsilon, not even the language or the number of canaries may follow from the log.
    uses_rules = result.mode == cards.RULES
    result.languages[:] = (
        languages.of_log(queries["text"], options.languages) if uses_rules else languages.named(options.languages)
    )
    result.language = languages.main(None if uses_epsilon else queries["text"], options.languages)
    planted = canaries.invent(options, result, math.inf if uses_epsilon else len(queries), seed)
    queries = pl.concat([*_as_rows(planted, result), queries])
    if result.mode == cards.PUBLIC:
        corpus.write_queries(folder / corpus.FILE, _values(queries["text"]))
        return result
    queries = _without(queries, holds_personal_data(queries["text"], options.personal), "personal", result)
    if uses_epsilon:
        corpus.write_groups(folder / corpus.FILE, _values(queries.group_by("unit").agg("text").sort("unit")["text"]))
    else:
        _write_under_rules(queries, _read(dev) if dev else queries.clear(), options, seed, folder, result, public)
    return result


def _write_under_rules(
    queries: pl.DataFrame,
    dev: pl.DataFrame,
    options: PrivacyOptions,
    seed: int,
    folder: Path,
    result: PrivacyResult,
    public: pl.Series | None,
) -> None:
    options = build(PrivacyOptions, options)
    options.languages[:], options.min_users = result.languages, result.min_users
    queries = _without(queries, wordings.are_keystrokes(queries), "keystroke", result)
    queries, dev = (each.with_columns(stretch=wordings.stretches(each["text"])) for each in (queries, dev))
    # Sort by hash, so that the log's order does not decide which wordings of a rare phrase stay.
    queries = queries.sort(pl.Series(fingerprints.of_queries(queries["text"])), maintain_order=True)
    rare = rarity.Rare.of(pl.concat([queries, dev]), options, result.user_kind == corpus.PERSON, public)
    result.min_listed_queries = rare.min_listed_queries
    fingerprints.save(folder, rare.hashes)
    rows = pl.int_range(len(queries), dtype=pl.UInt32, eager=True)
    kept = _without(queries, rows.is_in(rare.rewordings.implode()), "rewording", result)["text"]
    inventor = Inventor(languages.named(options.languages), f"words {seed}", rare.common_words)
    replaced = pl.concat([rare.words, rare.scarce_words])
    stand_ins.write(folder / corpus.FILE, kept, replaced, inventor, result)


def _as_rows(planted: Iterable[canaries.Planted], result: PrivacyResult) -> Iterator[pl.DataFrame]:
    """The canaries as rows of the log. Their user ids are negative, which no real user's hash is."""
    last = 0
    for canary, typed, ids in planted:
        result.canaries.append(canary)
        own = [last - 1 - place % ids for place in range(len(typed))]
        users, last = [ids, *[1] * (len(typed) - 1)], last - ids
        rows = {"text": typed, "users": users, "user": own if result.has_users else None, "unit": own, "count": users}
        yield pl.DataFrame(rows, _COLUMNS)


def _read(path: Path) -> pl.DataFrame:
    stored = pl.scan_parquet(path, glob=False)
    both = pl.concat([pl.LazyFrame(schema=_COLUMNS), stored], how="diagonal")
    return both.select(list(_COLUMNS)).collect()


def _values(column: pl.Series) -> Iterator[Any]:
    return itertools.chain.from_iterable(column.slice(at, _BATCH).to_list() for at in range(0, len(column), _BATCH))


def _without(queries: pl.DataFrame, unwanted: pl.Series, reason: str, result: PrivacyResult) -> pl.DataFrame:
    if unwanted.any():
        result.left_out[reason] = int(unwanted.sum())
    return queries.filter(~unwanted)
