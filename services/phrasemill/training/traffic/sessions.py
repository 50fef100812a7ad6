"""Fits how users search within a visit: how long it is, what each step does, and the pause before it."""

import numpy as np
import polars as pl

from phrasemill.core.traffic_model import PAUSE_EDGES, Floats, Sessions, Step
from phrasemill.training.traffic.counting import Counter
from phrasemill.training.traffic.noise import Noisy


def fit(counter: Counter) -> Sessions:
    step, steps, bins = pl.col("step").cast(pl.Int64), len(Step), len(PAUSE_EDGES) - 1
    is_first = step == Step.FIRST.value
    transitions = counter.histogram("transitions", pl.col("previous") * steps + step, ~is_first, steps * steps)
    pauses = counter.histogram("pauses", step * bins + pl.col("pause"), ~is_first, steps * bins)
    return Sessions(
        lengths=counter.survival("lengths", pl.col("position"), pl.lit(True)),
        visits=counter.survival("visits", pl.col("nth_visit"), is_first),
        transitions=_smoothed_rows(transitions),
        pauses=_smoothed_rows(pauses),
    )


def _smoothed_rows(table: Noisy) -> Floats:
    """A row of counts for each step, shrunk towards all rows' shares by as much as the noise could have moved it."""
    rows = table.values.reshape(len(Step), -1)
    pooled = rows.sum(0).clip(1e-9)
    noise_in_a_row = table.deviation * np.sqrt(rows.shape[1]) + 1e-9
    smoothed: Floats = table.significant(1).reshape(rows.shape) + noise_in_a_row * pooled / pooled.sum()
    return smoothed
