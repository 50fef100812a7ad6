"""Stable hashes, the same in every version of every library, for what is stored or decides a split.

polars' own hash is several times faster, but may change with its version, so it only finds repeats within a job.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest


def stable(texts: pl.Series) -> pl.Series:
    """XXH3 of each text. There must be no nulls."""
    hashes = map(xxh3_64_intdigest, texts.cast(pl.Binary).to_list())
    return pl.Series(texts.name, np.fromiter(hashes, np.uint64, len(texts)))


def ranks(keys: NDArray[np.uint64], seed: int) -> NDArray[np.uint64]:
    """The keys' places in the seed's order: SplitMix64's finaliser, which maps no two keys to one place."""
    mixed = keys ^ np.uint64(xxh3_64_intdigest(b"", seed))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed
