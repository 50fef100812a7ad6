"""Temporary folders that can be told apart from those of a killed process.

The owner holds a lock on a file in the folder, and the system frees the lock however the owner ends.
"""

import fcntl
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from phrasemill.core import settings

LOCK = "in-use"
_NEW_SECONDS = 60


@contextmanager
def folder(parent: Path, prefix: str) -> Iterator[Path]:
    """A new private folder, which holds only its lock, and is removed when the block ends."""
    made = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        with (made / LOCK).open("wb") as lock:
            with suppress(OSError):  # On a disk that has no locks, no folder ever counts as abandoned.
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield made
    finally:
        remove(made)


def remove(made: Path) -> None:
    """The lock goes last, so that what a kill leaves of the folder is still found as abandoned."""
    with suppress(OSError):
        for part in made.iterdir():
            if part.name != LOCK:
                shutil.rmtree(part, ignore_errors=True) if part.is_dir() else part.unlink()
    shutil.rmtree(made, ignore_errors=True)


def abandoned(parent: Path, prefix: str) -> Iterator[Path]:
    """The folders whose owner has died. Each stays locked until the next is asked for."""
    for left in list(parent.glob(f"{prefix}*")):
        with suppress(OSError), (left / LOCK).open("r+b") as lock:
            # One that holds only its lock may be so new that it is not locked yet.
            is_new = len(list(left.iterdir())) == 1 and left.stat().st_mtime > time.time() - _NEW_SECONDS
            if not left.is_symlink() and not is_new:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                yield left


@contextmanager
def download() -> Iterator[Path]:
    """An empty folder in the home, for files on their way in or out of a store. Abandoned ones are removed first."""
    downloads = settings.home("downloads")
    for left in abandoned(downloads, ""):
        remove(left)
    with folder(downloads, "") as made:
        yield settings.private_folder(made / "files")
