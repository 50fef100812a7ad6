"""The HTTP request of each search, as k6 and vegeta read it. A query is escaped for the place where it stands."""

import json
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import polars as pl

from phrasemill.client.traffic_files.tables import as_json_lines
from phrasemill.client.traffic_files.templates import RequestTemplate

_SETTINGS = "{ /* method and headers */ }"


def k6_data(searches: pl.DataFrame, template: RequestTemplate) -> bytes:
    """`at` is the milliseconds since the first request."""
    return as_json_lines(searches.select("at", **_requests(searches, template)))


def k6_script(template: RequestTemplate) -> bytes:
    settings = json.dumps({"method": template.method, "headers": template.headers})
    return Path(__file__).with_name("k6.js").read_text("utf-8").replace(_SETTINGS, settings).encode()


def vegeta_targets(searches: pl.DataFrame, template: RequestTemplate) -> bytes:
    """vegeta's JSON format, in which a body is in base64 and a header has a list of values."""
    fields = _requests(searches, template)
    if template.body:
        fields["body"] = fields["body"].str.encode("base64")
    if template.headers:
        lists = (pl.lit([value]).alias(name) for name, value in template.headers.items())
        fields["header"] = pl.struct(lists)
    return as_json_lines(searches.select(method=pl.lit(template.method), **fields))


def _requests(searches: pl.DataFrame, template: RequestTemplate) -> dict[str, pl.Expr]:
    fields = {"url": _filled(searches, template.url, _percent_encoded)}
    if template.body:
        fields["body"] = _filled(searches, template.body, _json_escaped if template.is_json else _percent_encoded)
    return fields


def _filled(searches: pl.DataFrame, pieces: list[str], escape: Callable[[pl.Series], pl.Series]) -> pl.Expr:
    """The template with its placeholders filled in at once, so that a query which looks like one stays as it is."""
    values = {name: escape(searches[name].cast(pl.String)) for name in pieces[1::2]}
    return pl.concat_str(pl.lit(values[piece] if place % 2 else piece) for place, piece in enumerate(pieces))


def _percent_encoded(texts: pl.Series) -> pl.Series:
    distinct = texts.unique()
    return texts.replace(distinct, pl.Series([quote(text, safe="") for text in distinct], dtype=pl.String))


def _json_escaped(texts: pl.Series) -> pl.Series:
    """What stands between the quotes of a JSON string."""
    objects = texts.to_frame("q").to_struct().struct.json_encode()
    return objects.str.strip_prefix('{"q":"').str.strip_suffix('"}')
