"""Reads files whose fields have names: JSON Lines, JSON (COCO's captions among them) and Parquet.

Each gives frames of `line`, of `text0`, `text1` and so on, and of the other roles, all as strings or lists of them.
"""

import io
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from phrasemill.core.readers import column_checks, columns, fields, known, reading
from phrasemill.core.readers.fields import Path
from phrasemill.core.readers.source import HEAD_LINES, SourceFile
from phrasemill.core.readers.tables import lines_of

_BATCH_ROWS = 2**16
_NOT_SEARCH = "not_search"


def parquet_records(source: SourceFile) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    first, wanted = 1, None
    try:
        with io.BytesIO(source.whole()) if source.is_packed else source.path.open("rb") as stream:
            file = pq.ParquetFile(stream, pre_buffer=False)
            if len(set(names := file.schema_arrow.names)) < len(names):
                raise source.error("two columns have the same name; rename one", "BAD_FILE")
            for batch in file.iter_batches(_BATCH_ROWS):
                frame = pl.DataFrame(batch)
                if wanted is None:
                    dtypes = dict(_typed_leaves(frame.schema))
                    head = frame.head(HEAD_LINES).select(_as_text(path, dtype) for path, dtype in dtypes.items())
                    sample = [dict(zip(dtypes, row, strict=True)) for row in head.rows()]
                    paths = _choose(source, "Parquet", list(dtypes), sample)
                    wanted = {role: _typed_value(source, role, path, dtypes[path]) for role, path in paths.items()}
                yield _searches(source, frame.select(**wanted).with_row_index("line", first))
                first += batch.num_rows
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise source.error("not a whole Parquet file; copy it again", "BAD_FILE") from None


def _typed_leaves(schema: pl.Schema, path: Path = ()) -> Iterator[tuple[Path, pl.DataType]]:
    for name, dtype in schema.items():
        if isinstance(dtype, pl.Struct):
            yield from _typed_leaves(pl.Schema(dtype.to_schema()), (*path, name))
        else:
            yield (*path, name), dtype


def _as_text(path: Path, dtype: pl.DataType) -> pl.Expr:
    """A column as the checks see it. A type that cannot be cast is only there or not."""
    value = fields.column_at(path)
    is_opaque = dtype.is_nested() or dtype in (pl.Binary, pl.Duration)
    return (pl.when(value.is_not_null()).then(pl.lit("?")) if is_opaque else value.cast(pl.String)).alias(repr(path))


def _typed_value(source: SourceFile, role: str, path: Path, dtype: Any) -> pl.Expr:
    value, is_list = fields.column_at(path), isinstance(dtype, pl.List | pl.Array)
    item_type = dtype.inner if is_list and _takes_lists(source, role) else dtype
    if item_type.is_nested():
        raise _not_single(source, role, path)
    if dtype == pl.Binary and role == "user":
        return value.bin.encode("hex")
    return value if source.is_corpus and role == "user" else value.cast(pl.List(pl.String) if is_list else pl.String)


def jsonl_records(source: SourceFile) -> Iterator[pl.DataFrame]:
    return _decoded(source, source.head, source.blocks)


def json_records(source: SourceFile) -> Iterator[pl.DataFrame]:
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
        lists = list(_lists(document))
        document = lists[0] if len(lists) == 1 and isinstance(lists[0][0], dict) else [document]
    if not isinstance(document, list):
        raise source.error("not a list of records; save it as JSON Lines", "BAD_FILE")
    lines = list(map(json.dumps, document))
    starts = range(0, len(lines), _BATCH_ROWS)
    return _decoded(
        source,
        lines[:HEAD_LINES],
        lambda: ((at + 1, "\n".join(lines[at : at + _BATCH_ROWS]).encode()) for at in starts),
    )


def _lists(document: dict[str, Any], depth: int = 3) -> Iterator[list[Any]]:
    """The lists that are not empty or, if there are none, those of the objects within, as in `hits.hits`."""
    lists = [value for value in document.values() if isinstance(value, list) and value]
    yield from lists
    for value in document.values():
        if depth and not lists and isinstance(value, dict):
            yield from _lists(value, depth - 1)


