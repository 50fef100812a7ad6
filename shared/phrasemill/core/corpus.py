"""Reads and writes corpora. A corpus is an artifact with one Parquet file.

Kind `queries` has a string column `text`; kind `groups` has a column `texts`, a list of equivalent strings.
Either may have more columns: cleaned queries have `count` and, if the log had user ids, the number of `users` and
`user`, the least hash of their ids (null if no row had one). A corpus that was cleaned with `per_user` also has `unit`:
the hash of the user's id or, with no ids, of the query or its opening. Hashes are 63 bits of XXH3, and never leave the
store. The file's metadata says what the users and the units are, under `USER_KIND` and `UNIT`.
Kind `searches` has a row for each search: its `text` and, where they are known, its `user`, `time` (milliseconds, with
no zone), `count`, `users`, `results` and `unit`. Under `TIME_GRAIN`, its metadata says whether times are dates alone.
Kind `rejects` has each rejected row's `file`, `line`, `reason` and `text`. The manifest counts the `rows`.
"""

import array
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # Arrow takes a tenth of a second to load, and many callers need it late or never.
    import pyarrow as pa

    from phrasemill.v1.privacy_pb2 import PrivacyOptions

FILE = "rows.parquet"
QUERIES = "queries"
GROUPS = "groups"
SEARCHES = "searches"
REJECTS = "rejects"
USER_KIND, UNIT = "phrasemill.user_kind", "phrasemill.unit"
PERSON, DEVICE = "person", "device"
TIME_GRAIN, LEAST_USERS = "phrasemill.time_grain", "phrasemill.least_users"
SECOND, DAY = "second", "day"
_BATCH_ROWS = 16_384


def read_groups(path: Path) -> Iterator[list[list[str]]]:
    """The rows of a corpus file, in batches. A query is a group of one."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        column = "texts" if "texts" in file.schema_arrow.names else "text"
        for batch in file.iter_batches(_BATCH_ROWS, columns=[column]):
            rows = batch.column(0).to_pylist()
            yield rows if column == "texts" else [[text] for text in rows]


def count_rows(path: Path) -> int:
    import pyarrow.parquet as pq

    return int(pq.read_metadata(path).num_rows)


def has_column(path: Path, name: str) -> bool:
    import pyarrow.parquet as pq

    return name in pq.read_schema(path).names


def user_kind(path: Path) -> str:
    """`PERSON` or `DEVICE`, or nothing if the corpus counts no users. Users of an unstated kind may be devices."""
    return _about(path, USER_KIND) or (DEVICE if has_column(path, "users") else "")


def unit(path: Path) -> str:
    """The privacy unit that the corpus was cleaned for: `user`, `device`, `query`, `opening`, or empty if none."""
    import pyarrow.parquet as pq

    return _about(path, UNIT) or ("user" if {"user", "unit"} <= set(pq.read_schema(path).names) else "")


def time_grain(path: Path) -> str:
    """`SECOND` if the searches have a time of day, `DAY` if they have dates alone, or nothing if they have no times."""
    return _about(path, TIME_GRAIN) or (SECOND if has_column(path, "time") else "")


def least_users(path: Path) -> int:
    """The `min_users` or `min_count` that a `searches` corpus was cleaned with. It still has the rarer rows."""
    return int(_about(path, LEAST_USERS) or 0)


def min_users(path: Path, options: "PrivacyOptions") -> int:
    """How many of the corpus's users make a text common. It is more for devices, as one person may have many."""
    return max(options.min_users, options.min_devices) if user_kind(path) == DEVICE else options.min_users


def _about(path: Path, key: str) -> str:
    import pyarrow.parquet as pq

    return str((pq.read_metadata(path).metadata or {}).get(key.encode(), b"").decode())


def read_rare(path: Path, min_users: int) -> Iterator[str]:
    """The queries that fewer than `min_users` users typed. Without user ids, that is all of them."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_BATCH_ROWS, columns=["text", "users"]):
            columns = batch.to_pydict()
            users = columns.get("users", itertools.repeat(0))
            yield from (text for text, count in zip(columns["text"], users, strict=False) if count < min_users)


def write_groups(path: Path, groups: Iterable[Sequence[str]]) -> int:
    """Write a `groups` file without holding it in memory, and return its number of rows."""
    return _write(path, "texts", iter(groups))


def write_queries(path: Path, texts: Iterable[str]) -> int:
    """Write a `queries` file without holding it in memory, and return its number of rows."""
    return _write(path, "text", iter(texts))


def _column(values: list[Any], kind: "pa.DataType") -> "pa.Array":
    """An Arrow array of strings, or of lists of them. It avoids `pa.array`, which spends long importing pandas."""
    import pyarrow as pa

    nested = pa.types.is_large_list(kind)
    parts = values if nested else [text.encode() for text in values]
    offsets = pa.py_buffer(array.array("q", itertools.accumulate(map(len, parts), initial=0)))
    if nested:
        texts = _column(list(itertools.chain.from_iterable(parts)), kind.value_type)
        return pa.Array.from_buffers(kind, len(parts), [None, offsets], children=[texts])
    return pa.Array.from_buffers(kind, len(parts), [None, offsets, pa.py_buffer(b"".join(parts))])


def _write(path: Path, name: str, values: Iterator[object]) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows, columns = 0, pa.schema({name: pa.large_list(pa.large_string()) if name == "texts" else pa.large_string()})
    lean = {"use_dictionary": False, "write_statistics": False, "store_schema": False}
    with pq.ParquetWriter(path, columns, compression="snappy", **lean) as file:
        while batch := list(itertools.islice(values, _BATCH_ROWS)):
            file.write_table(pa.Table.from_arrays([_column(batch, columns.types[0])], schema=columns))
            rows += len(batch)
    return rows
