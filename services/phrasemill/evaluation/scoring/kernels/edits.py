"""TER's greedy search for shifts, with the limits and tie order of sacreBLEU's `lib_ter`.

sacreBLEU measures edit distance in a band around the diagonal. For references of up to 64 words we use Myers'
bit-parallel distance, which has no band. It is a lower bound, and gives the same alignment whenever its path stays in
the band, which is checked at each step of the search. Any other pair is searched with the banded distance itself.
"""

import math

import numpy as np

from phrasemill.evaluation.scoring.kernels import ALL, ONE, ZERO, Array
from phrasemill.evaluation.scoring.kernels.native import helper, kernel
from phrasemill.evaluation.scoring.kernels.symbols import Symbols

_MAX_SHIFT_LENGTH, _MAX_SHIFT_DISTANCE, _BEAM, _MAX_CANDIDATES = 10, 50, 25, 1000
_UNREACHABLE = 1 << 28

# Rows of the integer scratch array.
_WORDS, _MOVED, _ALIGNED, _WORD_WRONG, _REFERENCE_WRONG, _LOW, _HIGH, _DISTANCE, _COUNTS, _REVERSED = range(10)
_START, _LENGTH, _TARGET, _ROW_A, _ROW_B = range(10, 15)
# Rows of the bit scratch array: the places of each word, then Myers' vectors after each word of the hypothesis.
_PLACES, _PLUS, _MINUS, _SAME, _GREW = range(5)


def fewest_edits(text: Symbols, groups: Array) -> Array:
    """For each segment, the fewest insertions, deletions, substitutions and shifts that reach one of its references."""
    width = text.longest + 2
    out = np.empty(len(groups) - 1, np.int64)
    work = np.zeros((_ROW_B + 1, width + _MAX_CANDIDATES + _MAX_SHIFT_LENGTH), np.int32)
    tables = np.empty((2, width * (3 * _BEAM + 6)), np.int32)
    _fewest_edits(*text, groups, work, np.zeros((_GREW + 1, width), np.uint64), tables, out)
    return out


@helper
def _set_band(n: int, m: int, work: Array) -> int:
    """Store the columns `low:high` that sacreBLEU fills in each row, and return a row length that holds any of them."""
    ratio = m / n
    beam = math.ceil(ratio / 2 + _BEAM) if ratio / 2 > _BEAM else _BEAM
    for i in range(1, n + 1):
        diagonal = int(i * ratio)
        work[_LOW, i], work[_HIGH, i] = max(0, diagonal - beam), min(m + 1, diagonal + beam)
    work[_LOW, 0], work[_HIGH, 0] = 0, work[_HIGH, 1]  # the first row is whole, but the second reads only this much
    return 3 * beam


@helper
def _myers_step(
    equal: np.uint64, plus: np.uint64, minus: np.uint64, last: np.uint64
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64, int]:
    """Take one more word of the hypothesis (Myers 1999, in Hyyrö's form); the last item is the change in distance."""
    same = (((equal & plus) + plus) ^ plus) | equal | minus
    grew, shrank = minus | ~(same | plus), plus & same
    carried = (grew << ONE) | ONE
    change = int(grew & last != ZERO) - int(shrank & last != ZERO)
    return (shrank << ONE) | ~(same | carried), carried & same, same, grew, change


@helper
def _fill_bits(words: Array, m: int, work: Array, bits: Array) -> int:
    plus, minus, distance, last = ALL, ZERO, m, ONE << np.uint64(m - 1)
    for i in range(len(words)):
        bits[_PLUS, i], bits[_MINUS, i], work[_DISTANCE, i] = plus, minus, distance
        plus, minus, bits[_SAME, i], bits[_GREW, i], change = _myers_step(bits[_PLACES, words[i]], plus, minus, last)
        distance += change
    return distance


@helper
def _try_bits(words: Array, m: int, first: int, end: int, work: Array, bits: Array) -> int:
    """The distance with `words[first:end]` replaced by the moved words."""
    plus, minus, distance = bits[_PLUS, first], bits[_MINUS, first], int(work[_DISTANCE, first])
    last = ONE << np.uint64(m - 1)
    for i in range(first, len(words)):
        word = work[_MOVED, i] if i < end else words[i]
        plus, minus, _, _, change = _myers_step(bits[_PLACES, np.uint32(word)], plus, minus, last)
        distance += change
    return distance


@helper
def _cell(row: Array, low: int, high: int, j: int) -> int:
    return int(row[np.uint32(j - low)]) if low <= j < high else _UNREACHABLE