def _captions(source: SourceFile, annotations: Any) -> list[dict[str, Any]]:
    """One record for each image, with its captions in the order of the file."""
    images = defaultdict(list)
    try:
        for annotation in annotations:
            images[annotation["image_id"]].append(annotation["caption"])
    except (KeyError, TypeError):
        raise source.error("its annotations are not captions; use one of COCO's captions files", "BAD_FILE") from None
    return [{"texts": captions} for captions in images.values()]


def _decoded(
    source: SourceFile, head: list[str], blocks: Callable[[], Iterable[tuple[int, bytes]]]
) -> Iterator[pl.DataFrame]:
    """Parse JSON lines in two passes: one finds every field, wherever it first appears, and one reads those wanted."""
    late = fields.lines_with_new_keys(lines_of(*block).collect() for block in blocks())
    lines = dict(enumerate(head, 1)) | dict(late)
    records = [_parse(source, line, number) for number, line in lines.items() if line.strip()]
    if not records:
        return
    bare = ""  # The name that stands for a whole line, if lines are texts or lists of texts.
    if not any(isinstance(record, dict) for record in records):
        bare = "texts" if isinstance(records[0], list) else "text"
    sample = [dict(fields.leaves({bare: record} if bare else record, source.options.columns)) for record in records]
    found = dict.fromkeys(path for record in sample for path, value in record.items() if path and value is not None)
    parents = {path[:size] for path in found for size in range(len(path))}
    found |= dict.fromkeys(path for record in sample for path in record if path and path not in parents)
    paths = _choose(source, "JSON", list(found), sample)
    lists = {path for record in sample for path, value in record.items() if isinstance(value, list)}
    for role, path in paths.items():
        if path in lists and not _takes_lists(source, role):
            raise _not_single(source, role, path, is_json=True)
    dtypes = {path: pl.List(pl.String) if path in lists else pl.String() for path in paths.values()}
    # The two parsers spell some values differently, so with `per_user` no row may decide which one is used.
    is_fast = not source.per_user and all(isinstance(key, str) for path in dtypes for key in path)
    text: pl.Expr = pl.when(pl.col("text").str.strip_chars() != "").then("text")
    decoded = (f'{{"{bare}":' + text + "}" if bare else text).str.json_decode(fields.struct_of(dtypes))
    for first, block in blocks():
        frame, rows = lines_of(first, block).collect(), None
        if is_fast:
            with suppress(pl.exceptions.PolarsError):  # Python finds the line at fault, and reads `NaN`.
                whole = frame.select(decoded).to_series().struct.unnest()  # An expression parses once a field.
                rows = whole.select(**{role: fields.column_at(path) for role, path in paths.items()})
        if rows is None:
            values = [_values(source, line, number, bare, dtypes) for number, line in frame.iter_rows()]
            rows = pl.DataFrame(
                pl.Series(role, [each[path] for each in values], dtypes[path]) for role, path in paths.items()
            )
        yield _searches(source, rows.with_columns(frame["line"]))


