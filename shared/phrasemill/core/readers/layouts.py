"""Recognising a table's layout from its first lines: the delimiter, the quoting, the header and the titles above it."""

import csv
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers import column_checks, columns, known
from phrasemill.core.readers.cells import Rows, is_number, mostly
from phrasemill.core.readers.columns import Columns, is_query_name
from phrasemill.core.readers.known import Export
from phrasemill.core.readers.source import SourceFile

NO_DELIMITER = "\x1f"
_TRACK = r"(?:[a-z]{2}\d\d-)?"  # As in the Web track's `wt09-1:query`.
_NUMBERED = rf"^{_TRACK}\d+:"
_DELIMITERS = "\t;,|"
_MAX_TITLE_ROWS = 30
_CLOCK = r"\d\d?:\d\d\b"
_QUOTED_CELL = r'"(?:[^"]|"")*+"'


@dataclass(frozen=True)
class Layout:
    columns: Columns
    header: Sequence[str] = ()
    skip: int = 0
    """The lines above the first row: the header, and the titles above it."""
    delimiter: str = NO_DELIMITER
    quoted: bool | None = False
    """Whether quotes enclose cells. None leaves that to `shows_quoting`, once the file has a quote."""
    prefix: str = ""
    """A pattern for what stands before the text on each line."""
    sample: Rows = ()
    """The first rows that are not blank."""
    export: Export = field(default_factory=Export)

    @property
    def positions(self) -> list[int]:
        """The cells that are read. The first two show a repeat of the header, and one past the last a wide row."""
        checked = [0, 1, self.columns.width] if self.columns.width else []
        return sorted({*(self.columns.texts or [0]), *self.columns.extras.values(), *checked})

    @property
    def is_plain(self) -> bool:
        return self.delimiter == NO_DELIMITER and self.quoted is False and not (self.skip or self.prefix)


def kind(source: SourceFile) -> str:
    """Which reader a file needs: that of its format, or `parallel`, `requests`, `topics` or `table`."""
    options = source.options
    if source.beside:
        return "parallel"
    if source.format not in ("text", "lines", "trec", "csv", "tsv"):
        return "requests" if options.pattern and source.format == "jsonl" else source.format
    is_table = source.format != "text" or options.columns or options.delimiter
    if options.pattern or (options.parameter and not is_table):
        return "requests"
    lines = [line for line in source.head if line.strip()]
    is_tagged = "".join(lines[:1]).lstrip().startswith("<") and re.search(known.TOPIC, "\n".join(lines), re.I)
    if is_tagged and source.format in ("trec", "text"):
        return "topics"
    return "table" if is_table or source.want == "groups" or not _is_request_log(lines) else "requests"


def _is_request_log(lines: list[str]) -> bool:
    """Whether most lines are requests, or some are and most others have a time, as in a server's general log."""
    others = [line for line in lines if not any(re.match(log.pattern, line[:4000]) for log in known.REQUEST_LOGS)]
    unlike_a_log = sum(not re.search(r"\d\d:\d\d:\d\d|^\s+at ", line) for line in others)
    return len(others) < len(lines) and 2 * unlike_a_log < len(lines)


def recognise(source: SourceFile) -> Layout:
    """The layout of a text file of the kind `table`, which covers plain lines."""
    if source.format == "lines":
        return _as_lines(source)
    layout = _by_header(source) if source.per_user else _by_first_rows(source)
    column_checks.check_texts(source, layout.header, layout.sample, layout.columns.texts)
    return layout


def _as_lines(source: SourceFile) -> Layout:
    return Layout(Columns([0]), sample=[[line] for line in source.head if line.strip()])


