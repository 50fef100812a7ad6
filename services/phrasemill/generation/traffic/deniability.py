"""Withholds generated queries at random, so that a query's absence from a long tail does not show that the log has it.

The rules never release a rare query of the log. So once a tail holds most plausible queries, the missing ones are the
log's. If any text may be missing by chance, that inference fails, as in randomised response.
"""

import hashlib
import math

import numpy as np

from phrasemill.text.fingerprints import Hashes

_COVERAGE = 0.06
"""The share of plausible rare queries that a tail may hold. Half of it is what a membership test gains over chance."""
_LEAST_KEPT = 0.2


def share_to_keep(copies_per_sample: float, tail: int, rare_queries: float) -> float:
    """The share of texts to keep in a `tail` of so many, from how often samples copied the log's `rare_queries`."""
    coverage = -math.expm1(-copies_per_sample * tail / max(1, rare_queries))
    return max(_LEAST_KEPT, _COVERAGE / coverage) if coverage > _COVERAGE else 1


class Lottery:
    """Keeps a `share` of all possible texts. The draw is a keyed hash, so a text that is made again fares the same."""

    def __init__(self, share: float, secret: bytes) -> None:
        self._share, self._key = share, hashlib.blake2b(secret).digest()

    def keeps(self, fingerprints: Hashes) -> np.ndarray:
        if self._share == 1:
            return np.ones(len(fingerprints), bool)
        texts = fingerprints.view("V8").tolist()
        draws = b"".join([hashlib.blake2b(text, key=self._key, digest_size=4).digest() for text in texts])
        return np.frombuffer(draws, "<u4") < self._share * 2**32
