"""Counts searches into cells with each user's part bounded, and turns noisy histograms into survival curves."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression

from phrasemill.core.traffic_model import Floats
from phrasemill.training.traffic.noise import Noise, Noisy
from phrasemill.training.traffic.searches import MAX_VISIT, Searches

RANK_EDGES = np.unique([*range(8), *np.round(2 ** np.arange(3, 12.1, 0.5)).astype(int)])
"""The edges of the bins of a rank, such as a search's place in its visit: single ranks to 8, then half octaves."""
_OCTAVES = 16
_LEAST_OCTAVE = 4
"""Where the noise does not grow with the cap, the cap is at least 31, so that a small log keeps its sessions."""


@dataclass(frozen=True)
class Counter:
    searches: Searches
    noise: Noise
    cap: int
    """The most searches of one user that count."""

    @property
    def is_within_cap(self) -> pl.Expr:
        return (pl.col("nth_search") < self.cap) & (pl.col("position") < MAX_VISIT)

    def totals(self, cell: pl.Expr, where: pl.Expr, bound: float = 1) -> pl.DataFrame:
        """The exact `total` of each `cell`. For a guarantee, each user's counts are clipped to the norm `bound`."""
        total = pl.col("total")

        def of_part(part: pl.DataFrame) -> pl.LazyFrame:
            rows = part.lazy().filter(where, (self.is_within_cap & pl.col("is_known")) | (not self.noise.is_guarantee))
            rows = rows.select("user", cell=cell, total=pl.col("weight").cast(pl.Float64)).drop_nulls("cell")
            if self.noise.is_guarantee:
                norm = total.pow(2).sum().over("user").sqrt()
                rows = rows.group_by("user", "cell").agg(total.sum()).with_columns(total / (norm / bound).clip(1))
            return rows.group_by("cell").agg(total.sum())

        parts = pl.concat(of_part(part).collect() for part in self.searches.parts)
        return parts.lazy().group_by("cell").agg(total.sum()).collect(engine="streaming")

    def histogram(self, statistic: str, cell: pl.Expr, where: pl.Expr, size: int) -> Noisy:
        """Noisy counts of the cells 0 to `size`, from the searches within the cap."""
        found = self.totals(cell.cast(pl.Int64), where & self.is_within_cap, self.cap)
        return self.noise.add(statistic, dense(found, size), pl.int_range(size, eager=True), self.cap)

    def survival(self, statistic: str, rank: pl.Expr, where: pl.Expr) -> Floats:
        """The survival curve of things whose items have a `rank` from 0: as many have over k as items have rank k."""
        bin_of_rank = pl.lit(pl.Series(RANK_EDGES)).search_sorted(rank.cast(pl.Int64), "right") - 1
        by_rank = self.histogram(statistic, bin_of_rank, where & (rank < RANK_EDGES[-1]), len(RANK_EDGES) - 1)
        return survival_curve(by_rank)[: min(self.cap, MAX_VISIT)]


def count_users(searches: Searches, noise: Noise) -> tuple[float, int]:
    """The noisy number of users, and a cap on each one's searches: the most that a crowd of them reaches.

    A lower cap would cut off real behaviour, and a higher one would only add noise, or show a single user's.
    """
    sizes = pl.concat(part.filter("is_known").group_by("user").len()["len"] for part in searches.parts).to_numpy()
    octaves = np.bincount(np.log2(sizes).astype(int).clip(max=_OCTAVES - 1), minlength=_OCTAVES)
    noisy = noise.add("users", octaves.astype(float), pl.int_range(_OCTAVES, eager=True))
    crowded = np.flatnonzero(noisy.significant(4))
    last = int(crowded.max(initial=0 if noise.is_guarantee else _LEAST_OCTAVE))
    return float(noisy.values[: last + 2].sum().clip(0)), 2 ** (last + 1) - 1


def dense(totals: pl.DataFrame, size: int) -> Floats:
    return np.bincount(totals["cell"].to_numpy(), totals["total"].to_numpy(), size).astype(float)


def survival_curve(by_rank: Noisy) -> Floats:
    """The falling curve that best fits noisy counts in the bins of `RANK_EDGES`, by isotonic regression."""
    widths = np.diff(RANK_EDGES)
    heights = isotonic_regression(by_rank.values / widths, weights=widths**2.0, increasing=False).x
    bins = max(1, int((heights >= 0.5).sum()))
    centres = (RANK_EDGES[:bins] + RANK_EDGES[1 : bins + 1] - 1) / 2
    curve: Floats = np.interp(np.arange(RANK_EDGES[bins]), centres, heights[:bins].clip(0.5))
    return curve
