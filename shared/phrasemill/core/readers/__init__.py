"""Reading the files that people have: logs, spreadsheets and public corpora, in any common format."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phrasemill.core.options import Options
    from phrasemill.v1.cleaning_pb2 import ReadOptions


def read_texts(path: str | Path, options: "Options[ReadOptions]" = None) -> Iterator[str]:
    """The text column of any supported file, uncleaned, without its blank rows. Of a group, the first text."""
    from phrasemill.core.options import build, resolve
    from phrasemill.core.readers import layouts
    from phrasemill.core.readers.source import SourceFile
    from phrasemill.v1.cleaning_pb2 import ReadOptions

    source = SourceFile(Path(path), "texts", resolve(build(ReadOptions, options), "read."))
    if source.format in layouts.TEXT_FORMATS and source.format != "tsv" and layouts.recognise(source).is_plain:
        for _, block in source.blocks():
            yield from filter(str.strip, block.decode().split("\n"))
        return

    from phrasemill.core.readers.frames import read_frames

    for frame in read_frames(source):
        if (frame["flaw"] == "malformed").any():
            line = frame.filter(flaw="malformed")["line"][0]
            raise source.error("it does not fit the file's columns; fix or remove it", "BAD_ROW", line)
        yield from filter(str.strip, frame.filter(frame["flaw"].is_null())["text"].drop_nulls())
