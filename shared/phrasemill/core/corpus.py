"""Corpus records. A corpus is an artifact with one Parquet file.

Kind `queries` has a string column `text`; kind `groups` has a column `texts`, a list of equivalent strings.
Either may have more columns: cleaned queries have `count` and, if the log had user ids, the number of `users`.
The manifest counts its `rows`.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

FILE = "rows.parquet"
QUERIES = "queries"
GROUPS = "groups"
_BATCH_ROWS = 16_384


def schema(kind: str, totals: Iterable[str] = ()) -> pa.Schema:
    text = {"text": pa.string()} if kind == QUERIES else {"texts": pa.list_(pa.string())}
    return pa.schema(text | dict.fromkeys(totals, pa.int64()))


def writer(path: Path, columns: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(path, columns, compression="zstd", use_dictionary=False, write_statistics=False)


def read_groups(path: Path) -> Iterator[list[list[str]]]:
    """The rows of a corpus file, in batches. A query is a group of one."""
    with pq.ParquetFile(path) as file:
        column = "texts" if "texts" in file.schema_arrow.names else "text"
        for batch in file.iter_batches(_BATCH_ROWS, columns=[column]):
            rows = batch.column(0).to_pylist()
            yield rows if column == "texts" else [[text] for text in rows]


def write_groups(path: Path, groups: Iterable[Sequence[str]]) -> int:
    """Write a `groups` file without holding it in memory, and return its number of rows."""
    rows, groups = 0, iter(groups)
    with writer(path, schema(GROUPS)) as file:
        while batch := list(itertools.islice(groups, _BATCH_ROWS)):
            file.write_table(pa.table({"texts": batch}, file.schema))
            rows += len(batch)
    return rows