def _by_header(source: SourceFile) -> Layout:
    """The layout from the header line, the file's name and the options alone, as differential privacy needs."""
    options = source.options
    if options.multiline:
        raise InvalidInput("read.multiline lets one user's row swallow others, so unset it", "INVALID_OPTION")
    number = options.header if options.HasField("header") else 1
    line = source.head[number - 1 : number] if number else []
    headers = {each: (_split(line, each, quoted=True) or [[]])[0] for each in _DELIMITERS}
    headers = {each: row for each, row in headers.items() if len(row) > 1}
    headers = {each: row for each, row in headers.items() if options.header or columns.is_header(source, row)}
    if options.delimiter:
        delimiter = _delimiter(source)
    elif headers:
        delimiter = max(headers, key=lambda each: (columns.known_names(headers[each]), len(headers[each])))
    elif options.columns and not number:
        delimiter = "," if source.format == "csv" else "\t"
    else:
        delimiter = NO_DELIMITER
    quoted = source.format == "csv" or delimiter not in ("\t", NO_DELIMITER)
    quoted = quoted or any(cell.startswith('"') for cell in "".join(line).split(delimiter) if headers)
    quoted = options.quoted if options.HasField("quoted") else quoted
    if delimiter == NO_DELIMITER and not (options.columns or options.HasField("header")):
        return _as_list(source, quoted)
    rows = [row for each in source.head for row in _split([each], delimiter, quoted)]
    return replace(of_rows(source, rows), delimiter=delimiter, quoted=quoted)


def _as_list(source: SourceFile, quoted: bool) -> Layout:
    """One text a line, under a header if the first line is one, unless the rows suggest anything else."""
    usual = _by_first_rows(SourceFile(source.path, source.want, source.options))
    if usual.prefix and source.format == "trec":
        return replace(usual, prefix=_NUMBERED)
    if usual.prefix or usual.skip > 1 or any(len(row) > 1 for row in usual.sample):
        raise _no_header(source)
    return Layout(Columns([0]), usual.header, usual.skip, quoted=quoted, sample=usual.sample)


def _no_header(source: SourceFile) -> InvalidInput:
    problem = "with differential privacy the layout is not guessed from the rows, and the first line is no known header"
    fix = (
        "--set read.header=LINE (0 for none) with read.columns=A and read.user_column=B, "
        "or read.format=lines if each line is a query"
    )
    return source.error(f"{problem}; {fix}", "AMBIGUOUS_FILE")


def _by_first_rows(source: SourceFile) -> Layout:
    """The layout as guessed from the file's first rows."""
    options = source.options
    if source.format == "trec" or (source.format == "text" and _is_trec(source.head)):
        ranked = all(re.match(r"\d+:[1-4]:", line) for line in source.head if line.strip())
        return Layout(Columns([0]), prefix=r"^\d+:[1-4]:" if ranked else _NUMBERED)
    if source.format == "text":
        _check_numbered(source)
    delimiter = _delimiter(source)
    told = bool(options.columns) or options.HasField("header") or options.HasField("quoted")
    if delimiter == NO_DELIMITER and source.format == "text" and not told:
        return _as_lines(source)
    quoted = options.quoted if options.HasField("quoted") else _is_quoted(source, delimiter)
    return replace(of_rows(source, _split(source.head, delimiter, bool(quoted))), delimiter=delimiter, quoted=quoted)


def of_rows(source: SourceFile, rows: Rows) -> Layout:
    """The layout of rows that are already split into cells."""
    if source.options.header > len(rows):
        raise source.error(f"it has no line {source.options.header}; check read.header", "INVALID_OPTION")
    skip = source.options.header if source.options.HasField("header") else find_header(source, rows)
    if source.per_user and not (skip or source.options.HasField("header")):
        raise _no_header(source)
    export = _export(rows) if skip else Export()
    below = map(_trimmed, rows[skip:])
    filled = list(itertools.takewhile(bool, below) if export.comment else filter(None, below))
    if skip:
        header = _trimmed(rows[skip - 1])
        told = source.options.HasField("header") or source.options.columns or export.comment
        if not told and len(header) == 1 and _may_be_a_text(source, header[0], rows[: skip - 1]):
            fix = f"--set read.header={skip} if the lines above it are titles, or read.header=0"
            raise source.error(f"it could be the header or a text; {fix}", "AMBIGUOUS_FILE", skip)
        return Layout(columns.by_name(source, header, filled, export), header, skip, sample=filled, export=export)
    named = any(not name.isdecimal() for name in source.options.columns)
    widest = max(map(len, filled), default=0)
    first = next((i for i, row in enumerate(filled) if len(row) == widest), 0)  # Titles are narrower.
    starts = [] if named or source.options.HasField("header") else dict.fromkeys([0, first if first < 10 else 0])
    if unknown := [filled[at] for at in starts if _starts_with_names(filled[at:], is_first=not at)]:
        line = list(map(_trimmed, rows)).index(unknown[-1]) + 1
        fix = f"--set read.header={line} and choose the text with read.columns=A, or read.header=0 if the row is data"
        raise source.error(f"it looks like a header, but its names are unknown; {fix}", "AMBIGUOUS_FILE", line)
    return Layout(columns.by_content(source, filled), sample=filled)


