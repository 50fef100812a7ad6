"""64-bit hashes of queries and n-grams, and a model's blocklist of them: the rare text that it must not repeat.

The blocklist is `seen.bin`. It also has the log's other words, under another salt, so that a rare phrase is recognised
when letters are glued to it. Anyone who has it can test a guess, so it is as private as the weights.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.core.errors import InvalidInput
from phrasemill.text import ngrams
from phrasemill.text.overlap import skeletons

FILE = "seen.bin"
_BATCH = 2**16
_LONGEST_PHRASE = 16
"""A phrase of Chinese words is kept as its first so many characters, so it is found however a text would be cut."""
_LEAST_LETTERS = 3
"""A known word is recognised inside a longer one only if it has at least this many letters."""
Hashes = NDArray[np.uint64]


def of_queries(texts: Sequence[str] | pl.Series) -> Hashes:
    """A hash of each query. Queries that differ only in case, spacing and punctuation get the same one."""
    return _hashes(skeletons(pl.Series(texts, dtype=pl.String)), b"query")


def of_ngrams(texts: pl.Series) -> Hashes:
    return _hashes(texts, b"piece")


def of_chinese_phrases(texts: pl.Series) -> Hashes:
    """As `of_ngrams`, for phrases whose words may have several characters."""
    characters = ngrams.words_of(pl.lit(texts)).list.head(_LONGEST_PHRASE)
    return of_ngrams(pl.select(characters.list.join(" ")).to_series())


def of_known_words(words: pl.Series) -> Hashes:
    return _hashes(words, b"known")


def contains(known: Hashes, hashes: Hashes) -> NDArray[np.bool_]:
    """Whether each of `hashes` is in `known`, which must be sorted."""
    if not len(known):
        return np.zeros(len(hashes), bool)
    found: NDArray[np.bool_] = known.take(np.searchsorted(known, hashes), mode="clip") == hashes
    return found


def with_rare_ngrams(known: Hashes, texts: list[str]) -> set[int]:
    """The indices of the texts that hold a rare word or phrase of the log."""
    words, rows = ngrams.words(ngrams.table(texts)), set[int]()
    readings: list[tuple[pl.DataFrame, tuple[int, ...]]] = [(words, ngrams.SIZES)]
    readings += [(split, ngrams.SIZES[1:]) for split in _unglued(known, words)]
    if len(chinese := words.filter(pl.col("ngram").str.contains(r"\p{Han}").any().over("row"))):
        readings.append((chinese, tuple(range(ngrams.SIZES[-1] + 1, _LONGEST_PHRASE + 1))))
    for reading, sizes in readings:
        for size in sizes:
            found = ngrams.phrases(reading.filter(~pl.col("row").is_in(list(rows))), size)
            rows.update(found["row"].filter(contains(known, of_ngrams(found["ngram"]))))
    return rows


def _unglued(known: Hashes, words: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The rows that have an unknown word, with it split after its longest known prefix; then the same by suffix."""
    ngram, size = pl.col("ngram"), pl.col("size")
    distinct = words.select(ngram.unique())
    novel = distinct.filter(~contains(known, of_known_words(distinct["ngram"])))
    cuts = novel.with_columns(size=pl.int_ranges(_LEAST_LETTERS, ngram.str.len_chars()))
    cuts = cuts.explode("size", empty_as_null=False)
    starts = ngram.str.head(size), ngram.str.tail(-size)
    ends = ngram.str.head(-size), ngram.str.tail(size)
    for parts, word in ((starts, starts[0]), (ends, ends[1])):
        is_known = contains(known, of_known_words(cuts.select(word).to_series()))
        splits = cuts.filter(is_known).group_by(ngram).agg(size.max()).select(ngram, parts=pl.concat_list(parts))
        found = words.join(splits, "ngram", "left", maintain_order="left")
        found = found.filter(pl.col("parts").is_not_null().any().over("row"))
        yield found.select("row", ngram=pl.coalesce("parts", pl.concat_list(ngram))).explode(
            "ngram", empty_as_null=False
        )


def load(folder: Path) -> Hashes:
    if not (folder / FILE).exists():
        raise InvalidInput(f"the model's {FILE} is missing; copy its whole folder", "BAD_MODEL")
    return np.fromfile(folder / FILE, "<u8")


def save(folder: Path, parts: Iterable[Hashes]) -> None:
    np.unique(np.concatenate(list(parts))).astype("<u8", copy=False).tofile(folder / FILE)


def _hashes(texts: pl.Series, kind: bytes) -> Hashes:
    hashes = np.empty(len(texts), "<u8")
    for first in range(0, len(texts), _BATCH):
        batch = texts.slice(first, _BATCH).cast(pl.Binary).to_list()
        digests = b"".join([hashlib.blake2b(text, digest_size=8, person=kind).digest() for text in batch])
        hashes[first : first + _BATCH] = np.frombuffer(digests, "<u8")
    return hashes
