"""Bootstrap intervals and paired tests over segment statistics.

A resample is a weight for each segment, so its totals are one matrix product. The random draws are sacreBLEU's, made a
block at a time, and every system and metric shares them.
"""

from collections.abc import Callable

import numpy as np

from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.scoring.kernels.native import kernel
from phrasemill.v1.scoring_pb2 import Score

_BLOCK_CELLS = 1 << 19
_TIE = 1e-9  # scores this close differ by rounding only


def bootstrap_totals(rows: Array, resamples: int, seed: int, check: Callable[[], None]) -> Array:
    """The sum of `rows` in each resample of the segments, drawn with replacement. `check` may raise to stop."""
    random, segments = np.random.default_rng(seed), len(rows)
    step = max(8, _BLOCK_CELLS // segments)
    totals = np.empty((resamples, rows.shape[1]))
    for start in range(0, resamples, step):
        check()
        weights = np.zeros((min(step, resamples - start), segments))
        _tally(random.integers(segments, size=weights.shape, dtype=np.uint32), weights)
        totals[start : start + step] = weights @ rows
    return totals


def subset_totals(rows: Array, trials: int, seed: int, check: Callable[[], None]) -> Array:
    """The sum of `rows` over a random half of the segments, for each trial."""
    random, segments = np.random.default_rng(seed), len(rows)
    step = 32 * max(1, _BLOCK_CELLS // segments // 32)  # numpy draws 32 flags at once, and drops those left over
    totals = np.zeros((trials, rows.shape[1]))
    for start in range(0, trials, step):
        check()
        chosen = random.integers(2, size=(min(step, trials - start), segments), dtype=np.bool_)
        for at in range(0, segments, width := _BLOCK_CELLS // 32):
            totals[start : start + step] += chosen[:, at : at + width].astype(np.float64) @ rows[at : at + width]
    return totals


def interval(scores: Array) -> Score.Interval:
    """The central 95% of resampled scores."""
    ordered, tail = np.sort(scores), len(scores) // 40
    return Score.Interval(low=ordered[tail], high=ordered[-1 - tail], mean=ordered.mean())


def bootstrap_p_value(ours: Array, theirs: Array, difference: float) -> float:
    """From two systems' scores on the same resamples (Koehn 2004), centred as in sacreBLEU."""
    gaps = np.abs(ours - theirs)
    return p_value(gaps - gaps.mean(), difference)


def p_value(gaps: Array, difference: float) -> float:
    """How often chance alone gives a gap as wide as the real one.

    Ties count. sacreBLEU leaves them out, and so finds that a system differs significantly from itself.
    """
    return (int(np.count_nonzero(gaps >= abs(difference) - _TIE)) + 1) / (len(gaps) + 1)


@kernel
def _tally(draws: Array, weights: Array) -> None:
    for i in range(len(draws)):
        for segment in draws[i]:
            weights[i, segment] += 1
