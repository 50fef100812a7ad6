"""Clipped n-gram matches for BLEU and chrF, with bit masks in place of hash tables."""

import numpy as np

from phrasemill.evaluation.scoring.kernels import ALL, ONE, ZERO, Array
from phrasemill.evaluation.scoring.kernels.native import helper, kernel
from phrasemill.evaluation.scoring.kernels.symbols import Symbols


def matches(text: Symbols, groups: Array, order: int, pooled: bool) -> Array:
    """Count each hypothesis's n-grams of orders 1 to `order` that a reference holds, clipped to its count there.

    The result has a row for each reference or, if `pooled`, for each segment, clipped to the highest count in any of
    its references. An n-gram must fit in a window of 64 symbols.
    """
    width = text.longest + 1
    out = np.zeros((len(groups) - 1 if pooled else groups[-1], order), np.int32)
    places = np.zeros(text.highest + 1, np.uint64)
    _count(*text, groups, pooled, places, np.empty((3, width), np.uint64), np.zeros((order, width), np.int32), out)
    return out


@helper
def _match_window(
    hypothesis: Array, starts: np.uint64, places: Array, work: Array, taken: Array, stamp: int, since: int, out: Array
) -> None:
    """Pair n-grams of the hypothesis, left to right, with unused ones that begin at `starts` in a reference window.

    `places[symbol]` has a bit for each place of that symbol in the window. The places where an n-gram ends are those of
    its first n - 1 symbols, shifted by one and ANDed with those of its last. `taken[n, i]` is the stamp of the last
    reference that matched the n-gram at `i`; a match counts unless one from `since` on already did.
    """
    equal, positions, masks = work[0], work[1], work[2]
    alive = ZERO
    for i in range(len(hypothesis)):
        equal[i] = mask = places[hypothesis[i]]
        positions[alive], masks[alive] = i, mask & starts
        alive += np.uint64(mask & starts != ZERO)
    equal[len(hypothesis)] = ZERO
    for n in range(len(out)):
        stamps, following = taken[n], equal[n + 1 :]
        unused, kept, count = ALL, ZERO, 0
        for k in range(alive):
            at, mask = positions[k], masks[k]
            before = stamps[at]
            free = mask & unused & (np.uint64(before == stamp) - ONE)
            unused ^= free & (ZERO - free)
            stamps[at] = max(before, stamp * (free != ZERO))
            count += (free != ZERO) & (before < since)
            mask = (mask << ONE) & following[at]
            positions[kept], masks[kept] = at, mask
            kept += np.uint64(mask != ZERO)
        out[n] += count
        alive = kept


@kernel
def _count(
    symbols: Array, bounds: Array, groups: Array, pooled: bool, places: Array, work: Array, taken: Array, out: Array
) -> None:
    segments, step = len(groups) - 1, 65 - out.shape[1]
    for s in range(segments):
        hypothesis = symbols[bounds[s] : bounds[s + 1]]
        for r in range(groups[s], groups[s + 1]):
            row, since = (s, groups[s] + 1) if pooled else (r, r + 1)
            rest = symbols[bounds[segments + r] : bounds[segments + r + 1]]
            # Windows overlap by order - 1 symbols, so that each n-gram lies whole in the window that owns its start.
            while len(rest):
                window, last = rest[:64], len(rest) <= 64
                for j in range(len(window)):
                    places[window[j]] |= ONE << np.uint64(j)
                starts = ALL if last else ALL >> np.uint64(64 - step)
                _match_window(hypothesis, starts, places, work, taken, r + 1, since, out[row])
                for symbol in window:
                    places[symbol] = ZERO
                rest = rest[64 if last else step :]
