"""Files whose fields have names: JSON Lines, JSON (COCO's captions among them) and Parquet."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from phrasemill.core.readers import columns
from phrasemill.core.readers.source import HEAD_LINES, SourceFile
from phrasemill.core.readers.tables import lines_of

_BATCH_ROWS = 2**16


def parquet_records(source: SourceFile) -> Iterator[pl.LazyFrame]:
    """Frames of `line` and `record`, a struct, as from each function here."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    first = 1
    try:
        with io.BytesIO(source.whole()) if source.is_packed else source.path.open("rb") as stream:
            file = pq.ParquetFile(stream, pre_buffer=False)
            for batch in file.iter_batches(_BATCH_ROWS):
                yield pl.DataFrame(batch).lazy().select(record=pl.struct(pl.all())).with_row_index("line", first)
                first += batch.num_rows
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise source.error("not a whole Parquet file; copy it again", "BAD_FILE") from None


def jsonl_records(source: SourceFile) -> Iterator[pl.LazyFrame]:
    head = [_parse(source, line, number) for number, line in enumerate(source.head, 1) if line.strip()]
    return _decoded(source, head, source.blocks())


def json_records(source: SourceFile) -> Iterator[pl.LazyFrame]:
    """A list of records, queries with their counts, or COCO's captions. A record's `line` is its place in the list."""
    text = source.whole_text()
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":
            return jsonl_records(source)
        raise source.error("not valid JSON; fix it", "BAD_FILE", getattr(error, "lineno", None)) from None
    if isinstance(document, dict) and "annotations" in document:
        document = _captions(source, document["annotations"])
    elif isinstance(document, dict) and {type(value) for value in document.values()} == {int}:
        document = [{"query": query, "count": count} for query, count in document.items()]
    elif isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list) and value]
        document = lists[0] if len(lists) == 1 and isinstance(lists[0][0], dict) else [document]
    if not isinstance(document, list):
        raise source.error("not a list of records; save it as JSON Lines", "BAD_FILE")
    starts = range(0, len(document), _BATCH_ROWS)
    blocks = (
        (start + 1, "\n".join(map(json.dumps, document[start : start + _BATCH_ROWS])).encode()) for start in starts
    )
    return _decoded(source, document[:HEAD_LINES], blocks)


def _captions(source: SourceFile, annotations: Any) -> list[dict[str, Any]]:
    """One record for each image, with its captions in the order of the file."""
    images = defaultdict(list)
    try:
        for annotation in annotations:
            images[annotation["image_id"]].append(annotation["caption"])
    except (KeyError, TypeError):
        raise source.error("its annotations are not captions; use one of COCO's captions files", "BAD_FILE") from None
    return [{"texts": captions} for captions in images.values()]


def _decoded(source: SourceFile, head: list[Any], blocks: Iterator[tuple[int, bytes]]) -> Iterator[pl.LazyFrame]:
    if not head:
        return
    text: pl.Expr = pl.when(pl.col("text").str.strip_chars() != "").then("text")
    if not isinstance(head[0], dict):  # A line is a text, or a list of texts.
        name = "texts" if isinstance(head[0], list) else "text"
        text, head = f'{{"{name}":' + text + "}", [{name: head[0]}]
    fields = [field for record in head if isinstance(record, dict) for field in record.items()]
    names = list(dict(fields))
    lists = {name for name, value in fields if isinstance(value, list)}
    chosen = columns.by_name(source, names)
    used = {names[i] for i in [*(chosen.texts or ()), *chosen.extras.values()]}
    dtype = pl.Struct({name: pl.List(pl.String) if name in lists else pl.String for name in names if name in used})
    for first, block in blocks:
        try:
            records = lines_of(first, block).select("line", record=text.str.json_decode(dtype)).collect()
        except pl.exceptions.PolarsError:  # Python finds the line at fault, and reads `NaN`, which it also writes.
            lines = enumerate(block.decode().split("\n")[: -1 if block.endswith(b"\n") else None], first)
            rows = [_record(source, line, number, dtype) for number, line in lines]
            records = pl.DataFrame({"record": rows}, {"record": dtype}).with_row_index("line", first)
        whole = (pl.col("record").struct[name] if name in used else pl.lit(None).alias(name) for name in names)
        yield records.lazy().select("line", record=pl.struct(*whole))


def _record(source: SourceFile, line: str, number: int, dtype: pl.Struct) -> dict[str, Any]:
    def text(value: Any) -> str | None:
        if isinstance(value, dict | list):
            raise source.error("its fields differ in shape from those of the first rows; fix it", "BAD_ROW", number)
        return None if value is None else str(value).encode(errors="replace").decode()

    record = _parse(source, line.strip() or "{}", number)
    record = record if isinstance(record, dict) else {dtype.fields[0].name: record}
    fields: dict[str, Any] = {}
    for field in dtype.fields:
        value = record.get(field.name)
        items = value if isinstance(value, list) else [value]
        fields[field.name] = text(value) if field.dtype == pl.String else [text(item) for item in items]
    return fields


def _parse(source: SourceFile, line: str, number: int) -> Any:
    try:
        return json.loads(line, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        fix = "fix the line, or --set read.format=json if the file is one document"
        raise source.error(f"not valid JSON; {fix}", "BAD_ROW", number) from None
