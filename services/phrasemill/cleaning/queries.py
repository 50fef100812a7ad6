"""The rules for queries, applied to one frame of rows at a time."""

import polars as pl

from phrasemill.cleaning import hashing, normalize, splits, users
from phrasemill.cleaning.reasons import first_that_holds
from phrasemill.core.readers.counts import whole_numbers
from phrasemill.core.readers.frames import FLAWS
from phrasemill.text import personal_data, tidying
from phrasemill.v1.cleaning_pb2 import QueryCleaningOptions

_ENDINGS = "com|org|net|edu|gov|mil|info|biz|io|tv|ru|uk|de|fr|nl|cn|jp|au|br|eu|ch|pl|xyz|app|рф"
_COUNTRIES = r"(?:co|com|org|gov|ac|state|k12)[. ][a-z]{2}"
_PAGES = "sign ?up|home ?page|(?:my ?)?account|customer service|official|website|index|html?|careers|jobs|games|coupons"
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
        rf"[a-z0-9] (?:(?:com|org|edu|gov|co uk) (?:log|sign) ?(?:in|on)|com (?:{_PAGES}))(?: |$)",
    ]
)
"""URLs and domain names in lower-case text, also with the dots lost."""
NOT_WEBSITE = r"(?:^| )(?:(?:asp|vb|ado)\.net|(?:rom|sit|^dot|problemas?|erros?|entrar|acesso|site) com)(?: |$)"


def judge(rows: pl.DataFrame, options: QueryCleaningOptions) -> pl.DataFrame:
    """Apply every rule to each row, and keep its `count`, `user`, `users` and `unit` if it has them.

    The result has the tidy `text`, its `verdict`, a `key` that repeats have in common, and a `spelling`, which ranks
    the repeats: lower case comes first.
    """
    texts = normalize.tidy(rows["text"], options.normal_form).rechunk()
    lower = texts.str.to_lowercase()
    texts = lower if options.lowercase else texts
    canonical = lower if options.ignore == "case" else normalize.canonical(texts, options.ignore)
    needs_stable_keys = options.per_user or splits.is_seeded(options.split)
    judged = rows.select(
        "line",
        text=texts,
        key=hashing.stable(canonical) if needs_stable_keys else canonical.hash(),
        verdict=_verdicts(rows, texts, lower, options),
        spelling=pl.when(texts != lower).then(texts.hash() // 2 + 2**63).otherwise(pl.lit(0, pl.UInt64)),
    )
    extras = [whole_numbers(rows[name]) for name in ("count", "users") if name in rows]
    judged = judged.hstack([*extras, users.hashes(rows["user"])] if "user" in rows else extras)
    if "searches" in rows and "count" in judged:
        judged = judged.with_columns(count=rows["searches"].fill_null(judged["count"]))
    if "unit" in rows:
        judged = judged.hstack([rows["unit"]])
    return users.with_units(judged) if options.per_user else judged


def _verdicts(rows: pl.DataFrame, texts: pl.Series, lower: pl.Series, options: QueryCleaningOptions) -> pl.Expr:
    folded = lower if options.normal_form == "NFKC" else tidying.fold(texts)
    return first_that_holds(
        **{flaw: rows["flaw"].eq_missing(flaw) for flaw in FLAWS},
        no_time="in_period" in rows and rows["in_period"].is_null(),
        outside_period="in_period" in rows and ~rows["in_period"],
        keystroke="searches" in rows and rows["searches"].eq_missing(0),
        blank=texts == "",
        no_information=normalize.has_no_information(texts),
        too_long=normalize.too_long(texts, options.max_words, options.max_chars),
        personal=not options.public and personal_data.holds_personal_data(folded, options.personal, is_folded=True),
        website=not options.keep_websites and normalize.refined(folded, folded.str.contains(WEBSITE), _is_website),
    )


def _is_website(texts: pl.Series) -> pl.Series:
    return normalize.rewritten(texts, NOT_WEBSITE, " ").str.contains(WEBSITE)
