"""The rules for queries, applied to one frame of rows at a time."""

import polars as pl

from phrasemill.cleaning import normalize
from phrasemill.cleaning.reasons import first_that_holds
from phrasemill.text import privacy
from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions

_ENDINGS = "com|org|net|edu|gov|mil|info|biz|io|tv|ru|uk|de|fr|nl|cn|jp|au|br|eu|ch|pl|xyz|app|рф"
_COUNTRIES = r"(?:co|com|org|gov|ac|state|k12)[. ][a-z]{2}"
WEBSITE = "|".join(
    [
        r"(?:https?|ftp) ?: ?//|(?:^| )https? [^ ]+ (?:com|org|net|edu|gov)(?: |$)",
        r"(?:^|[^a-z0-9])(?:www+[0-9]?(?:[.,]| [^ ]+ (?:com|org|net|edu|gov|co|[a-z]{2}$))|www[^ ]+ (?:com|org|net))",
        r"^(?:https? )?www [^ ]+$",
        rf"[^ .]{{2}}\.(?:{_ENDINGS})(?:$|[ -/:-@])",
        r"[a-z0-9] ?\. ?(?:com|org|edu|gov)$|[a-z0-9]\.(?:com|org|edu|gov)[^a-z]",
        rf"[a-z0-9]\.{_COUNTRIES}(?:$|[ /.])|[a-z0-9]{{3}}\.(?:us|ca|co|it|es|in|me|ai|se|no|be|at|nz|mx)(?:$|/)",
        r"[a-z]\.[a-z]{2,6}/[a-z0-9]*(?:$|[/?.])",
        r"[a-z0-9] (?:com|org|edu|gov|co uk|com au|dot net)$",
    ]
)
"""URLs and domain names in lower-case text, also with the dots lost."""
NOT_WEBSITE = r"(?:^| )(?:(?:asp|vb|ado)\.net|(?:rom|sit|^dot) com)(?: |$)"


def judge(rows: pl.DataFrame, options: QueryCleaningOptions) -> pl.DataFrame:
    """Each row's tidy `text`, `verdict`, `key` and `spelling`, and its `count`, `user` and `users` if it has them."""
    texts = normalize.tidy(rows["text"], options.normal_form)
    lower = texts.str.to_lowercase()
    texts = lower if options.lowercase else texts
    folded = lower if options.normal_form == "NFKC" else normalize.tidy(texts, "NFKC").str.to_lowercase()
    keys = lower.hash() if options.ignore == "case" else normalize.keys(texts, options.ignore)
    rows = rows.with_columns(text=texts, lower=lower, key=keys)
    text = pl.col("text")
    numbers = [name for name in ("count", "users") if name in rows]
    verdict = first_that_holds(
        header=pl.col("flaw") == "header",
        malformed=pl.col("flaw").is_not_null(),
        blank=text == "",
        no_information=normalize.has_no_information(texts),
        too_long=normalize.too_long(texts, options.max_words, options.max_chars),
        personal=not options.public and normalize.matches(folded, privacy.HINT, _is_personal),
        website=not options.keep_websites and normalize.matches(folded, WEBSITE, _is_website),
    )
    extras = [_whole_number(name) for name in numbers]
    if "user" in rows:
        user = pl.col("user").str.strip_chars()
        extras.append(pl.when(user != "").then(user.hash()).alias("user"))
    spelling = pl.when(text == pl.col("lower")).then(0).otherwise(text.hash() | 2**63)
    return rows.select("line", "text", "key", *extras, verdict=verdict, spelling=spelling)


def _is_personal(texts: pl.Series) -> pl.Series:
    found = (pl.col("text").str.contains(pattern) for pattern in privacy.PATTERNS.values())  # Faster than their union.
    return texts.to_frame("text").select(pl.any_horizontal(*found)).to_series()


def _is_website(texts: pl.Series) -> pl.Series:
    return normalize.rewritten(texts, NOT_WEBSITE, " ").str.contains(WEBSITE)


def _whole_number(name: str) -> pl.Expr:
    """A count as spreadsheets write it: `1234`, `1,234`, `1.234`, `1 234` or `1234.0`. Anything else is null."""
    digits = pl.col(name).str.strip_chars().str.replace(r"[.,]00?$", "")
    readable = digits.str.contains(r"^(?:[0-9]{1,12}|[0-9]{1,3}(?:[,.'’\s][0-9]{2,3}){0,2}[,.'’\s][0-9]{3})$")
    return pl.when(readable).then(digits.str.replace_all("[^0-9]", "").cast(pl.Int64, strict=False)).alias(name)
