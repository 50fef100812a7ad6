"""Which charts a query report has: the queries' lengths, and the traffic beside the real log and its head."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from phrasemill.flows.reports.charts import Chart

Figures = Mapping[str, Any]
_STREAMS = ("generated", "real", "head")


def of_lengths(assessed: Figures) -> Chart:
    lengths = assessed["lengths"]
    return Chart(
        "Queries by length, in percent",
        "words",
        [f"{each['words']}{'+' * (each is lengths[-1])}" for each in lengths],
        {"generated": [each["generated"] for each in lengths], "real": [each["held_out"] for each in lengths]},
        is_bars=True,
        show=lambda share: f"{100 * share:.0f}",
    )


def of_traffic(assessed: Figures) -> dict[str, Chart]:
    """The charts that a `TrafficAssessment` supports, by their names."""
    return dict(_traffic_charts(assessed))


def _traffic_charts(assessed: Figures) -> Iterator[tuple[str, Chart]]:
    def curves(field: str) -> dict[str, Sequence[Any]]:
        return {name: curve for name in _STREAMS if (curve := assessed.get(name, {}).get(field))}

    def shares(field: str) -> dict[str, Sequence[float]]:
        return {name: [each["share"] for each in curve] for name, curve in curves(field).items()}

    sizes = [each["entries"] for each in assessed["generated"]["hit_rates"]]
    names = [_short(size) if str(size).startswith("1") else "" for size in sizes]
    places = list(map(math.log10, sizes))
    yield "cache", Chart("Hit rate of an LRU cache", "entries", names, shares("hit_rates"), places=places)
    if curves("ranks"):
        bins = sorted(curves("ranks").values(), key=len)[-1]
        names = [f"{_short(each['first'])}–{_short(each['last'])}" for each in bins]
        names = [name if at % (2 + (len(names) > 8) + (len(names) > 12)) == 0 else "" for at, name in enumerate(names)]
        title = "One query's share of the requests, by its rank"
        yield "ranks", Chart(title, "rank", names, shares("ranks"), is_log=True, show=_small_share)
    if curves("sessions"):
        starts = [each["searches"] for each in next(iter(curves("sessions").values()))]
        ends = itertools.pairwise(starts)
        names = [
            *(str(first) if after == first + 1 else f"{first}–{after - 1}" for first, after in ends),
            f"{starts[-1]}+",
        ]
        yield "sessions", Chart("Sessions by length", "searches", names, shares("sessions"), is_bars=True)
    if hours := curves("hours"):
        names = [f"{hour}:00" if hour % 4 == 0 else "" for hour in range(24)]
        yield "hours", Chart("Requests by hour of the day", "hour", names, hours)


def _short(number: int) -> str:
    if number >= 10**6:
        return f"{round(number / 10**6, 1):g}M"
    return f"{round(number / 10**3, 1):g}k" if number >= 1_000 else str(number)


def _small_share(share: float) -> str:
    """A percentage with its significant digits, however small it is."""
    return f"{100 * share:.10f}".rstrip("0").rstrip(".") + "%"
