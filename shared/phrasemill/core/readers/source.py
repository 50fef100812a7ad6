"""Opens a user's file, decompressing and decoding it, as bytes or as blocks of lines."""

import codecs
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any, Literal

from phrasemill.core.errors import InvalidInput
from phrasemill.core.lines import OPENERS, marked_encoding
from phrasemill.core.options import resolve
from phrasemill.core.readers import known
from phrasemill.v1.cleaning_pb2 import ReadOptions
from phrasemill.v1.cleaning_result_pb2 import Reading

Want = Literal["queries", "groups", "texts"]
"""What a file is read as. `texts` takes queries or, failing that, the first text of each group."""

BLOCK_BYTES = 2**22
MAX_LINE_BYTES = 2**24
MAX_WHOLE_BYTES = 2**30
HEAD_LINES = 300
_FORMATS = {
    **{".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json"},
    **{".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx", ".xls": "xlsx", ".ods": "xlsx"},
}


class SourceFile:
    """A file to read. With `per_user`, a row may make the reading fail, but never changes how another is read."""

    def __init__(
        self,
        path: Path,
        want: Want,
        options: ReadOptions,
        is_corpus: bool = False,
        per_user: bool = False,
        in_detail: bool = False,
    ) -> None:
        if options.only and path.name not in {PurePath(name).name for name in options.only}:
            options = resolve(ReadOptions())
        self.path, self.want, self.options, self.is_corpus, self.per_user = path, want, options, is_corpus, per_user
        self.in_detail = in_detail
        """Whether to read what only a record of searches needs: dates beside the times, and counts of results."""
        self.reading = Reading(file=path.name)
        """Its columns are filled in before the first frame is yielded, and `skipped_lines` after the last."""
        self.beside: list[SourceFile] = []
        """The files that are parallel to this one."""
        self._suffix = path.suffix.lower()
        self.is_packed = self._suffix in OPENERS or self._suffix == ".zip"

    def error(self, problem: str, reason: str, line: int | None = None) -> InvalidInput:
        return InvalidInput(f"{self.path.name}{f', line {line}' if line else ''}: {problem}", reason)

    @cached_property
    def format(self) -> str:
        """One of the option's formats, or `text` if the name does not say."""
        if self.options.format != "auto":
            return self.options.format
        name = self._member if self._suffix == ".zip" else self.path.stem if self.is_packed else self.path.name
        return _FORMATS.get(PurePosixPath(name).suffix.lower(), "text")

    @cached_property
    def head(self) -> list[str]:
        """The first lines, from which the layout is recognised."""
        lines: list[str] = []
        for _, block in self.blocks(2**16):
            lines += block.decode().split("\n")[:-1]
            if len(lines) >= HEAD_LINES:
                break
        if any(4 * line.count("\0") > len(line) for line in lines[:2]):
            raise self.error("it is not UTF-8 text; if it is UTF-16, --set read.encoding=utf-16", "BAD_ENCODING")
        return lines[:HEAD_LINES]

    def blocks(self, size: int | None = None) -> Iterator[tuple[int, bytes]]:
        """Runs of whole lines in UTF-8, every line ending in LF, each run with the number of its first line."""
        number = 1
        # The rules for queries cost much to start, and little to run.
        size = size or BLOCK_BYTES * (3 if self.want == "queries" else 1)
        with self._opened() as binary:
            file: IO[Any] = binary if self._encoding == "utf-8" else io.TextIOWrapper(binary, self._encoding)
            while True:
                try:
                    start, rest_of_line = file.read(size), file.readline(MAX_LINE_BYTES)
                    block = (start + rest_of_line).encode() if isinstance(start, str) else start + rest_of_line
                except UnicodeError:
                    raise self._encoding_error(None) from None
                if not block:
                    return
                if len(rest_of_line) == MAX_LINE_BYTES:
                    line = number + block.count(b"\n")
                    raise self.error("over 16 MiB long; end each row with a line feed", "TOO_LARGE", line)
                try:
                    block.decode()
                except UnicodeDecodeError as error:
                    raise self._encoding_error(number + block.count(b"\n", 0, error.start)) from None
                if number == 1:
                    block = block.removeprefix(codecs.BOM_UTF8)
                if b"\r" in block:
                    block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                yield number, block if block.endswith(b"\n") else block + b"\n"
                number += _line_feeds(block)

    def whole(self) -> bytes:
        """All the bytes, for a format that cannot be read in parts."""
        size = 0
        with self._opened() as file:  # It is measured first, since a small packed file may unpack to any size.
            while size <= MAX_WHOLE_BYTES and (part := file.read(2**20)):
                size += len(part)
        if size > MAX_WHOLE_BYTES:
            raise self.error("over 1 GiB; save it as JSON Lines, CSV or plain Parquet", "TOO_LARGE")
        with self._opened() as file:
            return file.read(size)

    def whole_text(self) -> str:
        try:
            return self.whole().decode(self._encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise self._encoding_error(None) from None

    @cached_property
    def _encoding(self) -> str:
        try:
            "a".encode(self.options.encoding)  # Refuses the codecs that are not for text.
        except (LookupError, ValueError):
            raise InvalidInput("read.encoding is unknown; try utf-8, cp1252 or utf-16", "INVALID_OPTION") from None
        if (name := codecs.lookup(self.options.encoding).name) != "utf-8":
            return name
        with self._opened() as file:
            return marked_encoding(file.read(3))

    def _encoding_error(self, line: int | None) -> InvalidInput:
        fix = "save it as UTF-8, or name its encoding, as in --set read.encoding=cp1252 (or utf-16)"
        return self.error(f"not {self._encoding.upper()}; {fix}", "BAD_ENCODING", line)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with self._unpacking(), ExitStack() as stack:
            if self._suffix == ".zip":
                yield stack.enter_context(stack.enter_context(zipfile.ZipFile(self.path)).open(self._member))
            else:
                yield stack.enter_context(OPENERS.get(self._suffix, open)(self.path, "rb"))

    @contextmanager
    def _unpacking(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            if getattr(error, "filename", None):
                raise
            raise self.error(f"not a whole, unlocked {self._suffix} file; copy it again", "BAD_FILE") from None

    @cached_property
    def _member(self) -> str:
        with self._unpacking(), zipfile.ZipFile(self.path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
        if wanted := self.options.member:
            chosen = [name for name in names if wanted in (name, PurePosixPath(name).name)]
        else:
            chosen = [name for name in names if known.find([PurePosixPath(name).name], "member")] or names
        if len(chosen) != 1:
            raise self.error(f"choose a file with --set read.member=NAME; it has {names[:10]}", "AMBIGUOUS_FILE")
        return chosen[0]


def _line_feeds(block: bytes) -> int:
    """`bytes.count` is five times as slow, and stops the other threads. A small file is not worth loading NumPy."""
    if len(block) < BLOCK_BYTES:
        return block.count(b"\n")
    import numpy as np

    view = np.frombuffer(block, np.uint8)
    return sum(int(np.count_nonzero(view[at : at + 2**20] == ord("\n"))) for at in range(0, len(view), 2**20))
