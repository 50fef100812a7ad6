"""The queries that a model has seen, as hashes, so that generation can hold back copies without the log itself.

Anyone with the hashes can test a guess against them. They are as private as the model's weights.
"""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from phrasemill.core.errors import InvalidInput
from phrasemill.text.overlap import skeletons

FILE = "seen.bin"
Hashes = NDArray[np.uint64]


def fingerprints(texts: Sequence[str]) -> Hashes:
    """Equal for texts that differ only in case, spacing and punctuation."""
    keys = skeletons(pl.Series(texts, dtype=pl.String)).cast(pl.Binary)
    return np.frombuffer(b"".join(hashlib.blake2b(key, digest_size=8).digest() for key in keys), "<u8")


def contains(known: Hashes, hashes: Hashes) -> NDArray[np.bool_]:
    """`known` is sorted."""
    found: NDArray[np.bool_] = np.searchsorted(known, hashes) != np.searchsorted(known, hashes, side="right")
    return found


def load(folder: Path) -> Hashes:
    if not (folder / FILE).exists():
        raise InvalidInput(f"the model's {FILE} is missing; copy its whole folder", "BAD_MODEL")
    return np.fromfile(folder / FILE, "<u8")


def save(folder: Path, parts: Iterable[Hashes]) -> None:
    (folder / FILE).write_bytes(np.unique(np.concatenate(list(parts))).astype("<u8").tobytes())
