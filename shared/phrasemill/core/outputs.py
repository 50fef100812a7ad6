"""Writing users' output so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from phrasemill.core.errors import InvalidInput


def check_destination(path: Path, *, folder: bool = False) -> None:
    """Refuse an output path that cannot be written. Call it before long work."""
    if path.exists() and path.is_dir() != folder:
        raise InvalidInput(f"{path} is {'not ' if folder else ''}a folder; choose another --out", "BAD_OUTPUT")
    parent = _nearest_existing(path.absolute() if folder else path.absolute().parent)
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InvalidInput(
            f"cannot write {path}: {parent} is not a writable folder; choose another --out", "BAD_OUTPUT"
        )


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` if the block succeeds."""
    check_destination(path)
    with atomic_folder(path.parent) as folder:
        yield folder / path.name


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `path` if the block succeeds. Other files in `path` stay."""
    check_destination(path, folder=True)
    draft = Path(tempfile.mkdtemp(prefix=".phrasemill-", dir=_nearest_existing(path.absolute())))
    try:
        yield draft
        for file in sorted(file for file in draft.rglob("*") if file.is_file()):
            target = path / file.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
    finally:
        shutil.rmtree(draft)


def _nearest_existing(path: Path) -> Path:
    return next(candidate for candidate in (path, *path.parents) if candidate.exists())
