"""A cache of what was worked out for a text or a user id, since a log repeats most of them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

USER, STABLE_KEY = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD1B54A32D192ED03)
"""Added to a text's hash, so that these numbers are kept apart from each other and from the text's verdict."""
_MAX_SLOTS = 2**24
_PAIR = np.dtype("V16")
"""NumPy moves two words faster as one item than as a row."""


class Memo:
    """Numbers by 64-bit hash. A later hash may push an earlier one out, which only costs time.

    A slot holds a number, and that number XOR its hash. Half of another thread's write fails the same check as a
    wrong hash does, so there is no lock.
    """

    def __init__(self, entries: int = 2**19) -> None:
        self._mask = min(1 << entries.bit_length(), _MAX_SLOTS) - 1
        self._slots = np.zeros(self._mask + 1, _PAIR)

    def get(self, hashes: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Each hash's number, and whether it is known. If not, the number may be anything."""
        words = hashes.view(np.int64)
        numbers, checks = self._slots.take(words & self._mask).view(np.int64).reshape(-1, 2).T
        checks ^= numbers
        return numbers, (checks == words) & (words != 0)  # An empty slot would pass for 0.

    def put(self, hashes: NDArray[np.uint64], numbers: NDArray[np.integer]) -> None:
        words = hashes.view(np.int64)
        pairs = np.stack([numbers, words], axis=1, dtype=np.int64)
        pairs[:, 1] ^= pairs[:, 0]
        self._slots[words & self._mask] = pairs.view(_PAIR).ravel()

    def recall(
        self, hashes: NDArray[np.uint64], work: Callable[[NDArray[np.intp]], NDArray[np.int64]]
    ) -> NDArray[np.int64]:
        """Each hash's number. `work` gives those of the places that the memo cannot answer for."""
        numbers, is_known = self.get(hashes)
        unknown = np.flatnonzero(~is_known)
        chosen, twins = representatives(hashes.take(unknown))
        found = work(new := unknown.take(chosen))
        self.put(hashes.take(new), found)
        numbers[unknown] = found.take(twins)
        return numbers


def representatives(hashes: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """What `np.unique` gives as index and inverse, in a third of its time, but with a few repeats left in."""
    size, own = 1 << len(hashes).bit_length(), np.arange(len(hashes), dtype=np.int32)
    slots, table = hashes.view(np.int64) & (size - 1), np.empty(size, np.int32)
    table[slots] = own
    twins = table.take(slots)
    twins = np.where(hashes.take(twins) == hashes, twins, own)
    is_chosen = twins == own
    return np.flatnonzero(is_chosen), np.cumsum(is_chosen, dtype=np.int32).take(twins) - 1
