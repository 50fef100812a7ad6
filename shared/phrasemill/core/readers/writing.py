"""Saving a corpus in the format that a file's extension names, so that the readers give the same rows back."""

import gzip
from pathlib import Path
from typing import IO, cast

import polars as pl

from phrasemill.core.errors import InvalidInput
from phrasemill.core.options import resolve
from phrasemill.core.outputs import atomic_file
from phrasemill.core.readers.columns import Columns
from phrasemill.core.readers.formats import FORMULA, check_output
from phrasemill.core.readers.layouts import recognise
from phrasemill.core.readers.source import HEAD_LINES, SourceFile, Want
from phrasemill.v1.cleaning_pb2 import ReadOptions

_PRIVATE = {"user", "unit"}  # Hashes of user ids, which stay in the store.


def with_guard(text: pl.Expr) -> pl.Expr:
    """An apostrophe before whatever a spreadsheet would run as a formula."""
    return text.str.replace(f"^({FORMULA})", "'${1}")


def without_guard(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^'({FORMULA})", "${1}")


def save(rows: Path, path: Path) -> None:
    """Write the Parquet file `rows` to `path`, whole or not at all. No cell of a table is a formula."""
    extension = check_output(path)
    frame = pl.scan_parquet(rows, glob=False).drop(_PRIVATE, strict=False)
    is_rejects = "reason" in frame.collect_schema()  # They hold the personal data that cleaning removed.
    with atomic_file(path, private=is_rejects) as draft:
        if extension in (".csv", ".tsv"):
            frame = _guarded(frame)
        with gzip.open(draft, "wb", 6) if draft.suffix.lower() == ".gz" else draft.open("wb") as opened:
            file = cast(IO[bytes], opened)
            if extension == ".parquet":
                frame.sink_parquet(file, compression="snappy")  # Which every reader knows.
            elif extension == ".jsonl":
                frame.sink_ndjson(file)
            elif extension == ".csv":
                _table(frame).sink_csv(file)
            else:
                file.write(_header(path, frame).encode())
                file.flush()
                _lines(frame).sink_csv(file, include_header=False, separator="\t", quote_style="never")


def _guarded(frame: pl.LazyFrame) -> pl.LazyFrame:
    if "texts" in frame.collect_schema():
        return frame.with_columns(pl.col("texts").list.eval(with_guard(pl.element())))
    return frame.with_columns(with_guard(pl.col(pl.String)))


def _table(frame: pl.LazyFrame) -> pl.LazyFrame:
    if "texts" in frame.collect_schema():
        width = _width(frame)
        frame = frame.select(pl.col("texts").list.get(i, null_on_oob=True).alias(f"text{i + 1}") for i in range(width))
    return frame


def _header(path: Path, frame: pl.LazyFrame) -> str:
    """A header line, if the first rows would be misread without one, such as for a header. Usually it is empty."""
    names = frame.collect_schema().names()
    if "reason" in names:
        return ""
    head = _lines(frame.head(HEAD_LINES)).collect().to_series().to_list()
    wants: list[Want] = ["groups" if "texts" in names else "queries", "texts"]

    def skipped(want: Want, lines: list[str]) -> int | None:
        source = SourceFile(path, want, resolve(ReadOptions()))
        source.head = lines
        try:
            layout = recognise(source)
        except InvalidInput:
            return None
        return layout.skip if layout.skip or layout.columns in (Columns(None), Columns([0])) else None

    if all(skipped(want, head) == 0 for want in wants):
        return ""
    header = "\t".join(f"text_{i + 1}" for i in range(_width(frame))) if "texts" in names else "text"
    return header + "\n" if skipped(wants[0], [header, *head]) == 1 else ""


def _width(groups: pl.LazyFrame) -> int:
    return int(groups.select(pl.col("texts").list.len().max()).collect(engine="streaming").item() or 2)


def _lines(frame: pl.LazyFrame) -> pl.LazyFrame:
    names, breaks = frame.collect_schema().names(), r"[\t\r\n]"
    if "texts" in names:
        return frame.select(pl.col("texts").list.eval(pl.element().str.replace_all(breaks, " ")).list.join("\t"))
    frame = frame if "reason" in names else frame.select("text")
    return frame.with_columns(pl.col(pl.String).str.replace_all(breaks, " "))
