"""Temporary folders that hold a lock while in use, so that those of a killed process can be found and removed.

The owner holds a lock on a file in the folder, and the system frees the lock however the owner ends.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from phrasemill.core import settings

LOCK = "in-use"
_CHANGING_SECONDS = 60


def lock(file: IO[bytes] | int, *, shared: bool = False, wait: bool = True) -> None:
    """Lock an open file until it is closed. Without `wait`, another's lock raises `BlockingIOError`."""
    import fcntl  # Windows has none, and can still score.

    fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))


@contextmanager
def folder(parent: Path, prefix: str) -> Iterator[Path]:
    """A new private folder, which holds only its lock, and is removed when the block ends."""
    made = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        with (made / LOCK).open("wb") as file:
            with suppress(OSError):  # On a disk that has no locks, no folder ever counts as abandoned.
                lock(file)
            try:
                yield made
            finally:
                _empty(made)  # While it is locked, or another process would take it for abandoned.
    finally:
        shutil.rmtree(made, ignore_errors=True)


def abandoned(parent: Path, prefix: str) -> Iterator[Path]:
    """The folders whose owner has died. Each stays locked until the next is asked for."""
    for left in list(parent.glob(f"{prefix}*")):
        with suppress(OSError), (left / LOCK).open("r+b") as file:
            lock(file, wait=False)
            # One that holds only its lock may be about to be locked, or to be removed.
            is_changing = len(list(left.iterdir())) <= 1 and left.stat().st_mtime > time.time() - _CHANGING_SECONDS
            if not left.is_symlink() and not is_changing:
                yield left


def remove(left: Path) -> None:
    """Remove an abandoned folder. Its lock goes last, so that it is found again if this is interrupted."""
    _empty(left)
    shutil.rmtree(left, ignore_errors=True)


def _empty(made: Path) -> None:
    with suppress(OSError):
        for part in made.iterdir():
            if part.is_dir():
                shutil.rmtree(part, ignore_errors=True)
            elif part.name != LOCK:
                part.unlink()


@contextmanager
def download() -> Iterator[Path]:
    """An empty folder in the home, for files on their way in or out of a store. Abandoned ones are removed first."""
    downloads = settings.home("downloads")
    for left in abandoned(downloads, ""):
        remove(left)
    with folder(downloads, "") as made:
        yield settings.private_folder(made / "files")
