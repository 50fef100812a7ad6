"""A Ray node's temporary copy of a job's files from S3. It holds private corpora, so it is deleted afterwards.

The job's processes on a node share one folder, and each holds a shared lock on it. Ray stops them with SIGKILL, so each
also starts a janitor, `python -m phrasemill.core.node_cache LOCK`, which outlives it and waits for that lock.
If the janitor is killed too, the node's next job removes what is left.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from phrasemill.core import scratch, settings


@contextmanager
def opened(address: list[str]) -> Iterator[list[str]]:
    """Yield a workspace's address, with this node's temporary cache added if the store is a bucket."""
    store, name = address[:2]
    if "://" not in store:
        yield address
        return
    caches = settings.home("node-caches")
    with ExitStack() as stack:
        stack.callback(_sweep, caches)
        _sweep(caches)
        with _changing(caches):
            folder = settings.private_folder(caches / name)
            scratch.lock(stack.enter_context((folder / scratch.LOCK).open("a+b")), shared=True)
            cache = settings.private_folder(folder / "store")
        janitor = [sys.executable, "-P", "-m", __name__, str(folder / scratch.LOCK)]
        nowhere = subprocess.DEVNULL
        subprocess.run(janitor, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True, check=True)
        yield [store, name, str(cache)]


def run(work: Callable[[list[str], str], None], address: list[str], device: str) -> None:
    with opened(address) as local:
        work(local, device)


def _sweep(caches: Path) -> None:
    with _changing(caches):
        for left in scratch.abandoned(caches, ""):
            scratch.remove(left)


@contextmanager
def _changing(caches: Path) -> Iterator[None]:
    """Keeps a process from joining a cache that another is removing."""
    with (caches / "changing.lock").open("wb") as lock:
        scratch.lock(lock)
        yield


def _sweep_when_free(lock: Path) -> None:
    with suppress(FileNotFoundError), lock.open("r+b") as file:
        scratch.lock(file)
    _sweep(lock.parent.parent)


if __name__ == "__main__" and not os.fork():  # Ray kills a worker's children, and so must not take this for one.
    _sweep_when_free(Path(sys.argv[1]))
