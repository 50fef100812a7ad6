"""Fixtures for the readers' tests."""

import polars as pl
import pytest

from phrasemill.core.options import build, resolve
from phrasemill.core.readers.frames import read_frames
from phrasemill.core.readers.source import SourceFile
from phrasemill.v1.cleaning_pb2 import ReadOptions


@pytest.fixture
def read(tmp_path):
    """Writes a file, unless `content` is None, and reads it as one frame. `read.reading` then says how."""

    def run(name, content, want="queries", per_user=False, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        source = SourceFile(path, want, resolve(build(ReadOptions, options)), per_user=per_user)
        run.reading = source.reading
        return pl.concat(read_frames(source))

    return run


@pytest.fixture
def texts(read):
    """The texts or groups of a file's sound rows."""

    def run(name, content, want="queries", **options):
        rows = read(name, content, want, **options).filter(pl.col("flaw").is_null())
        if want == "groups":
            return [kept for group in rows["texts"].to_list() if (kept := list(filter(None, group or [])))]
        return list(filter(None, rows["text"]))

    return run
