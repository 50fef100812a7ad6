"""Finds signs that several queries are one person's, in a log without user ids: keystrokes, prefixes and bursts."""

from collections.abc import Iterator

import polars as pl

from phrasemill.text import keystrokes

_PREFIX_CHARACTERS = 3
"""Texts are compared only if they start with the same three characters, where a search box starts to search."""
_STRETCHES = 20
_LONGEST_WORD = 40
_SORTED_SHARE = 0.75
"""A log is sorted by text if this share of neighbouring rows are in order. In time order, half of them are."""


def are_keystrokes(queries: pl.DataFrame) -> pl.Series:
    """For each row of `text` and `count`, whether it is only the start of a search that someone typed out.

    Cleaning drops such rows, but a corpus may have been cleaned without that rule, and canaries are planted later.
    """
    text, count = keystrokes.as_typed(queries["text"].str.to_lowercase()), pl.col("count").fill_null(1).clip(1)
    rows = queries.select(count, text=text, group=text.str.head(_PREFIX_CHARACTERS).hash())
    texts = rows.group_by("group", "text").agg(pl.sum("count")).sort("group", "text")
    unfinished = keystrokes.finished(texts, keystrokes.is_typed_out(texts)).filter(finished=0)
    return rows["text"].is_in(unfinished["text"].implode())


def stretches(texts: pl.Series) -> pl.Series:
    """The twentieth of the log in which each text stands. One person's rewordings come in bursts, in a few of them.

    A log that is sorted by text says nothing of bursts, so each of its rows is a stretch.
    """
    folded, rows = texts.str.to_lowercase(), pl.int_range(len(texts), eager=True)
    rising = (folded > folded.shift(1)).sum()
    is_sorted = max(rising, len(texts) - rising) > _SORTED_SHARE * len(texts)
    return rows if is_sorted else rows * _STRETCHES // max(1, len(texts))


def unfinished_rows(words: pl.DataFrame) -> pl.Series:
    """The rows that another row extends, at the end or within one word. `words` has `row` and `ngram`.

    A log that keeps only some keystrokes has too few of them in a row to be recognised. Each would count as a wording.
    """
    texts = words.group_by("row").agg(text=pl.col("ngram").str.join(" "), context=0)
    placed = pl.struct("ngram", place=pl.int_range(pl.len()).over("row")).hash() // 2**16
    others = words.select("row", text="ngram", own=placed).with_columns(
        context=pl.sum("own").over("row") - pl.col("own")
    )
    others = others.filter(pl.col("context").is_duplicated())
    return pl.concat([_continued(texts), _continued(others), *_one_letter_short(others)]).unique()


def _continued(found: pl.DataFrame) -> pl.Series:
    """The rows whose `text` is the start of a longer one with the same `context`."""
    found = found.with_columns(keystrokes.as_typed(found["text"]))
    key = ["context", "text"]
    return found.join(found.select(key).unique().sort(key).filter(keystrokes.is_prefix("context")), key, "semi")["row"]


def _one_letter_short(found: pl.DataFrame) -> Iterator[pl.Series]:
    """The rows whose `text` is one with the same `context`, less a letter.

    A word that is typed in front of another is glued to it until its space comes, so its keystrokes are no prefixes.
    """
    text = pl.col("text")
    for place in range(_LONGEST_WORD):
        found = found.filter(text.str.len_chars() > place)
        shortened = found.select("context", text=text.str.head(place) + text.str.slice(place + 1))
        yield found.join(shortened, ["context", "text"], "semi")["row"]
