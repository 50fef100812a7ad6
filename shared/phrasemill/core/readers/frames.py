"""Reads any supported file into polars frames that have the same columns whatever the format.

A frame has `line`; `text`, or `texts` for groups; and `flaw`, which is one of `FLAWS` for a row that is no data.
Where the file has them, it also has `user`, `users`, `count`, `time`, `date`, `results`, `label` and `score`, as
strings. The `user` of a stored corpus is a hash, and stays a number.
"""

from collections.abc import Iterator

import polars as pl

from phrasemill.core.readers import counts, known, layouts, list_cells, reading, records, request_logs, tables
from phrasemill.core.readers.layouts import Layout
from phrasemill.core.readers.parallel_files import parallel_records
from phrasemill.core.readers.source import SourceFile
from phrasemill.core.readers.trec_topics import topic_records
from phrasemill.core.readers.writing import without_guard

FLAWS = ("header", "total", "placeholder", "malformed")
FLAW = pl.Enum(FLAWS)
_RECORDS = {
    "parquet": records.parquet_records,
    "jsonl": records.jsonl_records,
    "json": records.json_records,
    "requests": request_logs.request_records,
    "topics": topic_records,
    "parallel": parallel_records,
}


def read_frames(source: SourceFile) -> Iterator[pl.DataFrame]:
    """The file in parts of a few megabytes."""
    kind = layouts.kind(source)
    for scanned in _scan(source, kind):
        frame = scanned.collect(engine="in-memory")
        if source.want == "groups":
            frame = frame if source.is_corpus else frame.with_columns(list_cells.spread(frame["texts"]))
        elif source.options.parameter and kind != "requests":
            frame = request_logs.searches(source, frame, source.options.parameter, "text")
            flaw = _flawed(pl.col("is_malformed"), "malformed", pl.col("flaw"))
            frame = frame.with_columns(flaw).drop("is_malformed")
        if len(frame):
            yield frame


def _scan(source: SourceFile, kind: str) -> Iterator[pl.LazyFrame]:
    if kind in _RECORDS:
        yield from (_from_records(source, frame) for frame in _RECORDS[kind](source))
    elif kind == "xlsx":
        layout, cells = tables.sheet_cells(source)
        reading.record_layout(source, layout)
        yield _from_cells(source, layout, cells)
    else:
        reading.record_layout(source, layout := layouts.recognise(source))
        if layout.is_plain or layout.prefix:
            yield from (_from_lines(source, layout, tables.lines_of(*block)) for block in source.blocks())
        else:
            yield from (_from_cells(source, layout, frame) for frame in tables.text_cells(source, layout))


def _from_lines(source: SourceFile, layout: Layout, frame: pl.LazyFrame) -> pl.LazyFrame:
    text, flaw = pl.col("text"), _marked(frame)
    if layout.prefix:
        flaw = _flawed(~text.str.contains(rf"{layout.prefix}|^\s*$"), "malformed", flaw)
        text = text.str.replace(layout.prefix, "")
    if source.format == "tsv":
        text = _unguarded(text)
    return frame.select("line", _shaped(source, [text]), flaw)


def _from_cells(source: SourceFile, layout: Layout, frame: pl.LazyFrame) -> pl.LazyFrame:
    def cell(position: int) -> pl.Expr:
        return pl.col(str(position))

    chosen, has_names, flaw = layout.columns, len(layout.header) > 1, _marked(frame)
    cells = [cell(i) for i in chosen.texts or [0]]
    texts = pl.col("cells").alias("texts") if source.want == "groups" and not chosen.texts else _shaped(source, cells)
    if source.format in ("csv", "tsv"):
        texts = texts.list.eval(without_guard(pl.element())) if source.want == "groups" else _unguarded(texts)
    if chosen.width:
        is_wide = cell(chosen.width).str.strip_chars() != ""
        flaw = _flawed(is_wide, "malformed", flaw)
        if layout.export.comment:  # Google Analytics names its row of totals in one more cell.
            flaw = _flawed(is_wide & (cells[0].fill_null("") == ""), "total", flaw)
    if has_names:  # Files that were joined end to end repeat their header, perhaps after a byte-order mark.
        is_header = cell(0).str.ends_with(layout.header[0]) & (cell(1) == layout.header[1])
        flaw = _flawed(is_header, "header", flaw)
    rows = frame.select("line", texts, flaw, **{role: cell(i) for role, i in chosen.extras.items()})
    if source.want == "groups" or "user" in chosen.extras or not (has_names or layout.export.name):
        return rows
    rows = rows.with_columns(_flawed(pl.col("text").str.contains(known.PLACEHOLDER), "placeholder", pl.col("flaw")))
    is_report = len(cells) == 1 and not source.per_user  # What is a total depends on the other rows.
    return rows.map_batches(counts.with_totals_marked) if is_report else rows


def _from_records(source: SourceFile, frame: pl.DataFrame) -> pl.LazyFrame:
    def text(name: str) -> pl.Expr:
        if frame.schema[name] == pl.String:
            return pl.col(name)
        return pl.col(name).fill_null([]) if source.want == "groups" else pl.col(name).list.first()

    names = [name for name in frame.columns if name.startswith("text")]
    extras = [name for name in frame.columns if name not in ("line", "is_malformed", *names)]
    return frame.lazy().select("line", _shaped(source, list(map(text, names))), _marked(frame), *extras)


def _marked(frame: pl.DataFrame | pl.LazyFrame) -> pl.Expr:
    """No `flaw`, but in the rows that the frame's reader marked with `is_malformed`."""
    sound = pl.lit(None, FLAW).alias("flaw")
    return _flawed(pl.col("is_malformed"), "malformed", sound) if "is_malformed" in frame.collect_schema() else sound


def _flawed(condition: pl.Expr, flaw: str, otherwise: pl.Expr) -> pl.Expr:
    return pl.when(condition).then(pl.lit(flaw, FLAW)).otherwise(otherwise).alias("flaw")


def _unguarded(text: pl.Expr) -> pl.Expr:
    """`without_guard` on only the texts that need it. Copying every text would take a third of a log's reading."""

    def work(texts: pl.Series) -> pl.Series:
        where = texts.str.starts_with("'").arg_true()
        return (
            texts.clone().scatter(where, pl.select(without_guard(pl.lit(texts[where])))[:, 0]) if len(where) else texts
        )

    return text.map_batches(work, pl.String, is_elementwise=True)


def _shaped(source: SourceFile, texts: list[pl.Expr]) -> pl.Expr:
    return pl.concat_list(texts).alias("texts") if source.want == "groups" else texts[0].alias("text")
