"""The traffic model: the statistics of a log from which requests are drawn, and its file in a query model's folder.

A *visit* is one user's searches in one day. A *pick* is a visit's first search for a query; its other searches repeat
one. The *head* is the frequent queries, each with its own frequency, and the *tail* is all others, as counts alone.
A *survival curve* gives, at index k, how many things have more than k items: visits with more than k searches, say.
"""

from dataclasses import dataclass, fields
from enum import IntEnum
from pathlib import Path
from typing import Self

import numpy as np
from google.protobuf import json_format
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from phrasemill.core.errors import InvalidInput, check_version
from phrasemill.v1.traffic_pb2 import TrafficSummary

FILE = "traffic.safetensors"
FORMAT_VERSION = 1
HOUR_MS = 3_600_000
PAUSE_EDGES = np.array([0, *2 ** np.arange(0, 17, 0.5)])
"""The edges of the bins of pauses, in seconds. The last is over a day."""
ASSUMED_RATE = 10
"""Requests a second, where the log has no times."""
_ASSUMED_FIRST_HOUR = int(np.datetime64("2000-01-01T00", "h").astype(int))
_ASSUMED_PAUSES = (PAUSE_EDGES[:-1] >= 8) & (PAUSE_EDGES[1:] <= 128)

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


class Step(IntEnum):
    """What a search is to those before it in its visit."""

    FIRST = 0
    NEW = 1
    REWORDED = 2
    SAME = 3
    EARLIER = 4


@dataclass(frozen=True)
class Sessions:
    lengths: Floats
    """The survival curve of searches in a visit."""
    visits: Floats
    """The survival curve of a user's visits."""
    transitions: Floats
    """A Markov chain: how often the step of each row is followed by that of each column."""
    pauses: Floats
    """For each step, a histogram of the pause before it."""

    @classmethod
    def of_single_searches(cls, count: float) -> Self:
        return cls(np.array([count]), np.array([count]), np.ones((len(Step), len(Step))), assumed_pauses())


@dataclass(frozen=True)
class Timeline:
    hours: Integers
    """Runs of 24 hours, as hours from the start of 1970, in order."""
    visits: Floats
    """How many visits start in each hour."""

    @classmethod
    def steady(cls, searches_per_visit: float) -> Self:
        return cls(_ASSUMED_FIRST_HOUR + np.arange(24), np.full(24, 3600 * ASSUMED_RATE / searches_per_visit))


@dataclass(frozen=True)
class Popularity:
    head: Floats
    """The picks of each query of the head, most first."""
    tail_picks: Floats
    """One number: the picks of the whole tail."""
    tail: Floats
    """The survival curve of a tail query's picks."""
    periods: Floats
    """The share of all picks that each period of the log has."""
    trending: Integers
    """The queries of the head whose share changes from period to period."""
    trends: Floats
    """For each of those, the share of its picks that each period has."""

    @classmethod
    def without_trends(cls, head: Floats, tail_picks: float, tail: Floats) -> Self:
        return cls(head, np.array([tail_picks]), tail, np.ones(1), np.zeros(0, np.int64), np.zeros((0, 1)))


@dataclass(frozen=True)
class TrafficModel:
    summary: TrafficSummary
    texts: list[str]
    """The head's queries. An empty one may not be released, so a generated query stands in for it."""
    popularity: Popularity
    sessions: Sessions
    timeline: Timeline

    @classmethod
    def zipf(cls, queries: int, skew: float, reason: str) -> Self:
        law = f"{reason}, so {queries:,} generated queries repeat by Zipf's law, with a skew of {skew:g}."
        rest = f"Each request has a user of its own, and there are {ASSUMED_RATE} a second."
        popularity = Popularity.without_trends(np.arange(1.0, queries + 1) ** -skew, 0, np.zeros(1))
        summary = TrafficSummary(assumptions=[law, rest])
        return cls(summary, [""] * queries, popularity, Sessions.of_single_searches(1), Timeline.steady(1))

    def save(self, folder: Path) -> None:
        arrays = {"texts": np.frombuffer("".join(f"{text}\n" for text in self.texts).encode(), np.uint8)}
        for part in _PARTS:
            arrays |= {f"{part}.{name}": np.ascontiguousarray(each) for name, each in vars(getattr(self, part)).items()}
        about = json_format.MessageToJson(self.summary, preserving_proto_field_name=True, indent=None)
        arrays["summary"] = np.frombuffer(about.encode(), np.uint8)
        save_file(arrays, folder / FILE, {"format_version": str(FORMAT_VERSION)})  # Two keys would have no fixed order.

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            with safe_open(folder / FILE, "numpy") as file:
                check_version("the traffic model", int(file.metadata()["format_version"]), FORMAT_VERSION)
                about = file.get_tensor("summary").tobytes()
                summary = json_format.Parse(about, TrafficSummary(), ignore_unknown_fields=True)
                texts = file.get_tensor("texts").tobytes().decode().split("\n")[:-1]
                parts = {
                    name: kind(*(file.get_tensor(f"{name}.{field.name}") for field in fields(kind)))
                    for name, kind in _PARTS.items()
                }
        except (SafetensorError, json_format.ParseError, KeyError, TypeError, ValueError):
            raise InvalidInput(f"the model's {FILE} is damaged; copy it again", "BAD_MODEL") from None
        return cls(summary, texts, **parts)


_PARTS: dict[str, type] = {"popularity": Popularity, "sessions": Sessions, "timeline": Timeline}


def assumed_pauses() -> Floats:
    """Pauses of 8 seconds to two minutes, for a log that has no time of day."""
    return np.tile(_ASSUMED_PAUSES.astype(float), (len(Step), 1))
