"""Frees disk space by removing leftover files from a store and a home. It deletes no artifact."""

import itertools
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from phrasemill.core import leases, scratch, settings, spending
from phrasemill.core.store import DRAFT, Store

DAY = 86_400
ABANDONED_DAYS = 30
"""After so long unchanged, any home may remove a job's saved work: the home that it belongs to may be gone."""
_JOB_FOLDER = re.compile(r"[a-z-]+-[0-9a-f]{16}(\.[0-9a-f]{8})?(\.[0-9]{19})?")
_OLD_DOWNLOAD = re.compile(r"tmp\w{8}|\w+\.[0-9]{19}")
"""Only names of these forms are removed, since a store or a home may be a folder that also holds a user's own work.

The 19 digits are left by a removal that was interrupted.
"""


def sweep(store: Store, days: float, dry_run: bool) -> int:
    """Remove the leftovers that belong to no known job, and return their size in bytes.

    They are killed processes' drafts and downloads, old TensorBoard curves, the work of homes that are gone and, for a
    bucket, unused local copies and broken uploads.
    """
    freed, leased, downloads = 0, leases.leased(store), settings.home("downloads")
    for left in itertools.chain(scratch.abandoned(store.root / "work", DRAFT), scratch.abandoned(downloads, "")):
        freed += _remove_locally(left, 0, dry_run)
    for left in list(downloads.iterdir()):
        if _OLD_DOWNLOAD.fullmatch(left.name) and not (left / scratch.LOCK).exists():
            freed += _remove_locally(left, max(days, 1), dry_run)
    # Version 0.1.0 kept the records of evaluation jobs here. No repeat can use them, since they have other keys.
    freed += _remove_locally(settings.home("jobs") / "own", days, dry_run)
    for curves in list(store.curves.glob("*")):
        if _JOB_FOLDER.fullmatch(curves.name) and curves.name not in leased:
            freed += _remove_locally(curves, days, dry_run)
    for name in _job_folders(store) - leased:
        freed += drop_if_idle(store, store.root / "work" / name, max(days, ABANDONED_DAYS), dry_run)
    if not dry_run:
        leases.remove_ended(store)
    if store.bucket:
        days = max(days, 1)  # No lock says that these are in use.
        for copy in list(store.root.glob("artifacts/*")):
            if copy.name not in leased:
                freed += _remove_locally(copy, days, dry_run)
        for name in store.ids():
            # Without a manifest it is a broken upload, but a ledger's entry counts even so.
            if name not in store and not name.startswith(f"{spending.KIND}-"):
                freed += drop_if_idle(store, store.root / "artifacts" / name, days, dry_run)
    return freed


def _job_folders(store: Store) -> set[str]:
    names = {path.name for path in store.root.glob("work/*")}
    if store.bucket:
        names |= {key.split("/")[1] for key in store.bucket.under("work")}
    return set(filter(_JOB_FOLDER.fullmatch, names))


def drop_if_idle(store: Store, folder: Path, days: float, dry_run: bool) -> int:
    """Drop a folder, here and in the bucket, unless some of it changed in the last `days`. Returns its size."""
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
    return bool(entries) and max(changed for _, changed in entries) <= time.time() - days * DAY