def _export(rows: Rows) -> Export:
    return known.export_starting("".join(rows[0][:1]) if rows else "")


def _may_be_a_text(source: SourceFile, name: str, above: Rows) -> bool:
    """Whether the header of a single column could be one more row. A TSV is often a list with no header."""
    if not any(map(_trimmed, above)):
        return False
    return not is_query_name(name) or (source.format == "tsv" and bool(_trimmed(above[-1])))


def shows_quoting(source: SourceFile, first: int, block: bytes, delimiter: str) -> bool:
    """Whether a TSV's quotes enclose cells, and are not part of the text.

    They do if all stand as a CSV writer puts them, and some are doubled or, as Excel does, they enclose every comma.
    """
    start = block.rfind(b"\n", 0, block.index(b'"')) + 1
    text = block[start : block.find(b"\n", start + 2**18)].decode()
    edge = f"[^{re.escape(delimiter)}\n]"
    cells = list(re.finditer(f"(?<!{edge}){_QUOTED_CELL}(?!{edge})", text))
    if sum(cell[0].count('"') for cell in cells) < text.count('"'):
        return False
    if any('""' in cell[0][1:-1] for cell in cells):
        return True
    commas = [cell[0].count(",") for cell in cells]
    as_excel = all(commas) and sum(commas) == text.count(",") and block.find(b",", 0, start) < 0
    if as_excel and len(cells) > 2:
        return True
    if unsure := next((cell for cell in cells if as_excel or "\n" in cell[0]), None):
        line = first + block.count(b"\n", 0, start) + text.count("\n", 0, unsure.start())
        what = "a line break" if "\n" in unsure[0] else "a comma"
        fix = "--set read.quoted=true if they only mark a cell, or read.quoted=false if they are text"
        raise source.error(f"quotes enclose {what}; {fix}", "AMBIGUOUS_FILE", line)
    return False


def find_header(source: SourceFile, rows: Rows) -> int:
    """The number of the row that names the columns, or 0. A title may hold a name too, so the most names win."""
    if source.per_user:
        return int(bool(rows) and columns.is_header(source, _trimmed(rows[0])))
    if comment := _export(rows).comment:
        titles = [True, *(not _trimmed(row) or row[0].startswith(comment) for row in rows)]
        starts = [i for i in range(len(rows)) if titles[i] and not titles[i + 1]]
        starts += [i + 1 for i in starts if i + 1 < len(rows)]  # A row of segments may stand above the names.
        return min(starts, key=lambda i: not columns.is_header(source, _trimmed(rows[i])), default=-1) + 1
    found = [i for i, row in enumerate(rows[:_MAX_TITLE_ROWS]) if columns.is_header(source, _trimmed(row))]
    rows = [_trimmed(row) for row in rows] if found else rows
    found = [i for i in found if _stands_as_header(source, rows, i)]
    return max(found, key=lambda i: columns.known_names(rows[i]), default=-1) + 1


def _stands_as_header(source: SourceFile, rows: Rows, index: int) -> bool:
    """Whether a row with known names is placed as a header is. Below the first row, it may be just a query."""
    row, above, below = rows[index], list(filter(None, rows[:index])), list(filter(None, rows[index + 1 :]))
    if 2 * sum(len(each) > len(row) for each in below) > len(below):
        return False
    if not above or not rows[index - 1]:
        return True
    expected = source.format in ("csv", "xlsx") or bool(source.options.columns)
    if len(row) == 1:
        return (expected or source.format == "tsv") and len(above) < 10
    return expected or source.want == "queries" or all(_filled(each) < len(row) for each in above)


