"""Finding and removing what a store no longer needs."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from phrasemill.core.store import DRAFT_LOCK, Store

_DAY = 86_400


def sweep(store: Store, days: float, dry_run: bool) -> int:
    """Remove dead processes' drafts and, of a bucket, unused local copies and broken uploads. Returns the bytes."""
    freed = 0
    for lock in store.root.glob(f"work/draft-*/{DRAFT_LOCK}"):
        # A draft is locked before it gets anything else.
        with suppress(Timeout, FileNotFoundError):
            if (lock.parent / "artifact").exists():
                with FileLock(lock, blocking=False):
                    freed += _remove_locally(lock.parent, 0, dry_run)
    if store.bucket:
        days = max(days, 1)  # No lock says that these are in use.
        for copy in list(store.root.glob("artifacts/*")):
            freed += _remove_locally(copy, days, dry_run)
        for name in {key.split("/")[1] for key in store.bucket.under("artifacts")}:
            if name not in store:
                freed += drop_if_idle(store, store.root / "artifacts" / name, days, dry_run)
    return freed


def drop_if_idle(store: Store, folder: Path, days: float, dry_run: bool) -> int:
    """Drop a folder, here and in the bucket, unless some of it changed in the last `days`. Returns the bytes."""
    entries = _local_entries(folder)
    if store.bucket:
        shared = store.bucket.under(folder.relative_to(store.root).as_posix())
        entries += [(size, changed.timestamp()) for size, changed in shared.values()]
    if not _is_idle(entries, days):
        return 0
    if not dry_run:
        store.drop(folder)
    return sum(size for size, _ in entries)


def _remove_locally(folder: Path, days: float, dry_run: bool) -> int:
    if not _is_idle(entries := _local_entries(folder), days):
        return 0
    if not dry_run:  # Renamed first, so that nobody takes half of it for the whole.
        shutil.rmtree(folder.rename(folder.with_name(f"{folder.name}.{time.time_ns()}")), ignore_errors=True)
    return sum(size for size, _ in entries)


def _local_entries(folder: Path) -> list[tuple[int, float]]:
    entries = []
    for path in (folder, *folder.rglob("*")):
        with suppress(FileNotFoundError):
            status = path.lstat()
            entries.append((0 if path.is_dir() else status.st_size, status.st_mtime))
    return entries


def _is_idle(entries: list[tuple[int, float]], days: float) -> bool:
    return bool(entries) and max(changed for _, changed in entries) <= time.time() - days * _DAY
