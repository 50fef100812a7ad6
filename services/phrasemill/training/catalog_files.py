"""Reads a user's catalogue, such as product titles and SKUs, into one text for each item."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from phrasemill.core import options
from phrasemill.core.errors import InvalidInput
from phrasemill.core.readers.frames import read_frames
from phrasemill.core.readers.source import SourceFile
from phrasemill.core.store import Store
from phrasemill.v1.cleaning_pb2 import ReadOptions

MAX_ITEMS = 5_000_000
_TITLES = ("title", "product title", "item title", "name", "product name", "item name")
_DETAILS = ("brand", "vendor", "model", "mpn", "sku", "product sku", "variant sku", "category")
"""With `_TITLES`, the columns that are read if none is named. Their case and punctuation do not count."""


def write(files: Sequence[str], wanted: ReadOptions, store: Store, path: Path) -> list[str]:
    """Write the distinct items of the stored `files` to `path`, and return the names of the columns that were read."""
    wanted = options.resolve(options.build(ReadOptions, wanted), "catalog.read.")
    parts, count = [pl.Series("text", [], pl.String)], 0
    read: list[str] = []
    for file in (each for artifact in files for each in store.folder(artifact, "file").iterdir()):
        try:
            read += (columns := wanted.columns or _known_columns(file, wanted))
            for part in _items(_source(file, wanted, columns)):
                parts.append(part)
                if (count := count + len(part)) > MAX_ITEMS:
                    raise InvalidInput(f"a catalogue may have {MAX_ITEMS:,} items; give a part of it", "TOO_LARGE")
        except InvalidInput as error:
            raise InvalidInput(str(error).replace(" read.", " catalog.read."), error.reason) from None
    items = pl.concat(parts).str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars()
    items = items.filter(items != "").unique(maintain_order=True)
    if not len(items):
        raise InvalidInput("the catalogue has no text; check the file, or leave out --catalog", "BAD_FILE")
    items.to_frame().write_parquet(path)
    return list(dict.fromkeys(read))


def _known_columns(file: Path, wanted: ReadOptions) -> list[str]:
    titles, details = ([name for name in names if _has_column(file, wanted, name)] for names in (_TITLES, _DETAILS))
    if details and not titles:
        problem = "no column is called title or name; name the columns to read with --set read.columns=A,B"
        raise _source(file, wanted, []).error(problem, "AMBIGUOUS_FILE")
    return [*titles, *details]


def _items(source: SourceFile) -> Iterator[pl.Series]:
    for frame in read_frames(source):
        if len(malformed := frame.filter(flaw="malformed")):
            raise source.error("it does not fit the file's columns; fix or remove it", "BAD_ROW", malformed["line"][0])
        text = pl.col("texts").list.join(" ") if "texts" in frame else pl.col("text")
        yield frame.filter(pl.col("flaw").is_null()).select(text=text).to_series().drop_nulls()


def _has_column(file: Path, wanted: ReadOptions, name: str) -> bool:
    source = _source(file, wanted, [name])
    if source.format in ("text", "lines") and not (wanted.delimiter or wanted.header):
        return False
    try:
        next(read_frames(source), None)
    except InvalidInput as error:
        return error.reason != "NO_SUCH_COLUMN"  # Any other fault is raised when the file is read.
    return True


def _source(file: Path, wanted: ReadOptions, columns: Sequence[str]) -> SourceFile:
    chosen = options.build(ReadOptions, wanted)
    chosen.columns[:], chosen.label_column, chosen.score_column = columns, "none", "none"
    return SourceFile(file, "groups" if len(columns) > 1 else "texts", chosen)
