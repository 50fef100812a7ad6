"""Which queries, words and phrases of a log are rare: too few people stand behind them."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from phrasemill.text import pieces, seen
from phrasemill.text.word_lists import listed_words
from phrasemill.v1.privacy_pb2 import PrivacyOptions

COLUMNS = {"text": pl.String, "users": pl.Int64, "user": pl.Int64}
TRAINED_WORDINGS = 5
"""A model sees a rare phrase in one query of each user, and in at most this many queries that have no user."""
_ODD = 100
"""Two words are an odd pair if they meet this many times as often as chance would have it."""
_ODD_IF_REPEATED, _REPEATS = 10, 3
"""Less is enough in so many queries that have no user. A model learns those, and they may be one person's."""
_SHARE_LINES = 2**20
_NO_SECRET = r"^(?:.|[0-9]{2}|(?:19|20)[0-9]{2})$"


@dataclass(frozen=True)
class Rare:
    words: pl.Series
    common_words: pl.Series
    """Those that are not rare, though no list has them."""
    rewordings: pl.Series
    """The rows that hold a rare phrase which enough earlier rows hold."""
    hashes: list[seen.Hashes]
    """Of the rare queries, words and phrases."""

    @classmethod
    def of(cls, log: pl.DataFrame, options: PrivacyOptions) -> Self:
        """`log` has `COLUMNS`: for each distinct query, its number of users and one of them, where they are known."""
        log = log.select(*COLUMNS, query=seen.fingerprints(log["text"]))
        queries = log.group_by("query").agg(people=_people()).filter(pl.col("people") < options.min_users)
        words = pieces.words(log)
        unlisted = words.filter(~_is_public(words["piece"], tuple(options.languages)))
        rare_words = _rare(unlisted, options)["piece"]
        common_words = unlisted["piece"].filter(~unlisted["piece"].is_in(rare_words.implode())).unique().sort()
        hashes, rewordings = [queries["query"].to_numpy(), seen.of_pieces(rare_words)], []
        counts = words["piece"].value_counts().cast({"count": pl.Float64})
        allowed = pl.when(pl.col("user").is_null()).then(TRAINED_WORDINGS).otherwise(1)
        for size in pieces.SIZES[1:]:
            for phrases in _shares(pieces.phrases(words, size)):
                rare = _odd(_rare(phrases, options), counts) if size == 2 else _rare(phrases, options)
                hashes.append(seen.of_pieces(rare["piece"]))
                repeated = phrases.join(rare.filter(pl.col("lines") > 1), "piece", "semi")
                rewordings.append(repeated.filter(pl.col("row").rank("dense").over("piece", "user") > allowed)["row"])
        return cls(rare_words, common_words, pl.concat(rewordings).unique(), hashes)


def _shares(found: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each piece's lines are in one share. Grouping takes several times the memory of what is grouped."""
    count = 1 + len(found) // _SHARE_LINES
    owners = found["piece"].hash() % count
    return (found.filter(owners == share) for share in range(count))


def _people() -> pl.Expr:
    """A lower bound, since a query keeps only one of its users."""
    return pl.max_horizontal(pl.col("users").max(), pl.col("user").drop_nulls().n_unique())


def _rare(found: pl.DataFrame, options: PrivacyOptions) -> pl.DataFrame:
    """Each rare `piece`, with its number of `lines`, and whether one user `reworded` it.

    Queries that have no user may all be one person's.
    """
    wordings = pl.col("query").filter(pl.col("user").is_null()).n_unique()
    reworded = pl.col("user").count() > pl.col("user").drop_nulls().n_unique()
    support = found.group_by("piece").agg(people=_people(), wordings=wordings, lines=pl.len(), reworded=reworded)
    return support.filter(pl.col("people") < options.min_users, pl.col("wordings") < options.min_wordings)


def _odd(pairs: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    """A model makes the other pairs by chance too, so holding them back would show that the log has them."""
    first, second = (
        pl.col("piece").str.split(" ").list.get(side).replace_strict(counts["piece"], counts["count"])
        for side in (0, 1)
    )
    own = pl.col("lines")
    odd = pl.when(pl.col("wordings") >= _REPEATS).then(_ODD_IF_REPEATED).otherwise(_ODD)
    is_odd = own * counts["count"].sum() > odd * (first - own) * (second - own)
    return pairs.filter(is_odd | pl.col("reworded")) if len(pairs) else pairs


def _is_public(words: pl.Series, languages: tuple[str, ...]) -> pl.Series:
    return words.is_in(_listed(languages).implode()) | words.str.contains(_NO_SECRET)


@functools.cache
def _listed(languages: tuple[str, ...]) -> pl.Series:
    return pieces.words(pieces.table([word for each in languages for word in listed_words(each)]))["piece"]
