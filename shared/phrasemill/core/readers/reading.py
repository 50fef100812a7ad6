"""Recording how a file was read: which columns were taken for what, and which were ignored."""

from collections.abc import Sequence

from phrasemill.core.readers import cells, column_checks, known
from phrasemill.core.readers.cells import Rows
from phrasemill.core.readers.columns import Columns
from phrasemill.core.readers.description import LINES, MAX_SHOWN
from phrasemill.core.readers.layouts import Layout
from phrasemill.core.readers.source import SourceFile


def record_layout(source: SourceFile, layout: Layout) -> None:
    """Fill in `source.reading` for a text file or a sheet."""
    if layout.prefix:
        record(source, "TREC topics", layout.columns, ["what follows the number"])
        return
    is_list = not (layout.header or source.options.parameter) and all(len(row) == 1 for row in layout.sample)
    name = LINES if is_list else layout.export.name or ("table" if layout.header else "table with no header")
    record(source, name, layout.columns, layout.header, layout.sample)


def record(source: SourceFile, layout: str, chosen: Columns, header: Sequence[str] = (), rows: Rows = ()) -> None:
    """Fill in `source.reading`. `rows` are the first ones that are not blank."""
    reading, width = source.reading, len(header) or chosen.width or max(map(len, rows), default=0)
    texts = range(width) if chosen.texts is None else chosen.texts
    taken = {*(texts if source.want == "groups" else texts[:1]), *chosen.extras.values()}
    ignored = [i for i in range(width) if i not in taken]

    def name(position: int) -> str:
        given = "".join(filter(str.isprintable, "".join(header[position : position + 1])[:60])).strip()
        return given or f"column {position + 1}"

    reading.layout = layout
    is_named = layout != LINES and (header or chosen.texts or source.want != "groups")
    reading.text[:] = [name(i) for i in texts if i in taken] if is_named else []
    if source.options.parameter and source.want != "groups" and not "".join(reading.text).startswith("parameter "):
        reading.text[:] = [f"parameter {source.options.parameter} of {''.join(reading.text) or 'each line'}"]
    reading.ignored[:] = map(name, ignored)
    for role, position in chosen.extras.items():
        setattr(reading, role, name(position))
    if reading.user or reading.users:
        reading.user_kind = _user_kind(source)
    odd = (
        ("it" if layout == LINES else name(i), column_checks.what_else(source, rows, i)) for i in texts if i in taken
    )
    reading.notes[:] = [f"{column} seems to hold {what.name}; {what.fix}" for column, what in odd if what]
    reading.notes.extend(_unreadable_counts(rows, chosen.extras["count"]) if "count" in chosen.extras else [])
    reading.notes.extend(_unused_numbers(source, chosen, rows, {i: name(i) for i in ignored}))


def _user_kind(source: SourceFile) -> str:
    """A count of users is of devices, since analytics tools count cookies. A corpus does not say what its ids were."""
    if source.options.user_kind != "auto":
        return source.options.user_kind
    is_person = not (source.is_corpus or source.reading.users) and known.find([source.reading.user], "person")
    return "person" if is_person else "device"


def _unused_numbers(source: SourceFile, chosen: Columns, rows: Rows, ignored: dict[int, str]) -> list[str]:
    if source.want != "queries" or "count" in chosen.extras or source.options.count_column:
        return []
    usual = {i: values for i in ignored if 2 * len(values := cells.filled(rows, i)) >= len(rows)}
    names = [ignored[i] for i, values in usual.items() if cells.mostly(values, _is_whole_number)]
    problem = f"each row counts once, though there are numbers in {', '.join(names[:MAX_SHOWN])}"
    fix = "name counts with read.count_column" + ("" if "user" in chosen.extras else ", or ids with read.user_column")
    return [f"{problem}; {fix}"] if names else []


def _unreadable_counts(rows: Rows, position: int) -> list[str]:
    if all(map(_is_whole_number, values := cells.filled(rows, position))):
        return []
    import polars as pl

    from phrasemill.core.readers.counts import whole_numbers

    odd = whole_numbers(pl.Series(values)).null_count()
    return [f"a count that is no whole number is taken as 1; the first rows have {odd:,}"] if odd else []


def _is_whole_number(cell: str) -> bool:
    return cells.whole_number(cell) is not None
