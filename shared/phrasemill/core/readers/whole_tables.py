"""Reads a table with all its columns and with every cell as it is, for a command that writes the rows out again."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phrasemill.core.options import Options, build, resolve
from phrasemill.core.readers import columns, fields, layouts, read_texts, tables
from phrasemill.core.readers.formats import unguarded
from phrasemill.core.readers.layouts import NO_DELIMITER, Layout
from phrasemill.core.readers.source import HEAD_LINES, SourceFile
from phrasemill.v1.cleaning_pb2 import ReadOptions

if TYPE_CHECKING:
    import pyarrow as pa

MAX_ROWS = 1_000_000
ABSENT: Any = object()
"""The cell of a JSON record that lacks the key, which is not the same as null."""


@dataclass(frozen=True)
class Dialect:
    """How a delimited file was written."""

    delimiter: str
    quoted: bool
    has_byte_order_mark: bool


@dataclass
class Table:
    names: list[str]
    rows: list[list[Any]]
    """Each has a cell for each name: a string, or any value of a JSON or Parquet file."""
    text: int
    """The column that holds the text."""
    within: fields.Path = field(default=())
    """The keys that lead to the text, if that column's cells are records."""
    dialect: Dialect | None = None
    schema: "pa.Schema | None" = None

    def text_of(self, row: list[Any]) -> str:
        """The row's text on one line. It is empty if the cell holds none."""
        cell = fields.value_at(row[self.text], self.within)
        return " ".join((unguarded(cell) if self.dialect else cell).split()) if isinstance(cell, str) else ""


def read_table(path: Path, options: Options[ReadOptions] = None) -> Table:
    """Blank rows and the titles above the header are left out. A list of texts is a table of one column, `text`."""
    source = SourceFile(path, "texts", resolve(build(ReadOptions, options), "read."))
    if len(source.options.columns) > 1:
        raise source.error("the text comes from one column; name only that", "INVALID_OPTION")
    for count, _ in enumerate(read_texts(path, options), 1):  # This also refuses a file that is malformed.
        if count > MAX_ROWS:
            raise source.error(f"over {MAX_ROWS:,} rows; split it", "TOO_LARGE")
    match layouts.kind(source):
        case "table":
            return _delimited(source)
        case "xlsx":
            layout, cells = tables.sheet_cells(source)
            return _of_cells(source, layout, cells.select("cells").collect()["cells"].to_list())
        case "jsonl" | "json":
            return _of_records(source, _json_records(source))
        case "parquet":
            import pyarrow.parquet as pq

            typed = pq.read_table(io.BytesIO(source.whole()))
            table = _of_records(source, typed.to_pylist())
            table.schema = typed.schema.remove_metadata()
            return table
    return _listed(source)


def _listed(source: SourceFile) -> Table:
    return Table(["text"], [[text] for text in read_texts(source.path, source.options)], 0)


def _delimited(source: SourceFile) -> Table:
    layout = layouts.recognise(source)
    if layout.is_plain or layout.prefix:
        return _listed(source)
    body = b"".join(block for _, block in tables.row_blocks(source, layout))
    quoted, delimiter = layout.quoted, layout.delimiter
    if quoted is None:
        quoted = b'"' in body and layouts.shows_quoting(source, layout.skip + 1, body, delimiter)
    lines = io.StringIO(text := body.decode(), newline="\n")
    rows: Iterable[list[str]] = (line.removesuffix("\n").split(delimiter) for line in lines)
    if quoted:
        # A space after the delimiter belongs to the cell, unless the file also puts one before its quoted cells.
        quoted_cells = re.finditer(f'(?<![^{re.escape(delimiter)}\n])( *)"(?:[^"]|"")*+"', text)
        is_spaced = any(cell[1] for cell in quoted_cells)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_spaced)
    try:
        table = _of_cells(source, layout, rows)
    except csv.Error:
        problem = f"a cell has over {csv.field_size_limit():,} characters"
        raise source.error(f"{problem}; save the table as JSON Lines or Parquet", "TOO_LARGE") from None
    has_mark = source.whole().startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    table.dialect = Dialect("," if delimiter == NO_DELIMITER else delimiter, quoted, has_mark)
    return table


def _of_cells(source: SourceFile, layout: Layout, cells: Iterable[list[str]]) -> Table:
    header = list(layout.header)
    rows = [row for row in cells if any(map(str.strip, row)) and not (len(header) > 1 and row[: len(header)] == header)]
    width = max([len(header), *(max(at for at, cell in enumerate(row, 1) if cell.strip()) for row in rows)])
    if layout.columns.texts is None and width > 1:
        raise columns.choose(source, f"it has {width} columns and no header with a known name", [])
    text = layout.columns.texts[0] if layout.columns.texts else 0
    names = header + ["text" if at == text else f"column{at + 1}" for at in range(len(header), width)]
    return Table(names, [(row + [""] * width)[:width] for row in rows], text)


def _json_records(source: SourceFile) -> Iterator[Any]:
    text = source.whole_text()
    try:
        document = json.loads(text)
    except ValueError:
        document = [json.loads(line) for line in io.StringIO(text, newline=None) if line.strip()]
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list)]
        is_wrapper = source.format == "json" and len(lists) == 1 and all(isinstance(each, dict) for each in lists[0])
        document = lists[0] if is_wrapper else [document]
    for record in document if isinstance(document, list) else [document]:
        if not isinstance(record, dict | str | None):
            raise source.error("its rows are neither records nor texts; save it as JSON Lines of objects", "BAD_FILE")
        if record is not None:
            yield {"text": record} if isinstance(record, str) else record


def _of_records(source: SourceFile, given: Iterable[dict[str, Any]]) -> Table:
    records = list(given)
    names = list(dict.fromkeys(name for record in records for name in record))
    paths = list(dict.fromkeys(at for record in records for at, _ in fields.leaves(record, source.options.columns)))
    sample = [[str(fields.value_at(record, at) or "") for at in paths] for record in records[:HEAD_LINES]]
    name, *within = paths[(columns.by_name(source, list(map(fields.dotted, paths)), sample).texts or [0])[0]]
    rows = [[record.get(each, ABSENT) for each in names] for record in records]
    return Table(names, rows, names.index(str(name)), tuple(within))
