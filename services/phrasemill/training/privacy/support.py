"""Which queries, words and phrases of a log are rare: too few people stand behind them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from phrasemill.text import fingerprints, ngrams
from phrasemill.training.privacy import languages, scarcity, wordings
from phrasemill.v1.privacy_pb2 import PrivacyOptions

COLUMNS = {"text": pl.String, "users": pl.Int64, "user": pl.Int64}
TRAINED_WORDINGS = 5
"""A model sees a rare phrase in one query of each user, and in at most this many queries in all."""
_ODD = 100
"""Two words are an odd pair if they meet this many times as often as chance would have it."""
_ODD_IF_REPEATED, _REPEATS = 10, 3
"""Less is enough in so many queries without a person's id. A model learns those, and they may be one person's."""
_WORDINGS_FOR_A_STRETCH, _BURST = 5, 4
"""`min_wordings` counts only if they stand in a fifth as many stretches of the log, or there are four times as many."""
_SHARE_LINES = 2**20
_NO_SECRET = r"^(?:.|[0-9]{2}|(?:19|20)[0-9]{2})$"


@dataclass(frozen=True)
class Rare:
    words: pl.Series
    common_words: pl.Series
    """Those from which stand-ins may be made."""
    scarce_words: pl.Series
    """Those that a list has, but no common query, and fewer than `min_listed_queries` rare ones."""
    min_listed_queries: int
    rewordings: pl.Series
    """The rows that hold a rare phrase which enough earlier rows hold."""
    hashes: list[fingerprints.Hashes]
    """Of the rare queries, words and phrases, and of the other words."""

    @classmethod
    def of(cls, log: pl.DataFrame, options: PrivacyOptions, ids_are_people: bool = True) -> Self:
        """`log` has `COLUMNS`: for each distinct query, its number of users and one of them, where they are known.

        It may have each query's `stretch` of the log.
        `options` has the log's own `languages` and `min_users`. A `min_listed_queries` of 0 is chosen here.
        """
        stretch = pl.col("stretch") if "stretch" in log else pl.int_range(pl.len())
        log = log.select(*COLUMNS, query=fingerprints.of_queries(log["text"]), stretch=stretch.cast(pl.UInt32))
        queries = log.group_by("query").agg(people=_people()).filter(pl.col("people") < options.min_users)
        words = ngrams.words(log)
        anonymous = pl.col("user").is_null()
        drafts = wordings.drafts(words.select("row", "ngram").filter(words["user"].is_null()))
        words = words.with_columns(is_wording=anonymous & ~pl.col("row").is_in(drafts.implode()))
        is_public = _is_public(words["ngram"], options)
        unlisted = words.filter(~is_public)
        rare_words = _rare(unlisted, options)["ngram"]
        common_words = unlisted["ngram"].filter(~unlisted["ngram"].is_in(rare_words.implode())).unique().sort()
        listed = words.filter(is_public).group_by("ngram").agg(pl.max("users"), queries=pl.col("row").n_unique())
        in_rare_queries = listed.filter(pl.col("users").fill_null(0) < options.min_users)
        least = options.min_listed_queries if options.HasField("min_listed_queries") else 1
        least = least or scarcity.min_queries(in_rare_queries["queries"], len(words), len(log))
        scarce_words = in_rare_queries.filter(pl.col("queries") < least)["ngram"]
        known = fingerprints.of_known_words(pl.concat([listed["ngram"], common_words]))
        if len(scarce_words):  # In a script without spaces they are characters, which no list can stand in for.
            common_words = pl.concat([common_words, listed["ngram"].filter(listed["queries"] >= least).sort()])
        hashes, rewordings = [queries["query"].to_numpy(), fingerprints.of_ngrams(rare_words), known], []
        counts = words["ngram"].value_counts().cast({"count": pl.Float64})
        place = pl.col("row").rank("dense")
        is_surplus = (place.over("ngram") > TRAINED_WORDINGS) | (~anonymous & (place.over("ngram", "user") > 1))
        for size in ngrams.SIZES[1:]:
            for phrases in _shares(ngrams.phrases(words, size)):
                rare = _rare(phrases, options)
                rare = _odd(rare, counts, ids_are_people) if size == 2 else rare
                hashes.append(fingerprints.of_ngrams(rare["ngram"]))
                repeated = phrases.join(rare.filter(pl.col("lines") > 1), "ngram", "semi")
                rewordings.append(repeated.filter(is_surplus)["row"])
        return cls(rare_words, common_words, scarce_words, least, pl.concat(rewordings).unique(), hashes)


def _shares(found: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each ngram's lines are in one share. Grouping takes several times the memory of what is grouped."""
    count = 1 + len(found) // _SHARE_LINES
    owners = found["ngram"].hash() % count
    return (found.filter(owners == share) for share in range(count))


def _people() -> pl.Expr:
    """A lower bound, since a query keeps only one of its users."""
    return pl.max_horizontal(pl.col("users").max(), pl.col("user").drop_nulls().n_unique())


def _rare(found: pl.DataFrame, options: PrivacyOptions) -> pl.DataFrame:
    """Each rare `ngram`, with its number of `lines`, and whether one user `reworded` it.

    Queries that have no user may all be one person's.
    """
    support = found.group_by("ngram").agg(
        people=_people(),
        wordings=pl.col("query").filter("is_wording").n_unique(),
        stretches=pl.col("stretch").filter("is_wording").n_unique(),
        lines=pl.len(),
        anonymous=pl.col("user").null_count(),
        reworded=pl.col("user").count() > pl.col("user").drop_nulls().n_unique(),
    )
    is_burst = pl.col("stretches") * _WORDINGS_FOR_A_STRETCH < options.min_wordings
    needed = pl.when(is_burst).then(_BURST).otherwise(1) * options.min_wordings
    return support.filter(pl.col("people") < options.min_users, pl.col("wordings") < needed)


def _odd(pairs: pl.DataFrame, counts: pl.DataFrame, ids_are_people: bool) -> pl.DataFrame:
    """A model makes the other pairs by chance too, so holding them back would show that the log has them."""
    first, second = (
        pl.col("ngram").str.split(" ").list.get(side).replace_strict(counts["ngram"], counts["count"])
        for side in (0, 1)
    )
    own = pl.col("lines")
    one_persons = pl.col("anonymous") if ids_are_people else own
    odd = pl.when(one_persons >= _REPEATS).then(_ODD_IF_REPEATED).otherwise(_ODD)
    is_odd = own * counts["count"].sum() > odd * (first - own) * (second - own)
    return pairs.filter(is_odd | pl.col("reworded")) if len(pairs) else pairs


def _is_public(words: pl.Series, options: PrivacyOptions) -> pl.Series:
    listed = pl.concat(map(languages.listed, languages.named(options.languages)))
    return words.is_in(listed.implode()) | words.str.contains(_NO_SECRET)
