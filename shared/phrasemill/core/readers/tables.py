"""Reads delimited text files and Excel workbooks into frames of `line` and cells.

A frame has a column for each cell that its layout uses, named by its position. Where a layout takes all the cells
of a row, however many, it has the list `cells`.
"""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from statistics import median_low

import polars as pl

from phrasemill.core.readers import column_checks, layouts
from phrasemill.core.readers.cells import mostly
from phrasemill.core.readers.layouts import NO_DELIMITER, Layout
from phrasemill.core.readers.source import HEAD_LINES, MAX_WHOLE_BYTES, SourceFile

_MAX_QUOTED_CHARS = 2**17  # The limit of the csv module.
_MAX_SHEET_CELLS = 50_000_000
_QUOTE_FIX = "--set read.quoted=false if quotes are part of the text, or read.multiline=false to reject such rows"
_TABLE_END = (
    rb'(?m)^[,;\t]*\n(?![,;\t]*\n|[^#\n][^\n]*[,;\t][ "]*\d)'  # A blank line, unless a row with numbers follows.
)
_LEAD = b"-\n"  # polars skips blank lines at the start of its input, and takes a leading `x^` for zlib.


def _with_safe_start(first: int, block: bytes) -> tuple[bytes, int]:
    """The block and its first line's number, with a dummy line in front if polars could misread its start."""
    return (block, first) if re.match(rb'[0-9A-Za-wyz"{]', block) else (_LEAD + block, first - 1)


def lines_of(first: int, block: bytes) -> pl.LazyFrame:
    """A frame of `line` and `text`."""
    block, start = _with_safe_start(first, block)
    return pl.scan_lines(block, name="text", row_index_name="line", row_index_offset=start).slice(first - start)


def text_cells(source: SourceFile, layout: Layout) -> Iterator[pl.LazyFrame]:
    """polars reads each block in which a line is a row. The csv module, slower and more forgiving, reads the rest."""
    unfinished, opened, quoting = b"", 0, layout.quoted
    is_by_line = source.per_user or (source.options.HasField("multiline") and not source.options.multiline)
    for first, block in row_blocks(source, layout):
        if unfinished:
            first, block, unfinished = opened, unfinished + block, b""
        if not block:
            continue
        if (quoted := b'"' in block) and quoting is None:
            quoting = layouts.shows_quoting(source, first, block, layout.delimiter)
        quoted = quoted and bool(quoting)
        if is_by_line:
            yield _by_position(layout, _line_cells(lines_of(first, block), layout.delimiter, bool(quoting)))
        elif (
            layout.columns.texts and layout.delimiter.isascii() and (not quoted or is_regular(block, layout.delimiter))
        ):
            yield _regular_cells(layout, first, block, quoted)
        elif quoted:
            cells, unfinished = _unquoted(source, layout, first, block)
            opened = first + block.count(b"\n") - unfinished.count(b"\n")
            yield _by_position(layout, cells)
        else:
            yield _by_position(layout, _line_cells(lines_of(first, block), layout.delimiter, quoted=False))
    if unfinished:
        raise _quote_error(source, opened)


def is_regular(block: bytes, delimiter: str) -> bool:
    """Whether polars can read a block of CSV: each line is a row whose cells are quoted whole or hold no quote."""
    mark = rf"\x{{{ord(delimiter):x}}}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
    is_row = pl.col("text").str.contains(f"^{cell}(?:{mark}{cell})*$")
    return bool(lines_of(1, block).select(is_row.all()).collect().item())


def row_blocks(source: SourceFile, layout: Layout) -> Iterator[tuple[int, bytes]]:
    """The blocks without the lines above the table or, in an export of several tables, below it."""
    has_ended = False
    for first, block in source.blocks():
        if (skip := layout.skip - first + 1) > 0:
            *skipped, block = block.split(b"\n", skip)
            first += len(skipped)
        if layout.export.comment and (end := re.search(b"^" if has_ended else _TABLE_END, block)):
            block, rest, has_ended = block[: end.start()], block[end.start() :], True
            source.reading.skipped_lines += len(list(filter(None, rest.splitlines())))
            if source.per_user and source.reading.skipped_lines:
                raise source.error("with differential privacy it must be one table; delete the others", "BAD_FILE")
        yield first, block


