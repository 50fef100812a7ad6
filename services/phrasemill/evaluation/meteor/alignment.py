"""Chooses among overlapping matches by Meteor 1.5's beam search, and counts the result.

The search is not optimal, and its particulars define the metric: the width of the beam, the order
of ties, the rounding of inexact matches and the way in which distance is charged.
"""

import numpy as np
from numpy.typing import NDArray

from phrasemill.evaluation.meteor import formula
from phrasemill.evaluation.meteor.lexicon import Vocabulary
from phrasemill.evaluation.meteor.matching import (
    HYP,
    KIND,
    LENGTH,
    REF,
    START,
    Ints,
    Matches,
    find_matches,
    find_phrases,
    kernel,
    leaf,
)
from phrasemill.evaluation.meteor.table import Table

Longs = NDArray[np.int64]

BEAM = 40

# A path's cost is one integer: words matched (more is better), then chunks, then distance.
_WORD, _CHUNK = -(1 << 50), 1 << 38
# A move is one integer: the rank of the path that it extends, then 1 + its match, or 0 for none.
_RANK_BITS = 6
_RANK = (1 << _RANK_BITS) - 1
# The columns of a path: its cost, the hypothesis position that would continue its chunk (-1 if
# none is open), its first free reference position, and one bit for each hypothesis word it uses.
_COST, _CONTINUES, _FREE, _USED = range(4)


@kernel
def align_all(words: Ints, starts: Longs, pair_starts: Longs, vocabulary: Vocabulary, table: Table, out: Ints) -> None:
    """Fill a row of `out` for each reference. In `words`, each hypothesis precedes its references.

    Sentence n is `words[starts[n] : starts[n + 1] - 1]`. Hypothesis h has the rows from
    `pair_starts[h]` up to `pair_starts[h + 1]`.
    """
    matches = np.empty((1024, 5), np.int16)
    for segment in range(len(pair_starts) - 1):
        sentence = pair_starts[segment] + segment
        hyp = words[starts[sentence] : starts[sentence + 1] - 1]
        phrases = find_phrases(hyp, vocabulary, table)
        for pair in range(pair_starts[segment], pair_starts[segment + 1]):
            sentence += 1
            ref = words[starts[sentence] : starts[sentence + 1] - 1]
            count = find_matches(hyp, ref, phrases, vocabulary, table, matches)
            if count > len(matches):
                matches = np.empty((count, 5), np.int16)
                find_matches(hyp, ref, phrases, vocabulary, table, matches)
            chosen = search(matches[:count], len(hyp), len(ref))
            _count(hyp, ref, vocabulary.is_function, matches, chosen, out[pair])


@kernel
def search(matches: Matches, hyp_length: int, ref_length: int) -> Ints:
    """Return, for each reference position, the row of the chosen match that starts there, or -1."""
    firsts, rows, fixed = _by_position(matches, hyp_length, ref_length)
    paths = np.zeros((2, BEAM, _USED + (hyp_length >> 6) + 1), np.int64)
    paths[0, 0, _CONTINUES] = -1
    moves = np.empty((ref_length, BEAM), np.int64)
    costs = np.empty(BEAM, np.int64)
    width = 1
    for at in range(ref_length):
        now, offered = at & 1, 0
        for rank in range(width):
            cost, continues = paths[now, rank, _COST], paths[now, rank, _CONTINUES]
            if paths[now, rank, _FREE] <= at:
                for option in range(firsts[at], firsts[at + 1]):
                    row = rows[option]
                    start, length = matches[row, START + HYP], matches[row, LENGTH + HYP]
                    taken = 0
                    for word in range(start, start + length):
                        taken |= paths[now, rank, _USED + (word >> 6)] >> (word & 63) & 1
                    if taken:
                        continue
                    inexact = 0 if matches[row, KIND] == formula.EXACT else 1
                    gain = (length >> inexact) + (matches[row, LENGTH + REF] >> inexact)
                    extended = cost + gain * _WORD + (_CHUNK if -1 != continues != start else 0)
                    # A match's distance falls on the alternatives after it, unless it has none.
                    cost += abs(at - start)
                    if fixed[at]:
                        extended += abs(at - start)
                    move = (row + 1) << _RANK_BITS | rank
                    offered = _offer(costs, moves, at, offered, extended, move)
                if fixed[at]:
                    continue
                if continues != -1:
                    cost += _CHUNK
            offered = _offer(costs, moves, at, offered, cost, rank)
        width = offered
        _advance(paths, matches, costs, moves, at, width)
    return _trace_best(paths[ref_length & 1, :width], moves)


