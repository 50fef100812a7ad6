"""What a query model must not repeat of its log, as hashes: every query, and the rare words and phrases.

Anyone with the hashes can test a guess against them. They are as private as the model's weights.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.core.errors import InvalidInput
from phrasemill.text.english import english_words
from phrasemill.text.overlap import skeletons

FILE = "seen.bin"
RARE = 5
"""A word or phrase is rare if fewer distinct queries hold it. A word of the English list never is."""
PHRASE_WORDS = 4
_BATCH = 2**16
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts without spaces between words. Each of their characters counts as a word."""
Hashes = NDArray[np.uint64]


def fingerprints(texts: Sequence[str] | pl.Series) -> Hashes:
    """Equal for queries that differ only in case, spacing and punctuation."""
    return _hashes(skeletons(pl.Series(texts, dtype=pl.String)), b"query")


def of_log(files: Sequence[Path]) -> Iterator[Hashes]:
    """The hashes for the queries in some corpus files."""
    log = pl.concat(pl.scan_parquet(file, glob=False).select("text") for file in files)
    for batch in log.collect_batches(chunk_size=_BATCH):
        yield fingerprints(batch["text"])
    listed = pl.Series([word.replace("'", "") for word in english_words()]).implode()
    support = _pieces(log).group_by("piece").agg(pl.col("row").n_unique())
    rare = support.filter(pl.col("row") < RARE, ~pl.col("piece").is_in(listed))
    for batch in rare.collect_batches(chunk_size=_BATCH):
        yield _hashes(batch["piece"], b"piece")


def contains(known: Hashes, hashes: Hashes) -> NDArray[np.bool_]:
    """`known` is sorted."""
    found: NDArray[np.bool_] = np.searchsorted(known, hashes) != np.searchsorted(known, hashes, side="right")
    return found


def with_rare_pieces(known: Hashes, texts: Sequence[str]) -> set[int]:
    """The places of the texts that hold a rare word or phrase of the log."""
    pieces = _pieces(pl.LazyFrame({"text": texts}, {"text": pl.String})).collect()
    return set(pieces["row"].filter(contains(known, _hashes(pieces["piece"], b"piece"))))


def load(folder: Path) -> Hashes:
    if not (folder / FILE).exists():
        raise InvalidInput(f"the model's {FILE} is missing; copy its whole folder", "BAD_MODEL")
    return np.fromfile(folder / FILE, "<u8")


def save(folder: Path, parts: Iterable[Hashes]) -> None:
    (folder / FILE).write_bytes(np.unique(np.concatenate(list(parts))).astype("<u8").tobytes())


def _pieces(queries: pl.LazyFrame) -> pl.LazyFrame:
    """Each query's `row`, with each `piece` of it: its words, and its runs of several."""
    text = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.replace_all("['’]", "")
    row, piece = pl.col("row"), pl.col("piece")
    words = queries.select(piece=text.str.extract_all(rf"[{_UNSPACED}]|[\w--[{_UNSPACED}]]+")).with_row_index("row")
    words = words.explode("piece", empty_as_null=False)
    run = pl.concat_str((piece.shift(-ahead) for ahead in range(PHRASE_WORDS)), separator=" ")
    return pl.concat([words, words.with_columns(piece=run).filter(row == row.shift(1 - PHRASE_WORDS))])


def _hashes(texts: pl.Series, kind: bytes) -> Hashes:
    digests = (hashlib.blake2b(text, digest_size=8, person=kind).digest() for text in texts.cast(pl.Binary))
    return np.frombuffer(b"".join(digests), "<u8")
