"""Writes users' output files and folders atomically, so that they appear whole or not at all.

Files are written to a draft folder beside their destination. A replaced file keeps its mode and, where the system
allows, its owner. A symbolic link is written through, and a pipe or a device is written to.
"""

import errno
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from phrasemill.core import scratch
from phrasemill.core.errors import InvalidInput

_DRAFT = ".phrasemill-"
_WRITING, _STALE = "writing", "stale"
_INDEXES = ("model.json", "report.json")
"""These files describe the others in their folder, so they are removed first and written last."""


def check_destination(path: Path, *, folder: bool = False) -> None:
    """Refuse an output path that cannot be written. Call it before long work. A folder is `recover`ed."""
    if path.exists() and path.is_dir() != folder:
        raise InvalidInput(f"{path} is {'not ' if folder else ''}a folder; choose another --out", "BAD_OUTPUT")
    if is_stream(path):
        return
    parent = _nearest_existing(real_path(path) if folder else real_path(path).parent)
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InvalidInput(
            f"cannot write {path}: {parent} is not a writable folder; choose another --out", "BAD_OUTPUT"
        )
    if folder:
        recover(path)


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which has no content to replace."""
    return path.is_fifo() or path.is_char_device() or path.is_block_device() or path.is_socket()


def real_path(path: Path) -> Path:
    """With every symbolic link followed."""
    if (real := Path(os.path.realpath(path))).is_symlink():
        raise InvalidInput(f"{path} is a loop of symbolic links; choose another --out", "BAD_OUTPUT")
    return real


@contextmanager
def atomic_file(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path of the same name, whose content `path` gets if the block succeeds.

    Only the owner can read a `private` file, whatever the mode of the one that it replaces.
    """
    check_destination(path)
    if is_stream(path):
        with scratch.download() as folder:
            yield folder / path.name
            _copy_to_stream(folder / path.name, path)
        return
    target = real_path(path)
    with _draft(target.parent) as folder:
        yield folder / path.name
        _copy_permissions(folder / path.name, target)
        if private:
            (folder / path.name).chmod(0o600)
        _move(folder / path.name, target)


@contextmanager
def atomic_folder(path: Path, stale: Collection[Path] = (), *, private: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `path` if the block succeeds.

    The `stale` files in `path` go, and its other files stay. Only the owner can read the new files named in `private`.
    Every old file goes before a new one arrives, so a kill cannot mix the two, and `recover` then finishes the move.
    """
    check_destination(path, folder=True)
    with _draft(real_path(path)) as folder:
        yield folder
        for name in _names(folder):
            check_destination(path / name)
        for file in stale:
            (mark := folder.with_name(_STALE) / file.relative_to(path)).parent.mkdir(parents=True, exist_ok=True)
            if not (folder / file.relative_to(path)).exists():
                mark.touch()
        for name in _names(folder):
            if is_stream(path / name):
                _copy_to_stream(folder / name, path / name)
                (folder / name).unlink()
        with _sole_writer(path) if path.exists() else nullcontext():  # Another's commit removes the old files first.
            for name in _names(folder):
                _copy_permissions(folder / name, path / name)
                if name.name in private:
                    (folder / name).chmod(0o600)
        if not path.exists():
            with suppress(OSError):  # Another writer has just made it.
                _move(folder, real_path(path))
                return
        try:
            folder.rename(_ready(folder.parent))
            _commit(folder.parent, path)
        except BaseException:  # Ctrl-C must not stop it half-way.
            _commit(folder.parent, path)
            raise


def recover(folder: Path) -> None:
    """Remove the drafts of writers that were killed, after moving in the files of one that had finished writing."""
    for left in scratch.abandoned(folder, _DRAFT):
        if left.stat().st_uid == os.getuid():
            _commit(left, folder)
            scratch.remove(left)


@contextmanager
def _draft(destination: Path) -> Iterator[Path]:
    recover(parent := _nearest_existing(destination))
    with scratch.folder(parent, _DRAFT) as folder:
        (folder / _WRITING).mkdir()
        yield folder / _WRITING


def _ready(draft: Path) -> Path:
    """Where a draft's files go once all are written. The name has the lock's inode, so a copied draft never counts."""
    lock = (draft / scratch.LOCK).stat()
    return draft / f"ready-{lock.st_ino}-{lock.st_ctime_ns}"


def _commit(draft: Path, folder: Path) -> None:
    """Move a draft's files in, if they are ready. Wherever it is stopped, it can be called again."""
    if not (ready := _ready(draft)).is_dir():
        return
    names = sorted(_names(ready), key=lambda name: (name.name in _INDEXES, -len(name.parts)))
    with _sole_writer(folder):
        for name in reversed(names):
            if (old := real_path(folder / name)).is_file():
                old.unlink()
        for name in _names(draft / _STALE):
            (folder / name).unlink(missing_ok=True)
        for name in names:
            _move(ready / name, real_path(folder / name))
        shutil.rmtree(ready)


@contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network disks cannot lock a folder.
            scratch.lock(descriptor)
        yield
    finally:
        os.close(descriptor)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with scratch.folder(target.parent, _DRAFT) as beside:  # A link has led to another disk.
            Path(shutil.copy2(source, beside / _WRITING)).replace(target)
        source.unlink()


def _copy_permissions(file: Path, replaced: Path) -> None:
    try:
        old = replaced.stat()
    except (FileNotFoundError, NotADirectoryError):
        return
    if stat.S_ISREG(old.st_mode):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(file, owner, group)
        # What the old group was allowed is not for another group.
        mode = stat.S_IMODE(old.st_mode) & ~(0 if file.stat().st_gid == old.st_gid else stat.S_IRWXG)
        with suppress(PermissionError):  # The disk has no modes.
            file.chmod(mode)


def _copy_to_stream(file: Path, stream: Path) -> None:
    with file.open("rb") as source, stream.open("wb") as target:
        shutil.copyfileobj(source, target)


def _names(folder: Path) -> list[Path]:
    return sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file() and not file.is_symlink())


def _nearest_existing(path: Path) -> Path:
    return next(candidate for candidate in (path, *path.parents) if candidate.exists())
