"""Writes a table that `whole_tables` read, with a row for each rewrite of a text and every other cell as it was."""

import copy
import csv
import gzip
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from phrasemill.core.errors import InvalidInput
from phrasemill.core.outputs import atomic_file
from phrasemill.core.readers import fields
from phrasemill.core.readers.cells import is_number
from phrasemill.core.readers.formats import check_output, guarded
from phrasemill.core.readers.whole_tables import ABSENT, Table

Rewrites = Mapping[str, Sequence[str]]
"""By `Table.text_of`."""


def source_column(table: Table) -> str:
    """The name for the original text: `source`, unless the table has a column of that name."""
    names = itertools.chain(["source"], (f"source_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in table.names)


def check_writable(table: Table, path: Path) -> None:
    """Refuse, before long work, a format that would lose some of the table."""
    extension = check_output(path)
    if extension == ".txt" and len(table.names) > 1:
        raise InvalidInput(f"{path} has no room for the other columns; end it in .csv or .jsonl", "BAD_OUTPUT")
    if extension in (".jsonl", ".parquet") and len(set(table.names)) < len(table.names):
        raise InvalidInput(f"two columns have the same name, which {path} cannot hold; end it in .csv", "BAD_OUTPUT")
    if extension == ".parquet":
        _arrow(table, [[*row, ""] for row in table.rows])
    elif table.schema and any(re.search(r"binary(?!\w*:)", str(kind)) for kind in table.schema.types):
        raise InvalidInput(f"a column holds bytes, which {path} cannot; end it in .parquet", "BAD_OUTPUT")


def write_rewritten(table: Table, rewrites: Rewrites, path: Path) -> None:
    """Write the file whole or not at all. A `.txt` has only the rewrites."""
    extension, names = check_output(path), [*table.names, source_column(table)]
    with atomic_file(path) as draft:
        if extension == ".parquet":
            import pyarrow.parquet as pq

            pq.write_table(_arrow(table, list(_rows(table, rewrites))), draft)
            return
        has_mark = extension in (".csv", ".tsv") and table.dialect and table.dialect.has_byte_order_mark
        opener: Any = gzip.open if draft.suffix.lower() == ".gz" else open
        # A JSON string may hold half a surrogate pair, which is written as the escape that it was read from.
        how = {"encoding": "utf-8-sig" if has_mark else "utf-8", "errors": "backslashreplace", "newline": ""}
        with opener(draft, "wt", **how) as file:
            if extension == ".txt":
                file.writelines(f"{text}\n" for row in table.rows for text in rewrites.get(table.text_of(row), ()))
            elif extension == ".jsonl":
                for row in _rows(table, rewrites):
                    record = {name: cell for name, cell in zip(names, row, strict=True) if cell is not ABSENT}
                    file.write(_json(record) + "\n")
            else:
                _write_delimited(table, itertools.chain([names], _rows(table, rewrites)), extension, file)


def _rows(table: Table, rewrites: Rewrites) -> Iterator[list[Any]]:
    for row in table.rows:
        for text in rewrites.get(table.text_of(row), ()):
            cell = row[table.text]
            made = [*row, fields.value_at(cell, table.within)]
            made[table.text] = _Written(text)
            if table.within:
                made[table.text] = copy.deepcopy(cell)
                fields.value_at(made[table.text], table.within[:-1])[table.within[-1]] = text
            yield made


class _Written(str):
    """A cell that a model wrote, and not the user."""


def _write_delimited(table: Table, rows: Iterable[list[Any]], extension: str, file: TextIO) -> None:
    def shown(cell: Any) -> str:
        """No cell becomes a formula. One from a delimited file is copied, since it is no more of one than it was."""
        text = (
            "" if cell is ABSENT or cell is None else _json(cell) if isinstance(cell, dict | list | bool) else str(cell)
        )
        is_copied = table.dialect and not isinstance(cell, _Written)
        return text if is_copied or is_number(text) else guarded(text)

    dialect = table.dialect
    delimiter = "\t" if extension == ".tsv" else dialect.delimiter if dialect and dialect.delimiter != "\t" else ","
    texts = (list(map(shown, row)) for row in rows)
    was_quoted = dialect and dialect.delimiter == "\t" and dialect.quoted
    has_breaks = any(set("\t\r\n").intersection(cell) for row in table.rows for cell in row if isinstance(cell, str))
    if extension == ".csv" or was_quoted or has_breaks:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(texts)
    else:
        file.writelines("\t".join(row) + "\n" for row in texts)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _arrow(table: Table, rows: list[list[Any]]) -> Any:
    import pyarrow as pa

    names, arrays = [*table.names, source_column(table)], []
    types = [*(table.schema.types if table.schema else [None] * len(table.names)), pa.string()]
    for at, (name, kind) in enumerate(zip(names, types, strict=True)):
        try:
            arrays.append(pa.array([None if row[at] is ABSENT else row[at] for row in rows], kind))
        except (pa.ArrowException, OverflowError, UnicodeError):
            raise InvalidInput(f"Parquet cannot hold the column {name[:80]!r}; write .jsonl", "BAD_OUTPUT") from None
    return pa.table(arrays, names)
