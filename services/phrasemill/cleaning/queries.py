"""The rules for queries, applied to one frame of rows at a time."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.cleaning import hashing, normalize, splits, users
from phrasemill.cleaning.memo import STABLE_KEY, Memo, representatives
from phrasemill.cleaning.reasons import CODES, KEPT, first_that_holds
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

_SPECIAL = "|".join([tidying.NOT_PLAIN, "[A-Z]|^[^a-z]|^$", personal_data.HINT])
"""Text that does not match is tidy, in lower case, has a letter, and matches no built-in pattern of personal data."""


def judge(rows: pl.DataFrame, options: QueryCleaningOptions, memo: Memo) -> pl.DataFrame:
    """Each row's tidy `text`, `verdict`, `key` and `spelling`, and its `count`, `user` and `users` if it has them."""
    texts = rows["text"].fill_null("").rechunk()
    keys, spelling = texts.hash().to_numpy(writable=True), np.zeros(len(rows), np.uint64)
    verdicts, special, examined = _by_short_cuts(texts, keys, options, memo)
    for name, column in (("verdict", verdicts), ("key", keys), ("spelling", spelling)):
        column[special] = examined[name].to_numpy()
    if (changed := examined["is_changed"].to_numpy()).any():
        texts = texts.clone().scatter(special[changed], examined["text"].filter(changed))
    if "searches" in rows:
        verdicts[rows["searches"].eq_missing(0).to_numpy()] = CODES["keystroke"]
    if rows["flaw"].null_count() < len(rows):
        for flaw in FLAWS:
            verdicts[rows["flaw"].eq_missing(flaw).to_numpy()] = CODES[flaw]

    if options.per_user or splits.is_seeded(options.split):
        keys = _stable_keys(texts, options.ignore, memo)
    elif options.ignore != "case":
        keys = normalize.canonical(texts, options.ignore).hash().to_numpy()
    judged = pl.DataFrame({"line": rows["line"], "text": texts, "key": keys, "verdict": verdicts, "spelling": spelling})
    extras = [whole_numbers(rows[name]) for name in ("count", "users") if name in rows]
    judged = judged.hstack([*extras, users.hashes(rows["user"], memo)] if "user" in rows else extras)
    if "searches" in rows and "count" in judged:
        judged = judged.with_columns(count=rows["searches"].fill_null(judged["count"]))
    if "unit" in rows:
        judged = judged.hstack([rows["unit"]])
    return users.kept_apart(judged) if options.per_user else judged


def _stable_keys(texts: pl.Series, ignore: str, memo: Memo) -> NDArray[np.uint64]:
    def work(new: NDArray[np.intp]) -> NDArray[np.int64]:
        return hashing.stable(normalize.canonical(texts.gather(new), ignore)).to_numpy().view(np.int64)

    return memo.recall(texts.hash().to_numpy() + STABLE_KEY, work).astype(np.uint64)


def _by_short_cuts(
    texts: pl.Series, hashes: NDArray[np.uint64], options: QueryCleaningOptions, memo: Memo
) -> tuple[NDArray[np.uint8], NDArray[np.intp], pl.DataFrame]:
    """The verdicts of most texts, the places of the others, and a row from `_examine` for each of those.

    The memo has only texts that are tidy and in lower case, so that their verdict is all there is to find out.
    """
    known, is_known = memo.get(hashes)
    verdicts, unknown = known.astype(np.uint8), np.flatnonzero(~is_known)
    chosen, twins = representatives(hashes.take(unknown))
    new = unknown.take(chosen)  # `texts[unknown[i]]` is the same as `texts[new[twins[i]]]`.
    found, is_special = _triage(texts.gather(new), options)
    memo.put(hashes.take(new[~is_special]), found[~is_special])
    verdicts[unknown] = found.take(twins)

    examined = _examine(texts.gather(new[is_special]), options, memo)
    examined_at, has_special_twin = np.cumsum(is_special) - 1, is_special.take(twins)
    return verdicts, unknown[has_special_twin], examined[examined_at.take(twins[has_special_twin])]


def _triage(texts: pl.Series, options: QueryCleaningOptions) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """The verdicts of ordinary queries and plain websites, and which few texts need every rule.

    A pass of any regex costs about the same, so most texts get only one.
    """
    verdicts = np.full(len(texts), KEPT, np.uint8)
    special = texts.str.len_bytes().to_numpy() > min(2 * options.max_words, options.max_chars)
    unusual = np.flatnonzero(texts.str.contains(f"{_SPECIAL}|{WEBSITE}").to_numpy())
    special[unusual] |= texts.gather(unusual).str.contains(f"{_SPECIAL}|{NOT_WEBSITE}").to_numpy()
    if options.personal.patterns:
        special |= personal_data.matches_own_pattern(texts, options.personal).to_numpy()
    verdicts[unusual] = KEPT if options.keep_websites else CODES["website"]
    return verdicts, special


def _examine(raw: pl.Series, options: QueryCleaningOptions, memo: Memo) -> pl.DataFrame:
    texts = normalize.tidy(raw, options.normal_form)
    lower = texts.str.to_lowercase()
    texts = lower if options.lowercase else texts
    keys = lower.hash().to_numpy()
    # A text shares the verdict of its lower case, unless lowering can change its length or its normal form.
    is_like_lower = ((texts.str.len_bytes() == texts.str.len_chars()) | (raw == lower)).to_numpy()
    verdicts, is_known = memo.get(keys)
    new = np.flatnonzero(~(is_known & is_like_lower))
    verdicts[new] = _verdicts(texts.gather(new), lower.gather(new), options)
    memo.put(keys[is_like_lower], verdicts[is_like_lower])
    spelling = (texts.hash().to_numpy() // 2 + 2**63) * (texts != lower).to_numpy()
    columns = {"text": texts, "key": keys, "spelling": spelling, "verdict": verdicts.astype(np.uint8)}
    return pl.DataFrame(columns | {"is_changed": texts != raw})


def _verdicts(texts: pl.Series, lower: pl.Series, options: QueryCleaningOptions) -> NDArray[np.uint8]:
    folded = lower if options.normal_form == "NFKC" else normalize.tidy(texts, "NFKC").str.to_lowercase()
    verdict = first_that_holds(
        blank=texts == "",
        no_information=normalize.has_no_information(texts),
        too_long=normalize.too_long(texts, options.max_words, options.max_chars),
        personal=not options.public and personal_data.holds_personal_data(folded, options.personal, is_folded=True),
        website=not options.keep_websites and normalize.refined(folded, folded.str.contains(WEBSITE), _is_website),
    )
    return pl.select(verdict).to_series().to_numpy()


def _is_website(texts: pl.Series) -> pl.Series:
    return normalize.rewritten(texts, NOT_WEBSITE, " ").str.contains(WEBSITE)