def _delimiter(source: SourceFile) -> str:
    if given := source.options.delimiter:
        given = "\t" if given in ("tab", r"\t") else given
        if len(given) != 1 or given in '"\r\n':
            raise InvalidInput("read.delimiter takes one character, or `tab`", "INVALID_OPTION")
        return given
    tables = {each: _split(source.head, each, quoted=True) for each in _DELIMITERS}
    headers = {each: rows[number - 1] for each, rows in tables.items() if (number := _header_number(source, rows))}
    for each, header in sorted(headers.items(), key=lambda item: (-columns.known_names(item[1]), -len(item[1]))):
        named = source.format != "text" or source.options.columns or columns.known_names(header) > 1
        if each != "\t" and source.format != "csv":  # In a list of queries, `search, count` is one more.
            below = [row for row in tables[each][_header_number(source, tables[each]) :] if _trimmed(row)]
            named = (_is_table(below) or not below) if named else _is_table(below) and any(map(is_query_name, header))
        if len(header) > 1 and (named or (each == "\t" and _is_table(tables[each]))):
            return each
    if source.format == "csv":
        if len(headers) == len(tables) and all(len(header) == 1 for header in headers.values()):
            return NO_DELIMITER
        return next((each for each, rows in tables.items() if _is_table(rows)), NO_DELIMITER)
    tabs = _split(source.head, "\t", quoted=False)
    return "\t" if source.want == "groups" or source.format == "tsv" or _is_table(tabs) else NO_DELIMITER


def has_header(source: SourceFile) -> bool:
    return any(find_header(source, _split(source.head, each, quoted=True)) for each in _DELIMITERS)


def _header_number(source: SourceFile, rows: Rows) -> int:
    return min(source.options.header, len(rows)) if source.options.HasField("header") else find_header(source, rows)


def _is_table(rows: Rows) -> bool:
    rows = [row for row in rows if _trimmed(row)]
    return 3 * sum(len(row) > 1 for row in rows) >= 2 * len(rows) > 0


def _is_quoted(source: SourceFile, delimiter: str) -> bool | None:
    """CSV is quoted, as are Quora's TSV and one that has quotes around every cell or in its header."""
    if source.format == "csv" or delimiter not in ("\t", NO_DELIMITER):
        return True
    rows = _split(source.head, delimiter, quoted=False)
    number = _header_number(source, _split(source.head, delimiter, quoted=True))
    header = [cell.lower() for cell in rows[number - 1]] if number else []
    cells = [cell for row in rows for cell in row if cell]
    everywhere = len(cells) > 3 and all(re.fullmatch(_QUOTED_CELL, cell) for cell in cells)
    return everywhere or any(cell.startswith('"') for cell in header) or {"qid1", "qid2"} <= set(header) or None


def _is_trec(head: list[str]) -> bool:
    """Whether the lines are numbered in sequence, as in `20001:query`."""
    matches = [re.match(rf"{_TRACK}(\d{{1,9}}):", line) for line in head if line.strip()]
    if len(matches) < 2 or not all(matches) or all(re.match(_CLOCK, line) for line in head if line.strip()):
        return False
    steps = [b - a for a, b in itertools.pairwise(int(match[1]) for match in matches if match)]
    return min(steps) > 0 and 2 * steps.count(1) >= len(steps)


def _check_numbered(source: SourceFile) -> None:
    lines = list(filter(None, map(str.strip, source.head)))
    if len(lines) >= 10 and mostly(lines, re.compile(rf"(?!{_CLOCK})\d+:").match):
        problem = "its lines look like TREC topics, but are not in sequence"
        raise source.error(f"{problem}; --set read.format=trec, or =lines to take them whole", "AMBIGUOUS_FILE")


def _starts_with_names(rows: Rows, is_first: bool) -> bool:
    """Whether the first row is unlike the rest: words above numbers, or single words above sentences."""
    if len(rows) < 2 or len(rows[0]) < 2 or any(map(is_number, rows[0])):
        return False
    if all(any(map(is_number, row)) for row in rows[1:]):
        return True
    single_words = is_first and all(re.fullmatch(r"[\w-]*", cell.strip(), re.ASCII) for cell in rows[0])
    return (
        single_words and len(rows) > 2 and mostly(rows[1:], lambda row: all(cell.count(" ") > 1 for cell in row[-2:]))
    )


def _split(lines: list[str], delimiter: str, quoted: bool) -> list[list[str]]:
    """One row for each line. The lines that continue a quoted cell give empty rows."""
    if not quoted:
        return [line.split(delimiter) for line in lines]
    rows: list[list[str]] = []
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    try:
        for row in reader:
            rows += [row] + [[]] * (reader.line_num - len(rows) - 1)
    except csv.Error:
        rows += _split(lines[len(rows) :], delimiter, quoted=False)
    return rows


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = list(row)
    while cells and not cells[-1].strip():
        cells.pop()
    return cells
