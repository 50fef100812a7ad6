"""Hashing files, and checking an artifact's files against its manifest.

Large files are not hashed at each use. As in Git's index, a stamp beside their folder records their inodes, sizes and
times when they last matched, and they are hashed again once one of those differs.
"""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from phrasemill.v1.artifacts_pb2 import ArtifactFile

ALWAYS_HASHED_BYTES = 2**18
_STAMP = "checked"


def hashed(path: Path) -> ArtifactFile:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
        return ArtifactFile(name=path.name, size=file.tell(), sha256=digest.hexdigest())


def version(path: Path) -> tuple[int, ...]:
    """A value that changes when the file is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp(folder: Path, files: Sequence[ArtifactFile]) -> None:
    """Record files that have just been written and hashed as checked, so that their first use does not hash them."""
    _write_stamp(folder, _state(folder, files))


def sizes_in(folder: Path, files: Sequence[ArtifactFile]) -> dict[str, int]:
    sizes = {}
    for file in files:
        with suppress(FileNotFoundError, NotADirectoryError):
            sizes[file.name] = (folder / file.name).stat().st_size
    return sizes


def size_fault(sizes: Mapping[str, int], files: Sequence[ArtifactFile]) -> str | None:
    """Describe the first of `files` that is missing from `sizes` or has another size there. None if all match."""
    for file in files:
        if file.name not in sizes:
            return f"{file.name} is missing"
        if sizes[file.name] != file.size:
            return f"{file.name} has {sizes[file.name]:,} bytes of {file.size:,}"
    return None


def fault(folder: Path, files: Sequence[ArtifactFile]) -> str | None:
    """Describe the first of `files` that `folder` does not hold byte for byte. None if all match."""
    if found := size_fault(sizes_in(folder, files), files):
        return found
    state = _state(folder, files)  # Before hashing, so that a change made meanwhile is noticed next time.
    with suppress(OSError):
        if state and folder.with_name(_STAMP).read_bytes() == state:
            return None
    for file in files:
        if hashed(folder / file.name).sha256 != file.sha256:
            return f"{file.name} does not match its hash"
    _write_stamp(folder, state)
    return None


def _state(folder: Path, files: Sequence[ArtifactFile]) -> bytes:
    """What the stamp would hold now. Small artifacts have none."""
    if sum(file.size for file in files) <= ALWAYS_HASHED_BYTES:
        return b""
    return "".join(f"{file.sha256} {version(folder / file.name)}\n" for file in files).encode()


def _write_stamp(folder: Path, state: bytes) -> None:
    if state:
        with suppress(OSError):  # On a full or read-only disk, the files are hashed each time.
            folder.with_name(_STAMP).write_bytes(state)
