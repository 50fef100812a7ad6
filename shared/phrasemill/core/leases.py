"""Leases tell every user of a store what running work still needs, so that it is not deleted.

A lease is a file `leases/NAME` with one artifact id or folder name on each line. On a shared disk, it holds while its
owner has it locked. A bucket has no locks, so there the owner also renews a copy, which expires if the owner is killed.
"""

import fnmatch
import threading
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from phrasemill.core import scratch, settings
from phrasemill.core.errors import PhrasemillError
from phrasemill.core.store import Store

FOLDER = "leases"
_FILES = f"{FOLDER}/{'[0-9a-f]' * 32}"
"""Any other file there is the user's own."""
RENEW_SECONDS = 60
EXPIRY_SECONDS = 600


class Lease:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = settings.private_folder(store.root / FOLDER) / uuid.uuid4().hex
        self._file = self._path.open("xb", buffering=0)
        scratch.lock(self._file)
        self._names: set[str] = set()
        self._writing, self._closed = threading.Lock(), threading.Event()
        if store.bucket:
            threading.Thread(target=self._renew, daemon=True).start()

    def add(self, names: Iterable[str]) -> None:
        with self._writing:
            if (new := set(names) - self._names) and not self._closed.is_set():
                self._file.write("".join(f"{name}\n" for name in new).encode())
                self._store.push(self._path)
                self._names |= new

    def close(self) -> None:
        with self._writing:
            self._closed.set()
            with self._file, suppress(PhrasemillError, OSError):  # Unlocked and not renewed, it ends anyway.
                self._store.drop(self._path)

    def _renew(self) -> None:
        while not self._closed.wait(RENEW_SECONDS):
            with self._writing, suppress(PhrasemillError, OSError):
                if not self._closed.is_set():
                    self._store.push(self._path)


def leased(store: Store) -> set[str]:
    """The artifact ids and folder names that running work needs."""
    return {name for text in _read(store).values() if text for name in text.decode().split()}


def remove_ended(store: Store) -> None:
    """Remove the leases of killed processes."""
    for path, text in _read(store).items():
        if text is None:
            store.drop(path)


def _read(store: Store) -> dict[Path, bytes | None]:
    """Each lease's text, or None if it has ended."""
    found: dict[Path, bytes | None] = {}
    for path in store.root.glob(_FILES):
        with suppress(FileNotFoundError), path.open("rb") as file:
            # An empty one may be so new that it is not locked yet.
            if (text := file.read()) or path.stat().st_mtime < time.time() - EXPIRY_SECONDS:
                try:
                    scratch.lock(file, shared=True, wait=False)
                    found[path] = None
                except BlockingIOError:
                    found[path] = text
    if store.bucket:
        for key, (_, renewed) in store.bucket.under(FOLDER).items():
            if fnmatch.fnmatch(key, _FILES) and (path := store.root / key) not in found:
                found[path] = store.bucket.read(key) if renewed.timestamp() > time.time() - EXPIRY_SECONDS else None
    return found
