"""Corpus records. A corpus is an artifact with one Parquet file.

Kind `queries` has a string column `text`; kind `groups` has a column `texts`, a list of equivalent strings.
Either may have more columns. The manifest counts its `rows`.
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


def read_groups(path: Path) -> Iterator[list[list[str]]]:
    """The rows of a corpus file, in batches. A query is a group of one."""
    with pq.ParquetFile(path) as file:
        column = "texts" if "texts" in file.schema_arrow.names else "text"
        for batch in file.iter_batches(_BATCH_ROWS, columns=[column]):
            rows = batch.column(0).to_pylist()
            yield rows if column == "texts" else [[text] for text in rows]


def write_groups(path: Path, groups: Iterable[Sequence[str]]) -> int:
    """Write a `groups` file without holding it in memory, and return its number of rows."""
    schema = pa.schema({"texts": pa.list_(pa.string())})
    rows, groups = 0, iter(groups)
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        while batch := list(itertools.islice(groups, _BATCH_ROWS)):
            writer.write_table(pa.table({"texts": batch}, schema))
            rows += len(batch)
    return rows