def _line_cells(lines: pl.LazyFrame, delimiter: str, quoted: bool) -> pl.LazyFrame:
    """The `cells` of each line by itself. If quotes enclose cells, `is_malformed` marks a line with any other quote."""
    if not quoted:
        return lines.select("line", cells=pl.col("text").str.split(delimiter))
    mark = rf"\x{{{ord(delimiter):x}}}"
    cell, text = rf'(?: *"(?:[^"]|"")*"|[^"{mark}]*){mark}', pl.col("text") + delimiter
    is_stray = ~text.str.contains(f"^(?:{cell})*$")
    bare = pl.element().str.strip_suffix(delimiter).str.replace('^ *"(.*)"$', "${1}").str.replace_all('""', '"')
    cells = pl.when(is_stray).then(pl.col("text").str.split(delimiter))
    return lines.select(
        "line", cells=cells.otherwise(text.str.extract_all(cell).list.eval(bare)), is_malformed=is_stray
    )


def _regular_cells(layout: Layout, first: int, block: bytes, quoted: bool) -> pl.LazyFrame:
    names = [str(position) for position in layout.positions]
    block, start = _with_safe_start(first, block)
    return (
        pl.scan_csv(
            block,
            has_header=False,
            separator=layout.delimiter,
            quote_char='"' if quoted else None,
            schema={str(position): pl.String for position in range(max(layout.positions) + 1)},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            row_index_name="line",
            row_index_offset=start,
        )
        .select("line", *names)
        .slice(first - start)
    )


def _by_position(layout: Layout, frame: pl.LazyFrame) -> pl.LazyFrame:
    cells = {str(i): pl.col("cells").list.get(i, null_on_oob=True) for i in layout.positions}
    return frame.with_columns(**cells)


def _unquoted(source: SourceFile, layout: Layout, first: int, block: bytes) -> tuple[pl.LazyFrame, bytes]:
    """The rows of a block of CSV, and its last lines if they end inside a quoted cell."""
    delimiter, lines = layout.delimiter, io.StringIO(block.decode().replace(NO_DELIMITER, " "), newline="\n")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    rows, ends, unfinished = [], [0], b""
    try:
        for row in reader:
            rows.append(NO_DELIMITER.join(row))
            if reader.line_num > ends[-1] + 1 and not source.options.multiline:
                _check_span(source, layout, delimiter.join(row), first + ends[-1])
            ends.append(reader.line_num)
    except csv.Error as error:
        unfinished = block.split(b"\n", ends[-1])[-1]
        if "end of data" not in str(error) or len(unfinished) > _MAX_QUOTED_CHARS:
            raise _quote_error(source, first + ends[-1]) from None
    frame = pl.LazyFrame({"line": ends[:-1], "cells": rows}, {"line": pl.UInt32, "cells": pl.String})
    return frame.select(pl.col("line") + first, pl.col("cells").str.split(NO_DELIMITER)), unfinished


def _check_span(source: SourceFile, layout: Layout, row: str, line: int) -> None:
    """Raise if a quoted cell spans lines that look like rows, as it does between two stray quotes."""
    width = layout.columns.width or median_low(map(len, layout.sample or [[]]))
    lines = [each.split(layout.delimiter) for each in row.split("\n") if each]
    min_lines = 2 if width > 2 else 4
    if len(lines) >= min_lines and mostly(lines, lambda cells: len(cells) >= width):
        problem = f"quotes enclose {len(lines):,} lines that look like rows"
        raise source.error(f"{problem}; {_QUOTE_FIX}, or =true if they are one cell", "BAD_QUOTES", line)


def _quote_error(source: SourceFile, line: int) -> Exception:
    return source.error(f"a quote opens a cell and does not close it; {_QUOTE_FIX}", "BAD_QUOTES", line)


def sheet_cells(source: SourceFile) -> tuple[Layout, pl.LazyFrame]:
    """The sheet that the options name, or the only one that has rows, or the only one with a known header."""
    import fastexcel

    try:
        book = fastexcel.read_excel(_checked_workbook(source))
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
    column_checks.check_texts(source, layout.header, layout.sample, layout.columns.texts)
    return layout, _by_position(layout, tables[name].lazy().with_row_index("line", 1).slice(layout.skip))


def _checked_workbook(source: SourceFile) -> bytes:
    """The workbook's bytes, unless a sheet is too large. It loads as a full grid, so one far cell can fill memory."""
    data = source.whole()
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        for part in archive.infolist():
            with archive.open(part) as file:
                corner = re.search(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"', file.read(4096))
            width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(corner[1]))) if corner else 0
            if part.file_size > MAX_WHOLE_BYTES or (corner and width * int(corner[2]) > _MAX_SHEET_CELLS):
                raise source.error(f"a sheet is over {_MAX_SHEET_CELLS:,} cells or 1 GiB; save it as CSV", "TOO_LARGE")
    return data
