"""Any supported file as frames of one shape.

A frame has `line`; `text`, or `texts` for groups; and `flaw`, which is one of `FLAWS` for a row that is
no data. Where the file has them, it also has `user`, `users`, `count`, `time`, `label` and `score`, as strings.
The `user` of a stored corpus is a hash, and stays a number.
"""

from collections.abc import Iterator

import polars as pl

from phrasemill.core.readers import counts, known, layouts, reading, records, tables
from phrasemill.core.readers.layouts import Layout
from phrasemill.core.readers.source import SourceFile
from phrasemill.core.readers.writing import without_guard

FLAWS = ("header", "total", "placeholder", "malformed")
FLAW = pl.Enum(FLAWS)
_RECORDS = {"parquet": records.parquet_records, "jsonl": records.jsonl_records, "json": records.json_records}


def read_frames(source: SourceFile) -> Iterator[pl.DataFrame]:
    """The file in parts of a few megabytes."""
    return (frame.collect(engine="in-memory") for frame in _scan(source))


def _scan(source: SourceFile) -> Iterator[pl.LazyFrame]:
    if source.format in _RECORDS:
        yield from (_from_records(source, frame) for frame in _RECORDS[source.format](source))
    elif source.format == "xlsx":
        layout, cells = tables.sheet_cells(source)
        _record(source, layout)
        yield _from_cells(source, layout, cells)
    elif (layout := _record(source, layouts.recognise(source))).is_plain or layout.prefix:
        yield from (_from_lines(source, layout, tables.lines_of(*block)) for block in source.blocks())
    else:
        yield from (_from_cells(source, layout, frame) for frame in tables.text_cells(source, layout))


def _record(source: SourceFile, layout: Layout) -> Layout:
    name = "workbook" if source.format == "xlsx" else "lines" if layout.is_plain else "table"
    name = layout.export.name or ("TREC topics" if layout.prefix else name)
    reading.record(source, name, layout.columns, layout.header, layout.sample)
    return layout


def _from_lines(source: SourceFile, layout: Layout, frame: pl.LazyFrame) -> pl.LazyFrame:
    text, flaw = pl.col("text"), pl.lit(None, FLAW)
    if layout.prefix == layouts.TITLE:
        frame = frame.filter(text.str.contains(layout.prefix))
        text = text.str.replace_all(f"{layout.prefix}|</title>", "")
        text = text.str.replace_many(["&amp;", "&lt;", "&gt;"], ["&", "<", ">"])
    elif layout.prefix:
        flaw = pl.when(~text.str.contains(rf"{layout.prefix}|^\s*$")).then(pl.lit("malformed", FLAW))
        text = text.str.replace(layout.prefix, "")
    if source.format == "tsv":
        text = without_guard(text)
    return frame.select("line", _shaped(source, [text]), flaw=flaw)


def _from_cells(source: SourceFile, layout: Layout, frame: pl.LazyFrame) -> pl.LazyFrame:
    def cell(position: int) -> pl.Expr:
        return pl.col(str(position))

    texts = _shaped(source, [cell(i) for i in layout.columns.texts or [0]])
    if source.want == "groups" and layout.columns.texts is None:
        texts = pl.col("cells").alias("texts")
    if source.format in ("csv", "tsv"):
        texts = texts.list.eval(without_guard(pl.element())) if source.want == "groups" else without_guard(texts)
    flaw = pl.lit(None, FLAW)
    if layout.columns.width:
        flaw = pl.when(cell(layout.columns.width).str.strip_chars() != "").then(pl.lit("malformed", FLAW))
    if "is_stray" in frame.collect_schema():
        flaw = pl.when("is_stray").then(pl.lit("malformed", FLAW)).otherwise(flaw)
    width = len(layout.header)
    if width > 1:  # Files that were joined end to end repeat their header, perhaps after a byte-order mark.
        repeated = [cell(i).str.ends_with(layout.header[i]) if i == 0 else cell(i) == layout.header[i] for i in (0, 1)]
        flaw = pl.when(*repeated).then(pl.lit("header", FLAW)).otherwise(flaw)
    rows = frame.select("line", texts, flaw=flaw, **{role: cell(i) for role, i in layout.columns.extras.items()})
    is_report = width > 1 and "user" not in layout.columns.extras and len(layout.columns.texts or ()) == 1
    if not is_report or source.want == "groups":
        return rows
    is_placeholder = pl.col("text").str.contains(known.PLACEHOLDER)
    rows = rows.with_columns(flaw=pl.when(is_placeholder).then(pl.lit("placeholder", FLAW)).otherwise("flaw"))
    return rows if source.per_user else rows.map_batches(counts.with_totals_marked)  # Totals depend on the other rows.


def _from_records(source: SourceFile, frame: pl.DataFrame) -> pl.LazyFrame:
    def text(name: str) -> pl.Expr:
        if frame.schema[name] == pl.String:
            return pl.col(name)
        return pl.col(name).fill_null([]) if source.want == "groups" else pl.col(name).list.first()

    names = [name for name in frame.columns if name.startswith("text")]
    extras = [name for name in frame.columns if name not in ("line", *names)]
    return frame.lazy().select(
        "line", _shaped(source, list(map(text, names))), pl.lit(None, FLAW).alias("flaw"), *extras
    )


def _shaped(source: SourceFile, texts: list[pl.Expr]) -> pl.Expr:
    return pl.concat_list(texts).alias("texts") if source.want == "groups" else texts[0].alias("text")
