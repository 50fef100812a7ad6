"""The verdicts on a row: the split that keeps it, or the reason that rejects it. Each has a one-byte code."""

import polars as pl

SPLITS = ("corpus", "dev", "test")
REASONS = {
    "header": "it repeats the file's header",
    "total": "it is a spreadsheet's row of totals",
    "placeholder": "it is what an analytics tool writes in place of a query, such as (not set)",
    "malformed": "it does not fit the columns, has a stray quote, or its label is not yes or no; see read.label_column",
    "no_time": "it has no time, which last_days and last_day need",
    "outside_period": "it is outside the period that last_days and last_day select",
    "keystroke": "it is the start of a search that was typed out; keystrokes=false keeps it",
    "blank": "it has no text",
    "no_information": "it has no letter or digit",
    "too_long": "it is over max_words or max_chars",
    "too_short": "it is under min_words",
    "personal": "it seems to hold personal data; public=true keeps it",
    "website": "it holds a URL or a domain name; keep_websites=true keeps it",
    "no_user": "it has no user id, which per_user needs; see read.user_column",
    "rare": "it is under min_count or min_users",
    "not_duplicate": "its label says that the texts differ in meaning",
    "one_text": "it has one text where a pair needs two; see read.delimiter and read.columns",
    "identical": "its texts are the same; see the option ignore",
    "too_many": "it is over max_texts",
    "ratio": "its lengths differ by more than max_ratio",
    "score": "its score is outside min_score and max_score",
    "test_pair": "it holds a pair of a held-out set",
    "test_text": "it holds a sentence of a held-out set",
    "repeat": "another row is the same; see the option ignore",
    "not_sampled": "split.sample left it out",
}
VERDICTS = (*SPLITS, *REASONS)
CODES = {name: code for code, name in enumerate(VERDICTS)}
KEPT = CODES["corpus"]


def first_that_holds(**rules: pl.Expr | pl.Series | bool) -> pl.Expr:
    """The code of the first reason whose condition is true, or else that of a kept row."""
    verdict = pl.lit(KEPT, pl.UInt8)
    for reason, condition in reversed(rules.items()):
        if condition is not False:
            verdict = pl.when(condition).then(pl.lit(CODES[reason], pl.UInt8)).otherwise(verdict)
    return verdict
