"""A cache of verdicts, so that the rules need not read a text each time that a log repeats it."""

import numpy as np
from numpy.typing import NDArray

UNKNOWN = 255
_SLOTS = 2**20


class Memo:
    """Verdicts by 64-bit hash. A later hash may push an earlier one out, which only costs time.

    A hash's low bits choose its slot, which holds the hash XOR the verdict. That is one word, so threads need no lock.
    """

    def __init__(self) -> None:
        self._slots = np.arange(2 * _SLOTS - 1, _SLOTS - 1, -1, dtype=np.uint64)  # No slot matches a hash of its own.

    def get(self, hashes: NDArray[np.uint64]) -> NDArray[np.uint8]:
        """Each hash's verdict, or `UNKNOWN`."""
        found = self._slots.take(_places(hashes))
        found ^= hashes
        return np.minimum(found, UNKNOWN, out=found).astype(np.uint8)

    def put(self, hashes: NDArray[np.uint64], verdicts: NDArray[np.uint8]) -> None:
        self._slots[_places(hashes)] = hashes ^ verdicts


def _places(hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
    return hashes.view(np.int64) & (_SLOTS - 1)
