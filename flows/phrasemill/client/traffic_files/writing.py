"""Turns a stream of searches into each format's bytes, in one pass."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import IO

import polars as pl

from phrasemill.client.traffic_files import load_tools, query_set
from phrasemill.client.traffic_files.tables import as_csv, as_json_lines, as_lines
from phrasemill.client.traffic_files.templates import RequestTemplate
from phrasemill.v1.traffic_files_pb2 import TrafficFiles

Encoder = Callable[[pl.DataFrame], bytes]
_SLICE_ROWS = 2**16
_HEADERS = {"csv": b"time,user,query\n", "rally": b"query,probability\n", "query-set": b"query,band,requests,weight\n"}
_UTC_TIME = pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")


def write(frames: Iterable[pl.DataFrame], streams: Mapping[str, IO[bytes]], options: TrafficFiles) -> None:
    """Write each format to its stream. The options must have been checked."""
    of_searches, of_totals = (
        [(streams[name], encode) for name, encode in encoders.items() if name in streams]
        for encoders in (_encoders_of_searches(options), _encoders_of_totals(options))
    )
    for name, stream in streams.items():
        stream.write(load_tools.k6_script(RequestTemplate(options)) if name == "k6-script" else _HEADERS.get(name, b""))
    totals: Counter[str] = Counter()
    for searches in _numbered(frames) if of_searches or of_totals else ():
        for stream, encode in of_searches:
            stream.write(encode(searches))
        if of_totals:
            totals.update(searches["query"].to_list())
    if totals:
        ranked = pl.DataFrame({"query": list(totals), "requests": list(totals.values())})
        ranked = ranked.sort(-pl.col("requests"), "query")
        for stream, encode in of_totals:
            stream.write(encode(ranked))


def _numbered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Each search's `time`, `user` and `query`, its `number` from 1, and `at`, the milliseconds since the first."""
    written, first_time = 0, None
    for frame in frames:
        for rows in frame.iter_slices(_SLICE_ROWS):
            first_time = first_time or rows["time"][0]
            yield rows.select(
                "time",
                "user",
                query=pl.col("text").cast(pl.String),
                number=pl.int_range(written + 1, written + 1 + len(rows)),
                at=(pl.col("time") - first_time).dt.total_milliseconds(),
            )
            written += len(rows)


def _encoders_of_searches(options: TrafficFiles) -> dict[str, Encoder]:
    """The formats that have a line for each search."""
    encoders: dict[str, Encoder] = {
        "text": lambda searches: as_lines(searches.select("query")),
        "csv": lambda searches: as_csv(searches.select("time", "user", "query")),
        "jsonl": lambda searches: as_json_lines(searches.select(_UTC_TIME, "user", "query")),
        "ubi": _ubi_records,
    }
    if options.url:
        template = RequestTemplate(options)
        encoders["k6"] = partial(load_tools.k6_data, template=template)
        encoders["vegeta"] = partial(load_tools.vegeta_targets, template=template)
    return encoders


def _encoders_of_totals(options: TrafficFiles) -> dict[str, Encoder]:
    """The formats that are made of each distinct `query` and its `requests`, the most frequent first."""
    requests = pl.col("requests")
    return {
        "rally": lambda ranked: as_csv(ranked.select("query", probability=requests / requests.sum())),
        "autocomplete": as_lines,
        "query-set": lambda ranked: as_csv(query_set.draw(ranked, options.query_set_size)),
    }


def _ubi_records(searches: pl.DataFrame) -> bytes:
    """Queries in the schema of User Behavior Insights. Their `application` tells them from real ones in an index."""
    records = searches.select(
        application=pl.lit("phrasemill"),
        query_id=pl.format("{}-{}", pl.col("time").dt.epoch("ms"), "number"),
        client_id=pl.col("user").cast(pl.String),
        user_query="query",
        timestamp=_UTC_TIME,
    )
    return as_json_lines(records)
