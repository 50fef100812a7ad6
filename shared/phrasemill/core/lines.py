"""Reading files in which every line counts, such as hypotheses and references."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from phrasemill.core.errors import InvalidInput


def _open_zstd(path: str | Path, mode: str) -> IO[bytes]:
    import pyarrow as pa

    return io.BufferedReader(pa.CompressedInputStream(Path(path).open(mode), "zstd"))


OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": _open_zstd}
"""How to open a compressed file, by its extension."""


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines of a UTF-8 file, or of standard input for `-`, blank ones included. Only LF and CRLF end a line."""
    stdin = str(path) == "-"
    name = "standard input" if stdin else path
    with nullcontext(sys.stdin.buffer) if stdin else OPENERS.get(Path(path).suffix.lower(), open)(path, "rb") as file:
        number = 0
        try:
            for number, line in enumerate(file, 1):
                yield line.decode("utf-8" if number > 1 else "utf-8-sig").removesuffix("\n").removesuffix("\r")
        except UnicodeDecodeError:
            raise InvalidInput(f"{name}, line {number}: not UTF-8; save it as UTF-8", "BAD_ENCODING") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InvalidInput(f"{name} cannot be read: {error}", "BAD_FILE") from None
