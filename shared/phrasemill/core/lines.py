"""Reads line-aligned text files, such as hypotheses and references, in which even a blank line counts."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from phrasemill.core.errors import InvalidInput


def _open_zstd(path: str | Path, mode: str) -> IO[bytes]:
    import pyarrow as pa

    return io.BufferedReader(pa.CompressedInputStream(Path(path).open(mode), "zstd"))


OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": _open_zstd}
"""How to open a compressed file, by its extension."""


def marked_encoding(start: bytes) -> str:
    """`utf-16` if the bytes start with its byte-order mark, or else `utf-8`. Given three, `json` guesses no more."""
    return json.detect_encoding(start[:3].ljust(3)).removesuffix("-sig")


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines of a file, or of standard input for `-`, blank ones included. Only LF and CRLF end a line.

    The file is UTF-8, or UTF-16 with a byte-order mark.
    """
    stdin = str(path) == "-"
    name = "standard input" if stdin else path
    with nullcontext(sys.stdin.buffer) if stdin else OPENERS.get(Path(path).suffix.lower(), open)(path, "rb") as file:
        number = 0
        try:
            for number, line in enumerate(_in_utf8(file), 1):
                yield line.decode("utf-8" if number > 1 else "utf-8-sig").removesuffix("\n").removesuffix("\r")
        except UnicodeDecodeError:
            raise InvalidInput(f"{name}, line {number or 1}: not UTF-8; save it as UTF-8", "BAD_ENCODING") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InvalidInput(f"{name} cannot be read: {error}", "BAD_FILE") from None


def _in_utf8(file: IO[bytes]) -> Iterable[bytes]:
    first = file.readline()
    if (encoding := marked_encoding(first)) != "utf-8":
        return io.BytesIO((first + file.read()).decode(encoding).encode())
    return itertools.chain([first] if first else [], file)
