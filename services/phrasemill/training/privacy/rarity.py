"""Finds a log's rare queries, words and phrases: those that too few users, or too few distinct queries, support."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from phrasemill.text import chinese, fingerprints, ngrams
from phrasemill.text.listed import is_listed
from phrasemill.training.privacy import languages, word_threshold, wordings
from phrasemill.v1.privacy_pb2 import PrivacyOptions

COLUMNS = {"text": pl.String, "users": pl.Int64, "user": pl.Int64}
TRAINED_WORDINGS = 5
"""A model sees a rare phrase in one query of each user, and in at most this many queries in all."""
_MIN_LIFT = 100
"""Two words are a collocation if they occur together this many times as often as by chance (their lift)."""
_MIN_LIFT_IF_REPEATED, _REPEATS = 10, 3
"""A lower lift is enough for a pair in three or more queries that may be one person's, as a model learns those."""
_WORDINGS_PER_STRETCH, _BURST_FACTOR = 5, 4
"""A phrase in fewer than `min_wordings` / 5 stretches of the log is a burst, and needs four times the wordings."""
_PARTITION_ROWS = 2**20


@dataclass(frozen=True)
class Rare:
    words: pl.Series
    common_words: pl.Series
    """The log's words from which stand-ins may be made."""
    scarce_words: pl.Series
    """Listed words that are in no common query, and in fewer than `min_listed_queries` rare ones."""
    min_listed_queries: int
    rewordings: pl.Series
    """The rows to leave out, because enough earlier rows hold the same rare phrase."""
    hashes: list[fingerprints.Hashes]
    """The fingerprints of the rare queries, words and phrases, and of the words that are not rare."""

    @classmethod
    def of(
        cls, log: pl.DataFrame, options: PrivacyOptions, ids_are_people: bool = True, public: pl.Series | None = None
    ) -> Self:
        """`log` has `COLUMNS`: for each distinct query, its number of users and one of them, where they are known.

        It may have each query's `stretch` of the log.
        `options` has the log's own `languages` and `min_users`. A `min_listed_queries` of 0 is chosen here.
        The `public` words, such as a catalogue's, count as listed.
        """
        stretch = pl.col("stretch") if "stretch" in log else pl.int_range(pl.len())
        log = log.select(*COLUMNS, query=fingerprints.of_queries(log["text"]), stretch=stretch.cast(pl.UInt32))
        queries = log.group_by("query").agg(people=_people()).filter(pl.col("people") < options.min_users)
        words = ngrams.words(log)
        anonymous = pl.col("user").is_null()
        unfinished = wordings.unfinished_rows(words.select("row", "ngram").filter(words["user"].is_null()))
        is_wording = anonymous & ~pl.col("row").is_in(unfinished.implode())
        words = words.with_columns(is_wording=is_wording)
        is_public = is_listed(words["ngram"], languages.named(options.languages), public)
        unlisted = words.filter(~is_public)
        rare_words = _rare(unlisted, options)["ngram"]
        common_words = unlisted["ngram"].filter(~unlisted["ngram"].is_in(rare_words.implode())).unique().sort()
        listed = words.filter(is_public).group_by("ngram").agg(pl.max("users"), queries=pl.col("row").n_unique())
        uncommon = listed.filter(pl.col("users").fill_null(0) < options.min_users)
        least = options.min_listed_queries if options.HasField("min_listed_queries") else 1
        least = least or word_threshold.min_queries(uncommon["queries"], len(words), len(log))
        scarce_words = uncommon.filter(pl.col("queries") < least)["ngram"]
        known = fingerprints.of_known_words(pl.concat([listed["ngram"], common_words]))
        if len(scarce_words):  # In a script without spaces they are characters, which no list can stand in for.
            common_words = pl.concat([common_words, listed["ngram"].filter(listed["queries"] >= least).sort()])
        hashes, rewordings = [queries["query"].to_numpy(), fingerprints.of_ngrams(rare_words), known], []
        of_phrases = fingerprints.of_ngrams
        if chinese.LANGUAGE in options.languages:  # By characters, nearly every Chinese query would hold a rare phrase.
            words, of_phrases = chinese.words(log).with_columns(is_wording=is_wording), fingerprints.of_chinese_phrases
        counts = words["ngram"].value_counts().cast({"count": pl.Float64})
        rank = pl.col("row").rank("dense")
        is_users_repeat = ~anonymous & (rank.over("ngram", "user") > 1)
        is_surplus = (rank.over("ngram") > TRAINED_WORDINGS) | is_users_repeat
        for size in ngrams.SIZES[1:]:
            for phrases in _partitions(ngrams.phrases(words, size)):
                rare = _rare(phrases, options)
                rare = _collocations(rare, counts, ids_are_people) if size == 2 else rare
                hashes.append(of_phrases(rare["ngram"]))
                repeated = phrases.join(rare.filter(pl.col("lines") > 1), "ngram", "semi")
                rewordings.append(repeated.filter(is_surplus)["row"])
        return cls(rare_words, common_words, scarce_words, least, pl.concat(rewordings).unique(), hashes)


def _partitions(found: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Partition by phrase hash, to bound the group-by's memory."""
    count = 1 + len(found) // _PARTITION_ROWS
    partition_of_row = found["ngram"].hash() % count
    return (found.filter(partition_of_row == partition) for partition in range(count))


def _people() -> pl.Expr:
    """The number of people in a group of queries. It is a lower bound, since a query keeps only one user's id."""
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
    is_burst = pl.col("stretches") * _WORDINGS_PER_STRETCH < options.min_wordings
    needed = pl.when(is_burst).then(_BURST_FACTOR).otherwise(1) * options.min_wordings
    return support.filter(pl.col("people") < options.min_users, pl.col("wordings") < needed)


def _collocations(pairs: pl.DataFrame, counts: pl.DataFrame, ids_are_people: bool) -> pl.DataFrame:
    """The rare word pairs to hold back: collocations, and pairs that one user repeated.

    A model writes the other pairs by chance too, so holding those back would reveal that the log has them.
    """
    first, second = (
        pl.col("ngram").str.split(" ").list.get(side).replace_strict(counts["ngram"], counts["count"])
        for side in (0, 1)
    )
    own = pl.col("lines")
    one_persons = pl.col("anonymous") if ids_are_people else own
    min_lift = pl.when(one_persons >= _REPEATS).then(_MIN_LIFT_IF_REPEATED).otherwise(_MIN_LIFT)
    is_collocation = own * counts["count"].sum() > min_lift * (first - own) * (second - own)
    return pairs.filter(is_collocation | pl.col("reworded")) if len(pairs) else pairs
