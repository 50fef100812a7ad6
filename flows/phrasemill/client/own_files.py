"""Keeps Phrasemill from overwriting a user's own files, by telling them from its earlier outputs.

A file that the user names is replaced. One whose name Phrasemill chooses, such as `queries.txt` in a folder, replaces
only an earlier output. A run's report lists its files. Other outputs are known by their content.
"""

import gzip
import hashlib
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from phrasemill.core import corpus, integrity, scratch, settings, store
from phrasemill.core.errors import InvalidInput, PhrasemillError
from phrasemill.core.readers.formats import check_output

if TYPE_CHECKING:
    from phrasemill.client.artifacts import ArtifactCalls

_MAX_COMPARED = 20


def record(files: Iterable[Path]) -> None:
    """Note the content of outputs that a later command may replace."""
    lines = "".join(f"{integrity.hashed(file).sha256}\n" for file in files if file.is_file())
    with suppress(OSError), _record().open("a") as file:  # At worst, a rerun asks the user to move them.
        file.write(lines)


def check_replaceable(client: "ArtifactCalls", paths: Iterable[Path]) -> None:
    """Refuse to go on if one of the paths holds something that Phrasemill did not write."""
    for path in paths:
        if path.is_file() and path.stat().st_size:
            sha256 = integrity.hashed(path).sha256
            if not (_record().exists() and sha256 in _record().read_text()) and not _is_stored(client, path, sha256):
                raise InvalidInput(
                    f"{path} would be replaced, and is not known as an unchanged output of Phrasemill; move it away, "
                    "or choose another --out",
                    "BAD_OUTPUT",
                )


def _record() -> Path:
    return settings.home("outputs") / "hashes.txt"


def _is_stored(client: "ArtifactCalls", path: Path, sha256: str) -> bool:
    """Whether it is a copy of a result in the store. So are outputs of another home, or of a version with no record."""
    with suppress(PhrasemillError, gzip.BadGzipFile, EOFError, zlib.error):
        results = [each for each in client.artifacts() if each.kind not in store.USERS_FILES]
        if any(file.sha256 == sha256 for each in results for file in each.files):
            return True
        extension, (digest, rows) = check_output(path), _text_of(path)
        if extension == ".parquet":
            rows = _parquet_rows(path)
        corpora = [each for each in results if each.kind in (corpus.QUERIES, corpus.GROUPS) and not each.damage]
        same_size = [each for each in corpora if rows - each.counts["rows"] in (0, 1)]  # It may have a header.
        for artifact in same_size[:_MAX_COMPARED]:
            from phrasemill.core.readers import writing

            with client.opened(artifact) as stored, scratch.download() as folder:
                writing.save(stored / corpus.FILE, copy := folder / f"copy{extension}")
                if _text_of(copy)[0] == digest:
                    return True
    return False


def _text_of(path: Path) -> tuple[bytes, int]:
    """The hash and the number of lines of a file, unpacked. Apostrophes do not count, as 0.1.0 guarded no .tsv."""
    digest, lines = hashlib.sha256(), 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while data := file.read(2**20):
            digest.update(data.replace(b"'", b""))
            lines += data.count(b"\n")
    return digest.digest(), lines


def _parquet_rows(path: Path) -> int:
    with suppress(ValueError, OSError):
        return corpus.count_rows(path)
    return -1
