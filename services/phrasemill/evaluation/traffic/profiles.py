"""The curves of one stream of requests. They are binned and rounded, so that none gives a single query's count."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from phrasemill.evaluation.scoring.kernels import Array
from phrasemill.evaluation.traffic import counting
from phrasemill.evaluation.traffic.logs import HOUR, Requests
from phrasemill.v1.traffic_assessment_pb2 import HitRate, RankBin, SessionBin, TrafficProfile

TOP = 100

_SESSION_PAUSE = HOUR // 2
_SESSION_BINS = (1, 2, 3, 4, 6, 11, 21)
_FEWEST_RANKS = 3


@dataclass(frozen=True)
class Profile:
    """`curves` may be shared. `top` holds the hashes of the commonest queries, which may not."""

    curves: TrafficProfile
    top: frozenset[int]
    singleton_share: float
    sessions: int
    session_length: float | None


def cache_sizes(requests: int) -> Array:
    """10, 20, 50, 100 and so on: to 10,000, and further for a long log."""
    sizes = np.outer(10 ** np.arange(1, 7), [1, 2, 5]).ravel()
    return sizes.compress(sizes <= np.clip(requests // 3, 10_000, 1_000_000))


def top(counts: pl.DataFrame) -> frozenset[int]:
    """The hashes of the commonest queries. The hash breaks ties, in the same way for every log."""
    return frozenset(counts.filter(pl.col("count") > 0).top_k(TOP, by=["count", "query"])["query"])


def of(requests: Requests, sizes: Array, commonest: frozenset[int], hours: Array) -> Profile:
    """`commonest` and `hours` are of the whole log, since they do not depend on its length."""
    total, counts = len(requests), np.bincount(requests.queries)
    hits = zip(sizes.tolist(), counting.lru_hits(requests.queries, sizes), strict=True)
    curves = TrafficProfile(
        hit_rates=(HitRate(entries=size, share=_share(each, total)) for size, each in hits),
        ranks=_rank_bins(np.sort(counts[counts > 0])[::-1]),
        hours=(_share(each, hours.sum()) for each in hours),
    )
    lengths = np.empty(0)
    if requests.users is not None and requests.times is not None:
        lengths = counting.session_lengths(requests.users, requests.times, _SESSION_PAUSE)
    if len(lengths):
        binned = zip(_SESSION_BINS, np.histogram(lengths, [*_SESSION_BINS, np.inf])[0], strict=True)
        curves.sessions.extend(SessionBin(searches=least, share=_share(each, len(lengths))) for least, each in binned)
    mean_length = round(float(lengths.mean()), 2) if len(lengths) else None
    return Profile(curves, commonest, _share((counts == 1).sum(), total), len(lengths), mean_length)


def _significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _share(part: float, whole: int) -> float:
    return round(float(part / whole), 3)


def _rank_bins(ranked: Array) -> Iterator[RankBin]:
    """Ranks 1 to 3, 4 to 10, 11 to 30 and so on. Too few at the end join the bin before."""
    if len(ranked) < _FEWEST_RANKS:
        return
    ends = [end for end in np.outer(10 ** np.arange(9), [3, 10]).ravel().tolist() if end <= len(ranked) - _FEWEST_RANKS]
    for start, end in itertools.pairwise([0, *ends, len(ranked)]):
        share = _significant(ranked[start:end].mean() / ranked.sum(), 2)
        yield RankBin(first=start + 1, last=max(start + _FEWEST_RANKS, int(_significant(end, 2))), share=share)