@helper
def _next_row(
    above: Array, low_above: int, high_above: int, row: Array, low: int, high: int, word: int, ref: Array
) -> None:
    left, diagonal = _UNREACHABLE, _cell(above, low_above, high_above, low - 1)
    for j in range(low, high):
        up = _cell(above, low_above, high_above, j)
        left = min(left + 1, min(up + 1, diagonal + (ref[np.uint32(max(j - 1, 0))] != word)))
        row[np.uint32(j - low)], diagonal = left, up


@helper
def _fill_forward(words: Array, ref: Array, width: int, work: Array, table: Array) -> int:
    low, high, n = work[_LOW], work[_HIGH], len(words)
    for j in range(high[0]):
        table[j] = j
    for i in range(n):
        _next_row(table[i * width :], low[i], high[i], table[(i + 1) * width :], low[i + 1], high[i + 1], words[i], ref)
    return int(table[n * width + len(ref) - low[n]])


@helper
def _fill_backward(words: Array, ref: Array, width: int, work: Array, table: Array) -> None:
    """The distance from each cell to the end: the forward table of both texts reversed, in the mirrored band."""
    low, high, n, edge = work[_LOW], work[_HIGH], len(words), len(ref) + 1
    for j in range(len(ref)):
        work[_REVERSED, j] = ref[len(ref) - 1 - j]
    for j in range(high[n] - low[n]):
        table[n * width + j] = j
    for i in range(n - 1, 0, -1):
        above, row = table[(i + 1) * width :], table[i * width :]
        _next_row(
            above, edge - high[i + 1], edge - low[i + 1], row, edge - high[i], edge - low[i], words[i], work[_REVERSED]
        )


@helper
def _try_banded(ref: Array, first: int, end: int, width: int, work: Array, tables: Array) -> int:
    """As `_try_bits`. Only the rows that the shift changes are computed; the two tables supply the rest."""
    low, high, above = work[_LOW], work[_HIGH], tables[0, first * width :]
    for i in range(first, end):
        row = work[_ROW_A + i % 2]
        _next_row(above, low[i], high[i], row, low[i + 1], high[i + 1], work[_MOVED, i], ref)
        above = row
    size, distance = high[end] - low[end], _UNREACHABLE
    for j in range(size):
        distance = min(distance, above[j] + tables[1, end * width + size - 1 - j])
    return distance


@helper
def _align(words: Array, ref: Array, banded: bool, width: int, work: Array, bits: Array, table: Array) -> bool:
    """Trace the cheapest path back, preferring to pair words, then to drop one. False if it leaves the band."""
    low, high, i, j = work[_LOW], work[_HIGH], len(words), len(ref)
    while i > 0 and j > 0:
        if not low[i] <= j < high[i]:
            return False
        wrong = words[i - 1] != ref[j - 1]
        if banded:
            here, above = table[i * width + j - low[i]], table[(i - 1) * width :]
            pair = _cell(above, low[i - 1], high[i - 1], j - 1) + wrong == here
            drop = _cell(above, low[i - 1], high[i - 1], j) + 1 == here
        else:
            bit = ONE << np.uint64(j - 1)
            pair = (not wrong) | (bits[_SAME, i - 1] & bit == ZERO)
            drop = bits[_GREW, i - 1] & bit != ZERO
        # An entry that this step does not settle is written again by a later one.
        work[_WORD_WRONG, i - 1] = work[_REFERENCE_WRONG, j - 1] = wrong | (not pair)
        work[_ALIGNED, j - 1] = i - 1
        i, j = i - (pair | drop), j - (pair | (not drop))
    for k in range(i):
        work[_WORD_WRONG, k] = 1
    for k in range(j):
        work[_REFERENCE_WRONG, k], work[_ALIGNED, k] = 1, -1
    return bool(low[i] == 0)


@helper
def _list_shifts(words: Array, ref: Array, budget: int, work: Array) -> int:
    """List the moves of a wrong phrase to where the reference has it, wrong too. Stops once `budget` is spent."""
    n, m, aligned, count = len(words), len(ref), work[_ALIGNED], 0
    for start in range(n):
        for place in range(max(0, start - _MAX_SHIFT_DISTANCE), min(m, start + _MAX_SHIFT_DISTANCE + 1)):
            if ref[np.uint32(place)] != words[start]:
                continue
            word_wrong = reference_wrong = 0
            for k in range(min(_MAX_SHIFT_LENGTH, n - start, m - place)):
                if words[start + k] != ref[place + k] or aligned[place] == start + k:
                    break
                word_wrong |= work[_WORD_WRONG, start + k]
                reference_wrong |= work[_REFERENCE_WRONG, place + k]
                if not word_wrong & reference_wrong:
                    continue
                previous = -1
                for j in range(place - 1, place + k + 1):
                    target = aligned[j] + 1 if j >= 0 else 0
                    work[_START, count], work[_LENGTH, count], work[_TARGET, count] = start, k + 1, target
                    count += target != previous
                    previous = target
                if count >= budget:
                    return count
    return count


