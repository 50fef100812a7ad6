"""Reads parallel files, such as `train.src` and `train.tgt`: the lines that have the same number are one group."""

from collections.abc import Iterator

import polars as pl

from phrasemill.core.readers import layouts, reading
from phrasemill.core.readers.columns import Columns
from phrasemill.core.readers.source import SourceFile
from phrasemill.core.readers.tables import lines_of


def joined(sources: list[SourceFile]) -> list[SourceFile]:
    """The sources, or only the first with the others `beside` it, if each has one text a line.

    More than two must have the same name up to the last dot, or they might be several pairs of files.
    """
    stems = {(each.path.with_suffix("") if each.is_packed else each.path).stem for each in sources}
    may_be_several_pairs = len(sources) > 2 and len(stems) > 1
    if len(sources) < 2 or may_be_several_pairs or not all(map(_is_list, sources)):
        return sources
    sources[0].beside = sources[1:]
    return sources[:1]


def _is_list(source: SourceFile) -> bool:
    options = source.options
    if source.format != "text" or options.columns or options.delimiter or options.pattern:
        return source.format == "lines"
    lines = list(filter(None, source.head))
    return 2 * sum("\t" in line for line in lines) < len(lines) and not layouts.has_header(source)


def parallel_records(source: SourceFile) -> Iterator[pl.DataFrame]:
    """Frames like those of `records`."""
    files = [source, *source.beside]
    reading.record(source, "parallel files", Columns(None), [each.path.name for each in files])
    streams = [(lines_of(*block).collect() for block in each.blocks()) for each in files]
    held, done = [pl.DataFrame()] * len(files), 0
    while True:
        held = [frame if len(frame) else next(stream, frame) for frame, stream in zip(held, streams, strict=True)]
        if not (size := min(map(len, held))):
            break
        yield held[0].head(size).select("line", **{f"text{i}": each["text"][:size] for i, each in enumerate(held)})
        held, done = [frame.slice(size) for frame in held], done + size
    for file, frame, stream in zip(files, held, streams, strict=True):
        if len(frame) and any((each["text"].str.strip_chars() != "").any() for each in (frame, *stream)):
            problem = f"it goes on where another file ends, after {done:,} lines"
            raise file.error(f"{problem}; parallel files need one line for each pair", "COUNT_MISMATCH")
