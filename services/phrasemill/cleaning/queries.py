"""The rules for queries, applied to one frame of rows at a time."""

import functools
import operator

import polars as pl

from phrasemill.cleaning import hashing, normalize, splits, users
from phrasemill.cleaning.reasons import first_that_holds
from phrasemill.text import privacy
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


_UNUSUAL = "|".join([normalize.NOT_PLAIN, "[A-Z]", privacy.HINT, WEBSITE])
"""Most queries do not match: they are tidy and in lower case, and can hold no website or personal data."""


def judge(rows: pl.DataFrame, options: QueryCleaningOptions) -> pl.DataFrame:
    """Each row's tidy `text`, `verdict`, `key` and `spelling`, and its `count`, `user` and `users` if it has them."""
    texts = rows["text"].fill_null("")
    where = texts.str.contains(_UNUSUAL).arg_true()
    unusual = _examine(texts.gather(where), options)

    def column(usual: pl.Series, name: str) -> pl.Series:
        return usual.clone().scatter(where, unusual[name]) if len(where) else usual

    no = pl.repeat(False, len(rows), eager=True)
    keys = column(texts.hash(), "key")
    spelling = column(pl.zeros(len(rows), pl.UInt64, eager=True), "spelling")
    texts = column(texts, "text")
    verdict = first_that_holds(
        header=pl.col("flaw") == "header",
        malformed=pl.col("flaw").is_not_null(),
        blank=texts == "",
        no_information=normalize.has_no_information(texts),
        too_long=normalize.too_long(texts, options.max_words, options.max_chars),
        personal=not options.public and column(no, "personal"),
        website=not options.keep_websites and column(no, "website"),
    )
    if options.per_user or splits.is_seeded(options.split):
        keys = hashing.stable(normalize.canonical(texts, options.ignore))
    elif options.ignore != "case":
        keys = normalize.canonical(texts, options.ignore).hash()
    extras = [_whole_number(name) for name in ("count", "users") if name in rows]
    if "user" in rows:
        extras.append(pl.lit(users.hashes(rows["user"])))
    judged = rows.select("line", *extras, text=texts, key=keys, verdict=verdict, spelling=spelling)
    return users.kept_apart(judged) if options.per_user else judged


def _examine(texts: pl.Series, options: QueryCleaningOptions) -> dict[str, pl.Series]:
    texts = normalize.tidy(texts, options.normal_form)
    lower = texts.str.to_lowercase()
    texts = lower if options.lowercase else texts
    folded = lower if options.normal_form == "NFKC" else normalize.tidy(texts, "NFKC").str.to_lowercase()
    return {
        "text": texts,
        "key": lower.hash(),
        "spelling": (texts.hash() // 2 + 2**63) * (texts != lower).cast(pl.UInt64),
        "personal": normalize.refined(folded, folded.str.contains(privacy.HINT), _is_personal),
        "website": normalize.rewritten(folded, NOT_WEBSITE, " ").str.contains(WEBSITE),
    }


def _is_personal(texts: pl.Series) -> pl.Series:
    found = (texts.str.contains(pattern) for pattern in privacy.PATTERNS.values())  # Faster than their union.
    return functools.reduce(operator.or_, found)


def _whole_number(name: str) -> pl.Expr:
    """A count as spreadsheets write it: `1234`, `1,234`, `1.234`, `1 234` or `1234.0`. Anything else is null."""
    digits = pl.col(name).str.strip_chars().str.replace(r"[.,]00?$", "")
    readable = digits.str.contains(r"^(?:[0-9]{1,12}|[0-9]{1,3}(?:[,.'’\s][0-9]{2,3}){0,2}[,.'’\s][0-9]{3})$")
    return pl.when(readable).then(digits.str.replace_all("[^0-9]", "").cast(pl.Int64, strict=False)).alias(name)
