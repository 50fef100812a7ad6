"""The AssessTraffic job: from two `searches` corpora to figures, curves, findings and notes."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from phrasemill.core.errors import InvalidInput
from phrasemill.evaluation.assessment import head
from phrasemill.evaluation.traffic import figures, profiles
from phrasemill.evaluation.traffic.logs import Log
from phrasemill.v1.assessment_pb2 import AssessOptions
from phrasemill.v1.traffic_assessment_pb2 import TrafficAssessment

MAX_REQUESTS = 50_000_000
"""Longer logs are cut to this many."""

_DISTINCT_LIST = 0.98
_STEPS = 4


def assess(
    generated_file: Path, real_file: Path, options: AssessOptions, progress: Callable[[int, int], None]
) -> TrafficAssessment:
    """The logs are read one after the other, so that only one is ever in memory."""
    notes: list[str] = []
    generated, real = Log(generated_file, "the generated traffic", notes), Log(real_file, "the real log", notes)
    if not (size := min(generated.size, real.size, MAX_REQUESTS)):
        raise InvalidInput("a log's counts are all 0; give one that has searches", "EMPTY_INPUT")
    result, sizes = TrafficAssessment(requests=size), profiles.cache_sizes(size)
    if max(generated.size, real.size) > size:
        notes.append(f"Hit rates and frequencies depend on a log's length, so they are compared on {size:,} requests.")
    span = min(generated.span, real.span)

    commonest = profiles.top(generated.counts())
    ours = profiles.of(generated.read(size, span, options.seed), sizes, commonest, generated.hours())
    result.generated.CopyFrom(ours.curves)
    progress(1, _STEPS)
    common = real.head(min_users := head.min_users(options, real.user_kind))
    progress(2, _STEPS)
    counts, theirs, replayed = real.counts(), None, None
    if real.is_plain and len(counts) >= _DISTINCT_LIST * real.size:
        notes.append("The real log is a list of distinct queries. It has no frequencies to compare the traffic with.")
    else:
        requests = real.read(size, span, options.seed)
        theirs = profiles.of(requests, sizes, profiles.top(counts), real.hours())
        result.real.CopyFrom(theirs.curves)
        progress(3, _STEPS)
        if common is None:
            notes.append("The real log does not count users, so it has no head that could be replayed.")
        elif not (requests := requests.only(common)):
            notes.append(f"No query that was compared has {min_users} users, so there is no head to replay.")
        else:
            commonest = profiles.top(counts.filter(counts["query"].is_in(pl.Series(common).implode())))
            replayed = profiles.of(requests, sizes, commonest, real.hours(only=common))
            result.head.CopyFrom(replayed.curves)
            result.head_users, result.head_share = min_users, round(len(requests) / size, 2)

    figures.judge(result, ours, theirs, replayed)
    if theirs and not (ours.sessions and theirs.sessions):
        notes.append("Sessions are compared only if both logs have users and times of day.")
    if theirs and not (ours.curves.hours and theirs.curves.hours):
        notes.append("Daily curves are compared only if both logs have times of day, over a whole day or more.")
    result.notes.extend(notes)
    return result
