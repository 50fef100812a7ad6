"""The figures that compare traffic with a real log, the rules that flag them, and their findings in plain words."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from phrasemill.core import options
from phrasemill.core.figures import show
from phrasemill.evaluation.assessment.verdicts import STANDARD_ERRORS
from phrasemill.evaluation.traffic.profiles import TOP, Profile
from phrasemill.v1.traffic_assessment_pb2 import TrafficAssessment, TrafficFigure

NAMED_SIZES = (10, 100, 1_000, 10_000)

_HIT_RATE_TOLERANCE, _SINGLETON_TOLERANCE, _DISTANCE_TOLERANCE = 0.03, 0.05, 0.1
_LEAST_OVERLAP = 0.9


@dataclass(frozen=True)
class _Figure:
    name: str
    description: str
    of: Callable[[Profile], float | None]
    finding: str = ""
    is_share: bool = True


def judge(result: TrafficAssessment, generated: Profile, real: Profile | None, head: Profile | None) -> None:
    """Add the figures that the logs support to `result`, and a finding for each flagged one."""
    gaps = _gaps(generated, real, head, result.requests) if real else []
    figures = {each.name: each for each in [*_of_one_log(), *gaps]}
    for figure in filter(None, map(figures.get, options.choices(TrafficFigure, "name"))):
        ours, theirs, replayed = (each and figure.of(each) for each in (generated, real, head))
        if ours is not None:
            result.figures.add(
                name=figure.name,
                description=figure.description,
                generated=ours,
                real=theirs,
                head=replayed,
                flagged=bool(figure.finding),
                is_share=figure.is_share,
            )
            result.findings.extend(filter(None, [figure.finding]))


def _of_one_log() -> Iterator[_Figure]:
    def hit_rate(size: int) -> _Figure:
        return _Figure(f"hit_rate_{size}", f"Hit rate of an LRU cache of {size:,}", lambda log: _hit_rates(log)[size])

    yield from map(hit_rate, NAMED_SIZES)
    yield _Figure("singleton_share", "Requests whose query comes only once", lambda log: log.singleton_share)
    yield _Figure("session_length", "Searches in a session", lambda log: log.session_length, is_share=False)


def _gaps(generated: Profile, real: Profile, head: Profile | None, requests: int) -> Iterator[_Figure]:
    rates = _hit_rates(real)

    def gaps(log: Profile) -> dict[int, float]:
        return {size: round(abs(rate - rates[size]), 3) for size, rate in _hit_rates(log).items()}

    size = max(rates, key=gaps(generated).__getitem__)
    ours, theirs = _hit_rates(generated)[size], rates[size]
    text = f"A cache of {size:,} queries gets too {'many' if ours > theirs else 'few'} hits: {_against(ours, theirs)}"
    finding = text * _differ(ours, theirs, requests, _HIT_RATE_TOLERANCE)
    yield _Figure("hit_rate_gap", "Largest gap in hit rate, at any size", lambda log: max(gaps(log).values()), finding)

    def overlap(log: Profile) -> float:
        return round(len(log.top & real.top) / len(real.top), 3)

    text = f"The popular queries are not the real ones: the two top {TOP}s share {overlap(generated):.0%}."
    if head and overlap(head) < _LEAST_OVERLAP:
        text += f" Only {overlap(head):.0%} of the real top {TOP} have enough users to be released."
    finding = text * (overlap(generated) < _LEAST_OVERLAP - _lost_by_chance(real, requests))
    yield _Figure("top_100_overlap", f"Share of the real top {TOP} that is in its top {TOP}", overlap, finding)

    ours, theirs = generated.singleton_share, real.singleton_share
    text = f"Too {'many' if ours > theirs else 'few'} requests are for one-off queries: {_against(ours, theirs)}"
    finding = text * _differ(ours, theirs, requests, _SINGLETON_TOLERANCE)
    yield _Figure(
        "singleton_gap", "Gap in that share", lambda log: round(abs(log.singleton_share - theirs), 3), finding
    )

    if generated.session_length and real.session_length:
        way = "longer" if generated.session_length > real.session_length else "shorter"
        text = f"Sessions are {way} than real ones: {generated.session_length} searches, not {real.session_length}."
        if abs(generated.session_length / real.session_length - 1) < 0.1:
            text = "Sessions have the real mean length, but not the real mix of short and long ones."
        shares = _Shares(lambda log: [each.share for each in log.curves.sessions], real)
        finding = text * shares.differ(generated, min(generated.sessions, real.sessions))
        yield _Figure("session_distance", "Sessions that would need another length to match", shares.distance, finding)

    if generated.curves.hours and real.curves.hours:
        shares = _Shares(lambda log: log.curves.hours, real)
        text = f"Requests come at other hours than real ones: {show(shares.distance(generated) or 0, True)} of them."
        finding = text * shares.differ(generated, min(generated.sessions, real.sessions) or requests)
        yield _Figure("daily_distance", "Requests that would need another hour to match", shares.distance, finding)


@dataclass(frozen=True)
class _Shares:
    """A histogram of each log, to be compared with the real log's."""

    of: Callable[[Profile], Sequence[float]]
    real: Profile

    def distance(self, log: Profile) -> float | None:
        """The total variation distance."""
        if not self.of(log):
            return None
        return round(sum(abs(a - b) for a, b in zip(self.of(log), self.of(self.real), strict=True)) / 2, 3)

    def differ(self, log: Profile, draws: int) -> bool:
        by_chance = sum(math.sqrt(share * (1 - share) / (math.pi * draws)) for share in self.of(self.real))
        return (self.distance(log) or 0) > _DISTANCE_TOLERANCE + by_chance


def _hit_rates(log: Profile) -> dict[int, float]:
    return {each.entries: each.share for each in log.curves.hit_rates}


def _lost_by_chance(real: Profile, requests: int) -> float:
    """About the share of the top that chance can replace: the relative noise of the counts at its lower end."""
    around = [each.share * requests for each in real.curves.ranks if each.first <= TOP + 1 and each.last >= TOP]
    return 1 / math.sqrt(statistics.geometric_mean(around)) if around else 0


def _differ(ours: float, theirs: float, requests: int, tolerance: float) -> bool:
    pooled = (ours + theirs) / 2
    by_chance = STANDARD_ERRORS * math.sqrt(2 * pooled * (1 - pooled) / requests)
    return round(abs(ours - theirs), 3) > max(tolerance, by_chance)


def _against(ours: float, theirs: float) -> str:
    return f"{show(ours, True)}, against {show(theirs, True)} in the real log."
