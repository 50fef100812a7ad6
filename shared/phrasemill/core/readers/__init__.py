"""Reads users' files in any common format: query logs, spreadsheets and public corpora."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phrasemill.core.options import Options
    from phrasemill.core.readers.source import SourceFile
    from phrasemill.v1.cleaning_pb2 import ReadOptions
    from phrasemill.v1.cleaning_result_pb2 import Reading


def read_texts(
    path: str | Path,
    options: "Options[ReadOptions]" = None,
    on_read: "Callable[[Reading], object] | None" = None,
) -> Iterator[str]:
    """The text column of any supported file, uncleaned, without its blank rows. Of a group, the first text.

    After the last row, `on_read` is told how the file was read.
    """
    from phrasemill.core.options import build, resolve
    from phrasemill.core.readers.source import SourceFile
    from phrasemill.v1.cleaning_pb2 import ReadOptions

    source = SourceFile(Path(path), "texts", resolve(build(ReadOptions, options), "read."))
    yield from filter(str.strip, _texts(source))
    if on_read:
        on_read(source.reading)


def _texts(source: "SourceFile") -> Iterator[str]:
    from phrasemill.core.readers import layouts, reading

    is_verbatim = layouts.kind(source) == "table" and source.format != "tsv" and not source.options.parameter
    if is_verbatim and (layout := layouts.recognise(source)).is_plain:
        reading.record_layout(source, layout)
        for _, block in source.blocks():
            yield from block.decode().split("\n")
        return

    from phrasemill.core.readers.frames import read_frames

    for frame in read_frames(source):
        if (frame["flaw"] == "malformed").any():
            line = frame.filter(flaw="malformed")["line"][0]
            raise source.error("it does not fit the file's columns; fix or remove it", "BAD_ROW", line)
        yield from frame.filter(frame["flaw"].is_null())["text"].drop_nulls()