def _choose(source: SourceFile, layout: str, paths: list[Path], sample: Sequence[dict[Path, Any]]) -> dict[str, Path]:
    """The path of each text and role, and of each field that marks a record as no search."""
    export = known.export_with([fields.dotted(path) for path in paths if source.want != "groups"])
    if source.options.columns and list(source.options.columns) != [export.text]:
        export = known.Export()
    marks = [(name,) for name in export.not_searches if (name,) in paths]
    if export.text and not source.per_user:  # Only the searches' own fields count.
        sample = [each for each in sample if (export.text,) in each and all(each.get(at) is None for at in marks)]
        paths = [path for path in paths if any(path in each for each in sample)] or paths
    names = [fields.dotted(path) for path in paths]
    if source.per_user and layout == "JSON":
        _check_one_reading(source, names)
    rows = [["" if each.get(path) is None else str(each[path]) for path in paths] for each in sample]
    chosen = columns.by_name(source, names, rows, export)
    column_checks.check_texts(source, names, rows, chosen.texts)
    reading.record(source, export.name or layout, chosen, names, rows)
    # Keys deep in a record may be data, so a field of which nothing is read is named once, as a whole.
    taken = [paths[i] for i in [*(chosen.texts or ()), *chosen.extras.values()]]
    used = {path[:size] for path in taken for size in range(1, len(path))}
    tops = {
        name: fields.dotted(path[: 1 + sum(path[:size] in used for size in range(1, len(path)))])
        for name, path in zip(names, paths, strict=True)
    }
    source.reading.ignored[:] = list(
        dict.fromkeys(tops.get(name, name.split(".")[0]) for name in source.reading.ignored)
    )
    roles = {f"text{place}": i for place, i in enumerate(chosen.texts or ())} | chosen.extras
    return {role: paths[i] for role, i in roles.items()} | {f"{_NOT_SEARCH} {at[0]}": at for at in marks}


def _check_one_reading(source: SourceFile, names: Sequence[str]) -> None:
    """Raise unless each role has one possible field. Under differential privacy, no record may change the choice."""
    for role in ("query", "user", "count", "time"):
        option = "columns" if role == "query" else f"{role}_column"
        given = "".join(source.options.columns) if role == "query" else getattr(source.options, option)
        found = [names[i] for i in columns.candidates(names, role)]
        if given not in ("", "none", *names):
            problem = f"no field is called {given[:80]!r}, and with differential privacy the name must be exact"
        elif not given and (len(found) > 1 or (role == "query" and not found)):
            problem = f"with differential privacy the {role}'s field is not guessed among {(found or names)[:12]}"
        else:
            continue
        raise source.error(f"{problem}; name it with --set read.{option}=NAME", "AMBIGUOUS_FILE")


def _searches(source: SourceFile, rows: pl.DataFrame) -> pl.DataFrame:
    """In an export that also logs other things, the records that are searches."""
    if not any(source.reading.layout == export.name for export in known.EXPORTS):
        return rows
    marks = [name for name in rows.columns if name.startswith(_NOT_SEARCH)]
    kept = rows.filter(pl.col("text0").is_not_null(), *(pl.col(name).is_null() for name in marks))
    source.reading.skipped_lines += len(rows) - len(kept)
    return kept.drop(marks)


def _takes_lists(source: SourceFile, role: str) -> bool:
    return source.want != "queries" and role.startswith("text")


def _not_single(source: SourceFile, role: str, path: Path, is_json: bool = False) -> Exception:
    option = "columns=A" if role.startswith("text") else f"{role}_column=A (or none)"
    name = fields.dotted(path)[:80]
    item = f", or a list's first item with read.columns={name}.0" if is_json and role.startswith("text") else ""
    problem = f"the column {name!r} does not hold single texts"
    return source.error(f"{problem}; choose another with --set read.{option}{item}", "BAD_COLUMN")


def _values(source: SourceFile, line: str, number: int, bare: str, dtypes: dict[Path, Any]) -> dict[Path, Any]:
    def text(value: Any) -> str | None:
        if isinstance(value, dict | list):
            raise source.error("its fields differ in shape from those of the first rows; fix it", "BAD_ROW", number)
        return None if value is None else str(value).encode(errors="replace").decode()

    record = _parse(source, line.strip() or "null", number)
    if not (bare or record is None or isinstance(record, dict)):
        raise source.error("it is not an object, as other rows are; fix it", "BAD_ROW", number)
    values = {path: record if bare else fields.value_at(record, path) for path in dtypes}
    return {
        path: list(map(text, value if isinstance(value, list) else [value]))
        if isinstance(dtypes[path], pl.List)
        else text(value)
        for path, value in values.items()
    }


def _parse(source: SourceFile, line: str, number: int) -> Any:
    try:
        return json.loads(line, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        fix = "fix the line, or --set read.format=json if the file is one document"
        raise source.error(f"not valid JSON; {fix}", "BAD_ROW", number) from None
