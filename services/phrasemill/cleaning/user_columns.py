"""Checks that a column named like a user id really holds one, and not a new id for each search."""

import itertools
from collections.abc import Iterable, Iterator

import polars as pl

from phrasemill.core.readers.source import SourceFile
from phrasemill.text import keystrokes

Part = tuple[SourceFile, pl.DataFrame]
_LEAST_IDS = 20
"""Fewer ids say nothing either way."""
_RETURNING_SHARE = 0.005
"""The ids are users' if at least this share of them make two different searches."""
_TYPO_BYTES = 4
"""A text that is no longer than this may be a false start."""
_MOST_ROWS = 500_000


def checked(parts: Iterable[Part]) -> Iterator[Part]:
    """The parts, without a `user` that was found by its name but never comes back with another search.

    One person's repeats would pass for many people. Files in a row with the same column are judged together.
    """
    names: dict[SourceFile, str] = {}  # As first read, before `_without_user` changes a file's reading.
    for name, run in itertools.groupby(parts, lambda part: names.setdefault(part[0], _guessed_column(*part))):
        buffered: list[Part] = []
        is_real = not name
        while not is_real and sum(len(rows) for _, rows in buffered) < _MOST_ROWS and (part := next(run, None)):
            buffered.append(part)
            if len(buffered).bit_count() == 1:  # At each doubling, so that the work stays linear.
                is_real = _users_return(buffered, if_too_few=False)
        is_real = is_real or _users_return(buffered, if_too_few=True)
        for source, rows in itertools.chain(buffered, run):
            yield source, rows if is_real else _without_user(source, rows)


def _guessed_column(source: SourceFile, rows: pl.DataFrame) -> str:
    return source.reading.user if "user" in rows and not (source.is_corpus or source.options.user_column) else ""


def _users_return(parts: list[Part], if_too_few: bool) -> bool:
    """Whether enough ids make two different searches.

    An id with keystrokes has typos too, so its texts are different searches only if their first letters differ.
    """
    user, text = pl.col("user"), pl.col("text")
    rows = pl.concat(rows.select(user.hash(), text) for _, rows in parts)
    if (ids := rows["user"].n_unique()) < _LEAST_IDS:
        return if_too_few
    texts = rows.filter(user.is_duplicated()).with_columns(text.str.to_lowercase()).unique().sort(user, text)
    texts = texts.with_columns(is_start=keystrokes.is_prefix("user"))
    first_letter = pl.when(text.str.len_bytes() > _TYPO_BYTES).then(text.str.head(1))
    searches = texts.select(user, text=pl.when(pl.col("is_start").any().over(user)).then(first_letter).otherwise(text))
    returns = searches.drop_nulls().unique().filter(user.is_duplicated())
    # One id that many share, such as a placeholder or a crawler's, is not enough.
    return returns["user"].n_unique() >= max(2, _RETURNING_SHARE * ids)


def _without_user(source: SourceFile, rows: pl.DataFrame) -> pl.DataFrame:
    reading = source.reading
    if reading.user:
        problem = f"the column {reading.user} has a new id for nearly every search, so it is taken for no user id"
        fix = f"if each is another user, --set read.user_column={reading.user}"
        if source.per_user:
            raise source.error(f"{problem}; {fix}, or else =none", "AMBIGUOUS_FILE")
        reading.notes.append(f"{problem}; {fix}")
        reading.ignored.append(reading.user)
        reading.user, reading.user_kind = "", reading.user_kind if reading.users else ""
    return rows.drop("user")