@helper
def _landing(n: int, start: int, length: int, target: int) -> int:
    """Where a phrase begins after its shift. A target inside the phrase moves it right, as in sacreBLEU."""
    return target - length if target > start + length else min(target, n - length)


@helper
def _move(words: Array, start: int, length: int, landing: int, moved: Array) -> tuple[int, int]:
    """Write the stretch that a shift changes to `moved`, and return its bounds."""
    first, end = min(start, landing), max(start, landing) + length
    source = start if landing < start else start + length
    for i in range(first, end):
        source = first if source == end else source
        moved[i] = words[np.uint32(source)]
        source += 1
    return first, end


@helper
def _search(hypothesis: Array, ref: Array, floor: int, banded: bool, work: Array, bits: Array, tables: Array) -> int:
    """Apply the best shift until none helps. Returns the edits, or -1 if the bit-parallel path left the band."""
    n, m = len(hypothesis), len(ref)
    words, width = work[_WORDS, :n], _set_band(n, m, work)
    for i in range(n):
        words[i] = hypothesis[i]
    shifts, budget = 0, _MAX_CANDIDATES
    while True:
        distance = _fill_forward(words, ref, width, work, tables[0]) if banded else _fill_bits(words, m, work, bits)
        if not _align(words, ref, banded, width, work, bits, tables[0]):
            return -1
        count = _list_shifts(words, ref, budget, work) if distance > floor else 0
        budget -= count
        if count == 0 or budget <= 0:
            return shifts + distance
        if banded:
            _fill_backward(words, ref, width, work, tables[1])
        best, chosen = (1 << 44) - 1, (0, 0, 0)  # a shift must gain at least one edit
        for c in range(count):
            start, length, target = int(work[_START, c]), int(work[_LENGTH, c]), int(work[_TARGET, c])
            landing = _landing(n, start, length, target)
            rank = (length << 40) - (start << 20) - target  # after the gain: longest, earliest, earliest target
            most = distance - floor if banded else min(distance - floor, 2 * length, 2 * abs(landing - start))
            if (most << 44) + rank <= best:
                continue
            first, end = _move(words, start, length, landing, work[_MOVED])
            if banded:
                gain = distance - _try_banded(ref, first, end, width, work, tables)
            else:
                gain = distance - _try_bits(words, m, first, end, work, bits)
            if gain * (1 << 44) + rank > best:
                best, chosen = (gain << 44) + rank, (start, length, landing)
        if chosen[1] == 0:
            return shifts + distance
        first, end = _move(words, chosen[0], chosen[1], chosen[2], work[_MOVED])
        for i in range(first, end):
            words[i] = work[_MOVED, i]
        shifts += 1


@helper
def _floor(hypothesis: Array, ref: Array, counts: Array) -> int:
    """The edits that no reordering can save."""
    for k in range(len(hypothesis) + 1):
        counts[k] = 0
    for word in hypothesis:
        counts[word] += 1
    shared = 0
    for word in ref:
        shared += counts[word] > 0
        counts[word] -= 1
    return max(len(hypothesis), len(ref)) - shared


@kernel
def _fewest_edits(
    symbols: Array, bounds: Array, groups: Array, work: Array, bits: Array, tables: Array, out: Array
) -> None:
    segments = len(groups) - 1
    for s in range(segments):
        hypothesis, fewest = symbols[bounds[s] : bounds[s + 1]], _UNREACHABLE
        for r in range(segments + groups[s], segments + groups[s + 1]):
            ref = symbols[bounds[r] : bounds[r + 1]]
            edits = floor = _floor(hypothesis, ref, work[_COUNTS])
            if floor < min(fewest, max(len(hypothesis), len(ref))):
                for j, word in enumerate(ref[:64]):
                    bits[_PLACES, word] |= ONE << np.uint64(j)
                for banded in range(len(ref) > 64, 2):
                    edits = _search(hypothesis, ref, floor, banded == 1, work, bits, tables)
                    if edits >= 0:
                        break
                for word in ref[:64]:
                    bits[_PLACES, word] = ZERO
            fewest = min(fewest, edits)
        out[s] = fewest
