"""Encodes a frame as CSV, JSON Lines or plain lines."""

import io

import polars as pl

from phrasemill.core.readers.writing import with_guard


def as_csv(rows: pl.DataFrame) -> bytes:
    """With no header. A spreadsheet takes no `query` for a formula."""
    rows = rows.with_columns(with_guard(pl.col("query")))
    rows.write_csv(buffer := io.BytesIO(), include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.3f")
    return buffer.getvalue()


def as_json_lines(rows: pl.DataFrame) -> bytes:
    rows.write_ndjson(buffer := io.BytesIO())
    return buffer.getvalue()


def as_lines(rows: pl.DataFrame) -> bytes:
    """Cells between tabs, with no quotes. A tab or a line break in a `query` becomes a space."""
    rows = rows.with_columns(pl.col("query").str.replace_many(["\t", "\r", "\n"], [" "] * 3))
    rows.write_csv(buffer := io.BytesIO(), include_header=False, separator="\t", quote_style="never")
    return buffer.getvalue()
