"""The rules for pairs and larger groups, applied to one frame of rows at a time."""

import polars as pl

from phrasemill.cleaning import hashing, normalize, splits
from phrasemill.cleaning.detokenize import detokenize
from phrasemill.cleaning.leaks import HeldOut
from phrasemill.cleaning.reasons import first_that_holds
from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers.cells import NO, YES
from phrasemill.v1.cleaning_pb2 import PairCleaningOptions

_SCORE = pl.col("score").str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)


def judge(rows: pl.DataFrame, options: PairCleaningOptions, pairs: HeldOut, sentences: HeldOut) -> pl.DataFrame:
    """Each row's tidy `texts`, their `sentences` (as hashes), and its `verdict`, `key`, `spelling` and `dropped`."""
    flat = _texts(rows, options)
    texts, usable = flat["text"], pl.col("usable")
    if options.test_set:
        flat = flat.with_columns(too_long=False, too_short=False, no_information=False, usable=True)
    else:
        flat = flat.with_columns(
            too_long=normalize.too_long(texts, options.max_words, options.max_chars),
            too_short=options.min_words > 1 and normalize.word_counts(texts) < options.min_words,
            no_information=normalize.has_no_information(texts),
        ).with_columns(usable=~pl.any_horizontal("too_long", "too_short", "no_information"))
        first = (pl.col("key") + pl.col("row").hash() + usable).is_first_distinct()
        flat = flat.with_columns(usable=usable & first)

    every = flat.group_by("row").agg(pl.col("too_long", "too_short", "no_information").any(), given=pl.len())
    kept = (
        flat.filter(usable)
        .with_columns(spelling=pl.col("text").hash(), cased=pl.col("text").str.contains("[A-Z]"))
        .group_by("row")
        .agg(
            texts="text",
            sentences="sentence",
            key=pl.col("key").sum(),
            spelling=pl.col("spelling").sum(),
            first=pl.col("spelling").first(),
            cased=pl.col("cased").any(),
            size=pl.len(),
            longest=pl.col("chars").max(),
            shortest=pl.col("chars").min(),
        )
    )
    rows = (
        rows.rename({"texts": "raw"})
        .with_row_index("row")
        .join(every, "row", how="left", maintain_order="left")
        .join(kept, "row", how="left", maintain_order="left")
        .with_columns(pl.col("given", "size").fill_null(0))
    )
    row, size = pl.col("row"), pl.col("size")
    rules = {} if options.test_set else _quality(rows, options)
    verdict = first_that_holds(
        header=pl.col("flaw") == "header",
        blank=pl.col("given") == 0,
        malformed=pl.col("flaw").is_not_null() | ~_label(rows).is_in(YES + NO),
        not_duplicate=_label(rows).is_in(NO),
        one_text=pl.col("given") == 1,
        test_pair=bool(pairs) and row.is_in(pairs.rows_with_a_pair(flat).implode()),
        test_text=bool(sentences) and row.is_in(sentences.rows_with_a_sentence(flat).implode()),
        **rules,
    )
    lower_case = (~pl.col("cased")).cast(pl.UInt64)  # Of two repeats, the one that has kept its case wins.
    spelling = lower_case * 2**63 + (pl.col("spelling") + pl.col("first").hash()) // 2
    return rows.with_columns(verdict=verdict).select(
        "line",
        pl.when(pl.col("verdict") == 0).then("texts").otherwise("raw").alias("texts"),
        "sentences",
        "verdict",
        "key",
        spelling=spelling,
        dropped=pl.col("given") - size,
    )


def held_sentences(rows: pl.DataFrame) -> pl.Series:
    """The sentences of each row of a held-out file, as lists of hashes, but for rows labelled as no duplicates."""
    rows = rows.filter(pl.col("flaw").ne_missing("header"), ~_label(rows).is_in(NO))
    flat = _texts(rows, PairCleaningOptions(normal_form="NFC", ignore="punctuation"))
    return flat.group_by("row").agg("sentence")["sentence"]


def _texts(rows: pl.DataFrame, options: PairCleaningOptions) -> pl.DataFrame:
    """One row for each text that is not blank."""
    flat = rows.select(text="texts").with_row_index("row").explode("text")
    flat = flat.with_columns(text=normalize.tidy(flat["text"], options.normal_form)).filter(pl.col("text") != "")
    texts = detokenize(flat["text"]) if options.detokenize else flat["text"]
    texts = texts.str.to_lowercase() if options.lowercase else texts
    skeletons = normalize.canonical(texts, "punctuation")
    sentences = keys = skeletons.hash()
    if options.ignore != "punctuation" or splits.is_seeded(options.split):
        forms = skeletons if options.ignore == "punctuation" else normalize.canonical(texts, options.ignore)
        keys = hashing.stable(forms) if splits.is_seeded(options.split) else forms.hash()
    return flat.select(
        pl.col("row").set_sorted(), text=texts, sentence=sentences, key=keys, chars=texts.str.len_chars()
    )


def _label(rows: pl.DataFrame) -> pl.Expr:
    if "label" not in rows:
        return pl.lit("1")
    label = pl.col("label").fill_null("").str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    return label.str.replace(r"^([01])(?:[.,]0+)?(?:e\+?0+)?$", "${1}")


def _quality(rows: pl.DataFrame, options: PairCleaningOptions) -> dict[str, pl.Expr]:
    size = pl.col("size")
    rules = {reason: (size < 2) & pl.col(reason) for reason in ("too_long", "too_short", "no_information")}
    rules["identical"] = size < 2
    rules["too_many"] = size > options.max_texts
    rules["ratio"] = (size == 2) & (pl.col("longest") > options.max_ratio * pl.col("shortest"))
    if options.HasField("min_score") or options.HasField("max_score"):
        if "score" not in rows:
            raise InvalidInput("a file has no scores to filter by; name them with read.score_column", "NO_SUCH_COLUMN")
        low = options.min_score if options.HasField("min_score") else -float("inf")
        high = options.max_score if options.HasField("max_score") else float("inf")
        rules["score"] = ~_SCORE.is_between(low, high).fill_null(False)
    elif "score" in rows:
        labelled = rows.select(_SCORE, label=_label(rows))
        _check_ratings(labelled.filter(~pl.col("label").is_in(NO))["score"].drop_nulls().drop_nans())
    return rules


def _check_ratings(scores: pl.Series) -> None:
    """Raise if the scores are people's ratings of similarity, as in STS, whose rows include unrelated pairs.

    They are told from a model's cosines, as in ParaNMT, by going over 1 or by being exactly 0.
    """
    if not len(scores):
        return
    low, high = scores.sort()[[0, -1]]
    are_ratings = high > 1.01 or (scores == 0).sum() > 0.01 * len(scores)
    if are_ratings and (scores < 0.5 * high).sum() > 0.02 * len(scores):
        problem = f"the pairs are rated from {low:g} to {high:g}, so some are no paraphrases"
        fix = f"keep the best, as with --set min_score={0.8 * high:.2g}, or all with read.score_column=none"
        raise InvalidInput(f"{problem}; {fix}", "AMBIGUOUS_FILE")