@kernel
def _by_position(matches: Matches, hyp_length: int, ref_length: int) -> tuple[Ints, Ints, Ints]:
    """Group the rows, in order, by reference position, and mark where a match overlaps no other."""
    cover = np.zeros((2, max(hyp_length, ref_length)), np.int32)
    firsts = np.zeros(ref_length + 2, np.int32)
    for row in range(len(matches)):
        firsts[matches[row, START + REF] + 2] += 1
        for side in range(2):
            for word in range(matches[row, LENGTH + side]):
                cover[side, matches[row, START + side] + word] += 1
    for at in range(ref_length):
        firsts[at + 2] += firsts[at + 1]
    rows, fixed = np.empty(len(matches), np.int32), np.zeros(ref_length, np.int32)
    for row in range(len(matches)):
        at = matches[row, START + REF]
        rows[firsts[at + 1]] = row
        firsts[at + 1] += 1
        fixed[at] = 1
        for side in range(2):
            for word in range(matches[row, LENGTH + side]):
                fixed[at] &= cover[side, matches[row, START + side] + word] == 1
    return firsts, rows, fixed


@leaf
def _offer(costs: Longs, moves: Longs, at: int, offered: int, cost: int, move: int) -> int:
    """Insert a move behind all that cost no more, keep the best `BEAM`, and return their number."""
    place = offered
    while place > 0 and costs[place - 1] > cost:
        if place < BEAM:
            costs[place], moves[at, place] = costs[place - 1], moves[at, place - 1]
        place -= 1
    if place < BEAM:
        costs[place], moves[at, place] = cost, move
    return min(offered + 1, BEAM)


@leaf
def _advance(paths: Longs, matches: Matches, costs: Longs, moves: Longs, at: int, width: int) -> None:
    """Make the paths of the next position from the moves that stayed in the beam."""
    now, then = at & 1, ~at & 1
    for rank in range(width):
        parent, row = moves[at, rank] & _RANK, (moves[at, rank] >> _RANK_BITS) - 1
        for column in range(_CONTINUES, paths.shape[2]):
            paths[then, rank, column] = paths[now, parent, column]
        paths[then, rank, _COST] = costs[rank]
        if row >= 0:
            start, length = matches[row, START + HYP], matches[row, LENGTH + HYP]
            paths[then, rank, _CONTINUES] = start + length
            paths[then, rank, _FREE] = at + matches[row, LENGTH + REF]
            for word in range(start, start + length):
                paths[then, rank, _USED + (word >> 6)] |= 1 << (word & 63)
        elif paths[then, rank, _FREE] <= at:
            paths[then, rank, _CONTINUES] = -1


@kernel
def _trace_best(paths: Longs, moves: Longs) -> Ints:
    """Close each path's last chunk, and follow the first of the cheapest back to the start."""
    best = 0
    for rank in range(len(paths)):
        if paths[rank, _CONTINUES] != -1:
            paths[rank, _COST] += _CHUNK
        if paths[rank, _COST] < paths[best, _COST]:
            best = rank
    chosen = np.empty(len(moves), np.int32)
    for at in range(len(moves) - 1, -1, -1):
        chosen[at], best = (moves[at, best] >> _RANK_BITS) - 1, moves[at, best] & _RANK
    return chosen


@leaf
def _count(hyp: Ints, ref: Ints, is_function: NDArray[np.bool_], matches: Matches, chosen: Ints, out: Ints) -> None:
    """Add an alignment's statistics to a row of zeros."""
    unmatched = len(hyp) + len(ref)
    for side in range(2):
        words = ref if side == REF else hyp
        out[formula.WORDS + side] = len(words)
        for word in words:
            out[formula.FUNCTION_WORDS + side] += is_function[word]
        for row in chosen:
            if row >= 0:
                column = formula.MATCHED + 4 * matches[row, KIND] + side
                for word in range(matches[row, LENGTH + side]):
                    out[column + 2 * is_function[words[matches[row, START + side] + word]]] += 1
                    unmatched -= 1
    chunks, hyp_end, ref_end = 0, -1, -1
    for row in chosen:
        if row >= 0:
            chunks += matches[row, START + HYP] != hyp_end or matches[row, START + REF] != ref_end
            hyp_end = matches[row, START + HYP] + matches[row, LENGTH + HYP]
            ref_end = matches[row, START + REF] + matches[row, LENGTH + REF]
    out[formula.CHUNKS] = 0 if chunks == 1 and unmatched == 0 else chunks
