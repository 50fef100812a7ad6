"""Text files and workbooks as rows of cells: frames of `line` and `cells`, a list of strings."""

import csv
import io
from collections.abc import Iterator

import polars as pl

from phrasemill.core.readers import layouts
from phrasemill.core.readers.layouts import NO_DELIMITER, Layout
from phrasemill.core.readers.source import HEAD_LINES, SourceFile

_MAX_QUOTED_CHARS = 2**17  # The limit of the csv module.


def lines_of(first: int, block: str) -> pl.LazyFrame:
    """A frame of `line` and `text`."""
    lines = pl.LazyFrame({"text": [block]}).select(pl.col("text").str.split("\n").explode())
    return lines.with_row_index("line", first)


def text_cells(source: SourceFile, layout: Layout) -> Iterator[pl.LazyFrame]:
    unfinished = ""
    for first, block in source.blocks():
        if (skip := layout.skip - first + 1) > 0:
            *skipped, block = block.split("\n", skip)
            if len(skipped) < skip:
                continue
            first += skip
        if unfinished:
            first, block, unfinished = first - unfinished.count("\n") - 1, f"{unfinished}\n{block}", ""
        if layout.quoted and '"' in block:
            cells, unfinished = _unquoted(source, layout.delimiter, first, block)
            last = first + block.count("\n") - unfinished.count("\n")
            yield cells
        else:
            yield lines_of(first, block).select("line", cells=pl.col("text").str.split(layout.delimiter))
    if unfinished:
        raise _quote_error(source, last)


def _unquoted(source: SourceFile, delimiter: str, first: int, block: str) -> tuple[pl.LazyFrame, str]:
    """The rows of a block of CSV, and its last lines if they end inside a quoted cell."""
    lines = io.StringIO(block.replace(NO_DELIMITER, " ") + "\n", newline="\n")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    rows, ends, unfinished = [], [0], ""
    try:
        for row in reader:
            rows.append(NO_DELIMITER.join(row))
            ends.append(reader.line_num)
    except csv.Error as error:
        unfinished = block.split("\n", ends[-1])[-1]
        if "end of data" not in str(error) or len(unfinished) > _MAX_QUOTED_CHARS:
            raise _quote_error(source, first + ends[-1]) from None
    frame = pl.LazyFrame({"line": ends[:-1], "cells": rows}, {"line": pl.UInt32, "cells": pl.String})
    return frame.select(pl.col("line") + first, pl.col("cells").str.split(NO_DELIMITER)), unfinished


def _quote_error(source: SourceFile, line: int) -> Exception:
    fix = "close it, or --set read.quoted=false if quotes are part of the text"
    return source.error(f"a quote opens a cell and does not close it; {fix}", "BAD_QUOTES", line)


def sheet_cells(source: SourceFile) -> tuple[Layout, pl.LazyFrame]:
    """The sheet that the options name, or the only one that has rows, or the only one with a known header."""
    import fastexcel

    try:
        book = fastexcel.read_excel(source.whole())
        names = [name for name in book.sheet_names if source.options.sheet in ("", name)]
        sheets = {name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names}
        cells = pl.concat_list(pl.all().fill_null("")).alias("cells")
        tables = {name: sheet.to_polars().select(cells) for name, sheet in sheets.items() if sheet.width}
    except fastexcel.FastExcelError:
        raise source.error("not a workbook, or a locked one; save it again as .xlsx or .csv", "BAD_FILE") from None
    heads = {name: table["cells"].head(HEAD_LINES).to_list() for name, table in tables.items()}
    if len(heads) > 1:
        heads = {name: head for name, head in heads.items() if layouts.find_header(source, head)}
    if len(heads) != 1:
        problem = f"choose a sheet that has rows with --set read.sheet=NAME; it has {book.sheet_names[:10]}"
        raise source.error(problem, "AMBIGUOUS_FILE")
    ((name, head),) = heads.items()
    layout = layouts.of_rows(source, head)
    return layout, tables[name].lazy().with_row_index("line", 1).slice(layout.skip)
