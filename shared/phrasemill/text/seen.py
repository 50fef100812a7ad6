"""What a query model must not repeat of its log, as hashes: the rare queries, words and phrases.

Anyone with the hashes can test a guess against them. They are as private as the model's weights.
"""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.core.errors import InvalidInput
from phrasemill.text import pieces
from phrasemill.text.overlap import skeletons

FILE = "seen.bin"
_BATCH = 2**16
Hashes = NDArray[np.uint64]


def fingerprints(texts: Sequence[str] | pl.Series) -> Hashes:
    """Equal for queries that differ only in case, spacing and punctuation."""
    return _hashes(skeletons(pl.Series(texts, dtype=pl.String)), b"query")


def of_pieces(texts: pl.Series) -> Hashes:
    return _hashes(texts, b"piece")


def contains(known: Hashes, hashes: Hashes) -> NDArray[np.bool_]:
    """`known` is sorted."""
    if not len(known):
        return np.zeros(len(hashes), bool)
    found: NDArray[np.bool_] = known.take(np.searchsorted(known, hashes), mode="clip") == hashes
    return found


def with_rare_pieces(known: Hashes, texts: list[str]) -> set[int]:
    """The places of the texts that hold a rare word or phrase of the log."""
    words, rows = pieces.words(pieces.table(texts)), set[int]()
    for size in pieces.SIZES:
        found = pieces.phrases(words, size)
        rows.update(found["row"].filter(contains(known, of_pieces(found["piece"]))))
    return rows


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
